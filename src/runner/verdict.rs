//! Reads what a worker says of its own run. It may give an outcome, a report, a choice and its usage;
//! the rest of a result is the runner's to say.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use super::failure::Failure;
use crate::card::{Reported, RunResult, fenced};

/// The result that a worker wrote to `path`, if it wrote one.
pub fn from_file(path: &Path) -> Result<Option<RunResult>, Failure> {
    let bytes = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        // Reading a pipe or a device might never end.
        Ok(file) if !file.is_file() => return Err(invalid("it is not a plain file")),
        Ok(file) if file.len() > RunResult::MAX_BYTES as u64 => {
            return Err(invalid("it is larger than 48 MiB"));
        }
        _ => fs::read(path).map_err(invalid)?,
    };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    from_json(serde_json::from_slice(json).map_err(invalid)?).map(Some)
}

pub fn from_json(json: Value) -> Result<RunResult, Failure> {
    let Value::Object(mut fields) = json else { return Err(invalid("it is not a JSON object")) };
    fields.retain(|name, _| !matches!(name.as_str(), "files" | "tree" | "fault"));
    let result = RunResult::parse(Value::Object(fields).to_string().as_bytes())
        .map_err(invalid)?
        .into_inner();
    if result.outcome == Reported::Error {
        let why = invalid("`outcome` must be pass, fail or blocked").why;
        return Err(Failure::new(None, format!("{why}\n\n{}", result.report).trim_end()));
    }
    Ok(result)
}

fn invalid(why: impl ToString) -> Failure {
    Failure::new(None, format!("The worker's result is not valid:\n\n{}", fenced(&why.to_string())))
}
