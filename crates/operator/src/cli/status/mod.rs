//! `portico status`.

mod gather;
mod hosts;
mod summary;
mod tree;

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use clap::ValueEnum;
use jiff::Timestamp;
use portico_api::{ConditionStatus, Phase};
use serde::Serialize;
use tokio::time::Instant;

use self::{hosts::HostRow, summary::Summary, tree::Detail};
use super::{
    connection::Connection,
    exit::FINDING,
    output::{self, Palette},
    reader::Reader,
    scope::Scope,
};
use crate::plan::Progress;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct Args {
    /// One Exposure or followed Ingress, to show as a tree
    #[arg(conflicts_with = "all_namespaces")]
    name: Option<String>,
    /// List each host with its old and new address, and whether its DNS can move
    #[arg(long)]
    hosts: bool,
    /// With --hosts, only those in this phase: Held, Pending, Unverified or Ready
    #[arg(long, value_name = "PHASE", requires = "hosts", conflicts_with = "wait", value_parser = parse_phase)]
    phase: Option<Phase>,
    /// Wait until everything shown is ready, or also accepted; with --hosts, until every host can move
    #[arg(long, value_name = "STATE", num_args = 0..=1, require_equals = true, default_missing_value = "ready", ignore_case = true)]
    wait: Option<Goal>,
    /// How long --wait waits
    #[arg(long, value_name = "DURATION", default_value = "5m", requires = "wait")]
    timeout: portico_api::Duration,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    scope: Scope,
}

fn parse_phase(text: &str) -> Result<Phase, &'static str> {
    let mut all = [Phase::Held, Phase::Pending, Phase::Unverified, Phase::Ready].into_iter();
    all.find(|phase| format!("{phase:?}").eq_ignore_ascii_case(text))
        .ok_or("choose Held, Pending, Unverified or Ready")
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Goal {
    Ready,
    Accepted,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Yaml,
}

#[derive(Serialize)]
#[serde(untagged)]
enum View {
    Table { items: Vec<Summary> },
    Tree(Box<Detail>),
    Hosts { hosts: Vec<HostRow> },
}

pub(super) async fn run(args: &Args, connection: &Connection) -> Result<ExitCode> {
    let reader = Reader(connection.client().await?);
    let namespace = args.scope.resolve(&reader.0);
    let mut view = look(args, &reader, namespace).await;
    if let Some(goal) = args.wait {
        let (deadline, mut pause) = (Instant::now() + args.timeout.get(), FIRST_PAUSE);
        // What a pipeline waits for may not exist yet, and the server may be away for a moment.
        while !view.as_ref().is_ok_and(|view| !view.is_empty() && view.meets(goal)) {
            let next = async {
                tokio::time::sleep(pause).await;
                look(args, &reader, namespace).await
            };
            let Ok(next) = tokio::time::timeout_at(deadline, next).await else {
                output::inform(&format!("Gave up waiting after {}.", args.timeout));
                break;
            };
            (view, pause) = (next, LONGEST_PAUSE.min(pause * 2));
        }
    }
    let view = view?;
    match args.output {
        Format::Json => output::print(&(serde_json::to_string_pretty(&view)? + "\n"))?,
        Format::Yaml => output::print(&crate::manifest::to_yaml(&view)?)?,
        Format::Text if view.is_empty() => {
            let place =
                namespace.map_or_else(|| "any namespace".to_owned(), |name| format!("namespace {name}"));
            output::inform(&format!("No {} in {place}.", if args.hosts { "hosts" } else { "Exposures" }));
        }
        Format::Text => output::print(&view.text(namespace.is_none()))?,
    }
    if matches!(args.output, Format::Text) {
        output::inform(&gather::class_notes(&reader).await.join("\n"));
        output::inform(&view.totals());
    }
    let fine = view.meets(args.wait.unwrap_or(Goal::Ready))
        && !((args.wait.is_some() || args.hosts) && view.is_empty());
    Ok(if fine { ExitCode::SUCCESS } else { FINDING.into() })
}

