//! Actions secrets: the repository's public key, setting one from a sealed box, and listing their names.

use axum::Router;
use axum::routing::{get, put};
use base64::prelude::{BASE64_STANDARD, Engine};
use crypto_box::SecretKey;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::call::{Answer, Call, created, no_content, on};
use crate::sandbox::Sandbox;
use crate::sandbox::world::{Error, Repo, Result, World};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/actions/secrets", get(on(list)))
        .route("/actions/organization-secrets", get(on(shared)))
        .route("/actions/secrets/public-key", get(on(public_key)))
        .route("/actions/secrets/{name}", put(on(set)))
        .route("/environments/{environment}/secrets/public-key", get(on(public_key)))
        .route("/environments/{environment}/secrets/{name}", put(on(set)))
}

fn repo<'w>(world: &'w World, call: &Call) -> Result<&'w Repo> {
    world.allow_secrets(call.caller, call.repo(world)?.id)
}

fn key(world: &World, repo: &Repo) -> SecretKey {
    SecretKey::from_bytes(Sha256::digest(world.repo_url(repo.id)).into())
}

fn list(world: &mut World, call: &Call) -> Answer {
    call.counted_page(world, "secrets", &repo(world, call)?.secrets, |(name, secret)| {
        json!({ "name": name, "created_at": secret.created_at, "updated_at": secret.updated_at })
    })
}

/// No organisation here has secrets of its own.
fn shared(world: &mut World, call: &Call) -> Answer {
    if !world.accounts[&repo(world, call)?.owner].is_organization() {
        return Err(Error::invalid("Validation Failed"));
    }
    call.counted_page(world, "secrets", None::<Value>, |secret| secret)
}

fn public_key(world: &mut World, call: &Call) -> Answer {
    let repo = repo(world, call)?;
    let key = BASE64_STANDARD.encode(key(world, repo).public_key());
    call.found(json!({ "key_id": repo.id.to_string(), "key": key }))
}

fn set(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        encrypted_value: String,
        key_id: String,
    }
    let (repo, body) = (repo(world, call)?, call.body::<Body>()?);
    let sealed = BASE64_STANDARD.decode(body.encrypted_value).ok();
    let value = sealed
        .filter(|_| body.key_id == repo.id.to_string())
        .and_then(|sealed| key(world, repo).unseal(&sealed).ok())
        .ok_or_else(|| Error::invalid("Bad request - the value is not encrypted with this key"))?;
    let (repo, value) = (repo.id, String::from_utf8_lossy(&value));
    let is_new = match (call.text("environment"), call.text("name")) {
        ("", name) => world.set_secret(call.caller, repo, name, &value)?,
        (environment, name) => {
            world.set_environment_secret(call.caller, repo, environment, name, &value)?
        }
    };
    if is_new { created(json!({})) } else { no_content() }
}
