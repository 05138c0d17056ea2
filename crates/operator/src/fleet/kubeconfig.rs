//! CopyState a member's kubeconfig, and vetting it before any client is built from it.
//!
//! Whoever may write a Cluster must not get to run a program in our pod, or to have one of its files sent
//! to a server. And since parsers quote their input, no error here carries a source.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::config::{AuthInfo, Cluster, Kubeconfig};
use portico_kit::Object;
use serde::{Deserialize, Serialize};

use super::kinds::ClusterBody;

/// On a Cluster: the Secret, in the system namespace, that holds its kubeconfig.
pub(crate) const SECRET_ANNOTATION: &str = "portico.dev/kubeconfig-secret";

const LONGEST_URL: usize = 2048;

/// Why a member's credentials cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the Cluster has neither spec.connection.kubeconfig nor the annotation {SECRET_ANNOTATION}")]
    Absent,
    #[error("the Secret that {SECRET_ANNOTATION} names is not in Portico's namespace")]
    SecretMissing,
    #[error("the Secret that {SECRET_ANNOTATION} names has neither of the keys kubeconfig and value")]
    KeyMissing,
    #[error("the kubeconfig cannot be parsed")]
    Unparsable,
    #[error("the kubeconfig uses {0}, and only inline credentials are accepted")]
    NotInline(&'static str),
    #[error("the kubeconfig's current-context does not lead to a cluster")]
    NoCluster,
    #[error("the kubeconfig's server is not an https URL")]
    NotHttps,
    #[error("the kubeconfig's token holds a line break or another character that no token has")]
    BadToken,
    #[error("the kubeconfig's certificates, key or proxy cannot be used")]
    Unusable,
}

/// As much of a Secret as we keep.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SecretBody {
    data: SecretData,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SecretData {
    kubeconfig: String,
    /// Where Cluster API puts it.
    value: String,
}

/// A Cluster's kubeconfig in base64, from the Secret that it names or else from its spec.
pub(crate) fn find(
    cluster: &Object,
    secret: impl Fn(&str) -> Option<Arc<Object>>,
) -> Result<String, Refusal> {
    let Some(name) = cluster.annotations().get(SECRET_ANNOTATION) else {
        let ClusterBody { spec } = cluster.read().map_err(|_| Refusal::Unparsable)?;
        return Some(spec.connection.kubeconfig).filter(|text| !text.is_empty()).ok_or(Refusal::Absent);
    };
    let SecretBody { data } =
        secret(name).ok_or(Refusal::SecretMissing)?.read().map_err(|_| Refusal::Unparsable)?;
    [data.kubeconfig, data.value].into_iter().find(|text| !text.is_empty()).ok_or(Refusal::KeyMissing)
}

/// Parses what [`find`] gave. Entries that the current context does not use must pass too.
pub(crate) fn vet(encoded: &str) -> Result<Kubeconfig, Refusal> {
    let bytes = STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|_| Refusal::Unparsable)?;
    let text = String::from_utf8(bytes).map_err(|_| Refusal::Unparsable)?;
    let config = Kubeconfig::from_yaml(&text).map_err(|_| Refusal::Unparsable)?;
    config.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).try_for_each(vet_user)?;
    config.clusters.iter().filter_map(|named| named.cluster.as_ref()).try_for_each(vet_cluster)?;
    let context = config.contexts.iter().find(|named| Some(&named.name) == config.current_context.as_ref());
    let name = context.and_then(|named| named.context.as_ref()).map(|context| &context.cluster);
    let current = config.clusters.iter().find(|named| Some(&named.name) == name);
    current.and_then(|named| named.cluster.as_ref()).ok_or(Refusal::NoCluster)?;
    Ok(config)
}

fn vet_user(user: &AuthInfo) -> Result<(), Refusal> {
    let outside = [
        ("exec", user.exec.is_some()),
        ("auth-provider", user.auth_provider.is_some()),
        ("tokenFile", user.token_file.is_some()),
        ("client-certificate", user.client_certificate.is_some()),
        ("client-key", user.client_key.is_some()),
    ];
    if let Some((field, _)) = outside.into_iter().find(|(_, used)| *used) {
        return Err(Refusal::NotInline(field));
    }
    // The client panics on a token that cannot be a header. Serialising is the way to see it.
    let plain = serde_json::to_value(user).map_err(|_| Refusal::Unparsable)?;
    let token = plain["token"].as_str().unwrap_or_default();
    if token.bytes().all(|byte| byte.is_ascii_graphic()) { Ok(()) } else { Err(Refusal::BadToken) }
}

