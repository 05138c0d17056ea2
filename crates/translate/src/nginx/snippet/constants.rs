//! The variables that ingress-nginx sets for a location, and that no request changes. A service mesh's header is
//! usually made of them.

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
                directive.words = directive.words.iter().map(|word| self.fill_word(word)).collect();
            } else if Self::are_in(&syntax::write([&*directive].into_iter())) {
                return None;
            }
        }
        Some(syntax::write(directives.iter()))
    }

    fn fill_word(&self, word: &str) -> String {
        let mut pieces = word.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |filled, piece| {
            let (name, rest) = super::variables::split_name(piece);
            match name {
                "namespace" => filled + &self.namespace + rest,
                "ingress_name" => filled + &self.ingress_name + rest,
                "service_name" => filled + &self.service_name + rest,
                "service_port" => filled + &self.service_port + rest,
                _ => format!("{filled}${piece}"),
            }
        })
    }
}

/// The snippet without the headers that it sets for gRPC, which nginx sends to no other backend.
pub(in crate::nginx) fn without_grpc_headers(snippet: &str) -> Option<String> {
    let directives = syntax::parse(snippet)?;
    let others = directives
        .iter()
        .filter(|directive| directive.words.first().is_none_or(|name| name != "grpc_set_header"));
    Some(syntax::write(others))
}
