//! `may.ask`.

use beltline::card::text_of;
use beltline::sandbox::world::{IssueId, WRITER};
use serde_json::{Value, json};

use super::{NO_ROUTES, ROUTED, assert_has, building};
use crate::shop::{Shop, line};

fn asking(outcome: &str) -> Value {
    let questions = json!([
        { "text": "Which\nport?", "default": "8080" },
        { "text": "Keep the old route?", "default": "Yes" },
    ]);
    json!({ "outcome": outcome, "report": "Two things are open.", "questions": questions })
}

/// The comments and records that the newest order puts in the brief.
fn brief(shop: &Shop, card: IssueId) -> String {
    let order = shop.order(card);
    let cited = [order.comments, order.cause, order.reads.concat()].concat();
    let world = shop.world();
    let bodies = world.comments_on(&world.issues[&card]).map(|comment| comment.body.as_str());
    bodies.filter(|body| cited.iter().any(|it| it.matches(body))).collect()
}

#[tokio::test(start_paused = true)]
async fn numbered_questions_pause_the_card_and_one_reply_answers_them_all() {
    let (mut shop, card) = building(NO_ROUTES).await;
    shop.hand_in(card, asking("blocked")).await;
    shop.restart_app().await;
    let [call] = &shop.calls(card)[..] else { panic!("{:?}", shop.story(card)) };
    insta::assert_snapshot!(text_of(call), @r"
    @writer Build has questions. Answer them all in one comment that starts with `/beltline answer`. Any that you leave out keeps its default. With no answer in 20h, the defaults are taken.

    1. Which port?
        **Default:** 8080
    2. Keep the old route?
        **Default:** Yes
    ");
    assert_eq!(shop.story(card), ["plan pass", "build blocked", "questions closed"]);
    assert_has(&shop.asked_why(card).await, "waits for answers to its questions");
    shop.say(WRITER, card, "/beltline answer\n1. 9090\n2. No, drop it.").await;
    assert_eq!((shop.builds(card), shop.tagged(card, "plan").len()), (2, 1));
    // An error between does not lose them.
    shop.report(card, "error").await;
    assert_eq!(shop.builds(card), 3);
    for part in ["1. Which port?", "1. 9090\n2. No, drop it."] {
        assert_has(&brief(&shop, card), part);
    }
}

#[tokio::test(start_paused = true)]
async fn the_defaults_are_taken_after_defaults_after_and_the_card_says_so() {
    let (mut shop, card) = building(NO_ROUTES).await;
    shop.hand_in(card, asking("blocked")).await;
    shop.after("19h").await;
    shop.restart_app().await;
    assert_eq!((shop.builds(card), shop.calls(card).len()), (1, 2), "one reminder");
    shop.after("1h").await;
    assert_eq!(shop.builds(card), 2);
    for part in ["**Default:** 8080", "Nobody has answered in 20h, so every question takes its"] {
        assert_has(&brief(&shop, card), part);
    }
}

#[tokio::test(start_paused = true)]
async fn questions_take_no_route_and_wait_for_ever_unless_told_otherwise() {
    for outcome in ["pass", "fail", "blocked"] {
        let (shop, card) = building(ROUTED).await;
        shop.hand_in(card, asking(outcome)).await;
        shop.after("2h").await;
        assert_eq!((shop.column(card).as_str(), shop.builds(card)), ("Build", 1));
        shop.say(WRITER, card, "/beltline answer The defaults are fine.").await;
        shop.report(card, "pass").await;
        assert_eq!(shop.column(card), "Done");
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_keeps_asking_is_stopped_by_max_runs() {
    let station =
        "- { column: Build, run: make, max-runs: 2, may: { ask: { defaults-after: 1m } } }";
    let (shop, card) = building(&line(station)).await;
    for _ in 0..2 {
        shop.hand_in(card, asking("blocked")).await;
        shop.after("2m").await;
    }
    assert_eq!((shop.builds(card), shop.story(card).pop().unwrap().as_str()), (2, "limit limit"));
}

#[tokio::test(start_paused = true)]
async fn a_routine_waits_for_its_answers_too() {
    let routine = "routines:\n  audit: { run: look, may: { ask: true } }\n";
    let shop = Shop::open(&(line("") + routine)).await;
    let card = shop.card().await;
    shop.say(WRITER, card, "/beltline run audit").await;
    shop.hand_in(card, asking("blocked")).await;
    shop.say(WRITER, card, "/beltline answer 9090, and no.").await;
    assert_eq!(shop.runs(card).len(), 2, "{:?}", shop.story(card));
    assert_has(&brief(&shop, card), "1. Which port?");
}

#[tokio::test(start_paused = true)]
async fn questions_that_are_not_allowed_too_many_too_long_or_without_a_default_are_an_error() {
    let question = |text: &str, default: &str| json!({ "text": text, "default": default });
    for (ask, questions, why) in [
        (false, vec![question("Why?", "No")], "lacks `may.ask`"),
        (true, vec![question("Why?", "No"); 11], "more than 10 questions"),
        (true, vec![question(&"Why? ".repeat(200), "No")], "longer than 1,000 bytes"),
        (true, vec![question("Why?", " ")], "each question needs"),
    ] {
        let station =
            format!("- {{ column: Build, run: make, retries: 0, may: {{ ask: {ask} }} }}");
        let (shop, card) = building(&line(&station)).await;
        shop.hand_in(card, json!({ "outcome": "blocked", "questions": questions })).await;
        assert_eq!(shop.story(card), ["build error"]);
        assert_has(&shop.last(card), why);
    }
}
