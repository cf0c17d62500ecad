//! A result's updates: a tagged comment, labels, dependencies and a move, for the run's own card, the
//! cards that it filed and its sub-issues.

use std::collections::BTreeSet;

use super::Rules;
use super::errand::{Chore, Errand, Transfer};
use super::filing::{Halt, Request, Vetted, listed, require, vet_labels};
use super::wording::code;
use crate::card::{Draft, Kind, Marker, Record, Stamp, Update, clean, clean_line};

const MOST_UPDATES: usize = 20;
const NAME: &str = "update";

impl<'a> Rules<'a> {
    pub(super) fn vet_updates(&self, request: &Request<'_, 'a>) -> Vetted {
        let updates = &request.result.updates;
        require(updates.len() <= MOST_UPDATES, || {
            format!("It has {} updates, and one run may make {MOST_UPDATES}.", updates.len())
        })?;
        for update in updates {
            let target = self.vet_target(request, update)?;
            let is_own = target == Some(self.card.number);
            self.note(request, update, String::new())?;
            vet_labels(&request.may, &update.add_labels)?;
            vet_labels(&request.may, &update.remove_labels)?;
            self.vet_links(request, &update.depends_on)?;
            for name in &update.depends_on {
                let is_itself = match target {
                    Some(_) => self.number_of(name)? == target,
                    None => update.card.as_deref().map(Stamp::fold) == Some(Stamp::fold(name)),
                };
                require(!is_itself, || format!("{} cannot depend on itself.", code(name)))?;
                require(!is_own || self.card.own_pull.is_none(), || {
                    "A pull request cannot depend on an issue.".into()
                })?;
            }
            require(update.move_to.is_none() || !is_own, || {
                "An update cannot move the run's own card: its routes do that.".into()
            })?;
            self.transfer(request, update)?;
        }
        Ok(())
    }

    /// The number of the update's card, or `None` while that is yet to be filed.
    fn vet_target(&self, request: &Request, update: &Update) -> Vetted<Option<u64>> {
        let own = Some(self.card.number);
        let Some(name) = &update.card else { return Ok(own) };
        if request.cards.contains_key(&Stamp::fold(name)) && self.number_of(name)?.is_none() {
            return Ok(None);
        }
        let number = self.target(update)?;
        let is_in_scope = Some(number) == own
            || self.keys()?.iter().any(|filed| filed.number == number && filed.stamp.by == own)
            || self.other(number)?.is_some_and(|other| other.parent == own);
        require(is_in_scope, || {
            format!("{} is not this card, one that it filed, or its sub-issue.", code(name))
        })?;
        Ok(Some(number))
    }

    fn target(&self, update: &Update) -> Vetted<u64> {
        let own = format!("#{}", self.card.number);
        let name = update.card.as_deref().filter(|name| name.trim() != own);
        name.map_or(Ok(self.card.number), |name| self.named(name))
    }

    /// The body of the update's comment, if it has one.
    fn note(&self, request: &Request, update: &Update, name: String) -> Vetted<Option<String>> {
        let Some(text) = &update.comment else {
            let why = || "An update has a `tag` and no `comment`.".into();
            return require(update.tag.is_none(), why).map(|()| None);
        };
        let tag = match (&update.tag, &request.may.comment[..]) {
            (_, []) => Err("This station lacks `may.comment`.".to_owned()),
            (None, [only]) => Ok(only),
            (None, _) => Err("A comment needs one of the tags of `may.comment`.".to_owned()),
            (Some(tag), allowed) => (allowed.iter().find(|it| it.eq_ignore_ascii_case(tag.trim())))
                .ok_or_else(|| format!("The tag {} is not in `may.comment`.", code(tag))),
        };
        let tag = tag.map_err(Halt::Unfit)?;
        let station = clean_line(&request.record.station);
        let note = Draft {
            marker: Marker { answers: vec![name], ..Marker::new(Kind::Note, tag, self.now) },
            heading: format!("### 📝 From {station} on #{} · `{tag}`", self.card.number),
            text: clean(text),
        };
        require(note.fits(), || "A comment is longer than 56,000 bytes.".into())?;
        Ok(Some(note.body()))
    }

    fn transfer(&self, request: &Request<'_, 'a>, update: &Update) -> Vetted<Option<Transfer>> {
        let Some(name) = &update.move_to else { return Ok(None) };
        let may = &request.may;
        let (board, to) = self.column_among(request, name, ("may.move.to", &may.move_to))?;
        let mut from = Vec::new();
        for name in &may.move_from {
            let (own, column) =
                self.column_among(request, name, ("may.move.from", &may.move_from))?;
            from.extend((own.field == board.field).then(|| column.id.clone()));
        }
        let asked = request.run.updated_at;
        Ok(Some(Transfer { board: board.clone(), from, to: to.clone(), asked }))
    }

    /// Moves go last, so that a card has all that was meant for it when it arrives.
    pub(super) fn updating(&self, request: &Request<'_, 'a>) -> Vetted<Vec<Errand>> {
        let trimmed = |labels: &[String]| labels.iter().map(|it| it.trim().to_owned()).collect();
        let mut errands = Vec::new();
        for (index, update) in request.result.updates.iter().enumerate() {
            let card = self.target(update)?;
            let name = |verb: &str| format!("{NAME}:{}:{index}:{verb}", request.record.id());
            let (add, remove): (Vec<_>, Vec<_>) =
                (trimmed(&update.add_labels), trimmed(&update.remove_labels));
            let blockers = self.all_named(&update.depends_on)?;
            let chores = [
                ("comment", self.note(request, update, name("comment"))?.map(Chore::Comment)),
                ("label", (add.len() + remove.len() > 0).then_some(Chore::Label { add, remove })),
                ("link", (!blockers.is_empty()).then_some(Chore::Link(blockers))),
                ("move", self.transfer(request, update)?.map(Chore::Move)),
            ];
            let errand = |(verb, chore): (_, Option<_>)| {
                Some(Errand { name: name(verb), card, chore: chore? })
            };
            errands.extend(chores.into_iter().filter_map(errand));
        }
        errands.sort_by_key(|errand| matches!(errand.chore, Chore::Move(_)));
        Ok(errands)
    }

    pub(super) fn update_lines(&self, record: &Record) -> String {
        let done = self.card.facts.errands.get(&record.id()).into_iter().flatten();
        let (mut updated, mut left) = (BTreeSet::new(), String::new());
        for (_, done) in done.filter(|(name, _)| name.starts_with(NAME)) {
            match done.left {
                Some(why) => left += &format!("\n#{} was left alone: {why}.", done.card),
                None => drop(updated.insert(done.card)),
            }
        }
        if updated.is_empty() { left } else { format!("\nUpdated: {}{left}", listed(updated)) }
    }
}
