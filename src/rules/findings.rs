//! Findings on a card: numbering a result's, and which of those on record still stand. A verdict is
//! computed from them, whatever the worker's own word.

use std::collections::{BTreeMap, BTreeSet};

use super::{Or, Rules, verdicts};
use crate::card::{
    Checked, Finding, FindingId, Marker, Outcome, Record, Reported, clean, whole_text,
};
use crate::config::{Severity, Step, Vote};

/// A result as the rules read it.
pub(super) struct Judged {
    pub outcome: Reported,
    pub marker: Marker,
    /// Cleaned.
    pub text: String,
    pub findings: Vec<Numbered>,
}

/// A finding of a result that is being applied.
pub(super) struct Numbered {
    pub id: FindingId,
    pub finding: Finding,
    pub blocks: bool,
    pub is_struck: bool,
}

/// A finding on record that nobody has struck.
pub(super) struct Kept<'r> {
    pub id: FindingId,
    pub blocks: bool,
    pub record: &'r Record<'r>,
}

impl Kept<'_> {
    pub fn is_shadow(&self) -> bool {
        self.record.vote != Vote::Full
    }
}

impl Judged {
    pub fn error(self, why: &str) -> Self {
        Self { outcome: Reported::Error, text: format!("{why}\n\n{}", self.text), ..self }
    }
}

impl<'a> Rules<'a> {
    pub(super) fn judged(&self, record: &Record, step: &Step<'a>, result: &Checked) -> Or<Judged> {
        let said = Judged {
            outcome: result.outcome,
            marker: record.marker.clone(),
            text: clean(&result.report),
            findings: Vec::new(),
        };
        let has_verdict = matches!(result.outcome, Reported::Pass | Reported::Fail);
        Ok(match step.fail_at() {
            _ if step.may_refute() && has_verdict => self.refute(said, &result.refuted),
            _ if step.may_refute() => said,
            _ if !result.refuted.is_empty() => {
                said.error("The result strikes findings, and this step lacks `may.refute`.")
            }
            None if !result.findings.is_empty() => {
                said.error("The result has findings, and this step lacks `fail-at`.")
            }
            None => said,
            Some(fail_at) => self.weigh(said, &result.findings, fail_at),
        })
    }

    fn weigh(&self, said: Judged, findings: &[Finding], fail_at: Severity) -> Judged {
        let findings = self.numbered(&said.marker.tag, findings, fail_at);
        let blocking = findings.iter().filter(|it| it.blocks).count();
        let is_bare_fail = said.outcome == Reported::Fail && findings.is_empty();
        let outcome = match said.outcome {
            Reported::Fail if is_bare_fail && !said.marker.seat.is_empty() => {
                return said
                    .error("The seat asked for changes and named none, which is no verdict.");
            }
            Reported::Pass | Reported::Fail if blocking > 0 || is_bare_fail => Reported::Fail,
            Reported::Pass | Reported::Fail => Reported::Pass,
            other => other,
        };
        let mut marker = said.marker;
        let mut text = Vec::new();
        if matches!(outcome, Reported::Pass | Reported::Fail) {
            marker.fail_at = Some(fail_at);
            text.extend((!is_bare_fail).then(|| verdicts::opening(&marker, blocking)));
        }
        for it in &findings {
            marker.findings.entry(it.finding.severity).or_default().push(it.id.number);
            text.push(verdicts::block(self.card, &marker, it));
        }
        // The report comes last, so that nothing in it is taken for a finding.
        text.push(said.text);
        Judged { outcome, marker, text: text.join("\n\n"), findings }
    }

    /// Worst first. A finding keeps an earlier one's number only if it is no worse, or a dismissal would cover it.
    fn numbered(&self, tag: &str, findings: &[Finding], fail_at: Severity) -> Vec<Numbered> {
        let own = self.records.iter().filter(|record| record.tag.eq_ignore_ascii_case(tag));
        let mut earlier: BTreeMap<FindingId, Severity> = own.flat_map(|it| listed(it)).collect();
        let struck = self.struck();
        // A record may have been deleted, and a dismissal of its finding not.
        let beside: Vec<FindingId> =
            self.beside().flat_map(|it| listed(it)).map(|(id, _)| id).collect();
        let used =
            earlier.keys().chain(&struck).chain(&beside).filter(|id| id.tag == tag.to_lowercase());
        let mut last = used.map(|id| id.number).max().unwrap_or(0);
        let mut findings = findings.to_vec();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let number = |finding: Finding| {
            let named = finding.id.as_deref().and_then(|id| id.parse().ok());
            let id = named
                .filter(|id| earlier.remove(id).is_some_and(|was| finding.severity <= was))
                .unwrap_or_else(|| {
                    last = last.saturating_add(1);
                    FindingId::new(tag, last)
                });
            let is_struck = struck.contains(&id);
            Numbered { blocks: finding.severity >= fail_at && !is_struck, is_struck, id, finding }
        };
        findings.into_iter().map(number).collect()
    }

