//! Makes the writes that the rules decide on. Each also updates the card in hand, which saves a read,
//! and is remembered until GitHub's reads must show it.

use super::memory::Written;
use super::pass::Pass;
use crate::card::{
    Actor, Attempt, CommentId, Draft, Marker, Order, Run, RunStatus, RunTitle, Stage, State, Tip,
};
use crate::github::{Error, Result};
use crate::rules::{Advance, Commit, Write};

impl Pass<'_> {
    /// Returns whether the card in hand is still good to decide on.
    pub(super) async fn write(&mut self, write: Write) -> Result<bool> {
        let repo = &self.site.repo;
        match write {
            Write::Start { record, order } => self.start(record, *order).await?,
            Write::Post(record) => drop(self.post(&record.body()).await?),
            Write::PostPart { body, .. } => drop(self.post(&body).await?),
            Write::Edit { id, record } => self.edit(id, &record).await?,
            Write::Withdraw { id, run, record } => {
                if let Some(run) = run {
                    repo.cancel(run).await?;
                }
                if let Some(record) = record {
                    self.edit(id, &record).await?;
                }
                let mut state = self.site.state.lock();
                state.ledger.abandon(id);
                state.run_ended = true;
            }
            Write::Commit(commit) => self.commit(commit).await?,
            Write::OpenPull { pull, .. } => {
                let pull = repo.open_pull(&pull).await?;
                self.remember(Written::Pull { id: pull.id.clone(), draft: pull.draft });
                self.card.facts.pulls.get_or_insert_default().push(pull);
            }
            Write::SetDraft { pull: id, draft, .. } => {
                repo.set_draft(&id, draft).await?;
                self.card
                    .facts
                    .pulls
                    .iter_mut()
                    .flatten()
                    .filter(|pull| pull.id == id)
                    .for_each(|pull| pull.draft = draft);
                self.remember(Written::Pull { id, draft });
            }
            Write::Move { board, item, from, option } => {
                let visit = repo.move_item(&board, &item, &option).await?;
                self.remember(Written::Left(from));
                let (Some(visit), Some(item)) =
                    (visit, self.card.items.iter_mut().find(|own| own.id == item))
                else {
                    return Ok(false);
                };
                item.values.insert(board.field, visit);
            }
            Write::CloseIssue(reason) => {
                repo.close_issue(self.card.number, reason).await?;
                self.card.open = false;
                self.remember(Written::Closed);
            }
        }
        Ok(true)
    }

    fn remember(&mut self, written: Written) {
        self.memory.wrote(written, self.app.clock.now());
    }

    async fn start(&mut self, record: Draft, mut order: Order) -> Result<()> {
        let posted = self.post(&record.body()).await;
        // After an unclear answer the record may exist, so its place stays taken until the next read.
        if !matches!(posted, Err(Error::Unclear(_))) {
            self.site.state.lock().ledger.release(self.card.number);
        }
        let id = posted?;
        order.record = id.to_string();
        let now = self.app.clock.now();
        match self.site.repo.dispatch(&self.card.default_branch, &order).await {
            Ok(Some(run)) => {
                let attempt = Attempt { id: run, attempt: 1 };
                let title =
                    Some(RunTitle { issue: order.issue, station: order.station, record: Some(id) });
                let queued = Run {
                    attempt,
                    title,
                    dispatched_by: Actor::App,
                    started_by: Actor::App,
                    started_at: now,
                    updated_at: now,
                    status: RunStatus::Queued,
                };
                self.site.state.lock().runs.entry(attempt).or_insert((queued, now));
                self.card.facts.searches.insert(id, Some(run));
            }
            Ok(None) => {}
            // The rules now look for the run by its name, or close the record with the refusal.
            Err(error) => {
                tracing::warn!("the dispatch failed: {error}");
                self.memory.failed((id, Stage::Dispatch), &error);
            }
        }
        Ok(())
    }

    async fn post(&mut self, body: &str) -> Result<CommentId> {
        let comment = self.site.repo.comment(self.card.number, body).await?;
        let id = comment.id;
        self.note(id, &comment.body);
        self.card.comments.push(comment);
        Ok(id)
    }

    async fn edit(&mut self, id: CommentId, record: &Draft) -> Result<()> {
        let body = self.site.repo.edit_comment(id, &record.body()).await?;
        self.note(id, &body);
        if let Some(comment) = self.card.comments.iter_mut().find(|comment| comment.id == id) {
            (comment.body, comment.editor) = (body, Some(Actor::App));
        }
        Ok(())
    }

    fn note(&mut self, id: CommentId, body: &str) {
        self.remember(Written::Comment(id, body.lines().next().unwrap_or_default().to_owned()));
        if let Some(Ok(marker)) = Marker::read(body) {
            let mut state = self.site.state.lock();
            state.ledger.note(id, self.card.number, &marker);
            state.run_ended |= state.ledger.has(id) && marker.state == State::Closed;
        }
    }

    async fn commit(
        &mut self,
        Commit { record, result, message, parent, branch, advance }: Commit,
    ) -> Result<()> {
        let repo = &self.site.repo;
        let known = self.card.facts.branches.values().flatten().find(|tip| tip.commit == parent);
        let base = match known {
            Some(tip) => tip.tree.clone(),
            None => repo.tree_of(&parent).await?,
        };
        let tree = result.tree.clone().unwrap_or_default();
        repo.build_tree(
            &base,
            &result.files,
            &tree,
            self.memory.uploads.entry(record).or_default(),
        )
        .await?;
        let commit = repo.commit(&message, &tree, &[parent]).await?;
        match advance {
            Advance::Create => repo.create_branch(&branch, &commit).await?,
            Advance::FastForward => repo.advance_branch(&branch, &commit).await?,
            Advance::Restart => repo.restart_branch(&branch, &commit).await?,
        }
        if branch == crate::card::branch_of(self.card.number) {
            let open = self
                .card
                .facts
                .pulls
                .iter_mut()
                .flatten()
                .filter(|pull| pull.state == crate::card::PullStatus::Open);
            open.for_each(|pull| pull.head.clone_from(&commit));
        }
        self.remember(Written::Commit { branch: branch.clone(), commit: commit.clone() });
        self.card
            .facts
            .branches
            .insert(branch, Some(Tip { history: vec![(commit.clone(), message)], commit, tree }));
        Ok(())
    }
}
