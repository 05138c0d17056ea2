//! The ordered entries of one host. The first that takes a request decides.

use std::{fmt, sync::Arc};

use portico_api::PortRef;
use regex_syntax::hir::Hir;

use super::{Condition, Guard, Handling, Location, Pattern, Reading, Rewrite, Scheme, pattern::anything};
use crate::{Lookup, ServiceAddress, ServiceView};

/// Looks a Service up by its namespace and name.
pub type Services<'a> = &'a dyn Fn(&str, &str) -> Lookup<ServiceView>;

#[derive(Clone, Debug)]
pub struct Table {
    /// As a client names it. Another spelling may have another table.
    pub host: String,
    pub reading: Reading,
    /// A request that none takes gets 404.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The object that it comes from. Without one, it is the proxy's own doing.
    pub source: Option<Arc<Source>>,
    /// Without one, it takes both.
    pub scheme: Option<Scheme>,
    pub paths: Paths,
    pub conditions: Vec<Condition>,
    /// They come before the action.
    pub guards: Vec<Guard>,
    pub action: Action,
    /// Entries are compared by it only if both have one.
    pub handling: Option<Arc<Handling>>,
    /// It answers 413 to a request that says it has a larger body. A small limit is among the guards too.
    pub max_length: Option<u64>,
    /// No rule names these paths: it is what the proxy does with those that are left over.
    pub is_unrouted: bool,
    /// Why it may take fewer requests than it says, if it may.
    pub doubt: Option<String>,
    /// Entries of one rank, from different objects, are tried in no fixed order.
    pub rank: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
}

/// Paths, as the proxy reads them.
#[derive(Clone, Debug, PartialEq)]
pub enum Paths {
    Exact(String),
    /// Those that start with this text.
    Starting(String),
    /// This path, which has no final slash, and those below it.
    Below(String),
    Matching(Pattern),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Forward(Forward),
    Redirect(Redirect),
    Respond(u16),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forward {
    /// Each with its weight, which is not zero.
    pub backends: Vec<(Backend, u32)>,
    /// They apply in order.
    pub rewrites: Vec<Rewrite>,
    /// TLS ends at the backend.
    pub is_passed_through: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Backend {
    /// Its port is a number, if the Service could be looked up.
    Service { namespace: String, name: String, port: PortRef },
    /// Anything else, as its object names it.
    Other(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Redirect {
    pub code: u16,
    /// For every method but GET.
    pub other_code: u16,
    pub location: Location,
}

impl Entry {
    pub fn new(source: Option<Arc<Source>>, paths: Paths, action: Action) -> Self {
        Self {
            source,
            scheme: None,
            paths,
            conditions: Vec::new(),
            guards: Vec::new(),
            action,
            handling: None,
            max_length: None,
            is_unrouted: false,
            doubt: None,
            rank: None,
        }
    }

    pub fn forwards(&self) -> bool {
        matches!(self.action, Action::Forward(_))
    }

    /// The largest body that it passes on.
    pub(super) fn body_limit(&self) -> Option<u64> {
        let of_guards = self
            .guards
            .iter()
            .filter_map(|guard| if let Guard::BodySize(bytes) = guard { Some(*bytes) } else { None });
        of_guards.chain(self.max_length).min()
    }

    /// Whether it keeps some requests from the backends on purpose.
    pub fn is_guarded(&self) -> bool {
        !self.guards.is_empty() || (!self.is_unrouted && matches!(self.action, Action::Respond(400..500)))
    }

    /// The same of a route's entry, which is also closed by having no backend.
    pub(crate) fn holds_back(&self) -> bool {
        self.is_guarded() || matches!(self.action, Action::Respond(400..))
    }
}

impl Paths {
    pub fn all() -> Self {
        Self::Below(String::new())
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        match self {
            Self::Exact(exact) => path == exact.as_bytes(),
            Self::Starting(start) => path.starts_with(start.as_bytes()),
            Self::Below(top) => path
                .strip_prefix(top.as_bytes())
                .is_some_and(|rest| matches!(rest.first(), None | Some(b'/'))),
            Self::Matching(pattern) => pattern.is_match(path),
        }
    }

    /// The plainest of them.
    pub(crate) fn examples(&self) -> Vec<String> {
        match self {
            Self::Exact(path) => vec![path.clone()],
            Self::Starting(start) | Self::Below(start) => {
                let top = start.trim_end_matches('/');
                vec![format!("{top}/"), format!("{top}/x~/x")]
            }
            Self::Matching(pattern) => crate::pattern::examples(pattern.text()),
        }
    }

    /// A pattern for the whole of each path.
    pub(super) fn whole(&self) -> Hir {
        let literal = |text: &str| Hir::literal(text.as_bytes());
        match self {
            Self::Exact(exact) => literal(exact),
            Self::Starting(start) => Hir::concat(vec![literal(start), anything()]),
            Self::Below(top) => {
                let below = Hir::concat(vec![literal("/"), anything()]);
                Hir::concat(vec![literal(top), Hir::alternation(vec![Hir::empty(), below])])
            }
            Self::Matching(pattern) => pattern.whole().clone(),
        }
    }
}

impl Backend {
    /// Nothing if the Service is known to be missing, or to lack the port.
    pub fn find(namespace: &str, name: &str, port: &PortRef, services: Services<'_>) -> Option<Self> {
        let port = match services(namespace, name) {
            Lookup::Found(service) if service.address == ServiceAddress::ExternalName => port.clone(),
            Lookup::Found(service) => PortRef::Number(service.port(Some(port)).ok()?.port),
            Lookup::Unknown => port.clone(),
            Lookup::Absent => return None,
        };
        Some(Self::Service { namespace: namespace.to_owned(), name: name.to_owned(), port })
    }
}

impl Action {
    pub fn forward(backends: Vec<(Backend, u32)>, rewrites: Vec<Rewrite>) -> Self {
        Self::Forward(Forward { backends, rewrites, is_passed_through: false })
    }

    pub fn redirect(code: u16, location: Location) -> Self {
        Self::Redirect(Redirect { code, other_code: code, location })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

impl fmt::Display for Paths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(exact) => write!(f, "the path {exact}"),
            Self::Starting(start) if start == "/" => f.write_str("every path"),
            Self::Starting(start) => write!(f, "paths that start with {start}"),
            Self::Below(top) if top.is_empty() => f.write_str("every path"),
            Self::Below(top) => write!(f, "{top} and below"),
            Self::Matching(pattern) => {
                // A pattern may repeat its end, to be longer than another.
                let text = pattern.text();
                let end = text.trim_end_matches('$').len() + 1;
                write!(f, "the pattern {}", text.get(..end).unwrap_or(text))
            }
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Service { namespace, name, port } => write!(f, "{namespace}/{name}:{port}"),
            Self::Other(name) => f.write_str(name),
        }
    }
}
