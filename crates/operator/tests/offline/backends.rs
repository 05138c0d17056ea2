//! How followed Ingresses' backends are reached: time-outs and sticky cookies.

use serde_json::Value;

use crate::{
    neighbours::{CLASS, ingress, render},
    support::portico,
};

fn to(service: &str, name: &str, (host, path): (&str, &str), annotation: (&str, &str)) -> Value {
    let mut object = ingress(&format!("shop/{name}"), host, path, &[annotation]);
    object["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = service.into();
    object
}

#[test]
fn every_command_holds_one_of_two_time_outs_for_a_service() {
    for other_host in ["a.test", "b.test", "b.w.test"] {
        let objects = [
            to("app", "site", ("a.test", "/"), ("proxy-read-timeout", "30")),
            to("app", "live", (other_host, "/ws"), ("proxy-read-timeout", "3600")),
            ingress("shop/wide", "*.w.test", "/", &[]),
        ];
        let input = objects.each_ref().map(Value::to_string).join("\n---\n");
        let export = ["export", "-f", "-", "--gateway", "infra/edge", "--implementation", "Traefik"];
        for output in [
            render(&objects),
            portico(&["import", "--follow", "-v", "-f", "-"], &input),
            portico(&export, &input),
        ] {
            assert!(output.stderr.contains("Traefik has one timeout"), "{other_host}: {}", output.stderr);
        }
    }
}

#[test]
fn a_sticky_twin_with_no_time_out_shares_a_raised_one_but_no_lowered_one() {
    for (seconds, other_host, is_shared) in
        [("3600", "a.test", true), ("3600", "b.test", true), ("30", "b.test", false)]
    {
        let sticky = ("affinity", "cookie");
        let mut live = to("app", "live", (other_host, "/"), sticky);
        live["metadata"]["annotations"]["nginx.ingress.kubernetes.io/proxy-read-timeout"] = seconds.into();
        live["spec"]["rules"][0]["http"]["paths"][0]["pathType"] = "Exact".into();
        let output = render(&[to("app", "site", ("a.test", "/"), sticky), live]);
        assert_eq!(
            output.stdout.matches("responseHeaderTimeout: 3600s").count() == 2,
            is_shared,
            "{}",
            output.stdout
        );
        assert_eq!(output.stderr.contains("Traefik has one timeout"), !is_shared, "{}", output.stderr);
    }
}

#[test]
fn a_read_time_out_never_becomes_a_total() {
    for (seconds, implementation, expected) in [
        ("604800", "Traefik", "responseHeaderTimeout: 168h"),
        ("3600", "Standard", "request: 0s"),
        ("30", "Standard", "only the whole request"),
    ] {
        let object = to("app", "site", ("a.test", "/"), ("proxy-read-timeout", seconds));
        let output = portico(
            &["render", "-f", "-"],
            format!("{object}\n---{}", CLASS.replace("Traefik", implementation)),
        );
        let all = output.stdout + &output.stderr;
        assert!(all.contains(expected), "{all}");
    }
}

#[test]
fn a_cookie_that_would_cover_another_services_paths_has_its_own_name() {
    let sticky = |service, name, path| to(service, name, ("a.test", path), ("affinity", "cookie"));
    for (paths, of_api) in
        [(["/api", "/ws", "/"], "INGRESSCOOKIE-api"), (["/api/a", "/api/b", "/web"], "INGRESSCOOKIE")]
    {
        let output = render(&[
            sticky("api", "api", paths[0]),
            sticky("api", "live", paths[1]),
            sticky("app", "site", paths[2]),
        ]);
        let objects: Vec<Value> = serde_saphyr::from_multiple(&output.stdout).unwrap();
        let backends = objects.iter().map(|object| &object["spec"]["weighted"]["services"][0]);
        let mut names: Vec<_> =
            backends.filter_map(|backend| backend["sticky"]["cookie"]["name"].as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["INGRESSCOOKIE", of_api, of_api], "{}", output.stderr);
    }
}
