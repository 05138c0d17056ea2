//! The keys that ingress-nginx 1.15 reads in its ConfigMap.

use super::SettingSort;

const CIPHERS: &str = "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES256-GCM-SHA384:\
    ECDHE-RSA-AES256-GCM-SHA384:ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305:\
    DHE-RSA-AES256-GCM-SHA384:DHE-RSA-AES128-GCM-SHA256";
const ACME: &str = "/.well-known/acme-challenge";

/// Each key with its default.
#[rustfmt::skip]
pub(super) const WITH_AN_EFFECT: &[(SettingSort, &[(&str, &str)])] = &[
    (SettingSort::Carried, &[
        ("add-headers", ""), ("allow-cross-namespace-resources", "false"), ("allow-snippet-annotations", "false"),
        ("annotation-value-word-blocklist", ""), ("annotations-risk-level", "High"), ("block-cidrs", ""),
        ("block-referers", ""), ("block-user-agents", ""),
        ("denylist-source-range", ""), ("enable-underscores-in-headers", "false"), ("force-ssl-redirect", "false"),
        ("global-auth-always-set-cookie", "false"), ("global-auth-method", ""), ("global-auth-request-redirect", ""),
        ("global-auth-response-headers", ""), ("global-auth-signin", ""), ("global-auth-signin-redirect-param", "rd"),
        ("global-auth-url", ""), ("hide-headers", ""), ("hsts", "true"), ("hsts-include-subdomains", "true"),
        ("hsts-max-age", "31536000"), ("hsts-preload", "false"), ("http-redirect-code", "308"),
        ("no-auth-locations", ACME), ("proxy-body-size", "1m"), ("proxy-read-timeout", "60"),
        ("proxy-set-headers", ""), ("ssl-redirect", "true"), ("use-forwarded-headers", "false"),
        ("whitelist-source-range", ""),
    ]),
    (SettingSort::Harmless("a Gateway learns a client's address by settings of its own"), &[
        ("compute-full-forwarded-for", "false"), ("enable-real-ip", "false"),
        ("forwarded-for-header", "X-Forwarded-For"),
        ("forwarded-for-proxy-protocol-header", "X-Forwarded-For-Proxy-Protocol"),
        ("forwarded-host-header", "X-Forwarded-Host"), ("proxy-real-ip-cidr", "0.0.0.0/0"),
        ("use-proxy-protocol", "false"),
    ]),
    (SettingSort::Harmless("a Gateway compresses only if it is told to"), &[("enable-brotli", "false"), ("use-gzip", "false")]),
    (SettingSort::Harmless("a Gateway has buffers of its own"), &[
        ("large-client-header-buffers", "4 8k"), ("proxy-buffer-size", "4k"), ("proxy-buffering", "off"),
        ("proxy-request-buffering", "on"),
    ]),
    (SettingSort::Harmless("a Gateway connects to backends in its own way"), &[
        ("proxy-connect-timeout", "5"), ("proxy-http-version", "1.1"), ("proxy-send-timeout", "60"),
    ]),
    (SettingSort::Harmless("a Gateway picks and retries pods in its own way"), &[
        ("load-balance", "round_robin"), ("proxy-next-upstream", "error timeout"), ("proxy-next-upstream-timeout", "0"),
        ("proxy-next-upstream-tries", "3"), ("retry-non-idempotent", "false"), ("service-upstream", "false"),
    ]),
    (SettingSort::Harmless("a Gateway asks the auth service about every request"), &[
        ("global-auth-cache-duration", ""), ("global-auth-cache-key", ""),
    ]),
    (SettingSort::Harmless("a Gateway answers 429 over a limit"), &[
        ("limit-conn-status-code", "503"), ("limit-req-status-code", "503"),
    ]),
    (SettingSort::Harmless("a Gateway speaks to clients in its own way"), &[
        ("bind-address", ""), ("client-body-timeout", "60"), ("client-header-timeout", "60"), ("enable-ocsp", "false"),
        ("ignore-invalid-headers", "true"), ("keep-alive", "75"), ("preserve-trailing-slash", "false"),
        ("ssl-dh-param", ""), ("ssl-early-data", "false"), ("use-http2", "true"), ("use-port-in-redirects", "false"),
    ]),
    (SettingSort::Holds, &[
        ("custom-http-errors", ""), ("enable-modsecurity", "false"),
        ("enable-owasp-modsecurity-crs", "false"), ("global-auth-snippet", ""), ("http-snippet", ""),
        ("limit-conn-zone-variable", "$binary_remote_addr"), ("limit-rate", "0"), ("location-snippet", ""),
        ("main-snippet", ""), ("modsecurity-snippet", ""), ("no-tls-redirect-locations", ACME),
        ("proxy-add-original-uri-header", "false"), ("proxy-cookie-domain", "off"), ("proxy-cookie-path", "off"),
        ("proxy-redirect-from", "off"), ("proxy-redirect-to", "off"), ("relative-redirects", "false"),
        ("server-snippet", ""), ("ssl-ciphers", CIPHERS), ("ssl-ecdh-curve", "auto"),
        ("ssl-protocols", "TLSv1.2 TLSv1.3"), ("ssl-reject-handshake", "false"), ("stream-snippet", ""),
    ]),
];

