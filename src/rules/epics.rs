//! The branch that a card's work starts from and goes into, which for an epic's children is the
//! epic's own, and the wait for those children.

use super::condition::{Pending, Standing, all_of};
use super::{Decision, Or, Rules, Write};
use crate::card::{Parent, Tip};
use crate::config::{Base, Station};

impl<'a> Rules<'a> {
    pub(super) fn base(&self, station: Station<'a>) -> Or<&'a str> {
        if let Some(pull) = &self.card.own_pull {
            return Ok(&pull.base);
        }
        match (self.base_of_line(station), self.epic(station)?) {
            (Base::Branch(branch), _) => Ok(branch),
            (_, Some(Parent { branch: Some(branch), .. })) => Ok(branch),
            (_, Some(_)) => Err(self.held_by_parent(
                "Its parent issue is in another repository, so `base: $parent` names no branch here. \
                 Give the card a parent in this repository, or none.",
            )),
            (_, None) => Ok(&self.card.default_branch),
        }
    }

    /// An epic's branch that is yet to be made stands where it will start.
    pub(super) fn base_tip(&self, station: Station<'a>) -> Or<&'a Tip> {
        let base = self.base(station)?;
        let is_to_come = self.epic(station)?.is_some() && self.tip(base)?.is_none();
        self.existing_tip(if is_to_come { &self.card.default_branch } else { base })
    }

    /// Returns once the base exists, as far as it is the App's to make.
    pub(super) fn open_base(&self, station: Station<'a>) -> Or<()> {
        let base = self.base(station)?;
        if self.epic(station)?.is_none() || self.tip(base)?.is_some() {
            return Ok(());
        }
        let reason = format!("The parent's branch `{base}` is made from the default branch.");
        let write = Write::Branch { name: base.to_owned(), tip: self.base_tip(station)?.clone() };
        Err(Decision::write(write, reason))
    }

    /// Nothing would carry work on from a closed epic's branch.
    pub(super) fn require_open_epic(&self, station: Station<'a>) -> Or<()> {
        match self.epic(station)? {
            Some(parent) if !parent.open => Err(self.held_by_parent(
                "Its parent issue is closed, so work on the parent's branch would go no further. \
                 Reopen the parent, or take the card out of it.",
            )),
            _ => Ok(()),
        }
    }

    /// An issue with no sub-issues looks just like one whose first is about to be filed.
    pub(super) fn judge_children(&self) -> Or<Standing> {
        let children = &self.relations()?.children;
        Ok(self.on_others(if children.is_empty() {
            Standing::Pending(Pending {
                awaits: "its first sub-issue".into(),
                remedy: "Add one, or drag the card on if it is to have none.".into(),
                ..Pending::default()
            })
        } else {
            all_of(children, |child| !child.open, "closed")
        }))
    }

    /// The parent whose branch is the card's base, if one is.
    fn epic(&self, station: Station<'a>) -> Or<Option<&'a Parent>> {
        if self.card.own_pull.is_some() || self.base_of_line(station) != Base::Parent {
            return Ok(None);
        }
        Ok(self.relations()?.parent.as_ref())
    }

    /// A routine's work goes where the card's own would.
    fn base_of_line(&self, station: Station<'a>) -> Base<'a> {
        let at = station.routine.and_then(|_| self.candidates().first().map(|at| at.station));
        at.unwrap_or(station).line.base()
    }

    fn held_by_parent(&self, reason: &str) -> Decision {
        Decision::rest(reason).waking_by(Some(self.next_look_at_others()))
    }
}
