//! Whether a host's DNS can move, and its old routes go. DNS moves every route on the host at once.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use portico_api::{ANY_HOST, Condition, ConditionStatus, ExposureClassSpec, Route, RouteApi, RouteStatus};
use portico_kit::Key;
use portico_translate::{ChildKind, Lookup, kinds::AcceptedBy};
use serde::Serialize;

use super::{ExposureRoute, Host, hosts_above, listeners::Https, speaks_nginx};
use crate::plan::{
    LiveObject, Snapshot, api_of, exposure_key,
    gather::Input,
    observe::IngressView,
    policy::{follow::may_share_controller, stored_class},
};

/// More than this are counted, not listed.
const MAX_BLOCKERS: usize = 8;

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Verdict {
    pub(crate) host: String,
    pub(crate) old_addresses: BTreeSet<String>,
    pub(crate) new_addresses: BTreeSet<String>,
    pub(crate) move_dns: bool,
    /// Each with its remedy.
    pub(crate) blockers: BTreeSet<String>,
    /// What could not be checked.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) notes: BTreeSet<String>,
}

/// A route that was given the host.
struct Ours {
    owner: ExposureRoute,
    status: RouteStatus,
    class: ExposureClassSpec,
    entries: Vec<Route>,
}

/// What has been found of wildcards, each of which is over many hosts.
#[derive(Default)]
struct Wider {
    blockers: RefCell<BTreeMap<Move, Option<String>>>,
}

/// A host, the API that it would move to, and its old addresses.
type Move = (String, RouteApi, BTreeSet<String>);

/// Every route on a host.
struct Routes<'a> {
    host: &'a Host<'a>,
    ours: Vec<Ours>,
    others: Vec<&'a LiveObject>,
}

impl Host<'_> {
    /// For a move to `target`, or else to wherever a route on the host is going.
    pub(crate) fn verdict(&self, target: Option<RouteApi>) -> Verdict {
        self.verdict_among(target, &Wider::default())
    }

    pub(crate) fn verdicts(names: &BTreeSet<String>, snapshot: &dyn Snapshot) -> Vec<Verdict> {
        let wider = Wider::default();
        names.iter().map(|name| Host::new(name, snapshot).verdict_among(None, &wider)).collect()
    }

    fn verdict_among(&self, target: Option<RouteApi>, wider: &Wider) -> Verdict {
        let routes = Routes::new(self);
        let target = target.or_else(|| routes.destination());
        let mut verdict = Verdict { host: self.name.clone(), ..Verdict::default() };
        let mut new_addresses = BTreeSet::new();
        for live in &self.routes {
            let addresses = BTreeSet::from_iter(live.acceptance(self.snapshot).addresses);
            if live.kind.api() != target {
                verdict.old_addresses.extend(addresses);
            } else if !addresses.is_empty()
                && (routes.ours.is_empty() || !routes.others.iter().any(|other| other.is(live)))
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
        // A tenant may not see the Gateway, but the operator has.
        if new_addresses.is_empty() {
            let twins =
                routes.ours.iter().flat_map(|own| &own.status.objects).filter(|own| api_of(own) == target);
            let is_unseen = |own: &Ours| {
                own.class.gateway.as_ref().is_some_and(|gateway| {
                    let namespace =
                        gateway.namespace.as_deref().or(own.owner.exposure.metadata.namespace.as_deref());
                    matches!(
                        self.snapshot.gateway(&Key::new(namespace.unwrap_or_default(), &gateway.name)),
                        Lookup::Unknown
                    )
                })
            };
            verdict.new_addresses.extend(
                twins.filter(|_| routes.ours.iter().all(is_unseen)).flat_map(|own| own.addresses.clone()),
            );
            new_addresses.extend(Some(verdict.new_addresses.clone()).filter(|own| !own.is_empty()));
        }
        // Istio reports no address, and an OpenShift router need not.
        let reports_one = !matches!(target, Some(RouteApi::Istio | RouteApi::OpenShift));
        if verdict.blockers.is_empty() && new_addresses.len() > 1 {
            verdict.blockers.insert("its routes are served at different new addresses".to_owned());
        } else if verdict.blockers.is_empty() && new_addresses.is_empty() && reports_one {
            verdict.blockers.insert("the new routes report no address".to_owned());
        }
        if let Some(first_unlisted) = verdict.blockers.iter().nth(MAX_BLOCKERS).cloned() {
            let unlisted = verdict.blockers.split_off(&first_unlisted).len();
            verdict.blockers.insert(format!("{unlisted} more causes are not listed"));
        }
        Verdict { move_dns: verdict.blockers.is_empty(), ..verdict }
    }
}

