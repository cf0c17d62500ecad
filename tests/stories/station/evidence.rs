//! Ways in which a merge could come to rest on a verdict that is not about its commit.

use beltline::sandbox::world::{IssueId, WRITER};

use crate::shop::{Shop, line};

const BUILD: &str = "column: Build, run: make, may: { commit: true }, pr: ready";
const APPROVE: &str = "column: Approve, wait: { approved-by: writers }";
const MERGE: &str = "- { column: Merge, merge: {}, pass: Done }";

async fn built(factory: &str) -> (Shop, IssueId) {
    let shop = Shop::open(factory).await;
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "first").await;
    (shop, card)
}

/// The card is stopped, pushed to, and dragged to the merge. Returns where it ends up.
async fn pushed_and_dragged(shop: &Shop, card: IssueId) -> String {
    shop.push(&shop.branch(card), "db/drop.sql", "second").await;
    shop.drag(card, "Merge").await;
    shop.after("2m").await;
    assert_eq!(shop.file("main", "db/drop.sql"), None);
    shop.column(card)
}

#[tokio::test(start_paused = true)]
async fn a_route_round_a_gate_excuses_only_the_commit_that_took_it() {
    let route = "pass: [{ if: { touches: [db] }, to: Approve }, { to: Ready }]";
    let factory = line(&format!(
        "- {{ {BUILD}, {route} }}\n- {{ {APPROVE}, pass: Ready }}\n- column: Ready\n{MERGE}"
    ));
    let (shop, card) = built(&factory).await;
    assert_eq!(pushed_and_dragged(&shop, card).await, "Approve");

    let (shop, card) = built(&factory).await;
    shop.drag(card, "Merge").await;
    shop.after("2m").await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn a_repair_station_before_the_merge_takes_no_gate_away() {
    let fix = "- { column: Fix, run: fix, may: { commit: true }, pass: Approve }";
    let stations = format!(
        "- {{ {BUILD}, pass: Approve }}\n- {{ {APPROVE}, pass: Ready, fail: Fix }}\n{fix}\n- column: Ready\n{MERGE}"
    );
    let (shop, card) = built(&line(&stations)).await;
    shop.say(WRITER, card, "/beltline approve").await;
    assert_eq!(pushed_and_dragged(&shop, card).await, "Approve");
}

#[tokio::test(start_paused = true)]
async fn the_gates_of_a_line_that_handed_the_card_over_still_count() {
    let release = "  release:\n    project: sandbox/1\n    stations: [column: Ready, { column: Merge, merge: {} }]";
    let (shop, card) = built(
        &(line(&format!("- {{ {BUILD}, pass: Approve }}\n- {{ {APPROVE}, pass: release/Ready }}"))
            + release),
    )
    .await;
    shop.say(WRITER, card, "/beltline approve").await;
    assert_eq!(pushed_and_dragged(&shop, card).await, "Approve");
}

#[tokio::test(start_paused = true)]
async fn a_gate_that_has_refused_is_not_let_off_by_an_if_on_the_latest_result() {
    let stations = format!(
        "- {{ {BUILD}, pass: Approve }}\n- {{ {APPROVE}, if: {{ said: {{ is: pass }} }}, pass: Merge }}\n{MERGE}"
    );
    let (shop, card) = built(&line(&stations)).await;
    shop.say(WRITER, card, "/beltline reject No.").await;
    shop.drag(card, "Merge").await;
    shop.after("2m").await;
    assert_eq!((shop.column(card).as_str(), shop.file("main", "work.txt")), ("Approve", None));
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_was_taken_back_stays_so() {
    let (shop, card) =
        built(&line(&format!("- {{ {BUILD}, pass: Approve }}\n- {{ {APPROVE}, pass: Done }}")))
            .await;
    shop.say(WRITER, card, "/beltline approve\n/beltline reject On second thoughts.").await;
    shop.say(WRITER, card, "/beltline retry").await;
    assert_eq!(shop.column(card), "Approve");
}
