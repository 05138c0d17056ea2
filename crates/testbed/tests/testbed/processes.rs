use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use portico_testbed::{Process, Scratch, Signal, eventually};

const ROLE: &str = "PORTICO_TEST_DOOMED_PARENT";

/// A zombie has ended; only its reaper is late.
async fn is_running(pid: &str) -> Result<bool> {
    let state = Process::output(Command::new("ps").args(["-o", "stat=", "-p", pid])).await?.stdout;
    Ok(!state.trim().is_empty() && !state.trim().starts_with('Z'))
}

#[tokio::test]
async fn children_and_folders_go_when_the_parent_is_killed() -> Result<()> {
    if std::env::var_os(ROLE).is_some() {
        let (child, folder) = (Process::spawn(Command::new("sleep").arg("600"))?, Scratch::new()?);
        println!("\nholding {} {}", child.pid(), folder.path().display());
        child.ended().await;
        return Ok(());
    }
    let mut again = Command::new(std::env::current_exe()?);
    again.args(["children_and_folders_go_when_the_parent_is_killed", "--nocapture"]).env(ROLE, "1");
    let parent = Process::spawn(&mut again)?;
    let line = eventually("the parent to start a child", || async {
        parent
            .log()
            .lines()
            .find_map(|line| line.strip_prefix("holding ").map(String::from))
            .context("no line")
    })
    .await?;
    let (pid, folder) = line.split_once(' ').context("a pid and a folder")?;
    assert!(is_running(pid).await? && Path::new(folder).exists());

    parent.signal(Signal::KILL)?;
    eventually("the clean-up", || async {
        ensure!(!is_running(pid).await?, "the child runs");
        ensure!(!Path::new(folder).exists(), "the folder is there");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn dropping_a_process_kills_it() -> Result<()> {
    let process = Process::spawn(Command::new("sleep").arg("600"))?;
    let pid = process.pid().to_string();
    assert!(is_running(&pid).await?);
    drop(process);
    assert!(!is_running(&pid).await?);
    Ok(())
}
