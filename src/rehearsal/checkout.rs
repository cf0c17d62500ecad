//! A person's own repository as the source of a rehearsal. It is only read, and only its HEAD counts.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use git2::Repository;

use super::Source;
use crate::config::{FILE, Factory};
use crate::sandbox::world::{ADMIN, RepoId, World};

pub struct Checkout {
    root: PathBuf,
    name: String,
    /// HEAD's short id.
    pub commit: String,
    factory: Factory,
}

impl Checkout {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let shown = folder.display();
        let git = Repository::discover(folder).map_err(|error| {
            anyhow!(
                "cannot open {shown} as a git repository ({}); name one with --repo",
                error.message()
            )
        })?;
        let head = git.head().and_then(|head| head.peel_to_commit());
        let head =
            head.ok().with_context(|| format!("{shown} has no commit; commit {FILE} first"))?;
        let entry = head.tree()?.get_path(FILE.as_ref()).ok();
        let blob = entry.and_then(|entry| git.find_blob(entry.id()).ok()).with_context(|| {
            format!(
                "the HEAD of {shown} has no {FILE}; write it and commit it, or see a sample factory with `beltline demo`"
            )
        })?;
        let text = std::str::from_utf8(blob.content())
            .ok()
            .with_context(|| format!("{FILE} is not UTF-8 text; save it as UTF-8 and commit it"))?;
        let factory = Factory::parse(text)?;

        let root = git.workdir().unwrap_or(git.path()).to_owned();
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(".git");
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-");
        let name = if name.is_empty() { "repo".to_owned() } else { name };
        Ok(Self { root, name, commit: format!("{:.7}", head.id().to_string()), factory })
    }
}

impl Source for Checkout {
    fn factory(&self) -> &Factory {
        &self.factory
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn note(&self) -> String {
        format!(
            "**A rehearsal of `{}` at `{}`.** Add a card and drag it to a column that works. Jobs run on this machine.",
            self.name, self.commit
        )
    }

    fn fill(&self, world: &mut World, repo: RepoId) -> anyhow::Result<()> {
        world
            .import_head(ADMIN, repo, &self.root)
            .context("cannot copy the repository's history")?;
        Ok(())
    }
}
