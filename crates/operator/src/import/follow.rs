//! `import --follow`: the classes that would follow what was read, and what would hold.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::api::networking::v1::{Ingress, IngressClass};
use portico_api::{
    DEFAULT_CLASS, ExposureClass, ExposureClassSpec, Follow, FollowStatus, HoldReason, Implementation,
};
use portico_plan::{
    ChildKind, Overlay, Snapshot, Unsettled, follow,
    follow::{ClassPlan, Following, Group},
    services_of, settle,
};
use portico_translate::{
    ServiceAddress,
    annotations::requests_a_certificate,
    from_ingress::{self, ClassChoice, Reading},
    nginx::{Servers, settings},
};

use super::{
    Imported, classes,
    config_maps::{self, Settings},
    gateway,
    input::Input,
    key::Key,
    leftovers::{self, Waived},
    names::first_free,
    report::{Hold, ImportReport, ObjectReport, Outcome},
    tenants::Tenants,
    trial::{self, IMPLEMENTATIONS},
};

/// The name that ingress-nginx's chart gives its class.
pub(crate) const USUAL_CLASS: &str = "nginx";

/// The caveats that apply only to an Exposure, which means just what it says.
const KEPT_BY_A_TWIN: [&str; 6] =
    ["hsts", "redirect-reach", "regex", "timeout", "trailing-slash", "wildcard"];

pub(crate) fn follow(input: &Input<'_>) -> Imported {
    let (mut report, mut cluster) = (ImportReport::new(input), trial::cluster(input));
    report.follows = true;
    let readings = read_leniently(input);
    let mut classes = propose(readings.iter().flatten(), input, &mut cluster, &mut report);
    share_hosts(&mut classes, readings.iter().flatten(), input, &mut cluster);
    let mut servers = Servers::default();
    readings.iter().flatten().for_each(|reading| servers.add(reading, false));

    let (following, mut entries) = (Following::all(&cluster), BTreeMap::new());
    for ((key, found), reading) in input.ingresses.iter().zip(&readings) {
        let mut entry = ObjectReport::new("Ingress", key, Outcome::Imported);
        let ingress = cluster.object(ChildKind::Ingress, &key.stored());
        let is_followed =
            ingress.is_some_and(|ingress| following.iter().any(|class| class.selects(&ingress, &cluster)));
        match (super::available(key, found, input), reading) {
            (Err(ours @ Outcome::AlreadyOurs(_)), _) => entry.outcome = ours,
            (_, Err(cause)) => entry.outcome = Outcome::LeftOut(cause.clone()),
            _ if !is_followed => {
                entry.outcome = Outcome::LeftAlone("it opts out, or is not ingress-nginx's".into());
            }
            (_, Ok(reading)) => {
                entry.caveats = servers.caveats(reading, true);
                entry.caveats.retain(|caveat| !KEPT_BY_A_TWIN.contains(&caveat.word));
            }
        }
        entries.insert(key.stored(), (key.clone(), entry));
    }
    for implementation in IMPLEMENTATIONS {
        for class in plans(implementation, input, &mut cluster) {
            for twin in &class.twins {
                let Some((_, entry)) = entries.get_mut(&twin.ingress) else { continue };
                let holds =
                    class.holds_of(twin).into_iter().filter(|hold| hold.reason() != HoldReason::Pending);
                let (own, others): (Vec<_>, Vec<_>) =
                    holds.partition(|hold| hold.object.is_none() || twin.is_at_fault(hold));
                let of = |hold, is_its_own| {
                    Hold::of_a_twin(hold, twin.ingress.namespace(), is_its_own, implementation)
                };
                if own.is_empty() {
                    entry.add(others.first().map(|hold| of(hold, false)));
                } else {
                    entry.add(own.iter().map(|hold| of(hold, true)));
                }
                if !twin.tuning.is_empty() || !twin.for_others.is_empty() {
                    entry.waived = Waived::new(twin.tuning.iter());
                    entry.notes = leftovers::remarks(&twin.for_others).collect();
                }
            }
        }
    }
    report.add_ingresses(entries.into_values().collect(), []);
    report.note_classes(classes.len());
    add_gateway(&mut classes, input, &mut report);
    classes.retain(|class| !input.classes.contains_key(class.metadata.name.as_deref().unwrap_or_default()));
    Imported { classes, exposures: Vec::new(), report }
}

