//! Turns a webhook into queued work. It never waits, so a delivery is acknowledged at once.

use std::sync::Arc;

use super::queue::When;
use super::site::Site;
use super::{App, SiteTask, Task};
use crate::card::{Actor, Ledger, Run};
use crate::github::{Event, Subject, actor};

impl App {
    pub fn accept(&self, Event { repository, sender, subject }: Event) {
        let site = repository.and_then(|id| self.site(&id));
        // The App follows up its own writes without being told of them.
        let is_echo = |site: &Site| actor(sender.clone(), site.repo.bot.id) == Actor::App;
        match (subject, site) {
            (Subject::Installations, _)
            | (Subject::DefaultBranch { touches_factory: true }, None) => {
                self.queue.push(Task::Installations, When::now());
            }
            (Subject::Item { project, field, item, issue, was_dragged }, _) => {
                let concerns = |site: &Arc<Site>| {
                    site.setup().iter().flat_map(|setup| setup.boards.values()).any(|board| {
                        project.as_ref().is_none_or(|project| *project == board.project)
                            && field.as_ref().is_none_or(|field| *field == board.field)
                    })
                };
                let mut sites: Vec<Arc<Site>> = self.sites.lock().values().cloned().collect();
                sites.retain(|site| concerns(site) && !is_echo(site));
                // The event names no repository, and several can share a board.
                let owner = sites
                    .iter()
                    .position(|site| issue.as_ref().is_some_and(|id| site.number(id).is_some()));
                for site in owner.map_or(&sites[..], |owner| &sites[owner..=owner]) {
                    site.state.lock().dragged.extend(
                        item.clone().filter(|_| was_dragged).map(|item| (item, self.clock.now())),
                    );
                    match (&issue, &item) {
                        (Some(issue), _) => self.queue_card(site, issue.as_str().into()),
                        (None, Some(item)) => self.queue_in(site, SiteTask::Draft(item.clone())),
                        (None, None) => self.queue_in(site, SiteTask::Sweep),
                    }
                }
            }
            (_, None) => {}
            (Subject::Run(run), Some(site)) => {
                let (is_station, run) = (run.is_station(), run.into_run(site.repo.bot.id));
                if is_station || run.started_by == Actor::App {
                    self.note_run(&site, run);
                }
            }
            // The jobs of a matrix end close together, and one look does for them all.
            (Subject::Checks(number), Some(site)) => {
                if let Some(id) =
                    site.id_of(number).filter(|id| site.state.lock().pulses.contains_key(id))
                {
                    self.queue.push(
                        Task::In(site.id.clone(), SiteTask::Card(id)),
                        When::soon(self.clock.now() + self.settings.settle / 30),
                    );
                }
            }
            (Subject::DefaultBranch { touches_factory }, Some(site)) => {
                if touches_factory {
                    self.queue_in(&site, SiteTask::Sweep);
                }
            }
            (Subject::Writers, Some(site)) => site.state.lock().writers.clear(),
            (_, Some(site)) if is_echo(&site) => {}
            (Subject::Issue { id, number, addressed, moved_to }, Some(site)) => {
                let mut state = site.state.lock();
                let (id, known) = state.learn(&id, number);
                if addressed || known.on_board {
                    self.queue_card(&site, id);
                    moved_to.into_iter().for_each(|id| self.queue_card(&site, id.into()));
                }
            }
            (Subject::Head(number), Some(site)) => {
                number.into_iter().for_each(|number| self.queue_number(&site, number));
                self.queue_in(&site, SiteTask::Proposals);
            }
            (Subject::Branch(number), Some(site)) => self.queue_number(&site, number),
        }
    }

    /// Remembers a run, and queues its card if that changes anything for it.
    pub(super) fn note_run(&self, site: &Site, run: Run) {
        let now = self.clock.now();
        let mut state = site.state.lock();
        let earlier = state.runs.get(&run.attempt).map(|(earlier, _)| earlier);
        // Deliveries come in any order.
        if earlier.is_some_and(Run::is_completed) {
            return;
        }
        let is_new_request = run.started_by != Actor::App
            && earlier.is_none_or(|earlier| earlier.title != run.title)
            && run.started_at > now - Ledger::DAY;
        let requested = run.title.as_ref().map(|title| title.issue).filter(|_| is_new_request);
        let ends = |id, bound| {
            run.is_completed() && (bound == Some(run.attempt) || run.record() == Some(id))
        };
        let ended = state
            .ledger
            .open()
            .find(|(id, entry)| ends(*id, entry.marker.run))
            .map(|(_, entry)| entry.issue);
        // Not every delivery carries the run's name.
        let title = run.title.clone().or_else(|| earlier?.title.clone());
        state.runs.insert(run.attempt, (Run { title, ..run }, now));
        drop(state);
        ended.into_iter().chain(requested).for_each(|number| self.queue_number(site, number));
    }
}
