//! Moving one Service's paths to a host, inside an Ingress that is otherwise someone else's.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Error, Object};

/// Where a Service's paths are in an Ingress, and how to move them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Alignment {
    /// The hosts that lead to the Service once the patch is applied; "" is a rule with no host. Empty if
    /// no path leads to it.
    pub hosts: Vec<String>,
    /// Whether the first of those hosts has a TLS entry.
    pub tls: bool,
    /// A path that already leads to another backend on the host asked for. Then nothing is moved.
    pub blocked_by: Option<String>,
    /// The patch for [`Writer::patch`](crate::Writer::patch), if anything has to move.
    pub patch: Option<Value>,
}

// Lists are replaced whole by a patch, so each of these carries the fields that it does not know.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct HostsAndPaths {
    rules: Vec<Rule>,
    tls: Vec<HostsWithSecret>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Rule {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    host: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    http: Option<Http>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Http {
    paths: Vec<Path>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Path {
    backend: Value,
    /// The path and its type.
    #[serde(flatten)]
    matcher: Map<String, Value>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct HostsWithSecret {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hosts: Vec<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Rule {
    fn paths(&self) -> &[Path] {
        self.http.as_ref().map_or(&[], |http| &http.paths)
    }
}

impl Path {
    fn leads_to(&self, service: &str) -> bool {
        self.backend["service"]["name"] == service
    }
}

impl HostsWithSecret {
    fn covers(&self, host: &str) -> bool {
        let parent = host.split_once('.').map(|(_, parent)| parent);
        (self.hosts.is_empty() && host.is_empty())
            || self
                .hosts
                .iter()
                .any(|name| name == host || (parent.is_some() && name.strip_prefix("*.") == parent))
    }
}

/// Works out how to move the paths of `ingress` that lead to `service` to `host`, with a TLS entry if they
/// had one. Every other path, rule and field stays. With no host, it only reports.
///
/// ```no_run
/// # use portico_kit::{Cache, Error, Object, Writer, align_host};
/// # async fn example(writer: Writer, ingresses: Cache, ingress: &Object) -> Result<(), Error> {
/// if let Some(patch) = align_host(ingress, "registry", Some("registry.example.com"))?.patch {
///     writer.patch(&ingresses, ingress, &patch).await?;
/// }
/// # Ok(())
/// # }
/// ```
///
/// # Errors
/// When the object is not an Ingress.
pub fn align_host(ingress: &Object, service: &str, host: Option<&str>) -> Result<Alignment, Error> {
    let before = ingress.spec::<HostsAndPaths>()?;
    let (after, blocked_by) = match host.map(|host| moved(before.clone(), service, host)) {
        Some(Ok(after)) => (after, None),
        Some(Err(path)) => (before.clone(), Some(path)),
        None => (before.clone(), None),
    };
    let mut hosts = Vec::new();
    for rule in after.rules.iter().filter(|rule| rule.paths().iter().any(|path| path.leads_to(service))) {
        if !hosts.contains(&rule.host) {
            hosts.push(rule.host.clone());
        }
    }
    let tls = hosts.first().is_some_and(|host| after.tls.iter().any(|entry| entry.covers(host)));
    let patch = (after != before).then(|| {
        let mut patch = json!({"spec": {"rules": after.rules}});
        if after.tls != before.tls {
            patch["spec"]["tls"] = json!(after.tls);
        }
        patch
    });
    Ok(Alignment { hosts, tls, blocked_by, patch })
}

/// Fails with the path that is in the way.
fn moved(mut spec: HostsAndPaths, service: &str, host: &str) -> Result<HostsAndPaths, String> {
    let (mut moving, mut left, mut vacated) = (Vec::new(), Vec::new(), None);
    let mut index = 0;
    spec.rules.retain_mut(|rule| {
        if rule.host != host
            && let Some(http) = rule.http.as_mut()
        {
            let before = moving.len();
            moving.extend(http.paths.extract_if(.., |path| path.leads_to(service)));
            if moving.len() > before {
                left.push(rule.host.clone());
                if http.paths.is_empty() {
                    vacated.get_or_insert((index, rule.clone()));
                    return false;
                }
            }
        }
        index += 1;
        true
    });
    if moving.is_empty() {
        return Ok(spec);
    }
    let target = spec.rules.iter().position(|rule| rule.host == host).unwrap_or_else(|| {
        let (index, rule) = vacated.unwrap_or((spec.rules.len(), Rule::default()));
        spec.rules.insert(index, Rule { host: host.to_owned(), ..rule });
        index
    });
    for path in moving {
        let mut present = spec.rules.iter().filter(|rule| rule.host == host).flat_map(Rule::paths);
        match present.find(|other| other.matcher == path.matcher) {
            Some(other) if other.backend == path.backend => {}
            Some(_) => {
                return Err(path.matcher.get("path").and_then(Value::as_str).unwrap_or("/").to_owned());
            }
            None => spec.rules[target].http.get_or_insert_default().paths.push(path),
        }
    }
    move_tls(&mut spec, &left, host);
    Ok(spec)
}

fn move_tls(spec: &mut HostsAndPaths, left: &[String], host: &str) {
    let had = spec.tls.iter().position(|entry| left.iter().any(|old| entry.covers(old)));
    if let Some(had) = had
        && !spec.tls.iter().any(|entry| entry.covers(host))
    {
        if spec.tls[had].hosts.is_empty() {
            // An entry with no hosts is the fallback for all of them, and stays that.
            spec.tls.push(HostsWithSecret { hosts: vec![host.to_owned()], ..spec.tls[had].clone() });
        } else {
            spec.tls[had].hosts.push(host.to_owned());
        }
    }
    let HostsAndPaths { rules, tls } = spec;
    let needed = |name: &String| {
        let alone = HostsWithSecret { hosts: vec![name.clone()], rest: Map::new() };
        !left.contains(name) || rules.iter().any(|rule| alone.covers(&rule.host))
    };
    tls.retain_mut(|entry| {
        let was_fallback = entry.hosts.is_empty();
        entry.hosts.retain(needed);
        was_fallback || !entry.hosts.is_empty()
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each path is `/path>service`.
    fn rule(host: &str, paths: &[&str]) -> Value {
        let path = |text: &&str| {
            let (path, service) = text.split_once('>').unwrap();
            json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": service}}})
        };
        json!({"host": host, "http": {"paths": paths.iter().map(path).collect::<Vec<_>>()}})
    }

    fn align(spec: &Value, host: Option<&str>) -> Alignment {
        let ingress = Object::from_json(json!({"spec": spec}).to_string().as_bytes(), "us").unwrap();
        align_host(&ingress, "us", host).unwrap()
    }

    #[test]
    fn only_our_paths_move_and_tls_follows() {
        let tls = |hosts: &[&str]| json!([{"hosts": hosts, "secretName": "s"}]);
        let odd =
            json!({"host": "c", "http": {"paths": [{"backend": {"resource": {"name": "us"}}, "new": 1}]}});
        for (before, after) in [
            (
                json!({"rules": [rule("old", &["/>us"]), {"host": "bare"}, odd], "tls": tls(&["old"])}),
                json!({"rules": [rule("a.new", &["/>us"]), {"host": "bare"}, odd], "tls": tls(&["a.new"])}),
            ),
            (
                json!({"rules": [rule("old", &["/a>us", "/b>them"])], "tls": tls(&["old"])}),
                json!({"rules": [rule("old", &["/b>them"]), rule("a.new", &["/a>us"])], "tls": tls(&["old", "a.new"])}),
            ),
            (
                json!({"rules": [rule("x", &["/>us"]), rule("y", &["/>us"]), rule("a.new", &["/b>them"])]}),
                json!({"rules": [rule("a.new", &["/b>them", "/>us"])]}),
            ),
            (
                json!({"rules": [rule("b.new", &["/>us"])], "tls": tls(&["*.new"])}),
                json!({"rules": [rule("a.new", &["/>us"])]}),
            ),
        ] {
            assert_eq!(align(&before, Some("a.new")).patch, Some(json!({"spec": after})), "{before}");
            assert_eq!(align(&after, Some("a.new")).patch, None, "{after}");
        }
    }

    #[test]
    fn reports_without_moving() {
        let spec = json!({"rules": [rule("old", &["/>us"]), rule("new", &["/>them"])]});
        let found = align(&spec, None);
        assert_eq!((found.hosts, found.patch), (vec!["old".to_owned()], None));
        let blocked = align(&spec, Some("new"));
        assert_eq!((blocked.blocked_by.as_deref(), blocked.patch), (Some("/"), None));
        assert!(align(&json!({"defaultBackend": {}}), Some("new")).hosts.is_empty());
    }
}
