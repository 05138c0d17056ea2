//! `compare` finds each way in which two tables differ, and no other.

use std::collections::BTreeSet;

use portico_api::StringMap;
use portico_translate::{
    emit::gateway::Implementation,
    host::{
        Change, Difference, Kind, Opening, Outcome, Request, Scheme, Table, TooComplex, compare,
        compare_request,
    },
};
use serde_json::{Value, json};

use crate::hosts::{HOST, Short, new_table, old_table, request};

const LIST: &str = "with: {whitelist-source-range: 10.0.0.0/8}";

fn old(ingresses: &str) -> Table {
    let ingresses: Vec<Short> = serde_saphyr::from_str(&ingresses.replace("LIST", LIST)).unwrap();
    old_table(&ingresses, &StringMap::new(), HOST)
}

/// Traefik with a route for each of `rules`, which are as in `/a=app`. `~` starts a pattern, and after the backend
/// `!` adds the address list and `>` strips the prefix. Without a backend it refuses.
fn traefik<'a>(rules: impl IntoIterator<Item = &'a str>) -> Table {
    let mut objects = vec![
        json!({"kind": "Middleware", "name": "list", "spec": {"ipAllowList": {"sourceRange": ["10.0.0.0/8"]}}}),
    ];
    for (place, rule) in rules.into_iter().enumerate() {
        let (path, backend) = rule.rsplit_once('=').unwrap();
        let path = match path.strip_prefix('~') {
            Some(pattern) => json!({"type": "RegularExpression", "value": pattern}),
            None => json!({"value": path}),
        };
        let filter = |mark| match mark {
            '!' => Some(
                json!({"type": "ExtensionRef", "extensionRef": {"group": "traefik.io", "kind": "Middleware", "name": "list"}}),
            ),
            '>' => Some(json!({"type": "URLRewrite", "urlRewrite": {"path": {"replacePrefixMatch": "/"}}})),
            _ => None,
        };
        let service = Some(backend.trim_end_matches(['!', '>'])).filter(|name| !name.is_empty());
        let backends: Value = service.iter().map(|name| json!({"name": name, "port": 80})).collect();
        let filters: Value = backend.chars().filter_map(filter).collect();
        let rules = json!([{"matches": [{"path": path}], "filters": filters, "backendRefs": backends}]);
        objects.push(json!({"kind": "HTTPRoute", "name": format!("r{place}"), "spec": {"hostnames": [HOST], "rules": rules}}));
    }
    new_table(Implementation::Traefik, &objects, HOST)
}

fn matters(difference: &Difference) -> bool {
    !matches!(difference.kind, Kind::Harmless(_))
}

#[test]
fn each_opening_and_each_change_to_a_plain_path_has_the_shortest_request_that_shows_it() {
    let dots = r"~(?:%2F\.\.?(?:/|%2F|$)|/\.\.?%2F)=";
    for (ingresses, rules, expected) in [
        ("[{paths: /=app}]", "/=app".to_owned(), &[][..]),
        ("[{paths: /=app}]", "/=other".into(), &["changes /"]),
        (
            "[{paths: /=app}, {paths: /admin=app, LIST}]",
            "/=app /admin=app".into(),
            &["opens /admin", "opens /admin/", "opens /%2Fadmin", "opens /admin%2F"],
        ),
        (
            "[{paths: /=app}, {paths: /admin=app, LIST}]",
            "/=app /admin=app!".into(),
            &["opens /%2Fadmin", "opens /admin%2F"],
        ),
        (
            "[{paths: /=app}, {paths: /admin=app, LIST}]",
            "/=app ~^(/|%2F)+admin(/|%2F|$)=app!".into(),
            &["opens /.%2Fadmin", "opens /.%2Fadmin/"],
        ),
        (
            "[{paths: /=app}, {paths: /admin=app, LIST}]",
            format!("/=app ~^(/|%2F)+admin(/|%2F|$)=app! {dots}"),
            &[],
        ),
        ("[{paths: /a/=app}]", "/a/=app".into(), &["changes /a", "opens /a/..%2F"]),
        ("[{paths: '/(.*)=app', with: {rewrite-target: /$1}}]", "/=app>".into(), &["opens /..%2F"]),
        (
            "[{paths: /=app}, {paths: '/a(/|$)(.*)=app', with: {use-regex: 'true', whitelist-source-range: 10.0.0.0/8}}]",
            format!("/=app ~(?i)^(/|%2F)+a(/|%2F|$)=app! {dots}"),
            &["opens /a%0A"],
        ),
    ] {
        let differences = compare(&old(ingresses), &traefik(rules.split(' '))).unwrap();
        let word = |difference: &Difference| {
            if matches!(difference.kind, Kind::Opens(_)) { "opens" } else { "changes" }
        };
        let secure = differences
            .iter()
            .filter(|difference| matters(difference))
            .filter(|difference| difference.request.scheme == Scheme::Https);
        let shown =
            secure.filter(|difference| word(difference) == "opens" || difference.request.has_a_plain_path());
        let found: BTreeSet<_> =
            shown.map(|difference| format!("{} {}", word(difference), difference.request.path)).collect();
        assert_eq!(found, expected.iter().map(ToString::to_string).collect(), "{ingresses} against {rules}");
    }
}

