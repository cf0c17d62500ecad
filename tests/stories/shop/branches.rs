//! Branches, their protection and their merge queue.

use beltline::sandbox::world::{ADMIN, CheckReport, Conclusion, IssueId, Protection, TreeChange};
use serde_json::json;

use super::Shop;

impl Shop {
    /// The commit that a branch's name, or a commit's id, stands for.
    pub fn tip(&self, name: &str) -> String {
        self.world().repos[&self.repo].commit(name).unwrap().id().to_string()
    }

    pub fn parents(&self, name: &str) -> Vec<String> {
        let world = self.world();
        let commit = world.repos[&self.repo].commit(name).unwrap();
        commit.parent_ids().map(|parent| parent.to_string()).collect()
    }

    /// A new branch at the tip of `main`.
    pub fn branch_off(&self, name: &str) {
        let mut world = self.world();
        let head = world.repos[&self.repo].head().unwrap();
        world.create_ref(ADMIN, self.repo, &format!("refs/heads/{name}"), head).unwrap();
    }

    /// Protects `main`.
    pub fn protect(&self, set: impl FnOnce(&mut Protection)) {
        let mut rules = Protection::default();
        set(&mut rules);
        self.world().set_protection(ADMIN, self.repo, "main", Some(rules)).unwrap();
    }

    pub fn is_merged(&self, card: IssueId) -> bool {
        let pull = self.pull(card);
        self.world().issues[&pull].pull.as_ref().unwrap().merged.is_some()
    }

    pub fn is_queued(&self, card: IssueId) -> bool {
        let pull = self.pull(card);
        self.world().queue_entry(pull).is_some()
    }

    /// A check ends on the commit that the merge queue is trying for the card.
    pub async fn check_in_queue(&self, card: IssueId, name: &str, conclusion: Conclusion) {
        let pull = self.pull(card);
        let tried = self.world().queue_entry(pull).unwrap().1.group.as_ref().unwrap().head_sha;
        let report = CheckReport::of(name, Some(conclusion));
        self.world().report_check(self.repo, tried, report).unwrap();
        self.settle().await;
    }

    /// The card's run passes, having resolved the ordered merge, whose only conflict is in `path`.
    pub async fn resolve(&self, card: IssueId, path: &str, text: &str) {
        let from = self.order(card).merge.expect("an order to merge").from;
        let tree = {
            let mut world = self.world();
            let base = world.repos[&self.repo].commit(&from).unwrap().tree_id();
            world.create_tree(ADMIN, self.repo, Some(base), &[TreeChange::file(path, text)])
        };
        let files = json!([{ "path": path, "mode": "100644", "content": { "text": text } }]);
        let tree = tree.unwrap().to_string();
        self.hand_in(card, json!({ "outcome": "pass", "files": files, "tree": tree })).await;
    }
}
