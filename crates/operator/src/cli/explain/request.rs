//! A request, from arguments like curl's. No URL parser sees it, since one would clean the path.

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderName, HeaderValue, Method};
use percent_encoding::{CONTROLS, percent_decode_str, utf8_percent_encode};
use portico_translate::host::{Request, Scheme};

pub(super) struct Asked {
    pub(super) request: Request,
    /// What of the arguments takes no part in the answer.
    pub(super) notes: Vec<String>,
}

pub(super) fn parse(url: &str, method: &str, headers: &[String]) -> Result<Asked> {
    ensure!(Method::try_from(method).is_ok(), "{method:?} is not a method; give one such as POST");
    ensure!(
        method == method.to_ascii_uppercase(),
        "methods are in upper case; give {}",
        method.to_ascii_uppercase()
    );
    let mut asked = parse_url(url).with_context(|| format!("cannot use the URL {url:?}"))?;
    method.clone_into(&mut asked.request.method);
    for header in headers {
        let Some((name, value)) = parse_header(header)? else { continue };
        if name.eq_ignore_ascii_case("host") {
            let (host, _) = split_port(value).with_context(|| format!("cannot use the header {header:?}"))?;
            if asked.request.scheme == Scheme::Https && host != asked.request.host {
                asked.notes.push("the Host header is taken for the TLS server name too".into());
            }
            host.clone_into(&mut asked.request.host);
        } else {
            asked.request.headers.push((name.to_owned(), value.to_owned()));
        }
    }
    Ok(asked)
}

fn parse_url(url: &str) -> Result<Asked> {
    ensure!(
        !url.contains(|c: char| c == ' ' || c.is_control()),
        "it has a space or a control character; write that as an escape, such as %20"
    );
    let sent = url.split('#').next().unwrap_or_default();
    let (scheme, rest) = match sent.split_once("://") {
        Some((name, rest)) if !name.contains(['/', '?']) => {
            let scheme = Scheme::ALL.into_iter().find(|scheme| scheme.name().eq_ignore_ascii_case(name));
            (scheme.context("its scheme must be http or https")?, rest)
        }
        _ => (Scheme::Http, sent),
    };
    let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (user, authority) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (host, port) = split_port(authority)?;
    let mut request = Request::get(scheme, host, &utf8_percent_encode(target, CONTROLS).to_string());
    if !user.is_empty() {
        let pair = if user.contains(':') { user.to_owned() } else { format!("{user}:") };
        let encoded = STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
        request.headers.push(("Authorization".into(), format!("Basic {encoded}")));
    }
    let other_port = port.filter(|port| *port != scheme.default_port());
    let note = other_port.map(|port| format!("port {port} is taken for the proxies' {} port", scheme.name()));
    Ok(Asked { request, notes: Vec::from_iter(note) })
}

fn split_port(authority: &str) -> Result<(&str, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, port),
        _ => (authority, ""),
    };
    let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_an_address = bracketed.is_some_and(|address| address.parse::<std::net::Ipv6Addr>().is_ok());
    let is_a_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    if host.is_empty() {
        bail!("it has no host; give one as in https://shop.example.com/cart");
    } else if host.contains('*') {
        bail!("no request is for a wildcard; give a name below it");
    } else if !is_a_name && !is_an_address {
        bail!("a host has only ASCII letters, digits, dots, hyphens and underscores; give others as xn--");
    }
    if port.is_empty() {
        return Ok((host, None));
    }
    let port = port.parse().ok().filter(|port| *port > 0).context("a port is a number from 1 to 65535")?;
    Ok((host, Some(port)))
}

/// As for curl, `Name:` is no header, and `Name;` an empty one.
fn parse_header(header: &str) -> Result<Option<(&str, &str)>> {
    let (name, value) = match (header.split_once(':'), header.strip_suffix(';')) {
        (Some((name, value)), _) => {
            (name, Some(value.trim_matches([' ', '\t'])).filter(|value| !value.is_empty()))
        }
        (None, Some(name)) => (name, Some("")),
        (None, None) => bail!("{header:?} is not a header; give one as in 'Cookie: beta=on'"),
    };
    ensure!(HeaderName::try_from(name).is_ok(), "{name:?} is not a header's name");
    ensure!(
        HeaderValue::from_bytes(value.unwrap_or_default().as_bytes()).is_ok(),
        "the header {name} has a control character"
    );
    Ok(value.map(|value| (name, value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_what_curl_would_send_with_the_path_as_it_is() {
        for (url, headers, expected) in [
            ("a.test", &[][..], "http://a.test/"),
            ("a.test?to=http://b.test/", &[], "http://a.test/?to=http://b.test/"),
            ("HTTPS://A.test.:8443//x/../%2f?q#f", &[], "https://A.test.//x/../%2f?q"),
            ("http://[::1]/é", &[], "http://[::1]/%C3%A9"),
            ("http://a:b@a.test/@", &[], "http://a.test/@ with Authorization: Basic YTpi"),
            (
                "192.0.2.1:80/",
                &["host: a.test:80", "A:  b:c ", "B:", "C;"],
                "http://a.test/ with A: b:c with C: ",
            ),
        ] {
            let headers: Vec<_> = headers.iter().map(ToString::to_string).collect();
            assert_eq!(parse(url, "GET", &headers).unwrap().request.to_string(), format!("GET {expected}"));
        }
    }
}
