//! How a host's live routes at a Gateway differ from its Ingresses.

use std::collections::BTreeSet;

use portico_api::{ExposureClassSpec, PortRef};
use portico_kit::Key;
use portico_translate::{
    ChildKind,
    fit::{self, Finding, Weight},
    follow::Hold,
    host::{Backend, Change, Difference, Guard, Handling, Kind, Opening, Outcome, Scheme, Source},
};

use super::{ExposureRoute, Host, doubts, hosts_above, new_side::NewSide, old_side, speaks_nginx};
use crate::{
    LiveObject,
    gather::Input,
    observe::{gateway_parts::implementation, ingress_class, twin_objects},
    policy::follow::may_share_controller,
    twin_of,
};

impl Host<'_> {
    /// The Ingresses that the class's controller drops, in words.
    pub(super) fn dropped(&self, class: &ExposureClassSpec) -> impl Iterator<Item = String> {
        let served = self.of_kind(ChildKind::Ingress).filter(|live| is_served(live, class));
        served
            .filter_map(|live| old_side::dropped(live, class))
            .map(|dropped| format!("{dropped}; mend that, or delete it"))
    }

    /// One difference that matters for each pair of objects, in words, and the doubts about the Ingresses that are not
    /// `followed`.
    pub(super) fn compare(
        &self,
        class: &ExposureClassSpec,
        followed: &BTreeSet<Key>,
    ) -> (BTreeSet<String>, Vec<Hold>) {
        let (Some(settings), Some(first)) = (&class.gateway, self.gateway_routes().next()) else {
            return Default::default();
        };
        if !self.of_kind(ChildKind::Ingress).any(|live| is_served(live, class)) {
            return Default::default();
        }
        let read = |live: &LiveObject| {
            let owner = ExposureRoute::of(live, self.snapshot);
            old_side::read(live, |annotation| old_side::is_released(live, owner.as_ref(), class, annotation))
        };
        let ingresses: Vec<_> =
            self.ingresses_around().iter().filter(|live| is_served(live, class)).filter_map(read).collect();
        let old = self.old_side(&ingresses, class);

        let namespace = first.object.namespace();
        let implementation = implementation(settings, namespace, self.gateway_routes(), self.snapshot);
        let routes = self.gateway_routes_around().chain(self.refusals());
        let mut new = NewSide::new((settings, namespace), implementation, routes, &[], self.snapshot);
        new.add_policies(&[], self.snapshot, |_| true);
        let found = new.ask(self.snapshot, |gateway| {
            let tables = gateway.tables(std::iter::empty(), &[&old.plain_table().host]);
            let mut entries = tables.iter().flat_map(|table| &table.entries);
            let has_https = entries.any(|entry| entry.source.is_some() && entry.scheme != Some(Scheme::Http));
            gateway
                .findings_with(&[], &old, &|source| self.handling_of(source))
                .map(|findings| (findings, has_https))
        });
        let (findings, has_https) = match found {
            Ok(found) => found,
            Err(too_complex) => {
                return ([format!("{too_complex}; use simpler patterns, or fewer")].into(), Vec::new());
            }
        };
        let mut pairs = BTreeSet::new();
        // Whether the host keeps HTTPS at all is a question about listeners.
        let findings =
            findings.iter().filter(|finding| has_https || finding.difference.request.scheme == Scheme::Http);
        // A followed Ingress's own plan has compared its requests.
        let is_followed = |source: &Source| followed.contains(&Key::new(&source.namespace, &source.name));
        let findings =
            findings.filter(|finding| !finding.difference.old.source.as_deref().is_some_and(is_followed));
        let told = findings.filter_map(|finding| Some((finding, self.objection(finding, class)?)));
        let firsts = told.filter(|(Finding { difference, .. }, _)| {
            pairs.insert((difference.old.source.clone(), difference.new.source.clone()))
        });
        let adopted = old
            .plain_table()
            .entries
            .iter()
            .filter(|entry| entry.source.as_deref().is_some_and(|source| !is_followed(source)));
        (
            firsts.map(|(_, words)| words).collect(),
            doubts::of(adopted, implementation.trust(), class, self.snapshot),
        )
    }

    /// The routes that only refuse, which no host lists, of ours that are on it and over it.
    pub(super) fn refusals(&self) -> Vec<LiveObject> {
        self.refusals_beside(self.gateway_routes_around())
    }

    /// Likewise, of those over it.
    pub(crate) fn refusals_from_above(&self) -> Vec<LiveObject> {
        self.refusals_beside(self.above().flat_map(|above| above.routes).filter(LiveObject::is_at_a_gateway))
    }

    fn refusals_beside(&self, routes: impl Iterator<Item = LiveObject>) -> Vec<LiveObject> {
        let (mut seen, mut all) = (BTreeSet::new(), Vec::new());
        for live in routes {
            let Some(label) = live.object.labels().get(portico_api::EXPOSURE_LABEL) else { continue };
            if !seen.insert(live.object.key().sibling(label)) {
                continue;
            }
            if let Some(ingress) = twin_of(&live.object) {
                all.extend(twin_objects(&ingress, self.snapshot));
            } else if let Some(owner) = ExposureRoute::of(&live, self.snapshot) {
                all.extend(Input::new(&owner.exposure, self.snapshot).live_routes());
            }
        }
        all.retain(LiveObject::is_refusal);
        all
    }

    fn owner_of(&self, source: &Source) -> Option<ExposureRoute> {
        let kind = ChildKind::from_name(source.kind)?;
        let object = self.snapshot.object(kind, &Key::new(&source.namespace, &source.name))?;
        ExposureRoute::of(&LiveObject { kind, object }, self.snapshot)
    }

    /// Its Exposure's route's. No rule can be added to that, so a lost header is one more change.
    fn handling_of(&self, source: &Source) -> Option<Handling> {
        let route = self.owner_of(source)?.typed(self.snapshot)?;
        let mut names = [self.name.clone()].into_iter().chain(hosts_above(&self.name));
        let name = names.find(|name| route.hosts().any(|host| host == name))?;
        Some(Handling { guards_edits: false, ..fit::handling(&route, &name) })
    }

    fn objection(&self, finding: &Finding, class: &ExposureClassSpec) -> Option<String> {
        let (difference, request) = (&finding.difference, &finding.difference.request);
        let [from, to] = [&difference.old, &difference.new].map(|answer| answer.source.as_deref());
        let [successor, taker] = [from, to].map(|source| self.owner_of(source?));
        // A route that has no Ingress here means to take its paths, and is fitted to the guards in its own pass.
        let has_an_ingress =
            |route: &ExposureRoute| self.ingresses_around().iter().any(|live| route.keeps(live));
        let is_retired = taker.as_ref().is_some_and(|route| !has_an_ingress(route));
        let is_its_own = is_retired
            || successor.as_ref().zip(taker.as_ref()).is_some_and(|(successor, taker)| successor.is(taker));
        let is_wider = |route: &Source| self.routes.iter().all(|live| old_side::source(live) != *route);
        let named = |source: &Source| format!("{} {}/{}", source.kind, source.namespace, source.name);
        match (finding.weight, &difference.kind) {
            (Weight::Foretold(_), _) | (_, Kind::Changes(Change::Guard)) => None,
            // A twin that lacks a guard of its own Ingress is held for that, unless a filter has taken its place.
            (Weight::Opens, Kind::Opens(Opening::Guard(guard))) => {
                (!is_its_own).then_some(()).and_then(|()| {
                    Some(format!(
                        "{} serves {}, which {} guards with {guard}; remove that rule",
                        named(to?),
                        request.path,
                        named(from?)
                    ))
                })
            }
            (Weight::Opens, Kind::Opens(Opening::Unserved))
                if !is_its_own && finding.is_plainly_guarded() =>
            {
                Some(format!(
                    "{} serves {}, which {} refuses; remove that rule",
                    named(to?),
                    request.path,
                    named(from?)
                ))
            }
            (Weight::Opens, _) => {
                let wildcard =
                    to.filter(|route| speaks_nginx(class) && is_wider(route) && finding.has_a_plain_host)?;
                Some(format!(
                    "{} may get {}'s requests for {}; give the host that path too",
                    named(wildcard),
                    self.name,
                    request.path
                ))
            }
            (Weight::Changes, _) if difference.old.is_unrouted || rests_on_the_unread(difference) => None,
            (Weight::Changes, _) if is_retired && to.is_some_and(|route| !is_wider(route)) => None,
            (Weight::Changes, kind) => {
                let is_taken = matches!(kind, Kind::Changes(Change::Backend | Change::Handling))
                    && to.is_some()
                    && !is_its_own;
                is_taken.then(|| {
                    let by = to.map(|route| format!(", by {}", named(route))).unwrap_or_default();
                    format!("{difference}{by}; change that rule, or the Ingress")
                })
            }
        }
    }
}

/// Whether it may be no difference at all, for want of a filter, a backend or a port's number that could not be read.
pub(crate) fn rests_on_the_unread(Difference { old, new, .. }: &Difference) -> bool {
    let has_filter = new.guards.iter().any(|guard| matches!(guard, Guard::Opaque { .. }));
    let (Outcome::Forward { backends, .. }, Outcome::Forward { backends: next, .. }) =
        (&old.outcome, &new.outcome)
    else {
        return has_filter;
    };
    let may_be_the_same = |(old, _): &(Backend, u32), (new, _): &(Backend, u32)| match (old, new) {
        (Backend::Service { namespace, name, port }, Backend::Service { namespace: to, name: other, .. }) => {
            matches!(port, PortRef::Name(_)) && (namespace, name) == (to, other)
        }
        (_, Backend::Other(_)) => true,
        (Backend::Other(_), _) => false,
    };
    has_filter || backends.iter().any(|old| next.iter().any(|new| may_be_the_same(old, new)))
}

fn is_served(ingress: &LiveObject, class: &ExposureClassSpec) -> bool {
    may_share_controller(class, ingress_class(&ingress.object).as_deref())
}
