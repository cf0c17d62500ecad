//! `init` on a board that is in use, and with a factory file that exists.

use beltline::config::FILE;
use beltline::sandbox::world::{ADMIN, ORG, OptionInput, ProjectId, Visibility};
use serde_json::Value;

use super::{Desk, SOURCE};

const INIT: [&str; 4] = ["init", SOURCE, "--project=sandbox/7", "--yes"];

/// A card in each column, and in the working one also a draft and three that are not the factory's to start.
fn board_in_use(desk: &Desk) -> ProjectId {
    let mut world = desk.sandbox.world();
    let columns = ["Ideas", "in progress", "Parked", "Done"];
    let project = world.add_project(ORG, 7, "Ours", &columns).unwrap();
    world.set_project_workflows(ADMIN, project, true).unwrap();
    let status = world.projects[&project].status().clone();
    let described = status.options.iter().map(|it| OptionInput {
        id: Some(&it.id),
        name: &it.name,
        color: "PINK",
        description: "Our words",
    });
    world.set_options(ADMIN, status.id, &Vec::from_iter(described)).unwrap();
    let other = world.add_repo(ORG, "other", Visibility::Public).unwrap();
    let cards = columns.map(|column| (desk.repo, column, column)).into_iter();
    for (repo, title, column) in cards.chain([
        (other, "Foreign", columns[1]),
        (desk.repo, "Archived", columns[1]),
        (desk.repo, "Closed", columns[1]),
    ]) {
        let issue = world.create_issue(ADMIN, repo, title, "").unwrap();
        if title == "Closed" {
            world.close_issue(ADMIN, issue).unwrap();
        }
        let item = world.add_item(ADMIN, project, issue).unwrap();
        world.move_item(ADMIN, item, column).unwrap();
        world.set_item_archived(ADMIN, item, title == "Archived").unwrap();
    }
    // The draft is past the first page.
    for _ in 0..100 {
        world.add_draft(ADMIN, project, "Nowhere", "").unwrap();
    }
    let draft = world.add_draft(ADMIN, project, "A thought", "").unwrap();
    world.move_item(ADMIN, draft, columns[1]).unwrap();
    project
}

#[tokio::test]
async fn it_says_which_cards_would_start_and_asks_and_then_keeps_every_option_and_card() {
    let desk = Desk::new().await;
    board_in_use(&desk);
    let said = desk.refuses(&INIT[..3], "agree with --yes").await;
    let listed = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix("  ")));
    assert_eq!(
        listed[..4],
        [
            "#2 in progress (In Progress: Runs the agent dev, then passes to Review)",
            "#4 Done (Done: Closes the issue)",
            "draft A thought (In Progress: Runs the agent dev, then passes to Review)",
            "\"Item closed\" moves a card past the stations that follow a merge",
        ]
    );

    let kept = || {
        let mut options = desk.project().status().options.clone();
        options.retain(|it| !["Todo", "Review"].contains(&it.name.as_str()));
        format!("{options:?} {:?}", desk.sandbox.world().items)
    };
    let before = kept();
    desk.does(&INIT).await;
    assert_eq!(kept(), before);
    assert_eq!(desk.columns(), ["Ideas", "Todo", "in progress", "Review", "Parked", "Done"]);
    assert!(desk.project().repos.contains(&desk.repo) && desk.project().workflows.len() == 3);
}

#[tokio::test]
async fn a_boards_own_workflows_go_only_with_consent() {
    let desk = Desk::new().await;
    let project = desk.sandbox.world().add_project(ORG, 7, "Ours", &["Todo"]).unwrap();
    desk.sandbox.world().set_project_workflows(ADMIN, project, true).unwrap();
    desk.refuses(&INIT[..3], "keep them with --keep-workflows").await;
    let said = desk.does(&[&INIT[..], &["--keep-workflows"]].concat()).await;
    assert!(
        said.contains("\"Pull request linked to issue\"") && desk.project().workflows.len() == 6
    );
}

#[tokio::test]
async fn a_board_that_is_read_only_in_part_is_refused() {
    let desk = Desk::new().await;
    board_in_use(&desk);
    for list in ["/data/repositoryOwner/projectV2/fields/nodes", "/data/node/list/nodes"] {
        for cut in [
            |nodes: &mut Vec<Value>| drop(nodes.pop()),
            |nodes: &mut Vec<Value>| nodes[0] = Value::Null,
        ] {
            desk.meddle(move |_, answer| {
                answer.pointer_mut(list).and_then(Value::as_array_mut).map(cut);
                true
            });
            desk.refuses(&INIT, "only a part of the list").await;
        }
    }
}

#[tokio::test]
async fn a_column_that_is_added_while_init_waits_is_kept() {
    let desk = Desk::new().await;
    let project = desk.sandbox.world().add_project(ORG, 7, "Ours", &["Todo"]).unwrap();
    let sandbox = desk.sandbox.clone();
    desk.meddle(move |asked, _| {
        if asked.starts_with("PUT") {
            let field = sandbox.world().projects[&project].status().id;
            let late = OptionInput { id: None, name: "Late", color: "RED", description: "" };
            sandbox.world().set_options(ADMIN, field, &[late]).unwrap();
        }
        true
    });
    desk.does(&INIT).await;
    assert_eq!(desk.columns(), ["Late", "Todo", "In Progress", "Review", "Done"]);
}

#[tokio::test]
async fn a_factory_file_that_exists_is_kept_and_each_of_its_lines_gets_its_columns() {
    let desk = Desk::new().await;
    desk.sandbox.world().add_project(ORG, 7, "Ours", &["Todo"]).unwrap();
    let text = "\u{feff}lines:\r
  main: { project: sandbox/7, stations: [{ column: Todo }, { column: Test, run: make }] }\r
  ship: { project: sandbox/7, field: Release, stations: [{ column: Out, description: Live }] }\r\n";
    desk.write(FILE, text);
    desk.refuses(&["init", SOURCE, "--project=sandbox/8"], "does not name sandbox/8").await;
    let said = desk.does(&["init", SOURCE]).await;
    assert_eq!(desk.read(FILE), text);
    assert_eq!(desk.columns(), ["Todo", "Test"]);
    assert_eq!(desk.project().fields[1].options[0].description, "Live");
    assert!(
        said.contains("set \"Column by\" to \"Release\"") && desk.secrets().is_empty(),
        "{said}"
    );
}

#[tokio::test]
async fn the_sandbox_like_github_takes_the_column_from_cards_whose_option_is_written_without_its_id()
 {
    let desk = Desk::new().await;
    let project = board_in_use(&desk);
    let mut world = desk.sandbox.world();
    let status = world.projects[&project].status().clone();
    let same = status.options.iter().map(|it| OptionInput {
        id: (it.name == "Done").then_some(&it.id),
        name: &it.name,
        color: it.color,
        description: "",
    });
    world.set_options(ADMIN, status.id, &Vec::from_iter(same)).unwrap();
    let left = world.items.values().filter_map(|item| Some(world.column(item)?.name.as_str()));
    assert_eq!(Vec::from_iter(left), ["Done"]);
}
