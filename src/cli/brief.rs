//! `beltline brief`: what a worker would be told about a card.

use std::path::PathBuf;

use anyhow::Context;

use super::connection::Connection;
use super::why::Issue;
use crate::config::FOLDER;
use crate::github::IssueReader;
use crate::reconcile::Settings;
use crate::runner;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline brief 12
  beltline brief 12 --station Review --local")]
pub struct Args {
    #[command(flatten)]
    issue: Issue,
    /// A column, a routine or a step's tag [default: where the card is]
    #[arg(long, value_name = "NAME")]
    station: Option<String>,
    /// Read instructions from ./.github/beltline, in place of the default branch
    #[arg(long)]
    local: bool,
    /// Save the images and other files that the brief names in this folder
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (repository, number) = args.issue.read()?;
    let app = args.connection.connect(Settings { dry_run: true, ..Settings::default() }).await?;
    let (order, repo) = app.preview(repository.as_deref(), number, args.station.as_deref()).await?;
    let mut instructions = Vec::new();
    for name in &order.instructions {
        let path = format!("{FOLDER}/{}", name.trim_start_matches("./"));
        instructions.push(if args.local {
            std::fs::read_to_string(&path)
                .with_context(|| format!("cannot read {path}; run this in the repository's root"))?
        } else {
            let file = repo.file(&path).await?;
            let text = file.as_ref().and_then(|file| file.text());
            text.with_context(|| format!("the default branch has no text file {path}"))?.to_owned()
        });
    }
    let reader = IssueReader::new(repo.client().clone(), &repo.name, number);
    let folder = args.files.clone().unwrap_or_else(|| "files".into());
    let brief = runner::brief(&order, &reader, &instructions, &folder).await?;
    if args.files.is_some() {
        brief.save_files(&folder)?;
    } else if !brief.files.is_empty() {
        eprintln!("The brief names {} files; --files DIR saves them.", brief.files.len());
    }
    if args.json {
        let files: Vec<&String> = brief.files.iter().map(|(name, _)| name).collect();
        let (station, tag) = (order.station, order.tag);
        let whole = serde_json::json!({ "station": station, "tag": tag, "brief": brief.text, "files": files });
        println!("{whole}");
    } else {
        println!("{}", super::printable(brief.text.trim_end()));
    }
    Ok(())
}
