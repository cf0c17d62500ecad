//! The runs that events cause: on a push, on a pull request and on a merge group.
//! Like a dispatched run, each stays queued until something starts it.

use git2::Oid;
use serde_json::{Value, json};

use super::{
    Caller, Conclusion, Event, IssueId, NewRun, RepoId, Result, State, WORKFLOWS_FOLDER, World,
};
use crate::sandbox::actions::{Occasion, Workflow};
use crate::sandbox::shapes::pulls;

const SKIP_WORDS: [&str; 5] =
    ["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]"];

/// Why a run exists, as its `github` context tells it.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub event: &'static str,
    /// A full name, such as `refs/pull/3/merge`.
    pub reference: String,
    /// Where the workflow is read and what jobs check out. For a pull request, its test merge.
    pub commit: Oid,
    /// The fields of `github.event` that belong to this event.
    pub payload: Value,
}

/// What all runs of one event share.
struct Cause {
    trigger: Trigger,
    branch: String,
    head: Oid,
    title: String,
}

impl State {
    /// The path and text of each workflow file in a commit.
    pub(super) fn workflow_files(
        &self,
        repo: RepoId,
        commit: Oid,
    ) -> Result<Vec<(String, String)>> {
        let repo = &self.repos[&repo];
        let folder = repo.workflows_tree(&repo.git.find_commit(commit)?.tree()?);
        let Some(folder) = folder.and_then(|id| repo.git.find_tree(id).ok()) else {
            return Ok(Vec::new());
        };
        let file = |entry: git2::TreeEntry| {
            let name =
                entry.name().ok().filter(|it| it.ends_with(".yml") || it.ends_with(".yaml"))?;
            let blob = repo.git.find_blob(entry.id()).ok()?;
            Some((
                format!("{WORKFLOWS_FOLDER}/{name}"),
                String::from_utf8_lossy(blob.content()).into_owned(),
            ))
        };
        Ok(folder.iter().filter_map(file).collect())
    }

    /// Whether a workflow in the commit may have this trigger. It spares most events all other work.
    fn mentions(&self, repo: RepoId, commit: Oid, event: &str) -> Result<bool> {
        Ok(self.workflow_files(repo, commit)?.iter().any(|(_, text)| text.contains(event)))
    }

    fn message_of(&self, repo: RepoId, commit: Oid) -> Result<String> {
        let commit = self.repos[&repo].git.find_commit(commit)?;
        Ok(String::from_utf8_lossy(commit.message_bytes()).trim_end().to_owned())
    }

    fn changed_paths(&self, repo: RepoId, base: Option<Oid>, head: Oid) -> Result<Vec<String>> {
        let files = self.repos[&repo].diff(base, head)?.into_iter();
        Ok(files.flat_map(|file| file.previous_path.into_iter().chain([file.path])).collect())
    }
}

fn skips_ci(message: &str) -> bool {
    SKIP_WORDS.iter().any(|words| message.contains(words))
}

fn headline(message: &str) -> String {
    message.lines().next().unwrap_or_default().into()
}

impl World {
    pub(super) fn trigger_workflows(&mut self, sender: Caller, event: &Event) -> Result<()> {
        match event {
            Event::Push { repo, name, before, after: Some(after) } => {
                self.run_on_push(sender, *repo, name, *before, *after)
            }
            Event::Issue { action, issue, .. } | Event::Label { action, issue, .. } => {
                self.run_on_pull(sender, *issue, action)
            }
            _ => Ok(()),
        }
    }

    fn run_on_push(
        &mut self,
        sender: Caller,
        repo: RepoId,
        name: &str,
        before: Option<Oid>,
        after: Oid,
    ) -> Result<()> {
        let found = &self.repos[&repo];
        let Ok(head) = found.commit(&after.to_string()).map(|it| it.id()) else { return Ok(()) };
        let message = self.message_of(repo, head)?;
        if !self.mentions(repo, head, "push")? || skips_ci(&message) {
            return Ok(());
        }
        let tag = name.strip_prefix("refs/tags/");
        let short = tag.or(name.strip_prefix("refs/heads/")).unwrap_or(name);
        let known = before.or(found.head().filter(|_| short != found.default_branch));
        let paths = tag.is_none().then(|| self.changed_paths(repo, known, head)).transpose()?;
        let occasion =
            Occasion { event: "push", action: None, name: short, is_tag: tag.is_some(), paths };
        let payload = json!({
            "ref": name, "before": before.map_or_else(|| "0".repeat(40), |id| id.to_string()),
            "after": after.to_string(), "head_commit": { "id": head.to_string(), "message": message },
        });
        let trigger = Trigger { event: "push", reference: name.into(), commit: head, payload };
        let cause = Cause { trigger, branch: short.into(), head, title: headline(&message) };
        self.queue_runs(sender, repo, &occasion, &cause)
    }

