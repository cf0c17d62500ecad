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
        if let Some(how) = unexpected(*expect, status) {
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
        Reported::Pass | Reported::Fail => unexpected(Expect::Fail, status),
    };
    result.outcome = if objection.is_some() { Reported::Fail } else { Reported::Pass };
    result.choice = result.choice.filter(|_| objection.is_none());
    let how = objection.unwrap_or_else(|| "failed, as it was expected to".into());
    result.report = format!("The script {how}.\n\n{}", result.report);
    result
}

/// How a command ended, if not as expected. One that never came to a verdict is not red.
fn unexpected(expect: Expect, status: ExitStatus) -> Option<String> {
    if expect == Expect::Pass {
        return (!status.success()).then(|| format!("failed ({status})"));
    }
    let instead = match status.code() {
        Some(0) => "it passed",
        Some(124) => "it timed out",
        Some(126 | 127) => "a command could not be found or run",
        // A shell exits with 128 plus the signal that ended its command.
        None | Some(129..=159) => "a signal ended it",
        Some(_) => return None,
    };
    Some(format!("was expected to fail, but {instead} ({status})"))
}
