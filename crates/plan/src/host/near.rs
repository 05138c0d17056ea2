//! The part of a crowded host that one route has to be fitted to, so that its cost does not grow with the crowd.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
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
    snapshot::{CROWD, Outline},
};

type Read<'r> = (&'r LiveObject, Arc<Outline>);

impl<'a> Host<'a> {
    /// With only the routes that can share a request with paths that have these `starts`, or change what it gets.
    pub(crate) fn near(&self, starts: impl FnOnce() -> Vec<String>, class: &ExposureClassSpec) -> Host<'a> {
        // Below a wider route, each path of the host has to be fenced off.
        let is_below_a_route = || self.above().any(|above| above.gateway_routes().next().is_some());
        if self.routes.len() <= CROWD || is_below_a_route() {
            return self.clone();
        }
        let objects: Vec<_> = self.routes.iter().map(|live| &live.object).collect();
        let outlines =
            self.snapshot.outline_cache().of(&self.name, &objects, |at| self.routes[at].outline(&self.name));
        let all: Vec<Read<'_>> = self.routes.iter().zip(outlines).collect();
        // A canary acts on a Service, by whichever path that is reached.
        if all.iter().any(|(_, outline)| outline.is_canary) || has_a_contested_pattern(&all) {
            return self.clone();
        }
        let ours = starts();
        let is_near = |outline: &Outline| {
            let overlaps = |theirs: &String| {
                ours.iter().any(|start| start.starts_with(theirs) || theirs.starts_with(start))
            };
            outline.starts.iter().any(overlaps)
        };
        let near = all.iter().filter(|(_, outline)| is_near(outline));
        let mut kept: HashSet<_> = near.map(|(_, outline)| &outline.owner).collect();
        kept.extend(one_for_each_effect(&all, &kept));

        let (near, far): (Vec<_>, Vec<_>) =
            all.iter().partition(|(_, outline)| kept.contains(&outline.owner));
        let far_guard =
            if !far.is_empty() && self.has_a_guard_among(&far, &kept, class) { far.first() } else { None };
        Host {
            name: self.name.clone(),
            snapshot: self.snapshot,
            routes: near.into_iter().map(|(live, _)| (*live).clone()).collect(),
            far_guard: far_guard.and_then(|(_, outline)| outline.starts.first()).map(|path| stand_in(path)),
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
        far.iter().any(|(_, outline)| outline.is_guarded) || by_the_controller() || by_an_exposure()
    }
}

/// Only dots lead from a near path to a far one, and one rule refuses them whatever they lead to. So one entry at a far
/// `path`, whose guard no twin has, calls for that rule in place of all the guards that are left out.
fn stand_in(path: &str) -> Entry {
    let name = "a guard elsewhere on the host".to_owned();
    let action = Action::forward(vec![(Backend::Other(name.clone()), 1)], Vec::new());
    Entry { guards: vec![Guard::Opaque { name }], ..Entry::new(None, Paths::Exact(path.to_owned()), action) }
}

fn ingresses<'r>(all: &'r [Read<'r>]) -> impl Iterator<Item = &'r Read<'r>> {
    all.iter().filter(|(live, _)| live.kind == ChildKind::Ingress)
}

/// Whether an Ingress that makes patterns may have lost its path to another. Those with an empty start are all kept.
fn has_a_contested_pattern(all: &[Read<'_>]) -> bool {
    let mut users = HashMap::<_, Vec<_>>::new();
    for (_, outline) in ingresses(all) {
        for start in outline.starts.iter().filter(|start| !start.is_empty()).collect::<BTreeSet<_>>() {
            users.entry(start).or_default().push(outline.makes_patterns);
        }
    }
    users.values().any(|make_patterns| make_patterns.len() > 1 && make_patterns.contains(&true))
}

/// The owners of the far Ingresses that show what all of those do to the host: the oldest with each effect.
fn one_for_each_effect<'r>(all: &'r [Read<'r>], near: &HashSet<&Key>) -> Vec<&'r Key> {
    let mut far: Vec<_> = ingresses(all).filter(|(_, outline)| !near.contains(&outline.owner)).collect();
    far.sort_by_key(|(live, _)| (live.object.created(), Reverse(live.object.key())));
    let mut shown = HashSet::new();
    far.retain(|(_, outline)| shown.insert(&outline.host_effect));
    far.into_iter().map(|(_, outline)| &outline.owner).collect()
}
