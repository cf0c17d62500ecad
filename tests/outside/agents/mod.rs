//! What every agent program must do. The real program, talking to a scripted model, works on a card
//! that the real App hands it through the sandbox. A program joins with a `Program` and `suite!`.

#[path = "../../stories/runner/job.rs"]
pub mod job;

use axum::response::Response;
use beltline::card::{Fault, Marker, Outcome};
use beltline::sandbox::world::{ADMIN, IssueId, TreeChange, Visibility, WRITER};
use serde_json::{Value, json};

pub use self::claude::Claude;
use crate::model::{INPUT_TOKENS, KEY, Model, OUTPUT_TOKENS, Request, Turn};
use crate::shop::line;
use crate::shop::live::Live;
use crate::tools;

macro_rules! suite {
    ($program:ty) => {
        #[tokio::test]
        async fn takes_a_card_to_a_commit_with_its_tools_and_skills_and_reports_its_cost() {
            super::commits::<$program>().await;
        }

        #[tokio::test]
        async fn a_refused_key_is_an_error_that_says_so() {
            super::fails_on_a_bad_key::<$program>().await;
        }

        #[tokio::test]
        async fn an_answer_in_prose_is_an_error_even_when_asked_again() {
            super::fails_on_prose::<$program>().await;
        }
    };
}

mod chat;
mod claude;

mod codex;
mod copilot;
mod gemini;

mod opencode;
mod playwright;

/// The path of a small MCP server.
const LORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/agents/lore.mjs");

pub trait Program {
    /// Its `cli`, and the name of its executable.
    const CLI: &str;
    /// The secret that holds its key.
    const SECRET: &str;

    /// Its `model`, `base-url` and any `env`, for a model served at `url`.
    fn agent(url: &str) -> Value;

    /// Answers in the shape of its model's API.
    fn answer(request: &Request) -> Response;

    /// Runs a command with its shell tool.
    fn shell(command: &str) -> Turn;

    /// Hands in a result as its brief asks.
    fn report(result: Value) -> Turn {
        Self::shell(&format!("echo '{result}' > \"$BELTLINE_RESULT\""))
    }
}

/// A card whose first run has ended.
pub struct Worked {
    pub shop: Live,
    pub model: Model,
    pub card: IssueId,
    pub record: Marker,
    /// The record's whole comment.
    pub text: String,
}

/// Runs the program, isolated, at a station that has the keys in `station` too.
pub async fn work<P: Program>(key: &str, station: Value, turns: Vec<Turn>) -> Worked {
    work_on::<P>(&[], key, station, turns).await
}

/// As `work`, with `more` files on the default branch.
pub async fn work_on<P: Program>(
    more: &[TreeChange],
    key: &str,
    station: Value,
    turns: Vec<Turn>,
) -> Worked {
    // Fails here if the program is missing, before the runner would install it.
    tools::program(P::CLI);
    let model = Model::start(P::answer, turns).await;
    let mut agent = P::agent(&model.url);
    agent["cli"] = P::CLI.into();
    agent["env"]["PATH"] = tools::search_path().to_str().into();
    // Whatever else the program asks for goes to the test's own server, and fails there.
    agent["env"]["HTTPS_PROXY"] = model.url.as_str().into();
    agent["env"]["NO_PROXY"] = "127.0.0.1".into();
    agent["prices"] = json!({ "input": 1000, "output": 5000 });
    let mut build = json!({
        "column": "Build", "agent": "dev", "isolate": true, "may": { "commit": true }, "pass": "Done",
    });
    build.as_object_mut().unwrap().extend(station.as_object().unwrap().clone());
    let lore = json!({
        "command": "node", "args": ["lore.mjs"], "env": { "LORE": "${LORE_TOKEN}" }, "secrets": ["LORE_TOKEN"],
    });
    let line = line(&format!("- {build}"));
    let factory = format!("agents: {{ dev: {agent} }}\nmcp: {{ lore: {lore} }}\n{line}");
    let secrets = [(P::SECRET, key), ("LORE_TOKEN", "a-token-for-the-lore")];
    let shop = Live::open_with(&factory, &secrets).await;

    let skill = "---\nname: house-greeting\ndescription: How this house greets\n---\nBow.\n";
    let files = [
        TreeChange::file("lore.mjs", include_str!("lore.mjs")),
        TreeChange::file(".github/beltline/skills/house-greeting/SKILL.md", skill),
    ];
    shop.world()
        .commit_files(ADMIN, shop.repo, "main", "Add tools", &[&files, more].concat())
        .unwrap();
    shop.world().set_visibility(shop.repo, Visibility::Private).unwrap();
    let card = shop.file_card(WRITER, "Add a greeting");
    shop.drop_in(card, "Build");
    let ended = || shop.records(card).into_iter().find(|(record, _)| record.outcome.is_some());
    shop.poll("the run has ended", async || ended().is_some()).await;
    let (record, text) = ended().unwrap();
    Worked { shop, model, card, record, text }
}

async fn commits<P: Program>() {
    let station = json!({ "mcp": ["lore"], "skills": ["house-greeting"] });
    let turns = vec![
        P::shell("echo hello $((6 * 7)) | tee greeting.txt"),
        P::report(json!({ "outcome": "pass", "report": "It greets." })),
    ];
    let Worked { shop, model, card, record, text } = work::<P>(KEY, station, turns).await;
    assert!(record.outcome == Some(Outcome::Pass) && text.contains("It greets."), "{text}");
    shop.reaches(card, "Done").await;
    assert_eq!(shop.file(&shop.branch(card), "greeting.txt").unwrap(), "hello 42\n");
    for heard in ["Add a greeting", "hello 42", "a token of 20 characters", "house-greeting"] {
        assert!(model.heard(heard), "the model never heard `{heard}`");
    }

    // Some programs take one more answer to finish.
    let usage = record.usage.unwrap();
    let answers = usage.input_tokens.unwrap() / INPUT_TOKENS;
    assert!(answers >= 2 && usage.turns > Some(0) && usage.model.is_some(), "{usage:?}");
    assert_eq!(usage.output_tokens, Some(answers * OUTPUT_TOKENS), "{usage:?}");
    assert!((usage.usd.unwrap() - answers as f64 * 0.2).abs() < 1e-6, "{usage:?}");
}

async fn fails_on_a_bad_key<P: Program>() {
    let turns = vec![P::report(json!({ "outcome": "pass", "report": "" }))];
    let Worked { record, text, .. } = work::<P>("a-revoked-key", json!({}), turns).await;
    assert_eq!(
        (record.outcome, record.fault),
        (Some(Outcome::Error), Some(Fault::BadKey)),
        "{text}"
    );
    assert!(text.contains(P::SECRET) && !text.contains("a-revoked-key"), "{text}");
}

async fn fails_on_prose<P: Program>() {
    let turns = vec![Turn::Say("Everything passes!".into())];
    let Worked { record, text, .. } = work::<P>(KEY, json!({}), turns).await;
    assert_eq!((record.outcome, record.fault), (Some(Outcome::Error), None), "{text}");
    assert!(text.contains("Everything passes!"), "{text}");
    assert!(record.usage.unwrap().usd > Some(0.0), "{text}");
}
