//! `import --follow`: the classes that would follow what was read, and what would hold.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{DEFAULT_CLASS, Exposure, ExposureClass, ExposureClassSpec, Follow, FollowStatus};
use portico_translate::{
    from_ingress::{ClassChoice, Reading},
    nginx::settings,
};

use super::{
    Imported, classes,
    config_maps::{self, Settings},
    follower::{self, key_of},
    input::Input,
    key::Key,
    names::first_free,
    report::{Entry, Outcome, Report},
    tenants::{self, Tenants},
    trial,
};
use crate::plan::{
    self, ChildKind, Overlay, Snapshot,
    follow::{Following, needs_a_follower},
};

/// The name that ingress-nginx's chart gives its class.
pub(crate) const USUAL_CLASS: &str = "nginx";

pub(crate) fn follow(input: &Input<'_>) -> Imported {
    let (mut report, mut cluster) = (Report::new(input), trial::cluster(input));
    report.follows = true;
    let readings = super::read_all(input);
    let mut classes = propose(readings.iter().flatten(), input, &mut cluster, &mut report);
    let (following, mut exposures, mut joined) = (Following::all(&cluster), Vec::new(), Vec::new());
    let mut entries = BTreeMap::new();
    for ((key, found), reading) in input.ingresses.iter().zip(&readings) {
        let mut entry = Entry::new("Ingress", key, Outcome::Imported);
        let ingress = cluster.object(ChildKind::Ingress, &key.stored());
        let class =
            ingress.as_ref().and_then(|own| following.iter().find(|class| class.selects(own, &cluster)));
        match (super::available(key, found, input), reading, ingress.zip(class)) {
            (Err(ours @ Outcome::AlreadyOurs(_)), ..) => entry.outcome = ours,
            (_, Err(cause), _) => entry.outcome = Outcome::LeftOut(cause.clone()),
            (.., None) => entry.outcome = Outcome::LeftAlone("it opts out, or is not ingress-nginx's".into()),
            (.., Some((ingress, _))) if !needs_a_follower(&ingress) => {
                entry.hold_everywhere("it is a canary that no main Ingress's twin can take in");
            }
            (.., Some((ingress, class))) => {
                let (exposure, conversion) = follower::describe(&ingress, class, &cluster);
                (entry.caveats, entry.waived, entry.notes) =
                    (conversion.caveats, conversion.waived, conversion.remarks);
                joined.extend(conversion.canary.map(|canary| (canary, key_of(&ingress))));
                exposures.push(exposure);
            }
        }
        entries.insert(key.clone(), entry);
    }
    share_hosts(&mut classes, readings.iter().flatten(), &exposures, &mut cluster);
    let mut holds = trial::holds(&exposures, cluster);
    for (key, entry) in &mut entries {
        entry.add_holds(holds.remove(&key.stored()).unwrap_or_default());
    }
    report.add_ingresses(entries, joined);
    report.note_classes(classes.len());
    classes.retain(|class| !input.classes.contains_key(class.metadata.name.as_deref().unwrap_or_default()));
    Imported { classes, exposures: Vec::new(), report }
}

/// A class for each of ingress-nginx's classes, unless one follows that already. Each is put in `cluster` too.
fn propose<'a>(
    readings: impl Iterator<Item = &'a Reading>,
    input: &Input<'_>,
    cluster: &mut Overlay<'_>,
    report: &mut Report,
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
            class.follow.iter().any(|own| own.ingress_class_names.iter().any(|own| own == name))
        };
        let mut class = if let Some((own, spec)) = input.classes.iter().find(|(_, class)| follows_it(class)) {
            report.note(format!("ExposureClass {own} follows {name} already, and is not printed."));
            ExposureClass::new(own, spec.clone())
        } else {
            let (mut spec, mut follow) = (ExposureClassSpec::default(), Follow::default());
            follow.ingress_class_names = vec![name.to_owned()];
            spec.follow = Some(follow);
            let is_free = |own: &str| {
                own != DEFAULT_CLASS && !input.classes.contains_key(own) && taken.insert(own.to_owned())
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
    report: &mut Report,
) -> FollowStatus {
    let (name, follow) = (Key::of(&class.metadata).name, class.spec.follow.get_or_insert_default());
    let mut status = FollowStatus::default();
    let cause = match config_maps::settings(input.ingress_class(choice), &input.config_maps, !input.complete)
    {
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

fn share_hosts<'a>(
    classes: &mut [ExposureClass],
    readings: impl Iterator<Item = &'a Reading> + Clone,
    exposures: &[Exposure],
    cluster: &mut Overlay<'_>,
) {
    let routes = readings.map(|reading| &reading.route);
    let shared = Tenants::new(routes.clone()).shared(routes);
    for class in classes {
        let name = Key::of(&class.metadata).name;
        let own = exposures.iter().filter(|exposure| exposure.spec.class_name.as_ref() == Some(&name));
        let hosts: BTreeSet<_> = own.flat_map(plan::asked).collect();
        let shared: Vec<_> = shared.iter().filter(|own| hosts.contains(&own.host)).cloned().collect();
        // The powers that routes need depend on the controller's settings, which the printed class does not hold.
        let mut known = class.clone();
        let settings = cluster.follow_statuses.get(&name).map(|status| status.settings.clone());
        known.spec.ingress.get_or_insert_default().settings.get_or_insert(settings.unwrap_or_default());
        tenants::allow(&mut known, &shared, exposures);
        class.spec.allow = known.spec.allow;
        cluster.classes.insert(name, class.spec.clone());
    }
}
