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
        PREFIX,
        conduct::{Beside, Conduct},
        snippet::constants::Constants,
    },
    route::{Rule, Site},
};

/// The annotations are read once for each. With more on a host, a snippet's variables are not filled in.
const MAX_SERVICES: usize = 64;

impl Followed<'_> {
    /// What its snippet's variables are for the rule, if it has any. A canary's Service is not the one that they name.
    pub(super) fn constants(&self, host: &str, rule: &Rule) -> Option<Constants> {
        self.annotations()
            .get(&[PREFIX, "configuration-snippet"].concat())
            .filter(|text| Constants::are_in(text))?;
        let backend = *rule.backends().first()?;
        let services = self.paths_on(host).filter_map(|path| path.backend.service.as_ref());
        let port = services
            .filter(|service| service.name == backend.service)
            .map(port_of)
            .find(|port| backend.has_port(port))?;
        Some(Constants {
            namespace: self.source.namespace.clone(),
            ingress_name: self.source.name.clone(),
            service_name: backend.service.clone(),
            service_port: port.to_string(),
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
        let mut all: BTreeSet<_> = forwarding.map(|(_, rule)| self.constants(host.name, rule)).collect();
        if all.is_empty() || all.len() > MAX_SERVICES {
            all = [None].into();
        }
        all.into_iter()
            .map(|constants| (constants.clone(), self.conduct(bare, host, rules, constants.as_ref())))
            .collect()
    }
}
