//! What ingress-nginx makes of the annotations of one Ingress.

pub(super) mod access;
pub(super) mod balancing;
pub(super) mod headers;
pub(super) mod login;
pub(super) mod proxy;
pub(super) mod reader;
pub(super) mod routing;
pub(super) mod tls;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use k8s_openapi::api::networking::v1::Ingress;
use kube::ResourceExt;

use self::access::{BasicAuth, Limits};
use self::balancing::{Canary, Sticky};
use self::headers::Cors;
use self::proxy::Protocol;
use self::reader::{Flaw, Found, PREFIX, Reader};
use self::routing::{Redirect, Rewrite};
use self::tls::{BackendTls, ClientTls};
use super::catalogue;
use super::cluster::Cluster;
use super::settings::Settings;
use super::values::{Login, Proxy, list};

const LACKING: [&str; 3] = ["fastcgi-params-configmap", "mirror-target", "opentelemetry-operation-name"];
const LACKING_SNIPPETS: [&str; 2] = ["modsecurity-snippet", "stream-snippet"];

/// A bad value of one of these drops the Ingress, though a good one changes no answer here: a Service has one address.
const ONLY_CHECKED: [&str; 5] = [
    "http2-push-preload",
    "load-balance",
    "upstream-hash-by",
    "upstream-hash-by-subset",
    "upstream-hash-by-subset-size",
];

/// The annotations of an Ingress, over the controller's defaults.
#[derive(Clone, Debug, Default)]
#[allow(clippy::struct_excessive_bools, reason = "each is an annotation")]
pub(super) struct Annotations {
    /// Its locations answer 503, as something that it names is missing or wrong.
    pub(super) denied: bool,
    /// Those that the test bed cannot act on.
    pub(super) lacking: Vec<&'static str>,

    pub(super) aliases: Vec<String>,
    pub(super) passthrough: bool,
    pub(super) ciphers: Option<String>,
    pub(super) client_tls: ClientTls,
    pub(super) server_snippet: Option<String>,

    pub(super) allow: Vec<String>,
    pub(super) deny: Vec<String>,
    pub(super) basic_auth: Option<BasicAuth>,
    pub(super) login: Option<Login>,
    pub(super) global_login: bool,
    pub(super) satisfy: Option<String>,
    pub(super) limits: Limits,

    pub(super) rewrite: Rewrite,
    pub(super) redirect: Redirect,
    pub(super) port_in_redirects: bool,
    pub(super) cors: Option<Cors>,
    pub(super) response_headers: BTreeMap<String, String>,
    pub(super) snippet: Option<String>,

    pub(super) protocol: Protocol,
    pub(super) proxy: Proxy,
    pub(super) backend_tls: Option<BackendTls>,
    pub(super) body_buffer: Option<String>,
    pub(super) connection: Option<String>,
    pub(super) upstream_host: Option<String>,
    pub(super) forwarded_prefix: Option<String>,
    pub(super) canary: Option<Canary>,
    pub(super) sticky: Option<Sticky>,

    pub(super) fallback_service: Option<String>,
    pub(super) error_pages: Vec<String>,
    pub(super) keeps_backend_errors: bool,
}

