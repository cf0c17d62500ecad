//! Keeps an App running. When it crashes it is dropped with all that it remembers, and a new one starts.

use std::sync::Arc;
use std::time::Duration;

use beltline::github::Credentials;
use beltline::reconcile::{App, Settings};
use beltline::sandbox::Sink;
use beltline::sandbox::world::APP_ID;
use beltline::server;

use super::journal::{Event, Phase};
use super::stage::Stage;
use super::transport::{self, Wire};
use crate::shop::SECRET;

pub const BEFORE_WRITE: &str = "a crash before a write";
pub const AFTER_WRITE: &str = "a crash after a write";
const NO_WEBHOOKS: &str = "an App that gets no webhooks";
pub const KINDS: [&str; 3] = [BEFORE_WRITE, AFTER_WRITE, NO_WEBHOOKS];

pub async fn keep_running(stage: &Arc<Stage>) {
    loop {
        tokio::select! {
            biased;
            () = stage.crash.notified() => {}
            () = live(stage) => {}
        }
        stage.note(0, Event::Crashed);
        stage.pause(if stage.mishap(0.2) { 30..150 } else { 0..5 }).await;
    }
}

/// Returns if the App cannot sign in, as `serve` does.
async fn live(stage: &Arc<Stage>) {
    let sandbox = &stage.shop.sandbox;
    let wire = Wire::new(stage);
    let endpoint = transport::endpoint(stage, move |request| wire.clone().exchange(request));
    let credentials = Credentials::new(APP_ID, sandbox.app_key().pem()).unwrap();
    let Ok(app) = App::connect(endpoint, credentials, Settings::default(), sandbox.clock()).await
    else {
        return;
    };
    let listen = async {
        if !stage.has_webhooks {
            return stage.saw(NO_WEBHOOKS);
        }
        let sink = Sink::Router(server::router(app.clone(), vec![SECRET.into()]));
        let _webhooks = sandbox.send_webhooks(sink, SECRET);
        while stage.phase() < Phase::Deaf {
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    };
    tokio::join!(biased; listen, app.run());
}
