//! How findings, seats' reviews and a panel's summary read.

use std::collections::BTreeMap;

use super::findings::{Kept, Numbered};
use super::wording::{code, record_url};
use crate::card::{
    Card, Diff, Finding, FindingId, InlineComment, Marker, NewReview, Record, clean, clean_line,
};
use crate::config::Vote;

/// A review's body stays under GitHub's 65,536 characters.
const REVIEW_BYTES: usize = 60_000;
/// More would bury the diff, and GitHub times out on a review with very many.
const MAX_INLINE: usize = 50;

pub(super) fn count(blocking: usize) -> String {
    if blocking == 0 { "CLEAN".to_owned() } else { format!("BLOCKING ({blocking})") }
}

pub(super) fn word(objects: bool) -> &'static str {
    if objects { "REQUEST CHANGES" } else { "APPROVE" }
}

/// The first line of a record with findings.
pub(super) fn opening(marker: &Marker, blocking: usize) -> String {
    let head = marker.head.as_deref().unwrap_or_default();
    match marker.seat.as_str() {
        "" => format!("{} at `{head:.7}`", count(blocking)),
        _ => format!("**{}** at `{head:.7}`, from {}", word(blocking > 0), seat(marker)),
    }
}

pub(super) fn seat(marker: &Marker) -> String {
    let role = match marker.vote {
        Vote::Full => "",
        Vote::Veto => " (shadow with a veto)",
        Vote::None => " (shadow, no vote)",
    };
    format!("{}{role}", clean_line(&marker.seat))
}

/// Untrusted text as a quote. It has no blank line, and a code block that it leaves open ends with it.
pub(super) fn quote(text: &str) -> String {
    let lines: Vec<String> = text
        .trim()
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(|line| format!("> {line}"))
        .collect();
    clean(&lines.join("\n")).replace("\n\n", "\n> \n")
}

/// One finding, as one paragraph, so that [`blocks_in`] finds it again.
pub(super) fn block(card: &Card, marker: &Marker, it: &Numbered) -> String {
    let Finding { severity, file, line, problem, fix, .. } = &it.finding;
    let sign = match (it.is_struck, it.blocks) {
        (true, _) => "⚪",
        (_, true) => "🔴",
        _ => "🟡",
    };
    let place = file.as_deref().filter(|file| !file.is_empty()).map(|file| {
        let shown = code(&line.map_or(file.to_owned(), |line| format!("{file}:{line}")));
        let is_plain = |part: &str| {
            !["", ".", ".."].contains(&part)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let (head, anchor) = (marker.head.as_deref(), line.map(|line| format!("#L{line}")));
        match head.filter(|_| file.split('/').all(is_plain)) {
            Some(head) => format!(
                " · [{shown}]({}/blob/{head}/{file}{})",
                card.repository_url,
                anchor.unwrap_or_default()
            ),
            None => format!(" · {shown}"),
        }
    });
    let struck = if it.is_struck { " · struck earlier, so it does not count" } else { "" };
    let mut text = quote(problem);
    if !fix.trim().is_empty() {
        // A block, such as code, cannot start in the middle of a line.
        let gap = if fix.trim().contains('\n') { "\n" } else { " " };
        text = quote(&format!("{}\n\n**Fix:**{gap}{}", problem.trim(), fix.trim()));
    }
    format!(
        "{sign} **`{}`** {}{}{struck}\n{text}",
        it.id,
        severity.word(),
        place.unwrap_or_default()
    )
}

/// The findings in a record's text. The App's come before the report, so the first of each id is the true one.
pub(super) fn blocks_in(text: &str) -> BTreeMap<FindingId, String> {
    let mut blocks = BTreeMap::new();
    for block in text.split("\n\n") {
        let id = block.lines().next().and_then(|line| line.split_once(" **`")?.1.split_once("`**"));
        if let Some(id) = id.and_then(|(id, _)| id.parse().ok()) {
            blocks.entry(id).or_insert_with(|| block.to_owned());
        }
    }
    blocks
}

/// For a finding whose text is in a comment that was deleted.
pub(super) fn lost(card: &Card, it: &Kept) -> String {
    format!("**`{}`**: see [its record]({}).", it.id, record_url(card, it.record))
}

/// A seat's verdict for the pull request: findings on their lines where the diff has those, else in the body.
pub(super) fn review(
    card: &Card,
    record: &Record,
    (pull, diff): (u64, &Diff),
    findings: &[Numbered],
    report: &str,
) -> NewReview {
    let blocking = findings.iter().filter(|it| it.blocks).count();
    let (mut inline, mut rest, mut all) = (Vec::new(), Vec::new(), Vec::new());
    for it in findings.iter().filter(|it| !it.is_struck) {
        let body = block(card, record, it);
        all.push(body.clone());
        match it
            .finding
            .file
            .as_deref()
            .map(|file| file.trim_start_matches("./"))
            .zip(it.finding.line)
        {
            Some((path, line)) if inline.len() < MAX_INLINE && diff.shows(path, line) => {
                inline.push(InlineComment { path: path.to_owned(), line, body })
            }
            _ => rest.push(body),
        }
    }
    let compose = |blocks: &[String]| {
        let dismissal = match blocking > 0 && record.vote != Vote::None {
            true => " · to drop a finding, comment `/beltline dismiss ID WHY`",
            false => "",
        };
        let link = format!("[The whole review]({})", record_url(card, record));
        let mut text = format!("{}\n<sub>{link}{dismissal}</sub>", opening(record, blocking));
        let mut left = blocks.len();
        for block in blocks {
            if text.len() + block.len() > REVIEW_BYTES {
                return format!("{text}\n\n{left} more findings do not fit here. {link} has them.");
            }
            (text, left) = (format!("{text}\n\n{block}"), left - 1);
        }
        if text.len() + report.len() <= REVIEW_BYTES { format!("{text}\n\n{report}") } else { text }
    };
    let commit = record.head.clone().unwrap_or_default();
    NewReview { pull, commit, body: compose(&rest), plain: compose(&all), inline }
}
