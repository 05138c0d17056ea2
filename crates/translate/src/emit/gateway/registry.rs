//! The only file that names the implementations.

use portico_api as api;
use portico_api::GatewaySettings;

use super::{
    GatewayTarget, envoy,
    implementation::{Facts, Implementation, Pace, Trust},
    proxy::Proxy,
    standard, traefik,
};
use crate::{ChildKind, emit::Abilities, host::Entry};

impl Implementation {
    pub const ALL: [Self; 3] = [Self::Standard, Self::Traefik, Self::EnvoyGateway];

    pub(super) fn proxy(self) -> &'static dyn Proxy {
        match self {
            Self::Standard => &standard::Standard,
            Self::Traefik => &traefik::Traefik,
            Self::EnvoyGateway => &envoy::EnvoyGateway,
        }
    }

    /// The one that the class names.
    pub fn named_in(settings: &GatewaySettings) -> Option<Self> {
        settings.implementation.map(|named| match named {
            api::Implementation::Traefik => Self::Traefik,
            api::Implementation::EnvoyGateway => Self::EnvoyGateway,
            // Standard refuses all that needs an implementation's own objects.
            api::Implementation::Standard | _ => Self::Standard,
        })
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.name() == name)
    }

    pub fn of_controller(name: &str) -> Self {
        Self::ALL.into_iter().find(|known| known.facts().controller == Some(name)).unwrap_or_default()
    }

    /// The only one for which a route has objects of this kind.
    pub fn that_needs(kind: ChildKind) -> Option<Self> {
        Self::ALL.into_iter().find(|known| {
            let Facts { own_kind, shared_class, .. } = known.facts();
            own_kind.is_some_and(|(its_kind, _)| its_kind.row().group == kind.row().group)
                || (kind == ChildKind::Gateway && shared_class.is_some())
        })
    }

    pub fn facts(self) -> Facts {
        self.proxy().facts()
    }

    pub fn name(self) -> &'static str {
        self.facts().name
    }

    pub fn abilities(self) -> Abilities {
        self.facts().abilities
    }

    pub fn pace(self) -> Pace {
        self.facts().pace
    }

    pub fn trust(self) -> Trust {
        self.facts().trust
    }

    pub fn height(self, entry: &Entry) -> u64 {
        self.proxy().height(entry)
    }
}

impl GatewayTarget<'_> {
    pub(super) fn proxy(&self) -> &'static dyn Proxy {
        self.implementation.proxy()
    }
}
