//! The real binary and real jobs, over HTTP.

use beltline::sandbox::world::{Conclusion, MergeRequest, RunStatus, WRITER};

use crate::shop::live::Live;
use crate::shop::{SECRET, SMALLEST, line};

const HELD: &str =
    "- column: Build\n  run: HOLD; echo done > work.txt\n  may: { commit: true }\n  pass: Done";

#[tokio::test]
async fn a_dragged_card_comes_back_with_a_commit_and_a_pull_request_and_is_done_once_merged() {
    let script = r"run: |
          echo done > work.txt; printf '\0\377' > logo.bin; echo date > run.sh; chmod +x run.sh
          mkdir docs; mv README.md docs/; ln -s docs/README.md LINK";
    let shop = Live::open(&SMALLEST.replace("run: echo done > work.txt", script)).await;
    let card = shop.file_card(WRITER, "Add a greeting");
    shop.drop_in(card, "In Progress");
    shop.reaches(card, "Review").await;

    let (branch, pull) = (shop.branch(card), shop.pull(card));
    let files: Vec<String> = {
        let world = shop.world();
        let tree = world.repos[&shop.repo].commit(&branch).unwrap().tree().unwrap();
        tree.iter()
            .map(|entry| {
                format!("{:o} {}", entry.filemode(), String::from_utf8_lossy(entry.name_bytes()))
            })
            .collect()
    };
    assert_eq!(
        files,
        [
            "40000 .github",
            "120000 LINK",
            "40000 docs",
            "100644 logo.bin",
            "100755 run.sh",
            "100644 work.txt"
        ]
    );
    assert!(shop.world().issues[&pull].body.starts_with("For #1\n"));

    shop.world().merge_pull(WRITER, pull, MergeRequest::default()).unwrap();
    shop.until("the issue is closed", |world| !world.issues[&card].is_open()).await;
    assert_eq!(shop.column(card), "Done");
    assert_eq!(shop.story(card), ["in_progress pass", "review pass"]);
    assert_eq!(shop.file("main", "work.txt").unwrap(), "done\n");
}

#[tokio::test]
async fn a_fail_loop_ends_at_its_limit() {
    let shop = Live::open(&line("- { column: Build, run: echo no luck; exit 1, fail: $again, max-runs: 2, blocked: Blocked }")).await;
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "Build");
    shop.reaches(card, "Blocked").await;
    assert_eq!(shop.story(card), ["build fail", "build fail", "limit limit"]);
    assert!(shop.text(card, 0).contains("no luck"));
    assert_eq!(shop.runs(card).len(), 2);
}

#[tokio::test]
async fn a_drag_during_a_run_cancels_it_and_nothing_is_applied() {
    let shop = Live::open(&line(HELD)).await;
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "Build");
    shop.poll("the worker has started", async || shop.workers() == 1).await;
    shop.drop_in(card, "Todo");
    shop.tells(card, &["build withdrawn"]).await;
    let run = shop.run(card);
    shop.until("the run is cancelled", |world| {
        world.runs[&run].latest().conclusion == Some(Conclusion::Cancelled)
    })
    .await;
    assert_eq!(
        (shop.column(card).as_str(), shop.file(&shop.branch(card), "work.txt")),
        ("Todo", None)
    );
}

#[tokio::test]
async fn a_re_run_does_no_work_itself_and_the_app_starts_the_station_again() {
    let shop = Live::open(&line("- { column: Build, run: 'HOLD' }")).await;
    shop.release();
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "Build");
    shop.tells(card, &["build pass"]).await;
    let first = shop.run(card);
    shop.world().rerun(WRITER, first).unwrap();
    shop.tells(card, &["build pass", "reply closed", "build pass"]).await;
    shop.until("the re-run has ended", |world| {
        world.runs[&first].latest().status == RunStatus::Completed
    })
    .await;
    assert_eq!(shop.workers(), 2);
    assert!(
        shop.world().jobs.values().any(|job| job.attempt == 2 && job.summary.contains("request"))
    );
}

#[tokio::test]
async fn with_no_webhook_secret_the_app_polls_and_takes_no_deliveries() {
    let mut shop = Live::new(SMALLEST).await;
    shop.serve(&[("BELTLINE_SWEEP", "500ms")]).await;
    assert_eq!(shop.deliver("", "issues", "{}").await, 401);
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "In Progress");
    shop.reaches(card, "Review").await;
    let pull = shop.pull(card);
    shop.world().merge_pull(WRITER, pull, MergeRequest::default()).unwrap();
    shop.reaches(card, "Done").await;
}

#[tokio::test]
async fn killing_serve_during_a_run_loses_nothing_and_repeats_nothing() {
    let mut shop = Live::open(&line(HELD)).await;
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "Build");
    shop.poll("the worker has started", async || shop.workers() == 1).await;
    shop.kill_serve().await;
    shop.release();
    let run = shop.run(card);
    shop.until("the run has ended", |world| {
        world.runs[&run].latest().status == RunStatus::Completed
    })
    .await;

    shop.serve(&[("BELTLINE_WEBHOOK_SECRET", SECRET)]).await;
    shop.reaches(card, "Done").await;
    assert_eq!((shop.story(card), shop.workers()), (vec!["build pass".to_owned()], 1));
    assert_eq!(shop.file(&shop.branch(card), "work.txt").unwrap(), "done\n");
}

#[tokio::test]
async fn tick_moves_a_card_one_pass_at_a_time_and_a_dry_run_writes_nothing() {
    let shop = Live::new(SMALLEST).await;
    let tick = async |flags: &[&str]| {
        let output = shop.beltline(&[&["tick"], flags].concat()).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "In Progress");
    assert_eq!(tick(&["--dry-run"]).await, "sandbox/app#1 would: In Progress starts its script.\n");
    assert!(shop.story(card).is_empty() && shop.runs(card).is_empty());

    assert!(tick(&[]).await.starts_with("sandbox/app#1 did: In Progress starts its script.\n"));
    let run = shop.run(card);
    shop.until("the run has ended", |world| {
        world.runs[&run].latest().status == RunStatus::Completed
    })
    .await;
    assert!(
        tick(&[]).await.ends_with("sandbox/app#1 waits: Review waits for someone to merge #2.\n")
    );
}

#[tokio::test]
async fn a_bad_signature_gets_401_and_an_unknown_event_or_action_is_ignored() {
    let shop = Live::open(SMALLEST).await;
    assert_eq!(shop.deliver("another secret", "installation", "{}").await, 401);
    assert_eq!(
        shop.http("POST /webhook", &[("x-github-event", "installation")], "{}").await,
        Some(401)
    );
    assert_eq!(shop.deliver(SECRET, "something_new", "{}").await, 202);
    assert_eq!(shop.deliver(SECRET, "projects_v2_item", r#"{"action":"polished"}"#).await, 202);
    assert_eq!(shop.deliver(SECRET, "issues", "payload=").await, 400);
    assert_eq!(
        shop.requests().iter().filter(|request| *request == "GET /app/installations").count(),
        1
    );
}
