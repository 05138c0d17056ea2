//! One Ingress's route: its entries in each host's table as rules, and its annotations as features.

use portico_api::{self as api, StringMap};

use super::{
    Cause, Hold,
    followed::{Built, Followed, OnHost, has, port_of},
    rules::{Manner, plainest},
};
use crate::{
    annotations::FILTERS_ANNOTATION,
    emit::Abilities,
    feature::{ExternalAuth, Feature, Protocol},
    from_exposure::with_defaults,
    guards, host,
    host::{Addresses, Entry, Guard},
    nginx,
    nginx::{
        PREFIX,
        conduct::{Conduct, passes_on},
        login,
        settings::BODY_SIZE,
    },
    route::{Action, Field, PathType, PlainHttp, Route, Rule, Site, Sourced, Tls},
    to_exposure,
};

const ALLOW_LISTS: [&str; 2] = ["allowlist-source-range", "whitelist-source-range"];

impl Followed<'_> {
    pub fn build(&self, hosts: &[OnHost<'_>]) -> Built {
        let route = Route {
            field: Field("spec".into()),
            namespace: self.source.namespace.clone(),
            name: self.name.to_owned(),
            ..Route::default()
        };
        let mut built = Built { route, ..Built::default() };
        for host in hosts {
            for site in self.sites(host, &mut built) {
                add_site(&mut built.route, site);
            }
        }
        secure_the_cookies(&mut built.route);
        let features = built.route.sites.iter().flat_map(|site| &site.features);
        for sourced in features.filter(|sourced| !sourced.is_default) {
            let is_repeated =
                matches!(sourced.feature, Feature::Filter(_)) && !built.asked.filters.is_empty();
            if !is_repeated || built.route.sites[0].features.contains(sourced) {
                to_exposure::write_feature(&sourced.feature, &mut built.asked);
            }
        }
        built
    }

    /// Whether it has a path that only a pattern can say.
    pub fn needs_patterns(&self, hosts: &[OnHost<'_>]) -> bool {
        let serving = |host: &OnHost<'_>, patterns| {
            let rules = self.rules(host, Abilities { patterns, host_header: None });
            rules.iter().filter(|(_, rule)| rule.action != Action::Refuse).count()
        };
        self.annotations().contains_key(&[PREFIX, "canary-by-header-pattern"].concat())
            || hosts.iter().any(|host| serving(host, false) < serving(host, true))
    }

    fn sites(&self, host: &OnHost<'_>, built: &mut Built) -> Vec<Site> {
        let rules = self.rules(host, self.abilities);
        let bare = Site { field: Field("spec".into()), hosts: vec![host.name.to_owned()], ..Site::default() };
        let conducts = self.conducts(&bare, host, &rules);
        let Some(usual) = conducts.values().next() else { return Vec::new() };
        let is_ranked = self.is_ranked && !usual.has(|feature| *feature == Feature::Protocol(Protocol::Grpc));
        let mut causes = self.uncarried(host, &rules, usual);
        // The backend may have asked each client for a certificate.
        let lacks_passthrough =
            !host.is_passed_through && host.entries.iter().any(|entry| passed_to(entry).is_some());

        let (mut manners, mut sites) = (Vec::new(), Vec::new());
        for (manner, mut rule) in rules {
            let conduct = conducts.get(&self.constants(manner)).unwrap_or(usual);
            let answer = match rule.method() {
                Some(method) if rule.backends().is_empty() => conduct.by_method.get(method),
                _ => None,
            };
            let features = answer.unwrap_or(&conduct.features);
            let place = manners.iter().position(|known| *known == (manner, features)).unwrap_or_else(|| {
                sites.push(self.site(&bare, host, manner, features));
                manners.push((manner, features));
                manners.len() - 1
            });
            let lost = manner.guards.iter().find(|guard| !is_carried(guard, &sites[place]));
            if lost.is_some() || ((conduct.is_unsafe || lacks_passthrough) && !rule.backends().is_empty()) {
                rule.action = Action::Refuse;
                rule.features.retain(|sourced| matches!(sourced.feature, Feature::When(_)));
            }
            if let Some(guard) = lost
                && causes.is_empty()
            {
                causes.push(Cause::Guard(guard.clone()));
            }
            if has(manner.guards, |guard| matches!(guard, Guard::Login { .. })) {
                keep_the_login(&mut sites[place], &rule);
            }
            sites[place].rules.push(Rule { above: is_ranked.then_some(0), ..rule });
        }
        // The first site has the twin's own name.
        sites.sort_by_key(|site| site.rules.iter().all(|rule| rule.backends().is_empty()));
        if host.is_passed_through {
            sites =
                self.with_passthrough(&bare, host, sites, manners.iter().any(|(manner, _)| manner.redirects));
        } else if sites.is_empty() {
            // It may still have to fence the host off from a wildcard.
            sites.push(self.site(&bare, host, Manner::default(), &[]));
        }

        self.add_holds(host, causes, built);
        built.tuning.extend(usual.tuning.iter().cloned());
        built.route.annotations.all.extend(usual.for_others.clone());
        sites
    }

    fn add_holds(&self, host: &OnHost<'_>, mut causes: Vec<Cause>, built: &mut Built) {
        if passes_on(host.entries) {
            causes.extend(self.missing_services(host.name));
        }
        let request = causes.first().and_then(|_| plainest(host.entries));
        for cause in causes {
            let object = (!matches!(cause, Cause::Setting(_))).then(|| Box::new(self.source.clone()));
            built.holds.push((host.name.to_owned(), Hold { object, cause, request: request.clone() }));
        }
    }

    fn uncarried(&self, host: &OnHost<'_>, rules: &[(Manner<'_>, Rule)], conduct: &Conduct) -> Vec<Cause> {
        let mut left = conduct.left.clone();
        let snippets = ["configuration-snippet", "server-snippet"].map(|name| [PREFIX, name].concat());
        if let Some((key, text)) = snippets.iter().find_map(|key| self.annotations().get_key_value(key))
            && !snippets.iter().any(|key| left.contains_key(key))
            && self.has_an_unsaid_answer(host)
        {
            left.insert(key.clone(), text.clone());
        }
        let is_split = rules.iter().any(|(_, rule)| matches!(rule.action, Action::Split(_)));
        // Its cookie keeps each client on one side of a canary, and a Gateway's does not.
        if is_split && conduct.has(|feature| matches!(feature, Feature::Sticky(_))) {
            left.insert([PREFIX, "affinity"].concat(), "cookie".into());
        }
        let mut causes: Vec<_> =
            left.into_iter().map(|(key, value)| Cause::Uncarried { key, value }).collect();
        if !host.entries.is_empty() {
            let annotation = |key: &str| self.annotations().get(key).map(String::as_str);
            let of_controller = guards::of_settings(self.settings, annotation).into_iter();
            let settings = of_controller.filter(|key| !nginx::controller::is_carried(self.settings, key));
            causes.extend(settings.map(|key| Cause::Setting(key.to_owned())));
        }
        causes
    }

    fn missing_services(&self, host: &str) -> Vec<Cause> {
        let mut causes = Vec::new();
        for path in self.paths_on(host) {
            let Some(service) = &path.backend.service else {
                let why = "routes lead only to Services; name one".to_owned();
                causes.push(Cause::Unsupported { key: "backend.resource".into(), value: None, why });
                continue;
            };
            let port = port_of(service);
            if host::Backend::find(&self.source.namespace, &service.name, &port, self.services).is_none() {
                causes.push(Cause::MissingService { name: service.name.clone(), port });
            }
        }
        causes.dedup();
        causes
    }

    /// The table says which guards apply here, and the annotations how each is set.
    fn site(&self, bare: &Site, host: &OnHost<'_>, manner: Manner<'_>, features: &[Sourced]) -> Site {
        let has_a_login = has(manner.guards, |guard| matches!(guard, Guard::Login { .. }));
        let applies = |sourced: &&Sourced| match sourced.feature {
            Feature::BasicAuth(_) => has(manner.guards, |guard| matches!(guard, Guard::Password { .. })),
            Feature::ExternalAuth(_) => has_a_login,
            Feature::Filter(_) => true,
            Feature::Cors(_) => !manner.precedes_cors,
            _ => !(sourced.feature.is_guard() && manner.guards.is_empty()),
        };
        let mut own: Vec<_> = features.iter().filter(applies).cloned().collect();
        for guard in manner.guards {
            match guard {
                Guard::Addresses(admitted) => own.push(self.address_list(admitted)),
                Guard::AnyOf(choices) => own.extend(self.exempt_from_login(choices)),
                _ => {}
            }
        }
        own.retain(|sourced| !matches!(sourced.feature, Feature::MaxBodySize(_)));
        own.extend(manner.max_length.map(|bytes| self.body_limit(bytes)));
        let mut defaults = self.all_defaults.clone();
        defaults.access.allow_from.clone_from(&self.defaults.access.allow_from);
        defaults.access.deny_from.clone_from(&self.defaults.access.deny_from);
        if !has_a_login {
            defaults.access.external.clone_from(&self.defaults.access.external);
        }
        let http = Some(if manner.redirects { PlainHttp::Redirect } else { PlainHttp::Allow });
        // TLS may end at a load balancer.
        let tls = host.tls.clone().or(manner.redirects.then(Tls::default)).map(|tls| Tls { http, ..tls });
        let mut features = with_defaults(own, &defaults);
        let annotations = self.with_those_of(host);
        let sources = login::Sources { annotations: &annotations, settings: self.settings };
        sources.complete(&mut features);
        if !features.iter().any(|sourced| matches!(sourced.feature, Feature::ExternalAuth(_))) {
            features.extend(sources.without_copies());
        }
        Site { tls, features, ..bare.clone() }
    }

    fn body_limit(&self, bytes: u64) -> Sourced {
        let (key, feature) = ([PREFIX, BODY_SIZE].concat(), Feature::MaxBodySize(bytes));
        if self.annotations().contains_key(&key) {
            return Field(format!("metadata.annotations.{key}")).gives(feature);
        }
        Sourced { field: Field(format!("the controller's {BODY_SIZE}")), feature, is_default: true }
    }

    /// Its annotations, and those that hold for the host whichever Ingress has them.
    fn with_those_of(&self, host: &OnHost<'_>) -> StringMap {
        let mut annotations = self.annotations().clone();
        annotations
            .extend(host.server_snippet.map(|text| ([PREFIX, "server-snippet"].concat(), text.to_owned())));
        let mut rules = self.ingress.spec.iter().flat_map(|spec| &spec.rules).flatten();
        if rules.all(|rule| rule.host.as_deref().unwrap_or(api::ANY_HOST) != host.name) {
            annotations.insert([PREFIX, "server-alias"].concat(), host.name.to_owned());
        }
        annotations
    }

    /// The clients that need not log in, as a list of the Ingress's own. That would replace the class's, so the
    /// controller's list does not stand beside one of those.
    fn exempt_from_login(&self, choices: &[Guard]) -> Option<Sourced> {
        let [Guard::Addresses(exempt), Guard::Login { .. }] = choices else { return None };
        let is_its_own =
            ALLOW_LISTS.iter().any(|name| self.annotations().contains_key(&[PREFIX, name].concat()));
        let ranges = Feature::AllowFrom(exempt.ranges().map(|range| range.to_string()).collect());
        (is_its_own || self.defaults.access.allow_from.is_empty())
            .then(|| Field(format!("metadata.annotations.{PREFIX}satisfy")).gives(ranges))
    }

    /// An Ingress's own list takes the place of the class's of that kind, as it does of the controller's. Neither the
    /// controller's nor a snippet's does.
    fn address_list(&self, admitted: &Addresses) -> Sourced {
        let access = &self.defaults.access;
        let (names, of_class) = if admitted.is_most() {
            (&["denylist-source-range"][..], &access.deny_from)
        } else {
            (&ALLOW_LISTS[..], &access.allow_from)
        };
        let is_given =
            |key: &String| self.annotations().get(key).is_some_and(|value| !value.trim().is_empty());
        let key = names.iter().map(|name| [PREFIX, name].concat()).find(is_given);
        let of_class = Addresses::parse(of_class.iter().map(String::as_str))
            .filter(|listed| key.is_none() && !listed.is_empty());
        let ranges = |addresses: Addresses| addresses.ranges().map(|range| range.to_string()).collect();
        let feature = if admitted.is_most() {
            Feature::DenyFrom(ranges(admitted.others().union(&of_class.unwrap_or_default())))
        } else {
            // An empty list would admit everyone.
            match of_class.map_or_else(|| admitted.clone(), |listed| admitted.intersection(&listed)) {
                none if none.is_empty() => Feature::DenyFrom(ranges(Addresses::everyone())),
                some => Feature::AllowFrom(ranges(some)),
            }
        };
        match key {
            Some(key) => Field(format!("metadata.annotations.{key}")).gives(feature),
            None => Sourced { field: Field("an address list".into()), feature, is_default: true },
        }
    }

    /// All of the host's TLS goes to one backend, so `sites` are for plain HTTP alone.
    fn with_passthrough(
        &self,
        bare: &Site,
        host: &OnHost<'_>,
        mut sites: Vec<Site>,
        redirects: bool,
    ) -> Vec<Site> {
        sites.retain(|site| !site.redirects());
        for site in &mut sites {
            site.tls = None;
        }
        let backend = host.entries.iter().find_map(|entry| self.backend(passed_to(entry)?));
        if let Some(backend) = backend {
            let field = Field(format!("metadata.annotations.{PREFIX}ssl-passthrough"));
            let rule = Rule::new(field.clone(), "/", PathType::Prefix, Action::Forward(backend));
            // No guard of the class's can see such requests, so the emitter refuses one, and the site closes.
            let mut features = with_defaults(vec![field.gives(Feature::Passthrough)], self.defaults);
            features.retain(|sourced| !sourced.is_default || sourced.feature.is_guard());
            let http = Some(if redirects { PlainHttp::Redirect } else { PlainHttp::Allow });
            let tls = Some(Tls { http, ..Tls::default() });
            sites.insert(0, Site { tls, features, rules: vec![rule], ..bare.clone() });
        }
        sites
    }

    /// The annotation that a field stands for, if it does.
    pub(super) fn annotation_at(field: &Field) -> Option<&str> {
        field
            .0
            .strip_prefix("metadata.annotations.")
            .filter(|key| key.starts_with(PREFIX) || *key == FILTERS_ANNOTATION)
    }
}

