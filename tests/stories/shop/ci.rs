//! What CI does, played by the story: some other service's checks, and the repository's own workflows.

use beltline::sandbox::world::{
    CheckOutput, CheckReport, CheckState, Conclusion, IssueId, RunId, RunStatus, WRITER,
};
use git2::Oid;

use super::Shop;

/// A workflow that gives every pull request a run for [`Shop::play_ci`].
const WORKFLOW: &str = "
name: CI
on: [pull_request, merge_group]
jobs: { test: { runs-on: ubuntu-latest, steps: [run: 'true'] } }
";

/// A job's name, its conclusion and its log.
pub type Played<'a> = (&'a str, Conclusion, &'a str);

impl Shop {
    /// From now on each push to a pull request queues a run.
    pub async fn add_ci(&self) {
        self.push("main", ".github/workflows/ci.yml", WORKFLOW).await;
    }

    /// The tip of the card's branch.
    pub fn head(&self, card: IssueId) -> Oid {
        let branch = self.branch(card);
        self.world().repos[&self.repo].branch(&branch).expect("the card's branch")
    }

    /// Another service reports a check run on the card's head; `None` leaves it in progress.
    pub async fn check(
        &self,
        card: IssueId,
        name: &str,
        conclusion: impl Into<Option<Conclusion>>,
    ) {
        self.check_with(card, CheckReport::of(name, conclusion.into())).await;
    }

    /// Another service reports a failure, with what it has to say of it.
    pub async fn fail_check(&self, card: IssueId, name: &str, title: &str, summary: &str) {
        let output = Some(CheckOutput { title: title.into(), summary: summary.into(), text: None });
        let failure = CheckReport::of(name, Some(Conclusion::Failure));
        self.check_with(card, CheckReport { output, ..failure }).await;
    }

    async fn check_with(&self, card: IssueId, report: CheckReport) {
        let head = self.head(card);
        self.world().report_check(self.repo, head, report).unwrap();
        self.settle().await;
    }

    /// Another service sets a commit status on the card's head.
    pub async fn status(&self, card: IssueId, context: &str, state: CheckState) {
        let head = self.head(card);
        self.world().report_status(self.repo, head, context, state).unwrap();
        self.settle().await;
    }

    /// The newest run that an event caused on the card's head.
    pub fn ci_run(&self, card: IssueId) -> RunId {
        let (head, world) = (self.head(card), self.world());
        let mut caused = world.runs.values().filter(|run| run.trigger.event != "workflow_dispatch");
        caused.rfind(|run| run.sha == head).expect("a CI run on the card's head").id
    }

    /// Plays jobs of any run, and leaves the run in progress.
    pub async fn play_jobs(&self, run: RunId, jobs: &[Played<'_>]) {
        self.add_jobs(run, jobs);
        self.settle().await;
    }

    /// Plays the last jobs of any run, which fails if one of its jobs did.
    pub async fn play_run(&self, run: RunId, jobs: &[Played<'_>]) {
        self.add_jobs(run, jobs);
        {
            let mut world = self.world();
            let all = &world.runs[&run].latest().jobs;
            let mut ends = all.iter().filter_map(|job| world.jobs[job].conclusion);
            let bad = ends.find(|end| !matches!(end, Conclusion::Success | Conclusion::Skipped));
            world.finish_run(run, bad.unwrap_or(Conclusion::Success)).unwrap();
        }
        self.settle().await;
    }

    pub async fn play_ci(&self, card: IssueId, jobs: &[Played<'_>]) {
        self.play_run(self.ci_run(card), jobs).await;
    }

    /// A writer re-runs the card's CI, which is then queued again.
    pub async fn rerun_ci(&self, card: IssueId) {
        let run = self.ci_run(card);
        self.world().rerun(WRITER, run).unwrap();
        self.settle().await;
    }

    fn add_jobs(&self, run: RunId, jobs: &[Played<'_>]) {
        let mut world = self.world();
        if world.runs[&run].latest().status == RunStatus::Queued {
            world.start_run(run).unwrap();
        }
        for (name, conclusion, log) in jobs {
            let job = world.start_job(run, name).unwrap();
            world.append_log(job, log).unwrap();
            world.finish_job(job, *conclusion).unwrap();
        }
    }
}
