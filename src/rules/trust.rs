//! Whose text may start work and reach a brief: people with write access, and the App.

use super::{Decision, Need, Or, Position, Rules, wording};
use crate::card::{Actor, Comment, Kind, Marker, Outcome, Record, State, issue_hash};

const TAG: &str = "approval";

impl<'a> Rules<'a> {
    /// Makes sure that `trusts` can answer for all of these.
    pub(super) fn look_up<'b>(&self, actors: impl IntoIterator<Item = &'b Actor>) -> Or<()> {
        let unknown = actors.into_iter().filter_map(|actor| match actor {
            Actor::User(login) if !self.card.facts.writers.contains_key(login) => {
                Some(login.clone())
            }
            _ => None,
        });
        let unknown: std::collections::BTreeSet<String> = unknown.collect();
        if unknown.is_empty() {
            Ok(())
        } else {
            Err(Decision::read(Need::Writers(unknown.into_iter().collect())))
        }
    }

    pub(super) fn trusts(&self, actor: &Actor) -> bool {
        match actor {
            Actor::App => true,
            Actor::User(login) => self.card.facts.writers.get(login) == Some(&true),
            Actor::Bot(login) => self
                .setup
                .factory
                .iter()
                .flat_map(|factory| &factory.trust)
                .any(|bot| bot.trim_end_matches("[bot]").eq_ignore_ascii_case(login)),
            Actor::Ghost => false,
        }
    }

    /// The comments that writers wrote, and that nobody else has edited, with the answers that the App repeated.
    pub(super) fn trusted_comments(&self) -> Or<Vec<&'a Comment>> {
        let hands = |comment: &'a Comment| [&comment.author].into_iter().chain(&comment.editor);
        let peoples = self.card.comments.iter().filter(|comment| comment.author != Actor::App);
        self.look_up(peoples.clone().flat_map(hands))?;
        let trusted = peoples.filter(|comment| hands(comment).all(|actor| self.trusts(actor)));
        let mut trusted: Vec<&Comment> = trusted.chain(self.relayed()).collect();
        trusted.sort_by_key(|comment| comment.id);
        Ok(trusted)
    }

    /// Who, without write access, had a hand in the issue's text, unless a writer has approved that exact text.
    pub(super) fn unapproved_hand(&self) -> Or<Option<&'a Actor>> {
        let card = self.card;
        let mut hands = [&card.author]
            .into_iter()
            .chain(card.edited.iter().chain(&card.renamed).map(|act| &act.by));
        self.look_up(hands.clone())?;
        let key = self.text_key();
        let approves = |record: &Record| {
            record.kind == Kind::Trust
                && record.edited_by.is_none()
                && record.answers.contains(&key)
        };
        Ok(hands.find(|actor| !self.trusts(actor)).filter(|_| !self.all.iter().any(approves)))
    }

    fn text_key(&self) -> String {
        format!("text:{}", issue_hash(&self.card.title, &self.card.body))
    }

    pub(super) fn asking(&self) -> Option<&Record<'a>> {
        self.records
            .iter()
            .find(|record| record.kind == Kind::Trust && record.state == State::Waiting)
    }

    pub(super) fn require_trusted_text(&self, position: Position) -> Or<()> {
        let (hand, asking) = (self.unapproved_hand()?, self.asking());
        let Some(hand) = hand else {
            return asking.map_or(Ok(()), |asking| {
                Err(self.withdraw(asking, "The text needs no approval now."))
            });
        };
        let why = wording::needs_approval(self.card, hand);
        if asking.is_some() {
            return Err(Decision::rest(why));
        }
        let marker = Marker { state: State::Waiting, ..self.marker(Kind::Trust, TAG, position) };
        Err(self.put(None, wording::waiting(marker, &why), why))
    }

    /// Acts on `/beltline approve` for an outsider's text. `None` if the text changed too late for the approver to have read it.
    pub(super) fn approve_text(&self, command: &Comment, key: String) -> Option<Decision> {
        if self
            .card
            .edited
            .iter()
            .chain(&self.card.renamed)
            .any(|change| change.at >= command.created_at)
        {
            return None;
        }
        let asking = self.asking();
        let marker = asking.map_or_else(
            || Marker::new(Kind::Trust, TAG, self.now),
            |asking| asking.marker.clone(),
        );
        let marker = Marker {
            answers: vec![key, self.text_key()],
            ..marker.closed(Outcome::Pass, None, self.now)
        };
        let why = format!(
            "{} approved the {}'s text as it stands.",
            command.author.name(),
            self.card.noun()
        );
        Some(self.put(asking, wording::approved(marker, &why), why))
    }
}
