//! The trial: one card through real Actions, with a script that only prints a line. Its issue is on no
//! board, is closed from the start, and has a marker that tells a running App to leave it alone.

use std::pin::{Pin, pin};

use jiff::SignedDuration;

use super::{Check, Doctor, Examined, Finding, Outcome, Reached, on, steps};
use crate::card::{
    self, Attempt, CommentId, Draft, Fault, Kind, Marker, Order, OrderedWorker, Reported, Run,
    RunResult, RunStatus, State, issue_hash,
};
use crate::clock::Clock;
use crate::config::{Closes, Factory, Step, Worker};
use crate::github::{self, Error, Repo, WORKFLOW};
use crate::rules::{first_error, remedy};

const TITLE: &str = "Beltline doctor: a trial run";
const TEXT: &str = "`beltline doctor --live` filed and closed this issue to try the station workflow. \
    Its run uses no model and commits nothing.";
const NAME: &str = "doctor";
const LOOK_EVERY: SignedDuration = SignedDuration::from_secs(1);
const REPORT_CHARS: usize = 2_000;

struct Trial<'a> {
    reached: &'a Reached,
    clock: Clock,
    progress: &'a (dyn Fn(&str) + Sync),
    marker: Marker,
    /// What has been made so far, for tidying up.
    record: Option<CommentId>,
    is_running: bool,
}

impl Doctor {
    /// Adds the check `live`. Once `interrupted` ends, or after `patience`, it stops waiting and tidies up.
    pub async fn try_live(
        &self,
        examined: &mut Examined,
        patience: SignedDuration,
        progress: &(dyn Fn(&str) + Sync),
        interrupted: impl Future<Output = ()>,
    ) {
        let stop = pin!(async {
            tokio::select! {
                () = interrupted => Finding::fault(
                    "live-interrupted",
                    "The trial was interrupted.",
                    "Run `beltline doctor --live` again.",
                ),
                () = self.clock.sleep_until(self.clock.now() + patience) => Finding::fault(
                    "live-timeout",
                    format!("The run did not end within {patience:#}."),
                    "See that a runner with the station's `runs-on` labels is online and that the account has Actions minutes, or raise --wait.",
                ),
            }
        });
        let outcome = async {
            let (reached, factory) = on(examined.ready.as_ref().ok_or("factory"))?;
            let marker = Marker {
                state: State::Open,
                station: NAME.into(),
                ..Marker::new(Kind::Trial, NAME, self.clock.now())
            };
            let clock = self.clock;
            let mut trial =
                Trial { reached, clock, progress, marker, record: None, is_running: false };
            let outcome = trial.run(factory, stop).await;
            let untidy = trial.tidy(&outcome).await.err().map(|error| {
                Finding::fault(
                    "live-untidy",
                    format!("The trial could not be tidied away: {error}."),
                    format!("Close the issue \"{TITLE}\" and cancel its run, if they are open."),
                )
            });
            let (note, findings) = outcome.unwrap_or_else(|it| (String::new(), vec![it]));
            Ok((note, findings.into_iter().chain(untidy).collect()))
        };
        let check = Check::new("live", outcome.await);
        examined.report.checks.push(check);
    }
}

