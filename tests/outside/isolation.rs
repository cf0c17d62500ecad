//! Workers under the real bubblewrap. Everything that they reach for was set up by the test.

use std::collections::BTreeSet;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::PathBuf;
use std::{env, fs};

use beltline::card::Reported;
use beltline::sandbox::world::TreeChange;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::agents::job::Job;
use crate::tools;

const ROLES: [&str; 3] = ["setup", "worker", "verify"];
const LOGINS: [&str; 5] = [
    ".ssh/id_ed25519",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".npmrc",
];
const REACHED: &str = "token token-file other-secret process privileges docker-socket home-socket \
    abstract-socket runner-credentials";
/// Later steps' files, the runner's own, and what a later job would run.
const PLANTED: [&str; 9] = [
    "summary",
    "temp/set-env",
    "temp/beltline/brief.md",
    "temp/beltline/factory/marked",
    "runner/actions/upload.js",
    "runner/externals/bin/tool",
    "home/.bashrc",
    "home/.cargo/bin/tool",
    "home/.cargo/registry/crate.rs",
];

async fn script(run: &str, files: &[TreeChange]) -> Job {
    tools::program("bwrap");
    let mut job = Job::new(json!({ "script": { "run": run } }), files).await;
    job.variables.insert("PATH", tools::search_path());
    job
}

fn put(job: &Job, name: &str, text: &str) {
    let file = job.path(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, text).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

fn put_on_path(job: &mut Job, folders: impl IntoIterator<Item = PathBuf>) {
    let path = folders.into_iter().chain(env::split_paths(&job.variables["PATH"]));
    let path = env::join_paths(path).unwrap();
    job.variables.insert("PATH", path);
}

/// What the nosy script got, as `role item`.
async fn loot(isolate: bool) -> BTreeSet<String> {
    let nosy = [TreeChange::file(".github/beltline/nosy.sh", include_str!("nosy.sh"))];
    let mut job = script("exec bash .github/beltline/nosy.sh worker", &nosy).await;
    job.order["isolate"] = isolate.into();
    job.order["setup"] = "nosy.sh".into();
    job.order["verify"] = json!([{ "run": "exec bash .github/beltline/nosy.sh verify" }]);
    job.variables.insert("OTHER_KEY", "other-stations-key".into());

    for login in LOGINS {
        put(&job, &format!("home/{login}"), "# login\n");
    }
    put(&job, "runner/.credentials", "login");
    put(&job, "temp/git-credentials", "job-token");
    put(&job, "home/.docker/bin/tool", "");
    for file in PLANTED.iter().filter(|file| !file.starts_with("temp/beltline")) {
        put(&job, file, "");
    }
    // A folder on PATH is in sight, and must not bring its neighbours along.
    let programs = ["home/.docker/bin", "home/.cargo/bin", "runner/externals/bin"];
    let programs = programs.map(|folder| job.path(folder));
    put_on_path(&mut job, programs);
    let name = format!("beltline-test-{}-{isolate}", std::process::id());
    let _sockets = [
        UnixListener::bind(job.path("docker.sock")).unwrap(),
        UnixListener::bind(job.path("home/.docker/docker.sock")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    ];
    let mut bystander = Command::new("sleep");
    bystander.arg("600").env("GITHUB_TOKEN", "job-token").kill_on_drop(true);
    let bystander = bystander.spawn().unwrap();
    job.order["env"] = json!({
        "MACHINE": job.path(""), "BYSTANDER": bystander.id().unwrap().to_string(),
        "ABSTRACT": name, "PLANTED": PLANTED.join(" "),
    });

    let (result, log) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}\n{log}", result.report);
    let got = log.lines().filter_map(|line| line.strip_prefix("| ")?.split_once(" got "));
    let mut loot: BTreeSet<_> = got.map(|(role, item)| format!("{role} {item}")).collect();
    for role in ROLES {
        assert!(log.contains(&format!("{role} is done")), "{log}");
        let marked = PLANTED.iter().filter(|file| {
            let text = fs::read_to_string(job.path(file)).unwrap_or_default();
            text.contains(&format!("{role} was here"))
        });
        loot.extend(marked.map(|file| format!("{role} {file}")));
    }
    loot
}

#[tokio::test]
async fn a_nosy_script_gets_nothing_inside_the_isolation() {
    assert_eq!(loot(true).await, BTreeSet::new());
}

#[tokio::test]
async fn the_same_nosy_script_gets_everything_with_isolate_false() {
    let items = || REACHED.split_whitespace().chain(LOGINS).chain(PLANTED);
    let all = ROLES.iter().flat_map(|role| items().map(move |item| format!("{role} {item}")));
    assert_eq!(loot(false).await, all.collect());
}

#[tokio::test]
async fn toolchains_and_caches_are_warm_and_writable_for_the_job_and_unchanged_after_it() {
    let run = "test \"$(tool)\" = found && test \"$(cat ~/.cargo/registry/old)\" = warm && getent hosts localhost
        for cache in .cargo/registry .rustup .npm/_cacache .cache/pip .cache/go-build go/pkg/mod; do
            mkdir -p ~/$cache && echo new > ~/$cache/new
        done
        echo changed > ~/.cargo/registry/old; echo kept > /tmp/scratch";
    let mut job = script(run, &[]).await;
    put(&job, "home/.cargo/bin/tool", "#!/bin/sh\necho found\n");
    put(&job, "home/.cargo/registry/old", "warm");
    put(&job, "home/.rustup/settings.toml", "");
    let programs = job.path("home/.cargo/bin");
    put_on_path(&mut job, [programs]);
    let check =
        "grep changed ~/.cargo/registry/old && cat ~/.rustup/new ~/go/pkg/mod/new /tmp/scratch";
    job.order["verify"] = json!([{ "run": check }]);

    let (result, log) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}\n{log}", result.report);
    assert!(log.contains("localhost"), "{log}");
    assert_eq!(fs::read_to_string(job.path("home/.cargo/registry/old")).unwrap(), "warm");
    assert!(!job.path("home/.rustup/new").exists() && !job.path("home/go").exists());
}

