//! A job's live log. Secrets are masked before a line leaves here, and workflow commands get GitHub's `##[...]` form.

use std::cmp::Reverse;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::sandbox::Sandbox;
use crate::sandbox::world::JobId;

const MOST_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub struct Log {
    sandbox: Sandbox,
    pub job: JobId,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Longest first, so that a secret that contains another is hidden whole.
    masks: Vec<String>,
    bytes: usize,
}

impl Log {
    pub fn new(sandbox: Sandbox, job: JobId) -> Self {
        Self { sandbox, job, state: Arc::default() }
    }

    pub fn mask(&self, secret: &str) {
        let masks = &mut self.state.lock().masks;
        masks.extend(
            secret.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from),
        );
        masks.sort_by_key(|mask| Reverse(mask.len()));
    }

    pub fn masked(&self, text: &str) -> String {
        self.state.lock().masks.iter().fold(text.to_owned(), |text, mask| text.replace(mask, "***"))
    }

    pub fn say(&self, text: &str) {
        let text = self.masked(text);
        // Only a deleted run has no job to write to.
        self.sandbox.world().append_log(self.job, &text).ok();
    }

    pub fn summarise(&self, markdown: &str) {
        let markdown = self.masked(markdown);
        self.sandbox.world().append_summary(self.job, &markdown).ok();
    }

    pub fn error(&self, cause: &str) {
        self.say(&format!("##[error]{cause}"));
    }

    /// A line that a step printed.
    pub fn output(&self, line: &str) {
        let command = line.trim_start().strip_prefix("::").and_then(|rest| rest.split_once("::"));
        let command = command.and_then(|(head, value)| Some((head.split(' ').next()?, value)));
        let unescape =
            |value: &str| value.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%");
        match command {
            Some(("add-mask", secret)) => self.mask(&unescape(secret)),
            Some(("debug", _)) => {}
            _ if !self.has_room(line) => {}
            Some((name @ ("error" | "warning" | "notice" | "group" | "endgroup"), value)) => {
                self.say(&format!("##[{name}]{}", unescape(&self.masked(value))));
            }
            _ => self.say(line),
        }
    }

    fn has_room(&self, line: &str) -> bool {
        let mut state = self.state.lock();
        let had_room = state.bytes <= MOST_BYTES;
        state.bytes += line.len() + 1;
        let has_room = state.bytes <= MOST_BYTES;
        drop(state);
        if had_room && !has_room {
            self.say("##[warning]The sandbox keeps 32 MiB of a job's output. The rest is dropped.");
        }
        has_room
    }
}
