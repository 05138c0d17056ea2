//! Adds, or moves up, the rule that should have had a request.

use super::{Case, Mender, shows_the_same};
use crate::{
    fit::{
        Duty, Neighbour,
        draft::{Draft, Form, SiteFor},
        patterns::the_one_path,
        rules, typed,
    },
    host::{self, Change, Difference, Entry, Kind, Opening, Outcome, Paths, Request, Scheme, Table},
    route::{PathType, Rule},
};

/// A rule that gives a request back, and where in its twin it goes.
struct Restoration {
    twin: usize,
    site: SiteFor,
    form: Form,
    rule: Rule,
}

impl Mender<'_> {
    /// Gives the request back to the twin that stands for its old entry. Says whether that changes anything.
    pub(super) fn restore(&mut self, case: Case<'_>) -> bool {
        let Some(Restoration { twin, site, form, rule }) = self.restoration(case) else { return false };
        let (host, namespace) = (&case.finding.host, &self.drafts[twin].twin.route.namespace);
        // Where it cannot be moved up, it still wins by asking for all that its rival does, and more.
        // Another namespace's conditions may have its secrets.
        let is_beside =
            |taken: &&Entry| taken.source.as_deref().is_some_and(|source| source.namespace == *namespace);
        let narrower = case.taken.filter(is_beside).and_then(|taken| rules::with_conditions_of(&rule, taken));
        for rule in [rule].into_iter().chain(narrower) {
            let (key, above) = (format!("{twin} {host} {rule:?}"), self.height(case));
            if self.lifts.is_given_up(&key) {
                continue;
            }
            let has_changed = self.drafts[twin].add(&site, host, form, rule, above);
            if has_changed && !self.fresh.contains(&key) {
                self.lifts.count(&key);
            }
            if self.note(twin, key, has_changed) {
                return true;
            }
        }
        false
    }

    fn restoration(&self, case: Case<'_>) -> Option<Restoration> {
        let (twin, finding) = (case.successor?, case.finding);
        let draft = &self.drafts[twin];
        if !self.may_restore(draft, case) {
            return None;
        }
        let (meant, route) = (entry_to_restore(case)?, &draft.twin.route);
        let backends = &|named: &host::Backend| rules::backend(named, route);
        let mut rule =
            rules::of_entry(meant, (&finding.host, &route.field), backends, self.ground.abilities())?;
        // Where that very rule has the request, only its site's guards or its redirect to HTTPS can be mended.
        if has_the_request(&rule, meant, case) && !is_the_sites_fault(&finding.difference) {
            return None;
        }
        let site = site_like(draft, &finding.host, &rule)?;
        narrow_to_one_path(&mut rule, case);
        let model = &route.sites[site.place];
        let lacks_a_listener = model.tls.is_none() && finding.difference.request.scheme == Scheme::Https;
        if lacks_a_listener || would_rob_a_stranger(&rule, case) {
            return None;
        }
        let redirects = model.tls.is_some() && redirects_to_https(case.old, meant);
        let form = Form::Like { is_guarded: model.is_guarded() && !rule.backends().is_empty(), redirects };
        Some(Restoration { twin, site, form, rule })
    }

    fn may_restore(&self, draft: &Draft, case: Case<'_>) -> bool {
        let difference = &case.finding.difference;
        let is_plain = case.finding.has_a_plain_host && difference.request.has_a_plain_path();
        let takes_rules =
            draft.twin.duty == Duty::Everything && !draft.is_unmendable && draft.twin.frozen.is_empty();
        let lacks_its_guard = case.taker == case.successor
            && matches!(difference.kind, Kind::Opens(Opening::Guard(_)))
            && draft.twin.route.sites.len() == 1;
        is_plain && takes_rules && !lacks_its_guard && self.neighbour(case) != Some(Neighbour::Stranger)
    }
}

/// The old entry that the rule stands for. A redirect to HTTPS is a site's, so for that it is the one redirected to.
fn entry_to_restore(case: Case<'_>) -> Option<&Entry> {
    let (mut meant, difference) = (case.meant?, &case.finding.difference);
    if meant.scheme == Some(Scheme::Http) && !difference.old.is_forwarded() {
        let secure = Request { scheme: Scheme::Https, ..difference.request.clone() };
        meant = &case.old.entries[case.old.answer(&secure).entry?];
    }
    (!meant.is_unrouted).then_some(meant)
}

/// Whether `rule`, which stands for `meant`, is the very one that took the request.
fn has_the_request(rule: &Rule, meant: &Entry, case: Case<'_>) -> bool {
    let Some(taken) = case.taken else { return false };
    let is_tested = |test: &host::Condition| meant.conditions.iter().any(|its| its.subject == test.subject);
    // The rule that took it may test the same header for another value.
    let is_a_rival = !taken.conditions.is_empty() && taken.forwards() && !meant.forwards();
    case.taker == case.successor
        && taken.conditions.len() == rule.conditions().count()
        && taken.conditions.iter().all(is_tested)
        && !is_a_rival
        && typed::paths(rule).is_some_and(|paths| paths.to_string() == taken.paths.to_string())
}

fn is_the_sites_fault(Difference { kind, request, old, new }: &Difference) -> bool {
    let is_redirected = [old, new].iter().any(|answer| matches!(answer.outcome, Outcome::Redirect { .. }));
    (request.scheme == Scheme::Http && is_redirected) || *kind == Kind::Changes(Change::Guard)
}

/// Makes it an exact rule, if only one path has to be given back.
fn narrow_to_one_path(rule: &mut Rule, case: Case<'_>) {
    let Some(taken) = case.taken else { return };
    // A rule that came before an exact path would come before every other too.
    if rule.rewrite().is_none()
        && let Some(path) = the_one_path(&taken.paths)
    {
        (rule.path, rule.path_type) = (path, PathType::Exact);
    }
    // A prefix that stands for `/a/` has `/a` too, and only that has to be given back.
    if let Paths::Below(path) = &taken.paths
        && rule.features.is_empty()
        && *path == case.finding.difference.request.path
        && !["/", "/x"].iter().any(|more| shows_the_same(case, &format!("{path}{more}")))
    {
        (rule.path, rule.path_type) = (path.clone(), PathType::Exact);
    }
}

/// The twin's site for `host` that has the rule most like `rule`, or else its first.
fn site_like(draft: &Draft, host: &str, rule: &Rule) -> Option<SiteFor> {
    let sites = draft.sites_naming(host);
    let with_a_rule = |is_like: &dyn Fn(&Rule) -> bool| {
        sites.iter().find(|site| draft.twin.route.sites[site.place].rules.iter().any(is_like))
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
