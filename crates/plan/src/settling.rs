//! Routes make room for each other's live objects. Where there are none, plans are made again beside each other's.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::RouteApi;
use portico_kit::{Key, Object};
use portico_translate::emit::gateway::{UPSTREAM_ANNOTATION, marked_port};
use serde_json::json;

use crate::{Child, Overlay, Snapshot, hosts_above, twin_of};

/// Each settles one more level of routes that have to come before others.
const ROUNDS: usize = 6;

/// The plan of an Exposure or a group of twins.
pub trait Unsettled {
    /// Those of each part that is planned by itself.
    fn hosts(&self) -> Vec<BTreeSet<&str>>;
    fn children(&self) -> Vec<&Child>;
    fn plan_again(&mut self, snapshot: &dyn Snapshot);

    /// Whether its children will be there for the others to count on.
    fn will_serve(&self) -> bool {
        true
    }
}

/// Plans again, until nothing changes, those that bear on each other. Gives the places of any that keep changing.
pub fn settle(all: &mut [&mut dyn Unsettled], cluster: &Overlay<'_>) -> Vec<usize> {
    let manifests =
        |plan: &dyn Unsettled| plan.children().into_iter().map(Child::manifest).collect::<Vec<_>>();
    let (mut near, mut given_up, mut changing) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for _ in 0..ROUNDS {
        // One that has given way no longer looks near, and would take its place back.
        near.extend(near_others(all));
        near.retain(|place| !given_up.contains(place));
        if near.is_empty() {
            return Vec::new();
        }
        let served = cluster.clone();
        let serving = near.iter().map(|place| &all[*place]).filter(|plan| plan.will_serve());
        assume_served(serving.flat_map(|plan| plan.children()), &served);
        changing.clear();
        let given_up_before = given_up.len();
        for &place in &near {
            let plan = &mut *all[place];
            let (before, would_serve) = (manifests(plan), plan.will_serve());
            plan.plan_again(&served);
            if would_serve && !plan.will_serve() {
                given_up.insert(place);
            } else if before != manifests(plan) {
                changing.push(place);
            }
        }
        if changing.is_empty() && given_up.len() == given_up_before {
            break;
        }
    }
    changing
}

/// The places of those that share requests with another, or that reach a backend in another way.
fn near_others(all: &[&mut dyn Unsettled]) -> BTreeSet<usize> {
    let mut by_host = BTreeMap::<_, BTreeSet<_>>::new();
    for (place, plan) in all.iter().enumerate() {
        for (part, hosts) in plan.hosts().into_iter().enumerate() {
            for host in hosts {
                by_host.entry(host).or_default().insert((place, part));
            }
        }
    }
    let (mut near, mut wider_hosts) = (BTreeSet::new(), BTreeSet::new());
    for (host, parts) in &by_host {
        let wider = hosts_above(host).filter_map(|above| by_host.get_key_value(above.as_str()));
        let wider: Vec<_> = wider.filter(|(_, others)| *others != parts).map(|(above, _)| *above).collect();
        if parts.len() > 1 || !wider.is_empty() {
            near.extend(parts.iter().map(|(place, _)| *place));
        }
        wider_hosts.extend(wider);
    }
    near.extend(wider_hosts.into_iter().flat_map(|host| &by_host[host]).map(|(place, _)| *place));
    let upstreams = Upstreams::of(all.iter().flat_map(|plan| plan.children()));
    near.extend((0..all.len()).filter(|place| upstreams.clash(all[*place].children().into_iter())));
    near
}

/// Shows each host these objects in Gateway API as if a Gateway served them.
fn assume_served<'c>(children: impl Iterator<Item = &'c Child>, overlay: &Overlay<'_>) {
    for child in children.filter(|child| child.kind.api() == Some(RouteApi::Gateway)) {
        match as_accepted(child.manifest()) {
            // A twin's next plan has to know its own objects from its neighbours'.
            Ok(object) if twin_of(&object).is_some() => overlay.put(child.kind, object),
            Ok(object) if child.kind.carries_traffic() || child.kind.is_named_by_routes() => {
                overlay.put_on_its_hosts(child.kind, object);
            }
            Ok(_) | Err(_) => {}
        }
    }
}

/// The ways in which planned children reach each Service port. A Gateway may have only one for each, and a plan sees
/// only the live objects of others.
#[derive(Default)]
struct Upstreams(BTreeMap<Key, BTreeSet<String>>);

impl Upstreams {
    fn of<'c>(children: impl Iterator<Item = &'c Child>) -> Self {
        let mut all = Self::default();
        for (port, mark) in children.filter_map(upstream) {
            all.0.entry(port).or_default().insert(mark);
        }
        all
    }

    /// Whether one of `children` reaches a port in another way than some other child does.
    fn clash<'c>(&self, children: impl Iterator<Item = &'c Child>) -> bool {
        children.filter_map(upstream).any(|(port, _)| self.0.get(&port).is_some_and(|marks| marks.len() > 1))
    }
}

fn upstream(child: &Child) -> Option<(Key, String)> {
    let manifest = child.kind.is_named_by_routes().then(|| child.manifest())?;
    let mark = manifest["metadata"]["annotations"][UPSTREAM_ANNOTATION].as_str()?;
    Some((child.intent.key().sibling(marked_port(mark)), mark.to_owned()))
}

/// The object with the status that a Gateway gives a route which it serves.
pub fn as_accepted(mut object: serde_json::Value) -> Result<Object, portico_kit::Error> {
    object["status"] = json!({"parents": [{"conditions": [{"type": "Accepted", "status": "True"}]}]});
    Object::from_json(object.to_string().as_bytes(), "")
}
