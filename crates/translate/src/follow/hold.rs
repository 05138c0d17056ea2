//! Why a host may not move. This is the one place that puts that into words.

use portico_api::{HoldReason, MoveHold, PortRef};

use crate::{
    annotations::WAIVE_ANNOTATION,
    host::{Difference, Guard, Request, Source, TooComplex},
    nginx::{self, Dropped},
};

const MAX_VALUE: usize = 80;

#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    /// The user's object at fault. Without one, it is the class's or the whole host's.
    pub object: Option<Box<Source>>,
    pub cause: Cause,
    /// A request that shows it, as in `GET /admin`.
    pub request: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// No Gateway carries this annotation.
    Uncarried {
        key: String,
        value: String,
    },
    /// This Gateway does not carry an annotation, a path or a certificate. `why` ends with its remedy.
    Unsupported {
        key: String,
        value: Option<String>,
        why: String,
    },
    /// Nothing carries this key of the controller's ConfigMap.
    Setting(String),
    /// Nothing carries this guard, and no key is known for it.
    Guard(Guard),
    Dropped(Dropped),
    MissingService {
        name: String,
        port: PortRef,
    },
    Differs(Box<Difference>),
    /// A route that is not a twin serves what the object guards.
    Opened(Box<Difference>),
    /// A twin refuses what the object guards, since that has no twin.
    Closed,
    TooComplex,
    TooLarge(Limit),
    /// The object's twin stays as it is.
    NotFollowed,
    /// The object is in a namespace that does not have the host.
    HostConflict,
    /// Anything else. `text` ends with its remedy.
    Told {
        reason: HoldReason,
        text: String,
    },
}

/// What an Ingress may have, so that one cannot take all of the operator's time or memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Hosts,
    PathsOnAHost,
    /// Counted once for each host that has them, as are the bytes.
    Paths,
    AnnotationBytes,
}

impl Limit {
    pub const fn most(self) -> usize {
        match self {
            Self::Hosts => 512,
            Self::PathsOnAHost => 1024,
            Self::Paths => 4096,
            Self::AnnotationBytes => 1 << 20,
        }
    }
}

impl Hold {
    pub fn new(object: Option<&Source>, cause: Cause) -> Self {
        Self { object: object.cloned().map(Box::new), cause, request: None }
    }

    pub fn told(object: Option<&Source>, reason: HoldReason, text: impl Into<String>) -> Self {
        Self::new(object, Cause::Told { reason, text: text.into() })
    }

    #[must_use]
    pub fn shown_by(self, request: &Request) -> Self {
        Self { request: Some(format!("{} {}", request.method, request.path)), ..self }
    }

    pub fn reason(&self) -> HoldReason {
        match &self.cause {
            Cause::Uncarried { .. } | Cause::Unsupported { .. } | Cause::Setting(_) | Cause::Guard(_) => {
                HoldReason::Uncarried
            }
            Cause::Dropped(_) => HoldReason::Dropped,
            Cause::MissingService { .. } => HoldReason::Missing,
            Cause::Differs(_) => HoldReason::Differs,
            Cause::Opened(_) => HoldReason::Opened,
            Cause::Closed => HoldReason::Closed,
            Cause::TooComplex | Cause::TooLarge(_) => HoldReason::TooLarge,
            Cause::NotFollowed => HoldReason::NotFollowed,
            Cause::HostConflict => HoldReason::HostConflict,
            Cause::Told { reason, .. } => *reason,
        }
    }

    /// The annotation, the setting or the field at fault, and its value.
    pub fn entry(&self) -> Option<(&str, Option<&str>)> {
        match &self.cause {
            Cause::Uncarried { key, value } | Cause::Dropped(Dropped { key, value, .. }) => {
                Some((key, Some(value)))
            }
            Cause::Unsupported { key, value, .. } => Some((key, value.as_deref())),
            Cause::Setting(key) => Some((key, None)),
            _ => None,
        }
    }

    /// As those in `namespace` may read it. Of another namespace's object it shows only the name and the key.
    pub fn for_readers_in(&self, namespace: &str) -> MoveHold {
        let foreign = self.object.as_deref().filter(|object| object.namespace != namespace);
        let (key, value) = self.entry().unzip();
        let mut hold = MoveHold::default();
        hold.reason = self.reason();
        hold.object = self.object.as_deref().map(ToString::to_string);
        hold.namespace = foreign.map(|object| object.namespace.clone());
        hold.key = key.map(str::to_owned);
        if foreign.is_none() {
            hold.value = value.flatten().map(shown);
        }
        hold.request.clone_from(&self.request);
        (hold.message, hold.remedy) = self.words(namespace);
        hold
    }