fn verdict(old: &Table, new: &Table, text: &str) -> String {
    match compare_request(old, new, &request(text)) {
        Some(Kind::Opens(Opening::Guard(guard))) => format!("loses {guard}"),
        Some(kind) => format!("{kind:?}"),
        None => "same".into(),
    }
}

#[test]
fn a_gateways_own_redirect_of_a_served_request_matters() {
    let route = json!({"kind": "HTTPRoute", "name": "r", "spec": {"rules": [{"backendRefs": [{"name": "app", "port": 80}]}]}});
    let (old, new) = (old("[{paths: /=app}]"), new_table(Implementation::EnvoyGateway, &[route], HOST));
    assert_eq!(verdict(&old, &new, "/api/projects/team%2Fapp"), "Changes(Redirect)");
    assert_eq!(verdict(&old, &new, "/..%2Fa"), "Harmless(Spelling)");
}

#[test]
fn a_malformed_path_is_harmless_only_where_it_leads_past_no_guard() {
    let (old, new) = (old("[{paths: /=app}, {paths: /admin=app, LIST}]"), traefik(["/=app", "/admin=app!"]));
    assert_eq!(verdict(&old, &new, "/..%2Fopen"), "Harmless(Malformed)");
    assert_eq!(verdict(&old, &new, "/..%2Fadmin"), "loses only from 10.0.0.0/8");
    assert_eq!(verdict(&old, &new, "/admin%00"), "loses only from 10.0.0.0/8");
}

#[test]
fn options_is_harmless_only_if_it_is_no_preflight_and_keeps_its_guards() {
    let old = old("[{paths: /=app, with: {enable-cors: 'true', whitelist-source-range: 10.0.0.0/8}}]");
    let guarded = traefik(["/=app!"]);
    assert_eq!(verdict(&old, &guarded, "OPTIONS /"), "Harmless(Options)");
    assert_eq!(verdict(&old, &traefik(["/=app"]), "OPTIONS /"), "loses only from 10.0.0.0/8");
    let first = compare(&old, &guarded).unwrap().into_iter().find(matters).unwrap();
    assert_eq!(
        (first.kind, &*first.request.to_string()),
        (
            Kind::Changes(Change::Response),
            "OPTIONS https://a.test/ with access-control-request-method: x with origin: x"
        )
    );
}

#[test]
fn a_page_in_the_controllers_snippet_is_not_the_proxys_own() {
    let ingresses: Vec<Short> = serde_saphyr::from_str("[{host: '', paths: /=app}]").unwrap();
    let settings = StringMap::from([("server-snippet".into(), "location /metrics { return 200; }".into())]);
    let (old, new) = (old_table(&ingresses, &settings, HOST), traefik(["/=app"]));
    assert_eq!(verdict(&old, &new, "/healthz"), "Harmless(ProxyPage)");
    assert_eq!(verdict(&old, &new, "/metrics"), "Opens(Unserved)");
}

#[test]
fn conditions_are_tried_in_every_combination() {
    let main = "{paths: /=main}, {paths: /=beta, with: {canary: 'true', canary-by-header: beta, canary-by-header-pattern: '^v[0-9]+$'";
    let (one, other) = (
        old(&format!("[{main}}}}}]")),
        old(&format!("[{}, canary-by-cookie: c}}}}]", main.replace("0-9", "0-8"))),
    );
    let requests: Vec<_> =
        compare(&one, &other).unwrap().iter().map(|difference| difference.request.to_string()).collect();
    assert_eq!(
        requests[..3],
        [
            "GET https://a.test/ with beta: v9",
            "GET https://a.test/ with beta: v9 with cookie: c=never",
            "GET https://a.test/ with cookie: c=always",
        ]
    );
}

