//! What becomes of the Exposure that follows an Ingress.

use std::collections::BTreeSet;

use portico_api::{ConditionStatus, DeletionPolicy, Exposure, RouteApi, RouteStatus};
use portico_kit::{Key, Object};
use portico_translate::names::follower_name;

use super::{
    ChildKind, LiveObject, Snapshot, api_of,
    follow::{self, Following},
    gather::Input,
    host::ExposureRoute,
    observe::{IngressView, Path},
};

pub(crate) enum Action<'a> {
    /// Make it, or bring it up to date, under this class.
    Keep(&'a Following),
    /// DNS may point at its twin, so only a person removes one that is no longer followed.
    Leave,
    Remove,
}

/// For the Ingress at `key`, which may be gone.
pub(crate) fn action<'a>(key: &Key, classes: &'a [Following], snapshot: &dyn Snapshot) -> Action<'a> {
    let Some(object) = snapshot.object(ChildKind::Ingress, key) else { return Action::Remove };
    if !follow::needs_a_follower(&object) || has_an_adopters_twin(&object, snapshot) {
        return Action::Remove;
    }
    let follower = snapshot.exposure(&key.sibling(&follower_name(key.name())));
    let is_new = |class: &&Following| {
        follower.as_ref().is_none_or(|own| own.spec.class_name.as_ref() != Some(&class.name))
    };
    let class = classes.iter().filter(|class| class.selects(&object, snapshot)).min_by_key(is_new);
    let class = class.filter(|class| object.deleted().is_none() && follow::obstacle(&class.class).is_none());
    class.map_or(Action::Leave, Action::Keep)
}

fn has_an_adopters_twin(ingress: &std::sync::Arc<Object>, snapshot: &dyn Snapshot) -> bool {
    let live = LiveObject { kind: ChildKind::Ingress, object: ingress.clone() };
    let adopter = ExposureRoute::of(&live, snapshot).filter(|route| route.exposure.spec.follows.is_none());
    let follower = snapshot.exposure(&ingress.key().sibling(&follower_name(ingress.name())));
    let own = follower.iter().flat_map(|own| &own.status).flat_map(|status| &status.routes);
    let twins = |route: &RouteStatus| {
        route.objects.iter().filter(|own| api_of(own) != Some(RouteApi::Ingress)).cloned().collect::<Vec<_>>()
    };
    adopter.as_ref().and_then(ExposureRoute::status).is_some_and(|status| {
        let theirs = twins(status);
        // DNS may point at the follower's twin, so the adopter's must answer there, for the same hosts.
        let is_replaced = |own: &RouteStatus| {
            let mut addresses = twins(own).into_iter().flat_map(|twin| twin.addresses);
            own.hosts.iter().all(|host| status.hosts.contains(host))
                && addresses.all(|address| theirs.iter().any(|twin| twin.addresses.contains(&address)))
        };
        status.holds.is_empty()
            && !theirs.is_empty()
            && theirs.iter().all(|twin| twin.accepted == ConditionStatus::True)
            && own.clone().all(is_replaced)
    })
}

/// An Ingress that takes paths over from the follower's, which is gone, and whose own twin does not serve them yet.
pub(crate) fn awaited_successor(
    follower: &Exposure,
    classes: &[Following],
    snapshot: &dyn Snapshot,
) -> Option<Key> {
    let twins = Input::new(follower, snapshot).live_routes();
    // A renamed Ingress may spell a pattern in another way than the twin does, but both start alike.
    let start = |path: &Path| path.stem().trim_end_matches('/').to_owned();
    let starts: BTreeSet<_> = twins
        .iter()
        .filter(|live| !live.is_fence())
        .flat_map(LiveObject::served)
        .map(|served| (served.host, start(&Path::Pattern(served.path))))
        .collect();
    let hosts: BTreeSet<_> = starts.iter().map(|(host, _)| host).collect();
    hosts.into_iter().find_map(|host| {
        let takes_over = |live: &LiveObject| {
            let mut paths = IngressView::new(&live.object, host).paths.into_iter();
            live.kind == ChildKind::Ingress
                && Some(live.object.namespace()) == follower.metadata.namespace.as_deref()
                && matches!(action(live.object.key(), classes, snapshot), Action::Keep(_))
                && paths.any(|path| starts.contains(&(host.clone(), start(&Path::Pattern(path.text)))))
        };
        let awaited = snapshot
            .routes_serving(host)
            .into_iter()
            .filter(takes_over)
            .find(|live| !has_a_serving_twin(live, snapshot));
        awaited.map(|live| live.object.key().clone())
    })
}

fn has_a_serving_twin(ingress: &LiveObject, snapshot: &dyn Snapshot) -> bool {
    let Some(follower) = ExposureRoute::of(ingress, snapshot) else { return false };
    let is_current = follower
        .exposure
        .status
        .as_ref()
        .is_some_and(|status| Some(status.observed_generation) == follower.exposure.metadata.generation);
    follower.status().filter(|_| is_current).is_some_and(|status| {
        let twins: Vec<_> =
            status.objects.iter().filter(|object| api_of(object) != Some(RouteApi::Ingress)).collect();
        // One that gives all its paths to another Ingress will never have a twin.
        (!twins.is_empty() || !status.shadowed.is_empty())
            && twins.iter().all(|twin| twin.accepted == ConditionStatus::True)
    })
}

/// The objects that go with a follower, its routes before their guards. A host's shared listener goes with its last
/// owner.
pub(crate) fn leftovers(follower: &Exposure, snapshot: &dyn Snapshot) -> Vec<LiveObject> {
    let mut objects = Input::new(follower, snapshot).live_routes();
    objects.retain(|live| {
        live.shared_host().is_none() && follower.spec.deletion_policy != DeletionPolicy::Orphan
    });
    objects.sort_by_key(|live| !live.kind.carries_traffic());
    objects
}
