//! `beltline check`: finds the mistakes in a factory file.

use std::path::PathBuf;

use anyhow::Context;

use crate::config::{self, Factory};

#[derive(clap::Args)]
pub struct Args {
    /// The factory file
    #[arg(default_value = config::FILE)]
    file: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let file = args.file.display().to_string();
    let text = std::fs::read_to_string(&args.file).with_context(|| {
        format!(
            "cannot read {file} as UTF-8 text; run this at the repository's root, or name the file"
        )
    })?;
    let factory = Factory::parse(&text)
        .map_err(|problems| config::Problems { file: file.clone(), ..problems })?;
    let count = |n: usize, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
    let (lines, stations) =
        (count(factory.lines.len(), "line"), count(factory.stations().count(), "station"));
    println!("{file} is sound: {lines}, {stations}.");
    Ok(())
}