/// A snippet's rule may have a path that is to have no login, in a location that has one. The location decides.
fn keep_the_login(site: &mut Site, rule: &Rule) {
    for sourced in &mut site.features {
        if let Feature::ExternalAuth(ExternalAuth { options: Some(options), .. }) = &mut sourced.feature {
            options.open_paths.retain(|start| !rule.starts_with(start));
        }
    }
}

/// The backend at which the entry's TLS ends, if it does at one.
fn passed_to(entry: &Entry) -> Option<&host::Backend> {
    match &entry.action {
        host::Action::Forward(to) if to.is_passed_through => Some(&to.backends.first()?.0),
        _ => None,
    }
}

/// Whether the site has a feature of the guard's kind. The comparison shows whether that is as strict.
fn is_carried(guard: &Guard, site: &Site) -> bool {
    let has = |wanted: fn(&Feature) -> bool| site.features.iter().any(|sourced| wanted(&sourced.feature));
    match guard {
        Guard::Addresses(_) | Guard::BodySize(_) => true,
        Guard::Password { .. } => has(|feature| matches!(feature, Feature::BasicAuth(_))),
        Guard::Login { .. } | Guard::SealedLogin { .. } => {
            has(|feature| matches!(feature, Feature::ExternalAuth(_)))
        }
        Guard::Rate { .. } | Guard::Connections(_) => has(|feature| matches!(feature, Feature::RateLimit(_))),
        Guard::AnyOf(choices) => {
            choices.iter().any(|choice| !matches!(choice, Guard::Addresses(_)) && is_carried(choice, site))
        }
        Guard::ClientCertificate { .. } | Guard::Opaque { .. } => false,
    }
}

/// Hosts that behave alike share a site, and so their objects.
fn add_site(route: &mut Route, site: Site) {
    let is_alike = |other: &&mut Site| {
        (&other.tls, &other.rules, &other.features) == (&site.tls, &site.rules, &site.features)
            && other.hosts.iter().chain(&site.hosts).all(|host| host != api::ANY_HOST)
    };
    match route.sites.iter_mut().find(is_alike) {
        Some(other) => other.hosts.extend(site.hosts),
        None => route.sites.push(site),
    }
}

/// nginx marks a sticky cookie `Secure` in an answer over HTTPS. A Gateway marks all or none, so does where every
/// answer is one.
fn secure_the_cookies(route: &mut Route) {
    let is_all_secure = route
        .sites
        .iter()
        .all(|site| site.redirects() || site.rules.iter().all(|rule| rule.backends().is_empty()));
    for sourced in route.sites.iter_mut().flat_map(|site| &mut site.features) {
        if let Feature::Sticky(sticky) = &mut sourced.feature {
            sticky.scope.is_secure |= is_all_secure;
        }
    }
}