fn vet_cluster(cluster: &Cluster) -> Result<(), Refusal> {
    if cluster.certificate_authority.is_some() {
        return Err(Refusal::NotInline("certificate-authority"));
    }
    let server = cluster.server.as_deref().filter(|server| server.len() <= LONGEST_URL);
    match server.and_then(|server| server.parse::<http::Uri>().ok()) {
        Some(url) if url.scheme_str() == Some("https") => Ok(()),
        _ => Err(Refusal::NotHttps),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::kinds::object, *};

    fn vetted(cluster: &str, user: &str, spare_user: &str) -> Result<(), Refusal> {
        let text = format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n\
             clusters: [{{name: c, cluster: {{{cluster}}}}}]\n\
             users: [{{name: u, user: {{{user}}}}}, {{name: spare, user: {{{spare_user}}}}}]"
        );
        vet(&STANDARD.encode(text)).map(drop)
    }

    #[test]
    fn only_inline_credentials_pass() {
        let server = "server: 'https://127.0.0.1:1'";
        for (user, expected) in [
            ("token: abc.def", Ok(())),
            ("client-certificate-data: YQ==, client-key-data: YQ==", Ok(())),
            ("exec: {command: program}", Err(Refusal::NotInline("exec"))),
            ("token: abc, exec: {}", Err(Refusal::NotInline("exec"))),
            ("auth-provider: {name: gcp}", Err(Refusal::NotInline("auth-provider"))),
            ("tokenFile: token", Err(Refusal::NotInline("tokenFile"))),
            ("client-certificate: tls.crt", Err(Refusal::NotInline("client-certificate"))),
            ("client-key: tls.key", Err(Refusal::NotInline("client-key"))),
            (r#"token: "abc\n""#, Err(Refusal::BadToken)),
            ("token: [", Err(Refusal::Unparsable)),
        ] {
            assert_eq!(vetted(server, user, ""), expected, "{user}");
            assert_eq!(vetted(server, "", user), expected, "unused: {user}");
        }
        for (cluster, expected) in [
            (format!("{server}, certificate-authority: ca.crt"), Refusal::NotInline("certificate-authority")),
            ("server: 'http://127.0.0.1:1'".into(), Refusal::NotHttps),
            ("server: '127.0.0.1:1'".into(), Refusal::NotHttps),
            (format!("server: 'https://127.0.0.1:1/{}'", "x".repeat(LONGEST_URL)), Refusal::NotHttps),
            (String::new(), Refusal::NotHttps),
        ] {
            assert_eq!(vetted(&cluster, "", ""), Err(expected), "{cluster}");
        }
        assert_eq!(vet(&STANDARD.encode("users: []")).map(drop), Err(Refusal::NoCluster));
        assert_eq!(vet("not base64").map(drop), Err(Refusal::Unparsable));
    }

    #[test]
    fn the_named_secret_wins_over_the_spec() {
        let secret = |name: &str| {
            let data = match name {
                "both" => json!({"kubeconfig": "ours", "value": "cluster-api's"}),
                "capi" => json!({"value": "cluster-api's"}),
                "other" => json!({"password": "x"}),
                _ => return None,
            };
            Some(object(&json!({"metadata": {"name": name}, "data": data})))
        };
        for (named, inline, expected) in [
            (None, "inline", Ok("inline")),
            (None, "", Err(Refusal::Absent)),
            (Some("both"), "inline", Ok("ours")),
            (Some("capi"), "", Ok("cluster-api's")),
            (Some("other"), "inline", Err(Refusal::KeyMissing)),
            (Some("missing"), "inline", Err(Refusal::SecretMissing)),
        ] {
            let annotations = named.map_or(json!({}), |name| json!({SECRET_ANNOTATION: name}));
            let cluster = object(&json!({
                "metadata": {"name": "c", "annotations": annotations},
                "spec": {"connection": {"kubeconfig": inline}},
            }));
            assert_eq!(find(&cluster, secret), expected.map(str::to_owned), "{named:?}");
        }
    }
}
