//! Picks out of a job's log the part that a person needs.

const TAIL_LINES: usize = 40;
const LINE_CHARS: usize = 400;
const ERROR_LINES: usize = 25;
/// Actions puts this before its own errors, and before each line that a problem matcher knows.
const MARKED: &str = "##[error]";
const EXITED: &str = "##[error]Process completed with exit code";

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

/// The first real error in a job's log, in at most 25 lines. With none that it knows, the end of the
/// step that failed.
pub fn first_error(log: &str) -> String {
    let log: Vec<String> = log.lines().map(plain).collect();
    let step = failed_step(&log);
    let lines: Vec<&str> =
        step.iter().map(|line| line.strip_prefix(MARKED).unwrap_or(line)).collect();
    // Passing tests print the word "error" too, so a tool's own verdict comes before any guess.
    let known = (0..lines.len()).find_map(|at| {
        [rust_test, pytest, jest, go_test, compiler].iter().find_map(|tool| tool(&lines, at))
    });
    let guessed = || {
        let at = step.iter().position(|line| line.starts_with(MARKED) || reads_as_error(line))?;
        Some(lines[at.saturating_sub(5)..].iter().copied().take(ERROR_LINES).collect())
    };
    let mut found = known
        .or_else(guessed)
        .unwrap_or_else(|| lines[lines.len().saturating_sub(ERROR_LINES)..].to_vec());
    found.truncate(ERROR_LINES);
    found.join("\n").trim_matches('\n').to_owned()
}

/// What the first step to fail printed, without the script that Actions echoes before it.
fn failed_step(log: &[String]) -> Vec<&str> {
    let end = log.iter().position(|line| line.starts_with(EXITED));
    let end = end.or_else(|| log.iter().position(|line| line == "Post job cleanup."));
    let work = &log[..end.unwrap_or(log.len())];
    // An action fails with an error of its own, and no exit code.
    let failure = match log.get(work.len()) {
        Some(line) if line.starts_with(EXITED) => None,
        _ => work.iter().position(|line| line.starts_with(MARKED)),
    };
    let is_step = |line: &String| line.starts_with("##[group]Run ");
    let step = match work[..failure.unwrap_or(work.len())].iter().rposition(is_step) {
        Some(start) => {
            let step = &work[start + 1..];
            let step = &step[..step.iter().position(is_step).unwrap_or(step.len())];
            let echoed = step.iter().position(|line| line == "##[endgroup]");
            let printed = &step[echoed.map_or(0, |end| end + 1)..];
            // Of a step that printed nothing, the script is all there is to show.
            if printed.iter().all(String::is_empty) { &work[start..] } else { printed }
        }
        None => work,
    };
    let lines = step.iter().filter(|line| *line != "##[endgroup]");
    lines.map(|line| line.strip_prefix("##[group]").unwrap_or(line)).collect()
}

type Excerpt<'a> = Option<Vec<&'a str>>;

/// The line at `at` and those after it, up to the first that `ends` the block.
fn block<'a>(lines: &[&'a str], at: usize, ends: impl Fn(&str) -> bool) -> Vec<&'a str> {
    let rest = lines[at + 1..].iter().copied().take_while(|line| !ends(line));
    [lines[at]].into_iter().chain(rest).collect()
}

/// Drops lines after the heading until the one at `key`, which gives the cause, is well within the limit.
fn keeping(mut block: Vec<&str>, key: Option<usize>) -> Vec<&str> {
    if let Some(key) = key.filter(|key| block.len() > ERROR_LINES && *key > ERROR_LINES / 2) {
        block.splice(1..key + 2 - ERROR_LINES / 2, ["[...]"]);
    }
    block
}

fn rust_test<'a>(lines: &[&'a str], at: usize) -> Excerpt<'a> {
    let heading = |line: &str| line.starts_with("---- ") && line.ends_with(" stdout ----");
    heading(lines[at]).then(|| {
        let block = block(lines, at, |line| {
            heading(line) || line == "failures:" || line.starts_with("note: run with `RUST_BACK")
        });
        let panic = block.iter().position(|line| line.contains(" panicked at "));
        let last = block.len() - 1;
        keeping(block, panic.or(Some(last)))
    })
}

fn pytest<'a>(lines: &[&'a str], at: usize) -> Excerpt<'a> {
    let section = matches!(lines[at].trim_matches('='), " FAILURES " | " ERRORS ");
    (section && at + 1 < lines.len()).then(|| {
        // A row of `_ _ _` only parts two frames of one failure.
        let heading = |line: &str| {
            line.starts_with('_') && line.ends_with('_') && line.contains(char::is_alphabetic)
        };
        let block = block(lines, at + 1, |line| heading(line) || line.starts_with("==="));
        let cause = block.iter().position(|line| line.starts_with("E  "));
        keeping(block, cause)
    })
}

fn jest<'a>(lines: &[&'a str], at: usize) -> Excerpt<'a> {
    let name = lines[at].strip_prefix("  \u{25cf} ")?;
    (name != "Console")
        .then(|| block(lines, at, |line| !line.is_empty() && !line.starts_with("   ")))
}

/// With `-v`, a test's messages come before its verdict; without, after it.
fn go_test<'a>(lines: &[&'a str], at: usize) -> Excerpt<'a> {
    let name = lines[at].strip_prefix("--- FAIL: ")?.split(' ').next()?;
    let mut verdict = block(lines, at, |line| {
        ["--- ", "=== ", "FAIL", "exit status "].iter().any(|start| line.starts_with(start))
    });
    verdict.retain(|line| !line.trim_start().starts_with("--- PASS: "));
    let subtest = verdict[1..].iter().find_map(|line| line.trim_start().strip_prefix("--- FAIL: "));
    let subtest = subtest.and_then(|line| line.split(' ').next());
    let (mut said, mut speaking) = (Vec::new(), false);
    for line in &lines[..at] {
        if line.starts_with("=== ") {
            let test = line.rsplit(' ').next();
            speaking = test == Some(name) || test == subtest;
        } else if speaking && line.starts_with(' ') {
            said.push(*line);
        }
    }
    verdict.splice(1..1, said);
    Some(verdict)
}

/// rustc, go, tsc, gcc and the like.
fn compiler<'a>(lines: &[&'a str], at: usize) -> Excerpt<'a> {
    let line = lines[at];
    let next = lines.get(at + 1).copied().unwrap_or_default();
    if line.starts_with("error") && next.trim_start().starts_with("--> ") {
        return Some(block(lines, at, str::is_empty));
    }
    let (place, message) = line.split_once(": ")?;
    let is_place = !place.contains(' ')
        && place.contains([':', '('])
        && place.contains('.')
        && place.trim_end_matches(')').ends_with(|c: char| c.is_ascii_digit());
    let is_error = message.starts_with("error")
        || message.starts_with("fatal error")
        || place.contains(".go:") && place.matches(':').count() == 2;
    (is_place && is_error).then(|| block(lines, at, |line| !line.starts_with([' ', '\t'])))
}

fn reads_as_error(line: &str) -> bool {
    const STARTS: [&str; 9] =
        ["error:", "error[", "Error:", "ERROR", "fatal:", "panic:", "FAIL", "npm error", "not ok "];
    let first = line.split(' ').next().unwrap_or_default();
    STARTS.iter().any(|start| line.starts_with(start))
        || ["Error:", "Exception:"].iter().any(|end| first.ends_with(end))
        || line.ends_with(": command not found")
}
