//! Whether a host's DNS can move. It moves every route on the host at once, whoever made them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use portico_api::{ANY_HOST, ConditionStatus, ObjectStatus, RouteApi, RouteStatus};
use serde::Serialize;

use super::summary::{Summary, api_of};

/// A route object in the cluster, ours or not.
pub(super) struct RouteObject {
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) hosts: Vec<String>,
    pub(super) addresses: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Verdict {
    pub(super) host: String,
    pub(super) old_addresses: BTreeSet<String>,
    pub(super) new_addresses: BTreeSet<String>,
    pub(super) move_dns: bool,
    pub(super) blockers: BTreeSet<String>,
}

#[derive(Clone, Copy)]
enum Claim<'a> {
    Ours(&'a Summary, &'a RouteStatus),
    Foreign(&'a RouteObject),
}

impl<'a> Claim<'a> {
    /// Its addresses in the API given, or in all the others.
    fn addresses(self, api: Option<RouteApi>, inside: bool) -> BTreeSet<&'a String> {
        let wanted = |kind: &str| (api_of(kind) == api) == inside;
        match self {
            Self::Ours(_, route) => route
                .objects
                .iter()
                .filter(|object| wanted(&object.kind))
                .flat_map(|o| &o.addresses)
                .collect(),
            Self::Foreign(object) => object.addresses.iter().filter(|_| wanted(&object.kind)).collect(),
        }
    }

    /// The API that it is moving to, or has moved to.
    fn destination(self) -> Option<RouteApi> {
        let Self::Ours(_, route) = self else { return None };
        route.via.filter(|via| *via != RouteApi::Ingress || route.objects.iter().any(|o| o.kind != "Ingress"))
    }

    /// Why its requests would fail at the new address.
    fn blocker(self, target: Option<RouteApi>) -> Option<String> {
        let (exposure, route) = match self {
            Self::Foreign(RouteObject { kind, namespace, name, .. }) => {
                let behind = api_of(kind) != target;
                return behind.then(|| format!("{kind} {namespace}/{name} is not Portico's and has no twin"));
            }
            Self::Ours(exposure, route) => (exposure, route),
        };
        let twins: Vec<&ObjectStatus> = route.objects.iter().filter(|o| api_of(&o.kind) == target).collect();
        let problem = if twins.is_empty() || route.via != target {
            "has no twin".to_owned()
        } else if let Some(twin) = twins.iter().find(|twin| twin.accepted != ConditionStatus::True) {
            format!("has a twin, {} {}, that is not accepted", twin.kind, twin.name)
        } else if exposure.ready != ConditionStatus::True {
            "is not ready, so its twin may be out of date".to_owned()
        } else {
            return None;
        };
        Some(format!("route {} of Exposure {}/{} {problem}", route.name, exposure.namespace, exposure.name))
    }
}

/// An Ingress controller serves all of a host over HTTPS once one route has a certificate. No other API does.
fn without_tls(host: &str, claims: &[Claim<'_>]) -> Vec<String> {
    let (mut secure, mut plain) = (false, Vec::new());
    for claim in claims {
        let Claim::Ours(exposure, route) = claim else { continue };
        let tls = exposure.tls(&route.name, host);
        secure |= tls.contains(&true);
        if tls.contains(&false) {
            plain.push(format!(
                "route {} of Exposure {}/{} would lose HTTPS; give it the tls of the host's other routes",
                route.name, exposure.namespace, exposure.name
            ));
        }
    }
    if secure { plain } else { Vec::new() }
}

/// Every route in the cluster, by host.
pub(super) struct Hosts<'a> {
    claims: BTreeMap<&'a str, Vec<Claim<'a>>>,
    /// The hosts under each domain, at any depth.
    under: HashMap<&'a str, Vec<&'a str>>,
}

fn domains(host: &str) -> impl Iterator<Item = &str> {
    host.match_indices('.').filter_map(|(dot, _)| host.get(dot + 1..))
}

impl<'a> Hosts<'a> {
    pub(super) fn new(exposures: &'a [Summary], objects: &'a [RouteObject]) -> Self {
        let (mut claims, mut ours) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
        for exposure in exposures {
            for route in &exposure.routes {
                for host in &route.hosts {
                    claims.entry(host.as_str()).or_default().push(Claim::Ours(exposure, route));
                    ours.extend(route.objects.iter().map(|o| (&exposure.namespace, &o.kind, &o.name, host)));
                }
            }
        }
        // Status decides what is ours, not the label: nothing keeps a twin for an orphan.
        for object in objects {
            for host in &object.hosts {
                if !ours.contains(&(&object.namespace, &object.kind, &object.name, host)) {
                    claims.entry(host.as_str()).or_default().push(Claim::Foreign(object));
                }
            }
        }
        let mut under = HashMap::<_, Vec<_>>::new();
        for host in claims.keys() {
            domains(host).for_each(|domain| under.entry(domain).or_default().push(*host));
        }
        Self { claims, under }
    }

