//! Lays a factory out on GitHub and in a checkout, and keeps both in step with the factory file.
//! [`columns::compare`] and [`workflows::compare`] do no I/O, so that `sync` and `doctor` judge alike.

pub mod boards;
mod caller;
pub mod checkout;
pub mod columns;
pub mod draft;
pub mod keys;
pub mod serverless;
pub mod source;
mod test_command;
pub mod workflows;

use serde::Serialize;

/// One way in which a board or a workflow departs from the factory file.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// A file's path, or a project as OWNER/NUMBER.
    pub place: String,
    /// What to do about it.
    pub change: String,
    /// Whether only a person may make the change.
    pub by_hand: bool,
}

impl Difference {
    fn new(place: impl ToString, change: impl Into<String>) -> Self {
        Self { place: place.to_string(), change: change.into(), by_hand: false }
    }

    fn by_hand(place: impl ToString, change: impl Into<String>) -> Self {
        Self { by_hand: true, ..Self::new(place, change) }
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}{}", self.place, if self.by_hand { "by hand, " } else { "" }, self.change)
    }
}
