//! The annotations that ingress-nginx 1.15 reads.

use super::AnnotationSort;

#[rustfmt::skip]
pub(super) const BY_SORT: &[(AnnotationSort, &[&str])] = &[
    (AnnotationSort::Portable, &[
        "affinity", "allowlist-source-range", "app-root", "auth-realm", "auth-response-headers", "auth-secret",
        "auth-secret-type", "auth-signin", "auth-type", "auth-url", "backend-protocol", "canary",
        "canary-by-cookie", "canary-by-header", "canary-by-header-pattern", "canary-by-header-value",
        "canary-weight", "canary-weight-total", "configuration-snippet", "cors-allow-credentials",
        "cors-allow-headers", "cors-allow-methods", "cors-allow-origin", "cors-expose-headers", "cors-max-age",
        "denylist-source-range", "enable-cors", "enable-global-auth", "force-ssl-redirect", "from-to-www-redirect",
        "limit-burst-multiplier", "limit-connections", "limit-rpm", "limit-rps", "permanent-redirect",
        "permanent-redirect-code", "proxy-body-size", "proxy-read-timeout", "rewrite-target", "server-alias",
        "server-snippet", "session-cookie-expires", "session-cookie-max-age", "session-cookie-name",
        "ssl-passthrough", "ssl-redirect", "temporal-redirect", "temporal-redirect-code", "upstream-vhost",
        "use-regex", "whitelist-source-range", "x-forwarded-prefix",
    ]),
    // The gate carries these.
    (AnnotationSort::Portable, &[
        "auth-always-set-cookie", "auth-method", "auth-request-redirect", "auth-signin-redirect-param", "auth-snippet",
        "satisfy",
    ]),
    (AnnotationSort::Tuning("a Gateway has buffers of its own"), &[
        "client-body-buffer-size", "proxy-buffer-size", "proxy-buffering", "proxy-buffers-number",
        "proxy-busy-buffers-size", "proxy-max-temp-file-size", "proxy-request-buffering",
    ]),
    (AnnotationSort::Tuning("a Gateway connects to backends in its own way"), &[
        "connection-proxy-header", "proxy-connect-timeout", "proxy-http-version", "proxy-send-timeout",
    ]),
    (AnnotationSort::Tuning("a Gateway picks and retries pods in its own way"), &[
        "affinity-canary-behavior", "affinity-mode", "load-balance", "proxy-next-upstream",
        "proxy-next-upstream-timeout", "proxy-next-upstream-tries", "session-cookie-change-on-failure",
    ]),
    (AnnotationSort::Tuning("a Gateway may go to the pods, and not to the Service's address"), &["service-upstream"]),
    (AnnotationSort::Tuning("a Gateway asks the auth service about every request"), &[
        "auth-cache-duration", "auth-cache-key", "auth-keepalive", "auth-keepalive-requests",
        "auth-keepalive-share-vars", "auth-keepalive-timeout",
    ]),
    (AnnotationSort::Tuning("a Gateway's logs and traces are set on the Gateway"), &[
        "enable-access-log", "enable-opentelemetry", "enable-rewrite-log", "modsecurity-transaction-id",
        "opentelemetry-operation-name", "opentelemetry-trust-incoming-span",
    ]),
    (AnnotationSort::Tuning("a Gateway speaks to clients in its own way"), &[
        "disable-proxy-intercept-errors", "http2-push-preload", "preserve-trailing-slash",
        "ssl-prefer-server-ciphers", "use-port-in-redirects",
    ]),
    (AnnotationSort::Holds, &[
        "auth-proxy-set-headers", "auth-tls-error-page", "auth-tls-match-cn",
        "auth-tls-pass-certificate-to-upstream", "auth-tls-secret", "auth-tls-verify-client",
        "auth-tls-verify-depth", "custom-headers", "custom-http-errors", "default-backend", "enable-modsecurity",
        "enable-owasp-core-rules", "fastcgi-index", "fastcgi-params-configmap", "limit-allowlist", "limit-rate",
        "limit-rate-after", "limit-whitelist", "mirror-host", "mirror-request-body", "mirror-target",
        "modsecurity-snippet", "proxy-cookie-domain", "proxy-cookie-path", "proxy-redirect-from",
        "proxy-redirect-to", "proxy-ssl-ciphers", "proxy-ssl-name", "proxy-ssl-protocols", "proxy-ssl-secret",
        "proxy-ssl-server-name", "proxy-ssl-verify", "proxy-ssl-verify-depth", "relative-redirects",
        "session-cookie-conditional-samesite-none", "session-cookie-domain", "session-cookie-path",
        "session-cookie-samesite", "session-cookie-secure", "ssl-ciphers", "stream-snippet", "upstream-hash-by",
        "upstream-hash-by-subset", "upstream-hash-by-subset-size",
    ]),
];

pub(super) fn sort(name: &str) -> Option<AnnotationSort> {
    BY_SORT.iter().find_map(|(sort, names)| names.contains(&name).then_some(*sort))
}