#[rustfmt::skip]
pub(super) const INTERNAL: &[&str] = &[
    // Logs, traces and nginx's own pages.
    "access-log-params", "access-log-path", "debug-connections", "default-type", "disable-access-log",
    "disable-http-access-log", "disable-stream-access-log", "enable-access-log-for-default-backend",
    "enable-auth-access-log", "enable-opentelemetry", "enable-syslog", "error-log-level", "error-log-path",
    "generate-request-id", "http-access-log-path", "log-format-escape-json", "log-format-escape-none",
    "log-format-stream", "log-format-upstream", "nginx-status-ipv4-whitelist", "nginx-status-ipv6-whitelist",
    "opentelemetry-config", "opentelemetry-operation-name", "opentelemetry-trust-incoming-span",
    "otel-max-export-batch-size", "otel-max-queuesize", "otel-sampler", "otel-sampler-parent-based",
    "otel-sampler-ratio", "otel-schedule-delay-millis", "otel-service-name", "otlp-collector-host",
    "otlp-collector-port", "skip-access-log-urls", "stream-access-log-path", "syslog-host", "syslog-port",
    "allow-backend-server-header", "server-tokens",
    // Workers, memory and connections.
    "client-body-buffer-size", "client-header-buffer-size", "disable-ipv6", "disable-ipv6-dns", "enable-aio-write",
    "enable-multi-accept", "enable-serial-reloads", "grpc-buffer-size-kb", "http2-max-concurrent-streams",
    "http2-max-field-size", "http2-max-header-size", "http2-max-requests", "keep-alive-requests", "lua-shared-dicts",
    "map-hash-bucket-size", "max-worker-connections", "max-worker-open-files", "proxy-buffers-number",
    "proxy-busy-buffers-size", "proxy-headers-hash-bucket-size", "proxy-headers-hash-max-size",
    "proxy-max-temp-file-size", "proxy-protocol-header-timeout", "reuse-port", "server-name-hash-bucket-size",
    "server-name-hash-max-size", "ssl-buffer-size", "ssl-session-cache", "ssl-session-cache-size",
    "ssl-session-ticket-key", "ssl-session-tickets", "ssl-session-timeout", "upstream-keepalive-connections",
    "upstream-keepalive-requests", "upstream-keepalive-time", "upstream-keepalive-timeout",
    "variables-hash-bucket-size", "variables-hash-max-size", "worker-cpu-affinity", "worker-processes",
    "worker-shutdown-timeout",
    // They only say how something else does its work, which is sorted by its own key or annotation.
    "brotli-level", "brotli-min-length", "brotli-types", "disable-proxy-intercept-errors",
    "geoip2-autoreload-in-minutes", "global-allowed-response-headers", "gzip-disable", "gzip-level", "gzip-min-length",
    "gzip-types", "limit-rate-after", "proxy-ssl-location-only", "proxy-stream-next-upstream",
    "proxy-stream-next-upstream-timeout", "proxy-stream-next-upstream-tries", "proxy-stream-responses",
    "proxy-stream-timeout", "strict-validate-path-type", "use-geoip2",
    // The controller parses these, and then never looks at them.
    "app-root", "upstream-hash-by", "upstream-hash-by-subset", "upstream-hash-by-subset-size",
];

/// The key's sort and its default.
pub(super) fn find(key: &str) -> Option<(SettingSort, &'static str)> {
    let with_an_effect = WITH_AN_EFFECT.iter().find_map(|(sort, keys)| {
        keys.iter().find(|(name, _)| *name == key).map(|(_, default)| (*sort, *default))
    });
    with_an_effect.or_else(|| INTERNAL.contains(&key).then_some((SettingSort::Internal, "")))
}
