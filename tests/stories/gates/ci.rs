//! `wait: {ci}`: only finished, successful checks on the head commit let a card on.

use beltline::sandbox::world::Conclusion::{Failure, Skipped, Success};
use beltline::sandbox::world::{CheckState, IssueId};

use super::{BUILD, Mishap, build_in, built, says};
use crate::shop::{Shop, line};

fn factory(wait: &str) -> String {
    line(&format!("{BUILD} pass: CI }}\n- {{ column: CI, wait: {wait}, pass: Done, fail: Build }}"))
}

async fn waiting(ci: &str) -> (Shop, IssueId) {
    built(&factory(&format!("{{ ci: {ci} }}"))).await
}

/// As `waiting`, with a run of the repository's own CI queued.
async fn with_workflow(ci: &str) -> (Shop, IssueId) {
    let shop = Shop::open(&factory(&format!("{{ ci: {ci} }}"))).await;
    shop.add_ci().await;
    build_in(shop).await
}

const CARGO: &str = "##[group]Run cargo test
   Compiling thiserror v2.0.0
   Compiling app v0.1.0
error[E0425]: cannot find value `greeting` in this scope
 --> src/main.rs:2:20
error: could not compile `app` (bin \"app\") due to 1 previous error
##[error]Process completed with exit code 101.";

#[tokio::test(start_paused = true)]
async fn green_ci_passes_the_card_once_whatever_befalls_the_app() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = with_workflow("green").await;
        mishap.strike(&mut shop);
        shop.play_ci(card, &[("test", Success, "ok")]).await;
        mishap.recover(&mut shop).await;
        shop.after("3m").await;
        assert_eq!(shop.story(card), ["build pass", "ci pass"], "{mishap:?}");
        assert_eq!(shop.column(card), "Done");
        says(&shop.last(card), &[&shop.tip(&shop.branch(card))[..7]]);
    }
}

#[tokio::test(start_paused = true)]
async fn red_ci_names_the_job_and_its_first_error_and_the_next_run_is_told() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = with_workflow("green").await;
        mishap.strike(&mut shop);
        shop.check(card, "slow", None).await;
        shop.play_jobs(shop.ci_run(card), &[("unit tests", Failure, CARGO)]).await;
        mishap.recover(&mut shop).await;
        assert_eq!(shop.story(card), ["build pass", "ci fail", "build open"], "{mishap:?}");
        says(&shop.text(card, 1), &["unit tests", "cannot find value `greeting`", "src/main.rs:2"]);
        assert!(!shop.text(card, 1).contains("thiserror"));
        assert_eq!(shop.order(card).cause[0].id.0, shop.record_id(card, 1).0);
    }
}

