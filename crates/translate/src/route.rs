//! What a route does, whichever API says it. Every enum here is exhaustive, so that a new variant fails to
//! compile until each emitter has written it or refused it.

use std::fmt;

use portico_api::RouteAnnotations;

use crate::{
    Problem,
    feature::{AuthProtocol, Condition, ExternalAuth},
    host::{Addresses, Guard},
};
pub use crate::{
    feature::{Feature, Protocol},
    service::{ASSUMED_PORT, Backend},
};

/// An Ingress, or the routes of one Exposure that share a name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    pub field: Field,
    pub namespace: String,
    pub name: String,
    /// What is passed on without being understood.
    pub annotations: RouteAnnotations,
    pub sites: Vec<Site>,
}

/// Hosts that behave alike.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub field: Field,
    pub hosts: Vec<String>,
    pub tls: Option<Tls>,
    /// They apply to every rule.
    pub features: Vec<Sourced>,
    pub rules: Vec<Rule>,
    /// No HTTPS is wanted, though a default certificate would give some.
    pub http_only: bool,
    pub addition: Option<Addition>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// One host of the site at the place `from`, which has to differ from the others.
    Split { from: usize },
    /// It has rules that a host needs to go on doing what it did.
    Fence,
    /// It only refuses what someone else guards, and so serves no host.
    Refusal,
}

