//! A finished result reaches its card whole, with its verdict and its changes, unless a person moved or
//! closed the card or paused it first, deleted the run, or edited or deleted the record. A push or a merge
//! voids a seat's review.

use anyhow::{Context, ensure};
use beltline::card::{Content, Outcome, RunResult, whole_text};

use super::{Entry, Event, Evidence, MOMENT, Verdict, Written, panels};
use crate::simulation::stage::LAG;

pub fn check(evidence: &Evidence) -> Verdict {
    for entry in evidence.journal {
        let Event::Finished { run, record, result } = &entry.event else { continue };
        let closing = evidence.closing(*record);
        let is_early = |at| closing.is_none_or(|closing| at <= closing.at);
        let deletes = |it: &Entry| matches!(it.event, Event::RunDeleted(it) if it == *run);
        if evidence.tampered_at(*record).is_some_and(is_early)
            || evidence.journal.iter().any(|it| deletes(it) && is_early(it.at))
        {
            continue;
        }
        let closing = closing.with_context(|| format!("record {record} never closed"))?;
        if closing.marker.outcome != Some(Outcome::Withdrawn) || !was_called_off(*evidence, closing)
        {
            is_whole(*evidence, closing, result)?;
        }
    }
    Ok(())
}

/// Whether the card left the record's visit, or was closed or paused, before the record closed.
fn was_called_off(evidence: Evidence, closing: Written) -> bool {
    let opened = evidence.writes().find(|it| it.id == closing.id).unwrap().at;
    let mut before = evidence.on(closing.card).filter(|entry| entry.at <= closing.at);
    let last_visit = before.clone().rev().find_map(|entry| match &entry.event {
        Event::Moved { visit, .. } => Some(visit),
        _ => None,
    });
    let mut pauses = evidence.commands(closing.card, &["pause"]);
    let voids = |it: &Entry| match it.event {
        Event::Pushed => it.at >= opened - LAG * 2 - MOMENT,
        Event::Merged { head, .. } => closing.marker.head == Some(head.to_string()),
        _ => false,
    };
    last_visit != closing.marker.visit.as_ref()
        || !closing.marker.seat.is_empty() && before.clone().any(voids)
        || pauses.any(|(at, ..)| (opened - LAG * 2 - MOMENT..=closing.at).contains(&at))
        || before
            .any(|it| matches!(it.event, Event::Closed(_)) && it.at >= opened - LAG * 2 - MOMENT)
}

fn is_whole(evidence: Evidence, closing: Written, result: &RunResult) -> Verdict {
    let record = closing.id;
    let parts = evidence.records().filter_map(|it| Some((it.marker.part?, it.body)));
    let parts = parts.filter(|(part, _)| part.of.0 == record).map(|(part, body)| (part.n, body));
    let parts = std::collections::BTreeMap::from_iter(parts);
    let text = whole_text([closing.body].into_iter().chain(parts.into_values()));
    let is_seat = !closing.marker.seat.is_empty();
    let has_report = if is_seat { text.ends_with(&result.report) } else { text == result.report };
    ensure!(has_report, "record {record} lacks its run's report");
    let has_findings = result.findings.iter().all(|it| text.contains(&it.problem));
    ensure!(has_findings, "record {record} lacks a finding");

    let outcome = closing.marker.outcome.map(Outcome::word);
    // A write that GitHub refuses, and refuses again, turns the outcome into an error.
    let opened = evidence.writes().find(|it| it.id == record).unwrap().at;
    let meanwhile = evidence.journal.iter().filter(|it| (opened..closing.at).contains(&it.at));
    if outcome == Some("error")
        && meanwhile.filter(|it| matches!(it.event, Event::Refused)).count() > 1
    {
        return Ok(());
    }
    let reported = if is_seat { panels::outcome_of(result) } else { result.outcome };
    let reported = serde_json::to_value(reported)?;
    // After a push during the run, its changes are kept on a branch of their own.
    let during = opened - LAG * 2 - MOMENT..closing.at;
    let is_push = |it: &Entry| matches!(it.event, Event::Pushed) && during.contains(&it.at);
    let is_set_aside = outcome == Some("error")
        && !result.files.is_empty()
        && evidence.on(closing.card).any(is_push);
    ensure!(
        is_set_aside || outcome == reported.as_str(),
        "record {record} says {outcome:?}, its run {reported}"
    );
    for file in &result.files {
        let Content::Text(text) = &file.content else { continue };
        ensure!(evidence.commits_of(&file.path, text) > 0, "record {record} lost its changes");
    }
    Ok(())
}
