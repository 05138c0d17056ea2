//! `auth-url`, `auth-signin` and `auth-response-headers`. Their other companions stay, for [`super::login`].

use portico_api::StringMap;

use super::{Caveat, get, is_made_of, is_token, list, replace, set};
use crate::{
    Problem,
    feature::{AuthProtocol, ExternalAuth},
    route::{Feature, Field, Route},
};

const URL: &str = "auth-url";
const SIGN_IN: &str = "auth-signin";
const HEADERS: &str = "auth-response-headers";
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
    let is_known = |rest: &str| {
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
        name.is_some_and(|name| VARIABLES.contains(&name))
    };
    url.contains("://") && is_made_of(url, ",?&=$") && url.split('$').skip(1).all(is_known)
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
