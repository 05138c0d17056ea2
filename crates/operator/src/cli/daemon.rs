//! What the commands that run in a pod share: an address, the system namespace, a log and a way to stop.

use std::net::SocketAddr;

use anyhow::Result;
use clap::ValueEnum;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;

use super::connection::in_pod;

const POD_NAMESPACE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

#[derive(clap::Args)]
pub(super) struct Daemon {
    /// Where to listen, also for /healthz, /readyz and /metrics [default: 0.0.0.0:8080 in a pod, else 127.0.0.1:8080]
    #[arg(long, env = "PORTICO_LISTEN", value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Where the Lease, the CA and the gate's keys live [default: the pod's namespace, else portico-system]
    #[arg(long, env = "PORTICO_SYSTEM_NAMESPACE", value_name = "NAME")]
    system_namespace: Option<String>,
    /// How log lines are written
    #[arg(
        long,
        env = "PORTICO_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    log_format: LogFormat,
    /// The least level to log: error, warn, info or debug
    #[arg(long, env = "PORTICO_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// Also takes Go's `:8080`.
fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text =
        if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.replace("localhost", "127.0.0.1") };
    text.parse().map_err(|_| "give an address and a port, as in 127.0.0.1:8080")
}

impl Daemon {
    pub(super) fn address(&self) -> SocketAddr {
        self.listen.unwrap_or_else(|| (if in_pod() { [0; 4] } else { [127, 0, 0, 1] }, 8080).into())
    }

    pub(super) fn system_namespace(&self) -> String {
        let of_pod = || Some(std::fs::read_to_string(POD_NAMESPACE).ok()?.trim().to_owned());
        self.system_namespace.clone().or_else(of_pod).unwrap_or_else(|| "portico-system".into())
    }

    pub(super) fn start_logging(&self) {
        use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};
        let colour = anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.with_ansi(colour).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        // Libraries' debug lines may quote whole requests.
        let level = self.log_level;
        let ours = Targets::new().with_target("portico", level).with_default(level.min(LevelFilter::WARN));
        tracing_subscriber::registry().with(lines).with(ours).init();
    }
}

/// Ends at the first SIGTERM or SIGINT from now on.
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
