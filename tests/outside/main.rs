//! Checks against programs and contracts that other people wrote. `.ci/run` installs them.

mod act;
mod board;
mod claude;
mod gh;
mod graphql;
mod install;
mod linters;
mod model;
mod tools;
