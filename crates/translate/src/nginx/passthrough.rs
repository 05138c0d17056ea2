//! `ssl-passthrough`, which covers the whole host.

use portico_api::StringMap;

use super::{
    Caveat, Neighbours, https_redirect, protocol,
    values::{Flag, flag, get, remove, replace, set},
};
use crate::{
    feature::BackendTls,
    from_ingress::is_issued,
    route::{Action, Feature, Match, PlainHttp, Route, Rule, Site, Tls},
};

const NAME: &str = "ssl-passthrough";

/// Follows every other reader, since nothing that they find applies to a connection that is passed through.
pub(super) fn read(route: &mut Route, around: Neighbours<'_>) {
    let is_whole = |rule: &Rule| {
        rule.meaning() == Some(Match::Prefix(""))
            && rule.features.is_empty()
            && matches!(rule.action, Action::Forward(_))
    };
    let is_bare = |site: &Site| {
        matches!(&site.rules[..], [rule] if is_whole(rule))
            && site
                .features
                .iter()
                .all(|sourced| sourced.feature == Feature::BackendTls(BackendTls::Unverified))
            && around.is_alone(route, site)
    };
    // The backend may be serving the certificate that the Ingress has issued.
    if flag(get(route, NAME)) == Flag::On && !is_issued(route) && route.sites.iter().all(is_bare) {
        for site in &mut route.sites {
            if site.redirects() {
                site.features.clear();
                site.tls = Some(Tls::default());
            } else {
                // Plain HTTP goes on to the backend, which is spoken to as its features say.
                site.tls = Some(Tls { http: Some(PlainHttp::Allow), ..Tls::default() });
            }
        }
        remove(route, &[protocol::NAME]);
        replace(route, &[NAME], &Feature::Passthrough);
    }
}

pub(super) fn write(site: &Site, annotations: &mut StringMap) {
    set(annotations, NAME, "true");
    protocol::write(site, annotations);
    if site.tls.as_ref().is_none_or(|tls| tls.http.is_none()) {
        https_redirect::write(Some(PlainHttp::Redirect), annotations);
    }
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "passthrough",
    meaning: "ingress-nginx passes TLS through only if it runs with --enable-ssl-passthrough; if it does not, \
              remove the annotation and import again",
    applies: |at| at.nginx && flag(get(at.route, NAME)) == Flag::On,
};
