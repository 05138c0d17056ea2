//! An answer's body, and the part of it that two proxies can be expected to agree on.

use bytes::Bytes;
use serde_json::Value;

/// The starts of the request headers that each proxy fills in for itself. Some backends repeat them.
const OF_THE_PROXY: [&str; 12] = [
    "accept-encoding",
    "connection",
    "content-length",
    "forwarded",
    "x-auth-request-redirect",
    "x-envoy-",
    "x-forwarded-",
    "x-original-",
    "x-real-ip",
    "x-replaced-path",
    "x-request-id",
    "x-scheme",
];
const UUID: &[u8; 36] = b"00000000-0000-0000-0000-000000000000";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Body {
    Whole(Bytes),
    /// The connection ended before the body did.
    Cut,
    /// It was still coming when the time or the room for it ran out.
    #[default]
    Unfinished,
}

impl Body {
    pub(super) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Whole(bytes) => Some(bytes),
            Self::Cut | Self::Unfinished => None,
        }
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        self.bytes().is_some_and(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }

    /// Whether both are whole, and the same but for ids and what they repeat of the proxy's own headers.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.bytes()
            .zip(other.bytes())
            .is_some_and(|(one, other)| one == other || essence(one) == essence(other))
    }
}

/// A request's id. ingress-nginx keeps a client's, and this shape can be found again in a body.
pub(super) fn request_id() -> String {
    UUID.iter().map(|place| if *place == b'-' { '-' } else { fastrand::digit(16) }).collect()
}

fn essence(body: &[u8]) -> Vec<u8> {
    let mut body = body.to_vec();
    for start in 0..body.len().saturating_sub(UUID.len() - 1) {
        let window = &mut body[start..start + UUID.len()];
        let fits =
            |(byte, place): (&u8, &u8)| if *place == b'-' { byte == place } else { byte.is_ascii_hexdigit() };
        if window.iter().zip(UUID).all(fits) {
            window.copy_from_slice(UUID);
        }
    }
    if let Ok(mut json) = serde_json::from_slice::<Value>(&body) {
        drop_proxy_headers(&mut json);
        return json.to_string().into_bytes();
    }
    let lines = body.split_inclusive(|byte| *byte == b'\n');
    let names_one = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        line.split_once([':', '=']).is_some_and(|(name, _)| is_of_the_proxy(name.trim()))
    };
    lines.filter(|line| !names_one(line)).flatten().copied().collect()
}

fn drop_proxy_headers(json: &mut Value) {
    match json {
        Value::Object(fields) => {
            fields.retain(|name, _| !is_of_the_proxy(name));
            fields.values_mut().for_each(drop_proxy_headers);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_proxy_headers),
        _ => {}
    }
}

fn is_of_the_proxy(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    OF_THE_PROXY
        .iter()
        .any(|start| if start.ends_with('-') { name.starts_with(start) } else { name == *start })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_repeated_proxy_headers_do_not_count_and_all_else_does() {
        let page = |text: &str| format!("<p>{text}: {}</p>", request_id());
        for (one, other, is_like) in [
            (&*page("a"), &*page("a"), true),
            (&page("a"), &page("b"), false),
            (
                r#"{"a": 1, "headers": {"X-Scheme": "http"}}"#,
                r#"{"a": 1, "headers": {"X-Forwarded-Server": "b"}}"#,
                true,
            ),
            (r#"{"a": 1, "headers": {"X-Scheme": "http"}}"#, r#"{"a": 2, "headers": {}}"#, false),
            (r#"{"headers": {"X-User": "ann"}}"#, r#"{"headers": {}}"#, false),
            ("GET /\nX-Real-Ip: a\r\n", "GET /\nX-Forwarded-Port: 80\r\n", true),
            ("GET /a\nX-Real-Ip: a\n", "GET /b\n", false),
        ] {
            let [one, other] = [one, other].map(|text| Body::Whole(text.to_owned().into()));
            assert_eq!(one.is_like(&other), is_like, "{one:?} {other:?}");
        }
    }
}
