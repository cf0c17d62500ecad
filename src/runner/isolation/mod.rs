//! Runs a program under bubblewrap: with no privileges, no sight of other processes, and only the
//! files of its `View`. What it writes outside the workspace lasts until the job ends, and no longer.

mod view;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rustix::process::{getgid, getuid};

use self::view::{Access, View};
use super::environment::{self, Variables};
use super::failure::Failure;
use super::log;
use crate::card::{Fault, fenced};

/// The folders in the job's own that a program may write to. It can read the others.
const WRITABLE: [&str; 2] = ["tools", "worker"];

const OPTIONS: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try \
    --cap-drop ALL --new-session --die-with-parent --proc /proc --dev /dev --clearenv";

/// Bubblewrap mounts overlays itself only from 0.11, and Ubuntu 24.04 has 0.9.
const MOUNT_LAYERS: &str = "mount --no-mtab --all --fstab layers && ";
/// The options hold secrets, so they stay off the command line. `env` exits with 127 for a missing program.
const ENTER: &str = r#"exec bwrap --args 3 -- /usr/bin/env "$@" 3<options"#;

pub struct Isolation {
    view: View,
    job: PathBuf,
    /// Out of the programs' sight. Holds a numbered folder for each private one and each layer.
    state: PathBuf,
    layered: bool,
}

impl Isolation {
    /// Proves that isolation works here, by starting a program in it.
    pub fn new(workspace: &Path, job: &Path) -> Result<Self, Failure> {
        Self::tried(workspace, job).map_err(|error| {
            let why = format!(
                "No worker started, because this runner cannot isolate it:\n\n{}\n\n\
                Isolation needs Linux, bubblewrap and permission to create user namespaces. \
                To let the worker reach all that the job can, set `isolate: false` in the factory file.",
                fenced(&format!("{error:#}"))
            );
            Failure::new(Fault::Isolation, why)
        })
    }

    fn tried(workspace: &Path, job: &Path) -> Result<Self> {
        close_abstract_sockets()?;
        let (view, state) = (View::of(workspace, job)?, job.join("isolation"));
        let mut isolation = Self { view, job: job.into(), state, layered: false };
        isolation.layered = isolation.make_folders().context("cannot make its folders")?;
        if isolation.layered {
            let Err(why) = isolation.probe() else { return Ok(isolation) };
            isolation.layered = false;
            isolation.probe()?;
            log::show(&format!(
                "This runner cannot mount overlays, so toolchains are read-only and caches start empty: {why:#}"
            ));
        } else {
            isolation.probe()?;
        }
        Ok(isolation)
    }

    /// Says whether there is any layer.
    fn make_folders(&self) -> Result<bool> {
        fs::create_dir_all(&self.state)?;
        let mut layers = String::new();
        for (n, (path, access)) in self.view.0.iter().enumerate() {
            let folder = self.state.join(n.to_string());
            if !matches!(access, Access::Read | Access::Write) {
                fs::create_dir_all(folder.join("shown"))?;
            }
            if matches!(access, Access::Toolchain | Access::Cache) {
                // By a link, no character of the path can be taken for mount's syntax.
                symlink(path, folder.join("lower"))?;
                fs::create_dir(folder.join("upper"))?;
                fs::create_dir(folder.join("work"))?;
                let options = format!("lowerdir={n}/lower,upperdir={n}/upper,workdir={n}/work");
                layers += &format!("overlay {n}/shown overlay userxattr,{options}\n");
            }
        }
        fs::write(self.state.join("layers"), &layers)?;
        Ok(!layers.is_empty())
    }

    fn probe(&self) -> Result<()> {
        let mut probe = self.command("/bin/sh".as_ref(), &Variables::new(), &self.job)?;
        let output = probe.args(["-c", ":"]).output().context("cannot start it")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    }

