//! A hand-made route that serves the same counts as the twin, and is never overwritten.

use portico_api::{Reason, RouteApi};
use portico_translate::{Problem, emit::Manifest, route::Action};

use crate::{
    LiveObject,
    closing::STAMP,
    desired::route::RouteInput,
    host::Host,
    observe::{Path, parent_key, parents},
};

impl RouteInput<'_> {
    /// Whether objects of its name outside Ingress are someone's own work on the same move, and so not to be adopted.
    fn is_moving(&self) -> bool {
        let earlier = self.input.earlier_status(&self.route.name);
        self.live_apis.contains(&RouteApi::Ingress)
            || earlier.is_some_and(|earlier| earlier.objects.iter().any(|object| object.hand_made))
    }

    /// The hand-made routes that do all that `manifests` would, if there are such.
    pub(super) fn hand_made_twins(
        &self,
        hosts: &[Host<'_>],
        manifests: &[Manifest],
        is_unguarded: impl FnOnce() -> bool,
    ) -> Result<Vec<LiveObject>, Problem> {
        let may_count = self.is_moving() && !self.live_apis.contains(&RouteApi::Gateway);
        let twins = if may_count { self.serving_the_same(hosts).unwrap_or_default() } else { Vec::new() };
        if !twins.is_empty() && is_unguarded() {
            return Ok(twins);
        }
        self.check_none_is_hand_made(manifests)?;
        Ok(Vec::new())
    }

    fn serving_the_same(&self, hosts: &[Host<'_>]) -> Option<Vec<LiveObject>> {
        let gateway = &self.class.spec.gateway.as_ref()?.name;
        let mut twins: Vec<LiveObject> = Vec::new();
        for host in hosts {
            for site in self.route.sites.iter().filter(|site| site.hosts.contains(&host.name)) {
                for rule in &site.rules {
                    let Action::Forward(backend) = &rule.action else { return None };
                    // What a filter of theirs does, we cannot tell.
                    if site.features_of(rule).any(|sourced| !sourced.is_default || sourced.feature.is_guard())
                    {
                        return None;
                    }
                    let twin = host.hand_made_for(
                        &Path::of(rule),
                        &self.input.key.sibling(&backend.service),
                        backend.known_port(),
                    )?;
                    let namespace = twin.object.namespace();
                    parents(&twin.object).iter().find(|parent| {
                        parent.kind != "Gateway" || parent_key(parent, namespace).name() == gateway
                    })?;
                    if namespace != self.route.namespace {
                        return None;
                    }
                    twins.extend(twins.iter().all(|known| !known.is(twin)).then(|| twin.clone()));
                }
            }
        }
        Some(twins)
    }

    pub(super) fn check_none_is_hand_made(&self, manifests: &[Manifest]) -> Result<(), Problem> {
        let is_hand_made = |manifest: &&Manifest| {
            let adoptable = self.input.adoptable(manifest.kind, &manifest.metadata.name);
            adoptable.is_some_and(|object| object.annotations().get(STAMP).is_none())
        };
        if !self.is_moving() {
            return Ok(());
        }
        let Some(taken) = manifests.iter().find(is_hand_made) else {
            return Ok(());
        };
        // While the Ingress serves, the route can stay on it.
        let reason =
            if self.live_apis.contains(&RouteApi::Ingress) { Reason::Unsupported } else { Reason::Conflict };
        let message = format_args!(
            "{} {} is hand-made, and does not serve the same as the route; make it do so, rename it, or delete it",
            taken.kind, taken.metadata.name
        );
        Err(Problem::new(reason, self.route.field.child("name"), message))
    }
}