    /// The hosts that have a route in `namespace`, or one of the Exposure `name` there.
    pub(super) fn verdicts(&self, namespace: Option<&str>, name: Option<&str>) -> Vec<Verdict> {
        let fits = |wanted: Option<&str>, own: &str| wanted.is_none_or(|wanted| wanted == own);
        let asked = |claim: &Claim<'_>| match claim {
            Claim::Ours(exposure, _) => fits(namespace, &exposure.namespace) && fits(name, &exposure.name),
            Claim::Foreign(object) => {
                name.is_none() && object.kind == "Ingress" && fits(namespace, &object.namespace)
            }
        };
        let hosts = self.claims.iter().filter(|(_, claims)| claims.iter().any(asked));
        hosts.map(|(host, claims)| self.verdict(host, claims)).collect()
    }

    fn verdict(&self, host: &str, claims: &[Claim<'a>]) -> Verdict {
        let target = claims.iter().find_map(|claim| claim.destination());
        let addresses =
            |inside| claims.iter().flat_map(move |claim| claim.addresses(target, inside)).cloned();
        let (old, new): (BTreeSet<_>, BTreeSet<_>) = (addresses(false).collect(), addresses(true).collect());
        // A wildcard behind another load balancer never got this host's requests. An unknown one may be the same.
        let shares_the_address = |claim: &Claim<'_>| {
            let own = claim.addresses(target, false);
            old.is_empty() || own.is_empty() || own.iter().any(|address| old.contains(*address))
        };
        let neighbours = self.overlapping(host).filter(|_| target.is_some()).filter(shares_the_address);
        let mut blockers: BTreeSet<_> =
            claims.iter().copied().chain(neighbours).filter_map(|claim| claim.blocker(target)).collect();
        if target.is_some_and(|api| api != RouteApi::Ingress) {
            blockers.extend(without_tls(host, claims));
        }
        if blockers.is_empty() {
            let each = claims.iter().map(|claim| claim.addresses(target, true)).filter(|own| !own.is_empty());
            if each.collect::<BTreeSet<_>>().len() > 1 {
                blockers.insert("its routes are served at different new addresses".to_owned());
            } else if new.is_empty() && target != Some(RouteApi::Istio) {
                blockers.insert("the new routes report no address".to_owned());
            }
        }
        Verdict {
            host: host.to_owned(),
            old_addresses: old,
            new_addresses: new,
            move_dns: blockers.is_empty(),
            blockers,
        }
    }

    /// The routes for any host, for wildcards over this one and, if it is a wildcard, for those under it.
    fn overlapping(&self, host: &str) -> impl Iterator<Item = Claim<'a>> {
        let above = domains(host).map(|domain| format!("*.{domain}")).chain([ANY_HOST.to_owned()]);
        let below = host.strip_prefix("*.").and_then(|domain| self.under.get(domain)).into_iter().flatten();
        let hosts = above.chain(below.map(|host| (*host).to_owned()));
        hosts.filter_map(|host| self.claims.get(host.as_str())).flatten().copied()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn old() -> Value {
        json!({"kind": "Ingress", "name": "shop", "accepted": "True", "addresses": ["10.0.0.1"]})
    }

    fn twin(accepted: &str, addresses: &[&str]) -> Value {
        json!({"kind": "HTTPRoute", "name": "shop", "accepted": accepted, "addresses": addresses})
    }

    fn ours(host: &str, via: &str, objects: &[Value], observed: i64) -> Summary {
        with_routes(&json!([]), host, via, objects, observed)
    }

    fn with_routes(routes: &Value, host: &str, via: &str, objects: &[Value], observed: i64) -> Summary {
        let exposure = json!({
            "metadata": {"name": "shop", "namespace": "a", "generation": 1},
            "spec": {"routes": routes},
            "status": {
                "observedGeneration": observed,
                "routes": [{"name": "shop", "via": via, "hosts": [host], "objects": objects}],
                "conditions": [{"type": "Ready", "status": "True", "reason": "Ready"}],
            },
        });
        Summary::of(&serde_json::from_value(exposure).unwrap())
    }

    fn moving(host: &str) -> Summary {
        ours(host, "Gateway", &[old(), twin("True", &["10.0.0.2"])], 1)
    }

    fn ingress(namespace: &str, host: &str, address: &str) -> RouteObject {
        let [kind, namespace, name] = ["Ingress", namespace, "shop"].map(String::from);
        RouteObject { kind, namespace, name, hosts: vec![host.into()], addresses: vec![address.into()] }
    }

    fn verdict(exposures: &[Summary], objects: &[RouteObject]) -> Verdict {
        Hosts::new(exposures, objects).verdicts(Some("a"), None).remove(0)
    }

    #[test]
    fn a_host_whose_routes_all_have_twins_can_move_and_move_back() {
        let forth = verdict(&[moving("x.test")], &[ingress("a", "x.test", "10.0.0.1")]);
        let back = verdict(&[ours("x.test", "Ingress", &[old(), twin("True", &["10.0.0.2"])], 1)], &[]);
        assert!(forth.move_dns && back.move_dns);
        assert_eq!(forth.old_addresses, ["10.0.0.1".to_owned()].into());
        assert_eq!(forth.new_addresses, ["10.0.0.2".to_owned()].into());
        assert_eq!((back.old_addresses, back.new_addresses), (forth.new_addresses, forth.old_addresses));
    }

    #[test]
    fn one_route_of_ours_can_hold_the_host() {
        for (other, expected) in [
            (ours("x.test", "Ingress", &[old()], 1), "has no twin"),
            (ours("x.test", "Gateway", &[old()], 1), "has no twin"),
            (ours("x.test", "Gateway", &[old(), twin("Unknown", &[])], 1), "not accepted"),
            (ours("x.test", "Gateway", &[old(), twin("True", &["10.0.0.2"])], 0), "out of date"),
            (ours("x.test", "Gateway", &[twin("True", &["10.0.0.3"])], 1), "different new addresses"),
        ] {
            let verdict = verdict(&[moving("x.test"), other], &[]);
            assert!(
                !verdict.move_dns && verdict.blockers.iter().all(|b| b.contains(expected)),
                "{verdict:?}"
            );
        }
        assert!(!verdict(&[ours("x.test", "Gateway", &[old(), twin("True", &[])], 1)], &[]).move_dns);
    }

    #[test]
    fn a_strangers_ingress_holds_the_hosts_whose_requests_it_may_get() {
        for (own, theirs, address, can_move) in [
            ("x.test", "x.test", "10.0.0.9", false),
            ("x.test", "y.test", "10.0.0.1", true),
            ("x.test", "*.test", "10.0.0.1", false),
            ("x.test", "*.test", "10.0.0.9", true),
            ("x.test", "*", "10.0.0.1", false),
            ("*.test", "y.test", "10.0.0.1", false),
        ] {
            let verdict = verdict(&[moving(own)], &[ingress("b", theirs, address)]);
            assert_eq!(verdict.move_dns, can_move, "{own} beside {theirs} at {address}");
        }
    }

    #[test]
    fn routes_on_one_host_must_agree_on_tls() {
        let (secure, plain) = (json!({"hosts": ["x.test"], "tls": {}}), json!({"hosts": ["x.test"]}));
        for (first, second, via, can_move) in [
            (json!([secure]), json!([secure]), "Gateway", true),
            (json!([plain]), json!([plain]), "Gateway", true),
            (json!([secure]), json!([plain]), "Gateway", false),
            (json!([secure]), json!([{}]), "Gateway", false),
            (json!([secure, plain]), json!([secure]), "Gateway", false),
            (json!([secure, {"hosts": ["y.test"]}, {}]), json!([secure]), "Gateway", true),
            (json!([secure]), json!([plain]), "Ingress", true),
        ] {
            let objects = [old(), twin("True", &["10.0.0.2"])];
            let both = [&first, &second].map(|routes| with_routes(routes, "x.test", via, &objects, 1));
            let verdict = verdict(&both, &[]);
            assert_eq!(verdict.move_dns, can_move, "{first} {second} {via}");
            assert!(verdict.blockers.iter().all(|blocker| blocker.contains("give it the tls")));
        }
    }

    #[test]
    fn an_unknown_address_may_be_the_same() {
        for (kind, host, can_move) in [
            ("Ingress", "*.test", false),
            ("VirtualService", "*", false),
            ("Route", "*.test", false),
            ("Route", "*.other", true),
            ("HTTPRoute", "*", true),
        ] {
            let theirs = RouteObject { kind: kind.into(), addresses: Vec::new(), ..ingress("b", host, "") };
            assert_eq!(verdict(&[moving("x.test")], &[theirs]).move_dns, can_move, "{kind} {host}");
        }
        let silent = json!({"kind": "Ingress", "name": "shop", "accepted": "Unknown"});
        let own = ours("x.test", "Gateway", &[silent, twin("True", &["10.0.0.2"])], 1);
        assert!(!verdict(&[own], &[ingress("b", "*.test", "10.0.0.9")]).move_dns);
    }
}
