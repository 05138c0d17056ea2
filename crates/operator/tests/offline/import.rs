//! `import`, and `render` on what it prints.

use std::{collections::BTreeSet, env, fs};

use serde_json::Value;

use crate::support::portico;

const LIBRARY: &str = include_str!("../fixtures/import/library.yaml");

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn backend(backend: &Value) -> String {
    let service = &backend["service"];
    let first = |values: &[&Value]| values.iter().find(|value| !value.is_null()).map(ToString::to_string);
    let port = first(&[&service["port"]["name"], &service["port"]["number"], &backend["servicePort"]]);
    format!("{:?}:{port:?}", first(&[&service["name"], &backend["serviceName"]]))
}

/// Each Ingress's class, routing and TLS, a line for each fact, read without the product's help.
fn facts(yaml: &str) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for ingress in
        serde_saphyr::from_multiple::<Value>(yaml).unwrap().iter().filter(|o| o["kind"] == "Ingress")
    {
        let (metadata, spec) = (&ingress["metadata"], &ingress["spec"]);
        let namespace = metadata["namespace"].as_str().unwrap_or("default");
        let mut add = |fact: String| facts.insert(format!("{namespace}/{}: {fact}", metadata["name"]));
        add(format!(
            "class {} {}",
            spec["ingressClassName"], metadata["annotations"]["kubernetes.io/ingress.class"]
        ));
        add(format!("default {}", backend(spec.get("backend").unwrap_or(&spec["defaultBackend"]))));
        add(format!("rewrite {}", metadata["annotations"]["nginx.ingress.kubernetes.io/rewrite-target"]));
        for entry in list(&spec["tls"]) {
            add(format!("secret {}", entry["secretName"]));
            list(&entry["hosts"]).for_each(|host| _ = add(format!("tls {host} {}", entry["secretName"])));
        }
        for rule in list(&spec["rules"]) {
            for path in list(&rule["http"]["paths"]) {
                let text = path["path"].as_str().unwrap_or("/");
                let type_ = if text.contains('(') {
                    "pattern"
                } else {
                    // To ingress-nginx, ImplementationSpecific is Prefix.
                    path["pathType"].as_str().filter(|type_| *type_ == "Exact").unwrap_or("Prefix")
                };
                add(format!("{} {type_} {text} -> {}", rule["host"], backend(&path["backend"])));
            }
        }
    }
    facts
}

fn assert_round_trip(source: &str) {
    for flags in [&[][..], &["--own-services"]] {
        let imported = portico(&[&["import", "-f", "-"], flags].concat(), source);
        assert_eq!(imported.code, 0, "{}", imported.stderr);
        let rendered = portico(&["render", "-f", "-"], &imported.stdout);
        assert!(rendered.code == 0 || imported.stdout.is_empty(), "{}", rendered.stderr);
        assert_eq!(facts(&rendered.stdout), facts(source));
    }
}

#[test]
fn prints_what_a_person_would_have_written() {
    let output = portico(&["import", "-f", "import/library.yaml"], "");
    assert_eq!(output.stdout, include_str!("../fixtures/import/library.exposures.txt"));
    assert_eq!(output.stderr, include_str!("../fixtures/import/library.report.txt"));
}

#[test]
fn rendering_the_output_gives_the_same_ingresses() {
    assert_eq!(facts(LIBRARY).iter().filter(|fact| fact.contains(" -> ")).count(), 6);
    assert_round_trip(LIBRARY);
}

#[test]
#[ignore = "needs a folder of real manifests in PORTICO_TEST_MANIFESTS"]
fn upstream_manifests_round_trip_unless_a_host_is_invalid() {
    let folder = env::var_os("PORTICO_TEST_MANIFESTS").expect("PORTICO_TEST_MANIFESTS is not set");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "yaml")) {
        let source = fs::read_to_string(&file).unwrap();
        let output = portico(&["import", "-f", "-"], &source);
        println!("{}\n{}", file.display(), output.stderr);
        if output.code != 1 || !output.stderr.contains("is not a valid host") {
            assert_round_trip(&source);
        }
    }
}

#[test]
fn what_is_left_out_is_a_finding_and_the_rest_is_printed() {
    let output = portico(&["import", "-f", "-"], LIBRARY.replace("host: staff.example", "host: Staff"));
    let line = LIBRARY.lines().position(|line| line.contains("host: staff.example")).unwrap() + 1;
    assert_eq!(output.code, 1);
    assert!(
        output.stderr.contains(&format!("<stdin>:{line}: spec.rules[0].host: \"Staff\"")),
        "{}",
        output.stderr
    );
    assert!(output.stdout.contains("name: front") && !output.stdout.contains("staff"));
}

#[test]
fn unreadable_input_is_an_error_and_nothing_is_printed() {
    for (file, input, expected) in
        [("-", "a: [", "<stdin>:1"), ("absent.yaml", "", "absent.yaml: No such file")]
    {
        let output = portico(&["import", "-f", "import/library.yaml", "-f", file], input);
        assert_eq!((output.code, output.stdout.as_str()), (2, ""));
        assert!(output.stderr.contains(expected), "{}", output.stderr);
    }
}

