//! `ssl-redirect` and `force-ssl-redirect`.

use portico_api::{ANY_HOST, StringMap};

use super::{
    Caveat, Neighbours,
    values::{Flag, flag, get, remove, set},
};
use crate::route::{PlainHttp, Route, Site};

const REDIRECT: &str = "ssl-redirect";
const FORCE: &str = "force-ssl-redirect";

/// The feature is part of `tls`, so it can speak only for hosts that have HTTPS.
pub(super) fn read(route: &mut Route, around: Neighbours<'_>) {
    let http = match [REDIRECT, FORCE].map(|name| flag(get(route, name))) {
        [Flag::Unreadable, _] | [_, Flag::Unreadable] | [Flag::Absent, Flag::Absent | Flag::Off] => return,
        [Flag::On, _] | [_, Flag::On] => PlainHttp::Redirect,
        [Flag::Off, _] => PlainHttp::Allow,
    };
    // A `tls` entry would have the host's other Ingresses redirect too, and could displace their certificate.
    let may_gain_tls =
        |site: &Site| site.hosts != [ANY_HOST] && around.on(route, site).all(is_forced_without_tls);
    if route.sites.iter().all(|site| site.tls.is_some())
        || (is_forced_without_tls(route) && route.sites.iter().all(may_gain_tls))
    {
        route.sites.iter_mut().for_each(|site| site.tls.get_or_insert_default().http = Some(http));
        remove(route, &[REDIRECT, FORCE]);
    } else if http == PlainHttp::Allow {
        // The annotation stays too, for the hosts that have only a neighbour's certificate.
        route.sites.iter_mut().flat_map(|site| &mut site.tls).for_each(|tls| tls.http = Some(http));
    }
}

/// HTTPS is then served with the default certificate, or by a balancer in front.
fn is_forced_without_tls(route: &Route) -> bool {
    flag(get(route, FORCE)) == Flag::On && route.sites.iter().all(|site| site.tls.is_none())
}

pub(super) fn write(http: Option<PlainHttp>, annotations: &mut StringMap) {
    match http {
        Some(PlainHttp::Allow) => set(annotations, REDIRECT, "false"),
        Some(PlainHttp::Redirect) => {
            set(annotations, REDIRECT, "true");
            set(annotations, FORCE, "true");
        }
        None => {}
    }
}

pub(super) const NEW: Caveat = Caveat {
    word: "redirect",
    meaning: "plain HTTP will be redirected to HTTPS; set tls.http to Allow to keep serving it",
    applies: |at| !at.nginx && at.site.tls.is_some(),
};

pub(super) const CODE: Caveat = Caveat {
    word: "redirect-code",
    meaning: "ingress-nginx redirects to HTTPS with 308; Traefik answers a GET with 301, and a Gateway that lacks 308 \
              answers every method so, which may turn a POST into a GET",
    applies: |at| at.nginx && at.site.tls.is_some() && get(at.route, REDIRECT) != Some("false"),
};

pub(super) const FORCED: Caveat = Caveat {
    word: "forced-redirect",
    meaning: "the host has no certificate, so the Gateway's listener must have one for it; a balancer that ends \
              TLS needs the controller's use-forwarded-headers",
    applies: |at| at.nginx && is_forced_without_tls(at.route),
};
