//! A second reader who may strike findings, and nothing else.

use serde_json::{Value, json};

use super::{PAIR, ROUTES, Sitting, finding, opens, says};

const ALONE: &str = "agent: critic, fail-at: major";

async fn after(review: &str) -> Sitting {
    let refuter = "{ agent: dev, tag: refuter, if: { said: { is: fail } }, may: { refute: true } }";
    Sitting::at(&format!("steps: [{{ {review}, fail: $next }}, {refuter}], pr: ready, {ROUTES}"))
        .await
}

fn strikes(outcome: &str, ids: &[&str]) -> Value {
    let refuted: Vec<_> =
        ids.iter().map(|id| json!({ "id": id, "reason": "The caller checks it." })).collect();
    json!({ "outcome": outcome, "refuted": refuted })
}

#[tokio::test(start_paused = true)]
async fn the_outcome_is_that_of_the_findings_that_survive() {
    let cases = [
        ("pass", &["review-1", "review-9"][..], "BLOCKING (1)", "Build"),
        ("fail", &["review-1", "review-2"], "CLEAN", "Ready"),
    ];
    for (outcome, ids, verdict, column) in cases {
        let it = after(ALONE).await;
        it.finds("review", &[finding("major", "One."), finding("major", "Two.")]).await;
        assert!(it.run("refuter").1.refute);
        says(&it.told("refuter"), &["One.", "Two."]);
        it.hand_in("refuter", strikes(outcome, ids)).await;
        let text = beltline::card::text_of(&it.record("refuter").1);
        opens(&text, verdict);
        says(&text, &["`review-1`~~ is struck", "The caller checks it."]);
        assert_eq!((&*it.column(), text.contains("Two.")), (column, column == "Build"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refuter_cannot_add_a_finding_and_needs_a_reason_to_strike_one() {
    let it = after(ALONE).await;
    it.objects("review").await;
    it.hand_in(
        "refuter",
        json!({ "outcome": "pass", "refuted": [{ "id": "review-1", "reason": " " }] }),
    )
    .await;
    assert_eq!(it.story()[2..], ["refuter error", "refuter open"]);
    let mut result = strikes("fail", &["review-1"]);
    result["findings"] = json!([finding("critical", "My own.")]);
    it.hand_in("refuter", result).await;
    assert_eq!(it.column(), "Ready");
    assert!(!it.record("refuter").1.contains("My own."));
}

#[tokio::test(start_paused = true)]
async fn a_reviewer_cannot_strike_findings() {
    let it = Sitting::of(PAIR).await;
    it.objects("reviewer").await;
    it.hand_in("security", strikes("pass", &["reviewer-1"])).await;
    assert_eq!(it.story()[2], "security error");
    it.approves("security").await;
    opens(&it.summary(), "BLOCKING (1)");
}

#[tokio::test(start_paused = true)]
async fn after_a_panel_a_refuter_updates_the_check_run_and_cannot_strike_a_veto() {
    for (vote, passes) in [("full", true), ("veto", false)] {
        let seats = format!(
            "{{ name: Reviewer, agent: critic }}, {{ name: Second, agent: dev, vote: {vote} }}"
        );
        let it = after(&format!("panel: [{seats}]")).await;
        it.objects("reviewer").await;
        it.objects("second").await;
        assert_eq!(it.checks(), [false]);
        it.hand_in("refuter", strikes("pass", &["reviewer-1", "second-1"])).await;
        assert_eq!((it.checks(), it.is_draft()), (vec![passes], !passes));
        assert_eq!(it.column(), if passes { "Ready" } else { "Build" });
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_needs_the_review_before_a_refuter_and_takes_the_refuters_word() {
    for (review, tag) in
        [(ALONE, "review"), ("panel: [{ name: Reviewer, agent: critic }]", "reviewer")]
    {
        let it = after(review).await;
        it.approves(tag).await;
        assert_eq!(it.column(), "Ready");
        it.push("unseen.rs", "new").await;
        it.shop.drag(it.card, "Merge").await;
        assert_eq!((it.shop.is_merged(it.card), it.running()), (false, vec![tag.into()]));
        it.objects(tag).await;
        it.hand_in("refuter", strikes("pass", &[&format!("{tag}-1")])).await;
        it.shop.drag(it.card, "Merge").await;
        assert!(it.shop.is_merged(it.card), "{:?}", it.story());
    }
}
