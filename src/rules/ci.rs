//! `ci`: the verdict of the checks on the head commit. Silence is never green.

use std::collections::BTreeMap;

use super::condition::{Pending, Standing};
use super::{Decision, Need, Or, Rules, wording};
use crate::card::{Check, CheckState, Checks, CiRun, Log, PullStatus, clean, clean_line, fenced};
use crate::config::{Form, Station};

/// Each log costs a request, and the first few failures are enough to go on.
const MAX_LOGS: usize = 3;
const MAX_NAMED: usize = 20;

impl<'a> Rules<'a> {
    pub(super) fn judge_ci<G>(
        &self,
        ci: &Form<G, Vec<String>>,
        station: Station<'a>,
    ) -> Or<Standing> {
        let Some(head) = self.head()? else {
            let remedy = format!(
                "Nothing has been committed to `{}`, so no run happened. Push to it, or drag the card back.",
                self.card.branch()
            );
            return Ok(Standing::Pending(Pending {
                awaits: "a commit to check".into(),
                remedy,
                tell: true,
                ..Pending::default()
            }));
        };
        let pull = self.pull()?.filter(|pull| pull.state == PullStatus::Open && pull.head == *head);
        if pull.is_some_and(|pull| pull.conflicts == Some(true)) {
            return self.conflict(head, self.base(station)?);
        }
        let checks = self
            .card
            .facts
            .checks
            .get(head)
            .ok_or_else(|| Decision::read(Need::Checks(head.clone())))?;
        let (mut runs, mut reports) = current(checks);
        let names = if let Form::Long(names) = ci { names.as_slice() } else { &[] };
        let is_named = |check: &Check, name: &str| is_called(check, name, &checks.runs);
        if names.is_empty() {
            // A panel has routes of its own.
            let is_panels =
                |check: &Check| self.all.iter().any(|it| it.check.as_ref() == Some(&check.name));
            reports.retain(|check| !check.is_own || !is_panels(check));
        } else {
            let is_wanted = |check: &Check| names.iter().any(|name| is_named(check, name));
            // A job is also skipped when one that it needs has failed, so then its whole run counts.
            let skipped = reports
                .iter()
                .filter(|check| is_wanted(check) && check.state == CheckState::Skipped);
            let doubted: Vec<Option<u64>> =
                skipped.map(|check| check.run).filter(Option::is_some).collect();
            reports.retain(|check| {
                is_wanted(check) || doubted.contains(&check.run) && failure(&check.state).is_some()
            });
            runs.retain(|run| {
                let id = Some(run.attempt.id);
                let is_rerun =
                    run.attempt.attempt > 1 && reports.iter().any(|check| check.run == id);
                run.state == CheckState::Pending && (is_rerun || doubted.contains(&id))
            });
        }
        if let Some(red) = self.red(head, &reports, &runs)? {
            return Ok(Standing::Refused(red.into()));
        }

        let missing =
            names.iter().filter(|name| !reports.iter().any(|check| is_named(check, name)));
        let unfinished = reports
            .iter()
            .filter(|check| check.state == CheckState::Pending)
            .map(|check| &check.name);
        let mut awaited: Vec<&String> = unfinished.chain(missing).collect();
        let has_reported = !awaited.is_empty() && !reports.is_empty();
        if awaited.is_empty() {
            awaited.extend(
                runs.iter().filter(|run| run.state == CheckState::Pending).map(|run| &run.name),
            );
        }
        let passed: Vec<&&Check> = reports
            .iter()
            .filter(|check| check.state == CheckState::Passed && !check.is_own)
            .collect();
        // A slower check may have yet to register, and one workflow can start the next.
        let quiet_at = reports
            .iter()
            .filter_map(|check| check.ended)
            .max()
            .filter(|_| names.is_empty())
            .map(|ended| ended + self.settle);
        let pending = |awaits: String, remedy: &str, until| {
            Ok(Standing::Pending(Pending {
                awaits,
                remedy: remedy.to_owned(),
                tell: false,
                on_checks: true,
                until,
            }))
        };
        if passed.is_empty()
            && !has_reported
            && runs.iter().all(|run| run.state != CheckState::Pending)
        {
            let remedy = "So far no run happened: check that a workflow runs for this branch or its pull request, and for drafts if it is one.";
            let soon =
                pull.filter(|pull| pull.conflicts.is_none()).map(|_| self.now + self.settle / 4);
            pending(format!("CI to report on `{head:.7}`"), remedy, soon)
        } else if !awaited.is_empty() {
            pending(
                format!("{} on `{head:.7}`", listed(awaited)),
                "",
                (!has_reported).then(|| self.now + self.settle),
            )
        } else if let Some(quiet_at) = quiet_at.filter(|quiet_at| self.now < *quiet_at) {
            pending(format!("any slower check to register on `{head:.7}`"), "", Some(quiet_at))
        } else {
            Ok(Standing::Holds(
                format!(
                    "CI is green on `{head:.7}`: {}.",
                    listed(passed.iter().map(|check| &check.name))
                )
                .into(),
            ))
        }
    }

