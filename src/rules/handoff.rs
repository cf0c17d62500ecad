//! Takes a card to a line on another board. It stays the same issue, so its records come along. The
//! old column is cleared last, so until then the route that is not finished can be found again.

use super::{Position, Rules, Write};
use crate::card::{Board, Column, Record};

impl Rules<'_> {
    /// The next of the handoff's writes.
    pub(super) fn hand_off(
        &self,
        from: Position,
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
            let archive = from.board.project != board.project;
            Write::Move {
                board: from.board.clone(),
                item: from.item.id.clone(),
                from: Some(from.visit.clone()),
                option: None,
                archive,
            }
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
