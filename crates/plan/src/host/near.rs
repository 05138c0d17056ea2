//! The part of a crowded host that one route has to be fitted to, so that its cost does not grow with the crowd.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use portico_api::ExposureClassSpec;
use portico_kit::Key;
use portico_translate::{
    ChildKind,
    from_exposure::guard_digests,
    guards,
    host::{Action, Backend, Entry, Guard, Paths},
    route::Field,
};

use super::Host;
use crate::{
    LiveObject, exposure_key,
    snapshot::{CROWD, Reach},
};

type Read<'r> = (&'r LiveObject, Arc<Reach>);

impl<'a> Host<'a> {
    /// With only the routes that can share a request with paths that have these `starts`, or change what it gets.
    pub(crate) fn near(&self, starts: impl FnOnce() -> Vec<String>, class: &ExposureClassSpec) -> Host<'a> {
        // Below a wider route, each path of the host has to be fenced off.
        let is_below_a_route = || self.above().any(|above| above.gateway_routes().next().is_some());
        if self.routes.len() <= CROWD || is_below_a_route() {
            return self.clone();
        }
        let objects: Vec<_> = self.routes.iter().map(|live| &live.object).collect();
        let reaches =
            self.snapshot.reaches().of(&self.name, &objects, |at| self.routes[at].reach(&self.name));
        let all: Vec<Read<'_>> = self.routes.iter().zip(reaches).collect();
        // A canary acts on a Service, by whichever path that is reached.
        if all.iter().any(|(_, reach)| reach.is_canary) {
            return self.clone();
        }
        let ours = starts();
        let is_near = |reach: &Reach| {
            let overlaps =
                |theirs: &String| ours.iter().any(|own| own.starts_with(theirs) || theirs.starts_with(own));
            reach.starts.iter().any(overlaps)
        };
        let near = all.iter().filter(|(_, reach)| is_near(reach));
        let mut kept: HashSet<_> = near.map(|(_, reach)| &reach.owner).collect();
        kept.extend(one_of_each_sort(&all, &kept));

        let (near, far): (Vec<_>, Vec<_>) = all.iter().partition(|(_, reach)| kept.contains(&reach.owner));
        let far_guard = far.first().filter(|_| self.has_a_guard_among(&far, &kept, class));
        Host {
            name: self.name.clone(),
            snapshot: self.snapshot,
            routes: near.into_iter().map(|(live, _)| (*live).clone()).collect(),
            far_guard: far_guard.and_then(|(_, reach)| reach.starts.first()).map(|path| stand_in(path)),
        }
    }

    fn has_a_guard_among(&self, far: &[&Read<'_>], kept: &HashSet<&Key>, class: &ExposureClassSpec) -> bool {
        let by_the_controller = || {
            far.iter().any(|(live, _)| live.kind == ChildKind::Ingress)
                && !guards::of_controller(class, |_| None).is_empty()
        };
        let by_an_exposure = || {
            let mut others = self.entries().into_iter();
            others.any(|asking| {
                !guard_digests(&[(Field::default(), asking.entry())], &asking.class.defaults).is_empty()
                    && !kept.contains(&exposure_key(&asking.owner.exposure))
            })
        };
        far.iter().any(|(_, reach)| reach.is_guarded) || by_the_controller() || by_an_exposure()
    }
}

/// Only dots lead from a near path to a far one, and they are refused whatever they lead to. So one entry at a far
/// `path`, whose guard no twin has, stands for all the guards that are left out.
fn stand_in(path: &str) -> Entry {
    let name = "a guard elsewhere on the host".to_owned();
    let action = Action::forward(vec![(Backend::Other(name.clone()), 1)], Vec::new());
    Entry { guards: vec![Guard::Opaque { name }], ..Entry::new(None, Paths::Exact(path.to_owned()), action) }
}

/// The owners of the far Ingresses that show what all of those do to the host: the oldest of each sort. One that may
/// have lost its path to another does nothing, so the next comes too.
fn one_of_each_sort<'r>(all: &'r [Read<'_>], near: &HashSet<&Key>) -> Vec<&'r Key> {
    let ingresses = || all.iter().filter(|(live, _)| live.kind == ChildKind::Ingress);
    let is_contested = |(live, reach): &Read<'_>| {
        let mut others = ingresses().filter(|(other, _)| !other.is(live));
        others.any(|(_, other)| other.starts.iter().any(|start| reach.starts.contains(start)))
    };
    let mut far: Vec<_> = ingresses().filter(|(_, reach)| !near.contains(&reach.owner)).collect();
    far.sort_by_key(|(live, _)| (live.object.created(), Reverse(live.object.key())));
    let (mut shown, mut owners) = (BTreeSet::new(), Vec::new());
    for ingress @ (_, reach) in far {
        if !shown.contains(&reach.sort) {
            owners.push(&reach.owner);
            shown.extend((!is_contested(ingress)).then_some(&reach.sort));
        }
    }
    owners
}
