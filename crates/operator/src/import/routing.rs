//! What an Ingress does, apart from how it is spelt. Routes are made from it, and checked against it.

use std::collections::HashMap;

use k8s_openapi::api::networking::v1::{HTTPIngressPath, Ingress, IngressBackend, IngressTLS};
use portico_api::{ANY_HOST, PathType, PortRef, StringMap, is_host};

use super::key::Flaw;
use crate::plan::is_bookkeeping;

pub(super) const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

/// Annotations that have a controller issue certificates for exactly the hosts under `spec.tls`.
const ISSUER_ANNOTATIONS: [&str; 4] = [
    "cert-manager.io/issuer",
    "cert-manager.io/cluster-issuer",
    "kubernetes.io/tls-acme",
    "cert.gardener.cloud/purpose",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Routing {
    pub(super) class: ClassChoice,
    pub(super) annotations: StringMap,
    pub(super) sites: Vec<Site>,
    pub(super) default_backend: Option<Target>,
    /// What an Exposure will spell another way.
    pub(super) remarks: Vec<String>,
}

/// The two ways in which an Ingress chooses its controller. Some controllers heed only one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ClassChoice {
    pub(super) annotation: Option<String>,
    pub(super) field: Option<String>,
}

/// One host, or any host.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Site {
    pub(super) host: String,
    /// Whether a rule names the host. To some controllers even a rule without paths matters.
    pub(super) has_rule: bool,
    pub(super) rules: Vec<Rule>,
    pub(super) certificate: Option<Certificate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Rule {
    pub(super) path: String,
    pub(super) type_: PathType,
    pub(super) rewrite: Option<String>,
    pub(super) target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub(super) service: String,
    pub(super) port: PortRef,
}

/// Without a Secret, it is the controller's own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Certificate {
    pub(super) secret: Option<String>,
}

fn given(text: Option<&String>) -> Option<&str> {
    text.map(String::as_str).filter(|text| !text.is_empty())
}

impl Routing {
    pub(super) fn of(ingress: &Ingress) -> Result<Self, Flaw> {
        let spec = ingress.spec.as_ref().ok_or_else(|| Flaw::new("spec", "missing"))?;
        let mut annotations = ingress.metadata.annotations.clone().unwrap_or_default();
        let class = ClassChoice {
            annotation: annotations.remove(CLASS_ANNOTATION),
            field: given(spec.ingress_class_name.as_ref()).map(str::to_owned),
        };
        annotations.retain(|key, _| !is_bookkeeping(key));
        let default_backend = spec
            .default_backend
            .as_ref()
            .map(|backend| target(backend, "spec.defaultBackend"))
            .transpose()?;
        let mut reader = Reader {
            routing: Self { class, annotations, default_backend, ..Self::default() },
            ..Reader::default()
        };
        for (i, rule) in spec.rules.iter().flatten().enumerate() {
            let paths = rule.http.as_ref().map_or(&[][..], |http| &http.paths);
            reader.add_rule(given(rule.host.as_ref()), paths, &format!("spec.rules[{i}]"))?;
        }
        reader.add_certificates(spec.tls.as_deref().unwrap_or_default())?;
        if reader.routing.sites.is_empty() {
            reader.pathless_site(ANY_HOST, "spec", "has neither rules nor a default backend")?;
        }
        Ok(reader.routing)
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.sites.iter().flat_map(|site| &site.rules)
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.rules().map(|rule| &rule.target).chain(&self.default_backend)
    }

    /// The Service that gets every request, if there is only one.
    pub(super) fn only_service(&self) -> Option<&str> {
        let first = &self.targets().next()?.service;
        self.targets().all(|target| target.service == *first).then_some(first)
    }
}

#[derive(Default)]
struct Reader {
    routing: Routing,
    positions: HashMap<String, usize>,
    targets: HashMap<(usize, String, PathType), Target>,
}

impl Reader {
    fn site(&mut self, host: &str) -> usize {
        let sites = &mut self.routing.sites;
        *self.positions.entry(host.to_owned()).or_insert_with(|| {
            sites.push(Site { host: host.to_owned(), has_rule: false, rules: Vec::new(), certificate: None });
            sites.len() - 1
        })
    }

    /// Only a route with a default backend can be without paths.
    fn pathless_site(&mut self, host: &str, field: &str, otherwise: &str) -> Result<usize, Flaw> {
        let possible = self.routing.default_backend.is_some();
        possible.then(|| self.site(host)).ok_or_else(|| Flaw::new(field, otherwise))
    }

    fn add_rule(&mut self, host: Option<&str>, paths: &[HTTPIngressPath], at: &str) -> Result<(), Flaw> {
        let host = host.map_or(Ok(ANY_HOST), |host| checked(host, &format!("{at}.host")))?;
        let site = if paths.is_empty() {
            self.pathless_site(host, at, "has no paths, and a route needs paths or a default backend")?
        } else {
            self.site(host)
        };
        self.routing.sites[site].has_rule = true;
        for (i, path) in paths.iter().enumerate() {
            let at = format!("{at}.http.paths[{i}]");
            let rule = rule(path, &at)?;
            match self.targets.insert((site, rule.path.clone(), rule.type_), rule.target.clone()) {
                None => self.routing.sites[site].rules.push(rule),
                Some(earlier) if earlier == rule.target => {}
                Some(_) => return Err(Flaw::new(at, "repeats a path with another backend; remove one")),
            }
        }
        Ok(())
    }

