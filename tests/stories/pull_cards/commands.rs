//! Commands that are typed on an issue's pull request count for the issue.

use beltline::sandbox::world::{IssueId, OUTSIDER, WRITER};

use crate::shop::{Shop, line};

async fn at_check() -> (Shop, IssueId) {
    let stations = "- { column: Build, run: make, may: { commit: true }, pr: ready, pass: Check }
- { column: Check, run: make check, pass: Done }";
    let shop = Shop::open(&line(stations)).await;
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "done").await;
    (shop, card)
}

#[tokio::test(start_paused = true)]
async fn a_writers_command_counts_once_with_or_without_its_webhook_and_is_never_cited() {
    for has_webhooks in [true, false] {
        let (mut shop, card) = at_check().await;
        shop.report(card, "fail").await;
        shop.after("5m").await;
        if !has_webhooks {
            shop.lose_webhooks();
        }
        let pull = shop.pull(card);
        shop.say(OUTSIDER, pull, "/beltline pause").await;
        shop.say(WRITER, pull, "/beltline retry").await;
        shop.after(if has_webhooks { "1s" } else { "2m" }).await;
        assert_eq!(shop.runs(card).len(), 3, "{:?}", shop.story(card));
        assert!(shop.order(card).comments.is_empty());

        shop.report(card, "fail").await;
        shop.kill();
        shop.start().await;
        shop.after("5m").await;
        let replies = shop.records(card).iter().filter(|(it, _)| it.tag == "reply").count();
        assert_eq!((replies, shop.runs(card).len(), shop.records(pull).len()), (1, 3, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_repeated_on_the_issue_where_the_worker_reads_it() {
    let (shop, card) = at_check().await;
    shop.report(card, "blocked").await;
    shop.say(WRITER, shop.pull(card), "/beltline answer\n1. Use port 8080.\n2. No TLS.").await;
    assert_eq!(shop.runs(card).len(), 3, "{:?}", shop.story(card));
    let [cited] = &shop.order(card).comments[..] else { panic!("one comment is cited") };
    let world = shop.world();
    let comment = world.comments_on(&world.issues[&card]).find(|it| it.id.0 == cited.id.0);
    assert!(comment.unwrap().body.contains("> 1. Use port 8080.\n> 2. No TLS."));
}
