//! Epics: children that work from their parent's branch and merge into it, and the wait for them.

use beltline::sandbox::world::{ADMIN, IssueChange, IssueId, IssueState, ORG, Visibility, WRITER};

use crate::shop::Shop;

const FACTORY: &str = "
lines:
  main:
    project: sandbox/1
    base: $parent
    stations:
      - column: Todo
      - column: Build
        run: ./build.sh
        may: { commit: true }
        pr: ready
        pass: Ready
      - column: Ready
      - column: Stories
        wait: { children: closed }
        pr: ready
        pass: Merge
      - column: Merge
        merge: { method: squash }
        pass: Done
        fail: Build
      - column: Done
        closes: true
";

impl Shop {
    fn child_of(&self, epic: IssueId) -> IssueId {
        let child = self.file_card(WRITER, "A story");
        self.world().add_sub_issue(WRITER, epic, child, false).unwrap();
        child
    }

    fn base_of_pull(&self, card: IssueId) -> String {
        let pull = self.pull(card);
        self.world().issues[&pull].pull.as_ref().unwrap().base.clone()
    }

    async fn ship(&self, card: IssueId) {
        self.drag(card, "Merge").await;
        self.after("2m").await;
    }

    fn set_state(&self, issue: IssueId, state: IssueState) {
        let change = IssueChange { state: Some(state), ..IssueChange::default() };
        self.world().update_issue(WRITER, issue, change).unwrap();
    }

    async fn reason(&self, card: IssueId) -> String {
        let settings = beltline::reconcile::Settings { dry_run: true, ..Default::default() };
        let number = self.world().issues[&card].number;
        self.connect(settings).await.explain(None, number).await.unwrap().remove(0).reason
    }
}

#[tokio::test(start_paused = true)]
async fn children_merge_into_the_epics_branch_which_then_gets_its_own_pull_request() {
    let shop = Shop::open(FACTORY).await;
    let epic = shop.card_in("Stories").await;
    let [first, second, third] = [(); 3].map(|()| shop.child_of(epic));
    let branch = shop.branch(epic);
    shop.after("1s").await;
    shop.drop_in(first, "Build");
    shop.drop_in(second, "Build");
    shop.settle().await;
    assert_eq!(shop.tip(&branch), shop.tip("main"));
    for (child, file) in [(first, "first.txt"), (second, "second.txt")] {
        assert_eq!(shop.order(child).base, branch);
        shop.build(child, file, "work").await;
        assert_eq!(shop.base_of_pull(child), branch);
        shop.ship(child).await;
        assert_eq!(shop.column(child), "Done");
    }
    assert_eq!(shop.file("main", "first.txt"), None);
    assert_eq!((shop.column(epic).as_str(), shop.pulls(epic).len()), ("Stories", 0));

    shop.drag(third, "Build").await;
    assert_eq!(shop.order(third).head, shop.tip(&branch));
    shop.build(third, "third.txt", "work").await;
    shop.ship(third).await;
    shop.after("10m").await;
    assert_eq!((shop.column(epic), shop.base_of_pull(epic)), ("Done".into(), "main".into()));
    for file in ["first.txt", "second.txt", "third.txt"] {
        assert_eq!(shop.file("main", file).as_deref(), Some("work"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_card_with_no_parent_works_from_the_default_branch() {
    let shop = Shop::open(FACTORY).await;
    let card = shop.card_in("Build").await;
    assert_eq!(shop.order(card).base, "main");
    shop.build(card, "work.txt", "work").await;
    shop.ship(card).await;
    assert_eq!(shop.file("main", "work.txt").as_deref(), Some("work"));
}

#[tokio::test(start_paused = true)]
async fn a_conflict_with_a_sibling_is_resolved_against_the_epics_branch() {
    let shop = Shop::open(FACTORY).await;
    let epic = shop.card().await;
    let [first, second] = [(); 2].map(|()| shop.child_of(epic));
    for (child, text) in [(first, "one"), (second, "two")] {
        shop.drag(child, "Build").await;
        shop.build(child, "same.txt", text).await;
    }
    shop.ship(first).await;
    shop.ship(second).await;
    let branch = shop.branch(epic);
    assert_eq!(shop.order(second).merge.unwrap().commit, shop.tip(&branch));
    shop.resolve(second, "same.txt", "both").await;
    shop.ship(second).await;
    assert_eq!(shop.file(&branch, "same.txt").as_deref(), Some("both"));
}

#[tokio::test(start_paused = true)]
async fn a_pull_request_is_not_merged_once_its_card_has_another_parent() {
    let shop = Shop::open(FACTORY).await;
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "work").await;
    let epic = shop.card().await;
    shop.world().add_sub_issue(WRITER, epic, card, false).unwrap();
    shop.ship(card).await;
    assert!(!shop.is_merged(card));
    assert!(shop.last(card).contains(&format!("merges into `{}`", shop.branch(epic))));
}

#[tokio::test(start_paused = true)]
async fn a_closed_epics_child_is_neither_started_nor_merged_until_it_is_reopened() {
    let shop = Shop::open(FACTORY).await;
    let epic = shop.card().await;
    let [built, late] = [(); 2].map(|()| shop.child_of(epic));
    shop.drag(built, "Build").await;
    shop.build(built, "work.txt", "work").await;
    shop.set_state(epic, IssueState::Closed);
    shop.drag(late, "Build").await;
    shop.ship(built).await;
    assert!(shop.runs(late).is_empty() && !shop.is_merged(built));
    assert!(shop.reason(late).await.contains("parent issue is closed"));

    shop.set_state(epic, IssueState::Open);
    shop.after("10m").await;
    assert!(shop.runs(late).len() == 1 && shop.is_merged(built));
}

#[tokio::test(start_paused = true)]
async fn a_parent_in_another_repository_holds_the_card() {
    let shop = Shop::open(FACTORY).await;
    let other = shop.world().add_repo(ORG, "other", Visibility::Public).unwrap();
    let epic = shop.world().create_issue(ADMIN, other, "An epic", "").unwrap();
    let child = shop.file_card(WRITER, "A story");
    shop.world().add_sub_issue(ADMIN, epic, child, false).unwrap();
    shop.drag(child, "Build").await;
    assert!(shop.runs(child).is_empty());
    assert!(shop.reason(child).await.contains("in another repository"));
}

#[tokio::test(start_paused = true)]
async fn an_epic_with_no_children_yet_does_not_pass() {
    let shop = Shop::open(FACTORY).await;
    let epic = shop.card_in("Stories").await;
    shop.after("1h").await;
    assert_eq!(shop.column(epic), "Stories");
    assert!(shop.reason(epic).await.contains("waits for its first sub-issue"));
}

#[tokio::test(start_paused = true)]
async fn a_child_that_the_app_cannot_see_counts_as_open() {
    let mut shop = Shop::closed(FACTORY);
    let epic = shop.file_card(WRITER, "An epic");
    shop.set_state(shop.child_of(epic), IssueState::Closed);
    {
        let mut world = shop.world();
        world.uninstall(shop.installation).unwrap();
        world.install(ORG, Some(&[shop.repo])).unwrap();
        let other = world.add_repo(ORG, "other", Visibility::Private).unwrap();
        let hidden = world.create_issue(ADMIN, other, "A story", "").unwrap();
        world.add_sub_issue(ADMIN, epic, hidden, false).unwrap();
    }
    shop.start().await;
    shop.drag(epic, "Stories").await;
    shop.after("10m").await;
    assert!(shop.reason(epic).await.contains("an issue that the App cannot see"));
}
