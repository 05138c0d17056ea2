//! CORS, which answers a preflight before any guard and before the redirect to HTTPS.

use super::syntax::Block;
use crate::nginx::annotations::headers::{Cors, Origins};

/// It keeps its state in `$cors`, as snippets in the wild expect.
pub(super) fn write(block: &mut Block, cors: &Cors) {
    let allowed = Block::of("set", &["$cors", "true"]);
    match &cors.origins {
        Origins::Any => {
            block.add("set", &["$http_origin", "*"]);
            block.append(allowed);
        }
        Origins::Listed(origins) if origins.is_empty() => {}
        Origins::Listed(origins) => {
            let pattern = |origin: &String| origin.replace('.', r"\.").replacen('*', "[A-Za-z0-9-]+", 1);
            // As in ingress-nginx, only its end is anchored.
            let any = format!("({})$", origins.iter().map(pattern).collect::<Vec<_>>().join("|"));
            block.when(&["$http_origin", "~*", &any], allowed);
        }
    }
    block.when(&["$request_method", "=", "OPTIONS"], Block::of("set", &["$cors", "${cors}options"]));
    let mut headers = headers(cors);
    block.when(&["$cors", "=", "true"], headers.clone());
    headers.add("return", &["204"]);
    block.when(&["$cors", "=", "trueoptions"], headers);
}

fn headers(cors: &Cors) -> Block {
    let values = [
        ("Allow-Origin", Some("$http_origin".into())),
        ("Allow-Credentials", cors.credentials.then(|| "true".into())),
        ("Allow-Methods", Some(cors.methods.clone())),
        ("Allow-Headers", Some(cors.headers.clone())),
        ("Expose-Headers", cors.exposed.clone()),
        ("Max-Age", Some(cors.max_age.to_string())),
    ];
    let mut block = Block::default();
    for (name, value) in values {
        if let Some(value) = value {
            block.add("more_set_headers", &[&format!("Access-Control-{name}: {value}")]);
        }
    }
    block
}
