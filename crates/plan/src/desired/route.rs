//! From the routes that share a name to their objects, in the API that they are in and those they are leaving.

use std::collections::BTreeSet;

use jiff::Timestamp;
use portico_api::{self as api, PortRef, Reason, RouteApi};
use portico_translate::{
    ChildKind, Lookup, Problem, Route,
    from_exposure::{Named, Source, guard_digests},
    names::route_name,
    nginx::canary,
    route::ASSUMED_PORT,
};

use super::{Plan, RoutePlan, align, kit_kind, url};
use crate::{
    LiveObject, Support,
    gather::Input,
    observe::service_of,
    policy,
    policy::{Class, class_of, written},
};

/// One route in its cluster.
pub(super) struct RouteInput<'a> {
    pub(super) input: &'a Input<'a>,
    pub(super) class: &'a Class,
    pub(super) route: &'a Route,
    pub(super) waive: &'a [String],
    /// The APIs that it has objects in, or had until someone other than us deleted them.
    pub(super) live_apis: &'a BTreeSet<RouteApi>,
    /// What exists for it now, in every API.
    pub(super) live: &'a [LiveObject],
    /// The Exposure's earlier routes.
    pub(super) earlier: &'a [RoutePlan],
}

pub(super) fn plan_all(input: &Input<'_>, class: &Class, now: Timestamp, plan: &mut Plan) {
    let planner = Planner { input, class, now, live: input.live_routes() };
    for named in Named::all(input.exposure) {
        let mut route = RoutePlan {
            name: named.name.to_owned(),
            field: named.field().to_string(),
            ..RoutePlan::default()
        };
        route.blocked = planner.plan(&named, &mut route, plan).err();
        plan.routes.push(route);
    }
}

struct Planner<'a> {
    input: &'a Input<'a>,
    class: &'a Class,
    now: Timestamp,
    live: Vec<LiveObject>,
}

impl Planner<'_> {
    fn plan(&self, named: &Named<'_>, planned: &mut RoutePlan, plan: &mut Plan) -> Result<(), Problem> {
        let (input, first) = (self.input, named.first());
        self.check_agreement(named)?;
        let class = &*policy::route_class(input, self.class, first, named.field())?;
        planned.class_name.clone_from(&class.name);
        if first.align_only {
            return align::plan(input, class, first, planned);
        }
        named.entries.iter().try_for_each(|(field, entry)| class.check_powers(entry, field))?;
        let route = &resolve(input, class, named)?;
        class.check_backends(route)?;
        for site in &route.sites {
            let path = site.landing_path();
            for host in site.all_hosts() {
                let field = if site.hosts.contains(host) { "hosts" } else { "redirectFrom" };
                planned.claim(input, class, host, &site.field.child(field).0)?;
                if !planned.hosts.contains(host) {
                    planned.hosts.push(host.clone());
                }
                planned.url = planned.url.take().or_else(|| url(site.tls.is_some(), host, path));
            }
        }
        let live = &live_for(input, &self.live, named.name, &planned.hosts);
        let live_apis = &live_apis(input, route, live, self.now)?;
        let at =
            RouteInput { input, class, route, waive: &first.waive, live_apis, live, earlier: &plan.routes };
        let certificates = at.certificates(&plan.certificates)?;
        let mut target = at.choose(first.via.unwrap_or(class.spec.via), &mut planned.holds)?;
        target.awaits = at.awaited_secret(target.api);

        let left = live_apis.iter().filter(|api| **api != target.api);
        let replaced: Vec<_> = left.map(|api| at.replaced(*api, target.api)).collect();

        let taken: BTreeSet<_> = plan
            .routes
            .iter()
            .flat_map(RoutePlan::children)
            .map(|child| (child.kind, child.name()))
            .collect();
        let mut children = std::iter::once(&target).chain(&replaced).flat_map(|objects| &objects.children);
        if let Some(child) = children.find(|child| taken.contains(&(child.kind, child.name()))) {
            let message =
                format!("an earlier route also yields {} {}; use another name", child.kind, child.name());
            return Err(Problem::new(Reason::Conflict, route.field.child("name"), message));
        }
        plan.assumptions.extend(assumed_ports(route, target.api));
        plan.certificates = certificates;
        (planned.target, planned.replaced) = (Some(target), replaced);
        planned.route = Some(route.clone());
        planned.written = Some(written::of_planned(input, class, route));
        planned.guards.extend(guard_digests(&named.entries, &class.spec.defaults));

        planned.retire = first.retire.clone().or_else(|| class.spec.retire.clone());
        Ok(())
    }

    fn check_agreement(&self, named: &Named<'_>) -> Result<(), Problem> {
        let first = named.first();
        let class = |route: &api::Route| route.class_name.clone().or_else(|| self.class.name.clone());
        for (field, other) in &named.entries[1..] {
            let differences = [
                ("alignOnly", first.align_only || other.align_only),
                ("className", class(first) != class(other)),
                ("annotations", first.annotations != other.annotations),
                ("waive", first.waive != other.waive),
                ("via", first.via != other.via),
                ("retire", first.retire != other.retire),
            ];
            if let Some((key, _)) = differences.into_iter().find(|(_, differs)| *differs) {
                let (first, name) = (named.field(), named.name);
                let message = format_args!(
                    "{first} is also named {name}, so the two cannot each have their own; give one another name"
                );
                return Err(Problem::new(Reason::Conflict, field.child(key), message));
            }
        }
        Ok(())
    }
}

