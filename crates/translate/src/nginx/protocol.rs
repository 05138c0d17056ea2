//! `backend-protocol`. ingress-nginx verifies no backend unless it is given a `proxy-ssl-secret`.

use portico_api::StringMap;

use super::values::{get, remove, replace, set};
use crate::{
    Problem,
    feature::BackendTls,
    route::{Feature, Field, Protocol, Route, Site},
};

pub(super) const NAME: &str = "backend-protocol";

pub(super) fn read(route: &mut Route) {
    let unverified = Feature::BackendTls(BackendTls::Unverified);
    let may_verify = get(route, "proxy-ssl-secret").is_some();
    match get(route, NAME).map(str::to_uppercase).as_deref() {
        Some("HTTP") => remove(route, &[NAME]),
        Some("HTTPS") if may_verify => replace(route, &[NAME], &Feature::Protocol(Protocol::Https)),
        Some("HTTPS") => replace(route, &[NAME], &unverified),
        Some("GRPC") => replace(route, &[NAME], &Feature::Protocol(Protocol::Grpc)),
        Some("GRPCS") if !may_verify => {
            replace(route, &[NAME], &Feature::Protocol(Protocol::Grpc));
            replace(route, &[NAME], &unverified);
        }
        _ => {}
    }
}

pub(super) fn write(site: &Site, annotations: &mut StringMap) {
    let has_tls = site.features.iter().any(|sourced| matches!(sourced.feature, Feature::BackendTls(_)));
    let value = match (site.speaks(Protocol::Grpc), has_tls) {
        (true, true) => "GRPCS",
        (true, false) => "GRPC",
        (false, _) => "HTTPS",
    };
    set(annotations, NAME, value);
}

pub(super) fn cannot_verify(field: &Field) -> Problem {
    field.unsupported(
        "ingress-nginx reads a CA only from a Secret; use protocol: HTTPS with its proxy-ssl-* annotations, or \
         another API",
    )
}
