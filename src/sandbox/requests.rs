//! What every API request passes through: the check of its version, the rate limits, and the log behind `GET /_sandbox/requests`.

use axum::Json;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::Serialize;

use super::Sandbox;
use super::faults::Unreliable;
use super::world::{Caller, Error};

const API_VERSION: &str = "2022-11-28";
const MOST_REMEMBERED: usize = 200_000;

/// One answered REST or GraphQL request.
#[derive(Clone, Debug, Serialize)]
pub struct LoggedRequest {
    /// Unix seconds at its arrival.
    pub at: f64,
    /// `app`, `job` or `user`, which also stands for anyone whose credentials were refused.
    pub actor: &'static str,
    pub method: String,
    /// Without the query.
    pub path: String,
    pub status: u16,
}

impl Sandbox {
    /// The API requests so far, oldest first. The page, git and downloads are left out.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.requests.lock().iter().cloned().collect()
    }
}

pub(super) async fn list(State(sandbox): State<Sandbox>) -> Json<Vec<LoggedRequest>> {
    Json(sandbox.requests())
}

pub(super) async fn admit(
    State(sandbox): State<Sandbox>,
    mut request: Request,
    next: Next,
) -> Response {
    let next = Unreliable { sandbox: &sandbox, next };
    let at = sandbox.clock.now().as_duration().as_secs_f64();
    let (method, path) = (request.method().to_string(), request.uri().path().to_owned());
    let caller = sandbox.caller(request.headers()).ok();
    if let Some(caller) = caller {
        request.extensions_mut().insert(caller);
    }
    let mut response = match request.headers().get("x-github-api-version") {
        Some(version) if version != API_VERSION => {
            Error::BadRequest(format!("The sandbox supports only the API version {API_VERSION}."))
                .into_response()
        }
        _ if let Some(refusal) =
            caller.and_then(|caller| sandbox.meter_rest(caller, request.method(), &path)) =>
        {
            refusal
        }
        _ => next.run(request).await,
    };
    if let Some(caller) = caller {
        sandbox.show_quota(caller, &path, &mut response);
        let scopes = sandbox.world().classic_scopes(caller).map(|scopes| scopes.join(", "));
        if let Some(scopes) = scopes.and_then(|scopes| scopes.parse().ok()) {
            response.headers_mut().insert("x-oauth-scopes", scopes);
        }
    }
    let date = jiff::fmt::rfc2822::DateTimePrinter::new()
        .timestamp_to_rfc9110_string(&sandbox.clock.now());
    if let Some(date) = date.ok().and_then(|date| date.parse().ok()) {
        response.headers_mut().insert(http::header::DATE, date);
    }
    let actor = match caller {
        // A browser looking for an icon is not calling the API.
        Some(Caller::Anonymous) if response.status() == StatusCode::NOT_FOUND => return response,
        Some(Caller::App | Caller::Installation(_)) => "app",
        Some(Caller::Job(_)) => "job",
        _ => "user",
    };
    let mut log = sandbox.requests.lock();
    if log.len() == MOST_REMEMBERED {
        log.pop_front();
    }
    log.push_back(LoggedRequest { at, actor, method, path, status: response.status().as_u16() });
    response
}
