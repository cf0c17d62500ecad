//! The sandbox's check runs, statuses and rollup, and the runs that pushes and pull requests cause.

use std::path::Path;
use std::time::Duration;

use beltline::clock::Clock;
use beltline::sandbox::actions::Runners;
use beltline::sandbox::world::Conclusion::{Failure, Skipped, StartupFailure, Success};
use beltline::sandbox::world::{
    ADMIN, CheckReport, CheckState, IssueId, NewPull, ORG, READER, RepoId, TreeChange, Visibility,
    WRITER, World,
};
use beltline::sandbox::{AppKey, Sandbox};
use serde_json::{Value, json};

use crate::sandbox_rest::Site;
use crate::shop::{SMALLEST, Shop};

const CI: &str = ".github/workflows/ci.yml";
const JOBS: &str = "jobs: { test: { runs-on: ubuntu-latest, steps: [run: date] } }";
const ROLLUP: &str = r#"{ repository(owner: "sandbox", name: "app") { pullRequest(number: 1) {
  statusCheckRollup { state contexts(first: 10) {
    checkRunCountsByState { state count }
    nodes {
      ... on CheckRun {
        databaseId name conclusion detailsUrl checkSuite { app { slug } workflowRun { databaseId } }
      }
      ... on StatusContext { context state }
} } } } } }"#;

fn commit(world: &mut World, repo: RepoId, branch: &str, path: &str, text: &str) -> git2::Oid {
    world.commit_files(ADMIN, repo, branch, "Change", &[TreeChange::file(path, text)]).unwrap()
}

fn branch(world: &mut World, repo: RepoId, name: &str) {
    let head = world.repos[&repo].head().unwrap();
    world.create_ref(WRITER, repo, &format!("refs/heads/{name}"), head).unwrap();
}

/// From the branch `topic/a` into `main`.
fn open_pull(world: &mut World, repo: RepoId) -> IssueId {
    let (title, head, base) = ("A change".into(), "topic/a".into(), "main".into());
    world.create_pull(WRITER, repo, NewPull { title, head, base, ..NewPull::default() }).unwrap()
}

/// A site with one pull request, and a workflow with these triggers.
fn site_with(on: &str) -> (Site, IssueId, git2::Oid) {
    let site = Site::new();
    let mut world = site.sandbox.world();
    commit(&mut world, site.repo, "main", CI, &format!("on: {on}\n{JOBS}"));
    branch(&mut world, site.repo, "topic/a");
    let head = commit(&mut world, site.repo, "topic/a", "docs/a.md", "two\n");
    let pull = open_pull(&mut world, site.repo);
    drop(world);
    (site, pull, head)
}

/// Each run as its event and its branch.
fn runs(site: &Site) -> Vec<String> {
    let world = site.sandbox.world();
    world.runs.values().map(|run| format!("{} {}", run.trigger.event, run.branch)).collect()
}

async fn rollup(site: &Site) -> Value {
    let answer =
        site.call(&site.app, "POST /graphql", json!({ "query": ROLLUP })).await.expect(200);
    assert!(answer["errors"].is_null(), "{answer}");
    answer["data"]["repository"]["pullRequest"]["statusCheckRollup"].clone()
}

#[tokio::test]
async fn the_rollup_is_null_until_a_job_starts_and_keeps_superseded_check_runs() {
    let (site, _, head) = site_with("pull_request");
    assert_eq!(rollup(&site).await, Value::Null);
    let listed = site.get(&site.app, &format!("~/actions/runs?head_sha={head}")).await.expect(200);
    let listed = &listed["workflow_runs"][0];
    assert_eq!([&listed["event"], &listed["status"]], ["pull_request", "queued"]);

    let run = serde_json::from_value(listed["id"].clone()).unwrap();
    site.sandbox.world().start_run(run).unwrap();
    let job = site.sandbox.world().start_job(run, "test").unwrap();
    assert_eq!(rollup(&site).await["state"], "PENDING");
    site.sandbox.world().finish_run(run, Failure).unwrap();
    assert_eq!(rollup(&site).await["state"], "FAILURE");
    {
        let mut world = site.sandbox.world();
        world.rerun(WRITER, run).unwrap();
        world.start_run(run).unwrap();
        world.start_job(run, "test").unwrap();
        world.finish_run(run, Success).unwrap();
        world.report_status(site.repo, head, "deploy", CheckState::Pending).unwrap();
        world.report_status(site.repo, head, "deploy", CheckState::Success).unwrap();
    }
    let rollup = rollup(&site).await;
    assert_eq!(rollup["state"], "SUCCESS");
    let nodes = &rollup["contexts"]["nodes"];
    let first = json!({
        "databaseId": job, "name": "test", "conclusion": "FAILURE",
        "detailsUrl": format!("{}/sandbox/app/actions/runs/{run}/job/{job}", site.sandbox.url()),
        "checkSuite": { "app": { "slug": "github-actions" }, "workflowRun": { "databaseId": run } },
    });
    assert_eq!((&nodes[0], &nodes[1]["conclusion"]), (&first, &json!("SUCCESS")));
    assert_eq!(
        nodes.as_array().unwrap()[2..],
        [json!({ "context": "deploy", "state": "SUCCESS" })]
    );
    let counts = rollup["contexts"]["checkRunCountsByState"].as_array().unwrap();
    for (state, count) in [("FAILURE", 1), ("SUCCESS", 1), ("QUEUED", 0)] {
        assert!(counts.contains(&json!({ "state": state, "count": count })), "{counts:?}");
    }
}

