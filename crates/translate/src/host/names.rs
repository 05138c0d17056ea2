//! The kinds of host name that proxies tell apart.

use std::collections::BTreeSet;

use portico_api::ANY_HOST;

/// A host for each way in which a request can come to the rules for `name`, which is a host, a wildcard or any host.
/// The plainest is first. `taken` are the names that have rules, which the made-up hosts must not be.
pub fn distinct_hosts(name: &str, taken: &BTreeSet<&str>) -> Vec<String> {
    let unused = |domain: &str| {
        let is_taken =
            |host: &String| taken.contains(host.as_str()) || taken.contains(format!("*.{host}").as_str());
        let mut host = format!("other.{domain}");
        while is_taken(&host) {
            host.insert(0, 'x');
        }
        host
    };
    if name == ANY_HOST {
        return vec![unused("invalid")];
    }
    let Some(domain) = name.strip_prefix("*.") else { return vec![name.to_owned(), format!("{name}.")] };
    let host = unused(domain);
    let (dotted, underscored, deeper) = (format!("{host}."), format!("an_{host}"), format!("an.{host}"));
    vec![host, dotted, underscored, deeper]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_made_up_host_has_no_rules_of_its_own() {
        let taken = BTreeSet::from(["other.a.test", "*.xother.a.test"]);
        assert_eq!(distinct_hosts("a.test", &taken), ["a.test", "a.test."]);
        assert_eq!(
            distinct_hosts("*.a.test", &taken),
            ["xxother.a.test", "xxother.a.test.", "an_xxother.a.test", "an.xxother.a.test"]
        );
    }
}
