//! The way to GitHub: a proxy, and root certificates beside the system's.

use std::path::Path;

use anyhow::Context;
use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy};

/// The default honours the usual proxy variables and trusts what the system does.
#[derive(Default)]
pub struct Network {
    proxy: Option<Proxy>,
    roots: Vec<Certificate>,
}

impl Network {
    pub fn new(proxy: Option<&str>, roots: Option<&Path>) -> anyhow::Result<Self> {
        Ok(Self {
            proxy: proxy.map(proxy_at).transpose()?,
            roots: roots.map(roots_in).transpose()?.unwrap_or_default(),
        })
    }

    pub(super) fn apply(self, client: ClientBuilder) -> ClientBuilder {
        self.proxy.into_iter().fold(client.tls_certs_merge(self.roots), ClientBuilder::proxy)
    }
}

/// The error leaves the address out, since it may hold a password.
fn proxy_at(address: &str) -> anyhow::Result<Proxy> {
    let url = url::Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let proxy = url.and_then(|url| Proxy::all(url).ok()).context(
        "the proxy is not an HTTP address; write one like http://proxy.example.com:3128",
    )?;
    Ok(proxy.no_proxy(NoProxy::from_env()))
}

fn roots_in(file: &Path) -> anyhow::Result<Vec<Certificate>> {
    let name = file.display();
    let pem =
        std::fs::read(file).with_context(|| format!("cannot read certificates from {name}"))?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    Certificate::from_pem_bundle(pem).ok().filter(|roots| !roots.is_empty()).with_context(|| {
        format!("{name} holds no certificate; give a PEM file, with -----BEGIN CERTIFICATE-----")
    })
}
