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

    /// The one `${NAME}` that is no secret: the folder for attachments.
    pub const FOLDER: &str = "BELTLINE_ATTACH";

    fn known(name: &str) -> Option<Self> {
        let (command, secret) = match name {
            "context7" => ("@upstash/context7-mcp@4.7.1", Some("CONTEXT7_API_KEY")),
            // Chrome's own sandbox cannot start inside bubblewrap. Without the agent's roots, the
            // server saves files where it starts.
            "playwright" => {
                ("@playwright/mcp@0.0.88 --headless --isolated --no-sandbox --ignore-roots", None)
            }
            "sentry" => ("@sentry/mcp-server@0.39.0", Some("SENTRY_ACCESS_TOKEN")),
            _ => return None,
        };
        // Away from the repository, whose `.npmrc` could name another registry.
        let script = format!("cd \"$0\" && exec npx --yes {command}");
        let variable = |name: &str| (name.to_owned(), format!("${{{name}}}"));
        Some(Self {
            command: Some("sh".into()),
            args: vec!["-c".into(), script, format!("${{{}}}", Self::FOLDER)],
            env: secret.into_iter().map(variable).collect(),
            secrets: secret.into_iter().map(str::to_owned).collect(),
            ..Self::default()
        })
    }

    /// With the folder for attachments in place, and the station's `env` under a program's own:
    /// some agents pass their variables on to a server, and some do not.
    /// A secret that is not set becomes empty, where some agents would pass its `${NAME}` on as text.
    pub fn placed(
        &self,
        folder: &str,
        env: &BTreeMap<String, String>,
        is_set: impl Fn(&str) -> bool,
    ) -> Self {
        let mut server = self.with(|name| match name {
            Self::FOLDER => Some(folder),
            _ => (!is_set(name)).then_some(""),
        });
        if server.command.is_some() {
            server.env = env.clone().into_iter().chain(server.env).collect();
        }
        server
    }

    /// With each of its secrets in place.
    pub fn filled<'a>(&self, secret: impl Fn(&str) -> &'a str) -> Self {
        self.with(|name| self.secrets.iter().any(|listed| listed == name).then(|| secret(name)))
    }

    /// With each `${NAME}` that has a value replaced. A value is not searched for further names.
    fn with<'a>(&self, value: impl Fn(&str) -> Option<&'a str>) -> Self {
        let mut server = self.clone();
        let maps = server.env.values_mut().chain(server.headers.values_mut());
        for text in maps.chain(&mut server.args).chain(&mut server.url) {
            let mut parts = text.split("${");
            let first = parts.next().unwrap_or_default().to_owned();
            *text = parts.fold(first, |text, part| {
                match part.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
                    Some((value, rest)) => text + value + rest,
                    None => text + "${" + part,
                }
            });
        }
        server
    }
}

impl Factory {
    /// The factory's own definition, or else the one that is known by this name.
    pub fn mcp_server(&self, name: &str) -> Option<McpServer> {
        self.mcp.get(name).map(|server| server.value.clone()).or_else(|| McpServer::known(name))
    }
}

#[test]
fn a_placed_server_names_only_the_secrets_that_are_set() {
    let server = McpServer::known("context7").unwrap();
    let env = BTreeMap::from([("LANG".to_owned(), "C".to_owned())]);
    for (is_set, value) in [(true, "${CONTEXT7_API_KEY}"), (false, "")] {
        let placed = server.placed("/attach", &env, |_| is_set);
        assert_eq!([&placed.env["CONTEXT7_API_KEY"], &placed.env["LANG"]], [value, "C"]);
        assert_eq!(placed.args.last().unwrap(), "/attach");
    }
}
