//! Dispatch, runs and downloads.

use std::time::Duration;

use beltline::sandbox::world::Conclusion;

use super::*;

#[tokio::test]
async fn a_dispatch_is_checked_against_the_workflow_file() {
    let site = Site::new();
    let dispatch = |body| site.call(&site.app, "POST ~/actions/workflows/job.yml/dispatches", body);
    let good = json!({ "ref": "main", "inputs": { "issue": "7" } });
    dispatch(json!({ "ref": "main" })).await.refused(422, "issue");
    dispatch(json!({ "ref": "main", "inputs": { "issue": "7", "more": "x" } }))
        .await
        .refused(422, "Unexpected inputs");
    dispatch(json!({ "ref": "main", "inputs": { "issue": "7".repeat(65_535) } }))
        .await
        .refused(422, "too large");
    dispatch(json!({ "ref": site.commit("main", "b", "b") })).await.refused(422, "No ref found");
    site.call(&site.app, "POST ~/actions/workflows/other.yml/dispatches", good.clone())
        .await
        .expect(404);
    dispatch(good.clone()).await.expect(204);

    for (created, titles) in
        [("%3E%3D2030-01-01T00:00:00Z", json!(["Card 7"])), ("%3E2030-01-01", json!([]))]
    {
        let runs = site
            .get(&site.app, &format!("~/actions/workflows/job.yml/runs?created={created}"))
            .await
            .json;
        assert_eq!(column(&runs["workflow_runs"], "display_title"), titles);
    }
    site.call(&site.writer, "PUT ~/actions/workflows/job.yml/disable", Value::Null)
        .await
        .expect(204);
    dispatch(good).await.refused(422, "disabled workflow");
}

#[tokio::test]
async fn a_rerun_is_a_new_attempt_and_a_running_one_is_only_asked_to_stop() {
    let site = Site::new();
    let run = site.dispatch().await;
    let (cancel, rerun) =
        (format!("POST ~/actions/runs/{run}/cancel"), format!("POST ~/actions/runs/{run}/rerun"));
    site.call(&site.writer, &rerun, Value::Null).await.expect(403);
    site.call(&site.app, &cancel, Value::Null).await.expect(202);
    site.call(&site.app, &cancel, Value::Null).await.expect(409);
    site.call(&site.writer, &rerun, Value::Null).await.expect(201);
    site.sandbox.world().start_run(run).unwrap();
    site.call(&site.app, &cancel, Value::Null).await.expect(202);

    assert!(site.sandbox.world().runs[&run].latest().cancel_requested);
    let now = site.get(&site.app, &format!("~/actions/runs/{run}")).await.json;
    let seen = json!([
        now["run_attempt"],
        now["status"],
        now["actor"]["login"],
        now["triggering_actor"]["login"]
    ]);
    assert_eq!(seen, json!([2, "in_progress", "beltline[bot]", "writer"]));
    assert_eq!(
        site.get(&site.app, &format!("~/actions/runs/{run}/attempts/1")).await.json["conclusion"],
        "cancelled"
    );
}

#[tokio::test(start_paused = true)]
async fn a_download_takes_no_token_and_lasts_a_minute() {
    let site = Site::new();
    let run = site.dispatch().await;
    let (job, artifact) = {
        let mut world = site.sandbox.world();
        world.start_run(run).unwrap();
        let job = world.start_job(run, "work").unwrap();
        world.append_log(job, "Hello\n").unwrap();
        let artifact =
            world.upload_artifact(run, "result", &[("result.json".into(), b"{}".into())]).unwrap();
        world.finish_run(run, Conclusion::Success).unwrap();
        (job, artifact)
    };
    let zip = site.get(&site.app, &format!("~/actions/artifacts/{artifact}/zip")).await;
    let log = site.get(&site.app, &format!("~/actions/jobs/{job}/logs")).await;
    let logged = site.sandbox.requests().len();
    let fetch = |url: &str| site.send(Request::get(url).body(Body::empty()).unwrap());

    assert_eq!(zip.status, 302);
    assert!(fetch(zip.header("location")).await.bytes.starts_with(b"PK"));
    assert_eq!(fetch(log.header("location")).await.bytes, "2030-01-01T00:00:00.5000000Z Hello\n");
    site.get(&site.app, zip.header("location")).await.expect(401);
    fetch(&format!("{}0", zip.header("location"))).await.expect(403);
    tokio::time::advance(Duration::from_secs(61)).await;
    fetch(zip.header("location")).await.expect(403);
    assert_eq!(site.sandbox.requests().len(), logged);
}
