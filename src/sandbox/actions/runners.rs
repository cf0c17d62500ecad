//! The sandbox's runners: they pick up each queued run and execute it on this machine, until they are stopped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use futures_util::stream::{FuturesUnordered, StreamExt};
use tempfile::TempDir;
use tokio::task::JoinHandle;

use super::attempt::Attempt;
use super::cancel::Cancel;
use super::concurrency::Groups;
use super::jobs;
use crate::sandbox::Sandbox;

/// The Beltline action, with the manifest from which it reads its version.
const ACTION: [(&str, &str); 3] = [
    ("action.yml", include_str!("../../../action.yml")),
    ("action/install.sh", include_str!("../../../action/install.sh")),
    ("Cargo.toml", include_str!("../../../Cargo.toml")),
];
/// How long jobs get to end by themselves when the runners stop.
const LAST_CALL: Duration = Duration::from_secs(3);

/// Dropping this kills every job's processes as soon as the runtime gets to it; [`Runners::stop`] waits for that.
pub struct Runners {
    task: JoinHandle<()>,
    stopping: Cancel,
}

/// What all jobs share.
pub struct Host {
    pub folder: TempDir,
    /// Holds `beltline`.
    pub bin: PathBuf,
    pub action: PathBuf,
    pub secrets: BTreeMap<String, String>,
    pub groups: Groups,
}

impl Runners {
    /// Jobs find `binary` as `beltline`, see `secrets` as every repository's, and keep their files under `work`.
    /// The sandbox must be served on loopback, since they reach it as they would reach GitHub.
    pub fn start(
        sandbox: &Sandbox,
        binary: &Path,
        secrets: BTreeMap<String, String>,
        work: &Path,
    ) -> io::Result<Self> {
        fs::create_dir_all(work)?;
        let folder = TempDir::with_prefix_in("runners-", work.canonicalize()?)?;
        let (bin, action) = (folder.path().join("bin"), folder.path().join("beltline-action"));
        fs::create_dir(&bin)?;
        std::os::unix::fs::symlink(binary.canonicalize()?, bin.join("beltline"))?;
        fs::create_dir_all(action.join("action"))?;
        ACTION.iter().try_for_each(|(path, text)| fs::write(action.join(path), text))?;

        let host = Host { folder, bin, action, secrets, groups: Groups::default() };
        let stopping = Cancel::root();
        Ok(Self { task: tokio::spawn(pick_up(sandbox.clone(), host, stopping.clone())), stopping })
    }

    /// Cancels every run. When this returns, their processes and files are gone.
    pub async fn stop(mut self) {
        self.stopping.set();
        if tokio::time::timeout(LAST_CALL, &mut self.task).await.is_err() {
            self.task.abort();
            (&mut self.task).await.ok();
        }
    }
}

impl Drop for Runners {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// All runs share this task, so they reach their concurrency groups in the order in which they were queued.
async fn pick_up(sandbox: Sandbox, host: Host, stopping: Cancel) {
    let mut changes = sandbox.changes();
    let mut taken: BTreeMap<_, (Arc<Attempt>, Cancel)> = BTreeMap::new();
    let mut running = FuturesUnordered::new();
    while !stopping.is_set() {
        {
            let world = sandbox.world();
            taken
                .values()
                .filter(|(attempt, _)| attempt.is_unwanted(&world))
                .for_each(|(_, cancel)| cancel.set());
            for run in world.queued_runs() {
                taken.entry((run.id, run.latest().number)).or_insert_with(|| {
                    let attempt = Arc::new(Attempt::latest_of(run, &world, sandbox.clone()));
                    let cancel = stopping.child();
                    running.push(execute(&host, attempt.clone(), cancel.clone()));
                    (attempt, cancel)
                });
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = stopping.wait() => {}
            Some(attempt) = running.next() => drop(taken.remove(&(attempt.run, attempt.number))),
        }
    }
    while running.next().await.is_some() {}
}

async fn execute(host: &Host, attempt: Arc<Attempt>, cancel: Cancel) -> Arc<Attempt> {
    attempt.finish(jobs::run(host, &attempt, &cancel).await);
    attempt
}
