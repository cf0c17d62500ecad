//! What an isolated program sees of the machine's files. It starts from nothing, so a login or a
//! socket stays out of sight without our knowing where it is kept.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::runner::environment;

const SYSTEM: &str = "/bin /etc /home/linuxbrew /lib /lib32 /lib64 /libx32 /nix/store /opt /sbin /snap /sys /usr \
    /var/cache/fontconfig /var/lib/dpkg";
const SCRATCH: [&str; 3] = ["/run", "/tmp", "/var/tmp"];

/// Folders that mix logins with other things: the variable that moves one, its place in the home
/// folder, and the toolchains and caches in it.
const MIXED: [(&str, &str, &str, &str); 7] = [
    (
        "HOME",
        "",
        ".asdf .ghcup .local/bin .local/lib .local/pipx .rbenv .sdkman .volta .dotnet/tools",
        ".m2/repository .npm/_cacache .nuget/packages .yarn/berry/cache",
    ),
    ("CARGO_HOME", ".cargo", "bin", "git registry"),
    ("GRADLE_USER_HOME", ".gradle", "jdks", "caches wrapper"),
    ("XDG_CACHE_HOME", ".cache", "ms-playwright node", "go-build pip uv yarn"),
    ("XDG_CONFIG_HOME", ".config", "", ""),
    ("XDG_DATA_HOME", ".local/share", "claude/versions mise pipx pnpm uv/python uv/tools", ""),
    ("TMPDIR", "", "", ""),
];

/// Folders that a build writes to: the variable that names one, and its usual place in the home folder.
const OWN: [(&str, &str, Access); 15] = [
    ("BUN_INSTALL", ".bun", Access::Toolchain),
    ("CONDA_PREFIX", "", Access::Toolchain),
    ("COREPACK_HOME", "", Access::Toolchain),
    ("GEM_HOME", "", Access::Toolchain),
    ("GOCACHE", "", Access::Cache),
    ("GOMODCACHE", "", Access::Cache),
    ("GOPATH", "go", Access::Cache),
    ("NVM_DIR", ".nvm", Access::Toolchain),
    ("PLAYWRIGHT_BROWSERS_PATH", "", Access::Toolchain),
    ("PNPM_HOME", "", Access::Toolchain),
    ("PYENV_ROOT", ".pyenv", Access::Toolchain),
    ("RUNNER_TOOL_CACHE", "", Access::Toolchain),
    ("RUSTUP_HOME", ".rustup", Access::Toolchain),
    ("UV_CACHE_DIR", "", Access::Cache),
    ("VIRTUAL_ENV", "", Access::Toolchain),
];

/// What a program in `bin` may need from beside that folder.
const BESIDE_BIN: [&str; 6] = ["include", "lib", "lib64", "libexec", "pyvenv.cfg", "share"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// An empty folder in its place, which lasts as long as the job.
    Private,
    /// Under a layer that takes the writes. Without layers, read-only.
    Toolchain,
    /// Under a layer that takes the writes. Without layers, private.
    Cache,
}

/// A folder comes before what is in it, so the inner entry counts.
pub struct View(pub BTreeMap<PathBuf, Access>);

impl View {
    /// `job` is the job's own folder, in the runner's temporary one.
    pub fn of(workspace: &Path, job: &Path) -> Result<Self> {
        let mut view = Self(BTreeMap::new());
        for folder in SYSTEM.split_whitespace().map(PathBuf::from).filter(|path| path.exists()) {
            view.0.insert(folder, Access::Read);
        }
        view.0.extend(SCRATCH.map(|folder| (folder.into(), Access::Private)));
        for folder in runners_folders(job)? {
            if view.access(&folder) == Some(Access::Read) {
                view.0.insert(folder, Access::Private);
            }
        }
        view.add_homes();
        // With systemd-resolved this leads into /run.
        view.show(Path::new("/etc/resolv.conf"));
        for (name, value) in environment::inherited() {
            for path in env::split_paths(&value).filter(|path| !job.starts_with(path)) {
                view.show(&path);
                if name == "PATH" {
                    companions(&path).iter().for_each(|companion| view.show(companion));
                }
            }
        }
        // The worker is told to run `beltline result check`.
        env::current_exe().iter().for_each(|program| view.show(program));
        view.0.retain(|path, _| !path.starts_with(workspace) && !path.starts_with(job));
        view.0.extend([(workspace.into(), Access::Write), (job.into(), Access::Read)]);
        Ok(view)
    }

