//! `beltline sandbox`: rehearses a repository's own factory on a local stand-in for GitHub.

use std::path::PathBuf;

use crate::rehearsal::{self, Checkout, FirstDay, Rehearsal};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline sandbox
  beltline sandbox --no-app --env-file sandbox.env
  beltline sandbox --empty --personal")]
pub struct Args {
    /// The repository whose HEAD to serve. It is only read
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Serve an account with a sample repository and no App or board, to try `setup` and `init`
    #[arg(long, conflicts_with_all = ["repo", "no_app", "faults"])]
    empty: bool,
    /// Make that account a person's, not an organisation's
    #[arg(long, requires = "empty")]
    personal: bool,
    /// Once ready, write the settings for `serve`, `tick` and scripts to this file
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    /// Leave the App out, to run `serve` or `tick` yourself
    #[arg(long)]
    no_app: bool,
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Make GitHub unreliable: the chance of each fault, from 0 to 1, such as 0.02
    #[arg(long, value_name = "CHANCE", value_parser = chance)]
    faults: Option<f64>,
}

fn chance(text: &str) -> Result<f64, &'static str> {
    let chance = text.parse().ok().filter(|chance| (0.0..=1.0).contains(chance));
    chance.ok_or("give a number from 0 to 1, such as 0.02")
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    super::start_logging("warn");
    if args.empty {
        return first_day(args).await;
    }
    let checkout = Checkout::open(&args.repo)?;
    let interruption = rehearsal::interruption()?;
    let rehearsal = Rehearsal::start(&checkout, args.port, !args.no_app).await?;
    if let Some(chance) = args.faults {
        rehearsal.set_faults(chance);
    }
    let _env_file = args.env_file.map(|path| rehearsal.write_env_file(&path)).transpose()?;

    println!("The board is at {}\n", rehearsal.url());
    println!("Serving commit {}; uncommitted changes are not included.", checkout.commit);
    if rehearsal.added_workflows {
        println!("The sandbox's copy has one more commit, which adds the default workflows.");
    }
    for remark in &rehearsal.on_secrets {
        println!("{remark}");
    }
    if args.no_app {
        println!(
            "No App is running: start `beltline serve` with the settings that --env-file writes."
        );
    }
    println!("\nCtrl-C stops the sandbox and discards it. To keep the branches, first run:");
    println!("  {}", rehearsal.fetch_command());

    interruption.await;
    rehearsal.stop().await;
    Ok(())
}

async fn first_day(args: Args) -> anyhow::Result<()> {
    let interruption = rehearsal::interruption()?;
    let day = FirstDay::start(args.port, args.personal).await?;
    let _env_file = args.env_file.map(|path| day.write_env_file(&path)).transpose()?;

    println!("The sandbox is at {}\n", day.sandbox.url());
    println!("It has the repository {}, and no App or board. In another terminal:\n", day.repo);
    for (name, value) in day.settings() {
        println!("  export {name}='{}'", value.replace('\'', r"'\''"));
    }
    let (owner, name) = day.repo.split_once('/').unwrap_or_default();
    let whose = if args.personal { "--personal".into() } else { format!("--org {owner}") };
    println!(
        "  git clone {} && cd {name}\n  beltline setup {whose}\n  beltline init --source sandbox/beltline@main",
        day.clone_url
    );
    println!("\nCtrl-C stops the sandbox and discards it.");

    interruption.await;
    day.stop().await;
    Ok(())
}
