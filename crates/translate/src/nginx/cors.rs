//! `enable-cors` and its companions.

use std::time::Duration;

use portico_api::StringMap;

use super::{
    Caveat,
    values::{Flag, flag, get, is_token, list, replace, set},
};
use crate::{
    Problem,
    feature::Cors,
    route::{Feature, Field, Route},
};

const ENABLE: &str = "enable-cors";
pub(super) const ORIGINS: &str = "cors-allow-origin";
const METHODS: &str = "cors-allow-methods";
const HEADERS: &str = "cors-allow-headers";
const EXPOSE: &str = "cors-expose-headers";
const CREDENTIALS: &str = "cors-allow-credentials";
const MAX_AGE: &str = "cors-max-age";

const DEFAULT_METHODS: &str = "GET, PUT, POST, DELETE, PATCH, OPTIONS";
const DEFAULT_HEADERS: &str = "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization";
const DEFAULT_MAX_AGE: &str = "1728000";

/// A value that ingress-nginx finds invalid stays, since its versions differ in what they put in its place.
pub(super) fn read(route: &mut Route) -> Option<()> {
    (flag(get(route, ENABLE)) == Flag::On).then_some(())?;
    let value = |name, default| get(route, name).filter(|text| !text.is_empty()).unwrap_or(default);
    let cors = Cors {
        origins: list(value(ORIGINS, "*")),
        methods: list(&value(METHODS, DEFAULT_METHODS).to_uppercase()),
        headers: list(value(HEADERS, DEFAULT_HEADERS)),
        expose_headers: list(value(EXPOSE, "")),
        credentials: flag(get(route, CREDENTIALS)) != Flag::Off,
        max_age: Some(Duration::from_secs(value(MAX_AGE, DEFAULT_MAX_AGE).parse().ok()?)),
    };
    let names = [ENABLE, ORIGINS, METHODS, HEADERS, EXPOSE, CREDENTIALS, MAX_AGE];
    fault(&cors).is_none().then(|| replace(route, &names, &Feature::Cors(cors)))
}

/// ingress-nginx 1.15 takes a blank list for `*`, and skips an origin that lacks only its scheme. Nothing if that leaves none.
pub(super) fn heeded_origins(text: &str) -> Option<String> {
    if text.trim().is_empty() {
        return Some("*".into());
    }
    let mut origins = list(text);
    origins.retain(|origin| origin == "null" || !is_origin(&format!("https://{origin}")));
    (!origins.is_empty()).then(|| origins.join(","))
}

/// The field that ingress-nginx would not take, and what it takes there.
fn fault(cors: &Cors) -> Option<(&'static str, &'static str)> {
    let all = |list: &[String], is_right: fn(&str) -> bool| list.iter().all(|item| is_right(item));
    let has_origins = !cors.origins.is_empty() && all(&cors.origins, is_origin);
    [
        ("origins", "* alone, or origins with a DNS name", cors.origins == ["*"] || has_origins),
        ("methods", "names of letters, and no *", all(&cors.methods, is_method)),
        ("headers", "names of letters, digits and -_, and no *", all(&cors.headers, is_token)),
        (
            "exposeHeaders",
            "names of letters, digits and -_, or *",
            all(&cors.expose_headers, |name| name == "*" || is_token(name)),
        ),
    ]
    .into_iter()
    .find_map(|(field, wanted, is_right)| (!is_right).then_some((field, wanted)))
}

fn is_method(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphabetic())
}

fn is_origin(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| {
        let (host, port) = rest.split_once(':').unwrap_or((rest, "80"));
        let host = host.strip_prefix("*.").unwrap_or(host);
        scheme.bytes().all(|byte| byte.is_ascii_lowercase())
            && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
            && port.parse::<u16>().is_ok()
    })
}

pub(super) fn write(field: &Field, cors: &Cors, annotations: &mut StringMap) -> Result<(), Problem> {
    if let Some((name, wanted)) = fault(cors) {
        return Err(field.child(name).unsupported(format_args!("ingress-nginx takes only {wanted} here")));
    }
    // ingress-nginx's defaults admit much, so what is not given is written as what browsers assume.
    let joined =
        |list: &[String], assumed: &str| if list.is_empty() { assumed.to_owned() } else { list.join(", ") };
    set(annotations, ENABLE, "true");
    set(annotations, ORIGINS, cors.origins.join(", "));
    set(annotations, METHODS, joined(&cors.methods, "GET, HEAD, POST"));
    set(annotations, HEADERS, joined(&cors.headers, "Accept"));
    set(annotations, CREDENTIALS, cors.credentials.to_string());
    set(annotations, MAX_AGE, cors.max_age.map_or(5, |age| age.as_secs()).to_string());
    if !cors.expose_headers.is_empty() {
        set(annotations, EXPOSE, cors.expose_headers.join(", "));
    }
    Ok(())
}

pub(super) const ANY_ORIGIN: Caveat = Caveat {
    word: "cors-credentials",
    meaning: "ingress-nginx answers any origin with *, to which browsers send no cookies; a Gateway may name the \
              origin, and so admit them: list cors.origins, or turn cors.credentials off",
    applies: |at| {
        at.nginx
            && flag(get(at.route, ENABLE)) == Flag::On
            && flag(get(at.route, CREDENTIALS)) != Flag::Off
            && get(at.route, ORIGINS).is_none_or(|origins| origins == "*")
    },
};
