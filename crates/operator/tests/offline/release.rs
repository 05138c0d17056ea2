//! `render` prints what the last release printed. The golden files are that release's own output, and change only
//! with a break that CHANGELOG.md lists.

use std::fs;

use similar::TextDiff;

use crate::support::portico;

/// Each refusal's reason, place and field. Its wording may improve, and notes may come and go.
fn refusals(stderr: &str) -> Vec<String> {
    let lines = stderr.lines().filter(|line| !line.starts_with("note: "));
    lines.map(|line| line.split(": ").take(3).collect::<Vec<_>>().join(": ") + "\n").collect()
}

/// A stream on which the release printed nothing has no file.
fn golden(case: &str, stream: &str) -> String {
    let path = format!("{}/tests/fixtures/release/render/{case}.{stream}", env!("CARGO_MANIFEST_DIR"));
    if fs::exists(&path).unwrap() { fs::read_to_string(path).unwrap() } else { String::new() }
}

fn assert_as_released(case: &str, inputs: &[&str], flags: &[&str]) {
    let files: Vec<_> =
        inputs.iter().map(|input| format!("--filename=release/render/{input}.yaml")).collect();
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    let output = portico(&[&["render"], &files[..], flags].concat(), "");
    let (stdout, stderr) = (golden(case, "stdout"), golden(case, "stderr"));
    let [released, now] = [(&stdout, &stderr), (&output.stdout, &output.stderr)]
        .map(|(stdout, stderr)| format!("{stdout}{}", refusals(stderr).concat()));
    let diff = TextDiff::from_lines(&released, &now).unified_diff().context_radius(0).to_string();
    assert!(diff.is_empty(), "{case}:\n{diff}");
    assert_eq!(output.code, i32::from(!refusals(&output.stderr).is_empty()), "{case}");
}

#[test]
fn every_route_field_renders_as_released_in_every_api() {
    for class in ["ingress", "nginx", "gateway", "istio", "openshift"] {
        assert_as_released(class, &["exposures", class], &[]);
    }
}

#[test]
fn a_route_for_any_host_renders_as_released() {
    for api in ["ingress", "gateway", "istio", "openshift"] {
        assert_as_released(&format!("any-host-{api}"), &["any-host"], &["--via", api]);
    }
}

#[test]
fn classes_choose_and_refuse_as_released() {
    assert_as_released("classes", &["classes"], &[]);
}
