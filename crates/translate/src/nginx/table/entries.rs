//! A server as entries, with each location's in the order of nginx's phases.

use std::sync::Arc;

use portico_api::ANY_HOST;

use super::{
    Controller, access,
    admitted::{Admitted, Upstream},
    canary,
    canary::Share,
    order::{Placed, in_order},
    positive,
    servers::{Chosen, Location, Server},
};
use crate::{
    host::{
        self, Action, Backend, Condition, Entry, Forward, Guard, Part, Paths, Pattern, Rewrite, Scheme,
        Source, Subject,
    },
    nginx::block_lists,
    nginx::snippet::{
        script::{AccessRule, Effect, Names, Place, Script, Statement, When},
        variables,
    },
};

/// A snippet's answers are entries of each of its locations. With more than this in all, it is not read.
const MAX_STEPS: usize = 8192;

pub(super) fn of_host(controller: &Controller<'_>, host: &str) -> Vec<Entry> {
    let lower = host.to_ascii_lowercase();
    let name = lower.strip_suffix('.').unwrap_or(&lower);
    match controller.servers.choose(name) {
        _ if name.contains("..") => vec![Entry::new(None, Paths::all(), Action::Respond(400))],
        Some(Chosen::Server(server)) => Builder::new(controller, server, host, name).entries(),
        Some(Chosen::Www { to, ingress }) => {
            www_redirect(controller, to, &controller.servers.ingresses[ingress])
        }
        None => Vec::new(),
    }
}

fn www_redirect(controller: &Controller<'_>, to: &str, ingress: &Admitted<'_>) -> Vec<Entry> {
    let redirect = |scheme| {
        let location = vec![scheme, Part::Text(format!("://{to}")), Part::TargetWithoutFinalSlash];
        let action = Action::redirect(controller.settings.redirect_code(), host::Location::of(location));
        Entry::new(Some(ingress.source.clone()), Paths::all(), action)
    };
    let mut entries = Vec::new();
    if controller.settings.flag("use-forwarded-headers", false) {
        let told = Condition::new(Subject::header("x-forwarded-proto"), Pattern::exactly("https"));
        entries.push(Entry { conditions: vec![told], ..redirect(Part::Text("https".into())) });
    }
    entries.push(redirect(Part::Scheme));
    block_lists::in_front_of(entries, controller.settings.0)
}

struct Builder<'c, 'a> {
    controller: &'c Controller<'a>,
    ingresses: &'c [Admitted<'a>],
    server: &'c Server<'a>,
    host: &'c str,
    names: Names<'c>,
    has_certificate: bool,
    reads_patterns: bool,
    /// The Ingress's server snippet, then the controller's.
    scripts: [(Option<Arc<Source>>, Script); 2],
    /// Those that cover every location.
    guards: Vec<Guard>,
    /// They hold where a location has none of its own.
    inherited_access: Vec<AccessRule>,
}