#[tokio::test]
async fn only_an_app_reports_check_runs_and_it_changes_only_its_own() {
    let (site, _, head) = site_with("workflow_dispatch");
    let post = async |token: &str, mut body: Value| {
        (body["name"], body["head_sha"]) = (json!("factory"), json!(head.to_string()));
        site.call(token, "POST ~/check-runs", body).await
    };
    post(&site.writer, json!({})).await.refused(403, "GitHub App");
    post(&site.app, json!({ "status": "completed" })).await.refused(422, "conclusion");
    let long = json!({ "output": { "title": "t", "summary": "x".repeat(65_536) } });
    post(&site.app, long).await.refused(422, "too long");
    let nowhere = json!({ "name": "factory", "head_sha": "1".repeat(40) });
    site.call(&site.app, "POST ~/check-runs", nowhere).await.refused(422, "No commit found");

    post(&site.app, json!({ "conclusion": "failure" })).await.expect(201);
    let own = post(&site.app, json!({})).await.expect(201);
    assert_eq!(own["status"], "queued");
    let other = site.sandbox.world().report_check(site.repo, head, CheckReport::of("lint", None));
    let pass = async |id: Value| {
        let line = format!("PATCH ~/check-runs/{id}");
        site.call(&site.app, &line, json!({ "conclusion": "success" })).await
    };
    assert_eq!(pass(own["id"].clone()).await.expect(200)["status"], "completed");
    pass(json!(other.unwrap())).await.expect(403);
    for (query, count) in [("", 2), ("check_name=factory", 1), ("check_name=factory&filter=all", 2)]
    {
        let list = site.get(&site.app, &format!("~/commits/topic/a/check-runs?{query}")).await;
        assert_eq!(list.expect(200)["total_count"], count, "{query}");
    }
}

#[tokio::test]
async fn writers_set_statuses_and_the_combined_status_ignores_check_runs() {
    let (site, _, head) = site_with("workflow_dispatch");
    let (line, body) = (format!("POST ~/statuses/{head}"), json!({ "state": "error" }));
    let reader = site.sandbox.world().user_token(READER);
    for token in [&reader, &site.app] {
        site.call(token, &line, body.clone()).await.expect(403);
    }
    let mut webhooks = site.sandbox.world().subscribe();
    let passed = CheckReport::of("lint", Some(Success));
    site.sandbox.world().report_check(site.repo, head, passed).unwrap();
    let combined = async || site.get(&site.app, "~/commits/topic/a/status").await.expect(200);
    assert_eq!(combined().await["state"], "pending");
    site.call(&site.writer, &line, body).await.expect(201);
    assert_eq!(combined().await["state"], "failure");

    let sent: Vec<_> = std::iter::from_fn(|| webhooks.try_recv().ok()).collect();
    assert_eq!(
        Vec::from_iter(sent.iter().map(|it| it.event)),
        ["check_run", "check_run", "status"]
    );
    assert_eq!(sent[1].payload["check_run"]["check_suite"]["head_branch"], "topic/a");
    assert_eq!(sent[2].payload["branches"][0]["name"], "topic/a");
}

#[test]
fn a_trigger_fires_only_for_what_its_filters_admit() {
    let (main, topic, pull) = ("push main", "push topic/a", "pull_request topic/a");
    for (on, expected) in [
        ("[push, pull_request]", &[main, topic, topic, pull][..]),
        ("{ push: { branches: ['*'] } }", &[main]),
        ("{ push: { branches: ['**', '!main'], paths: ['docs/**'] } }", &[topic]),
        ("{ push: { tags: ['**'] } }", &[]),
        ("{ pull_request: { branches: [main] } }", &[pull]),
        ("{ pull_request: { branches-ignore: [main] } }", &[]),
        ("{ pull_request: { paths-ignore: ['**.md'] } }", &[]),
        ("{ pull_request: { types: [synchronize] } }", &[]),
    ] {
        assert_eq!(runs(&site_with(on).0), expected, "{on}");
    }
}

