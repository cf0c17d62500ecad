//! Where an order has the work done, and the choices that it offers.

use beltline::card::Reported;
use beltline::sandbox::world::{Conclusion, TreeChange, WRITER};
use beltline::templates;
use serde_json::json;

use super::brief::BRIEF;
use super::{Job, assert_error, paths};
use crate::shop::line;
use crate::shop::live::Live;

#[tokio::test]
async fn the_worker_and_verify_start_in_the_directory_on_the_orders_branch() {
    let script = "git branch --show-current; touch new ../../lock";
    let mut job = Job::script_on(script, &[TreeChange::file("services/api/main", "")]).await;
    job.order["directory"] = "services/api".into();
    job.order["branch"] = "release/next".into();
    job.order["verify"] = json!([{ "run": "test -e main" }]);
    let (result, _) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}", result.report);
    assert!(result.report.contains("\nrelease/next\n"));
    assert_eq!(paths(&result), ["lock", "services/api/new"]);
    assert!(job.read(BRIEF).contains("directory is `services/api`"));
}

#[tokio::test]
async fn no_worker_starts_in_a_directory_that_is_not_a_folder_of_the_repository() {
    for (directory, words) in
        [("api", "not a folder"), ("README.md", "not a folder"), ("..", "leads out")]
    {
        let mut job = Job::script("touch ~/ran").await;
        job.order["directory"] = directory.into();
        assert_error(&job.run().await.0, None, words);
        assert!(!job.path("home/ran").exists());
    }
}

#[tokio::test]
async fn the_brief_lists_the_choices_and_any_other_name_is_an_error() {
    let mut job =
        Job::custom(r#"echo '{"outcome":"pass","choice":"huge"}' > "$BELTLINE_RESULT""#).await;
    job.order["choices"] = json!(["small", "large"]);
    assert_error(&job.run().await.0, None, r#"must be one of ["small","large"]"#);
    assert!(job.read(BRIEF).contains("one of `small`, `large`."));
}

#[tokio::test]
async fn a_station_that_names_a_job_runs_in_it_alone_and_others_in_the_default_one() {
    let manual = include_str!("../../../docs/workflows.md");
    let named = &manual[manual.find("  with-postgres:\n").unwrap()..];
    let (path, caller) = templates::workflows("acme/fork@v1", &[]).remove(0);
    let caller = [TreeChange::file(&path, caller + named.split("```").next().unwrap())];
    let shop = Live::open(&line(
        "- { column: Build, job: with-postgres, run: 'true', pass: Test }\n- { column: Test, run: 'true', pass: Done }",
    ))
    .await;
    shop.world().commit_files(WRITER, shop.repo, "main", "Add a job", &caller).unwrap();
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "Build");
    shop.reaches(card, "Done").await;
    assert_eq!(shop.story(card), ["build pass", "test pass"]);
    let world = shop.world();
    let ran = world.jobs.values().filter(|job| job.conclusion != Some(Conclusion::Skipped));
    assert_eq!(Vec::from_iter(ran.map(|job| &job.name)), ["with-postgres", "station / Station"]);
}
