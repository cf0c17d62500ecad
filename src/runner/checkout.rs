//! Puts the card's commit in the workspace, with the base branch and the history that joins the two.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::git;
use super::job::variable;
use crate::card::{Order, branch_of};

/// Enough for most branches to reach their base, and for a useful `git log`.
const RECENT: &str = "--depth=100";

pub fn check_out(workspace: &Path, order: &Order) -> Result<()> {
    let Order { head, base, .. } = order;
    let is_id = head.len() == 40 && head.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_id, "the order's `head` is not a commit's id");
    // Without git on its PATH, actions/checkout leaves only the files.
    if !workspace.join(".git").exists() {
        git::run(git::plain(workspace).args(["init", "--quiet"]), b"")?;
    }
    let tracking = format!("refs/remotes/origin/{base}");
    let wanted = [head.clone(), format!("+refs/heads/{base}:{tracking}")];
    let fetch = |depth| {
        fetch(workspace, depth, &wanted)
            .with_context(|| format!("cannot fetch {head} and `{base}`"))
    };
    fetch(RECENT)?;
    let joined = git::attempt(git::plain(workspace).args(["merge-base", head, &tracking]), b"")?
        .status
        .success();
    if !joined && workspace.join(".git/shallow").exists() {
        fetch("--unshallow")?;
    }
    let branch = branch_of(order.issue);
    git::run(
        git::plain(workspace).args(["checkout", "--quiet", "--force", "-B", &branch, head]),
        b"",
    )?;
    Ok(())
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
