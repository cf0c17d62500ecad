//! Filing under crashes, lost answers, stale lists and cards that work side by side.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use beltline::sandbox::Faults;
use beltline::sandbox::world::WRITER;
use tokio::sync::Notify;

use super::*;

const WHOLE: [&str; 2] =
    ["#2 Page in Build, story, under #1, after #3", "#3 Route in Todo, size/s, under #1"];

fn result() -> Value {
    let cards = json!([
        { "title": "Page", "column": "Build", "labels": ["story"], "depends_on": ["route"] },
        { "title": "Route" },
    ]);
    let updates = json!([{ "card": "route", "comment": "Be brief.", "add_labels": ["size/s"] }]);
    json!({ "outcome": "pass", "cards": cards, "updates": updates })
}

/// Hands in the result, and kills the App once GitHub has made that many writes. False if it made fewer.
async fn crash_at(shop: &mut Shop, card: IssueId, write: usize) -> bool {
    let (count, crash) = (Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
    let (sound, tell) = (shop.router.clone(), crash.clone());
    shop.router = sound.clone().layer(from_fn(move |request: Request, next: Next| {
        let (count, tell) = (count.clone(), tell.clone());
        async move {
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap();
            let is_write = head.method != "GET" && head.uri.path().starts_with("/repos/")
                || String::from_utf8_lossy(&body).contains("mutation ");
            let answer = next.run(Request::from_parts(head, Body::from(body))).await;
            if is_write && count.fetch_add(1, Ordering::Relaxed) + 1 == write {
                tell.notify_one();
                std::future::pending::<()>().await;
            }
            answer
        }
    }));
    shop.start().await;
    shop.after("2m").await;
    let has_crashed = tokio::select! {
        () = crash.notified() => true,
        () = shop.hand_in(card, result()) => false,
    };
    shop.kill();
    shop.router = sound;
    has_crashed
}

async fn restart(shop: &mut Shop) {
    shop.start().await;
    shop.after("5m").await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_after_any_write_leaves_each_card_once_and_none_on_the_board_half_filled() {
    for write in 1.. {
        let (mut shop, card) = planning(&factory()).await;
        if !crash_at(&mut shop, card, write).await {
            return assert!(write > 12, "only {write} writes");
        }
        for placed in filed(&shop).into_iter().filter(|it| !shop.column(*it).is_empty()) {
            assert!(described(&shop, placed).contains("under #1"), "write {write}");
            assert!(board(&shop)[0].ends_with("after #3"), "write {write}");
        }
        restart(&mut shop).await;
        assert_eq!(board(&shop), WHOLE, "write {write}");
        assert_eq!(shop.story(filed(&shop)[1]), ["advice closed"], "write {write}");
        assert_eq!(shop.story(card), ["plan pass"], "write {write}");
        assert_says(&shop, card, "Filed: #2, #3\nUpdated: #3");
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_run_finishes_what_a_withdrawn_one_began() {
    let (mut shop, card) = planning(&factory()).await;
    assert!(crash_at(&mut shop, card, 1).await);
    shop.drop_in(card, "Blocked");
    restart(&mut shop).await;
    assert_eq!(board(&shop), ["#2 Page in , story"]);

    shop.drag(card, "Plan").await;
    shop.hand_in(card, result()).await;
    assert_eq!(board(&shop), WHOLE);
}

#[tokio::test(start_paused = true)]
async fn a_half_filed_card_that_a_person_has_moved_or_closed_is_left_alone() {
    let (mut shop, card) = planning(&factory()).await;
    assert!(crash_at(&mut shop, card, 2).await);
    let [page, route] = filed(&shop)[..] else { panic!("two cards") };
    shop.world().add_item(WRITER, shop.projects[0], page).unwrap();
    shop.after("10s").await;
    shop.drop_in(page, "Blocked");
    close(&shop, route);
    restart(&mut shop).await;
    assert_eq!(board(&shop), ["#2 Page in Blocked, story", "#3 Route in , size/s"]);
    assert_eq!(shop.story(card), ["plan pass"]);
}

#[tokio::test(start_paused = true)]
async fn a_link_that_github_refuses_ends_the_run_and_keeps_the_card_off_the_board() {
    let (shop, card) = planning(&factory()).await;
    for _ in 0..100 {
        let mut world = shop.world();
        let child = world.create_issue(WRITER, shop.repo, "Old", "").unwrap();
        world.add_sub_issue(WRITER, card, child, false).unwrap();
    }
    shop.hand_in(card, filing(json!([{ "title": "New" }]))).await;
    shop.after("10m").await;
    assert_eq!(board(&shop), ["#102 New in "]);
    assert_says(&shop, card, "Filed, but not yet filled in: #102");
    assert_says(&shop, card, "more than 100 sub-issues");
}

#[tokio::test(start_paused = true)]
async fn cards_that_file_one_key_at_once_make_one_card_whatever_github_does() {
    let mut late_writes = 0;
    for seed in 0..6 {
        let (shop, first) = planning(&factory()).await;
        let second = shop.card_in("Plan").await;
        let chance = if seed == 0 { 0.0 } else { 0.12 };
        let faults = Faults {
            stale_read: chance * 4.0,
            write_answers_502: chance,
            late_write_answers_502: chance,
            write_refused: chance,
            ..Faults::every(0.0)
        };
        shop.sandbox.set_faults(faults, seed);
        let cards = json!([{ "title": "Page", "depends_on": ["route"] }, { "title": "Route" }]);
        tokio::join!(
            shop.hand_in(first, filing(cards.clone())),
            shop.hand_in(second, filing(cards))
        );
        shop.after("30m").await;

        let board = board(&shop);
        assert_eq!(board.len(), 2, "seed {seed}: {board:?}");
        assert!(
            board[0].starts_with("#3 Page in Todo") && board[0].ends_with("after #4"),
            "{board:?}"
        );
        assert!(board[1].starts_with("#4 Route in Todo"), "seed {seed}: {board:?}");
        assert_eq!([shop.story(first), shop.story(second)], [["plan pass"]; 2], "seed {seed}");
        late_writes += shop.sandbox.faults_seen()["late_write_answers_502"];
    }
    assert!(late_writes > 0);
}

#[tokio::test(start_paused = true)]
async fn a_card_that_the_board_takes_up_half_filed_does_not_start_there() {
    let (mut shop, card) = planning(&factory()).await;
    assert!(crash_at(&mut shop, card, 2).await);
    let route = filed(&shop)[1];
    shop.world().add_item(WRITER, shop.projects[0], route).unwrap();
    shop.drop_in(route, "Build");
    restart(&mut shop).await;
    assert_eq!(board(&shop), WHOLE);
    assert_eq!(shop.story(route), ["advice closed"]);
}
