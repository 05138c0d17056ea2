//! `portico demo`, run as a user runs it.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use portico_testbed::{Process, Scratch, Signal, eventually};

use crate::support::portico_command;

/// The demo, away from the checkout, with all of its temporary files in `folder`.
fn demo(folder: &Scratch) -> Command {
    let mut command = portico_command();
    command.arg("demo").current_dir(folder.path()).env("TMPDIR", folder.path());
    command.env_remove("PORTICO_TEST_CRDS");
    // Meant for some real cluster; the demo's operator must not pick it up.
    command.env("PORTICO_NAMESPACE", "elsewhere");
    command
}

/// The command lines of the processes that inherited the demo's `TMPDIR`.
fn descendants(folder: &Scratch) -> Result<Vec<String>> {
    let mark = format!("TMPDIR={}\0", folder.path().display());
    let read =
        |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default();
    let processes = fs::read_dir("/proc")?.flatten().map(|entry| entry.path());
    let ours = processes.filter(|process| read(process.join("environ")).contains(&mark));
    Ok(ours.map(|process| read(process.join("cmdline")).replace('\0', " ")).collect())
}

fn assert_nothing_is_left(folder: &Scratch) -> Result<()> {
    assert_eq!(descendants(folder)?, [""; 0]);
    let files: Vec<_> = fs::read_dir(folder.path())?.collect();
    assert!(files.is_empty(), "{files:?}");
    Ok(())
}

#[tokio::test]
async fn once_fetches_moves_the_route_and_leaves_nothing() -> Result<()> {
    let folder = Scratch::new()?;
    let results = Process::output(demo(&folder).arg("--once")).await?.success()?;
    for expected in [
        "-> Ingress -> Service -> 200 from shop",
        ", 0 failed",
        "-> HTTPRoute -> Service -> 200",
        "1 of 1 hosts answer the same",
        "during the upgrade, 0 failed",
        "no login -> HTTPRoute -> gate -> 302 to https://sso.example.com/start?rd=http://wiki.example.com%2Fadmin",
        "a session -> HTTPRoute -> gate -> 200 for ann",
    ] {
        assert!(results.contains(expected), "no {expected:?} in:\n{results}");
    }
    assert_nothing_is_left(&folder)
}

#[tokio::test]
async fn the_fleet_serves_on_each_member_and_outlives_one() -> Result<()> {
    let folder = Scratch::new()?;
    let results = Process::output(demo(&folder).args(["--fleet", "--once"])).await?.success()?;
    for expected in [
        "store.example.com on east -> Ingress -> Service -> 200",
        "store.example.com on west -> HTTPRoute -> Service -> 200",
        "west: unreachable",
    ] {
        assert!(results.contains(expected), "no {expected:?} in:\n{results}");
    }
    assert_nothing_is_left(&folder)
}

#[tokio::test]
async fn it_stays_up_with_a_working_kubeconfig_until_ctrl_c() -> Result<()> {
    let folder = Scratch::new()?;
    let demo = Process::spawn(&mut demo(&folder))?;
    // Each of the demo's steps has its own deadline, and it exits when one passes.
    let hints = demo.while_running(async {
        while !demo.log().contains("Running until Ctrl-C") {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        Ok(demo.log())
    });
    let hints = hints.await?;
    let hint = |part| hints.lines().find(|line| line.contains(part)).with_context(|| format!("no {part}"));
    let script = format!("{}\n{} --cache-dir=", hint("export KUBECONFIG=")?, hint(" get expo")?);
    let table = Process::output(Command::new("sh").args(["-ec", &script])).await?.success()?;
    assert!(table.contains("shop.example.com"), "{table}");
    assert!(descendants(&folder)?.iter().any(|command| command.contains("kube-apiserver")));

    demo.signal(Signal::INT)?;
    let status = eventually("the demo to stop", || async { demo.exit_status().context("it runs") }).await?;
    assert!(status.success(), "{status}\n{}", demo.log());
    assert_nothing_is_left(&folder)
}
