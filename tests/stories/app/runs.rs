//! Runs that are withdrawn, lost or asked for by people.

use beltline::sandbox::world::{ADMIN, ORG, Visibility, WRITER};

use crate::shop::{SMALLEST, Shop, line};

#[tokio::test(start_paused = true)]
async fn dragging_out_and_back_withdraws_the_run_and_starts_another() {
    let mut shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    let first = shop.run(card);
    shop.lose_webhooks();
    shop.drag(card, "Todo").await;
    shop.drag(card, "In Progress").await;
    shop.after("60s").await;
    assert_eq!(shop.story(card), ["in_progress withdrawn", "in_progress open"]);
    assert!(shop.is_cancelled(first));
}

#[tokio::test(start_paused = true)]
async fn a_closed_archived_removed_deleted_or_transferred_card_has_its_run_withdrawn() {
    for webhooks in [true, false] {
        for how in ["close", "archive", "remove", "delete", "transfer"] {
            let mut shop = Shop::open(SMALLEST).await;
            let other = shop.world().add_repo(ORG, "other", Visibility::Private).unwrap();
            let card = shop.card_in("In Progress").await;
            let (run, item) = (shop.run(card), shop.item(card));
            if !webhooks {
                shop.lose_webhooks();
            }
            let left = match how {
                "close" => shop.world().close_issue(WRITER, card).map(|()| Some(card)),
                "archive" => {
                    shop.world().set_item_archived(WRITER, item, true).map(|()| Some(card))
                }
                "remove" => shop.world().delete_item(WRITER, item).map(|()| Some(card)),
                "delete" => shop.world().delete_issue(ADMIN, card).map(|()| None),
                _ => shop.world().transfer_issue(ADMIN, card, other).map(Some),
            };
            shop.after(if webhooks { "1s" } else { "60s" }).await;
            assert!(shop.is_cancelled(run), "{how}, webhooks: {webhooks}");
            assert_eq!(shop.world().runs.len(), 1);
            if let Some(card) = left.unwrap() {
                assert_eq!(
                    shop.story(card),
                    ["in_progress withdrawn"],
                    "{how}, webhooks: {webhooks}"
                );
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_deleted_is_lost_and_tried_again() {
    let mut shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.kill();
    shop.report(card, "pass").await;
    let run = shop.run(card);
    shop.world().delete_run(WRITER, run).unwrap();
    shop.start().await;
    assert_eq!(shop.story(card), ["in_progress lost", "in_progress open"]);
}

#[tokio::test(start_paused = true)]
async fn deleting_a_running_record_cancels_its_run() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    let (run, record) = (shop.run(card), shop.record_id(card, 0));
    shop.world().delete_comment(WRITER, record).unwrap();
    shop.settle().await;
    assert!(shop.is_cancelled(run));
    assert_eq!(shop.story(card), ["in_progress open"]);
}

#[tokio::test(start_paused = true)]
async fn run_workflow_is_a_request_that_is_acted_on_once_and_never_pulls_a_card_back() {
    let mut shop = Shop::open(&line("- { column: Build, run: make, pass: Done }")).await;
    let card = shop.card_in("Build").await;
    shop.report(card, "fail").await;
    shop.lose_webhooks();
    let inputs = [("issue", "1"), ("station", "build")]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into();
    shop.world().dispatch(WRITER, shop.repo, "beltline.yml", "main", &inputs).unwrap();
    shop.after("60s").await;
    shop.kill();
    shop.start().await;
    assert_eq!(shop.story(card), ["build fail", "reply closed", "build open"]);

    shop.report(card, "pass").await;
    shop.after("2s").await;
    shop.world().dispatch(WRITER, shop.repo, "beltline.yml", "main", &inputs).unwrap();
    shop.after("5m").await;
    assert_eq!((shop.column(card).as_str(), shop.records(card).len()), ("Done", 4));
    assert!(shop.last(card).contains("The card is in Done, and stays there."));
}

#[tokio::test(start_paused = true)]
async fn after_a_restart_a_card_with_records_waits_for_the_settle_time_and_a_new_one_does_not() {
    let mut shop = Shop::open(&line("- { column: Build, run: make, pass: Done }")).await;
    let (old, new) = (shop.card_in("Build").await, shop.card().await);
    shop.kill();
    shop.report(old, "pass").await;
    shop.drop_in(new, "Build");
    let restart = shop.sandbox.clock().now();
    shop.start().await;
    assert!(shop.records(new)[0].0.started.duration_since(restart).as_secs() < 1);
    assert!(shop.records(old)[0].0.ended.unwrap().duration_since(restart).as_secs() >= 59);
}

#[tokio::test(start_paused = true)]
async fn steps_run_in_order_and_a_failing_one_ends_the_station() {
    let shop = Shop::open(&line("- column: Build\n  steps: [{ run: a, tag: a }, { run: b, tag: b }, { run: c, tag: c }]\n  fail: Blocked")).await;
    let card = shop.card_in("Build").await;
    shop.report(card, "pass").await;
    shop.report(card, "fail").await;
    assert_eq!(
        (shop.story(card), shop.column(card)),
        (vec!["a pass".into(), "b fail".into()], "Blocked".into())
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_that_a_person_cancels_is_not_tried_again() {
    let shop =
        Shop::open(&line("- { column: Build, run: make, retries: 3, blocked: Blocked }")).await;
    let card = shop.card_in("Build").await;
    let run = shop.run(card);
    shop.world().cancel_run(WRITER, run).unwrap();
    shop.settle().await;
    assert_eq!(
        (shop.story(card), shop.column(card)),
        (vec!["build error".into()], "Blocked".into())
    );
}
