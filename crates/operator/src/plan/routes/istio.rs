//! Istio. It takes the first rule that matches and compares prefixes letter by letter, so we sort the
//! rules and match each prefix twice: exactly, and with a slash after it.

use std::collections::{BTreeMap, BTreeSet};

use portico_api::{BackendProtocol, EXPOSURE_LABEL, IstioSettings, RouteApi, StringMap};
use portico_kit::Object;
use serde::{Deserialize, Serialize};

use crate::plan::{
    Child, ChildKind, Problem, RoutePlan,
    child::{Content, derived_name},
    resolve::{Group, Match, Member, Path, rooted},
    verdict::Verdict,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct VirtualService {
    hosts: Vec<String>,
    gateways: Vec<String>,
    http: Vec<Rule>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Rule {
    #[serde(default, rename = "match")]
    matches: Vec<RuleMatch>,
    #[serde(skip_deserializing)]
    redirect: Option<Redirect>,
    #[serde(skip_deserializing)]
    rewrite: Option<Rewrite>,
    #[serde(skip_deserializing)]
    route: Option<[Route; 1]>,
    #[serde(skip_deserializing)]
    timeout: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct RuleMatch {
    uri: Option<Text>,
    scheme: Option<Text>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Text {
    Exact(String),
    Prefix(String),
    Regex(String),
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Redirect {
    scheme: &'static str,
    redirect_code: u16,
}

#[derive(Clone, PartialEq, Serialize)]
struct Rewrite {
    uri: String,
}

#[derive(Clone, PartialEq, Serialize)]
struct Route {
    destination: Destination,
}

#[derive(Clone, PartialEq, Serialize)]
struct Destination {
    host: String,
    subset: Option<String>,
    port: Port,
}

#[derive(Clone, PartialEq, Serialize)]
struct Port {
    number: i32,
}

#[derive(Serialize)]
struct DestinationRule {
    host: String,
    subsets: Vec<Subset>,
}

/// A subset with no labels has every endpoint. Its policy applies only to the routes that name it, so
/// the mesh's other traffic to the Service is left as it is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Subset {
    name: String,
    traffic_policy: TrafficPolicy,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum TrafficPolicy {
    Tls { mode: &'static str, sni: String, insecure_skip_verify: bool },
    ConnectionPool { http: HttpPool },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HttpPool {
    h2_upgrade_policy: &'static str,
}

type Entry<'a> = (Match<'a>, &'a Member, &'a Path);

pub(super) fn express(
    group: &Group<'_>,
    settings: &IstioSettings,
    siblings: &[RoutePlan],
) -> Result<Vec<Child>, Problem> {
    let mut paths_by_host: Vec<(&String, Vec<Entry<'_>>)> = Vec::new();
    for member in &group.members {
        if member.secret().is_some() && !group.class.spec.shared_certificate {
            let message = "a VirtualService cannot bring a certificate; put it on the Istio Gateway and set the class's sharedCertificate";
            return Err(member.unsupported("tls.secretName", message));
        }
        let paths = member.paths.iter().map(|path| Ok((path.portable()?, member, path)));
        let paths = paths.collect::<Result<Vec<_>, Problem>>()?;
        for host in &member.hosts {
            match paths_by_host.iter_mut().find(|(other, _)| *other == host) {
                Some((_, earlier)) => earlier.extend(&paths),
                None => paths_by_host.push((host, paths.clone())),
            }
        }
    }
    let neighbours = neighbours(group, settings, siblings);
    let mut services: Vec<VirtualService> = Vec::new();
    for (host, mut paths) in paths_by_host {
        paths.sort_by_key(|(matched, ..)| match matched {
            Match::Exact(_) => (0, std::cmp::Reverse(0)),
            Match::Prefix(prefix) => (1, std::cmp::Reverse(prefix.len())),
        });
        let on_host = neighbours.iter().filter(|other| other.hosts.contains(host));
        let taken: Vec<_> = on_host.flat_map(|other| uris(&other.http)).collect();
        let mut http = Vec::new();
        for (matched, member, path) in paths {
            let rules = rules(group, matched, member, path);
            check_no_overlap(host, path, &rules, &taken)?;
            http.extend(rules);
        }
        match services.iter_mut().find(|service| service.http == http) {
            Some(service) => service.hosts.push(host.clone()),
            None => services.push(VirtualService {
                hosts: vec![host.clone()],
                gateways: settings.gateways.clone(),
                http,
            }),
        }
    }
    let mut children = destination_rules(group)?;
    for (index, service) in services.iter().enumerate() {
        let name =
            if index == 0 { group.name.to_owned() } else { derived_name(group.name, "", &service.hosts[0]) };
        let annotations = group.annotations_for(RouteApi::Istio, StringMap::new());
        children.push(group.child(ChildKind::VirtualService, &name, annotations, Content::Spec(service))?);
    }
    Ok(children)
}

fn rules(group: &Group<'_>, matched: Match<'_>, member: &Member, path: &Path) -> Vec<Rule> {
    // Each way to match, and what then replaces the matched text.
    let ways = match matched {
        Match::Exact(exact) => vec![(Text::Exact(exact.into()), path.rewrite.clone())],
        Match::Prefix(prefix) => {
            let whole = (Text::Exact(prefix.into()), path.new_prefix().map(|new| rooted(new).to_owned()));
            let under = (Text::Prefix(format!("{prefix}/")), path.new_prefix().map(|new| format!("{new}/")));
            if prefix.is_empty() { vec![under] } else { vec![whole, under] }
        }
    };
    let matching = |uri: &Text, scheme: Option<&str>| RuleMatch {
        uri: Some(uri.clone()),
        scheme: scheme.map(|s| Text::Exact(s.into())),
    };
    let mut rules = Vec::new();
    if member.redirects() {
        let plain = ways.iter().map(|(uri, _)| matching(uri, Some("http"))).collect();
        rules.push(Rule {
            matches: plain,
            redirect: Some(Redirect { scheme: "https", redirect_code: 301 }),
            ..Rule::default()
        });
    }
    let destination = Destination {
        host: service_host(group, &path.backend.service),
        subset: needs_policy(member, path).then(|| subset_name(group, member.protocol)),
        port: Port { number: group.port_number(&path.backend) },
    };
    // Istio has no timeout by default, and refuses a zero.
    let timeout = member
        .timeout
        .filter(|timeout| !timeout.is_zero())
        .map(|timeout| format!("{}s", timeout.as_secs_f64()));
    let serve = Rule { route: Some([Route { destination }]), timeout, ..Rule::default() };
    if path.rewrite.is_none() {
        rules.push(Rule { matches: ways.iter().map(|(uri, _)| matching(uri, None)).collect(), ..serve });
    } else {
        let rewrite = |(uri, new): (Text, Option<String>)| Rule {
            matches: vec![matching(&uri, None)],
            rewrite: new.map(|uri| Rewrite { uri }),
            ..serve.clone()
        };
        rules.extend(ways.into_iter().map(rewrite));
    }
    rules
}

fn service_host(group: &Group<'_>, service: &str) -> String {
    format!("{service}.{}.svc.{}", group.subject.key.namespace(), group.subject.snapshot.cluster_domain())
}

fn subset_name(group: &Group<'_>, protocol: BackendProtocol) -> String {
    derived_name("portico", if protocol == BackendProtocol::Https { "https" } else { "grpc" }, group.name)
}

/// Istio learns of gRPC from a port's name or appProtocol; of TLS, only from a DestinationRule.
fn needs_policy(member: &Member, path: &Path) -> bool {
    let declared =
        path.backend.found.as_ref().and_then(|port| port.app_protocol.as_deref().or(port.name.as_deref()));
    let is_http2 =
        |declared: &str| matches!(declared.split('-').next(), Some("grpc" | "http2" | "kubernetes.io/h2c"));
    member.protocol == BackendProtocol::Https
        || (member.protocol == BackendProtocol::Grpc && !declared.is_some_and(is_http2))
}

fn destination_rules(group: &Group<'_>) -> Result<Vec<Child>, Problem> {
    let mut protocols = BTreeMap::<_, BTreeSet<_>>::new();
    for member in &group.members {
        for path in member.paths.iter().filter(|path| needs_policy(member, path)) {
            protocols.entry(&path.backend.service).or_default().insert(member.protocol);
        }
    }
    let rules = protocols.into_iter().map(|(service, protocols)| {
        let host = service_host(group, service);
        let subset = |protocol| Subset {
            name: subset_name(group, protocol),
            traffic_policy: match protocol {
                // A gateway reads CAs only from its own namespace. Like ingress-nginx, it encrypts unverified.
                BackendProtocol::Https => {
                    TrafficPolicy::Tls { mode: "SIMPLE", sni: host.clone(), insecure_skip_verify: true }
                }
                _ => TrafficPolicy::ConnectionPool { http: HttpPool { h2_upgrade_policy: "UPGRADE" } },
            },
        };
        let spec = DestinationRule { subsets: protocols.into_iter().map(subset).collect(), host };
        group.child(
            ChildKind::DestinationRule,
            &derived_name(group.name, "", service),
            StringMap::new(),
            Content::Spec(spec),
        )
    });
    rules.collect()
}

/// The other routes' VirtualServices that share a gateway and a host with this one.
fn neighbours(group: &Group<'_>, settings: &IstioSettings, siblings: &[RoutePlan]) -> Vec<VirtualService> {
    let subject = group.subject;
    // The Exposure's earlier routes count as planned, and its later ones as they are.
    let comes_later = |name: &str| {
        let mut names = subject
            .exposure
            .spec
            .routes
            .iter()
            .map(|route| route.name.as_deref().unwrap_or(subject.key.name()));
        name != group.name
            && siblings.iter().all(|sibling| sibling.name != name)
            && names.any(|other| other == name)
    };
    let hosts = group.members.iter().flat_map(|member| &member.hosts);
    let live = hosts
        .flat_map(|host| subject.snapshot.routes_serving(host))
        .filter(|live| live.kind == ChildKind::VirtualService);
    let live: BTreeMap<_, _> = live.map(|live| (live.object.key().clone(), live)).collect();
    let live = live.values().filter(|live| {
        live.object.labels().get(EXPOSURE_LABEL).is_some()
            && (!subject.owns(&live.object) || comes_later(live.route_name()))
    });
    let planned =
        siblings.iter().flat_map(RoutePlan::children).filter(|child| child.kind == ChildKind::VirtualService);
    let planned = planned.map(|child| Live::deserialize(child.intent.manifest("", "")).unwrap_or_default());
    let all =
        live.map(|live| live.object.body::<Live>().unwrap_or_default()).chain(planned).map(|live| live.spec);
    all.filter(|other| other.gateways.iter().any(|gateway| settings.gateways.contains(gateway))).collect()
}

/// Istio joins the VirtualServices of one host in no set order, so a request must match only one of them.
fn check_no_overlap(host: &str, path: &Path, rules: &[Rule], taken: &[&Text]) -> Result<(), Problem> {
    let overlap = |one: &Text, other: &Text| match (one, other) {
        (Text::Prefix(one), Text::Prefix(other)) => one.starts_with(other) || other.starts_with(one),
        (Text::Prefix(prefix), Text::Exact(exact)) | (Text::Exact(exact), Text::Prefix(prefix)) => {
            exact.starts_with(prefix)
        }
        (one, other) => one == other,
    };
    if taken.iter().any(|theirs| uris(rules).any(|ours| overlap(ours, theirs))) {
        let message = format_args!(
            "another route on {host} overlaps {}, and Istio does not order across VirtualServices; put both paths in one route",
            path.path
        );
        return Err(Problem::unsupported(&path.field, message));
    }
    Ok(())
}

fn uris(rules: &[Rule]) -> impl Iterator<Item = &Text> {
    rules.iter().flat_map(|rule| &rule.matches).filter_map(|matched| matched.uri.as_ref())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Live {
    spec: VirtualService,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    validation_messages: Vec<Message>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    level: String,
    #[serde(rename = "type")]
    type_: MessageType,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MessageType {
    code: String,
    name: String,
}

/// One that is bound only to the mesh answers for no host at the edge.
pub(in crate::plan) fn hosts(service: &Object) -> Vec<String> {
    let spec = service.body::<Live>().unwrap_or_default().spec;
    if spec.gateways.iter().any(|gateway| gateway != "mesh") { spec.hosts } else { Vec::new() }
}

/// Istio reports no acceptance. What stands in: its webhook let the object be stored, and its analysis,
/// where that is on, has found no error.
pub(in crate::plan) fn verdict(service: &Object) -> Verdict {
    let messages = service.body::<Live>().unwrap_or_default().status.validation_messages;
    match messages.iter().find(|message| message.level.eq_ignore_ascii_case("error")) {
        Some(error) => Verdict::refused(&error.type_.code, &error.type_.name),
        None => Verdict::accepted(None),
    }
}
