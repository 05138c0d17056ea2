//! What changes when a chart renders its own route, and so no longer its Ingress.

mod losses;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use portico_api::{EXPOSURE_LABEL, GatewaySettings};
use portico_kit::{Key, Object};
use portico_plan as plan;
use portico_plan::{ChildKind, Claims, LiveObject, Overlay, Snapshot, follow, follow::Group};
use portico_translate::{
    emit::gateway::{Address, Implementation, Stored, Surroundings},
    from_ingress::certificate::triggers,
    host::{Difference, Kind, Opening, Services, Table, TooComplex, compare},
    names::admits,
};

use crate::{
    cli::{gateway_objects, output, reader::Reader},
    manifest::Document,
    pki::handover::secrets,
};

/// For each host. The rest are counted.
const MAX_REQUESTS: usize = 12;

/// A class's Gateway.
struct Place<'a> {
    gateway: &'a Key,
    settings: &'a GatewaySettings,
    implementation: Implementation,
}

impl Place<'_> {
    fn table(&self, host: &str, objects: &[Stored], services: Services<'_>) -> Table {
        let surroundings = Surroundings { services, labels: &|_| None };
        let at = (self.gateway.namespace(), self.settings);
        // A table is for one name, so one stands in for a wildcard.
        let name = host.strip_prefix('*').map_or(host.to_owned(), |domain| format!("any{domain}"));
        Address::new(self.implementation, at, objects, surroundings).table(&name)
    }
}

/// What the input has that bears on a switch.
#[derive(Default)]
pub(super) struct Given {
    /// Routes, with the listeners, filters and policies beside them.
    pub(super) objects: Vec<LiveObject>,
    /// The Ingresses that it still has.
    staying: BTreeSet<Key>,
    /// The Secrets that it has a Certificate for.
    renewed: BTreeSet<Key>,
}

impl Given {
    /// Empty if the input has no route.
    pub(super) fn read(documents: &[Document], namespace: &str) -> Result<Self> {
        let is_routing = |document: &Document| {
            let mut kinds = gateway_objects::kinds().filter(|kind| kind.carries_traffic());
            kinds.any(|kind| gateway_objects::is_of(document, kind.row().group, kind.name()))
        };
        if !documents.iter().any(is_routing) {
            return Ok(Self::default());
        }
        let named = |kind: &str, field: &str| {
            let key = |document: &Document| {
                Some(Key::new(
                    document.text("metadata.namespace").unwrap_or(namespace),
                    document.text(field)?,
                ))
            };
            documents.iter().filter(|document| document.kind() == kind).filter_map(key).collect()
        };
        Ok(Self {
            objects: gateway_objects::given(documents, namespace)?,
            staying: named("Ingress", "metadata.name"),
            renewed: named("Certificate", "spec.secretName"),
        })
    }
}

fn is_a_route(live: &LiveObject) -> bool {
    live.kind.carries_traffic() && live.object.labels().get(EXPOSURE_LABEL).is_none()
}

/// Empty if nothing would change.
pub(super) async fn describe(reader: &Reader, given: &Given, present: &Overlay<'_>) -> Result<String> {
    let Given { objects: given, staying, renewed } = given;
    let going = replaced(given, staying, present);
    let Some(first) = going.first() else {
        if !given.is_empty() && staying.is_empty() {
            output::inform(
                "note: no twin has a host and a Service of the given routes, so they are not compared",
            );
        }
        return Ok(String::new());
    };
    let future = Overlay::new(present);
    for ingress in &going {
        future.remove(ChildKind::Ingress, ingress);
    }
    let groups = Group::all(going.iter().cloned(), present);
    let seeds: Vec<_> = groups.iter().flat_map(|group| group.ingresses.keys()).cloned().collect();
    // A listener goes only in the pass after its last route.
    for _ in 0..2 {
        super::follow::forecast(&seeds, &future).await?;
    }
    let others = gateway_objects::listed(reader, first.namespace()).await;
    let (before, after) = (objects(&others, present, &[]), objects(&others, &future, given));
    let services = &|namespace: &str, name: &str| present.service(&Key::new(namespace, name));

    let mut text = String::new();
    for group in groups {
        let mut lines = Vec::new();
        for class in follow::plan(&group, present, Timestamp::now()).classes {
            let Some((gateway, settings, implementation)) = class.gateway() else { continue };
            let place = Place { gateway, settings, implementation };
            for host in class.hosts.keys() {
                lines.extend(changes(&place, host, [&before, &after], services));
            }
        }
        let gone: Vec<_> = group.ingresses.keys().filter(|ingress| going.contains(*ingress)).collect();
        let ingresses = gone.iter().filter_map(|ingress| present.object(ChildKind::Ingress, ingress));
        lines.extend(ingresses.filter_map(|ingress| ended_renewal(&ingress, renewed)));
        text += &section(&gone, &lines);
    }
    Ok(text)
}

