//! What an Ingress does to the requests that it gets. Which those are, and where they go, is in its host's table.

use std::collections::BTreeMap;

use portico_api::StringMap;

use super::{
    basic_auth, cors, external_auth, kept, login, protocol, rate_limit,
    snippet::{
        self,
        constants::{Constants, edits_the_host, with_the_host, without_grpc_headers},
        steering::{self, Level},
    },
    sorts::{AnnotationSort, Context, sort},
    sticky, table, timeout,
    values::{PREFIX, list},
};
use crate::{
    annotations::{FILTERS_ANNOTATION, INGRESS_CLASS, is_bookkeeping, requests_a_certificate},
    feature::{CookiePath, Feature, Filter},
    host::{self, Entry},
    route::{Field, Route, Site, Sourced},
};

/// A table says all that these do.
#[rustfmt::skip]
const IN_THE_TABLE: &[&str] = &[
    "allowlist-source-range", "app-root", "denylist-source-range", "enable-global-auth", "force-ssl-redirect",
    "from-to-www-redirect", "permanent-redirect", "permanent-redirect-code", "preserve-trailing-slash", "proxy-body-size",
    "rewrite-target", "server-alias", "ssl-passthrough", "ssl-redirect", "temporal-redirect",
    "temporal-redirect-code", "use-regex", "whitelist-source-range",
];
/// The starts of those without which a backend gets another request, or gets it unprotected.
#[rustfmt::skip]
const FOR_THE_BACKEND: &[&str] = &[
    "auth-response-headers", "backend-protocol", "fastcgi-", "proxy-ssl-", "satisfy",
    "upstream-vhost", "x-forwarded-prefix",
];

/// The starts of those that bear only on a request which comes as far as the guards, or the backend.
#[rustfmt::skip]
const ON_THE_WAY_TO_THE_BACKEND: &[&str] = &[
    "auth-cache", "auth-method", "auth-proxy", "auth-re", "auth-secret", "auth-signin", "auth-snippet", "auth-type",
    "auth-url", "backend-protocol", "default-backend", "fastcgi-", "limit-", "mirror-", "proxy-", "satisfy",
    "upstream-vhost", "x-forwarded-prefix",
];
const ERROR_PAGES: &str = "custom-http-errors";
const SAME_ANSWERS: &str = "a Gateway compresses, buffers and logs in its own way";

/// What an Ingress is read beside, on one host.
#[derive(Clone, Copy)]
pub(crate) struct Beside<'a> {
    /// Its own, in that host's table.
    pub(crate) entries: &'a [&'a Entry],
    /// The host's, whichever Ingress has it.
    pub(crate) server_snippet: Option<&'a str>,
    pub(crate) settings: &'a StringMap,
    /// The controller's, if that applies.
    pub(crate) global_login: Option<&'a Sourced>,
    /// Gives a Service's sticky cookie's path.
    pub(crate) cookie_path: &'a dyn Fn(&str) -> CookiePath,
    /// Whether the new side has a table, by which a comparison shows that it steers requests as a snippet did.
    pub(crate) is_compared: bool,
    /// For the rules that it is read for, if its snippet has any.
    pub(crate) constants: Option<&'a Constants>,
}

