//! The runner's own git objects and index for the workspace. The worker's `.git` is never read once
//! the worker has started, so its commits change nothing, and no hook, filter or setting of its runs.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::runner::git::{self, fields};

const SUBMODULE: &str = "160000";
const NO_OBJECT: &str = "0000000000000000000000000000000000000000";

pub struct Store<'a> {
    workspace: &'a Path,
    pub head: &'a str,
    folder: TempDir,
}

/// How the working tree differs from the commit.
pub struct Staged {
    pub differences: BTreeSet<Difference>,
    /// The paths that were not in the index.
    pub untracked: BTreeSet<Vec<u8>>,
    /// New repositories inside the workspace, and submodules that were moved or removed.
    pub repositories: BTreeSet<Vec<u8>>,
    /// Git's words on the files that it could not take.
    pub problems: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    pub path: Vec<u8>,
    /// For a deletion, the mode that the file had.
    pub mode: String,
    /// `None` for a deletion.
    pub blob: Option<String>,
    /// The blob that the commit has at this path.
    pub old: Option<String>,
    pub was_submodule: bool,
}

impl<'a> Store<'a> {
    pub fn copy(workspace: &'a Path, state: &Path, head: &'a str) -> Result<Self> {
        let (folder, index) = (TempDir::new_in(state)?, workspace.join(".git/index"));
        link_all(&workspace.join(".git/objects"), &folder.path().join("objects"))?;
        // The index spares git reading every file. Its age tells git which entries are too fresh to trust.
        let copy = folder.path().join("index");
        fs::copy(&index, &copy)?;
        File::options().write(true).open(copy)?.set_modified(fs::metadata(index)?.modified()?)?;
        // Names the agents' configuration that only the default branch has. It may well be missing.
        let _ = fs::copy(workspace.join(".git/info/exclude"), folder.path().join("exclude"));
        Ok(Self { workspace, head, folder })
    }

