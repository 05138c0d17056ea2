//! The Gateway's own settings. No object shows them, so they are tried, and each fault names the one to change.

use std::time::Duration;

use portico_translate::{emit::gateway::Implementation, host::Guard};

use super::{
    HostToVerify,
    address::Scheme,
    client::{Answer, Outcome},
    compare::{Aspect, Difference, HSTS, Severity},
    probe::{Probe, Purpose, UNUSED},
};

/// Just over Traefik's default `readTimeout`.
pub(super) const SLOW_REQUEST: Duration = Duration::from_secs(63);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    ServesIngresses,
    /// Nothing showed whether the twin answers, or the Ingress itself.
    MayServeIngresses,
    KeepsDots,
    CutsSlowRequests(Scheme),
    DistrustsBalancer,
    LacksHttp2,
}

impl Fault {
    pub(super) fn message(self, implementation: Implementation) -> String {
        let by_implementation = |traefik, envoy| match implementation {
            Implementation::Traefik => traefik,
            Implementation::EnvoyGateway => envoy,
            Implementation::Standard => "see its documentation",
        };
        let no_provider =
            "set providers.kubernetesIngress.enabled to false in its chart, or give the Ingress a class";
        match self {
            Self::ServesIngresses => {
                format!(
                    "Traefik serves an Ingress that has no class by itself, without its guards; {no_provider}"
                )
            }
            Self::MayServeIngresses => String::from(
                "Traefik may serve an Ingress that has no class by itself, and no guard refused a request to show that \
                 it does not; verify from an address that is refused, or give the Ingress a class",
            ),
            Self::KeepsDots => format!(
                "the Gateway does not clean a path before it picks a rule, so /a/../ gets round a guard; {}",
                by_implementation(
                    "set http.sanitizePath to true on its entry points",
                    "turn on Envoy's path normalization again"
                )
            ),
            Self::CutsSlowRequests(scheme) => format!(
                "Traefik cuts a request that is still being sent after about a minute or less, and ingress-nginx does \
                 not; raise ports.{}.transport.respondingTimeouts.readTimeout in its chart",
                if scheme == Scheme::Http { "web" } else { "websecure" }
            ),
            Self::DistrustsBalancer => format!(
                "the Gateway does not believe X-Forwarded-Proto from here, so behind a load balancer that ends TLS its \
                 redirect may loop; {}, and verify through the balancer or from an address of its. If no balancer ends TLS, \
                 waive use-forwarded-headers in the class",
                by_implementation(
                    "list the balancer in ports.web.forwardedHeaders.trustedIPs in its chart",
                    "set clientIPDetection.xForwardedFor.numTrustedHops in a ClientTrafficPolicy"
                )
            ),
            Self::LacksHttp2 => format!(
                "the Gateway offers no HTTP/2 for this host, which gRPC needs; {}",
                by_implementation(
                    "list h2 in the alpnProtocols of its TLSOption",
                    "it does so where two certificates overlap, unless a ClientTrafficPolicy lists h2 in tls.alpnProtocols"
                )
            ),
        }
    }
}

/// The same request, by way of a path that is not there. A Gateway that cleans paths cannot tell the two apart.
pub(super) fn with_dots(probe: &Probe) -> Probe {
    Probe { path: format!("/{UNUSED}/..{}", probe.path), ..probe.clone() }
}

pub(super) fn are_alike(one: &Answer, other: &Answer) -> bool {
    one.status == other.status
        && one.header("location") == other.header("location")
        && one.body.is_like(&other.body)
}

/// Whether the request is for a guarded Ingress that Traefik's Ingress provider would take too.
pub(super) fn is_for_a_classless_guard(target: &HostToVerify, probe: &Probe) -> bool {
    let is_exposed = |foretold: super::target::Foretold| {
        foretold.is_guarded()
            && foretold.old.source.is_some_and(|source| target.plan.classless.contains(&source))
    };
    target.plan.implementation == Implementation::Traefik
        && !target.plan.classless.is_empty()
        && target.foretell(probe).is_some_and(is_exposed)
}

/// Whether Traefik served a request that none of the Gateway's routes takes, where an Ingress has no class.
pub(super) fn is_served_by_no_route(
    target: &HostToVerify,
    probe: &Probe,
    differences: &[Difference],
) -> bool {
    target.plan.implementation == Implementation::Traefik
        && !target.plan.classless.is_empty()
        && probe.purpose < Purpose::Odd
        && differences.iter().any(|found| found.severity == Severity::Opened)
        && target.foretell(probe).is_some_and(|foretold| foretold.new.is_unrouted)
}

/// Whether the differences are those of an Ingress that is served bare.
pub(super) fn lacks_the_twin(differences: &[Difference]) -> bool {
    differences
        .iter()
        .any(|found| found.severity == Severity::Opened || found.aspect == Aspect::Missing(HSTS))
}

/// Only a twin refuses a request by itself, or sends it to sign in. A backend could add any header.
pub(super) fn shows_the_twin(target: &HostToVerify, probe: &Probe, new: &Outcome) -> bool {
    let is_a_login = |guard: &Guard| matches!(guard, Guard::Login { .. });
    let has_a_login =
        target.foretell(probe).is_some_and(|foretold| foretold.old.guards.iter().any(is_a_login));
    new.as_ref().is_ok_and(|new| {
        (new.is_refusal() && new.is_proxy_page())
            || (has_a_login && new.status.is_redirection() && !new.upgrades(probe))
    })
}
