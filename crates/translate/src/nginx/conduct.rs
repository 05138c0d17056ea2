//! What an Ingress does to the requests that it gets. Which those are, and where they go, is in its host's table.

use portico_api::StringMap;

use super::{
    PREFIX, basic_auth, body_size, cors, external_auth, kept, list, login, protocol, rate_limit,
    sorts::{Context, Sort, sort},
    sticky, timeout,
};
use crate::{
    annotations::{FILTERS_ANNOTATION, INGRESS_CLASS, is_bookkeeping, requests_a_certificate},
    feature::{Feature, Filter},
    route::{Field, Route, Site, Sourced},
};

/// A table says all that these do.
#[rustfmt::skip]
const IN_THE_TABLE: &[&str] = &[
    "allowlist-source-range", "app-root", "denylist-source-range", "enable-global-auth", "force-ssl-redirect",
    "from-to-www-redirect", "permanent-redirect", "permanent-redirect-code", "preserve-trailing-slash",
    "rewrite-target", "server-alias", "ssl-passthrough", "ssl-redirect", "temporal-redirect",
    "temporal-redirect-code", "use-regex", "whitelist-source-range",
];
/// The starts of those without which a backend gets another request, or gets it unprotected.
#[rustfmt::skip]
const FOR_THE_BACKEND: &[&str] = &[
    "auth-response-headers", "backend-protocol", "fastcgi-", "proxy-ssl-", "satisfy",
    "upstream-vhost", "x-forwarded-prefix",
];

#[derive(Default)]
pub(crate) struct Conduct {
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
    /// `site` has the Ingress's rules on one host. `server_snippet` is that host's, whichever Ingress has it.
    /// `global_login` is the controller's, if that applies.
    pub(crate) fn read(
        site: Site,
        given: &StringMap,
        server_snippet: Option<&str>,
        settings: &StringMap,
        global_login: Option<&Sourced>,
    ) -> Self {
        let snippet_key = [PREFIX, "server-snippet"].concat();
        let mut annotations = given.clone();
        annotations.retain(|key, _| {
            !is_bookkeeping(key)
                && !requests_a_certificate(key)
                && key != INGRESS_CLASS
                && *key != snippet_key
        });
        annotations.extend(server_snippet.map(|text| (snippet_key.clone(), text.to_owned())));
        let mut route = Route { sites: vec![site], ..Route::default() };
        route.annotations.ingress = Some(annotations);
        let whole = route.clone();

        protocol::read(&mut route);
        timeout::read(&mut route);
        basic_auth::read(&mut route);
        external_auth::read(&mut route);
        rate_limit::read(&mut route);
        body_size::read(&mut route);
        cors::read(&mut route);
        sticky::read(&mut route);
        let mut asking = route.clone();
        for site in asking.sites.iter_mut().filter(|site| login::of_site(site).is_none()) {
            site.features.extend(global_login.cloned());
            login::Sources { annotations: given, settings }.complete(&mut site.features);
        }
        let of_login = login::carried(&asking);
        if !of_login.lacks_its_login {
            kept::read_headers(&mut route);
        }

        let mut conduct =
            Self { features: route.sites.pop().unwrap_or_default().features, ..Self::default() };
        let context = Context { route: &whole, settings, has_certificate: true };
        for (key, value) in route.annotations.ingress.unwrap_or_default() {
            let name = key.strip_prefix(PREFIX).unwrap_or_default();
            if IN_THE_TABLE.contains(&name) || name.starts_with("canary") || of_login.keys.contains(&key) {
                continue;
            }
            match sort(&key, &value, &context) {
                Sort::ForOthers => _ = conduct.for_others.insert(key, value),
                Sort::Tuning(difference) => conduct.tuning.push((key, difference)),
                Sort::Portable | Sort::Certificate | Sort::Holds => {
                    conduct.is_unsafe |= is_for_the_backend(name, &value);
                    // Only the Ingress that has a server snippet is held for it.
                    if given.get(&key).is_some_and(|given| given.trim() == value.trim()) {
                        conduct.left.insert(key, value);
                    }
                }
            }
        }
        if let Some(text) = given.get(FILTERS_ANNOTATION) {
            conduct.add_filters(text);
        }
        conduct
    }

    pub(crate) fn has(&self, wanted: impl Fn(&Feature) -> bool) -> bool {
        self.features.iter().any(|sourced| wanted(&sourced.feature))
    }

    /// A filter may be a guard, so a list that cannot be read closes the twin.
    fn add_filters(&mut self, text: &str) {
        for item in list(text) {
            let parts: Vec<_> = item.split('/').map(str::to_owned).collect();
            match <[String; 3]>::try_from(parts) {
                Ok([group, kind, name]) if !kind.is_empty() && !name.is_empty() => {
                    let field = Field(format!("metadata.annotations.{FILTERS_ANNOTATION}"));
                    self.features.push(field.gives(Feature::Filter(Filter { group, kind, name })));
                }
                _ => {
                    self.left.insert(FILTERS_ANNOTATION.into(), text.into());
                    self.is_unsafe = true;
                }
            }
        }
    }
}

fn is_for_the_backend(name: &str, value: &str) -> bool {
    match name {
        "configuration-snippet" => value.contains("_set_header") || value.contains("_input_headers"),
        "server-snippet" => value.contains("_input_headers"),
        _ => FOR_THE_BACKEND.iter().any(|start| name.starts_with(start)),
    }
}