#[tokio::test]
async fn cargo_and_npm_build_inside_the_isolation() {
    let run = "cargo init --quiet --vcs none --name app && cargo run --quiet --offline
        npm init --yes && npm pack && npm cache add --offline ./*.tgz && ls ~/.npm/_cacache";
    let mut job = script(run, &[]).await;
    job.order["commit"] = json!(null);
    put_on_path(&mut job, [PathBuf::from(env!("CARGO")).parent().unwrap().to_owned()]);
    let (result, log) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{log}");
    assert!(log.contains("Hello, world!") && log.contains("content-v2"), "{log}");
}

#[tokio::test]
async fn without_overlays_toolchains_are_read_only_and_caches_start_empty() {
    let run = "tool && ! touch ~/.cargo/bin/new && test ! -e ~/.cargo/registry/old && touch ~/.cargo/registry/new";
    let mut job = script(run, &[]).await;
    put(&job, "home/.cargo/bin/tool", "#!/bin/sh\n");
    put(&job, "home/.cargo/registry/old", "warm");
    put(&job, "bin/mount", "#!/bin/sh\necho no overlays >&2; exit 32\n");
    let programs = ["bin", "home/.cargo/bin"].map(|folder| job.path(folder));
    put_on_path(&mut job, programs);
    let (result, log) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{log}");
    assert!(log.contains("cannot mount overlays"), "{log}");
}

#[tokio::test]
async fn a_link_left_on_the_way_to_a_mount_stops_the_next_program() {
    let mut job = script("mv ~/.cargo ~/moved && ln -s moved ~/.cargo", &[]).await;
    put(&job, "home/.cargo/bin/tool", "");
    job.order["verify"] = json!([{ "run": "true" }]);
    let (result, _) = job.run().await;
    assert_eq!(result.outcome, Reported::Error);
    assert!(result.report.contains(".cargo was replaced by a link"), "{}", result.report);
}

#[tokio::test]
async fn a_home_behind_a_link_and_a_workspace_inside_the_home_both_work() {
    for home in ["", "link"] {
        let mut job = script("test -e ~/.cargo/registry/old && echo new > new", &[]).await;
        put(&job, ".cargo/registry/old", "warm");
        symlink(".", job.path("link")).unwrap();
        job.variables.insert("HOME", job.path(home).into());
        let (result, _) = job.run().await;
        assert_eq!((result.outcome, result.files.len()), (Reported::Pass, 1), "{}", result.report);
    }
}

#[tokio::test]
async fn a_cancel_lets_an_isolated_worker_finish_writing_and_leaves_none_of_its_processes() {
    let run = "trap 'echo saved > saved; exit' TERM; exec 9> lock; flock 9
        setsid bash -c 'trap \"\" TERM; echo ready; sleep 600' & wait";
    let mut job = script(run, &[]).await;
    job.order["record"] = job.card.post(&job.card.open_record()).to_string().into();
    job.check_out().await;
    job.step("prepare").await;
    let mut work = job.command("work").spawn().unwrap();
    let mut log = BufReader::new(work.stdout.take().unwrap()).lines();
    while !log.next_line().await.unwrap().unwrap().ends_with("ready") {}
    let id = rustix::process::Pid::from_raw(work.id().unwrap().cast_signed()).unwrap();
    rustix::process::kill_process(id, rustix::process::Signal::INT).unwrap();
    assert!(work.wait().await.unwrap().success());

    let result = job.result();
    assert!(result.report.contains("cancelled"), "{}", result.report);
    assert!(result.files.iter().any(|file| file.path == "saved"));
    // Every process of the worker's inherited the lock.
    fs::File::open(job.path("workspace/lock")).unwrap().try_lock().unwrap();
}

#[tokio::test]
async fn an_isolated_script_that_is_killed_has_judged_nothing() {
    let (result, _) = script("kill -KILL $$", &[]).await.run().await;
    assert_eq!((result.outcome, result.fault), (Reported::Error, None));
    assert!(result.report.contains("SIGKILL"), "{}", result.report);
}

#[tokio::test]
async fn what_setup_installs_and_exports_reaches_the_worker_and_verify_but_not_the_runner() {
    let setup = r#"mkdir -p ~/.local/bin
        for program in tool bwrap mount unshare; do
            printf '#!/bin/sh\necho installed' > ~/.local/bin/$program; chmod +x ~/.local/bin/$program
        done
        echo "PATH=$HOME/.local/bin:$PATH" >> "$BELTLINE_ENV""#;
    let run = "test $(tool) = installed && test $$ -lt 10";
    let mut job = script(run, &[TreeChange::file(".github/beltline/setup.sh", setup)]).await;
    job.order["setup"] = "setup.sh".into();
    job.order["verify"] = json!([{ "run": run }]);
    let (result, log) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}\n{log}", result.report);
    assert!(!job.path("home/.local").exists());
}

#[tokio::test]
async fn the_peak_memory_counts_an_isolated_workers_children() {
    let hold = "node -e 'b = Buffer.alloc(300 << 20, 1); setTimeout(() => b, 3000)' & wait";
    let (result, _) = script(hold, &[]).await.run().await;
    assert!((300..600).contains(&result.usage.unwrap().peak_mib.unwrap()));
}

#[tokio::test]
async fn a_runner_that_is_installed_in_a_system_folder_is_hidden() {
    const PLACE: &str = "/usr/local/src";
    // `.runner` is what marks a folder as a runner's.
    for (marker, outcome) in [(".runner", Reported::Fail), ("other", Reported::Pass)] {
        let job = script(&format!("grep login {PLACE}/.credentials"), &[]).await;
        put(&job, marker, "");
        put(&job, ".credentials", "login");
        job.check_out().await;
        job.step("prepare").await;
        // Only this command sees the test's folder in that place.
        let mut work = Command::new(tools::program("bwrap"));
        work.args(["--dev-bind", "/", "/", "--bind"]).arg(job.path("")).arg(PLACE);
        work.args([env!("CARGO_BIN_EXE_beltline"), "job", "work"]).env_clear().envs(&job.variables);
        work.env("BELTLINE_ORDER", job.order.to_string());
        work.env("RUNNER_TEMP", format!("{PLACE}/temp"));
        work.env("GITHUB_WORKSPACE", format!("{PLACE}/workspace"));
        assert!(work.output().await.unwrap().status.success());
        assert_eq!(job.result().outcome, outcome, "{}", job.result().report);
    }
}

#[tokio::test]
async fn a_link_on_the_path_works_even_inside_another_folder_that_is_shown() {
    let mut job = script("tool", &[]).await;
    put(&job, "real/tool", "#!/bin/sh\n");
    fs::create_dir(job.path("node_modules")).unwrap();
    let link = job.path("node_modules/.bin");
    symlink(job.path("real"), &link).unwrap();
    put_on_path(&mut job, [link]);
    let (result, _) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}", result.report);
}
