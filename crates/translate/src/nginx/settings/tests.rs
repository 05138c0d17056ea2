use std::collections::BTreeSet;

use portico_api::RouteApi;

use super::*;
use crate::{
    guards,
    nginx::{PREFIX, controller},
    route::{Action, PathType, Rule},
    service::Backend,
};

const CARRIED: &str = "add-headers allow-cross-namespace-resources allow-snippet-annotations
    annotation-value-word-blocklist annotations-risk-level block-cidrs block-referers block-user-agents denylist-source-range
    enable-underscores-in-headers force-ssl-redirect global-auth-always-set-cookie global-auth-method
    global-auth-request-redirect global-auth-response-headers global-auth-signin global-auth-signin-redirect-param
    global-auth-url hide-headers hsts hsts-include-subdomains hsts-max-age hsts-preload http-redirect-code
    no-auth-locations proxy-body-size proxy-read-timeout proxy-set-headers ssl-redirect use-forwarded-headers
    whitelist-source-range";
const HARMLESS: &str = "bind-address client-body-timeout client-header-timeout compute-full-forwarded-for enable-brotli
    enable-ocsp enable-real-ip forwarded-for-header forwarded-for-proxy-protocol-header forwarded-host-header
    global-auth-cache-duration global-auth-cache-key ignore-invalid-headers keep-alive large-client-header-buffers
    limit-conn-status-code limit-req-status-code load-balance preserve-trailing-slash proxy-buffer-size proxy-buffering
    proxy-connect-timeout proxy-http-version proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries
    proxy-real-ip-cidr proxy-request-buffering proxy-send-timeout retry-non-idempotent service-upstream ssl-dh-param
    ssl-early-data use-gzip use-http2 use-port-in-redirects use-proxy-protocol";
/// Each with a value that has an effect.
const HOLDS: &str = "custom-http-errors=404 enable-modsecurity
    enable-owasp-modsecurity-crs global-auth-snippet http-snippet limit-conn-zone-variable=$http_x limit-rate
    location-snippet main-snippet modsecurity-snippet no-tls-redirect-locations=/a proxy-add-original-uri-header
    proxy-cookie-domain proxy-cookie-path proxy-redirect-from proxy-redirect-to relative-redirects server-snippet
    ssl-ciphers ssl-ecdh-curve ssl-protocols=TLSv1.3 ssl-reject-handshake stream-snippet";

