//! The log, on standard error: text for a person, or a JSON object a line for a collector.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Reads a level for Beltline alone, or a whole filter such as `beltline=debug,hyper=trace`.
pub fn filter(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let filter = if text.contains('=') { text.to_owned() } else { format!("beltline={text}") };
    let is_sound = !text.is_empty() && EnvFilter::try_new(&filter).is_ok();
    is_sound.then_some(filter).ok_or("write off, error, warn, info, debug or trace")
}

pub fn start(filter: &str, format: Format) {
    let log =
        tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(stderr);
    match format {
        Format::Text => log.with_ansi(stderr().is_terminal()).init(),
        Format::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}
