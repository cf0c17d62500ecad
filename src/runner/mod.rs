//! Inside the job. `gate` decides whether this run may work, `prepare` writes the brief and checks
//! out the card's commit, and `work`, which has no GitHub token, runs the worker and leaves its result.

mod agents;
mod attach;
mod brief;
mod changes;
mod checkout;
mod diffs;
mod environment;
mod failure;
mod form;
mod gate;
mod git;
mod install;
mod isolation;
mod job;
mod launcher;
mod ledger;
mod log;
mod prepare;
mod process;
mod scan;
mod secrets;
mod setup;
mod skills;
mod stamp;
mod transcript;
mod tries;
mod trusted;
mod verdict;
mod verify;
mod work;

pub use brief::{Briefing, brief};
pub use gate::{Claim, gate};
pub use job::Job;
pub use prepare::prepare;
pub use verdict::check_result;
pub use work::work;
