//! The only code that speaks to GitHub: signing in, the request budget, and typed reads and writes.

mod attachments;
mod auth;
mod boards;
mod budget;
mod cards;
mod check_runs;
mod checks;
mod client;
mod commits;
mod endpoint;
mod error;
mod events;
mod factory_file;
mod installations;
mod issues;
mod job;
mod merging;
mod pulls;
mod relations;
mod runs;
mod wire;

pub use auth::Credentials;
pub use boards::{Scope, Sighted, Sighting, Survey};
pub use cards::CardRead;
pub use check_runs::{FactoryCheck, Mark, OpenPull, Proposed};
pub use client::Client;
pub use endpoint::Endpoint;
pub use error::{Error, Result};
pub use events::{Event, Subject};
pub use factory_file::FactoryFile;
pub use installations::{Bot, EVENTS, Installation, PERMISSIONS, Repo, events, permissions};
pub use job::{IssueComment, IssueReader, IssueText};
pub use runs::{WORKFLOW, WorkflowRun};
pub use wire::{Account, actor};
