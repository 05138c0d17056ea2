//! From the routes that share a name to their objects, in the API that they are in and those they are leaving.

use std::{cell::RefCell, collections::BTreeSet};

use jiff::Timestamp;
use portico_api::{ANY_HOST, Exposure, Reason, Route, RouteApi};

use super::{
    CertificateRequest, ChildKind, LiveRoute, Plan, Problem, RoutePlan, Subject, Support, align, choice,
    claims,
    outline::url,
    policy::{self, Class},
    resolve::{self, Group},
};

/// A route and its field.
type Entry<'a> = (String, &'a Route);

pub(super) fn plan_all(subject: &Subject<'_>, class: &Class, now: Timestamp, plan: &mut Plan) {
    let mut named: Vec<(&str, Vec<Entry<'_>>)> = Vec::new();
    for (i, route) in subject.exposure.spec.routes.iter().enumerate() {
        let (name, entry) =
            (route.name.as_deref().unwrap_or(subject.key.name()), (format!("spec.routes[{i}]"), route));
        match named.iter_mut().find(|(other, _)| *other == name) {
            Some((_, entries)) => entries.push(entry),
            None => named.push((name, vec![entry])),
        }
    }
    let planner = Planner {
        subject,
        class,
        now,
        live: subject.live_routes(),
        names: named.iter().map(|(name, _)| *name).collect(),
        assumptions: RefCell::default(),
    };
    for (name, entries) in &named {
        let mut route =
            RoutePlan { name: (*name).to_owned(), field: entries[0].0.clone(), ..RoutePlan::default() };
        route.blocked = planner.plan(entries, &mut route, plan).err();
        plan.routes.push(route);
    }
    plan.assumptions = planner.assumptions.into_inner();
}

struct Planner<'a> {
    subject: &'a Subject<'a>,
    class: &'a Class,
    now: Timestamp,
    live: Vec<LiveRoute>,
    names: BTreeSet<&'a str>,
    assumptions: RefCell<Vec<String>>,
}

