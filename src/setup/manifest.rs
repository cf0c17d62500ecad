//! What Beltline asks GitHub for: an App with the permissions and events that it uses, and no others.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::{Host, Url};

use crate::github;

const LONGEST_NAME: usize = 34;

#[derive(Clone)]
pub enum Owner {
    Organization(String),
    /// Whoever is signed in to GitHub in the browser.
    Person,
}

impl Owner {
    pub fn organization(login: &str) -> Result<Self, String> {
        let login = login.trim().trim_start_matches('@');
        let fits = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if login.is_empty() || !login.chars().all(fits) {
            return Err("give the organisation's name as it is in its address, such as acme".into());
        }
        Ok(Self::Organization(login.into()))
    }
}

pub struct Manifest {
    /// The address of GitHub's pages.
    pub web: String,
    pub owner: Owner,
    pub webhook: Option<Url>,
}

impl Manifest {
    /// Where the browser posts the manifest.
    pub(super) fn form_url(&self) -> String {
        match &self.owner {
            Owner::Organization(login) => {
                format!("{}/organizations/{login}/settings/apps/new", self.web)
            }
            Owner::Person => format!("{}/settings/apps/new", self.web),
        }
    }

    pub(super) fn permissions(&self) -> BTreeMap<&'static str, &'static str> {
        github::permissions(self.is_personal()).chain([("metadata", "read")]).collect()
    }

    fn is_personal(&self) -> bool {
        matches!(self.owner, Owner::Person)
    }

    pub(super) fn to_json(&self, redirect: &str) -> Value {
        // A name is unique across GitHub. Its page lets the person change this one.
        let (name, url) = match &self.owner {
            Owner::Organization(login) => {
                (format!("Beltline {login}"), format!("{}/{login}", self.web))
            }
            Owner::Person => {
                (format!("Beltline {:06x}", fastrand::u32(..1 << 24)), self.web.clone())
            }
        };
        let mut manifest = json!({
            "name": name.chars().take(LONGEST_NAME).collect::<String>(),
            "description": "Runs a station's job when a card is dragged to its column.",
            "url": url,
            "public": false,
            "redirect_url": redirect,
            "default_permissions": self.permissions(),
        });
        // GitHub refuses events without an address, even for a webhook that is switched off.
        if let Some(webhook) = &self.webhook {
            manifest["hook_attributes"] = json!({ "url": webhook.as_str(), "active": true });
            manifest["default_events"] = github::events(self.is_personal()).collect();
        }
        manifest
    }
}

/// Reads the address for webhooks. One with no path gets the path on which `serve` listens.
pub fn webhook_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or("give an address such as https://beltline.example.com/webhook")?;
    let is_local = match url.host() {
        Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => true,
    };
    if is_local {
        return Err(
            "GitHub cannot reach that address; leave the flag out, and the App polls".into()
        );
    }
    if url.path() == "/" {
        url.set_path("webhook");
    }
    Ok(url)
}
