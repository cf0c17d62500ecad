//! Stories: the real App and runner against the sandbox.

mod sandbox_graphql;
mod workflows;
