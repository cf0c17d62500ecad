//! What GitHub says of the App's own state: its time, the webhook and its deliveries, the installation
//! on one repository, and the quota.

use http::header::DATE;
use jiff::Timestamp;
use serde::Deserialize;

use super::client::{ANSWER_BYTES, Client};
use super::error::{Error, Result, optional};
use super::installations::{Installation, events};

#[derive(Deserialize)]
pub struct Hook {
    pub url: Option<String>,
    pub content_type: Option<String>,
    /// Asterisks, if there is one.
    pub secret: Option<String>,
}

#[derive(Deserialize)]
pub struct HookDelivery {
    pub delivered_at: Timestamp,
    pub status: String,
    pub status_code: u16,
}

/// An installation, with what it sends and where it is managed.
#[derive(Deserialize)]
pub struct Coverage {
    #[serde(flatten)]
    pub installation: Installation,
    events: Vec<String>,
    pub html_url: String,
}

impl Coverage {
    /// The events that the App needs and is not sent.
    pub fn unsubscribed(&self) -> Vec<&'static str> {
        let needed = events(self.installation.is_personal());
        needed.filter(|event| !self.events.iter().any(|sent| sent == event)).collect()
    }
}

#[derive(Deserialize)]
pub struct Quotas {
    pub core: Quota,
    pub graphql: Option<Quota>,
}

#[derive(Deserialize)]
pub struct Quota {
    pub limit: u64,
    pub remaining: u64,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub reset: Timestamp,
}

impl Client {
    /// GitHub's time, in whole seconds. It is asked without a token, which a wrong clock would spoil.
    pub async fn time(&self) -> Result<Timestamp> {
        let answer =
            self.without_token(&format!("{}/rate_limit", self.api()), ANSWER_BYTES).await?;
        let date = answer.headers().get(DATE).map(|date| date.as_bytes());
        date.and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok())
            .ok_or_else(|| Error::Unclear("its answer has no date".into()))
    }

    /// Needs the App's client. `None` for an App without a webhook.
    pub async fn hook(&self) -> Result<Option<Hook>> {
        let hook = optional(self.get::<Hook>("/app/hook/config").await)?;
        Ok(hook.filter(|hook| hook.url.as_ref().is_some_and(|url| !url.is_empty())))
    }

    /// Needs the App's client. The last hundred, newest first.
    pub async fn hook_deliveries(&self) -> Result<Vec<HookDelivery>> {
        self.get("/app/hook/deliveries?per_page=100").await
    }

    /// Needs the App's client. `None` if the App is not installed on the repository.
    pub async fn coverage(&self, repository: &str) -> Result<Option<Coverage>> {
        optional(self.get(&format!("/repos/{repository}/installation")).await)
    }

    /// Asking costs none of them. `None` on a server that has its limits switched off.
    pub async fn quotas(&self) -> Result<Option<Quotas>> {
        #[derive(Deserialize)]
        struct Overview {
            resources: Quotas,
        }
        Ok(optional(self.get::<Overview>("/rate_limit").await)?.map(|it| it.resources))
    }
}
