//! The one place that starts a program that the runner does not trust. The program gets exactly the
//! variables that it is given and a process group of its own, which does not outlive it.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{Stream, StreamExt, stream};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until, timeout};

use super::environment::Variables;
use super::failure::Failure;
use crate::card::Fault;

/// Actions kills a cancelled step after ten seconds, and the changes must be collected by then.
const GRACE: Duration = Duration::from_secs(2);
/// A process that left the group may hold the output open for ever.
const DRAIN: Duration = Duration::from_secs(1);
/// A longer line arrives in pieces. An agent's last line holds its whole report.
const LINE_BYTES: u64 = 8 << 20;

pub struct Launch<'a> {
    pub program: OsString,
    pub arguments: Vec<String>,
    pub variables: Variables,
    pub directory: &'a Path,
    /// The file to give as standard input.
    pub input: Option<&'a Path>,
    pub deadline: Instant,
}

#[derive(Clone, Copy)]
pub enum Ended {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

impl Ended {
    /// The exit status of `what`, which was given `seconds`, if it ended by itself.
    pub fn status(self, what: &str, seconds: u64) -> Result<ExitStatus, Failure> {
        match self {
            Self::Exited(status) => Ok(status),
            Self::Cancelled => Err(Failure::new(
                None,
                format!("The run was cancelled, and the {what} was stopped."),
            )),
            Self::TimedOut => {
                let why =
                    format!("The {what} was stopped at the run's `timeout`, after {seconds} s.");
                Err(Failure::new(Fault::Timeout, why))
            }
        }
    }
}

/// Runs the program to its end, handing each line of its output to `on_line`.
pub async fn run(launch: Launch<'_>, mut on_line: impl FnMut(&str)) -> Result<Ended> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut command = Command::new(&launch.program);
    command
        .args(&launch.arguments)
        .env_clear()
        .envs(&launch.variables)
        .current_dir(launch.directory)
        .process_group(0);
    command.stdin(launch.input.map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from));
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.spawn().with_context(|| format!("cannot start {}", launch.program.display()))?;
    let group = child
        .id()
        .and_then(|id| Pid::from_raw(id.try_into().ok()?))
        .context("the process has no id")?;
    let (out, err) =
        child.stdout.take().zip(child.stderr.take()).context("the process has no output")?;

    let supervise = async {
        let ended = tokio::select! {
            status = child.wait() => status.map(Ended::Exited),
            () = sleep_until(launch.deadline) => Ok(Ended::TimedOut),
            _ = interrupt.recv() => Ok(Ended::Cancelled),
            _ = terminate.recv() => Ok(Ended::Cancelled),
        };
        // Each of these fails only when there is nothing left to stop.
        let _ = kill_process_group(group, Signal::TERM);
        let _ = timeout(GRACE, child.wait()).await;
        let _ = kill_process_group(group, Signal::KILL);
        ended
    };
    let mut supervise = pin!(supervise);
    let mut read = pin!(stream::select(lines(out), lines(err)).for_each(|line| {
        on_line(&line);
        // Without this, a flood of output would put off the deadline.
        tokio::task::consume_budget()
    }));
    Ok(tokio::select! {
        biased;
        ended = &mut supervise => {
            let _ = timeout(DRAIN, read).await;
            ended?
        }
        () = &mut read => supervise.await?,
    })
}

fn lines(output: impl AsyncRead + Unpin) -> impl Stream<Item = String> {
    stream::unfold(BufReader::new(output), |mut reader| async {
        let mut line = Vec::new();
        (&mut reader)
            .take(LINE_BYTES)
            .read_until(b'\n', &mut line)
            .await
            .ok()
            .filter(|read| *read > 0)?;
        Some((String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned(), reader))
    })
}
