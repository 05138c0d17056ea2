//! Keeps a route's hosts from the routes for the wildcards over them.

use portico_translate::{
    Route,
    emit::{
        Target, emit,
        gateway::{GatewayTarget, Stored},
    },
    fit::{self, Fenced, Fencing, OnGateway, Unfit},
    host::Source,
};

use crate::{
    LiveObject,
    desired::route::RouteInput,
    host::{Host, new_side::NewSide, old_side},
    observe::was_accepted,
    policy::claims,
};

impl RouteInput<'_> {
    /// Gives why a host is left unfenced or partly refused, if any is. A wider route must not be able to stop this one.
    pub(super) fn add_fences(
        &self,
        hosts: &[Host<'_>],
        route: &mut Route,
        target: &Target<'_>,
    ) -> Vec<String> {
        let Target::Gateway(gateway) = target else { return Vec::new() };
        let mut causes = Vec::new();
        for host in hosts {
            let mut wider: Vec<_> = host.above().flat_map(|above| above.routes).collect();
            wider.retain(|live| live.is_at_a_gateway() && !self.is_own(live));
            if wider.is_empty() && !fit::lies_over(route, &host.name) && !self.is_below_a_sibling(host) {
                continue;
            }
            match self.fenced(host, wider, route, (target, gateway)) {
                Ok(fenced) => {
                    *route = fenced.route;
                    causes.extend(fenced.spares_a_guard.then(|| {
                        format!(
                            "to come before a wildcard's patterns on {}, it would also come before another route's \
                             guard, so it refuses those requests; if that lasts, give the wildcard prefixes instead",
                            host.name
                        )
                    }));
                }
                Err(unfit) => {
                    let why = match unfit {
                        Unfit::Twin(_, problem) => problem.message,
                        Unfit::TooComplex(_) => "its patterns are too complex".to_owned(),
                    };
                    causes.push(format!(
                        "a route for a wildcard may get requests for {}, and cannot be fenced off: {why}",
                        host.name
                    ));
                }
            }
        }
        causes
    }

    /// A wider route counts before it is served, as does a sibling, and a neighbour on the host only once it is.
    fn fenced(
        &self,
        host: &Host<'_>,
        wider: Vec<LiveObject>,
        route: &Route,
        (target, gateway): (&Target<'_>, &GatewayTarget<'_>),
    ) -> Result<Fenced, Unfit> {
        let snapshot = self.input.snapshot;
        let neighbours =
            host.gateway_routes().filter(|live| !self.is_own(live) && was_accepted(&live.object));
        let fences: Vec<_> =
            neighbours.clone().filter(|live| live.is_fence()).map(old_side::source).collect();
        let manifests = emit(route, target).map_err(|problem| Unfit::Twin(0, problem))?;
        let own: Vec<_> =
            manifests.iter().map(|manifest| Stored::planned(&route.namespace, manifest)).collect();
        let others = neighbours.cloned().chain(wider);
        let mut new = NewSide::new(
            (gateway.settings, &route.namespace),
            gateway.implementation,
            others,
            &own,
            snapshot,
        );
        new.add_policies(&[], snapshot, |policy| !self.is_own(policy));
        new.add_next_versions(self.objects_of(&self.siblings(std::slice::from_ref(host))));
        new.assume_served(&own, &[host.name.as_str()], snapshot);

        // ingress-nginx never passes a host's request to a wildcard. In Gateway API, its own namespace may want that.
        let is_nginx = self.follows_nginx();
        let is_kept_out = &|wildcard: &Source| {
            is_nginx
                || !claims::may_share(&self.class.spec, &host.name, &route.namespace, &wildcard.namespace)
        };
        let fencing = Fencing { host: &host.name, fences: &fences, is_kept_out };
        let emit = &|_, route: &Route| emit(route, target);
        new.ask(snapshot, |gateway| {
            fencing.fence(route.clone(), &OnGateway { gateway, emit, twins: &[], created: self.ages() })
        })
    }
}
