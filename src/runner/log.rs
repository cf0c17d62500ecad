//! The job's log. Actions obeys workflow commands in whatever a step prints, so all text goes
//! through here, where it loses that power.

use std::io::Write;

use super::secrets::Secrets;

const TAIL_BYTES: usize = 8 << 10;

/// Actions reads `::name::` at the start of a line and `##[name]` anywhere in it.
pub fn show(text: &str) {
    let mut out = std::io::stdout().lock();
    for line in text.trim_end_matches(['\r', '\n']).split(['\r', '\n']) {
        // A log that nobody reads any more is no reason to lose the work.
        let _ = writeln!(out, "| {}", line.replace("##[", "## ["));
    }
}

/// A worker's output: shown without its secrets, and the end of it kept for the report.
pub struct Log<'a> {
    secrets: &'a Secrets,
    kept: String,
}

impl<'a> Log<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, kept: String::new() }
    }

    pub fn line(&mut self, line: &str) {
        let line = self.secrets.blank(line);
        show(&line);
        self.kept.extend([line.as_str(), "\n"]);
        if self.kept.len() > 4 * TAIL_BYTES {
            self.kept.drain(..self.kept.ceil_char_boundary(self.kept.len() - 2 * TAIL_BYTES));
        }
    }

    /// The last lines as Markdown, or nothing if there were none.
    pub fn tail(&self) -> Option<String> {
        let start = self.kept.ceil_char_boundary(self.kept.len().saturating_sub(TAIL_BYTES));
        let tail = self.kept[start..].trim_end();
        let tail = match start {
            0 => tail.to_owned(),
            _ => format!(
                "[the job's log has the rest]\n{}",
                tail.split_once('\n').map_or(tail, |(_, whole)| whole)
            ),
        };
        (!tail.is_empty()).then(|| crate::card::fenced(&tail))
    }
}
