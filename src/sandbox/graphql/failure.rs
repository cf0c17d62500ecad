//! An entry of an answer's `errors`, with the `type` that GitHub adds to the standard's fields.

use std::fmt::Display;

use apollo_compiler::resolvers::FieldError;
use apollo_compiler::response::GraphQLError;
use serde_json::json;

use crate::sandbox::world;

/// apollo-compiler carries only a message, so the type travels inside it, between two of these.
const FENCE: char = '\u{1f}';

#[derive(Debug)]
pub struct Failure {
    kind: &'static str,
    message: String,
}

impl Failure {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn unprocessable(message: impl Into<String>) -> Self {
        Self::new("UNPROCESSABLE", message)
    }

    pub fn entry(&self) -> serde_json::Value {
        json!({ "type": self.kind, "message": self.message })
    }
}

impl From<world::Error> for Failure {
    fn from(error: world::Error) -> Self {
        Self::new(error.graphql_type(), error.to_string())
    }
}

impl From<git2::Error> for Failure {
    fn from(error: git2::Error) -> Self {
        world::Error::from(error).into()
    }
}

impl From<Failure> for FieldError {
    fn from(Failure { kind, message }: Failure) -> Self {
        Self { message: format!("{FENCE}{kind}{FENCE}{message}") }
    }
}

/// The entry for an error met during execution.
pub fn entry_for(error: &GraphQLError) -> serde_json::Value {
    let mut entry = json!(error);
    if let [_, kind, message] = error.message.splitn(3, FENCE).collect::<Vec<_>>()[..] {
        entry["type"] = kind.into();
        entry["message"] = message.into();
    }
    entry
}

/// Words a failed look-up as GitHub does. A refusal keeps its own words.
pub trait Lookup<T>: Sized {
    fn or_unresolved(self, what: impl Display) -> Result<T, Failure>;

    fn or_no_node(self, id: &str) -> Result<T, Failure> {
        self.or_unresolved(format_args!("a node with the global id of '{id}'"))
    }
}

impl<T> Lookup<T> for world::Result<T> {
    fn or_unresolved(self, what: impl Display) -> Result<T, Failure> {
        self.map_err(|error| match error.graphql_type() {
            kind @ "NOT_FOUND" => Failure::new(kind, format!("Could not resolve to {what}.")),
            _ => error.into(),
        })
    }
}

impl<T> Lookup<T> for Option<T> {
    fn or_unresolved(self, what: impl Display) -> Result<T, Failure> {
        self.ok_or(world::Error::NotFound).or_unresolved(what)
    }
}
