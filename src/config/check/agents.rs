//! Agents and MCP servers that could not be started as they are written.

use super::Check;
use crate::config::{Agent, Cli, Located, McpServer, Name, nearest};

impl Check<'_> {
    pub(super) fn agent(&mut self, agent: &Agent) {
        let (is_custom, is_installed) =
            (*agent.cli == Cli::Custom, !matches!(*agent.cli, Cli::Custom | Cli::Cursor));
        match &agent.command {
            None if is_custom => {
                self.add(&agent.cli, "a custom agent has no command", "add `command:` beside this")
            }
            Some(command) if !is_custom => {
                let help = "remove it, or use `cli: custom`";
                self.add(command, "only a custom agent takes a command", help);
            }
            _ => {}
        }
        if let Some(version) = agent.version.as_ref().filter(|_| !is_installed) {
            let help = "remove it, and install the program in `setup`";
            self.add(version, "the runner does not install this program", help);
        }
        let help = "give it exactly, such as 2.1.0, so that every run is alike";
        self.spelling(agent.version.as_ref(), is_version, "a version", help);
        if let Some(address) = agent.base_url.as_ref().filter(|_| !is_installed) {
            let help = "remove it; `env` can give the program any variable that it reads";
            self.add(address, "Beltline cannot point this program at another address", help);
        }
        if let (Cli::Copilot, Some(address), None) = (*agent.cli, &agent.base_url, &agent.model) {
            let help = "add `model:` beside this";
            self.add(address, "Copilot has no default model at another address", help);
        }
        let help = "write it whole, such as http://localhost:11434";
        self.spelling(agent.base_url.as_ref(), is_address, "an address", help);
        if let Some(prices) = &agent.prices
            && ![prices.input, prices.cached.unwrap_or(0.0), prices.output]
                .iter()
                .all(|price| (0.0..=1e4).contains(price))
        {
            let help = "give dollars for a million tokens, such as { input: 3, output: 15 }";
            self.add(prices, "a price is between 0 and 10,000", help);
        }
        let has_provider = |model: &String| agent.base_url.is_some() || model.contains('/');
        if *agent.cli == Cli::Opencode && !agent.model.as_ref().is_some_and(has_provider) {
            let help = "add one such as `model: anthropic/claude-sonnet-4-6`; with `base-url`, its name is enough";
            self.add(&agent.cli, "opencode needs a model and its provider", help);
        }
        self.agent_names(agent);
    }

    pub(super) fn mcp_server(&mut self, name: &str, server: &Located<McpServer>) {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        if !(1..=32).contains(&name.len()) || !name.chars().all(is_plain) {
            let help = "use up to 32 letters, digits, `_` and `-`";
            self.add(server, format!("`{name}` is not an MCP server's name"), help);
        }
        let is_sound = match (&server.command, &server.url) {
            (Some(_), None) => server.headers.is_empty(),
            (None, Some(url)) => is_address(url) && server.args.is_empty() && server.env.is_empty(),
            _ => false,
        };
        if !is_sound {
            let help = "give `command`, with any `args` and `env`, or an http or https `url`, with any `headers`";
            self.add(server, "an MCP server is either a program or an address", help);
        }
        server.env.keys().chain(&server.secrets).for_each(|name| self.variable(server, name));
        let values = server.args.iter().chain(server.env.values()).chain(server.headers.values());
        let used = values.chain(&server.url).flat_map(|value| value.split("${").skip(1));
        for secret in used.filter_map(|rest| Some(rest.split_once('}')?.0)) {
            if secret != McpServer::FOLDER && !server.secrets.iter().any(|listed| listed == secret)
            {
                let message = format!("`{secret}` is not among this server's secrets");
                self.add(server, message, format!("add `secrets: [{secret}]` to it"));
            }
        }
    }

    pub(super) fn mcp_names(&mut self, names: &Option<Vec<Name>>) {
        let factory = self.factory;
        for name in names.iter().flatten().filter(|name| factory.mcp_server(name).is_none()) {
            let known = factory.mcp.keys().map(String::as_str).chain(McpServer::KNOWN);
            let help = nearest(name, known)
                .map_or("define it under `mcp:` at the top".to_owned(), |meant| {
                    format!("did you mean `{meant}`?")
                });
            self.add(name, format!("there is no MCP server `{name}`"), help);
        }
    }
}

fn is_version(text: &str) -> bool {
    let release = text.split_once('-').map_or(text, |(release, _)| release);
    release.split('.').map(|part| part.parse::<u32>().is_ok()).eq([true; 3])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
}

fn is_address(text: &str) -> bool {
    url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
