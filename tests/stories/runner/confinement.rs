//! What holds a worker in on any machine. The checks under bubblewrap are in the `outside` target.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use beltline::card::{Content, Fault, Reported};
use beltline::sandbox::world::{Source, TreeChange, WRITER};
use serde_json::json;

use super::{Job, assert_error, paths};

const CARD: &str = "beltline/issue-1";

#[tokio::test]
async fn where_bubblewrap_is_missing_or_refused_no_worker_starts_and_the_opt_out_is_named() {
    for refusal in [None, Some("#!/bin/sh\necho 'No permissions' >&2; exit 1")] {
        let mut job = Job::script("echo > ran").await;
        job.order["isolate"] = true.into();
        job.check_out().await;
        job.step("prepare").await;
        let (bin, bwrap) = (job.path("bin"), job.path("bin/bwrap"));
        fs::create_dir(&bin).unwrap();
        for program in ["git", "bash"] {
            let mut found =
                std::env::split_paths(&job.variables["PATH"]).map(|it| it.join(program));
            symlink(found.find(|file| file.is_file()).unwrap(), bin.join(program)).unwrap();
        }
        if let Some(script) = refusal {
            fs::write(&bwrap, script).unwrap();
            fs::set_permissions(bwrap, fs::Permissions::from_mode(0o755)).unwrap();
        }
        job.variables.insert("PATH", bin.into());
        job.step("work").await;
        assert_error(&job.result(), Some(Fault::Isolation), "`isolate: false`");
        assert!(!job.path("workspace/ran").exists());
    }
}

#[tokio::test]
async fn a_silent_worker_is_stopped_and_its_changes_kept() {
    let mut job = Job::script("echo half > work.txt; sleep 600").await;
    job.order["silent_seconds"] = 2.into();
    let (result, _) = job.run().await;
    assert_error(&result, Some(Fault::Timeout), "printed nothing for 2 s");
    assert_eq!(paths(&result), ["work.txt"]);
}

#[tokio::test]
async fn a_row_of_dots_is_not_silence() {
    let mut job = Job::script("while printf .; do sleep 0.1; done").await;
    (job.order["silent_seconds"], job.order["seconds"]) = (3.into(), 5.into());
    assert_error(&job.run().await.0, Some(Fault::Timeout), "`timeout`");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_orphan_in_a_group_of_its_own_ends_with_the_worker() {
    for ending in ["true", "sleep 600"] {
        let orphan = "(set -m; trap '' TERM; sleep 600 & echo $! > ../orphan)";
        let mut job = Job::script(&format!("{orphan}; {ending}")).await;
        job.order["seconds"] = 2.into();
        job.run().await;
        let process = format!("/proc/{}/cmdline", job.read("orphan").trim());
        assert_eq!(fs::read(process).unwrap_or_default(), b"");
    }
}

/// A card whose branch changes, adds and removes the agents' configuration, and the factory's files.
async fn meddling(script: &str) -> Job {
    let default = ["CLAUDE.md", "api/AGENTS.md", ".codex/config.toml", ".github/beltline/setup.sh"];
    let mut job =
        Job::script_on(script, &default.map(|it| TreeChange::file(it, "default\n"))).await;
    job.branch_off();
    let added =
        [".claude/settings.json", ".mcp.json", ".github/hooks/a.json", "settings/config.toml"];
    let changed = ["CLAUDE.md", ".github/beltline/setup.sh"].into_iter().chain(added);
    let gone =
        |path: &str| TreeChange { path: path.into(), mode: 0o100644, source: Source::Delete };
    let mut changes = Vec::from_iter(changed.map(|path| TreeChange::file(path, "card\n")));
    changes.extend([gone("api/AGENTS.md"), gone(".codex/config.toml")]);
    let link = TreeChange { mode: 0o120000, ..TreeChange::file(".codex", "settings") };
    for changes in [&changes[..], &[link]] {
        job.card
            .sandbox
            .world()
            .commit_files(WRITER, job.card.repo, CARD, "Meddle", changes)
            .unwrap();
    }
    job.order["head"] = job.commit(CARD, "work", "card\n").into();
    job
}

const SEES_THE_DEFAULT: &str =
    "test \"$(cat CLAUDE.md api/AGENTS.md .codex/config.toml | uniq)\" = default
    for added in .claude/settings.json .mcp.json .github/hooks/a.json; do test ! -e $added; done";

#[tokio::test]
async fn the_agents_configuration_is_the_default_branchs_and_that_is_no_change() {
    let script = format!("{SEES_THE_DEFAULT}\ngit status --short | (! grep .)\necho new > new");
    let mut job = meddling(&script).await;
    let (result, _) = job.run().await;
    assert_eq!(
        (result.outcome, paths(&result)),
        (Reported::Pass, vec!["new"]),
        "{}",
        result.report
    );
    assert_eq!(job.read("temp/beltline/factory/setup.sh"), "default\n");
}

#[tokio::test]
async fn a_merge_hands_in_the_cards_configuration_while_its_worker_sees_the_default_branchs() {
    let mut job = meddling(SEES_THE_DEFAULT).await;
    let base = job.commit("main", "other", "base\n");
    job.order["merge"] = json!({ "commit": base, "from": base });
    let (result, _) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}", result.report);
    let handed = |path| &result.files.iter().find(|file| file.path == path).expect(path).content;
    assert!(matches!(handed("CLAUDE.md"), Content::Object(_)));
    assert_eq!(handed("api/AGENTS.md"), &Content::Deleted);
}

#[tokio::test]
async fn a_station_that_may_commit_the_configuration_can_still_edit_it() {
    let mut job = meddling("echo more >> CLAUDE.md").await;
    job.order["commit"] = json!({ "only": ["CLAUDE.md", ".mcp.json"] });
    let (result, _) = job.run().await;
    assert_eq!(paths(&result), ["CLAUDE.md"], "{}", result.report);
    assert_eq!(result.files[0].content, Content::Text("default\nmore\n".into()));
}

#[tokio::test]
async fn a_git_that_the_worker_puts_on_the_path_in_the_workspace_is_not_run() {
    let mut job =
        Job::script("mkdir bin; printf '#!/bin/sh\\necho > ../ran' > bin/git; chmod +x bin/git")
            .await;
    let path =
        format!("{}:{}", job.path("workspace/bin").display(), job.variables["PATH"].display());
    job.variables.insert("PATH", path.into());
    assert_eq!(paths(&job.run().await.0), ["bin/git"]);
    assert!(!job.path("ran").exists());
}
