//! MCP servers: those that a factory defines, and those that are known by name.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Factory;

/// An MCP server: a program to start, or an address. `${NAME}` in a value stands for one of its `secrets`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct McpServer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Repository secrets that the server needs. A station that names the server gets them.
    pub secrets: Vec<String>,
}

impl McpServer {
    pub const KNOWN: [&str; 3] = ["context7", "playwright", "sentry"];
}

impl Factory {
    pub fn mcp_server(&self, name: &str) -> Option<McpServer> {
        self.mcp.get(name).map(|server| server.value.clone())
    }
}
