//! Acts on writers' commands, and on runs that people start. Each gets one record that names it,
//! which is how it is acted on once.

use jiff::Timestamp;

use super::bounds::BUDGET;
use super::{Decision, Or, Position, Rules, wording};
use crate::card::{
    Actor, Command, Comment, CommentId, Kind, Marker, Outcome, Place, Route, commands_in,
};
use crate::config::same_name;

/// One thing that a person asked for.
struct Asked<'a> {
    key: String,
    by: &'a Actor,
    at: Timestamp,
}

/// How a record names the command that it answers: by its comment, and its place among that comment's commands.
pub fn command_key(comment: CommentId, line: usize) -> String {
    format!("comment:{comment}.{line}")
}

impl<'a> Rules<'a> {
    pub(super) fn answer_commands(&self, position: Option<Position<'a>>) -> Or<()> {
        if !self
            .setup
            .boards
            .values()
            .any(|board| self.card.items.iter().any(|item| item.project == board.project))
        {
            return Ok(());
        }
        if let Some((comment, key, command)) = self.next_command()? {
            let asked = Asked { key, by: &comment.author, at: comment.created_at };
            return Err(match command {
                Command::Approve => self.approve(comment, asked)?,
                Command::Retry => self.retry(asked, position, None),
                Command::Unknown(word) => self.reply(asked, wording::unknown_command(&word)),
            });
        }
        let Some(position) = position else { return Ok(()) };
        for run in self.card.facts.requests.iter().filter(|run| run.started_at >= position.visit.at)
        {
            let key = format!("run:{}.{}", run.attempt.id, run.attempt.attempt);
            self.look_up([&run.started_by])?;
            if !self.is_answered(&key) && self.trusts(&run.started_by) {
                let station = run.title.as_ref().map(|title| title.station.as_str());
                return Err(self.retry(
                    Asked { key, by: &run.started_by, at: run.started_at },
                    Some(position),
                    station,
                ));
            }
        }
        Ok(())
    }

    /// The oldest command after the last one that was answered, so that deleting an old reply repeats nothing.
    fn next_command(&self) -> Or<Option<(&'a Comment, String, Command)>> {
        let place = |key: &String| {
            let (comment, line) = key.strip_prefix("comment:")?.split_once('.')?;
            Some((comment.parse::<u64>().ok()?, line.parse::<usize>().ok()?))
        };
        let answered = self
            .records
            .iter()
            .flat_map(|record| &record.answers)
            .filter_map(place)
            .max()
            .unwrap_or((0, 0));
        let unedited = |comment: &&Comment| {
            comment.id.0 >= answered.0 && comment.author != Actor::App && comment.editor.is_none()
        };
        for comment in self.card.comments.iter().filter(unedited) {
            let mut commands = commands_in(&comment.body).into_iter().enumerate();
            let Some((line, command)) = commands.find(|(line, _)| (comment.id.0, *line) > answered)
            else {
                continue;
            };
            self.look_up([&comment.author])?;
            if self.trusts(&comment.author) {
                return Ok(Some((comment, command_key(comment.id, line), command)));
            }
        }
        Ok(None)
    }

    fn reply(&self, asked: Asked, text: String) -> Decision {
        let marker =
            Marker { answers: vec![asked.key], ..Marker::new(Kind::Reply, "reply", self.now) };
        self.put(None, wording::reply(marker, asked.by, &text), text)
    }

    fn approve(&self, comment: &Comment, asked: Asked) -> Or<Decision> {
        if self.unapproved_hand()?.is_none() {
            return Ok(self.reply(asked, "Nothing on this card waits for approval.".into()));
        }
        let too_late = || {
            "The issue was edited after your comment. Read it again, then approve it again."
                .to_owned()
        };
        Ok(self
            .approve_text(comment, asked.key.clone())
            .unwrap_or_else(|| self.reply(asked, too_late())))
    }

    /// `named` is the station in a run's name.
    fn retry(&self, asked: Asked, position: Option<Position<'a>>, named: Option<&str>) -> Decision {
        let Some(position) = position else {
            return self.reply(
                asked,
                "The card is at no station, so there is nothing to run again.".into(),
            );
        };
        let column = position.station.column();
        let blocker = self.sender(position).filter(|sender| {
            matches!(sender.outcome, Some(Outcome::Blocked | Outcome::Error | Outcome::Limit))
        });
        let is_named =
            |station: &str| named.is_none_or(|named| named.is_empty() || same_name(named, station));
        let (route, station) = if asked.at < position.visit.at {
            return self.reply(
                asked,
                format!("The card has moved to {column} since you asked, so nothing runs again."),
            );
        } else if self.running().is_some() {
            return self.reply(asked, format!("{column} is running already."));
        } else if is_named(column) && !position.station.steps().is_empty() {
            (Route::Again, column)
        } else if let Some(blocker) = blocker.filter(|blocker| is_named(&blocker.station)) {
            (
                Route::To(Place { line: blocker.line.clone(), column: blocker.station.clone() }),
                blocker.station.as_str(),
            )
        } else {
            return self.reply(asked, format!("The card is in {column}, and stays there. To run a station, drag the card to its column."));
        };
        let mut marker = Marker {
            route: Some(route),
            answers: vec![asked.key],
            ..self.marker(Kind::Reply, "reply", position)
        };
        let mut text = format!("{station} runs again.");
        if self.spent_budget().is_some() {
            marker.answers.push(BUDGET.to_owned());
            text += " The card's budget is granted anew.";
        }
        self.put(None, wording::reply(marker, asked.by, &text), text)
    }
}
