//! What a worker is told, and the commit that it is given.

use beltline::card::{self, Cited, Draft, Fault, Marker, Outcome, Reported};
use beltline::sandbox::world::{Caller, CommentId, READER, TreeChange, WRITER};
use serde_json::json;

use super::{Job, assert_error};

pub(super) const BRIEF: &str = "temp/beltline/brief.md";

impl Job {
    fn say(&self, who: Caller, body: &str) -> Cited {
        let id = self.card.sandbox.world().add_comment(who, self.card.issue, body).unwrap();
        Cited::new(card::CommentId(id.0), body)
    }

    fn report(&self, tag: &str, outcome: Outcome, text: &str) -> Vec<Cited> {
        let marker = Marker { tag: tag.into(), ..self.card.open_record() };
        let marker = marker.closed(outcome, None, self.card.sandbox.clock().now());
        let draft = Draft { marker, heading: "### A heading".into(), text: text.into() };
        let first = self.say(self.card.app, &draft.body());
        let further =
            draft.further(first.id).into_iter().map(|(_, body)| self.say(self.card.app, &body));
        [first].into_iter().chain(further).collect()
    }

    pub(super) fn commit(&self, branch: &str, path: &str, text: &str) -> String {
        let change = [TreeChange::file(path, text)];
        self.card
            .sandbox
            .world()
            .commit_files(WRITER, self.card.repo, branch, "Change", &change)
            .unwrap()
            .to_string()
    }

    pub(super) fn branch_off(&self) {
        let mut world = self.card.sandbox.world();
        let head = world.repos[&self.card.repo].head().unwrap();
        world.create_ref(WRITER, self.card.repo, "refs/heads/beltline/issue-1", head).unwrap();
    }
}

#[tokio::test]
async fn the_brief_holds_the_default_branchs_instructions_and_only_the_cited_text() {
    let instructions = ".github/beltline/build.md";
    let mut job = Job::script_on(
        "true",
        &[TreeChange::file(instructions, "\u{feff}Build it.\r\nTest it.\r\n")],
    )
    .await;
    job.branch_off();
    job.order["head"] =
        job.commit("beltline/issue-1", instructions, "From the card's branch.").into();
    job.order["instructions"] = json!(["build.md"]);
    job.order["commit"] = json!({ "only": ["src"], "except": ["src/generated"] });
    let (kept, deleted) =
        (job.say(WRITER, "Like so:\n```\nhello\n```"), job.say(WRITER, "Never mind."));
    job.card.sandbox.world().delete_comment(WRITER, CommentId(deleted.id.0)).unwrap();
    job.say(READER, "Not cited.");
    job.order["comments"] = json!([kept, deleted]);
    let review = job.report("review", Outcome::Fail, "No test.");
    job.order["reads"] = json!([job.report("design", Outcome::Pass, "One function."), review]);
    job.order["cause"] = json!(review);
    job.run().await;
    let written = job.card.sandbox.world().comments[&CommentId(kept.id.0)].created_at.to_string();
    insta::assert_snapshot!(job.read(BRIEF).replace(&written, "TIME"));
}

#[tokio::test]
async fn a_record_in_several_comments_is_read_whole() {
    let mut job = Job::script("true").await;
    let text: String = (0..9_000).map(|n| format!("Finding {n}.\n")).collect();
    let record = job.report("design", Outcome::Pass, &text);
    assert!(record.len() > 1);
    job.order["reads"] = json!([record]);
    job.run().await;
    assert!(job.read(BRIEF).contains(&text));
    assert!(job.read(BRIEF).contains("Do what the issue asks."));
}

#[tokio::test]
async fn no_worker_starts_on_text_that_changed_or_without_its_instructions() {
    for (fault, words) in [
        (Some(Fault::Edited), "The issue was edited"),
        (Some(Fault::Edited), "Comment"),
        (None, ".github/beltline/missing.md is not on the default branch"),
        (None, "cannot fetch"),
    ] {
        let mut job = Job::script("touch ran").await;
        let comment = job.say(WRITER, "Before.");
        job.order["comments"] = json!([comment]);
        match words {
            "The issue was edited" => {
                job.order["issue_hash"] = card::issue_hash("Greet people", "Other.").into()
            }
            "Comment" => job
                .card
                .sandbox
                .world()
                .edit_comment(WRITER, CommentId(comment.id.0), "After.")
                .unwrap(),
            "cannot fetch" => job.order["head"] = "1".repeat(40).into(),
            _ => job.order["instructions"] = json!(["missing.md"]),
        }
        assert_error(&job.run().await.0, fault, words);
        assert!(!job.path("workspace/ran").exists());
    }
}

#[tokio::test]
async fn a_worker_can_diff_against_a_base_that_has_moved_far_and_finds_no_token() {
    let mut job = Job::script("git diff --name-only origin/main...; ! grep -rliE 'ghs_|authorization' .git/config .git/FETCH_HEAD").await;
    job.branch_off();
    job.order["head"] = job.commit("beltline/issue-1", "card.txt", "card").into();
    for n in 0..105 {
        job.commit("main", "base.txt", &n.to_string());
    }
    let (result, _) = job.run().await;
    assert_eq!(
        (result.outcome, result.report.as_str()),
        (Reported::Pass, "```text\ncard.txt\n```")
    );
    assert_eq!(result.files, []);
}
