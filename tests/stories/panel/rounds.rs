//! A round of review, once begun, is seen through and bounded.

use serde_json::json;

use super::{CODE, PAIR, ROUTES, Sitting, factory, panel};
use crate::shop::Shop;

#[tokio::test(start_paused = true)]
async fn a_pass_does_not_outlive_a_later_round_on_the_same_commit() {
    let sitting = Sitting::at(&format!("panel: [{PAIR}], pr: ready")).await;
    sitting.approves("reviewer").await;
    sitting.approves("security").await;
    sitting.say("/beltline retry").await;
    sitting.objects("reviewer").await;
    sitting.ends("security", "error").await;
    sitting.ends("security", "error").await;
    sitting.shop.drag(sitting.card, "Merge").await;
    sitting.shop.after("5m").await;
    assert_eq!(sitting.column(), "Review", "{:?}", sitting.story());
}

#[tokio::test(start_paused = true)]
async fn a_stations_if_is_not_asked_again_while_its_seats_run() {
    let sitting =
        Sitting::at(&format!("if: {{ not: {{ label: trivial }} }}, {}", panel(PAIR))).await;
    sitting.objects("reviewer").await;
    sitting.shop.label(sitting.card, "trivial").await;
    sitting.approves("security").await;
    sitting.shop.after("5s").await;
    assert_eq!(sitting.column(), "Build");
}

#[tokio::test(start_paused = true)]
async fn a_retry_does_not_let_a_seat_with_a_bad_key_spin() {
    let sitting = Sitting::at("panel: [{ name: Security, agent: dev }]").await;
    sitting.ends("security", "blocked").await;
    sitting.say("/beltline retry").await;
    for _ in 0..3 {
        sitting.hand_in("security", json!({ "outcome": "error", "fault": "bad-key" })).await;
    }
    assert_eq!(sitting.running(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_seat_with_no_vote_does_not_hold_the_card_for_the_days_budget() {
    let seats = "{ name: Reviewer, agent: critic }, { name: Shadow, agent: dev, vote: none }";
    let text = format!("budget: {{ runs-per-day: 2 }}\n{}", factory(&panel(seats)));
    let sitting = Sitting::built(Shop::open(&text).await, &[("greet.rs", CODE)]).await;
    sitting.approves("reviewer").await;
    sitting.shop.after("5s").await;
    assert_eq!(sitting.column(), "Ready");
}

#[test]
fn two_panels_of_a_line_cannot_share_a_check_run() {
    let twice = format!("steps: [{{ panel: [{PAIR}] }}, {{ panel: [{PAIR}] }}], {ROUTES}");
    let problems = beltline::config::Factory::parse(&factory(&twice)).unwrap_err().to_string();
    assert!(problems.contains("an earlier panel of the line has the same tag"), "{problems}");
}
