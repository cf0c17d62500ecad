//! `verify`: the commands that a claimed pass must survive. The runner runs them, so no worker's word
//! for how they ended counts.

use std::process::ExitStatus;

use super::failure::Failure;
use super::launcher::Launcher;
use super::log::{self, Log};
use crate::card::{Reported, RunResult, fenced};
use crate::config::{Expect, Verification};

/// How often an agent may claim a pass in one run.
pub const TRIES: usize = 3;

/// Runs the commands in order. Says, in Markdown, how the first that did not end as expected ended.
pub async fn objection(launcher: &mut Launcher<'_>) -> Result<Option<String>, Failure> {
    for Verification { run, expect } in &launcher.order.verify {
        log::show(&launcher.secrets.blank(&format!("Verifying: {run}")));
        let mut log = Log::new(launcher.secrets);
        let ended =
            launcher.run("`verify` command", launcher.bash(run), |line| log.line(line)).await;
        let describe = |why: &str| format!("{why}\n\n{}{}", fenced(run), log.ending());
        let status =
            ended.map_err(|failure| Failure::new(failure.fault, describe(&failure.why)))?;
        if let Some(how) = unexpected(*expect, status, &log.ending()) {
            return Ok(Some(describe(&format!("This `verify` command {how}:"))));
        }
    }
    Ok(None)
}

/// The result of a script that is to fail.
pub fn inverted(mut result: RunResult, status: ExitStatus) -> RunResult {
    let objection = match result.outcome {
        Reported::Blocked | Reported::Error => return result,
        // It wrote a result that says so.
        Reported::Fail if status.success() => None,
        Reported::Pass | Reported::Fail => unexpected(Expect::Fail, status, &result.report),
    };
    result.outcome = if objection.is_some() { Reported::Fail } else { Reported::Pass };
    result.choice = result.choice.filter(|_| objection.is_none());
    let how = objection.unwrap_or_else(|| "failed, as it was expected to".into());
    result.report = format!("The script {how}.\n\n{}", result.report);
    result
}

/// How a command ended, if not as expected. One that never came to a verdict is not red.
fn unexpected(expect: Expect, status: ExitStatus, output: &str) -> Option<String> {
    if expect == Expect::Pass {
        return (!status.success()).then(|| format!("failed ({status})"));
    }
    let instead = match status.code() {
        Some(0) => "it passed",
        Some(124) => "it timed out",
        Some(126 | 127) => "a command could not be found or run",
        // A shell exits with 128 plus the signal that ended its command.
        None | Some(129..=159) => "a signal ended it",
        Some(_) if lacks_a_command(output) => "a command could not be found or run",
        Some(_) => return None,
    };
    Some(format!("was expected to fail, but {instead} ({status})"))
}

/// npm, cargo, make and Python exit as a failed test does when there is nothing to run, so only
/// their words tell.
fn lacks_a_command(output: &str) -> bool {
    let by_a_launcher = |line: &str| {
        let npm = line.strip_prefix("npm error ").or_else(|| line.strip_prefix("npm ERR! "));
        let npm = npm.unwrap_or_default().to_lowercase();
        let make = from_make(line).unwrap_or_default();
        npm.starts_with("missing script:")
            || npm.starts_with("enoent could not read package.json")
            || line == "Error: no test specified"
            || line.starts_with("error: no such command: `")
            || make.starts_with("*** No rule to make target ")
            || make.starts_with("*** No targets")
            || make.starts_with("*** ")
                && (make.ends_with("Error 126") || make.ends_with("Error 127"))
    };
    // A red test may itself start `python -m` on a module that is not written yet. Its runner then
    // has the last word. A failed import reads `ModuleNotFoundError: No module named`.
    let last = output.lines().rfind(|line| {
        !(line.is_empty()
            || line.starts_with("```")
            || line.starts_with("npm ")
            || from_make(line).is_some())
    });
    let python = last.and_then(|line| line.split_once(": No module named "));
    let python = python.and_then(|(program, _)| program.rsplit('/').next());
    python.is_some_and(|name| name.to_lowercase().starts_with("python"))
        || output.lines().any(by_a_launcher)
}

/// What follows `make: ` or `make[1]: `.
fn from_make(line: &str) -> Option<&str> {
    let (program, said) = line.split_once(": ")?;
    matches!(program.split('[').next(), Some("make" | "gmake")).then_some(said)
}
