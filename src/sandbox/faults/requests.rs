//! What befalls one API request: it is refused, answered wrongly, left hanging or carried out late.

use std::future::pending;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::{Method, StatusCode};

use super::replica::Question;
use super::{Dice, answers, fires};
use crate::sandbox::limits::SECONDARY;
use crate::sandbox::world::{Caller, Error, Result};
use crate::sandbox::{MOST_BODY_BYTES, Sandbox, graphql};

/// The API's handlers, with the faults in front of them.
pub(in crate::sandbox) struct Unreliable<'s> {
    pub sandbox: &'s Sandbox,
    pub next: Next,
}

/// When a write is made.
enum Made {
    Never,
    Now,
    After(Duration),
}

/// What the writer is told.
enum Told {
    Truth,
    This(Response),
    Nothing,
}

impl Unreliable<'_> {
    pub async fn run(self, request: Request) -> Response {
        match request.extensions().get().copied() {
            Some(caller @ (Caller::App | Caller::Installation(_) | Caller::Job(_)))
                if self.sandbox.world().dice.is_on =>
            {
                // Boxed, so that the usual request does not carry the room for it.
                Box::pin(self.run_with_faults(caller, request)).await.into_response()
            }
            _ => self.next.run(request).await,
        }
    }

    async fn run_with_faults(self, caller: Caller, request: Request) -> Result<Response> {
        // All of the body is taken first, because a late write outlives its connection.
        let (head, body) = request.into_parts();
        let body = to_bytes(body, MOST_BODY_BYTES).await;
        let body = body.map_err(|error| Error::BadRequest(error.to_string()))?;
        let request = Request::from_parts(head, body);
        self.turn_away(caller)?;
        let writes = match request.uri().path() {
            "/graphql" => graphql::is_mutation(request.body()),
            _ => ![Method::GET, Method::HEAD].contains(request.method()),
        };
        if writes { Ok(self.write(request).await) } else { self.read(caller, request).await }
    }

    fn turn_away(&self, caller: Caller) -> Result<()> {
        let mut world = self.sandbox.world();
        if let Caller::Installation(token) = caller
            && fires!(world.dice, token_expires)
        {
            world.expire_token(token);
            return Err(Error::Unauthorized("Bad credentials".into()));
        }
        if fires!(world.dice, secondary_limit) {
            return Err(Error::forbidden(SECONDARY));
        }
        Ok(())
    }

    async fn read(self, caller: Caller, request: Request<Bytes>) -> Result<Response> {
        let Self { sandbox, next } = self;
        let (question, uri) = (Question::of(caller, &request), request.uri().clone());
        {
            let dice = &mut sandbox.world().dice;
            if fires!(*dice, read_refused) {
                return Ok(answers::server_error(&mut dice.rng));
            } else if let Some(stale) = dice.stale_answer(&question, sandbox.clock.now()) {
                return Ok(stale.map(Body::from));
            }
        }
        let (head, body) = next.run(request.map(Body::from)).await.into_parts();
        let body = to_bytes(body, usize::MAX).await;
        let body = body.map_err(|error| Error::Internal(error.to_string()))?;
        let mut answer = Response::from_parts(head, body);

        let dice = &mut sandbox.world().dice;
        dice.keep(question, &answer, sandbox.clock.now());
        if answer.status() == StatusCode::OK {
            match uri.path().split('/').collect::<Vec<_>>()[1..] {
                ["graphql"] if fires!(*dice, partial_data) => {
                    answers::edit(&mut answer, |body| answers::lose_part(body, &mut dice.rng));
                }
                ["graphql"]
                    if answers::tells_mergeable(answer.body())
                        && fires!(*dice, mergeable_unknown) =>
                {
                    answers::edit(&mut answer, answers::forget_merge_states);
                }
                ["repos", _, _, "pulls", _] if fires!(*dice, mergeable_unknown) => {
                    answers::edit(&mut answer, answers::forget_mergeable);
                }
                _ => {}
            }
        }
        Ok(answer.map(Body::from))
    }

    async fn write(self, request: Request<Bytes>) -> Response {
        let Self { sandbox, next } = self;
        let dispatches = request.uri().path().ends_with("/dispatches");
        let (made, told) = sandbox.world().dice.fate_of_write(dispatches);
        let writing = next.run(request.map(Body::from));
        let truth = match made {
            Made::Never => None,
            Made::Now => Some(writing.await),
            Made::After(delay) => {
                let due = tokio::time::sleep(delay);
                tokio::spawn(async move {
                    due.await;
                    writing.await
                });
                None
            }
        };
        match (told, truth) {
            (Told::This(answer), _) => answer,
            (Told::Truth, Some(truth))
                if dispatches
                    && truth.status() == StatusCode::OK
                    && fires!(sandbox.world().dice, dispatch_answers_204) =>
            {
                StatusCode::NO_CONTENT.into_response()
            }
            (Told::Truth, Some(truth)) => truth,
            _ => pending().await,
        }
    }
}

impl Dice {
    fn fate_of_write(&mut self, dispatches: bool) -> (Made, Told) {
        if dispatches && fires!(*self, dispatch_answers_422) {
            let refusal = Error::invalid("Workflow does not have 'workflow_dispatch' trigger");
            (Made::Never, Told::This(refusal.into_response()))
        } else if fires!(*self, write_refused) {
            (Made::Never, Told::This(answers::server_error(&mut self.rng)))
        } else if fires!(*self, write_answers_502) {
            (Made::Now, Told::This(answers::bad_gateway()))
        } else if fires!(*self, write_hangs) {
            (Made::Now, Told::Nothing)
        } else if fires!(*self, late_write_answers_502) {
            (Made::After(self.some_lag()), Told::This(answers::bad_gateway()))
        } else if fires!(*self, late_write_hangs) {
            (Made::After(self.some_lag()), Told::Nothing)
        } else {
            (Made::Now, Told::Truth)
        }
    }
}
