//! Makes an agent's program ready to start: the pinned version, from the runner if it has that one and
//! else from npm, and the files that its adapter asked for.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::time::Instant;

use super::agents::{Invocation, Package};
use super::environment;
use super::failure::Failure;
use super::log::{self, Log};
use super::process::{self, Launch, Supervisor};
use crate::card::{Order, OrderedWorker};

pub struct Installer<'a> {
    pub order: &'a Order,
    /// Where packages go: away from the repository, whose `.npmrc` could name another registry.
    pub folder: &'a Path,
    pub deadline: Instant,
    pub supervisor: &'a Supervisor,
}

impl Installer<'_> {
    /// What to start for `invocation`.
    pub async fn program(
        &self,
        invocation: &Invocation,
        log: &mut Log<'_>,
    ) -> Result<OsString, Failure> {
        let (Some(Package { name, version }), OrderedWorker::Agent(agent)) =
            (invocation.package, &self.order.worker)
        else {
            return Ok(invocation.program.into());
        };
        let version = agent.version.as_deref().unwrap_or(version);
        let installed = self.folder.join("node_modules/.bin").join(invocation.program);
        if installed.exists() {
            // An earlier try installed it.
            return Ok(installed.into());
        }
        if let Some(program) = self.on_path(invocation.program)
            && self.is_version(&program, version).await?
        {
            return Ok(program.into());
        }

        let package = format!("{name}@{version}");
        log::show(&format!("Installing {package}"));
        let arguments =
            ["install", "--prefix=.", "--no-audit", "--no-fund", "--no-update-notifier", &package];
        let remedy = || format!("cannot install {package}; put it, or Node.js, on the runner");
        let ended = process::run(self.launch("npm", &arguments), |line| log.line(line)).await;
        match ended.with_context(remedy)?.status("installation", self.order.seconds)? {
            status if status.success() => Ok(installed.into()),
            status => {
                Err(Failure::new(None, format!("npm could not install `{package}` ({status}).")))
            }
        }
    }

    fn on_path(&self, program: &str) -> Option<PathBuf> {
        let path = environment::public(self.order).remove(OsStr::new("PATH"))?;
        std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
    }

    /// A program that cannot even start is as good as missing.
    async fn is_version(&self, program: &Path, version: &str) -> Result<bool, Failure> {
        let mut found = false;
        let ended = process::run(self.launch(program, &["--version"]), |line| {
            found |= line.split_whitespace().any(|word| word.trim_matches(['v', '.']) == version);
        });
        let Ok(ended) = ended.await else { return Ok(false) };
        Ok(ended.status("installation", self.order.seconds)?.success() && found)
    }

    fn launch(&self, program: impl Into<OsString>, arguments: &[&str]) -> Launch<'_> {
        Launch {
            program: program.into(),
            arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
            variables: environment::public(self.order),
            directory: self.folder,
            input: None,
            deadline: self.deadline,
            supervisor: self.supervisor,
        }
    }
}

/// Makes a folder for the program's own configuration. It may hold a login, so only its owner can enter.
pub fn private_folder(parent: &Path) -> Result<PathBuf> {
    // A new name for each try, since a worker could have left a link at one that it can foresee.
    let folder = parent.join(format!("agent-{:08x}", fastrand::u32(..)));
    DirBuilder::new().mode(0o700).create(&folder).context("cannot make the agent's folder")?;
    Ok(folder)
}

pub fn configure(invocation: &Invocation) -> Result<()> {
    for (path, text) in &invocation.files {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
