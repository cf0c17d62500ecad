//! The only code that speaks to GitHub: signing in, the request budget, and typed reads and writes.

mod auth;
mod budget;
mod client;
mod endpoint;
mod error;
mod job;

pub use auth::Credentials;
pub use client::Client;
pub use endpoint::Endpoint;
pub use error::{Error, Result};
pub use job::{IssueComment, IssueReader, IssueText};
