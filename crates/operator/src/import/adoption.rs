//! An Ingress that an Exposure is shown to reproduce.

use portico_api::{self as api, Exposure, ExposureClass, ExposureSpec, ServiceRef, Via};
use portico_translate::{
    Problem,
    from_ingress::{self, Reading, certificate},
    nginx::{self, Neighbours, canary::Canary, sorts::Context},
    route::Site,
    to_exposure,
};

use super::{
    canaries::Joined,
    classes::{settings, speaks_nginx},
    input::Input,
    key::Key,
    leftovers::{self, Waived},
    verify,
};

pub(super) struct Adoption<'a> {
    pub(super) key: &'a Key,
    pub(super) class: &'a ExposureClass,
    pub(super) reading: &'a Reading,
    around: Neighbours<'a>,
    /// The same, once features have taken the place of annotations.
    pub(super) rest: Reading,
    /// The second Ingress that its route adopts.
    pub(super) canary: Option<&'a Joined<'a>>,
    pub(super) waived: Waived,
    skips_global_auth: bool,
    /// Why its annotations did not become fields.
    verbatim: Option<String>,
    /// Why its routes must stay on Ingress, where the planner cannot see that.
    pub(super) pins: Vec<String>,
}

impl<'a> Adoption<'a> {
    /// Prefers fields, and falls back on the annotations as they are.
    pub(super) fn new(
        key: &'a Key,
        reading: &'a Reading,
        around: Neighbours<'a>,
        canary: Option<&'a Joined<'a>>,
        class: &'a ExposureClass,
        input: &Input<'_>,
    ) -> Result<Self, Problem> {
        let plain = || Self {
            key,
            class,
            reading,
            around,
            rest: reading.clone(),
            canary: None,
            waived: Waived::default(),
            skips_global_auth: false,

            verbatim: None,
            pins: Vec::new(),
        };
        if let Some(error) =
            plain().on_trial().validate().iter().find(|error| error.field == "spec.routes[0].name")
        {
            return Err(Problem::unsupported("metadata.name", &error.message));
        }
        let checked = |mut adoption: Self| {
            adoption.sort_leftovers();
            check(&adoption.on_trial(), &[&adoption], input).map(|()| adoption)
        };
        let mut portable = Self { canary, ..plain() };
        certificate::read(&mut portable.rest.route, default_issuer(input));
        if speaks_nginx(class) {
            nginx::read_under(&mut portable.rest.route, around, settings(&class.spec));
        }
        if let Some(joined) = canary {
            joined.canary.join(&joined.key.name, &mut portable.rest.route);
        }
        checked(portable)
            .or_else(|cause| checked(Self { verbatim: Some(cause), ..plain() }))
            .map_err(|cause| Problem::unsupported("spec", cause))
    }

    /// Only ingress-nginx's annotations are known well enough for any to be waived.
    fn sort_leftovers(&mut self) {
        if speaks_nginx(self.class) {
            let (class, route, rest) = (&self.class.spec, &self.reading.route, &mut self.rest.route);
            self.skips_global_auth =
                nginx::controller::take_auth_exemption(rest, settings(class), &class.defaults);
            let has_certificate = self.around.have_certificate(route);
            self.waived = Waived::take(rest, &Context { route, settings: settings(class), has_certificate });
        }
    }

    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        let verbatim =
            self.verbatim.iter().map(|cause| format!("its annotations did not become fields: {cause}"));
        let canary =
            self.canary.map(|joined| format!("its route also adopts the canary Ingress {}", joined.key));
        let its_remarks = self.reading.remarks.iter().cloned().chain(verbatim).chain(canary);
        its_remarks.chain(leftovers::remarks(&self.rest.route.annotations.all))
    }

    /// An Exposure for this Ingress alone, under a name that is sure to be valid.
    pub(super) fn on_trial(&self) -> Exposure {
        exposure(&self.key.sibling("imported"), None, &[self])
    }

    /// The Service that gets every request, if there is only one.
    fn only_service(&self) -> Option<&str> {
        let first = &self.rest.route.backends().next()?.service;
        self.rest.route.backends().all(|backend| backend.service == *first).then_some(first)
    }

    /// The Service that gets all its requests, or that shares its name.
    pub(super) fn main_service(&self) -> Option<Key> {
        let namesake = self.reading.route.backends().any(|backend| backend.service == self.key.name);
        let service = if namesake { &self.key.name } else { self.only_service()? };
        Some(self.key.sibling(service))
    }
}

