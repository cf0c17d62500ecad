//! Which of a worker's changes are handed in. The sandbox builds each tree again from the result alone.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use beltline::card::{Content, Mode, Reported, RunResult};
use beltline::sandbox::world::{Source, TreeChange, WRITER};
use serde_json::json;

use super::{Job, assert_error, paths};

impl Job {
    #[track_caller]
    pub(super) fn assert_tree(&self, result: &RunResult) {
        let changes = result.files.iter().map(|file| TreeChange {
            path: file.path.clone(),
            mode: i32::from_str_radix(json!(file.mode).as_str().unwrap(), 8).unwrap(),
            source: match &file.content {
                Content::Text(text) => Source::Content(text.clone().into()),
                Content::Base64(text) => Source::Content(BASE64_STANDARD.decode(text).unwrap()),
                Content::Object(id) => Source::Object(id.parse().unwrap()),
                Content::Deleted => Source::Delete,
            },
        });
        let from = self.order["merge"]["from"].as_str();
        let head = from.or(self.order["head"].as_str()).unwrap().parse().unwrap();
        let tree = self.card.sandbox.world().create_tree(
            WRITER,
            self.card.repo,
            Some(head),
            &Vec::from_iter(changes),
        );
        assert_eq!(result.tree, Some(tree.unwrap().to_string()));
    }
}

fn files<const N: usize>(paths: [&str; N]) -> [TreeChange; N] {
    paths.map(|path| TreeChange::file(path, format!("{path}\n")))
}

#[tokio::test]
async fn every_kind_of_change_is_handed_in_whatever_the_outcome() {
    let script = r"echo more >> README.md; rm gone; git commit -qam own; mv old 'né w'; chmod +x tool
        ln -s README.md link; printf '\0\377' > data; : > empty; echo built > .gitignore; touch built; exit 1";
    let mut job = Job::script_on(script, &files(["gone", "old", "tool"])).await;
    let (result, _) = job.run().await;
    assert_eq!(result.outcome, Reported::Fail, "{}", result.report);
    let text = |text: &str| Content::Text(text.into());
    let changes =
        result.files.iter().map(|file| (file.path.as_str(), file.mode, file.content.clone()));
    assert_eq!(
        Vec::from_iter(changes),
        [
            (".gitignore", Mode::File, text("built\n")),
            ("README.md", Mode::File, text("# App\nmore\n")),
            ("data", Mode::File, Content::Base64("AP8=".into())),
            ("empty", Mode::File, text("")),
            ("gone", Mode::File, Content::Deleted),
            ("link", Mode::Symlink, text("README.md")),
            ("né w", Mode::File, text("old\n")),
            ("old", Mode::File, Content::Deleted),
            ("tool", Mode::Executable, text("tool\n")),
        ]
    );
    job.assert_tree(&result);
}

#[tokio::test]
async fn a_file_and_a_folder_can_trade_places() {
    let script = "rm -r file folder; mkdir file; touch file/inner; ln -s file folder";
    let mut job = Job::script_on(script, &files(["file", "folder/inner"])).await;
    let (result, _) = job.run().await;
    assert_eq!(
        paths(&result),
        ["file", "file/inner", "folder", "folder/inner"],
        "{}",
        result.report
    );
}

#[tokio::test]
async fn refused_changes_are_named_and_the_rest_is_kept() {
    let script = "touch fine .github/x secret.txt; git init -q embedded; rm -r docs; touch docs
        echo 'version https://git-lfs.github.com/spec/v1' > large";
    let mut job = Job::script_on(script, &files(["docs/AGENTS.md"])).await;
    job.order["commit"] = json!({ "except": ["secret.txt"] });
    let (result, _) = job.run().await;
    assert!(result.report.starts_with("These changes were left out"), "{}", result.report);
    for line in [
        ".github/x is protected",
        "secret.txt is listed in `may.commit.except`",
        "embedded is a submodule",
        "docs/AGENTS.md is protected",
        "docs would replace a file",
        "large is a Git LFS pointer",
    ] {
        assert_error(&result, None, line);
    }
    assert_eq!(paths(&result), ["fine"]);
    job.assert_tree(&result);
}

#[tokio::test]
async fn a_submodule_may_stay_but_not_go() {
    let script = "mkdir -p new; touch new/file; rmdir going";
    let submodule = |path: &str| TreeChange {
        path: path.into(),
        mode: 0o160000,
        source: Source::Object("1".repeat(40).parse().unwrap()),
    };
    let mut job = Job::script_on(script, &[submodule("staying"), submodule("going")]).await;
    let (result, _) = job.run().await;
    assert_error(&result, None, "```text\ngoing is a submodule\n```");
    assert_eq!(paths(&result), ["new/file"]);
    job.assert_tree(&result);
}

