//! What only a pull request has: its branches, its reviews, its readiness to merge and its place in the queue.

use super::View;
use super::connection::{connection, in_order, key};
use super::value::{Answer, Field, Value};
use crate::sandbox::world::{
    Issue, LineComment, Pull, QueueEntry, Review, ReviewDecision, ReviewState,
};

impl<'w> View<'w> {
    /// The fields that only a pull request has.
    pub(super) fn pull(self, issue: &'w Issue, pull: &'w Pull, field: Field<'_>) -> Answer<'w> {
        Ok(match field.name {
            "isDraft" => pull.draft.into(),
            "isCrossRepository" => pull.is_fork.into(),
            "statusCheckRollup" => self.rollup(issue.repo, pull.head_sha),
            // The sandbox holds no fork's refs, as if the fork were deleted.
            "headRef" if pull.is_fork => Value::NULL,
            "headRef" => self.git(issue.repo)?.reference(&format!("refs/heads/{}", pull.head)),
            "headRefName" => (&pull.head).into(),
            "headRefOid" => pull.head_sha.to_string().into(),
            "baseRefName" => (&pull.base).into(),
            "baseRefOid" => pull.base_sha.to_string().into(),
            "merged" => pull.merged.is_some().into(),
            "mergedAt" => pull.merged.map(|merge| merge.stamp.at).into(),
            "mergedBy" => pull.merged.map(|merge| self.account(merge.stamp.by)).into(),
            "mergeCommit" => {
                let git = self.git(issue.repo)?;
                pull.merged.map(|merge| git.find(merge.commit)).into()
            }
            "mergeable" => match self.world.merge_state(issue, pull)?.mergeable() {
                Some(true) => "MERGEABLE".into(),
                Some(false) => "CONFLICTING".into(),
                None => "UNKNOWN".into(),
            },
            "mergeStateStatus" => self.world.merge_state(issue, pull)?.name().to_uppercase().into(),
            "isMergeQueueEnabled" => self.world.has_queue(issue.repo, &pull.base).into(),
            "isInMergeQueue" => self.world.queue_entry(issue.id).is_some().into(),
            "mergeQueueEntry" => self
                .world
                .queue_entry(issue.id)
                .map(|(position, entry)| self.queue_entry(position, entry))
                .into(),
            "reviewDecision" => self.world.review_decision(issue, pull).map(decision).into(),
            "reviews" => {
                let reviews = self.world.reviews_of(issue.id);
                let reviews = reviews.filter(|it| field.admits("states", verdict(it.state)));
                let reviews = reviews.map(|review| (key(0, review.id.0), review));
                connection(field, reviews, move |review| self.review(issue, review))?
            }
            _ => field.unknown()?,
        })
    }

    fn review(self, issue: &'w Issue, review: &'w Review) -> Value<'w> {
        Value::declared(move |field| {
            Ok(match field.name {
                "id" => review.id.node_id().into(),
                "fullDatabaseId" => review.id.to_string().into(),
                "state" => verdict(review.state).into(),
                "body" => (&review.body).into(),
                "url" => self.world.review_url(review).into(),
                "author" => self.account(review.author),
                // A review cannot be edited here.
                "editor" | "lastEditedAt" => Value::NULL,
                "submittedAt" | "createdAt" => review.submitted_at.into(),
                "commit" => self.git(issue.repo)?.find(review.commit),
                "comments" => {
                    connection(field, in_order(&review.comments), move |(_, comment)| {
                        self.line_comment(review, comment)
                    })?
                }
                _ => field.unknown()?,
            })
        })
    }

    fn line_comment(self, review: &'w Review, comment: &'w LineComment) -> Value<'w> {
        Value::declared(move |field| {
            Ok(match field.name {
                "path" => (&comment.path).into(),
                "line" => comment.line.into(),
                "body" => (&comment.body).into(),
                "author" => self.account(review.author),
                "editor" | "lastEditedAt" => Value::NULL,
                _ => field.unknown()?,
            })
        })
    }

    pub(super) fn queue_entry(self, position: usize, entry: &'w QueueEntry) -> Value<'w> {
        Value::declared(move |field| {
            let issue = &self.world.issues[&entry.pull];
            Ok(match field.name {
                "id" => entry.id.node_id().into(),
                "position" => position.into(),
                "enqueuedAt" => entry.added.at.into(),
                "enqueuer" => self.account(entry.added.by),
                "pullRequest" => self.issue(issue),
                "state" => if entry.group.is_some() { "AWAITING_CHECKS" } else { "QUEUED" }.into(),
                "headCommit" => {
                    let git = self.git(issue.repo)?;
                    entry.group.as_ref().map(|group| git.find(group.head_sha)).into()
                }
                _ => field.unknown()?,
            })
        })
    }
}

fn verdict(state: ReviewState) -> &'static str {
    match state {
        ReviewState::Approved => "APPROVED",
        ReviewState::ChangesRequested => "CHANGES_REQUESTED",
        ReviewState::Commented => "COMMENTED",
        ReviewState::Dismissed => "DISMISSED",
    }
}

fn decision(decision: ReviewDecision) -> &'static str {
    match decision {
        ReviewDecision::Approved => "APPROVED",
        ReviewDecision::ChangesRequested => "CHANGES_REQUESTED",
        ReviewDecision::ReviewRequired => "REVIEW_REQUIRED",
    }
}
