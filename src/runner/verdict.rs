//! Reads what a worker says of its own run. It may give the fields of its form, and its usage;
//! the rest of a result is the runner's to say.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use serde_json::{Value, json};

use super::failure::Failure;
use super::form::FAIL_NEEDS_A_FINDING;
use crate::card::{Reported, RunResult, fenced};

/// Whether the runner would take the result in `file`, from a station whose form is in `schema`.
pub fn check_result(file: &Path, schema: Option<&Path>) -> anyhow::Result<()> {
    let said = |failure: Failure| anyhow!(failure.why);
    let result = from_file(file).map_err(said)?;
    let result = result.with_context(|| format!("there is no result in {}", file.display()))?;
    let Some(schema) = schema else { return Ok(()) };
    let json = fs::read(schema).with_context(|| format!("cannot read {}", schema.display()))?;
    let json = serde_json::from_slice(&json).context("the schema is not JSON")?;
    permitted(result, &json).map(drop).map_err(said)
}

/// A file that an untrusted program may have left.
pub fn read(path: &Path, limit: usize) -> anyhow::Result<Option<Vec<u8>>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        // Reading a pipe or a device might never end.
        Ok(file) if !file.is_file() => bail!("it is not a plain file"),
        Ok(file) if file.len() > limit as u64 => bail!("it is larger than {} MiB", limit >> 20),
        _ => Ok(Some(fs::read(path)?)),
    }
}

/// The result, if it has only fields and names that the station's form has.
pub fn permitted(result: RunResult, schema: &Value) -> Result<RunResult, Failure> {
    let fields = json!(result);
    let mut fields = fields.as_object().into_iter().flatten().filter(|(name, _)| *name != "usage");
    let problem = fields.find_map(|(name, value)| match schema["properties"].get(name) {
        None => Some(format!("this station takes no `{name}`")),
        Some(field) => {
            let names = field["enum"].as_array().filter(|names| !names.contains(value));
            names.map(|_| format!("`{name}` must be one of {}", field["enum"]))
        }
    });
    let is_bare_fail = result.outcome == Reported::Fail
        && result.findings.is_empty()
        && schema["properties"]["findings"]["description"] == FAIL_NEEDS_A_FINDING;
    match problem.or_else(|| is_bare_fail.then(|| FAIL_NEEDS_A_FINDING.into())) {
        Some(why) => Err(with_report(&why, &result)),
        None => Ok(result),
    }
}

/// The result that a worker wrote to `path`, if it wrote one.
pub fn from_file(path: &Path) -> Result<Option<RunResult>, Failure> {
    let Some(bytes) = read(path, RunResult::MAX_BYTES).map_err(invalid)? else { return Ok(None) };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    from_json(serde_json::from_slice(json).map_err(invalid)?).map(Some)
}

pub fn from_json(json: Value) -> Result<RunResult, Failure> {
    let Value::Object(mut fields) = json else { return Err(invalid("it is not a JSON object")) };
    fields.retain(|name, _| {
        !matches!(name.as_str(), "files" | "tree" | "fault" | "attachments" | "scan")
    });
    // In a strict schema, null stands for a field that is left out.
    let mut json = Value::Object(fields);
    drop_nulls(&mut json);
    let result = RunResult::parse(json.to_string().as_bytes()).map_err(invalid)?.into_inner();
    if result.outcome == Reported::Error {
        return Err(with_report("`outcome` must be pass, fail or blocked", &result));
    }
    Ok(result)
}

fn drop_nulls(json: &mut Value) {
    match json {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn invalid(why: impl ToString) -> Failure {
    Failure::new(None, format!("The worker's result is not valid:\n\n{}", fenced(&why.to_string())))
}

/// The report was paid for, and so is kept.
fn with_report(why: &str, result: &RunResult) -> Failure {
    let report = (!result.report.is_empty())
        .then(|| format!("\n\nIts report:\n\n{}", fenced(&result.report)));
    let findings = (!result.findings.is_empty())
        .then(|| format!("\n\nIts findings:\n\n{}", fenced(&json!(result.findings).to_string())));
    Failure::new(
        None,
        invalid(why).why + &report.unwrap_or_default() + &findings.unwrap_or_default(),
    )
}
