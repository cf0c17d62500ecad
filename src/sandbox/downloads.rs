//! The signed, short-lived addresses that artifacts and logs redirect to.
//! They are on another host name, as GitHub's are, so a client that follows the redirect drops its token.

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use super::Sandbox;
use super::world::{ArtifactId, Error, ImageId, JobId, Result, World};

const LIFE_SECONDS: i64 = 60;

#[derive(Deserialize)]
struct Signed {
    expires: i64,
    signature: String,
}

pub(super) fn router() -> Router<Sandbox> {
    Router::new().route("/_sandbox/downloads/{id}", get(download))
}

fn signature(world: &World, id: u64, expires: i64) -> String {
    world.sign(&format!("download {id} {expires}"))
}

/// A redirect to the artifact, or the job's log, with this id.
pub(super) fn redirect(world: &World, id: u64) -> Response {
    let host = world
        .url
        .replace("sandbox.localhost", "downloads.localhost")
        .replace("127.0.0.1", "localhost");
    (StatusCode::FOUND, [(LOCATION, signed(world, &host, id, LIFE_SECONDS))]).into_response()
}

pub(super) fn signed(world: &World, host: &str, id: u64, seconds: i64) -> String {
    let expires = world.now().as_second() + seconds;
    let signature = signature(world, id, expires);
    format!("{host}/_sandbox/downloads/{id}?expires={expires}&signature={signature}")
}

async fn download(
    State(sandbox): State<Sandbox>,
    Path(id): Path<u64>,
    Query(signed): Query<Signed>,
    headers: HeaderMap,
) -> Result<Response> {
    if headers.contains_key(AUTHORIZATION) {
        return Err(Error::Unauthorized("A signed address takes no Authorization header.".into()));
    }
    let world = sandbox.world();
    if signed.signature != signature(&world, id, signed.expires)
        || signed.expires < world.now().as_second()
    {
        return Err(Error::forbidden("The signature is wrong or has expired."));
    }
    if let Some(artifact) = world.artifacts.get(&ArtifactId(id)) {
        return Ok(([(CONTENT_TYPE, "application/zip")], artifact.zip.clone()).into_response());
    }
    if let Some(image) = world.images.get(&ImageId(id)) {
        return Ok(image.clone().into_response());
    }
    Ok(world.jobs.get(&JobId(id)).ok_or(Error::NotFound)?.log.clone().into_response())
}
