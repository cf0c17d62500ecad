//! Gates that people settle: `approved-by`, `reviews`, and the calls that bring them.

use beltline::sandbox::world::ReviewState::{Approved, ChangesRequested, Commented};
use beltline::sandbox::world::{ADMIN, IssueId, LineComment, ORG, OUTSIDER, READER, WRITER};

use super::{BUILD, Mishap, built, says, verdicts};
use crate::shop::{Shop, line};

async fn at_gate(keys: &str) -> (Shop, IssueId) {
    let gate = format!("- {{ column: Gate, {keys}, pass: Done, fail: Build }}");
    built(&line(&format!("{BUILD} pass: Gate }}\n{gate}"))).await
}

/// How many of the App's comments mention someone, outside code.
fn mentions(shop: &Shop, card: IssueId, who: &str) -> usize {
    let mentions = |body: &str| {
        pulldown_cmark::TextMergeStream::new(pulldown_cmark::Parser::new(body))
            .any(|event| matches!(event, pulldown_cmark::Event::Text(text) if text.contains(who)))
    };
    shop.records(card).iter().filter(|(_, body)| mentions(body)).count()
}

#[tokio::test(start_paused = true)]
async fn only_the_named_user_team_or_writers_can_approve() {
    for (approvers, others, approver) in [
        ("writers", vec![OUTSIDER, READER], WRITER),
        ("'@Admin'", vec![OUTSIDER, READER, WRITER], ADMIN),
        ("'@sandbox/api'", vec![OUTSIDER, READER, ADMIN], WRITER),
        ("['@admin', '@sandbox/api']", vec![OUTSIDER], WRITER),
    ] {
        let (shop, card) = at_gate(&format!("wait: {{ approved-by: {approvers} }}")).await;
        shop.world().set_team(ORG, "api", &[WRITER.account()]).unwrap();
        says(&shop.last(card), &["/beltline approve", "/beltline reject"]);
        for who in others {
            shop.say(who, card, "/beltline approve").await;
            shop.say(who, card, "/beltline reject No.").await;
            assert_eq!(shop.column(card), "Gate", "{approvers} {who:?}");
        }
        shop.say(approver, card, "/beltline approve").await;
        assert_eq!(shop.column(card), "Done", "{approvers}");
        assert_eq!(shop.story(card)[1], "gate pass");
    }
}

