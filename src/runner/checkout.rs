//! Puts the card's commit in the workspace, with the base branch and the history that joins the two,
//! and starts the merge that the order asks for.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::environment::GIT_IDENTITY;
use super::job::variable;
use super::{git, trusted};
use crate::card::{Merging, Order, branch_of};

/// Enough for most branches to reach their base, and for a useful `git log`.
const RECENT: &str = "--depth=100";

pub fn check_out(workspace: &Path, order: &Order) -> Result<()> {
    let Order { head, base, merge, .. } = order;
    let mut wanted = vec![head.clone()];
    if let Some(Merging { commit, from }) = merge {
        ensure!(from == head || from == commit, "the order's `merge.from` is neither parent");
        wanted.push(commit.clone());
    }
    wanted.iter().try_for_each(|id| require_id(id))?;
    let commits = wanted.join(", ");
    // Without git on its PATH, actions/checkout leaves only the files.
    let default = if workspace.join(".git").exists() {
        // Git reads again each file that is no older than the index, which after a clone is most of them.
        let index = std::fs::File::options().write(true).open(workspace.join(".git/index"));
        let _ = index.and_then(|index| index.set_modified(std::time::SystemTime::now()));
        String::from_utf8(git::run(git::plain(workspace).args(["rev-parse", "HEAD"]), b"")?)?
    } else {
        git::run(git::plain(workspace).args(["init", "--quiet"]), b"")?;
        let default = variable("GITHUB_SHA")?;
        wanted.push(default.clone());
        default
    };
    let tracking = format!("refs/remotes/origin/{base}");
    wanted.push(format!("+refs/heads/{base}:{tracking}"));
    let fetch = |depth| {
        fetch(workspace, depth, &wanted)
            .with_context(|| format!("cannot fetch {commits} and `{base}`"))
    };
    fetch(RECENT)?;
    let joined = git::attempt(git::plain(workspace).args(["merge-base", head, &tracking]), b"")?
        .status
        .success();
    // In a part of the history, a merge could start from the wrong ancestor.
    if (!joined || merge.is_some()) && workspace.join(".git/shallow").exists() {
        fetch("--unshallow")?;
    }
    if let Some(Merging { commit, .. }) = merge {
        // Clears away any file of the set-up action's that the merge would refuse to overwrite.
        git::run(
            git::plain(workspace).args(["checkout", "--quiet", "--force", "--detach", commit]),
            b"",
        )?;
    }
    let branch =
        if order.branch.is_empty() { branch_of(order.issue) } else { order.branch.clone() };
    git::run(
        git::plain(workspace).args(["checkout", "--quiet", "--force", "-B", &branch, head]),
        b"",
    )?;
    merge.as_ref().map_or(Ok(()), |merge| start_merge(workspace, &merge.commit))?;
    trusted::restore_configuration(workspace, default.trim(), order)
        .context("cannot take the agents' configuration from the default branch")
}

/// Fetches a commit, without its history, unless the workspace has it.
pub fn obtain(workspace: &Path, commit: &str) -> Result<()> {
    require_id(commit)?;
    let found = git::attempt(git::plain(workspace).args(["cat-file", "-e", commit]), b"")?;
    if found.status.success() { Ok(()) } else { fetch(workspace, "--depth=1", &[commit.into()]) }
}

fn require_id(id: &str) -> Result<()> {
    let is_id = id.len() == 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_id, "`{id}` in the order is not a commit's id");
    Ok(())
}

fn start_merge(workspace: &Path, commit: &str) -> Result<()> {
    let mut merge = git::plain(workspace);
    merge.envs(GIT_IDENTITY).args(["merge", "--no-ff", "--no-commit", commit]);
    let output = git::attempt(&mut merge, b"")?;
    ensure!(
        output.status.success() || !conflicts(workspace)?.is_empty(),
        "cannot merge {commit}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

/// The paths that the merge left in conflict. This reads the workspace's `.git`, so it is only for
/// before the worker starts.
pub fn conflicts(workspace: &Path) -> Result<BTreeSet<Vec<u8>>> {
    let listing = git::run(git::plain(workspace).args(["ls-files", "-z", "--unmerged"]), b"")?;
    let paths =
        git::fields(&listing).filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
    Ok(paths.map(<[u8]>::to_vec).collect())
}

/// The token goes in git's environment, which, unlike its arguments and its files, ends with it.
fn fetch(workspace: &Path, depth: &str, wanted: &[String]) -> Result<()> {
    let server = variable("GITHUB_SERVER_URL")?.trim_end_matches('/').to_owned();
    let credential = STANDARD.encode(format!("x-access-token:{}", variable("GITHUB_TOKEN")?));
    let key = format!("http.{server}/.extraheader");
    let mut fetch = git::configured(workspace);
    // The empty value drops any header that an earlier step left, since GitHub refuses two.
    fetch.env("GIT_CONFIG_COUNT", "2").env("GIT_CONFIG_KEY_0", &key).env("GIT_CONFIG_VALUE_0", "");
    fetch
        .env("GIT_CONFIG_KEY_1", &key)
        .env("GIT_CONFIG_VALUE_1", format!("Authorization: Basic {credential}"));
    fetch.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", depth, "--"]);
    fetch.arg(format!("{server}/{}", variable("GITHUB_REPOSITORY")?)).args(wanted);
    git::run(&mut fetch, b"").map(drop)
}
