//! The sandbox's runners execute workflow files as GitHub would, in real processes.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use beltline::clock::Clock;
use beltline::sandbox::actions::Runners;
use beltline::sandbox::world::{
    Conclusion, ORG, RepoId, RunId, RunStatus, TreeChange, Visibility, WRITER, World,
};
use beltline::sandbox::{AppKey, Sandbox, Task};
use beltline::templates;
use tempfile::TempDir;

const SECRET: &str = "first-secret-line\nsecond-secret-line";

struct Actions {
    sandbox: Sandbox,
    repo: RepoId,
    runners: Runners,
    work: TempDir,
    _server: Task,
}

impl Actions {
    /// A private repository whose `test.yml` has these jobs and one input, `name`.
    async fn with_jobs(jobs: &str, files: &[(&str, &str)]) -> Self {
        let workflow = format!(
            "on: {{ workflow_dispatch: {{ inputs: {{ name: {{ type: string }} }} }} }}\njobs:{jobs}"
        );
        let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
        let server = sandbox.listen(0).await.unwrap();
        let repo = sandbox.world().add_repo(ORG, "app", Visibility::Private).unwrap();
        let mut changes = vec![TreeChange::file(".github/workflows/test.yml", workflow)];
        changes.extend(files.iter().map(|(path, text)| TreeChange::file(path, *text)));
        sandbox.world().commit_files(WRITER, repo, "main", "Add workflows", &changes).unwrap();
        let work = TempDir::new().unwrap();
        let secrets =
            [("KEY".into(), SECRET.into()), ("OTHER".into(), "other-secret".into())].into();
        let runners = Runners::start(
            &sandbox,
            Path::new(env!("CARGO_BIN_EXE_beltline")),
            secrets,
            work.path(),
        )
        .unwrap();
        Self { sandbox, repo, runners, work, _server: server }
    }

    /// One job with these steps.
    async fn with_steps(steps: &str, files: &[(&str, &str)]) -> Self {
        Self::with_jobs(&format!("\n only:\n  runs-on: ubuntu-latest\n  steps:{steps}"), files)
            .await
    }

    fn dispatch(&self, name: &str) -> RunId {
        let inputs = BTreeMap::from([("name".into(), name.into())]);
        self.sandbox.world().dispatch(WRITER, self.repo, "test.yml", "main", &inputs).unwrap()
    }

    async fn until<T>(&self, run: RunId, look: impl FnMut(&World) -> Option<T>) -> T {
        let found = tokio::time::timeout(Duration::from_secs(60), self.sandbox.until(look)).await;
        found.unwrap_or_else(|_| {
            panic!("still waiting; the log so far:\n{}", log(&self.sandbox.world(), run))
        })
    }

    /// Waits for a line of the log that starts with `start`, and gives the rest of it.
    async fn line(&self, run: RunId, start: &str) -> String {
        self.until(run, |world| {
            log(world, run).lines().find_map(|line| line.strip_prefix(start).map(String::from))
        })
        .await
    }

    async fn end(&self, run: RunId) -> (Conclusion, String) {
        self.until(run, |world| Some((world.runs[&run].latest().conclusion?, log(world, run))))
            .await
    }
}

/// What the run's jobs printed, without the steps' headings.
fn log(world: &World, run: RunId) -> String {
    let lines = world.jobs.values().filter(|job| job.run == run).flat_map(|job| job.lines());
    lines
        .filter(|line| !line.starts_with("##[group]") && *line != "##[endgroup]")
        .collect::<Vec<_>>()
        .join("\n")
}

