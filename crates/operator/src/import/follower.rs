//! The Exposure that keeps a followed Ingress's twin. It is read as import reads, among its neighbours.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{Exposure, ExposureClass, ExposureSpec, Follows};
use portico_kit::Object;
use portico_translate::{
    annotations::requests_a_certificate,
    from_ingress::{self, ClassChoice, Reading},
    names::follower_name,
    nginx::{Caveat, canary},
};

use super::{
    adoption, aliases::SharedAliases, input::Input, key::Key, leftovers::Waived, neighbourhood::Neighbourhood,
};
use crate::plan::{
    self, ChildKind, Snapshot,
    follow::{self, Following},
};

const MAX_HOLD: usize = 4096;

/// A follower, and what import's report says of it.
#[derive(Default)]
pub(super) struct Conversion {
    pub(super) spec: ExposureSpec,
    pub(super) canary: Option<Key>,
    pub(super) caveats: Vec<&'static Caveat>,
    pub(super) waived: Waived,
    pub(super) remarks: Vec<String>,
}

/// The follower as it should be. What cannot be read leaves the routes of the one that exists, with a hold.
pub(crate) fn follower(ingress: &Object, following: &Following, snapshot: &dyn Snapshot) -> Exposure {
    describe(ingress, following, snapshot).0
}

pub(super) fn describe(
    ingress: &Object,
    following: &Following,
    snapshot: &dyn Snapshot,
) -> (Exposure, Conversion) {
    let key = ingress.key().sibling(&follower_name(ingress.name()));
    let class = ExposureClass::new(&following.name, follow::as_nginx(following.class.clone()));
    let mut conversion = convert(ingress, following, &class, snapshot).unwrap_or_else(|mut holds| {
        let mut spec = snapshot.exposure(&key).map(|earlier| earlier.spec.clone()).unwrap_or_default();
        for hold in &mut holds {
            hold.truncate(hold.floor_char_boundary(MAX_HOLD));
        }
        spec.follows.get_or_insert_default().holds = holds;
        // That field is for a person to set.
        spec.deletion_policy = portico_api::DeletionPolicy::default();
        Conversion { spec, ..Conversion::default() }
    });
    let mut exposure = Exposure::new(key.name(), std::mem::take(&mut conversion.spec));
    exposure.metadata.namespace = Some(key.namespace().to_owned());
    exposure.spec.class_name = Some(following.name.clone());
    ingress.name().clone_into(&mut exposure.spec.follows.get_or_insert_default().ingress);
    (exposure, conversion)
}

fn convert(
    ingress: &Object,
    following: &Following,
    class: &ExposureClass,
    snapshot: &dyn Snapshot,
) -> Result<Conversion, Vec<String>> {
    let others: Vec<_> =
        neighbours(ingress, snapshot).into_values().filter(|other| following.serves(other)).collect();
    let shared = SharedAliases::new(ingress, &others, following, snapshot);
    let read = |ingress: &Object| read(ingress, &shared);
    let (key, reading) = (&key_of(ingress), &read(ingress).map_err(|cause| vec![cause])?);
    let others: Vec<_> = others.iter().filter_map(|other| Some((key_of(other), read(other).ok()?))).collect();
    let all: Vec<_> = others.iter().map(|(key, reading)| (key, reading)).chain([(key, reading)]).collect();
    let input = Input { follows: true, ..Input::default() };
    let neighbourhood = Neighbourhood::new(&all, &BTreeSet::new(), &input);
    let adoption = neighbourhood.adopt(key, reading, class).map_err(|problem| vec![problem.to_string()])?;
    if !adoption.pins.is_empty() {
        let causes = adoption.pins.iter().map(|pin| pin.split_once("; ").map_or(&**pin, |(cause, _)| cause));
        return Err(causes
            .map(|cause| format!("{cause}; change the Ingress, or write an Exposure in its place"))
            .collect());
    }
    let mut exposure = adoption::exposure(&key.sibling("follower"), None, &[&adoption]);
    for route in &mut exposure.spec.routes {
        route.waive.extend(plan::waived_keys(ingress).map(Into::into));
        route.waive.sort();
        route.waive.dedup();
    }
    let mut follows = Follows::default();
    // Those that the class waives count too, so that none seems new once the class is deleted.
    let mut strict = class.spec.clone();
    strict.waive.clear();
    (follows.ingress, follows.guards) = (key.name.clone(), follow::guard_digests(ingress, &strict));
    exposure.spec.follows = Some(follows);
    if let Some(error) = exposure.validate().first() {
        return Err(vec![format!("an Exposure cannot say this: {error}")]);
    }
    Ok(Conversion {
        spec: exposure.spec,
        canary: adoption.canary.map(|joined| joined.key.clone()),
        caveats: neighbourhood.caveats(&adoption),
        waived: adoption.waived.clone(),
        remarks: adoption.remarks().collect(),
    })
}

pub(super) fn key_of(ingress: &Object) -> Key {
    let namespace = Some(ingress.namespace().to_owned()).filter(|own| !own.is_empty());
    Key { namespace, name: ingress.name().to_owned() }
}

/// Without its request for a certificate, which goes on being renewed from the Ingress, and without what it waives.
fn read(ingress: &Object, shared: &SharedAliases) -> Result<Reading, String> {
    let mut typed: Ingress = ingress.parse().map_err(|error| error.to_string())?;
    let is_waived = |key: &str| plan::waived_keys(ingress).any(|waived| waived == key);
    typed
        .metadata
        .annotations
        .get_or_insert_default()
        .retain(|key, _| !requests_a_certificate(key) && !is_waived(key));
    shared.give(&mut typed);
    let mut reading = from_ingress::read(&typed).map_err(|problem| problem.to_string())?;
    // One controller serves all the followed classes as one.
    reading.class = ClassChoice::default();
    // ingress-nginx ignores a canary's own annotations, and a rollout controller gives it some.
    if canary::is_one(&reading.route) {
        reading
            .route
            .annotations
            .ingress
            .iter_mut()
            .for_each(|all| all.retain(|key, _| key.contains("/canary")));
    }
    Ok(reading)
}

/// The other Ingresses on its hosts; and, since a canary splits a Service's requests by whichever
/// Ingress they come, those on each host where one of its Services is beside a canary.
fn neighbours(ingress: &Object, snapshot: &dyn Snapshot) -> BTreeMap<portico_kit::Key, Arc<Object>> {
    let kind = ChildKind::Ingress;
    let services =
        plan::services_of(ingress).into_iter().filter(|_| snapshot.has_canaries(ingress.namespace()));
    let users = services.flat_map(|service| snapshot.ingresses_to(&service));
    let has_canary =
        |host: &String| snapshot.routes_serving(host).iter().any(|live| plan::is_canary(&live.object));
    let of_canaries = users.flat_map(|user| plan::hosts_of(kind, &user)).filter(has_canary);
    let hosts: BTreeSet<_> = plan::hosts_of(kind, ingress).into_iter().chain(of_canaries).collect();
    let routes = hosts.iter().flat_map(|host| snapshot.routes_serving(host));
    let others = routes.filter(|live| live.kind == kind && live.object.key() != ingress.key());
    others.map(|live| (live.object.key().clone(), live.object)).collect()
}
