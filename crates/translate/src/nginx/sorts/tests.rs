use std::collections::BTreeSet;

use super::*;
use crate::{
    nginx::settings::MEMCACHED,
    route::{Action, Field, PathType, Rule, Site},
};

/// Each name, with a value that has an effect.
const PORTABLE: &str = "affinity=cookie allowlist-source-range app-root auth-realm auth-response-headers auth-secret
    auth-secret-type auth-signin auth-type auth-url backend-protocol canary canary-by-cookie canary-by-header
    canary-by-header-pattern canary-by-header-value canary-weight canary-weight-total configuration-snippet
    cors-allow-credentials cors-allow-headers cors-allow-methods cors-allow-origin cors-expose-headers cors-max-age
    denylist-source-range enable-cors enable-global-auth=false force-ssl-redirect from-to-www-redirect
    limit-burst-multiplier limit-connections limit-rpm limit-rps permanent-redirect permanent-redirect-code
    proxy-body-size=1k proxy-read-timeout rewrite-target server-alias server-snippet session-cookie-expires
    session-cookie-max-age session-cookie-name ssl-passthrough temporal-redirect temporal-redirect-code
    upstream-vhost use-regex whitelist-source-range x-forwarded-prefix
    auth-always-set-cookie auth-method auth-request-redirect auth-signin-redirect-param auth-snippet satisfy";
const TUNING: &str = "affinity-canary-behavior affinity-mode auth-cache-duration auth-cache-key auth-keepalive
    auth-keepalive-requests auth-keepalive-share-vars auth-keepalive-timeout client-body-buffer-size
    connection-proxy-header disable-proxy-intercept-errors enable-access-log enable-opentelemetry enable-rewrite-log
    http2-push-preload load-balance modsecurity-transaction-id opentelemetry-operation-name
    opentelemetry-trust-incoming-span preserve-trailing-slash proxy-buffer-size proxy-buffering proxy-buffers-number
    proxy-busy-buffers-size proxy-connect-timeout proxy-http-version proxy-max-temp-file-size proxy-next-upstream
    proxy-next-upstream-timeout proxy-next-upstream-tries proxy-request-buffering proxy-send-timeout service-upstream
    session-cookie-change-on-failure ssl-prefer-server-ciphers use-port-in-redirects";
const HOLDS: &str = "auth-proxy-set-headers auth-tls-error-page auth-tls-match-cn
    auth-tls-pass-certificate-to-upstream auth-tls-secret auth-tls-verify-client auth-tls-verify-depth custom-headers
    custom-http-errors default-backend enable-modsecurity enable-owasp-core-rules fastcgi-index
    fastcgi-params-configmap limit-allowlist limit-rate limit-rate-after limit-whitelist mirror-host
    mirror-request-body mirror-target modsecurity-snippet proxy-cookie-domain proxy-cookie-path proxy-redirect-from
    proxy-redirect-to proxy-ssl-ciphers proxy-ssl-name proxy-ssl-protocols proxy-ssl-secret proxy-ssl-server-name
    proxy-ssl-verify proxy-ssl-verify-depth relative-redirects session-cookie-conditional-samesite-none
    session-cookie-domain session-cookie-path session-cookie-samesite session-cookie-secure ssl-ciphers
    stream-snippet upstream-hash-by upstream-hash-by-subset upstream-hash-by-subset-size";

fn annotations(list: &str) -> StringMap {
    let pairs = list.split_whitespace().map(|item| item.split_once('=').unwrap_or((item, "1")));
    pairs
        .map(|(name, value)| {
            (if name.contains('/') { name.into() } else { [PREFIX, name].concat() }, value.into())
        })
        .collect()
}

/// The sort of each of `list` on an Ingress for `path` that also has `beside`.
fn sorts(
    path: &str,
    list: &str,
    beside: &str,
    settings: &[&str],
    has_certificate: bool,
) -> Vec<(String, AnnotationSort)> {
    let rules = vec![Rule::new(Field::default(), path, PathType::Prefix, Action::Refuse)];
    let mut route = Route { sites: vec![Site { rules, ..Site::default() }], ..Route::default() };
    route.annotations.ingress = Some(annotations(&format!("{beside} {list}")));
    let settings = &settings.iter().map(|key| (key.to_string(), "1".into())).collect();
    let at = Context { route: &route, settings, has_certificate };
    annotations(list).into_iter().map(|(key, value)| (key.clone(), sort(&key, &value, &at))).collect()
}

#[test]
fn each_of_ingress_nginxs_annotations_has_one_sort() {
    let all = [PORTABLE, TUNING, HOLDS].join(" ");
    let sorted = |list| sorts("/a", list, &all, &["global-auth-url"], true);
    for (list, expected) in [(PORTABLE, AnnotationSort::Portable), (HOLDS, AnnotationSort::Holds)] {
        for (key, sort) in sorted(list) {
            assert_eq!(sort, expected, "{key}");
        }
    }
    // Its reader takes it where the route has a certificate. One that is left is heeded with a neighbour's.
    assert_eq!(
        (names::sort("ssl-redirect"), sorted("ssl-redirect")[0].1),
        (Some(AnnotationSort::Portable), NOTHING)
    );
    for (key, sort) in sorted(TUNING) {
        assert!(matches!(sort, AnnotationSort::Tuning(_)) && sort != NOTHING, "{key}");
    }
    let listed: Vec<_> = names::BY_SORT.iter().flat_map(|(_, names)| *names).collect();
    assert_eq!((listed.len(), BTreeSet::from_iter(&listed).len()), (138, annotations(&all).len() + 1));
}

#[test]
fn the_value_and_the_prefix_decide_too() {
    for (list, expected) in [
        ("rewrite-target=/ enable-cors=false cors-max-age ssl-redirect=false use-regex app-root=", NOTHING),
        ("auth-realm auth-signin auth-tls-verify-client session-cookie-name proxy-read-timeout=9s", NOTHING),
        ("enable-global-auth=false enable-modsecurity=false limit-whitelist proxy-body-size=8mb", NOTHING),
        ("use-regex=0", NOTHING),
        ("proxy-body-size=0", RAISED_BODY_SIZE),
        ("proxy-body-size=8m", RAISED_BODY_SIZE),
        (
            "cert-manager.io/issuer kubernetes.io/tls-acme cert.gardener.cloud/purpose",
            AnnotationSort::Certificate,
        ),
        (
            "add-base-url global-rate-limit example.com/icon ingress.kubernetes.io/ssl-redirect",
            AnnotationSort::ForOthers,
        ),
        (
            "external-dns.alpha.kubernetes.io/ttl ingress.kubernetes.io/proxy-body-size=0",
            AnnotationSort::ForOthers,
        ),
        ("external-dns.alpha.kubernetes.io/target", NOT_ON_A_ROUTE),
        (
            "ingress.kubernetes.io/auth-url a.example/whitelist-source-range a.example/proxy-body-size=1k",
            AnnotationSort::Holds,
        ),
    ] {
        for (key, sort) in sorts("/", list, "", &[], false) {
            assert_eq!(sort, expected, "{key}");
        }
    }
    assert_eq!(sorts("/", "global-rate-limit", "", &[MEMCACHED], false)[0].1, AnnotationSort::Holds);
}