fn pairs(list: &str) -> StringMap {
    let pairs = list.split_whitespace().map(|item| item.split_once('=').unwrap_or((item, "1")));
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// As it is for a followed Ingress.
fn class(settings: &str) -> ExposureClassSpec {
    let (mut class, settings) = (ExposureClassSpec::default(), pairs(settings));
    controller::add_defaults(&mut class.defaults, &settings);
    let ingress = class.ingress.get_or_insert_default();
    (ingress.dialect, ingress.settings) = (Some(Dialect::Nginx), Some(settings));
    class
}

fn route(host: &str, annotations: &str) -> Route {
    let rule = Rule::new(Field::default(), "/a", PathType::Prefix, Action::Forward(Backend::default()));
    let site = Site { hosts: vec![host.into()], rules: vec![rule], ..Site::default() };
    let mut route = Route { sites: vec![site], ..Route::default() };
    let annotations = pairs(annotations).into_iter().map(|(name, value)| ([PREFIX, &name].concat(), value));
    route.annotations.ingress = Some(annotations.collect());
    crate::nginx::read(&mut route, crate::nginx::Neighbours::default());
    route
}

#[test]
fn each_of_ingress_nginxs_keys_has_one_sort() {
    let of_sort = |wanted: fn(SettingSort) -> bool| -> BTreeSet<_> {
        let lists = keys::WITH_AN_EFFECT.iter().filter(|(sort, _)| wanted(*sort));
        lists.flat_map(|(_, keys)| *keys).map(|(key, _)| (*key).to_owned()).collect()
    };
    let named = |list| pairs(list).into_keys().collect::<BTreeSet<_>>();
    assert_eq!(of_sort(|sort| sort == SettingSort::Carried), named(CARRIED));
    assert_eq!(of_sort(|sort| matches!(sort, SettingSort::Harmless(_))), named(HARMLESS));
    assert_eq!(of_sort(|sort| sort == SettingSort::Holds), named(HOLDS));
    let mut all = named(&[CARRIED, HARMLESS, HOLDS].join(" "));
    assert!(keys::INTERNAL.iter().all(|key| all.insert((*key).to_owned())));
    assert_eq!(all.len(), 194);
}

#[test]
fn each_holding_key_holds_and_no_other_does() {
    let route = route("*", "limit-rps=1");
    let held = |class: &ExposureClassSpec| -> BTreeSet<String> {
        let guards = guards::of_controller(class, |_| None).into_iter();
        guards.chain(uncarried(class, &route, RouteApi::Gateway)).map(str::to_owned).collect()
    };
    let mut expected: BTreeSet<_> = pairs(HOLDS).into_keys().collect();
    expected.insert("global-auth-url".into());
    assert_eq!(held(&class(&format!("{HOLDS} force-ssl-redirect global-auth-url"))), expected);
    assert_eq!(held(&class(&format!("{HARMLESS} {}", keys::INTERNAL.join(" ")))), BTreeSet::new());
}

#[test]
fn a_key_holds_only_the_routes_that_it_changes() {
    for (settings, annotations, expected) in [
        ("proxy-cookie-path=off limit-rate=0 limit-rate=fast relative-redirects=false", "", ""),
        ("proxy-cookie-path=/a", "", "proxy-cookie-path"),
        ("proxy-cookie-path=/a", "proxy-cookie-path=off", ""),
        ("proxy-redirect-to=/a", "", ""),
        ("proxy-redirect-from=default", "", "proxy-redirect-from"),
        ("limit-conn-zone-variable=$http_x ssl-reject-handshake", "", ""),
        ("http-redirect-code=302 no-tls-redirect-locations=/a", "", ""),
        ("http-redirect-code=301 no-tls-redirect-locations=/b force-ssl-redirect", "", ""),
        ("http-redirect-code=302", "force-ssl-redirect", "http-redirect-code"),
        ("add-headers=ns/unread", "", "add-headers"),
        ("add-headers=ns/a add-headers.X-A=b add-headers.Server=", "", ""),
        ("add-headers=ns/a add-headers.X-A=$host", "", "add-headers"),
        ("proxy-set-headers=ns/a proxy-set-headers.X-Real-IP=$remote_addr", "", ""),
        ("proxy-set-headers=ns/a proxy-set-headers.Host=a.test", "", "proxy-set-headers"),
    ] {
        let held = uncarried(&class(settings), &route("a.test", annotations), RouteApi::Gateway);
        assert_eq!(held.join(" "), expected, "{settings} under {annotations}");
    }
    let (class, forced) = (class("use-forwarded-headers"), route("a.test", "force-ssl-redirect"));
    assert_eq!(uncarried(&class, &forced, RouteApi::Istio), ["use-forwarded-headers"]);
}

#[test]
fn a_request_header_that_cannot_be_set_cannot_be_forged_either() {
    let edits = class("proxy-set-headers.X-Edge=a proxy-set-headers.X-Country=$geo").defaults.headers.request;
    assert_eq!((edits.set, edits.remove), (pairs("X-Edge=a"), vec!["X-Country".to_owned()]));
}

#[test]
fn headers_outlast_their_config_map_but_not_its_name() {
    let (data, mut first) = (pairs("X-A=b"), pairs("add-headers=ns/a"));
    headers::add(&mut first, &StringMap::new(), |_, name| (name == "a").then_some(&data));
    assert_eq!(first, pairs("add-headers=ns/a add-headers.X-A=b"));
    for (named, expected) in [("add-headers=ns/a", &first), ("add-headers=ns/b", &pairs("add-headers=ns/b"))]
    {
        let mut settings = pairs(named);
        headers::add(&mut settings, &first, |_, _| None);
        assert_eq!(&settings, expected);
    }
}

#[test]
fn what_is_kept_is_what_the_controller_would_read() {
    let data = "Block-CIDRs=192.0.2.0/24 hsts= no-auth-locations= limit-rate= ssl-session-ticket-key=secret
        unknown=1 plugins=a Use-Gzip=false use-gzip=true";
    let expected = "block-cidrs=192.0.2.0/24 hsts=false no-auth-locations= plugins=a use-gzip=true";
    assert_eq!(kept(&pairs(data)), pairs(expected));
}

#[test]
fn a_twin_gets_the_redirect_and_the_limit_unless_its_ingress_or_its_class_says_otherwise() {
    let both = "force-ssl-redirect proxy-body-size=1k";
    for (settings, annotations, waived, expected) in [
        (both, "", "", (true, Some(1024))),
        (both, "ssl-redirect=false proxy-body-size=2k", "", (true, Some(2048))),
        (both, "force-ssl-redirect=false proxy-body-size=0", "", (false, None)),
        (both, "", both, (false, None)),
        ("force-ssl-redirect=false proxy-body-size=0", "", "", (false, None)),
    ] {
        let (mut route, mut class) = (route("a.test", annotations), class(settings));
        class.waive = pairs(waived).into_keys().collect();
        impose(&mut route, &class);
        let site = &route.sites[0];
        let limit = site.features.iter().find_map(|sourced| match sourced.feature {
            Feature::MaxBodySize(bytes @ 1..) => Some(bytes),
            _ => None,
        });
        assert_eq!((site.redirects(), limit), expected, "{settings} under {annotations}");
    }
}

#[test]
fn only_a_site_whose_tls_may_end_elsewhere_rests_on_the_balancer() {
    for (settings, annotations, expected) in [
        ("", "force-ssl-redirect", false),
        ("use-forwarded-headers", "", true),
        ("use-forwarded-headers", "force-ssl-redirect", true),
        ("use-proxy-protocol", "", false),
        ("use-proxy-protocol", "force-ssl-redirect", true),
    ] {
        let route = route("a.test", annotations);
        assert_eq!(
            rests_on_balancer(&route.sites[0], &class(settings)),
            expected,
            "{settings} {annotations}"
        );
    }
}

#[test]
fn a_report_has_the_real_values_in_place_of_the_defaults() {
    let settings =
        pairs("proxy-body-size=50m proxy-read-timeout=600 keep-alive=75 global-auth-cache-key=secret");
    let text = remarks(&settings).join("\n");
    assert!(!text.contains("proxy-body-size") && text.contains("proxy-read-timeout: 600"), "{text}");
    assert!(!text.contains("keep-alive") && !text.contains("secret"), "{text}");
    let outdated = crate::nginx::CAVEATS.iter().filter(|caveat| outdate(&settings, caveat));
    assert_eq!(outdated.map(|caveat| caveat.word).collect::<Vec<_>>(), ["body-size", "timeout"]);
}
