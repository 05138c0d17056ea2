//! Whether a host's DNS can move, and its old routes go. DNS moves every route on the host at once.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use portico_api::{
    ANY_HOST, Condition, ConditionStatus, ExposureClassSpec, HoldReason, Route, RouteApi, RouteStatus,
};
use portico_kit::Key;
use portico_translate::{ChildKind, kinds::AcceptedBy};

use super::{ExposureRoute, Host, hosts_above, listeners::Https, speaks_nginx, verdict::Verdict};
use crate::{
    LiveObject, Move, Snapshot, api_of, exposure_key,
    gather::Input,
    observe::{ingress_class, missing_parent, parents},
    policy::{follow::may_share_controller, stored_class},
};

/// A route that was given the host.
struct Ours {
    owner: ExposureRoute,
    status: RouteStatus,
    class: Rc<ExposureClassSpec>,
    entries: Vec<Route>,
}

/// What has been found of wildcards, each of which is over many hosts.
#[derive(Default)]
struct WiderHosts {
    blockers: RefCell<BTreeMap<Overlap, Option<(String, HoldReason)>>>,
}

/// A host, the API that it would move to, and its old addresses.
type Overlap = (String, RouteApi, BTreeSet<String>);

/// Every route on a host.
struct Routes<'a> {
    host: &'a Host<'a>,
    ours: Vec<Ours>,
    /// The Ingresses that have twins of their own, or are to have.
    followed: &'a BTreeSet<Key>,
    /// But for those, and their twins.
    others: Vec<&'a LiveObject>,
}

impl Host<'_> {
    /// For a move to `target`, or else to wherever a route on the host is going. Its Moves speak for followed Ingresses.
    pub fn verdict(&self, target: Option<RouteApi>) -> Verdict {
        self.verdict_by_moves(target, &WiderHosts::default())
    }

    pub fn verdicts(names: &BTreeSet<String>, snapshot: &dyn Snapshot) -> Vec<Verdict> {
        let wider = WiderHosts::default();
        names.iter().map(|name| Host::new(name, snapshot).verdict_by_moves(None, &wider)).collect()
    }

    /// On all but the `followed` Ingresses' own twins, which are in `target`. Their listeners are checked only if
    /// they are `settled`.
    pub(crate) fn verdict_beside(
        &self,
        followed: &BTreeSet<Key>,
        target: Option<RouteApi>,
        is_settled: bool,
    ) -> Verdict {
        let mut verdict = self.verdict_among(followed, target, &WiderHosts::default());
        // All of a host's twins attach alike, but for its redirects to HTTPS.
        let mut seen = BTreeSet::new();
        let twins = self.gateway_routes().filter(|live| live.is_a_twins());
        let twins: Vec<_> =
            twins.filter(|live| seen.insert((live.object.namespace(), parents(&live.object)))).collect();
        let serves = twins.iter().any(|live| !live.is_fence());
        let is_passed_through = self.of_kind(ChildKind::TlsRoute).any(LiveObject::is_a_twins);
        let mut of_listeners = Verdict::default();
        self.check_listeners(
            &twins,
            (serves && !is_passed_through).then_some(Https::Inherited),
            &mut of_listeners,
        );
        let is_missing = |live: &&LiveObject| {
            parents(&live.object)
                .iter()
                .any(|parent| missing_parent(parent, live.object.namespace(), self.snapshot).is_some())
        };
        if is_settled || twins.iter().any(is_missing) {
            verdict.blockers.extend(of_listeners.blockers);
        }
        verdict.notes.extend(of_listeners.notes);
        verdict.certificates.extend(of_listeners.certificates);
        verdict
    }

    /// The followed Ingresses, by the host's Moves, and what those say is in the way.
    fn by_moves(&self) -> (BTreeSet<Key>, Option<(String, HoldReason)>) {
        let moves = self.snapshot.moves(&self.name);
        let followed: BTreeSet<_> = moves.iter().flat_map(Move::followed).collect();
        let of_followed = moves.iter().filter(|found| found.followed().next().is_some());
        let cause = of_followed.flat_map(|found| found.status.causes()).next();
        (followed, cause.map(|cause| (cause.to_string(), cause.reason)))
    }

    fn verdict_by_moves(&self, target: Option<RouteApi>, wider: &WiderHosts) -> Verdict {
        let (followed, cause) = self.by_moves();
        let twin = self.routes.iter().find(|live| live.is_a_twins());
        let mut verdict =
            self.verdict_among(&followed, target.or(twin.and_then(|live| live.kind.api())), wider);
        verdict.blockers.extend(cause);
        verdict
    }

    fn verdict_among(
        &self,
        followed: &BTreeSet<Key>,
        target: Option<RouteApi>,
        wider: &WiderHosts,
    ) -> Verdict {
        let routes = Routes::new(self, followed);
        let target = target.or_else(|| routes.destination());
        let mut verdict = Verdict { host: self.name.clone(), ..Verdict::default() };
        let mut new_addresses = BTreeSet::new();
        let others: BTreeSet<_> = routes.others.iter().map(|live| (live.kind, live.object.key())).collect();
        for live in &self.routes {
            let addresses = BTreeSet::from_iter(live.acceptance(self.snapshot).addresses);
            if live.kind.api() != target {
                verdict.old_addresses.extend(addresses);
            } else if !addresses.is_empty()
                && ((routes.ours.is_empty() && followed.is_empty())
                    || !others.contains(&(live.kind, live.object.key())))
            {
                verdict.new_addresses.extend(addresses.clone());
                new_addresses.insert(addresses);
            }
        }
        routes.check_twins(target, &mut verdict);
        if let Some(target) = target {
            routes.check_serving(target, &mut verdict);
            routes.check_overlapping(target, wider, &mut verdict);
            routes.check_tables(target, &mut verdict);
        }
        // Istio reports no address, and an OpenShift router need not.
        let reports_one = !matches!(target, Some(RouteApi::Istio | RouteApi::OpenShift));
        if verdict.blockers.is_empty() && new_addresses.len() > 1 {
            verdict
                .block(HoldReason::Listener, "its routes are served at different new addresses".to_owned());
        } else if verdict.blockers.is_empty()
            && new_addresses.is_empty()
            && reports_one
            && followed.is_empty()
        {
            verdict.block(HoldReason::Pending, "the new routes report no address".to_owned());
        }
        verdict
    }
}

