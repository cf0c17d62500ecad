//! The card's part of the brief: the text that the order cites, fetched, checked to read as the App
//! saw it, fenced, and moved to files where there is too much of it.

use std::path::Path;

use anyhow::Context;

use super::images::{self, Image};
use crate::card::{Cited, Fault, Marker, Order, fenced, issue_hash, whole_text};
use crate::github::{IssueComment, IssueReader};
use crate::runner::failure::Failure;

/// How much of the card's text the brief itself holds: about 16,000 tokens.
const QUOTED_BYTES: usize = 64 << 10;
const OLDER: &str = "older-comments.md";

/// The card as a worker is shown it.
pub struct Quoted {
    /// Markdown.
    pub text: String,
    /// The files that the text names.
    pub files: Vec<(String, Vec<u8>)>,
}

/// `folder` is where the worker will find the files.
pub async fn quote(order: &Order, reader: &IssueReader, folder: &Path) -> Result<Quoted, Failure> {
    let reader = reader.with_html();
    let cites = [&order.comments, &order.cause]
        .into_iter()
        .chain(&order.reads)
        .chain(&order.earlier)
        .any(|cited| !cited.is_empty());
    let all = async { if cites { reader.comments(None).await } else { Ok(Vec::new()) } };
    let (issue, all) = tokio::try_join!(reader.text(), all).context("cannot read the card")?;
    let body = issue.body.unwrap_or_default();
    if issue_hash(&issue.title, &body) != order.issue_hash {
        return Err(edited("The issue"));
    }
    let newest_first = Vec::from_iter(find(&order.comments, &all)?.into_iter().rev());
    let mut records = vec![("Why the card is here", &order.cause, find(&order.cause, &all)?)];
    for (number, earlier) in order.earlier.iter().enumerate() {
        let heading = if number == 0 { "Your last verdict" } else { "Struck since" };
        records.push((heading, earlier, find(earlier, &all)?));
    }
    let is_new = |read: &&Vec<Cited>| {
        order.earlier.iter().chain([&order.cause]).all(|it| it.first() != read.first())
    };
    for read in order.reads.iter().filter(is_new) {
        records.push(("Earlier work", read, find(read, &all)?));
    }

    let pages = [&issue.body_html].into_iter().chain(newest_first.iter().map(|it| &it.body_html));
    let pages = Vec::from_iter(pages.map(|html| html.as_deref().unwrap_or_default()));
    let mut images = images::fetch(&reader, &pages).await.into_iter();

    // The room goes to the issue, then to the records, then to the newest comments.
    let mut layout = Layout { folder, room: QUOTED_BYTES, files: Vec::new() };
    let text = layout.place("issue.md", fenced(&format!("{}\n\n{body}", issue.title)));
    let mut parts = vec![format!("### The issue\n\n{text}{}", layout.images(images.next()))];
    let records = records.iter().enumerate().flat_map(|(number, (heading, cited, found))| {
        layout.record(&format!("record-{}.md", number + 1), heading, cited, found)
    });
    let records: Vec<String> = records.collect();
    let comments = newest_first.iter().map(|comment| {
        let (author, text) = (comment.author(), fenced(&comment.body));
        let images = layout.images(images.next());
        format!("### Comment by {author}, {:.0}\n\n{text}{images}", comment.created_at)
    });
    let comments = comments.collect();
    parts.extend(layout.comments(comments));
    parts.extend(deletions(&order.comments, &newest_first));
    parts.extend(records);
    Ok(Quoted { text: parts.join("\n\n"), files: layout.files })
}

struct Layout<'a> {
    folder: &'a Path,
    room: usize,
    files: Vec<(String, Vec<u8>)>,
}

impl Layout<'_> {
    fn fits(&mut self, text: &str) -> bool {
        self.room.checked_sub(text.len()).map(|left| self.room = left).is_some()
    }

    /// Gives the file's path, as Markdown.
    fn file(&mut self, name: &str, content: impl Into<Vec<u8>>) -> String {
        self.files.push((name.to_owned(), content.into()));
        format!("`{}`", self.folder.join(name).display())
    }

    fn place(&mut self, name: &str, text: String) -> String {
        if self.fits(&text) {
            return text;
        }
        format!("Too long to quote here. Read all of it in {}.", self.file(name, text + "\n"))
    }

    fn images(&mut self, images: Option<Vec<Image>>) -> String {
        let lines = images.into_iter().flatten().zip(1..).map(|(image, number)| match image {
            Ok((name, bytes)) => format!("\n{number}. {}", self.file(&name, bytes)),
            Err(why) => format!("\n{number}. Not fetched: {why}."),
        });
        let lines: String = lines.collect();
        if lines.is_empty() { lines } else { format!("\n\nIts images, in order:\n{lines}") }
    }

    /// Takes them newest first, and gives them oldest first.
    fn comments(&mut self, mut comments: Vec<String>) -> Vec<String> {
        let fitting = comments.iter().take_while(|comment| self.fits(comment)).count();
        let mut older = comments.split_off(fitting);
        if !older.is_empty() {
            older.reverse();
            comments.push(format!(
                "### Older comments\n\nToo long to quote here. Read the first {} comment(s) in {}.",
                older.len(),
                self.file(OLDER, older.join("\n\n") + "\n")
            ));
        }
        comments.reverse();
        comments
    }

    fn record(
        &mut self,
        name: &str,
        heading: &str,
        cited: &[Cited],
        found: &[&IssueComment],
    ) -> Option<String> {
        let marker = found.first().and_then(|first| Marker::read(&first.body)?.ok());
        let about = marker.map(|marker| match marker.outcome {
            Some(outcome) => format!(": `{}` ({})", marker.tag, outcome.word()),
            None => format!(": `{}`", marker.tag),
        });
        let text = fenced(&whole_text(found.iter().map(|comment| comment.body.as_str())));
        let text = (!found.is_empty()).then(|| self.place(name, text));
        let text = Vec::from_iter(text.into_iter().chain(deletions(cited, found))).join("\n\n");
        (!text.is_empty()).then(|| format!("### {heading}{}\n\n{text}", about.unwrap_or_default()))
    }
}

/// The cited comments that are still there.
fn find<'a>(cited: &[Cited], all: &'a [IssueComment]) -> Result<Vec<&'a IssueComment>, Failure> {
    let found = cited.iter().filter_map(|cited| {
        let comment = all.iter().find(|comment| comment.id == cited.id)?;
        let same = cited.matches(&comment.body).then_some(comment);
        Some(same.ok_or_else(|| edited(&format!("Comment {}", cited.id))))
    });
    found.collect()
}

fn deletions(cited: &[Cited], found: &[&IssueComment]) -> Option<String> {
    let deleted = cited.len() - found.len();
    (deleted > 0)
        .then(|| format!("(Left out here, because deleted from the card: {deleted} comment(s).)"))
}

fn edited(what: &str) -> Failure {
    Failure::new(
        Fault::Edited,
        format!("{what} was edited after this run was ordered, so no worker started."),
    )
}
