//! GitHub Actions in the sandbox: workflow files, their expressions, and runners that execute them
//! as processes on this machine.

mod attempt;
mod cancel;
mod concurrency;
mod expression;
mod files;
mod filters;
mod jobs;
mod log;
mod machine;
mod process;
mod runners;
mod steps;
mod workflow;

pub use filters::Occasion;
pub use runners::Runners;
pub use workflow::Workflow;
