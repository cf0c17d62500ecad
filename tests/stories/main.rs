//! Stories: the real App and runner against the sandbox.

mod runner;
mod sandbox_graphql;
mod sandbox_rest;
mod workflows;