    /// What people have dismissed and refuters have struck.
    fn struck(&self) -> BTreeSet<FindingId> {
        let sound = self.all.iter().filter(|record| record.edited_by.is_none());
        let lists = sound.flat_map(|record| &record.struck);
        lists.flat_map(|(tag, all)| all.iter().map(|number| FindingId::new(tag, *number))).collect()
    }

    /// The findings behind a verdict that still stand, blocking ones first. `None` if a record that it
    /// rests on was edited or deleted.
    pub(super) fn kept(&self, verdict: &Marker) -> Option<Vec<Kept<'_>>> {
        let record = |id| self.records.iter().find(|it| it.id() == id && it.edited_by.is_none());
        let sources: Option<Vec<_>> = verdict.rests_on.iter().map(|id| record(*id)).collect();
        Some(self.kept_in(&sources?))
    }

    pub(super) fn kept_in<'r>(&self, records: &[&'r Record<'r>]) -> Vec<Kept<'r>> {
        let struck = self.struck();
        let mut kept = Vec::new();
        for record in records {
            for (id, severity) in listed(record).filter(|(id, _)| !struck.contains(id)) {
                let blocks = record.fail_at.is_some_and(|fail_at| severity >= fail_at);
                kept.push(Kept { id, blocks, record });
            }
        }
        kept.sort_by_key(|it| !it.blocks);
        kept
    }

    pub(super) fn objects(&self, verdict: &Record) -> bool {
        verdict.outcome == Some(Outcome::Fail)
            && self.kept_in(&[verdict]).iter().any(|it| it.blocks)
    }

    /// The text of each finding, from its record. A shadow's are left out, since other seats may read this.
    pub(super) fn quoted(&self, kept: &[Kept]) -> Vec<String> {
        let mut blocks = BTreeMap::new();
        let shown = kept.iter().filter(|it| !it.is_shadow()).map(|it| {
            let of_record = blocks.entry(it.record.id()).or_insert_with(|| {
                let comments = self.comments_of(it.record);
                verdicts::blocks_in(&whole_text(comments.iter().map(|part| part.body.as_str())))
            });
            of_record.remove(&it.id).unwrap_or_else(|| verdicts::lost(self.card, it))
        });
        shown.collect()
    }

    /// The last verdict of the same reviewer, and the records that struck any of its findings since.
    pub(super) fn earlier_findings(&self, step: &Step) -> Vec<&Record<'a>> {
        let tag = step.tag().to_lowercase();
        let is_own = |record: &&Record| {
            record.fail_at.is_some()
                && record.tag.to_lowercase() == tag
                && record.vote == step.vote()
        };
        let last = self.records.iter().filter(|it| it.kind == crate::card::Kind::Job).rfind(is_own);
        let Some(last) = last.filter(|_| step.fail_at().is_some()) else { return Vec::new() };
        let struck =
            self.all.iter().filter(|it| it.id() > last.id() && it.struck.contains_key(&tag));
        [last].into_iter().chain(struck).collect()
    }
}

/// The findings that a record itself made, worst first.
fn listed(marker: &Marker) -> impl Iterator<Item = (FindingId, Severity)> {
    marker.findings.iter().rev().flat_map(|(severity, numbers)| {
        numbers.iter().map(|number| (FindingId::new(&marker.tag, *number), *severity))
    })
}

/// Finding ids as a marker keeps them.
pub(super) fn by_tag<'i>(
    ids: impl IntoIterator<Item = &'i FindingId>,
) -> BTreeMap<String, Vec<u32>> {
    let mut lists: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    ids.into_iter().for_each(|id| lists.entry(id.tag.clone()).or_default().push(id.number));
    lists
}
