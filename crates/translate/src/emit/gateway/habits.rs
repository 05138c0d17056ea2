//! What ingress-nginx did for every route, said in the route itself.

use std::borrow::Cow;

use super::GatewayTarget;
use crate::{
    feature::Condition,
    nginx::settings::{Habits, USUAL_READ_TIMEOUT},
    route::{Addition, Feature, Field, Route, Rule, Site},
};

pub(super) fn spelt_out<'a>(route: &'a Route, target: &GatewayTarget<'_>) -> Cow<'a, Route> {
    let mut whole = Cow::Borrowed(route);
    let Some(habits) = target.habits else { return whole };
    for (place, site) in route.sites.iter().enumerate().filter(|(_, site)| !site.is_passed_through()) {
        if needs_the_timeout(site, habits, target) {
            whole.to_mut().sites[place].features.push(habits.timeout());
        }
        if habits.believes_balancer && site.redirects() {
            let copy = from_the_balancer(&whole.sites[place]);
            whole.to_mut().sites.push(copy);
        }
    }
    whole
}

fn needs_the_timeout(site: &Site, habits: Habits, target: &GatewayTarget<'_>) -> bool {
    target.proxy().needs_the_timeout(site, habits.read_timeout.cmp(&USUAL_READ_TIMEOUT))
        && site.rules.iter().any(|rule| !rule.backends().is_empty())
        && !site.features.iter().any(|sourced| matches!(sourced.feature, Feature::Timeout(_)))
}

/// The site on the plain listener, for the requests that came to a load balancer over HTTPS. By their one more
/// condition its rules come before the redirect. A Gateway replaces that header unless it trusts the sender.
fn from_the_balancer(site: &Site) -> Site {
    let told = Condition::Header { name: "X-Forwarded-Proto".into(), value: "https".into() };
    let when = Field("the controller's use-forwarded-headers".into()).gives(Feature::When(vec![told]));
    let narrowed = |rule: &Rule| {
        let mut rule = rule.clone();
        rule.features.push(when.clone());
        rule
    };
    let mut copy = Site { tls: None, rules: site.rules.iter().map(narrowed).collect(), ..site.clone() };
    copy.features.retain(|sourced| !matches!(sourced.feature, Feature::RedirectFrom(_)));
    copy.addition = copy
        .addition
        .map(|addition| Addition { identity: format!("{} balancer", addition.identity), ..addition });
    copy
}
