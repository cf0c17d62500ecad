//! What people do. Each verb that awaits returns once the App has done all that follows from it.

use beltline::sandbox::world::{
    ADMIN, Caller, CommentId, IssueId, ItemId, MergeRequest, NewPull, ReviewState, TreeChange,
    WRITER,
};

use super::Shop;

impl Shop {
    /// A new issue by `author`, in Todo on the first board.
    pub fn file_card(&self, author: Caller, title: &str) -> IssueId {
        let mut world = self.world();
        let card = world.create_issue(author, self.repo, title, "What to do.").unwrap();
        let item = world.add_item(WRITER, self.projects[0], card).unwrap();
        world.move_item(WRITER, item, "Todo").unwrap();
        card
    }

    pub async fn card(&self) -> IssueId {
        let card = self.file_card(WRITER, "Add a greeting");
        self.settle().await;
        card
    }

    /// A new card, dragged from Todo to `column`.
    pub async fn card_in(&self, column: &str) -> IssueId {
        let card = self.card().await;
        self.drag(card, column).await;
        card
    }

    pub fn item(&self, card: IssueId) -> ItemId {
        self.world().items_of(card).next_back().unwrap().id
    }

    pub fn drop_in(&self, card: IssueId, column: &str) {
        let item = self.item(card);
        self.world().move_item(WRITER, item, column).unwrap();
    }

    pub async fn drag(&self, card: IssueId, column: &str) {
        self.after("1s").await;
        self.drop_in(card, column);
        self.settle().await;
    }

    pub async fn say(&self, who: Caller, card: IssueId, text: &str) -> CommentId {
        self.after("1s").await;
        let comment = self.world().add_comment(who, card, text).unwrap();
        self.settle().await;
        comment
    }

    pub async fn push(&self, branch: &str, path: &str, content: &str) {
        self.world()
            .commit_files(
                ADMIN,
                self.repo,
                branch,
                "A person's change",
                &[TreeChange::file(path, content)],
            )
            .unwrap();
        self.settle().await;
    }

    /// Opens a pull request that is no card's, from a new branch with these changes.
    pub fn propose(&self, branch: &str, changes: &[TreeChange]) {
        let mut world = self.world();
        let head = world.repos[&self.repo].head().unwrap();
        world.create_ref(WRITER, self.repo, &format!("refs/heads/{branch}"), head).unwrap();
        world.commit_files(ADMIN, self.repo, branch, "A person's change", changes).unwrap();
        let (title, head, base) = ("A change".into(), branch.into(), "main".into());
        let pull = NewPull { title, body: String::new(), head, base, draft: false };
        world.create_pull(WRITER, self.repo, pull).unwrap();
    }

    pub fn branch(&self, card: IssueId) -> String {
        beltline::card::branch_of(self.world().issues[&card].number)
    }

    /// The pull requests from the card's branch, oldest first.
    pub fn pulls(&self, card: IssueId) -> Vec<IssueId> {
        let branch = self.branch(card);
        self.world()
            .pulls_in(self.repo)
            .filter(|(_, pull)| pull.head == branch)
            .map(|(issue, _)| issue.id)
            .collect()
    }

    pub fn pull(&self, card: IssueId) -> IssueId {
        self.pulls(card).pop().expect("a pull request")
    }

    pub async fn review(&self, who: Caller, card: IssueId, state: ReviewState, body: &str) {
        let pull = self.pull(card);
        self.world().add_review(who, pull, state, body, Vec::new()).unwrap();
        self.settle().await;
    }

    pub async fn merge(&self, card: IssueId) {
        let pull = self.pull(card);
        self.world().merge_pull(WRITER, pull, MergeRequest::default()).unwrap();
        self.settle().await;
    }

    /// The id of one of the App's comments on a card.
    pub fn record_id(&self, card: IssueId, record: usize) -> CommentId {
        let world = self.world();
        let mut own = world
            .comments_on(&world.issues[&card])
            .filter(|comment| comment.author == beltline::sandbox::world::APP_BOT);
        own.nth(record).unwrap().id
    }
}
