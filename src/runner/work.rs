//! Runs the worker and hands in its result, with the changes that it made, however it ended.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::Instant;

use super::agents::{self, Adapter, Ending, Package};
use super::changes::{Baseline, Collected};
use super::environment::{self, Secrets};
use super::failure::Failure;
use super::job::Job;
use super::log::{self, Log};
use super::process::{self, Ended, Launch};
use super::verdict;
use crate::card::{Fault, Order, Reported, RunResult, fenced};

/// No runner keeps a job longer.
const LONGEST: Duration = Duration::from_secs(5 * 24 * 3600);
const MAX_NAMED: usize = 50;

/// Does nothing unless `prepare` left a brief.
pub async fn work(job: &Job) -> Result<()> {
    if !job.brief().exists() {
        log::show("No worker starts, because the step before this one wrote no brief.");
        return Ok(());
    }
    let order = job.order()?;
    let secrets = Secrets::of(&order);
    let mut result =
        result_of(job, &order, &secrets).await.unwrap_or_else(|error| Failure::from(error).into());
    result.report = secrets.blank(&result.report);
    if let Some(model) = result.usage.as_mut().and_then(|usage| usage.model.as_mut()) {
        *model = secrets.blank(model);
    }
    job.hand_in(result)
}

async fn result_of(job: &Job, order: &Order, secrets: &Secrets) -> Result<RunResult> {
    let workspace = job.workspace()?;
    let baseline = order
        .commit
        .as_ref()
        .map(|scope| Baseline::take(&workspace, &job.directory, &order.head, scope));
    let baseline = baseline.transpose().context("cannot read the checkout")?;
    let mut adapter = agents::adapter(&order.worker)?;
    let deadline = Instant::now() + LONGEST.min(Duration::from_secs(order.seconds));
    let mut run =
        Run { job, order, secrets, workspace: &workspace, deadline, log: Log::new(secrets) };

    let mut result = run.verdict(adapter.as_mut()).await.unwrap_or_else(|mut failure| {
        failure
            .why
            .extend(run.log.tail().map(|tail| format!("\n\nThe end of its output:\n\n{tail}")));
        failure.into()
    });
    result.usage = adapter.usage().or(result.usage);
    let problem = match baseline.map(Baseline::collect) {
        None => None,
        Some(Ok(Collected { files, tree, left_out })) => {
            (result.files, result.tree) = (files, tree);
            (!left_out.is_empty())
                .then(|| format!("These changes were left out:\n\n{}", list(&left_out)))
        }
        Some(Err(error)) => {
            Some(format!("No change was handed in:\n\n{}", fenced(&format!("{error:#}"))))
        }
    };
    if let Some(problem) = problem {
        result.outcome = Reported::Error;
        result.report = format!("{problem}\n\n{}", result.report);
    }
    Ok(result)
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
    deadline: Instant,
    log: Log<'a>,
}

impl Run<'_> {
    async fn verdict(&mut self, adapter: &mut dyn Adapter) -> Result<RunResult, Failure> {
        let invocation = adapter.invocation();
        let (brief, outbox) = (self.job.brief(), self.folder("worker")?.join("result.json"));
        let mut variables = environment::Variables::new();
        variables
            .extend(invocation.variables.iter().map(|(name, value)| (name.into(), value.into())));
        variables.extend(environment::public(self.order));
        let on_path = |path| {
            std::env::split_paths(path).any(|folder| folder.join(invocation.program).is_file())
        };
        let program = match invocation.package {
            Some(package) if !variables.get(OsStr::new("PATH")).is_some_and(on_path) => {
                self.install(package).await?.join(invocation.program).into()
            }
            _ => invocation.program.into(),
        };
        variables.extend(self.secrets.variables());
        variables.extend(
            [("BELTLINE_BRIEF", &brief), ("BELTLINE_RESULT", &outbox)]
                .map(|(k, v)| (k.into(), v.into())),
        );
        let launch = Launch {
            program,
            arguments: invocation.arguments,
            variables,
            directory: self.workspace,
            input: invocation.reads_brief.then_some(&brief),
            deadline: self.deadline,
        };
        let ended = process::run(launch, |line| adapter.read(line, &mut self.log)).await?;
        let status = self.status(ended)?;
        let ending = Ending { status, written: verdict::from_file(&outbox), tail: self.log.tail() };
        let result = adapter.conclude(ending)?;
        if result.outcome == Reported::Pass && !status.success() {
            let why = format!(
                "The worker reported a pass, but then ended with {status}.\n\n{}",
                result.report
            );
            return Err(Failure::new(None, why));
        }
        Ok(result)
    }

    /// Installs away from the repository, whose `.npmrc` could name another registry. Gives the programs' folder.
    async fn install(&mut self, Package { name, version }: Package) -> Result<PathBuf, Failure> {
        let (folder, package) = (self.folder("tools")?, format!("{name}@{version}"));
        log::show(&format!("Installing {package}"));
        let arguments =
            ["install", "--prefix=.", "--no-audit", "--no-fund", "--no-update-notifier", &package];
        let launch = Launch {
            program: "npm".into(),
            arguments: arguments.map(str::to_owned).into(),
            variables: environment::public(self.order),
            directory: &folder,
            input: None,
            deadline: self.deadline,
        };
        let remedy = || format!("cannot install {package}; put it, or Node.js, on the runner");
        let ended = process::run(launch, |line| self.log.line(line)).await.with_context(remedy)?;
        match self.status(ended)? {
            status if status.success() => Ok(folder.join("node_modules/.bin")),
            status => {
                Err(Failure::new(None, format!("npm could not install `{package}` ({status}).")))
            }
        }
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.job.directory.join(name);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    fn status(&self, ended: Ended) -> Result<ExitStatus, Failure> {
        match ended {
            Ended::Exited(status) => Ok(status),
            Ended::Cancelled => {
                Err(Failure::new(None, "The run was cancelled, and the worker was stopped."))
            }
            Ended::TimedOut => {
                let why = format!(
                    "The worker was stopped at its `timeout`, after {} s.",
                    self.order.seconds
                );
                Err(Failure::new(Fault::Timeout, why))
            }
        }
    }
}
