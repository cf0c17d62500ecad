//! Judges a condition on a card.

use super::{Or, Rules};
use crate::card::{Actor, Pull, PullStatus, Review, ReviewVerdict, branch_of, clean};
use crate::config::Condition;

/// How a condition stands.
pub(super) enum Standing {
    Holds(Evidence),
    /// With what it waits for, as a phrase, and whether people need telling.
    Pending {
        awaits: String,
        tell: Option<String>,
    },
    Refused(Evidence),
}

#[derive(Default)]
pub(super) struct Evidence {
    pub text: String,
    /// What must not be acted on again.
    pub answers: Vec<String>,
}

impl From<String> for Evidence {
    fn from(text: String) -> Self {
        Self { text, answers: Vec::new() }
    }
}

impl<'a> Rules<'a> {
    pub(super) fn judge(&self, _: &Condition) -> Or<Standing> {
        let Some(pull) = self.pull()? else {
            let tell = format!(
                "There is no pull request from `{}`. Open one, or drag the card back.",
                branch_of(self.card.number)
            );
            return Ok(Standing::Pending { awaits: "a pull request".into(), tell: Some(tell) });
        };
        Ok(match pull.state {
            PullStatus::Merged => Standing::Holds(format!("#{} is merged.", pull.number).into()),
            PullStatus::Closed => Standing::Refused(
                format!("#{} was closed without being merged.", pull.number).into(),
            ),
            PullStatus::Open => match self.objections(pull)? {
                Some(objections) => Standing::Refused(objections),
                None => Standing::Pending {
                    awaits: format!("someone to merge #{}", pull.number),
                    tell: None,
                },
            },
        })
    }

    /// Changes that writers have requested and that no record has acted on. GitHub keeps such a review
    /// standing after new commits, and it must send the card back only once.
    fn objections(&self, pull: &Pull) -> Or<Option<Evidence>> {
        let key = |review: &Review| format!("review:{}", review.id);
        let is_last = |review: &Review| {
            !pull.reviews.iter().any(|later| later.id > review.id && later.author == review.author)
        };
        let fresh = |review: &&Review| {
            review.verdict == ReviewVerdict::ChangesRequested
                && is_last(review)
                && !self.is_answered(&key(review))
        };
        self.look_up(pull.reviews.iter().filter(fresh).map(|review| &review.author))?;
        let reviews: Vec<&Review> = pull
            .reviews
            .iter()
            .filter(fresh)
            .filter(|review| review.author != Actor::App && self.trusts(&review.author))
            .collect();
        let say = |review: &&Review| {
            format!(
                "**{}** requested changes on #{}.\n\n{}",
                review.author.name(),
                pull.number,
                review.body
            )
        };
        let text = clean(&reviews.iter().map(say).collect::<Vec<_>>().join("\n\n"));
        Ok((!reviews.is_empty())
            .then(|| Evidence { text, answers: reviews.into_iter().map(key).collect() }))
    }
}
