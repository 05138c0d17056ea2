//! Gateway API. Defaults are spelt out, so that what we write reads the same under every version's CRDs.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{ANY_HOST, BackendProtocol, GatewaySettings, Reason, RouteApi, StringMap};
use portico_kit::stable_hash;

use super::gateway_types::{
    BackendRef, BackendTlsPolicy, Filter, Listener, ListenerSet, ListenerTls, LocalRef, MethodMatch,
    ParentRef, PathMatch, PathModifier, Redirect, Rewrite, RouteMatch, RouteSpec, Rule, Timeouts, Validation,
};
use crate::plan::{
    Child, ChildKind, Lookup, Problem,
    child::{Content, derived_name},
    resolve::{Group, Match, Member, Path, rooted},
};

const MAX_HOSTNAMES: usize = 16;
const MAX_RULES: usize = 16;
const MAX_LISTENERS: usize = 64;
const MAX_POLICY_TARGETS: usize = 16;

pub(super) fn express(group: &Group<'_>, settings: &GatewaySettings) -> Result<Vec<Child>, Problem> {
    let mut planner = Planner { group, settings, children: Vec::new(), listener_sets: BTreeMap::new() };
    planner.add_backend_tls()?;
    planner.add_listener_sets()?;
    for (index, member) in group.members.iter().enumerate() {
        planner.add_routes(index, member)?;
    }
    Ok(planner.children)
}

struct Planner<'a> {
    group: &'a Group<'a>,
    settings: &'a GatewaySettings,
    children: Vec<Child>,
    /// The ListenerSet of each host that has its own certificate.
    listener_sets: BTreeMap<&'a str, String>,
}

impl<'a> Planner<'a> {
    /// The first object of each kind has the route's own name.
    fn add(
        &mut self,
        kind: ChildKind,
        role: &str,
        identity: &str,
        content: Content<impl serde::Serialize>,
    ) -> Result<String, Problem> {
        let group = self.group;
        let first = role.is_empty() && self.children.iter().all(|child| child.kind != kind);
        let name = if first { group.name.to_owned() } else { derived_name(group.name, role, identity) };
        let annotations = if kind.carries_traffic() {
            group.annotations_for(RouteApi::Gateway, StringMap::new())
        } else {
            StringMap::new()
        };
        self.children.push(group.child(kind, &name, annotations, content)?);
        Ok(name)
    }

    fn gateway(&self, listener: Option<&String>) -> ParentRef {
        let namespace = self.settings.namespace.as_deref().unwrap_or(self.group.subject.key.namespace());
        ParentRef {
            section_name: listener.cloned(),
            ..ParentRef::new("Gateway", Some(namespace), &self.settings.name)
        }
    }