    fn add_homes(&mut self) {
        let place = |variable: &str, usual: &str| {
            let usual = || Some(named("HOME").filter(|_| !usual.is_empty())?.join(usual));
            named(variable).or_else(usual)
        };
        let mut layered = Vec::new();
        for (variable, usual, toolchains, caches) in MIXED {
            let Some(folder) = place(variable, usual) else { continue };
            if self.access(&folder) != Some(Access::Private) || named(variable).is_some() {
                self.0.insert(self.target(&folder), Access::Private);
            }
            for (names, access) in [(toolchains, Access::Toolchain), (caches, Access::Cache)] {
                layered.extend(names.split_whitespace().map(|name| (folder.join(name), access)));
            }
        }
        let own =
            OWN.iter().filter_map(|(name, usual, access)| Some((place(name, usual)?, *access)));
        for (folder, access) in layered.into_iter().chain(own) {
            if folder.is_dir() {
                self.0.entry(self.target(&folder)).or_insert(access);
            }
        }
    }

    /// Lets `path` be read, by its own name and by that of what it leads to.
    fn show(&mut self, path: &Path) {
        let Some(real) = path.canonicalize().ok().filter(|_| path.is_absolute()) else { return };
        if !real.is_dir() && !real.is_file() {
            return;
        }
        for path in [real.as_path(), path] {
            let mut private = self.0.iter().filter(|(_, access)| **access == Access::Private);
            let holds_private = private.any(|(inner, _)| inner.starts_with(path));
            if !holds_private && matches!(self.access(path), None | Some(Access::Private)) {
                // What is in it needs no mount of its own now, and one onto a link would fail.
                self.0.retain(|inner, access| !inner.starts_with(path) || *access != Access::Read);
                self.0.insert(path.into(), Access::Read);
            }
        }
    }

    /// Where the machine's own links are in sight, a mount goes at their end.
    fn target(&self, path: &Path) -> PathBuf {
        let real = path.canonicalize().ok().filter(|_| self.access(path) == Some(Access::Read));
        real.unwrap_or_else(|| path.into())
    }

    fn access(&self, path: &Path) -> Option<Access> {
        path.ancestors().find_map(|folder| self.0.get(folder).copied())
    }
}

fn named(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable)?);
    (path.is_absolute() && path.parent().is_some()).then_some(path)
}

/// The rest of an installation whose programs are in `folder`. Its parent may hold a login, as
/// `~/.docker` does, and so does `~/.local/share`.
fn companions(folder: &Path) -> Vec<PathBuf> {
    match folder.parent() {
        Some(modules) if folder.ends_with("node_modules/.bin") => vec![modules.into()],
        Some(root) if folder.ends_with("bin") && !root.ends_with(".local") => {
            BESIDE_BIN.map(|name| root.join(name)).into()
        }
        _ => Vec::new(),
    }
}

/// Where Actions' runner keeps its credentials, other jobs' work and later steps' files. A
/// self-hosted one is often in /opt.
fn runners_folders(job: &Path) -> Result<Vec<PathBuf>> {
    let mut folders: Vec<PathBuf> = job.parent().map(PathBuf::from).into_iter().collect();
    folders.extend(named("RUNNER_WORKSPACE").and_then(|path| Some(path.parent()?.into())));
    folders.extend(job.ancestors().filter(|it| it.join(".runner").exists()).map(PathBuf::from));
    let (mut system, mut next) = (System::new()?, Some(Pid::from_u32(std::process::id())));
    while let Some(id) = next {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_exe(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
        let Some(process) = system.process(id) else { break };
        let program = process.exe().filter(|program| program.ends_with("Runner.Worker"));
        folders.extend(program.and_then(|program| program.ancestors().nth(2)).map(PathBuf::from));
        next = process.parent();
    }
    folders.sort();
    Ok(folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect())
}
