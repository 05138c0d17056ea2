//! The variables that ingress-nginx sets for a location, and that no request changes. A service mesh's header is
//! usually made of them. On a host that is no wildcard, `$host` is as fixed.

use super::syntax;

const REQUEST_HEADERS: [&str; 3] = ["grpc_set_header", "more_set_input_headers", "proxy_set_header"];

/// What they are for the paths of one Ingress that lead to one Service port.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Constants {
    pub(crate) namespace: String,
    pub(crate) ingress_name: String,
    pub(crate) service_name: String,
    /// Its number or its name, as the Ingress has it.
    pub(crate) service_port: String,
}

impl Constants {
    /// Whether a snippet may use any.
    pub(crate) fn are_in(snippet: &str) -> bool {
        ["namespace", "ingress_name", "service_name", "service_port"]
            .iter()
            .any(|name| snippet.contains(name))
    }

    /// The snippet with their values in the headers that it sets for the backend. Nothing if another directive names
    /// one, and so may assign it.
    pub(in crate::nginx) fn fill(&self, snippet: &str) -> Option<String> {
        let mut directives = syntax::parse(snippet)?;
        for directive in &mut directives {
            if directive.words.first().is_some_and(|name| REQUEST_HEADERS.contains(&name.as_str())) {
                substitute(&mut directive.words, |name| self.value(name));
            } else if Self::are_in(&syntax::write([&*directive].into_iter())) {
                return None;
            }
        }
        Some(syntax::write(directives.iter()))
    }

    fn value(&self, name: &str) -> Option<&str> {
        match name {
            "namespace" => Some(&self.namespace),
            "ingress_name" => Some(&self.ingress_name),
            "service_name" => Some(&self.service_name),
            "service_port" => Some(&self.service_port),
            _ => None,
        }
    }
}

/// Puts in the values of the variables that have one.
fn substitute<'v>(words: &mut [String], value: impl Fn(&str) -> Option<&'v str>) {
    for word in words {
        let mut pieces = word.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        *word = pieces.fold(start, |filled, piece| {
            let (name, rest) = super::variables::split_name(piece);
            match value(name) {
                Some(value) => filled + value + rest,
                None => format!("{filled}${piece}"),
            }
        });
    }
}

/// The snippet with `host` for `$host`, in the values of the headers that have no other variable.
pub(in crate::nginx) fn with_the_host(snippet: &str, host: &str) -> Option<String> {
    if host.starts_with('*') || !(snippet.contains("$host") || snippet.contains("${host}")) {
        return None;
    }
    let mut directives = syntax::parse(snippet)?;
    put_in_the_host(&mut directives, host);
    Some(syntax::write(directives.iter()))
}

fn put_in_the_host(directives: &mut [syntax::Directive], host: &str) {
    for syntax::Directive { words, block } in directives {
        put_in_the_host(block.as_deref_mut().unwrap_or_default(), host);
        let has_a_fixed_name = |line: &String| line.split(':').next().is_some_and(|name| !name.contains('$'));
        let first_value = match &**words {
            [directive, name, value]
                if directive == "proxy_set_header" && !super::is_restated(name, value) =>
            {
                2
            }
            [directive, _, _, ..] if directive == "add_header" => 2,
            [directive, lines @ ..]
                if ["more_set_headers", "more_set_input_headers"].contains(&&**directive)
                    && lines.iter().all(has_a_fixed_name) =>
            {
                1
            }
            _ => continue,
        };
        let mut values = words.split_off(first_value);
        let given = values.clone();
        substitute(&mut values, |name| (name == "host").then_some(host));
        words.extend(if values.iter().any(|value| value.contains('$')) { given } else { values });
    }
}

/// Whether the snippet edits the request's own Host header, and so changes `$host`.
pub(in crate::nginx) fn edits_the_host(snippet: &str) -> bool {
    let names_it =
        |line: &String| line.split(':').next().is_some_and(|name| name.trim().eq_ignore_ascii_case("host"));
    let directives = syntax::parse(snippet).unwrap_or_default();
    directives.iter().any(|directive| match &*directive.words {
        [name, lines @ ..] => name.ends_with("_input_headers") && lines.iter().any(names_it),
        [] => false,
    })
}

/// The snippet without the headers that it sets for gRPC, which nginx sends to no other backend.
pub(in crate::nginx) fn without_grpc_headers(snippet: &str) -> Option<String> {
    let directives = syntax::parse(snippet)?;
    let others = directives
        .iter()
        .filter(|directive| directive.words.first().is_none_or(|name| name != "grpc_set_header"));
    Some(syntax::write(others))
}
