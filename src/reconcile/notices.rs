//! Keeps one open issue for each problem of the whole factory, and closes it when the problem is gone.

use super::queue::When;
use super::site::Site;
use super::{App, Finding, FindingKind};
use crate::card::{Kind, Marker, State, text_of};
use crate::config::Closes;
use crate::github::Result;
use crate::rules::{self, Notice};

impl App {
    pub(super) async fn post_notices(&self, site: &Site) -> Result<Option<When>> {
        let (setup, now) = (self.ready(site).await?, self.clock.now());
        let cycles = match super::backlog::releases(&setup).next() {
            Some(_) => site.state.lock().backlog.cycles.clone(),
            None => Some(Vec::new()),
        };
        let mut wanted = {
            let state = site.state.lock();
            let wanted =
                rules::notices(&setup, &state.ledger, cycles.as_deref().unwrap_or_default());
            if state.notices.as_ref() == Some(&wanted) {
                return Ok(None);
            }
            // The list may not show the last issue that was opened until it has settled.
            if let Some(until) = state.notices_quiet_until.filter(|until| *until > now) {
                return Ok(Some(When::later(until)));
            }
            wanted
        };
        for notice in wanted.values() {
            let reason = format!("{}. {}", notice.title, notice.text);
            self.report(Finding {
                repository: site.repo.name.clone(),
                issue: None,
                kind: FindingKind::Failure,
                reason,
            });
        }
        if !self.settings.dry_run {
            let body = |tag: &str, notice: &Notice| {
                let marker =
                    Marker { state: State::Waiting, ..Marker::new(Kind::Notice, tag, now) };
                format!("{}\n\n{}", marker.write(), notice.text)
            };
            // Any write below may land without an answer.
            site.state.lock().notices = None;
            let mut missing = wanted.clone();
            for issue in site.repo.own_issues().await? {
                let text = issue.body.unwrap_or_default();
                let Some(marker) = Marker::read(&text)
                    .and_then(Result::ok)
                    .filter(|marker| marker.kind == Kind::Notice)
                else {
                    continue;
                };
                match missing.remove(&marker.tag) {
                    Some(notice) if text_of(&text) == notice.text => {}
                    Some(notice) => {
                        site.repo.edit_issue(issue.number, &body(&marker.tag, &notice)).await?
                    }
                    // Until the backlog has been read, nothing shows that a cycle is gone.
                    None if cycles.is_none() && marker.tag.starts_with(rules::CYCLE) => {
                        wanted.insert(marker.tag, Notice { title: String::new(), text });
                    }
                    None => site.repo.close_issue(issue.number, Closes::Completed).await?,
                }
            }
            for (tag, notice) in &missing {
                site.state.lock().notices_quiet_until = Some(now + self.settings.settle);
                site.repo.open_issue(&notice.title, &body(tag, notice)).await?;
            }
        }
        site.state.lock().notices = Some(wanted);
        Ok(None)
    }
}
