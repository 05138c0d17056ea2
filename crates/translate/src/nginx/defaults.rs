//! What ingress-nginx does for every route unless it is told otherwise.

use super::{Caveat, caveat::Https, values::get};

pub(super) const TRAILING_SLASH: Caveat = Caveat {
    word: "trailing-slash",
    meaning: "ingress-nginx redirects /a to a path written /a/; Gateway API does not",
    applies: |at| at.nginx && at.site.rules.iter().any(|rule| rule.path != "/" && rule.path.ends_with('/')),
};

pub(super) const HSTS: Caveat = Caveat {
    word: "hsts",
    meaning: "ingress-nginx adds Strict-Transport-Security to HTTPS answers; a Gateway does not",
    applies: |at| at.nginx && at.server.https != Https::None,
};

pub(super) const BODY_SIZE: Caveat = Caveat {
    word: "body-size",
    meaning: "ingress-nginx refuses request bodies over 1 MB; a Gateway may have no limit",
    applies: |at| at.nginx && get(at.route, "proxy-body-size").is_none(),
};

pub(super) const RETRIES: Caveat = Caveat {
    word: "retries",
    meaning: "ingress-nginx tries up to three pods after an error; a Gateway may try one",
    applies: |at| at.nginx && get(at.route, "proxy-next-upstream").is_none(),
};
