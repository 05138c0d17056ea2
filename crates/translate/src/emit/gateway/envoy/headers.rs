//! Header edits. Envoy Gateway takes fewer of them than Gateway API's schema does.

use crate::{
    Problem,
    emit::gateway::{
        GatewayTarget, standard,
        types::{Filter, RouteRule},
    },
    feature::{Feature, HeaderEdits},
    route::{Field, Rule, Site},
};

const MAX_VALUE: usize = 4096;

pub(super) fn check(field: &Field, edits: &HeaderEdits) -> Result<(), Problem> {
    let values = || edits.set.iter().chain(&edits.add);
    if let Some((name, _)) = values().find(|(_, value)| value.contains("  ")) {
        return Err(field
            .unsupported(format_args!("Envoy Gateway refuses two spaces in a row, as in {name}; use one")));
    }
    let is_repeated =
        |name: &String| values().filter(|(other, _)| other.eq_ignore_ascii_case(name)).count() > 1;
    if let Some((name, _)) = values().find(|(name, _)| is_repeated(name)) {
        return Err(field
            .unsupported(format_args!("Envoy Gateway would give {name} only one value; set both as one")));
    }
    Ok(())
}

/// A backend does not get the password that basic auth has checked, unless the route edits that header itself.
pub(super) fn hide_password(
    target: &GatewayTarget<'_>,
    site: &Site,
    rule: &Rule,
    written: &mut RouteRule,
) -> Result<(), Problem> {
    const HEADER: &str = "Authorization";
    let edits_it = |feature: &Feature| matches!(feature, Feature::RequestHeaders(edits) if edits.names().any(|name| name.eq_ignore_ascii_case(HEADER)));
    match site.features.iter().find(|sourced| matches!(sourced.feature, Feature::BasicAuth(_))) {
        Some(auth)
            if !rule.backends().is_empty()
                && !site.features_of(rule).any(|sourced| edits_it(&sourced.feature)) =>
        {
            let edits = HeaderEdits { remove: vec![HEADER.to_owned()], ..HeaderEdits::default() };
            standard::add_request_headers(target, &auth.field, &edits, written)
        }
        _ => Ok(()),
    }
}

/// ingress-nginx gives every backend these. Envoy gives it neither, and would pass on a client's own.
pub(super) fn add_those_of_nginx(
    target: &GatewayTarget<'_>,
    site: &Site,
    rule: &Rule,
    written: &mut RouteRule,
) -> Result<(), Problem> {
    if rule.backends().is_empty() {
        return Ok(());
    }
    let Some(habits) = target.habits else { return Ok(()) };
    if habits.passes_underscores {
        return Err(rule.field.unsupported(
            "the controller has enable-underscores-in-headers, and Envoy answers 400 to such a header; set \
             headers.withUnderscoresAction to Allow in a ClientTrafficPolicy, then list that key in the class's waive",
        ));
    }
    let set = [
        ("X-Forwarded-Host", "%REQ(:AUTHORITY)%"),
        ("X-Real-IP", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"),
    ];
    let mut edits = HeaderEdits {
        set: set.map(|(name, value)| (name.into(), value.into())).into(),
        ..HeaderEdits::default()
    };
    for sourced in site.features_of(rule) {
        if let Feature::RequestHeaders(given) = &sourced.feature {
            given.names().for_each(|name| edits.forget(name));
        }
    }
    standard::add_request_headers(target, &rule.field, &edits, written)
}

/// Envoy reads `%NAME%` as a variable, such as one of its own environment.
pub(super) fn escape(field: &Field, filters: &mut [Filter]) -> Result<(), Problem> {
    for filter in filters {
        let (Filter::RequestHeaderModifier { request_header_modifier: edits }
        | Filter::ResponseHeaderModifier { response_header_modifier: edits }) = filter
        else {
            continue;
        };
        let mut names = edits.set.iter().chain(&edits.add).map(|header| &header.name).chain(&edits.remove);
        if names.any(|name| name.eq_ignore_ascii_case("host")) {
            return Err(
                field.unsupported("Envoy Gateway can only set a request's Host; drop the other edits of it")
            );
        }
        for header in edits.set.iter_mut().chain(&mut edits.add) {
            header.value = header.value.replace('%', "%%");
            if header.value.len() > MAX_VALUE {
                let message = format_args!(
                    "with each % doubled, {} has over {MAX_VALUE} characters; shorten it",
                    header.name
                );
                return Err(field.unsupported(message));
            }
        }
    }
    Ok(())
}