#[test]
fn a_refusal_by_the_query_in_the_target_is_found() {
    let ingresses: Vec<Short> = serde_saphyr::from_str("[{paths: /=app}]").unwrap();
    let snippet = r#"if ($request_uri ~ "^/a[?].*debug") { return 403; }"#;
    let old = old_table(&ingresses, &StringMap::from([("location-snippet".into(), snippet.into())]), HOST);
    let first = compare(&old, &traefik(["/=app"])).unwrap().into_iter().find(matters).unwrap();
    assert_eq!((first.kind, &*first.request.target()), (Kind::Opens(Opening::Unserved), "/a?debug"));
}

#[test]
fn a_pattern_that_explodes_is_refused() {
    let exploding = old("[{paths: '/.*a.{40}$=app', with: {use-regex: 'true'}}]");
    assert_eq!(compare(&exploding, &traefik(["/=app"])), Err(TooComplex));
}

#[test]
fn one_wrong_path_is_found_among_a_thousand() {
    let paths: Vec<_> = (0..1000).map(|number| format!("/team{number}/api=app{number}")).collect();
    let mut rules = paths.clone();
    rules[617] = "/team617/api=other".into();
    let old = old(&format!("[{{paths: '{}'}}]", paths.join(" ")));
    let differences = compare(&old, &traefik(rules.iter().map(String::as_str))).unwrap();
    let plain = differences
        .iter()
        .filter(|difference| matters(difference))
        .map(|difference| &*difference.request.path)
        .filter(|path| !path.contains('%'));
    assert_eq!(plain.collect::<BTreeSet<_>>(), ["/team617/api", "/team617/api/"].into());
}

/// Whatever trying many paths one by one finds, `compare` has found too.
#[test]
fn no_random_request_shows_a_difference_that_was_not_given() {
    const PATHS: [&str; 8] = ["/", "/a", "/a/", "/a/b", "/b", "/ab", "/a(/|$)(.*)", "/[ab]+/b$"];
    const PIECES: [&str; 10] = ["/", "/", "a", "a", "b", "b", "A", "%2F", "%0A", "x"];
    let mut found = 0;
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut ingresses, mut rules) = (Vec::new(), Vec::new());
        for number in 0..random.usize(1..=4) {
            let (path, is_guarded) = (PATHS[random.usize(..PATHS.len())], random.bool());
            let mut with = StringMap::new();
            with.extend(path.contains('$').then(|| ("use-regex".into(), "true".into())));
            with.extend(is_guarded.then(|| ("whitelist-source-range".into(), "10.0.0.0/8".into())));
            ingresses.push(Short { paths: format!("{path}=app{number}"), with, ..Short::default() });
            let mark = if path.contains('$') { "~^" } else { "" };
            rules.push(format!(
                "{mark}{path}=app{number}{}",
                if is_guarded && random.u8(..8) > 0 { "!" } else { "" }
            ));
        }
        let (old, new) =
            (old_table(&ingresses, &StringMap::new(), HOST), traefik(rules.iter().map(String::as_str)));
        let differences = compare(&old, &new).unwrap();
        for difference in &differences {
            assert_eq!(old.answer(&difference.request).outcome, difference.old.outcome, "{difference}");
        }
        for _ in 0..200 {
            let path: String = (0..random.usize(..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let request = Request::get(Scheme::Http, HOST, &format!("/{path}"));
            let (before, after) = (old.answer(&request), new.answer(&request));
            let backends = |outcome: &Outcome| match outcome {
                Outcome::Forward { backends, .. } => Some(backends.clone()),
                Outcome::Redirect { .. } | Outcome::Respond(_) => None,
            };
            if backends(&before.outcome) != backends(&after.outcome)
                || (after.is_forwarded() && before.guards != after.guards)
            {
                let is_it =
                    |given: &Difference| (given.old.entry, given.new.entry) == (before.entry, after.entry);
                assert!(
                    differences.iter().filter(|difference| matters(difference)).any(is_it),
                    "seed {seed}: {request}: {before:?} and {after:?}"
                );
                found += 1;
            }
        }
    }
    assert!(found > 200, "{found}");
}
