//! The real Playwright MCP server, known by its name alone, with the system's Chromium.

use axum::Router;
use axum::response::Html;
use beltline::card::Outcome;
use beltline::sandbox::world::TreeChange;
use serde_json::json;
use tokio::net::TcpListener;

use super::opencode::Opencode;
use super::{Program, Worked, work_on};
use crate::model::{KEY, Turn};
use crate::tools;

#[tokio::test]
async fn an_agent_screenshots_a_local_page_into_the_cards_comment() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let page = Router::new().fallback(async || Html("<title>The shop window</title><h1>Open</h1>"));
    tokio::spawn(axum::serve(listener, page).into_future());

    // npx is offline. It takes the server from a folder above its own, if that has the very version it wants.
    let modules = tools::package_file("");
    let setup = format!("ln -s '{}' \"$BELTLINE_ATTACH/../node_modules\"", modules.display());
    let files = [TreeChange::file(".github/beltline/setup.sh", setup)];
    let station = json!({
        "mcp": ["playwright"], "may": { "commit": true, "attach": true }, "setup": "setup.sh",
        "env": { "PLAYWRIGHT_MCP_EXECUTABLE_PATH": tools::program("chromium") },
    });
    let turns = vec![
        Turn::call("playwright_browser_navigate", json!({ "url": url })),
        Turn::call(
            "playwright_browser_take_screenshot",
            json!({ "scale": "css", "filename": "window.png" }),
        ),
        Turn::call("playwright_browser_take_screenshot", json!({ "scale": "css" })),
        Opencode::shell("echo open > sign.txt"),
        Opencode::report(json!({ "outcome": "pass", "report": "![The window](./window.png)" })),
    ];
    let Worked { shop, model, card, record, text } =
        work_on::<Opencode>(&files, KEY, station, turns).await;
    assert_eq!(record.outcome, Some(Outcome::Pass), "{text}");
    assert!(model.heard("The shop window") && model.heard("screenshots go there"), "{text}");
    assert_eq!(text.matches(".png?raw=true)").count(), 2, "{text}");
    assert!(!text.contains(".yml"), "{text}");

    let link =
        text.split_once("![The window](").and_then(|(_, rest)| rest.split_once("?raw=true)"));
    let (commit, path) = link.unwrap().0.split_once("/blob/").unwrap().1.split_once('/').unwrap();
    let branch = shop.branch(card);
    let world = shop.world();
    let repo = &world.repos[&shop.repo];
    let image = repo.file(commit.parse().unwrap(), path).unwrap();
    // A PNG's signature, and at byte 16 its width.
    assert_eq!((&image[1..4], &image[16..20]), (&b"PNG"[..], &1280_u32.to_be_bytes()[..]));

    let tree = repo.commit(&branch).unwrap().tree().unwrap();
    let names = Vec::from_iter(tree.iter().map(|entry| entry.name_bytes().to_vec()));
    assert_eq!(names, [".github", "README.md", "lore.mjs", "sign.txt"].map(str::as_bytes));
}
