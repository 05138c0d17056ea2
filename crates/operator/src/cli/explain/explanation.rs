//! All that there is to say about one request.

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::ANY_HOST;
use portico_translate::host::{Answer, Change, Kind, Opening, Request, Table, compare_request};

use super::{
    known::Known,
    new::{self, NewAddress},
    old::{OldAddress, class_name},
    request::Asked,
};

pub(super) struct Explanation {
    pub(super) request: Request,
    pub(super) old: Side,
    /// Or why there is none.
    pub(super) new: Result<Side, String>,
    pub(super) difference: Option<Kind>,
    /// About this request's host.
    pub(super) notes: Vec<String>,
    /// About the two addresses, and so the same for other requests.
    pub(super) assumptions: Vec<String>,
}

pub(super) struct Side {
    pub(super) address: String,
    pub(super) answer: Answer,
    /// Those of the entry that took the request, in words.
    pub(super) paths: Option<String>,
}

impl Side {
    fn new(address: String, table: &Table, request: &Request) -> Self {
        let answer = table.answer(request);
        let paths =
            answer.entry.and_then(|place| table.entries.get(place)).map(|entry| entry.paths.to_string());
        Self { address, answer, paths }
    }
}

/// `old` is not empty.
pub(super) fn of(asked: Asked, known: &Known, old: &[OldAddress<'_>], new: &[NewAddress<'_>]) -> Explanation {
    let Asked { request, mut notes } = asked;
    let host = request.host.trim_end_matches('.').to_ascii_lowercase();
    let mut rivals: Vec<_> = old.iter().collect();
    rivals.sort_by_cached_key(|address| std::cmp::Reverse(claim(address, &host, &request)));
    let (old, others) = (rivals[0], &rivals[1..]);
    let old_table = old.controller.table(&request.host);
    let old_side = Side::new(title(old), &old_table, &request);
    let mut assumptions = old.installation.assumptions.clone();

    for other in others.iter().filter(|other| other.controller.hosts().contains(host.as_str())) {
        notes.push(format!("{} has this host too, at another address", title(other)));
    }
    notes.extend(left_out(&host, known, &rivals));

    // The Gateway of the class that follows the Ingress comes first, and then one that has a route for the request.
    let class = old_side.answer.source.as_ref().and(old.installation.class).map(|(name, _)| name);
    let tables = new.iter().rev().map(|address| (address, address.address.table(&request.host)));
    let chosen = tables.max_by_key(|(address, table)| {
        let has_routes = table.entries.iter().any(|entry| entry.source.is_some());
        (Some(address.class) == class, table.answer(&request).source.is_some(), has_routes)
    });
    let Some((address, new_table)) = chosen else {
        let new = Err(new::why_none(known));
        return Explanation { request, old: old_side, new, difference: None, notes, assumptions };
    };
    let new_side = Side::new(address.title.clone(), &new_table, &request);
    assumptions.extend(address.assumptions.iter().cloned());
    let holds = holds(&host, known);
    if let Some(source) = &old_side.answer.source
        && holds.is_empty()
        && new_table.entries.iter().all(|entry| entry.source.is_none())
    {
        let cause = if class.is_none() { ", since no ExposureClass follows its class" } else { "" };
        notes.push(format!("{source} in {} has no twin at this Gateway{cause}", source.namespace));
    }
    notes.extend(holds);
    let difference = compare_request(&old_table, &new_table, &request);
    Explanation { request, old: old_side, new: Ok(new_side), difference, notes, assumptions }
}

fn title(address: &OldAddress<'_>) -> String {
    format!("ingress-nginx (class {})", address.installation.names.join(", "))
}

/// Of several ingress-nginxes, the one with the greatest is taken to be meant.
fn claim(address: &OldAddress<'_>, host: &str, request: &Request) -> impl Ord + use<> {
    let dropped = address.controller.dropped().iter().flat_map(|dropped| &dropped.hosts).map(String::as_str);
    let names = address.controller.hosts().into_iter().chain(dropped).filter(|name| covers(name, host));
    let fit = names.map(|name| (name == host, name.len())).max();
    let answer = address.controller.table(&request.host).answer(request);
    (fit, answer.source.is_some() && !answer.is_unrouted, address.installation.class.is_some())
}

/// Whether the rules for `name` may bear on `host`, at either address.
fn covers(name: &str, host: &str) -> bool {
    name == host || name.strip_prefix('*').is_some_and(|domain| host.ends_with(domain))
}

fn hosts_of(ingress: &Ingress) -> impl Iterator<Item = &str> {
    let rules = ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
    rules.map(|rule| rule.host.as_deref().filter(|host| !host.is_empty()).unwrap_or(ANY_HOST))
}

/// The Ingresses for the host that the old address serves nothing of. The first of `addresses` is the one.
fn left_out(host: &str, known: &Known, addresses: &[&OldAddress<'_>]) -> Vec<String> {
    let dropped = addresses.iter().take(1).flat_map(|address| address.controller.dropped());
    let dropped = dropped.filter(|dropped| dropped.hosts.iter().any(|name| covers(name, host)));
    let mut notes: Vec<_> = dropped.map(ToString::to_string).collect();
    for (key, ingress) in &known.ingresses {
        let mut served = addresses.iter().flat_map(|address| &address.installation.ingresses);
        if hosts_of(ingress).any(|name| name != ANY_HOST && covers(name, host))
            && !served.any(|other| std::ptr::eq(*other, ingress))
        {
            let cause = match class_name(ingress) {
                Some(class) => format!("its class {class} is not known for ingress-nginx's"),
                None => "it has no class, and ingress-nginx's is not the default".into(),
            };
            notes.push(format!("Ingress/{} in {} is left out: {cause}", key.name(), key.namespace()));
        }
    }
    notes
}

fn holds(host: &str, known: &Known) -> Vec<String> {
    let mut messages = Vec::new();
    for hold in &known.holds {
        let is_here = hold.hosts.iter().any(|name| covers(name, host));
        if is_here && !messages.contains(&hold.message) {
            messages.push(hold.message.clone());
        }
    }
    messages
}

/// What the new address does otherwise.
pub(super) fn in_words(difference: &Kind) -> String {
    match difference {
        Kind::Opens(Opening::Guard(guard)) => format!("the new address serves it without a guard: {guard}"),
        Kind::Opens(Opening::Unserved) => "only the new address passes it to a backend".into(),
        Kind::Changes(Change::Fails) => "it fails at the new address".into(),
        Kind::Changes(Change::Backend) => "it goes to another backend".into(),
        Kind::Changes(Change::Path) => "the backend gets another path".into(),
        Kind::Changes(Change::Redirect) => "it is not redirected in the same way".into(),
        Kind::Opens(Opening::RequestEdit) | Kind::Changes(Change::Handling) => "another route gets it".into(),
        Kind::Changes(Change::Response) => "the proxy gives another answer".into(),
        Kind::Changes(Change::Guard) => "it has a further guard at the new address".into(),
        Kind::Harmless(harmless) => harmless.to_string(),
    }
}
