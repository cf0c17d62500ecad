//! A draft has no number and takes no comments, so one that is dropped at a station becomes an issue first.

use super::site::Site;
use super::{App, Finding, FindingKind};
use crate::card::{Actor, Visit, clean_line};
use crate::config::Station;
use crate::github::{Error, Result, Scope, Sighted};

struct Draft<'a> {
    item: &'a str,
    project: &'a str,
    title: &'a str,
    creator: &'a Actor,
    visit: &'a Visit,
    /// It was created at a station that starts only what is dropped there.
    is_new: bool,
}

impl App {
    pub(super) async fn convert_draft(&self, site: &Site, item: &str) -> Result<()> {
        let setup = self.ready(site).await?;
        let Some(board) = setup.boards.values().next().filter(|_| setup.problems.is_empty()) else {
            return Ok(());
        };
        let watched = [item.to_owned()];
        let mut fields: Vec<_> = setup
            .boards
            .values()
            .filter(|other| other.field_name != board.field_name)
            .chain([board])
            .collect();
        fields.dedup_by_key(|board| &board.field_name);
        for board in fields {
            let Some(sighting) = site
                .repo
                .survey(&Scope { board, filter: None, watched: &watched, since: None })
                .await?
                .items
                .pop()
            else {
                continue;
            };
            let (Sighted::Draft { title, creator }, Some(visit), false) =
                (sighting.content, sighting.visit, sighting.archived)
            else {
                continue;
            };
            let mut boards = setup.boards.values().filter(|own| {
                own.project == sighting.project && own.field_name == board.field_name
            });
            let has_work = |station: &Station| station.is_enabled() && !station.steps().is_empty();
            if let Some(station) =
                boards.find_map(|board| setup.stations_at(board, &visit.option).find(has_work))
            {
                let is_new = sighting.is_new
                    && !station.starts_created()
                    && !site.state.lock().dragged.contains_key(item);
                let draft = Draft {
                    item,
                    project: &sighting.project,
                    title: &clean_line(&title),
                    creator: &creator,
                    visit: &visit,
                    is_new,
                };
                return self.convert(site, draft).await;
            }
        }
        Ok(())
    }

    async fn convert(
        &self,
        site: &Site,
        Draft { item, project, title, creator, visit, is_new }: Draft<'_>,
    ) -> Result<()> {
        let report = |kind, reason: String| {
            self.report(Finding { repository: site.repo.name.clone(), issue: None, kind, reason })
        };
        let stays = |why: String| {
            let reason = format!(
                "The draft \"{title}\" cannot start: {why}. Convert it to an issue by hand."
            );
            if site.state.lock().stuck_drafts.insert(item.to_owned(), Some(visit.clone())).is_none()
            {
                tracing::warn!("{reason}");
            }
            report(FindingKind::Wait, reason);
            Ok(())
        };
        if is_new {
            return stays("it was created in this column, not dragged there".into());
        }
        if site.repo.is_personal() {
            return stays(
                "the App cannot see a personal board, and the board token opens no issues".into(),
            );
        }
        let sites: Vec<_> = self.sites.lock().values().cloned().collect();
        // A repository that another process works may share the board too.
        for other in sites.iter().filter(|other| !self.works(other)) {
            self.reload(other, None).await?;
        }
        if sites
            .iter()
            .filter_map(|site| site.setup())
            .filter(|setup| setup.boards.values().any(|board| board.project == project))
            .count()
            > 1
        {
            return stays("several repositories share this board".into());
        }
        if !matches!(creator, Actor::User(login) if self.is_writer(site, login).await?) {
            return stays(format!("{} has no write access to {}", creator.name(), site.repo.name));
        }
        let reason = format!("The draft \"{title}\" becomes an issue.");
        if !self.settings.dry_run {
            match site.repo.convert_draft(item).await {
                Ok((id, number)) => self.queue_found(
                    site,
                    super::SiteTask::Draft(item.to_owned()),
                    site.learn(&id, number),
                ),
                Err(error @ Error::Refused { .. }) => return stays(error.to_string()),
                Err(error) => return Err(error),
            }
            tracing::info!("{reason}");
        }
        report(FindingKind::Write, reason);
        Ok(())
    }
}
