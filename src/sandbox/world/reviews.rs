//! Submitted reviews of pull requests, with their comments on lines.

use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::error::{check_length, check_present};
use super::{
    AccountId, Caller, Error, Event, FileDiff, IssueId, Level, MOST_BODY_CHARACTERS, Result,
    ReviewCommentId, ReviewId, Scope, State, World, find, find_mut,
};

#[derive(Clone, Debug)]
pub struct Review {
    pub id: ReviewId,
    pub pull: IssueId,
    pub author: AccountId,
    pub state: ReviewState,
    pub body: String,
    pub commit: Oid,
    pub comments: Vec<(ReviewCommentId, LineComment)>,
    pub submitted_at: Timestamp,
}

/// Written as a review's state, read as the event that submits one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewState {
    #[serde(rename(deserialize = "APPROVE"))]
    Approved,
    #[serde(rename(deserialize = "REQUEST_CHANGES"))]
    ChangesRequested,
    #[serde(rename(deserialize = "COMMENT"))]
    Commented,
    #[serde(skip_deserializing)]
    Dismissed,
}

#[derive(Clone, Debug, Deserialize)]
pub struct LineComment {
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
}

impl LineComment {
    fn check(&self, files: &[FileDiff]) -> Result<()> {
        check_present("PullRequestReviewComment", "body", &self.body)?;
        check_length("PullRequestReviewComment", "body", &self.body, MOST_BODY_CHARACTERS)?;
        let file = files.iter().find(|file| file.path == self.path);
        let file = file.ok_or_else(|| Error::invalid("Path could not be resolved"))?;
        let position = self.line.and_then(|line| file.position(line));
        position.map(drop).ok_or_else(|| Error::invalid("Line could not be resolved"))
    }
}

impl State {
    /// Oldest first.
    pub fn reviews_of(&self, pull: IssueId) -> impl DoubleEndedIterator<Item = &Review> {
        self.reviews.values().filter(move |review| review.pull == pull)
    }

    pub fn review_url(&self, review: &Review) -> String {
        format!("{}#pullrequestreview-{}", self.issue_url(&self.issues[&review.pull]), review.id)
    }
}

impl World {
    /// Reviews the pull request's present head.
    pub fn add_review(
        &mut self,
        caller: Caller,
        pull: IssueId,
        state: ReviewState,
        body: &str,
        comments: Vec<LineComment>,
    ) -> Result<ReviewId> {
        let head = self.pull(caller, pull)?.1.head_sha;
        self.review_commit(caller, (pull, head), state, body, comments)
    }

    /// Reviews one of the pull request's commits. Each comment needs a line of the diff up to that commit.
    pub fn review_commit(
        &mut self,
        caller: Caller,
        (pull, commit): (IssueId, Oid),
        state: ReviewState,
        body: &str,
        comments: Vec<LineComment>,
    ) -> Result<ReviewId> {
        let (issue, found) = self.pull(caller, pull)?;
        self.allow_taking_part(caller, issue.repo, Scope::PullRequests)?;
        let (author, repo) = (caller.account(), &self.repos[&issue.repo]);
        if !repo.contains(found.head_sha, commit) {
            return Err(Error::invalid("The commitOID is not part of the pull request"));
        }
        if state == ReviewState::Dismissed {
            return Err(Error::invalid("A review cannot be submitted as dismissed"));
        }
        if author == issue.author && state != ReviewState::Commented {
            let verb =
                if state == ReviewState::Approved { "approve" } else { "request changes on" };
            return Err(Error::invalid(format!("Review Can not {verb} your own pull request")));
        }
        if state != ReviewState::Approved && comments.is_empty() {
            check_present("PullRequestReview", "body", body)?;
        }
        check_length("PullRequestReview", "body", body, MOST_BODY_CHARACTERS)?;
        if !comments.is_empty() {
            let files = repo.diff(Some(found.base_sha), commit)?;
            comments.iter().try_for_each(|comment| comment.check(&files))?;
        }
        let id = self.new_id();
        let comments = comments.into_iter().map(|comment| (self.new_id(), comment)).collect();
        let review = Review {
            id,
            pull,
            author,
            state,
            body: body.into(),
            commit,
            comments,
            submitted_at: self.now(),
        };
        self.state.reviews.insert(id, review);
        self.touch(pull)?;
        self.emit(caller, Event::Review { review: id });
        self.advance_queue(self.issues[&pull].repo)?;
        Ok(id)
    }

    /// Takes back an approval or a request for changes. The review and its comments stay.
    pub fn dismiss_review(&mut self, caller: Caller, id: ReviewId) -> Result<()> {
        let review = find(&self.reviews, id)?;
        let repo = self.pull(caller, review.pull)?.0.repo;
        self.allow(caller, repo, Scope::PullRequests, Level::Write)?;
        if matches!(review.state, ReviewState::Commented | ReviewState::Dismissed) {
            let state = format!("{:?}", review.state).to_lowercase();
            return Err(Error::invalid(format!("Can not dismiss a {state} pull request review")));
        }
        self.mark_dismissed(caller, id)?;
        self.advance_queue(repo)
    }

    /// Call it when a pull request's head has moved.
    pub(super) fn dismiss_stale_reviews(&mut self, caller: Caller, id: IssueId) -> Result<()> {
        let issue = &self.issues[&id];
        let rules = issue.pull.as_ref().and_then(|pull| self.protection(issue.repo, &pull.base));
        if !rules.is_some_and(|rules| rules.dismiss_stale) {
            return Ok(());
        }
        let approvals = self.reviews_of(id).filter(|it| it.state == ReviewState::Approved);
        let approvals: Vec<_> = approvals.map(|review| review.id).collect();
        approvals.into_iter().try_for_each(|review| self.mark_dismissed(caller, review))
    }

    fn mark_dismissed(&mut self, caller: Caller, id: ReviewId) -> Result<()> {
        find_mut(&mut self.state.reviews, id)?.state = ReviewState::Dismissed;
        self.touch(self.reviews[&id].pull)?;
        self.emit(caller, Event::Review { review: id });
        Ok(())
    }
}
