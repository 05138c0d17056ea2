//! The CRDs' admission rules, offline. A test holds the two to the same verdicts.

use std::{collections::BTreeSet, fmt, net::IpAddr};

use crate::{
    ANY_HOST, Exposure, ExposureClass, IpFamilyPolicy, LabelSelector, PortRef, Route, RouteApi,
    SelectorOperator, Service, ServiceType, StringMap, syntax,
};

/// A field whose value the API server would refuse.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldError {
    /// The field's path, as in `spec.routes[0].hosts[1]`.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

impl std::error::Error for FieldError {}

#[derive(Default)]
struct Errors(Vec<FieldError>);

/// A kind of text, and how to tell a user about it.
struct Syntax(fn(&str) -> bool, &'static str);

const NAME: Syntax = Syntax(syntax::is_name, "a name of a-z, 0-9, - and .");
const LABEL: Syntax = Syntax(syntax::is_label, "a name of up to 63 of a-z, 0-9 and -");
const KEY: Syntax = Syntax(syntax::is_key, "a name of up to 63 characters with an optional DNS prefix");
const VALUE: Syntax = Syntax(syntax::is_label_value, "a label value");
const HOST: Syntax = Syntax(
    |host| host == ANY_HOST || syntax::is_host(host),
    "a valid host: give a lower-case DNS name, with no scheme, port or IP address",
);
const PATH: Syntax = Syntax(syntax::is_path, "a path: start with /, and use no space, quote, brace, # or ;");
const REACHABLE: Syntax =
    Syntax(|path| !syntax::is_unreachable_path(path), "a path that can match: drop //, /./, /../ and %2f");
const REWRITE: Syntax = Syntax(syntax::is_rewrite, "a plain path of letters, digits and -/._~%:@+,=");
const CIDR: Syntax = Syntax(is_cidr, "in CIDR notation, as in 10.0.0.0/8");
const TEMPLATE: Syntax = Syntax(
    |template| syntax::is_host(&template.replace("{name}", "a").replace("{namespace}", "a")),
    "a host, with {name} and {namespace} as the only placeholders",
);

fn is_cidr(text: &str) -> bool {
    let Some((address, bits)) = text.split_once('/') else { return false };
    match (address.parse::<IpAddr>(), bits.parse::<u8>()) {
        (Ok(address), Ok(bits)) => bits <= if address.is_ipv4() { 32 } else { 128 },
        _ => false,
    }
}

impl Errors {
    fn check(&mut self, holds: bool, field: impl fmt::Display, message: impl fmt::Display) {
        if !holds {
            self.0.push(FieldError { field: field.to_string(), message: message.to_string() });
        }
    }

    fn text<'a>(&mut self, text: impl Into<Option<&'a String>>, syntax: &Syntax, field: impl fmt::Display) {
        if let Some(text) = text.into() {
            self.check(syntax.0(text), field, format_args!("{text:?} is not {}", syntax.1));
        }
    }

    fn at_most(&mut self, count: usize, limit: usize, field: impl fmt::Display) {
        self.check(count <= limit, field, format_args!("has {count} entries; the limit is {limit}"));
    }

    fn number(&mut self, port: Option<i32>, field: impl fmt::Display) {
        self.check(port.is_none_or(|port| (1..=65535).contains(&port)), field, "must be from 1 to 65535");
    }

    fn port(&mut self, port: Option<&PortRef>, max_len: usize, field: impl fmt::Display) {
        match port {
            Some(PortRef::Number(number)) => self.number(Some(*number), field),
            Some(PortRef::Name(name)) => self.check(
                syntax::is_label(name) && name.len() <= max_len && name.contains(char::is_alphabetic),
                field,
                format_args!(
                    "{name:?} is not a port name of up to {max_len} characters; write numbers unquoted"
                ),
            ),
            None => {}
        }
    }

    fn keys(&mut self, map: Option<&StringMap>, field: &dyn fmt::Display) {
        self.at_most(map.map_or(0, StringMap::len), syntax::MAX_MAP_ENTRIES, field);
        for key in map.into_iter().flat_map(StringMap::keys) {
            self.text(key, &KEY, field);
        }
    }

    fn labels(&mut self, labels: &StringMap, field: &str) {
        self.keys(Some(labels), &field);
        for (key, value) in labels {
            self.text(value, &VALUE, format_args!("{field}.{key}"));
        }
    }

    fn selector(&mut self, selector: Option<&LabelSelector>, field: &str) {
        for (i, requirement) in selector.iter().flat_map(|selector| &selector.match_expressions).enumerate() {
            self.check(
                matches!(requirement.operator, SelectorOperator::In | SelectorOperator::NotIn)
                    != requirement.values.is_empty(),
                format_args!("{field}.matchExpressions[{i}].values"),
                "In and NotIn need values; Exists and DoesNotExist take none",
            );
        }
    }

    fn service(&mut self, service: &Service) {
        let headless = service.cluster_ip.is_some();
        let internal = service.type_ == ServiceType::ClusterIP;
        self.labels(&service.selector, "spec.service.selector");
        self.labels(&service.labels, "spec.service.labels");
        self.keys(Some(&service.annotations), &"spec.service.annotations");
        self.check(
            service.cluster_ip.as_ref().is_none_or(|address| address == "None"),
            "spec.service.clusterIP",
            "can only be None; the server allocates addresses",
        );
        self.check(
            !headless || internal,
            "spec.service.clusterIP",
            "a headless Service must have type ClusterIP",
        );
        self.check(
            headless || !service.ports.is_empty(),
            "spec.service.ports",
            "give at least one port, unless the Service is headless",
        );
        self.check(
            !internal || service.external_traffic_policy.is_none(),
            "spec.service.externalTrafficPolicy",
            "needs type NodePort or LoadBalancer",
        );
        let balanced = service.allocate_load_balancer_node_ports.is_some()
            || service.load_balancer_class.is_some()
            || !service.load_balancer_source_ranges.is_empty();
        self.check(
            !balanced || service.type_ == ServiceType::LoadBalancer,
            "spec.service.type",
            "allocateLoadBalancerNodePorts, loadBalancerClass and loadBalancerSourceRanges need type LoadBalancer",
        );
        for range in &service.load_balancer_source_ranges {
            self.text(range, &CIDR, "spec.service.loadBalancerSourceRanges");
        }
        let dual = service.ip_family_policy.is_some_and(|policy| policy != IpFamilyPolicy::SingleStack);
        self.check(
            match service.ip_families.as_slice() {
                [] | [_] => true,
                [first, second] => dual && first != second,
                _ => false,
            },
            "spec.service.ipFamilies",
            "two ipFamilies must differ, and need a dual-stack ipFamilyPolicy",
        );
        self.service_ports(service, internal);
    }

    fn service_ports(&mut self, service: &Service, internal: bool) {
        self.at_most(service.ports.len(), syntax::MAX_PORTS, "spec.service.ports");
        let (mut numbers, mut names, mut node_ports) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (i, port) in service.ports.iter().enumerate() {
            let at = format_args!("spec.service.ports[{i}]");
            self.number(Some(port.port), format_args!("{at}.port"));
            self.number(port.node_port, format_args!("{at}.nodePort"));
            self.text(&port.name, &LABEL, format_args!("{at}.name"));
            self.port(port.target_port.as_ref(), 15, format_args!("{at}.targetPort"));
            let distinct = numbers.insert((port.port, port.protocol));
            self.check(distinct, at, "duplicate port: each must have its own number and protocol");
            let named_once = names.insert(port.effective_name());
            self.check(named_once || !distinct, format_args!("{at}.name"), "duplicate port name");
            if let Some(node_port) = port.node_port {
                let at = format_args!("{at}.nodePort");
                self.check(!internal, at, "needs type NodePort or LoadBalancer");
                self.check(node_ports.insert((node_port, port.protocol)), at, "duplicate nodePort");
            }
        }
    }

    fn route(&mut self, route: &Route, at: fmt::Arguments<'_>) {
        self.text(&route.name, &NAME, format_args!("{at}.name"));
        self.text(&route.class_name, &NAME, format_args!("{at}.className"));
        self.port(route.port.as_ref(), 63, format_args!("{at}.port"));
        self.at_most(route.hosts.len(), syntax::MAX_HOSTS, format_args!("{at}.hosts"));
        let mut seen = BTreeSet::new();
        for (i, host) in route.hosts.iter().enumerate() {
            self.text(host, &HOST, format_args!("{at}.hosts[{i}]"));
            self.check(seen.insert(host), format_args!("{at}.hosts[{i}]"), "duplicate host");
        }
        self.at_most(route.paths.len(), syntax::MAX_PATHS, format_args!("{at}.paths"));
        for (i, path) in route.paths.iter().enumerate() {
            let at = format_args!("{at}.paths[{i}]");
            self.text(&path.path, &PATH, format_args!("{at}.path"));
            self.text(&path.path, &REACHABLE, format_args!("{at}.path"));
            self.text(&path.rewrite, &REWRITE, format_args!("{at}.rewrite"));
            self.text(&path.service, &LABEL, format_args!("{at}.service"));
            self.port(path.port.as_ref(), 63, format_args!("{at}.port"));
        }
        if let Some(backend) = &route.default_backend {
            self.text(&backend.service, &LABEL, format_args!("{at}.defaultBackend.service"));
            self.port(backend.port.as_ref(), 63, format_args!("{at}.defaultBackend.port"));
        }
        if let Some(tls) = &route.tls {
            self.text(&tls.secret_name, &NAME, format_args!("{at}.tls.secretName"));
        }
        for api in RouteApi::ALL {
            self.keys(route.annotations.get(*api), &format_args!("{at}.annotations.{}", api.key()));
        }
        if route.align_only {
            self.check(
                route.hosts.len() <= 1 && route.hosts.iter().all(|host| host != ANY_HOST),
                format_args!("{at}.hosts"),
                "alignOnly takes at most one host, which cannot be *",
            );
            self.check(
                route.paths.is_empty()
                    && route.default_backend.is_none()
                    && route.tls.is_none()
                    && route.timeout.is_none(),
                format_args!("{at}.alignOnly"),
                "keeps only the host, so cannot be combined with paths, defaultBackend, tls or timeout",
            );
        }
    }
}

