//! All that ingress-nginx does for a login, as the gate's settings.
//!
//! A login's URLs and copied headers have fields in an Exposure. The annotations that go with them are kept beside
//! those, as snippets are, and hold nothing once the gate does what they say.

use portico_api::StringMap;
use portico_gate::Login;

use super::{
    settings::{GLOBAL_AUTH, drops_snippets},
    snippet,
    snippet::copies::{self, Copies, Variables},
    values::{PREFIX, is_made_of, is_off, is_on, list},
};
use crate::{
    annotations::{AUTH_COOKIES_ANNOTATION, HOST_SNIPPET},
    feature::{AuthProtocol, ExternalAuth, Feature, HeaderEdits, LoginOptions},
    route::{Route, Site, Sourced},
};

const METHOD: &str = "auth-method";
const REQUEST_REDIRECT: &str = "auth-request-redirect";
const SIGN_IN: &str = "auth-signin";
const RETURN_PARAMETER: &str = "auth-signin-redirect-param";
const ALWAYS_SET_COOKIE: &str = "auth-always-set-cookie";
pub(super) const SNIPPET: &str = "auth-snippet";
const SATISFY: &str = "satisfy";
const METHODS: [&str; 9] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];

/// Where a login's options are written.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    /// The Ingress's.
    pub(crate) annotations: &'a StringMap,
    /// The controller's.
    pub(crate) settings: &'a StringMap,
}

/// Who gave a site its login.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Route,
    /// It is `global-auth-url`.
    Controller,
    /// A default that is not the controller's. No annotation is a way round it.
    Class,
}

impl<'a> Sources<'a> {
    /// Gives the login among a site's features its options, if it is to be asked as ingress-nginx asks.
    pub(crate) fn complete(self, features: &mut [Sourced]) {
        let has_password = features.iter().any(|sourced| matches!(sourced.feature, Feature::BasicAuth(_)));
        for Sourced { feature, is_default, .. } in features {
            let Feature::ExternalAuth(auth) = feature else { continue };
            let origin = match (*is_default, self.settings.get(GLOBAL_AUTH)) {
                (false, _) => Origin::Route,
                (true, Some(url)) if *url == auth.url => Origin::Controller,
                (true, _) => Origin::Class,
            };
            if auth.protocol == Some(AuthProtocol::Nginx) {
                auth.options = Some(Box::new(self.options(auth, origin, has_password)));
            }
        }
    }

