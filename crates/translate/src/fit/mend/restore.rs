//! Adds, or moves up, the rule that should have had a request.

use super::{Case, Mender, shows_the_same};
use crate::{
    fit::{
        Duty, Neighbour,
        draft::{Draft, Form},
        patterns::the_one_path,
        rules, typed,
    },
    host::{self, Change, Entry, Kind, Opening, Outcome, Paths, Request, Scheme, Table},
    route::{PathType, Rule},
};

impl Mender<'_> {
    /// Gives the request back to the twin that stands for its old entry. Says whether that changes anything.
    pub(super) fn restore(&mut self, case: Case<'_>) -> Option<bool> {
        let (successor, finding) = (case.successor?, case.finding);
        let (draft, difference) = (&self.drafts[successor], &finding.difference);
        let lacks_its_guard = case.taker == case.successor
            && matches!(difference.kind, Kind::Opens(Opening::Guard(_)))
            && draft.twin.route.sites.len() == 1;
        if !(draft.twin.duty == Duty::Everything
            && finding.has_a_plain_host
            && difference.request.has_a_plain_path())
            || (draft.is_unmendable || !draft.twin.frozen.is_empty() || lacks_its_guard)
            || self.neighbour(case) == Some(Neighbour::Stranger)
        {
            return None;
        }
        // The redirect to HTTPS is its site's, so the rule is the one that is redirected to.
        let secure = Request { scheme: Scheme::Https, ..difference.request.clone() };
        let is_to_https = case.meant?.scheme == Some(Scheme::Http) && !difference.old.is_forwarded();
        let meant =
            if is_to_https { &case.old.entries[case.old.answer(&secure).entry?] } else { case.meant? };
        if meant.is_unrouted {
            return None;
        }
        let route = &draft.twin.route;
        let backends = &|named: &host::Backend| rules::backend(named, route);
        let mut rule =
            rules::of_entry(meant, (&finding.host, &route.field), backends, self.ground.abilities())?;
        // Where that very rule has the request, only its site's guards or its redirect to HTTPS can be mended.
        let is_taken = |taken: &Entry| {
            let is_tested =
                |test: &host::Condition| meant.conditions.iter().any(|its| its.subject == test.subject);
            // The rule that took it may test the same header for another value.
            let is_a_rival = !taken.conditions.is_empty() && taken.forwards() && !meant.forwards();
            taken.conditions.len() == rule.conditions().count()
                && taken.conditions.iter().all(is_tested)
                && !is_a_rival
                && typed::paths(&rule).is_some_and(|paths| paths.to_string() == taken.paths.to_string())
        };
        let is_redirected = [&difference.old, &difference.new]
            .iter()
            .any(|answer| matches!(answer.outcome, Outcome::Redirect { .. }));
        let is_the_sites = (difference.request.scheme == Scheme::Http && is_redirected)
            || difference.kind == Kind::Changes(Change::Guard);
        if case.taker == case.successor && case.taken.is_some_and(is_taken) && !is_the_sites {
            return None;
        }
        let site = site_like(draft, &finding.host, &rule)?;
        // A rule that came before an exact path would come before every other too.
        if rule.rewrite().is_none()
            && let Some(path) = case.taken.and_then(|taken| the_one_path(&taken.paths))
        {
            (rule.path, rule.path_type) = (path, PathType::Exact);
        }
        // A prefix that stands for `/a/` has `/a` too, and only that has to be given back.
        if let Some(Paths::Below(path)) = case.taken.map(|taken| &taken.paths)
            && rule.features.is_empty()
            && *path == difference.request.path
            && !["/", "/x"].iter().any(|more| shows_the_same(case, &format!("{path}{more}")))
        {
            (rule.path, rule.path_type) = (path.clone(), PathType::Exact);
        }
        if would_rob_a_stranger(&rule, case) {
            return None;
        }
        let own = &draft.twin.route.sites[site.0];
        if own.tls.is_none() && difference.request.scheme == Scheme::Https {
            return None;
        }
        let redirects = own.tls.is_some() && redirects_to_https(case.old, meant);
        let form = Form::Like { is_guarded: own.is_guarded() && !rule.backends().is_empty(), redirects };
        // Where it cannot be moved up, it still wins by asking for all that its rival does, and more.
        // Another namespace's conditions may have its secrets.
        let is_beside = |taken: &&Entry| {
            taken.source.as_deref().is_some_and(|source| source.namespace == route.namespace)
        };
        let narrower = case.taken.filter(is_beside).and_then(|taken| rules::with_conditions_of(&rule, taken));
        for rule in [rule].into_iter().chain(narrower) {
            let (key, above) = (format!("{successor} {} {rule:?}", finding.host), self.height(case));
            if self.lifts.is_given_up(&key) {
                continue;
            }
            let has_changed = self.drafts[successor].add(&site, &finding.host, form, rule, above);
            if has_changed && !self.fresh.contains(&key) {
                self.lifts.count(&key);
            }
            if self.note(successor, key, has_changed) {
                return Some(true);
            }
        }
        Some(false)
    }
}

/// The twin's site for `host` that has the rule most like `rule`, or else its first.
fn site_like(draft: &Draft, host: &str, rule: &Rule) -> Option<(usize, String)> {
    let sites: Vec<_> = draft.sites_for(host).into_iter().filter(|(_, name)| name == host).collect();
    let with_a_rule = |is_like: &dyn Fn(&Rule) -> bool| {
        sites.iter().find(|(place, _)| draft.twin.route.sites[*place].rules.iter().any(is_like))
    };
    let does_the_same =
        |known: &Rule| known.action == rule.action && known.conditions().eq(rule.conditions());
    let leads_there = |known: &Rule| match rule.backends().first() {
        Some(backend) => known.backends().first() == Some(backend),
        None => known.backends().is_empty() && known.method() == rule.method(),
    };
    with_a_rule(&|known| does_the_same(known) && known.path == rule.path)
        .or_else(|| with_a_rule(&does_the_same))
        .or_else(|| with_a_rule(&leads_there))
        .or(sites.first())
        .cloned()
}

/// Whether plain HTTP is redirected before it comes to `entry`.
fn redirects_to_https(old: &Table, entry: &Entry) -> bool {
    let earlier = old.entries.iter().take_while(|other| !std::ptr::eq(*other, entry));
    earlier
        .filter(|other| other.paths == entry.paths || other.paths == Paths::all())
        .any(|other| other.scheme == Some(Scheme::Http) && matches!(other.action, host::Action::Redirect(_)))
}

/// The old table knows nothing of a stranger's paths, so would not show that a mend had taken them.
fn would_rob_a_stranger(rule: &Rule, case: Case<'_>) -> bool {
    let Some(paths) = typed::paths(rule) else { return true };
    let mut others =
        case.strangers.iter().filter(|entry| case.taken.is_none_or(|taken| taken.paths != entry.paths));
    others.any(|entry| entry.paths.examples().iter().any(|path| paths.contains(path.as_bytes())))
}