fn names_every_backend(route: &Route) -> bool {
    !route.align_only
        && (!route.paths.is_empty() || route.default_backend.is_some())
        && route.paths.iter().all(|path| path.service.is_some())
        && route.default_backend.iter().all(|backend| backend.service.is_some())
}

impl Exposure {
    /// Every field that the API server would refuse.
    pub fn validate(&self) -> Vec<FieldError> {
        let (mut errors, spec, name) = (Errors::default(), &self.spec, self.name());
        if let Some(service) = &spec.service {
            errors.check(
                syntax::is_service_name(name),
                "metadata.name",
                format_args!("{name:?} names the Service, so must match {}", syntax::SERVICE_NAME),
            );
            errors.check(
                spec.service_ref.is_none(),
                "spec.serviceRef",
                "give service or serviceRef, not both",
            );
            errors.service(service);
        } else {
            errors.check(
                name.len() <= 63 && syntax::is_name(name),
                "metadata.name",
                format_args!("{name:?} is not a name of up to 63 of a-z, 0-9, - and ."),
            );
            let needless = spec.serving_cert.is_none()
                && !spec.routes.is_empty()
                && spec.routes.iter().all(names_every_backend);
            errors.check(
                spec.service_ref.is_some() || needless,
                "spec.service",
                "give service or serviceRef",
            );
        }
        errors.text(&spec.class_name, &NAME, "spec.className");
        errors.text(spec.service_ref.as_ref().map(|service| &service.name), &LABEL, "spec.serviceRef.name");
        if let Some(certificate) = &spec.serving_cert {
            errors.text(&certificate.secret_name, &NAME, "spec.servingCert.secretName");
        }
        errors.at_most(spec.routes.len(), syntax::MAX_ROUTES, "spec.routes");
        let pairs: usize =
            spec.routes.iter().map(|route| route.hosts.len().max(1) * route.paths.len().max(1)).sum();
        errors.check(
            pairs <= syntax::MAX_HOST_PATH_PAIRS,
            "spec.routes",
            format_args!(
                "hosts times paths, over all routes, must be at most {}",
                syntax::MAX_HOST_PATH_PAIRS
            ),
        );
        for (i, route) in spec.routes.iter().enumerate() {
            errors.route(route, format_args!("spec.routes[{i}]"));
        }
        errors.selector(spec.clusters.as_ref().map(|clusters| &clusters.selector), "spec.clusters.selector");
        errors.check(
            spec.clusters.is_none() || !(spec.adopt || spec.routes.iter().any(|route| route.align_only)),
            "spec.clusters",
            "cannot be combined with adopt or alignOnly",
        );
        errors.0
    }
}

