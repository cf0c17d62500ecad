//! A script as a scanner: the file that it may leave SARIF in, whether it found things or failed, and
//! what of its report is handed in.

mod sarif;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use self::sarif::{Places, Report};
use super::diffs::Diffs;
use super::job::Job;
use super::secrets::Secrets;
use super::{git, verdict};
use crate::card::{Attachment, Order, OrderedWorker, Reported, RunResult, Scan};

pub const VARIABLE: &str = "BELTLINE_SARIF";
/// In the job's directory: the paths that the card changes, each ending in NUL.
const CHANGED: &str = "changed";

/// The script of an order that may scan. One that judges, or passes by failing, may not.
fn script(order: &Order) -> Option<&str> {
    let OrderedWorker::Script { run } = &order.worker else { return None };
    (order.fail_at.is_none() && !order.refute && !order.expect_fail).then_some(run)
}

/// Where the order's script may leave SARIF.
pub fn file(job: &Job, order: &Order) -> Option<PathBuf> {
    script(order).map(|_| job.directory.join("worker").join(Scan::REPORT))
}

/// For before the script starts, since it can change the workspace's `.git`. A branch that shares no
/// history with its base has no list, and then every result counts.
pub fn note_changes(job: &Job, workspace: &Path, order: &Order) -> Result<()> {
    if script(order).is_some()
        && let Ok(paths) = Diffs::of(workspace, order).and_then(|diffs| diffs.paths())
    {
        fs::write(job.directory.join(CHANGED), paths).context("cannot note the changed files")?;
    }
    Ok(())
}

/// A scan, and the files that go with it.
pub struct Finished {
    scan: Scan,
    attachments: Vec<Attachment>,
}

/// What the script left, if it is a scanner: it made the file, or its text names the variable.
/// `status` is `None` if it was stopped.
pub fn read(
    job: &Job,
    order: &Order,
    (workspace, directory): (&Path, &Path),
    secrets: &Secrets,
    status: Option<ExitStatus>,
) -> Option<Finished> {
    let failed = |why: String| {
        let scan = Scan { failure: Some(secrets.blank(&why)), ..Scan::default() };
        Some(Finished { scan, attachments: Vec::new() })
    };
    let ending = status.map_or("was stopped".to_owned(), |status| format!("ended with {status}"));
    let text = match verdict::read(&file(job, order)?, Attachment::MAX_BYTES) {
        Ok(None) if !script(order)?.contains(VARIABLE) => return None,
        Ok(Some(bytes)) if !bytes.trim_ascii().is_empty() => {
            String::from_utf8_lossy(&bytes).into_owned()
        }
        Ok(_) => return failed(format!("the script {ending} and left no SARIF")),
        Err(why) => return failed(format!("its SARIF cannot be read, because {why}")),
    };
    let text = text.trim_start_matches('\u{feff}');
    let changed = fs::read(job.directory.join(CHANGED)).ok().map(|paths| {
        git::fields(&paths).map(|path| String::from_utf8_lossy(path).into_owned()).collect()
    });
    let places = Places { workspace, directory, changed };
    let Report { tools, total, lines, failure } = match sarif::read(text, &places, secrets) {
        Ok(report) => report,
        Err(why) => return failed(format!("its SARIF is not valid: {why}")),
    };
    let failure = failure.or_else(|| match status.and_then(|status| status.code()) {
        Some(0) => None,
        // Scanners agree that 1 is for results. Any other status may be a crash half way.
        Some(1) if total > 0 => None,
        _ => Some(format!("the script {ending}")),
    });
    let list: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let files = [(Scan::REPORT, secrets.blank(text)), (Scan::CHANGED, list)];
    if files.iter().any(|(_, text)| text.len() > Attachment::MAX_BYTES) {
        return failed("its results take more than 10 MiB".into());
    }
    let files = files.into_iter().filter(|(_, text)| !text.is_empty());
    let attachments =
        files.map(|(name, text)| Attachment { name: name.into(), base64: STANDARD.encode(text) });
    let listed = lines.iter().take(Scan::MAX_LISTED).cloned().collect();
    let scan = Scan { failure, tools, total, changed: lines.len() as u64, listed };
    Some(Finished { scan, attachments: attachments.collect() })
}

impl Finished {
    /// A whole scan passes whatever it found, unless the script wrote a result that says otherwise.
    pub fn outcome(&self, written: Option<Reported>) -> Reported {
        match written.unwrap_or(Reported::Pass) {
            Reported::Pass if self.scan.failure.is_some() => Reported::Fail,
            outcome => outcome,
        }
    }

    pub fn add_to(self, result: &mut RunResult) {
        if self.scan.failure.is_some() {
            result.choice = None;
        }
        (result.scan, result.attachments) = (Some(self.scan), self.attachments);
    }
}
