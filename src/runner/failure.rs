//! Why a run reached no verdict. Every failure ends as an `error` result, so that the card says why.

use crate::card::{Fault, Reported, RunResult, fenced};

pub struct Failure {
    pub fault: Option<Fault>,
    /// Markdown.
    pub why: String,
}

impl Failure {
    pub fn new(fault: impl Into<Option<Fault>>, why: impl Into<String>) -> Self {
        Self { fault: fault.into(), why: why.into() }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::new(None, format!("The job could not go on:\n\n{}", fenced(&format!("{error:#}"))))
    }
}

impl From<Failure> for RunResult {
    fn from(Failure { fault, why }: Failure) -> Self {
        Self { fault, ..Self::new(Reported::Error, why) }
    }
}
