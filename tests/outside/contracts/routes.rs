//! Reads the REST routes out of `src/github`, so that a new call cannot stay out of the recording.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::recording::Exchange;

/// Each route of the client, as `METHOD /path/*`, that got no successful answer in `exchanges`.
pub fn unexercised(exchanges: &[Exchange]) -> Vec<String> {
    let answered: BTreeSet<String> = exchanges
        .iter()
        .filter(|exchange| exchange.status < 400)
        .map(|it| format!("{} {}", it.method, it.address.split('?').next().unwrap()))
        // A ref's name is one parameter, whatever slashes it has.
        .map(|line| line.replace("/heads/beltline/", "/heads/"))
        .map(|line| line.replace("/ref/beltline/attachments/", "/ref/"))
        .collect();
    let sources = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/github"));
    let routes: BTreeSet<String> =
        sources.iter().flat_map(|file| routes_in(&fs::read_to_string(file).unwrap())).collect();
    let is_unexercised = |route: &String| {
        let glob = GlobBuilder::new(route).literal_separator(true).build().unwrap();
        let glob = glob.compile_matcher();
        !answered.iter().any(|line| glob.is_match(line))
    };
    routes.into_iter().filter(is_unexercised).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        // The endpoint has the API's own addresses, and no route.
        Err(_) if path.ends_with("endpoint.rs") => Vec::new(),
        Err(_) => Vec::from_iter((path.extension().unwrap() == "rs").then(|| path.to_owned())),
    }
}

/// A route is a string that is given to `Repo::path`, or starts with `/`, or with `{}/` to go on from another.
fn routes_in(source: &str) -> Vec<String> {
    let code = source.split("#[cfg(test)]").next().unwrap().lines();
    let code: String = code
        .filter(|line| !line.trim().starts_with("//"))
        .flat_map(str::split_whitespace)
        .collect();
    let route = |(quote, _): (usize, &str)| {
        let (before, text) = (&code[..quote], code[quote + 1..].split(['"', '?']).next()?);
        let path = if before.ends_with(".starts_with(") {
            return None;
        } else if before.trim_end_matches("format!(").ends_with(".path(") {
            format!("/repos/*/*/{text}")
        } else if let Some(rest) = text.strip_prefix("{}/") {
            format!("/**/{rest}")
        } else if text.strip_prefix('/')?.starts_with(char::is_alphabetic) {
            text.replace("{repository}", "*/*")
        } else {
            return None;
        };
        let parts = path.split('{').map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
        let path = parts.collect::<Vec<_>>().join("*");
        // `Repo::path` itself.
        (path != "/repos/*/*").then(|| format!("{} {path}", method(before)))
    };
    code.match_indices('"').filter_map(route).collect()
}

/// The method of the statement that `before` ends in.
fn method(before: &str) -> &'static str {
    let statement = before.rsplit([';', '{']).next().unwrap();
    let has = |word: &str| {
        [format!(".{word}("), format!(".{word}::"), format!("Method::{}", word.to_uppercase())]
            .iter()
            .any(|call| statement.contains(call))
    };
    let mut writes = ["POST", "PATCH", "PUT", "DELETE"].into_iter();
    let otherwise = if has("create") { "POST" } else { "GET" };
    writes.find(|method| has(&method.to_lowercase())).unwrap_or(otherwise)
}
