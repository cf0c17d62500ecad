//! The review panel: its seats, their findings, and what follows from them.

mod factory;
mod forgery;
mod refuter;
mod reruns;
mod rounds;
mod seats;
mod shadows;
mod verdicts;

use beltline::card::{Marker, Order, text_of};
use beltline::sandbox::world::{CommentId, Conclusion, IssueId, Review, RunId, WRITER};
use serde_json::{Value, json};

use crate::shop::{Shop, line};

const AGENTS: &str = "agents:\n  dev: { cli: claude, model: sonnet }\n  critic: { cli: codex }\n";
const PAIR: &str = "{ name: Reviewer, agent: critic }, { name: Security, agent: dev, model: opus }";
const ROUTES: &str = "pass: Ready, fail: Build, blocked: Blocked";
const CODE: &str = "fn greet(name: &str) {\n    run(name);\n}\n";

/// Build, then Review with these keys. A card that passes rests in Ready until someone drags it to Merge.
fn factory(review: &str) -> String {
    let stations = format!(
        "- {{ column: Build, agent: dev, reads: [review], may: {{ commit: true }}, pr: draft, pass: Review }}
- {{ column: Review, tag: review, {review} }}
- {{ column: Ready }}
- {{ column: Merge, merge: {{}}, pass: Done }}"
    );
    format!("{AGENTS}{}", line(&stations))
}

fn panel(seats: &str) -> String {
    format!("panel: [{seats}], pr: ready, {ROUTES}")
}

/// A card whose `greet.rs` has just come to Review.
struct Sitting {
    shop: Shop,
    card: IssueId,
}

fn finding(severity: &str, problem: &str) -> Value {
    json!({ "severity": severity, "file": "greet.rs", "line": 2, "problem": problem, "fix": "Check it first." })
}

impl Sitting {
    async fn of(seats: &str) -> Self {
        Self::at(&panel(seats)).await
    }

    async fn at(review: &str) -> Self {
        Self::built(Shop::open(&factory(review)).await, &[("greet.rs", CODE)]).await
    }

    async fn built(shop: Shop, files: &[(&str, &str)]) -> Self {
        let card = shop.card_in("Build").await;
        shop.hand_in(card, shop.changes(card, "pass", files)).await;
        Self { shop, card }
    }

    fn orders(&self) -> Vec<(RunId, Order)> {
        let order =
            |run| serde_json::from_str(&self.shop.world().runs[&run].inputs["order"]).unwrap();
        self.shop.runs(self.card).into_iter().map(|run| (run, order(run))).collect()
    }

    /// The newest run under a tag.
    #[track_caller]
    fn run(&self, tag: &str) -> (RunId, Order) {
        let found = self.orders().into_iter().rfind(|(_, order)| order.tag == tag);
        found.unwrap_or_else(|| panic!("no run of {tag}: {:?}", self.story()))
    }

    /// The tags of the open records.
    fn running(&self) -> Vec<String> {
        self.story().iter().filter_map(|it| it.strip_suffix(" open")).map(str::to_owned).collect()
    }

    fn story(&self) -> Vec<String> {
        self.shop.story(self.card)
    }

    fn column(&self) -> String {
        self.shop.column(self.card)
    }

    fn head(&self) -> String {
        self.shop.head(self.card).to_string()
    }

    async fn hand_in(&self, tag: &str, result: Value) {
        let run = self.run(tag).0;
        {
            let mut world = self.shop.world();
            world.start_run(run).unwrap();
            let files = [("result.json".to_owned(), result.to_string().into_bytes())];
            world.upload_artifact(run, &Order::artifact(1), &files).unwrap();
            world.finish_run(run, Conclusion::Success).unwrap();
        }
        self.shop.settle().await;
    }

    async fn ends(&self, tag: &str, outcome: &str) {
        self.hand_in(tag, json!({ "outcome": outcome, "report": "Read it all." })).await;
    }

    async fn approves(&self, tag: &str) {
        self.ends(tag, "pass").await;
    }

    async fn finds(&self, tag: &str, findings: &[Value]) {
        let result = json!({ "outcome": "fail", "report": "Read it all.", "findings": findings });
        self.hand_in(tag, result).await;
    }

    async fn objects(&self, tag: &str) {
        self.finds(tag, &[finding("major", &format!("The objection of {tag}."))]).await;
    }

    async fn say(&self, text: &str) {
        self.shop.say(WRITER, self.card, text).await;
    }

    async fn push(&self, path: &str, text: &str) {
        self.shop.push(&self.shop.branch(self.card), path, text).await;
    }

    /// The newest record under a tag, as its marker and its body.
    #[track_caller]
    fn record(&self, tag: &str) -> (Marker, String) {
        let found = self.shop.records(self.card).into_iter().rfind(|(marker, _)| marker.tag == tag);
        found.unwrap_or_else(|| panic!("no record of {tag}: {:?}", self.story()))
    }

    #[track_caller]
    fn summary(&self) -> String {
        text_of(&self.record("review").1)
    }

    /// Every comment that the newest order under a tag carries into its brief.
    fn told(&self, tag: &str) -> String {
        let order = self.run(tag).1;
        let cited = order.reads.iter().chain(&order.earlier).flatten();
        let cited = cited.chain(&order.cause).chain(&order.comments);
        let world = self.shop.world();
        cited.map(|it| world.comments[&CommentId(it.id.0)].body.as_str()).collect()
    }

    fn reviews(&self) -> Vec<Review> {
        let pull = self.shop.pull(self.card);
        self.shop.world().reviews_of(pull).cloned().collect()
    }

    /// Whether each of the panel's check runs on the head commit is a success.
    fn checks(&self) -> Vec<bool> {
        let (head, world) = (self.shop.head(self.card), self.shop.world());
        let own =
            world.check_runs_on(self.shop.repo, head).filter(|it| it.name == "Beltline review");
        own.map(|it| it.conclusion == Some(Conclusion::Success)).collect()
    }

    fn is_draft(&self) -> bool {
        let pull = self.shop.pull(self.card);
        self.shop.world().issues[&pull].pull.as_ref().unwrap().draft
    }
}

#[track_caller]
fn says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no `{word}` in:\n{text}");
    }
}

#[track_caller]
fn opens(text: &str, words: &str) {
    assert!(text.starts_with(words), "`{words}` does not open:\n{text}");
}
