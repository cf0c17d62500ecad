//! One pass over one card: read it, then do what the rules say until they say to wait.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::memory::Memory;
use super::queue::When;
use super::site::Site;
use super::{App, Finding, FindingKind, SiteTask, Task};
use crate::card::{Card, State, commands_in};
use crate::github::{CardRead, Error, Result};
use crate::rules::{self, Action, Decision, Setup, Situation, Wake, Write};

/// Far more than any card needs. It stops a mistake in the rules from spinning.
const MAX_ACTIONS: usize = 400;

pub(super) struct Pass<'a> {
    pub app: &'a App,
    pub site: &'a Site,
    pub id: &'a Arc<str>,
    pub memory: &'a mut Memory,
    pub setup: Arc<Setup>,
    pub card: Card,
    /// No request has been made since the card was read.
    pub is_fresh: bool,
    /// Something has been written since the card was read.
    has_written: bool,
}

/// How a read of a card ended.
enum Read {
    Card(Box<Card>, Arc<Setup>),
    /// It does not show our own writes yet; try again at this time.
    Stale(Timestamp),
    Gone,
}

impl App {
    pub(super) async fn pass(&self, site: &Site, id: &Arc<str>) -> Result<Option<When>> {
        let setup = self.ready(site).await?;
        let mut memory = site.state.lock().memories.remove(id).unwrap_or_default();
        let outcome = self.pass_with(site, id, setup, &mut memory).await;
        if !memory.is_spent(self.clock.now(), self.settings.settle) {
            site.state.lock().memories.insert(id.clone(), memory);
        }
        self.wake_others(site);
        outcome
    }

    async fn pass_with(
        &self,
        site: &Site,
        id: &Arc<str>,
        setup: Arc<Setup>,
        memory: &mut Memory,
    ) -> Result<Option<When>> {
        if let Some(until) = memory.quiet_until.filter(|until| *until > self.clock.now()) {
            return Ok(Some(When::soon(until)));
        }
        {
            let mut state = site.state.lock();
            state.turns.remove(id);
            state.followers.remove(id);
        }
        match self.read(site, id, setup, memory).await? {
            Read::Card(card, setup) => {
                Pass {
                    app: self,
                    site,
                    id,
                    memory,
                    setup,
                    card: *card,
                    is_fresh: true,
                    has_written: false,
                }
                .work()
                .await
            }
            Read::Stale(at) => Ok(Some(When::soon(at))),
            Read::Gone => Ok(None),
        }
    }

    async fn read(
        &self,
        site: &Site,
        id: &Arc<str>,
        mut setup: Arc<Setup>,
        memory: &mut Memory,
    ) -> Result<Read> {
        self.queue.absorb(&Task::In(site.id.clone(), SiteTask::Card(id.clone())));
        let asked_at = self.clock.now();
        let read = site.repo.card(id, site.number(id), None).await?;
        let CardRead { mut card, factory_file, .. } = match read {
            Some(read) if read.repo.id == site.repo.id => read,
            elsewhere => return self.let_go(site, id, elsewhere).await.map(|()| Read::Gone),
        };
        site.learn(id, card.number);
        let now = self.clock.now();
        if let Some(written_at) = memory.unseen(&card, now, self.settings.settle) {
            let pause = (now.duration_since(written_at) / 2).max(SignedDuration::from_millis(500));
            return Ok(Read::Stale((now + pause).min(written_at + self.settings.settle)));
        }
        let is_new_column = setup.boards.values().any(|board| {
            let mut visits = card.items.iter().filter_map(|item| item.values.get(&board.field));
            visits.any(|visit| !board.columns.iter().any(|column| column.id == visit.option))
        });
        if is_new_column || factory_file != site.state.lock().file {
            setup = self.reload(site, Some(&setup)).await?;
        }

        let records = card.records().unwrap_or_default();
        let mut state = site.state.lock();
        let known = state.learn(id, card.number).1;
        // The last process may have been killed with a write to this card on its way.
        let is_first = known.read_at.replace(asked_at).is_none();
        memory.prune(
            |id| records.iter().any(|record| record.id() == id && record.state != State::Closed),
            now,
        );
        let was_in_hand = || {
            let mut earlier = card.comments.iter().filter(|it| it.created_at <= site.since);
            !records.is_empty()
                || state.ledger.entries().any(|entry| entry.issue == card.number)
                || earlier.any(|comment| !commands_in(&comment.body).is_empty())
        };
        if is_first && !self.settings.clean_start && was_in_hand() {
            memory.quiet_until =
                Some(site.since + self.settings.settle).filter(|until| *until > now);
        }
        let was_running = state.ledger.release(card.number)
            || state.ledger.open().any(|(_, entry)| entry.issue == card.number);
        for record in &records {
            // A person's edit does not change what the App knows a run to be.
            if record.edited_by.is_none() || !state.ledger.has(record.id()) {
                state.ledger.note(record.id(), card.number, record);
            }
        }
        if was_running && !state.ledger.open().any(|(_, entry)| entry.issue == card.number) {
            state.run_ended = true;
        }
        drop((state, records));
        self.recall(site, &mut card);
        Ok(Read::Card(Box::new(card), setup))
    }