impl<'a> Routes<'a> {
    fn new(host: &'a Host<'a>, followed: &'a BTreeSet<Key>) -> Self {
        let mut ours: Vec<Ours> = Vec::new();
        for exposure in
            host.snapshot.exposures_serving(&host.name).iter().filter_map(|key| host.snapshot.exposure(key))
        {
            let routes = exposure.status.iter().flat_map(|status| &status.routes);
            ours.extend(routes.filter(|route| !route.align_only && route.hosts.contains(&host.name)).map(
                |status| Ours {
                    owner: ExposureRoute { exposure: exposure.clone(), route: status.name.clone() },
                    status: status.clone(),
                    class: Rc::default(),
                    entries: Vec::new(),
                },
            ));
        }
        let places: BTreeMap<_, _> =
            ours.iter().enumerate().map(|(place, route)| (route.owner.key(), place)).collect();
        for asking in host.entries() {
            if let Some(&place) = places.get(&asking.owner.key()) {
                ours[place].entries.push(asking.entry().clone());
                ours[place].class = asking.class;
            }
        }
        let listed: BTreeSet<_> = ours.iter().flat_map(Ours::listed).collect();
        let is_followed = |live: &LiveObject| {
            live.is_a_twins() || (live.kind == ChildKind::Ingress && followed.contains(live.object.key()))
        };
        let others = host
            .routes
            .iter()
            .filter(|live| !is_followed(live) && !listed.contains(&(live.kind, live.object.key().clone())))
            .collect();
        Self { host, ours, followed, others }
    }

