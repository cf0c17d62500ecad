//! A webhook delivery whose signature has been checked. Nothing else can make one, and nothing is parsed before.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRef, FromRequest, Request};
use hmac::{Hmac, Mac};
use http::StatusCode;
use http_body_util::BodyExt;
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;
use tokio::sync::Semaphore;

/// GitHub sends nothing larger.
const MAX_BYTES: usize = 25 << 20;
/// GitHub has given up on its delivery by then.
pub(super) const DEADLINE: Duration = Duration::from_secs(10);
/// Bodies are held before their signature can be checked, so only a few large ones are taken at once.
const MAX_LARGE_BODIES: usize = 4;
/// A large body's buffer. Past 32 MiB the allocator maps it afresh and gives it back at once, and only
/// the pages that are written count. A buffer that grew by steps would leave memory in holes.
const LARGE_BUFFER: usize = 33 << 20;
/// Up to this size a body is not counted, so that large ones cannot crowd out ordinary ones.
const ORDINARY_BYTES: usize = 128 << 10;

/// A GUID has 36.
const MAX_ID_CHARS: usize = 64;

pub(super) struct Intake {
    keys: Vec<Hmac<Sha256>>,
    room: Semaphore,
}

impl Intake {
    pub fn new(secrets: &[SecretString]) -> Self {
        let key = |secret: &SecretString| {
            Hmac::new_from_slice(secret.expose_secret().as_bytes()).expect("HMAC takes any key")
        };
        Self { keys: secrets.iter().map(key).collect(), room: Semaphore::new(MAX_LARGE_BODIES) }
    }
}

pub(super) struct Delivery {
    pub id: String,
    pub event: String,
    pub body: Vec<u8>,
}

pub(super) type Rejection = (StatusCode, &'static str);

const UNSIGNED: Rejection =
    (StatusCode::UNAUTHORIZED, "the signature does not match the webhook secret\n");
const BUSY: Rejection = (StatusCode::SERVICE_UNAVAILABLE, "too many large bodies at once\n");
const TOO_LARGE: Rejection = (StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 25 MiB\n");

impl<S: Sync> FromRequest<S> for Delivery
where
    Arc<Intake>: FromRef<S>,
{
    type Rejection = Rejection;

    async fn from_request(request: Request, state: &S) -> Result<Self, Rejection> {
        let intake = Arc::<Intake>::from_ref(state);
        if intake.keys.is_empty() {
            return Err((
                StatusCode::UNAUTHORIZED,
                "this App has no webhook secret, so it polls and takes no deliveries\n",
            ));
        }
        let (head, mut stream) = request.into_parts();
        let header = |name: &str| {
            head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
        };
        let mut signature = [0; 32];
        let digits = header("x-hub-signature-256").strip_prefix("sha256=").ok_or(UNSIGNED)?;
        hex::decode_to_slice(digits, &mut signature).map_err(|_| UNSIGNED)?;
        if header("content-length").parse().is_ok_and(|length: usize| length > MAX_BYTES) {
            return Err(TOO_LARGE);
        }

        let mut body = Vec::new();
        let mut place = None;
        let read = async {
            while let Some(frame) = stream.frame().await {
                let frame =
                    frame.map_err(|_| (StatusCode::BAD_REQUEST, "the body was cut short\n"))?;
                let Some(bytes) = frame.data_ref() else { continue };
                if body.len() + bytes.len() > MAX_BYTES {
                    return Err(TOO_LARGE);
                } else if body.len() + bytes.len() > ORDINARY_BYTES && place.is_none() {
                    place = Some(intake.room.try_acquire().map_err(|_| BUSY)?);
                    body.reserve_exact(LARGE_BUFFER);
                }
                body.extend_from_slice(bytes);
            }
            Ok(())
        };
        tokio::time::timeout(DEADLINE, read)
            .await
            .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body took over 10 s\n"))??;
        if !intake
            .keys
            .iter()
            .any(|key| key.clone().chain_update(&body).verify_slice(&signature).is_ok())
        {
            return Err(UNSIGNED);
        }
        Ok(Self {
            // The signature does not cover headers, and the id is kept and logged.
            id: header("x-github-delivery").chars().take(MAX_ID_CHARS).collect(),
            event: header("x-github-event").to_owned(),
            body,
        })
    }
}