fn section(gone: &[&Key], lines: &[String]) -> String {
    let names = gone.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if lines.is_empty() {
        output::inform(&format!("note: no request gets another answer once Ingress {names} has gone"));
        return String::new();
    }
    output::inform("note: portico export prints the objects that keep all this");
    let lines: String =
        lines.iter().flat_map(|line| ["#   ".to_owned(), output::printable(line), "\n".into()]).collect();
    format!("# Once Ingress {names} has gone, and the given routes serve\n{lines}")
}

/// The Ingresses beside a given route that have one of its hosts and one of its Services.
fn replaced(given: &[LiveObject], staying: &BTreeSet<Key>, present: &Overlay<'_>) -> BTreeSet<Key> {
    let mut all = BTreeSet::new();
    for route in given.iter().filter(|live| is_a_route(live)) {
        let (names, spec) = (route.hosts(), plan::stored(route.kind, &route.object).spec);
        let rules = spec["rules"].as_array().into_iter().flatten();
        let backends = rules.filter_map(|rule| rule["backendRefs"].as_array()).flatten();
        let services = backends.filter_map(|backend| backend["name"].as_str());
        let ingresses = services.flat_map(|name| present.ingresses_to(&route.object.key().sibling(name)));
        for ingress in ingresses.filter(|ingress| !staying.contains(ingress.key())) {
            let mut hosts = plan::hosts_of(ChildKind::Ingress, &ingress);
            hosts.retain(|host| names.iter().any(|name| admits(name, host)));
            let mut routes = hosts.iter().flat_map(|host| present.routes_serving(host));
            if routes.any(|live| plan::twin_of(&live.object).as_ref() == Some(ingress.key())) {
                all.insert(ingress.key().clone());
            } else if !hosts.is_empty() {
                let ingress = ingress.key();
                output::inform(&format!(
                    "note: Ingress {ingress} has no twin to compare {route} with; use portico explain"
                ));
            }
        }
    }
    all
}

/// A later one takes the place of an earlier one of its name.
fn objects(others: &[LiveObject], cluster: &Overlay<'_>, given: &[LiveObject]) -> Vec<Stored> {
    let others = others.iter().filter(|live| live.object.labels().get(EXPOSURE_LABEL).is_none()).cloned();
    let cached = gateway_objects::kinds().flat_map(|kind| {
        cluster.objects(kind, "").into_iter().map(move |object| LiveObject { kind, object })
    });
    let mut all = BTreeMap::new();
    for live in others.chain(cached) {
        all.insert((live.kind, live.object.key().clone()), plan::stored(live.kind, &live.object));
    }
    for live in given {
        let id = (live.kind, live.object.key().clone());
        let created = all.get(&id).and_then(|earlier| earlier.created);
        all.insert(id, Stored { created, ..plan::stored(live.kind, &live.object) });
    }
    all.into_values().collect()
}

fn changes(place: &Place<'_>, host: &str, sides: [&[Stored]; 2], services: Services<'_>) -> Vec<String> {
    let [now, then] = sides.map(|objects| place.table(host, objects, services));
    let compared =
        compare(&now, &then).and_then(|differences| Ok((differences, losses::of_rules(place, host, sides)?)));
    let (mut differences, losses) = match compared {
        Ok(compared) => compared,
        Err(TooComplex) => return vec![format!("{host} is not compared: {TooComplex}")],
    };
    // An oddly spelt path matters only where it gets round something.
    differences.retain(|difference| match difference.kind {
        Kind::Opens(_) => true,
        Kind::Changes(_) => difference.request.has_a_plain_path(),
        Kind::Harmless(_) => false,
    });
    differences.sort_by_key(|difference| {
        (!difference.request.has_a_plain_path(), difference.request.method != "GET")
    });
    let mut told = BTreeSet::new();
    differences
        .retain(|difference| told.insert((difference.request.url(), format!("{:?}", difference.kind))));
    let mut lines: Vec<_> = differences.iter().take(MAX_REQUESTS).map(in_words).collect();
    if let Some(more @ 1..) = differences.len().checked_sub(MAX_REQUESTS) {
        lines.push(format!("and {more} more on {host}"));
    }
    lines.extend(losses.into_iter().chain(losses::of_certificate(place, host, sides)));
    lines
}

fn in_words(Difference { kind, request, old, new }: &Difference) -> String {
    match kind {
        Kind::Opens(Opening::Guard(guard)) => format!("{request} loses its guard: {guard}"),
        _ if old.outcome == new.outcome => format!("{request} gains a guard"),
        _ => format!("{request} now {}, and then {}", old.outcome, new.outcome),
    }
}

fn ended_renewal(ingress: &Object, renewed: &BTreeSet<Key>) -> Option<String> {
    let (key, _) = ingress.annotations().iter().find(|(key, value)| triggers(key, value))?;
    let secret = secrets(ingress).into_iter().find(|secret| !renewed.contains(secret))?;
    Some(format!("Secret {secret} is no longer renewed, since only the Ingress's {key} asks for that"))
}
