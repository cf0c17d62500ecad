//! GitHub's own command line as a client of the sandbox.

use beltline::clock::Clock;
use beltline::sandbox::world::{ORG, Visibility, WRITER};
use beltline::sandbox::{AppKey, Sandbox};
use serde_json::Value;

use crate::tools::Home;

#[tokio::test]
async fn gh_adds_moves_lists_and_archives_a_card() {
    let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
    let _server = sandbox.listen(0).await.unwrap();
    let (project, token) = {
        let mut world = sandbox.world();
        let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
        world.create_issue(WRITER, repo, "Add a flag", "").unwrap();
        let project = world.add_project(ORG, 1, "Board", &["Todo", "Done"]).unwrap();
        (project, world.user_token(WRITER))
    };
    let home = Home::fresh();
    let gh = async |arguments: &str| -> Value {
        // gh speaks plain HTTP only to github.localhost, on port 80, so the sandbox is its proxy.
        let mut command = tokio::process::Command::from(home.command("gh"));
        command.env("GH_HOST", "github.localhost").env("HTTP_PROXY", sandbox.url());
        let output =
            command.env("GH_TOKEN", &token).args(arguments.split(' ')).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    };
    let board = "1 --owner sandbox --format json";

    let issues = gh("issue list --repo sandbox/app --json url").await;
    let url = issues[0]["url"].as_str().unwrap();
    let item = gh(&format!("project item-add {board} --url {url}")).await;
    let status = &gh(&format!("project field-list {board}")).await["fields"][1];
    let [item, field, done] =
        [&item, status, &status["options"][1]].map(|it| it["id"].as_str().unwrap());
    let ids = format!("--project-id {} --id {item} --field-id {field}", project.node_id());
    gh(&format!("project item-edit {ids} --single-select-option-id {done} --format json")).await;

    let card = &gh(&format!("project item-list {board}")).await["items"][0];
    assert_eq!([&card["title"], &card["status"]], ["Add a flag", "Done"]);

    gh(&format!("project item-archive {board} --id {item}")).await;
    assert_eq!(gh(&format!("project item-list {board}")).await["totalCount"], 0);
}