impl<'c, 'a> Builder<'c, 'a> {
    fn new(controller: &'c Controller<'a>, server: &'c Server<'a>, host: &'c str, name: &str) -> Self {
        let (ingresses, settings) = (&controller.servers.ingresses[..], controller.settings);
        let on_server = || server.ingresses.iter().map(|place| &ingresses[*place]);
        let names = Names { host, server: server.name, is_one_of_many: !server.has_name(name) };
        let read = |text: Option<&str>| text.map(|text| Script::read(text, names, None)).unwrap_or_default();
        let with_snippet = on_server().find(|ingress| ingress.snippet("server-snippet").is_some());
        let of_ingress = read(with_snippet.and_then(|ingress| ingress.snippet("server-snippet")));
        let of_controller = read(settings.text("server-snippet"));

        let mut guards: Vec<_> = access::of_controller(settings).collect();
        let canaries = server.canaries.iter().map(|place| &ingresses[*place]);
        let verifying = on_server().chain(canaries).find(|ingress| ingress.text("auth-tls-secret").is_some());
        guards.extend(verifying.and_then(access::client_certificate));
        let is_opaque = |script: &Script| {
            script.is_opaque || script.steps.iter().any(|step| matches!(step.effect, Effect::Break(_)))
        };
        guards.extend(is_opaque(&of_ingress).then(|| access::opaque_annotation("server-snippet")));
        guards.extend(is_opaque(&of_controller).then(|| access::opaque_setting("server-snippet")));

        let listed = [&*of_ingress.access, &of_controller.access].concat();
        Self {
            controller,
            ingresses,
            server,
            host,
            names,
            has_certificate: controller
                .servers
                .has_certificate(name, |ingress| controller.lends(ingress, name)),
            reads_patterns: server.locations.iter().any(|location| location.is_pattern(ingresses)),
            scripts: [
                (with_snippet.map(|ingress| ingress.source.clone()), of_ingress),
                (None, of_controller),
            ],
            guards,
            inherited_access: if listed.is_empty() { access::blocked(settings) } else { listed },
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let [(source, of_ingress), (_, of_controller)] = &self.scripts;
        let mut entries = Vec::from_iter(self.app_root());
        entries.extend(answers(None, of_controller));

        let mut placed = self.blocks(source.as_ref(), of_ingress);
        placed.extend(self.server.locations.iter().map(|location| self.location(location)));
        if self.server.name == ANY_HOST {
            let page =
                vec![Entry { is_unrouted: true, ..Entry::new(None, Paths::all(), Action::Respond(200)) }];
            let own_page = |path: &str| Placed {
                place: Place::Prefix(path.into()),
                is_proxied: false,
                entries: page.clone(),
            };
            placed.extend(["/healthz", "/nginx_status"].map(own_page));
        }
        placed.extend(self.blocks(None, of_controller));
        entries.extend(in_order(&placed));
        for answer in answers(source.as_ref(), of_ingress).into_iter().rev() {
            // A header's value may be a secret, which must not come to stand in other Ingresses' entries.
            if answer.conditions.iter().all(|condition| condition.subject == Subject::Method) {
                entries = positive::before(vec![answer], entries);
            } else {
                entries.insert(0, answer);
            }
        }
        let entries = positive::with_named_methods(entries).into_iter().flat_map(positive::by_method);
        let entries = block_lists::in_front_of(entries.collect(), self.controller.settings.0);
        self.passthrough().into_iter().chain(entries).collect()
    }

    /// It goes by the name in the handshake, so by neither an alias nor a wildcard.
    fn passthrough(&self) -> Option<Entry> {
        let mut on_server = self.server.ingresses.iter().map(|place| &self.ingresses[*place]);
        let ingress = on_server.find(|ingress| ingress.is_on("ssl-passthrough"))?;
        let root = self.server.locations.iter().find(|location| location.path == "/")?;
        let backend = self.backend(root.upstream.as_ref()?)?;
        let action = Action::Forward(Forward {
            backends: vec![(backend, 1)],
            is_passed_through: true,
            ..Forward::default()
        });
        let entry = Entry {
            scheme: Some(Scheme::Https),
            ..Entry::new(Some(ingress.source.clone()), Paths::all(), action)
        };
        self.server.name.eq_ignore_ascii_case(self.host.trim_end_matches('.')).then_some(entry)
    }

    fn app_root(&self) -> Option<Entry> {
        self.server.locations.iter().find_map(|location| {
            let ingress = location.steered_by(self.ingresses)?;
            let path = ingress.text("app-root").filter(|path| path.starts_with('/'))?;
            let action = variables::redirect(302, &format!("$scheme://$http_host{path}"), None);
            Some(Entry::new(Some(ingress.source.clone()), Paths::Exact("/".into()), action))
        })
    }

    /// The locations in a server snippet. They have none of an Ingress's guards, and no redirect to HTTPS.
    fn blocks(&self, source: Option<&Arc<Source>>, script: &Script) -> Vec<Placed> {
        let placed = script.blocks.iter().map(|block| {
            let script = &block.script;
            let rules = if script.access.is_empty() { &self.inherited_access } else { &script.access };
            let mut guards = self.guards.clone();
            guards.extend(access::admitted_by(rules));
            guards.extend(script.is_opaque.then(|| access::opaque_annotation("server-snippet")));
            let action = match &script.passes_to {
                Some(target) => Action::forward(vec![(Backend::Other(target.clone()), 1)], Vec::new()),
                None => Action::Respond(404),
            };
            let mut entries = answers(source, script);
            entries.push(guarded(Entry::new(source.cloned(), Paths::all(), action), guards));
            Placed { place: block.place.clone(), is_proxied: script.passes_to.is_some(), entries }
        });
        placed.collect()
    }

    fn location(&self, location: &Location) -> Placed {
        let place = if self.reads_patterns {
            Place::Pattern(format!("(?i)^{}", location.path))
        } else if location.is_exact {
            Place::Exact(location.path.clone())
        } else {
            Place::Prefix(location.path.clone())
        };
        let ingress = location.ingress.map(|place| &self.ingresses[place]);
        let source = ingress.map(|ingress| ingress.source.clone());
        let is_denied = ingress.is_some_and(|ingress| ingress.access(self.controller.settings).denies_all);
        let mut entries = match ingress {
            Some(_) if is_denied => vec![Entry::new(source, Paths::all(), Action::Respond(503))],
            Some(ingress) => self.phases(location, ingress),
            None => vec![Entry::new(None, Paths::all(), Action::Respond(404))],
        };
        if location.upstream.is_none() {
            // An Ingress that has no path on the host names it for the sake of its redirect.
            let mut routed = self.server.locations.iter().filter(|other| other.upstream.is_some());
            let has_no_path = routed.all(|other| other.ingress != location.ingress);
            let to_https = ingress.map(|ingress| self.to_https(location, ingress)).unwrap_or_default();
            for entry in &mut entries {
                let redirects = matches!(entry.action, Action::Redirect(_)) && !to_https.contains(entry);
                entry.is_unrouted = !(has_no_path && redirects);
            }
        }
        Placed { place, is_proxied: !is_denied, entries }
    }

    /// nginx's own answers come first, then the redirect to HTTPS, and only then the guards.
    fn phases(&self, location: &Location, ingress: &Admitted<'_>) -> Vec<Entry> {
        let settings = self.controller.settings;
        let entry = |action| Entry::new(Some(ingress.source.clone()), Paths::all(), action);
        let captures =
            self.reads_patterns.then(|| Pattern::pcre(&format!("(?i){}", location.path)).ok()).flatten();
        let read = |text: Option<&str>| {
            let text = text.unwrap_or_default();
            let steps = text.matches("return").count() + text.matches("rewrite").count();
            if steps * self.server.locations.len() > MAX_STEPS {
                return Script { is_opaque: true, ..Script::default() };
            }
            Script::read(text, self.names, captures.as_ref())
        };
        let scripts =
            [read(ingress.snippet("configuration-snippet")), read(settings.text("location-snippet"))];
        let guards = self.guards_of(location, ingress, &scripts);
        let onward = |rewrites: &[Rewrite]| {
            let mut entries = self.to_https(location, ingress);
            entries.extend(
                self.to_backend(location, ingress, rewrites)
                    .into_iter()
                    .map(|last| guarded(last, guards.clone())),
            );
            entries
        };

        let redirect = location.steered_by(self.ingresses).and_then(annotated_redirect);
        let mut entries = match (redirect, location.target(self.ingresses), &captures) {
            (Some(redirect), ..) => vec![entry(redirect)],
            (None, Some(target), Some(pattern)) if variables::is_url(target) => {
                vec![entry(variables::rewrite_redirect(302, pattern, target))]
            }
            (None, Some(target), Some(pattern)) => onward(&[variables::rewrite(pattern, target)]),
            (None, ..) => onward(&[]),
        };
        let taken_by = |step: &Statement| -> Vec<_> {
            let taken = match &step.effect {
                Effect::Answer(action) => vec![entry(action.clone())],
                Effect::Break(rewrite) => onward(std::slice::from_ref(rewrite)),
            };
            taken.into_iter().filter_map(|taken| narrowed(taken, &step.when)).collect()
        };
        let [of_ingress, of_controller] = &scripts;
        // The controller's tests may have secrets, which must not come to stand in a tenant's rules.
        entries.splice(..0, of_controller.steps.iter().flat_map(taken_by));
        for step in of_ingress.steps.iter().rev() {
            entries = positive::before(taken_by(step), entries);
        }
        preflight(ingress).into_iter().chain(entries).collect()
    }

    fn guards_of(&self, location: &Location, ingress: &Admitted<'_>, scripts: &[Script; 2]) -> Vec<Guard> {
        let settings = self.controller.settings;
        let mut rules = ingress.access(settings).rules.clone();
        rules.extend(scripts.iter().flat_map(|script| script.access.clone()));
        let rules = if rules.is_empty() { &self.inherited_access } else { &rules };
        let mut guards = self.guards.clone();
        guards.extend(access::of_location(ingress, settings, &location.path, rules));
        let [of_ingress, of_controller] = scripts
            .each_ref()
            .map(|script| script.is_opaque || script.passes_to.is_some() || !script.blocks.is_empty());
        guards.extend(of_ingress.then(|| access::opaque_annotation("configuration-snippet")));
        guards.extend(of_controller.then(|| access::opaque_setting("location-snippet")));
        guards
    }

    fn to_https(&self, location: &Location, ingress: &Admitted<'_>) -> Vec<Entry> {
        let settings = self.controller.settings;
        let flag = |name, default| ingress.flag(name).unwrap_or_else(|| settings.flag(name, default));
        let redirects =
            flag("force-ssl-redirect", false) || (flag("ssl-redirect", true) && self.has_certificate);
        if !redirects
            || location.is_catch_all
            || settings.exempts("no-tls-redirect-locations", &location.path)
        {
            return Vec::new();
        }
        let target =
            if flag("preserve-trailing-slash", false) { Part::Target } else { Part::TargetWithoutFinalSlash };
        let url = host::Location::of(vec![Part::Text("https://".into()), Part::Host, target]);
        let redirect = Entry::new(
            Some(ingress.source.clone()),
            Paths::all(),
            Action::redirect(settings.redirect_code(), url),
        );
        let plain = Entry { scheme: Some(Scheme::Http), ..redirect.clone() };
        if !settings.flag("use-forwarded-headers", false) {
            return vec![plain];
        }
        // A balancer's word on the scheme takes the place of the connection's.
        let told = |pattern| Condition::new(Subject::header("x-forwarded-proto"), pattern);
        vec![
            Entry { conditions: vec![told(Pattern::exactly("http"))], ..redirect },
            Entry { conditions: vec![told(Pattern::something()).negated()], ..plain },
        ]
    }

    fn to_backend(&self, location: &Location, ingress: &Admitted<'_>, rewrites: &[Rewrite]) -> Vec<Entry> {
        let entry = |action| Entry::new(Some(ingress.source.clone()), Paths::all(), action);
        let Some(upstream) = &location.upstream else { return vec![entry(Action::Respond(404))] };
        let Some(main) = self.backend(upstream) else { return vec![entry(Action::Respond(503))] };
        let canary = self.controller.servers.canary_of(upstream);
        let shares = canary.and_then(|(canary, by)| Some(canary::shares(by, &main, &self.backend(canary)?)));
        let forward = |Share { condition, backends }| Entry {
            conditions: Vec::from_iter(condition),
            max_length: access::body_limit(ingress, self.controller.settings),
            ..entry(Action::forward(backends, rewrites.to_vec()))
        };
        shares.unwrap_or_else(|| vec![Share::all_to(&main)]).into_iter().map(forward).collect()
    }

    fn backend(&self, upstream: &Upstream) -> Option<Backend> {
        Backend::find(&upstream.namespace, &upstream.service, &upstream.port(), self.controller.services)
    }
}

/// The entry behind `guards`. Where they admit no one, that is its answer.
fn guarded(entry: Entry, guards: Vec<Guard>) -> Entry {
    if guards.iter().any(|guard| matches!(guard, Guard::Addresses(admitted) if admitted.is_empty())) {
        Entry { action: Action::Respond(403), ..entry }
    } else {
        Entry { guards, ..entry }
    }
}

/// The entry for only the requests that pass a snippet's test, if any of its own can.
fn narrowed(mut entry: Entry, when: &When) -> Option<Entry> {
    if entry.scheme.zip(when.scheme).is_some_and(|(one, other)| one != other) {
        return None;
    }
    entry.scheme = entry.scheme.or(when.scheme);
    entry.conditions.extend(when.conditions.clone());
    entry.doubt.clone_from(&when.doubt);
    Some(entry)
}

/// The answers that a script gives by itself.
fn answers(source: Option<&Arc<Source>>, script: &Script) -> Vec<Entry> {
    let answer = |step: &Statement| match &step.effect {
        Effect::Answer(action) => {
            narrowed(Entry::new(source.cloned(), Paths::all(), action.clone()), &step.when)
        }
        Effect::Break(_) => None,
    };
    script.steps.iter().filter_map(answer).collect()
}

/// With CORS, any OPTIONS request from an allowed origin is answered at once.
fn preflight(ingress: &Admitted<'_>) -> Option<Entry> {
    if !ingress.is_on("enable-cors") {
        return None;
    }
    let mut conditions = vec![Condition::method("OPTIONS")];
    if let Some(origins) = ingress.text("cors-allow-origin").filter(|origins| *origins != "*") {
        let origins =
            origins.split(',').map(str::trim).filter(|origin| origin.contains("://") || *origin == "null");
        let origins: Vec<_> =
            origins.map(|origin| regex_syntax::escape(origin).replacen(r"\*", "[A-Za-z0-9-]+", 1)).collect();
        if origins.is_empty() {
            return None;
        }
        let pattern = Pattern::pcre(&format!("(?i)(?:{})$", origins.join("|"))).ok()?;
        conditions.push(Condition::new(Subject::header("origin"), pattern));
    }
    Some(Entry { conditions, ..Entry::new(Some(ingress.source.clone()), Paths::all(), Action::Respond(204)) })
}

fn annotated_redirect(ingress: &Admitted<'_>) -> Option<Action> {
    let code = |name, highest, default| {
        ingress.number(name).filter(|code| (300..=highest).contains(code)).unwrap_or(default)
    };
    let (code, url) = match ingress.text("temporal-redirect") {
        Some(url) if url.starts_with("http") => (code("temporal-redirect-code", 307, 302), url),
        Some(_) => return None,
        None => (code("permanent-redirect-code", 308, 301), ingress.text("permanent-redirect")?),
    };
    // With any other code, nginx sends the URL as the body.
    Some(if matches!(code, 301..=303 | 307 | 308) {
        variables::redirect(code, url, None)
    } else {
        Action::Respond(code)
    })
}