#[test]
fn a_pull_request_gets_a_run_for_each_push_unless_it_conflicts_or_asks_for_none() {
    let (site, pull, _) = site_with("pull_request");
    site.sandbox.world().set_labels(WRITER, pull, &["bug".into()]).unwrap();
    site.commit("topic/a", "b.txt", "b");
    assert_eq!(runs(&site).len(), 2);
    let files = [TreeChange::file("c.txt", "c")];
    site.sandbox.world().commit_files(WRITER, site.repo, "topic/a", "C [skip ci]", &files).unwrap();
    site.commit("main", "docs/a.md", "three\n");
    site.commit("topic/a", "d.txt", "d");
    assert_eq!(runs(&site).len(), 2);
}

#[test]
fn a_merge_group_gets_a_run_only_if_it_is_bound_for_a_listed_branch() {
    let (site, _, head) = site_with("{ merge_group: { branches: [main] } }");
    for base in ["main", "release"] {
        let trial = format!("gh-readonly-queue/{base}/pr-1");
        site.sandbox.world().run_on_merge_group(WRITER, site.repo, base, &trial, head).unwrap();
    }
    assert_eq!(runs(&site), ["merge_group gh-readonly-queue/main/pr-1"]);
}

#[test]
fn an_invalid_workflow_fails_on_a_push_and_leaves_no_check() {
    let site = Site::new();
    let mut world = site.sandbox.world();
    let head = commit(&mut world, site.repo, "main", CI, "on: push\njob: none");
    let ends: Vec<_> = world.runs.values().map(|run| run.latest().conclusion).collect();
    assert_eq!(ends, [Some(StartupFailure)]);
    assert!(world.checks_on(site.repo, head).is_empty());
}

#[tokio::test(start_paused = true)]
async fn of_each_name_only_the_newest_check_counts() {
    let shop = Shop::open(SMALLEST).await;
    shop.add_ci().await;
    let card = shop.card_in("In Progress").await;
    shop.build(card, "work.txt", "done").await;
    let head = shop.head(card);
    let states = || -> Vec<_> {
        shop.world().checks_on(shop.repo, head).into_iter().map(|check| check.state()).collect()
    };
    shop.play_jobs(shop.ci_run(card), &[("test", Failure, "error: no")]).await;
    shop.play_ci(card, &[]).await;
    shop.fail_check(card, "lint", "One warning", "A line is too long.").await;
    shop.status(card, "deploy", CheckState::Failure).await;
    assert_eq!(states(), [CheckState::Failure; 3]);

    shop.rerun_ci(card).await;
    shop.play_ci(card, &[("test", Success, "ok")]).await;
    shop.check(card, "lint", Skipped).await;
    shop.status(card, "deploy", CheckState::Success).await;
    assert_eq!(states(), [CheckState::Success; 3]);
}

#[tokio::test]
async fn a_pull_requests_jobs_really_run_on_its_test_merge_and_report_on_its_head() {
    let workflow = r#"
on: pull_request
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: echo "saw $(cat ours theirs) $GITHUB_REF $GITHUB_HEAD_REF ${{ github.event.number }}"
  test: { needs: build, runs-on: ubuntu-latest, steps: [run: exit 1] }
  deploy: { needs: test, runs-on: ubuntu-latest, steps: [run: date] }
"#;
    let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
    let _server = sandbox.listen(0).await.unwrap();
    let (repo, head) = {
        let mut world = sandbox.world();
        let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
        commit(&mut world, repo, "main", CI, workflow);
        branch(&mut world, repo, "topic/a");
        commit(&mut world, repo, "main", "theirs", "sides");
        let head = commit(&mut world, repo, "topic/a", "ours", "both ");
        open_pull(&mut world, repo);
        (repo, head)
    };
    let (work, binary) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_BIN_EXE_beltline")));
    let runners = Runners::start(&sandbox, binary, [].into(), work.path()).unwrap();
    let end = sandbox.until(|world| world.runs.values().next()?.latest().conclusion);
    assert_eq!(tokio::time::timeout(Duration::from_secs(60), end).await.unwrap(), Failure);
    runners.stop().await;

    let world = sandbox.world();
    let log = &world.jobs.values().next().unwrap().log;
    assert!(log.contains("saw both sides refs/pull/1/merge topic/a 1\n"), "{log}");
    let checks = world.check_runs_on(repo, head).map(|it| (&*it.name, it.conclusion.unwrap()));
    assert_eq!(
        Vec::from_iter(checks),
        [("build", Success), ("test", Failure), ("deploy", Skipped)]
    );
}
