//! The flags for reaching GitHub through a proxy, or under a company's own certificates.

use std::path::PathBuf;

use crate::github;

#[derive(clap::Args, Clone, Default)]
pub struct Network {
    /// An HTTP proxy for every host outside NO_PROXY [default: HTTPS_PROXY, HTTP_PROXY, ALL_PROXY]
    #[arg(long, env = "BELTLINE_PROXY", hide_env_values = true, value_name = "URL")]
    proxy: Option<String>,
    /// A PEM file of root certificates to trust beside the system's
    #[arg(long, env = "BELTLINE_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl Network {
    pub fn setting(&self) -> anyhow::Result<github::Network> {
        let proxy = self.proxy.as_deref().map(str::trim).filter(|proxy| !proxy.is_empty());
        github::Network::new(proxy, self.ca_file.as_deref())
    }
}
