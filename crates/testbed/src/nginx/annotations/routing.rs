//! Rewrites and redirects.

use std::ops::RangeInclusive;

use super::reader::{Flaw, Found, Reader};
use crate::nginx::catalogue::{is_match, parse_bool};

#[derive(Clone, Debug, Default)]
pub(crate) struct Rewrite {
    pub(crate) target: Option<String>,
    pub(crate) use_regex: bool,
    pub(crate) app_root: Option<String>,
    pub(crate) upgrade: Upgrade,
    pub(crate) keeps_final_slash: bool,
}

/// When plain HTTP is redirected to HTTPS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Upgrade {
    #[default]
    Never,
    WithCertificate,
    Always,
}

impl Rewrite {
    pub(super) fn read(reader: &Reader) -> Self {
        let defaults = &reader.settings.defaults;
        let upgrade = if reader.flag("force-ssl-redirect").unwrap_or(defaults.force_ssl_redirect) {
            Upgrade::Always
        } else if reader.flag("ssl-redirect").unwrap_or(defaults.ssl_redirect) {
            Upgrade::WithCertificate
        } else {
            Upgrade::Never
        };
        Self {
            target: reader.text("rewrite-target"),
            use_regex: reader.flag("use-regex").unwrap_or(false),
            app_root: reader.text("app-root").filter(|root| root.starts_with('/')),
            upgrade,
            keeps_final_slash: reader.flag("preserve-trailing-slash").unwrap_or(defaults.keeps_final_slash),
        }
    }

    /// A target that is the path itself does not count.
    pub(crate) fn target_for(&self, path: &str) -> Option<&str> {
        self.target.as_deref().filter(|target| *target != path)
    }

    pub(crate) fn makes_pattern_of(&self, path: &str) -> bool {
        self.use_regex || self.target_for(path).is_some()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Redirect {
    /// The status and the URL.
    pub(crate) to: Option<(i64, String)>,
    pub(crate) www: bool,
    pub(crate) relative: bool,
}

impl Redirect {
    pub(super) fn read(reader: &Reader) -> Result<Self, Flaw> {
        let flag = |name| Ok(value(reader, name)?.as_deref().and_then(parse_bool).unwrap_or(false));
        let (www, relative) = (flag("from-to-www-redirect")?, flag("relative-redirects")?);
        if let Some(url) = value(reader, "temporal-redirect")? {
            let code = status(reader, "temporal-redirect-code", 300..=307)?.unwrap_or(302);
            if !is_match("(?i)^http[a-z0-9.-]*:", &url) {
                return Err(Flaw::Ignored);
            }
            return Ok(Self { to: Some((code, url)), www, relative });
        }
        let url = value(reader, "permanent-redirect")?;
        let code = status(reader, "permanent-redirect-code", 300..=308)?.unwrap_or(301);
        Ok(Self { to: url.map(|url| (code, url)), www, relative })
    }
}

/// One empty annotation of this group turns all of it off.
fn value(reader: &Reader, name: &'static str) -> Result<Option<String>, Flaw> {
    if reader.find(name) == Found::Empty { Err(Flaw::Ignored) } else { reader.strict(name) }
}

fn status(reader: &Reader, name: &'static str, range: RangeInclusive<i64>) -> Result<Option<i64>, Flaw> {
    Ok(value(reader, name)?.and_then(|text| text.parse().ok()).filter(|code| range.contains(code)))
}