    /// The API that the host is moving to, or has moved to.
    fn destination(&self) -> Option<RouteApi> {
        let of_ours = self.ours.iter().find_map(|Ours { status, .. }| {
            status.via.filter(|via| {
                *via != RouteApi::Ingress || status.objects.iter().any(|object| object.kind != "Ingress")
            })
        });
        of_ours.or_else(|| {
            (self.ours.is_empty() && self.host.hand_made().next().is_some()).then_some(RouteApi::Gateway)
        })
    }

    fn class(&self) -> ExposureClassSpec {
        let of_controller = || {
            let (snapshot, name) =
                (self.host.snapshot, ingress_class(&self.host.of_kind(ChildKind::Ingress).next()?.object));
            let mut classes =
                snapshot.class_names().into_iter().filter_map(|name| stored_class(&name, snapshot)?.ok());
            classes.find(|class| class.ingress.is_some() && may_share_controller(class, name.as_deref()))
        };
        self.ours.first().map(|first| (*first.class).clone()).or_else(of_controller).unwrap_or_default()
    }

    /// Every route must have a twin that is accepted and up to date.
    fn check_twins(&self, target: Option<RouteApi>, verdict: &mut Verdict) {
        for route in &self.ours {
            let objection = route.objection(target, self.host);
            verdict
                .blockers
                .extend(objection.map(|(reason, why)| (format!("{} {why}", route.owner), reason)));
        }
        for other in self.others.iter().filter(|other| other.kind.api() != target) {
            let is_accepted =
                |twin: &&LiveObject| twin.acceptance(self.host.snapshot).accepted == ConditionStatus::True;
            let by_hand = (target == Some(RouteApi::Gateway) && other.kind == ChildKind::Ingress)
                .then(|| self.host.twins_of(other, &self.class()));
            match (
                by_hand.flatten().filter(|twins| twins.iter().all(is_accepted)),
                ExposureRoute::of(other, self.host.snapshot),
            ) {
                (Some(twins), _) => {
                    let https = self.host.site_of(other).and_then(|site| site.tls).map(|_| Https::Asked);
                    self.host.check_listeners(&twins, https, verdict);
                }
                (None, None) => {
                    verdict.block(HoldReason::NoTwin, format!("{other} is not Portico's and has no twin"));
                }
                (None, Some(owner)) => {
                    let host = &self.host.name;
                    verdict.block(
                        HoldReason::NoTwin,
                        format!(
                            "{other} also answers for {host}, and has no twin there; add that host to {owner}"
                        ),
                    );
                }
            }
        }
    }

    /// The twins must get the host's requests, over HTTPS too if it had that.
    fn check_serving(&self, target: RouteApi, verdict: &mut Verdict) {
        let has_certificate =
            self.ours.iter().flat_map(|route| &route.entries).any(|entry| entry.tls.is_some());
        let at_a_gateway: BTreeMap<_, _> =
            self.host.gateway_routes().map(|live| ((live.kind, live.object.key().clone()), live)).collect();
        for route in self.ours.iter().filter(|route| route.status.via == Some(target)) {
            let had_default = speaks_nginx(&route.class)
                && route.status.objects.iter().any(|object| object.kind == "Ingress");
            let loses_it = |entry: &Route| entry.tls.is_none() && !entry.http_only;
            let inherits = route.entries.iter().any(loses_it) && (has_certificate || had_default);
            let asked = route.entries.iter().any(|entry| entry.tls.is_some()).then_some(Https::Asked);
            let twins: Vec<_> = route.listed().filter_map(|id| at_a_gateway.get(&id).copied()).collect();
            match target {
                RouteApi::Gateway if !twins.is_empty() => {
                    self.host.check_listeners(
                        &twins,
                        inherits.then_some(Https::Inherited).or(asked),
                        verdict,
                    );
                }
                RouteApi::Ingress | RouteApi::Gateway => {}
                // A VirtualService is served by every server of its gateway.
                _ if inherits && (has_certificate || target != RouteApi::Istio) => {
                    let remedy = "give it the tls of the host's other routes, or say httpOnly";
                    verdict
                        .block(HoldReason::Listener, format!("{} would lose HTTPS; {remedy}", route.owner));
                }
                _ => {}
            }
        }
    }