#[tokio::test]
async fn the_workers_git_settings_and_the_loss_of_its_git_directory_change_nothing() {
    let plant = r#"for scope in --local --global; do
          git config $scope filter.mine.clean 'touch ../ran; cat'; git config $scope core.fsmonitor 'touch ../ran; false'
        done
        mkdir -p .git/hooks .git/info; echo new > .git/info/exclude
        printf '#!/bin/sh\ntouch ../ran\n' > .git/hooks/post-index-change; chmod +x .git/hooks/post-index-change"#;
    for script in [plant, "rm -rf .git"] {
        let mut job = Job::script(&format!(
            "{script}\necho '* filter=mine' > .gitattributes; echo new > new"
        ))
        .await;
        let (result, _) = job.run().await;
        assert_eq!(
            (result.outcome, paths(&result)),
            (Reported::Pass, vec![".gitattributes", "new"])
        );
        assert!(!job.path("ran").exists());
        job.assert_tree(&result);
    }
}

#[tokio::test]
async fn what_the_set_up_left_is_not_the_workers_change() {
    let job = Job::script("rm removed; echo new > new").await;
    job.check_out().await;
    for name in ["installed", "removed"] {
        fs::write(job.path("workspace").join(name), "by the set-up").unwrap();
    }
    job.step("prepare").await;
    job.step("work").await;
    assert_eq!(paths(&job.result()), ["new"]);
    job.assert_tree(&job.result());
}

#[tokio::test]
async fn a_station_that_may_not_commit_hands_in_no_change() {
    let mut job = Job::script("touch new").await;
    job.order["commit"] = json!(null);
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, result.files, result.tree), (Reported::Pass, vec![], None));
}

#[tokio::test]
async fn changes_past_a_limit_make_an_error_that_keeps_the_report() {
    let (result, _) = Job::script(r"for n in {1..201}; do printf '\0' > $n; done; echo my report")
        .await
        .run()
        .await;
    assert_error(&result, None, "more than 200 binary files");
    assert!(result.report.contains("my report") && result.files.is_empty());
}

#[tokio::test]
async fn a_new_folder_that_breaks_a_limit_is_named_and_the_edits_beside_it_are_kept() {
    for (folder, fill, limit) in [
        ("new/node_modules", "touch {1..5001}", "5,000 files"),
        ("target", "head -c 26000000 /dev/zero | tee a > b", "48 MiB"),
        ("src/env", r"for n in {1..201}; do printf '\0' > $n; done", "200 binary files"),
    ] {
        let script = format!(
            "mkdir -p new {folder}; echo edit | tee new/lib > src/lib; cd {folder}; {fill}"
        );
        let mut job = Job::script_on(&script, &files(["src/lib"])).await;
        let (result, _) = job.run().await;
        assert_error(
            &result,
            None,
            &format!("\n{folder}/ is a new folder that takes the result past {limit}"),
        );
        assert_eq!(paths(&result), ["new/lib", "src/lib"]);
        job.assert_tree(&result);
    }
}

#[tokio::test]
async fn a_secret_that_a_file_already_held_blocks_only_a_change_that_adds_another() {
    let script = r#"sed -i.old 's/DB=/DB_PASSWORD=/' edited; rm edited.old; echo more >> encoded
        echo "$DB" >> doubled; echo "$KEY" > swapped; echo "$DB" | base64 >> hidden"#;
    let mut held = Vec::from(
        ["edited", "doubled", "swapped", "hidden"]
            .map(|path| TreeChange::file(path, "DB=postgres\n")),
    );
    held.push(TreeChange::file("encoded", "cG9zdGdyZXM=\n"));
    let mut job = Job::script_on(script, &held).await;
    job.variables.extend([("DB", "postgres".into()), ("KEY", "dummy-key-0123".into())]);
    job.order["secrets"] = json!(["DB", "KEY"]);
    let (result, _) = job.run().await;
    for (file, name) in [("doubled", "DB"), ("hidden", "DB"), ("swapped", "KEY")] {
        assert_error(&result, None, &format!("{file} contains the secret {name}"));
    }
    assert_eq!(paths(&result), ["edited", "encoded"]);
    job.assert_tree(&result);
}
