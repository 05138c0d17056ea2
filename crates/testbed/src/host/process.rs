use std::fs::File;
use std::net::SocketAddr;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, kill_process_group};

use super::lock;
use super::wait::eventually;
use super::watchdog::Watchdog;

const TAIL_LINES: usize = 25;

/// A running program, which is killed when it is dropped or this process dies.
///
/// It is in a process group apart, so Ctrl-C reaches only its owner. It belongs to no runtime.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Mutex<Child>,
    log: File,
    watchdog: Watchdog,
}

/// What a finished program left.
#[derive(Debug)]
#[non_exhaustive]
pub struct Output {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// The standard output of a success, or else an error that quotes both streams.
    pub fn success(self) -> Result<String> {
        ensure!(self.status.success(), "{}\n{}\n{}", self.status, tail(&self.stdout), tail(&self.stderr));
        Ok(self.stdout)
    }
}

impl Process {
    /// Starts `command`. Both of its output streams go to [`log`](Self::log).
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let log = tempfile::tempfile()?;
        Self::start(command, log.try_clone()?, log)
    }

    /// Like [`spawn`](Self::spawn), with the log in a file that a person can follow.
    pub fn spawn_with_log(command: &mut Command, path: &Path) -> Result<Self> {
        let log = File::options().read(true).write(true).create(true).truncate(true).open(path);
        let log = log.with_context(|| format!("cannot create {}", path.display()))?;
        Self::start(command, log.try_clone()?, log)
    }

    /// Runs `command` to its end, however long that takes.
    pub async fn output(command: &mut Command) -> Result<Output> {
        let stdout = tempfile::tempfile()?;
        let process = Self::start(command, stdout.try_clone()?, tempfile::tempfile()?)?;
        let status = process.ended().await;
        Ok(Output { status, stdout: read(&stdout), stderr: process.log() })
    }

    fn start(command: &mut Command, stdout: File, log: File) -> Result<Self> {
        let program = Path::new(command.get_program());
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // The watchdog comes first and the program joins its group: no moment is unguarded.
        let watchdog = Watchdog::arm("kill -s KILL 0", &name)?;
        let child = command
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(log.try_clone()?)
            .process_group(watchdog.process_group().as_raw_nonzero().get())
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { name, child: Mutex::new(child), log, watchdog })
    }

    /// The program's own process id.
    pub fn pid(&self) -> u32 {
        lock(&self.child).id()
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let mut child = lock(&self.child);
        // Once it is reaped, its id may be someone else's.
        ensure!(child.try_wait()?.is_none(), "{} has ended:\n{}", self.name, self.log_tail());
        Ok(kill_process(Pid::from_child(&child), signal)?)
    }

    /// How it ended, or `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        lock(&self.child).try_wait().ok().flatten()
    }

    /// Waits for it to end, with no deadline.
    pub async fn ended(&self) -> ExitStatus {
        let mut pause = Duration::from_millis(2);
        loop {
            if let Some(status) = self.exit_status() {
                return status;
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(50));
        }
    }

    /// Sends SIGTERM and waits for it to end.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        eventually(&format!("{} to stop", self.name), || async {
            self.exit_status().with_context(|| format!("it still runs:\n{}", self.log_tail()))
        })
        .await
    }

    /// Sends SIGKILL to it and to whatever it started, and waits for it to end.
    pub fn kill(&self) {
        // The group's id is safe to use: its leader, the watchdog, is reaped only on drop.
        let _ = kill_process_group(self.watchdog.process_group(), Signal::KILL);
        let mut child = lock(&self.child);
        let _ = child.kill();
        let _ = child.wait();
    }

    /// Everything that it has printed.
    pub fn log(&self) -> String {
        read(&self.log)
    }

    /// The last lines that it has printed.
    pub fn log_tail(&self) -> String {
        tail(&self.log())
    }

    /// Awaits `work`, but fails as soon as the program ends. Any failure quotes the log.
    pub async fn while_running<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let result = tokio::select! {
            result = work => result,
            status = self.ended() => Err(anyhow!("{} ended with {status}", self.name)),
        };
        result.map_err(|error| anyhow!("{error:#}\nThe log of {} ends:\n{}", self.name, self.log_tail()))
    }

    /// Waits until it accepts connections at `address`.
    pub async fn wait_listening(&self, address: SocketAddr) -> Result<()> {
        let connect = || async { Ok(tokio::net::TcpStream::connect(address).await.map(drop)?) };
        self.while_running(eventually(&format!("a listener on {address}"), connect)).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Reads without moving the offset, which the program shares.
fn read(file: &File) -> String {
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = vec![0; usize::try_from(length).unwrap_or_default()];
    match file.read_exact_at(&mut bytes, 0) {
        Ok(()) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) => format!("(cannot read the output: {error})"),
    }
}

fn tail(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().rev().take(TAIL_LINES).collect();
    lines.reverse();
    lines.join("\n")
}