    fn annotation(self, name: &str) -> Option<&'a str> {
        self.annotations.get(&[PREFIX, name].concat()).map(String::as_str)
    }

    fn option(self, origin: Origin, name: &str) -> Option<&'a str> {
        let value = match origin {
            Origin::Route => self.annotation(name)?,
            Origin::Controller => self.settings.get(&format!("global-{name}"))?,
            Origin::Class => return None,
        };
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    /// With those that can be read. The others hold the route by their keys.
    fn options(self, auth: &ExternalAuth, origin: Origin, has_password: bool) -> LoginOptions {
        let mut read = Vec::new();
        let mut option = |name, is_valid: fn(&str) -> bool| {
            let value = self.option(origin, name).filter(|value| is_valid(value))?;
            read.push(name);
            Some(value)
        };
        let method = option(METHOD, |method| METHODS.contains(&method));
        let request_redirect = match origin {
            // ingress-nginx checks only an annotation's characters.
            Origin::Controller => option(REQUEST_REDIRECT, copies::is_about_the_request),
            Origin::Route | Origin::Class => option(REQUEST_REDIRECT, |url| is_made_of(url, ",?&=")),
        };
        let parameter = option(RETURN_PARAMETER, |name| is_made_of(name, "")).unwrap_or("rd");
        let always_set_cookie = option(ALWAYS_SET_COOKIE, |flag| is_on(flag) || is_off(flag));
        let asking = option(SNIPPET, |text| copies::of_question(text).is_some());
        let asking = asking.and_then(copies::of_question).unwrap_or_default();
        let copies = self.copies();

        let mut options = LoginOptions {
            copies_by_snippet: copies != Copies::default(),
            early_edit: self.early_edit(),
            has_aliases: self.annotation("server-alias").is_some(),
            cookies: self
                .annotations
                .get(AUTH_COOKIES_ANNOTATION)
                .map(|names| list(names))
                .unwrap_or_default(),
            ..LoginOptions::default()
        };
        if origin != Origin::Class {
            // No Gateway can make a password one of the alternatives.
            let has_password = has_password || self.annotation("auth-type").is_some();
            options.satisfies_any = says_satisfy_any(self.annotations) && !has_password;
            options.open_paths = open_paths(self.settings);
        }
        let listed = auth.copy_headers.iter().map(|name| {
            (name.clone(), format!("$upstream_http_{}", name.to_ascii_lowercase().replace(['-', '.'], "_")))
        });
        options.settings = Login {
            hosts: Vec::new(),
            url: auth.url.clone(),
            method: method.map(str::to_owned),
            request_redirect: request_redirect.map(str::to_owned),
            sign_in: None,
            to_service: asking.headers,
            to_backend: listed.chain(copies.headers).collect(),
            always_set_cookie: always_set_cookie.is_some_and(is_on),
            passes_underscores: false,
        };

        let variables: Variables = asking.variables.into_iter().chain(copies.variables).collect();
        if let Some(url) = &auth.sign_in_url {
            options.settings.sign_in = sign_in(url, parameter, &variables);
        } else if let Some(url) = self.option(origin, SIGN_IN).filter(|url| is_made_of(url, ",?&=$")) {
            // No field could say it, for its variables.
            options.settings.sign_in = sign_in(url, parameter, &variables);
            read.extend(options.settings.sign_in.is_some().then_some(SIGN_IN));
        } else {
            // ingress-nginx gives it a value only beside a sign-in URL.
            options.settings.url = auth.url.replace("$escaped_request_uri", "");
        }
        if drops_snippets(self.settings) {
            let of_question = (origin == Origin::Route && read.contains(&SNIPPET)).then_some(SNIPPET);
            options.ignored_snippet = of_question.or(options.copies_by_snippet.then_some(snippet::LOCATION));
        }
        LoginOptions { read, ..options }
    }

    fn early_edit(self) -> Option<&'static str> {
        let borrowed = self.annotations.get(HOST_SNIPPET).map(String::as_str);
        let snippets = [
            (snippet::LOCATION, self.annotation(snippet::LOCATION)),
            (snippet::SERVER, self.annotation(snippet::SERVER).or(borrowed)),
        ];
        snippets.into_iter().find_map(|(name, text)| text?.contains("_input_headers").then_some(name))
    }

    /// For a path without the login. The snippet runs there too, and its empty variables take the client's headers away.
    pub(crate) fn without_copies(self) -> Option<Sourced> {
        removal(self.copies().headers.into_iter().map(|(name, _)| name).collect())
    }

    fn copies(self) -> Copies {
        let directives = self.annotation(snippet::LOCATION).and_then(snippet::syntax::parse);
        directives.map(|directives| copies::split(directives).0).unwrap_or_default()
    }
}

/// Whether the gate does all that the controller's other `global-auth-*` settings ask of this login.
pub(super) fn heeds_the_controller(auth: &ExternalAuth, settings: &StringMap, in_fields: &[&str]) -> bool {
    let sources = Sources { annotations: &StringMap::new(), settings };
    let read = sources.options(auth, Origin::Controller, false).read;
    let given = settings.iter().filter(|(_, value)| !value.trim().is_empty());
    let mut names =
        given.filter_map(|(key, _)| key.strip_prefix("global-")).filter(|name| name.starts_with("auth-"));
    names.all(|name| name.contains("-cache-") || in_fields.contains(&name) || read.contains(&name))
}

/// Takes away the headers that a snippet would have copied from the auth service's answer.
pub(crate) fn removal(remove: Vec<String>) -> Option<Sourced> {
    let edits = HeaderEdits { remove, ..HeaderEdits::default() };
    (!edits.remove.is_empty())
        .then(|| super::values::field(snippet::LOCATION).gives(Feature::RequestHeaders(edits)))
}

