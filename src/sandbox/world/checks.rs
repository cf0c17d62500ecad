//! Check runs, which Apps and Actions jobs report, and how they and the statuses leave a commit.
//! Nothing is overwritten: a newer report of the same name supersedes an older one, which stays.

use std::collections::BTreeSet;

use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ACTIONS_BOT, ADMIN, APP_SLUG, Caller, CommitStatus, Conclusion, Error, Event, JobId, Level,
    RepoId, Result, RunId, RunStatus, Scope, State, World, check_length, check_present, find,
    find_mut,
};

const MOST_OUTPUT_CHARACTERS: usize = 65_535;

/// A job and its check run have one id.
pub type CheckRunId = JobId;

/// The App behind a check run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reporter {
    App,
    Actions(RunId),
    /// Some other CI service.
    Other,
}

#[derive(Clone, Debug)]
pub struct CheckRun {
    pub id: CheckRunId,
    pub repo: RepoId,
    pub commit: Oid,
    pub reporter: Reporter,
    pub name: String,
    pub status: RunStatus,
    pub conclusion: Option<Conclusion>,
    pub details_url: Option<String>,
    pub external_id: String,
    pub output: Option<CheckOutput>,
    pub started_at: Timestamp,
    pub completed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct CheckOutput {
    pub title: String,
    pub summary: String,
    pub text: Option<String>,
}

/// What to set in a check run. A conclusion completes it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct CheckReport {
    pub name: Option<String>,
    pub status: Option<RunStatus>,
    pub conclusion: Option<Conclusion>,
    pub details_url: Option<String>,
    pub external_id: Option<String>,
    pub output: Option<CheckOutput>,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Success,
    Pending,
    Error,
    Failure,
}

/// A check run or a status, as branch protection and the rollup see them.
#[derive(Clone, Copy, Debug)]
pub enum Check<'w> {
    Run(&'w CheckRun),
    Status(&'w CommitStatus),
}

impl<'w> Check<'w> {
    pub fn name(self) -> &'w str {
        match self {
            Self::Run(run) => &run.name,
            Self::Status(status) => &status.context,
        }
    }

    /// A skipped or neutral check run counts as a success.
    pub fn state(self) -> CheckState {
        match self {
            Self::Status(status) => status.state,
            Self::Run(run) => match run.conclusion {
                None => CheckState::Pending,
                Some(Conclusion::Success | Conclusion::Skipped | Conclusion::Neutral) => {
                    CheckState::Success
                }
                Some(_) => CheckState::Failure,
            },
        }
    }
}

impl Reporter {
    pub fn slug(self) -> &'static str {
        match self {
            Self::App => APP_SLUG,
            Self::Actions(_) => "github-actions",
            Self::Other => "other-ci",
        }
    }
}

impl State {
    /// Oldest first, superseded ones too.
    pub fn check_runs_on(
        &self,
        repo: RepoId,
        commit: Oid,
    ) -> impl DoubleEndedIterator<Item = &CheckRun> {
        self.check_runs.values().filter(move |it| it.repo == repo && it.commit == commit)
    }

    /// The newest check run of each name in each suite, oldest first. Every workflow run is a suite.
    pub fn latest_check_runs_on(&self, repo: RepoId, commit: Oid) -> Vec<&CheckRun> {
        newest(self.check_runs_on(repo, commit), |run| (run.reporter, &run.name))
    }

    /// The checks that count on a commit: the newest of each name from each App, workflow and event.
    pub fn checks_on(&self, repo: RepoId, commit: Oid) -> Vec<Check<'_>> {
        let runs = newest(self.check_runs_on(repo, commit), |check| {
            let source = self.run_behind(check).map(|run| (run.workflow, run.trigger.event));
            (check.reporter.slug(), source, &check.name)
        });
        let statuses = self.latest_statuses_on(repo, commit).into_iter().map(Check::Status);
        runs.into_iter().map(Check::Run).chain(statuses).collect()
    }

    pub fn run_behind(&self, check: &CheckRun) -> Option<&super::Run> {
        match check.reporter {
            Reporter::Actions(run) => self.runs.get(&run),
            _ => None,
        }
    }

    pub(super) fn known_commit(&self, repo: RepoId, commit: Oid) -> Result<()> {
        let found = find(&self.repos, repo)?.git.find_commit(commit).map(drop);
        found.map_err(|_| Error::invalid(format!("No commit found for SHA: {commit}")))
    }

    fn allow_checking(&self, caller: Caller, repo: RepoId) -> Result<()> {
        self.allow(caller, repo, Scope::Checks, Level::Write)?;
        match caller {
            Caller::Installation(_) => Ok(()),
            _ => Err(Error::forbidden("You must authenticate via a GitHub App.")),
        }
    }
}

pub(super) fn newest<'w, T, K: Ord>(
    all: impl DoubleEndedIterator<Item = &'w T>,
    key: impl Fn(&'w T) -> K,
) -> Vec<&'w T> {
    let mut seen = BTreeSet::new();
    let mut kept: Vec<_> = all.rev().filter(|it| seen.insert(key(it))).collect();
    kept.reverse();
    kept
}

