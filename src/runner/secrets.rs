//! The order's secrets: given to the worker, blanked from all that it says, and looked for in its
//! changes. This stops an accident; a worker that means to hide one can.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde_json::Value;

use crate::card::Order;

/// Actions' own variables, which an order cannot ask for as secrets.
const WITHHELD: [&str; 3] = ["GITHUB_", "ACTIONS_", "RUNNER_"];
/// A shorter value turns up in files, and in base64, by chance.
const TELLING: usize = 8;
/// The same for one part of a longer secret, where words such as `service_account` are no secret.
const TELLING_PART: usize = 16;
/// Base64 is blanked wherever this many characters match, since tools wrap it over lines.
const PIECE: usize = 8;

/// The order's secrets that the workflow passed. Actions passes one that was never set as empty.
pub struct Secrets {
    values: BTreeMap<String, String>,
    /// Longest first, so that no secret is left half blanked by another that it contains.
    plain: Vec<String>,
    pieces: BTreeSet<[u8; PIECE]>,
    /// A secret's name, and text that could have come only from it.
    traces: Vec<(String, String)>,
}

impl Secrets {
    pub fn of(order: &Order) -> Self {
        let names = order
            .secrets
            .iter()
            .filter(|name| !WITHHELD.iter().any(|start| name.starts_with(start)));
        let passed = names.filter_map(|name| Some((name.clone(), env::var(name).ok()?)));
        let values: BTreeMap<_, _> = passed.filter(|(_, value)| !value.is_empty()).collect();
        let (mut plain, mut pieces, mut traces) = (Vec::new(), BTreeSet::new(), Vec::new());
        for (name, value) in &values {
            // Output is read line by line. A line such as `{` in a longer secret gives nothing away.
            let lines = value.lines().map(str::trim);
            let lines = lines.filter(|line| line.len() > 3 || *line == value.trim());
            plain.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
            for part in telling_parts(value) {
                for encoded in base64_forms(&part) {
                    pieces.extend(encoded.as_bytes().array_windows());
                    traces.push((name.clone(), encoded));
                }
                // As an agent's events quote it.
                let quoted = Value::from(part.as_str()).to_string();
                plain.extend([quoted[1..quoted.len() - 1].to_owned(), part.clone()]);
                traces.push((name.clone(), part));
            }
        }
        plain.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        plain.dedup();
        traces.dedup();
        Self { values, plain, pieces, traces }
    }

    pub fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.values.iter().map(|(name, value)| (name.into(), value.into()))
    }

    pub fn blank(&self, text: &str) -> String {
        let text = self.plain.iter().fold(text.to_owned(), |text, it| text.replace(it, "***"));
        if self.pieces.is_empty() {
            return text;
        }
        // A piece is ASCII, so it starts and ends between characters.
        let (mut blanked, mut done) = (String::new(), 0);
        for (at, piece) in text.as_bytes().array_windows().enumerate() {
            if self.pieces.contains(piece) {
                if at > done || blanked.is_empty() {
                    blanked.extend([&text[done..at], "***"]);
                }
                done = at + PIECE;
            }
        }
        blanked + &text[done..]
    }

    /// The name of a secret that is in `content`, plain or in base64.
    pub fn found_in(&self, content: &[u8]) -> Option<&str> {
        if self.traces.is_empty() {
            return None;
        }
        let text = String::from_utf8_lossy(content);
        let unwrapped: String = text.lines().map(str::trim).collect();
        let found = self.traces.iter().find(|(_, trace)| unwrapped.contains(trace));
        found.map(|(name, _)| name.as_str())
    }
}

/// What gives a secret away: itself, its lines, or the values in a login file.
fn telling_parts(secret: &str) -> Vec<String> {
    let secret = secret.trim();
    match serde_json::from_str(secret) {
        Ok(login @ (Value::Object(_) | Value::Array(_))) => values_in("", &login),
        _ if secret.contains('\n') => long_lines(secret, TELLING_PART),
        _ => long_lines(secret, TELLING),
    }
}

fn values_in(key: &str, json: &Value) -> Vec<String> {
    let is_named = |word: &&str| key.to_lowercase().ends_with(word);
    match json {
        Value::Object(fields) => fields.iter().flat_map(|(key, it)| values_in(key, it)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| values_in(key, item)).collect(),
        Value::String(text) if ["key", "token", "secret", "password"].iter().any(is_named) => {
            long_lines(text, TELLING)
        }
        // A login file names its provider's public addresses.
        Value::String(_) if ["scope", "_uri", "_url"].iter().any(is_named) => Vec::new(),
        Value::String(text) => long_lines(text, TELLING_PART),
        _ => Vec::new(),
    }
}

fn long_lines(text: &str, least: usize) -> Vec<String> {
    // Every PEM file has the same first and last line.
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("-----"));
    lines.filter(|line| line.len() >= least).map(str::to_owned).collect()
}

/// The characters that `text` alone decides, at each of the three places where it can start.
fn base64_forms(text: &str) -> impl Iterator<Item = String> {
    (0..3_usize).flat_map(move |before| {
        let bytes = [&[0, 0][..before], text.as_bytes()].concat();
        let own = (before * 4).div_ceil(3)..bytes.len() * 4 / 3;
        [STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|form| form.encode(&bytes)[own.clone()].to_owned())
    })
}
