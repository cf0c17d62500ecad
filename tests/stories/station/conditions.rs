//! The condition language.

use beltline::sandbox::world::{IssueChange, IssueState, StateReason, WRITER};

use crate::shop::{Shop, line};

async fn gate(condition: &str) -> Shop {
    Shop::open(&line(&format!("- {{ column: Gate, wait: {condition}, pass: Done }}"))).await
}

#[tokio::test(start_paused = true)]
async fn all_keys_must_hold_and_any_and_not_combine() {
    let shop = gate("{ any: [{ label: urgent }, { waited: 10m }], not: { label: held }, open: true, in: [main/Gate] }").await;
    let (urgent, patient, held) =
        (shop.card_in("Gate").await, shop.card_in("Gate").await, shop.card_in("Gate").await);
    shop.label(urgent, "urgent").await;
    shop.label(held, "held").await;
    shop.after("9m").await;
    assert_eq!([urgent, patient, held].map(|card| shop.column(card)), ["Done", "Gate", "Gate"]);
    shop.after("1m").await;
    assert_eq!([patient, held].map(|card| shop.column(card)), ["Done", "Gate"]);
}

#[tokio::test(start_paused = true)]
async fn touches_and_lines_over_judge_the_cards_changes() {
    let route = "[{ if: { touches: [src/auth] }, to: Blocked }, { if: { lines-over: 2 }, to: Todo }, { to: Done }]";
    let shop = Shop::open(&line(&format!(
        "- {{ column: Build, run: make, may: {{ commit: true }}, pass: {route} }}"
    )))
    .await;
    for (path, text, column) in [
        ("src/auth/key.rs", "a\n", "Blocked"),
        ("src/b.rs", "a\nb\nc\n", "Todo"),
        ("src/b.rs", "a\nb\n", "Done"),
    ] {
        let card = shop.card_in("Build").await;
        shop.build(card, path, text).await;
        assert_eq!(shop.column(card), column);
    }
}

#[tokio::test(start_paused = true)]
async fn children_dependencies_and_the_parent_are_waited_for_and_not_planned_is_not_done() {
    let shop = gate("{ children: closed, dependencies: closed, parent: { label: agreed } }").await;
    let [card, child, blocker, parent] = [(); 4].map(|()| shop.file_card(WRITER, "Work"));
    shop.world().add_sub_issue(WRITER, card, child, false).unwrap();
    shop.world().add_sub_issue(WRITER, parent, card, false).unwrap();
    shop.world().add_blocked_by(WRITER, card, blocker).unwrap();
    shop.drag(card, "Gate").await;
    assert_eq!(
        shop.why(card).await,
        "Gate waits for its parent issue and #2 to be closed and #3 to be closed as completed."
    );

    let close = |issue, reason| {
        let change = IssueChange {
            state: Some(IssueState::Closed),
            state_reason: Some(reason),
            ..IssueChange::default()
        };
        shop.world().update_issue(WRITER, issue, change).unwrap();
    };
    shop.label(parent, "agreed").await;
    close(child, StateReason::Completed);
    close(blocker, StateReason::NotPlanned);
    shop.after("10m").await;
    assert_eq!(shop.column(card), "Gate");
    shop.world().reopen_issue(WRITER, blocker).unwrap();
    close(blocker, StateReason::Completed);
    shop.after("5m").await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn said_within_counts_only_recent_records() {
    let shop = Shop::open(&line("- { column: Check, run: check }\n- { column: Gate, wait: { said: { tag: check, is: pass, within: 1h } }, pass: Done }")).await;
    for (pause, column) in [("50m", "Done"), ("70m", "Gate")] {
        let card = shop.card_in("Check").await;
        shop.report(card, "pass").await;
        shop.after(pause).await;
        shop.drag(card, "Gate").await;
        assert_eq!(shop.column(card), column);
    }
}