    /// A command that takes the program's arguments. `variables` take effect only inside, since
    /// `setup` has a say in them.
    pub fn command(
        &self,
        program: &OsStr,
        variables: &Variables,
        directory: &Path,
    ) -> Result<Command> {
        let mut options: Vec<OsString> = OPTIONS.split_whitespace().map(OsString::from).collect();
        let mut add = |option: &str, values: &[&OsStr]| {
            options.push(option.into());
            options.extend(values.iter().map(OsString::from));
        };
        add("--uid", &[getuid().as_raw().to_string().as_ref()]);
        add("--gid", &[getgid().as_raw().to_string().as_ref()]);
        for (n, (path, access)) in self.view.0.iter().enumerate() {
            self.check_way_to(path)?;
            let (option, source) = match access {
                Access::Read => ("--ro-bind", path.clone()),
                Access::Toolchain if !self.layered => ("--ro-bind", path.clone()),
                Access::Write => ("--bind", path.clone()),
                Access::Private | Access::Toolchain | Access::Cache => ("--bind", self.shown(n)),
            };
            add(option, &[source.as_ref(), path.as_ref()]);
        }
        for folder in WRITABLE.map(|name| self.job.join(name)) {
            add("--bind-try", &[folder.as_ref(), folder.as_ref()]);
        }
        add("--tmpfs", &[self.state.as_ref()]);
        add("--chdir", &[directory.as_ref()]);
        for (name, value) in variables {
            add("--setenv", &[name, value]);
        }
        let options: Vec<&[u8]> = options.iter().map(|option| option.as_bytes()).collect();
        // What followed it would be read as an option.
        ensure!(!options.iter().any(|it| it.contains(&0)), "a variable holds a NUL character");
        fs::write(self.state.join("options"), [options.join(&0), vec![0]].concat())?;

        let mut command = Command::new(if self.layered { "unshare" } else { "/bin/sh" });
        if self.layered {
            command.args(["--map-root-user", "--mount", "/bin/sh"]);
        }
        let mount = if self.layered { MOUNT_LAYERS } else { "" };
        command.args(["-c", &[mount, ENTER].concat(), "isolation"]).arg(program);
        command.current_dir(&self.state).env_clear().env("PATH", environment::trusted_path());
        Ok(command)
    }

    /// Bubblewrap makes a mount's place while it still sees the whole machine, and could
    /// follow a link that an earlier program put on the way there.
    fn check_way_to(&self, path: &Path) -> Result<()> {
        let around = self.view.0.iter().enumerate();
        let mut around = around.filter(|(_, (outer, _))| path.starts_with(outer) && path != *outer);
        let Some((n, (outer, _))) = around.next_back() else { return Ok(()) };
        let way = path.strip_prefix(outer)?.ancestors();
        for step in way.filter(|step| !step.as_os_str().is_empty()) {
            let written = [self.shown(n), self.shown(n).with_file_name("upper")];
            let is_link = written.iter().any(|folder| folder.join(step).is_symlink());
            ensure!(!is_link, "{} was replaced by a link", outer.join(step).display());
        }
        Ok(())
    }

    fn shown(&self, n: usize) -> PathBuf {
        self.state.join(n.to_string()).join("shown")
    }
}

impl Drop for Isolation {
    /// Actions empties its temporary folder after the job, but overlays and Go leave folders that it could not.
    fn drop(&mut self) {
        let _ = fs::remove_file(self.state.join("options"));
        let mut chmod = Command::new("chmod");
        chmod.env_clear().env("PATH", environment::trusted_path());
        let _ = chmod.args(["-R", "u+rwX"]).arg(&self.state).output();
    }
}

/// Abstract sockets belong to the network, which is shared, and not to the files. This binds the
/// calling thread and all that it starts.
#[cfg(target_os = "linux")]
fn close_abstract_sockets() -> Result<()> {
    use landlock::{Ruleset, RulesetAttr, RulesetStatus, Scope};
    let status = Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self()?;
    if status.ruleset != RulesetStatus::FullyEnforced {
        log::show(
            "The machine's abstract sockets stay open: closing them needs Linux 6.12 with Landlock.",
        );
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn close_abstract_sockets() -> Result<()> {
    anyhow::bail!("this runner is not Linux")
}
