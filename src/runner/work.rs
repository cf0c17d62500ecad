//! Runs the worker and hands in its result, with the changes that it made, however it ended.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::time::Instant;

use super::agents::{self, Adapter, Ending, Spent, Start};
use super::changes::{Baseline, Collected};
use super::environment;
use super::failure::Failure;
use super::install::{self, Installer};
use super::job::Job;
use super::log::{self, Log};
use super::process::{self, Launch};
use super::secrets::Secrets;
use super::{attach, brief, ledger, skills, verdict, verify};
use crate::card::{Order, OrderedWorker, Reported, RunResult, Usage, fenced};

/// No runner keeps a job longer.
const LONGEST: Duration = Duration::from_secs(5 * 24 * 3600);
const MAX_NAMED: usize = 50;

/// Does nothing unless `prepare` left a brief.
pub async fn work(job: &Job) -> Result<()> {
    if !job.brief().exists() {
        log::show("No worker starts, because the step before this one wrote no brief.");
        return Ok(());
    }
    let mut order = job.order()?;
    attach::offer(job, &mut order)?;
    let secrets = Secrets::of(&order);
    let mut result =
        result_of(job, &order, &secrets).await.unwrap_or_else(|error| Failure::from(error).into());
    attach::collect(job, &order, &secrets, &mut result);
    result.report = secrets.blank(&result.report);
    result.choice = result.choice.map(|choice| secrets.blank(&choice));
    if let Some(model) = result.usage.as_mut().and_then(|usage| usage.model.as_mut()) {
        *model = secrets.blank(model);
    }
    job.hand_in(result)
}

async fn result_of(job: &Job, order: &Order, secrets: &Secrets) -> Result<RunResult> {
    let workspace = job.workspace()?;
    let baseline =
        order.commit.as_ref().map(|scope| Baseline::take(&workspace, &job.directory, order, scope));
    let baseline = baseline.transpose().context("cannot read the checkout")?;
    let mut run = Run {
        job,
        order,
        secrets,
        workspace: &workspace,
        directory: directory(&workspace, order)?,
        deadline: Instant::now() + LONGEST.min(Duration::from_secs(order.seconds)),
        log: Log::new(secrets),
        usages: Vec::new(),
        claimed_pass: false,
    };

    let mut result = run.verified().await.unwrap_or_else(RunResult::from);
    let priced = run.usages.iter().flatten().filter(|usage| usage.usd.is_some()).count();
    if (1..run.usages.len()).contains(&priced) {
        result.report += "\n\nThe cost leaves out a try whose cost is not known.";
    }
    result.usage = run.usages.into_iter().flatten().reduce(sum);
    let problem = match baseline.map(|baseline| baseline.collect(run.claimed_pass)) {
        None => None,
        Some(Ok(Collected { files, tree, left_out })) => {
            (result.files, result.tree) = (files, tree);
            let heading = match order.merge {
                Some(_) => "The merge was not handed in",
                None => "These changes were left out",
            };
            (!left_out.is_empty()).then(|| format!("{heading}:\n\n{}", list(&left_out)))
        }
        Some(Err(error)) => {
            Some(format!("No change was handed in:\n\n{}", fenced(&format!("{error:#}"))))
        }
    };
    if let Some(problem) = problem {
        (result.outcome, result.choice) = (Reported::Error, None);
        result.report = format!("{problem}\n\n{}", result.report);
    }
    Ok(result)
}

/// Where the worker and `verify` start.
fn directory(workspace: &Path, order: &Order) -> Result<PathBuf> {
    let name = order.directory.as_deref().unwrap_or(".");
    let folder = fs::canonicalize(workspace.join(name)).ok().filter(|folder| folder.is_dir());
    let folder = folder.with_context(|| {
        format!("{name} is not a folder in the card's commit; add it, or correct `directory` in the factory file")
    })?;
    ensure!(folder.starts_with(workspace), "the `directory` {name} leads out of the repository");
    Ok(folder)
}

/// What is known of one try still counts when nothing is known of another, since budgets go by it.
fn sum(earlier: Usage, later: Usage) -> Usage {
    let add = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
    Usage {
        model: later.model.or(earlier.model),
        input_tokens: add(earlier.input_tokens, later.input_tokens),
        output_tokens: add(earlier.output_tokens, later.output_tokens),
        turns: add(earlier.turns, later.turns),
        // A result with a higher cost is not valid.
        usd: earlier.usd.into_iter().chain(later.usd).reduce(|a, b| (a + b).min(1e6)),
    }
}

fn list(lines: &[String]) -> String {
    let (named, rest) = lines.split_at(lines.len().min(MAX_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!("\nand {} more", rest.len()) };
    fenced(&(named.join("\n") + &more))
}

struct Run<'a> {
    job: &'a Job,
    order: &'a Order,
    secrets: &'a Secrets,
    workspace: &'a Path,
    directory: PathBuf,
    deadline: Instant,
    log: Log<'a>,
    /// One for each try.
    usages: Vec<Option<Usage>>,
    /// In the latest try.
    claimed_pass: bool,
}