#[derive(Default)]
pub(crate) struct Conduct {
    /// What takes the place of `features`, for the methods that a snippet answers with its own.
    pub(crate) by_method: BTreeMap<String, Vec<Sourced>>,
    pub(crate) features: Vec<Sourced>,
    /// They are for other tools, and go on the twin.
    pub(crate) for_others: StringMap,
    /// The keys that change nothing that matters, each with what then differs.
    pub(crate) tuning: Vec<(String, &'static str)>,
    /// What nothing carries.
    pub(crate) left: StringMap,
    /// Whether no request may be passed on without that.
    pub(crate) is_unsafe: bool,
}

impl Conduct {
    /// `site` has the Ingress's rules on one host.
    pub(crate) fn read(site: Site, given: &StringMap, beside: Beside<'_>) -> Self {
        let Beside { server_snippet, settings, global_login, .. } = beside;
        let snippet_key = [PREFIX, "server-snippet"].concat();
        let mut annotations = given.clone();
        annotations.retain(|key, _| {
            !is_bookkeeping(key)
                && !requests_a_certificate(key)
                && key != INGRESS_CLASS
                && *key != snippet_key
        });
        annotations.extend(server_snippet.map(|text| (snippet_key.clone(), text.to_owned())));
        annotations.retain(|key, value| {
            key.strip_prefix(PREFIX).is_none_or(|name| has_an_effect(name, value, beside.entries))
        });
        spell_out(&mut annotations, beside.constants, site.hosts.first());
        let mut conduct = Self::default();
        let by_method = if beside.is_compared {
            conduct.leave_to_the_table(&mut annotations, settings)
        } else {
            BTreeMap::new()
        };
        let mut route = Route { sites: vec![site], ..Route::default() };
        route.annotations.ingress = Some(annotations);
        let whole = route.clone();

        protocol::read(&mut route);
        timeout::read(&mut route);
        basic_auth::read(&mut route);
        external_auth::read(&mut route);
        rate_limit::read_each(&mut route);
        cors::read(&mut route);
        sticky::read_whole(&mut route, beside.cookie_path);
        let mut asking = route.clone();
        for site in asking.sites.iter_mut().filter(|site| site.nginx_login().is_none()) {
            site.features.extend(global_login.cloned());
            login::Sources { annotations: given, settings }.complete(&mut site.features);
        }
        let of_login = login::carried(&asking);
        if conduct.read_answers(&route, by_method).is_none() {
            let key = [PREFIX, snippet::LOCATION].concat();
            conduct.left.extend(given.get(&key).map(|text| (key.clone(), text.clone())));
        }
        if !of_login.lacks_its_login {
            kept::read_headers(&mut route);
        }

        conduct.features = route.sites.pop().unwrap_or_default().features;
        let context = Context { route: &whole, settings, has_certificate: true };
        for (key, value) in route.annotations.ingress.unwrap_or_default() {
            let name = key.strip_prefix(PREFIX).unwrap_or_default();
            if IN_THE_TABLE.contains(&name) || name.starts_with("canary") || of_login.keys.contains(&key) {
                continue;
            }
            match sort(&key, &value, &context) {
                AnnotationSort::ForOthers => _ = conduct.for_others.insert(key, value),
                AnnotationSort::Tuning(difference) => conduct.tuning.push((key, difference)),
                AnnotationSort::Portable | AnnotationSort::Certificate | AnnotationSort::Holds => {
                    conduct.is_unsafe |= is_for_the_backend(name, &value);
                    // Only the Ingress that has a server snippet is held for it.
                    let is_in_force =
                        |text: &&String| key != snippet_key || server_snippet == Some(text.trim());
                    conduct
                        .left
                        .extend(given.get(&key).filter(is_in_force).map(|text| (key.clone(), text.clone())));
                }
            }
        }
        if let Some(text) = given.get(FILTERS_ANNOTATION) {
            conduct.add_filters(text);
        }
        conduct
    }

    /// Leaves of each snippet what its host's table does not say. Gives the same for each method with its own answer.
    fn leave_to_the_table(
        &mut self,
        annotations: &mut StringMap,
        settings: &StringMap,
    ) -> BTreeMap<String, String> {
        // nginx then sends any 401 to sign in, which the table does not say.
        let signs_in = annotations.contains_key(&[PREFIX, "auth-signin"].concat())
            || settings.contains_key("global-auth-signin");
        let has_401 = |text: &str| {
            text.split(|c: char| c.is_whitespace() || "\"';".contains(c)).any(|word| word.parse() == Ok(401))
        };
        let mut by_method = BTreeMap::new();
        for (name, level) in [(snippet::SERVER, Level::Server), (snippet::LOCATION, Level::Location)] {
            let key = [PREFIX, name].concat();
            let Some(mut rest) = annotations
                .get(&key)
                .filter(|text| !(signs_in && has_401(text)))
                .and_then(|text| steering::rest(text, level))
            else {
                continue;
            };
            self.tuning.extend(rest.has_tuning.then(|| (key.clone(), SAME_ANSWERS)));
            by_method.append(&mut rest.by_method);
            annotations.insert(key, rest.text);
        }
        by_method
    }

