//! What a host's routes do, whoever's they are.

use portico_api::ExposureClassSpec;
use portico_translate::{
    ChildKind, Route, from_ingress,
    nginx::{self, Neighbours, settings},
};

use super::{Host, new_side::NewSide, old_side, speaks_nginx};
use crate::{
    plan::{
        LiveObject,
        observe::{gateway_parts::implementation, ingress_class, twin_objects},
        policy::{follow::may_share_controller, stored_class},
    },
    verify,
};

impl Host<'_> {
    /// Each Exposure's route on the host, and each Ingress. One that is both comes twice, as each may say more.
    pub(crate) fn behaviour(&self) -> Vec<Route> {
        let of_exposures = self.entries().into_iter().filter_map(|(own, ..)| own.typed(self.snapshot));
        of_exposures.chain(self.of_kind(ChildKind::Ingress).filter_map(read)).collect()
    }

    /// What `verify` is to expect, if the host is moving from ingress-nginx to a Gateway.
    pub(crate) fn plan_to_verify(&self) -> verify::Plan {
        let (Some(class), Some(first)) = (self.class_to_verify(), self.gateway_routes().next()) else {
            return verify::Plan::default();
        };
        let Some(gateway) = &class.gateway else { return verify::Plan::default() };
        let is_served =
            |live: &&LiveObject| may_share_controller(&class, ingress_class(&live.object).as_deref());
        let own: Vec<_> = self.of_kind(ChildKind::Ingress).filter(is_served).collect();

        // Nothing is waived, since the old address waives nothing.
        let around = self.ingresses_around();
        let ingresses: Vec<_> =
            around.iter().filter(is_served).filter_map(|live| live.object.parse().ok()).collect();
        let old = self.old_side(&ingresses, &class).tables.into_iter().next();

        let namespace = first.object.namespace();
        let implementation = implementation(gateway, namespace, self.gateway_routes(), self.snapshot);
        let routes = self.gateway_routes_around().chain(self.refusals());
        let mut side = NewSide::new((gateway, namespace), implementation, routes, &[], self.snapshot);
        side.add_policies(&[], self.snapshot, |_| true);
        let new = old.as_ref().and_then(|old| {
            side.ask(self.snapshot, |gateway| gateway.tables(std::iter::empty(), &[&old.host]).pop())
        });

        let rests_on_balancer = |mut route: Route| {
            settings::impose(&mut route, &class);
            let mut sites = route.sites.iter().filter(|site| site.hosts.contains(&self.name));
            sites.any(|site| settings::rests_on_balancer(site, &class))
        };
        let raises_limits = |live: &&LiveObject| {
            settings::raises_limits(|key| live.object.annotations().get(key), class.controller_settings())
        };
        let is_followed = |live: &&LiveObject| !twin_objects(live.object.key(), self.snapshot).is_empty();
        let classless = own.iter().filter(|live| ingress_class(&live.object).is_none());
        verify::Plan {
            tables: old.zip(new).map(Into::into),
            implementation,
            is_followed: own.iter().all(is_followed),
            classless: classless.map(|live| old_side::source(live)).collect(),
            has_raised_limits: own.iter().any(raises_limits),
            rests_on_balancer: own.iter().copied().filter_map(read).any(rests_on_balancer),
        }
    }

    /// The class for ingress-nginx that one of its Ingresses is kept or followed under.
    fn class_to_verify(&self) -> Option<ExposureClassSpec> {
        let of_exposures = self.entries().into_iter().map(|(.., class)| class);
        let names = self.snapshot.class_names();
        let stored = names.iter().filter_map(|name| stored_class(name, self.snapshot)?.ok());
        let following =
            stored.filter(|class| class.follow.is_some()).map(crate::plan::policy::follow::as_nginx);
        of_exposures.chain(following).filter(speaks_nginx).find(|class| {
            let mut ingresses = self.of_kind(ChildKind::Ingress);
            ingresses.any(|live| may_share_controller(class, ingress_class(&live.object).as_deref()))
        })
    }
}

fn read(ingress: &LiveObject) -> Option<Route> {
    let mut route = from_ingress::read(&ingress.object.parse().ok()?).ok()?.route;
    nginx::read(&mut route, Neighbours::default());
    Some(route)
}