/// The Exposure called `key` that adopts `service` and `members`.
pub(super) fn exposure(key: &Key, service: Option<&api::Service>, members: &[&Adoption<'_>]) -> Exposure {
    let first = members.first();
    let referred = if service.is_some() { None } else { first.and_then(|first| first.only_service()) };
    let mut spec = ExposureSpec::default();
    spec.adopt = true;
    spec.class_name = first.and_then(|first| first.class.metadata.name.clone());
    spec.service = service.cloned();
    spec.service_ref = referred.map(ServiceRef::new);
    let own_service = service.map(|_| key.name.as_str()).or(referred);
    for member in members {
        for mut route in to_exposure::routes(&member.rest.route, own_service) {
            route.name = Some(member.key.name.clone()).filter(|name| *name != key.name);
            route.class_name =
                member.class.metadata.name.clone().filter(|name| Some(name) != spec.class_name.as_ref());
            route.via = (!member.pins.is_empty()).then_some(Via::Ingress);
            route.waive.extend(member.waived.keys());
            route.skip_defaults.extend(member.skips_global_auth.then(|| "access.external".to_owned()));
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
    if !certificate::agree(members.iter().map(|member| &member.rest.route)) {
        return Err("its Ingresses list different hosts for one certificate".into());
    }
    let classes: Vec<_> = members.iter().map(|member| member.class).collect();
    let mut planned = verify::ingresses(exposure, &classes, input)?;
    for member in members {
        let mut read = |key: &Key| {
            let ingress = planned.remove(&key.name).ok_or("its Exposure would not yield this Ingress")?;
            from_ingress::read(&ingress).map_err(|problem| problem.message)
        };
        let reading = read(member.key)?;
        if let Some(part) = difference(member, &reading, input) {
            return Err(format!("an Exposure cannot say this without changing its {part}"));
        }
        if let Some(joined) = member.canary {
            let (before, planned) = (&joined.canary, read(joined.key)?);
            let [old, new] = [before, &Canary::read(&reading.route, &planned.route)?].map(|canary| {
                let mut route = member.reading.route.clone();
                canary.join("", &mut route);
                route
            });
            if old != new || planned.class != joined.reading.class {
                return Err("an Exposure cannot say this without changing its canary".into());
            }
        }
    }
    match planned.keys().next() {
        Some(extra) => Err(format!("its Exposure would also yield the Ingress {extra}")),
        None => Ok(()),
    }
}

fn default_issuer<'a>(input: &'a Input<'_>) -> Option<&'a api::Issuer> {
    input.classes.get(api::DEFAULT_CLASS)?.issuer.as_ref()
}

/// The first part in which two Ingresses would behave differently.
fn difference(member: &Adoption<'_>, after: &Reading, input: &Input<'_>) -> Option<&'static str> {
    let (before, nginx) = (member.reading, speaks_nginx(member.class).then_some(member.around));
    let is_issued = member.rest.route.sites.iter().flat_map(|site| &site.tls).any(|tls| tls.issue);
    let [old, new] = [before, after].map(|reading| {
        let mut route = reading.route.clone();
        route.namespace.clone_from(&before.route.namespace);
        // A host that only `tls` lists stays if a certificate is issued, which the new Ingress no longer asks for.
        certificate::read(&mut route, default_issuer(input));
        let tls = route.sites.iter_mut().flat_map(|site| &mut site.tls);
        tls.for_each(|tls| tls.issue = is_issued);
        if let Some(around) = nginx {
            nginx::read_under(&mut route, around, settings(&member.class.spec));
        }
        certificate::forget(&mut route);
        route.sites.sort_by(|a, b| a.hosts.cmp(&b.hosts));
        route
    });
    let each = |same: fn(&Site, &Site) -> bool| {
        old.sites.len() == new.sites.len()
            && old.sites.iter().zip(&new.sites).all(|(old, new)| same(old, new))
    };
    [
        ("class", before.class == after.class),
        ("default backend", old.default_backend() == new.default_backend()),
        ("paths", each(|old, new| old.rules == new.rules)),
        (
            "hosts or TLS entries",
            (before.ruled_hosts == after.ruled_hosts || (nginx.is_some() && old.default_backend().is_none()))
                && each(|old, new| (&old.hosts, &old.tls) == (&new.hosts, &new.tls)),
        ),
        ("annotations", old.annotations == new.annotations && old.sites == new.sites),
    ]
    .into_iter()
    .find_map(|(part, same)| (!same).then_some(part))
}
