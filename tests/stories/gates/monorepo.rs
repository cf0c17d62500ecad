//! A team's factory from the first drag to Done, with the real binary, real CI and a scripted agent.

use beltline::sandbox::world::ReviewState::{Approved, ChangesRequested};
use beltline::sandbox::world::{ADMIN, LineComment, MergeMethod, ORG, TreeChange, WRITER};
use beltline::templates::CALLER_PATH;

use super::says;
use crate::shop::live::Live;

const GREETING: &str = "services/api/greeting.txt";

/// The caller workflow, with a second job for the orders that name it.
fn with_postgres(caller: &str) -> String {
    let (_, job) = caller.split_once("\n  station:\n").unwrap();
    let job: String = job.split_inclusive('\n').filter(|row| !row.starts_with("    if:")).collect();
    let chosen = "inputs.order && fromJSON(inputs.order).job == 'with-postgres'";
    let (head, _) = caller.split_once("\n  station:\n").unwrap();
    format!(
        "{head}\n  station:\n    if: ${{{{ !({chosen}) }}}}\n{job}  with-postgres:\n    if: ${{{{ {chosen} }}}}\n{job}"
    )
}

#[tokio::test]
async fn a_card_reaches_done_through_a_red_ci_a_requested_change_and_a_conflict() {
    let shop = Live::open(include_str!("monorepo/beltline.yml")).await;
    let start = [
        TreeChange::file(CALLER_PATH, with_postgres(&shop.file("main", CALLER_PATH).unwrap())),
        TreeChange::file(".github/workflows/ci.yml", include_str!("monorepo/ci.yml")),
        TreeChange::file(GREETING, "hi\n"),
    ];
    shop.world().commit_files(ADMIN, shop.repo, "main", "Add the API", &start).unwrap();
    shop.world().set_team(ORG, "api", &[WRITER.account()]).unwrap();
    shop.protect(|rules| {
        (rules.approvals, rules.checks) = (Some(1), vec!["api-test".into(), "lint".into()]);
        rules.queue = Some(MergeMethod::Squash);
    });

    let card = shop.file_card(WRITER, "Greet the world");
    shop.world().set_labels(WRITER, card, &["area:api".into()]).unwrap();
    shop.drop_in(card, "Build");
    let mut story = vec!["build pass", "ci fail", "build pass", "ci pass", "review waiting"];
    shop.tells(card, &story).await;
    says(&shop.last(card), &["@sandbox/api"]);

    let (pull, branch) = (shop.pull(card), shop.branch(card));
    let body = "End it with a full stop.".into();
    let inline = vec![LineComment { path: GREETING.into(), line: Some(1), body }];
    shop.world().add_review(WRITER, pull, ChangesRequested, "Nearly.", inline).unwrap();
    story.splice(4.., ["review fail", "build pass", "ci pass", "review waiting"]);
    shop.tells(card, &story).await;
    assert_eq!(shop.file(&branch, GREETING).unwrap(), "hello, world.\n");

    let theirs =
        [TreeChange::file(GREETING, "hi, team\n"), TreeChange::file("services/web/app.txt", "web")];
    shop.world().commit_files(ADMIN, shop.repo, "main", "Greet the team", &theirs).unwrap();
    let parents = [shop.tip(&branch), shop.tip("main")];
    shop.world().add_review(WRITER, pull, Approved, "", Vec::new()).unwrap();
    story.splice(7.., ["review pass", "merge fail", "build pass", "ci pass", "review waiting"]);
    shop.tells(card, &story).await;
    says(&shop.text(card, 8), &[GREETING]);
    assert_eq!((shop.parents(&branch), shop.is_merged(card)), (parents.into(), false));

    shop.world().add_review(WRITER, pull, Approved, "", Vec::new()).unwrap();
    shop.until("the issue is closed", |world| !world.issues[&card].is_open()).await;
    story.splice(11.., ["review pass", "merge pass"]);
    shop.tells(card, &story).await;
    assert!(shop.column(card) == "Done" && shop.is_merged(card));
    assert_eq!(shop.file("main", GREETING).unwrap(), "hello, world and team.\n");
    assert_eq!(shop.file("main", "services/web/app.txt").unwrap(), "web");
    let worked_in = |name| shop.world().jobs.values().any(|job| job.name.starts_with(name));
    assert!(worked_in("with-postgres /") && !worked_in("station /"));
}