#[tokio::test(start_paused = true)]
async fn a_writer_who_is_no_approver_is_told_who_is() {
    let (shop, card) = at_gate("wait: { approved-by: '@admin' }").await;
    shop.say(WRITER, card, "/beltline approve").await;
    assert_eq!(shop.story(card), ["build pass", "gate waiting", "reply closed"]);
    says(&shop.last(card), &["admin"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_before_an_agent_starts_it_once_whatever_befalls_the_app() {
    for mishap in Mishap::ALL {
        let steps = "[{ wait: { approved-by: writers }, tag: go }, { run: make }]";
        let mut shop =
            Shop::open(&line(&format!("- {{ column: Build, steps: {steps}, pass: Done }}"))).await;
        let card = shop.card_in("Build").await;
        shop.after("2h").await;
        assert_eq!((shop.story(card), shop.runs(card).len()), (vec!["go waiting".into()], 0));
        mishap.strike(&mut shop);
        shop.say(WRITER, card, "/beltline approve").await;
        mishap.recover(&mut shop).await;
        assert_eq!(verdicts(&shop, card), ["go pass", "build open"], "{mishap:?}");
        says(&shop.text(card, 0), &["writer"]);
        shop.report(card, "pass").await;
        shop.after("61s").await;
        assert_eq!((shop.column(card).as_str(), shop.runs(card).len()), ("Done", 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rejection_sends_the_card_back_once_with_its_reason() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = at_gate("wait: { approved-by: writers }").await;
        mishap.strike(&mut shop);
        shop.say(WRITER, card, "/beltline reject The greeting is too formal.").await;
        mishap.recover(&mut shop).await;
        says(&shop.text(card, 1), &["writer", "The greeting is too formal."]);
        assert_eq!(shop.order(card).cause[0].id.0, shop.record_id(card, 1).0);
        shop.build(card, "work.txt", "second").await;
        shop.after("5m").await;
        let story = ["build pass", "gate fail", "build pass", "gate waiting"];
        assert_eq!(verdicts(&shop, card), story, "{mishap:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_given_before_it_was_asked_for_does_not_count() {
    let gate = "- { column: Gate, wait: { approved-by: writers }, pass: Done }";
    let shop = Shop::open(&line(&format!("{BUILD} pass: Gate }}\n{gate}"))).await;
    let card = shop.card_in("Build").await;
    shop.say(WRITER, card, "/beltline approve").await;
    shop.build(card, "work.txt", "unseen").await;
    shop.after("5m").await;
    assert_eq!(verdicts(&shop, card), ["build pass", "gate waiting"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_does_not_cover_a_commit_that_was_pushed_after_the_request() {
    for approval_first in [true, false] {
        let (mut shop, card) = at_gate("wait: { approved-by: writers }").await;
        shop.kill();
        if approval_first {
            shop.say(WRITER, card, "/beltline approve").await;
        }
        shop.push(&shop.branch(card), "work.txt", "unseen").await;
        if !approval_first {
            shop.say(WRITER, card, "/beltline approve").await;
        }
        shop.start().await;
        shop.after("5m").await;
        assert_eq!(shop.column(card), "Gate");
        shop.say(WRITER, card, "/beltline approve").await;
        assert_eq!(shop.column(card), "Done");
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_answering_fails_the_gate_only_if_it_has_a_timeout() {
    for (timeout, told) in [("", "gate waiting"), (", timeout: 13h", "gate fail")] {
        let (mut shop, card) = at_gate(&format!("wait: {{ approved-by: writers }}{timeout}")).await;
        shop.kill();
        shop.after("770m").await;
        shop.start().await;
        assert_eq!(shop.story(card)[1], "gate waiting");
        shop.after("11m").await;
        assert_eq!(shop.story(card)[1], told);
    }
}

#[tokio::test(start_paused = true)]
async fn a_review_counts_only_from_a_writer_and_only_for_the_head_commit() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = at_gate("wait: { reviews: approved }").await;
        shop.review(OUTSIDER, card, Approved, "").await;
        shop.review(READER, card, ChangesRequested, "No.").await;
        shop.review(WRITER, card, Commented, "Looks good.").await;
        shop.kill();
        shop.review(WRITER, card, Approved, "").await;
        shop.push(&shop.branch(card), "work.txt", "unseen").await;
        shop.start().await;
        assert_eq!(shop.column(card), "Gate");
        mishap.strike(&mut shop);
        shop.review(WRITER, card, Approved, "").await;
        mishap.recover(&mut shop).await;
        assert_eq!(shop.story(card), ["build pass", "gate pass"], "{mishap:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn requested_changes_fail_the_card_once_and_reach_the_next_run_with_file_and_line() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = at_gate("wait: { reviews: approved }").await;
        let (pull, path) = (shop.pull(card), "work.txt".to_owned());
        let inline = vec![LineComment { path, line: Some(1), body: "Say it twice.".into() }];
        mishap.strike(&mut shop);
        shop.world().add_review(WRITER, pull, ChangesRequested, "Nearly.", inline).unwrap();
        mishap.recover(&mut shop).await;
        says(&shop.text(card, 1), &["writer", "Nearly.", "work.txt:1", "Say it twice."]);
        assert_eq!(shop.order(card).cause[0].id.0, shop.record_id(card, 1).0);

        shop.build(card, "work.txt", "second").await;
        shop.review(ADMIN, card, Approved, "").await;
        shop.review(WRITER, card, Commented, "I will look tomorrow.").await;
        shop.after("5m").await;
        assert_eq!(shop.story(card), ["build pass", "gate fail", "build pass"], "{mishap:?}");
        shop.review(WRITER, card, Approved, "").await;
        shop.after("61s").await;
        assert_eq!(shop.column(card), "Done");
    }
}

#[tokio::test(start_paused = true)]
async fn one_approval_is_not_enough_where_the_branch_requires_two() {
    let (shop, card) = at_gate("wait: { reviews: approved }").await;
    shop.protect(|rules| rules.approvals = Some(2));
    shop.review(WRITER, card, Approved, "").await;
    assert_eq!(shop.column(card), "Gate");
    shop.review(ADMIN, card, Approved, "").await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn closing_the_pull_request_fails_a_review() {
    let (shop, card) = at_gate("wait: { reviews: approved }").await;
    let pull = shop.pull(card);
    shop.world().close_issue(WRITER, pull).unwrap();
    shop.settle().await;
    assert_eq!(shop.story(card)[1], "gate fail");
    says(&shop.text(card, 1), &["#2", "closed"]);
}

#[tokio::test(start_paused = true)]
async fn notify_mentions_people_in_a_new_comment_on_each_visit_and_a_restart_repeats_none() {
    let (mut shop, card) =
        at_gate("wait: { reviews: approved }, notify: ['@admin', '@sandbox/api']").await;
    says(&shop.last(card), &["#2"]);
    shop.kill();
    shop.start().await;
    shop.after("2h").await;
    assert_eq!((mentions(&shop, card, "@admin"), mentions(&shop, card, "@sandbox/api")), (1, 1));
    shop.review(WRITER, card, ChangesRequested, "Say it twice.").await;
    let earlier = mentions(&shop, card, "@admin");
    shop.build(card, "work.txt", "second").await;
    assert_eq!(mentions(&shop, card, "@admin"), earlier + 1);
    says(&shop.last(card), &["@admin"]);
}

#[tokio::test(start_paused = true)]
async fn remind_repeats_no_sooner_than_it_says_and_stops_with_the_wait() {
    let (mut shop, card) =
        at_gate("wait: { approved-by: writers }, notify: '@admin', remind: 1h").await;
    shop.after("58m").await;
    assert_eq!(mentions(&shop, card, "@admin"), 1);
    shop.after("3m").await;
    assert_eq!(mentions(&shop, card, "@admin"), 2);
    says(&shop.last(card), &["/beltline approve"]);

    shop.kill();
    shop.after("5h").await;
    shop.start().await;
    shop.after("55m").await;
    assert_eq!(mentions(&shop, card, "@admin"), 3, "missed reminders are not made up for");

    shop.say(ADMIN, card, "/beltline approve").await;
    let records = shop.records(card).len();
    shop.after("3h").await;
    assert_eq!((shop.column(card).as_str(), shop.records(card).len()), ("Done", records));
}
