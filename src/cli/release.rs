//! `beltline plan` with no verb: what would be released now, and why each other card is held.

use super::connection::Connection;
use super::{print, printable};
use crate::reconcile::{LinePlan, PlannedCard, Settings};

#[derive(clap::Args)]
#[group(id = "release")]
pub struct Args {
    /// The repository, where the App runs several factories
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let app = args.connection.connect(Settings { dry_run: true, ..Settings::default() }).await?;
    let lines = app.plan(args.repo.as_deref()).await?;
    if args.json {
        print(&format!("{}\n", serde_json::to_string(&lines)?))
    } else if lines.is_empty() {
        print("No line has a `release`, so cards start when somebody drags them.\n")
    } else {
        print(&printable(&Vec::from_iter(lines.iter().map(describe)).join("\n")))
    }
}

fn describe(plan: &LinePlan) -> String {
    let LinePlan { line, from, to, cap, .. } = plan;
    let list = |heading: &str, cards: &[PlannedCard]| {
        let rows = cards.iter().map(|PlannedCard { issue, title, reason }| {
            let reason = reason.iter().map(|reason| format!("      {reason}\n"));
            format!("  #{issue} {title}\n{}", String::from_iter(reason))
        });
        let none = if cards.is_empty() { " none" } else { "" };
        format!("{heading}:{none}\n{}", String::from_iter(rows))
    };
    format!(
        "The line {line} releases from {from} to {to}, with a cap of {cap}.\n{}{}{}",
        list("In flight", &plan.in_flight),
        list("To be released now", &plan.release),
        list("Held", &plan.held)
    )
}
