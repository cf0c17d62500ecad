//! A conflict goes to the worker as a real merge, and comes back whole or not at all.

use std::fs;

use beltline::card::{Content, Reported, RunResult};
use beltline::sandbox::world::{Source, TreeChange, WRITER};
use serde_json::json;

use super::brief::BRIEF;
use super::{Job, assert_error, paths};

const CARD: &str = "beltline/issue-1";

/// Both sides changed `src/both`, and each has work of its own that the worker may not touch.
async fn conflict(script: &str) -> Job {
    let files = ["src/both", "old", "ours", "theirs"].map(|path| TreeChange::file(path, path));
    let mut job = Job::script_on(script, &files).await;
    job.branch_off();
    let gone = [TreeChange { path: "old".into(), mode: 0o100644, source: Source::Delete }];
    job.card.sandbox.world().commit_files(WRITER, job.card.repo, CARD, "Remove", &gone).unwrap();
    job.commit(CARD, "ours", "card\n");
    job.commit("main", "theirs", "base\n");
    job.commit("main", "added", "base\n");
    job.order["commit"] = json!({ "only": ["src"] });
    job.disagree("src/both", "");
    job
}

impl Job {
    fn disagree(&mut self, path: &str, start: &str) {
        self.order["head"] = self.commit(CARD, path, &format!("{start}card\n")).into();
        let base = self.commit("main", path, &format!("{start}base\n"));
        self.order["merge"] = json!({ "commit": base, "from": base });
    }
}

fn kinds(result: &RunResult) -> Vec<String> {
    let kind = |content: &Content| match content {
        Content::Object(_) => "object",
        Content::Deleted => "deleted",
        Content::Text(_) | Content::Base64(_) => "content",
    };
    let mut kinds = Vec::from_iter(
        result.files.iter().map(|file| format!("{} {}", file.path, kind(&file.content))),
    );
    kinds.sort();
    kinds
}

#[tokio::test]
async fn a_resolved_merge_is_measured_from_either_parent_and_the_others_files_need_no_permission() {
    for (from_head, expected) in [
        (false, ["old deleted", "ours object", "src/both content"]),
        (true, ["added object", "src/both content", "theirs object"]),
    ] {
        let script = "test -e .git/MERGE_HEAD; grep '^<<<<<<<' src/both; echo both > src/both; git commit -qam own";
        let mut job = conflict(script).await;
        if from_head {
            job.order["merge"]["from"] = job.order["head"].clone();
        }
        let (result, _) = job.run().await;
        assert_eq!(result.outcome, Reported::Pass, "{}", result.report);
        assert_eq!(kinds(&result), expected);
        job.assert_tree(&result);
        assert!(job.read(BRIEF).contains("conflicts.\n\n```text\nsrc/both\n```"));
    }
}

#[tokio::test]
async fn a_merge_that_ends_as_its_parent_still_has_a_tree() {
    let mut job = conflict("git checkout MERGE_HEAD -- .").await;
    job.order["commit"] = json!({});
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, result.files.len()), (Reported::Pass, 0), "{}", result.report);
    let base = job.card.sandbox.world().repos[&job.card.repo].commit("main").unwrap().tree_id();
    assert_eq!(result.tree, Some(base.to_string()));
}

#[tokio::test]
async fn markers_or_a_change_out_of_scope_keep_the_whole_merge_back() {
    for (script, words) in [
        ("git add -A", "src/both still has conflict markers"),
        ("sed -i '$d' src/both", "src/both still has conflict markers"),
        ("mv src/both src/moved", "src/moved still has conflict markers"),
        ("echo both > src/both; echo mine > ours", "ours is outside"),
        ("echo both > src/both; git checkout MERGE_HEAD -- ours", "ours is outside"),
        ("git merge --abort", "theirs is outside"),
    ] {
        let (result, _) = conflict(script).await.run().await;
        assert_error(&result, None, words);
        assert_eq!((paths(&result), &result.tree), (vec![], &None));
    }
}

#[tokio::test]
async fn a_conflict_with_no_markers_is_resolved_only_by_a_change_or_a_pass() {
    for (ending, resolved) in [("true", true), ("false", false), ("rm src/logo; false", true)] {
        let mut job = conflict(&format!("echo both > src/both; {ending}")).await;
        job.disagree("src/logo", "\0");
        let (result, _) = job.run().await;
        assert_eq!(result.tree.is_some(), resolved, "{}", result.report);
        assert_eq!(result.report.contains("src/logo is still in conflict"), !resolved);
    }
}

#[tokio::test]
async fn the_set_up_actions_files_neither_stop_a_merge_nor_join_it() {
    let mut job = conflict("echo both > src/both").await;
    job.commit(CARD, "src/later", "");
    job.disagree("src/both", "again ");
    job.check_out().await;
    job.order["merge"]["commit"] = job.commit("main", "generated", "base\n").into();
    job.order["merge"]["from"] = job.order["merge"]["commit"].clone();
    for name in ["workspace/generated", "workspace/tool"] {
        fs::write(job.path(name), "set up").unwrap();
    }
    job.step("prepare").await;
    job.step("work").await;
    let expected = ["old deleted", "ours object", "src/both content", "src/later object"];
    assert_eq!(kinds(&job.result()), expected, "{}", job.result().report);
}

#[tokio::test]
async fn what_setup_does_to_a_merged_file_loses_neither_sides_work() {
    let mut job = conflict("echo both > src/both").await;
    job.commit("main", super::setup::SCRIPT, "echo setup | tee ours theirs old");
    job.disagree("src/both", "again ");
    job.order["setup"] = "setup.sh".into();
    let (result, _) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}", result.report);
    assert_eq!(kinds(&result), ["old deleted", "ours object", "src/both content"]);
    job.assert_tree(&result);
}
