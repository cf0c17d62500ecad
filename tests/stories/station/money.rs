//! Budgets in money.

use beltline::sandbox::world::WRITER;
use serde_json::json;

use crate::shop::{Shop, line};

async fn shop(budget: &str) -> Shop {
    Shop::open(&format!(
        "agents: {{ dev: {{ cli: claude }} }}\nbudget: {budget}\n{}",
        line("- { column: Build, agent: dev, fail: $again, max-runs: 9 }")
    ))
    .await
}

#[tokio::test(start_paused = true)]
async fn a_card_stops_at_its_dollars_and_an_unknown_cost_shows_as_unknown() {
    let shop = shop("{ usd-per-card: 5 }").await;
    let card = shop.card_in("Build").await;
    shop.report(card, "fail").await;
    assert!(shop.records(card)[0].1.contains("cost unknown"));
    assert!(shop.why(card).await.ends_with("So far it has cost an unknown amount."));
    for _ in 0..2 {
        shop.hand_in(card, json!({ "outcome": "fail", "usage": { "usd": 2.5 } })).await;
    }
    assert!(
        shop.last(card).contains(
            "has cost $5.00 and an unknown amount for 1 more run, and `usd-per-card` is $5.00"
        ),
        "{}",
        shop.last(card)
    );
    shop.say(WRITER, card, "/beltline retry").await;
    assert_eq!(shop.runs(card).len(), 4);
}

#[tokio::test(start_paused = true)]
async fn the_days_dollars_hold_every_card_across_a_restart_until_they_are_a_day_old() {
    let mut shop = shop("{ usd-per-day: 10 }").await;
    let first = shop.card_in("Build").await;
    shop.hand_in(first, json!({ "outcome": "pass", "usage": { "usd": 12 } })).await;
    shop.kill();
    shop.after("23h 55m").await;
    shop.start().await;
    let second = shop.card_in("Build").await;
    assert!(
        shop.runs(second).is_empty() && shop.why(second).await.contains("spent $12.00 in 24 hours")
    );
    shop.after("5m").await;
    assert_eq!(shop.runs(second).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn budgets_count_tokens_of_unknown_cost_at_an_assumed_rate() {
    let usage = json!({ "input_tokens": 1_000_000, "output_tokens": 40_000, "assumed_usd": 6 });
    for budget in ["usd-per-card", "usd-per-day"] {
        let station = line("- { column: Build, agent: dev, fail: $again, max-runs: 9 }");
        let factory =
            format!("agents: {{ dev: {{ cli: codex }} }}\nbudget: {{ {budget}: 6 }}\n{station}");
        let shop = Shop::open(&factory).await;
        let card = shop.card_in("Build").await;
        shop.hand_in(card, json!({ "outcome": "fail", "usage": usage })).await;
        assert_eq!(shop.runs(card).len(), 1, "{factory}");
        assert!(shop.records(card)[0].1.contains("cost unknown"));
        let said = shop.last(card) + &shop.why(card).await;
        assert!(said.contains("an assumed $6.00"), "{said}");
    }
}
