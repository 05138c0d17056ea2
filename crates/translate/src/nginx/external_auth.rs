//! `auth-url`, `auth-signin` and `auth-response-headers`. Their other companions stay, for [`super::login`].

use portico_api::StringMap;

use super::{
    Caveat,
    values::{get, is_made_of, is_token, list, replace, set},
};
use crate::{
    Problem,
    feature::{AuthProtocol, ExternalAuth},
    route::{Feature, Field, Route},
};

const URL: &str = "auth-url";
const SIGN_IN: &str = "auth-signin";
const HEADERS: &str = "auth-response-headers";
const IN_AN_ANNOTATION: &str = ",?&=$";
/// ingress-nginx checks no characters in its ConfigMap.
const IN_A_SETTING: &str = ",?&=$%@+";
/// They only repeat the request.
const VARIABLES: [&str; 10] = [
    "best_http_host",
    "escaped_request_uri",
    "host",
    "http_host",
    "pass_access_scheme",
    "remote_addr",
    "request_method",
    "request_uri",
    "scheme",
    "server_name",
];

pub(super) fn read(route: &mut Route) -> Option<()> {
    let sign_in = get(route, SIGN_IN).filter(|url| !url.is_empty());
    // One that rests on a snippet's variables stays beside that snippet.
    let is_kept = sign_in.is_some_and(|url| !is_url(url));
    let auth = ExternalAuth {
        url: get(route, URL)?.to_owned(),
        sign_in_url: if is_kept { None } else { sign_in.map(str::to_owned) },
        copy_headers: get(route, HEADERS).map(list).unwrap_or_default(),
        protocol: Some(AuthProtocol::Nginx),
        options: None,
        gate: None,
    };
    let names: &[&str] = if is_kept { &[URL, HEADERS] } else { &[URL, SIGN_IN, HEADERS] };
    fault(&auth).is_none().then(|| replace(route, names, &Feature::ExternalAuth(auth)))
}

/// The controller's own login, if the gate can do all that it does.
pub(super) fn of_controller(settings: &StringMap) -> Option<Feature> {
    let get = |name| {
        settings.get(&format!("global-{name}")).map(|text| text.trim()).filter(|text| !text.is_empty())
    };
    let url = |name| get(name).filter(|url| is_url_with(url, IN_A_SETTING)).map(str::to_owned);
    let auth = ExternalAuth {
        url: url(URL)?,
        sign_in_url: url(SIGN_IN),
        copy_headers: get(HEADERS).map(list).unwrap_or_default(),
        protocol: Some(AuthProtocol::Nginx),
        options: None,
        gate: None,
    };
    let in_fields: &[&str] =
        if auth.sign_in_url.is_some() { &[URL, SIGN_IN, HEADERS] } else { &[URL, HEADERS] };
    let is_whole = auth.copy_headers.iter().all(|name| is_token(name))
        && super::login::heeds_the_controller(&auth, settings, in_fields);
    is_whole.then_some(Feature::ExternalAuth(auth))
}

/// The field that ingress-nginx would not take, and what it takes there.
fn fault(auth: &ExternalAuth) -> Option<(&'static str, &'static str)> {
    const IN_URLS: &str = "letters, digits, variables and -._~/:,?&=";
    [
        ("url", IN_URLS, is_url(&auth.url)),
        ("signInURL", IN_URLS, auth.sign_in_url.as_deref().is_none_or(is_url)),
        ("copyHeaders", "letters, digits and -_", auth.copy_headers.iter().all(|name| is_token(name))),
    ]
    .into_iter()
    .find_map(|(field, wanted, is_right)| (!is_right).then_some((field, wanted)))
}

fn is_url(url: &str) -> bool {
    is_url_with(url, IN_AN_ANNOTATION)
}

fn is_url_with(url: &str, punctuation: &str) -> bool {
    let is_known = |rest: &str| {
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
        name.is_some_and(|name| VARIABLES.contains(&name))
    };
    url.contains("://") && is_made_of(url, punctuation) && url.split('$').skip(1).all(is_known)
}

pub(super) fn write(field: &Field, auth: &ExternalAuth, annotations: &mut StringMap) -> Result<(), Problem> {
    if let Some((name, wanted)) = fault(auth) {
        return Err(field.child(name).unsupported(format_args!("ingress-nginx takes only {wanted} here")));
    }
    set(annotations, URL, &auth.url);
    if let Some(url) = &auth.sign_in_url {
        set(annotations, SIGN_IN, url);
    }
    if !auth.copy_headers.is_empty() {
        set(annotations, HEADERS, auth.copy_headers.join(","));
    }
    Ok(())
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "auth-request",
    meaning: "the login passes through Portico's gate, which verifies an auth service's certificate; on Traefik, \
              name a renewed cookie that is not a usual one in portico.dev/auth-cookies",
    applies: |at| at.nginx && get(at.route, URL).is_some(),
};
