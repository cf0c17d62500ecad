//! The one place that starts a program that the runner does not trust. The program gets exactly the
//! variables that it is given, is isolated if the order says so, and nothing that it starts outlives it.

mod family;

use std::cell::Cell;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{Stream, StreamExt, stream};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use self::family::Family;
use super::environment::Variables;
use super::failure::Failure;
use super::isolation::Isolation;
use super::job::Job;
use crate::card::{Fault, Order};

/// Actions kills a cancelled step after ten seconds, and the changes must be collected by then.
const GRACE: Duration = Duration::from_secs(2);
/// Without isolation, a process that became another user's may hold the output open for ever.
const DRAIN: Duration = Duration::from_secs(1);
/// Memory and silence are looked at this often: soon at first, so that a short program is seen too.
const LOOKS: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(500)];
/// A longer line arrives in pieces. An agent's last line holds its whole report.
const LINE_BYTES: usize = 8 << 20;

/// What all of one job's programs run under.
pub struct Supervisor {
    isolation: Option<Isolation>,
    silent_seconds: Option<u64>,
    /// Kept between programs, so that a cancel just then stops the next.
    signals: Mutex<[unix::Signal; 2]>,
    peak_memory: Cell<u64>,
}

impl Supervisor {
    /// Fails where the order asks for isolation and the machine has none.
    pub fn new(job: &Job, order: &Order) -> Result<Self, Failure> {
        let listen = |kind| signal(kind).context("cannot listen for a cancel");
        let signals = [listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?];
        let workspace = job.workspace()?;
        let isolation = order.isolate.then(|| Isolation::new(&workspace, &job.directory));
        Ok(Self {
            isolation: isolation.transpose()?,
            silent_seconds: order.silent_seconds,
            signals: signals.into(),
            peak_memory: Cell::new(0),
        })
    }

    /// The most resident bytes that a program and its children were seen to hold at once.
    pub fn peak_memory(&self) -> Option<u64> {
        Some(self.peak_memory.get()).filter(|bytes| *bytes > 0)
    }

    fn command(&self, launch: &Launch) -> Result<Command> {
        let mut command = match &self.isolation {
            Some(isolation) => {
                isolation.command(&launch.program, &launch.variables, launch.directory)?.into()
            }
            None => {
                let mut command = Command::new(&launch.program);
                command.env_clear().envs(&launch.variables).current_dir(launch.directory);
                command
            }
        };
        let input = launch.input.map(File::open).transpose()?;
        command.args(&launch.arguments).process_group(0);
        command.stdin(input.map_or_else(Stdio::null, Stdio::from));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(command)
    }

    /// Notes the memory in use, and returns only when nothing has been `heard` for too long.
    async fn watch(&self, family: &mut Family, first: u32, heard: &Cell<Instant>) -> Ended {
        let [mut pause, longest] = LOOKS;
        loop {
            sleep(pause).await;
            pause = longest.min(pause * 2);
            family.look(first);
            self.peak_memory.update(|peak| peak.max(family.memory()));
            if let Some(seconds) = self.silent_seconds
                && heard.get().elapsed().as_secs() >= seconds
            {
                return Ended::Silent { seconds };
            }
        }
    }

    /// Bubblewrap turns a signal into an exit code, and a kill for want of memory is no verdict.
    fn exited(&self, status: ExitStatus) -> Ended {
        let kill = Signal::KILL.as_raw();
        let killed = self.isolation.is_some() && status.code() == Some(128 + kill);
        Ended::Exited(if killed { ExitStatus::from_raw(kill) } else { status })
    }
}

pub struct Launch<'a> {
    pub program: OsString,
    pub arguments: Vec<String>,
    pub variables: Variables,
    pub directory: &'a Path,
    /// The file to give as standard input.
    pub input: Option<&'a Path>,
    pub deadline: Instant,
    pub supervisor: &'a Supervisor,
}

#[derive(Clone, Copy)]
pub enum Ended {
    Exited(ExitStatus),
    TimedOut,
    Silent { seconds: u64 },
    Cancelled,
    OverBudget,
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
            Self::OverBudget => Err(Failure::new(
                None,
                format!(
                    "The {what} was stopped, because the run's cost reached what was left of the budget (`usd-per-card` or `usd-per-day`)."
                ),
            )),
            Self::Silent { seconds } => {
                let why = format!(
                    "The {what} was stopped, because it had printed nothing for {seconds} s. `silence` sets that limit."
                );
                Err(Failure::new(Fault::Timeout, why))
            }
            Self::TimedOut => {
                let why =
                    format!("The {what} was stopped at the run's `timeout`, after {seconds} s.");
                Err(Failure::new(Fault::Timeout, why))
            }
        }
    }
}

/// Runs the program to its end, handing each line of its output to `on_line`.
pub async fn run(launch: Launch<'_>, on_line: impl FnMut(&str)) -> Result<Ended> {
    run_until(launch, on_line, std::future::pending()).await
}

/// As [`run`], but stops the program once `stop` gives a reason.
pub async fn run_until(
    launch: Launch<'_>,
    mut on_line: impl FnMut(&str),
    stop: impl Future<Output = Ended>,
) -> Result<Ended> {
    let supervisor = launch.supervisor;
    let [interrupt, terminate] = &mut *supervisor.signals.lock().await;
    let mut family = Family::adopt()?;
    let child = supervisor.command(&launch)?.spawn();
    let mut child = child.with_context(|| format!("cannot start {}", launch.program.display()))?;
    let first = child.id().context("the process has no id")?;
    let group = Pid::from_raw(first.cast_signed()).context("the process has no id")?;
    let (out, err) =
        child.stdout.take().zip(child.stderr.take()).context("the process has no output")?;
    let heard = Cell::new(Instant::now());

    let supervise = async {
        let ended = tokio::select! {
            biased;
            _ = interrupt.recv() => Ok(Ended::Cancelled),
            _ = terminate.recv() => Ok(Ended::Cancelled),
            status = child.wait() => status.map(|status| supervisor.exited(status)),
            () = sleep_until(launch.deadline) => Ok(Ended::TimedOut),
            reason = stop => Ok(reason),
            silent = supervisor.watch(&mut family, first, &heard) => Ok(silent),
        };
        if !matches!(ended, Ok(Ended::Exited(_))) {
            family.look(first);
            // Bubblewrap's end would kill the others at once.
            family.ask_to_end(supervisor.isolation.as_ref().map(|_| first));
            let _ = timeout(GRACE, child.wait()).await;
        }
        // Fails only when the group is empty.
        let _ = kill_process_group(group, Signal::KILL);
        let _ = timeout(GRACE, family.kill(first)).await;
        let _ = child.try_wait();
        ended
    };
    let mut supervise = pin!(supervise);
    let mut read = pin!(stream::select(lines(out, &heard), lines(err, &heard)).for_each(|line| {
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

/// Sets `heard` at every byte, since a row of dots is not silence.
fn lines(output: impl AsyncRead + Unpin, heard: &Cell<Instant>) -> impl Stream<Item = String> {
    stream::unfold(BufReader::new(output), move |mut reader| async move {
        let mut line = Vec::new();
        while line.len() < LINE_BYTES && !line.ends_with(b"\n") {
            let bytes = reader.fill_buf().await.unwrap_or_default();
            let Some(part) = bytes.split_inclusive(|byte| *byte == b'\n').next() else { break };
            heard.set(Instant::now());
            line.extend(part);
            let length = part.len();
            reader.consume(length);
        }
        let text = String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned();
        (!line.is_empty()).then_some((text, reader))
    })
}
