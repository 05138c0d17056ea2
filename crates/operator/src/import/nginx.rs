//! The annotations of ingress-nginx that have a portable meaning, as fields.

use portico_api::{BackendProtocol, Duration, PathType, PlainHttp};

use super::routing::{Routing, Rule};

pub(super) const PREFIX: &str = "nginx.ingress.kubernetes.io/";

/// What a route says in place of annotations.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Fields {
    pub(super) protocol: BackendProtocol,
    pub(super) timeout: Option<Duration>,
    pub(super) http: Option<PlainHttp>,
}

/// Removes each annotation whose whole meaning a field can carry. Two routings that ingress-nginx serves
/// alike come out the same.
pub(super) fn lift(routing: &mut Routing) -> Fields {
    lift_rewrite(routing);
    Fields { protocol: lift_protocol(routing), timeout: lift_timeout(routing), http: lift_redirect(routing) }
}

pub(super) fn annotation<'a>(routing: &'a Routing, name: &str) -> Option<&'a str> {
    routing.annotations.get(&format!("{PREFIX}{name}")).map(String::as_str)
}

/// Whether it makes ingress-nginx read every path of its hosts as a regular expression.
pub(super) fn uses_regex(routing: &Routing) -> bool {
    flag(routing, "use-regex") == Flag::On
        || annotation(routing, "rewrite-target")
            .is_some_and(|target| !target.is_empty() && routing.rules().any(|rule| rule.path != target))
}

#[derive(Clone, Copy, PartialEq)]
enum Flag {
    Absent,
    On,
    Off,
    Unreadable,
}

/// As Go's `strconv.ParseBool` reads it.
fn flag(routing: &Routing, name: &str) -> Flag {
    match annotation(routing, name) {
        None => Flag::Absent,
        Some("1" | "t" | "T" | "true" | "True" | "TRUE") => Flag::On,
        Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Flag::Off,
        Some(_) => Flag::Unreadable,
    }
}

fn remove(routing: &mut Routing, names: &[&str]) {
    for name in names {
        routing.annotations.remove(&format!("{PREFIX}{name}"));
    }
}

fn lift_protocol(routing: &mut Routing) -> BackendProtocol {
    let protocol = match annotation(routing, "backend-protocol").map(str::to_uppercase).as_deref() {
        Some("HTTP") => BackendProtocol::Http,
        Some("HTTPS") => BackendProtocol::Https,
        Some("GRPC") => BackendProtocol::Grpc,
        _ => return BackendProtocol::Http,
    };
    remove(routing, &["backend-protocol"]);
    protocol
}

fn lift_timeout(routing: &mut Routing) -> Option<Duration> {
    const NAMES: [&str; 2] = ["proxy-read-timeout", "proxy-send-timeout"];
    let [read, send] = NAMES.map(|name| annotation(routing, name)?.parse::<u32>().ok());
    let timeout = format!("{}s", read.filter(|seconds| *seconds > 0 && read == send)?).parse().ok()?;
    remove(routing, &NAMES);
    Some(timeout)
}

/// The field is part of `tls`, so it can speak only for hosts that have a certificate.
fn lift_redirect(routing: &mut Routing) -> Option<PlainHttp> {
    const NAMES: [&str; 2] = ["ssl-redirect", "force-ssl-redirect"];
    if routing.sites.iter().any(|site| site.certificate.is_none()) {
        return None;
    }
    let http = match NAMES.map(|name| flag(routing, name)) {
        [Flag::On, Flag::On | Flag::Absent] | [Flag::Absent, Flag::On] => PlainHttp::Redirect,
        [Flag::Off, Flag::Absent] => PlainHttp::Allow,
        _ => return None,
    };
    remove(routing, &NAMES);
    Some(http)
}

/// The annotation applies to every path, so all of them must have the usual form.
fn lift_rewrite(routing: &mut Routing) -> Option<()> {
    let target = annotation(routing, "rewrite-target")?;
    let (new, prefix): (_, fn(&Rule) -> Option<String>) = match target.strip_suffix("/$1") {
        Some(new) => (new, root),
        None if target == "/$2" => ("", prefix),
        None => (target.strip_suffix("$1$2").filter(|new| !new.is_empty())?, prefix),
    };
    let rewrite = if new.is_empty() { "/" } else { Some(new).filter(|new| is_literal(new))? }.to_owned();
    let plain = routing.rules().all(|rule| prefix(rule).is_some());
    if !plain
        || routing.default_backend.is_some()
        || !matches!(flag(routing, "use-regex"), Flag::On | Flag::Absent)
    {
        return None;
    }
    for rule in routing.sites.iter_mut().flat_map(|site| &mut site.rules) {
        rule.path = prefix(rule)?;
        rule.type_ = PathType::Prefix;
        rule.rewrite = Some(rewrite.clone());
    }
    remove(routing, &["rewrite-target", "use-regex"]);
    Some(())
}

fn root(rule: &Rule) -> Option<String> {
    (rule.path == "/(.*)" && rule.type_ != PathType::Exact).then(|| "/".to_owned())
}

/// The prefix that a path such as `/shop(/|$)(.*)` stands for. A bare dot matches any character.
fn prefix(rule: &Rule) -> Option<String> {
    let pattern = rule.path.strip_suffix("(/|$)(.*)")?;
    let prefix = pattern.replace(r"\.", ".");
    (is_literal(&prefix) && prefix.replace('.', r"\.") == pattern && rule.type_ != PathType::Exact)
        .then_some(prefix)
}

fn is_literal(path: &str) -> bool {
    path.starts_with('/')
        && !path.ends_with('/')
        && path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte))
}
