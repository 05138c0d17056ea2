//! `permanent-redirect`, `temporal-redirect` and `app-root`.

use portico_api::StringMap;

use super::{
    Caveat,
    values::{field, get, is_made_of, remove, set},
};
use crate::{
    Problem,
    route::{Action, Field, Match, PathType, Redirect, Route, Rule, Site},
};

const PERMANENT: &str = "permanent-redirect";
const PERMANENT_CODE: &str = "permanent-redirect-code";
const TEMPORAL: &str = "temporal-redirect";
const TEMPORAL_CODE: &str = "temporal-redirect-code";
const APP_ROOT: &str = "app-root";
const KEPT_PATH: &str = "$request_uri";
const FOUND: u16 = 302;

pub(super) fn read(route: &mut Route) -> Option<()> {
    let (names, default, highest) = match get(route, TEMPORAL) {
        Some(url) if is_absolute(url) => ([TEMPORAL, TEMPORAL_CODE], FOUND, 307),
        Some(_) => return None,
        None => ([PERMANENT, PERMANENT_CODE], 301, 308),
    };
    let code = get(route, names[1]).map_or(Some(default), |code| code.parse().ok())?;
    let code = if (300..=highest).contains(&code) { code } else { default };
    let redirect = parse(get(route, names[0])?, code)?;
    if !matches!(code, 301..=303 | 307 | 308) || route.default_backend().is_some() {
        return None;
    }
    for rule in route.sites.iter_mut().flat_map(|site| &mut site.rules).filter(|rule| is_proxied(rule)) {
        rule.action = Action::Redirect(redirect.clone());
        // nginx answers before it would rewrite.
        rule.features.clear();
    }
    remove(route, &names);
    Some(())
}

/// Whether the rule is one of the Ingress's own locations, to which its annotations apply.
pub(super) fn is_proxied(rule: &Rule) -> bool {
    matches!(rule.action, Action::Forward(_)) || rule.is_parked()
}

pub(super) fn is_absolute(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// A URL in which the only variable is a final `$request_uri`.
pub(super) fn parse(text: &str, code: u16) -> Option<Redirect> {
    let url = text.strip_suffix(KEPT_PATH).unwrap_or(text);
    let keep_path = url != text;
    let is_portable = (is_absolute(url) || url.starts_with('/'))
        && is_url(url)
        && !(keep_path && (url.ends_with('/') || url.contains('?')));
    is_portable.then(|| Redirect { url: url.to_owned(), keep_path, keep_query: keep_path, code })
}

fn is_url(text: &str) -> bool {
    is_made_of(text, ",?&=")
}

pub(super) fn write(field: &Field, redirect: &Redirect, annotations: &mut StringMap) -> Result<(), Problem> {
    let Redirect { url, keep_path, code, .. } = redirect;
    if !is_url(url) {
        let message = "ingress-nginx takes only letters, digits and -._~/:,?&= in the URL of a redirect";
        return Err(field.unsupported(message));
    }
    let url = if *keep_path { [url.trim_end_matches('/'), KEPT_PATH].concat() } else { url.clone() };
    if *code == FOUND && is_absolute(&url) {
        set(annotations, TEMPORAL, url);
    } else {
        set(annotations, PERMANENT, url);
        if *code != 301 {
            set(annotations, PERMANENT_CODE, code.to_string());
        }
    }
    Ok(())
}

/// nginx redirects the root before it chooses a location, whichever Ingress has that.
pub(super) fn read_app_root(route: &mut Route) -> Option<()> {
    let url = get(route, APP_ROOT)?.to_owned();
    let action = Action::Redirect(Redirect { url, keep_path: false, keep_query: false, code: FOUND });
    let rule = Rule::new(field(APP_ROOT), "/", PathType::Exact, action);
    if app_root(&rule).is_none() || route.rules().any(|other| other.meaning() == rule.meaning()) {
        return None;
    }
    route.sites.iter_mut().for_each(|site| site.rules.insert(0, rule.clone()));
    remove(route, &[APP_ROOT]);
    Some(())
}

/// The value of `app-root` that says all of this rule.
pub(crate) fn app_root(rule: &Rule) -> Option<&str> {
    let Action::Redirect(Redirect { url, keep_path: false, keep_query: false, code: FOUND }) = &rule.action
    else {
        return None;
    };
    let is_path = url.starts_with('/') && url != "/" && is_made_of(url, "");
    (rule.meaning() == Some(Match::Exact("/")) && rule.features.is_empty() && is_path).then_some(url)
}

pub(super) fn write_app_root(site: &Site, annotations: &mut StringMap) {
    if let Some(path) = site.rules.iter().find_map(app_root) {
        set(annotations, APP_ROOT, path);
    }
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "redirect-reach",
    meaning: "ingress-nginx may also redirect the host's paths that no rule has, and drops the query unless it \
              keeps the path; a Gateway answers 404 for those paths, and may keep the query",
    applies: |at| at.nginx && get(at.route, PERMANENT).or(get(at.route, TEMPORAL)).is_some(),
};