/// Completes the logins of a route that keeps its Ingress's annotations.
pub(crate) fn complete(route: &mut Route, settings: &StringMap) {
    if route.sites.iter().all(|site| site.nginx_login().is_none()) {
        return;
    }
    let mut annotations = route.annotations.ingress.clone().unwrap_or_default();
    let cookies = route.annotations.all.get_key_value(AUTH_COOKIES_ANNOTATION);
    annotations.extend(cookies.map(|(key, names)| (key.clone(), names.clone())));
    for site in &mut route.sites {
        Sources { annotations: &annotations, settings }.complete(&mut site.features);
    }
}

/// The URL with the page that was asked for, unless it has a value for that parameter.
fn sign_in(url: &str, parameter: &str, variables: &Variables) -> Option<String> {
    let origin = match url.split_once("://") {
        _ if url.starts_with('/') => "$scheme://$http_host",
        Some(("http" | "https", _)) => "",
        _ => return None,
    };
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    let pairs: Vec<_> = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
    let given = pairs.iter().find(|(name, _)| *name == parameter);
    let whole = if given.is_some_and(|(_, value)| !value.is_empty()) {
        format!("{origin}{url}")
    } else {
        let separator = if pairs.is_empty() { '?' } else { '&' };
        format!("{origin}{url}{separator}{parameter}=$scheme://$http_host$escaped_request_uri")
    };
    copies::resolve(&whole, variables)
}

pub(crate) fn says_satisfy_any(annotations: &StringMap) -> bool {
    annotations.get(&[PREFIX, SATISFY].concat()).is_some_and(|mode| mode == "any")
}

/// ingress-nginx leaves the password and the login off a location whose path starts with one of these.
fn open_paths(settings: &StringMap) -> Vec<String> {
    list(settings.get("no-auth-locations").map_or("/.well-known/acme-challenge", String::as_str))
}

/// What the route's logins make of its annotations.
pub(super) struct Carried {
    /// Those that the gate carries on every site.
    pub(super) keys: Vec<String>,
    /// Its `configuration-snippet` copies from the answer of a login that some site lacks.
    pub(super) lacks_its_login: bool,
}

pub(super) fn carried(route: &Route) -> Carried {
    let none = StringMap::new();
    let sources =
        Sources { annotations: route.annotations.ingress.as_ref().unwrap_or(&none), settings: &none };
    let sites = || route.sites.iter().filter(|site| site.addition.is_none());
    let names_of = |site: &Site| {
        let Some((Sourced { is_default, .. }, auth)) = site.nginx_login() else { return Vec::new() };
        let options = auth.options.as_deref().cloned().unwrap_or_else(|| {
            let has_password =
                site.features.iter().any(|other| matches!(other.feature, Feature::BasicAuth(_)));
            sources.options(auth, if *is_default { Origin::Class } else { Origin::Route }, has_password)
        });
        let mut names = if *is_default { Vec::new() } else { options.read };
        names.extend(options.satisfies_any.then_some(SATISFY));
        names
    };
    let common = sites().map(names_of).reduce(|mut common, names| {
        common.retain(|name| names.contains(name));
        common
    });
    Carried {
        keys: common.into_iter().flatten().map(|name| [PREFIX, name].concat()).collect(),
        lacks_its_login: sites().any(|site| site.nginx_login().is_none())
            && sources.copies() != Copies::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_is_added_unless_the_url_has_one() {
        let page = "${scheme}://${http_host}${escaped_request_uri}";
        for (url, parameter, expected) in [
            ("https://sso.test/start", "rd", Some(format!("https://sso.test/start?rd={page}"))),
            (
                "https://sso.test?m=$request_method",
                "to",
                Some(format!("https://sso.test?m=${{request_method}}&to={page}")),
            ),
            ("https://sso.test/?rd=/home", "rd", Some("https://sso.test/?rd=/home".into())),
            ("https://sso.test/?rd=", "rd", Some(format!("https://sso.test/?rd=&rd={page}"))),
            ("/in?rd=/", "rd", Some("${scheme}://${http_host}/in?rd=/".into())),
            ("https://sso.test/?user=$remote_user", "rd", None),
            ("$scheme://sso.test/", "rd", None),
        ] {
            assert_eq!(sign_in(url, parameter, &Variables::new()), expected, "{url}");
        }
    }
}
