//! Scanners: how a script's SARIF shows in its record, and which scans a later step is given. A scan
//! that cannot be relied on is a failed one, never a clean one.

use super::Rules;
use super::findings::Judged;
use crate::card::{
    Checked, CitedScan, Marker, Outcome, Record, Reported, Scan, Scanned, clean, clean_line, fenced,
};
use crate::config::{Step, Worker};

/// Of a result's line in a record. The attachments have the rest.
const LINE_CHARS: usize = 200;

/// A step that gives a verdict of its own is no scanner.
fn scan_of<'r>(step: &Step, result: &'r Checked) -> Option<&'r Scan> {
    let is_script = matches!(step.worker(), Some(Worker::Script(_)));
    result.scan.as_ref().filter(|_| is_script && step.fail_at().is_none() && !step.may_refute())
}

/// Whether the attachments are only a scan's, which need no `may.attach`.
pub(super) fn owns_attachments(step: &Step, result: &Checked) -> bool {
    let mut names = result.attachments.iter().map(|file| file.name.as_str());
    scan_of(step, result).is_some() && names.all(|it| [Scan::REPORT, Scan::CHANGED].contains(&it))
}

/// Puts the scan, if there was one, before the script's report.
pub(super) fn reported(mut said: Judged, step: &Step, result: &Checked) -> Judged {
    let Some(Scan { failure, tools, total, changed, listed }) = scan_of(step, result) else {
        return said;
    };
    let head = said.marker.head.as_deref().unwrap_or_default();
    let counts = format!("{changed} in the changed files, {total} in all");
    let opening = match failure {
        Some(why) => format!(
            "**The scan failed** at `{head:.7}`, so the commit is not known to be clean: {}.{}",
            clean_line(why),
            if *total > 0 {
                format!(" Its results may be incomplete: {counts}.")
            } else {
                String::new()
            }
        ),
        None => format!("Results of {} at `{head:.7}`: **{counts}**.", clean_line(tools)),
    };
    let short = |line: &String| line.chars().take(LINE_CHARS).collect::<String>();
    let mut lines = Vec::from_iter(listed.iter().take(Scan::MAX_LISTED).map(short));
    let more = changed.saturating_sub(lines.len() as u64);
    lines.extend((more > 0).then(|| format!("and {more} more")));
    let list = (!lines.is_empty()).then(|| clean(&fenced(&lines.join("\n"))));
    said.text = Vec::from_iter([opening].into_iter().chain(list).chain([said.text])).join("\n\n");
    let failed = failure.is_some();
    said.marker.scan = Some(Scanned { failed, changed: *changed, total: *total, stored: None });
    if failed && said.outcome == Reported::Pass {
        said.outcome = Reported::Fail;
    }
    said
}

impl<'a> Rules<'a> {
    /// The last run of each scanner among the records that a brief carries. One that ended with no
    /// scan counts as failed, so that an older scan never stands in for it.
    pub(super) fn scans<'r>(&self, read: impl Iterator<Item = &'r Marker>) -> Vec<CitedScan> {
        let mut tags =
            Vec::from_iter(read.map(|marker| (marker.tag.to_lowercase(), marker.routine())));
        tags.sort();
        tags.dedup();
        let has_ended =
            |it: &&Record| it.is_step() && (it.has_verdict() || it.outcome == Some(Outcome::Error));
        let cite = |(tag, routine): (String, Option<&str>)| {
            let runs = self.all.iter().filter(has_ended).filter(|it| it.routine() == routine);
            let runs = Vec::from_iter(runs.filter(|it| it.tag.to_lowercase() == tag));
            let last = runs.last().filter(|_| runs.iter().any(|it| it.scan.is_some()))?;
            let scan = last.scan.clone().filter(|_| last.edited_by.is_none());
            Some(CitedScan {
                tag,
                head: last.head.clone().unwrap_or_default(),
                scan: scan.unwrap_or(Scanned { failed: true, ..Scanned::default() }),
            })
        };
        tags.into_iter().filter_map(cite).collect()
    }
}
