//! `/beltline dismiss ID WHY`: a person drops a finding, or all of one seat's.

use super::commands::Asked;
use super::findings::by_tag;
use super::{Decision, Position, Rules, verdicts, wording};
use crate::card::{Granted, Kind, Marker, Outcome, Record, Route};
use crate::config::{nearest, same_name};

impl<'a> Rules<'a> {
    pub(super) fn dismiss(
        &self,
        asked: Asked,
        position: Option<Position<'a>>,
        text: &str,
    ) -> Decision {
        let (name, why) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let name = name.trim_matches(['`', '*', ':', ',']);
        let mut latest: Vec<&Record> = Vec::new();
        for record in
            self.all.iter().rev().filter(|it| it.fail_at.is_some() && it.rests_on.is_empty())
        {
            latest.extend(
                latest
                    .iter()
                    .all(|other| (&other.tag, other.routine()) != (&record.tag, record.routine()))
                    .then_some(record),
            );
        }
        let kept = self.kept_in(&latest);
        let named = kept
            .iter()
            .map(|it| &it.id)
            .filter(|id| same_name(&id.to_string(), name) || same_name(&id.tag, name));
        let named: Vec<_> = named.collect();
        if named.is_empty() {
            let ids: Vec<String> = kept.iter().map(|it| it.id.to_string()).collect();
            let guess =
                nearest(name, ids.iter().map(String::as_str)).or(ids.first().map(String::as_str));
            let text = guess.map_or("This card has no finding that stands.".to_owned(), |id| {
                format!(
                    "{} is no finding that stands. Write, for one, `/beltline dismiss {id} WHY`.",
                    wording::code(name)
                )
            });
            return self.reply(asked, text);
        } else if why.trim().is_empty() {
            return self.reply(
                asked,
                "Nothing is dismissed without a reason. Add yours after the id.".into(),
            );
        }
        let listed: Vec<String> = named.iter().take(20).map(|id| format!("`{id}`")).collect();
        let more = if named.len() > listed.len() { " and more" } else { "" };
        let mut text = format!(
            "**{}** dismissed {}{more}.\n{}",
            asked.by.name(),
            listed.join(", "),
            verdicts::quote(why)
        );
        let mut marker = Marker::new(Kind::Reply, "reply", self.now);
        // A panel that the card rests at passes once nothing is left against it.
        if let Some(position) = position
            && let Some(last) = self.course(position).rfind(|it| it.edited_by.is_none())
            && (last.outcome, &last.route) == (Some(Outcome::Fail), &Some(Route::Stay))
            && let Some(left) = self.kept(last).filter(|_| last.check.is_some())
            && left.iter().all(|it| !it.blocks || it.is_shadow() || named.contains(&&it.id))
            && let Some(seat) = left.first().map(|it| it.record)
            && seat.station == last.station
        {
            marker = Marker {
                step: seat.step,
                route: Some(Route::Retry),
                ..self.marker(Kind::Reply, "reply", position)
            };
            text += "\n\nThe panel's verdict is counted again.";
        }
        self.grant(asked, Granted::Dismiss, Some(Marker { struck: by_tag(named), ..marker }), text)
    }
}
