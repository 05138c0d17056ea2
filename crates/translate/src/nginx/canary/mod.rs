//! `canary`: a second Ingress that takes some of the first one's requests.
//!
//! ingress-nginx ties a canary to a Service's port and not to a path, and each has at most one.

mod write;

use portico_api::StringMap;
pub(crate) use write::split;

use super::{
    Caveat,
    values::{PREFIX, field, get, is_on, set},
};
use crate::{
    Route,
    annotations::requests_a_certificate,
    feature::{Condition, Feature},
    route::{Action, PathType, Rule},
    service::Backend,
};

/// In a route's `annotations.ingress`, it names the canary Ingress.
pub const NAME_ANNOTATION: &str = "portico.dev/canary";

const HEADER: &str = "canary-by-header";
const VALUE: &str = "canary-by-header-value";
const PATTERN: &str = "canary-by-header-pattern";
const COOKIE: &str = "canary-by-cookie";
const WEIGHT: &str = "canary-weight";
const TOTAL: &str = "canary-weight-total";
const ALWAYS: &str = "always";
const NEVER: &str = "never";

pub fn is_one(route: &Route) -> bool {
    route.annotations.ingress.as_ref().is_some_and(is_marked)
}

pub(crate) fn is_marked(annotations: &StringMap) -> bool {
    annotations.get(&[PREFIX, "canary"].concat()).is_some_and(|value| is_on(value))
}

/// The name of the Ingress that import joined to this route.
pub fn adopted_name(route: &Route) -> Option<&str> {
    route.annotations.ingress.as_ref()?.get(NAME_ANNOTATION).map(String::as_str)
}

/// Which requests go to the canary. They are tried in this order.
#[derive(Clone, Debug, Default, PartialEq)]
struct Policy {
    header: Option<(String, Value)>,
    cookie: Option<String>,
    weight: u32,
    /// At least 100.
    total: u32,
}

#[derive(Clone, Debug, PartialEq)]
enum Value {
    AlwaysOrNever,
    Exact(String),
    /// For the whole value.
    Pattern(String),
}

impl Policy {
    fn read(canary: &Route) -> Option<Self> {
        let text = |name| get(canary, name).map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        let number = |name| text(name).map_or(Some(0), |text| text.parse::<u32>().ok());
        let value = match (text(VALUE), text(PATTERN)) {
            (Some(value), _) => Value::Exact(value),
            (None, Some(pattern)) => {
                let whole = pattern.strip_prefix("^(?:").and_then(|rest| rest.strip_suffix(")$"));
                let whole = whole.filter(|inner| !inner.contains(")$"));
                Value::Pattern(whole.map_or_else(|| format!(".*(?:{pattern}).*"), str::to_owned))
            }
            (None, None) => Value::AlwaysOrNever,
        };
        let total = number(TOTAL)?.max(100);
        let header = text(HEADER).map(|name| (name, value));
        Some(Self { header, cookie: text(COOKIE), weight: number(WEIGHT)?.min(total), total })
    }

    fn write(&self, annotations: &mut StringMap) {
        set(annotations, "canary", "true");
        if let Some((name, value)) = &self.header {
            set(annotations, HEADER, name);
            match value {
                Value::AlwaysOrNever => {}
                Value::Exact(value) => set(annotations, VALUE, value),
                Value::Pattern(whole) if whole == unanchored(whole) => {
                    set(annotations, PATTERN, format!("^(?:{whole})$"));
                }
                Value::Pattern(whole) => set(annotations, PATTERN, unanchored(whole)),
            }
        }
        if let Some(cookie) = &self.cookie {
            set(annotations, COOKIE, cookie);
        }
        set(annotations, WEIGHT, self.weight.to_string());
        set(annotations, TOTAL, self.total.to_string());
    }

    /// Each condition, and whether it leads to the canary.
    fn conditions(&self) -> Vec<(Condition, bool)> {
        let mut conditions = Vec::new();
        if let Some((name, value)) = self.header.clone() {
            let is = |value: &str| Condition::Header { name: name.clone(), value: value.to_owned() };
            match value {
                Value::AlwaysOrNever => conditions.extend([(is(ALWAYS), true), (is(NEVER), false)]),
                Value::Exact(value) => conditions.push((is(&value), true)),
                Value::Pattern(pattern) => {
                    conditions.push((Condition::HeaderPattern { name, pattern }, true));
                }
            }
        }
        if let Some(name) = &self.cookie {
            let is = |value: &str| Condition::Cookie { name: name.clone(), value: value.to_owned() };
            conditions.extend([(is(ALWAYS), true), (is(NEVER), false)]);
        }
        // `never` says nothing where nothing after it leads to the canary.
        conditions.pop_if(|(_, to_canary)| !*to_canary && self.weight == 0);
        conditions
    }

