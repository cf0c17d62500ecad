//! Comments on issues and pull requests, with GitHub's limits on their size and number.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::{check_length, check_present};
use super::{
    AccountId, Caller, CommentId, Error, Event, Issue, IssueEventKind, IssueId,
    MOST_BODY_CHARACTERS, Result, Stamp, State, World, find, find_mut,
};

pub const MOST_COMMENTS: usize = 2_500;

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: CommentId,
    pub issue: IssueId,
    pub author: AccountId,
    pub body: String,
    /// The last edit. The author stays the same whoever makes it.
    pub edited: Option<Stamp>,
    pub created_at: Timestamp,
}

impl Comment {
    pub fn updated_at(&self) -> Timestamp {
        self.edited.map_or(self.created_at, |edit| edit.at)
    }
}

impl State {
    /// The comment, if the caller may read it.
    pub fn comment(&self, caller: Caller, id: CommentId) -> Result<&Comment> {
        let comment = find(&self.comments, id)?;
        self.issue(caller, comment.issue)?;
        Ok(comment)
    }

    /// Oldest first.
    pub fn comments_on<'a>(
        &'a self,
        issue: &'a Issue,
    ) -> impl DoubleEndedIterator<Item = &'a Comment> {
        issue.comments.iter().map(|id| &self.comments[id])
    }

    pub fn comment_url(&self, comment: &Comment) -> String {
        format!("{}#issuecomment-{}", self.issue_url(&self.issues[&comment.issue]), comment.id)
    }

    fn editable_comment(&self, caller: Caller, id: CommentId) -> Result<&Comment> {
        let comment = self.comment(caller, id)?;
        let issue = &self.issues[&comment.issue];
        self.allow_editing(caller, issue.repo, issue.scope(), comment.author)?;
        Ok(comment)
    }
}

fn check_body(body: &str) -> Result<()> {
    check_present("IssueComment", "body", body)?;
    check_length("IssueComment", "body", body, MOST_BODY_CHARACTERS)
}

impl World {
    pub fn add_comment(&mut self, caller: Caller, issue: IssueId, body: &str) -> Result<CommentId> {
        let found = self.issue(caller, issue)?;
        self.allow_taking_part(caller, found.repo, found.scope())?;
        if found.comments.len() >= MOST_COMMENTS {
            return Err(Error::forbidden(
                "Commenting is disabled on issues with more than 2500 comments",
            ));
        }
        check_body(body)?;
        let id = self.new_id();
        let comment = Comment {
            id,
            issue,
            author: caller.account(),
            body: body.into(),
            edited: None,
            created_at: self.now(),
        };
        self.state.comments.insert(id, comment);
        self.touch(issue)?.comments.push(id);
        self.emit(caller, Event::Comment { action: "created", comment: id, extra: Value::Null });
        Ok(id)
    }

    pub fn edit_comment(&mut self, caller: Caller, id: CommentId, body: &str) -> Result<()> {
        if self.editable_comment(caller, id)?.body == body {
            return Ok(());
        }
        check_body(body)?;
        let stamp = self.stamp(caller);
        let comment = find_mut(&mut self.state.comments, id)?;
        comment.edited = Some(stamp);
        let (issue, from) = (comment.issue, std::mem::replace(&mut comment.body, body.into()));
        self.touch(issue)?;
        let extra = json!({ "changes": { "body": { "from": from } } });
        self.emit(caller, Event::Comment { action: "edited", comment: id, extra });
        Ok(())
    }

    pub fn delete_comment(&mut self, caller: Caller, id: CommentId) -> Result<()> {
        let &Comment { issue, author, .. } = self.editable_comment(caller, id)?;
        self.touch(issue)?.comments.retain(|comment| *comment != id);
        self.note(caller, issue, IssueEventKind::CommentDeleted { author })?;
        self.emit(caller, Event::Comment { action: "deleted", comment: id, extra: Value::Null });
        self.state.comments.remove(&id);
        Ok(())
    }
}

impl World {
    /// Stores an image that a person drops into a text, and gives the address that the text gets.
    pub fn upload_image(&mut self, content: Vec<u8>) -> String {
        let id = self.new_id();
        self.state.images.insert(id, content);
        self.image_url(id)
    }

    pub fn image_url(&self, id: super::ImageId) -> String {
        format!("{}/user-attachments/assets/{id}", self.url)
    }
}
