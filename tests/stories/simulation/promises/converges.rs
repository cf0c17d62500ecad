//! Once faults stop, every card comes to rest for a reason that a person can see. With every webhook lost a
//! drag and a result are acted on within a sweep, and a settled board gets no writes, even after a restart.

use anyhow::ensure;
use beltline::card::{Kind, Route, State, Visit, branch_of};
use beltline::sandbox::world::{APP_BOT, Issue, ReviewState};
use git2::Oid;

use super::{Entry, Event, Evidence, MOMENT, Verdict, merges};
use crate::simulation::journal::{self, By, Phase, Place};
use crate::simulation::stage::{LAG, MINUTE, is_writer};

pub fn check(evidence: &Evidence) -> Verdict {
    nothing_is_left(evidence)?;
    let from = |phase| {
        evidence
            .replay()
            .skip_while(move |(_, it)| !matches!(it.event, Event::Began(it) if it == phase))
    };
    for (before, entry) in from(Phase::Deaf) {
        let awaits_app = match &entry.event {
            Event::Moved { by: By::Person, column, .. } => column != "Todo" && may_start(before),
            event => matches!(event, Event::Finished { .. }),
        };
        let sweep = entry.at..entry.at + MINUTE + MOMENT;
        ensure!(
            !awaits_app
                || evidence.writes().any(|it| it.card == entry.card && sweep.contains(&it.at)),
            "#{} waited for more than a sweep from {}",
            entry.card,
            entry.at
        );
    }
    for (before, Entry { at, event, .. }) in from(Phase::Settled) {
        let Event::Sent(write) = event else { continue };
        // A restart forgets a deleted record, which gives its run back to the day's budget.
        let has_room = is_day_spent(before) && before.records().any(|it| !before.is_intact(it.id));
        ensure!(has_room, "a settled board got {write} at {at}");
    }
    Ok(())
}

pub fn nothing_is_left(evidence: &Evidence) -> Verdict {
    let world = evidence.world;
    for record in evidence.records().filter(|it| it.marker.state == State::Open) {
        let is_deleted = !world.comments.keys().any(|id| id.0 == record.id);
        ensure!(is_deleted, "record {} is still open", record.id);
    }
    for entry in evidence.journal {
        let Event::Commented { id, author, body } = &entry.event else { continue };
        let key = format!("comment:{id}.0");
        ensure!(
            !(is_writer(*author) && body.starts_with("/beltline"))
                || evidence.writes().any(|it| it.marker.answers.contains(&key)),
            "the command {id} on #{} has no answer",
            entry.card
        );
    }
    for issue in world.issues.values().filter(|issue| issue.is_open()) {
        ensure!(has_reason_to_rest(*evidence, issue), "#{} is stuck", issue.number);
    }
    Ok(())
}

fn has_reason_to_rest(evidence: Evidence, issue: &Issue) -> bool {
    let world = evidence.world;
    let Some(Place { column, visit, .. }) = journal::place(world, issue) else { return true };
    if evidence.may_be_paused(issue.number) || lost_its_handoff(evidence, issue.number, &visit) {
        return true;
    }
    let station = evidence.factory.stations().find(|it| it.column() == column).unwrap();
    if station.closes().is_some() {
        let mut entries = evidence.on(issue.number);
        return entries.any(|it| matches!(it.event, Event::Reopened) && it.at >= visit.at);
    }
    let mut of_visit = evidence.records().filter(|it| {
        it.card == issue.number
            && it.marker.visit.as_ref() == Some(&visit)
            && world.comments.keys().any(|id| id.0 == it.id)
    });
    let last = of_visit.clone().rfind(|it| it.marker.route.is_some());
    match last.map(|it| (evidence.is_intact(it.id), it.marker.route.as_ref())) {
        Some((false, _) | (_, Some(Route::Stay))) => return true,
        Some((_, Some(Route::To(_)))) => return false,
        _ => {}
    }
    let steps = station.steps();
    let mut waiting = of_visit.clone().filter(|it| it.marker.state == State::Waiting);
    if waiting.any(|it| it.marker.kind == Kind::Trust) {
        return true;
    } else if steps
        .iter()
        .flat_map(|step| step.forms())
        .any(|it| it.worker().is_some_and(|worker| worker.is_job()))
    {
        return is_day_spent(evidence);
    }
    let branch = branch_of(issue.number);
    let pull = world.pulls_in(evidence.repo).rfind(|(_, pull)| pull.head == branch);
    let tip = world.repos[&evidence.repo].branch(&branch);
    let Some((own, pull)) = pull.filter(|_| !steps.is_empty()) else { return true };
    let waits = super::waits(station);
    if waits.iter().any(|wait| wait.merged.is_some()) {
        return pull.merged.is_none() || Some(pull.head_sha) != tip;
    }
    // CI always ends, so only a person can keep a card with an open pull request at a gate.
    let asks = of_visit.any(|it| it.marker.state == State::Waiting);
    if !own.is_open() {
        // CI runs only for pull requests.
        asks || Some(pull.head_sha) != tip
    } else if waits.iter().any(|wait| wait.reviews.is_some()) {
        !merges::is_approved(evidence, issue.number, pull.head_sha)
    } else {
        let review = merges::last_review(evidence, issue.number);
        asks && matches!(review, Some((ReviewState::ChangesRequested, _)))
            || awaits_approver(evidence, issue.number, &visit, pull.head_sha)
    }
}

/// Without the record that handed it to this board, a card looks as if it had been created there.
fn lost_its_handoff(evidence: Evidence, card: u64, visit: &Visit) -> bool {
    evidence.replay().any(|(before, entry)| {
        entry.card == card
            && matches!(entry.event, Event::Doubled { .. })
            && entry.at.as_second() == visit.at.as_second()
            && before
                .records()
                .rfind(|it| it.card == card && matches!(it.marker.route, Some(Route::To(_))))
                .is_some_and(|it| !evidence.is_intact(it.id))
    })
}

/// The card asks for approval of this head, and no writer has answered since the App could know that it asks.
fn awaits_approver(evidence: Evidence, card: u64, visit: &Visit, head: Oid) -> bool {
    evidence.records().any(|it| {
        it.card == card
            && it.marker.state == State::Waiting
            && it.marker.visit.as_ref() == Some(visit)
            && it.marker.head == Some(head.to_string())
            && evidence.needs_approver(it.marker)
            && evidence.commands(card, &["approve", "reject"]).all(|(at, ..)| at < it.at + LAG)
    })
}

fn is_day_spent(evidence: Evidence) -> bool {
    let runs = evidence.records().filter(|it| it.marker.kind == Kind::Job).count();
    runs >= evidence.factory.budget.runs_per_day
}

/// The day's budget has room, and the App has never given notice that it stopped the factory.
fn may_start(evidence: Evidence) -> bool {
    let is_notice = |issue: &Issue| issue.author == APP_BOT && issue.pull.is_none();
    !is_day_spent(evidence) && !evidence.world.issues.values().any(is_notice)
}