/// Marks a site that planning added for the sake of other routes on a host. Its objects are written first, and
/// named after `identity`, so that no other object's name changes as it comes and goes.
#[derive(Clone, Debug, PartialEq)]
pub struct Addition {
    pub identity: String,
    /// The route's own host whose listeners it uses: its host, or a wildcard over that.
    pub listens_as: String,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tls {
    /// Without one, the certificate is the platform's.
    pub secret: Option<String>,
    pub issue: bool,
    /// In place of the class's.
    pub issuer: Option<portico_api::Issuer>,
    pub options: Option<portico_api::CertificateOptions>,
    pub http: Option<PlainHttp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlainHttp {
    Redirect,
    Allow,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub field: Field,
    /// As it was written.
    pub path: String,
    pub path_type: PathType,
    pub features: Vec<Sourced>,
    pub action: Action,
    /// It comes before what has this height on its host, and has no order among the route's other rules.
    pub above: Option<u64>,
    /// The bodies that it is for. Only Gateway API's emitter fills it in, for itself.
    pub body: Option<BodyLength>,
}

/// How a request's body stands to a limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BodyLength {
    /// Its `Content-Length` is over this.
    Over(u64),
    /// It is within this, or the request is no upload.
    Within(u64),
    /// It is an upload that gives no length.
    Unannounced,
    /// Whichever it is. The rule has to come before those for the others.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PathType {
    Prefix,
    Exact,
    ImplementationSpecific,
    Regex,
}

/// A path as every API but Ingress takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match<'a> {
    /// Without a trailing slash, so "" is the root.
    Prefix(&'a str),
    Exact(&'a str),
    /// RE2, for the whole path. Patterns are tried in order, after exact paths and before prefixes.
    Regex(&'a str),
}

/// What becomes of the requests that a rule matches.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Forward(Backend),
    /// Each backend with its weight.
    Split(Vec<(Backend, u32)>),
    Redirect(Redirect),
    /// An answer with this status code.
    Respond(u16),
    /// They reach no backend. The status code is the target's.
    Refuse,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Redirect {
    pub url: String,
    /// Whether the request's path follows the URL. A rule's rewrite changes it first.
    pub keep_path: bool,
    pub keep_query: bool,
    pub code: u16,
}

/// A feature, and the field that it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Sourced {
    pub field: Field,
    pub feature: Feature,
    /// Whether it came from the class's `defaults`.
    pub is_default: bool,
}

impl Sourced {
    /// The login as a table has it, if it is one. Two that tell the auth service different things are two guards.
    pub(crate) fn login(&self) -> Option<Guard> {
        let Feature::ExternalAuth(auth) = &self.feature else { return None };
        let headers = match &auth.options {
            Some(options) if !self.is_default => options.settings.to_service.clone(),
            _ => Vec::new(),
        };
        Some(Guard::Login { url: auth.url.clone(), headers })
    }

    pub(crate) fn is_own_address_list(&self) -> bool {
        !self.is_default && matches!(self.feature, Feature::AllowFrom(_) | Feature::DenyFrom(_))
    }
}

/// Where something was written, as in `spec.routes[0].timeout`. It is no part of what a route does, so all
/// fields are equal.
#[derive(Clone, Debug, Default)]
pub struct Field(pub String);

impl PartialEq for Field {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Field {
    #[must_use]
    pub fn child(&self, name: impl fmt::Display) -> Self {
        Self(format!("{self}.{name}"))
    }

    pub fn unsupported(&self, message: impl fmt::Display) -> Problem {
        Problem::unsupported(self, message)
    }

    pub fn gives(self, feature: Feature) -> Sourced {
        Sourced { field: self, feature, is_default: false }
    }
}

impl Route {
    pub fn hosts(&self) -> impl Iterator<Item = &String> {
        self.sites.iter().flat_map(Site::all_hosts)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.sites.iter().flat_map(|site| &site.rules)
    }

    /// The sites that it was given, each with its place, in their order. One that was split off follows its origin.
    pub(crate) fn given_sites(&self) -> Vec<(usize, &Site)> {
        let origin = |place: usize, site: &Site| match site.addition.as_ref().map(|addition| addition.purpose)
        {
            None => Some(place),
            Some(Purpose::Split { from }) => Some(from),
            Some(Purpose::Fence | Purpose::Refusal) => None,
        };
        let mut sites: Vec<_> = self.sites.iter().enumerate().collect();
        sites.retain(|(place, site)| origin(*place, site).is_some());
        sites.sort_by_key(|(place, site)| origin(*place, site));
        sites
    }

    /// What it means, without the rules that only make an API do that.
    #[must_use]
    pub fn as_meant(&self) -> Self {
        let sites = self.given_sites().into_iter().map(|(_, site)| Site { addition: None, ..site.clone() });
        Self { sites: sites.collect(), ..self.clone() }
    }

    /// Changes what it does on one host. A site that has other hosts too is split, if `edit` changes it.
    pub fn edit_host(&mut self, host: &str, mut edit: impl FnMut(&mut Site)) {
        for index in 0..self.sites.len() {
            let site = &mut self.sites[index];
            if site.hosts == [host] {
                edit(site);
            } else if site.hosts.iter().any(|name| name == host) {
                let mut edited = site.clone();
                edit(&mut edited);
                if edited != *site {
                    site.hosts.retain(|name| name != host);
                    let (identity, listens_as) = (format!("{index} {host}"), host.to_owned());
                    let addition =
                        Some(Addition { identity, listens_as, purpose: Purpose::Split { from: index } });
                    self.sites.push(Site { hosts: vec![host.to_owned()], addition, ..edited });
                }
            }
        }
    }

    pub fn default_backend(&self) -> Option<&Backend> {
        self.sites.iter().find_map(Site::default_backend)
    }

    pub fn backends(&self) -> impl Iterator<Item = &Backend> {
        self.rules().flat_map(Rule::backends).chain(self.sites.iter().filter_map(Site::default_backend))
    }
}

impl Site {
    /// Its login, if that is to be asked as ingress-nginx asks.
    pub(crate) fn nginx_login(&self) -> Option<(&Sourced, &ExternalAuth)> {
        self.features.iter().find_map(|sourced| match &sourced.feature {
            Feature::ExternalAuth(auth) if auth.protocol == Some(AuthProtocol::Nginx) => {
                Some((sourced, auth))
            }
            _ => None,
        })
    }

    pub fn listens_as(&self) -> &[String] {
        self.addition.as_ref().map_or(&self.hosts, |addition| std::slice::from_ref(&addition.listens_as))
    }

    /// Whether plain HTTP is redirected, in the APIs where that is the default.
    pub fn redirects(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.http != Some(PlainHttp::Allow))
    }

    pub fn secret(&self) -> Option<&str> {
        self.tls.as_ref()?.secret.as_deref()
    }

    pub fn default_backend(&self) -> Option<&Backend> {
        self.features.iter().find_map(|sourced| match &sourced.feature {
            Feature::DefaultBackend(backend) => Some(backend),
            _ => None,
        })
    }

    /// The further hosts that redirect to the first.
    pub fn redirect_from(&self) -> &[String] {
        let hosts = self.features.iter().find_map(|sourced| match &sourced.feature {
            Feature::RedirectFrom(hosts) => Some(hosts.as_slice()),
            _ => None,
        });
        hosts.unwrap_or_default()
    }

    /// Its own hosts, then those that redirect to the first.
    pub fn all_hosts(&self) -> impl Iterator<Item = &String> {
        self.hosts.iter().chain(self.redirect_from())
    }

    /// The path to show in its URL: the first that any request can ask for and be served.
    pub fn landing_path(&self) -> &str {
        let serves_all = |rule: &&Rule| {
            let is_conditional = rule.conditions().next().is_some();
            rule.path_type != PathType::Regex && !is_conditional && !rule.backends().is_empty()
        };
        self.rules
            .iter()
            .find(serves_all)
            .filter(|rule| rule.meaning().is_some())
            .map_or("/", |rule| &rule.path)
    }

    pub fn is_guarded(&self) -> bool {
        self.features.iter().any(|sourced| sourced.feature.is_guard())
    }

    /// The clients that need not log in, if its own address lists are an alternative to its login.
    pub(crate) fn exempt_from_login(&self) -> Option<Addresses> {
        let (_, auth) = self.nginx_login()?;
        auth.options.as_ref().filter(|options| options.satisfies_any)?;
        let (mut allowed, mut denied) = (Addresses::default(), Addresses::default());
        let parse = |ranges: &[String]| Addresses::parse(ranges.iter().map(String::as_str));
        for sourced in self.features.iter().filter(|sourced| !sourced.is_default) {
            match &sourced.feature {
                Feature::AllowFrom(ranges) => allowed = parse(ranges).unwrap_or_default(),
                Feature::DenyFrom(ranges) => denied = parse(ranges).unwrap_or_else(Addresses::everyone),
                _ => {}
            }
        }
        Some(allowed.without(&denied))
    }

    /// Whether it is guarded, or keeps some path from the backends.
    pub fn refuses_requests(&self) -> bool {
        let is_closed = |rule: &Rule| match rule.body {
            Some(BodyLength::Over(_) | BodyLength::Within(_) | BodyLength::Unannounced) => {
                rule.features.iter().any(|sourced| sourced.feature.is_guard())
            }
            Some(BodyLength::Any) | None => matches!(rule.action, Action::Refuse | Action::Respond(_)),
        };
        self.is_guarded() || self.rules.iter().any(is_closed)
    }

    pub fn is_passed_through(&self) -> bool {
        self.features.iter().any(|sourced| sourced.feature == Feature::Passthrough)
    }

    pub fn speaks(&self, protocol: Protocol) -> bool {
        self.features.iter().any(|sourced| sourced.feature == Feature::Protocol(protocol))
    }

    /// Every feature that applies to `rule`.
    pub fn features_of<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = &'a Sourced> {
        self.features.iter().chain(&rule.features)
    }
}

impl Rule {
    /// Whether its path, or its pattern, is written with this start.
    pub(crate) fn starts_with(&self, start: &str) -> bool {
        self.path.trim_start_matches("(?i)").starts_with(start)
    }

