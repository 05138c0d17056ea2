//! A twin's route, as rules are added to it and closed.

use portico_api::ANY_HOST;

use super::{Ground, Planned, Twin, typed};
use crate::{
    Problem,
    emit::gateway::Stored,
    host::Scheme,
    names::admits,
    route::{Action, Addition, Feature, PlainHttp, Protocol, Purpose, Route, Rule, Site, Tls},
};

/// One of a route's own sites, which gets a host's requests.
#[derive(Clone)]
pub(super) struct SiteFor {
    /// Among the route's sites.
    pub(super) place: usize,
    /// The one of its names that admits the host.
    pub(super) name: String,
}

pub(super) struct Draft {
    pub(super) twin: Twin,
    /// The route before any rule was added that does more than refuse.
    unmended: Route,
    /// Rules that mend could not be written, so none is tried again.
    pub(super) is_unmendable: bool,
    has_closed: bool,
}

/// How the site of an added rule differs from the one that it is copied from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// It only refuses, on every listener.
    Refusal,
    Like {
        is_guarded: bool,
        redirects: bool,
    },
}

impl Draft {
    pub(super) fn new(twin: Twin) -> Self {
        Self { unmended: twin.route.clone(), is_unmendable: !twin.frozen.is_empty(), twin, has_closed: false }
    }

    pub(super) fn plan(&self, place: usize, ground: &dyn Ground) -> Result<Planned, Problem> {
        let Twin { route, frozen, .. } = &self.twin;
        let mut route = route.clone();
        if !frozen.is_empty() {
            route.sites.retain(|site| site.addition.is_some());
        }
        let manifests = if route.sites.is_empty() { Vec::new() } else { ground.emit(place, &route)? };
        let planned = manifests.iter().map(|manifest| Stored::planned(&route.namespace, manifest));
        let planned = planned.map(|object| Stored { created: ground.created(&object.source()), ..object });
        let objects = planned.chain(frozen.iter().cloned()).collect();
        Ok(Planned { route, manifests, objects, has_closed: self.has_closed })
    }

    /// Falls back on less, if what was added cannot be written: on no mending, and then on closing every rule.
    pub(super) fn replan(&mut self, place: usize, ground: &dyn Ground) -> Result<Planned, Problem> {
        if let Ok(planned) = self.plan(place, ground) {
            return Ok(planned);
        }
        self.twin.route = self.unmended.clone();
        if self.is_unmendable {
            self.close_all();
        }
        self.is_unmendable = true;
        self.plan(place, ground)
    }

    pub(super) fn close_all(&mut self) {
        self.has_closed = true;
        for rule in self.twin.route.sites.iter_mut().flat_map(|site| &mut site.rules) {
            rule.action = Action::Refuse;
        }
    }

    /// Its own sites that get requests for `host`, the one with the most exact name first.
    pub(super) fn sites_for(&self, host: &str) -> Vec<SiteFor> {
        let mut sites = Vec::new();
        for (place, site) in self.twin.route.given_sites() {
            if !site.is_passed_through() {
                let names = site.hosts.iter().filter(|name| *name == ANY_HOST || admits(name, host));
                sites.extend(names.map(|name| SiteFor { place, name: name.clone() }));
            }
        }
        sites.sort_by_key(|site| std::cmp::Reverse((site.name == host, site.name.len())));
        sites
    }

    /// Those that name the host itself.
    pub(super) fn sites_naming(&self, host: &str) -> Vec<SiteFor> {
        self.sites_for(host).into_iter().filter(|site| site.name == host).collect()
    }

    /// The first site that gets the host's requests by `scheme`, since an added site has its listeners. Failing
    /// that, the first of all.
    pub(super) fn site_for(&self, host: &str, scheme: Scheme) -> Option<SiteFor> {
        let is_deaf = |place: usize| scheme == Scheme::Https && self.twin.route.sites[place].tls.is_none();
        self.sites_for(host).into_iter().min_by_key(|site| is_deaf(site.place))
    }

    /// Has `rule` come before what has the height `above`, on `host` alone. Says whether that changes anything.
    pub(super) fn add(&mut self, from: &SiteFor, host: &str, form: Form, rule: Rule, above: u64) -> bool {
        let (addition, sites) = (addition(from, host, form), &mut self.twin.route.sites);
        let is_it = |site: &Site| site.addition.as_ref().is_some_and(|its| its.identity == addition.identity);
        let place = sites.iter().position(is_it).unwrap_or_else(|| {
            sites.push(added_site(sites, from, host, form));
            sites.len() - 1
        });
        let rules = &mut sites[place].rules;
        let is_alike = |added: &&mut Rule| {
            (&added.path, added.path_type, &added.features) == (&rule.path, rule.path_type, &rule.features)
                && (form == Form::Refusal || added.action == rule.action)
        };
        match rules.iter_mut().find(is_alike) {
            Some(added) if added.above >= Some(above) => return false,
            Some(added) => added.above = Some(above),
            None => rules.push(Rule { above: Some(above), ..rule }),
        }
        true
    }

    /// Its route with this refusal on `host` and no other rule, to learn whether that can be written.
    pub(super) fn with_only(&self, host: &str, refusal: Rule) -> Option<Route> {
        let from = self.sites_for(host).into_iter().next()?;
        let mut site = added_site(&self.twin.route.sites, &from, host, Form::Refusal);
        site.rules.push(Rule { above: Some(0), ..refusal });
        Some(Route { sites: vec![site], ..self.twin.route.clone() })
    }

    /// Closes its rules on `host` that have `path` and are `chosen`. Says whether there was any.
    pub(super) fn close(&mut self, host: &str, path: &[u8], chosen: impl Fn(&Rule) -> bool) -> bool {
        let mut has_closed = false;
        self.twin.route.edit_host(host, |site| {
            for rule in site.rules.iter_mut().filter(|rule| !rule.backends().is_empty()) {
                if typed::paths(rule).is_none_or(|paths| paths.contains(path)) && chosen(rule) {
                    (rule.action, has_closed) = (Action::Refuse, true);
                }
            }
        });
        self.has_closed |= has_closed;
        has_closed
    }
}

/// A copy of `from` for `host` alone, in this form and with no rules.
fn added_site(sites: &[Site], from: &SiteFor, host: &str, form: Form) -> Site {
    let mut copy = Site {
        hosts: vec![host.to_owned()],
        addition: Some(addition(from, host, form)),
        rules: Vec::new(),
        ..sites[from.place].clone()
    };
    let redirects = match form {
        Form::Refusal => {
            copy.features.retain(|sourced| sourced.feature == Feature::Protocol(Protocol::Grpc));
            false
        }
        Form::Like { is_guarded, redirects } => {
            copy.features.retain(|sourced| {
                !matches!(sourced.feature, Feature::RedirectFrom(_))
                    && (is_guarded || !sourced.feature.is_guard())
            });
            redirects
        }
    };
    let http = Some(if redirects { PlainHttp::Redirect } else { PlainHttp::Allow });
    copy.tls = copy.tls.map(|tls| Tls { http, ..tls });
    copy
}

/// What marks the site that is added on `host`, beside the one at the place `from` whose name `through` admits it.
fn addition(SiteFor { place: from, name: through }: &SiteFor, host: &str, form: Form) -> Addition {
    let (identity, purpose) = match form {
        Form::Refusal => (format!("refusal {from} {through} {host}"), Purpose::Refusal),
        Form::Like { is_guarded, redirects } => {
            (format!("fence {from} {host} {is_guarded} {redirects}"), Purpose::Fence)
        }
    };
    Addition { identity, listens_as: through.clone(), purpose }
}