/// A twin is not made from a reading, so what only an Exposure cannot say leaves no Ingress out.
fn read_leniently(input: &Input<'_>) -> Vec<Result<Reading, String>> {
    let mut readings = super::read_all(input);
    for (reading, found) in readings.iter_mut().zip(input.ingresses.values()) {
        if let (Err(_), Ok(ingress)) = (&*reading, &found.object)
            && let Some(of_the_rest) = read_the_most_of(ingress.clone())
        {
            *reading = Ok(of_the_rest);
        }
    }
    readings
}

/// Leaves out rules that have no effect or lead to no Service, then its issuer, and last its certificates.
fn read_the_most_of(mut ingress: Ingress) -> Option<Reading> {
    let (spec, mut seen) = (ingress.spec.as_mut()?, BTreeSet::new());
    spec.default_backend.take_if(|backend| backend.service.is_none());
    spec.rules.get_or_insert_default().retain_mut(|rule| {
        let (host, paths) =
            (rule.host.clone().unwrap_or_default(), &mut rule.http.get_or_insert_default().paths);
        paths.retain(|path| {
            let text = path.path.as_deref().filter(|text| !text.is_empty()).unwrap_or("/");
            path.backend.service.is_some() && seen.insert((host.clone(), text.to_owned()))
        });
        !(host.is_empty() && paths.is_empty())
    });
    if let Ok(reading) = from_ingress::read(&ingress) {
        return Some(reading);
    }
    ingress.metadata.annotations.get_or_insert_default().retain(|key, _| !requests_a_certificate(key));
    if let Ok(reading) = from_ingress::read(&ingress) {
        return Some(reading);
    }
    ingress.spec.as_mut()?.tls = None;
    from_ingress::read(&ingress).ok()
}

/// A cluster in which classes follow the input's Ingresses, and what had to be assumed for that. `is_complete` says
/// that the input has all of a cluster's Services and IngressClasses.
pub(crate) fn as_if_followed(
    mut input: Input<'_>,
    is_complete: bool,
) -> anyhow::Result<(Overlay<'static>, Vec<String>)> {
    // It may hold a guard, or take a path.
    if let Some(cause) = input.ingresses.values().find_map(|found| found.object.as_ref().err()) {
        anyhow::bail!("{cause}");
    }
    input.complete = is_complete;
    let (mut report, mut cluster, readings) =
        (ImportReport::default(), trial::cluster(&input), read_leniently(&input));
    let mut classes = propose(readings.iter().flatten(), &input, &mut cluster, &mut report);
    share_hosts(&mut classes, readings.iter().flatten(), &input, &mut cluster);
    let mut notes = Vec::new();
    let given = input.classes.iter().map(|(name, spec)| (name.clone(), spec.clone()));
    for (name, spec) in given.chain(cluster.classes.clone()).collect::<BTreeMap<_, _>>() {
        let Some(follow) = &spec.follow else { continue };
        let choice = ClassChoice { field: follow.ingress_class_names.first().cloned(), annotation: None };
        if let Some(named) = follow.config_map.as_ref()
            && input.classes.contains_key(&name)
            && matches!(settings_of(follow, &choice, &input), Settings::Missing)
        {
            anyhow::bail!(
                "ExposureClass {name} names ConfigMap {named}, which may guard every host; add it to the input"
            );
        }
        notes.extend(doubt_about_settings(&spec, &choice, &input));
        // Only the class shows that its Ingresses are ingress-nginx's.
        if !cluster.classes.contains_key(&name) {
            let mut class = ExposureClass::new(&name, spec);
            cluster
                .follow_statuses
                .insert(name.clone(), assume_status(&mut class, &choice, &input, &mut report));
            cluster.classes.insert(name, class.spec);
        }
    }
    notes.extend(cluster.follow_statuses.values().flat_map(|status| settings::remarks(&status.settings)));
    Ok((cluster, notes))
}

fn doubt_about_settings(
    class: &ExposureClassSpec,
    choice: &ClassChoice,
    input: &Input<'_>,
) -> Option<String> {
    let has_its_own = class.ingress.as_ref().is_some_and(|ingress| ingress.settings.is_some());
    match settings_of(class.follow.as_ref()?, choice, input) {
        Settings::Missing if !has_its_own => Some(
            "ingress-nginx's ConfigMap was not seen, so its defaults are assumed, and no guard for every host".into(),
        ),
        Settings::Ambiguous(keys, _) => Some(format!(
            "ingress-nginx's ConfigMap may be any of {}, so the guards of all count",
            keys.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        )),
        Settings::Missing | Settings::Found(..) => None,
    }
}

