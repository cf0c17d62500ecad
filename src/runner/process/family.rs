//! Every process that descends from the runner, whatever group or session it has moved to. The runner
//! starts one program at a time, so these are that program's.

use std::time::Duration;

use anyhow::Result;
use rustix::process::{Pid as RawPid, WaitOptions, waitpid};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

const BETWEEN_KILLS: Duration = Duration::from_millis(5);

pub struct Family {
    system: System,
    members: Vec<Pid>,
}

impl Family {
    /// From now on an orphan becomes the runner's child, and so stays in sight.
    pub fn adopt() -> Result<Self> {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        Ok(Self { system: System::new()?, members: Vec::new() })
    }

    /// Finds the members anew. `first` is the one that the runner started, and waits for elsewhere.
    pub fn look(&mut self, first: u32) {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let (all, runner) = (self.system.processes(), Pid::from_u32(std::process::id()));
        // Where orphans cannot be adopted, one that was seen before is still known.
        self.members.retain(|member| all.contains_key(member));
        let is_new = |members: &[Pid], process: &Process| {
            process.parent().is_some_and(|parent| parent == runner || members.contains(&parent))
                && !members.contains(&process.pid())
        };
        while let Some(new) = all.values().find(|process| is_new(&self.members, process)) {
            self.members.push(new.pid());
        }
        let orphans = self.members.iter().map(|member| member.as_u32()).filter(|id| *id != first);
        for orphan in orphans.filter_map(|id| RawPid::from_raw(id.cast_signed())) {
            // Clears away one that has ended, and does nothing to any other.
            let _ = waitpid(Some(orphan), WaitOptions::NOHANG);
        }
    }

    /// Resident bytes, all members together.
    pub fn memory(&self) -> u64 {
        self.living().map(Process::memory).sum()
    }

    /// Asks all to end but `spared`.
    pub fn ask_to_end(&self, spared: Option<u32>) {
        for member in self.living().filter(|member| Some(member.pid().as_u32()) != spared) {
            member.kill_with(Signal::Term);
        }
    }

    /// Returns when none is left, even of those that were started meanwhile.
    pub async fn kill(&mut self, first: u32) {
        loop {
            self.look(first);
            if self.living().filter(|member| member.kill()).count() == 0 {
                return;
            }
            tokio::time::sleep(BETWEEN_KILLS).await;
        }
    }

    fn living(&self) -> impl Iterator<Item = &Process> {
        let members = self.members.iter().filter_map(|member| self.system.process(*member));
        members.filter(|member| member.status() != ProcessStatus::Zombie)
    }
}
