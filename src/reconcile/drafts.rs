//! A draft has no number and takes no comments, so one that is dropped at a station becomes an issue first.

use super::site::Site;
use super::{App, Finding, FindingKind};
use crate::card::{Actor, clean_line};
use crate::github::{Error, Result, Scope, Sighted};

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
            if boards.any(|board| {
                setup.stations_at(board, &visit.option).any(|station| !station.steps().is_empty())
            }) {
                return self
                    .convert(site, item, &sighting.project, &clean_line(&title), &creator)
                    .await;
            }
        }
        Ok(())
    }

    async fn convert(
        &self,
        site: &Site,
        item: &str,
        project: &str,
        title: &str,
        creator: &Actor,
    ) -> Result<()> {
        let report = |kind, reason: String| {
            self.report(Finding { repository: site.repo.name.clone(), issue: None, kind, reason })
        };
        let stays = |why: String| {
            let reason = format!(
                "The draft \"{title}\" cannot start: {why}. Convert it to an issue by hand."
            );
            if site.state.lock().stuck_drafts.insert(item.to_owned()) {
                tracing::warn!("{reason}");
            }
            report(FindingKind::Wait, reason);
            Ok(())
        };
        let sites: Vec<_> = self.sites.lock().values().cloned().collect();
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
                Ok((id, number)) => self.queue_card(site, site.learn(&id, number)),
                Err(error @ Error::Refused { .. }) => return stays(error.to_string()),
                Err(error) => return Err(error),
            }
            tracing::info!("{reason}");
        }
        report(FindingKind::Write, reason);
        Ok(())
    }
}
