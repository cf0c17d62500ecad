//! `workflow`: the repository's own deploy workflow is started once, followed and reported.

use beltline::sandbox::Faults;
use beltline::sandbox::world::{Conclusion, IssueId, RunId, WRITER};

use super::{Mishap, says};
use crate::shop::{Shop, line};

const DEPLOY: &str = "name: Deploy
on:
  workflow_dispatch:
    inputs:
      target: { type: string, required: true }
jobs:
  ship:
    runs-on: ubuntu-latest
    steps: [{ run: ./ship }]
";

/// A card in Todo, before a station that deploys.
async fn ready(keys: &str) -> (Shop, IssueId) {
    let shop = Shop::open(&line(&format!(
        "- {{ column: Deploy, workflow: {{ file: deploy.yml, inputs: {{ target: live }} }}, {keys} pass: Done, fail: Blocked }}"
    )))
    .await;
    shop.push("main", ".github/workflows/deploy.yml", DEPLOY).await;
    let card = shop.card().await;
    (shop, card)
}

fn deploys(shop: &Shop) -> Vec<RunId> {
    shop.world().runs.keys().copied().collect()
}

fn a_person_deploys(shop: &Shop) -> RunId {
    let inputs = [("target".to_owned(), "test".to_owned())].into();
    shop.world().dispatch(WRITER, shop.repo, "deploy.yml", "main", &inputs).unwrap()
}

async fn end(shop: &Shop, run: RunId, conclusion: Conclusion, log: &str) {
    shop.play_run(run, &[("ship", conclusion, log)]).await;
}

#[tokio::test(start_paused = true)]
async fn a_deploy_starts_once_with_its_inputs_and_its_success_is_a_pass() {
    for mishap in Mishap::ALL {
        let (mut shop, card) = ready("").await;
        shop.drag(card, "Deploy").await;
        shop.after("10m").await;
        let [run] = deploys(&shop)[..] else { panic!("{:?}", shop.story(card)) };
        let started = shop.world().runs[&run].clone();
        assert_eq!((&*started.branch, &*started.inputs["target"]), ("main", "live"));
        says(&shop.last(card), &[&format!("/actions/runs/{run}")]);
        mishap.strike(&mut shop);
        end(&shop, run, Conclusion::Success, "Shipped.").await;
        mishap.recover(&mut shop).await;
        assert_eq!(shop.story(card), ["deploy pass"], "{mishap:?}");
        assert_eq!((shop.column(card).as_str(), deploys(&shop).len()), ("Done", 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_deploy_reports_its_first_error_and_only_a_person_starts_it_again() {
    let (shop, card) = ready("retries: 3,").await;
    shop.drag(card, "Deploy").await;
    let log = "Uploading\nError: the bucket is full\n##[error]Process completed with exit code 1.";
    end(&shop, deploys(&shop)[0], Conclusion::Failure, log).await;
    shop.after("30m").await;
    assert_eq!((shop.story(card), deploys(&shop).len()), (vec!["deploy fail".into()], 1));
    says(&shop.last(card), &["ship", "the bucket is full", "/actions/runs/"]);
    shop.drag(card, "Deploy").await;
    assert_eq!(deploys(&shop).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_deploy_that_is_cancelled_or_deleted_or_too_slow_is_not_started_again() {
    for how in ["cancelled", "deleted", "timeout"] {
        let (mut shop, card) = ready("retries: 3, timeout: 20m,").await;
        shop.drag(card, "Deploy").await;
        let run = deploys(&shop)[0];
        shop.kill();
        if how != "timeout" {
            shop.world().cancel_run(WRITER, run).unwrap();
        }
        if how == "deleted" {
            shop.world().delete_run(WRITER, run).unwrap();
        }
        shop.start().await;
        shop.after("1h").await;
        assert_eq!(shop.asked("POST", "/dispatches"), 1, "{how}");
        assert_ne!(shop.column(card), "Done");
        says(&shop.last(card), &[how]);
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_at_the_dispatch_its_own_run_is_found_among_a_persons() {
    let (mut shop, card) = ready("").await;
    let before = a_person_deploys(&shop);
    shop.kill();
    shop.drag(card, "Deploy").await;
    shop.crash_after("/dispatches").await;
    let after = a_person_deploys(&shop);
    shop.start().await;
    for run in [before, after] {
        end(&shop, run, Conclusion::Failure, "Error: not the card's").await;
    }
    shop.after("10m").await;
    end(&shop, deploys(&shop)[1], Conclusion::Success, "Shipped.").await;
    assert_eq!((shop.story(card), deploys(&shop).len()), (vec!["deploy pass".into()], 3));
}

#[tokio::test(start_paused = true)]
async fn two_cards_never_take_one_run_for_their_own() {
    let (shop, first) = ready("").await;
    let second = shop.card().await;
    shop.sandbox.set_faults(Faults { dispatch_answers_204: 1.0, ..Faults::default() }, 1);
    shop.drop_in(first, "Deploy");
    shop.drop_in(second, "Deploy");
    shop.after("5m").await;
    end(&shop, deploys(&shop)[0], Conclusion::Success, "Shipped.").await;
    shop.after("10m").await;
    assert!(shop.column(first) != "Done" || shop.column(second) != "Done");
    assert_eq!(deploys(&shop).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn after_an_unclear_answer_with_no_run_to_be_found_it_asks_a_person() {
    let (mut shop, card) = ready("retries: 3,").await;
    shop.lose_request("/dispatches").await;
    shop.drag(card, "Deploy").await;
    shop.after("30m").await;
    shop.kill();
    shop.start().await;
    shop.after("30m").await;
    assert_eq!((shop.story(card), deploys(&shop).len()), (vec!["deploy error".into()], 0));
    assert_eq!(shop.column(card), "Deploy");
    says(&shop.last(card), &["deploy.yml", "/beltline retry"]);
    shop.say(WRITER, card, "/beltline retry").await;
    assert_eq!(deploys(&shop).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_workflow_that_cannot_be_started_says_why_and_is_not_hammered() {
    let (shop, card) = ready("blocked: Blocked,").await;
    shop.push("main", ".github/workflows/deploy.yml", &DEPLOY.replace("target", "place")).await;
    shop.drag(card, "Deploy").await;
    shop.after("1h").await;
    assert!(shop.asked("POST", "/dispatches") <= 2);
    says(&shop.text(card, 0), &["deploy.yml", "target"]);
}
