//! `beltline why`: what a card is doing or waiting for.

use anyhow::Context;

use super::connection::Connection;
use crate::reconcile::{FindingKind, Settings};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline why 12
  beltline why acme/app#12 --json")]
pub struct Args {
    #[command(flatten)]
    issue: Issue,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

/// An issue, as a person would name it.
#[derive(clap::Args)]
pub struct Issue {
    /// Its number, OWNER/NAME#NUMBER, or its address
    issue: String,
    /// The repository, where the App runs several factories
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
}

impl Issue {
    pub fn read(&self) -> anyhow::Result<(Option<String>, u64)> {
        let text = self.issue.trim();
        let (repository, number) = match text.split(['/', '#']).collect::<Vec<_>>()[..] {
            [owner, name, number] | [_, "", _, owner, name, "issues", number, ..] => {
                (Some(format!("{owner}/{name}")), number)
            }
            _ => (self.repo.clone(), text.trim_start_matches('#')),
        };
        let number = number.parse().ok().with_context(|| {
            format!("`{text}` is not an issue; give its number, such as 12, or its address")
        })?;
        Ok((repository, number))
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (repository, number) = args.issue.read()?;
    let app = args.connection.connect(Settings { dry_run: true, ..Settings::default() }).await?;
    let findings = app.explain(repository.as_deref(), number).await?;
    if args.json {
        println!("{}", serde_json::to_string(&findings)?);
        return Ok(());
    }
    for finding in findings {
        let reason = super::printable(&finding.reason);
        match (finding.issue, finding.kind) {
            (None, _) => println!("\n{reason}"),
            (_, FindingKind::Write) => println!(
                "{}#{number}: {reason}\nThe App does this next. If nothing happens, check that `serve` is running, and read its log.",
                finding.repository
            ),
            _ => println!("{}#{number}: {reason}", finding.repository),
        }
    }
    Ok(())
}
