//! What a card's branch has no say in: the factory's folder and the agents' own configuration both
//! come from the default branch.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::git;
use crate::card::{Change, Content, Mode, Order, configures_agents, refusal};

const MAX_DEPTH: usize = 32;

/// Copies `.github/beltline/` to `to`, while the workspace still holds the default branch.
pub fn keep_factory(workspace: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    copy(workspace, &workspace.join(".github/beltline"), to, 0)
        .context("cannot copy .github/beltline")
}

/// A link becomes what it leads to, which the card's commit could otherwise replace. One that leads
/// nowhere, or out of the repository, is left out.
pub fn copy(workspace: &Path, from: &Path, to: &Path, depth: usize) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "{} is nested too deeply; is a link in a loop?", from.display());
    let Some(real) = fs::canonicalize(from).ok().filter(|real| real.starts_with(workspace)) else {
        return Ok(());
    };
    if real.is_file() {
        fs::copy(&real, to)?;
    } else if real.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(real)? {
            let entry = entry?;
            copy(workspace, &entry.path(), &to.join(entry.file_name()), depth + 1)?;
        }
    }
    Ok(())
}

/// Makes the agents' configuration in the working tree that of the commit `default`. The index keeps
/// the card's, and git is told to overlook the difference.
pub fn restore_configuration(workspace: &Path, default: &str, order: &Order) -> Result<()> {
    let git = |arguments: &[&str], input: &[u8]| {
        git::run(git::plain(workspace).arg("--literal-pathspecs").args(arguments), input)
    };
    let listing = git(
        &["diff-index", "-z", "--cached", "--no-renames", "--name-status", default, "--"],
        b"",
    )?;
    let listing: Vec<&[u8]> = git::fields(&listing).collect();
    let differing = listing.as_chunks().0.iter();
    let differing: Vec<_> =
        differing.filter(|[_, path]| configures_agents(&String::from_utf8_lossy(path))).collect();
    if differing.is_empty() {
        return Ok(());
    }
    let in_default = git(&["ls-tree", "-z", "-r", "--name-only", default], b"")?;
    let in_default: BTreeSet<&[u8]> = git::fields(&in_default).collect();

    let (mut restored, mut overlooked, mut excluded) = (Vec::new(), Vec::new(), Vec::new());
    for &[status, path] in differing {
        let file = workspace.join(OsStr::from_bytes(path));
        if status != b"D" && (file.is_symlink() || file.is_file()) {
            fs::remove_file(file)?;
        }
        if in_default.contains(path) {
            restored.extend([path, b"\0"].concat());
        }
        // Git overlooks the worker's edits too, and those to a file that it may commit are wanted.
        match status {
            _ if order.merge.is_none() && may_commit(order, path) => {}
            b"U" => {}
            b"D" => excluded.extend(pattern(path)),
            _ => overlooked.extend([path, b"\0"].concat()),
        }
    }
    if !restored.is_empty() {
        let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        git(&[&["restore", "--source", default], &from_input[..]].concat(), &restored)?;
    }
    git(&["update-index", "-z", "--skip-worktree", "--stdin"], &overlooked)?;
    let info = workspace.join(".git/info");
    fs::create_dir_all(&info)?;
    let mut exclude = fs::File::options().create(true).append(true).open(info.join("exclude"))?;
    Ok(exclude.write_all(&excluded)?)
}

fn may_commit(order: &Order, path: &[u8]) -> bool {
    let path = String::from_utf8_lossy(path).into_owned();
    let change = Change { path, mode: Mode::File, content: Content::Deleted };
    order.commit.as_ref().is_some_and(|scope| refusal(scope, &change).is_none())
}

/// A line of a `.gitignore` that matches this path alone.
fn pattern(path: &[u8]) -> Vec<u8> {
    let escaped = path.iter().flat_map(|byte| match byte {
        b'\n' => vec![b'?'],
        b'*' | b'?' | b'[' | b'\\' | b' ' => vec![b'\\', *byte],
        _ => vec![*byte],
    });
    b"\n/".iter().copied().chain(escaped).collect()
}