#[test]
fn the_output_goes_to_a_folder_and_the_report_to_a_file() {
    let scratch = portico_testbed::Scratch::new().unwrap();
    let [folder, report] = ["out", "report.json"].map(|name| scratch.path().join(name).display().to_string());
    let import = || portico(&["import", "-f", "-", "--output-dir", &folder, "--report", &report], LIBRARY);
    assert_eq!((import().stdout.as_str(), import().code), ("", 0));
    let read = |name| fs::read_to_string(format!("{folder}/{name}.yaml")).unwrap();
    assert!(read("_classes").contains("kind: ExposureClass") && read("library").contains("name: staff"));
    let json: Value = serde_json::from_str(&fs::read_to_string(&report).unwrap()).unwrap();
    let staff = list(&json["ingresses"]).find(|entry| entry["name"] == "staff").unwrap();
    assert_eq!(staff["movesTo"], serde_json::json!(["Traefik", "EnvoyGateway"]));
    assert_eq!(staff["holds"][0]["guard"], true);

    fs::write(format!("{folder}/library.yaml"), "edited").unwrap();
    assert!(import().stderr.contains("exists and differs") && read("library") == "edited");
}

const CONTROLLER: &str = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: controller, namespace: edge, labels: {app.kubernetes.io/name: ingress-nginx}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: tcp-services, namespace: edge}, data: {'53': 'library/dns:53'}}
---
apiVersion: v1
kind: Service
metadata: {name: dns, namespace: library}
spec: {selector: {app: dns}, ports: [{name: a, port: 53, protocol: UDP, targetPort: 1053}, {name: b, port: 53, targetPort: 2053}]}
---
";

#[test]
fn a_path_that_no_rule_can_stand_for_holds_its_host() {
    let ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress,
      metadata: {name: moved, namespace: a, annotations: {nginx.ingress.kubernetes.io/rewrite-target: 'https://$1.b.test/'}},
      spec: {ingressClassName: nginx, tls: [{hosts: [a.test]}], rules: [{host: a.test, http: {paths: [
        {path: '/(.*)', pathType: ImplementationSpecific, backend: {service: {name: app, port: {number: 80}}}}]}}]}}";
    let report = portico(&["import", "--follow", "-v", "-f", "-"], format!("{CONTROLLER}{ingress}")).stderr;
    assert!(report.contains("0 on Traefik") && report.contains("http://a.test/"), "{report}");
}

#[test]
fn following_prints_only_classes_and_render_shows_their_twins() {
    let input = format!("{CONTROLLER}{LIBRARY}");
    let output = portico(&["import", "--follow", "-f", "-"], &input);
    let mut classes = serde_saphyr::from_multiple::<Value>(&output.stdout).unwrap();
    assert_eq!(classes.len(), 1, "{}", output.stdout);
    let follow = serde_json::json!({"ingressClassNames": ["nginx"], "configMap": "edge/controller"});
    assert_eq!(classes[0]["spec"]["follow"], follow);
    assert!(
        output.stderr.contains("TCP 53 to library/dns") && output.stderr.contains("2053"),
        "{}",
        output.stderr
    );

    classes[0]["spec"]["gateway"] =
        serde_json::json!({"name": "edge", "httpListener": "a", "httpsListener": "b"});
    let rendered = portico(&["render", "-f", "-"], format!("{}\n---\n{input}", classes[0]));
    assert!(
        rendered.stdout.contains("name: front-twin-") && !rendered.stdout.contains("staff"),
        "{}",
        rendered.stdout
    );
    assert!(rendered.stderr.contains("has no authentication"), "{}", rendered.stderr);
}

#[test]
fn following_takes_what_only_an_exposure_cannot_say() {
    let plain = crate::neighbours::ingress("shop/shop", "a.test", "/", &[]);
    let [mut issued, mut repeated, mut padded] = [plain.clone(), plain.clone(), plain];
    padded["spec"]["rules"].as_array_mut().unwrap().push(serde_json::json!({}));
    issued["metadata"]["annotations"]["cert-manager.io/cluster-issuer"] = "acme".into();
    issued["spec"]["tls"] = serde_json::json!([{"secretName": "shop"}]);
    let paths = repeated["spec"]["rules"][0]["http"]["paths"].as_array_mut().unwrap();
    paths.push(paths[0].clone());
    paths[1]["backend"]["service"]["name"] = "other".into();
    for ingress in [issued, repeated, padded].map(|ingress| ingress.to_string()) {
        assert_eq!(portico(&["import", "-f", "-"], &ingress).code, 1);
        let output = portico(&["import", "--follow", "-f", "-"], &ingress);
        assert!(output.code == 0 && output.stdout.contains("follow:"), "{}", output.stderr);
    }
}
