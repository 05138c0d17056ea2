//! The choice between a Service and its canary, and the sticky cookie, which ingress-nginx has in Lua.

use anyhow::Result;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::headers_more::LUA_ADD;
use super::shared::{Shared, digest, header_variable, without_variables};
use super::syntax::Block;
use super::{Context, NOWHERE};
use crate::nginx::annotations::balancing::{Canary, Sticky};
use crate::nginx::layout::locations::Location;
use crate::nginx::layout::upstreams::Upstream;

const MAIN: &str = "main";
const CANARY: &str = "canary";
/// Holds one of those two.
const SIDE: &str = "$bed_side";

/// Adds what the choice needs to a location, and returns the address to pass its requests to, or a variable for it.
pub(super) fn choose(
    block: &mut Block,
    host: &str,
    location: &Location,
    context: &Context,
    shared: &mut Shared,
) -> Result<String> {
    let find = |name: &str| {
        let upstream = context.layout.upstreams.get(name)?;
        Some(Side { name: name.into(), address: upstream.address?.to_string(), upstream })
    };
    let Some(main) = find(&location.upstream) else {
        return Ok(NOWHERE.into());
    };
    let main_cookie = main.set_cookie(host, location, context.started, shared)?;
    let (address, cookie) = match main.upstream.alternative.as_deref().and_then(find) {
        None => (main.address, main_cookie),
        Some(canary) => {
            let by_rules =
                canary.upstream.canary.as_ref().map_or(MAIN.into(), |rules| by_rules(rules, shared));
            let side = canary.unless_stuck(CANARY, by_rules, shared);
            block.add("set", &[SIDE, &main.unless_stuck(MAIN, side, shared)]);
            let canary_cookie = canary.set_cookie(host, location, context.started, shared)?;
            (
                shared.map(SIDE, &[(CANARY, &canary.address)], &main.address),
                shared.map(SIDE, &[(CANARY, &canary_cookie)], &main_cookie),
            )
        }
    };
    if !cookie.is_empty() {
        // Only a request that is passed on gets one.
        block.add(LUA_ADD, &["Set-Cookie", &shared.map("$upstream_addr", &[("", "")], &cookie)]);
    }
    Ok(address)
}

struct Side<'a> {
    name: String,
    address: String,
    upstream: &'a Upstream,
}

impl Side<'_> {
    /// It names an endpoint and a Service. There is only one endpoint, so it never varies.
    fn cookie_value(&self) -> String {
        format!("1|{}", digest(&self.name))
    }

    /// A variable that is `stuck` for a client with this side's cookie.
    fn unless_stuck(&self, stuck: &str, otherwise: String, shared: &mut Shared) -> String {
        match &self.upstream.sticky {
            Some(sticky) => {
                let sent = cookie(&sticky.name, shared);
                shared.map(&sent, &[(self.cookie_value(), stuck)], &otherwise)
            }
            None => otherwise,
        }
    }

    /// A variable for its `Set-Cookie`, or nothing.
    fn set_cookie(
        &self,
        host: &str,
        location: &Location,
        now: Timestamp,
        shared: &mut Shared,
    ) -> Result<String> {
        let is_wanted = self.upstream.sticky_paths.contains(&(host.into(), location.written_path.clone()));
        let (Some(sticky), true) = (&self.upstream.sticky, is_wanted) else {
            return Ok(String::new());
        };
        let secure = if sticky.always_secure {
            "; Secure".into()
        } else {
            shared.map("$https", &[("on", "; Secure")], "")
        };
        let header = format!(
            "{}={}{}; Path={}{secure}; HttpOnly{}",
            sticky.name,
            self.cookie_value(),
            scope(sticky, now)?,
            without_variables(sticky.path.as_ref().unwrap_or(&location.written_path)),
            sticky.same_site.as_ref().map(|mode| format!("; SameSite={mode}")).unwrap_or_default(),
        );
        // Any value picks the one endpoint, so a client that has the cookie gets no new one.
        let sent = cookie(&sticky.name, shared);
        Ok(shared.map(&sent, &[("", header)], ""))
    }
}

fn scope(sticky: &Sticky, now: Timestamp) -> Result<String> {
    let expiry =
        sticky.expires.map(|seconds| now.checked_add(SignedDuration::from_secs(seconds))).transpose()?;
    let attributes = [
        expiry.map(|time| format!("; Expires={}", time.strftime("%a, %d-%b-%y %H:%M:%S GMT"))),
        sticky.max_age.map(|seconds| format!("; Max-Age={seconds}")),
        sticky.domain.as_ref().map(|domain| format!("; Domain={domain}")),
    ];
    Ok(attributes.into_iter().flatten().collect())
}

/// The header decides first, then the cookie, then chance.
fn by_rules(canary: &Canary, shared: &mut Shared) -> String {
    let always_or_never = [("~^always$", CANARY), ("~^never$", MAIN)];
    let mut side = match canary.weight {
        ..=0 => MAIN.into(),
        weight if weight >= canary.total => CANARY.into(),
        weight => {
            let hundredths = (i128::from(weight) * 10_000 / i128::from(canary.total)).max(1);
            let mut split = Block::of(&format!("{}.{:02}%", hundredths / 100, hundredths % 100), &[CANARY]);
            split.add("*", &[MAIN]);
            shared.variable("split_clients", "$request_id", split)
        }
    };
    if let Some(name) = &canary.cookie {
        let sent = cookie(name, shared);
        side = shared.map(&sent, &always_or_never, &side);
    }
    let Some(header) = &canary.header else { return side };
    let header = header_variable("http", header);
    match (&canary.header_value, &canary.header_pattern) {
        (Some(value), _) => shared.map(&header, &[(format!(r"~^\Q{value}\E$"), CANARY)], &side),
        (None, Some(pattern)) => shared.map(&header, &[(format!("~(?:{pattern})"), CANARY)], &side),
        (None, None) => shared.map(&header, &always_or_never, &side),
    }
}

/// A variable for a cookie's value.
fn cookie(name: &str, shared: &mut Shared) -> String {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return format!("$cookie_{name}");
    }
    // No other name can be part of a variable's.
    shared.map("$http_cookie", &[(format!(r"~(?:^|; *)\Q{name}\E=(?<bed_cookie>[^;]*)"), "$bed_cookie")], "")
}
