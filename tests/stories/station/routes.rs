//! Choices, route lists, `$back`, `on-push`, and several lines.

use beltline::sandbox::world::WRITER;
use serde_json::json;

use crate::shop::{Shop, line};

#[tokio::test(start_paused = true)]
async fn a_declared_choice_is_taken_and_any_other_is_an_error() {
    let stations = "- { column: Plan, run: plan, retries: 0, verify: [lint], choices: { covered: Done }, pass: Todo, blocked: Blocked }";
    let shop = Shop::open(&line(stations)).await;
    for (outcome, choice, column) in
        [("pass", "covered", "Done"), ("pass", "Done", "Blocked"), ("fail", "covered", "Plan")]
    {
        let card = shop.card_in("Plan").await;
        assert_eq!(shop.order(card).choices, ["covered"]);
        shop.hand_in(card, json!({ "outcome": outcome, "choice": choice })).await;
        assert_eq!(shop.column(card), column, "{}", shop.last(card));
    }
}

#[tokio::test(start_paused = true)]
async fn back_returns_to_the_station_that_blocked_past_those_that_only_passed_it_on() {
    let stations = "- { column: Build, run: make, blocked: [{ if: { said: { is: blocked, times: 2 } }, to: Blocked }, { to: Triage }] }\n\
                    - { column: Triage, run: sort, pass: $back, fail: Ask }\n\
                    - { column: Ask, wait: { answered: true }, pass: $back }";
    let shop = Shop::open(&line(stations)).await;
    let card = shop.card_in("Build").await;
    shop.report(card, "blocked").await;
    shop.report(card, "fail").await;
    assert_eq!(shop.column(card), "Ask");
    shop.say(WRITER, card, "/beltline answer Use the blue one.").await;
    assert_eq!(shop.column(card), "Build");
    assert!(shop.order(card).comments[0].matches("/beltline answer Use the blue one."));
    shop.report(card, "blocked").await;
    assert_eq!(shop.column(card), "Blocked");
}

#[tokio::test(start_paused = true)]
async fn a_push_during_a_review_voids_it_and_takes_the_on_push_route() {
    let stations = "- { column: Build, run: make, may: { commit: true }, pr: ready, pass: Review }\n- { column: Review, run: read, on-push: $again, pass: Done }";
    let shop = Shop::open(&line(stations)).await;
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "first").await;
    let (run, head) = (shop.run(card), shop.order(card).head);
    shop.push(&shop.branch(card), "work.txt", "second").await;
    assert!(shop.is_cancelled(run) && shop.order(card).head != head);
    assert_eq!(shop.story(card), ["build pass", "review withdrawn", "review open"]);
}

#[tokio::test(start_paused = true)]
async fn lines_that_share_a_board_take_the_cards_that_match() {
    let factory = "lines:\n  bugs:\n    project: sandbox/1\n    cards: { label: bug }\n    stations: [column: Todo, { column: Work, run: fix, tag: fix }]\n  \
                   features:\n    project: sandbox/1\n    cards: { label: feature }\n    stations: [{ column: Work, run: add, tag: add }]";
    let shop = Shop::open(factory).await;
    let (bug, feature) = (shop.card_in("Work").await, shop.card_in("Work").await);
    assert!(shop.why(bug).await.starts_with("No line takes this card"));
    shop.label(bug, "bug").await;
    shop.label(feature, "feature").await;
    assert_eq!([shop.story(bug), shop.story(feature)], [["fix open"], ["add open"]]);
}

const TWO_BOARDS: &str = "
lines:
  dev:
    project: sandbox/1
    stations: [column: Todo, { column: Build, run: make, pass: ops/Ship }]
  ops:
    project: sandbox/2
    stations: [column: New, { column: Ship, run: ship, reads: [build], fail: dev/Build }]
";

#[tokio::test(start_paused = true)]
async fn a_handoff_takes_the_card_and_its_history_to_another_board_and_back() {
    let shop = Shop::open(TWO_BOARDS).await;
    let card = shop.card_in("Build").await;
    for (outcome, column) in [("pass", "Ship"), ("fail", "Build"), ("pass", "Ship")] {
        shop.report(card, outcome).await;
        assert_eq!(shop.column(card), column);
        assert!(
            shop.order(card).cause[0].matches(&shop.records(card).iter().rev().nth(1).unwrap().1)
        );
    }
    assert_eq!(shop.story(card), ["build pass", "ship fail", "build pass", "ship open"]);
}

#[tokio::test(start_paused = true)]
async fn a_drag_on_the_old_board_between_a_handoffs_writes_stands() {
    let mut shop = Shop::open(TWO_BOARDS).await;
    let card = shop.card().await;
    shop.drag(card, "Build").await;
    let moment = std::time::Duration::from_millis(200);
    tokio::time::timeout(moment, shop.report(card, "pass")).await.unwrap_err();
    shop.kill();
    shop.after("2s").await;
    shop.drag(card, "Todo").await;
    shop.after("1s").await;
    let item = shop.world().add_item(WRITER, shop.projects[1], card).unwrap();
    shop.world().move_item(WRITER, item, "Ship").unwrap();
    shop.start().await;
    assert_eq!((shop.column(card).as_str(), shop.runs(card).len()), ("Todo", 1));
}

#[tokio::test(start_paused = true)]
async fn a_handoff_that_stopped_midway_is_finished() {
    for placed in [None, Some("New"), Some("Ship")] {
        let mut shop = Shop::open(TWO_BOARDS).await;
        let card = shop.card().await;
        shop.drag(card, "Build").await;
        // The App dies in the two seconds between closing the record and the first write of the move.
        tokio::time::timeout(std::time::Duration::from_millis(200), shop.report(card, "pass"))
            .await
            .unwrap_err();
        shop.kill();
        assert_eq!(
            (shop.story(card), shop.column(card)),
            (vec!["build pass".into()], "Build".into())
        );
        shop.after("2s").await;
        let item = shop.world().add_item(WRITER, shop.projects[1], card).unwrap();
        placed.into_iter().for_each(|column| shop.world().move_item(WRITER, item, column).unwrap());
        shop.start().await;
        assert_eq!((shop.column(card).as_str(), shop.runs(card).len()), ("Ship", 2), "{placed:?}");
    }
}
