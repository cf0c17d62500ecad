//! `beltline tick`: one pass over every board.

use anyhow::Context;

use super::connection::Connection;
use crate::clock::Clock;
use crate::github::Client;
use crate::reconcile::{Finding, FindingKind, Settings};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline tick
  beltline tick --repo acme/app --dry-run --json")]
pub struct Args {
    /// Work this repository alone
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// Say what would be done next for each card, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The last pass ended cleanly, so there is no need to let GitHub settle first
    #[arg(long, env = "BELTLINE_CLEAN_START")]
    clean_start: bool,
    /// This is a run of the tick workflow: learn from its earlier runs whether the start is clean
    #[arg(long, conflicts_with = "clean_start")]
    in_actions: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    super::start_logging("off");
    let clean_start = args.clean_start || args.in_actions && follows_clean_pass(&args).await;
    let (dry_run, repository) = (args.dry_run, args.repo.clone());
    let settings = Settings { dry_run, clean_start, repository, ..Settings::default() };
    let mut findings = args.connection.connect(settings).await?.tick().await;
    findings.sort_by(|a, b| (&a.repository, a.issue).cmp(&(&b.repository, b.issue)));
    findings.dedup();
    if args.json {
        println!("{}", serde_json::to_string(&findings)?);
    } else {
        print(&findings, dry_run);
    }
    anyhow::ensure!(
        findings.iter().all(|finding| finding.kind != FindingKind::Failure),
        "not everything could be done; see above"
    );
    Ok(())
}

fn print(findings: &[Finding], dry_run: bool) {
    for finding in findings {
        let verb = match finding.kind {
            FindingKind::Write if dry_run => "would",
            FindingKind::Write => "did",
            FindingKind::Wait => "waits",
            FindingKind::Failure => "failed",
        };
        let issue = finding.issue.map(|number| format!("#{number}")).unwrap_or_default();
        println!("{}{issue} {verb}: {}", finding.repository, super::printable(&finding.reason));
    }
    if findings.is_empty() {
        println!("No card has anything to do.");
    }
}

async fn follows_clean_pass(args: &Args) -> bool {
    let answer = ask_actions(&args.connection).await;
    match &answer {
        Ok(true) => eprintln!("The last pass ended cleanly."),
        Ok(false) => eprintln!(
            "The last pass is not known to have ended cleanly, so writes wait for GitHub to settle."
        ),
        Err(error) => eprintln!(
            "Cannot tell how the last pass ended ({error:#}), so writes wait for GitHub to settle."
        ),
    }
    answer.unwrap_or(false)
}

async fn ask_actions(connection: &Connection) -> anyhow::Result<bool> {
    let variable = |name: &str| std::env::var(name).with_context(|| format!("{name} is not set"));
    // A run's earlier attempts are not listed.
    if variable("GITHUB_RUN_ATTEMPT")? != "1" {
        return Ok(false);
    }
    let workflow = variable("GITHUB_WORKFLOW_REF")?;
    let file = workflow.split('@').next().and_then(|path| path.rsplit('/').next());
    let (repository, number) =
        (variable("GITHUB_REPOSITORY")?, variable("GITHUB_RUN_NUMBER")?.parse()?);
    let client =
        Client::with_token(connection.host.endpoint()?, &variable("GITHUB_TOKEN")?, Clock::System);
    Ok(client
        .ticks_ended_cleanly(&repository, file.unwrap_or_default(), number, connection.settle.0)
        .await?)
}