    /// Withdraws the runs of an issue that is deleted or now in another repository.
    async fn let_go(&self, site: &Site, id: &str, elsewhere: Option<CardRead>) -> Result<()> {
        if self.settings.dry_run {
            return Ok(());
        }
        let number = site.number(id);
        self.abandon_runs(site, number).await?;
        site.state.lock().cards.remove(id);
        let Some(CardRead { card, repo, .. }) =
            elsewhere.filter(|read| self.site(&read.repo.id).is_none())
        else {
            return Ok(());
        };
        for record in
            card.records().unwrap_or_default().iter().filter(|record| record.state != State::Closed)
        {
            let closed = rules::withdrawal(
                &card,
                record,
                "The issue was transferred to another repository.",
                self.clock.now(),
            );
            repo.edit_comment(record.id(), &closed.body()).await?;
        }
        Ok(())
    }

    pub(super) async fn abandon_runs(&self, site: &Site, number: Option<u64>) -> Result<()> {
        let open: Vec<_> = site
            .state
            .lock()
            .ledger
            .open()
            .filter(|(_, entry)| Some(entry.issue) == number)
            .map(|(id, entry)| (id, entry.marker.run))
            .collect();
        for (record, run) in open {
            tracing::info!("the issue is deleted or transferred, so its run is cancelled");
            if let Some(run) = run {
                site.repo.cancel(run.id).await?;
            }
            let mut state = site.state.lock();
            state.ledger.abandon(record);
            state.run_ended = true;
        }
        site.state.lock().ledger.release(number.unwrap_or(0));
        Ok(())
    }

    /// Queues the cards that waited for a run to end or for room, the longest waiting first.
    pub(super) fn wake_others(&self, site: &Site) {
        let mut state = site.state.lock();
        if std::mem::take(&mut state.run_ended) {
            std::mem::take(&mut state.followers)
                .into_iter()
                .for_each(|id| self.queue_card(site, id));
            self.queue_in(site, SiteTask::Notices);
        }
        let at_once = state
            .setup
            .as_ref()
            .and_then(|setup| setup.factory.as_ref())
            .map_or(0, |factory| factory.budget.runs_at_once);
        for _ in 0..at_once.saturating_sub(state.ledger.running()) {
            let first = state.turns.iter().min_by_key(|(id, since)| {
                (**since, state.cards.get(*id).and_then(|known| known.number))
            });
            let Some(id) = first.map(|(id, _)| id.clone()) else { break };
            state.turns.remove(&id);
            self.queue_card(site, id);
        }
    }
}

