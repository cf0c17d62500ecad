//! Runs git for the runner itself, with no hook and no file monitor.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

use super::environment::trusted_path;

/// In a container job the workspace belongs to another user, which git would refuse.
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "safe.directory=*",
];

/// Git with the machine's own settings, which a fetch may need for a proxy or a certificate.
pub fn configured(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(directory).env("GIT_TERMINAL_PROMPT", "0").env_remove("GITHUB_TOKEN");
    git.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]));
    git
}

/// Git with no settings from the machine, the home directory or the environment.
pub fn plain(directory: &Path) -> Command {
    let mut git = configured(directory);
    git.env_clear().env("PATH", trusted_path());
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1");
    git
}

/// The parts of what git prints with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// How git ended, well or not.
pub fn attempt(git: &mut Command, input: &[u8]) -> Result<Output> {
    // Unlike a pipe, a file cannot fill up while git waits for its output to be read.
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    git.stdin(file).output().context("cannot start git; is it installed on the runner?")
}

/// What git printed, if it succeeded.
pub fn run(git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = attempt(git, input)?;
    ensure!(
        output.status.success(),
        "git failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
