//! A merge takes only the exact head that the gates passed, however the card came to it.

use beltline::sandbox::world::Conclusion::Success;
use beltline::sandbox::world::ReviewState::{Approved, ChangesRequested};
use beltline::sandbox::world::{ADMIN, IssueId, TreeChange, WRITER};

use super::{BUILD, built, says};
use crate::shop::{Shop, line};

/// A card at a gate with this worker. Once passed, it rests in Ready until someone drags it to Merge.
async fn at_gate(worker: &str) -> (Shop, IssueId) {
    built(&line(&format!(
        "{BUILD} pass: Gate }}
- {{ column: Gate, {worker}, pass: Ready, fail: Blocked }}
- {{ column: Ready }}
- {{ column: Merge, merge: {{}}, pass: Done, fail: Blocked }}"
    )))
    .await
}

const CI: &str = "wait: { ci: [test] }";
const REVIEWS: &str = "wait: { reviews: approved }";
const APPROVAL: &str = "wait: { approved-by: writers }";
const JOB: &str = "run: audit";

async fn satisfy(shop: &Shop, card: IssueId, worker: &str) {
    match worker {
        CI => shop.check(card, "test", Success).await,
        REVIEWS => shop.review(WRITER, card, Approved, "").await,
        APPROVAL => drop(shop.say(WRITER, card, "/beltline approve").await),
        _ => shop.report(card, "pass").await,
    }
}

/// The card is held until the gate passes, and is then merged.
async fn merges_only_once_satisfied(shop: &Shop, card: IssueId, worker: &str) {
    shop.after("10m").await;
    assert!(!shop.is_merged(card), "{worker}");
    assert_eq!(shop.column(card), if worker == CI { "Merge" } else { "Gate" }, "{worker}");
    if worker == CI {
        says(&shop.last(card), &["waits for CI"]);
    }
    satisfy(shop, card, worker).await;
    if worker != CI {
        shop.drag(card, "Merge").await;
    }
    assert!(shop.is_merged(card), "{worker}: {:?}", shop.story(card));
}

#[tokio::test(start_paused = true)]
async fn dragging_a_card_past_a_gate_does_not_get_it_merged() {
    for worker in [CI, REVIEWS, APPROVAL, JOB] {
        let (shop, card) = at_gate(worker).await;
        shop.drag(card, "Merge").await;
        merges_only_once_satisfied(&shop, card, worker).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_push_after_a_gate_has_passed_must_pass_it_too() {
    for worker in [CI, REVIEWS, APPROVAL, JOB] {
        let (shop, card) = at_gate(worker).await;
        satisfy(&shop, card, worker).await;
        assert_eq!(shop.column(card), "Ready");
        shop.push(&shop.branch(card), "work.txt", "unseen").await;
        shop.drag(card, "Merge").await;
        merges_only_once_satisfied(&shop, card, worker).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_push_in_the_instant_before_the_merge_is_not_merged() {
    for worker in [CI, REVIEWS] {
        let (mut shop, card) = at_gate(worker).await;
        satisfy(&shop, card, worker).await;
        let (repo, branch) = (shop.repo, shop.branch(card));
        shop.just_before("/merge", move |world| {
            let change = [TreeChange::file("work.txt", "unseen")];
            world.commit_files(ADMIN, repo, &branch, "Slip in", &change).unwrap();
        })
        .await;
        shop.drag(card, "Merge").await;
        assert_eq!(shop.asked("PUT", "/merge"), 1);
        merges_only_once_satisfied(&shop, card, worker).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_has_turned_against_the_same_commit_stops_the_merge() {
    for worker in [CI, REVIEWS] {
        let (shop, card) = at_gate(worker).await;
        satisfy(&shop, card, worker).await;
        shop.after("5s").await;
        shop.fail_check(card, "test", "1 test failed", "it fails now").await;
        shop.review(ADMIN, card, ChangesRequested, "Not yet: it fails now").await;
        shop.drag(card, "Merge").await;
        shop.after("10m").await;
        assert_eq!((shop.is_merged(card), shop.column(card).as_str()), (false, "Blocked"));
        says(&shop.last(card), &["it fails now"]);
    }
}

#[tokio::test(start_paused = true)]
async fn dragging_a_card_on_does_not_overrule_a_refusal() {
    for worker in [REVIEWS, APPROVAL, JOB] {
        let (shop, card) = at_gate(worker).await;
        match worker {
            REVIEWS => shop.review(WRITER, card, ChangesRequested, "No.").await,
            APPROVAL => drop(shop.say(WRITER, card, "/beltline reject No.").await),
            _ => shop.report(card, "fail").await,
        }
        shop.drag(card, "Merge").await;
        merges_only_once_satisfied(&shop, card, worker).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_pass_that_was_edited_or_deleted_is_no_evidence() {
    for deleted in [true, false] {
        let (shop, card) = at_gate(JOB).await;
        shop.report(card, "fail").await;
        let (record, body) = (shop.record_id(card, 1), shop.records(card).remove(1).1);
        if deleted {
            shop.world().delete_comment(WRITER, record).unwrap();
        } else {
            shop.world().edit_comment(WRITER, record, &body.replace("fail", "pass")).unwrap();
        }
        shop.drag(card, "Merge").await;
        merges_only_once_satisfied(&shop, card, JOB).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_of_the_plan_still_stands_after_the_build_commits() {
    let shop = Shop::open(&line(&format!(
        "- {{ column: Plan, {APPROVAL}, pass: Build }}
{BUILD} pass: Merge }}
- {{ column: Merge, merge: {{}}, pass: Done }}"
    )))
    .await;
    for (column, file) in [("Plan", "approved.txt"), ("Build", "unasked.txt")] {
        let card = shop.card_in(column).await;
        shop.say(WRITER, card, "/beltline approve").await;
        shop.build(card, file, "work").await;
        assert_eq!(shop.column(card), if column == "Plan" { "Done" } else { "Plan" });
        assert_eq!(shop.is_merged(card), column == "Plan");
    }
}
