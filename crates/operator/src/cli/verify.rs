//! `portico verify`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use futures::StreamExt;
use http::{HeaderName, HeaderValue};
use indicatif::ProgressBar;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use portico_api::{Phase, VERIFIED_ANNOTATION};
use portico_plan as plan;
use portico_plan::{Claims, Host, Move};
use serde_json::json;

use super::{connection::Connection, exit::FINDING, output, reader::Reader, scope::Scope, survey::Survey};
use crate::verify::{Address, Client, HostToVerify, Pace, Scheme, Session, Subject, UserPaths, VerifyReport};

const HOSTS_AT_ONCE: usize = 32;
const PROGRESS: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct Args {
    /// One Exposure, or one followed Ingress
    #[arg(conflicts_with = "all_namespaces")]
    name: Option<String>,
    /// Only this host
    #[arg(long, value_name = "HOST")]
    host: Option<String>,
    /// The old address, as HOST[:HTTP_PORT[:HTTPS_PORT]] [default: the one in status]
    #[arg(long, value_name = "ADDR")]
    old: Option<Address>,
    /// The new address, likewise
    #[arg(long, value_name = "ADDR")]
    new: Option<Address>,
    /// Further requests: a file of paths or URLs, or ingress-nginx's access log; - for stdin
    #[arg(long, value_name = "FILE")]
    paths: Option<PathBuf>,
    /// Send each request with this header too, as in "Authorization: Bearer x"; may be repeated. It goes only to one
    /// host, over trusted TLS
    #[arg(short = 'H', long = "header", value_name = "H", value_parser = parse_header)]
    headers: Vec<(HeaderName, HeaderValue)>,
    /// Send --header to every host in scope, over plain HTTP too, and whatever the certificate
    #[arg(long, requires = "headers")]
    header_anywhere: bool,
    /// Trust these roots, in PEM, beside the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The most requests a second, over all hosts and both addresses
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rate: u32,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

fn parse_header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let parse =
        |(name, value): (&str, &str)| name.trim().parse::<HeaderName>().ok().zip(value.trim().parse().ok());
    match text.split_once(':').and_then(parse) {
        Some((name, _)) if name == http::header::HOST => Err("the Host is each route's own"),
        header => header.ok_or("give a name, a colon and a value"),
    }
}

pub(super) async fn run(args: &Args, connection: &Connection) -> Result<ExitCode> {
    let paths = args.paths.as_deref().map(read_paths).transpose()?.unwrap_or_default();
    let mut client = Client::new(args.ca_file.as_deref(), args.headers.clone())?;
    client.is_reckless = args.header_anywhere;
    let reader = Reader(connection.client().await?);
    let (mut subjects, moves) = subjects(args, &reader).await?;
    let is_one_host = matches!(&subjects[..], [only] if !only.target.name.starts_with('*'));
    ensure!(
        args.headers.is_empty() || args.header_anywhere || is_one_host,
        "--header goes to one host, and no wildcard; name that with --host, or give --header-anywhere"
    );
    tell_addresses_apart(&mut subjects).await?;

    let session = Session::new(client, Pace::new(Duration::from_secs(1) / args.rate), paths);
    let hosts = output::counted(subjects.len(), "host", "hosts");
    output::inform(&format!("Verifying {hosts}, at up to {} requests a second.", args.rate));
    if subjects.iter().any(Subject::needs_slow_requests) {
        output::inform("One slow request takes a minute, to try Traefik's read timeout.");
    }
    let (visited, ()) = tokio::join!(visit_all(&session, &subjects), session.try_slow_requests(&subjects));
    visited?;
    let report = session.finish(&subjects);
    output::print(&match args.output {
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        Format::Text => report.lines().iter().map(|line| output::printable(line) + "\n").collect(),
    })?;
    record(&report, &moves, &reader).await;
    Ok(if report.is_clean() { ExitCode::SUCCESS } else { FINDING.into() })
}

fn read_paths(path: &Path) -> Result<UserPaths> {
    let cannot_read = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> = if path.as_os_str() == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(cannot_read)?)
    };
    let mut reader = BufReader::new(source);
    let marked = encoding_rs::Encoding::for_bom(reader.fill_buf().with_context(cannot_read)?);
    let paths = match marked.filter(|(encoding, _)| *encoding != encoding_rs::UTF_8) {
        // As Windows PowerShell saves a file.
        Some((encoding, _)) => {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).with_context(cannot_read)?;
            UserPaths::read(encoding.decode(&bytes).0.as_bytes())
        }
        None => UserPaths::read(reader),
    };
    paths.map_err(|fault| anyhow!("{}:{fault}", path.display()))
}

