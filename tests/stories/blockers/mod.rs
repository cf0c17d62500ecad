//! The blocking protocol and questions, with no routes and with a Blocked column that waits.

mod dependency;
mod person;
mod questions;
mod transient;

use beltline::sandbox::world::{IssueId, WRITER};
use serde_json::{Value, json};

use crate::shop::Shop;

/// A card stays at Build, whose second step is the one that blocks.
const NO_ROUTES: &str = r#"
lines:
  main:
    project: sandbox/1
    defaults:
      notify: ["@writer"]
      remind: 12h
      may: { link: true, file-cards: { into: [Todo] }, ask: { defaults-after: 20h } }
    stations:
      - column: Todo
      - column: Build
        steps: [{ run: plan, tag: plan }, { run: make, tag: build }]
        pass: Done
      - column: Done
"#;

const ROUTED: &str = r#"
lines:
  main:
    project: sandbox/1
    defaults:
      retries: 0
      max-runs: 8
      may: { link: true, file-cards: { into: [Todo], max: 5 }, comment: [assumption], ask: true }
      blocked:
        - { if: { said: { is: transient, times: 3 } }, to: Human-gated }
        - { if: { said: { is: [transient, dependency] } }, to: Blocked }
        - { to: Human-gated }
    stations:
      - column: Todo
      - { column: Build, run: make, pass: Done }
      - column: Done
      - column: Blocked
        wait:
          any:
            - { said: { is: transient }, waited: 10m }
            - { said: { is: dependency }, dependencies: closed }
            - { answered: true }
        notify: ["@writer"]
        remind: 12h
        pass: $back
      - column: Human-gated
        notify: ["@writer"]
"#;

/// A card whose `build` step is running.
async fn building(factory: &str) -> (Shop, IssueId) {
    let shop = Shop::open(factory).await;
    let card = shop.card_in("Build").await;
    if shop.order(card).tag == "plan" {
        shop.report(card, "pass").await;
    }
    (shop, card)
}

fn blocked(kind: &str, missing: &str) -> Value {
    json!({ "outcome": "blocked", "report": "Stopped.", "blocker": { "kind": kind, "missing": missing } })
}

impl Shop {
    async fn restart_app(&mut self) {
        self.kill();
        self.start().await;
        self.after("2m").await;
    }

    /// How often the `build` step has started.
    fn builds(&self, card: IssueId) -> usize {
        self.tagged(card, "build").len()
    }

    fn tagged(&self, card: IssueId, tag: &str) -> Vec<String> {
        let records = self.records(card).into_iter();
        records.filter(|(marker, _)| marker.tag == tag).map(|(_, body)| body).collect()
    }

    /// The comments that call someone.
    fn calls(&self, card: IssueId) -> Vec<String> {
        let bodies = self.records(card).into_iter().map(|(_, body)| body);
        bodies.filter(|body| body.contains("\n\n@writer ")).collect()
    }

    async fn asked_why(&self, card: IssueId) -> String {
        self.say(WRITER, card, "/beltline why").await;
        self.last(card)
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
