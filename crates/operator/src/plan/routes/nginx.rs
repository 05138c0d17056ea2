//! The Nginx dialect: what a plain Ingress cannot say, as ingress-nginx's annotations and patterns.

use std::collections::BTreeSet;

use portico_api::{BackendProtocol, Dialect, PathType, PlainHttp, StringMap};

use crate::plan::{
    Problem,
    annotations::NGINX,
    resolve::{Group, Match, Member, Path},
};

/// Follows a prefix, and captures the slash and the rest.
const PREFIX_TAIL: &str = "(/|$)(.*)";
/// Follows an exact path. The longest pattern is tried first, so this one is longer than a prefix's.
const EXACT_TAIL: &str = "(?:$)(.*)$";

pub(super) fn check_plain(member: &Member) -> Result<(), Problem> {
    let message =
        "a plain Ingress cannot say this; set the class's ingress.dialect to Nginx, or use another API";
    if let Some(path) = member.paths.iter().find(|path| path.rewrite.is_some()) {
        return Err(Problem::unsupported(format_args!("{}.rewrite", path.field), message));
    }
    let extras = [
        ("protocol", member.protocol != BackendProtocol::Http),
        ("timeout", member.timeout.is_some()),
        ("tls.http", member.tls.as_ref().is_some_and(|tls| tls.http.is_some())),
    ];
    extras
        .into_iter()
        .find(|(_, used)| *used)
        .map_or(Ok(()), |(field, _)| Err(member.unsupported(field, message)))
}

fn set(annotations: &mut StringMap, name: &str, value: impl Into<String>) {
    annotations.insert([NGINX, name].concat(), value.into());
}

pub(super) fn member_annotations(member: &Member) -> Result<StringMap, Problem> {
    let mut annotations = StringMap::new();
    match member.protocol {
        BackendProtocol::Https => set(&mut annotations, "backend-protocol", "HTTPS"),
        BackendProtocol::Grpc => set(&mut annotations, "backend-protocol", "GRPC"),
        _ => {}
    }
    if let Some(timeout) = member.timeout {
        if timeout.is_zero() {
            return Err(member.unsupported("timeout", "nginx cannot turn its timeout off; give a long one"));
        }
        let seconds = timeout.as_millis().div_ceil(1000).to_string();
        set(&mut annotations, "proxy-read-timeout", &seconds);
        set(&mut annotations, "proxy-send-timeout", seconds);
    }
    match member.tls.as_ref().and_then(|tls| tls.http) {
        Some(PlainHttp::Allow) => set(&mut annotations, "ssl-redirect", "false"),
        Some(_) => {
            set(&mut annotations, "ssl-redirect", "true");
            set(&mut annotations, "force-ssl-redirect", "true");
        }
        None => {}
    }
    Ok(annotations)
}

/// Once one path of a host is rewritten, ingress-nginx reads all of that host's paths as patterns.
pub(super) fn rewritten_hosts(group: &Group<'_>) -> BTreeSet<String> {
    let rewrites = |member: &&Member| member.paths.iter().any(|path| path.rewrite.is_some());
    let own = group.members.iter().filter(rewrites).flat_map(|member| &member.hosts);
    let routes = group.subject.exposure.spec.routes.iter();
    let siblings =
        routes.filter(|route| route.paths.iter().any(|path| path.rewrite.is_some())).flat_map(|route| {
            let templated = route.hosts.is_empty().then(|| group.class.templated_host(&group.subject.key));
            route.hosts.iter().cloned().chain(templated.flatten())
        });
    let nginx =
        group.class.spec.ingress.as_ref().is_some_and(|settings| settings.dialect == Some(Dialect::Nginx));
    // A route that sets these itself means its paths as patterns.
    let raw = group.annotations.ingress.iter().flat_map(StringMap::keys);
    let raw = raw
        .filter_map(|key| key.strip_prefix(NGINX))
        .any(|name| name == "use-regex" || name == "rewrite-target");
    own.cloned().chain(siblings).filter(|_| nginx && !raw).collect()
}

/// The path as the Ingress has it, adding what it needs to `annotations`.
pub(super) fn nginx_path(
    path: &Path,
    host_is_rewritten: bool,
    annotations: &mut StringMap,
) -> Result<(String, PathType), Problem> {
    if path.rewrite.as_ref().is_some_and(|rewrite| rewrite.contains(['%', '@', '+', ',', '='])) {
        let message = "ingress-nginx ignores a rewrite with any of %@+,= in it; leave them out";
        return Err(Problem::unsupported(format_args!("{}.rewrite", path.field), message));
    }
    let pattern = match (path.meaning(), path.new_prefix()) {
        (None, Some(_)) => {
            let message = "only a Prefix or Exact path can be rewritten; change its type";
            return Err(Problem::unsupported(format_args!("{}.rewrite", path.field), message));
        }
        (Some(Match::Prefix("")), None) => None,
        (_, None) if !host_is_rewritten => None,
        (None, None) => Some(escape(&path.path)),
        (Some(Match::Exact(exact)), _) => Some(escape(exact) + EXACT_TAIL),
        (Some(Match::Prefix("")), Some(_)) => Some("/(.*)".to_owned()),
        (Some(Match::Prefix(prefix)), _) => Some(escape(prefix) + PREFIX_TAIL),
    };
    let Some(pattern) = pattern else { return Ok((path.path.clone(), path.type_)) };
    set(annotations, "use-regex", "true");
    let target = match (path.meaning(), path.new_prefix()) {
        (Some(Match::Prefix("")), Some(new)) => Some(format!("{new}/$1")),
        (Some(Match::Prefix(_)), Some("")) => Some("/$2".to_owned()),
        (Some(Match::Prefix(_)), Some(new)) => Some(format!("{new}$1$2")),
        _ => path.rewrite.clone(),
    };
    if let Some(target) = target {
        set(annotations, "rewrite-target", target);
    }
    Ok((pattern, PathType::ImplementationSpecific))
}

fn escape(text: &str) -> String {
    text.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
