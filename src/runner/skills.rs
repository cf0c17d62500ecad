//! Skills: folders in `.github/beltline/skills/`. They are set aside while the workspace still holds
//! the default branch, so a card's branch does not instruct its workers.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::job::Job;
use crate::card::Order;

/// Call this before the card's commit is checked out.
pub fn set_aside(job: &Job, order: &Order, workspace: &Path) -> Result<()> {
    for name in &order.skills {
        let path = format!(".github/beltline/skills/{name}");
        let skill = workspace.join(&path);
        ensure!(
            skill.join("SKILL.md").is_file(),
            "{path}/SKILL.md is not on the default branch; add it, or correct `skills` in the factory file"
        );
        copy(&skill, &store(job).join(name), workspace)
            .with_context(|| format!("cannot copy {path}"))?;
    }
    Ok(())
}

/// Gives a try its own copies, in the folder where its program looks.
pub fn hand_over(job: &Job, order: &Order, folder: &Path) -> Result<()> {
    if order.skills.is_empty() {
        return Ok(());
    }
    let store = fs::canonicalize(store(job))?;
    copy(&store, folder, &store).context("cannot copy the skills")
}

fn store(job: &Job) -> PathBuf {
    job.directory.join("skills")
}

/// A link becomes a copy of what it leads to, which must be inside `within`.
fn copy(from: &Path, to: &Path, within: &Path) -> Result<()> {
    for entry in WalkDir::new(from).follow_links(true) {
        let entry = entry?;
        let relative = entry.path().strip_prefix(from)?;
        ensure!(
            fs::canonicalize(entry.path())?.starts_with(within),
            "a link leads out of the repository: {}",
            entry.path().strip_prefix(within)?.display()
        );
        if entry.file_type().is_dir() {
            fs::create_dir_all(to.join(relative))?;
        } else {
            fs::copy(entry.path(), to.join(relative))?;
        }
    }
    Ok(())
}