#[tokio::test(start_paused = true)]
async fn no_run_is_never_green_and_fails_after_twelve_hours_even_across_a_restart() {
    let (mut shop, card) = waiting("green").await;
    shop.after("30m").await;
    shop.kill();
    shop.after("11h").await;
    shop.start().await;
    shop.after("25m").await;
    assert_eq!((shop.column(card).as_str(), shop.runs(card).len()), ("CI", 1));
    shop.after("6m").await;
    assert_eq!(shop.story(card), ["build pass", "ci fail", "build open"]);
    says(&shop.text(card, 1), &["no run happened"]);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_never_ends_is_named_at_the_timeout_and_spends_no_retries() {
    let (shop, card) = built(&factory("{ ci: green }, timeout: 2h, retries: 0, max-runs: 1")).await;
    shop.check(card, "lint", Success).await;
    shop.check(card, "browser tests", None).await;
    shop.after("119m").await;
    assert_eq!(shop.story(card), ["build pass"]);
    shop.after("2m").await;
    assert_eq!(shop.story(card)[1], "ci fail");
    says(&shop.text(card, 1), &["browser tests"]);
}

#[tokio::test(start_paused = true)]
async fn one_fast_check_is_not_green_while_slower_ones_have_yet_to_register() {
    let (shop, card) = waiting("green").await;
    shop.status(card, "license", CheckState::Success).await;
    shop.after("40s").await;
    shop.check(card, "test", None).await;
    shop.after("10m").await;
    assert_eq!(shop.column(card), "CI");

    // A job is not a check until the jobs that it needs have ended and a runner is free.
    let (shop, card) = with_workflow("green").await;
    shop.play_jobs(shop.ci_run(card), &[("build", Success, "ok")]).await;
    shop.after("10m").await;
    assert_eq!(shop.column(card), "CI");
    shop.play_ci(card, &[("test", Failure, CARGO)]).await;
    assert_eq!(shop.story(card)[1], "ci fail");
}

#[tokio::test(start_paused = true)]
async fn checks_that_were_all_skipped_are_not_green() {
    let (shop, card) = waiting("green").await;
    shop.check(card, "test", Skipped).await;
    shop.after("10m").await;
    assert_eq!(shop.column(card), "CI");
    shop.check(card, "lint", Success).await;
    shop.after("2m").await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn statuses_count_like_check_runs() {
    for (state, told) in [
        (CheckState::Success, "ci pass"),
        (CheckState::Failure, "ci fail"),
        (CheckState::Error, "ci fail"),
    ] {
        let (shop, card) = waiting("green").await;
        shop.check(card, "lint", Success).await;
        shop.status(card, "jenkins/tests", CheckState::Pending).await;
        shop.after("10m").await;
        assert_eq!(shop.story(card), ["build pass"]);
        shop.status(card, "jenkins/tests", state).await;
        shop.after("2m").await;
        assert_eq!(shop.story(card)[1], told);
        says(&shop.text(card, 1), &["jenkins/tests"]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_newest_attempt_of_a_check_counts() {
    for (ci, first, second, told) in [
        ("green", Failure, Success, "ci pass"),
        ("green", Success, Failure, "ci fail"),
        ("[test]", Failure, Success, "ci pass"),
        ("[test]", Success, Failure, "ci fail"),
    ] {
        let (mut shop, card) = with_workflow(ci).await;
        shop.kill();
        shop.play_ci(card, &[("test", first, CARGO)]).await;
        shop.after("5s").await;
        shop.rerun_ci(card).await;
        shop.start().await;
        shop.after("5m").await;
        assert_eq!(shop.story(card), ["build pass"], "{ci} {first:?}: the re-run is still queued");
        shop.play_ci(card, &[("test", second, CARGO)]).await;
        shop.after("2m").await;
        assert_eq!(shop.story(card)[1], told);
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_of_the_same_name_in_another_workflow_does_not_hide_a_red_one() {
    let shop = Shop::open(&factory("{ ci: green }")).await;
    shop.add_ci().await;
    let workflow = shop.file("main", ".github/workflows/ci.yml").unwrap();
    shop.push("main", ".github/workflows/web.yml", &workflow).await;
    let (mut shop, card) = build_in(shop).await;
    shop.kill();
    let runs: Vec<_> = shop.world().queued_runs().map(|run| run.id).collect();
    shop.play_run(runs[0], &[("test", Failure, CARGO)]).await;
    shop.after("5s").await;
    shop.play_run(runs[1], &[("test", Success, "ok")]).await;
    shop.start().await;
    shop.after("2m").await;
    assert_eq!(shop.story(card)[1], "ci fail");
}

#[tokio::test(start_paused = true)]
async fn checks_on_an_earlier_commit_count_for_nothing() {
    for conclusion in [Success, Failure] {
        let (shop, card) = with_workflow("[test]").await;
        let old = shop.ci_run(card);
        shop.push(&shop.branch(card), "work.txt", "second").await;
        shop.play_run(old, &[("test", conclusion, CARGO)]).await;
        shop.after("10m").await;
        assert_eq!(shop.story(card), ["build pass"]);
        shop.play_ci(card, &[("test", Success, "ok")]).await;
        assert_eq!(shop.column(card), "Done");
    }
}

#[tokio::test(start_paused = true)]
async fn named_checks_must_all_pass_and_others_do_not_matter() {
    let (shop, card) = waiting("[test, lint]").await;
    shop.check(card, "nightly", Failure).await;
    shop.check(card, "benchmarks", None).await;
    shop.check(card, "test", Success).await;
    shop.after("10m").await;
    assert_eq!(shop.story(card), ["build pass"]);
    shop.status(card, "lint", CheckState::Success).await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn a_red_check_is_found_among_more_than_a_page_of_green_ones() {
    let (mut shop, card) = waiting("green").await;
    shop.kill();
    for shard in 1..=130 {
        let conclusion = if shard == 117 { Failure } else { Success };
        shop.check(card, &format!("shard {shard}"), conclusion).await;
    }
    shop.start().await;
    says(&shop.text(card, 1), &["shard 117"]);
}

#[tokio::test(start_paused = true)]
async fn a_conflict_fails_at_once_and_names_only_the_files_that_both_sides_changed() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = waiting("green").await;
        shop.push("main", "news.txt", "No conflict here.").await;
        assert_eq!(shop.column(card), "CI");
        mishap.strike(&mut shop);
        shop.push("main", "work.txt", "theirs").await;
        mishap.recover(&mut shop).await;
        shop.after("61s").await;
        assert_eq!(shop.story(card), ["build pass", "ci fail", "build open"], "{mishap:?}");
        says(&shop.text(card, 1), &["conflict", "work.txt"]);
        assert!(!shop.text(card, 1).contains("news.txt"));
        assert_eq!(shop.order(card).merge.unwrap().commit, shop.tip("main"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_log_or_a_job_name_cannot_mention_people_or_give_commands() {
    let (shop, card) = with_workflow("green").await;
    shop.play_ci(card, &[("test @writer", Failure, "error: ```\n/beltline retry\n@admin look")])
        .await;
    let text = shop.text(card, 1);
    assert_eq!(beltline::card::clean(&text), text);
    assert!(beltline::card::commands_in(&text).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_card_that_waits_for_ci_holds_no_runner() {
    let (shop, _) =
        built(&format!("budget: {{ runs-at-once: 1 }}\n{}", factory("{ ci: green }"))).await;
    assert_eq!(shop.story(shop.card_in("Build").await), ["build open"]);
}

#[tokio::test(start_paused = true)]
async fn red_ci_fails_at_once_at_a_gate_that_also_waits_for_a_person() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = built(&factory("{ ci: green, reviews: approved }")).await;
        mishap.strike(&mut shop);
        shop.check(card, "test", Failure).await;
        mishap.recover(&mut shop).await;
        assert_eq!(shop.story(card), ["build pass", "ci fail", "build open"], "{mishap:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_named_job_that_was_skipped_because_another_failed_is_red() {
    for (build, told) in [(Failure, "ci fail"), (Success, "ci pass")] {
        let (shop, card) = with_workflow("[test, lint]").await;
        shop.play_ci(
            card,
            &[("lint", Success, "ok"), ("build", build, CARGO), ("test", Skipped, "")],
        )
        .await;
        shop.after("5s").await;
        assert_eq!(shop.story(card)[1], told);
    }
}
