//! The App's registration: what GitHub hands over for a manifest's code, and whose App and token these are.

use bytes::Bytes;
use http::header::{ACCEPT, USER_AGENT};
use http::{Method, Request};
use serde::Deserialize;

use super::client::{AGENT, ANSWER_BYTES, Call, Client, message_of, parse};
use super::endpoint::Endpoint;
use super::error::{Error, Result};
use super::wire::escaped;

#[derive(Deserialize)]
pub struct Registration {
    pub id: u64,
    pub name: String,
    pub owner: AppOwner,
    html_url: String,
}

#[derive(Deserialize)]
pub struct AppOwner {
    pub login: String,
    #[serde(rename = "type")]
    kind: String,
}

/// GitHub gives this once.
#[derive(Deserialize)]
pub struct NewApp {
    #[serde(flatten)]
    pub registration: Registration,
    pub pem: String,
    pub webhook_secret: Option<String>,
}

impl Registration {
    pub fn is_personal(&self) -> bool {
        self.owner.kind == "User"
    }

    /// The page on which a person installs the App.
    pub fn install_url(&self) -> String {
        [self.html_url.as_str(), "installations", "new"].join("/")
    }
}

impl Endpoint {
    /// Trades a manifest's code, which is its own credential, for the App.
    pub async fn convert_manifest(&self, code: &str) -> Result<NewApp> {
        let request = Request::builder()
            .method(Method::POST)
            .uri(format!("{}/app-manifests/{}/conversions", self.api, escaped(code)))
            .header(USER_AGENT, AGENT)
            .header(ACCEPT, "application/vnd.github+json")
            .header("content-length", 0)
            .body(Bytes::new())
            .map_err(|error| Error::Unusable(error.to_string()))?;
        let response = self.exchange(request, ANSWER_BYTES).await?;
        match response.status() {
            status if status.is_success() => parse(&response),
            status => Err(Error::Refused {
                status: status.as_u16(),
                message: message_of(response.body()),
            }),
        }
    }
}

impl Client {
    /// Needs the App's client.
    pub async fn registration(&self) -> Result<Registration> {
        self.get("/app").await
    }

    /// The scopes of a person's token. Only a classic one has any.
    pub async fn classic_scopes(&self) -> Result<Vec<String>> {
        let response = self.call(Call::get("/user")).await?;
        let scopes = response.headers().get("x-oauth-scopes").and_then(|it| it.to_str().ok());
        Ok(scopes.into_iter().flat_map(|it| it.split(',')).map(|it| it.trim().into()).collect())
    }
}
