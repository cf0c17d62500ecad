//! `beltline check`: finds the mistakes in a factory file, draws it, or prints its schema.

use std::path::PathBuf;

use anyhow::Context;
use serde_json::json;

use super::print;
use crate::config::{self, Factory};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline check
  beltline check --graph > factory.mmd
  beltline check --schema > .github/beltline.schema.json")]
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
    /// Print the mistakes as JSON
    #[arg(long, conflicts_with_all = ["schema", "graph"])]
    json: bool,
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
        .map_err(|problems| config::Problems { file: file.clone(), ..problems });
    if args.json {
        let problems = factory.as_ref().err().into_iter().flat_map(|all| {
            all.list
                .iter()
                .map(|it| json!({ "line": all.line(it), "message": it.message, "help": it.help }))
        });
        print(&format!("{}\n", json!({ "file": file, "problems": Vec::from_iter(problems) })))?;
        return factory.map(drop).map_err(|_| anyhow::anyhow!("{file} has mistakes"));
    }
    let factory = factory?;
    if args.graph {
        return print(&factory.graph());
    }
    let count = |n: usize, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
    let (lines, stations) =
        (count(factory.lines.len(), "line"), count(factory.stations().count(), "station"));
    print(&format!("{file} is sound: {lines}, {stations}.\n"))
}
