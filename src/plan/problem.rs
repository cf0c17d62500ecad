//! Mistakes in plan files, each with its file, its line and a remedy.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    /// From 1. Absent for the file as a whole.
    pub line: Option<usize>,
}

impl Place {
    pub(super) fn whole(file: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line: None }
    }

    pub(super) fn problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        Problem { place: self.clone(), message: message.into(), help: help.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    pub help: String,
}

/// Text from a file, short and safe to print.
pub(super) fn quoted(text: &str) -> String {
    let mut visible = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = visible.by_ref().take(100).collect();
    format!("`{shown}{}`", if visible.next().is_some() { "…" } else { "" })
}

/// By file and line.
#[derive(Clone, Debug, Serialize)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    const SHOWN: usize = 50;

    pub(super) fn new(mut list: Vec<Problem>) -> Self {
        list.sort();
        list.dedup();
        Self(list)
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = self.0.len();
        write!(f, "the plan has {count} mistake{}", if count == 1 { "" } else { "s" })?;
        for Problem { place, message, help } in self.0.iter().take(Self::SHOWN) {
            write!(f, "\n\n{place}: {message}\n  help: {help}")?;
        }
        match count.saturating_sub(Self::SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\nand {more} more, which `beltline plan check --json` lists"),
        }
    }
}

impl std::error::Error for Problems {}