    /// Brings the index up to date with the working tree.
    pub fn stage(&self) -> Result<Staged> {
        let session = self.session("index")?;
        let listing = session
            .run(&["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"], b"")?;
        let untracked = fields(&listing).filter_map(|entry| entry.strip_prefix(b"? "));
        let untracked: BTreeSet<Vec<u8>> = untracked.map(<[u8]>::to_vec).collect();
        let mut repositories: BTreeSet<Vec<u8>> =
            untracked.iter().filter_map(|path| Some(path.strip_suffix(b"/")?.to_vec())).collect();
        // `M` marks an entry that is in conflict.
        let submodules = fields(&listing).filter_map(|entry| {
            entry.strip_prefix(b"H 160000 ").or_else(|| entry.strip_prefix(b"M 160000 "))
        });
        let submodules: Vec<&[u8]> =
            submodules.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1)).collect();

        // Git would look inside another repository by running there, under that repository's settings.
        let mut paths = b".\0".to_vec();
        for path in repositories.iter().map(Vec::as_slice).chain(submodules.iter().copied()) {
            paths.extend([b":(exclude,literal)", path, b"\0"].concat());
        }
        let add =
            ["add", "--all", "--ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul"];
        let added = git::attempt(session.git().args(add), &paths)?;
        let said = String::from_utf8_lossy(&added.stderr);
        // With 1, git took every file but those that it names.
        ensure!(matches!(added.status.code(), Some(0 | 1)), "git failed: {}", said.trim());
        let problems = said.lines().filter(|line| {
            line.starts_with("error: ") || line.contains("could not open directory")
        });

        if !submodules.is_empty() {
            let moved = session
                .run(&["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"], b"")?;
            repositories.extend(
                fields(&moved).filter(|path| submodules.contains(path)).map(<[u8]>::to_vec),
            );
        }
        let problems = problems.map(str::to_owned).collect();
        Ok(Staged { differences: self.differences(self.head)?, untracked, repositories, problems })
    }

    /// How what was last staged differs from a commit.
    pub fn differences(&self, commit: &str) -> Result<BTreeSet<Difference>> {
        let raw = self
            .session("index")?
            .run(&["diff-index", "-z", "--cached", "--no-renames", commit, "--"], b"")?;
        let raw: Vec<&[u8]> = fields(&raw).collect();
        raw.as_chunks().0.iter().map(|[about, path]| difference(about, path)).collect()
    }

    /// Every folder in the commit.
    pub fn folders(&self) -> Result<BTreeSet<Vec<u8>>> {
        let listing =
            self.session("index")?.run(&["ls-tree", "-rdz", "--name-only", self.head], b"")?;
        Ok(fields(&listing).map(<[u8]>::to_vec).collect())
    }

    /// The size of a changed file on disk.
    pub fn size(&self, difference: &Difference) -> u64 {
        let file = difference
            .blob
            .as_ref()
            .map(|_| self.workspace.join(OsStr::from_bytes(&difference.path)));
        file.and_then(|file| fs::symlink_metadata(file).ok()).map_or(0, |file| file.len())
    }

    /// The content of each blob, in order.
    pub fn read<'b>(&self, blobs: impl Iterator<Item = &'b str>) -> Result<Vec<Vec<u8>>> {
        let wanted: String = blobs.flat_map(|blob| [blob, "\n"]).collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let output = self
            .session("index")?
            .run(&["cat-file", "--batch=%(objectsize)"], wanted.as_bytes())?;
        let mut rest = output.as_slice();
        let mut next = || {
            let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
            let (content, after) =
                after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
            rest = after.get(1..)?;
            Some(content.to_vec())
        };
        wanted
            .lines()
            .map(|blob| next().with_context(|| format!("git has no blob {blob}")))
            .collect()
    }

    /// The id of the commit's tree with just these differences.
    pub fn tree(&self, differences: &[&Difference]) -> Result<String> {
        let entries = differences.iter().flat_map(|Difference { path, mode, blob, .. }| {
            let entry = blob
                .as_ref()
                .map_or_else(|| format!("0 {NO_OBJECT}\t"), |blob| format!("{mode} {blob}\t"));
            [entry.as_bytes(), path, b"\0"].concat()
        });
        let session = self.session("permitted")?;
        session.run(&["read-tree", self.head], b"")?;
        session.run(&["update-index", "-z", "--index-info"], &entries.collect::<Vec<u8>>())?;
        Ok(String::from_utf8(session.run(&["write-tree"], b"")?)?.trim().to_owned())
    }

    fn session(&self, index: &'static str) -> Result<Session<'_>> {
        let directory = TempDir::new_in(self.folder.path())?;
        fs::create_dir(directory.path().join("refs"))?;
        fs::write(directory.path().join("HEAD"), self.head)?;
        Ok(Session { store: self, directory, index })
    }
}

/// A git directory with no configuration, made just now, so the worker has never seen it.
struct Session<'a> {
    store: &'a Store<'a>,
    directory: TempDir,
    index: &'static str,
}

impl Session<'_> {
    fn git(&self) -> Command {
        let Store { workspace, folder, .. } = self.store;
        let mut git = git::plain(workspace);
        git.env("GIT_DIR", self.directory.path()).env("GIT_WORK_TREE", workspace);
        git.env("GIT_OBJECT_DIRECTORY", folder.path().join("objects"))
            .env("GIT_INDEX_FILE", folder.path().join(self.index));
        git.args(["-c", "core.looseCompression=0"]);
        git.arg("-c").arg(format!("core.excludesFile={}", folder.path().join("exclude").display()));
        git
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        git::run(self.git().args(arguments), input)
    }
}

/// Reads `:old-mode new-mode old-id new-id status`.
fn difference(about: &[u8], path: &[u8]) -> Result<Difference> {
    let about = String::from_utf8_lossy(about);
    let [old, new, old_blob, blob, status] =
        about.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
    else {
        bail!("git described a change as `{about}`");
    };
    let (mode, blob) = if status == "D" { (old, None) } else { (new, Some(blob.to_owned())) };
    Ok(Difference {
        path: path.to_vec(),
        mode: mode.to_owned(),
        blob,
        old: (status != "A" && old != SUBMODULE).then(|| old_blob.to_owned()),
        was_submodule: old == SUBMODULE,
    })
}

/// Links cost next to nothing, and outlive a worker's `git gc` or `rm -rf .git`.
fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            link_all(&from, &to)?;
        } else if fs::hard_link(&from, &to).is_err() {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}
