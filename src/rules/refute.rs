//! A refuter: a second reader who may strike findings, each with a reason, and can add or confirm none.

use super::findings::{Judged, by_tag};
use super::{Rules, verdicts, wording};
use crate::card::{CommentId, FindingId, Kind, Outcome, Record, Refuted, Reported, State};

impl<'a> Rules<'a> {
    /// The newest record of a step whose outcome came from findings.
    pub(super) fn last_review(&self) -> Option<&Record<'a>> {
        self.records.iter().rfind(|record| {
            let is_over =
                record.state == State::Closed && record.outcome != Some(Outcome::Withdrawn);
            record.is_step() && record.fail_at.is_some() && is_over
        })
    }

    /// The last word on a verdict: that of the newest refuter who read it, else its own.
    pub(super) fn as_refuted<'r>(&'r self, verdict: &'r Record<'a>) -> &'r Record<'a> {
        let sources = sources(verdict);
        let refutes = |it: &&Record| {
            it.id() > verdict.id()
                && it.kind == Kind::Job
                && it.has_verdict()
                && it.rests_on == sources
        };
        self.records
            .iter()
            .rfind(refutes)
            .filter(|_| verdict.edited_by.is_none())
            .unwrap_or(verdict)
    }

    pub(super) fn refute(&self, said: Judged, refuted: &[Refuted]) -> Judged {
        let review = self.last_review().filter(|review| {
            matches!(review.outcome, Some(Outcome::Pass | Outcome::Fail))
                && review.edited_by.is_none()
                && review.commit.as_ref().or(review.head.as_ref()) == said.marker.head.as_ref()
        });
        let Some(review) = review else {
            return said.error("There is no verdict on this commit whose findings could be struck. Run the review again.");
        };
        let mut marker = said.marker.clone();
        (marker.fail_at, marker.check) = (review.fail_at, review.check.clone());
        marker.rests_on = sources(review);
        let Some(mut kept) = self.kept(&marker) else {
            return said.error(
                "A record that the review rests on was edited or deleted. Run the review again.",
            );
        };
        // A fail that rested on no finding has nothing to strike.
        let is_bare = review.outcome == Some(Outcome::Fail)
            && review.findings.is_empty()
            && review.rests_on.is_empty();
        let (mut ids, mut reasons) = (Vec::new(), Vec::new());
        for Refuted { id, reason } in refuted {
            let named = id.parse::<FindingId>().ok();
            match kept.iter().position(|it| Some(&it.id) == named.as_ref() && !it.is_shadow()) {
                Some(place) => {
                    let id = kept.remove(place).id;
                    reasons.push(format!("⚪ ~~`{id}`~~ is struck\n{}", verdicts::quote(reason)));
                    ids.push(id);
                }
                None => reasons.push(format!(
                    "{} is no finding that stands, so it is not struck.",
                    wording::code(id)
                )),
            }
        }
        marker.struck = by_tag(&ids);
        let blocking = kept.iter().filter(|it| it.blocks).count();
        let opening = match is_bare {
            true => "The review failed with no finding to strike.".to_owned(),
            false => verdicts::opening(&marker, blocking),
        };
        let vetoes = kept
            .iter()
            .any(|it| it.blocks && it.is_shadow())
            .then(|| "A shadow seat's veto stands; only a person can dismiss it.".to_owned());
        let text = [opening]
            .into_iter()
            .chain(vetoes)
            .chain(self.quoted(&kept))
            .chain(reasons)
            .chain([said.text]);
        Judged {
            outcome: if blocking > 0 || is_bare { Reported::Fail } else { Reported::Pass },
            marker,
            text: Vec::from_iter(text).join("\n\n"),
            findings: Vec::new(),
        }
    }
}

/// The records that hold a verdict's findings.
fn sources(verdict: &Record) -> Vec<CommentId> {
    if verdict.rests_on.is_empty() { vec![verdict.id()] } else { verdict.rests_on.clone() }
}
