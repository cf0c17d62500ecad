//! Checks against programs and contracts that other people wrote. `.ci/run` installs them.

mod install;
mod linters;
mod tools;
