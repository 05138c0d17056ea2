//! Ingresses and Services as Exposures. Pure: objects in, objects and a report out.
//!
//! ```text
//! input -> typed route -> Exposure -> verify (plan, compare) -> trial (plan with a Gateway) -> report
//! ```
//!
//! Each Ingress gets an Exposure of its own, so that importing more of them later replaces nothing. Only
//! a Service that is taken over gathers the Ingresses that lead to it.

mod adoption;
mod allow;
mod canaries;
mod classes;
mod config_maps;
mod follow;
mod gateway;
mod input;
mod key;
mod leftovers;
mod names;
mod neighbourhood;
mod report;
mod services;
mod stream_services;
mod streams;
mod tenants;
#[cfg(test)]
mod tests;
mod trial;
mod v1beta1;
mod verify;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{self as api, EXPOSURE_LABEL, Exposure, ExposureClass};
use portico_translate::{
    Problem,
    from_ingress::{self, Reading},
};

use self::{
    adoption::{Adoption, exposure},
    input::Found,
    key::Key,
    names::Names,
    neighbourhood::Neighbourhood,
    report::{ObjectReport, Outcome},
};
pub(crate) use self::{
    classes::is_nginx_class,
    config_maps::{
        SELECTORS, UNLABELLED, candidates, follow_status, is_a_controllers, is_default as is_default_class,
        trusted_namespaces,
    },
    follow::{USUAL_CLASS, as_if_followed, follow},
    gateway::{Gateway, section as gateway_section},
    input::{Input, Live, read_ingress},
    report::{ImportReport, Prospects},
    streams::{USUAL_NAMES as STREAM_CONFIG_MAPS, streams_in},
};

/// What to apply, and what became of each object.
pub(crate) struct Imported {
    pub(crate) classes: Vec<ExposureClass>,
    pub(crate) exposures: Vec<Exposure>,
    pub(crate) report: ImportReport,
}

/// Each of the input's Ingresses, or why it cannot be read.
fn read_all(input: &Input<'_>) -> Vec<Result<Reading, String>> {
    let read = |found: &Found<'_, Ingress>| {
        let ingress = found.object.as_ref().map_err(Clone::clone)?;
        from_ingress::read(ingress).map_err(|problem| found.locate(&problem))
    };
    input.ingresses.values().map(read).collect()
}

pub(crate) fn import(input: &Input<'_>, own_services: bool) -> Imported {
    let mut too_strict = BTreeSet::new();
    loop {
        match attempt(input, own_services, &too_strict) {
            Ok(imported) => return imported,
            Err(class) => too_strict.insert(class),
        };
    }
}

