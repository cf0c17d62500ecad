//! Reads SARIF 2.1.0 as scanners write it, and picks the results that concern the changed files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use url::Url;

use crate::runner::secrets::Secrets;

/// Of one result's line.
const LINE_CHARS: usize = 500;
/// How many `uriBaseId`s may rest on one another.
const MAX_BASES: usize = 8;
/// How deep the repository may lie in a path from another machine.
const MAX_ROOT_PARTS: usize = 12;
/// Worst first.
const LEVELS: [&str; 4] = ["error", "warning", "note", "none"];

pub struct Report {
    pub tools: String,
    pub total: u64,
    /// One for each result that is not known to be in an unchanged file, worst first.
    pub lines: Vec<String>,
    /// What the scanner itself says went wrong.
    pub failure: Option<String>,
}

pub struct Places<'a> {
    pub workspace: &'a Path,
    /// Where the script started.
    pub directory: &'a Path,
    /// `None` if they are not known.
    pub changed: Option<BTreeSet<String>>,
}

pub fn read(text: &str, places: &Places, secrets: &Secrets) -> Result<Report> {
    let log: Value = serde_json::from_str(text)?;
    let version = log["version"].as_str().unwrap_or_default();
    ensure!(version.starts_with("2.1."), "its version is not 2.1.0");
    let runs = log["runs"].as_array().filter(|runs| !runs.is_empty()).context("it has no run")?;
    // Blanked first, or the cut could leave half a secret.
    let one_line = |text: &str| -> String {
        let words = Vec::from_iter(secrets.blank(text).split_whitespace().map(str::to_owned));
        words.join(" ").chars().filter(|c| !c.is_control()).take(LINE_CHARS).collect()
    };
    let (mut tools, mut total, mut lines, mut failure) = (BTreeSet::new(), 0, Vec::new(), None);
    for run in runs {
        let driver = &run["tool"]["driver"];
        let tool = driver["name"].as_str().unwrap_or("the scanner");
        tools.insert(tool);
        failure = failure.or_else(|| Some(one_line(&format!("{tool} {}", trouble(run)?))));
        let parts = [driver].into_iter().chain(items(&run["tool"]["extensions"]));
        let rules = parts.flat_map(|part| items(&part["rules"]));
        let rules: BTreeMap<_, _> = rules.filter_map(|it| Some((it["id"].as_str()?, it))).collect();
        for result in items(&run["results"]) {
            ensure!(result.is_object(), "a result is not an object");
            if result["kind"] == "pass"
                || result["kind"] == "notApplicable"
                || result["baselineState"] == "absent"
            {
                continue;
            }
            total += 1;
            let Some(place) = places.of(result, run) else { continue };
            let id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
            let rule = id.and_then(|id| rules.get(id).copied());
            let rule = rule.unwrap_or_else(|| item(&driver["rules"], &result["ruleIndex"]));
            let level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());
            let rank = LEVELS.iter().position(|known| Some(*known) == level).unwrap_or(1);
            // Listed all the same: the change under review may be what suppressed it.
            let mark = if items(&result["suppressions"]).is_empty() { "" } else { " (suppressed)" };
            let id = id.or(rule["id"].as_str()).unwrap_or(tool);
            let line = format!("{}{mark} {place} {id}: {}", LEVELS[rank], message(result, rule));
            lines.push((rank, one_line(&line)));
        }
    }
    lines.sort_by_key(|(rank, _)| *rank);
    let lines = lines.into_iter().map(|(_, line)| line).collect();
    Ok(Report { tools: one_line(&Vec::from_iter(tools).join(", ")), total, lines, failure })
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn item<'v>(list: &'v Value, index: &Value) -> &'v Value {
    index.as_u64().and_then(|index| items(list).get(index as usize)).unwrap_or(&Value::Null)
}