    fn own_secret(&self, member: &'a Member) -> Option<&'a str> {
        member.secret().filter(|_| !self.group.class.spec.shared_certificate)
    }

    fn add_listener_sets(&mut self) -> Result<(), Problem> {
        let mut secrets = BTreeMap::new();
        for member in &self.group.members {
            let Some(secret) = self.own_secret(member) else { continue };
            if self.group.subject.snapshot.support(ChildKind::ListenerSet) == crate::plan::Support::NotServed
            {
                let message = "a route's own certificate needs ListenerSet, from Gateway API 1.5; upgrade, or set the class's sharedCertificate";
                return Err(member.unsupported("tls.secretName", message));
            }
            if let Some(host) =
                member.hosts.iter().find(|host| *secrets.entry(host.as_str()).or_insert(secret) != secret)
            {
                return Err(member.unsupported(
                    "tls.secretName",
                    format_args!("an earlier route gives {host} another Secret; use one"),
                ));
            }
        }
        let secrets: Vec<_> = secrets.into_iter().collect();
        for (index, chunk) in secrets.chunks(MAX_LISTENERS).enumerate() {
            let listener = |(host, secret): &(&str, &str)| Listener {
                name: format!("https-{}", stable_hash(host, 8)),
                hostname: (*host != ANY_HOST).then(|| (*host).to_owned()),
                port: self.settings.https_port.unwrap_or(443),
                protocol: "HTTPS",
                tls: ListenerTls { mode: "Terminate", certificate_refs: [LocalRef::new("Secret", secret)] },
            };
            let spec = ListenerSet {
                parent_ref: self.gateway(None),
                listeners: chunk.iter().map(listener).collect(),
            };
            let name = self.add(ChildKind::ListenerSet, "", &index.to_string(), Content::Spec(spec))?;
            self.listener_sets.extend(chunk.iter().map(|(host, _)| (*host, name.clone())));
        }
        Ok(())
    }

    /// A gateway speaks TLS to a backend only if it can verify it, so the certificate must be ours.
    fn add_backend_tls(&mut self) -> Result<(), Problem> {
        let group = self.group;
        let mut ports = BTreeMap::<_, BTreeSet<_>>::new();
        for member in group.members.iter().filter(|member| member.protocol == BackendProtocol::Https) {
            for backend in member.paths.iter().map(|path| &path.backend) {
                if !backend.has_serving_cert {
                    let message = format_args!(
                        "a gateway must verify Service {}; give it a servingCert",
                        backend.service
                    );
                    return Err(member.unsupported("protocol", message));
                }
                ports
                    .entry(&backend.service)
                    .or_default()
                    .insert(backend.found.as_ref().and_then(|port| port.name.clone()));
            }
        }
        if ports.is_empty() {
            return Ok(());
        }
        let bundle = match group.subject.snapshot.service_ca() {
            Lookup::Found(bundle) => bundle,
            Lookup::Unknowable => "# The operator puts its service CA here.\n".to_owned(),
            Lookup::Absent => {
                return Err(Problem::new(Reason::Pending, group.field, "waiting for the service CA"));
            }
        };
        let ca =
            self.add(ChildKind::ConfigMap, "ca", "", Content::Data(BTreeMap::from([("ca.crt", bundle)])))?;
        for (service, ports) in ports {
            let target = |section_name| LocalRef { section_name, ..LocalRef::new("Service", service) };
            let targets: Vec<_> = ports.into_iter().map(target).collect();
            for (index, target_refs) in targets.chunks(MAX_POLICY_TARGETS).enumerate() {
                let hostname = format!("{service}.{}.svc", group.subject.key.namespace());
                let validation =
                    Validation { hostname, ca_certificate_refs: [LocalRef::new("ConfigMap", &ca)] };
                let spec = BackendTlsPolicy { target_refs, validation };
                self.add(
                    ChildKind::BackendTlsPolicy,
                    "",
                    &format!("{service} {index}"),
                    Content::Spec(spec),
                )?;
            }
        }
        Ok(())
    }

    fn add_routes(&mut self, index: usize, member: &'a Member) -> Result<(), Problem> {
        let grpc = member.protocol == BackendProtocol::Grpc;
        let kind = if grpc { ChildKind::GrpcRoute } else { ChildKind::HttpRoute };
        let rule = |path| if grpc { self.grpc_rule(member, path) } else { self.http_rule(member, path) };
        let rules = member.paths.iter().map(rule).collect::<Result<Vec<_>, _>>()?;
        let redirects = member
            .paths
            .iter()
            .filter(|_| member.redirects())
            .map(redirect_rule)
            .collect::<Result<Vec<_>, _>>()?;
        // With "*" among them the other hosts are covered, unless they need their own listeners.
        let any_host = member.hosts.iter().any(|host| host == ANY_HOST);
        let chunk_size = if any_host { member.hosts.len() } else { MAX_HOSTNAMES };
        for (host_part, hosts) in member.hosts.chunks(chunk_size).enumerate() {
            let hostnames = if any_host { &[] } else { hosts };
            let serving = (kind, "", self.parents(member, hosts)?, &rules);
            let redirecting = (
                ChildKind::HttpRoute,
                "redirect",
                vec![self.gateway(self.settings.http_listener.as_ref())],
                &redirects,
            );
            for (kind, role, parent_refs, rules) in [serving, redirecting] {
                for (rule_part, rules) in rules.chunks(MAX_RULES).enumerate() {
                    let spec = RouteSpec { parent_refs: &parent_refs, hostnames, rules };
                    self.add(kind, role, &format!("{index} {host_part} {rule_part}"), Content::Spec(spec))?;
                }
            }
        }
        Ok(())
    }

    fn parents(&self, member: &'a Member, hosts: &[String]) -> Result<Vec<ParentRef>, Problem> {
        let (http, https) = (self.settings.http_listener.as_ref(), self.settings.https_listener.as_ref());
        if member.tls.is_none() {
            return Ok(vec![self.gateway(http)]);
        }
        let mut parents = Vec::new();
        if self.own_secret(member).is_some() {
            let sets: BTreeSet<_> =
                hosts.iter().filter_map(|host| self.listener_sets.get(host.as_str())).collect();
            parents.extend(sets.into_iter().map(|name| ParentRef::new("ListenerSet", None, name)));
        } else if !member.redirects() && (http.is_none() || https.is_none()) {
            return Ok(vec![self.gateway(None)]);
        } else {
            let missing =
                || member.unsupported("tls", "HTTPS needs the class's gateway.httpsListener; set it");
            parents.push(self.gateway(Some(https.ok_or_else(missing)?)));
        }
        if !member.redirects() {
            parents.push(self.gateway(http));
        } else if http.is_none() {
            return Err(member.unsupported(
                "tls.http",
                "a redirect needs the class's gateway.httpListener; set it, or use Allow",
            ));
        }
        Ok(parents)
    }

    fn backend_refs(&self, path: &Path) -> Vec<BackendRef> {
        let service = LocalRef::new("Service", &path.backend.service);
        vec![BackendRef { service, port: self.group.port_number(&path.backend), weight: 1 }]
    }

    fn http_rule(&self, member: &Member, path: &Path) -> Result<Rule, Problem> {
        if member.timeout.is_some() && !self.group.subject.snapshot.has_route_timeouts() {
            return Err(member.unsupported(
                "timeout",
                "this cluster's HTTPRoute has no timeouts; upgrade to Gateway API 1.2",
            ));
        }
        let modifier = match path.portable()? {
            Match::Exact(_) => {
                path.rewrite.clone().map(|path| PathModifier::ReplaceFullPath { replace_full_path: path })
            }
            Match::Prefix(_) => path
                .new_prefix()
                .map(|new| PathModifier::ReplacePrefixMatch { replace_prefix_match: rooted(new).into() }),
        };
        Ok(Rule {
            matches: vec![path_match(path)?],
            filters: modifier
                .map(|path| Filter::UrlRewrite { url_rewrite: Rewrite { path } })
                .into_iter()
                .collect(),
            backend_refs: self.backend_refs(path),
            timeouts: member.timeout.map(|timeout| Timeouts { request: duration(timeout) }),
        })
    }

    fn grpc_rule(&self, member: &Member, path: &Path) -> Result<Rule, Problem> {
        if member.timeout.is_some() {
            return Err(
                member.unsupported("timeout", "a GRPCRoute has no timeout; let clients set deadlines")
            );
        }
        if path.rewrite.is_some() {
            return Err(Problem::unsupported(
                format_args!("{}.rewrite", path.field),
                "a GRPCRoute cannot rewrite; drop it",
            ));
        }
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let matched = path.portable()?;
        let (Match::Prefix(text) | Match::Exact(text)) = matched;
        let (service, method) = match (matched, text.split('/').skip(1).collect::<Vec<_>>().as_slice()) {
            (Match::Prefix(_), []) => {
                return Ok(Rule { backend_refs: self.backend_refs(path), ..Rule::default() });
            }
            (Match::Prefix(_), [service]) if service.split('.').all(is_word) => (*service, None),
            (_, [service, method]) if service.split('.').all(is_word) && is_word(method) => {
                (*service, Some(*method))
            }
            _ => {
                let message = "a gRPC path is /, the Prefix /package.Service, or /package.Service/Method";
                return Err(Problem::unsupported(format_args!("{}.path", path.field), message));
            }
        };
        let method = MethodMatch { type_: "Exact", service: service.into(), method: method.map(Into::into) };
        Ok(Rule {
            matches: vec![RouteMatch::Method(method)],
            backend_refs: self.backend_refs(path),
            ..Rule::default()
        })
    }
}

fn path_match(path: &Path) -> Result<RouteMatch, Problem> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if path.path.contains(['<', '>', '?', '[', ']', '\\', '^', '|'])
        || !path.path.split('%').skip(1).all(is_escape)
    {
        let message = "Gateway API takes only the characters of a URL path; percent-encode the others";
        return Err(Problem::unsupported(format_args!("{}.path", path.field), message));
    }
    Ok(RouteMatch::Path(match path.portable()? {
        Match::Prefix(prefix) => PathMatch { type_: "PathPrefix", value: rooted(prefix).into() },
        Match::Exact(exact) => PathMatch { type_: "Exact", value: exact.into() },
    }))
}

fn redirect_rule(path: &Path) -> Result<Rule, Problem> {
    let filter = Filter::RequestRedirect { request_redirect: Redirect { scheme: "https", status_code: 301 } };
    Ok(Rule { matches: vec![path_match(path)?], filters: vec![filter], ..Rule::default() })
}

/// Gateway API allows five digits to a unit.
fn duration(timeout: std::time::Duration) -> String {
    match (timeout.as_secs(), timeout.subsec_millis()) {
        (seconds @ ..=99_999, 0) => format!("{seconds}s"),
        (0, millis) => format!("{millis}ms"),
        (seconds, millis) => format!("{}h{}s{millis}ms", seconds / 3600, seconds % 3600),
    }
}
