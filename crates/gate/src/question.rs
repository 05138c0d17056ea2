//! The request that ingress-nginx would send to the auth service.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri, header};
use http_body_util::Empty;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::{
    fault::Fault,
    headers::{REDIRECT, is_about_the_connection, is_told_by_proxies},
    login::{AuthUrl, Login},
    template::Values,
    visit::Visit,
};

/// On each of the gate's own requests. One that comes back has gone round.
pub(crate) const MARK: &str = "x-portico-gate";

/// nginx asks at a path of its own where the URL has none. The service may well answer `/` with 200 for everyone.
const NO_PATH: &str = "/_external-auth-Lw-Prefix";

/// What may not be in a request's target. After a `#`, the rest of the auth URL would be lost.
const NOT_IN_A_TARGET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');

const ALWAYS: [(&str, &str); 6] = [
    ("x-request-id", "$req_id"),
    ("x-original-url", "$scheme://$http_host$request_uri"),
    ("x-original-method", "$request_method"),
    ("x-sent-from", "nginx-ingress-controller"),
    ("x-real-ip", "$remote_addr"),
    ("x-forwarded-for", "$remote_addr"),
];
const WITH_A_METHOD: [(&str, &str); 2] = [("x-original-uri", "$request_uri"), ("x-scheme", "$scheme")];

/// Where to ask, and the Host header for that.
pub(crate) fn destination(login: &Login, visit: &Visit) -> Result<(Uri, String), Fault> {
    let url = AuthUrl::parse(&login.url).ok_or(Fault::Settings)?;
    let mut host = url.name.to_owned();
    if url.follows_the_request {
        // Under a wildcard, a client would choose the server.
        if !login.hosts.contains(&visit.host) {
            return Err(Fault::Host);
        }
        host.push_str(&visit.host);
    }
    Ok((uri(url, &host, Values { visit, answer: &HeaderMap::new() })?, host))
}

pub(crate) fn question(login: &Login, visit: &Visit) -> Result<Request<Empty<Bytes>>, Fault> {
    let (values, (uri, host)) = (Values { visit, answer: &HeaderMap::new() }, destination(login, visit)?);
    let mut request = Request::new(Empty::new());
    *request.uri_mut() = uri;
    if let Some(method) = &login.method {
        *request.method_mut() = Method::try_from(method.as_str()).map_err(|_| Fault::Settings)?;
    }
    *request.headers_mut() = headers(login, values)?;
    // ingress-nginx leaves the port out.
    request.headers_mut().insert(header::HOST, host.try_into().map_err(|_| Fault::Settings)?);
    Ok(request)
}

fn uri(url: AuthUrl<'_>, host: &str, values: Values<'_>) -> Result<Uri, Fault> {
    let target = values.fill(url.target)?;
    let start = match target.first() {
        None => NO_PATH,
        Some(b'/') => "",
        Some(_) => "/",
    };
    let port = url.port.map(|port| format!(":{port}")).unwrap_or_default();
    let text = format!("{}://{host}{port}{start}{}", url.scheme, percent_encode(&target, NOT_IN_A_TARGET));
    text.try_into().map_err(|_| Fault::Request)
}

fn headers(login: &Login, values: Values<'_>) -> Result<HeaderMap, Fault> {
    let mut set = ALWAYS.to_vec();
    set.push((REDIRECT, login.request_redirect.as_deref().unwrap_or("$request_uri")));
    if login.method.is_some() {
        set.extend(WITH_A_METHOD);
    }
    set.extend(login.to_service.iter().map(|(name, template)| (name.as_str(), template.as_str())));

    let mut headers = HeaderMap::with_capacity(values.visit.headers.len() + set.len() + 2);
    for (name, template) in &set {
        if let Some(value) = values.header(template)? {
            headers.append(HeaderName::try_from(*name).map_err(|_| Fault::Settings)?, value);
        }
    }
    for (name, value) in &values.visit.headers {
        let given = name.as_str();
        let respelt = given.contains('_').then(|| given.replace('_', "-"));
        let text = respelt.as_deref().unwrap_or(given);
        let is_replaced = set.iter().any(|(set, _)| crate::template::is_same_name(set, text));
        if !(is_replaced || is_about_the_connection(text) || is_told_by_proxies(text)) {
            headers.append(name, value.clone());
        }
    }
    headers.insert(MARK, HeaderValue::from_static("1"));
    Ok(headers)
}
