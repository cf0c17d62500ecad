//! `doctor --live`, with real jobs.

use std::process::Stdio;

use beltline::card::State;
use beltline::sandbox::world::{ADMIN, Conclusion, IssueId, RunStatus, WRITER};
use rustix::process::{Pid, Signal, kill_process};

use super::{doctor, findings, published, put};
use crate::shop::line;
use crate::shop::live::Live;

const HELD: &str = "- { column: Build, run: 'HOLD', starts: { created: true }, pass: Done }";

/// Gives the jobs a set-up action that runs `script`.
fn set_up(shop: &Live, script: &str) {
    let action = format!(
        "name: Set up\ndescription: Set up\nruns:\n  using: composite\n  steps:\n    - {{ shell: bash, run: \"{script}\" }}\n"
    );
    put(shop, ".github/beltline/setup/action.yml", &action);
}

/// Keeps jobs waiting until the file `ready` exists.
fn hold_jobs(shop: &Live) {
    let folder = shop.folder.path().display();
    set_up(
        shop,
        &format!("touch {folder}/held; until test -e {folder}/ready; do sleep 0.05; done"),
    );
}

async fn until_held(shop: &Live) {
    shop.poll("the job is held", async || shop.folder.path().join("held").exists()).await;
}

fn trial(shop: &Live) -> IssueId {
    shop.world().issues.values().find(|issue| issue.title.contains("trial")).unwrap().id
}

/// The trial's issue and record are closed, its run ends as `ending`, and no branch was made.
async fn assert_tidy(shop: &Live, ending: Option<Conclusion>) {
    let issue = trial(shop);
    assert!(!shop.world().issues[&issue].is_open());
    let states = Vec::from_iter(shop.records(issue).iter().map(|(marker, _)| marker.state));
    assert_eq!(states, [State::Closed]);
    shop.until("no run is left", |world| {
        world.runs.values().all(|run| run.latest().status == RunStatus::Completed)
    })
    .await;
    let world = shop.world();
    assert_eq!(world.runs.values().next().and_then(|run| run.latest().conclusion), ending);
    assert_eq!(world.repos[&shop.repo].references("refs/heads/").unwrap().len(), 1);
}

#[tokio::test]
async fn a_trial_passes_with_no_serve_running_and_shows_its_progress() {
    let shop = published(Live::new(&line(HELD)).await);
    let output = doctor(&shop, &["--live"]).output().await.unwrap();
    assert_eq!(findings(&output), [""; 0], "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("a card ran on ubuntu-latest"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Waiting for a runner: http"));
    assert_tidy(&shop, Some(Conclusion::Success)).await;
    assert_eq!((shop.story(trial(&shop)), shop.workers()), (vec!["doctor pass".into()], 0));
}

#[tokio::test]
async fn a_running_serve_leaves_the_trial_alone_even_on_its_board_and_goes_on_with_its_cards() {
    let shop = published(Live::open(&line(HELD)).await);
    hold_jobs(&shop);
    let running =
        doctor(&shop, &["--live"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    until_held(&shop).await;
    let issue = trial(&shop);
    shop.world().reopen_issue(WRITER, issue).unwrap();
    shop.world().add_item(WRITER, shop.projects[0], issue).unwrap();
    shop.drop_in(issue, "Build");
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "Build");
    shop.tells(card, &["build open"]).await;
    std::fs::write(shop.folder.path().join("ready"), "").unwrap();
    shop.release();

    assert_eq!(
        findings(&running.wait_with_output().await.unwrap())
            .iter()
            .find(|it| it.starts_with("live")),
        None
    );
    shop.reaches(card, "Done").await;
    assert_tidy(&shop, Some(Conclusion::Success)).await;
    assert_eq!((shop.story(issue), shop.workers()), (vec!["doctor pass".into()], 1));
}

#[tokio::test]
async fn a_job_that_fails_is_reported_with_its_error() {
    let shop = published(Live::new(&line(HELD)).await);
    set_up(&shop, "echo 'error: no such toolchain'; exit 1");
    let output = doctor(&shop, &["--live"]).output().await.unwrap();
    assert_eq!(findings(&output), ["live fault live-no-result"]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("no such toolchain"), "{output:?}");
    assert_tidy(&shop, Some(Conclusion::Failure)).await;
}

#[tokio::test]
async fn a_workflow_that_cannot_start_is_reported() {
    let shop = published(Live::new(&line(HELD)).await);
    shop.world().set_workflow_disabled(ADMIN, shop.repo, "beltline.yml", true).unwrap();
    let output = doctor(&shop, &["--live"]).output().await.unwrap();
    assert_eq!(
        findings(&output),
        ["workflows fault workflow-disabled", "live fault live-not-started"]
    );
    assert_tidy(&shop, None).await;
}

#[tokio::test]
async fn a_trial_that_takes_too_long_is_cancelled() {
    let shop = published(Live::new(&line(HELD)).await);
    hold_jobs(&shop);
    let output = doctor(&shop, &["--live", "--wait", "1s"]).output().await.unwrap();
    assert_eq!(findings(&output), ["live fault live-timeout"]);
    assert_tidy(&shop, Some(Conclusion::Cancelled)).await;
}

#[tokio::test]
async fn an_interrupted_trial_is_cancelled_and_tidied_away() {
    let shop = published(Live::new(&line(HELD)).await);
    hold_jobs(&shop);
    let running =
        doctor(&shop, &["--live"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    until_held(&shop).await;
    kill_process(Pid::from_raw(running.id().unwrap().cast_signed()).unwrap(), Signal::INT).unwrap();
    assert_eq!(
        findings(&running.wait_with_output().await.unwrap()),
        ["live fault live-interrupted"]
    );
    assert_tidy(&shop, Some(Conclusion::Cancelled)).await;
}
