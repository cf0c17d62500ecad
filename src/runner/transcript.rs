//! All that an agent printed, for the artifact of a private repository.

use std::collections::VecDeque;

const MAX_BYTES: usize = 8 << 20;

/// Past its limit it keeps the end, which shows how the run went wrong.
#[derive(Default)]
pub struct Transcript {
    lines: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl Transcript {
    pub const FILE: &str = "transcript.txt";

    pub fn push(&mut self, line: String) {
        self.bytes += line.len() + 1;
        self.lines.push_back(line);
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            (self.bytes, self.dropped) = (self.bytes - oldest.len() - 1, self.dropped + 1);
        }
    }

    pub fn text(self) -> String {
        let note = format!("[{} earlier lines are left out: the limit is 8 MiB]", self.dropped);
        let lines = (self.dropped > 0).then_some(note).into_iter().chain(self.lines);
        lines.map(|line| line + "\n").collect()
    }
}
