//! How a call to GitHub can fail, sorted by what the caller may conclude from it.

use jiff::Timestamp;

use crate::card::{Fault, Stage};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// GitHub said no, so a write did not happen.
    #[error("GitHub answered {status}: {message}")]
    Refused { status: u16, message: String },
    /// A rate limit holds, so a write did not happen.
    #[error("GitHub's rate limit holds until {until:.0}")]
    Limited { until: Timestamp },
    /// No usable answer came. A write may have happened, or may still.
    #[error("no clear answer from GitHub: {0}")]
    Unclear(String),
    /// The answer is past a limit of ours, and a part of it would mislead.
    #[error("{0}")]
    TooLarge(String),
    /// The answer came whole, and asking again would not make it fit for use.
    #[error("{0}")]
    Unusable(String),
    /// No token could be had, so nothing was sent.
    #[error("the App cannot sign in: {0}")]
    SignIn(String),
    /// The board token is missing or was refused, so a write did not happen. The text has the remedy.
    #[error("{0}")]
    BoardToken(String),
}

impl Error {
    /// The fault that would hit every card, if this refusal of a write shows one.
    pub fn fault(&self, stage: Stage) -> Option<Fault> {
        match self {
            _ if stage != Stage::Dispatch => None,
            Self::Refused { status: 403, .. } => Some(Fault::Permission),
            Self::Refused { message, .. } if !message.contains("too large") => {
                Some(Fault::Workflow)
            }
            _ => None,
        }
    }

    pub fn is_status(&self, code: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == code)
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// `None` where GitHub says that the thing is not there, or is gone.
pub(super) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_status(404) || error.is_status(410) => Ok(None),
        other => other.map(Some),
    }
}