async fn look(args: &Args, reader: &Reader, namespace: Option<&str>) -> Result<View> {
    let name = args.name.as_deref();
    if args.hosts {
        let mut hosts = hosts::read(reader, namespace, name).await?;
        hosts.retain(|host| args.phase.is_none_or(|phase| phase == host.phase));
        return Ok(View::Hosts { hosts });
    }
    Ok(match namespace.zip(name) {
        Some((namespace, name)) => View::Tree(gather::detail(reader, namespace, name).await?.into()),
        None => View::Table { items: gather::summaries(reader, namespace).await? },
    })
}

impl View {
    fn is_empty(&self) -> bool {
        match self {
            Self::Table { items } => items.is_empty(),
            Self::Tree(_) => false,
            Self::Hosts { hosts } => hosts.is_empty(),
        }
    }

    fn meets(&self, goal: Goal) -> bool {
        let meets = |summary: &Summary| {
            summary.ready == ConditionStatus::True
                && (goal == Goal::Ready || summary.accepted == ConditionStatus::True)
        };
        match self {
            Self::Table { items } => items.iter().all(meets),
            Self::Tree(detail) => meets(&detail.summary),
            Self::Hosts { hosts } => hosts.iter().all(|host| host.move_dns),
        }
    }

    fn totals(&self) -> String {
        match self {
            Self::Table { items } if !items.is_empty() => {
                let count = |progress| items.iter().filter(|own| own.progress == Some(progress)).count();
                let all = [Progress::Moved, Progress::Waiting, Progress::Held, Progress::Frozen].into_iter();
                let shown = all.filter(|own| *own != Progress::Frozen || count(*own) > 0);
                shown.map(|own| format!("{} {}", count(own), own.word())).collect::<Vec<_>>().join(", ") + "."
            }
            Self::Hosts { hosts } if !hosts.is_empty() => {
                format!(
                    "{} of {} hosts can move.",
                    hosts.iter().filter(|own| own.move_dns).count(),
                    hosts.len()
                )
            }
            _ => String::new(),
        }
    }

    fn text(&self, with_namespace: bool) -> String {
        match self {
            Self::Tree(detail) => tree::tree(detail, Timestamp::now(), Palette::for_stdout()),
            Self::Table { items } => {
                let header = ["NAMESPACE", "NAME", "URL", "VIA", "READY", "ACCEPTED", "REASON"];
                let row = |own: &Summary| {
                    let (ready, accepted) = (format!("{:?}", own.ready), format!("{:?}", own.accepted));
                    let reason = own.reason.clone().filter(|_| own.ready != ConditionStatus::True);
                    let reason = reason.or_else(|| {
                        own.routes.iter().any(|route| !route.holds.is_empty()).then(|| "Held".to_owned())
                    });
                    let (url, reason) = (own.url.clone().unwrap_or_default(), reason.unwrap_or_default());
                    vec![own.namespace.clone(), own.name.clone(), url, own.via(), ready, accepted, reason]
                };
                let first = usize::from(!with_namespace);
                output::table(&header[first..], items.iter().map(|own| row(own).split_off(first)))
            }
            Self::Hosts { hosts } => {
                let row = |own: &HostRow| {
                    let [old, new] = [&own.old_addresses, &own.new_addresses]
                        .map(|all| Vec::from_iter(all.clone()).join(","));
                    let verdict = if own.move_dns { "yes" } else { "no" };
                    vec![
                        own.host.clone(),
                        old,
                        new,
                        verdict.to_owned(),
                        format!("{:?}", own.phase),
                        own.blockers.join("; "),
                    ]
                };
                output::table(
                    &["HOST", "OLD ADDRESS", "NEW ADDRESS", "MOVE DNS", "PHASE", "WHY NOT"],
                    hosts.iter().map(row),
                )
            }
        }
    }
}
