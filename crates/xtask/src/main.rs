//! `cargo xtask`: the project's chores.

use std::{
    env, fs,
    path::Path,
    process::{Command, ExitCode},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};

const USAGE: &str = "usage: cargo xtask TASK [ARGUMENTS]

  demo     Build without optimisation and run the demo
  quick    Run the tests that need no server
  crds     Write the CRDs into the chart
  golden   Rewrite the golden files from their inputs
  sites    Hold the tables to real nginx and Traefik at length: sites [SEED [ROUNDS]]
  bench    Run the benchmark
  package  Package the crates of HEAD into target/package";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let (task, rest) = arguments.split_first().map_or(("", &[][..]), |(task, rest)| (task.as_str(), rest));
    let done = match task {
        "demo" => require_programs().and_then(|()| run(cargo(&["run", "--", "demo"]).args(rest))),
        "quick" => {
            run(cargo(&["test", "--workspace", "--lib", "--bins", "--test=offline", "--test=translate"])
                .args(rest))
        }
        "crds" => crds(),
        "golden" => {
            run(cargo(&["test", "--workspace", "--test=translate", "golden"]).env("UPDATE_EXPECT", "1"))
        }
        "sites" => sites(rest),
        "bench" => require_programs().and_then(|()| run(cargo(&["benchmark"]).args(rest))),
        "package" => package(),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    done.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` sets these for us, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root()).args(arguments);
    cargo
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(status.success(), "{} ended with {status}", command.get_program().display());
    Ok(())
}

/// Without a seed, it takes one from the clock. The test prints it.
fn sites(arguments: &[String]) -> Result<()> {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?.as_secs().to_string();
    let (seed, rounds) = (arguments.first().unwrap_or(&now), arguments.get(1).map_or("55", String::as_str));
    for number in [seed, rounds] {
        number.parse::<u32>().with_context(|| format!("{number} is no whole number below 2^32"))?;
    }
    let mut test = cargo(&["test", "--workspace", "--test=cluster", "random_sites", "--", "--nocapture"]);
    run(test.env("PORTICO_SITES_SEED", seed).env("PORTICO_SITES_ROUNDS", rounds))
}

/// The test bed would say this too, but only after the build.
fn require_programs() -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let cache =
        env::var_os("XDG_CACHE_HOME").map(Into::into).or_else(|| Some(env::home_dir()?.join(".cache")));
    let cached =
        cache.and_then(|cache| fs::read_dir(cache.join("portico")).ok()).into_iter().flatten().flatten();
    let folders: Vec<_> = env::split_paths(&path)
        .chain(env::var_os("KUBEBUILDER_ASSETS").map(Into::into))
        .chain(cached.map(|package| package.path().join("bin")))
        .collect();
    let has = |program: &&str| folders.iter().any(|folder| folder.join(program).is_file());
    ensure!(
        ["micromamba", "mamba", "conda"].iter().any(has)
            || ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "traefik"].iter().all(has),
        "this needs etcd, kube-apiserver, kube-controller-manager, kubectl and Traefik. Install micromamba, mamba or \
         conda, and they are installed for you; or put them on PATH"
    );
    Ok(())
}

fn crds() -> Result<()> {
    let printed = cargo(&["run", "--", "crds"]).stderr(std::process::Stdio::inherit()).output()?;
    ensure!(printed.status.success(), "portico crds ended with {}", printed.status);
    Ok(fs::write(root().join("charts/portico/files/crds.yaml"), printed.stdout)?)
}

/// Cargo leaves a workspace's profiles out of its packages, and warns of a member that has its own. So the operator
/// gets them in a clone, and an install from its package is as small as a build here.
fn package() -> Result<()> {
    let (target, clone) = (root().join("target"), root().join("target/package-source"));
    if clone.exists() {
        fs::remove_dir_all(&clone)?;
    }
    run(Command::new("git").args(["clone", "--quiet"]).arg(root()).arg(&clone))?;
    let (workspace, manifest) =
        (fs::read_to_string(clone.join("Cargo.toml"))?, clone.join("crates/operator/Cargo.toml"));
    let start = workspace.find("\n[profile.release]").context("the workspace has no release profile")?;
    fs::write(&manifest, fs::read_to_string(&manifest)? + &workspace[start..])?;
    let mut package =
        cargo(&["package", "--workspace", "--exclude=portico-bench", "--exclude=xtask", "--locked"]);
    // scripts/check-install verifies them by installing.
    run(package.args(["--allow-dirty", "--no-verify", "--target-dir"]).arg(target).current_dir(&clone))?;
    Ok(fs::remove_dir_all(clone)?)
}
