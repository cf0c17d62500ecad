//! What stands for a runner during one job: a fresh folder, a cleared environment, and the shell that
//! `run:` steps go through, with the files by which a step speaks to later ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use super::expression::text;
use super::log::Log;
use super::process::Processes;

/// All that a job inherits from the sandbox's own environment: what toolchains need to be found.
const INHERITED: &str = "HOME USER LOGNAME SHELL LANG LC_ALL TZ TMPDIR SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    CARGO_HOME RUSTUP_HOME GOPATH GOROOT JAVA_HOME DOTNET_ROOT NVM_DIR VOLTA_HOME PYENV_ROOT ASDF_DATA_DIR SDKROOT";

pub type Variables = BTreeMap<String, String>;

pub struct Machine {
    // Before `folder`, so that the processes end before their files go.
    processes: Processes,
    folder: TempDir,
    pub log: Log,
    /// The workflow's and the job's `env`, and what steps have added through `GITHUB_ENV`.
    pub env: Variables,
    path: Vec<PathBuf>,
    scripts: usize,
}

pub struct Script {
    pub text: String,
    pub shell: Option<String>,
    pub directory: String,
    pub env: Variables,
}

/// How a step ended. With no error, it succeeded.
#[derive(Default)]
pub struct Ending {
    pub error: Option<String>,
    pub outputs: Variables,
}

impl Machine {
    /// A machine in a new folder under `parent`, with `bin` first on its `PATH`.
    pub fn new(parent: &Path, bin: &Path, log: Log) -> io::Result<Self> {
        let folder = TempDir::with_prefix_in("job-", parent)?;
        fs::create_dir(folder.path().join("workspace"))?;
        fs::create_dir(folder.path().join("temp"))?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [bin.to_owned()].into_iter().chain(env::split_paths(&inherited)).collect();
        Ok(Self {
            processes: Processes::default(),
            folder,
            log,
            env: Variables::new(),
            path,
            scripts: 0,
        })
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder.path().join("workspace")
    }

    /// The `runner` context.
    pub fn runner(&self) -> Value {
        json!({
            "name": "sandbox",
            "environment": "self-hosted",
            "os": if cfg!(target_os = "macos") { "macOS" } else { "Linux" },
            "arch": if cfg!(target_arch = "aarch64") { "ARM64" } else { "X64" },
            "temp": self.folder.path().join("temp").to_string_lossy(),
        })
    }

    /// Runs `script` until it ends or `interrupt` gives a reason to end it.
    pub async fn run(
        &mut self,
        script: Script,
        interrupt: impl Future<Output = &str>,
    ) -> io::Result<Ending> {
        self.scripts += 1;
        let stem = self.folder.path().join(format!("step-{}", self.scripts));
        let file = |kind: &str| stem.with_extension(kind);
        fs::write(file("script"), &script.text)?;

        let shell = match script.shell.as_deref() {
            None => "bash -e {0}",
            Some("bash") => "bash --noprofile --norc -eo pipefail {0}",
            Some("sh") => "sh -e {0}",
            Some("python") => "python3 {0}",
            Some(custom) if custom.contains("{0}") => custom,
            Some(other) => {
                return Err(io::Error::other(format!("the sandbox has no shell '{other}'")));
            }
        };
        let mut words = shell
            .split_whitespace()
            .map(|word| word.replace("{0}", &file("script").to_string_lossy()));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(self.workspace().join(&script.directory)).env_clear();
        command
            .envs(INHERITED.split_whitespace().filter_map(|name| Some((name, env::var_os(name)?))));
        command.env("PATH", env::join_paths(&self.path).map_err(io::Error::other)?);
        // HOME is the person's own, and a job must neither use nor change their git settings.
        command
            .env("GIT_CONFIG_GLOBAL", self.folder.path().join("gitconfig"))
            .env("GIT_TERMINAL_PROMPT", "0");
        command.env("CI", "true").env("GITHUB_ACTIONS", "true").envs(&script.env);
        command.envs(variables("RUNNER", &self.runner()));
        for kind in ["OUTPUT", "ENV", "PATH", "STEP_SUMMARY"] {
            fs::write(file(kind), "")?;
            command.env(format!("GITHUB_{kind}"), file(kind));
        }

        let mut reason = "";
        let status =
            self.processes.run(command, &self.log, async { reason = interrupt.await }).await?;
        let error = match status.map(|status| (status, status.code())) {
            Some((_, Some(0))) => None,
            Some((_, Some(code))) => Some(format!("Process completed with exit code {code}.")),
            Some((status, None)) => Some(format!("Process ended by {status}.")),
            None => Some(reason.into()),
        };

        let read =
            |kind| fs::read(file(kind)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        self.env.extend(assignments(&read("ENV")?)?);
        self.path.splice(
            ..0,
            read("PATH")?.lines().rev().filter(|line| !line.is_empty()).map(PathBuf::from),
        );
        self.log.summarise(&read("STEP_SUMMARY")?);
        Ok(Ending { error, outputs: assignments(&read("OUTPUT")?)? })
    }

    /// Ends the job's processes and removes its folder, which may hold a large build.
    pub async fn release(self) {
        drop(self.processes);
        tokio::task::spawn_blocking(|| drop(self.folder)).await.ok();
    }
}

/// The plain fields of a context as variables: `run_id` of `GITHUB` is `GITHUB_RUN_ID`. The token is never one.
pub fn variables(prefix: &str, context: &Value) -> Variables {
    let fields = context.as_object().into_iter().flatten();
    let fields = fields.filter(|(name, value)| *name != "token" && !value.is_object());
    fields
        .map(|(name, value)| {
            (format!("{prefix}_{}", name.to_uppercase().replace('-', "_")), text(value))
        })
        .collect()
}

/// Reads `name=value` lines and `name<<END` blocks.
fn assignments(file: &str) -> io::Result<Variables> {
    let (mut found, mut lines) = (Variables::new(), file.lines());
    while let Some(line) = lines.find(|line| !line.is_empty()) {
        if let Some((name, end)) = line.split_once("<<").filter(|(name, _)| !name.contains('=')) {
            if !lines.clone().any(|line| line == end) {
                return Err(io::Error::other(format!(
                    "Invalid value. Matching delimiter not found '{end}'"
                )));
            }
            found.insert(
                name.into(),
                lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"),
            );
        } else {
            let pair = line
                .split_once('=')
                .ok_or_else(|| io::Error::other(format!("Invalid format '{line}'")))?;
            found.insert(pair.0.into(), pair.1.into());
        }
    }
    Ok(found)
}