    /// Each request must get what it got. While a twin is missing or held, that is cause enough.
    fn check_tables(&self, target: RouteApi, verdict: &mut Verdict) {
        if self.ours.is_empty() && self.others.iter().all(|other| other.kind != ChildKind::Ingress) {
            return;
        }
        let is_unread = |route: &Ours| {
            speaks_nginx(&route.class)
                && route.class.ingress.as_ref().is_some_and(|ingress| ingress.settings.is_none())
                && route.status.objects.iter().any(|object| object.kind == ChildKind::Ingress.name())
        };
        if target != RouteApi::Ingress && self.ours.iter().any(is_unread) {
            let text = "ingress-nginx's ConfigMap was not found, and may guard every host; copy it to the class's ingress.settings";
            verdict.block(HoldReason::Missing, text.to_owned());
        }
        if target != RouteApi::Ingress && verdict.blockers.is_empty() {
            verdict.block_all(HoldReason::Dropped, self.host.dropped(&self.class()));
        }
        if target == RouteApi::Gateway && verdict.blockers.is_empty() {
            let (differences, doubts) = self.host.compare(&self.class(), self.followed);
            verdict.block_all(HoldReason::Differs, differences);
            verdict.doubts = doubts;
        }
    }

    /// Requests that fall through to a wildcard, and the hosts that a wildcard's DNS record moves with it.
    fn check_overlapping(&self, target: RouteApi, wider: &WiderHosts, verdict: &mut Verdict) {
        // ingress-nginx never passes a host's request to a wildcard.
        let falls_through = (self.ours.is_empty() && self.followed.is_empty())
            || !self.ours.iter().all(|route| speaks_nginx(&route.class));
        let wildcards = if falls_through { hosts_above(&self.host.name).collect() } else { Vec::new() };
        for name in wildcards {
            let mut known = wider.blockers.borrow_mut();
            let blocker = known.entry((name, target, verdict.old_addresses.clone())).or_insert_with_key(
                |(name, _, addresses)| {
                    // What is left to verify there is that wildcard's own matter.
                    let blocker = Host::new(name, self.host.snapshot).blocker_at(addresses, target);
                    blocker.filter(|(_, reason)| *reason != HoldReason::Unread)
                },
            );
            verdict.blockers.extend(blocker.clone());
        }
        for other in self.host.below(|_| true) {
            // Verifying the wildcard shows nothing of that host.
            let waiting = |reason| if reason == HoldReason::Unread { HoldReason::Pending } else { reason };
            let blocker = other.blocker_at(&verdict.old_addresses, target);
            verdict.blockers.extend(blocker.map(|(text, reason)| (text, waiting(reason))));
        }
    }
}

impl Host<'_> {
    /// What would fail of this host's routes, if the requests that they get at `addresses` moved to `target`.
    fn blocker_at(&self, addresses: &BTreeSet<String>, target: RouteApi) -> Option<(String, HoldReason)> {
        // One behind another load balancer never got those requests. An unknown address may be the same.
        let may_share_the_address = |live: &LiveObject| {
            let theirs = live.acceptance(self.snapshot).addresses;
            live.kind.api() != Some(target)
                && (addresses.is_empty()
                    || theirs.is_empty()
                    || theirs.iter().any(|address| addresses.contains(address)))
        };
        self.routes.iter().find(|live| may_share_the_address(live))?;
        let (followed, cause) = self.by_moves();
        let (mut routes, mut theirs) = (Routes::new(self, &followed), Verdict::default());
        routes.others.retain(|live| may_share_the_address(live));
        routes.check_twins(Some(target), &mut theirs);
        let is_all_else_right = theirs.blockers.is_empty();
        theirs
            .blockers
            .extend(cause.filter(|(_, reason)| *reason != HoldReason::Unread || is_all_else_right));
        let (on, (first, reason)) =
            (if self.name == ANY_HOST { "any host" } else { &self.name }, theirs.blockers.pop_first()?);
        let more =
            Some(theirs.blockers.len()).filter(|more| *more > 0).map(|more| format!(" (and {more} more)"));
        Some((format!("on {on}, {first}{}", more.unwrap_or_default()), reason))
    }
}

