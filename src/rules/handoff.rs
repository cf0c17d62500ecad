//! Takes a card to a line on another board. It stays the same issue, so its records come along. The
//! old column is cleared last, so until then the route that is not finished can be found again.

use super::{Decision, OnBoard, Or, Rules, Write};
use crate::card::{Board, Column, Record, Route};

impl<'a> Rules<'a> {
    /// Leaves the card in one column where a person stepped in between a handoff's writes. After a drag
    /// on the old board the arrival is undone; after an edit of the record the handoff is finished.
    pub(super) fn mend_handoff(&self) -> Or<()> {
        let Some((record, old, new)) = self.both_ends() else { return Ok(()) };
        let Some(left) = &record.visit else { return Ok(()) };
        let is_there =
            new.board.column(new.station.column()).is_some_and(|it| it.id == new.visit.option);
        let has_worked = self.records.iter().any(|it| it.visit.as_ref() == Some(new.visit));
        if !is_there || new.visit.at < left.at || old.visit.at < left.at {
            Ok(())
        } else if old.visit != left && !has_worked {
            let why = "The card was dragged on the board that it was leaving, so it stays there.";
            Err(Decision::write(leave(new, old.board), why))
        } else if old.visit == left && record.edited_by.is_some() {
            Err(Decision::write(leave(old, new.board), "The card has arrived on its new board."))
        } else {
            Ok(())
        }
    }

    /// The last record that sent the card anywhere, if the card stands on both boards that it names.
    fn both_ends(&self) -> Option<(&Record<'a>, OnBoard<'a>, OnBoard<'a>)> {
        let (record, to) = self.records.iter().rev().find_map(|record| match &record.route {
            Some(Route::To(place)) => Some((record, place)),
            _ => None,
        })?;
        let factory = self.setup.factory.as_ref()?;
        let old = self.position_at(factory.station(&record.line, &record.station)?)?;
        let new = self.position_at(factory.station(&to.line, &to.column)?)?;
        (old.board.field != new.board.field).then_some((record, old, new))
    }

    /// The next of the handoff's writes.
    pub(super) fn hand_off(
        &self,
        from: OnBoard,
        record: &Record,
        board: &Board,
        column: &Column,
    ) -> Write {
        let item = self.card.items.iter().find(|item| item.project == board.project);
        let Some(item) = item.filter(|item| !item.archived) else {
            return Write::Board {
                project: board.project.clone(),
                item: item.map(|item| item.id.clone()),
            };
        };
        let visit = item.values.get(&board.field);
        // A first value is the board's own doing. Any later one is the handoff's, or a person's since.
        let has_arrived = visit.is_some_and(|visit| {
            visit.option == column.id
                || visit.at >= record.ended.unwrap_or(record.started)
                    && !item.first_values.contains(visit)
        });
        if has_arrived {
            leave(from, board)
        } else {
            Write::Move {
                board: board.clone(),
                item: item.id.clone(),
                from: visit.cloned(),
                option: Some(column.id.clone()),
                archive: false,
            }
        }
    }
}

/// Clears the card's column, and archives it unless it stays on another field of the same project.
fn leave(from: OnBoard, stays_on: &Board) -> Write {
    Write::Move {
        board: from.board.clone(),
        item: from.item.id.clone(),
        from: Some(from.visit.clone()),
        option: None,
        archive: from.board.project != stays_on.project,
    }
}