/// The route's objects. One that has none yet succeeds those that a renaming or `adopt` leaves to it.
pub(super) fn live_for(
    input: &Input<'_>,
    all: &[LiveObject],
    name: &str,
    hosts: &[String],
) -> Vec<LiveObject> {
    let exposure = input.exposure;
    let mut live: Vec<_> = all.iter().filter(|live| live.route_name() == name).cloned().collect();
    if live.is_empty() {
        let is_asked_for =
            |name| exposure.spec.routes.iter().any(|route| route_name(exposure, route) == name);
        let renamed = all.iter().filter(|live| !is_asked_for(live.route_name()) && live.serves_any(hosts));
        live.extend(renamed.cloned());
        let is_their_listener = |object: &&LiveObject| {
            matches!(object.kind, ChildKind::ListenerSet | ChildKind::Gateway)
                && live.iter().any(|renamed| renamed.route_name() == object.route_name())
        };
        let listeners: Vec<_> = all.iter().filter(is_their_listener).cloned().collect();
        live.extend(listeners);
    }
    let kind = ChildKind::Ingress;
    let mut entries = exposure.spec.routes.iter().filter(|route| route_name(exposure, route) == name);
    let canary = entries.find_map(|route| route.annotations.ingress.as_ref()?.get(canary::NAME_ANNOTATION));
    let adoptable =
        [name].into_iter().chain(canary.map(String::as_str)).filter_map(|name| input.adoptable(kind, name));
    live.extend(adoptable.map(|object| LiveObject { kind, object }));

    live
}

fn resolve(input: &Input<'_>, class: &Class, named: &Named<'_>) -> Result<Route, Problem> {
    let services = &|name: &str| {
        let own = (name == input.key.name()).then(|| service_of(input.exposure)).flatten();
        own.map_or_else(|| input.snapshot.service(&input.key.sibling(name)), Lookup::Found)
    };
    Source { exposure: input.exposure, class: &class.spec, services }.route(named)
}

/// A Route takes a port as it was given, and so does an Ingress a named one.
fn assumed_ports(route: &Route, api: RouteApi) -> impl Iterator<Item = String> {
    let unknown = route.backends().filter(move |backend| {
        let as_given = api == RouteApi::OpenShift
            || (api == RouteApi::Ingress && matches!(backend.given, Some(PortRef::Name(_))));
        backend.known_port().is_none() && !as_given
    });
    unknown.map(|backend| {
        format!("Service {} was not given, so its port is shown as {ASSUMED_PORT}", backend.service)
    })
}

