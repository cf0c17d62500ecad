//! How long the runner's own steps take on a repository of 10,000 files: all of a job but the clone
//! and the worker, which here changes one file. Run with `cargo bench --bench overhead`.

#[expect(dead_code, reason = "the stories use the rest")]
#[path = "../tests/stories/runner/job.rs"]
mod job;

use std::time::{Duration, Instant};

use beltline::card::Reported;
use beltline::sandbox::world::TreeChange;
use serde_json::json;

use self::job::Job;

const FILES: usize = 10_000;
const ROUNDS: usize = 7;
const STEPS: [&str; 3] = ["gate", "prepare", "work"];

#[tokio::main]
async fn main() {
    let file =
        |n| TreeChange::file(&format!("src/{}/{n}.txt", n / 50), format!("line {n}\n").repeat(200));
    let worker = json!({ "script": { "run": "echo more >> src/0/0.txt" } });
    let mut job = Job::new(worker, &Vec::from_iter((0..FILES).map(file))).await;
    job.order["record"] = job.card.post(&job.card.open_record()).to_string().into();

    println!("{FILES} files; milliseconds, the median of {ROUNDS} jobs, each on a new clone");
    println!("{:<14}{:>8}{:>8}{:>8}{:>8}", "", STEPS[0], STEPS[1], STEPS[2], "total");
    // Isolation comes last, since it needs bubblewrap.
    for (name, isolate) in [("not isolated", false), ("isolated", true)] {
        job.order["isolate"] = isolate.into();
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push(round(&job).await);
        }
        rounds.sort_by_key(|times| times.iter().sum::<Duration>());
        let median = &rounds[ROUNDS / 2];
        let times = median.iter().copied().chain([median.iter().sum()]);
        println!(
            "{name:<14}{}",
            String::from_iter(times.map(|it| format!("{:>8}", it.as_millis())))
        );
    }
}

async fn round(job: &Job) -> Vec<Duration> {
    job.check_out().await;
    let mut times = Vec::new();
    for step in STEPS {
        let start = Instant::now();
        job.step(step).await;
        times.push(start.elapsed());
    }
    let result = job.result();
    assert_eq!((result.outcome, result.files.len()), (Reported::Pass, 1), "{}", result.report);
    for folder in ["workspace", "temp"] {
        std::fs::remove_dir_all(job.path(folder)).unwrap();
    }
    times
}