    /// The rules that take the place of `rule`.
    fn rules(&self, rule: &Rule, main: &Backend, canary: &Backend) -> Vec<Rule> {
        let conditional = self.conditions().into_iter().map(|(condition, to_canary)| {
            let mut rule = rule.clone();
            rule.action = Action::Forward(if to_canary { canary } else { main }.clone());
            rule.features.push(field("canary").gives(Feature::When(vec![condition])));
            rule
        });
        let mut rest = rule.clone();
        if self.weight > 0 || self.conditions().is_empty() {
            rest.action =
                Action::Split(vec![(main.clone(), self.total - self.weight), (canary.clone(), self.weight)]);
        }
        conditional.chain([rest]).collect()
    }
}

/// The pattern that was made to match a whole value, or else `whole` itself.
fn unanchored(whole: &str) -> &str {
    let inner = whole.strip_prefix(".*(?:").and_then(|rest| rest.strip_suffix(").*"));
    inner.filter(|inner| !inner.contains(").*")).unwrap_or(whole)
}

/// What a canary Ingress takes from its main one.
#[derive(Debug, PartialEq)]
pub struct Canary {
    policy: Policy,
    /// Each main backend, with the one beside it.
    pairs: Vec<(Backend, Backend)>,
}

/// Each backend of `main` whose host and path `canary` has too, with the canary's backend.
pub fn shared_paths<'a>(
    main: &'a Route,
    canary: &'a Route,
) -> impl Iterator<Item = (&'a Backend, &'a Backend)> {
    let paths = |route: &'a Route| {
        route.sites.iter().flat_map(|site| {
            site.rules.iter().filter_map(|rule| {
                // ingress-nginx reads ImplementationSpecific as Prefix.
                Some((
                    (&site.hosts, &rule.path, rule.path_type == PathType::Exact),
                    *rule.backends().first()?,
                ))
            })
        })
    };
    paths(canary).filter_map(move |(place, to)| {
        Some((paths(main).find(|(main_place, _)| *main_place == place)?.1, to))
    })
}

impl Canary {
    /// Both routes are as their Ingresses have them. The error says why one route cannot do what both do.
    pub fn read(main: &Route, canary: &Route) -> Result<Self, String> {
        let policy = Policy::read(canary).ok_or("its weight is not a whole number")?;
        let shared: Vec<_> = shared_paths(main, canary).collect();
        if shared.len() != canary.rules().count() || canary.default_backend().is_some() {
            return Err(format!("{} lacks some of its paths", main.name));
        }
        let mut pairs: Vec<(Backend, Backend)> = Vec::new();
        for (from, to) in &shared {
            let uses = main.backends().filter(|backend| backend == from).count();
            if shared.iter().filter(|pair| *pair == &(*from, *to)).count() != uses
                || main.backends().any(|backend| backend == *to)
            {
                return Err(format!(
                    "ingress-nginx also splits the other paths that lead to Service {}",
                    from.service
                ));
            }
            if !pairs.iter().any(|(paired, _)| paired == *from) {
                pairs.push(((*from).clone(), (*to).clone()));
            }
        }
        if get(main, "affinity").is_some() {
            return Err("a sticky cookie keeps each client on one side".into());
        }
        let (theirs, ours) = (main.annotations.ingress.as_ref(), canary.annotations.ingress.iter().flatten());
        let mut others =
            ours.filter(|(key, _)| !key.strip_prefix(PREFIX).is_some_and(|name| name.starts_with("canary")));
        if let Some((key, _)) =
            others.find(|(key, value)| theirs.and_then(|all| all.get(*key)) != Some(value))
        {
            return Err(format!("{} does not have its {key}", main.name));
        }
        let is_mains = |secret| main.sites.iter().any(|site| site.secret() == Some(secret));
        if !canary.sites.iter().filter_map(|site| site.secret()).all(is_mains) {
            return Err("it has a certificate of its own".into());
        }
        Ok(Self { policy, pairs })
    }

    /// Makes `main` do what the Ingress called `name` does too.
    pub fn join(&self, name: &str, main: &mut Route) {
        for site in &mut main.sites {
            let rules = site.rules.iter().flat_map(|rule| {
                match self
                    .pairs
                    .iter()
                    .find(|(from, _)| matches!(&rule.action, Action::Forward(backend) if backend == from))
                {
                    Some((from, to)) => self.policy.rules(rule, from, to),
                    None => vec![rule.clone()],
                }
            });
            site.rules = rules.collect();
        }
        main.annotations.ingress.get_or_insert_default().insert(NAME_ANNOTATION.into(), name.into());
    }
}

/// Whether a canary Ingress goes without this annotation of its main one. ingress-nginx ignores nearly all of
/// them there, but others, such as external-dns, read both Ingresses.
fn is_only_for_main(key: &str) -> bool {
    let names_hosts = matches!(key.strip_prefix(PREFIX), Some("server-alias" | "from-to-www-redirect"));
    requests_a_certificate(key) || key.ends_with("-snippet") || key == NAME_ANNOTATION || names_hosts
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "canary",
    meaning: "a rollout controller seems to steer its Services; it does not know of a twin, and will not split it",
    applies: |at| at.server.has_canary,
};
