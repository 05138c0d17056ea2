use std::{fmt::Write, fs, io, thread};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;

const SHOP: &str = "\
apiVersion: portico.dev/v1alpha1
kind: Exposure
metadata:
  name: shop
spec:
  service:
    selector: {app: shop}
    ports:
    - port: 8080
  routes:
  - hosts:
    - shop.example.com
";

fn exposures(bytes: &[u8]) -> Result<Vec<Exposure>, Error> {
    let text = source::decode(bytes).map_err(|fault| fault.in_file(&"test.yaml".into()))?;
    from_text(&text)?
        .iter()
        .filter(|document| document.kind() == "Exposure")
        .map(Document::exposure)
        .collect()
}

fn refusal(text: &str) -> String {
    exposures(text.as_bytes()).unwrap_err().to_string()
}

fn value_of(yaml: &str) -> Value {
    let documents = from_text(&format!("apiVersion: v1\nkind: Thing\n{yaml}")).unwrap();
    documents[0].parse::<Value>().unwrap()["value"].clone()
}

#[test]
fn every_spelling_gives_the_same_object() {
    let clean = exposures(SHOP.as_bytes()).unwrap();
    assert_eq!(clean[0].spec.routes[0].hosts, ["shop.example.com"]);
    let object = serde_json::to_value(&clean[0]).unwrap();
    let bare = json!({"metadata": object["metadata"], "spec": object["spec"]});
    let (pulled, other) =
        ("Pulled: charts.test/shop:1.0\nDigest: sha256:0a\n", "apiVersion: v1\nkind: Secret\n");
    let texts = [
        format!("\u{feff}{other}\u{feff}---\n{SHOP}"),
        format!("\u{feff}{other}---\n\u{feff}{SHOP}"),
        format!("\u{feff}{}\n\u{feff}{object}", json!({"apiVersion": "v1", "kind": "Secret"})),
        format!("{pulled}---\n{SHOP}{pulled}---\n{other}"),
        SHOP.replace('\n', "\r\n"),
        format!("\u{feff}{SHOP}"),
        format!("---\n# Source: chart/empty.yaml\n---\n{SHOP}...\n---\nnull\n---\n"),
        format!("apiVersion: v1\nkind: ConfigMap\ndata: {{a: b, a: c}}\n---\n{SHOP}"),
        format!("{SHOP}    tls:\n  className: ~\nstatus: {{newer: true}}\n"),
        SHOP.replace("{app: shop}", "{app: shop, app: shop}"),
        SHOP.replace("name: shop", "name: &n shop").replace("{app: shop}", "{<<: {app: old}, app: *n}"),
        SHOP.replace("{app: shop}", "{app: shop, <<: [{app: old}, {app: older}]}"),
        SHOP.replace("8080", "8080.0"),
        object.to_string(),
        format!("{object:#}").replace("  ", "\t"),
        json!([object]).to_string(),
        format!("{0}{0}\n{object:#}\n---\n{0}", json!({"apiVersion": "v1", "kind": "Secret"})),
        json!({"apiVersion": "v1", "kind": "List", "items": [object]}).to_string(),
        json!({"apiVersion": "portico.dev/v1alpha1", "kind": "ExposureList", "items": [bare]}).to_string(),
    ];
    let marked = format!("\u{feff}{SHOP}").replace('\n', "\r\n");
    let utf16 =
        [u16::to_le_bytes, u16::to_be_bytes].map(|order| marked.encode_utf16().flat_map(order).collect());
    for bytes in texts.map(String::into_bytes).into_iter().chain(utf16) {
        assert_eq!(exposures(&bytes).as_ref(), Ok(&clean), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn errors_name_the_file_line_and_field() {
    for (from, to, expected) in [
        ("hosts:", "host:", r#"11: spec.routes[0].host: unknown field; did you mean "hosts"?"#),
        ("  name:", "  nmae:", r#"4: metadata.nmae: unknown field; did you mean "name"?"#),
        ("8080", "http", r#"9: spec.service.ports[0].port: expected a whole number, found string "http""#),
        ("port: 8080", "name: web", "9: spec.service.ports[0].port: missing"),
        (
            "app: shop",
            "app: yes",
            "7: spec.service.selector.app: expected a string, found boolean `true`; put",
        ),
        ("app: shop", "app: a, app: b", "7: spec.service.selector.app: given twice"),
        ("app: shop", "a.b/c: -x", r#"7: spec.service.selector.a.b/c: "-x" is not a label value"#),
        (
            "- hosts:",
            "- via: gateway\n    hosts:",
            r#"11: spec.routes[0].via: unknown value "gateway"; did you"#,
        ),
        ("shop.example", "Shop.example", r#"12: spec.routes[0].hosts[0]: "Shop.example.com" is not a valid"#),
        ("v1alpha1", "v1", "1: apiVersion: expected portico.dev/v1alpha1, found portico.dev/v1"),
        ("  name:", "  namespace: Shop\n  name:", r#"4: metadata.namespace: "Shop" is not a name"#),
        (
            "portico.dev/v1alpha1\nkind: Exposure",
            "v1\nkind: service",
            r#"2: kind: unknown kind "service"; did"#,
        ),
        ("kind: Exposure\n", "", "1: kind: missing"),
        ("spec:", "kind: Service\nspec:", "5: kind: given twice; is a --- missing?"),
        ("name: shop", "name: {{ .Release.Name }}", "4: a key must be text; render any {{ template }} first"),
        ("    ports:", "\tports:", "8: "),
        ("name: shop", "name: \0", "4: is not UTF-8"),
    ] {
        let message = refusal(&SHOP.replace(from, to));
        assert!(message.starts_with(&format!("test.yaml:{expected}")), "{message}");
    }
}

#[test]
fn a_near_miss_of_a_group_is_refused_and_anothers_kind_is_not() {
    for (api_version, kind, refused) in [
        ("networking/v1", "Ingress", true),
        ("networking.k8.io/v1", "Ingress", true),
        ("networking.io/v1", "IngressClass", true),
        ("extension/v1beta1", "Ingress", true),
        ("core/v1", "Service", true),
        ("portico.io/v1alpha1", "Exposure", true),
        ("extensions/v1beta1", "Ingress", false),
        ("config.openshift.io/v1", "Ingress", false),
        ("networking.internal.knative.dev/v1alpha1", "Ingress", false),
        ("serving.knative.dev/v1", "Service", false),
    ] {
        let error = from_text(&format!("apiVersion: {api_version}\nkind: {kind}")).err();
        let named = error.map(|error| error.to_string().starts_with("test.yaml:1: apiVersion: "));
        assert_eq!(named, refused.then_some(true), "{api_version} {kind}");
    }
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    assert_eq!(
        value_of("value: [yes, Off, n, 0755, 0x1F, 1_000, 1e3, 1.5, 1:30, 2024-01-02, 'no', 1.2.3, !!str 1]"),
        json!([true, false, false, 493, 31, 1000, 1000, 1.5, "1:30", "2024-01-02", "no", "1.2.3", "1"])
    );
    assert_eq!(value_of("value: {80: a, on: b}"), json!({"80": "a", "true": "b"}));
}

#[test]
fn text_that_looks_like_something_else_is_quoted() {
    for text in
        ["true", "no", "on", "y", "1.0", "0755", "1e3", "*", "*.a.com", "~", "null", "", "1_000", "<<"]
    {
        let yaml = to_yaml(&json!({text: text})).unwrap().replace('\'', "\"");
        assert_eq!(yaml, format!("{text:?}: {text:?}\n"));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        writeln!(laughs, "a{level}: &a{level} [{}]", format!("*a{}, ", level - 1).repeat(9)).unwrap();
    }
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(5_000));
    for text in [laughs, wide, "[".repeat(100) + &"]".repeat(100), "- ".repeat(100_000)] {
        // The command reads on the main thread; a test's smaller stack is too small for unoptimised frames.
        let reader = thread::Builder::new().stack_size(8 << 20).spawn(move || refusal(&text));
        let message = reader.unwrap().join().unwrap();
        assert!(message.contains("limit"), "{message}");
    }
    assert!(source::decode(io::repeat(b' ')).unwrap_err().to_string().contains("limit of 64 MiB"));
}

#[test]
fn a_folder_is_read_in_order_without_its_bystanders() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [folder.path().to_owned()];
    assert!(read(&paths).unwrap_err().to_string().ends_with("holds no .yaml, .yml or .json file"));
    fs::create_dir(folder.path().join("a")).unwrap();
    for (file, name) in [("b.YML", "second"), ("a/z.yaml", "first"), (".c.yaml", "hidden"), ("d.txt", "text")]
    {
        fs::write(folder.path().join(file), SHOP.replace("name: shop", &format!("name: {name}"))).unwrap();
    }
    fs::write(folder.path().join("values.yaml"), "replicas: 2").unwrap();
    let documents = read(&paths).unwrap();
    let names: Vec<_> = documents.iter().filter_map(|document| document.text("metadata.name")).collect();
    assert_eq!(names, ["first", "second"]);
    assert!(read(&[folder.path().join("values.yaml")]).unwrap_err().to_string().contains("kind: missing"));
}

const SYNTAX: &[&str] = &[
    "\n",
    "\r",
    "\t",
    " ",
    "- ",
    ": ",
    "? ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&a ",
    "*a",
    "<<: ",
    "!!binary ",
    "!x ",
    "|",
    ">-",
    "'",
    "\"",
    "\\",
    "#",
    "---\n",
    "...",
    "%YAML",
    "\u{feff}",
    "é",
    "~",
    "1e999",
    "items",
    "kind: List\n",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_input_is_valid_or_refused_by_name(
        edits in prop::collection::vec((0..SHOP.len(), 0..4usize, prop::sample::select(SYNTAX)), 1..8),
        noise in prop::option::weighted(0.1, any::<u8>()),
    ) {
        let mut bytes = SHOP.as_bytes().to_vec();
        for (at, length, text) in edits {
            bytes.splice(at.min(bytes.len())..(at + length).min(bytes.len()), text.bytes().chain(noise));
        }
        match exposures(&bytes) {
            Ok(found) => prop_assert!(found.iter().all(|exposure| exposure.validate().is_empty())),
            Err(error) => prop_assert!(error.to_string().starts_with("test.yaml")),
        }
    }

    #[test]
    fn what_is_printed_reads_back_the_same(text in "[-+.:#'\"*&!|>{}\\[\\] \t\r\n0-9_eExnoy~é\u{85}\u{2028}]{0,12}") {
        let value = json!({&text: [text], "text": text});
        prop_assert_eq!(value_of(&to_yaml(&json!({"value": value})).unwrap()), value);
    }
}
