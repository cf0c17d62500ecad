//! Says what one card is doing or waits for, by making a dry pass over it alone.

use super::{App, Finding};
use crate::github::{Error, Result};

impl App {
    /// `repository` may be left out where there is one factory. The App must be set for a dry run.
    pub async fn explain(&self, repository: Option<&str>, number: u64) -> Result<Vec<Finding>> {
        if !self.settings.dry_run {
            return Err(Error::Unusable("only a dry run can explain a card".into()));
        }
        self.explaining.get_or_init(|| ());
        *self.findings.lock() = Some(Vec::new());
        self.find_installations().await?;
        let installations: Vec<u64> = self.installations.lock().keys().copied().collect();
        // One installation that is in trouble must not hide the others' factories.
        let searches =
            futures_util::future::join_all(installations.iter().map(|id| self.find_factories(*id)))
                .await;
        let all: Vec<_> = self.sites.lock().values().cloned().collect();
        let named: Vec<_> = all
            .iter()
            .filter(|site| repository.is_none_or(|name| name.eq_ignore_ascii_case(&site.repo.name)))
            .collect();
        let [site] = named[..] else {
            searches.into_iter().try_for_each(|search| search.map(drop))?;
            let names: Vec<&str> = all.iter().map(|site| site.repo.name.as_str()).collect();
            return Err(Error::Unusable(match names[..] {
                [] => "the App is installed on no repository that has a factory file".into(),
                _ => format!(
                    "name one of the repositories that have a factory, with --repo: {}",
                    names.join(", ")
                ),
            }));
        };
        let (id, setup) = tokio::try_join!(site.repo.issue_id(number), self.ready(site))?;
        let id = id
            .ok_or_else(|| Error::Unusable(format!("{} has no issue #{number}", site.repo.name)))?;
        self.pass(site, &site.learn(&id, number)).await?;
        let mut findings = self.findings.lock().take().unwrap_or_default();
        let problem = |reason: &String| Finding {
            repository: site.repo.name.clone(),
            issue: None,
            kind: super::FindingKind::Failure,
            reason: reason.clone(),
        };
        findings.extend(setup.problems.iter().map(problem));
        Ok(findings)
    }
}
