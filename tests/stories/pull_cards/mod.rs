//! Pull requests as cards, and commands that are typed on an issue's pull request.

mod cards;
mod commands;
mod refusals;

use beltline::reconcile::Settings;
use beltline::sandbox::world::{ADMIN, Caller, IssueId, NewPull, TreeChange, WRITER};

use crate::shop::Shop;

const PANEL: &str = "\
- column: Review
  panel:
    - { name: style, run: ./style.sh }
    - { name: security, run: ./security.sh }
  pass: Merge
- { column: Merge, wait: { merged: true }, pass: Done }";

fn new_pull(head: &str, base: &str) -> NewPull {
    let (title, body) = ("Add a greeting".into(), "It says hello.".into());
    NewPull { title, body, head: head.into(), base: base.into(), draft: false }
}

/// A pull request from the new branch `greeting`, in Todo.
async fn pull_card(shop: &Shop, author: Caller, base: &str) -> IssueId {
    shop.branch_off("greeting");
    let change = [TreeChange::file("hello.txt", "Hello\n")];
    shop.world().commit_files(ADMIN, shop.repo, "greeting", "Greet", &change).unwrap();
    let pull = shop.world().create_pull(author, shop.repo, new_pull("greeting", base)).unwrap();
    put_on_board(shop, pull).await
}

async fn put_on_board(shop: &Shop, pull: IssueId) -> IssueId {
    let item = shop.world().add_item(WRITER, shop.projects[0], pull).unwrap();
    shop.world().move_item(WRITER, item, "Todo").unwrap();
    shop.after("10s").await;
    pull
}

async fn why(shop: &Shop, card: IssueId) -> String {
    let number = shop.world().issues[&card].number;
    let app = shop.connect(Settings { dry_run: true, ..Settings::default() }).await;
    app.explain(None, number).await.unwrap().remove(0).reason
}
