//! Stale reads. The answers of the last `lag` are kept, and any one of them may be given again.

use std::collections::VecDeque;

use bytes::Bytes;
use http::header::{ACCEPT, IF_NONE_MATCH};
use http::{HeaderValue, Request, Response, Uri};
use jiff::Timestamp;

use super::{Dice, fires};
use crate::sandbox::world::Caller;

const MOST_KEPT: usize = 4_096;

/// All that an answer depends on, beside the world.
#[derive(PartialEq)]
pub(super) struct Question {
    caller: Caller,
    uri: Uri,
    headers: [Option<HeaderValue>; 2],
    body: Bytes,
}

impl Question {
    pub(super) fn of(caller: Caller, request: &Request<Bytes>) -> Self {
        let headers = [ACCEPT, IF_NONE_MATCH].map(|name| request.headers().get(name).cloned());
        Self { caller, uri: request.uri().clone(), headers, body: request.body().clone() }
    }
}

struct Kept {
    question: Question,
    answer: Response<Bytes>,
    until: Timestamp,
}

#[derive(Default)]
pub(super) struct Replica(VecDeque<Kept>);

impl Dice {
    pub(super) fn stale_answer(
        &mut self,
        question: &Question,
        now: Timestamp,
    ) -> Option<Response<Bytes>> {
        self.replica.0.retain(|kept| now < kept.until);
        let earlier: Vec<_> = (0..self.replica.0.len())
            .filter(|index| self.replica.0[*index].question == *question)
            .collect();
        let chosen = self.rng.choice(earlier)?;
        fires!(*self, stale_read).then(|| self.replica.0[chosen].answer.clone())
    }

    pub(super) fn keep(&mut self, question: Question, answer: &Response<Bytes>, now: Timestamp) {
        if self.chances.stale_read == 0.0 {
            return;
        }
        if self.replica.0.len() == MOST_KEPT {
            self.replica.0.pop_front();
        }
        // An answer from a lagging list is old already, and the two ages must not add up to more than `lag`.
        let until = self.lagging.as_of(now) + self.chances.lag;
        self.replica.0.push_back(Kept { question, answer: answer.clone(), until });
    }
}
