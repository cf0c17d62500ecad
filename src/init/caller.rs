//! Edits the secret lines of the caller workflow, and nothing else: the file is the person's own.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::templates::STATION_PATH;

pub fn parse(workflow: &str) -> Option<Value> {
    serde_saphyr::from_str(workflow.trim_start_matches('\u{feff}')).ok()
}

/// The jobs that call the station workflow.
pub fn calls(workflow: &mut Value) -> impl Iterator<Item = &mut Value> {
    let jobs = workflow.get_mut("jobs").and_then(Value::as_object_mut).into_iter();
    jobs.flat_map(|jobs| jobs.values_mut()).filter(|job| job["uses"] == format!("./{STATION_PATH}"))
}

pub fn passes_exactly(job: &Value, secrets: &BTreeSet<String>) -> bool {
    match job.get("secrets") {
        None => secrets.is_empty(),
        Some(given) => given
            .as_object()
            .is_some_and(|given| BTreeSet::from_iter(given.keys().cloned()) == *secrets),
    }
}

pub fn entry(name: &str) -> String {
    format!("{name}: ${{{{ secrets.{name} }}}}")
}

/// The workflow passing exactly `secrets`. `None` unless reading it back shows that and no other change.
pub fn with_secrets(workflow: &str, secrets: &BTreeSet<String>) -> Option<String> {
    let edited = edit(workflow, secrets)?;
    let (mut before, mut after) = (parse(workflow)?, parse(&edited)?);
    if !calls(&mut after).all(|job| passes_exactly(job, secrets)) {
        return None;
    }
    for job in calls(&mut before).chain(calls(&mut after)) {
        job.as_object_mut()?.remove("secrets");
    }
    (before == after).then_some(edited)
}

fn edit(workflow: &str, secrets: &BTreeSet<String>) -> Option<String> {
    let end = if workflow.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<String> = workflow.lines().map(String::from).collect();
    let uses =
        lines.iter().position(|line| key(line) == Some("uses") && line.contains(STATION_PATH))?;
    let depth = indent(&lines[uses]);
    let start =
        lines[..uses].iter().rposition(|line| key(line).is_some() && indent(line) < depth)?;
    let job = start + 1..block_end(&lines, start);
    let head =
        job.clone().find(|at| key(&lines[*at]) == Some("secrets") && indent(&lines[*at]) == depth);
    let head = head.unwrap_or_else(|| {
        lines.insert(job.end, format!("{:depth$}secrets:", ""));
        job.end
    });
    if !lines[head].split_once(':')?.1.split('#').next()?.trim().is_empty() {
        return None;
    }
    let block = head + 1..block_end(&lines, head);
    let mut entries = lines[block.clone()].to_vec();
    let inner =
        entries.iter().find(|line| key(line).is_some()).map_or(depth + 2, |line| indent(line));
    entries.retain(|line| {
        indent(line) != inner || key(line).is_none_or(|name| secrets.contains(name))
    });
    let missing = secrets.iter().filter(|name| !entries.iter().any(|line| key(line) == Some(name)));
    let added: Vec<_> = missing.map(|name| format!("{:inner$}{}", "", entry(name))).collect();
    lines.splice(block, entries.into_iter().chain(added));
    if secrets.is_empty() {
        lines.remove(head);
    }
    Some(lines.join(end) + end)
}

/// Just past the last line that is nested under the one at `head`.
fn block_end(lines: &[String], head: usize) -> usize {
    let content = (head + 1..lines.len()).filter(|at| key(&lines[*at]).is_some());
    content.take_while(|at| indent(&lines[*at]) > indent(&lines[head])).last().unwrap_or(head) + 1
}

/// `None` for a comment or a blank line.
fn key(line: &str) -> Option<&str> {
    let line = Some(line.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'))?;
    Some(line.split(':').next()?.trim_matches([' ', '"', '\'']))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
