//! Names that git, GitHub or a job would refuse, or that would lead outside the repository.

use std::collections::BTreeMap;

use super::Check;
use crate::config::{Agent, Line, Located, Name, Work};

pub(super) const WORD: &str = "use up to 64 letters, digits, `_` and `-`";

impl Check<'_> {
    pub(super) fn agent_names(&mut self, agent: &Agent) {
        self.paths(&agent.instructions, &agent.directory);
        self.tools(&agent.setup, &agent.skills, &agent.mcp);
        self.variables(&agent.env, &agent.secrets);
        self.job_and_lock(&agent.job, &agent.lock);
    }

    pub(super) fn work_names(&mut self, work: &Work) {
        self.paths(&work.instructions, &work.directory);
        self.tools(&work.setup, &work.skills, &work.mcp);
        self.variables(&work.env, &work.secrets);
        self.job_and_lock(&work.job, &work.lock);
        self.spelling(work.tag.as_ref(), is_word, "a tag", WORD);
        for (name, route) in work.choices.iter().flatten().filter(|(name, _)| !is_word(name)) {
            self.add(route, format!("`{name}` is not a choice's name"), WORD);
        }
        self.branch(work.branch.as_ref());
        self.branch(work.merge.as_ref().and_then(|merge| merge.into.as_ref()));
        let file = work.workflow.as_ref().map(|workflow| &workflow.file);
        let help = "give the file's name in .github/workflows/, such as deploy.yml";
        self.spelling(file, is_workflow, "a workflow's name", help);
    }

    pub(super) fn base(&mut self, line: &Line) {
        self.branch(line.base.as_ref().filter(|_| line.base().branch().is_some()));
    }

    pub(super) fn spelling(
        &mut self,
        name: Option<&Name>,
        fits: fn(&str) -> bool,
        what: &str,
        help: &str,
    ) {
        if let Some(name) = name.filter(|name| !fits(name)) {
            self.add(name, format!("`{name}` is not {what}"), help);
        }
    }

    fn branch(&mut self, name: Option<&Name>) {
        let help = "write it as `git branch` shows it, such as staging or release/2";
        self.spelling(name, is_branch, "a branch's name", help);
    }

    fn job_and_lock(&mut self, job: &Option<Name>, lock: &Option<Name>) {
        let help = "use its key under `jobs:` in .github/workflows/beltline.yml";
        self.spelling(job.as_ref(), |name| is_identifier(name, "_-"), "a job's name", help);
        self.spelling(lock.as_ref(), is_word, "a lock's name", WORD);
    }

    fn paths(&mut self, instructions: &Option<Name>, directory: &Option<Name>) {
        if let Some(file) = instructions
            && !is_file(file)
        {
            let help = "put the text in a file there, such as build.md";
            self.add(file, "`instructions` names a file inside .github/beltline/", help);
        }
        let help = "write its path from the repository's root, such as services/api";
        self.spelling(directory.as_ref(), is_folder, "a folder inside the repository", help);
    }

    fn tools(&mut self, setup: &Option<Name>, skills: &Option<Vec<Name>>, mcp: &Option<Vec<Name>>) {
        let help = "put the commands in a file there, such as tools.sh";
        self.spelling(setup.as_ref(), is_file, "a file inside .github/beltline/", help);
        for skill in skills.iter().flatten() {
            self.spelling(Some(skill), is_word, "a folder in .github/beltline/skills/", WORD);
        }
        self.mcp_names(mcp);
    }

    fn variables(
        &mut self,
        env: &Option<Located<BTreeMap<String, String>>>,
        secrets: &Option<Vec<Name>>,
    ) {
        if let Some(env) = env {
            env.keys().for_each(|name| self.variable(env, name));
        }
        secrets.iter().flatten().for_each(|name| self.variable(name, name));
    }

    pub(super) fn variable<T>(&mut self, at: &Located<T>, name: &str) {
        let is_reserved = |prefix: &&str| name.to_uppercase().starts_with(prefix);
        if !is_identifier(name, "_") {
            let help = "use letters, digits and `_`, and no digit first";
            self.add(at, format!("`{name}` is not a variable's name"), help);
        } else if ["GITHUB_", "BELTLINE_"].iter().any(is_reserved) {
            let help =
                "choose another name: a worker never gets GitHub's token or the App's settings";
            self.add(at, format!("`{name}` is reserved"), help);
        }
    }
}

fn is_file(name: &str) -> bool {
    !name.contains('\n') && !name.split('/').any(|part| matches!(part, "" | ".."))
}

pub(super) fn is_word(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

fn is_identifier(name: &str, marks: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn is_folder(path: &str) -> bool {
    !path.trim().is_empty()
        && !path.starts_with(['/', '~'])
        && !path.contains(|c: char| c.is_control() || c == '\\')
        && !path.split('/').any(|part| part == ".." || part.eq_ignore_ascii_case(".git"))
}

fn is_workflow(file: &str) -> bool {
    let stem = file.strip_suffix(".yml").or(file.strip_suffix(".yaml"));
    stem.is_some_and(|stem| {
        !stem.is_empty() && stem.chars().all(|c| c.is_alphanumeric() || "_-. ".contains(c))
    })
}

/// The rules of `git check-ref-format --branch`. A leading `$` or `refs/` is legal there, but never meant.
fn is_branch(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_part)
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !["..", "@{"].iter().any(|text| name.contains(text))
        && !["-", "$", "refs/"].iter().any(|text| name.starts_with(text))
        && !name.ends_with('.')
        && !matches!(name, "@" | "HEAD")
}
