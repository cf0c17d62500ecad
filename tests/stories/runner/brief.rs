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

    pub(super) fn report(&self, tag: &str, outcome: Outcome, text: &str) -> Vec<Cited> {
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
async fn a_record_too_long_for_the_brief_is_whole_in_a_file_that_the_brief_names() {
    let mut job = Job::script("true").await;
    let text: String = (0..9_000).map(|n| format!("Finding {n}.\n")).collect();
    let record = job.report("design", Outcome::Pass, &text);
    assert!(record.len() > 1);
    job.order["reads"] = json!([record]);
    job.run().await;
    let file = "temp/beltline/worker/card/record-2.md";
    assert!(job.read(file).contains(&text) && job.read(BRIEF).contains(file));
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

#[tokio::test]
async fn only_a_station_that_may_attach_is_told_how() {
    for attach in [true, false] {
        let mut job = Job::script("true").await;
        job.order["attach"] = attach.into();
        job.run().await;
        assert_eq!(job.read(BRIEF).contains("`$BELTLINE_ATTACH`"), attach);
    }
}

#[tokio::test]
async fn past_64_kib_the_older_comments_go_to_a_file_and_none_is_lost() {
    let mut job = Job::script("true").await;
    let said = Vec::from_iter((0..5).map(|n| format!("Remark {n}. {}", "x".repeat(25_000))));
    job.order["comments"] = json!(Vec::from_iter(said.iter().map(|text| job.say(WRITER, text))));
    job.run().await;
    let file = "temp/beltline/worker/card/older-comments.md";
    let (brief, older) = (job.read(BRIEF), job.read(file));
    assert!(brief.len() < 64 << 10 && brief.contains(file) && brief.contains("first 3 comment"));
    for (text, held) in [(&older, &said[..3]), (&brief, &said[3..])] {
        assert!(held.iter().map(|remark| text.find(remark).unwrap()).is_sorted());
    }
}

#[tokio::test]
async fn images_on_github_become_files_and_each_of_the_others_is_named_with_the_reason() {
    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
    let mut job = Job::script("true").await;
    let elsewhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let upload = |content: &[u8]| job.card.sandbox.world().upload_image(content.to_vec());
    let addresses = [
        upload(PNG),
        format!("http://{}/chart.png", elsewhere.local_addr().unwrap()),
        upload(b"<svg/>"),
        upload(&[PNG, &vec![0; 5 << 20]].concat()),
        format!("{}/_sandbox/downloads/1?expires=1&signature=0", job.card.sandbox.url()),
    ];
    let pasted = format!(r#"<img width="9" alt="Screen" src="{}" />"#, upload(b"GIF89a"));
    let older = job.say(WRITER, &pasted.repeat(7));
    let newer = job.say(WRITER, &addresses.map(|address| format!("![]({address})")).join(" "));
    job.say(READER, &format!("![]({})", upload(b"\xff\xd8\xff")));
    job.order["comments"] = json!([older, newer]);
    assert_eq!(job.run().await.0.outcome, Reported::Pass);

    let folder = job.path("temp/beltline/worker/card");
    assert_eq!(std::fs::read(folder.join("image-1.png")).unwrap(), PNG);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 7);
    let brief = job.read(BRIEF).replace(folder.to_str().unwrap(), "CARD");
    for lines in [
        "1. `CARD/image-1.png`\n2. Not fetched: it is not stored on GitHub.\n3. Not fetched: it is not PNG",
        "4. Not fetched: it is larger than 5 MiB.\n5. Not fetched: GitHub answered 403.",
        "6. `CARD/image-10.gif`\n7. Not fetched: a brief has at most 10 images.",
    ] {
        assert!(brief.contains(lines), "{brief}");
    }
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}

#[tokio::test]
async fn an_image_in_the_issue_is_fetched_with_no_comment_cited() {
    let mut job = Job::script("true").await;
    let body = {
        let mut world = job.card.sandbox.world();
        let body = format!("![The bug]({})", world.upload_image(b"GIF89a".to_vec()));
        world.create_issue(WRITER, job.card.repo, "Look", &body).unwrap();
        body
    };
    job.order["issue"] = 2.into();
    job.order["issue_hash"] = card::issue_hash("Look", &body).into();
    job.check_out().await;
    job.step("prepare").await;
    let file = "temp/beltline/worker/card/image-1.gif";
    assert_eq!(job.read(file), "GIF89a");
    assert!(job.read(BRIEF).contains(file));
}
