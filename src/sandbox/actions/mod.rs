//! GitHub Actions in the sandbox: workflow files, their expressions, and runners that execute them
//! as processes on this machine.

pub mod expression;
mod files;
pub mod workflow;

pub use workflow::Workflow;
