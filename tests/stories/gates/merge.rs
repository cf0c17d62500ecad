//! `merge`: how a card's work gets into a branch.

use beltline::sandbox::world::Conclusion::{Failure, Success};
use beltline::sandbox::world::ReviewState::{Approved, ChangesRequested};
use beltline::sandbox::world::{ADMIN, IssueId, MergeMethod, WRITER};

use super::{BUILD, Mishap, built, says};
use crate::shop::{Shop, line};

/// Build, CI and a merge with these settings. The card waits for its `test` check.
async fn before_merge(merge: &str) -> (Shop, IssueId) {
    built(&line(&format!(
        "{BUILD} pass: CI }}
- {{ column: CI, wait: {{ ci: [test] }}, pass: Merge, fail: Build }}
- {{ column: Merge, merge: {merge}, pass: Done, fail: Build, blocked: Blocked }}"
    )))
    .await
}

#[tokio::test(start_paused = true)]
async fn each_method_leaves_the_history_that_it_names() {
    for (method, parents, commits) in [("merge", 2, 1), ("squash", 1, 1), ("rebase", 1, 2)] {
        let (shop, card) = before_merge(&format!("{{ method: {method} }}")).await;
        shop.push(&shop.branch(card), "more.txt", "more").await;
        shop.push("main", "news.txt", "news").await;
        let base = shop.tip("main");
        shop.check(card, "test", Success).await;
        assert_eq!(shop.story(card), ["build pass", "ci pass", "merge pass"], "{method}");
        assert!(shop.is_merged(card) && shop.column(card) == "Done");
        assert_eq!(shop.parents("main").len(), parents);
        assert_eq!((0..commits).fold(shop.tip("main"), |at, _| shop.parents(&at).remove(0)), base);
        says(&shop.last(card), &["#2", "main"]);
    }
}

#[tokio::test(start_paused = true)]
async fn without_a_merge_step_nothing_merges() {
    let gate = "- { column: Gate, wait: { ci: green, reviews: approved }, pass: Done }";
    let (shop, card) = built(&line(&format!("{BUILD} pass: Gate }}\n{gate}"))).await;
    shop.check(card, "test", Success).await;
    shop.review(WRITER, card, Approved, "").await;
    shop.after("1h").await;
    assert!(shop.column(card) == "Done" && !shop.is_merged(card));
}