/// How a run says that it did not get to the end.
fn trouble(run: &Value) -> Option<String> {
    let invocations = items(&run["invocations"]);
    let mut notes = invocations.iter().flat_map(|it| {
        ["toolExecutionNotifications", "toolConfigurationNotifications"].map(|key| items(&it[key]))
    });
    if let Some(error) = notes.find_map(|notes| notes.iter().find(|it| it["level"] == "error")) {
        Some(format!("reports an error: {}", message(error, &Value::Null).trim_end_matches('.')))
    } else if invocations.iter().any(|it| it["executionSuccessful"] == false) {
        Some("says that its run was unsuccessful".into())
    } else {
        // A scan that found nothing has an empty list.
        (!run["results"].is_array()).then(|| "gives no list of results".into())
    }
}

fn message(result: &Value, rule: &Value) -> String {
    let message = &result["message"];
    let named = &rule["messageStrings"][message["id"].as_str().unwrap_or_default()];
    let texts =
        [&message["text"], &message["markdown"], &named["text"], &rule["shortDescription"]["text"]];
    let text = texts.into_iter().find_map(Value::as_str).unwrap_or("(no message)");
    let mut parts = text.split('{');
    let first = parts.next().unwrap_or_default().to_owned();
    // Only as much as is shown, however often a long argument is used.
    parts.fold(first, |text, part| {
        let filled =
            part.split_once('}').filter(|_| text.len() < 4 * LINE_CHARS).and_then(|(n, rest)| {
                Some(format!("{}{rest}", message["arguments"][n.parse::<usize>().ok()?].as_str()?))
            });
        text + &filled.unwrap_or_else(|| format!("{{{part}"))
    })
}

impl Places<'_> {
    /// Where a result is, unless each of its locations is a file that the card leaves as it was.
    fn of(&self, result: &Value, run: &Value) -> Option<String> {
        let (mut unknown, mut is_elsewhere) = (None, false);
        for location in items(&result["locations"]) {
            let location = &location["physicalLocation"];
            let mut artifact = &location["artifactLocation"];
            if artifact["uri"].is_null() {
                artifact = &item(&run["artifacts"], &artifact["index"])["location"];
            }
            let Some(uri) = artifact["uri"].as_str() else { continue };
            let line = location["region"]["startLine"].as_u64();
            let at = |path: &str| line.map_or(path.to_owned(), |line| format!("{path}:{line}"));
            let paths = self.readings(uri, artifact, run);
            let mut changed =
                paths.iter().filter_map(|path| self.changed.as_ref()?.get(path.to_str()?));
            if let Some(path) = changed.next() {
                return Some(at(path));
            } else if self.changed.is_some()
                && paths.iter().any(|it| self.workspace.join(it).is_file())
            {
                is_elsewhere = true;
            } else {
                unknown.get_or_insert_with(|| at(uri));
            }
        }
        unknown.or_else(|| (!is_elsewhere).then(|| "(no file)".into()))
    }

    /// The paths, from the repository's root, that a location may mean. Scanners differ on where a
    /// relative one starts and on whether it is escaped, and one in a container has a root of its own.
    fn readings<'v>(&self, uri: &'v str, mut artifact: &'v Value, run: &'v Value) -> Vec<PathBuf> {
        let mut chain = vec![uri];
        while let Some(base) = artifact["uriBaseId"].as_str().filter(|_| chain.len() <= MAX_BASES) {
            let base = &run["originalUriBaseIds"][base];
            let Some(uri) = base["uri"].as_str() else { break };
            chain.push(uri);
            artifact = base;
        }
        let starts = [self.directory, self.workspace];
        let resolved = starts.iter().filter_map(|start| {
            let start = Url::from_directory_path(start).ok()?;
            let url = chain.iter().rev().try_fold(start, |url, part| url.join(part).ok())?;
            url.to_file_path().ok()
        });
        let unescaped =
            starts.iter().map(|start| start.join(uri)).filter(|_| uri.contains(['#', '?', '%']));
        let from_root = |path: PathBuf| match path.strip_prefix(self.workspace) {
            Ok(inside) => Some(inside.to_owned()),
            Err(_) => (1..path.iter().count().min(MAX_ROOT_PARTS))
                .map(|skipped| PathBuf::from_iter(path.iter().skip(skipped)))
                .find(|rest| self.workspace.join(rest).is_file()),
        };
        resolved.chain(unescaped).filter_map(from_root).collect()
    }
}
