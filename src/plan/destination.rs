//! Where an import puts its cards: the line, its board, and the columns for stories and epics.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use crate::card::{Board, Column, Item};
use crate::config::same_name;
use crate::rules::Setup;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Target {
    /// The repository, where the App runs several factories
    #[arg(long, value_name = "OWNER/NAME")]
    pub repo: Option<String>,
    /// The line whose board gets the cards [default: the only one, or the only one with `release`]
    #[arg(long)]
    pub line: Option<String>,
    /// The column for stories [default: the line's `release.from`]
    #[arg(long, value_name = "COLUMN")]
    pub into: Option<String>,
    /// The column for epics [default: they go on no board]
    #[arg(long, value_name = "COLUMN")]
    pub epics_into: Option<String>,
}

pub(super) struct Destination {
    setup: Arc<Setup>,
    pub board: Board,
    pub stories: Column,
    pub epics: Option<Column>,
}

impl Destination {
    pub fn find(setup: Arc<Setup>, target: &Target) -> anyhow::Result<Self> {
        let problems = setup.problems.join("\n\n");
        ensure!(problems.is_empty(), "the factory has problems to mend first:\n\n{problems}");
        let lines = &setup.factory.as_ref().context("the repository has no factory file")?.lines;
        let fitting: Vec<_> = lines
            .iter()
            .filter(|(name, line)| match &target.line {
                Some(wanted) => same_name(name, wanted),
                None => lines.len() == 1 || line.release.is_some(),
            })
            .collect();
        let [(name, line)] = fitting[..] else {
            let names: Vec<&str> = lines.keys().map(|name| name.as_str()).collect();
            bail!("name one of the factory's lines with --line: {}", names.join(", "));
        };
        let board = setup
            .boards
            .get(name.as_str())
            .with_context(|| format!("the line {name} has no board"))?;
        let columns =
            board.columns.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
        let column = |wanted: &str| {
            board.column(wanted).cloned().with_context(|| {
                format!("the board of the line {name} has no column `{wanted}`; it has {columns}")
            })
        };
        let from = line.release.as_ref().map(|release| &release.from.value);
        let into = target.into.as_ref().or(from).with_context(|| {
            format!("the line {name} has no `release`, so name a column with --into: {columns}")
        })?;
        let (stories, epics) =
            (column(into)?, target.epics_into.as_deref().map(column).transpose()?);
        Ok(Self { board: board.clone(), stories, epics, setup: setup.clone() })
    }

    /// Whether a card with these items is in a column of one of the factory's boards, or archived there.
    pub fn has(&self, items: &[Item]) -> bool {
        self.setup.boards.values().any(|board| {
            let mut there = items.iter().filter(|item| item.project == board.project);
            there.any(|item| item.archived || item.values.contains_key(&board.field))
        })
    }
}
