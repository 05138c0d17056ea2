//! A limit on bodies that stalls no stream. A Gateway's own limit buffers the whole exchange, so it is kept for the
//! uploads that give no length. Any other request is refused, or passed on, by its `Content-Length`.

use std::borrow::Cow;

use super::{
    GatewayTarget, Guarding,
    types::{HeaderMatch, Method, RouteMatch},
};
use crate::{
    host::UPLOAD_METHODS,
    route::{Action, Addition, BodyLength, Feature, Protocol, Route, Rule, Site, Sourced},
};

pub(super) fn spelt_out<'a>(route: &'a Route, target: &GatewayTarget<'_>) -> Cow<'a, Route> {
    let mut whole = Cow::Borrowed(route);
    for (place, site) in route.sites.iter().enumerate().filter(|(_, site)| !site.is_passed_through()) {
        let Some((limit, bytes)) = limit_of(site) else { continue };
        if buffers_all(site, route, target) {
            continue;
        }
        let (mut by_length, uploads) = split(site, limit, bytes);
        let sites = &mut whole.to_mut().sites;
        if target.implementation.facts().guards == Guarding::ByFilter {
            let limited = |mut rule: Rule| {
                rule.features.push(limit.clone());
                rule
            };
            by_length.rules.extend(uploads.into_iter().map(limited));
        } else if !uploads.is_empty() {
            // A policy is for a whole route.
            let addition = site
                .addition
                .clone()
                .map(|addition| Addition { identity: format!("{} uploads", addition.identity), ..addition });
            let mut buffered = Site { rules: uploads, addition, ..site.clone() };
            buffered.features.retain(|sourced| !matches!(sourced.feature, Feature::RedirectFrom(_)));
            sites.push(buffered);
        }
        sites[place] = by_length;
        for rule in sites.iter_mut().flat_map(|site| &mut site.rules) {
            if rule.backends().is_empty() && rule.method().is_none() && rule.conditions().next().is_some() {
                rule.body.get_or_insert(BodyLength::Any);
            }
        }
    }
    whole
}

fn buffers_all(site: &Site, route: &Route, target: &GatewayTarget<'_>) -> bool {
    !site.speaks(Protocol::Grpc) && !target.proxy().may_match_methods(target, route, site)
}

/// The sites whose limit has to buffer every exchange, which nginx did not.
pub fn stalling_limits<'r>(route: &'r Route, target: &GatewayTarget<'_>) -> impl Iterator<Item = &'r Site> {
    let limited = route.sites.iter().filter(|site| limit_of(site).is_some());
    limited.filter(|site| {
        site.rules.iter().any(|rule| !rule.backends().is_empty()) && buffers_all(site, route, target)
    })
}

fn limit_of(site: &Site) -> Option<(&Sourced, u64)> {
    site.features.iter().find_map(|sourced| {
        let Feature::MaxBodySize(bytes @ 1..) = sourced.feature else { return None };
        Some((sourced, bytes))
    })
}

/// The site for all requests but the uploads that give no length, and the rules for those. A gRPC call never gives
/// one, and may be a stream, so is not among them.
fn split(site: &Site, limit: &Sourced, bytes: u64) -> (Site, Vec<Rule>) {
    let (mut by_length, mut uploads) = (Site { rules: Vec::new(), ..site.clone() }, Vec::new());
    by_length.features.retain(|sourced| sourced != limit);
    for rule in &site.rules {
        if rule.backends().is_empty() {
            by_length.rules.push(rule.clone());
            continue;
        }
        let (field, body) = (limit.field.clone(), Some(BodyLength::Over(bytes)));
        let mut refusal = Rule { field, body, action: Action::Respond(413), ..rule.clone() };
        refusal.features.retain(|sourced| matches!(sourced.feature, Feature::When(_)));
        by_length.rules.push(refusal);
        if site.speaks(Protocol::Grpc)
            || rule.method().is_some_and(|method| !UPLOAD_METHODS.contains(&method))
        {
            by_length.rules.push(rule.clone());
        } else {
            by_length.rules.push(Rule { body: Some(BodyLength::Within(bytes)), ..rule.clone() });
            uploads.push(Rule { body: Some(BodyLength::Unannounced), ..rule.clone() });
        }
    }
    (by_length, uploads)
}