impl Pass<'_> {
    async fn work(mut self) -> Result<Option<When>> {
        for _ in 0..MAX_ACTIONS {
            let Decision { action, reason } = self.decide();
            let write = match action {
                Action::Read(need) => {
                    self.is_fresh = false;
                    self.look_up(need).await?;
                    continue;
                }
                // A single pass sees its own writes before it ends, so that the next need not wait.
                Action::Wait(_) if self.has_written && self.app.is_single_pass() => {
                    return Ok(Some(When::now()));
                }
                Action::Wait(wake) => return Ok(self.wait(wake, reason)),
                Action::Write(write) => *write,
            };
            if self.app.settings.dry_run {
                self.report(FindingKind::Write, reason);
                return Ok(None);
            }
            if let Some(until) = self.memory.quiet_until {
                self.site.state.lock().ledger.release(self.card.number);
                return Ok(self.wait(Wake::Soon(until), format!("The App has just started, and lets GitHub settle before it goes on. {reason}")));
            }
            let key = Task::In(self.site.id.clone(), SiteTask::Card(self.id.clone()));
            if matches!(write, Write::Move { .. })
                && (!self.is_fresh || self.app.queue.absorb(&key))
            {
                match self.app.read(self.site, self.id, self.setup.clone(), self.memory).await? {
                    Read::Card(card, setup) => {
                        (self.card, self.setup, self.is_fresh, self.has_written) =
                            (*card, setup, true, false)
                    }
                    Read::Stale(at) => return Ok(Some(When::soon(at))),
                    Read::Gone => return Ok(None),
                }
                continue;
            }
            (self.is_fresh, self.has_written) = (false, true);
            let stage = write.stage();
            match self.write(write).await {
                Ok(true) => {}
                Ok(false) => return Ok(Some(When::now())),
                Err(error) if stage.is_some_and(|stage| self.memory.failed(stage, &error)) => {
                    tracing::warn!("giving up: {reason} {error}");
                    if matches!(error, Error::Unclear(_)) {
                        return Err(self.hold_after(error));
                    }
                    continue;
                }
                Err(error) => return Err(self.hold_after(error)),
            }
            tracing::info!("{reason}");
            self.report(FindingKind::Write, reason);
        }
        Err(Error::Unusable(format!(
            "the rules did not come to rest in {MAX_ACTIONS} actions; please report this"
        )))
    }

    fn hold_after(&mut self, error: Error) -> Error {
        if !matches!(error, Error::Limited { .. } | Error::SignIn(_)) {
            self.memory.quiet_until = Some(self.app.clock.now() + self.app.settings.settle);
        }
        error
    }

    /// Decides under the site's lock, so that a start counts before another card can be decided.
    fn decide(&mut self) -> Decision {
        self.card.facts.refused.clone_from(&self.memory.refused);
        let mut state = self.site.state.lock();
        let decision = rules::decide(Situation {
            setup: &self.setup,
            card: &self.card,
            ledger: &state.ledger,
            app: self.site.repo.bot.id,
            now: self.app.clock.now(),
            settle: self.app.settings.settle,
            tight_until: self.site.repo.client().tight_until(),
        });
        if let Action::Write(write) = &decision.action
            && let Write::Start { record, .. } = &**write
        {
            state.ledger.reserve(self.card.number, &record.marker);
        }
        let placed = self.setup.boards.values().flat_map(|board| {
            self.card
                .items
                .iter()
                .filter(|item| item.project == board.project)
                .map(move |item| (board, item))
        });
        let at_work = placed.clone().filter(|(board, item)| {
            let mut stations = item
                .values
                .get(&board.field)
                .into_iter()
                .flat_map(|visit| self.setup.stations_at(board, &visit.option));
            self.card.open && !item.archived && stations.any(|station| station.is_active())
        });
        let known = state.learn(self.id, self.card.number).1;
        known.on_board = placed.clone().next().is_some();
        known.watched =
            at_work.map(|(board, item)| (board.field.clone(), item.id.clone())).collect();
        decision
    }

    fn wait(&self, wake: Wake, reason: String) -> Option<When> {
        tracing::debug!("{reason}");
        let is_dry = self.app.settings.dry_run;
        if is_dry || !matches!(wake, Wake::Soon(_)) {
            self.report(FindingKind::Wait, reason);
        }
        let mut state = self.site.state.lock();
        match wake {
            _ if is_dry => return None,
            Wake::Turn(since) => drop(state.turns.insert(self.id.clone(), since)),
            Wake::OtherRun | Wake::OtherRunOr(_) => drop(state.followers.insert(self.id.clone())),
            _ => {}
        }
        match wake {
            Wake::Soon(at) => Some(When::soon(at)),
            Wake::At(at) | Wake::OtherRunOr(at) => Some(When::later(at)),
            _ => None,
        }
    }

    fn report(&self, kind: FindingKind, reason: String) {
        self.app.report(Finding {
            repository: self.site.repo.name.clone(),
            issue: Some(self.card.number),
            kind,
            reason,
        });
    }
}
