//! Applies a finished run's result: the commit, the pull request, then the closed record. Each write
//! is looked for before it is asked for, so a pass that stops anywhere can be taken up again.

use std::sync::Arc;

use super::{Advance, Commit, Decision, Need, Or, Rules, Wake, Write, breaker, log, wording};
use crate::card::{
    Checked, Fault, Kind, Marker, Missing, Outcome, PullStatus, Record, Refused, Reported, Route,
    Run, Stage, Tip, branch_of, clean, clean_line, fenced, refusal,
};
use crate::config::{PullState, Step};

const TRAILER: &str = "Beltline-Record";

/// What became of a result's writes.
#[derive(Default)]
struct Applied {
    commit: Option<String>,
    /// A write that was not made, which turns the outcome into an error.
    failure: Option<Refused>,
}

impl Applied {
    fn failed(message: String) -> Self {
        Self { commit: None, failure: Some(Refused { message, fault: None }) }
    }
}

impl<'a> Rules<'a> {
    pub(super) fn result_of(
        &self,
        record: &Record,
        run: &Run,
    ) -> Or<&'a Result<Arc<Checked>, Missing>> {
        self.card
            .facts
            .results
            .get(&run.attempt)
            .ok_or_else(|| Decision::read(Need::Result(record.id(), run.attempt)))
    }

    pub(super) fn apply(
        &self,
        record: &Record<'a>,
        step: &Step,
        run: &Run,
        conclusion: &str,
    ) -> Or<Decision> {
        let result = match self.result_of(record, run)? {
            Ok(result) => result,
            Err(missing) => return self.without_result(record, step, run, conclusion, missing),
        };
        let mut applied = self.commit(record, step, result)?;
        if result.outcome == Reported::Pass && applied.failure.is_none() {
            applied.failure = self.propose(record, step)?;
        }
        let failure = applied.failure.or_else(|| {
            self.refused(record, Stage::Parts, "The rest of the report could not be posted")
        });
        let cancelled = (conclusion == "cancelled" && result.outcome == Reported::Error)
            .then_some(Fault::Cancelled);
        let fault = failure.as_ref().map_or(cancelled.or(result.fault), |failure| failure.fault);
        let outcome = match (result.outcome, fault) {
            (_, Some(Fault::Edited)) => Outcome::Withdrawn,
            (_, Some(Fault::Unclaimed)) => Outcome::Lost,
            _ if failure.is_some() => Outcome::Error,
            (Reported::Pass, _) => Outcome::Pass,
            (Reported::Fail, _) => Outcome::Fail,
            (Reported::Blocked, _) => Outcome::Blocked,
            (Reported::Error, _) => Outcome::Error,
        };
        let marker = Marker {
            commit: applied.commit,
            usage: result.usage.clone(),
            fault,
            ..record.marker.clone()
        };
        let mut closed = wording::closed(
            self.card,
            self.close(marker, record, step, outcome)?,
            clean(&result.report),
        );
        // In the heading, so that the text, and where it is cut, does not depend on how the writes went.
        if let Some(failure) = failure {
            closed.heading += &format!("\n> {}", failure.message);
        }
        Ok(self.put(Some(record), closed, format!("{} ended: {}.", record.station, outcome.word())))
    }

    fn without_result(
        &self,
        record: &Record<'a>,
        step: &Step,
        run: &Run,
        conclusion: &str,
        missing: &Missing,
    ) -> Or<Decision> {
        let why = match &missing.flaw {
            Some(flaw) => format!("The run's result is not valid: {}", clean_line(flaw)),
            // A job that succeeded has uploaded one.
            None if conclusion == "success" && self.now < run.updated_at + self.settle => {
                return Ok(Decision::wait(
                    Wake::Soon(run.updated_at + self.settle),
                    "The run has ended, and GitHub does not show its result yet.",
                ));
            }
            None => format!("The run ended (`{conclusion}`) and left no result."),
        };
        let tail = Some(log::tail(&missing.log)).filter(|tail| !tail.is_empty());
        let tail = tail
            .map(|tail| format!("\n\nThe end of its log:\n\n{}", fenced(&tail)))
            .unwrap_or_default();
        let fault = match conclusion {
            "startup_failure" => Some(Fault::Workflow),
            "cancelled" => Some(Fault::Cancelled),
            "failure" if missing.flaw.is_none() => Some(Fault::Crashed),
            _ => None,
        };
        self.close_in_error(record, step, fault, why + &tail)
    }

    pub(super) fn close_in_error(
        &self,
        record: &Record,
        step: &Step,
        fault: Option<Fault>,
        text: String,
    ) -> Or<Decision> {
        let marker =
            self.close(Marker { fault, ..record.marker.clone() }, record, step, Outcome::Error)?;
        let reason = text.lines().next().unwrap_or_default().to_owned();
        Ok(self.put(Some(record), wording::closed(self.card, marker, text), reason))
    }

    /// Closes a run's marker, with the route that follows from its outcome.
    fn close(&self, marker: Marker, record: &Record, step: &Step, outcome: Outcome) -> Or<Marker> {
        let earlier = self.records.iter().rev().filter(|other| {
            other.id() < record.id() && other.visit == record.visit && other.route.is_some()
        });
        let in_a_row = earlier
            .take_while(|other| other.kind == Kind::Job && other.route == Some(Route::Retry));
        let errors = in_a_row
            .filter(|other| other.outcome == Some(Outcome::Error) && !breaker::is_shared(other))
            .count();
        let route = match outcome {
            Outcome::Lost | Outcome::Withdrawn => Route::Retry,
            Outcome::Error if marker.fault == Some(Fault::Cancelled) => {
                self.route(step, outcome)?
            }
            Outcome::Error if breaker::is_shared(&marker) || errors < step.retries() => {
                Route::Retry
            }
            _ => self.route(step, outcome)?,
        };
        Ok(marker.closed(outcome, Some(route), self.now))
    }

    fn refused(&self, record: &Record, stage: Stage, what: &str) -> Option<Refused> {
        let refused = self.card.facts.refused.get(&(record.id(), stage))?;
        Some(Refused {
            message: format!("{what}. {}", clean_line(&refused.message)),
            fault: refused.fault,
        })
    }

    fn commit(&self, record: &Record, step: &Step, result: &Arc<Checked>) -> Or<Applied> {
        let Some(parent) = record.head.clone().filter(|_| !result.files.is_empty()) else {
            return Ok(Applied::default());
        };
        let trailer = format!("{TRAILER}: {}", record.id());
        let made = |tip: Option<&Tip>| {
            tip?.history
                .iter()
                .find(|(_, message)| message.lines().any(|line| line == trailer))
                .map(|(commit, _)| commit.clone())
        };
        let (unmerged, branch) = (self.unmerged_tip()?, branch_of(self.card.number));
        let tip = self.tip(&branch)?;
        if let Some(commit) = made(tip) {
            return Ok(Applied { commit: Some(commit), failure: None });
        }
        let Some(scope) = step.commit() else {
            return Ok(Applied::failed("Nothing was committed: the result has changes, and this station lacks `may.commit`.".into()));
        };
        let refusals =
            result.files.iter().filter_map(|change| Some((change, refusal(&scope, change)?)));
        let refusals: Vec<String> = refusals
            .take(10)
            .map(|(change, why)| format!("{} {why}", wording::code(&change.path)))
            .collect();
        if !refusals.is_empty() {
            return Ok(Applied::failed(format!("Nothing was committed: {}.", refusals.join("; "))));
        }
        let (branch, advance) = match tip {
            None => (branch, Advance::Create),
            Some(tip) if tip.commit == parent => (branch, Advance::FastForward),
            Some(_) if unmerged.is_none() => (branch, Advance::Restart),
            // Someone pushed during the run. Their commits stand, and the run's work is kept beside them.
            Some(_) => {
                let aside = format!("beltline/kept-{}", record.id());
                if self.tip(&aside)?.is_some() {
                    return Ok(Applied::failed(format!(
                        "Someone pushed to `{branch}` during the run, so its changes are on `{aside}` instead."
                    )));
                }
                (aside, Advance::Create)
            }
        };
        if let Some(failure) =
            self.refused(record, Stage::Commit, "The changes could not be committed")
        {
            return Ok(Applied { commit: None, failure: Some(failure) });
        }
        let message = format!("{}\n\n{trailer}", wording::commit_message(self.card, record));
        let reason = format!("The run's changes go on {branch}.");
        Err(Decision::write(
            Write::Commit(Commit {
                record: record.id(),
                result: result.clone(),
                message,
                parent,
                branch,
                advance,
            }),
            reason,
        ))
    }

    /// Brings the pull request to the state that the step asks for. Returns why not, if that was refused.
    pub(super) fn propose(&self, record: &Record, step: &Step) -> Or<Option<Refused>> {
        let Some(state) = step.pr() else { return Ok(None) };
        let (draft, pulls) = (state == PullState::Draft, self.pulls()?);
        let (write, reason) = match pulls.iter().find(|pull| pull.state == PullStatus::Open) {
            Some(pull) if pull.draft == draft => return Ok(None),
            Some(pull) => {
                let reason = format!(
                    "#{} becomes {}.",
                    pull.number,
                    if draft { "a draft" } else { "ready for review" }
                );
                (Write::SetDraft { record: record.id(), pull: pull.id.clone(), draft }, reason)
            }
            None => {
                // One that was opened for this very work and closed since is a person's answer to it.
                let Some(tip) = self.unmerged_tip()? else { return Ok(None) };
                if pulls.iter().any(|pull| {
                    pull.head == tip.commit && pull.created_at > record.comment.created_at
                }) {
                    return Ok(None);
                }
                let pull = wording::pull(self.card, record, &self.card.default_branch, draft);
                (
                    Write::OpenPull { record: record.id(), pull },
                    "The card's branch gets a pull request.".to_owned(),
                )
            }
        };
        match self.refused(record, Stage::Pull, "The pull request could not be opened or changed") {
            None => Err(Decision::write(write, reason)),
            refused => Ok(refused),
        }
    }
}