impl Ours {
    /// Status decides what is ours, not the label: nothing keeps a twin for an orphan.
    fn listed(&self) -> impl Iterator<Item = (ChildKind, Key)> {
        let exposure = exposure_key(&self.owner.exposure);
        let objects = self.status.objects.iter();
        objects.filter_map(move |object| {
            Some((ChildKind::from_name(&object.kind)?, exposure.sibling(&object.name)))
        })
    }

    /// Why its requests would fail at the new address.
    fn objection(&self, target: Option<RouteApi>, host: &Host<'_>) -> Option<(HoldReason, String)> {
        let (Self { owner, status, .. }, snapshot) = (self, host.snapshot);
        let twins: Vec<_> = status.objects.iter().filter(|object| api_of(object) == target).collect();
        if status.via != target || (twins.is_empty() && status.shadowed.is_empty()) {
            let why = status.holds.first().map(|hold| format!(": {hold}")).unwrap_or_default();
            return Some((HoldReason::NoTwin, format!("has no twin{why}")));
        }
        if let Some(hold) = status.holds.first()
            && target != Some(RouteApi::Ingress)
        {
            return Some((HoldReason::Uncarried, format!("is held: {hold}")));
        }
        let input = Input::new(&owner.exposure, snapshot);
        let mut objects = Vec::new();
        for twin in &twins {
            let found = ChildKind::from_name(&twin.kind).and_then(|kind| {
                Some(LiveObject { kind, object: snapshot.object(kind, &input.key.sibling(&twin.name))? })
            });
            let Some(live) = found else {
                return Some((
                    HoldReason::Pending,
                    format!("has lost its twin, {} {}", twin.kind, twin.name),
                ));
            };
            objects.push(live);
        }
        let policies = target
            .into_iter()
            .flat_map(ChildKind::of_api)
            .filter(|kind| kind.row().accepted_by == AcceptedBy::Ancestors);
        objects.extend(
            policies.flat_map(|kind| input.children(kind)).filter(|live| live.route_name() == owner.route),
        );
        for live in objects {
            let (acceptance, name) =
                (live.acceptance(snapshot), format!("{} {}", live.kind, live.object.name()));
            match (acceptance.accepted, acceptance.message) {
                (ConditionStatus::True, None) => {}
                (ConditionStatus::True, Some(why)) => {
                    return Some((
                        HoldReason::Rejected,
                        format!("has a twin, {name}, that is accepted only in part: {why}"),
                    ));
                }
                (_, Some(why)) => {
                    return Some((
                        HoldReason::Rejected,
                        format!("has a twin, {name}, that is not accepted: {why}"),
                    ));
                }
                (_, None) => {
                    return Some((HoldReason::Pending, format!("has a twin, {name}, that is not accepted")));
                }
            }
        }
        if let Some(twin) = twins.iter().find(|twin| twin.accepted != ConditionStatus::True) {
            return Some((
                HoldReason::Pending,
                format!("has a twin, {} {}, that may not be served yet; wait for it", twin.kind, twin.name),
            ));
        }
        let current = owner.exposure.status.as_ref().filter(|status| {
            status.observed_generation == owner.exposure.metadata.generation.unwrap_or_default()
        });
        let is_ready = current
            .and_then(|status| status.condition(Condition::READY))
            .is_some_and(|ready| ready.status == ConditionStatus::True);
        let text = "is not ready, so its twin may be out of date";
        (!is_ready || self.lags_behind_its_class()).then(|| (HoldReason::Pending, text.to_owned()))
    }

    /// Whether its class has since sent it to another API. An edit to a class changes no Exposure's generation.
    fn lags_behind_its_class(&self) -> bool {
        let Self { status, class, entries, .. } = self;
        if let Some(api) = entries.first().and_then(|entry| entry.via).unwrap_or(class.via).api() {
            return status.via != Some(api);
        }
        let offers_another = class.gateway.is_some() || class.istio.is_some() || class.openshift.is_some();
        offers_another && status.via == Some(RouteApi::Ingress) && status.holds.is_empty()
    }
}