    /// The cause and the remedy.
    fn words(&self, namespace: &str) -> (String, Option<String>) {
        let named = |object: &Source| {
            if object.namespace == namespace {
                format!("{} {}", object.kind, object.name)
            } else {
                format!("{} {}/{}", object.kind, object.namespace, object.name)
            }
        };
        let is_readable = |object: Option<&Source>| object.is_none_or(|object| object.namespace == namespace);
        let object = self.object.as_deref().map(named).unwrap_or_default();
        let request = self.request.as_deref().unwrap_or("a request");
        let waive =
            format!("list it in the Ingress's annotation {WAIVE_ANNOTATION}, or in the class's waive");
        let (message, remedy) = match &self.cause {
            Cause::Uncarried { key, value } => {
                let is_shown = is_readable(self.object.as_deref());
                let why = if is_shown { nginx::obstacle(key, value, namespace) } else { None };
                let why = why.map(|why| format!(" {why}")).unwrap_or_default();
                (
                    format!("{object} has {key}, which no twin carries{why}"),
                    format!("once the Gateway does that, {waive}"),
                )
            }
            Cause::Unsupported { key, why, .. } if is_readable(self.object.as_deref()) => {
                return apart(&format!("{object} has {key}, and {why}"));
            }
            Cause::Unsupported { key, .. } => {
                (format!("{object} has {key}, which this Gateway does not carry"), "ask its owners".into())
            }
            Cause::Setting(key) => (
                format!("the controller's ConfigMap has {key}, which no twin carries"),
                "once the Gateway does that, list it in the class's waive".into(),
            ),
            Cause::Guard(guard) if is_readable(self.object.as_deref()) => (
                format!("{object} is guarded by {guard}, which no twin carries"),
                format!("change that, or {waive}"),
            ),
            Cause::Guard(_) => {
                (format!("{object} has a guard that no twin carries"), "ask its owners".into())
            }
            Cause::Dropped(dropped) => (dropped.to_string(), "mend that, or delete it".into()),
            Cause::MissingService { name, port } => (
                format!("there is no Service {name} with the port {port}, so those paths of {object} fail"),
                "create it, or name another".into(),
            ),
            Cause::Differs(difference) => {
                let taker = difference.new.source.as_deref();
                let by = taker.map(|route| format!(", by {}", named(route))).unwrap_or_default();
                let message = if is_readable(self.object.as_deref()) && is_readable(taker) {
                    format!("for {object}, {difference}{by}")
                } else {
                    format!("for {object}, {request} gets another answer at the Gateway{by}")
                };
                (message, "change that rule, or the Ingress".into())
            }
            Cause::Opened(difference) => {
                let taker = difference.new.source.as_deref().map(named).unwrap_or_default();
                let path = &difference.request.path;
                let remedy =
                    "remove that rule, or the Ingress if the route has its guards and is to replace it";
                (format!("{taker} serves {path}, which {object} guards"), remedy.into())
            }
            Cause::Closed => (
                format!("{object} guards {request} and has no twin that does, so the Gateway refuses it"),
                "have it followed, or give its route a twin".into(),
            ),
            Cause::TooComplex => (TooComplex.to_string(), "use simpler patterns, or fewer".into()),
            Cause::TooLarge(limit) => {
                let what = match limit {
                    Limit::Hosts => "hosts",
                    Limit::PathsOnAHost => "paths on one host",
                    Limit::Paths => "paths and snippet locations, counted once for each host",
                    Limit::AnnotationBytes => "bytes of annotations, counted once for each host",
                };
                (format!("{object} has more than {} {what}", limit.most()), "split it into several".into())
            }
            Cause::NotFollowed => (
                format!("no class follows {object} any more, so its twin serves as it last was"),
                "follow it again, or delete this Move to release the twin".into(),
            ),
            Cause::HostConflict => (
                format!("{object} is on a host that another namespace already serves"),
                "choose another host, or ask for it in the class's allow.sharedHosts".into(),
            ),
            Cause::Told { text, .. } => return apart(text),
        };
        (message, Some(remedy))
    }
}

/// A text has its remedy behind its last semicolon.
fn apart(text: &str) -> (String, Option<String>) {
    match text.rsplit_once("; ") {
        Some((message, remedy)) => (message.to_owned(), Some(remedy.to_owned())),
        None => (text.to_owned(), None),
    }
}

/// The start of a value. A URL's user and query may hold a token, so it ends before those.
fn shown(value: &str) -> String {
    let before_a_secret = value.find("://").and_then(|scheme_end| {
        let rest = &value[scheme_end..];
        if rest.contains('@') { Some(scheme_end + "://".len()) } else { Some(scheme_end + rest.find('?')?) }
    });
    let end = value.floor_char_boundary(before_a_secret.unwrap_or(value.len()).min(MAX_VALUE));
    format!("{}{}", &value[..end], if end < value.len() { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shown_only_at_home_and_without_a_urls_secrets() {
        let ingress = Source { kind: "Ingress", namespace: "shop".into(), name: "admin".into() };
        for (value, expected) in [
            ("on", "on"),
            ("https://sso.test/check?token=s3cret", "https://sso.test/check…"),
            ("https://me:s3cret@sso.test/check", "https://…"),
        ] {
            let hold = Hold::new(Some(&ingress), Cause::Uncarried { key: "a/b".into(), value: value.into() });
            let (home, away) = (hold.for_readers_in("shop"), hold.for_readers_in("other"));
            assert_eq!((home.value.as_deref(), home.namespace), (Some(expected), None));
            assert_eq!((away.value, away.namespace.as_deref()), (None, Some("shop")));
            assert_eq!(away.object.as_deref(), Some("Ingress/admin"));
            assert!(!home.message.contains("s3cret") && !away.message.contains("s3cret"));
        }
    }
}
