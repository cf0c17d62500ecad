//! The job's log. Actions obeys workflow commands in whatever a step prints, so all text goes
//! through here, where it loses that power.

use std::io::Write;
use std::time::{Duration, Instant};

use super::secrets::Secrets;

const TAIL_BYTES: usize = 8 << 10;
const PULSE: Duration = Duration::from_secs(30);
const WITHHELD: &str = "The agent's output is not shown, because the repository is not private.";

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
    /// Shown in place of the output.
    progress: Option<Progress>,
}

struct Progress {
    started: Instant,
    next: Duration,
    steps: usize,
}

impl Progress {
    fn step(&mut self) {
        self.steps += 1;
        let elapsed = self.started.elapsed();
        if elapsed >= self.next {
            show(&format!("The agent is at step {}, after {}.", self.steps, duration(elapsed)));
            self.next = elapsed + PULSE;
        }
    }
}

/// In whole seconds, as `2m 5s`.
pub fn duration(time: Duration) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(time.as_secs().try_into().unwrap_or(i64::MAX)))
}

impl<'a> Log<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, kept: String::new(), progress: None }
    }

    /// For an agent whose log anyone could read.
    pub fn withheld(secrets: &'a Secrets) -> Self {
        show(WITHHELD);
        let progress = Progress { started: Instant::now(), next: Duration::ZERO, steps: 0 };
        Self { progress: Some(progress), ..Self::new(secrets) }
    }

    pub fn line(&mut self, line: &str) {
        let line = self.secrets.blank(line);
        self.progress.as_mut().map_or_else(|| show(&line), Progress::step);
        self.kept.extend([line.as_str(), "\n"]);
        if self.kept.len() > 4 * TAIL_BYTES {
            self.kept.drain(..self.kept.ceil_char_boundary(self.kept.len() - 2 * TAIL_BYTES));
        }
    }

    /// The tail as a further paragraph, or nothing.
    pub fn ending(&self) -> String {
        self.tail().map(|tail| format!("\n\nThe end of its output:\n\n{tail}")).unwrap_or_default()
    }

    /// The same, if people may see it.
    pub fn shown_ending(&self) -> String {
        if self.progress.is_some() { format!("\n\n{WITHHELD}") } else { self.ending() }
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