impl<'a> Routes<'a> {
    fn new(host: &'a Host<'a>) -> Self {
        let mut ours: Vec<Ours> = Vec::new();
        for exposure in
            host.snapshot.exposures_serving(&host.name).iter().filter_map(|key| host.snapshot.exposure(key))
        {
            let routes = exposure.status.iter().flat_map(|status| &status.routes);
            ours.extend(routes.filter(|route| !route.align_only && route.hosts.contains(&host.name)).map(
                |status| Ours {
                    owner: ExposureRoute { exposure: exposure.clone(), route: status.name.clone() },
                    status: status.clone(),
                    class: ExposureClassSpec::default(),
                    entries: Vec::new(),
                },
            ));
        }
        for (owner, entry, class) in host.entries() {
            let is_same = |own: &&mut Ours| {
                own.owner.route == owner.route
                    && exposure_key(&own.owner.exposure) == exposure_key(&owner.exposure)
            };
            if let Some(own) = ours.iter_mut().find(is_same) {
                own.class = class;
                own.entries.push(entry);
            }
        }
        let others = host.routes.iter().filter(|live| ours.iter().all(|own| !own.lists(live))).collect();
        Self { host, ours, others }
    }

    /// The API that the host is moving to, or has moved to.
    fn destination(&self) -> Option<RouteApi> {
        let of_ours = self.ours.iter().find_map(|Ours { status, .. }| {
            status.via.filter(|via| {
                *via != RouteApi::Ingress || status.objects.iter().any(|object| object.kind != "Ingress")
            })
        });
        of_ours.or_else(|| {
            self.host.hand_made().next().filter(|_| self.ours.is_empty()).map(|_| RouteApi::Gateway)
        })
    }

    fn class(&self) -> ExposureClassSpec {
        let of_controller = || {
            let (snapshot, name) = (self.host.snapshot, self.host.ingresses().into_iter().next()?.1.class);
            let mut classes =
                snapshot.class_names().into_iter().filter_map(|own| stored_class(&own, snapshot)?.ok());
            classes.find(|class| class.ingress.is_some() && may_share_controller(class, name.as_deref()))
        };
        self.ours.first().map(|own| own.class.clone()).or_else(of_controller).unwrap_or_default()
    }

    /// Every route must have a twin that is accepted and up to date.
    fn check_twins(&self, target: Option<RouteApi>, verdict: &mut Verdict) {
        for own in &self.ours {
            verdict
                .blockers
                .extend(own.objection(target, self.host).map(|why| format!("{} {why}", own.owner)));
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
                    let https =
                        IngressView::new(&other.object, &self.host.name).has_tls.then_some(Https::Asked);
                    self.host.check_listeners(&twins, https, verdict);
                }
                (None, None) => {
                    _ = verdict.blockers.insert(format!("{other} is not Portico's and has no twin"));
                }
                (None, Some(owner)) if owner.exposure.spec.follows.is_some() => {
                    let ready =
                        owner.exposure.status.as_ref().and_then(|own| own.condition(Condition::READY));
                    let why = ready.map(|own| own.message.as_str()).filter(|why| !why.is_empty());
                    verdict
                        .blockers
                        .insert(format!("{other} has no twin here: {}", why.unwrap_or("wait for it")));
                }
                (None, Some(owner)) => {
                    let host = &self.host.name;
                    verdict.blockers.insert(format!(
                        "{other} also answers for {host}, and has no twin there; add that host to {owner}"
                    ));
                }
            }
        }
    }

    /// The twins must get the host's requests, over HTTPS too if it had that.
    fn check_serving(&self, target: RouteApi, verdict: &mut Verdict) {
        let has_certificate = self.ours.iter().flat_map(|own| &own.entries).any(|entry| entry.tls.is_some());
        for own in self.ours.iter().filter(|own| own.status.via == Some(target)) {
            let had_default =
                speaks_nginx(&own.class) && own.status.objects.iter().any(|object| object.kind == "Ingress");
            let loses_it = |entry: &Route| entry.tls.is_none() && !entry.http_only;
            let inherits = own.entries.iter().any(loses_it) && (has_certificate || had_default);
            let asked = own.entries.iter().any(|entry| entry.tls.is_some()).then_some(Https::Asked);
            let twins: Vec<_> = self.host.gateway_routes().filter(|live| own.lists(live)).collect();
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
                    verdict.blockers.insert(format!("{} would lose HTTPS; {remedy}", own.owner));
                }
                _ => {}
            }
        }
    }

    /// Each request must get what it got. While a twin is missing or held, that is cause enough.
    fn check_tables(&self, target: RouteApi, verdict: &mut Verdict) {
        if target != RouteApi::Ingress && verdict.blockers.is_empty() {
            verdict.blockers.extend(self.host.dropped(&self.class()));
        }
        if target == RouteApi::Gateway && verdict.blockers.is_empty() {
            verdict.blockers.extend(self.host.differences(&self.class()));
            let will_retire =
                |own: &Ours| speaks_nginx(&own.class) && own.owner.exposure.spec.follows.is_none();
            if self.ours.iter().any(will_retire) {
                verdict.blockers.extend(self.host.unfenced_pattern());
            }
        }
    }

    /// Requests that fall through to a wildcard, and the hosts that a wildcard's DNS record moves with it.
    fn check_overlapping(&self, target: RouteApi, wider: &Wider, verdict: &mut Verdict) {
        // ingress-nginx never passes a host's request to a wildcard.
        let falls_through = self.ours.is_empty() || !self.ours.iter().all(|own| speaks_nginx(&own.class));
        for name in hosts_above(&self.host.name).take_while(|_| falls_through) {
            let mut known = wider.blockers.borrow_mut();
            let blocker = known.entry((name, target, verdict.old_addresses.clone())).or_insert_with_key(
                |(name, _, addresses)| Host::new(name, self.host.snapshot).blocker_at(addresses, target),
            );
            verdict.blockers.extend(blocker.clone());
        }
        for other in self.host.below(|_| true) {
            verdict.blockers.extend(other.blocker_at(&verdict.old_addresses, target));
        }
    }
}

