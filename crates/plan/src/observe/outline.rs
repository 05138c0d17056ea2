//! Which of its host's requests a route object can bear on, as far as its own text tells.

use k8s_openapi::api::networking::v1::IngressSpec;
use portico_api::{ANY_HOST, EXPOSURE_LABEL};
use portico_translate::{
    ChildKind,
    fit::plain_start,
    guards::{self, Scope},
    names::twin_name,
    nginx::{PREFIX, makes_patterns},
};

use super::{ingress, spec};
use crate::snapshot::{LiveObject, Outline};

impl LiveObject {
    pub(crate) fn outline(&self, host: &str) -> Outline {
        let label = self.object.labels().get(EXPOSURE_LABEL);
        let owner = label.map_or_else(|| twin_name(self.object.name()), str::to_owned);
        let mut outline = Outline {
            owner: self.object.key().sibling(&owner),
            starts: Vec::new(),
            host_effect: String::new(),
            makes_patterns: false,
            is_guarded: false,
            is_canary: false,
        };
        if self.kind == ChildKind::Ingress {
            self.add_ingress(host, &mut outline);
        } else {
            let served = self.served().into_iter().filter(|served| served.host == host);
            outline.starts.extend(served.map(|served| plain_start(&served.path)));
        }
        if outline.starts.is_empty() {
            outline.starts.push(String::new());
        }
        outline
    }

    fn add_ingress(&self, host: &str, outline: &mut Outline) {
        let (object, IngressSpec { rules, tls, default_backend, .. }) = (&*self.object, spec(&self.object));
        let rules = rules.iter().flatten().filter(|rule| rule.host.as_deref().unwrap_or(ANY_HOST) == host);
        let paths = rules.flat_map(|rule| &rule.http).flat_map(|http| &http.paths);
        // ingress-nginx passes over a path that leads to no Service.
        let paths = paths.filter(|path| path.backend.service.is_some());
        let paths: Vec<_> = paths.map(|path| path.path.as_deref().unwrap_or_default()).collect();
        outline.starts.extend(paths.iter().map(|path| plain_start(path)));

        let annotations = object.annotations();
        let scopes: Vec<_> =
            annotations.iter().filter_map(|(key, value)| guards::scope(key, value)).collect();
        let has_server_snippet = annotations.get(&[PREFIX, "server-snippet"].concat()).is_some();
        if scopes.contains(&Scope::Host) || has_server_snippet || default_backend.is_some() {
            outline.starts.push(String::new());
        }
        (outline.is_guarded, outline.is_canary) = (!scopes.is_empty(), ingress::is_canary(object));

        let keys: Vec<_> =
            annotations.iter().map(|(key, _)| key).filter(|key| key.starts_with(PREFIX)).collect();
        let controller = (ingress::ingress_class(object), ingress::addresses(object).collect::<Vec<_>>());
        let has_patterns = makes_patterns(paths.into_iter(), |key| annotations.get(key));
        let has_tls = tls.is_some_and(|entries| !entries.is_empty());
        outline.makes_patterns = has_patterns;
        outline.host_effect =
            format!("{} {controller:?} {keys:?} {has_patterns} {has_tls}", object.namespace());
    }
}
