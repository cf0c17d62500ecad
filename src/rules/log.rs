//! Picks out of a job's log the part that a person needs.

const TAIL_LINES: usize = 40;
const LINE_CHARS: usize = 400;

/// A log's line without the time that Actions puts before it, and without colours.
pub(super) fn plain(line: &str) -> String {
    let line = line.trim_start_matches('\u{feff}');
    let timed = line
        .split_once(' ')
        .filter(|(time, _)| time.ends_with('Z') && time.parse::<jiff::Timestamp>().is_ok());
    let text = timed.map_or(line, |(_, text)| text);
    anstream::adapter::strip_str(text).to_string().trim_end().chars().take(LINE_CHARS).collect()
}

/// The last lines of a log, before the runner's own tidying up.
pub(super) fn tail(log: &str) -> String {
    let work = log
        .find("Post job cleanup.")
        .and_then(|at| log[..at].rfind('\n'))
        .map_or(log, |end| &log[..end]);
    let mut lines: Vec<String> =
        work.lines().rev().map(plain).filter(|line| !line.is_empty()).take(TAIL_LINES).collect();
    lines.reverse();
    lines.join("\n")
}
