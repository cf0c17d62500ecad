//! A job's first act: it works only if the first open record for its seat names its run and attempt.
//! That is what keeps one record from being worked on, and paid for, twice.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep};

use super::failure::Failure;
use super::job::Job;
use crate::card::{Attempt, CommentId, Fault, Kind, Marker, Order, State};
use crate::github::{self, IssueComment, IssueReader};

/// With these, a whole wait takes 25 of the 1,000 requests that a repository's jobs share in an hour.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(180);
/// A comment may show later than one that was written after it.
const READ_LAG: SignedDuration = SignedDuration::from_mins(5);

const REQUEST: &str = "### This run is a request\n\nA person started it, so it does no work. The App takes it as \
    that person's `/beltline retry` and starts a run of its own.";

/// Sets the step's output `work`.
pub async fn gate(job: &Job) -> Result<()> {
    job.mark_start()?;
    if job.is_request()? {
        job.summarise(REQUEST)?;
        return job.set_output("work", false);
    }
    let order = match job.order() {
        Ok(order) => order,
        Err(error) => {
            job.hand_in(
                Failure::new(Fault::Workflow, format!("No worker started: {error:#}.")).into(),
            )?;
            job.set_output("work", false)?;
            return Err(error);
        }
    };
    let claim = Claim::new(&order, job.attempt()?)?;
    let admitted = claim.wait(&job.issue(&order)?).await;
    job.set_output("work", admitted.is_ok())?;
    admitted.or_else(|why| {
        job.hand_in(Failure::new(Fault::Unclaimed, format!("No worker started: {why}.")).into())
    })
}

/// What a record must say for this run to work.
pub struct Claim {
    app: u64,
    record: CommentId,
    run: Attempt,
}

enum Standing {
    Admitted,
    Waiting(String),
    Refused(String),
}

impl Claim {
    pub fn new(order: &Order, run: Attempt) -> Result<Self> {
        let record = order.record.parse().context("the order's `record` is not a comment's id")?;
        Ok(Self { app: order.app, record: CommentId(record), run })
    }

    /// Returns once the run may work, or says why it may not.
    pub async fn wait(&self, issue: &IssueReader) -> Result<(), String> {
        let (deadline, mut pause, mut since) = (Instant::now() + PATIENCE, FIRST_PAUSE, None);
        loop {
            let standing = match issue.comments(since).await {
                Ok(comments) => {
                    since = self.unsettled_from(&comments).or(since);
                    self.standing(&comments)
                }
                Err(error @ (github::Error::Unclear(_) | github::Error::Limited { .. })) => {
                    Standing::Waiting(error.to_string())
                }
                Err(error) => {
                    Standing::Refused(format!("the card's comments cannot be read ({error})"))
                }
            };
            match standing {
                Standing::Admitted => return Ok(()),
                Standing::Refused(why) => return Err(why),
                Standing::Waiting(why) if Instant::now() + pause > deadline => {
                    return Err(format!("after three minutes, {why}"));
                }
                Standing::Waiting(_) => sleep(pause).await,
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn standing(&self, comments: &[IssueComment]) -> Standing {
        let Some(own) = comments.iter().find(|comment| comment.id == self.record) else {
            return Standing::Waiting("its record is not on the card".into());
        };
        let Some(own) = self.job_record(own) else {
            return Standing::Refused(
                "its order names a comment that is not a record that this action can read".into(),
            );
        };
        let mut earlier = comments
            .iter()
            .filter(|comment| comment.id < self.record)
            .filter_map(|c| self.job_record(c));
        match own.run {
            _ if own.state != State::Open => Standing::Refused("its record is closed".into()),
            Some(run) if run != self.run => {
                Standing::Refused(format!("its record belongs to run {}", run.id))
            }
            None => {
                Standing::Waiting("its record names no run; check that the App is running".into())
            }
            _ if earlier.any(|other| other.state == State::Open && other.same_seat(&own)) => {
                Standing::Waiting("an earlier record for the same station is still open".into())
            }
            _ => Standing::Admitted,
        }
    }

    fn job_record(&self, comment: &IssueComment) -> Option<Marker> {
        let marker = comment.is_by_bot(self.app).then(|| Marker::read(&comment.body))??.ok()?;
        matches!(marker.kind, Kind::Job | Kind::Trial).then_some(marker)
    }

    /// A closed record never opens again, so the next read can skip the pages before the first open one.
    fn unsettled_from(&self, comments: &[IssueComment]) -> Option<Timestamp> {
        let is_open = |comment: &&IssueComment| {
            self.job_record(comment).is_some_and(|record| record.state == State::Open)
        };
        comments.iter().find(is_open).or(comments.last())?.created_at.checked_sub(READ_LAG).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering};

    use bytes::Bytes;
    use http_body_util::Full;

    use super::*;
    use crate::clock::Clock;
    use crate::github::{Client, Endpoint};

    #[tokio::test(start_paused = true)]
    async fn a_record_that_never_shows_is_given_up_on_in_three_minutes_and_25_requests() {
        let requests = Arc::new(AtomicU32::new(0));
        let counter = requests.clone();
        let no_comments = tower::service_fn(move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready(Ok::<_, Infallible>(http::Response::new(Full::new(Bytes::from(
                "[]",
            )))))
        });
        let endpoint = Endpoint::through(no_comments, "http://localhost", None);
        let client =
            Client::with_token(endpoint, "token", Clock::starting_at(Timestamp::UNIX_EPOCH));
        let claim = Claim { app: 1, record: CommentId(2), run: Attempt { id: 3, attempt: 1 } };

        let start = Instant::now();
        let why = claim.wait(&IssueReader::new(client, "sandbox/app", 1)).await.unwrap_err();
        assert!(why.contains("its record is not on the card"));
        assert!((170..=180).contains(&start.elapsed().as_secs()));
        assert!(requests.load(Ordering::Relaxed) <= 25);
    }
}
