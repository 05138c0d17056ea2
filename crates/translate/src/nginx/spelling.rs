//! ingress-nginx has many ways to say one thing. An adopted Ingress keeps its own for as long as it says what
//! the route does, so adoption rewrites nothing, and leaves nothing behind as someone else's.

use k8s_openapi::api::networking::v1::{Ingress, IngressSpec};
use portico_api::StringMap;

use super::{Neighbours, addresses, values::PREFIX};
use crate::{Route, annotations::holds_a_move, challenge, from_ingress};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spelling {
    pub spec: IngressSpec,
    pub annotations: StringMap,
}

impl Spelling {
    /// What it does as an Ingress of `route`.
    fn meaning(&self, route: &Route) -> Option<Route> {
        let mut ingress = Ingress { spec: Some(self.spec.clone()), ..Ingress::default() };
        ingress.metadata.namespace = Some(route.namespace.clone());
        ingress.metadata.annotations = Some(self.annotations.clone());
        let mut meaning = from_ingress::read(&ingress).ok()?.route;
        let issue = from_ingress::is_issued(route);
        meaning.sites.iter_mut().flat_map(|site| &mut site.tls).for_each(|tls| tls.issue = issue);
        super::read(&mut meaning, Neighbours::default());
        meaning.sites.sort_by(|a, b| a.hosts.cmp(&b.hosts));
        Some(meaning)
    }

    /// Its annotations that `meaning` has features for.
    fn understood(&self, meaning: &Route) -> StringMap {
        let mut understood = self.annotations.clone();
        let left = meaning.annotations.ingress.as_ref();
        understood
            .retain(|key, _| key.starts_with(PREFIX) && left.is_none_or(|left| !left.contains_key(key)));
        understood
    }

    /// The same, in as much of `live`'s spelling as means that. `is_given` picks the annotations that a user
    /// wrote out, which are never respelt.
    pub(crate) fn respelt(mut self, live: &Self, route: &Route, is_given: impl Fn(&str) -> bool) -> Self {
        let of_nginx = |(key, _): &(&String, &String)| key.starts_with(PREFIX);
        if self.spec == live.spec
            && self.annotations.iter().filter(of_nginx).eq(live.annotations.iter().filter(of_nginx))
        {
            return self;
        }
        addresses::override_newer_name(&live.annotations, &mut self.annotations);
        let (Some(meaning), Some(of_live)) = (self.meaning(route), live.meaning(route)) else { return self };
        let ours = self.understood(&meaning);
        let mut theirs = live.understood(&of_live);
        theirs.retain(|key, value| holds_a_move(key, value));
        let means_the_same = |other: &Self| other.meaning(route).as_ref() == Some(&meaning);

        let mut whole = Self { spec: challenge::without(&live.spec), annotations: theirs.clone() };
        whole.spec.ingress_class_name.clone_from(&self.spec.ingress_class_name);
        whole
            .annotations
            .extend(self.annotations.clone().into_iter().filter(|(key, _)| !ours.contains_key(key)));
        if !ours.keys().any(|key| is_given(key)) && means_the_same(&whole) {
            return whole;
        }
        // What changes nothing is taken over, so that it does not stay behind and override a later edit.
        for (key, value) in theirs {
            let mut more = self.clone();
            more.annotations.entry(key).or_insert(value);
            if ours.keys().all(|key| !is_given(key)) && means_the_same(&more) {
                self = more;
            }
        }
        self
    }
}
