//! `beltline job`: the steps that the action runs inside a job.

use crate::runner::{self, Job};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline job gate")]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Decide whether this run is the one that the App started
    Gate,
    /// Write the brief and check out the card's commit
    Prepare,
    /// Run the worker and leave its result
    Work,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let job = Job::from_environment()?;
    match args.step {
        Step::Gate => runner::gate(&job).await,
        Step::Prepare => runner::prepare(&job).await,
        Step::Work => runner::work(&job).await,
    }
}