/// Fails with the name of a further class that exists, and whose limits would refuse an Exposure.
fn attempt(input: &Input<'_>, own_services: bool, too_strict: &BTreeSet<String>) -> Result<Imported, String> {
    let (mut report, mut names, readings) = (ImportReport::new(input), Names::default(), read_all(input));
    input.exposures.iter().for_each(|key| names.reserve(key));
    let nearby: Vec<_> = input
        .neighbours
        .iter()
        .filter_map(|ingress| Some((Key::of(&ingress.metadata), from_ingress::read(ingress).ok()?)))
        .collect();
    let readable = input
        .ingresses
        .keys()
        .zip(&readings)
        .filter_map(|(key, reading)| Some((key, reading.as_ref().ok()?)));
    let all: Vec<_> = readable.chain(nearby.iter().map(|(key, reading)| (key, reading))).collect();
    let steered = services::steered(input);
    let neighbourhood = Neighbourhood::new(&all, &steered, input);
    let classes = classes::classes(readings.iter().flatten(), &neighbourhood.tenants, too_strict, input);

    let (mut adoptions, mut entries) = (Vec::new(), BTreeMap::new());
    for ((key, found), reading) in input.ingresses.iter().zip(&readings) {
        let adopted = available(key, found, input).and_then(|ingress| {
            let reading = reading.as_ref().map_err(|cause| Outcome::LeftOut(cause.clone()))?;
            let adoption = neighbourhood.adopt(key, reading, &classes[&reading.class].object);
            let adoption = adoption.map_err(|problem| Outcome::LeftOut(found.locate(&problem)))?;
            let mut entry = ObjectReport::new("Ingress", key, Outcome::Imported);
            adoption.pins.iter().for_each(|pin| entry.hold_everywhere(pin));
            (entry.caveats, entry.waived) = (neighbourhood.caveats(&adoption), adoption.waived.clone());
            entry.notes = adoption.remarks().chain(neighbourhood.tenants.remarks(&reading.route)).collect();
            entry.deployed_by = report::deployer(&ingress.metadata);
            adoptions.push(adoption);
            Ok(entry)
        });
        entries.insert(
            key.clone(),
            adopted.unwrap_or_else(|outcome| ObjectReport::new("Ingress", key, outcome)),
        );
    }
    // A canary that was joined to its main Ingress needs no route of its own.
    let joined: BTreeMap<_, _> = adoptions
        .iter()
        .filter_map(|adoption| Some((adoption.canary?.key.clone(), adoption.key.clone())))
        .collect();
    adoptions.retain(|adoption| !joined.contains_key(adoption.key));

    let owned =
        if own_services { take_services(input, &steered, &mut names, &mut report) } else { BTreeMap::new() };
    let used: BTreeSet<_> = adoptions.iter().map(|adoption| &adoption.reading.class).collect();
    let exposures = gather(&adoptions, owned, &mut names, input);
    let used: Vec<_> = used.into_iter().map(|choice| &classes[choice]).collect();
    used.iter().flat_map(|class| class.notes()).for_each(|note| report.note(note));
    let (mut classes, mut cluster) = (Vec::new(), trial::cluster(input));
    for class in &used {
        let mut object = class.object.clone();
        let allow = class.allow(&exposures, &used, input).ok_or_else(|| class.name().to_owned())?;
        object.spec.allow = allow::in_force(&allow, input);
        cluster.classes.insert(class.name().to_owned(), object.spec.clone());
        object.spec.allow = allow;
        classes.push(object);
    }
    let mut holds = trial::holds(&exposures, cluster);
    for (key, entry) in &mut entries {
        entry.add_holds(&holds.remove(&key.stored()).unwrap_or_default());
    }
    report.add_ingresses(entries, joined);
    if report.has_holds() {
        report.suggest_following(&follow(input).report);
    }
    Ok(Imported { classes: new_classes(classes, input, &mut report), exposures, report })
}

/// Applying a class that exists would strip it of what has been added since, such as its gateway.
fn new_classes(used: Vec<ExposureClass>, input: &Input<'_>, report: &mut ImportReport) -> Vec<ExposureClass> {
    report.note_classes(used.len());
    let name = |class: &ExposureClass| Key::of(&class.metadata).name;
    let (old, mut new): (Vec<_>, Vec<_>) =
        used.into_iter().partition(|class| input.classes.contains_key(&name(class)));
    for name in old.iter().map(name) {
        report.note(format!(
            "ExposureClass {name} exists and is not printed. If it has a gateway, twins are made at once."
        ));
    }
    for class in &mut new {
        let keys = portico_plan::withheld::withhold(&mut class.spec);
        if !keys.is_empty() {
            report.note(format!(
                "ExposureClass {}: every user may read it, so it has stand-ins for {}. The operator reads those from \
                 ingress-nginx's ConfigMap.",
                name(class),
                keys.join(", ")
            ));
        }
    }
    if !input.complete && !new.is_empty() {
        let note =
            "Leave out any class that the cluster has already: applying this one would remove its gateway.";
        report.note(note.to_owned());
    }
    new
}

