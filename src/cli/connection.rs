//! The settings that every command which acts as the App shares.

use std::path::PathBuf;

use anyhow::Context;

use crate::clock::Clock;
use crate::config::Duration;
use crate::github::{Credentials, Endpoint};
use crate::reconcile::{App, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "The App")]
pub struct Connection {
    /// The App's id or client id
    #[arg(long, env = "BELTLINE_APP_ID", value_name = "ID")]
    app_id: String,
    /// The .pem file with the App's private key
    #[arg(
        long,
        env = "BELTLINE_PRIVATE_KEY_FILE",
        value_name = "FILE",
        required_unless_present = "private_key"
    )]
    private_key_file: Option<PathBuf>,
    /// The private key itself
    #[arg(
        long,
        env = "BELTLINE_PRIVATE_KEY",
        hide_env_values = true,
        value_name = "PEM",
        allow_hyphen_values = true
    )]
    private_key: Option<String>,
    /// GitHub's REST address
    #[arg(
        long,
        env = "BELTLINE_API_URL",
        value_name = "URL",
        default_value = "https://api.github.com"
    )]
    api_url: String,
    /// GitHub's GraphQL address [default: beside the REST address]
    #[arg(long, env = "BELTLINE_GRAPHQL_URL", value_name = "URL")]
    graphql_url: Option<String>,
    /// How long GitHub may take to show a write
    #[arg(long, env = "BELTLINE_SETTLE", value_name = "DURATION", default_value = "60s")]
    settle: Duration,
}

impl Connection {
    pub async fn connect(&self, settings: Settings) -> anyhow::Result<App> {
        let pem = match &self.private_key_file {
            Some(file) => std::fs::read_to_string(file)
                .with_context(|| format!("cannot read the App's key from {}", file.display()))?,
            None => self.private_key.as_deref().unwrap_or_default().replace("\\n", "\n"),
        };
        let endpoint = Endpoint::new(&self.api_url, self.graphql_url.as_deref())?;
        let settings = Settings { settle: self.settle.0, ..settings };
        App::connect(endpoint, Credentials::new(self.app_id.trim(), &pem)?, settings, Clock::System).await.with_context(|| {
            format!("cannot sign in at {} as the App {}; check the address, the id, the key and this machine's clock", self.api_url, self.app_id)
        })
    }
}
