//! The worker stops in time for the job to hand in its result, however slow the earlier steps were.

use std::fs::File;
use std::time::{Duration, SystemTime};

use beltline::card::{Fault, RunResult};

use super::{Job, assert_error, paths};

/// An hour's work in a job of 70 minutes, of which `spent` seconds went before the Work step.
async fn after(spent: u64) -> RunResult {
    let mut job = Job::script("touch half; sleep 120").await;
    (job.order["minutes"], job.order["seconds"]) = (70.into(), 3600.into());
    job.order["record"] = job.card.post(&job.card.open_record()).to_string().into();
    job.step("gate").await;
    job.check_out().await;
    job.step("prepare").await;
    let mark = File::options().write(true).open(job.path("temp/beltline/started")).unwrap();
    mark.set_modified(SystemTime::now() - Duration::from_secs(spent)).unwrap();
    job.step("work").await;
    job.result()
}

#[tokio::test]
async fn the_worker_is_stopped_three_minutes_before_the_jobs_limit() {
    let result = after(67 * 60 - 8).await;
    assert_error(&result, Some(Fault::Timeout), "earlier steps used time");
    assert_eq!(paths(&result), ["half"]);
}

#[tokio::test]
async fn no_worker_starts_in_the_jobs_last_three_minutes() {
    assert_error(&after(67 * 60).await, Some(Fault::Timeout), "No worker started");
}
