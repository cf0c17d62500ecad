//! opencode writes a `$schema` line into each settings file that it reads and that has none. Written
//! before the working tree is first looked at, the line is not taken for the worker's change.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::card::{Order, OrderedWorker};
use crate::config::Cli;

const FILES: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
const OPENING: &str = "{\n  \"$schema\": \"https://opencode.ai/config.json\",";

/// Stamps the settings in `directory` and in each folder above it in the repository.
pub fn settings(order: &Order, workspace: &Path, directory: &Path) -> Result<()> {
    if !matches!(&order.worker, OrderedWorker::Agent(agent) if agent.cli == Cli::Opencode) {
        return Ok(());
    }
    let folders = directory.ancestors().take_while(|folder| folder.starts_with(workspace));
    let files = folders.flat_map(|folder| FILES.map(|name| fs::canonicalize(folder.join(name))));
    for file in files.flatten().filter(|file| file.starts_with(workspace)) {
        // opencode itself says what is wrong with a file that cannot be read.
        let text = fs::read_to_string(&file).unwrap_or_default();
        let rest = text.trim_start_matches('\u{feff}').trim_start().strip_prefix('{');
        if let Some(rest) = rest.filter(|rest| !rest.contains("\"$schema\"")) {
            fs::write(&file, [OPENING, rest].concat())
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
    }
    Ok(())
}
