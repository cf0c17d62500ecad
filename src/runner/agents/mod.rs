//! The kinds of worker, each behind one interface. An adapter says what to start and reads what came
//! of it; it starts nothing itself.

mod claude;
mod custom;
mod script;

use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, Result};

use super::failure::Failure;
use super::log::Log;
use crate::card::{Order, OrderedAgent, OrderedWorker, RunResult, Usage};
use crate::config::Cli;

pub trait Adapter {
    /// The brief's sentence on how to hand in a result.
    fn reporting(&self) -> &'static str;

    fn invocation(&self) -> Invocation;

    /// Takes one line of output, and logs what a person should see of it.
    fn read(&mut self, line: &str, log: &mut Log) {
        log.line(line);
    }

    /// The verdict of a worker that ended by itself.
    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure>;

    /// What the program has said that it used. This outranks the figures in a result.
    fn usage(&self) -> Option<Usage> {
        None
    }
}

pub struct Invocation {
    pub program: &'static str,
    /// Where the program comes from if the runner does not have it.
    pub package: Option<Package>,
    pub arguments: Vec<String>,
    /// Defaults, which the station's `env` overrides.
    pub variables: &'static [(&'static str, &'static str)],
    /// Whether the brief is its standard input.
    pub reads_brief: bool,
}

/// An npm package.
#[derive(Clone, Copy)]
pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
}

pub struct Ending {
    pub status: ExitStatus,
    /// What it wrote to `BELTLINE_RESULT`.
    pub written: Result<Option<RunResult>, Failure>,
    /// The end of its output, fenced.
    pub tail: Option<String>,
}

impl Invocation {
    /// Runs a script as Actions runs a `bash` step. With one stream, its output keeps its order.
    pub fn bash(script: &str) -> Self {
        let arguments =
            ["--noprofile", "--norc", "-eo", "pipefail", "-c", &format!("exec 2>&1; {script}")];
        let arguments = arguments.map(str::to_owned).into();
        Self { program: "bash", package: None, arguments, variables: &[], reads_brief: false }
    }
}

pub fn adapter(order: &Order, workspace: &Path) -> Result<Box<dyn Adapter>> {
    Ok(match order.worker.clone() {
        OrderedWorker::Script { run } => Box::new(script::Script { run }),
        OrderedWorker::Agent(OrderedAgent { cli: Cli::Claude, model, .. }) => {
            let root = order.directory.as_ref().map(|_| workspace.to_owned());
            Box::new(claude::Claude::new(model, order.choices.clone(), root))
        }
        OrderedWorker::Agent(OrderedAgent { command, name, .. }) => Box::new(custom::Custom {
            command: command.with_context(|| format!("agent `{name}` has no `command`"))?,
        }),
    })
}