impl Host<'_> {
    /// What would fail of this host's routes, if the requests that they get at `addresses` moved to `target`.
    fn blocker_at(&self, addresses: &BTreeSet<String>, target: RouteApi) -> Option<String> {
        // One behind another load balancer never got those requests. An unknown address may be the same.
        let may_share_the_address = |live: &LiveObject| {
            let theirs = live.acceptance(self.snapshot).addresses;
            live.kind.api() != Some(target)
                && (addresses.is_empty()
                    || theirs.is_empty()
                    || theirs.iter().any(|own| addresses.contains(own)))
        };
        self.routes.iter().find(|live| may_share_the_address(live))?;
        let (mut routes, mut theirs) = (Routes::new(self), Verdict::default());
        routes.others.retain(|live| may_share_the_address(live));
        routes.check_twins(Some(target), &mut theirs);
        let (on, first) =
            (if self.name == ANY_HOST { "any host" } else { &self.name }, theirs.blockers.pop_first()?);
        let more =
            Some(theirs.blockers.len()).filter(|more| *more > 0).map(|more| format!(" (and {more} more)"));
        Some(format!("on {on}, {first}{}", more.unwrap_or_default()))
    }
}

impl Ours {
    /// Status decides what is ours, not the label: nothing keeps a twin for an orphan.
    fn lists(&self, live: &LiveObject) -> bool {
        self.owner.is_beside(&live.object)
            && self
                .status
                .objects
                .iter()
                .any(|own| own.kind == live.kind.name() && own.name == live.object.name())
    }

    /// Why its requests would fail at the new address.
    fn objection(&self, target: Option<RouteApi>, host: &Host<'_>) -> Option<String> {
        let (Self { owner, status, .. }, snapshot) = (self, host.snapshot);
        let twins: Vec<_> = status.objects.iter().filter(|object| api_of(object) == target).collect();
        if status.via != target || (twins.is_empty() && status.shadowed.is_empty()) {
            return Some(
                status
                    .holds
                    .first()
                    .map_or_else(|| "has no twin".to_owned(), |hold| format!("has no twin: {hold}")),
            );
        }
        if let Some(hold) = status.holds.first().filter(|_| target != Some(RouteApi::Ingress)) {
            return Some(format!("is held: {hold}"));
        }
        let input = Input::new(&owner.exposure, snapshot);
        let mut objects = Vec::new();
        for twin in &twins {
            let found = ChildKind::from_name(&twin.kind).and_then(|kind| {
                Some(LiveObject { kind, object: snapshot.object(kind, &input.key.sibling(&twin.name))? })
            });
            let Some(live) = found else {
                return Some(format!("has lost its twin, {} {}", twin.kind, twin.name));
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
                    return Some(format!("has a twin, {name}, that is accepted only in part: {why}"));
                }
                (_, Some(why)) => return Some(format!("has a twin, {name}, that is not accepted: {why}")),
                (_, None) => return Some(format!("has a twin, {name}, that is not accepted")),
            }
        }
        if let Some(twin) = twins.iter().find(|twin| twin.accepted != ConditionStatus::True) {
            return Some(format!(
                "has a twin, {} {}, that may not be served yet; wait for it",
                twin.kind, twin.name
            ));
        }
        let current =
            owner.exposure.status.as_ref().filter(|own| {
                own.observed_generation == owner.exposure.metadata.generation.unwrap_or_default()
            });
        let is_ready = current
            .and_then(|own| own.condition(Condition::READY))
            .is_some_and(|ready| ready.status == ConditionStatus::True);
        (!is_ready).then(|| "is not ready, so its twin may be out of date".to_owned())
    }
}