    fn run_on_pull(&mut self, sender: Caller, id: IssueId, action: &str) -> Result<()> {
        let issue = self.issues[&id].clone();
        let (repo, event) = (issue.repo, "pull_request");
        let Some(pull) = &issue.pull else { return Ok(()) };
        let is_wanted = self.mentions(repo, pull.head_sha, event)?
            || self.mentions(repo, pull.base_sha, event)?;
        if !is_wanted || skips_ci(&self.message_of(repo, pull.head_sha)?) {
            return Ok(());
        }
        let (reference, commit) = match pull.merged {
            Some(merge) => (format!("refs/heads/{}", pull.base), merge.commit),
            None => {
                // A pull request that conflicts has no test merge, and so no runs.
                let Some(tree) = self.merged_tree(repo, pull)? else { return Ok(()) };
                let (git, author) = (&self.repos[&repo].git, self.signature(issue.author)?);
                let parents = [&git.find_commit(pull.base_sha)?, &git.find_commit(pull.head_sha)?];
                let message = format!("Merge {} into {}", pull.head_sha, pull.base_sha);
                let commit =
                    git.commit(None, &author, &author, &message, &git.find_tree(tree)?, &parents)?;
                let reference = format!("refs/pull/{}/merge", issue.number);
                git.reference(&reference, commit, true, "")?;
                (reference, commit)
            }
        };
        let paths = Some(self.changed_paths(repo, Some(pull.base_sha), pull.head_sha)?);
        let occasion =
            Occasion { event, action: Some(action), name: &pull.base, is_tag: false, paths };
        let payload = json!({ "action": action, "number": issue.number, "pull_request": pulls::full(self, &issue, pull)? });
        let trigger = Trigger { event, reference, commit, payload };
        let cause = Cause {
            trigger,
            branch: pull.head.clone(),
            head: pull.head_sha,
            title: issue.title.clone(),
        };
        self.queue_runs(sender, repo, &occasion, &cause)
    }

    /// Queues the runs for a merge queue's trial commit `head`, which is on `branch` and bound for `base`.
    pub fn run_on_merge_group(
        &mut self,
        sender: Caller,
        repo: RepoId,
        base: &str,
        branch: &str,
        head: Oid,
    ) -> Result<()> {
        let (event, action, reference) =
            ("merge_group", "checks_requested", format!("refs/heads/{branch}"));
        let occasion =
            Occasion { event, action: Some(action), name: base, is_tag: false, paths: None };
        let base_sha = self.repos[&repo].git.find_commit(head)?.parent_id(0)?;
        let group = json!({
            "head_ref": reference, "head_sha": head.to_string(),
            "base_ref": format!("refs/heads/{base}"), "base_sha": base_sha.to_string(),
        });
        let payload = json!({ "action": action, "merge_group": group });
        let trigger = Trigger { event, reference, commit: head, payload };
        let title = headline(&self.message_of(repo, head)?);
        self.queue_runs(
            sender,
            repo,
            &occasion,
            &Cause { trigger, branch: branch.into(), head, title },
        )
    }

    fn queue_runs(
        &mut self,
        sender: Caller,
        repo: RepoId,
        occasion: &Occasion,
        cause: &Cause,
    ) -> Result<()> {
        let files = self.workflow_files(repo, cause.trigger.commit)?;
        for (path, text) in files.iter().filter(|(_, text)| text.contains(occasion.event)) {
            // A file that cannot be read fails on a push, with no job and so no check run.
            let parsed = Workflow::parse(text).ok();
            if !parsed.as_ref().map_or(occasion.event == "push", |it| it.runs_on(occasion)) {
                continue;
            }
            let name = parsed.as_ref().and_then(Workflow::name).unwrap_or(path);
            let workflow = self.register_workflow(repo, path, name);
            if self.workflows[&workflow].disabled {
                continue;
            }
            let Cause { trigger, branch, head, title } = cause;
            let github = json!({
                "event_name": trigger.event, "event": trigger.payload, "ref": trigger.reference,
                "actor": self.accounts[&sender.account()].login,
            });
            let named = parsed.as_ref().and_then(|it| it.run_name(github, json!({})).ok()?);
            let new = NewRun {
                workflow,
                name: named.clone().unwrap_or_else(|| name.into()),
                title: named.unwrap_or_else(|| title.clone()),
                branch: branch.clone(),
                sha: *head,
                inputs: [].into(),
                trigger: trigger.clone(),
            };
            let run = self.queue_run(sender, new);
            if parsed.is_none() {
                self.finish_run(run, Conclusion::StartupFailure)?;
            }
        }
        Ok(())
    }
}