/// What a rule for such bodies matches, where it would otherwise match `plain`. A method outranks any header, so
/// whatever has to come before an upload's rule names its method too.
pub(super) fn matches(site: &Site, body: BodyLength, plain: &RouteMatch) -> Vec<RouteMatch> {
    let with_length = |pattern: String| {
        let mut matched = plain.clone();
        let (name, value) = ("Content-Length".into(), format!("^0*(?:{pattern})$"));
        matched.headers.push(HeaderMatch { type_: "RegularExpression", name, value });
        matched
    };
    let of_uploads = |matched: RouteMatch| {
        let of = |method: &str| RouteMatch { method: Some(Method::Http(method.into())), ..matched.clone() };
        if matched.method.is_some() { vec![matched] } else { UPLOAD_METHODS.map(of).into() }
    };
    match body {
        BodyLength::Over(bytes) if plain.method.is_some() || site.speaks(Protocol::Grpc) => {
            vec![with_length(over(bytes))]
        }
        BodyLength::Over(bytes) => {
            [vec![with_length(over(bytes))], of_uploads(with_length(over(bytes)))].concat()
        }
        BodyLength::Within(bytes) if plain.method.is_some() => vec![with_length(at_most(bytes))],
        BodyLength::Within(bytes) => [vec![plain.clone()], of_uploads(with_length(at_most(bytes)))].concat(),
        BodyLength::Any => {
            [vec![plain.clone()], of_uploads(plain.clone()), of_uploads(with_length("[0-9]+".into()))]
                .concat()
        }
        BodyLength::Unannounced => of_uploads(plain.clone()),
    }
}

/// A pattern for the numbers over `limit`: those with more digits, and those whose first other digit is higher.
fn over(limit: u64) -> String {
    let digits = limit.to_string();
    let higher = by_first_other_digit(&digits, |digit| (digit < 9).then(|| format!("[{}-9]", digit + 1)));
    [vec![format!("[1-9][0-9]{{{},}}", digits.len())], higher].concat().join("|")
}

fn at_most(limit: u64) -> String {
    let digits = limit.to_string();
    let lower = by_first_other_digit(&digits, |digit| (digit > 0).then(|| format!("[0-{}]", digit - 1)));
    let shorter = (digits.len() > 1).then(|| format!("[0-9]{{1,{}}}", digits.len() - 1));
    shorter.into_iter().chain(lower).chain([digits]).collect::<Vec<_>>().join("|")
}

fn by_first_other_digit(digits: &str, others: impl Fn(u8) -> Option<String>) -> Vec<String> {
    let branch = |(place, digit): (usize, u8)| {
        Some(format!("{}{}[0-9]{{{}}}", &digits[..place], others(digit - b'0')?, digits.len() - place - 1))
    };
    digits.bytes().enumerate().filter_map(branch).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Pattern;

    #[test]
    fn each_length_is_either_over_a_limit_or_within_it() {
        for limit in [1, 9, 10, 999, 1024, 524_288, 2 << 20, 10 << 30] {
            let whole = |pattern| Pattern::re2(&format!("^0*(?:{pattern})$")).unwrap();
            let (over, within) = (whole(over(limit)), whole(at_most(limit)));
            let near = (0..12)
                .flat_map(|power| [limit.saturating_sub(10_u64.pow(power)), limit + 10_u64.pow(power)]);
            for length in near.chain([0, limit, limit * 10]) {
                for text in [length.to_string(), format!("00{length}")] {
                    let found = [&over, &within].map(|pattern| pattern.is_match(text.as_bytes()));
                    assert_eq!(found, [length > limit, length <= limit], "{text} against {limit}");
                }
            }
        }
    }
}