impl Planner<'_> {
    fn plan(&self, entries: &[Entry<'_>], route: &mut RoutePlan, plan: &mut Plan) -> Result<(), Problem> {
        let (subject, (field, first)) = (self.subject, &entries[0]);
        let name = route.name.clone();
        self.check_agreement(&name, entries)?;
        let own_class = first.class_name.as_ref().map(|name| {
            let field = format!("{field}.className");
            let class = policy::named_class(subject, name, &field)?;
            class.check_use(subject, &field).map(|()| class)
        });
        let own_class = own_class.transpose()?;
        let class = own_class.as_ref().unwrap_or(self.class);
        route.class_name.clone_from(&class.name);
        if first.align_only {
            return align::plan(subject, class, first, route);
        }
        for api in RouteApi::ALL {
            let field = format_args!("{field}.annotations.{}", api.key());
            first
                .annotations
                .get(*api)
                .map_or(Ok(()), |annotations| class.check_annotations(annotations, field))?;
        }
        let members =
            entries.iter().map(|(field, route)| resolve::member(subject, class, &name, field, route));
        let members = members.collect::<Result<Vec<_>, _>>()?;
        for member in &members {
            for host in &member.hosts {
                claims::check(subject, class, host, &member.field)?;
                if !route.hosts.contains(host) {
                    route.hosts.push(host.clone());
                }
                let path = member
                    .paths
                    .first()
                    .filter(|path| path.meaning().is_some())
                    .map_or("/", |path| &path.path);
                route.url = route.url.take().or_else(|| url(member.tls.is_some(), host, path));
            }
        }
        let live = self.live_for(&name, &route.hosts);
        let (annotations, assumptions) = (&first.annotations, &self.assumptions);
        let group =
            Group { subject, name: &name, field, class, annotations, members, live: &live, assumptions };
        let certificates = certificates(&group, &plan.certificates)?;
        let live_apis = self.live_apis(&group)?;
        let target = choice::target(&group, first.via.unwrap_or(class.spec.via), &live_apis, &plan.routes)?;
        let left = live_apis.iter().filter(|api| **api != target.api);
        route.replaced = left.map(|api| choice::replaced(&group, *api, target.api, &plan.routes)).collect();
        let taken: BTreeSet<_> = plan
            .routes
            .iter()
            .flat_map(RoutePlan::children)
            .map(|child| (child.kind, child.name()))
            .collect();
        let mut children =
            std::iter::once(&target).chain(&route.replaced).flat_map(|expression| &expression.children);
        if let Some(child) = children.find(|child| taken.contains(&(child.kind, child.name()))) {
            let message =
                format!("an earlier route also yields {} {}; use another name", child.kind, child.name());
            route.replaced.clear();
            return Err(Problem::new(Reason::Conflict, format_args!("{field}.name"), message));
        }
        route.target = Some(target);
        route.retire = first.retire.clone().or_else(|| class.spec.retire.clone());
        plan.certificates = certificates;
        Ok(())
    }

    fn check_agreement(&self, name: &str, entries: &[Entry<'_>]) -> Result<(), Problem> {
        let (first_field, first) = &entries[0];
        let class = |route: &Route| route.class_name.clone().or_else(|| self.class.name.clone());
        for (field, other) in &entries[1..] {
            let differences = [
                ("alignOnly", first.align_only || other.align_only),
                ("className", class(first) != class(other)),
                ("annotations", first.annotations != other.annotations),
                ("via", first.via != other.via),
                ("retire", first.retire != other.retire),
            ];
            if let Some((key, _)) = differences.into_iter().find(|(_, differs)| *differs) {
                let message = format_args!(
                    "{first_field} is also named {name}, so the two cannot each have their own; give one another name"
                );
                return Err(Problem::new(Reason::Conflict, format_args!("{field}.{key}"), message));
            }
        }
        Ok(())
    }

    /// The route's objects. One that has none yet succeeds those that a renaming or `adopt` leaves to it.
    fn live_for(&self, name: &str, hosts: &[String]) -> Vec<LiveRoute> {
        let mut live: Vec<_> = self.live.iter().filter(|live| live.route_name() == name).cloned().collect();
        if live.is_empty() {
            let renamed =
                |live: &&LiveRoute| !self.names.contains(live.route_name()) && live.serves_any(hosts);
            live.extend(self.live.iter().filter(renamed).cloned());
        }
        let kind = ChildKind::Ingress;
        live.extend(self.subject.adoptable(kind, name).map(|object| LiveRoute { kind, object }));
        live
    }

    /// The APIs that it has objects in, or had until someone other than us deleted them.
    fn live_apis(&self, group: &Group<'_>) -> Result<BTreeSet<RouteApi>, Problem> {
        let mut apis: BTreeSet<_> = group.live.iter().filter_map(|live| live.kind.api()).collect();
        let earlier = self.subject.earlier_status(group.name).filter(|earlier| !earlier.align_only);
        for object in earlier.iter().flat_map(|earlier| &earlier.objects) {
            let Some(kind) = ChildKind::from_name(&object.kind) else { continue };
            match self.subject.snapshot.support(kind) {
                Support::Served if object.retire_at.is_none_or(|time| time > self.now) => {
                    apis.extend(kind.api());
                }
                Support::Served | Support::NotServed => {}
                Support::Unknown => return Err(choice::undiscovered(group, kind)),
            }
        }
        Ok(apis)
    }
}

/// The `earlier` requests with this group's added. Routes that share a Secret share a certificate.
fn certificates(
    group: &Group<'_>,
    earlier: &[CertificateRequest],
) -> Result<Vec<CertificateRequest>, Problem> {
    let mut requests = earlier.to_vec();
    let issuer = &group.class.spec.issuer;
    for member in group.members.iter().filter(|member| member.tls.as_ref().is_some_and(|tls| tls.issue)) {
        let secret = member.secret().unwrap_or_default();
        let hosts: BTreeSet<_> = member.hosts.iter().filter(|host| *host != ANY_HOST).cloned().collect();
        if hosts.is_empty() {
            return Err(
                member.unsupported("tls.issue", "no certificate can be issued for any host; give hosts")
            );
        }
        match requests.iter_mut().find(|request| request.secret == secret) {
            Some(request) if request.issuer == *issuer => request.hosts.extend(hosts),
            Some(request) => {
                let message = format_args!(
                    "{} asks another issuer to fill Secret {secret}; name another",
                    request.field
                );
                return Err(Problem::new(
                    Reason::Conflict,
                    format_args!("{}.tls.secretName", member.field),
                    message,
                ));
            }
            None => {
                let field = format!("{}.tls", member.field);
                requests.push(CertificateRequest {
                    field,
                    secret: secret.to_owned(),
                    hosts,
                    issuer: issuer.clone(),
                });
            }
        }
    }
    Ok(requests)
}

impl Plan {
    /// The Secrets of routes that could not be planned. Their certificates must keep the names they have.
    pub(crate) fn undecided_secrets(&self, exposure: &Exposure) -> Vec<String> {
        let secret = |route: &Route| {
            let name = route.name.as_deref().unwrap_or(exposure.name());
            self.routes.iter().find(|planned| planned.name == name && planned.target.is_none())?;
            resolve::secret_name(name, route.tls.as_ref().filter(|tls| tls.issue)?)
        };
        exposure.spec.routes.iter().filter_map(secret).collect()
    }
}
