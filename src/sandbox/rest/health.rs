//! The App's webhook and its deliveries, and the rate limits.

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use http::HeaderMap;
use serde_json::{Value, json};

use super::apps::require_jwt;
use super::call::{Answer, Call, on};
use crate::sandbox::world::{Error, Result, World};
use crate::sandbox::{Quota, Sandbox};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/app/hook/config", get(on(config)))
        .route("/app/hook/deliveries", get(on(deliveries)))
        .route("/rate_limit", get(rate_limit))
}

fn config(world: &mut World, call: &Call) -> Answer {
    require_jwt(call)?;
    let hook = &world.hook;
    let mut config = json!({
        "url": world.hook_url().unwrap_or_default(), "insecure_ssl": "0",
        "content_type": if hook.as_form { "form" } else { "json" },
    });
    if !hook.is_unsigned && world.hook_url().is_some() {
        config["secret"] = "********".into();
    }
    call.found(config)
}

fn deliveries(world: &mut World, call: &Call) -> Answer {
    require_jwt(call)?;
    world.hook_url().ok_or(Error::NotFound)?;
    let size = call.query("per_page").and_then(|size| size.parse().ok()).unwrap_or(30).min(100);
    let shown = world.hook.deliveries.iter().take(size).map(|delivery| {
        let status = match delivery.status {
            Some(200..300) => "OK".into(),
            Some(code) => format!("Invalid HTTP Response: {code}"),
            None => "failed to connect to host".into(),
        };
        json!({
            "id": delivery.id, "guid": delivery.guid, "event": delivery.event, "delivered_at": delivery.at,
            "status": status, "status_code": delivery.status.unwrap_or(502), "redelivery": false,
            "duration": 0, "action": null, "installation_id": null, "repository_id": null,
        })
    });
    call.found(shown.collect())
}

/// Anyone may ask, even without credentials.
async fn rate_limit(State(sandbox): State<Sandbox>, headers: HeaderMap) -> Result<Json<Value>> {
    let caller = sandbox.caller(&headers)?;
    let shown = |(limit, used, reset): (u64, u64, jiff::Timestamp)| {
        let remaining = limit.saturating_sub(used);
        json!({ "limit": limit, "used": used, "remaining": remaining, "reset": reset.as_second() })
    };
    let [core, graphql] = [Quota::Rest, Quota::Graphql].map(|it| shown(sandbox.quota(caller, it)));
    let search = shown((30, 0, sandbox.clock.now()));
    Ok(Json(
        json!({ "resources": { "core": core, "graphql": graphql, "search": search }, "rate": core }),
    ))
}
