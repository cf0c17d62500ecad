//! The App moves a card only as a record of that very visit says, once, straight after a read that showed
//! the visit. So it can overwrite only a drag that came too late for that read.

use anyhow::{Context, bail, ensure};
use beltline::card::{Route, Visit};

use super::{Entry, Event, Evidence, MOMENT, Verdict};
use crate::simulation::journal::By;
use crate::simulation::stage::LAG;

pub fn check(evidence: &Evidence) -> Verdict {
    for (before, entry) in evidence.replay() {
        let checked = match &entry.event {
            Event::Moved { by: By::App, column, .. } => is_due(before, entry, column),
            Event::Left { visit, .. } => had_moved_on(before, entry, visit),
            Event::Closed(By::App) => was_in_closing_column(before, entry),
            _ => Ok(()),
        };
        if let Err(why) = checked {
            bail!("at {}, #{} was moved or closed {why}", entry.at, entry.card);
        }
    }
    Ok(())
}

fn is_due(before: Evidence, moved: &Entry, column: &str) -> Verdict {
    let is_sent = |it: &Entry| it.card == moved.card && matches!(it.event, Event::Sent(_));
    let (deciding, sent) = before.replay().rfind(|(_, it)| is_sent(it)).context("unasked")?;
    ensure!(moved.at <= sent.at + LAG + MOMENT, "long after the App asked for it");
    let read = deciding.on(moved.card).rfind(|it| matches!(it.event, Event::Read { .. }));
    let Some(&Entry { at, event: Event::Read { ref visit, open: true }, .. }) = read else {
        bail!("though the App had not read it as open");
    };
    ensure!(sent.at <= at + MOMENT, "on an old read");

    let is_undone = |arrival: &Visit| {
        before
            .on(moved.card)
            .any(|it| matches!(&it.event, Event::Left { visit, .. } if visit == arrival))
    };
    let mut since = before.on(moved.card).rev().filter_map(|entry| match &entry.event {
        Event::Moved { by: By::App, visit: to, .. }
            if Some(to) != visit.as_ref() && is_undone(to) =>
        {
            None
        }
        Event::Moved { by, visit, .. } => Some((entry.at, *by, visit)),
        _ => None,
    });
    for (moved_at, by, _) in since.by_ref().take_while(|(.., it)| Some(*it) != visit.as_ref()) {
        ensure!(by == By::Person, "twice for one visit");
        ensure!(moved_at >= at - LAG - MOMENT, "over a person's move");
    }
    let says_so = deciding.writes().any(|it| {
        it.card == moved.card
            && it.marker.visit == *visit
            && matches!(&it.marker.route, Some(Route::To(place)) if place.column == column)
            && deciding
                .tampered_at(it.id)
                .is_none_or(|when| when <= it.at || when >= at - LAG - MOMENT)
    });
    // A drag in the very second of a handoff looks like the new board's own first value, which the App corrects.
    let repeats_handoff = deciding.on(moved.card).any(|it| {
        matches!(&it.event, Event::Doubled { column: to } if to == column)
            && visit.as_ref().is_some_and(|visit| visit.at.as_second() == it.at.as_second())
    });
    ensure!(says_so || repeats_handoff, "with no sound record of that visit behind it");
    Ok(())
}

/// The App takes a card off a board only once it has been put somewhere else since.
fn had_moved_on(before: Evidence, left: &Entry, visit: &Visit) -> Verdict {
    let last = before.on(left.card).rev().find_map(|entry| match &entry.event {
        Event::Moved { by, visit, .. } => Some((entry.at, *by, visit)),
        _ => None,
    });
    let (at, by, last) = last.context("from nowhere")?;
    let came_too_late = by == By::Person && at >= left.at - LAG * 2 - MOMENT;
    // A handoff's arrival is undone for a drag on the old board that came too late to stop it.
    let is_drag = |it: &Entry| matches!(it.event, Event::Moved { by: By::Person, .. });
    let undoes = by == By::App
        && before.on(left.card).any(|it| is_drag(it) && it.at >= at - LAG * 2 - MOMENT);
    // Deleting a handoff's record midway leaves the old column set, so a route back has no move to make.
    let is_back = before.on(left.card).any(|it| matches!(it.event, Event::Tampered { .. }))
        && before.writes().any(|it| {
            it.marker.visit.as_ref() == Some(visit) && matches!(it.marker.route, Some(Route::To(_)))
        });
    ensure!(
        last != visit || came_too_late || undoes || is_back,
        "off the board where it was put last"
    );
    Ok(())
}

fn was_in_closing_column(before: Evidence, closed: &Entry) -> Verdict {
    let mut left = closed.at;
    for entry in before.on(closed.card).rev() {
        let Event::Moved { column, .. } = &entry.event else { continue };
        let closes =
            before.factory.stations().any(|it| it.column() == column && it.closes().is_some());
        if closes && left >= closed.at - LAG * 2 - MOMENT {
            return Ok(());
        }
        left = entry.at;
    }
    bail!("outside a column that closes")
}
