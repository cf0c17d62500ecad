//! The factory file: its types, what each step inherits, and the checks that find mistakes in it.

mod check;
mod condition;
mod factory;
mod problem;
mod route;
mod step;
mod values;
mod work;

pub use condition::Condition;
pub use factory::{Agent, Budget, Cli, Closes, Factory, Line, ProjectRef, Station};
pub use problem::{Problem, Problems, nearest};
pub use route::Target;
pub use step::{Step, Worker};
pub use values::{Duration, Form, Globs, Located, Name, same_name};
pub use work::{CommitScope, May, PullState, Work};

/// Where the factory file is, on the default branch.
pub const FILE: &str = ".github/beltline.yml";
/// The folder that `instructions` are read from.
pub const FOLDER: &str = ".github/beltline";