impl Annotations {
    /// Fails, with the reason, where the controller would drop the Ingress.
    pub(super) fn read(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Result<Self> {
        let annotations = ingress.annotations();
        for key in annotations.keys() {
            // The controller judges a bare name too.
            let known = catalogue::look_up(key.strip_prefix(PREFIX).unwrap_or(key));
            ensure!(known.is_none_or(|(risk, _)| risk <= settings.admission.risk), "{key} is too risky");
        }
        let namespace = ingress.namespace().unwrap_or_default();
        let reader = Reader { annotations, namespace: &namespace, cluster, settings };
        let mut flaws = Flaws::default();
        let mut read = Self::read_groups(&reader, &mut flaws);
        for name in ONLY_CHECKED {
            flaws.note(reader.strict(name));
        }
        for flaw in flaws.0 {
            match flaw {
                Flaw::Ignored => {}
                Flaw::Denied => read.denied = true,
                Flaw::Dropped(name) => bail!("{PREFIX}{name} has an invalid value"),
                Flaw::Lacking(name) => read.lacking.push(name),
            }
        }
        Ok(read)
    }

    fn read_groups(reader: &Reader, flaws: &mut Flaws) -> Self {
        let defaults = &reader.settings.defaults;
        Self {
            denied: false,
            lacking: lacking(reader),
            aliases: list(&flaws.note(reader.strict("server-alias")).unwrap_or_default()),
            passthrough: flaws.note(reader.strict("ssl-passthrough")).is_some()
                && reader.flag("ssl-passthrough") == Some(true),
            ciphers: flaws.note(reader.strict("ssl-ciphers")),
            client_tls: match ClientTls::read(reader) {
                Err(Flaw::Denied) => {
                    flaws.0.push(Flaw::Denied);
                    ClientTls::Broken
                }
                read => flaws.note(read),
            },
            server_snippet: reader.text("server-snippet"),
            allow: flaws.note(access::networks(
                reader.find_either("allowlist-source-range", "whitelist-source-range"),
                &defaults.allow,
            )),
            deny: flaws.note(access::networks(reader.find("denylist-source-range"), &defaults.deny)),
            basic_auth: flaws.note(BasicAuth::read(reader)),
            login: flaws.note(Login::read(reader)),
            global_login: reader.flag("enable-global-auth").unwrap_or(true),
            satisfy: reader.text("satisfy"),
            limits: flaws.note(Limits::read(reader)),
            rewrite: Rewrite::read(reader),
            redirect: flaws.note(Redirect::read(reader)),
            port_in_redirects: reader.flag("use-port-in-redirects").unwrap_or(defaults.port_in_redirects),
            cors: Cors::read(reader),
            response_headers: flaws.note(headers::custom(reader)),
            snippet: reader.text("configuration-snippet"),
            protocol: flaws.note(Protocol::read(reader)),
            proxy: defaults.proxy.overlaid(|name| reader.text(name)),
            backend_tls: flaws.note(BackendTls::read(reader)),
            body_buffer: flaws.note(reader.strict("client-body-buffer-size")),
            connection: flaws.note(reader.strict("connection-proxy-header")),
            upstream_host: flaws.note(reader.strict("upstream-vhost")),
            forwarded_prefix: flaws.note(reader.strict("x-forwarded-prefix")),
            canary: Canary::read(reader),
            sticky: Sticky::read(reader),
            fallback_service: flaws.note(reader.strict("default-backend")),
            error_pages: list(&flaws.note(reader.strict("custom-http-errors")).unwrap_or_default()),
            keeps_backend_errors: reader.flag("disable-proxy-intercept-errors").unwrap_or(false),
        }
    }

    /// What is left where the controller allows no snippets, though its risk level lets them in.
    pub(super) fn remove_snippets(&mut self) {
        self.snippet = None;
        self.server_snippet = None;
        self.lacking.retain(|name| !LACKING_SNIPPETS.contains(name));
        if let Some(login) = &mut self.login {
            login.snippet = None;
        }
    }
}

/// `enable-modsecurity` and the core rules are not among them: without a snippet, ModSecurity only logs.
fn lacking(reader: &Reader) -> Vec<&'static str> {
    let mut names: Vec<_> = LACKING.into_iter().chain(LACKING_SNIPPETS).collect();
    names.retain(|name| reader.find(name) != Found::Nothing);
    if reader.flag("enable-opentelemetry") == Some(true) {
        names.push("enable-opentelemetry");
    }
    names
}

#[derive(Default)]
struct Flaws(Vec<Flaw>);

impl Flaws {
    /// A group with a flaw is left out.
    fn note<T: Default>(&mut self, group: Result<T, Flaw>) -> T {
        group.unwrap_or_else(|flaw| {
            self.0.push(flaw);
            T::default()
        })
    }
}