    /// Nothing unless the headers of all those answers are understood.
    fn read_answers(&mut self, route: &Route, by_method: BTreeMap<String, String>) -> Option<()> {
        for (method, text) in by_method {
            // nginx's own answer to a preflight would come first.
            if route
                .sites
                .iter()
                .flat_map(|site| &site.features)
                .any(|sourced| matches!(sourced.feature, Feature::Cors(_)))
            {
                return None;
            }
            let mut answering = route.clone();
            super::values::set(answering.annotations.ingress.as_mut()?, snippet::LOCATION, text);
            kept::read_headers(&mut answering)?;
            self.by_method.insert(method, answering.sites.pop()?.features);
        }
        Some(())
    }

    pub(crate) fn has(&self, wanted: impl Fn(&Feature) -> bool) -> bool {
        self.features.iter().any(|sourced| wanted(&sourced.feature))
    }

    /// A filter may be a guard, so a list that cannot be read closes the twin.
    fn add_filters(&mut self, text: &str) {
        for filter in Filter::listed(text) {
            if let Some(filter) = filter {
                let field = Field(format!("metadata.annotations.{FILTERS_ANNOTATION}"));
                self.features.push(field.gives(Feature::Filter(filter)));
            } else {
                self.left.insert(FILTERS_ANNOTATION.into(), text.into());
                self.is_unsafe = true;
            }
        }
    }
}

/// Puts in each annotation's place what ingress-nginx makes of it.
fn spell_out(annotations: &mut StringMap, constants: Option<&Constants>, host: Option<&String>) {
    let protocol = annotations.get(&[PREFIX, "backend-protocol"].concat());
    let is_grpc = protocol.is_some_and(|name| name.trim().to_ascii_uppercase().starts_with("GRPC"));
    let mut snippets = [snippet::SERVER, snippet::LOCATION]
        .into_iter()
        .filter_map(|name| annotations.get(&[PREFIX, name].concat()));
    let host = if snippets.any(|text| edits_the_host(text)) { None } else { host };
    let mut edit = |name: &str, new: &dyn Fn(&str) -> Option<String>| {
        if let Some(text) = annotations.get_mut(&[PREFIX, name].concat())
            && let Some(new) = new(text)
        {
            *text = new;
        }
    };
    edit(snippet::LOCATION, &|text| constants?.fill(text));
    edit(snippet::LOCATION, &|text| with_the_host(text, host?));
    if !is_grpc {
        edit(snippet::LOCATION, &|text| {
            text.contains("grpc_set_header").then(|| without_grpc_headers(text))?
        });
    }
    edit(cors::ORIGINS, &cors::heeded_origins);
}

/// Whether any request that the Ingress gets can meet the annotation. `entries` are the Ingress's.
fn has_an_effect(name: &str, value: &str, entries: &[&Entry]) -> bool {
    let has_an_error_page = |entry: &&Entry| matches!(entry.action, host::Action::Respond(code) if list(value).contains(&code.to_string()));
    match name {
        // ingress-nginx takes a value that it finds invalid for `*`.
        "cors-allow-origin" => table::is_valid(name, value),
        // These are for the whole server.
        _ if passes_on(entries) || name.starts_with("proxy-ssl-") => true,
        ERROR_PAGES => entries.iter().any(has_an_error_page),
        _ => !ON_THE_WAY_TO_THE_BACKEND.iter().any(|start| name.starts_with(start)),
    }
}

/// Whether any of the entries leads to a backend, or would if its Service were there.
pub(crate) fn passes_on(entries: &[&Entry]) -> bool {
    entries.iter().any(|entry| matches!(entry.action, host::Action::Forward(_) | host::Action::Respond(503)))
}

fn is_for_the_backend(name: &str, value: &str) -> bool {
    match name {
        "configuration-snippet" => value.contains("_set_header") || value.contains("_input_headers"),
        "server-snippet" => value.contains("_input_headers"),
        _ => FOR_THE_BACKEND.iter().any(|start| name.starts_with(start)),
    }
}
