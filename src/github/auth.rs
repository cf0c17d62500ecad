//! Signing in: the App's JWT, and installation tokens kept until shortly before they expire.

use std::sync::Arc;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use super::client::Client;
use super::error::{Error, Result};

/// A token is replaced this long before it expires.
const MARGIN: SignedDuration = SignedDuration::from_mins(2);

/// The App's id and private key.
#[derive(Clone)]
pub struct Credentials {
    id: String,
    key: Arc<EncodingKey>,
}

impl Credentials {
    /// `id` is the App's id or its client id.
    pub fn new(id: impl ToString, pem: &str) -> anyhow::Result<Self> {
        let key = EncodingKey::from_rsa_pem(pem.as_bytes())
            .context("the App's private key is not an RSA key in PEM form; use the .pem file that GitHub gave you")?;
        Ok(Self { id: id.to_string(), key: Arc::new(key) })
    }

    fn sign(&self, now: Timestamp) -> Result<Token> {
        // GitHub allows ten minutes, and its clock may differ from ours in either direction.
        let expires_at = now + SignedDuration::from_mins(9);
        let claims =
            json!({ "iss": self.id, "iat": now.as_second() - 60, "exp": expires_at.as_second() });
        let token = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)
            .map_err(|error| Error::SignIn(format!("its key cannot sign ({error})")))?;
        Ok(Token { token, expires_at })
    }
}

#[derive(Deserialize)]
struct Token {
    token: String,
    expires_at: Timestamp,
}

pub(super) enum Source {
    Fixed(SecretString),
    App(Credentials),
    Installation { app: Client, id: u64 },
}

pub(super) struct Auth {
    source: Source,
    /// Locked while a token is made, so that callers who miss together share one.
    current: Mutex<Option<(SecretString, Timestamp)>>,
}

impl Auth {
    pub fn new(source: Source) -> Self {
        Self { source, current: Mutex::new(None) }
    }

    pub async fn token(&self, now: Timestamp) -> Result<SecretString> {
        let mut current = self.current.lock().await;
        if let Some((token, _)) =
            current.as_ref().filter(|(_, expires_at)| now + MARGIN < *expires_at)
        {
            return Ok(token.clone());
        }
        let fresh = match &self.source {
            Source::Fixed(token) => return Ok(token.clone()),
            Source::App(credentials) => credentials.sign(now)?,
            Source::Installation { app, id } => {
                Box::pin(app.post(&format!("/app/installations/{id}/access_tokens"), json!({})))
                    .await?
            }
        };
        Ok(current.insert((fresh.token.into(), fresh.expires_at)).0.clone())
    }

    /// Drops a token that GitHub has refused. Returns whether another can be had.
    pub async fn discard(&self) -> bool {
        *self.current.lock().await = None;
        matches!(self.source, Source::Installation { .. })
    }
}