fn settings_of(follow: &Follow, choice: &ClassChoice, input: &Input<'_>) -> Settings {
    match &follow.config_map {
        Some(named) => config_maps::named_settings(named, &input.config_maps),
        None => config_maps::settings(input.ingress_class(choice), &input.config_maps, !input.complete),
    }
}

fn add_gateway(classes: &mut [ExposureClass], input: &Input<'_>, report: &mut ImportReport) {
    // Only some of a controller's Ingresses may have been read.
    let is_nginx = |class: &&IngressClass| {
        class.spec.as_ref().and_then(|spec| spec.controller.as_deref()) == Some(classes::NGINX_CONTROLLER)
    };
    let count = classes.len().max(input.ingress_classes.iter().filter(is_nginx).count());
    let is_new = |class: &&mut ExposureClass| !input.classes.contains_key(&Key::of(&class.metadata).name);
    if !input.complete {
        return;
    }
    let Some(class) = classes.iter_mut().find(is_new) else { return };
    match gateway::section(&input.gateways, count) {
        Ok((settings, notes)) => {
            class.spec.gateway = Some(settings);
            for note in notes {
                report.note(note);
            }
        }
        Err(cause) => report.note(format!("Write each class's gateway section yourself: {cause}.")),
    }
}

/// A class for each of ingress-nginx's classes, unless one follows that already. Each is put in `cluster` too.
fn propose<'a>(
    readings: impl Iterator<Item = &'a Reading>,
    input: &Input<'_>,
    cluster: &mut Overlay<'_>,
    report: &mut ImportReport,
) -> Vec<ExposureClass> {
    let default =
        input.ingress_class(&ClassChoice::default()).and_then(|class| class.metadata.name.as_deref());
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for Reading { route, class, .. } in readings {
        let name = class.field.as_deref().or(class.annotation.as_deref()).or(default);
        if name.is_none() && !input.complete {
            report.note(format!("An Ingress that names no class is followed only if {USUAL_CLASS} is the default IngressClass."));
        }
        members.entry(name.or((!input.complete).then_some(USUAL_CLASS))).or_default().push(route);
    }
    let (mut classes, mut taken) = (Vec::new(), BTreeSet::new());
    for (name, routes) in members.into_iter().filter_map(|(name, routes)| Some((name?, routes))) {
        let choice = ClassChoice { field: Some(name.to_owned()), annotation: None };
        match classes::is_nginx(&choice, &routes, input) {
            Some(true) => {}
            Some(false) => continue,
            None => {
                let controller = classes::NGINX_CONTROLLER;
                report.note(format!("The controller of class {name} was not recognised. If it is ingress-nginx, give import an IngressClass for it with the controller {controller}."));
                continue;
            }
        }
        let follows_it = |class: &ExposureClassSpec| {
            class
                .follow
                .iter()
                .any(|follow| follow.ingress_class_names.iter().any(|followed| followed == name))
        };
        let mut class = if let Some((stored_name, spec)) =
            input.classes.iter().find(|(_, class)| follows_it(class))
        {
            report.note(format!("ExposureClass {stored_name} follows {name} already, and is not printed."));
            ExposureClass::new(stored_name, spec.clone())
        } else {
            let (mut spec, mut follow) = (ExposureClassSpec::default(), Follow::default());
            follow.ingress_class_names = vec![name.to_owned()];
            spec.follow = Some(follow);
            let is_free = |name: &str| {
                name != DEFAULT_CLASS && !input.classes.contains_key(name) && taken.insert(name.to_owned())
            };
            ExposureClass::new(&first_free(&classes::name(&choice, false), is_free), spec)
        };
        let mut status = assume_status(&mut class, &choice, input, report);
        status.is_default = default.map_or(!input.complete && name == USUAL_CLASS, |default| default == name);
        cluster.follow_statuses.insert(Key::of(&class.metadata).name, status);
        cluster.classes.insert(Key::of(&class.metadata).name, class.spec.clone());
        classes.push(class);
    }
    classes
}

