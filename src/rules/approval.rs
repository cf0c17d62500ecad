//! `/beltline approve` and `reject`: which gate they settle, and whether their author may settle it.

use super::commands::Asked;
use super::{Decision, Or, Position, Rules, wording};
use crate::card::{Comment, Granted, Kind, Marker, Outcome, Record, Route, State, clean};
use crate::config::{Condition, Worker};

impl<'a> Rules<'a> {
    /// The wait that the card is at, with the record that asks for it if there is one yet.
    fn present_wait(
        &self,
        position: Position<'a>,
    ) -> Or<Option<(&'a Condition, Option<&Record<'a>>)>> {
        let last = self.course(position).next_back();
        let Ok(first) = last.map_or(Ok(0), |last| self.step_after(last)) else { return Ok(None) };
        let waiting = last.filter(|last| last.state == State::Waiting);
        for step in position.station.steps().iter().skip(first) {
            let step = self.with_overrides(step)?;
            if waiting.is_some() || !self.is_skipped(&step, None)? {
                return Ok(if let Some(Worker::Wait(condition)) = step.worker() {
                    Some((condition, waiting))
                } else {
                    None
                });
            }
        }
        Ok(None)
    }

    pub(super) fn awaits_approval(&self, position: Option<Position<'a>>) -> Or<bool> {
        let wait = position.map(|position| self.present_wait(position)).transpose()?.flatten();
        Ok(self.asking().is_some() || wait.is_some_and(|(wait, _)| !wait.approvers().is_empty()))
    }

    /// `approve`, or with a reason `reject`.
    pub(super) fn settle_approval(
        &self,
        comment: &Comment,
        asked: Asked,
        position: Option<Position<'a>>,
        rejection: Option<&str>,
    ) -> Or<Decision> {
        let wait = position.map(|position| self.present_wait(position)).transpose()?.flatten();
        let (Some(position), Some((condition, asking))) =
            (position, wait.filter(|(condition, _)| !condition.approvers().is_empty()))
        else {
            return self.settle_text(comment, asked, position, rejection);
        };
        let (approvers, head, by) = (condition.approvers(), self.head()?, asked.by.name());
        // Before the gate has asked, the approver has seen what the last record shows.
        let shown = asking
            .or(self.course(position).next_back())
            .or(self.sender(position))
            .filter(|record| record.branch.is_none());
        let seen = shown.and_then(|record| record.commit.as_ref().or(record.head.as_ref()));
        // A comment from before the gate asked anew was about the commit before.
        let is_early = asking.is_some_and(|asking| {
            let asked_before = |other: &Record| {
                other.visit == asking.visit
                    && other.is_step()
                    && other.step == asking.step
                    && other.head != asking.head
            };
            comment.id < asking.id() && self.records.iter().any(asked_before)
        });
        let refusal = if !self.is_among(by, &approvers)? {
            format!("Only {} can settle this.", wording::approvers(&approvers))
        } else if asked.at < position.visit.at {
            format!(
                "The card has come to {} since your comment, so say it again if it still holds.",
                position.station.column()
            )
        } else if rejection.is_none() && (is_early || head.is_some() && seen != head) {
            "There are new commits since approval was asked for. Look at them, then approve again."
                .to_owned()
        } else {
            let marker =
                Some(Marker { head: head.cloned(), ..self.marker(Kind::Reply, "reply", position) });
            return Ok(match rejection {
                Some(why) => self.grant(
                    asked,
                    Granted::Reject,
                    marker,
                    clean(&format!("**{by}** rejected this. {why}")),
                ),
                None => self.grant(asked, Granted::Approve, marker, "Approved.".into()),
            });
        };
        Ok(self.reply(asked, refusal))
    }

    /// The same commands, for an outsider's issue.
    fn settle_text(
        &self,
        comment: &Comment,
        asked: Asked,
        position: Option<Position<'a>>,
        rejection: Option<&str>,
    ) -> Or<Decision> {
        if self.unapproved_hand()?.is_none() {
            return Ok(self.reply(asked, "Nothing on this card waits for approval.".into()));
        } else if let Some(why) = rejection {
            let (text, asking) = (
                clean(&format!("**{}** rejected the issue's text. {why}", asked.by.name())),
                self.asking(),
            );
            let Some(marker) = asking
                .map(|asking| asking.marker.clone())
                .or(position.map(|position| self.marker(Kind::Trust, "approval", position)))
            else {
                return Ok(self.reply(asked, text));
            };
            let marker = Marker {
                answers: vec![asked.key],
                ..marker.closed(Outcome::Fail, Some(Route::Stay), self.now)
            };
            return Ok(self.put(asking, wording::closed(self.card, marker, text.clone()), text));
        }
        let too_late = || {
            "The issue was edited after your comment. Read it again, then approve it again."
                .to_owned()
        };
        Ok(self
            .approve_text(comment, asked.key.clone())
            .unwrap_or_else(|| self.reply(asked, too_late())))
    }
}
