//! Which seats review new commits, and what they are told.

use beltline::sandbox::world::{ADMIN, Advance, TreeChange};
use serde_json::json;

use super::{CODE, PAIR, Sitting, factory, finding, opens, panel, says};
use crate::shop::Shop;

/// Reviewer has approved, Security has objected, and the card is back in Build.
async fn sent_back(review: &str) -> Sitting {
    let files = [("greet.rs", CODE), ("auth/key.rs", CODE)];
    let it = Sitting::built(Shop::open(&factory(review)).await, &files).await;
    it.approves("reviewer").await;
    it.objects("security").await;
    it
}

#[tokio::test(start_paused = true)]
async fn only_the_objector_runs_again_with_its_findings_and_the_commit_that_it_saw() {
    let it = sent_back(&panel(PAIR)).await;
    let first = it.head();
    it.shop.build(it.card, "greet.rs", "mended").await;
    assert_eq!(it.running(), ["security"]);
    let order = it.run("security").1;
    assert_eq!((order.since.as_ref(), order.earlier.len()), (Some(&first), 1));
    says(&it.told("security"), &["security-1", "The objection of security."]);
    it.approves("security").await;
    assert_eq!((it.column(), it.checks()), ("Ready".into(), vec![true]));
    says(&it.summary(), &["CLEAN", &format!("standing from `{first:.7}`")]);
}

#[tokio::test(start_paused = true)]
async fn an_approver_runs_again_for_an_unseen_file_a_sensitive_path_or_rerun_all() {
    let seats = "{ name: Reviewer, agent: critic }, { name: Security, agent: dev, if: { touches: [auth] } }";
    let cases = [
        ("", "greet.rs", false),
        ("", "new.rs", true),
        ("", "auth/key.rs", true),
        ("rerun: all,", "greet.rs", true),
    ];
    for (key, path, runs) in cases {
        let it = sent_back(&format!("{key} {}", panel(seats))).await;
        it.shop.build(it.card, path, "mended").await;
        assert_eq!(it.running(), ["reviewer", "security"][usize::from(!runs)..], "{key} {path}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_approval_outlives_a_rewritten_history() {
    let it = Sitting::of(PAIR).await;
    it.approves("reviewer").await;
    it.shop.branch_off("other");
    let name = format!("refs/heads/{}", it.shop.branch(it.card));
    {
        let (repo, mut world) = (it.shop.repo, it.shop.world());
        world
            .commit_files(ADMIN, repo, "other", "Anew", &[TreeChange::file("greet.rs", "other")])
            .unwrap();
        let tip = world.repos[&repo].branch("other").unwrap();
        world.update_ref(ADMIN, repo, &name, tip, Advance::Force).unwrap();
    }
    it.shop.settle().await;
    assert_eq!(it.running(), ["reviewer", "security"]);
}

#[tokio::test(start_paused = true)]
async fn an_objector_keeps_its_seat_when_its_if_no_longer_holds() {
    let it = Sitting::of(
        "{ name: Reviewer, agent: critic }, { name: Security, agent: dev, if: { lines-over: 2 } }",
    )
    .await;
    it.approves("reviewer").await;
    it.objects("security").await;
    it.shop.build(it.card, "greet.rs", "short\n").await;
    assert_eq!(it.running(), ["security"]);
}

#[tokio::test(start_paused = true)]
async fn a_finding_that_still_stands_keeps_its_id_and_a_new_one_gets_the_next() {
    let it = sent_back(&panel(PAIR)).await;
    it.shop.build(it.card, "greet.rs", "not mended").await;
    let again = json!({ "id": "security-1", "severity": "major", "problem": "Still there." });
    it.finds("security", &[finding("major", "Something else."), again]).await;
    opens(&it.summary(), "BLOCKING (2)");
    says(&it.summary(), &["**`security-1`** major\n> Still there.", "**`security-2`**"]);
}

#[tokio::test(start_paused = true)]
async fn a_push_during_a_review_voids_it() {
    for on_push in ["", "on-push: $again,"] {
        let it = Sitting::at(&format!("{on_push} {}", panel(PAIR))).await;
        let (old, _) = it.run("security");
        it.approves("reviewer").await;
        it.push("unseen.rs", "new").await;
        assert!(it.shop.is_cancelled(old));
        assert_eq!(it.story()[2], "security withdrawn");
        assert_eq!(it.running(), ["reviewer", "security"]);
        assert_eq!(it.run("security").1.head, it.head());
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_arrives_with_a_push_counts_for_nothing() {
    let mut it = Sitting::of("{ name: Reviewer, agent: critic }").await;
    it.shop.kill();
    it.approves("reviewer").await;
    it.push("greet.rs", "slipped in").await;
    it.shop.start().await;
    assert_eq!(it.story()[1..], ["reviewer withdrawn", "reviewer open"]);
    assert!(it.reviews().is_empty() && it.checks().is_empty());
}

#[tokio::test(start_paused = true)]
async fn retry_runs_every_seat_again() {
    let it = Sitting::at(&format!("panel: [{PAIR}]")).await;
    it.approves("reviewer").await;
    it.objects("security").await;
    it.say("/beltline retry").await;
    assert_eq!(it.running(), ["reviewer", "security"]);
}
