//! nginx's strings, with their variables.

use crate::host::{Action, Location, Part, Pattern, Rewrite, Template};

/// A variable that a table has no value for stays as it is written.
pub(in crate::nginx) fn template(text: &str) -> Template {
    let mut pieces = text.split('$');
    let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().to_owned())];
    for piece in pieces {
        let (name, rest) = split_name(piece);
        let part = match name {
            "scheme" | "pass_access_scheme" => Part::Scheme,
            "http_host" | "best_http_host" => Part::Host,
            "host" | "server_name" => Part::HostName,
            "request_uri" => Part::Target,
            "uri" | "document_uri" => Part::ReadPath,
            "args" | "query_string" => Part::Query(""),
            "is_args" => Part::QueryMark,
            "literal_dollar" => Part::Text("$".into()),
            _ => name.parse().map_or_else(|_| Part::Text(format!("${name}")), Part::Capture),
        };
        parts.extend([part, Part::Text(rest.to_owned())]);
    }
    Template(parts)
}

/// The name of the variable that starts the text after a `$`, and what follows it.
pub(super) fn split_name(piece: &str) -> (&str, &str) {
    match piece.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
        Some(halves) => halves,
        None if piece.starts_with(|c: char| c.is_ascii_digit()) => piece.split_at(1),
        None => piece
            .split_at(piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len())),
    }
}

pub(in crate::nginx) fn has_only_known_variables(text: &str) -> bool {
    template(text).0.iter().all(|part| !matches!(part, Part::Text(text) if text.contains('$')))
}

/// What `return` with a URL does. Captures are those of the last pattern that matched.
pub(in crate::nginx) fn redirect(code: u16, url: &str, captures: Option<&Pattern>) -> Action {
    let template = template(url);
    let has_captures = template.0.iter().any(|part| matches!(part, Part::Capture(_)));
    let captures = if has_captures { captures.cloned() } else { None };
    Action::redirect(code, Location::Template { template, captures, rewrites: Vec::new() })
}

/// `rewrite` redirects to such a replacement, whatever its flag.
pub(in crate::nginx) fn is_url(replacement: &str) -> bool {
    ["http://", "https://", "$scheme"].iter().any(|start| replacement.starts_with(start))
}

/// What `rewrite` with a redirect does. It adds the request's query, unless the replacement ends in `?`.
pub(in crate::nginx) fn rewrite_redirect(code: u16, pattern: &Pattern, replacement: &str) -> Action {
    let mut template = template(replacement.strip_suffix('?').unwrap_or(replacement));
    if !replacement.ends_with('?') {
        template.0.push(Part::Query(if replacement.contains('?') { "&" } else { "?" }));
    }
    Action::redirect(
        code,
        Location::Template { template, captures: Some(pattern.clone()), rewrites: Vec::new() },
    )
}

/// What `rewrite … break` does to the path.
pub(in crate::nginx) fn rewrite(pattern: &Pattern, replacement: &str) -> Rewrite {
    let path = replacement.split('?').next().unwrap_or_default();
    Rewrite::Replace { pattern: pattern.clone(), template: template(path) }
}
