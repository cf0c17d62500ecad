//! Rulesets: rules for branches by name, which hold before a branch exists. Only the rules that the
//! sandbox enforces can be made.

use globset::GlobBuilder;

use super::{APP_BOT, Caller, Level, RepoId, Result, Scope, State, World};

#[derive(Clone, Debug)]
pub struct Ruleset {
    pub repo: RepoId,
    pub name: String,
    /// A pattern of branch names, in which `*` stops at a slash.
    pub branches: String,
    pub rules: Vec<Rule>,
    pub app_bypasses: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Creation,
    Update,
}

impl Ruleset {
    pub fn binds(&self, caller: Caller) -> bool {
        !self.app_bypasses || caller.account() != APP_BOT
    }
}

impl State {
    /// The rulesets that cover a branch, each with its id.
    pub fn rulesets_on(&self, repo: RepoId, branch: &str) -> Vec<(usize, &Ruleset)> {
        let covers = |ruleset: &Ruleset| {
            let glob = GlobBuilder::new(&ruleset.branches).literal_separator(true).build();
            ruleset.repo == repo && glob.is_ok_and(|glob| glob.compile_matcher().is_match(branch))
        };
        (1..).zip(&self.rulesets).filter(|(_, ruleset)| covers(ruleset)).collect()
    }

    /// Why a ruleset stops the caller from making or moving a branch.
    pub(super) fn ruleset_refusal(
        &self,
        caller: Caller,
        repo: RepoId,
        branch: &str,
    ) -> Option<String> {
        let (rule, why) = match self.repos[&repo].branch(branch) {
            Some(_) => (Rule::Update, "Cannot update this protected ref."),
            None => (Rule::Creation, "Cannot create ref due to creations being restricted."),
        };
        let mut rulesets = self.rulesets_on(repo, branch).into_iter();
        let is_broken = rulesets.any(|(_, it)| it.binds(caller) && it.rules.contains(&rule));
        is_broken.then(|| format!("Repository rule violations found\n\n{why}"))
    }
}

impl World {
    /// It takes an admin.
    pub fn add_ruleset(&mut self, caller: Caller, ruleset: Ruleset) -> Result<()> {
        self.allow(caller, ruleset.repo, Scope::Metadata, Level::Admin)?;
        self.state.rulesets.push(ruleset);
        self.changed();
        Ok(())
    }
}
