//! The bounds on starts.

use beltline::sandbox::world::WRITER;

use crate::shop::{Shop, line};

#[tokio::test(start_paused = true)]
async fn errors_are_tried_again_retries_times_and_retry_brings_a_blocked_card_back() {
    let shop =
        Shop::open(&line("- { column: Build, run: make, retries: 2, blocked: Blocked }")).await;
    let card = shop.card_in("Build").await;
    for _ in 0..3 {
        assert_eq!(shop.column(card), "Build");
        shop.report(card, "error").await;
    }
    assert_eq!((shop.column(card).as_str(), shop.runs(card).len()), ("Blocked", 3));
    shop.say(WRITER, card, "/beltline retry").await;
    assert_eq!((shop.column(card).as_str(), shop.runs(card).len()), ("Build", 4));
}

#[tokio::test(start_paused = true)]
async fn max_runs_counts_across_visits_and_restarts_and_only_a_limit_record_resets_it() {
    let again = "[{ if: { open: true }, to: $again }]";
    let build = format!("- {{ column: Build, run: make, max-runs: 2, blocked: {again} }}");
    let mut shop = Shop::open(&line(&build)).await;
    let card = shop.card_in("Build").await;
    for _ in 0..2 {
        shop.drag(card, "Todo").await;
        shop.kill();
        shop.start().await;
        shop.drag(card, "Build").await;
    }
    shop.after("5m").await;
    assert_eq!(shop.story(card), ["build withdrawn", "build withdrawn", "limit limit"]);
    shop.say(WRITER, card, "/beltline retry").await;
    assert_eq!(shop.runs(card).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_spent_card_budget_holds_until_a_writer_grants_it_anew() {
    let shop = Shop::open(&format!(
        "budget: {{ runs-per-card: 2 }}\n{}",
        line("- { column: Build, run: make, fail: $again }")
    ))
    .await;
    let card = shop.card_in("Build").await;
    shop.report(card, "fail").await;
    shop.report(card, "fail").await;
    shop.drag(card, "Todo").await;
    shop.drag(card, "Build").await;
    assert_eq!(shop.story(card), ["build fail", "build fail", "limit limit", "limit limit"]);
    shop.say(WRITER, card, "/beltline retry").await;
    assert_eq!(shop.runs(card).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn cards_dropped_together_take_turns_within_runs_at_once() {
    let shop = Shop::open(&format!(
        "budget: {{ runs-at-once: 2 }}\n{}",
        line("- { column: Build, run: make, pass: Done }")
    ))
    .await;
    let cards = [(); 5].map(|()| shop.file_card(WRITER, "Work"));
    cards.iter().for_each(|card| shop.drop_in(*card, "Build"));
    shop.settle().await;
    for (done, card) in cards.into_iter().enumerate() {
        assert_eq!(shop.world().runs.len(), (done + 2).min(5));
        shop.report(card, "pass").await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_days_budget_survives_a_restart_and_frees_after_a_day() {
    let mut shop = Shop::open(&format!(
        "budget: {{ runs-per-day: 1 }}\n{}",
        line("- { column: Build, run: make, pass: Done }")
    ))
    .await;
    let first = shop.card_in("Build").await;
    shop.report(first, "pass").await;
    shop.kill();
    shop.after("23h 50m").await;
    shop.start().await;
    let second = shop.card_in("Build").await;
    assert!(shop.runs(second).is_empty());
    shop.after("10m").await;
    assert_eq!(shop.runs(second).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn gates_that_route_to_each_other_stop() {
    let gate = |name, to| {
        format!(
            "- {{ column: {name}, wait: {{ merged: true }}, timeout: 0s, fail: {to}, blocked: {to} }}\n"
        )
    };
    let shop = Shop::open(&line(&(gate("A", "B") + &gate("B", "A")))).await;
    let card = shop.card_in("A").await;
    shop.after("30m").await;
    assert_eq!(shop.records(card).len(), 51);
    assert!(shop.last(card).contains("its routes form a loop"));
}
