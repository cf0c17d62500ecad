//! A pull request on its way along a line.

use beltline::card::Order;
use beltline::reconcile::Settings;
use beltline::sandbox::world::{
    Conclusion, IssueId, MergeRequest, OUTSIDER, RunId, TreeChange, WRITER,
};

use super::{PANEL, pull_card, why};
use crate::shop::live::Live;
use crate::shop::{SMALLEST, Shop, line};

fn approve(shop: &Shop, run: RunId) {
    let result = [("result.json".to_owned(), br#"{"outcome":"pass","report":"Sound."}"#.to_vec())];
    let mut world = shop.world();
    world.start_run(run).unwrap();
    world.upload_artifact(run, &Order::artifact(1), &result).unwrap();
    world.finish_run(run, Conclusion::Success).unwrap();
}

async fn merge(shop: &Shop, pull: IssueId) {
    shop.world().merge_pull(WRITER, pull, MergeRequest::default()).unwrap();
    shop.after("2m").await;
}

#[tokio::test(start_paused = true)]
async fn a_panel_reviews_a_writers_pull_request_which_reaches_done_once_a_person_merges() {
    for (board, has_webhooks) in [("sandbox/1", true), ("sandbox/1", false), ("writer/1", true)] {
        let mut shop = Shop::open(&line(PANEL).replace("sandbox/1", board)).await;
        if !has_webhooks {
            shop.lose_webhooks();
        }
        let card = pull_card(&shop, WRITER, "main").await;
        shop.drag(card, "Review").await;
        shop.after("2m").await;
        let order = shop.order(card);
        assert_eq!((order.branch.as_str(), order.head), ("greeting", shop.tip("greeting")));
        assert_eq!(shop.runs(card).len(), 2);

        shop.runs(card).into_iter().for_each(|run| approve(&shop, run));
        shop.after("2m").await;
        assert_eq!(shop.column(card), "Merge", "{:?}", shop.story(card));
        assert_eq!(shop.world().reviews_of(card).count(), 2);
        assert!(shop.records(card).iter().any(|(_, body)| body.contains("CLEAN")));

        merge(&shop, card).await;
        assert_eq!((shop.column(card).as_str(), shop.notices()), ("Done", vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_push_to_its_branch_starts_the_review_again_at_once_and_a_merge_ends_it() {
    let shop = Shop::open(&line(PANEL)).await;
    let card = pull_card(&shop, WRITER, "main").await;
    shop.drag(card, "Review").await;
    let first = shop.runs(card);
    shop.push("greeting", "hello.txt", "Hello again\n").await;
    assert!(first.iter().all(|run| shop.is_cancelled(*run)));
    shop.after("2m").await;
    assert_eq!(shop.order(card).head, shop.tip("greeting"));

    merge(&shop, card).await;
    assert_eq!(shop.column(card), "Done", "{:?}", shop.story(card));
    assert!(shop.is_cancelled(shop.run(card)));
}

#[tokio::test(start_paused = true)]
async fn work_goes_on_its_own_branch_against_its_own_base_and_done_leaves_it_at_rest() {
    let shop = Shop::open(SMALLEST).await;
    shop.branch_off("release");
    let card = pull_card(&shop, WRITER, "release").await;
    let app = shop.connect(Settings { dry_run: true, ..Settings::default() }).await;
    let (order, _) = app.preview(None, 1, Some("In Progress")).await.unwrap();
    assert_eq!((order.branch.as_str(), order.base.as_str()), ("greeting", "release"));

    shop.drag(card, "In Progress").await;
    shop.build(card, "work.txt", "done").await;
    assert_eq!(shop.file("greeting", "work.txt").as_deref(), Some("done"));
    assert_eq!(shop.world().pulls_in(shop.repo).count(), 1);
    shop.drag(card, "Done").await;
    assert!(shop.world().issues[&card].is_open());

    shop.drag(card, "Review").await;
    merge(&shop, card).await;
    assert_eq!(shop.column(card), "Done");
    shop.after("5m").await;
    let before = shop.requests().len();
    shop.after("20m").await;
    let queries = shop.requests()[before..].iter().filter(|it| it.contains("graphql")).count();
    assert!(queries <= 20 + 2, "{queries}: more than twenty sweeps and two searches for factories");
}

#[tokio::test(start_paused = true)]
async fn closing_it_unmerged_withdraws_its_run() {
    let shop = Shop::open(SMALLEST).await;
    let card = pull_card(&shop, WRITER, "main").await;
    shop.drag(card, "In Progress").await;
    shop.world().close_issue(WRITER, card).unwrap();
    shop.settle().await;
    assert_eq!(shop.story(card), ["in_progress withdrawn"]);
    assert!(shop.is_cancelled(shop.run(card)));
    assert!(why(&shop, card).await.contains("is closed"));
}

#[tokio::test(start_paused = true)]
async fn an_outsiders_text_waits_for_approval() {
    let shop = Shop::open(SMALLEST).await;
    let card = pull_card(&shop, OUTSIDER, "main").await;
    shop.drag(card, "In Progress").await;
    assert!(shop.runs(card).is_empty());
    assert!(shop.last(card).contains("This pull request was written or edited by outsider"));
    shop.say(WRITER, card, "/beltline approve").await;
    assert_eq!(shop.runs(card).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn it_has_no_blockers_and_the_app_can_merge_it() {
    let station =
        "- { column: Ship, if: { dependencies: closed }, merge: { method: squash }, pass: Done }";
    let shop = Shop::open(&line(station)).await;
    let card = pull_card(&shop, WRITER, "main").await;
    shop.drag(card, "Ship").await;
    shop.after("5m").await;
    assert_eq!(shop.column(card), "Done", "{}", shop.last(card));
    assert_eq!(shop.file("main", "hello.txt").as_deref(), Some("Hello\n"));
}

#[tokio::test]
async fn a_real_job_gets_its_text_and_its_branch() {
    let script = r#"run: grep -q "A change" "$BELTLINE_BRIEF" && cp hello.txt work.txt"#;
    let shop = Live::open(&SMALLEST.replace("run: echo done > work.txt", script)).await;
    shop.propose("greeting", &[TreeChange::file("hello.txt", "Hello\n")]);
    let card = shop.world().pulls_in(shop.repo).next().unwrap().0.id;
    let item = shop.world().add_item(WRITER, shop.projects[0], card).unwrap();
    shop.world().move_item(WRITER, item, "Todo").unwrap();
    shop.drop_in(card, "In Progress");
    shop.reaches(card, "Review").await;
    assert_eq!(shop.file("greeting", "work.txt").as_deref(), Some("Hello\n"));
}
