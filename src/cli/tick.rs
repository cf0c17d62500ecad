//! `beltline tick`: one pass over every board.

use super::connection::Connection;
use crate::reconcile::{FindingKind, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// Say what would be done next for each card, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The last pass ended cleanly, so there is no need to let GitHub settle first
    #[arg(long, env = "BELTLINE_CLEAN_START")]
    clean_start: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    super::start_logging("off");
    let settings =
        Settings { dry_run: args.dry_run, clean_start: args.clean_start, ..Settings::default() };
    let mut findings = args.connection.connect(settings).await?.tick().await;
    findings.sort_by(|a, b| (&a.repository, a.issue).cmp(&(&b.repository, b.issue)));
    findings.dedup();
    for finding in &findings {
        let verb = match finding.kind {
            FindingKind::Write if args.dry_run => "would",
            FindingKind::Write => "did",
            FindingKind::Wait => "waits",
            FindingKind::Failure => "failed",
        };
        let issue = finding.issue.map(|number| format!("#{number}")).unwrap_or_default();
        println!("{}{issue} {verb}: {}", finding.repository, finding.reason);
    }
    if findings.is_empty() {
        println!("No card has anything to do.");
    }
    anyhow::ensure!(
        findings.iter().all(|finding| finding.kind != FindingKind::Failure),
        "not everything could be done; see above"
    );
    Ok(())
}
