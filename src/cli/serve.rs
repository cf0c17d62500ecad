//! `beltline serve`: runs the App until it is stopped.

use std::net::SocketAddr;

use anyhow::Context;
use jiff::SignedDuration;

use super::connection::Connection;
use crate::config::Duration;
use crate::reconcile::Settings;
use crate::server;

const POLL: SignedDuration = SignedDuration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// The address for /webhook and /healthz
    #[arg(long, env = "BELTLINE_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:3000")]
    listen: SocketAddr,
    /// The App's webhook secret. Without one, the App polls and takes no deliveries
    #[arg(long, env = "BELTLINE_WEBHOOK_SECRET", hide_env_values = true, value_name = "SECRET")]
    webhook_secret: Option<String>,
    /// How often to look for what no webhook announced [default: 60s, or 10s when polling]
    #[arg(long, env = "BELTLINE_SWEEP", value_name = "DURATION")]
    sweep: Option<Duration>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    super::start_logging("info");
    let secrets: Vec<_> = args
        .webhook_secret
        .into_iter()
        .filter(|secret| !secret.is_empty())
        .map(Into::into)
        .collect();
    let usual = if secrets.is_empty() { POLL } else { Settings::default().sweep };
    let sweep = args.sweep.map_or(usual, |sweep| sweep.0);
    anyhow::ensure!(
        sweep >= SignedDuration::from_millis(100),
        "a sweep every {sweep:#} is too often; use 1s or more"
    );
    let listener = tokio::net::TcpListener::bind(args.listen).await.with_context(|| {
        format!("cannot listen on {}; choose another address with --listen", args.listen)
    })?;
    let app = args.connection.connect(Settings { sweep, ..Settings::default() }).await?;
    if secrets.is_empty() {
        tracing::info!("there is no webhook secret, so the App polls every {sweep:#}");
    } else {
        tracing::info!("taking webhooks at http://{}/webhook", listener.local_addr()?);
    }
    tokio::select! {
        () = app.run() => {}
        () = server::serve(listener, server::router(app.clone(), secrets)) => {}
    }
    Ok(())
}
