//! What a host's routes do, whoever's they are.

use std::{collections::BTreeSet, rc::Rc};

use portico_api::ExposureClassSpec;
use portico_translate::{
    ChildKind, Route,
    emit::gateway::Implementation,
    from_ingress,
    host::{Source, Table},
    nginx::{self, Neighbours, settings},
};

use super::{Host, new_side::NewSide, old_side, speaks_nginx};
use crate::{
    LiveObject,
    observe::{gateway_parts::implementation, ingress_class, twin_objects},
    policy::{follow::may_share_controller, stored_class},
};

/// What planning knows of the host's move to a Gateway.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Expected {
    /// The old side's and the new side's.
    pub tables: Option<[Table; 2]>,
    pub implementation: Implementation,
    /// Whether its twins promise to do all that their Ingresses do.
    pub is_followed: bool,
    /// Its Ingresses that name no class, which any controller may take for its own.
    pub classless: BTreeSet<Source>,
    /// Whether ingress-nginx takes longer or larger requests here than by default.
    pub has_raised_limits: bool,
    pub rests_on_balancer: bool,
    /// Whether ingress-nginx is gone, so that its table stands in for an old address.
    pub is_old_gone: bool,
}

impl Host<'_> {
    /// Each Exposure's route on the host, and each Ingress. One that is both comes twice, as each may say more.
    pub fn behaviour(&self) -> Vec<Route> {
        let of_exposures = self.entries().into_iter().filter_map(|asking| asking.owner.typed(self.snapshot));
        of_exposures.chain(self.of_kind(ChildKind::Ingress).filter_map(read)).collect()
    }

    /// What `verify` is to expect, if the host is moving from ingress-nginx to a Gateway.
    pub fn expected(&self) -> Expected {
        let (Some(class), Some(first)) = (self.class_to_verify(), self.gateway_routes().next()) else {
            return Expected::default();
        };
        let Some(gateway) = &class.gateway else { return Expected::default() };
        let is_served =
            |live: &&LiveObject| may_share_controller(&class, ingress_class(&live.object).as_deref());
        let on_this_host: Vec<_> = self.of_kind(ChildKind::Ingress).filter(is_served).collect();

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
        let classless = on_this_host.iter().filter(|live| ingress_class(&live.object).is_none());
        Expected {
            tables: old.zip(new).map(Into::into),
            implementation,
            is_followed: on_this_host.iter().all(is_followed),
            classless: classless.map(|live| old_side::source(live)).collect(),
            has_raised_limits: on_this_host.iter().any(raises_limits),
            rests_on_balancer: on_this_host.iter().copied().filter_map(read).any(rests_on_balancer),
            is_old_gone: self.is_controller_gone(),
        }
    }

    fn is_controller_gone(&self) -> bool {
        let moves = self.snapshot.moves(&self.name);
        let mut classes = moves.iter().flat_map(|found| &found.status.classes).peekable();
        classes.peek().is_some()
            && classes
                .all(|class| self.snapshot.follow_status(&class.name).is_some_and(|status| status.is_gone))
    }

    /// The class for ingress-nginx that one of its Ingresses is kept or followed under.
    fn class_to_verify(&self) -> Option<ExposureClassSpec> {
        let of_exposures = self.entries().into_iter().map(|asking| Rc::unwrap_or_clone(asking.class));
        let names = self.snapshot.class_names();
        let stored = names.iter().filter_map(|name| stored_class(name, self.snapshot)?.ok());
        let following = stored.filter(|class| class.follow.is_some()).map(crate::policy::follow::as_nginx);
        of_exposures.chain(following).filter(speaks_nginx).find(|class| {
            let mut ingresses = self.of_kind(ChildKind::Ingress);
            ingresses.any(|live| may_share_controller(class, ingress_class(&live.object).as_deref()))
        })
    }
}

pub(super) fn read(ingress: &LiveObject) -> Option<Route> {
    let mut route = from_ingress::read(&ingress.object.parse().ok()?).ok()?.route;
    nginx::read(&mut route, Neighbours::default());
    Some(route)
}
