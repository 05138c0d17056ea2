//! What the readers of each kind of source share.

use std::sync::Arc;

use portico_api::LabelSelector;
use portico_kit::{Key, Object};

use crate::pki::names::Policy;

/// What a source's certificates depend on besides the source.
pub(crate) struct Inputs<'a> {
    /// The HTTPRoutes or VirtualServices that may attach to it.
    pub(crate) routes: &'a [Arc<Object>],
    pub(crate) grants: &'a [Arc<Object>],
    /// Whether a selector takes the namespace of that name.
    pub(crate) selects: &'a dyn Fn(&LabelSelector, &str) -> bool,
    pub(crate) policy: Policy<'a>,
}

/// One place where a source names a Secret.
pub(super) struct SecretMention {
    pub(super) secret: Key,
    pub(super) hosts: Vec<String>,
    /// The hosts that routes bring, each with its route.
    pub(super) attached: Vec<(String, Key)>,
}

/// A bare `*` stands for any host, and so names none.
pub(super) fn normalise(host: &str) -> Option<String> {
    Some(host.trim().trim_end_matches('.').to_ascii_lowercase())
        .filter(|host| !host.is_empty() && host != "*")
}