#[tokio::test(start_paused = true)]
async fn a_merge_happens_once_whatever_befalls_the_app() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = before_merge("{}").await;
        mishap.strike(&mut shop);
        shop.check(card, "test", Success).await;
        mishap.recover(&mut shop).await;
        assert_eq!(shop.story(card), ["build pass", "ci pass", "merge pass"], "{mishap:?}");
        assert_eq!(shop.asked("PUT", "/merge"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_whose_answer_is_lost_in_a_crash_is_found_and_reported_once() {
    for (merge, path, branch) in
        [("{}", "/merge", "main"), ("{ into: staging }", "/merges", "staging")]
    {
        let (mut shop, card) = before_merge(merge).await;
        shop.branch_off("staging");
        shop.push("staging", "other.txt", "other").await;
        let before = shop.tip(branch);
        shop.kill();
        shop.check(card, "test", Success).await;
        shop.crash_after(path).await;
        shop.start().await;
        shop.after("3m").await;
        assert_eq!(shop.story(card), ["build pass", "ci pass", "merge pass"], "{merge}");
        assert_eq!((shop.column(card).as_str(), &shop.parents(branch)[0]), ("Done", &before));
    }
}

#[tokio::test(start_paused = true)]
async fn a_pull_request_that_a_person_has_merged_passes_and_a_closed_one_fails() {
    for merged in [true, false] {
        let (mut shop, card) = before_merge("{}").await;
        shop.kill();
        shop.drag(card, "Merge").await;
        if merged {
            shop.merge(card).await;
        } else {
            let pull = shop.pull(card);
            shop.world().close_issue(WRITER, pull).unwrap();
        }
        shop.start().await;
        assert_eq!(shop.story(card)[1], if merged { "merge pass" } else { "merge fail" });
        assert_eq!(shop.asked("PUT", "/merge"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_draft_waits_for_a_person_and_says_so() {
    let (shop, card) = before_merge("{}").await;
    let pull = shop.pull(card);
    shop.world().set_draft(WRITER, pull, true).unwrap();
    shop.check(card, "test", Success).await;
    shop.after("10m").await;
    assert!(shop.column(card) == "Merge" && !shop.is_merged(card));
    says(&shop.last(card), &["draft"]);
    shop.world().set_draft(WRITER, pull, false).unwrap();
    shop.settle().await;
    assert!(shop.is_merged(card));
}

#[tokio::test(start_paused = true)]
async fn a_change_to_a_protected_path_or_another_base_is_left_for_a_person_to_merge() {
    for cause in [".github/workflows/release.yml", "staging"] {
        let (shop, card) = before_merge("{}").await;
        if cause == "staging" {
            shop.branch_off(cause);
            let pull = shop.pull(card);
            shop.world().set_base(WRITER, pull, cause).unwrap();
        } else {
            shop.push(&shop.branch(card), cause, "# To come.").await;
        }
        shop.check(card, "test", Success).await;
        shop.after("10m").await;
        assert!(shop.column(card) == "Merge" && !shop.is_merged(card), "{cause}");
        says(&shop.last(card), &[cause]);
        shop.merge(card).await;
        assert_eq!(shop.column(card), "Done");
    }
}

#[tokio::test(start_paused = true)]
async fn what_branch_protection_still_requires_is_waited_for() {
    let (shop, card) = before_merge("{}").await;
    shop.protect(|rules| (rules.approvals, rules.checks) = (Some(1), vec!["audit".into()]));
    shop.check(card, "test", Success).await;
    shop.after("1h").await;
    shop.review(WRITER, card, Approved, "").await;
    shop.after("1h").await;
    assert!(shop.column(card) == "Merge" && !shop.is_merged(card));
    says(&shop.last(card), &["rules of `main`"]);
    shop.check(card, "audit", Success).await;
    assert_eq!(shop.story(card), ["build pass", "ci pass", "merge pass"]);
}

#[tokio::test(start_paused = true)]
async fn a_branch_that_is_behind_is_brought_up_to_date_and_must_pass_ci_again() {
    for green in [true, false] {
        let (shop, card) = before_merge("{}").await;
        shop.protect(|rules| (rules.strict, rules.checks) = (true, vec!["test".into()]));
        shop.push("main", "news.txt", "news").await;
        let (branch, base) = (shop.branch(card), shop.tip("main"));
        let head = shop.tip(&branch);
        shop.check(card, "test", Success).await;
        shop.after("10m").await;
        assert_eq!((shop.parents(&branch), shop.is_merged(card)), (vec![head, base], false));
        if green {
            shop.check(card, "test", Success).await;
        } else {
            shop.fail_check(card, "test", "1 test failed", "the news breaks it").await;
        }
        assert_eq!(shop.is_merged(card), green);
        assert_eq!(shop.column(card), if green { "Done" } else { "Build" });
    }
}

#[tokio::test(start_paused = true)]
async fn a_method_that_the_repository_forbids_blocks_the_card_and_says_why() {
    let (shop, card) = before_merge("{ method: rebase }").await;
    shop.world().set_merge_methods(ADMIN, shop.repo, &[MergeMethod::Squash]).unwrap();
    shop.check(card, "test", Success).await;
    shop.after("30m").await;
    assert!(shop.column(card) == "Blocked" && shop.asked("PUT", "/merge") <= 2);
    says(&shop.last(card).to_lowercase(), &["rebase"]);

    let (shop, card) = before_merge("{}").await;
    shop.world().set_merge_methods(ADMIN, shop.repo, &[MergeMethod::Squash]).unwrap();
    shop.check(card, "test", Success).await;
    assert!(shop.is_merged(card) && shop.parents("main").len() == 1);
}

async fn queued(merge: &str) -> (Shop, IssueId) {
    let (shop, card) = before_merge(merge).await;
    shop.protect(|rules| {
        (rules.queue, rules.checks) = (Some(MergeMethod::Squash), vec!["test".into()])
    });
    shop.check(card, "test", Success).await;
    assert!(shop.is_queued(card) && shop.column(card) == "Merge", "{}", shop.last(card));
    (shop, card)
}

#[tokio::test(start_paused = true)]
async fn a_queued_card_passes_only_once_the_queue_has_merged_it() {
    for (merge, mishap) in ["{}", "{ method: queue }", "{}"].into_iter().zip(Mishap::ALL) {
        let (mut shop, card) = queued(merge).await;
        shop.after("30m").await;
        says(&shop.last(card), &["queue"]);
        mishap.strike(&mut shop);
        shop.check_in_queue(card, "test", Success).await;
        mishap.recover(&mut shop).await;
        assert_eq!(shop.story(card), ["build pass", "ci pass", "merge pass"], "{mishap:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_card_that_the_queue_throws_out_fails_and_is_not_queued_again() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = queued("{ method: queue }").await;
        mishap.strike(&mut shop);
        shop.check_in_queue(card, "test", Failure).await;
        mishap.recover(&mut shop).await;
        shop.after("5m").await;
        assert_eq!(shop.story(card)[2..], ["merge fail", "build open"], "{mishap:?}");
        says(&shop.text(card, 2), &["queue"]);
        assert!(!shop.is_queued(card));
    }
}

#[tokio::test(start_paused = true)]
async fn dragging_a_queued_card_away_or_pausing_it_takes_it_out_of_the_queue() {
    for pause in [false, true] {
        let (shop, card) = queued("{ method: queue }").await;
        if pause {
            shop.say(WRITER, card, "/beltline pause").await;
        } else {
            shop.drag(card, "Todo").await;
        }
        assert!(!shop.is_queued(card) && !shop.is_merged(card), "pause: {pause}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_queued_card_leaves_the_queue_when_changes_are_requested_or_its_ci_turns_red() {
    for by_review in [true, false] {
        let (shop, card) = queued("{ method: queue }").await;
        shop.after("5s").await;
        if by_review {
            shop.review(WRITER, card, ChangesRequested, "Not yet.").await;
        } else {
            shop.check(card, "test", Failure).await;
        }
        assert_eq!(shop.story(card)[2], "merge fail", "by review: {by_review}");
        assert!(!shop.is_queued(card), "by review: {by_review}");
    }
}

#[tokio::test(start_paused = true)]
async fn into_merges_the_head_into_another_branch_and_leaves_the_pull_request_open() {
    let (shop, card) = before_merge("{ into: staging }").await;
    shop.branch_off("staging");
    shop.push("staging", "other.txt", "other").await;
    let parents = [shop.tip("staging"), shop.tip(&shop.branch(card))];
    shop.check(card, "test", Success).await;
    assert_eq!((shop.column(card).as_str(), shop.parents("staging")), ("Done", parents.into()));
    let pull = shop.pull(card);
    assert!(shop.world().issues[&pull].is_open() && shop.file("main", "work.txt").is_none());
    says(&shop.last(card), &["staging"]);
}

#[tokio::test(start_paused = true)]
async fn into_a_branch_that_does_not_exist_blocks_the_card_and_names_the_branch() {
    let (shop, card) = before_merge("{ into: staging }").await;
    shop.check(card, "test", Success).await;
    shop.after("30m").await;
    assert_eq!(shop.column(card), "Blocked");
    says(&shop.last(card), &["staging"]);
}

#[tokio::test(start_paused = true)]
async fn a_conflict_at_the_merge_goes_back_as_a_real_merge_and_through_the_gates_again() {
    let (mut shop, card) = before_merge("{}").await;
    shop.kill();
    shop.check(card, "test", Success).await;
    shop.drag(card, "Merge").await;
    shop.push("main", "work.txt", "theirs").await;
    shop.start().await;
    assert_eq!(shop.story(card), ["build pass", "merge fail", "build open"]);
    says(&shop.text(card, 1), &["conflict", "work.txt"]);

    let branch = shop.branch(card);
    let parents = vec![shop.tip(&branch), shop.tip("main")];
    shop.resolve(card, "work.txt", "both").await;
    assert_eq!((shop.parents(&branch), shop.column(card).as_str()), (parents, "CI"));
    shop.check(card, "test", Success).await;
    assert_eq!(shop.file("main", "work.txt").unwrap(), "both");
}

#[tokio::test(start_paused = true)]
async fn a_conflict_with_staging_is_resolved_there_and_never_reaches_the_cards_branch() {
    let (mut shop, card) = built(&line(&format!(
        "{BUILD} pass: Todo }}
- column: Stage
  steps:
    - {{ merge: {{ into: staging }}, pass: Done, fail: $next }}
    - {{ run: resolve, tag: resolve, branch: staging, may: {{ commit: true }} }}
  pass: Done"
    )))
    .await;
    shop.branch_off("staging");
    shop.push("staging", "work.txt", "theirs").await;
    let (staging, head) = (shop.tip("staging"), shop.tip(&shop.branch(card)));
    shop.drag(card, "Stage").await;
    assert_eq!(shop.story(card), ["build pass", "stage fail", "resolve open"]);
    says(&shop.text(card, 1), &["conflict", "staging", "work.txt"]);
    shop.kill();
    shop.resolve(card, "work.txt", "both").await;
    shop.start().await;
    assert_eq!(shop.parents("staging"), [staging, head.clone()]);
    assert_eq!((shop.column(card).as_str(), shop.tip(&shop.branch(card))), ("Done", head));
}
