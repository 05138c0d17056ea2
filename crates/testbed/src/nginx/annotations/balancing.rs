//! Canaries and sticky cookies.

use super::reader::Reader;

#[derive(Clone, Debug)]
pub(crate) struct Canary {
    pub(crate) header: Option<String>,
    pub(crate) header_value: Option<String>,
    pub(crate) header_pattern: Option<String>,
    pub(crate) cookie: Option<String>,
    pub(crate) weight: i64,
    pub(crate) total: i64,
    /// Whether it takes on the sticky cookie of the Service that it stands beside.
    pub(crate) follows_affinity: bool,
}

impl Canary {
    pub(super) fn read(reader: &Reader) -> Option<Self> {
        if reader.flag("canary") != Some(true) {
            return None;
        }
        Some(Self {
            header: reader.text("canary-by-header"),
            header_value: reader.text("canary-by-header-value"),
            header_pattern: reader.text("canary-by-header-pattern"),
            cookie: reader.text("canary-by-cookie"),
            weight: reader.number("canary-weight").unwrap_or(0),
            total: reader.number("canary-weight-total").unwrap_or(100).max(100),
            follows_affinity: reader.text("affinity-canary-behavior").as_deref() != Some("legacy"),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Sticky {
    pub(crate) name: String,
    pub(crate) expires: Option<i64>,
    pub(crate) max_age: Option<i64>,
    pub(crate) domain: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) same_site: Option<String>,
    /// Otherwise it is `Secure` over HTTPS only.
    pub(crate) always_secure: bool,
}

impl Sticky {
    pub(super) fn read(reader: &Reader) -> Option<Self> {
        reader.text("affinity")?;
        Some(Self {
            name: reader.text("session-cookie-name").unwrap_or_else(|| "INGRESSCOOKIE".into()),
            expires: reader.number("session-cookie-expires"),
            max_age: reader.number("session-cookie-max-age"),
            domain: reader.text("session-cookie-domain"),
            path: reader.text("session-cookie-path"),
            same_site: reader.text("session-cookie-samesite"),
            always_secure: reader.flag("session-cookie-secure").unwrap_or(false),
        })
    }
}