impl ExposureClass {
    /// Every field that the API server would refuse, or that could never yield a valid route.
    pub fn validate(&self) -> Vec<FieldError> {
        let (mut errors, spec) = (Errors::default(), &self.spec);
        errors.text(&self.metadata.name.clone().unwrap_or_default(), &NAME, "metadata.name");
        errors.text(&spec.host_template, &TEMPLATE, "spec.hostTemplate");
        if let Some(ingress) = &spec.ingress {
            errors.text(&ingress.class_name, &NAME, "spec.ingress.className");
        }
        if let Some(gateway) = &spec.gateway {
            errors.text(&gateway.name, &NAME, "spec.gateway.name");
            errors.text(&gateway.namespace, &LABEL, "spec.gateway.namespace");
            errors.text(&gateway.http_listener, &NAME, "spec.gateway.httpListener");
            errors.text(&gateway.https_listener, &NAME, "spec.gateway.httpsListener");
            errors.number(gateway.https_port, "spec.gateway.httpsPort");
        }
        errors.check(
            spec.istio.as_ref().is_none_or(|istio| !istio.gateways.is_empty()),
            "spec.istio.gateways",
            "give at least one gateway",
        );
        errors.check(
            spec.issuer
                .as_ref()
                .is_none_or(|issuer| issuer.cert_manager.is_none() || issuer.gardener.is_none()),
            "spec.issuer",
            "give certManager or gardener, not both",
        );
        for api in RouteApi::ALL {
            errors.keys(spec.annotations(*api), &format_args!("spec.{}.annotations", api.key()));
        }
        errors.selector(spec.allow.namespaces.as_ref(), "spec.allow.namespaces");
        errors.selector(spec.allow.clusters.as_ref(), "spec.allow.clusters");
        errors.0
    }
}