impl Run<'_> {
    /// Starts the worker until `verify` has no objection to its pass, or it has no try left.
    async fn verified(&mut self) -> Result<RunResult, Failure> {
        let first = fs::read_to_string(self.job.brief()).context("cannot read the brief")?;
        let tries = match self.order.worker {
            OrderedWorker::Agent { .. } => verify::TRIES,
            OrderedWorker::Script { .. } => 1,
        };
        let mut brief = self.job.brief();
        loop {
            let mut result = self.one_try(&brief).await?;
            if !self.claimed_pass || self.order.verify.is_empty() {
                return Ok(result);
            }
            let (number, report) = (self.usages.len(), &result.report);
            let after = |why: &str| format!("{why}\n\nThe worker had reported a pass:\n\n{report}");
            let objection =
                verify::objection(self.order, self.secrets, &self.directory, self.deadline)
                    .await
                    .map_err(|failure| Failure::new(failure.fault, after(&failure.why)))?;
            let tried =
                if number > 1 { format!(" on try {number} of {tries}") } else { String::new() };
            let Some(objection) = objection else {
                result.report += &format!("\n\nEach `verify` command ended as expected{tried}.");
                return Ok(result);
            };
            if number == tries {
                // The choice goes with the pass, or it would carry the card past `verify`.
                let why = format!("The pass was overruled{tried}. {objection}");
                return Ok(RunResult::new(Reported::Fail, after(&why)));
            }
            log::show(&format!("The pass did not stand. Starting try {} of {tries}.", number + 1));
            brief = self.job.directory.join(format!("brief-{}.md", number + 1));
            fs::write(&brief, brief::again(&first, number + 1, report, &objection))
                .context("cannot write the brief")?;
        }
    }

    async fn one_try(&mut self, brief: &Path) -> Result<RunResult, Failure> {
        let mut adapter = agents::adapter(self.order)?;
        self.log = Log::new(self.secrets);
        let verdict = self.verdict(adapter.as_mut(), brief).await;
        let said = verdict.as_ref().ok();
        self.claimed_pass = said.is_some_and(|result| result.outcome == Reported::Pass);
        let spent = adapter.spent().or_else(|| said?.usage.clone().map(Spent::from));
        self.usages.push(spent.map(|spent| spent.priced(self.order)));
        verdict.map_err(|mut failure| {
            failure.why.extend(
                self.log.tail().map(|tail| format!("\n\nThe end of its output:\n\n{tail}")),
            );
            failure
        })
    }

    async fn verdict(
        &mut self,
        adapter: &mut dyn Adapter,
        brief: &Path,
    ) -> Result<RunResult, Failure> {
        let cost: f64 = self.usages.iter().flatten().filter_map(|usage| usage.usd).sum();
        let invocation = adapter.invocation(&Start {
            order: self.order,
            workspace: self.workspace,
            folder: &install::private_folder(&self.folder("worker")?)?,
            secrets: &self.secrets.variables().collect(),
            usd_left: self.order.usd_left - cost,
        })?;
        install::configure(&invocation)?;
        if let Some(folder) = &invocation.skills {
            skills::hand_over(self.job, self.order, folder)?;
        }
        let installer = Installer {
            order: self.order,
            folder: &self.folder("tools")?,
            deadline: self.deadline,
        };
        let program = installer.program(&invocation, &mut self.log).await?;
        // A file for each try, so that none is judged by an earlier one's result.
        let outbox = self.folder("worker")?.join(format!("result-{}.json", self.usages.len() + 1));
        let mut variables = environment::Variables::new();
        variables
            .extend(invocation.variables.iter().map(|(name, value)| (name.into(), value.into())));
        variables.extend(environment::public(self.order));
        variables.extend(self.secrets.variables());
        variables.extend(
            [("BELTLINE_BRIEF", brief), ("BELTLINE_RESULT", &outbox)]
                .map(|(k, v)| (k.into(), v.into())),
        );
        let launch = Launch {
            program,
            arguments: invocation.arguments,
            variables,
            directory: &self.directory,
            input: invocation.reads_brief.then_some(brief),
            deadline: self.deadline,
        };
        let ended = process::run(launch, |line| adapter.read(line, &mut self.log)).await?;
        invocation
            .ledger
            .iter()
            .flat_map(|path| ledger::entries(path))
            .for_each(|entry| adapter.tally(&entry));
        let status = ended.status("worker", self.order.seconds)?;
        let ending = Ending { status, written: verdict::from_file(&outbox), tail: self.log.tail() };
        let result = adapter.conclude(ending)?;
        if result.outcome == Reported::Pass && !status.success() {
            let why = format!(
                "The worker reported a pass, but then ended with {status}.\n\n{}",
                result.report
            );
            return Err(Failure::new(None, why));
        }
        Ok(if self.order.expect_fail { verify::inverted(result, status) } else { result })
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.job.directory.join(name);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}
