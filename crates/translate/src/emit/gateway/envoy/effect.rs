//! The guards in a SecurityPolicy and in a BackendTrafficPolicy.

use std::time::Duration;

use portico_api::Size;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use super::{
    actions::{self, Named},
    traffic::UNITS,
};
use crate::{
    ChildKind,
    emit::gateway::{
        address::Address,
        stored::{BackendRef, Reference, Stored},
    },
    host::{Addresses, Guard},
};

/// Fields of a SecurityPolicy that refuse by something which no other guard has.
const OTHER_GUARDS: [&str; 4] = ["apiKeyAuth", "csrf", "jwt", "oidc"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Security {
    authorization: Option<Authorization>,
    basic_auth: Option<BasicAuth>,
    ext_auth: Option<ExtAuth>,
    cors: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Authorization {
    default_action: Option<String>,
    rules: Vec<Value>,
}

/// A rule that goes by the client's address alone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AddressRule {
    #[serde(rename = "name")]
    _name: Option<IgnoredAny>,
    action: String,
    principal: Principal,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Principal {
    #[serde(rename = "clientCIDRs")]
    client_cidrs: Vec<String>,
}

#[derive(Deserialize)]
struct BasicAuth {
    users: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExtAuth {
    http: Option<AuthService>,
    grpc: Option<AuthService>,
    fail_open: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AuthService {
    backend_ref: Option<BackendRef>,
    backend_refs: Vec<BackendRef>,
    /// The request's own path comes after it.
    path: String,
    path_override: Option<String>,
}

#[derive(Deserialize)]
struct RateRule {
    #[serde(default, rename = "clientSelectors")]
    selectors: Vec<Value>,
    limit: Limit,
}

#[derive(Deserialize)]
struct Limit {
    requests: u32,
    unit: String,
}

/// A policy, and the one that it is merged into.
#[derive(Clone, Copy)]
pub(super) struct Layers<'a> {
    pub(super) top: &'a Stored,
    pub(super) below: Option<&'a Stored>,
}

/// What the policies do to a rule.
#[derive(Default, PartialEq)]
pub(super) struct Effect {
    pub(super) guards: Vec<Guard>,
    pub(super) has_cors: bool,
    /// One names something that is missing, so the rule answers 500.
    pub(super) is_broken: bool,
    pub(super) doubt: Option<String>,
}

impl Effect {
    pub(super) fn of(
        address: &Address<'_>,
        security: Option<Layers<'_>>,
        traffic: Option<Layers<'_>>,
    ) -> Self {
        let mut effect = Self::default();
        if let Some(layers) = security {
            effect.add_security(address, layers);
        }
        if let Some(layers) = traffic {
            effect.add_traffic(layers);
        }
        effect
    }

    fn add_security(&mut self, address: &Address<'_>, layers: Layers<'_>) {
        let spec = layers.merged();
        let Ok(security) = Security::deserialize(&spec) else {
            self.guards.push(layers.opaque("spec"));
            return;
        };
        self.has_cors = security.cors.is_some();
        match security.authorization.as_ref().map(admitted) {
            Some(Some(admitted)) if admitted == Addresses::everyone() => {}
            Some(Some(admitted)) => self.guards.push(Guard::Addresses(admitted)),
            Some(None) => self.guards.push(layers.opaque("authorization")),
            None => {}
        }
        if let Some(BasicAuth { users }) = &security.basic_auth {
            let namespace = users.namespace.as_ref().unwrap_or(&layers.owner("/basicAuth").namespace);
            self.guards.push(Guard::Password { secret: format!("{namespace}/{}", users.name) });
        }
        if let Some(auth) = &security.ext_auth {
            match (login_url(address, layers, auth), auth.fail_open) {
                (Some(url), false) => {
                    let sealed = super::gate::ticket(&spec).and_then(crate::emit::gateway::gate::guard_of);
                    self.guards.push(sealed.unwrap_or_else(|| Guard::login(&url)));
                }
                (Some(_), true) => self.guards.push(layers.opaque("extAuth")),
                (None, false) => self.is_broken = true,
                (None, true) => {}
            }
        }
        let others = OTHER_GUARDS.into_iter().filter(|field| !spec[field].is_null());
        self.guards.extend(others.map(|field| layers.opaque(field)));
    }

    fn add_traffic(&mut self, layers: Layers<'_>) {
        let spec = layers.merged();
        for reach in ["local", "global"] {
            let has_rules = |policy: &&Stored| policy.spec["rateLimit"][reach]["rules"].is_array();
            // Unlike other lists, these add up in a strategic merge.
            let count = if spec["mergeType"] == "StrategicMerge" { 2 } else { 1 };
            for policy in [layers.top].into_iter().chain(layers.below).filter(has_rules).take(count) {
                let opaque = || vec![Layers { top: policy, below: None }.opaque("rateLimit")];
                self.guards.extend(rates(&policy.spec["rateLimit"][reach]["rules"]).unwrap_or_else(opaque));
            }
        }
        if let Some(limit) = spec.pointer("/requestBuffer/limit") {
            let size = Size::deserialize(limit).map(|size| Guard::BodySize(size.bytes()));
            self.guards.push(size.unwrap_or_else(|_| layers.opaque("requestBuffer")));
        }
        if spec.pointer("/faultInjection/abort").is_some() {
            self.guards.push(layers.opaque("faultInjection"));
        }
    }
}

impl<'a> Layers<'a> {
    fn merged(self) -> Value {
        let mut spec = Value::Null;
        for policy in self.below.into_iter().chain([self.top]) {
            lay_over(&mut spec, &policy.spec);
        }
        spec
    }

    /// The one that gave the field, in whose namespace its references are.
    fn owner(self, pointer: &str) -> &'a Stored {
        let gives = |policy: &&Stored| policy.spec.pointer(pointer).is_some_and(|field| !field.is_null());
        [self.top].into_iter().chain(self.below).find(gives).unwrap_or(self.top)
    }

    fn opaque(self, field: &str) -> Guard {
        Guard::Opaque { name: format!("{field} of {}", self.owner(&format!("/{field}")).source()) }
    }
}

/// Objects are merged, and a list takes the place of another. A null is no field, as it would be once stored.
fn lay_over(below: &mut Value, top: &Value) {
    let Value::Object(fields) = top else { return below.clone_from(top) };
    let mut merged = if let Value::Object(kept) = below.take() { kept } else { Map::new() };
    for (name, field) in fields.iter().filter(|(_, field)| !field.is_null()) {
        lay_over(merged.entry(name).or_insert(Value::Null), field);
    }
    *below = merged.into();
}

/// Nothing if a rule goes by more than the address.
pub(super) fn admitted(authorization: &Authorization) -> Option<Addresses> {
    let allows_the_rest = authorization.default_action.as_deref() == Some("Allow");
    let mut admitted = if allows_the_rest { Addresses::everyone() } else { Addresses::default() };
    // The first rule that matches decides, so each overrules those after it.
    for rule in authorization.rules.iter().rev() {
        let rule = AddressRule::deserialize(rule).ok()?;
        let ranges = Addresses::parse(rule.principal.client_cidrs.iter().map(String::as_str))?;
        admitted = if rule.action == "Allow" { admitted.union(&ranges) } else { admitted.without(&ranges) };
    }
    Some(admitted)
}

/// Nothing if the auth service is missing.
fn login_url(address: &Address<'_>, layers: Layers<'_>, auth: &ExtAuth) -> Option<String> {
    let (scheme, service) = match (&auth.http, &auth.grpc) {
        (Some(http), _) => ("http", http),
        (None, grpc) => ("grpc", grpc.as_ref()?),
    };
    let (field, reference) = match service.backend_refs.first() {
        Some(first) => ("backendRefs", first),
        None => ("backendRef", service.backend_ref.as_ref()?),
    };
    let owner = layers.owner(&format!("/extAuth/{scheme}/{field}"));
    let (to, backend) = (&reference.to, actions::backend(address, &owner.namespace, reference)?);
    let namespace = to.namespace.as_ref().unwrap_or(&owner.namespace);
    let authority = match (actions::only_name(address, namespace, to), &reference.port) {
        (Some(Named { hostname, port }), _) => format!("{hostname}:{port}"),
        (None, Some(port)) if to.is(ChildKind::Service) => format!("{}.{namespace}.svc:{port}", to.name),
        (None, _) => backend.to_string(),
    };
    let path = match &service.path_override {
        Some(path) => path.clone(),
        None if auth.http.is_some() => format!("{}$request_uri", service.path),
        None => String::new(),
    };
    Some(format!("{scheme}://{authority}{path}"))
}

/// Nothing unless they give each address of both families the same limits.
fn rates(rules: &Value) -> Option<Vec<Guard>> {
    let (mut v4, mut v6) = (Vec::new(), Vec::new());
    for RateRule { selectors, limit } in Vec::<RateRule>::deserialize(rules).ok()? {
        let is_each_of =
            |range| selectors == [serde_json::json!({"sourceCIDR": {"type": "Distinct", "value": range}})];
        let per: Duration = UNITS.into_iter().find(|(unit, _)| *unit == limit.unit)?.1;
        let guard = Guard::Rate { requests: limit.requests, per };
        match (is_each_of("0.0.0.0/0"), is_each_of("::/0")) {
            (true, _) => v4.push(guard),
            (_, true) => v6.push(guard),
            _ => return None,
        }
    }
    (v4 == v6).then_some(v4)
}
