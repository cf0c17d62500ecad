//! The pull requests that start nothing.

use beltline::sandbox::world::{IssueId, MergeRequest, OUTSIDER, WRITER};

use super::{PANEL, new_pull, pull_card, put_on_board, why};
use crate::shop::{SMALLEST, Shop, line};

fn fork(shop: &Shop, branch: &str) -> IssueId {
    let mut world = shop.world();
    let head = world.repos[&shop.repo].head().unwrap();
    world.create_fork_pull(OUTSIDER, shop.repo, new_pull(branch, "main"), head).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_forks_pull_request_is_refused_once_whatever_a_writer_approves() {
    let shop = Shop::open(&line(PANEL)).await;
    let card = put_on_board(&shop, fork(&shop, "main")).await;
    assert!(shop.records(card).is_empty(), "nothing is asked of a card in Todo");
    shop.drag(card, "Review").await;
    shop.say(WRITER, card, "/beltline approve\n/beltline retry").await;
    shop.drag(card, "Merge").await;
    shop.after("5m").await;
    assert_eq!((shop.records(card).len(), shop.runs(card).len()), (1, 0));
    assert!(shop.last(card).contains("comes from a fork"));
    assert!(why(&shop, card).await.contains("comes from a fork"));
}

#[tokio::test(start_paused = true)]
async fn a_fork_on_no_board_is_refused_when_a_writer_asks_and_gives_no_card_commands() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card().await;
    let pull = fork(&shop, &shop.branch(card));
    shop.say(OUTSIDER, pull, "/beltline why").await;
    assert!(shop.records(pull).is_empty());
    shop.say(WRITER, pull, "/beltline pause").await;
    shop.drag(card, "In Progress").await;
    assert!(shop.last(pull).contains("comes from a fork"));
    assert_eq!(shop.story(card), ["in_progress open"]);
}

#[tokio::test(start_paused = true)]
async fn an_issues_pull_request_is_never_a_second_card() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.build(card, "work.txt", "done").await;
    let pull = put_on_board(&shop, shop.pull(card)).await;
    shop.drag(pull, "In Progress").await;
    shop.after("5m").await;
    assert_eq!((shop.records(pull).len(), shop.runs(pull).len()), (0, 0));
    assert!(why(&shop, pull).await.contains("Look at #1."));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_committed_to_a_pull_request_from_the_default_branch_or_a_lines_base() {
    for head in ["main", "develop"] {
        let factory = SMALLEST.replace("    stations:", "    base: develop\n    stations:");
        let mut shop = Shop::closed(&factory);
        shop.branch_off("develop");
        shop.branch_off("release");
        shop.push(head, "hello.txt", "Hello\n").await;
        shop.start().await;
        let pull = shop.world().create_pull(WRITER, shop.repo, new_pull(head, "release")).unwrap();
        shop.drag(put_on_board(&shop, pull).await, "In Progress").await;
        assert!(shop.runs(pull).is_empty());
        assert!(why(&shop, pull).await.contains(&format!("comes from `{head}`")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_comes_after_the_merge_is_not_committed() {
    let shop = Shop::open(SMALLEST).await;
    let card = pull_card(&shop, WRITER, "main").await;
    shop.drag(card, "In Progress").await;
    shop.world().merge_pull(WRITER, card, MergeRequest::default()).unwrap();
    shop.build(card, "work.txt", "done").await;
    shop.after("5m").await;
    assert!(shop.last(card).contains("has been merged"), "{}", shop.last(card));
    assert_eq!((shop.file("greeting", "work.txt"), shop.runs(card).len()), (None, 1));
}

#[tokio::test(start_paused = true)]
async fn a_merged_pull_request_that_no_station_sent_starts_only_when_asked() {
    let shop = Shop::open(&line("- { column: Release, run: make release, pass: Done }")).await;
    let card = pull_card(&shop, WRITER, "main").await;
    shop.world().merge_pull(WRITER, card, MergeRequest::default()).unwrap();
    shop.drag(card, "Release").await;
    assert!(shop.runs(card).is_empty());
    shop.say(WRITER, card, "/beltline retry").await;
    assert_eq!(shop.order(card).head, shop.tip("main"));
}
