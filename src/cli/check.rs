//! `beltline check`: finds the mistakes in a factory file, draws it, or prints its schema.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;

use crate::config::{self, Factory};

#[derive(clap::Args)]
pub struct Args {
    /// The factory file; its instruction files are in the `beltline` folder beside it
    #[arg(default_value = config::FILE)]
    file: PathBuf,
    /// Print the factory's lines as a Mermaid flowchart
    #[arg(long)]
    graph: bool,
    /// Print the JSON Schema of factory files, for an editor
    #[arg(long, conflicts_with_all = ["file", "graph"])]
    schema: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    if args.schema {
        return print(&format!("{:#}\n", Factory::schema().as_value()));
    }
    let file = args.file.display().to_string();
    let text = std::fs::read_to_string(&args.file).with_context(|| {
        format!(
            "cannot read {file} as UTF-8 text; run this at the repository's root, or name the file"
        )
    })?;
    let folder = args.file.with_file_name("beltline");
    let factory = Factory::parse_with_files(&text, |name| folder.join(name).is_file())
        .map_err(|problems| config::Problems { file: file.clone(), ..problems })?;
    if args.graph {
        return print(&factory.graph());
    }
    let count = |n: usize, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
    let (lines, stations) =
        (count(factory.lines.len(), "line"), count(factory.stations().count(), "station"));
    print(&format!("{file} is sound: {lines}, {stations}.\n"))
}

/// Unlike `print!`, it does not panic when a pipe is closed.
fn print(text: &str) -> anyhow::Result<()> {
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}
