//! What jobs do, played by the story.

use beltline::card::Order;
use beltline::sandbox::world::{ADMIN, Conclusion, IssueId, RunId, TreeChange};
use serde_json::{Value, json};

use super::Shop;

impl Shop {
    /// The runs of the caller workflow for a card, oldest first.
    pub fn runs(&self, card: IssueId) -> Vec<RunId> {
        let world = self.world();
        let number = world.issues[&card].number.to_string();
        world
            .runs
            .values()
            .filter(|run| run.repo == self.repo && run.inputs.get("issue") == Some(&number))
            .map(|run| run.id)
            .collect()
    }

    pub fn run(&self, card: IssueId) -> RunId {
        self.runs(card).pop().expect("a run")
    }

    /// The order of the card's newest run.
    pub fn order(&self, card: IssueId) -> Order {
        let run = self.run(card);
        serde_json::from_str(&self.world().runs[&run].inputs["order"]).unwrap()
    }

    pub fn is_cancelled(&self, run: RunId) -> bool {
        let world = self.world();
        let attempt = world.runs[&run].latest();
        attempt.cancel_requested || attempt.conclusion == Some(Conclusion::Cancelled)
    }

    /// Ends the card's newest run, leaving these bytes as its result.
    pub async fn end_run(&self, card: IssueId, result: Option<Vec<u8>>, conclusion: Conclusion) {
        let run = self.run(card);
        {
            let mut world = self.world();
            world.start_run(run).unwrap();
            let job = world.start_job(run, "Station").unwrap();
            world.append_log(job, "the job's last words\n").unwrap();
            if let Some(result) = result {
                world
                    .upload_artifact(
                        run,
                        &Order::artifact(1),
                        &[("result.json".to_owned(), result)],
                    )
                    .unwrap();
            }
            world.finish_job(job, conclusion).unwrap();
            world.finish_run(run, conclusion).unwrap();
        }
        self.settle().await;
    }

    pub async fn hand_in(&self, card: IssueId, result: Value) {
        self.end_run(card, Some(result.to_string().into_bytes()), Conclusion::Success).await;
    }

    pub async fn report(&self, card: IssueId, outcome: &str) {
        self.hand_in(
            card,
            json!({ "outcome": outcome, "report": format!("The worker says {outcome}.") }),
        )
        .await;
    }

    /// A result that writes these files on top of the order's commit.
    pub fn changes(&self, card: IssueId, outcome: &str, files: &[(&str, &str)]) -> Value {
        let head = self.order(card).head;
        let mut world = self.world();
        let base = world.repos[&self.repo].commit(&head).unwrap().tree_id();
        let changes: Vec<_> =
            files.iter().map(|(path, text)| TreeChange::file(path, *text)).collect();
        let tree = world.create_tree(ADMIN, self.repo, Some(base), &changes).unwrap();
        let files: Vec<_> = files.iter().map(|(path, text)| json!({ "path": path, "mode": "100644", "content": { "text": text } })).collect();
        json!({ "outcome": outcome, "report": "Made the change.", "files": files, "tree": tree.to_string() })
    }

    /// The card's run passes, having written one file.
    pub async fn build(&self, card: IssueId, path: &str, text: &str) {
        self.hand_in(card, self.changes(card, "pass", &[(path, text)])).await;
    }
}
