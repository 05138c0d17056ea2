//! What holds an Ingress, in a form that can be counted.

use portico_api::Implementation;
use portico_translate::{
    Problem,
    follow::{self, Cause},
    guards,
    nginx::{PREFIX, settings},
};
use serde::Serialize;

/// A route's fields that are there to refuse requests.
const GUARDS: [&str; 5] = ["access", "rateLimit", "maxBodySize", "filters", "paths.respond"];

#[derive(Clone, Debug, Serialize)]
pub(in crate::import) struct Hold {
    /// An annotation, a route's field, or a few words.
    pub(super) cause: String,
    pub(super) guard: bool,
    /// With the remedy.
    pub(super) message: String,
    pub(super) implementations: Vec<Implementation>,
    #[serde(skip)]
    pub(super) sort: HoldKind,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum HoldKind {
    Annotation,
    /// A key of the controller's ConfigMap.
    Setting,
    /// A guard of another Ingress on its host.
    Neighbour,
    Other,
}

impl Hold {
    /// What holds the host of an Ingress in `namespace`. `is_its_own` says that no other Ingress is at fault.
    pub(in crate::import) fn of_a_twin(
        hold: &follow::Hold,
        namespace: &str,
        is_its_own: bool,
        implementation: Implementation,
    ) -> Self {
        let told = hold.for_readers_in(namespace);
        let (key, value) = hold.entry().unwrap_or_default();
        let guard = guards::scope(key, value.unwrap_or("1")).is_some() || key.contains("/auth-tls-");
        let name = key.trim_start_matches(PREFIX);
        let (cause, guard, sort) = match &hold.cause {
            Cause::Setting(key) => (key.clone(), guards::is_setting(key, "1"), HoldKind::Setting),
            _ if !is_its_own => {
                ("a neighbour".into(), guard || hold.cause == Cause::Closed, HoldKind::Neighbour)
            }
            Cause::Uncarried { .. } => (name.into(), guard, HoldKind::Annotation),
            Cause::Unsupported { value: Some(_), .. } | Cause::Dropped(_) => {
                (name.into(), guard, HoldKind::Other)
            }
            Cause::Unsupported { .. } => (
                key.split(" \"").next().unwrap_or(key).trim_start_matches("the ").into(),
                false,
                HoldKind::Other,
            ),
            _ => (format!("{:?}", told.reason), matches!(hold.cause, Cause::Guard(_)), HoldKind::Other),
        };
        Self { cause, guard, message: told.to_string(), implementations: vec![implementation], sort }
    }

    /// One for each key at fault.
    pub(super) fn of(problem: &Problem, implementation: Implementation) -> Vec<Self> {
        let hold = |cause: &str, guard| Self {
            cause: cause.to_owned(),
            guard,
            message: problem.message.clone(),
            implementations: vec![implementation],
            sort: match problem.keys.first() {
                Some(key)
                    if !key.contains('/')
                        && (guards::is_setting(key, "1") || settings::sort(key).is_some()) =>
                {
                    HoldKind::Setting
                }
                Some(_) => HoldKind::Annotation,
                None if problem.is_guard => HoldKind::Neighbour,
                None => HoldKind::Other,
            },
        };
        if !problem.keys.is_empty() {
            // Its value is not at hand, but one that left it harmless would not have held.
            let is_guard = |key: &str| {
                guards::scope(key, "1").is_some()
                    || guards::is_setting(key, "1")
                    || key.contains("/auth-tls-")
            };
            return problem
                .keys
                .iter()
                .map(|key| hold(key.trim_start_matches(PREFIX), is_guard(key)))
                .collect();
        }
        let field = field_name(&problem.field);
        vec![match field.as_str() {
            _ if problem.is_guard => hold("a neighbour's guard", true),
            "" => hold(&without_names(&problem.message), false),
            field => hold(field, GUARDS.iter().any(|guard| field.starts_with(guard))),
        }]
    }
}

/// As in `paths.rewrite`, for `spec.routes[0].paths[2].rewrite`.
fn field_name(field: &str) -> String {
    let parts = field.split('.').map(|part| part.split_once('[').map_or(part, |(name, _)| name));
    parts.skip_while(|part| ["spec", "routes"].contains(part)).collect::<Vec<_>>().join(".")
}

/// The start of a message, less what tells one Ingress's from another's.
fn without_names(message: &str) -> String {
    let words: Vec<_> = message.split([';', ',']).next().unwrap_or_default().split(' ').collect();
    let is_name = |at: usize| {
        words[at].contains(['/', '.']) || at.checked_sub(1).is_some_and(|before| words[before] == "Service")
    };
    let words = (0..words.len().min(7)).map(|at| if is_name(at) { "…" } else { words[at] });
    words.collect::<Vec<_>>().join(" ")
}