#[tokio::test]
async fn steps_hand_on_outputs_variables_and_paths_and_see_nothing_else_of_ours() {
    let steps = r#"
  - id: first
    run: |
      printf 'text<<END\none\ntwo=2\nEND\n' >> "$GITHUB_OUTPUT"
      echo "GREETING=hello" >> "$GITHUB_ENV"
      echo /added >> "$GITHUB_PATH"
      echo "All *good*" >> "$GITHUB_STEP_SUMMARY"
  - env: { TEXT: "${{ steps.first.outputs.text }}" }
    run: echo "$TEXT $GREETING ${{ inputs.name }} ${PATH%%:*} ${CARGO_MANIFEST_DIR-cleared} ${GITHUB_TOKEN-none}" >&2
  - uses: actions/setup-node@v4"#;
    let actions = Actions::with_steps(steps, &[]).await;
    let (conclusion, log) = actions.end(actions.dispatch("there")).await;
    insta::assert_snapshot!(log, @r"
    one
    two=2 hello there /added cleared none
    Skipped: the sandbox cannot fetch actions/setup-node@v4. This machine's tools are used.
    ");
    assert_eq!(conclusion, Conclusion::Success);
    assert_eq!(actions.sandbox.world().jobs.values().next().unwrap().summary, "All *good*\n");
}

#[tokio::test]
async fn a_failure_skips_what_follows_unless_that_asks_to_run() {
    let jobs = "
 build:
  runs-on: ubuntu-latest
  outputs: { tolerated: '${{ steps.flaky.outcome }}' }
  steps:
  - { id: flaky, run: exit 1, continue-on-error: true }
  - run: exit 3
  - run: echo skipped step
  - { if: failure(), run: echo cleaning up }
 deploy: { needs: build, runs-on: ubuntu-latest, steps: [{ run: echo skipped job }] }
 alert:
  needs: [build, deploy]
  if: failure()
  runs-on: ubuntu-latest
  steps: [{ run: 'echo ${{ needs.build.result }} ${{ needs.deploy.result }} ${{ needs.build.outputs.tolerated }}' }]";
    let actions = Actions::with_jobs(jobs, &[]).await;
    let (conclusion, log) = actions.end(actions.dispatch("")).await;
    insta::assert_snapshot!(log, @r"
    ##[error]Process completed with exit code 1.
    ##[error]Process completed with exit code 3.
    cleaning up
    failure skipped failure
    ");
    assert_eq!(conclusion, Conclusion::Failure);
}

const CALLED: &str = r#"
on: { workflow_call: { inputs: { who: { type: string } }, secrets: { PASSED: } } }
jobs:
  inner:
    runs-on: ubuntu-latest
    permissions: { issues: read }
    steps: [{ run: 'echo "${{ inputs.who }} ${{ secrets.PASSED }} [${{ secrets.OTHER }}] ${{ github.token }}"' }]"#;

#[tokio::test]
async fn a_called_workflow_gets_only_the_secrets_passed_to_it_and_the_log_masks_them() {
    let jobs = "
 outer:
  uses: ./.github/workflows/called.yml
  permissions: read-all
  with: { who: '${{ inputs.name }}' }
  secrets: { PASSED: '${{ secrets.KEY }}' }";
    let actions = Actions::with_jobs(jobs, &[(".github/workflows/called.yml", CALLED)]).await;
    assert_eq!(
        actions.end(actions.dispatch("me")).await,
        (Conclusion::Success, "me ***\n*** [] ***".into())
    );
    let world = actions.sandbox.world();
    assert!(
        world
            .jobs
            .values()
            .all(|job| job.name == "outer / inner" && !job.log.contains("secret-line"))
    );
}

#[tokio::test]
async fn a_call_that_github_would_refuse_runs_nothing() {
    for (extra, cause) in [
        ("secrets: { UNKNOWN: x }", "UNKNOWN is not defined"),
        ("with: { unknown: x }", "unknown is not defined"),
        ("permissions: {}", "requesting 'issues'"),
    ] {
        let jobs = format!("\n outer: {{ uses: ./.github/workflows/called.yml, {extra} }}");
        let actions = Actions::with_jobs(&jobs, &[(".github/workflows/called.yml", CALLED)]).await;
        let (conclusion, log) = actions.end(actions.dispatch("")).await;
        assert!(conclusion != Conclusion::Success && log.contains(cause), "{log}");
    }
}

#[tokio::test]
async fn a_job_checks_out_uses_a_local_action_and_uploads_an_artifact() {
    let action = r#"
inputs: { file: { default: made.txt } }
outputs: { folder: { value: "${{ steps.make.outputs.folder }}" } }
runs:
  using: composite
  steps:
  - id: make
    shell: bash
    run: mkdir -p out/deep && touch "out/deep/${{ inputs.file }}" out/.hidden && echo folder=out >> "$GITHUB_OUTPUT""#;
    let steps = "
  - { uses: actions/checkout@v6, with: { persist-credentials: false } }
  - run: if grep -i authorization .git/config; then exit 1; fi
  - { id: local, uses: ./make }
  - { uses: actions/upload-artifact@v6, with: { name: made, path: '${{ steps.local.outputs.folder }}/' } }";
    let actions = Actions::with_steps(steps, &[("make/action.yml", action)]).await;
    let (conclusion, log) = actions.end(actions.dispatch("")).await;
    assert_eq!(conclusion, Conclusion::Success, "{log}");
    let artifact = actions.sandbox.world().artifacts.values().next().unwrap().clone();
    let mut zip = zip::ZipArchive::new(Cursor::new(artifact.zip)).unwrap();
    assert_eq!((artifact.name.as_str(), zip.len()), ("made", 1));
    assert!(zip.by_name("deep/made.txt").is_ok());
}

#[tokio::test]
async fn in_a_concurrency_group_a_newcomer_cancels_the_one_waiting_but_not_the_one_running() {
    let jobs = "
 only:
  runs-on: ubuntu-latest
  concurrency: one-at-a-time
  steps: [{ run: 'echo started; until [ -e ${{ inputs.name }} ]; do sleep 0.02; done' }]";
    let actions = Actions::with_jobs(jobs, &[]).await;
    let signal = actions.work.path().join("go");
    let [first, second, third] = [(); 3].map(|()| actions.dispatch(signal.to_str().unwrap()));
    actions.line(first, "started").await;
    assert_eq!(actions.end(second).await, (Conclusion::Cancelled, String::new()));
    assert_eq!(actions.sandbox.world().runs[&third].latest().status, RunStatus::Queued);
    std::fs::write(signal, "").unwrap();
    assert_eq!([actions.end(first).await.0, actions.end(third).await.0], [Conclusion::Success; 2]);
}

const HANGS: &str = "
  - run: sleep 600 & echo child $!; wait
  - run: echo skipped
  - { if: always(), run: 'echo after ${{ job.status }}' }";

/// Waits until the process is gone, or dead and not yet reaped.
async fn assert_ends(process: &str) {
    let alive = || {
        std::fs::read_to_string(format!("/proc/{process}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z"))
    };
    let ends = async {
        while alive() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(10), ends).await.expect("the job's process ends");
}

#[tokio::test]
async fn cancelling_ends_the_steps_processes_and_still_runs_always_steps() {
    let actions = Actions::with_steps(HANGS, &[]).await;
    let run = actions.dispatch("");
    let child = actions.line(run, "child ").await;
    actions.sandbox.world().cancel_run(WRITER, run).unwrap();
    let log = format!("child {child}\n##[error]The operation was canceled.\nafter cancelled");
    assert_eq!(actions.end(run).await, (Conclusion::Cancelled, log));
    assert_ends(&child).await;
}

#[tokio::test]
async fn a_job_past_its_time_limit_is_cancelled() {
    let actions = Actions::with_steps(&format!("{HANGS}\n  timeout-minutes: 0.005"), &[]).await;
    let (conclusion, log) = actions.end(actions.dispatch("")).await;
    assert_eq!(conclusion, Conclusion::Cancelled);
    assert!(
        log.contains("exceeded the maximum execution time") && log.ends_with("after cancelled"),
        "{log}"
    );
}

#[tokio::test]
async fn stopped_runners_leave_no_process_file_or_open_run_even_of_a_step_that_resists() {
    let actions =
        Actions::with_steps("\n  - run: trap '' INT; set -m; sleep 600 & echo child $!; wait", &[])
            .await;
    let run = actions.dispatch("");
    let child = actions.line(run, "child ").await;
    actions.runners.stop().await;
    assert_ends(&child).await;
    assert_eq!(actions.work.path().read_dir().unwrap().count(), 0);
    assert_eq!(actions.sandbox.world().runs[&run].latest().conclusion, Some(Conclusion::Cancelled));
}

#[tokio::test]
async fn the_shipped_workflows_treat_a_run_with_no_order_as_a_request() {
    let shipped = templates::workflows("acme/fork@v1", &[]);
    let shipped: Vec<_> =
        shipped.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let actions = Actions::with_steps(" [{ run: exit 1 }]", &shipped).await;
    let inputs = [("issue".into(), "12".into()), ("station".into(), "In Progress".into())].into();
    let run = actions
        .sandbox
        .world()
        .dispatch(WRITER, actions.repo, "beltline.yml", "main", &inputs)
        .unwrap();
    let (conclusion, log) = actions.end(run).await;
    assert_eq!(conclusion, Conclusion::Success, "{log}");
    let world = actions.sandbox.world();
    assert_eq!(world.runs[&run].title, "#12 In Progress (request)");
    assert!(world.jobs.values().all(|job| job.summary.contains("request")));
    assert!(world.artifacts.is_empty());
}