    /// What failed, and why.
    fn red(&self, head: &str, reports: &[&Check], runs: &[&CiRun]) -> Or<Option<String>> {
        let mut failed: Vec<(&Check, &str)> =
            reports.iter().filter_map(|check| Some((*check, failure(&check.state)?))).collect();
        // When one job of a matrix fails, the others are cancelled.
        failed.sort_by_key(|(_, how)| *how == "cancelled");
        let mut parts = Vec::new();
        for (index, (check, how)) in failed.iter().enumerate().take(MAX_NAMED) {
            let link = check
                .url
                .as_ref()
                .and_then(|url| url::Url::parse(url).ok())
                .filter(|url| url.scheme().starts_with("http"));
            parts.push(format!(
                "**{}**: {how}{}",
                clean_line(&check.name),
                link.map(|url| format!(" ([details](<{url}>))")).unwrap_or_default()
            ));
            let error = match check.job.filter(|_| index < MAX_LOGS && *how != "cancelled") {
                Some(job) => &self.first_error(Log::Job(job))?.1,
                None => &check.summary,
            };
            parts.extend(
                Some(error.trim())
                    .filter(|error| !error.is_empty())
                    .map(|error| fenced(&error.chars().take(6_000).collect::<String>())),
            );
        }
        // A workflow that cannot start has no job to fail.
        let silent = runs
            .iter()
            .filter(|run| !reports.iter().any(|check| check.run == Some(run.attempt.id)));
        let silent = silent.filter_map(|run| {
            Some(format!(
                "**{}**: {} ([details]({}))",
                clean_line(&run.name),
                failure(&run.state)?,
                wording::run_url(self.card, run.attempt)
            ))
        });
        parts.extend(silent.take(MAX_NAMED));
        Ok((!parts.is_empty())
            .then(|| clean(&format!("CI is red on `{head:.7}`.\n\n{}", parts.join("\n\n")))))
    }

    pub(super) fn first_error(&self, log: Log) -> Or<&'a (String, String)> {
        self.card.facts.errors.get(&log).ok_or_else(|| Decision::read(Need::FirstError(log)))
    }
}

fn failure(state: &CheckState) -> Option<&str> {
    if let CheckState::Failed(how) = state { Some(how) } else { None }
}

/// The newest run of each workflow, and the newest attempt of each check.
fn current(checks: &Checks) -> (Vec<&CiRun>, Vec<&Check>) {
    let mut newest = BTreeMap::<&str, &CiRun>::new();
    for run in &checks.runs {
        newest
            .entry(&run.kind)
            .and_modify(|kept| *kept = std::cmp::max_by_key(*kept, run, |run| run.attempt))
            .or_insert(run);
    }
    let by_id: BTreeMap<u64, &CiRun> =
        checks.runs.iter().map(|run| (run.attempt.id, run)).collect();
    let mut reports = BTreeMap::new();
    for check in &checks.reports {
        let run = check.run.and_then(|id| by_id.get(&id));
        let is_superseded = run.is_some_and(|run| {
            let is_rerun = run.state == CheckState::Pending
                && run.attempt.attempt > 1
                && check.ended.is_some_and(|ended| ended <= run.started);
            run.is_station
                || newest[run.kind.as_str()].attempt != run.attempt
                || is_rerun && failure(&check.state).is_some()
        });
        if !is_superseded {
            reports.insert((&check.name, &check.source, check.run), check);
        }
    }
    (newest.into_values().filter(|run| !run.is_station).collect(), reports.into_values().collect())
}

/// A name means a job, all the jobs of its matrix, or a job as `workflow / job`.
fn is_called(check: &Check, name: &str, runs: &[CiRun]) -> bool {
    let (own, name) = (check.name.to_lowercase(), name.trim().to_lowercase());
    let workflow = runs
        .iter()
        .find(|run| Some(run.attempt.id) == check.run)
        .map(|run| format!("{} / {own}", run.name.to_lowercase()));
    [own].into_iter().chain(workflow).any(|own| {
        own.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
    })
}

fn listed<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| wording::code(name)).collect();
    let more = names
        .len()
        .checked_sub(MAX_NAMED)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"));
    names[..names.len().min(MAX_NAMED)].join(", ") + &more.unwrap_or_default()
}
