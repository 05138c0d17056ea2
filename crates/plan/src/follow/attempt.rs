//! One attempt at a class's twins: each is built from its entries in the old tables, and then all are fitted together.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::networking::v1::Ingress;
use portico_api::{self as api, HoldReason, RouteApi};
use portico_translate::{
    ChildKind, Route,
    emit::{
        Manifest, Target,
        gateway::{Implementation, Stored, awaited_gate, stalling_limits, unlimited_guesses},
    },
    fit::{self, Abilities, Duty, Fitted, OldHost, OnGateway, OnPaper, Unfit},
    follow::{Built, Cause, Followed, Hold, OnHost},
    host::{Action, Difference},
    names::{admits, twin_name},
    nginx::settings,
    route::{Feature, Protocol, Tls},
};

use super::{
    ClassPlan, Member, Standing, findings,
    listeners::{Ending, Listeners},
    planner::Planner,
    serving, target,
};
use crate::{
    LiveObject,
    host::{new_side::NewSide, old_side},
    is_canary, joined,
    observe::gateway_parts::implementation,
    policy::follow::check_allowed,
};

/// A twin on its way through one attempt.
pub(super) struct Draft<'a> {
    pub(super) place: usize,
    pub(super) built: Built,
    target: Target<'a>,
    pub(super) manifests: Vec<Manifest>,
}

/// Why an attempt has to be made again.
pub(super) enum Setback {
    /// The twin at this place cannot be written.
    Twin(usize, Box<Hold>),
    TooComplex(String),
}

