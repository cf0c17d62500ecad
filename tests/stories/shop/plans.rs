//! Importing a plan, and the cards that come of it.

use std::path::Path;

use beltline::card::Stamp;
use beltline::plan::{Import, Options, Plan, Progress, Target};
use beltline::reconcile::Settings;
use beltline::sandbox::world::{IssueId, RelationKind};

use super::Shop;

impl Shop {
    /// An import of the plan under `root`, as a new process would prepare it.
    pub async fn importing(&self, root: &Path, target: &Target) -> anyhow::Result<Import> {
        let cards = Plan::read(root, &Options::default())?.cards();
        Import::prepare(&self.connect(Settings::default()).await, cards, target).await
    }

    /// Stops an import once it has dealt with that many changes.
    pub async fn interrupt(&self, import: Import, after: usize) {
        let reached = tokio::sync::Notify::new();
        let tell = |progress: Progress| {
            if matches!(progress, Progress::Done(done) if done == after) {
                reached.notify_one();
            }
        };
        tokio::select! {
            biased;
            () = reached.notified() => {}
            ended = import.run(tell) => panic!("the import ended first: {ended:?}"),
        }
    }

    /// Every issue that has a key, oldest first.
    pub fn keyed(&self) -> Vec<(String, IssueId)> {
        let world = self.world();
        let issues = world.issues_in(self.repo);
        issues.filter_map(|issue| Some((Stamp::read(&issue.body)?.key, issue.id))).collect()
    }

    /// The keys of an issue's sub-issues or blockers.
    pub fn related_keys(&self, card: IssueId, kind: RelationKind) -> Vec<String> {
        let world = self.world();
        let key = |other| Stamp::read(&world.issues[&other].body).unwrap().key;
        world.related(card, kind).map(key).collect()
    }
}