/// What the operator will read of the controller. The class is given the ConfigMap's name, where that is known.
fn assume_status(
    class: &mut ExposureClass,
    choice: &ClassChoice,
    input: &Input<'_>,
    report: &mut ImportReport,
) -> FollowStatus {
    let (name, follow) = (Key::of(&class.metadata).name, class.spec.follow.get_or_insert_default());
    let mut status = FollowStatus::default();
    let cause = match settings_of(follow, choice, input) {
        Settings::Found(key, settings) => {
            follow.config_map = follow.config_map.take().or(key.namespace.is_some().then(|| key.to_string()));
            status.settings = settings;
            None
        }
        Settings::Ambiguous(keys, settings) => {
            status.settings = settings;
            Some(format!(
                "may be any of {}",
                keys.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
            ))
        }
        Settings::Missing => Some("was not found, so its guards are not in this report".to_owned()),
    };
    if let Some(cause) = cause {
        report.note(format!(
            "ExposureClass {name}: ingress-nginx's ConfigMap {cause}. Nothing gets a twin until the operator has read it; name it in follow.configMap."
        ));
    }
    for remark in settings::remarks(&status.settings) {
        report.note(format!("ExposureClass {name}: {remark}."));
    }
    status.ingress_class_names.clone_from(&follow.ingress_class_names);
    status.config_map = Some(follow.config_map.clone().unwrap_or_default());
    status
}

/// The operator's plans for all the Ingresses, if each class had a Gateway of this implementation.
fn plans(implementation: Implementation, input: &Input<'_>, cluster: &mut Overlay<'_>) -> Vec<ClassPlan> {
    for class in cluster.classes.values_mut() {
        // Without a namespace, each namespace's twins would be at a Gateway of their own.
        class.gateway.insert(trial::gateway(implementation)).namespace = Some("gateway".into());
    }
    let groups = Group::all(input.ingresses.keys().map(Key::stored), cluster);
    let mut plans: Vec<_> =
        groups.iter().map(|group| follow::plan(group, cluster, Timestamp::now())).collect();
    settle(&mut plans.iter_mut().map(|plan| plan as &mut dyn Unsettled).collect::<Vec<_>>(), cluster);
    plans.into_iter().flat_map(|planned| planned.classes).collect()
}

/// Lets namespaces share the hosts that they do, and so gives their classes an `allow` with the powers in use.
fn share_hosts<'a>(
    classes: &mut [ExposureClass],
    readings: impl Iterator<Item = &'a Reading> + Clone,
    input: &Input<'_>,
    cluster: &mut Overlay<'_>,
) {
    let routes = readings.map(|reading| &reading.route);
    let shared = Tenants::new(routes.clone()).shared(routes);
    if shared.is_empty() {
        return;
    }
    let mut unlimited = cluster.clone();
    for allow in
        unlimited.classes.values_mut().map(|class| &mut class.allow).filter(|allow| !allow.is_given())
    {
        *allow = super::allow::everything();
        allow.shared_hosts.clone_from(&shared);
    }
    let plans = plans(Implementation::Traefik, input, &mut unlimited);
    for class in classes {
        let name = Key::of(&class.metadata).name;
        let twins = || plans.iter().filter(|plan| plan.name == name).flat_map(|plan| &plan.twins);
        let hosts: BTreeSet<_> = twins().flat_map(|twin| &twin.hosts).collect();
        let shared: Vec<_> = shared.iter().filter(|shared| hosts.contains(&shared.host)).cloned().collect();
        if shared.is_empty() || class.spec.allow.is_given() {
            continue;
        }
        // The powers that routes need depend on the controller's settings, which the printed class does not hold.
        let mut known = class.spec.clone();
        let settings = cluster.follow_statuses.get(&name).map(|status| status.settings.clone());
        known.ingress.get_or_insert_default().settings.get_or_insert(settings.unwrap_or_default());
        known.allow.shared_hosts = shared;
        for twin in twins() {
            super::allow::grant(&mut known, &twin.asked);
            let ingress = cluster.object(ChildKind::Ingress, &twin.ingress);
            if ingress
                .iter()
                .flat_map(|ingress| services_of(ingress))
                .any(|service| is_external_name(&service, cluster))
            {
                super::allow::allow_external_names(&mut known.allow);
            }
        }
        class.spec.allow = known.allow;
        cluster.classes.insert(name, class.spec.clone());
    }
}

fn is_external_name(service: &portico_kit::Key, cluster: &Overlay<'_>) -> bool {
    cluster.services.get(service).is_some_and(|view| view.address == ServiceAddress::ExternalName)
}
