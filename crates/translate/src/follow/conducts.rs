//! What an Ingress's annotations do to its rules on one host. That differs among them only by a snippet's variables.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    followed::{Followed, OnHost, has, port_of},
    rules::Manner,
};
use crate::{
    feature::Feature,
    from_exposure::with_defaults,
    host::Guard,
    nginx::{
        conduct::{Beside, Conduct},
        snippet::constants::Constants,
    },
    route::{Rule, Site},
};

/// The annotations are read once for each. With more on a host, a snippet's variables are not filled in.
const MAX_SERVICES: usize = 64;

impl Followed<'_> {
    pub(super) fn constants(&self, manner: Manner<'_>) -> Option<Constants> {
        manner.service.map(|service| Constants {
            namespace: self.source.namespace.clone(),
            ingress_name: self.source.name.clone(),
            service_name: service.name.clone(),
            service_port: port_of(service).to_string(),
        })
    }

    /// What the Ingress's annotations and the controller's settings do to its `rules`, given these `constants`.
    fn conduct(
        &self,
        bare: &Site,
        host: &OnHost<'_>,
        rules: &[(Manner<'_>, Rule)],
        constants: Option<&Constants>,
    ) -> Conduct {
        let whole = Site { rules: rules.iter().map(|(_, rule)| rule.clone()).collect(), ..bare.clone() };
        let has_a_login =
            rules.iter().any(|(manner, _)| has(manner.guards, |guard| matches!(guard, Guard::Login { .. })));
        let global_login = with_defaults(Vec::new(), self.all_defaults)
            .into_iter()
            .find(|sourced| has_a_login && matches!(sourced.feature, Feature::ExternalAuth(_)));
        let beside = Beside {
            entries: host.entries,
            server_snippet: host.server_snippet,
            settings: self.settings,
            global_login: global_login.as_ref(),
            cookie_path: self.cookie_path,
            is_compared: self.is_ranked,
            constants,
        };
        Conduct::read(whole, self.annotations(), beside)
    }

    /// There is at least one. The first is that of the rules whose constants are not known, if there are such.
    pub(super) fn conducts(
        &self,
        bare: &Site,
        host: &OnHost<'_>,
        rules: &[(Manner<'_>, Rule)],
    ) -> BTreeMap<Option<Constants>, Conduct> {
        let forwarding = rules.iter().filter(|(_, rule)| !rule.backends().is_empty());
        let mut all: BTreeSet<_> = forwarding.map(|(manner, _)| self.constants(*manner)).collect();
        if all.is_empty() || all.len() > MAX_SERVICES {
            all = [None].into();
        }
        all.into_iter()
            .map(|constants| (constants.clone(), self.conduct(bare, host, rules, constants.as_ref())))
            .collect()
    }
}