impl CheckReport {
    /// In progress while `conclusion` is `None`.
    pub fn of(name: &str, conclusion: Option<Conclusion>) -> Self {
        let status = Some(RunStatus::InProgress);
        Self { name: Some(name.into()), status, conclusion, ..Self::default() }
    }

    fn check(&self) -> Result<()> {
        let ends = self.status == Some(RunStatus::Completed) || self.completed_at.is_some();
        if ends && self.conclusion.is_none() {
            return Err(Error::invalid("Invalid request.\n\n\"conclusion\" wasn't supplied."));
        }
        if self.conclusion == Some(Conclusion::StartupFailure) {
            return Err(Error::invalid("Invalid request.\n\nstartup_failure is no conclusion."));
        }
        self.name.iter().try_for_each(|name| check_present("CheckRun", "name", name))?;
        let Some(output) = &self.output else { return Ok(()) };
        check_length("CheckRun", "summary", &output.summary, MOST_OUTPUT_CHARACTERS)?;
        let text = output.text.as_deref().unwrap_or_default();
        check_length("CheckRun", "text", text, MOST_OUTPUT_CHARACTERS)
    }

    fn apply(self, check: &mut CheckRun, now: Timestamp) {
        if self.conclusion.is_some() || self.status.is_some() {
            check.conclusion = self.conclusion;
            check.status =
                self.status.filter(|_| self.conclusion.is_none()).unwrap_or(RunStatus::Completed);
            check.completed_at = self.conclusion.map(|_| self.completed_at.unwrap_or(now));
        }
        check.started_at = self.started_at.unwrap_or(check.started_at);
        check.details_url = self.details_url.or(check.details_url.take());
        check.output = self.output.or(check.output.take());
        if let Some(name) = self.name {
            check.name = name;
        }
        if let Some(external_id) = self.external_id {
            check.external_id = external_id;
        }
    }
}

impl World {
    /// Only an App may report a check run.
    pub fn create_check_run(
        &mut self,
        caller: Caller,
        repo: RepoId,
        commit: Oid,
        report: CheckReport,
    ) -> Result<CheckRunId> {
        self.allow_checking(caller, repo)?;
        self.open_check_run(Reporter::App, repo, commit, report)
    }

    /// An App changes only its own check runs.
    pub fn update_check_run(
        &mut self,
        caller: Caller,
        id: CheckRunId,
        report: CheckReport,
    ) -> Result<()> {
        let check = find(&self.check_runs, id)?;
        self.allow_checking(caller, check.repo)?;
        if check.reporter != Reporter::App {
            return Err(Error::forbidden(
                "Invalid app_id - check run can only be modified by the GitHub App that created it.",
            ));
        }
        report.check()?;
        self.revise_check_run(id, report)
    }

    /// Reports as some other CI service would: in its unfinished check run of that name, or else in a new one.
    pub fn report_check(
        &mut self,
        repo: RepoId,
        commit: Oid,
        report: CheckReport,
    ) -> Result<CheckRunId> {
        let unfinished = self.check_runs_on(repo, commit).rfind(|it| {
            it.reporter == Reporter::Other
                && it.conclusion.is_none()
                && Some(&it.name) == report.name.as_ref()
        });
        match unfinished.map(|check| check.id) {
            Some(id) => {
                report.check().and_then(|()| self.revise_check_run(id, report)).map(|()| id)
            }
            None => self.open_check_run(Reporter::Other, repo, commit, report),
        }
    }

    fn open_check_run(
        &mut self,
        reporter: Reporter,
        repo: RepoId,
        commit: Oid,
        report: CheckReport,
    ) -> Result<CheckRunId> {
        check_present("CheckRun", "name", report.name.as_deref().unwrap_or_default())?;
        report.check()?;
        self.known_commit(repo, commit)?;
        let id = self.new_id();
        self.register_check_run(id, reporter, repo, commit, report);
        Ok(id)
    }

    pub(super) fn register_check_run(
        &mut self,
        id: CheckRunId,
        reporter: Reporter,
        repo: RepoId,
        commit: Oid,
        report: CheckReport,
    ) {
        let mut check = CheckRun {
            id,
            repo,
            commit,
            reporter,
            name: String::new(),
            status: RunStatus::Queued,
            conclusion: None,
            details_url: None,
            external_id: String::new(),
            output: None,
            started_at: self.now(),
            completed_at: None,
        };
        report.apply(&mut check, self.now());
        let completed = check.conclusion.is_some();
        self.state.check_runs.insert(id, check);
        self.announce_check(id, "created");
        if completed {
            self.announce_check(id, "completed");
        }
    }

    pub(super) fn revise_check_run(&mut self, id: CheckRunId, report: CheckReport) -> Result<()> {
        let (now, completes) = (self.now(), report.conclusion.is_some());
        report.apply(find_mut(&mut self.state.check_runs, id)?, now);
        if completes {
            self.announce_check(id, "completed")
        } else {
            self.changed()
        }
        Ok(())
    }

    fn announce_check(&mut self, check: CheckRunId, action: &'static str) {
        let sender = match self.check_runs[&check].reporter {
            Reporter::App => Caller::App,
            Reporter::Actions(_) => Caller::User(ACTIONS_BOT),
            Reporter::Other => ADMIN,
        };
        self.emit(sender, Event::CheckRun { action, check });
    }
}