    /// A host takes the entry that names it, else one whose wildcard covers it, else one without hosts.
    fn add_certificates(&mut self, entries: &[IngressTLS]) -> Result<(), Flaw> {
        let mut unmatched = Vec::new();
        let mut claimed = HashMap::new();
        for (i, entry) in entries.iter().enumerate() {
            let certificate = Certificate { secret: given(entry.secret_name.as_ref()).map(str::to_owned) };
            let mut hosts = Vec::new();
            for (j, host) in entry.hosts.iter().flatten().enumerate() {
                let at = format!("spec.tls[{i}].hosts[{j}]");
                hosts.push((checked(host, &at)?, at));
            }
            if hosts.is_empty() {
                hosts.push((ANY_HOST, format!("spec.tls[{i}]")));
            }
            for (host, at) in hosts {
                match (claimed.insert(host, certificate.clone()), self.positions.get(host)) {
                    (Some(earlier), _) if earlier == certificate => {}
                    (Some(_), _) => {
                        return Err(Flaw::new(at, "is a host's second certificate; a route has one"));
                    }
                    (None, Some(site)) => self.routing.sites[*site].certificate = Some(certificate.clone()),
                    (None, None) => unmatched.push((host, certificate.clone(), at)),
                }
            }
        }
        unmatched.sort_by_key(|(host, ..)| *host == ANY_HOST);
        unmatched.into_iter().try_for_each(|(host, certificate, at)| self.spread(host, &certificate, &at))
    }

    /// Gives the certificate of a TLS host that has no rule to the hosts that it covers.
    fn spread(&mut self, pattern: &str, certificate: &Certificate, at: &str) -> Result<(), Flaw> {
        let covers = |host: &str| {
            let parent = host.split_once('.').map(|(_, parent)| parent);
            pattern == ANY_HOST || pattern.strip_prefix("*.").is_some_and(|own| Some(own) == parent)
        };
        let mut covered = Vec::new();
        for site in
            self.routing.sites.iter_mut().filter(|site| site.certificate.is_none() && covers(&site.host))
        {
            site.certificate = Some(certificate.clone());
            covered.push(site.host.clone());
        }
        if covered.is_empty() {
            let site = self.pathless_site(pattern, at, "no rule serves this; remove it, or add a rule")?;
            self.routing.sites[site].certificate = Some(certificate.clone());
            return Ok(());
        }
        let change = format!("would list {} instead", covered.join(", "));
        if let Some(key) = ISSUER_ANNOTATIONS.iter().find(|key| self.routing.annotations.contains_key(**key))
        {
            return Err(Flaw::new(
                at,
                format!("{change}, and {key} would then have the certificate reissued"),
            ));
        }
        self.routing.remarks.push(format!("{at} {change}, with the same certificate"));
        Ok(())
    }
}

fn checked<'a>(host: &'a str, field: &str) -> Result<&'a str, Flaw> {
    let invalid = || format!("{host:?} is not a valid host: give a lower-case DNS name, with no port");
    is_host(host).then_some(host).ok_or_else(|| Flaw::new(field, invalid()))
}

fn rule(path: &HTTPIngressPath, at: &str) -> Result<Rule, Flaw> {
    let type_ = match path.path_type.as_str() {
        "Prefix" => PathType::Prefix,
        "Exact" => PathType::Exact,
        "ImplementationSpecific" | "" => PathType::ImplementationSpecific,
        other => {
            let message = format!("{other:?} is not Prefix, Exact or ImplementationSpecific");
            return Err(Flaw::new(format!("{at}.pathType"), message));
        }
    };
    // No path is every path, which "/" is to all controllers only as a Prefix.
    let (text, type_) = given(path.path.as_ref()).map_or(("/", PathType::Prefix), |text| (text, type_));
    Ok(Rule {
        path: text.to_owned(),
        type_,
        rewrite: None,
        target: target(&path.backend, &format!("{at}.backend"))?,
    })
}

fn target(backend: &IngressBackend, at: &str) -> Result<Target, Flaw> {
    let service = backend.service.as_ref().filter(|_| backend.resource.is_none());
    let service =
        service.ok_or_else(|| Flaw::new(at, "is not a Service, and routes lead only to Services"))?;
    let port = match service
        .port
        .as_ref()
        .map(|port| (port.number.filter(|n| *n != 0), given(port.name.as_ref())))
    {
        Some((Some(number), None)) => PortRef::Number(number),
        Some((None, Some(name))) => PortRef::Name(name.to_owned()),
        _ => return Err(Flaw::new(format!("{at}.service.port"), "give either a name or a number")),
    };
    Ok(Target { service: service.name.clone(), port })
}