/// An address that is compared with itself would pass.
async fn tell_addresses_apart(subjects: &mut [Subject]) -> Result<()> {
    let pair = |subject: &Subject| subject.old.clone().zip(subject.new.clone());
    for addresses in subjects.iter().filter_map(pair).collect::<BTreeSet<_>>() {
        let (old, new) = &addresses;
        let (same_http, same_https) =
            (old.overlaps(new, Scheme::Http).await, old.overlaps(new, Scheme::Https).await);
        for subject in subjects.iter_mut().filter(|subject| pair(subject).as_ref() == Some(&addresses)) {
            if same_http || (same_https && subject.target.has_tls()) {
                let over = if same_http { "" } else { " over HTTPS" };
                bail!(
                    "the old address, {old}, is the same as the new, {new}{over}, so nothing would be compared; give --old or --new. \
                     If Traefik wrote it on the Ingress, turn off providers.kubernetesIngress in its chart"
                );
            }
            subject.target.skips_https = same_https;
        }
    }
    Ok(())
}

async fn visit_all(session: &Session, subjects: &[Subject]) -> Result<()> {
    let visits = subjects.iter().map(|subject| session.visit(subject));
    let bar = ProgressBar::new(subjects.len().try_into()?);
    let (mut visits, mut told) =
        (futures::stream::iter(visits).buffer_unordered(HOSTS_AT_ONCE), Instant::now());
    while visits.next().await.is_some() {
        bar.inc(1);
        // A log gets lines in place of the bar.
        if bar.is_hidden() && told.elapsed() > PROGRESS {
            told = Instant::now();
            output::inform(&format!("{} of {} hosts", bar.position(), subjects.len()));
        }
    }
    bar.finish_and_clear();
    Ok(())
}

/// Leaves each pass on its host's Moves. They were read before any request, so a later change is not taken as verified.
async fn record(report: &VerifyReport, moves: &[Move], reader: &Reader) {
    let kind = plan::move_kind();
    let names = GroupVersionKind::gvk(kind.group(), "v1alpha1", kind.name());
    let resource = ApiResource::from_gvk_with_plural(&names, kind.plural());
    let mut unrecorded = BTreeMap::new();
    for Move { key, status, verified } in moves {
        let digest = report.passes(&status.host).then_some(&status.digest);
        if digest == verified.as_ref() || (digest.is_none() && !report.disproves(&status.host)) {
            continue;
        }
        let patch = Patch::Merge(json!({"metadata": {"annotations": {VERIFIED_ANNOTATION: digest}}}));
        let api = Api::<DynamicObject>::namespaced_with(reader.0.clone(), key.namespace(), &resource);
        if let Err(error) = api.patch(key.name(), &PatchParams::default(), &patch).await
            && (status.phase == Phase::Unverified || digest.is_none())
        {
            unrecorded.insert(key, error);
        }
    }
    if let Some((key, error)) = unrecorded.first_key_value() {
        output::inform(&format!(
            "note: the outcome is not recorded on {} Moves, such as {key}; someone who may patch them must run verify: {error}",
            unrecorded.len()
        ));
    }
}

async fn subjects(args: &Args, reader: &Reader) -> Result<(Vec<Subject>, Vec<Move>)> {
    let namespace = args.scope.resolve(&reader.0);
    let mut survey = Survey::read(reader, namespace, args.name.as_deref()).await?;
    survey.hosts.retain(|host| args.host.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(host)));
    if survey.hosts.is_empty() {
        bail!(
            "there is no host to verify in {}",
            namespace.map_or("any namespace".into(), |name| format!("namespace {name}"))
        );
    }
    let cluster = survey.cluster();
    let each = Host::verdicts(&survey.hosts, &cluster).into_iter().map(|verdict| {
        let (host, moves) = (Host::new(&verdict.host, &cluster), cluster.moves(&verdict.host));
        // The operator sees more than this user may.
        let (old, new) = match moves.into_iter().next() {
            Some(found) => (found.status.old_addresses, found.status.new_addresses),
            None => (Vec::from_iter(verdict.old_addresses), Vec::from_iter(verdict.new_addresses)),
        };
        let first = |known: &[String]| known.iter().find_map(|address| address.parse().ok());
        let target = HostToVerify::new(&verdict.host, &host.behaviour(), host.expected());
        let old = args.old.clone().or_else(|| if target.plan.is_old_gone { None } else { first(&old) });
        Subject { target, old, new: args.new.clone().or_else(|| first(&new)) }
    });
    Ok((each.collect(), survey.hosts.iter().flat_map(|host| cluster.moves(host)).collect()))
}
