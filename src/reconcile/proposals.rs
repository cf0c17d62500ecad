//! Puts one check run on each head commit of a pull request that changes the factory file or its
//! instructions. The list of pull requests is asked for by its ETag, so an idle repository costs nothing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::queue::When;
use super::site::Site;
use super::{App, Finding, FindingKind};
use crate::card::{Ledger, fenced};
use crate::config::{FILE, Factory, Problem};
use crate::github::{Error, FactoryCheck, Mark, OpenPull, Proposed, Result};

/// A summary may have 65,535 bytes.
const SHOWN_CHARS: usize = 10_000;
const NOTE_CHARS: usize = 1_000;

#[derive(Clone, Default)]
pub(super) struct Progress {
    etag: Option<String>,
    open: Vec<OpenPull>,
    /// The numbers and head commits of the pull requests that need nothing more.
    done: BTreeSet<(u64, String)>,
    /// Commits whose check run may be on its way, and until when.
    in_doubt: BTreeMap<String, Timestamp>,
}

impl App {
    pub(super) async fn check_proposals(&self, site: &Site) -> Result<Option<When>> {
        // The notices ask for what is lacking.
        let needed =
            |lack: &String| lack.starts_with("checks") || lack.starts_with("pull_requests");
        if site.installed.lacks.lock().iter().any(needed) {
            return Ok(None);
        }
        let mut progress = site.state.lock().proposals.clone();
        if let Some(open) = site.repo.open_pulls(&mut progress.etag).await? {
            progress.open = open;
        }
        let Progress { open, done, in_doubt, .. } = &mut progress;
        let key = |pull: &OpenPull| (pull.number, pull.head.sha.clone());
        done.retain(|known| open.iter().any(|pull| key(pull) == *known));
        in_doubt.retain(|_, until| *until > self.clock.now());
        let (mut again, mut failure) = (None::<Timestamp>, None);
        // Every start would otherwise pay once for each pull request that has long been lying there.
        for pull in open.iter().filter(|pull| pull.updated_at > site.since - Ledger::DAY) {
            if done.contains(&key(pull)) {
                continue;
            }
            match self.check_proposal(site, pull, in_doubt).await {
                Ok(Some(until)) => again = again.into_iter().chain([until]).min(),
                Ok(None) => drop(done.insert(key(pull))),
                Err(error) if error.is_status(422) || matches!(error, Error::TooLarge(_)) => {
                    tracing::warn!("the factory file of #{} is not checked: {error}", pull.number);
                    done.insert(key(pull));
                }
                Err(error) => failure = Some(error),
            }
        }
        site.state.lock().proposals = progress;
        failure.map_or(Ok(again.map(|at| When { at, soon: self.is_single_pass() })), Err)
    }

    /// Returns when to look again, if an earlier write may still land.
    async fn check_proposal(
        &self,
        site: &Site,
        pull: &OpenPull,
        in_doubt: &mut BTreeMap<String, Timestamp>,
    ) -> Result<Option<Timestamp>> {
        let (repo, commit, settle) = (&site.repo, &pull.head.sha, self.settings.settle);
        let asked_at = self.clock.now();
        if !repo.changes_factory(pull.number).await? || repo.has_factory_check(commit).await? {
            return Ok(None);
        }
        let by_last_process =
            (!self.settings.clean_start && !self.settings.dry_run).then_some(self.started + settle);
        let doubt = in_doubt.get(commit).copied().max(by_last_process);
        if doubt.is_some_and(|until| until > asked_at) {
            return Ok(doubt);
        }
        let check = judge(&repo.proposed(commit).await?);
        self.report(Finding {
            repository: repo.name.clone(),
            issue: Some(pull.number),
            kind: FindingKind::Write,
            reason: format!("The pull request changes the factory. {}.", check.title),
        });
        if !self.settings.dry_run {
            let written = repo.add_factory_check(commit, &check).await;
            in_doubt.insert(commit.clone(), self.clock.now() + settle);
            written?;
        }
        Ok(None)
    }
}

fn judge(Proposed { file, instructions }: &Proposed) -> FactoryCheck {
    let check = |mark, title: &str, summary| FactoryCheck {
        mark,
        title: title.to_owned(),
        summary,
        notes: Vec::new(),
    };
    let Some(file) = file else {
        let summary = format!("This commit has no `{FILE}`. Without one, Beltline does nothing.");
        return check(Mark::Neutral, "There is no factory file", summary);
    };
    let Some(text) = file.text() else {
        let summary = format!("`{FILE}` must be UTF-8 text of at most 500 KiB.");
        return check(Mark::Failure, "The factory file cannot be read", summary);
    };
    let exists = |name: &str| instructions.contains(name.trim_start_matches("./"));
    let Err(problems) = Factory::parse_with_files(text, exists) else {
        let summary = "It takes effect once it is on the default branch.".to_owned();
        return check(Mark::Success, "The factory file is sound", summary);
    };
    let shown: String = problems.to_string().chars().take(SHOWN_CHARS).collect();
    let summary = format!("`beltline check` shows these before you push.\n\n{}", fenced(&shown));
    let note = |problem: &Problem| {
        let help = problem.help.as_deref().unwrap_or_default();
        let text: String =
            format!("{}\n{help}", problem.message).chars().take(NOTE_CHARS).collect();
        (problems.line(problem), text.trim_end().to_owned())
    };
    let notes = problems.list.iter().map(note).collect();
    FactoryCheck { notes, ..check(Mark::Failure, "The factory file has mistakes", summary) }
}
