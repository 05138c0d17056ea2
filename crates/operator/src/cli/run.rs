//! `portico run`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{ValueEnum, builder::BoolishValueParser};

use super::{
    connection::Connection,
    daemon::{self, Daemon},
    gate_url,
};
use crate::controllers::{self, ClusterRole, Controller, Settings};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    daemon: Daemon,
    /// Serve only this namespace; may be repeated [default: all]
    #[arg(short, long = "namespace", env = "PORTICO_NAMESPACE", value_name = "NAME", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// The controllers to run, separated by commas [default: all]
    #[arg(
        long,
        env = "PORTICO_CONTROLLERS",
        value_name = "NAMES",
        value_delimiter = ',',
        ignore_case = true
    )]
    controllers: Vec<Controller>,
    /// Only a host labels Clusters and copies Exposures to them
    #[arg(
        long,
        env = "PORTICO_CLUSTER_ROLE",
        value_name = "ROLE",
        default_value = "member",
        ignore_case = true
    )]
    cluster_role: ClusterRole,
    /// The name by which a host knows its copies on members [default: the uid of the namespace kube-system]
    #[arg(long, env = "PORTICO_HOST_ID", value_name = "ID", value_parser = parse_host_id)]
    host_id: Option<String>,
    /// How long a host holds up the deletion of an Exposure or a Label for a cluster that does not answer
    #[arg(long, env = "PORTICO_WITHDRAW_TIMEOUT", value_name = "DURATION", default_value = "5m")]
    withdraw_timeout: portico_api::Duration,
    /// Write only while holding the Lease, so that several replicas can run
    #[arg(
        long,
        env = "PORTICO_LEADER_ELECT",
        value_name = "BOOL",
        action = clap::ArgAction::Set,
        num_args = 0..=1,
        default_value = "false",
        default_missing_value = "true",
        value_parser = BoolishValueParser::new(),
    )]
    leader_elect: bool,
    /// How long a standby waits for a silent leader
    #[arg(long, env = "PORTICO_LEASE_DURATION", value_name = "DURATION", default_value = "15s")]
    lease_duration: portico_api::Duration,
    /// How many objects each controller works on at once
    #[arg(long, env = "PORTICO_CONCURRENCY", value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,
    /// The cluster's DNS suffix
    #[arg(long, env = "PORTICO_CLUSTER_DOMAIN", value_name = "DOMAIN", default_value = "cluster.local", value_parser = parse_domain)]
    cluster_domain: String,
    /// Where Gateways reach `portico gate`. Without it, a login that is to be asked as ingress-nginx asks is held
    #[arg(long, env = "PORTICO_GATE_URL", value_name = "URL", value_parser = gate_url::parse)]
    gate_url: Option<String>,
    #[command(flatten)]
    certificates: Box<crate::pki::Settings>,
}

fn parse_host_id(text: &str) -> Result<String, &'static str> {
    crate::fleet::labels::is_key_name(text)
        .then(|| text.to_owned())
        .ok_or("give a label value: up to 63 letters and digits, with -, _ or . between them")
}

fn parse_domain(text: &str) -> Result<String, &'static str> {
    let domain = text.trim_end_matches('.');
    (portico_api::is_host(domain) && !domain.starts_with('*'))
        .then(|| domain.to_owned())
        .ok_or("give a DNS name, as in cluster.local")
}

pub(super) async fn run(args: Args, connection: &Connection) -> Result<ExitCode> {
    let shutdown = daemon::stop_signal()?;
    args.daemon.start_logging();
    let client = connection.client().await?;
    let settings = Settings {
        system_namespace: args.daemon.system_namespace(),
        namespaces: args.namespaces.into_iter().filter(|namespace| !namespace.is_empty()).collect(),
        controllers: if args.controllers.is_empty() {
            Controller::value_variants().to_vec()
        } else {
            args.controllers
        },
        role: args.cluster_role,
        host_id: args.host_id,
        withdraw_timeout: args.withdraw_timeout.get(),
        leader_elect: args.leader_elect,
        lease_duration: args.lease_duration.get(),
        concurrency: args.concurrency.into(),
        cluster_domain: args.cluster_domain,
        gate_url: args.gate_url.filter(|url| !url.is_empty()),
        certificates: *args.certificates,
    };
    if !settings.is_cluster_wide() {
        tracing::info!(
            "serving only {}; these are off: host claims against other namespaces, namespace labels in \
             allow.namespaces, CA injection into cluster-scoped kinds, the fleet, and prompt notice of new CRDs",
            settings.namespaces.join(", "),
        );
    }
    controllers::run(client, settings, args.daemon.address(), shutdown).await?;
    Ok(ExitCode::SUCCESS)
}