/// The object, if an Exposure could adopt it.
fn available<'a, K: kube::Resource>(
    key: &Key,
    found: &'a Found<'_, K>,
    input: &Input<'_>,
) -> Result<&'a K, Outcome> {
    let object = found.object.as_ref().map_err(|error| Outcome::LeftOut(error.clone()))?;
    let metadata = object.meta();
    // Only the cluster can show that an Exposure is gone, and its children are free again.
    if let Some(exposure) = metadata.labels.as_ref().and_then(|labels| labels.get(EXPOSURE_LABEL))
        && (!input.complete || input.exposures.contains(&key.sibling(exposure)))
    {
        return Err(Outcome::AlreadyOurs(exposure.clone()));
    }
    let problem =
        match metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true)) {
            Some(owner) => Problem::unsupported(
                "metadata.ownerReferences",
                format!("{} {} controls it", owner.kind, owner.name),
            ),
            None if metadata.deletion_timestamp.is_some() => {
                Problem::unsupported("metadata.deletionTimestamp", "it is being deleted")
            }
            None => return Ok(object),
        };
    Err(Outcome::LeftOut(found.locate(&problem)))
}

fn take_services(
    input: &Input<'_>,
    steered: &BTreeSet<Key>,
    names: &mut Names,
    report: &mut ImportReport,
) -> BTreeMap<Key, api::Service> {
    let mut owned = BTreeMap::new();
    for (key, found) in &input.services {
        let taken = available(key, found, input).and_then(|service| {
            let refuse = |problem: Problem| Outcome::LeftOut(found.locate(&problem));
            let converted = services::convert(service, steered.contains(key)).map_err(refuse)?;
            if let Some(error) = exposure(key, Some(&converted), &[]).validate().first() {
                return Err(refuse(Problem::unsupported(
                    "spec",
                    format!("an Exposure cannot say this: {error}"),
                )));
            }
            if !names.claim(key) {
                return Err(refuse(Problem::unsupported(
                    "metadata.name",
                    "an Exposure has this name; add service to it",
                )));
            }
            let unnamed = converted.ports.iter().filter(|port| port.name.is_none());
            let renamed =
                unnamed.map(|port| format!("port {} gets the name {}", port.port, port.effective_name()));
            let mut entry = ObjectReport::new("Service", key, Outcome::TakenOver);
            (entry.notes, entry.deployed_by) = (renamed.collect(), report::deployer(&service.metadata));
            owned.insert(key.clone(), converted);
            Ok(entry)
        });
        report.services.push(taken.unwrap_or_else(|outcome| match outcome {
            Outcome::LeftOut(cause) if found.object.is_ok() => {
                ObjectReport::new("Service", key, Outcome::LeftAlone(cause))
            }
            outcome => ObjectReport::new("Service", key, outcome),
        }));
    }
    owned
}

/// Puts each Ingress with its owned Service where that changes nothing, and else on its own.
fn gather(
    adoptions: &[Adoption<'_>],
    owned: BTreeMap<Key, api::Service>,
    names: &mut Names,
    input: &Input<'_>,
) -> Vec<Exposure> {
    let (mut members, mut alone) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for adoption in adoptions {
        match adoption.main_service().filter(|service| owned.contains_key(service)) {
            Some(service) => members.entry(service).or_default().push(adoption),
            None => alone.push(adoption),
        }
    }
    let mut exposures = BTreeMap::new();
    for (key, service) in owned {
        let members = members.remove(&key).unwrap_or_default();
        let mut together = exposure(&key, Some(&service), &members);
        if adoption::check(&together, &members, input).is_err() {
            together = exposure(&key, Some(&service), &[]);
            alone.extend(members);
        }
        exposures.insert(key, together);
    }
    // An Ingress's own name goes to it before it can serve as another's second choice.
    let (namesakes, renamed): (Vec<_>, Vec<_>) =
        alone.into_iter().partition(|adoption| names.claim(adoption.key));
    let namesakes = namesakes.into_iter().map(|adoption| (adoption.key.clone(), adoption));
    for (key, adoption) in
        namesakes.chain(renamed.into_iter().map(|adoption| (names.claim_like(adoption.key), adoption)))
    {
        exposures.insert(key.clone(), exposure(&key, None, &[adoption]));
    }
    exposures.into_values().collect()
}
