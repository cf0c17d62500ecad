//! Checks against programs and contracts that other people wrote. `.ci/run` installs them.

mod gh;
mod graphql;
mod install;
mod linters;
mod tools;