    pub fn new(field: Field, path: &str, path_type: PathType, action: Action) -> Self {
        Self {
            field,
            path: path.to_owned(),
            path_type,
            features: Vec::new(),
            action,
            above: None,
            body: None,
        }
    }

    /// What a host without paths does.
    pub fn parked(field: Field) -> Self {
        Self::new(field, "/", PathType::Prefix, Action::Respond(404))
    }

    pub fn is_parked(&self) -> bool {
        *self == Self::parked(Field::default())
    }

    /// Absent where only the Ingress controller knows what the path means.
    pub fn meaning(&self) -> Option<Match<'_>> {
        match self.path_type {
            PathType::Regex => Some(Match::Regex(&self.path)),
            PathType::Exact => Some(Match::Exact(&self.path)),
            PathType::ImplementationSpecific if self.path != "/" => None,
            PathType::Prefix | PathType::ImplementationSpecific => {
                Some(Match::Prefix(self.path.trim_end_matches('/')))
            }
        }
    }

    pub fn portable(&self) -> Result<Match<'_>, Problem> {
        let message = "only Ingress has ImplementationSpecific paths; use Prefix or Exact";
        self.meaning().ok_or_else(|| self.field.child("type").unsupported(message))
    }

    /// The one method that it is for.
    pub fn method(&self) -> Option<&str> {
        self.conditions().find_map(|condition| {
            if let Condition::Method(method) = condition { Some(method.as_str()) } else { None }
        })
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.features
            .iter()
            .flat_map(|sourced| if let Feature::When(all) = &sourced.feature { &all[..] } else { &[] })
    }

    pub fn rewrite(&self) -> Option<&str> {
        self.features.iter().find_map(|sourced| match &sourced.feature {
            Feature::Rewrite(rewrite) => Some(rewrite.as_str()),
            _ => None,
        })
    }

    pub fn backends(&self) -> Vec<&Backend> {
        match &self.action {
            Action::Forward(backend) => vec![backend],
            Action::Split(backends) => backends.iter().map(|(backend, _)| backend).collect(),
            Action::Redirect(_) | Action::Respond(_) | Action::Refuse => Vec::new(),
        }
    }
}

/// The path that a prefix without its trailing slash stands for.
pub fn rooted(prefix: &str) -> &str {
    if prefix.is_empty() { "/" } else { prefix }
}