impl Trial<'_> {
    fn repo(&self) -> &Repo {
        &self.reached.repo
    }

    /// Only waits are cut short by `stop`: a write that was dropped halfway could not be tidied away.
    async fn run(
        &mut self,
        factory: &Factory,
        mut stop: Pin<&mut impl Future<Output = Finding>>,
    ) -> Outcome {
        let Reached { repo, switches } = self.reached;
        let branch = &switches.default_branch;
        (self.progress)("Filing the trial's issue");
        let head = repo.branch(branch).await.map_err(failed)?;
        let head = head.ok_or_else(|| failed(Error::Unusable(format!("{branch} is gone"))))?;
        let body = format!("{}\n\n{TEXT}", self.marker.write());
        let issue = repo.open_issue(TITLE, &body).await.map_err(failed)?;
        repo.close_issue(issue, Closes::NotPlanned).await.map_err(failed)?;
        let record = repo.comment(issue, &self.record("Running")).await.map_err(failed)?;
        self.record = Some(record.id);

        (self.progress)("Starting the workflow");
        let said = format!("The trial of record {} ran.", record.id);
        let order = Order {
            record: record.id.to_string(),
            group: format!("beltline-{issue}-{NAME}"),
            app: repo.bot.id,
            issue,
            issue_hash: issue_hash(TITLE, &body),
            branch: branch.clone(),
            base: branch.clone(),
            head: head.commit,
            ..order(factory, format!("echo '{said}'"))
        };
        let id = match repo.dispatch(branch, &order).await {
            Ok(Some(id)) => id,
            // The run may exist all the same.
            Ok(None) | Err(Error::Unclear(_)) => {
                let since = record.created_at - SignedDuration::from_mins(1);
                let find = async || {
                    let runs = repo.own_runs(WORKFLOW, since).await?;
                    Ok(runs
                        .iter()
                        .find(|run| run.record() == Some(record.id))
                        .map(|it| it.attempt.id))
                };
                self.until(stop.as_mut(), find).await?
            }
            Err(error) => {
                let fault = error.fault(card::Stage::Dispatch).unwrap_or(Fault::Workflow);
                let problem = format!("The workflow could not be started: {error}.");
                return Err(Finding::fault("live-not-started", problem, remedy(fault)));
            }
        };
        let attempt = Attempt { id, attempt: 1 };
        (self.marker.run, self.is_running) = (Some(attempt), true);
        repo.edit_comment(record.id, &self.record("Running")).await.map_err(failed)?;

        let address = format!("{}/actions/runs/{id}", switches.html_url);
        (self.progress)(&format!("Waiting for a runner: {address}"));
        let started =
            async || Ok(repo.run(attempt).await?.filter(|it| it.status != RunStatus::Queued));
        self.until(stop.as_mut(), started).await?;
        (self.progress)(&format!("The job is running: {address}"));
        let ended = async || Ok(repo.run(attempt).await?.filter(Run::is_completed));
        let run = self.until(stop.as_mut(), ended).await?;
        self.is_running = false;

        (self.progress)("Reading the result");
        self.judge(&run, record.id, &said, &address).await?;
        let isolation = if order.isolate { "isolated" } else { "not isolated" };
        Ok((
            format!("a card ran on {}, {isolation}: {address}", order.runs_on.join(", ")),
            Vec::new(),
        ))
    }

    async fn judge(
        &self,
        run: &Run,
        record: CommentId,
        said: &str,
        address: &str,
    ) -> Result<(), Finding> {
        let Some(bytes) = self.repo().result(run.attempt).await.map_err(failed)? else {
            let (_, log) = self.repo().run_log(run.attempt).await.unwrap_or_default();
            let problem = format!("The run left no result: {address}\n{}", first_error(&log));
            return Err(Finding::fault("live-no-result", problem.trim(), remedy(Fault::Crashed)));
        };
        let result = RunResult::parse(&bytes).map_err(|why| {
            let fix = "Run `beltline sync`, so that the action is of this release.";
            Finding::fault("live-bad-result", format!("The result is refused: {why}."), fix)
        })?;
        if result.outcome != Reported::Pass || !result.report.contains(said) {
            let report: String = result.report.chars().take(REPORT_CHARS).collect();
            let name = match result.fault {
                Some(Fault::Isolation) => "live-no-isolation",
                _ => "live-failed",
            };
            let fix = result.fault.map_or("Read the run's log.", remedy);
            return Err(Finding::fault(
                name,
                format!("The trial failed: {address}\n{report}"),
                fix,
            ));
        }
        if run.record() != Some(record) {
            let problem = "The run's name does not give its record, so the App could lose a run.";
            return Err(Finding::fault("live-run-name", problem, "Run `beltline sync`."));
        }
        Ok(())
    }

    /// Asks until there is an answer. GitHub's passing troubles are waited out.
    async fn until<T>(
        &self,
        stop: Pin<&mut impl Future<Output = Finding>>,
        look: impl AsyncFn() -> github::Result<Option<T>>,
    ) -> Result<T, Finding> {
        let looking = async {
            loop {
                match look().await {
                    Ok(Some(found)) => return Ok(found),
                    Ok(None) | Err(Error::Unclear(_) | Error::Limited { .. }) => {}
                    Err(error) => return Err(failed(error)),
                }
                self.clock.sleep_until(self.clock.now() + LOOK_EVERY).await;
            }
        };
        tokio::select! {
            biased;
            finding = stop => Err(finding),
            found = looking => found,
        }
    }

    /// Tries each step whatever became of the others. A closed record also turns away a run that was never found.
    async fn tidy(&mut self, outcome: &Outcome) -> github::Result<()> {
        (self.progress)("Tidying up");
        let verdict = match outcome {
            Ok(_) => card::Outcome::Pass,
            Err(_) if self.is_running => card::Outcome::Withdrawn,
            Err(_) => card::Outcome::Error,
        };
        self.marker = self.marker.clone().closed(verdict, None, self.clock.now());
        let repo = self.repo();
        let cancel = async {
            let Some(run) = self.marker.run.filter(|_| self.is_running) else { return Ok(()) };
            repo.cancel(run.id).await
        };
        let close_record = async {
            let Some(id) = self.record else { return Ok(()) };
            repo.edit_comment(id, &self.record(verdict.word())).await.map(drop)
        };
        // Found by its marker, since GitHub may have filed one without saying so.
        let close_issues = async {
            for issue in repo.own_issues().await? {
                if issue.body.as_deref().is_some_and(Marker::is_trial) {
                    repo.close_issue(issue.number, Closes::NotPlanned).await?;
                }
            }
            Ok(())
        };
        let (cancelled, recorded, closed) = tokio::join!(cancel, close_record, close_issues);
        cancelled.and(recorded).and(closed)
    }

    fn record(&self, state: &str) -> String {
        let heading = format!("### `{NAME}`: {}", state.to_lowercase());
        Draft { marker: self.marker.clone(), heading, text: String::new() }.body()
    }
}

fn failed(error: Error) -> Finding {
    let fix = "Mend any other finding, then run `beltline doctor --live` again.";
    Finding::fault("live-failed", format!("The trial could not go on: {error}."), fix)
}

/// An order for `script` that has only the runner and the isolation of one of the factory's steps: one
/// in the default job if there is any, and an isolated one if there is any.
fn order(factory: &Factory, script: String) -> Order {
    let jobs = steps(factory).filter(|step| step.worker().is_some_and(Worker::is_job));
    let like = jobs.min_by_key(|step| (step.job().is_some(), !step.is_isolated()));
    Order {
        v: Order::VERSION,
        runs_on: like.as_ref().map_or_else(|| vec!["ubuntu-latest".into()], Step::runs_on),
        job: like.as_ref().and_then(Step::job).map(ToString::to_string),
        isolate: like.as_ref().is_none_or(Step::is_isolated),
        minutes: 30,
        seconds: 60,
        station: NAME.into(),
        tag: NAME.into(),
        worker: OrderedWorker::Script { run: script },
        // A script reports no cost, and a job with no budget left would not start.
        usd_left: 1.0,
        ..Order::default()
    }
}
