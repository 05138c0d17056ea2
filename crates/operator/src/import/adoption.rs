//! An Ingress that an Exposure is shown to reproduce.

use portico_api::{self as api, Exposure, ExposureClass, ExposureSpec, ServiceRef, Via};

use super::{
    classes::speaks_nginx,
    input::Input,
    key::{Flaw, Key},
    nginx::{self, Fields},
    routes::routes,
    routing::Routing,
    verify,
};

pub(super) struct Adoption<'a> {
    pub(super) key: &'a Key,
    pub(super) class: &'a ExposureClass,
    pub(super) routing: &'a Routing,
    /// What is left of the routing once `fields` have taken the place of annotations.
    pub(super) rest: Routing,
    pub(super) fields: Fields,
    /// Whether its routes must stay on Ingress for a reason that the planner cannot see.
    pub(super) pinned: bool,
}

impl<'a> Adoption<'a> {
    /// Prefers fields, and falls back on the annotations as they are.
    pub(super) fn new(
        key: &'a Key,
        routing: &'a Routing,
        class: &'a ExposureClass,
        input: &Input<'_>,
    ) -> Result<Self, Flaw> {
        let verbatim =
            || Self { key, class, routing, rest: routing.clone(), fields: Fields::default(), pinned: false };
        if let Some(error) =
            verbatim().on_trial().validate().iter().find(|own| own.field == "spec.routes[0].name")
        {
            return Err(Flaw::new("metadata.name", &error.message));
        }
        let checked = |adoption: Self| check(&adoption.on_trial(), &[&adoption], input).map(|()| adoption);
        let mut portable = verbatim();
        if speaks_nginx(class) {
            portable.fields = nginx::lift(&mut portable.rest);
        }
        checked(portable).or_else(|_| checked(verbatim())).map_err(|cause| Flaw::new("spec", cause))
    }

    /// An Exposure for this Ingress alone, under a name that is sure to be valid.
    pub(super) fn on_trial(&self) -> Exposure {
        exposure(&self.key.sibling("imported"), None, &[self])
    }

    /// The Service that gets all its requests, or that shares its name.
    pub(super) fn main_service(&self) -> Option<Key> {
        let namesake = self.routing.targets().any(|target| target.service == self.key.name);
        let service = if namesake { &self.key.name } else { self.routing.only_service()? };
        Some(self.key.sibling(service))
    }
}

/// The Exposure called `key` that adopts `service` and `members`.
pub(super) fn exposure(key: &Key, service: Option<&api::Service>, members: &[&Adoption<'_>]) -> Exposure {
    let first = members.first();
    let referred = first.filter(|_| service.is_none()).and_then(|first| first.routing.only_service());
    let mut spec = ExposureSpec::default();
    spec.adopt = true;
    spec.class_name = first.and_then(|first| first.class.metadata.name.clone());
    spec.service = service.cloned();
    spec.service_ref = referred.map(ServiceRef::new);
    let own_service = service.map(|_| key.name.as_str()).or(referred);
    for member in members {
        for mut route in routes(&member.rest, &member.fields, own_service) {
            route.name = Some(member.key.name.clone()).filter(|name| *name != key.name);
            route.class_name =
                member.class.metadata.name.clone().filter(|own| Some(own) != spec.class_name.as_ref());
            route.via = member.pinned.then_some(Via::Ingress);
            spec.routes.push(route);
        }
    }
    let mut exposure = Exposure::new(&key.name, spec);
    exposure.metadata.namespace.clone_from(&key.namespace);
    exposure
}

/// Plans the Exposure as the operator will, and holds the result against the Ingresses that it came from.
pub(super) fn check(exposure: &Exposure, members: &[&Adoption<'_>], input: &Input<'_>) -> Result<(), String> {
    if let Some(error) = exposure.validate().first() {
        return Err(format!("an Exposure cannot say this: {}", error.message));
    }
    let classes: Vec<_> = members.iter().map(|member| member.class).collect();
    let mut planned = verify::ingresses(exposure, &classes, input)?;
    for member in members {
        let ingress = planned.remove(&member.key.name).ok_or("its Exposure would not yield this Ingress")?;
        let routing = Routing::of(&ingress).map_err(|flaw| flaw.message)?;
        if let Some(part) = difference(member.routing, &routing, speaks_nginx(member.class)) {
            return Err(format!("an Exposure cannot say this without changing its {part}"));
        }
    }
    match planned.keys().next() {
        Some(extra) => Err(format!("its Exposure would also yield the Ingress {extra}")),
        None => Ok(()),
    }
}

/// The first part in which two routings would behave differently.
fn difference(before: &Routing, after: &Routing, nginx: bool) -> Option<&'static str> {
    let [(before, old_fields), (after, new_fields)] = [before, after].map(|routing| {
        let mut routing = routing.clone();
        let fields = nginx.then(|| nginx::lift(&mut routing));
        routing.sites.sort_by(|a, b| a.host.cmp(&b.host));
        (routing, fields)
    });
    let same_paths =
        before.sites.iter().map(|site| &site.rules).eq(after.sites.iter().map(|site| &site.rules));
    [
        ("class", before.class == after.class),
        ("default backend", before.default_backend == after.default_backend),
        ("paths", same_paths),
        ("hosts or TLS entries", before.sites == after.sites),
        ("annotations", before.annotations == after.annotations && old_fields == new_fields),
    ]
    .into_iter()
    .find_map(|(part, same)| (!same).then_some(part))
}
