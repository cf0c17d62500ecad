//! Which runs may work.

use std::time::Duration;

use beltline::card::{Attempt, Fault, Marker, State};
use beltline::sandbox::world::{CommentId, WRITER};
use tokio::time::timeout;

use super::{Job, assert_error};

impl Job {
    fn order_for(&mut self, marker: &Marker) -> CommentId {
        let record = self.card.post(marker);
        self.order["record"] = record.to_string().into();
        record
    }

    fn rewrite(&self, record: CommentId, marker: &Marker) {
        self.card.sandbox.world().edit_comment(self.card.app, record, &marker.write()).unwrap();
    }
}

#[tokio::test]
async fn a_run_with_no_order_and_a_rerun_are_requests() {
    for (name, value) in [("BELTLINE_ORDER", ""), ("GITHUB_RUN_ATTEMPT", "2")] {
        let mut job = Job::script("true").await;
        job.order_for(&job.card.open_record());
        job.variables.insert(name, value.into());
        job.step("gate").await;
        assert_eq!(job.read("output"), "work=false\n");
        assert!(job.read("summary").contains("This run is a request"));
        assert!(!job.path("temp/beltline/result").exists());
    }
}

#[tokio::test]
async fn a_record_that_is_closed_or_names_another_run_stops_the_job() {
    for why in ["is closed", "belongs to run 7"] {
        let mut job = Job::script("true").await;
        job.order_for(&match why {
            "is closed" => Marker { state: State::Closed, ..job.card.open_record() },
            _ => Marker { run: Some(Attempt { id: 7, attempt: 1 }), ..job.card.open_record() },
        });
        job.step("gate").await;
        assert_eq!(job.read("output"), "work=false\n");
        assert_error(&job.result(), Some(Fault::Unclaimed), why);
    }
}

#[tokio::test]
async fn a_marker_that_a_person_wrote_admits_nothing_and_holds_nothing_up() {
    let mut job = Job::script("true").await;
    let body = job.card.open_record().write();
    let copy = job.card.sandbox.world().add_comment(WRITER, job.card.issue, &body).unwrap();
    job.order["record"] = copy.to_string().into();
    job.step("gate").await;
    assert_error(&job.result(), Some(Fault::Unclaimed), "not a record");

    job.card.post(&Marker { seat: "another".into(), ..job.card.open_record() });
    job.order_for(&job.card.open_record());
    job.step("gate").await;
    assert_eq!(job.read("output"), "work=false\nwork=true\n");
}

#[tokio::test]
async fn the_job_waits_until_its_record_is_bound_and_first() {
    for behind in [false, true] {
        let mut job = Job::script("true").await;
        let open = job.card.open_record();
        let (obstacle, cleared) = if behind {
            let earlier = job.card.post(&open);
            job.order_for(&open);
            (earlier, Marker { state: State::Closed, ..open })
        } else {
            (job.order_for(&Marker { run: None, ..open.clone() }), open)
        };
        let mut gate = job.command("gate").spawn().unwrap();
        assert!(timeout(Duration::from_millis(500), gate.wait()).await.is_err(), "it did not wait");
        job.rewrite(obstacle, &cleared);
        assert!(gate.wait().await.unwrap().success());
        assert_eq!(job.read("output"), "work=true\n");
    }
}

#[tokio::test]
async fn an_order_that_cannot_be_read_says_what_to_do() {
    for (order, remedy) in
        [(r#"{"v":2,"new":1}"#, "update the action"), ("{oops", "leave `order` empty")]
    {
        let mut job = Job::script("true").await;
        job.variables.insert("BELTLINE_ORDER", order.into());
        assert!(!job.command("gate").output().await.unwrap().status.success());
        assert_eq!(job.read("output"), "work=false\n");
        assert_error(&job.result(), Some(Fault::Workflow), remedy);
    }
}
