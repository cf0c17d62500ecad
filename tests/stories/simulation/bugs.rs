//! Bugs planted around the App, in its wire and in its jobs, to show that each checker can fire.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode};

use super::stage::Stage;
use super::transport::{is_move, send, text};
use super::{play, promises};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    /// Every dispatch is sent twice, and jobs skip the gate.
    NoGate,
    /// Every comment is posted twice.
    Stutter,
    /// The App finds no run's artifact.
    LostArtifacts,
    /// The App reads budgets ten times those of the factory file.
    LooseBudgets,
    /// Every move is sent again two minutes later.
    RepeatedMoves,
    /// Moves fail for ever.
    FailingMoves,
    /// The App takes the outsider for the writer.
    MistakenIdentity,
}

/// Passes one request of the App's to the sandbox, through the stage's bug if it has one.
pub async fn exchange(stage: &Stage, request: Request<Bytes>) -> Response<Bytes> {
    let router = stage.router.clone();
    let posts_to = |end| request.method() == "POST" && request.uri().path().ends_with(end);
    let mut swaps: &[(&str, &str)] = &[];
    match stage.bug {
        Some(Bug::NoGate) if posts_to("/dispatches") => {
            drop(send(router.clone(), request.clone()).await)
        }
        Some(Bug::Stutter) if posts_to("/comments") => {
            drop(send(router.clone(), request.clone()).await)
        }
        Some(Bug::LostArtifacts) => swaps = &[("\"beltline-result-1\"", "\"other\"")],
        Some(Bug::LooseBudgets) => {
            swaps = &[(", runs-per-", "0, runs-per-"), ("max-runs: ", "max-runs: 1")]
        }
        Some(Bug::MistakenIdentity) => swaps = &[("\"outsider\"", "\"writer\"")],
        Some(Bug::RepeatedMoves) if is_move(&request) => {
            let again = send(router.clone(), request.clone());
            tokio::spawn(async {
                tokio::time::sleep(Duration::from_mins(2)).await;
                again.await
            });
        }
        Some(Bug::FailingMoves) if is_move(&request) => {
            return Response::builder().status(StatusCode::BAD_GATEWAY).body(Bytes::new()).unwrap();
        }
        _ => {}
    }
    let swap = |body: Bytes, (from, to): &(&str, &str)| {
        if text(&body).contains(from) { text(&body).replace(from, to).into() } else { body }
    };
    send(router, request).await.map(|body| swaps.iter().fold(body, swap))
}

fn is_caught(bug: Bug, promise: &str) -> bool {
    (0..20).any(|seed| play(seed, Some(bug)).breaches.iter().any(|it| it.promise == promise))
}

#[test]
fn a_second_worker_is_caught() {
    assert!(is_caught(Bug::NoGate, promises::ONE_WORKER));
}

#[test]
fn a_verdict_written_twice_is_caught() {
    assert!(is_caught(Bug::Stutter, promises::NEVER_TWICE));
}

#[test]
fn a_lost_result_is_caught() {
    assert!(is_caught(Bug::LostArtifacts, promises::NEVER_LOST));
}

#[test]
fn a_start_past_a_bound_is_caught() {
    assert!(is_caught(Bug::LooseBudgets, promises::BOUNDED));
}

#[test]
fn a_stale_move_is_caught() {
    assert!(is_caught(Bug::RepeatedMoves, promises::MOVES_STAND));
}

#[test]
fn a_board_that_never_settles_is_caught() {
    assert!(is_caught(Bug::FailingMoves, promises::CONVERGES));
}

#[test]
fn an_outsider_who_is_obeyed_is_caught() {
    assert!(is_caught(Bug::MistakenIdentity, promises::WRITERS_ONLY));
}