impl RouteInput<'_> {
    pub(super) fn live_in(&self, api: RouteApi) -> impl Iterator<Item = &LiveObject> {
        self.live.iter().filter(move |live| live.kind.api() == Some(api))
    }

    /// OpenShift's router refuses a Route whose Secret is missing, even one that it was serving.
    fn awaited_secret(&self, api: RouteApi) -> Option<Problem> {
        if api != RouteApi::OpenShift || self.class.spec.shared_certificate {
            return None;
        }
        let sites = self.route.sites.iter();
        let is_live = self.live_in(api).next().is_some();
        sites.filter(|site| is_live || site.tls.as_ref().is_some_and(|tls| tls.issue)).find_map(|site| {
            let secret = site.secret()?;
            let is_absent =
                matches!(self.input.snapshot.certificate(&self.input.key.sibling(secret)), Lookup::Absent);
            let message =
                format_args!("waiting for Secret {secret}, without which the router would refuse the Route");
            is_absent.then(|| Problem::new(Reason::Pending, site.field.child("tls.secretName"), message))
        })
    }

    /// Whether an object on one of its hosts is its own.
    pub(super) fn is_own(&self, live: &LiveObject) -> bool {
        (self.input.owns(&live.object) && live.route_name() == self.route.name)
            || self.live.iter().any(|ours| ours.is(live))
    }
}

/// A shared listener is the host's, and a hand-made twin its author's, so neither keeps a route in Gateway API.
pub(super) fn live_apis(
    input: &Input<'_>,
    route: &Route,
    live: &[LiveObject],
    now: Timestamp,
) -> Result<BTreeSet<RouteApi>, Problem> {
    let mut apis: BTreeSet<_> =
        live.iter().filter(|live| live.shared_host().is_none()).filter_map(|live| live.kind.api()).collect();
    let earlier = input.earlier_status(&route.name).filter(|earlier| !earlier.align_only);
    for object in earlier.iter().flat_map(|earlier| &earlier.objects).filter(|object| !object.hand_made) {
        let Some(kind) = ChildKind::from_name(&object.kind) else { continue };
        match input.snapshot.support(kind) {
            Support::Served if kind.carries_traffic() && object.retire_at.is_none_or(|time| time > now) => {
                apis.extend(kind.api());
            }
            Support::Served | Support::NotServed => {}
            Support::Unknown => return Err(undiscovered(route, kind)),
        }
    }
    Ok(apis)
}

pub(super) fn undiscovered(route: &Route, kind: ChildKind) -> Problem {
    let message = format_args!("{} cannot be listed; the operator's log says why", kit_kind(kind));
    Problem::new(Reason::ApiUnavailable, route.field.child("via"), message)
}

/// Asks about a route even if it cannot be planned, as long as it exists, and its class does.
pub(super) fn leniently<T>(
    input: &Input<'_>,
    name: &str,
    ask: impl FnOnce(&RouteInput<'_>) -> T,
) -> Option<T> {
    let named = Named::all(input.exposure).into_iter().find(|named| named.name == name)?;
    let class = &Class::new(None, class_of(input.exposure, name, input.snapshot)?);
    let source = Source { exposure: input.exposure, class: &class.spec, services: &|_| Lookup::Unknown };
    let route = &source.route(&named).unwrap_or_else(|_| Route {
        namespace: input.key.namespace().to_owned(),
        name: name.to_owned(),
        annotations: named.first().annotations.clone(),
        ..Route::default()
    });
    let live = &live_for(input, &input.live_routes(), name, &[]);
    let live_apis = &live_apis(input, route, live, Timestamp::MIN).ok()?;
    Some(ask(&RouteInput { input, class, route, waive: &named.first().waive, live_apis, live, earlier: &[] }))
}