impl<'a> Planner<'a> {
    /// Builds and fits the twins on all hosts but `withheld`. What holds them goes into `found`.
    pub(super) fn attempt(
        &self,
        api: RouteApi,
        withheld: &BTreeSet<String>,
        found: &mut ClassPlan,
    ) -> Result<Vec<Draft<'a>>, Setback> {
        let mut twins_on = BTreeMap::<&str, Vec<usize>>::new();
        for (place, hosts) in self.hosts.iter().enumerate().filter(|(place, _)| !self.frozen.contains(place))
        {
            for host in hosts.iter().filter(|host| !withheld.contains(*host)) {
                twins_on.entry(host).or_default().push(place);
            }
        }
        let settings = if api == RouteApi::Gateway { self.class.gateway.as_ref() } else { None };
        let mut listeners =
            settings.map(|settings| Listeners::new(self.class, settings, self.members(), self.snapshot));
        let mut hosts = BTreeMap::new();
        for (host, twins) in &twins_on {
            hosts.insert(*host, self.on_host(host, twins, listeners.as_mut(), found));
        }
        let entries = self.entries();
        let places: BTreeSet<_> = twins_on.values().flatten().copied().collect();
        let implementation = self.implementation();
        let mut drafts = Vec::new();
        for place in places {
            let member = &self.members()[place];
            let its_hosts = self.hosts[place].iter().filter_map(|name| {
                let shared = hosts.get(name.as_str())?;
                let entries = entries.get(&(name.as_str(), &member.source)).map_or(&[][..], Vec::as_slice);
                // Outside Gateway API, a route can name only a Secret beside it.
                let lender = self.controller.certificate(name).map(|(lender, _)| &lender.namespace);
                let is_usable = listeners.is_some() || lender == Some(&member.source.namespace);
                let tls = shared
                    .tls
                    .clone()
                    .map(|tls| Tls { secret: if is_usable { tls.secret } else { None }, ..Tls::default() });
                Some(OnHost { name, entries, tls, ..*shared })
            });
            let its_hosts: Vec<_> = its_hosts.collect();
            drafts.extend(self.draft(place, (api, implementation), &its_hosts, listeners.as_ref(), found)?);
        }
        let homes = listeners.map(|listeners| listeners.manifests()).unwrap_or_default();
        self.fit(api, &mut drafts, &homes, &twins_on, found)?;
        for (place, manifest) in homes {
            drafts
                .iter_mut()
                .filter(|draft| draft.place == place)
                .for_each(|draft| draft.manifests.insert(0, manifest.clone()));
        }
        Ok(drafts)
    }

    /// What all the host's twins have in common.
    fn on_host<'h>(
        &'h self,
        host: &'h str,
        twins: &[usize],
        listeners: Option<&mut Listeners<'_>>,
        found: &mut ClassPlan,
    ) -> OnHost<'h> {
        let table = self.tables.iter().find(|table| table.name == host);
        let passing = table.and_then(|table| table.plain_table().entries.first()).and_then(|entry| {
            match &entry.action {
                Action::Forward(to) if to.is_passed_through => entry.source.as_deref(),
                _ => None,
            }
        });
        let certificate = self.controller.certificate(host);
        let mut tls =
            certificate.map(|(_, secret)| Tls { secret: Some(secret.to_owned()), ..Tls::default() });
        let mut is_passed_through = passing.is_some();
        if let Some(listeners) = listeners {
            let of_secret = if self.class.shared_certificate { None } else { certificate };
            let ending = match passing {
                Some(lender) => Some(Ending { lender, secret: None }),
                None => of_secret.map(|(lender, secret)| Ending { lender, secret: Some(secret) }),
            };
            if let Some(ending) = ending {
                if let Err(hold) = listeners.add(host, &ending, twins) {
                    found.hold(host, hold);
                }
                if !listeners.has(host) {
                    (tls, is_passed_through) = (None, false);
                }
            }
            if tls.is_none() && listeners.has_a_default(&self.members()[twins[0]].source.namespace) {
                tls = Some(Tls::default());
            }
        }
        OnHost {
            name: host,
            entries: &[],
            server_snippet: self.controller.server_snippet(host).map(|(_, text)| text),
            tls,
            is_passed_through,
            has_strangers: serving::has_strangers(host, self.snapshot),
        }
    }

    fn implementation(&self) -> Implementation {
        let (Some(settings), Some(first)) = (&self.class.gateway, self.members().first()) else {
            return Implementation::default();
        };
        let live = self.members().iter().flat_map(|member| &member.live);
        implementation(settings, &first.source.namespace, live, self.snapshot)
    }

    /// The member's twin, with only what can be written. A canary has none: it is part of its main Ingress's.
    fn draft(
        &self,
        place: usize,
        (api, implementation): (RouteApi, Implementation),
        hosts: &[OnHost<'_>],
        listeners: Option<&Listeners<'_>>,
        found: &mut ClassPlan,
    ) -> Result<Option<Draft<'a>>, Setback> {
        let member = &self.members()[place];
        let (Standing::Followed(object), Some(ingress)) = (&member.standing, self.old.ingress(&member.key()))
        else {
            return Ok(None);
        };
        if is_canary(object) {
            return Ok(None);
        }
        let followed = Followed {
            ingress,
            source: &member.source,
            name: &twin_name(&member.source.name),
            defaults: &self.part.class.spec.defaults,
            all_defaults: &self.class.defaults,
            settings: &self.old.settings,
            services: self.services,
            cookie_path: &|service| self.controller.cookie_path(&member.source.namespace, service),
            abilities: abilities(api, implementation),
            is_ranked: api == RouteApi::Gateway,
        };
        let mut built = followed.build(hosts);
        if self.class.allow.is_given() && followed.needs_patterns(hosts) {
            built.asked.paths.push_mut(api::Path::default()).type_ = api::PathType::Regex;
        }
        self.add_settings(api, ingress, &built.route, found);
        let setback = |hold| Setback::Twin(place, Box::new(hold));
        check_allowed(&self.part.class, ingress, &built, self.snapshot)
            .map_err(|(reason, cause)| setback(hold_for(member, reason, &cause)))?;
        let attached = listeners.map(|all| all.for_twin(&member.source.namespace, &self.hosts[place]));
        let target = target::for_twin(
            (api, self.class),
            (&built.route, &member.live),
            attached.unwrap_or_default(),
            self.snapshot,
        );
        let emit = |route: &Route| target::emit(route, &target, self.snapshot);
        let manifests = followed.make_writable(&mut built, emit).map_err(setback)?;
        if let Some(gateway) = &self.class.gateway {
            serving::check_parents_exist(member, &manifests, &gateway.name, self.snapshot)
                .map_err(setback)?;
        }
        joined::check(&manifests, &member.source.namespace, implementation, self.snapshot)
            .map_err(|cause| setback(hold_for(member, HoldReason::Missing, &cause)))?;
        if let Target::Gateway(gateway) = &target
            && let Some(problem) =
                awaited_gate(&built.route, gateway).or_else(|| unlimited_guesses(&built.route, gateway))
        {
            let hold = hold_for(member, HoldReason::Uncarried, &problem.message);
            built.holds.extend(built.route.hosts().map(|host| (host.clone(), hold.clone())));
        }
        for (host, hold) in built.holds.drain(..) {
            found.hold(&host, hold);
        }
        Ok(Some(Draft { place, built, target, manifests }))
    }

    /// Notes the controller's settings that the twin would behave differently without, or that it rests on.
    fn add_settings(&self, api: RouteApi, ingress: &Ingress, twin: &Route, found: &mut ClassPlan) {
        let mut route = Route::default();
        route.annotations.ingress.clone_from(&ingress.metadata.annotations);
        for site in &twin.sites {
            route.sites = vec![site.clone()];
            let mut keys = settings::uncarried(self.class, &route, api);
            keys.retain(|key| self.class.waive.iter().all(|waived| waived != key));
            for host in &site.hosts {
                found.hosts.entry(host.clone()).or_default().rests_on_balancer |=
                    settings::rests_on_balancer(site, self.class);
                for key in &keys {
                    found.hold(host, Hold::new(None, Cause::Setting((*key).to_owned())));
                }
            }
        }
    }

    /// Adds the rules that the twins need to do what their Ingresses do, and holds for what still differs.
    fn fit(
        &self,
        api: RouteApi,
        drafts: &mut [Draft<'_>],
        listeners: &[(usize, Manifest)],
        twins_on: &BTreeMap<&str, Vec<usize>>,
        found: &mut ClassPlan,
    ) -> Result<(), Setback> {
        let twin = |draft: &Draft<'_>| fit::Twin {
            route: draft.built.route.clone(),
            stands_for: vec![self.members()[draft.place].source.clone()],
            duty: duty(api, &draft.built.route),
            frozen: Vec::new(),
        };
        let (twins, tables): (Vec<_>, _) = (drafts.iter().map(twin).collect(), self.tables_near(twins_on));
        let emit = &|twin: usize, route: &Route| target::emit(route, &drafts[twin].target, self.snapshot);
        let fitted = if api == RouteApi::Gateway {
            let changing = self.changing_objects();
            let Some(new) = self.new_side(drafts, listeners, &changing, &tables) else { return Ok(()) };
            let age = |live: &&LiveObject| (old_side::source(live), live.object.created().as_second());
            let created = changing.iter().map(age).collect();
            let fitted = new.ask(self.snapshot, |gateway| {
                fit::fit(&twins, &tables, &OnGateway { gateway, emit, twins: &[], created })
            });
            found.new = Some(new);
            fitted
        } else {
            let abilities = abilities(api, Implementation::default());
            fit::fit(&twins, &tables, &OnPaper { abilities, emit, others: Vec::new() })
        };
        let Fitted { planned, left, closed } = fitted.map_err(|unfit| self.setback(unfit, drafts))?;
        let members =
            drafts.iter().zip(&planned).map(|(draft, planned)| (&self.members()[draft.place], planned));
        findings::Findings::new(members, self.snapshot).hold_for(left, twins_on, found);
        // Where a twin need not do everything, the requests that it no longer serves are no difference.
        let mut told = BTreeSet::new();
        for (twin, finding) in closed {
            if planned[twin].has_closed && twins[twin].duty != Duty::Everything && told.insert(twin) {
                self.hold_as_closed(drafts[twin].place, finding.difference, found);
            }
        }
        for (draft, planned) in drafts.iter_mut().zip(planned) {
            self.check_streams(draft, &planned.route, found);
            draft.manifests = planned.manifests;
        }
        self.check_one_kind(drafts, found);
        Ok(())
    }

    /// The old tables of the hosts that have twins, or lie below a wildcard that has.
    fn tables_near(&self, twins_on: &BTreeMap<&str, Vec<usize>>) -> Vec<OldHost> {
        let is_near = |host: &str| {
            twins_on.contains_key(host)
                || twins_on.keys().any(|name| name.starts_with('*') && admits(name, host))
        };
        let compared = self.tables.iter().filter(|host| !self.uncompared.contains(&host.name));
        compared.filter(|host| is_near(&host.name)).cloned().collect()
    }

    /// The live objects of the twins that are not frozen.
    fn changing_objects(&self) -> Vec<&LiveObject> {
        let members = self.members().iter().enumerate().filter(|(place, _)| !self.frozen.contains(place));
        members.flat_map(|(_, member)| &member.live).collect()
    }

    /// The Gateway, with the drafts and their listeners in place of the `changing` objects.
    fn new_side(
        &self,
        drafts: &[Draft<'_>],
        listeners: &[(usize, Manifest)],
        changing: &[&LiveObject],
        tables: &[OldHost],
    ) -> Option<NewSide> {
        let stored =
            |place: usize, manifest| Stored::planned(&self.members()[place].source.namespace, manifest);
        let planned = drafts
            .iter()
            .flat_map(|draft| draft.manifests.iter().map(|manifest| stored(draft.place, manifest)));
        let listeners = listeners.iter().map(|(place, manifest)| stored(*place, manifest)).collect();
        let beside = serving::Beside { changing, planned: planned.collect(), listeners };
        beside.new_side(self.part, self.implementation(), tables, self.snapshot)
    }

    fn setback(&self, unfit: Unfit, drafts: &[Draft<'_>]) -> Setback {
        match unfit {
            Unfit::TooComplex(host) => Setback::TooComplex(host),
            Unfit::Twin(twin, problem) => {
                let place = drafts[twin].place;
                let cause = Cause::Unsupported { key: problem.field, value: None, why: problem.message };
                Setback::Twin(place, Hold::new(Some(&self.members()[place].source), cause).into())
            }
        }
    }

    fn hold_as_closed(&self, place: usize, cause: Difference, found: &mut ClassPlan) {
        let request = cause.request.clone();
        let hold =
            Hold::new(Some(&self.members()[place].source), Cause::Differs(cause.into())).shown_by(&request);
        self.hosts[place].iter().for_each(|host| found.hold(host, hold.clone()));
    }

    /// `route` is the twin's, with the rules that fitting has added.
    fn check_streams(&self, draft: &Draft<'_>, route: &Route, found: &mut ClassPlan) {
        let Target::Gateway(target) = &draft.target else { return };
        for host in stalling_limits(route, target).flat_map(|site| &site.hosts) {
            let cause = "proxy-body-size would stall streams, as another route has a longer path that starts like one of its own; waive it, or move that path into an Ingress";
            found.hold(host, hold_for(&self.members()[draft.place], HoldReason::Uncarried, cause));
        }
    }

    /// Where an HTTPRoute and a GRPCRoute share a host, a Gateway rejects one of them.
    fn check_one_kind(&self, drafts: &[Draft<'_>], found: &mut ClassPlan) {
        let has_a_grpc_route =
            |draft: &&Draft<'_>| draft.manifests.iter().any(|manifest| manifest.kind == ChildKind::GrpcRoute);
        for draft in drafts.iter().filter(has_a_grpc_route) {
            let sites = drafts.iter().flat_map(|other| &other.built.route.sites);
            let plain = sites.filter(|site| {
                site.features.iter().all(|sourced| sourced.feature != Feature::Protocol(Protocol::Grpc))
                    && site.rules.iter().any(|rule| !rule.backends().is_empty())
            });
            for host in
                plain.flat_map(|site| &site.hosts).filter(|host| self.hosts[draft.place].contains(host))
            {
                let text =
                    format!("this Gateway takes one kind of route for {host}; give gRPC a host of its own");
                found.hold(
                    host,
                    Hold::told(Some(&self.members()[draft.place].source), HoldReason::Uncarried, text),
                );
            }
        }
    }
}

fn hold_for(member: &Member, reason: HoldReason, cause: &str) -> Hold {
    Hold::told(Some(&member.source), reason, format!("for Ingress {}, {cause}", member.source.name))
}

fn abilities(api: RouteApi, implementation: Implementation) -> Abilities {
    match api {
        RouteApi::Gateway => implementation.abilities(),
        _ => Abilities { patterns: api == RouteApi::Istio, host_header: None },
    }
}

fn duty(api: RouteApi, route: &Route) -> Duty {
    match api {
        RouteApi::Gateway if route.sites.iter().any(|site| site.speaks(Protocol::Grpc)) => Duty::Calls,
        RouteApi::Gateway => Duty::Everything,
        _ => Duty::Guards,
    }
}
