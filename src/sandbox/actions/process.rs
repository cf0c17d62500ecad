//! Runs a job's commands, each in a process group of its own, and ends whatever they leave behind.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::process::Command;
use tokio::time::timeout;

use super::log::Log;

/// GitHub's signals to a cancelled step, each with the time that the step gets to obey it.
const ESCALATION: [(Signal, Duration); 2] =
    [(Signal::INT, Duration::from_millis(7500)), (Signal::TERM, Duration::from_millis(2500))];
/// How long a finished step waits for output that a background process holds open.
const LAST_OUTPUT: Duration = Duration::from_secs(1);
const LONGEST_LINE: u64 = 1 << 20;

/// The process groups of one job. As on GitHub, a step's background processes live until the job ends.
#[derive(Default)]
pub struct Processes(Vec<Pid>);

impl Processes {
    /// Runs `command` with its output going to `log`. `None` means that `interrupt` came first.
    pub async fn run(
        &mut self,
        mut command: Command,
        log: &Log,
        interrupt: impl Future<Output = ()>,
    ) -> io::Result<Option<ExitStatus>> {
        let (reader, writer) = io::pipe()?;
        let reader = Receiver::from_owned_fd(reader.into())?;
        command.stdin(Stdio::null()).stderr(writer.try_clone()?).stdout(writer).process_group(0);
        let mut child = command.spawn()?;
        // The command keeps the pipe's writing end, and the output ends only when all of those are closed.
        drop(command);
        let group = child
            .id()
            .and_then(|id| Pid::from_raw(id.cast_signed()))
            .ok_or(io::ErrorKind::NotFound)?;
        self.0.push(group);
        let output = tokio::spawn(copy_lines(reader, log.clone()));

        let status = tokio::select! {
            status = child.wait() => Some(status?),
            () = interrupt => None,
        };
        if status.is_none() {
            let _family = Family::of(&[group]);
            for (signal, grace) in ESCALATION {
                kill_process_group(group, signal).ok();
                if timeout(grace, child.wait()).await.is_ok() {
                    break;
                }
            }
        }
        child.wait().await?;
        timeout(LAST_OUTPUT, output).await.ok();
        // The number of an empty group may be given to a stranger.
        self.0.retain(|group| test_kill_process_group(*group).is_ok());
        Ok(status)
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            drop(Family::of(&self.0));
        }
    }
}

async fn copy_lines(reader: Receiver, log: Log) {
    let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
    while (&mut reader)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .await
        .is_ok_and(|length| length > 0)
    {
        log.output(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']));
        line.clear();
    }
}

/// Process groups and, where `/proc` shows them, the descendants that have left them. All are killed on drop.
struct Family {
    groups: Vec<Pid>,
    members: Vec<Pid>,
}

impl Family {
    fn of(groups: &[Pid]) -> Self {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut others: Vec<_> =
            entries.filter_map(|entry| lineage(entry.file_name().to_str()?)).collect();
        let mut members = Vec::new();
        while let Some(at) =
            others.iter().position(|[_, up, group]| groups.contains(group) || members.contains(up))
        {
            members.push(others.swap_remove(at)[0]);
        }
        Self { groups: groups.to_vec(), members }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        for group in &self.groups {
            kill_process_group(*group, Signal::KILL).ok();
        }
        for member in &self.members {
            kill_process(*member, Signal::KILL).ok();
        }
    }
}

/// A process, its parent and its group.
fn lineage(process: &str) -> Option<[Pid; 3]> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok().filter(|number| *number > 0)?);
    let own = pid(process)?;
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1);
    Some([own, pid(fields.next()?)?, pid(fields.next()?)?])
}
