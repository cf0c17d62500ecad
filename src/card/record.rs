//! A record as a comment: the marker, a heading, a blank line, then the text. Text too long for one
//! comment goes on in further ones, and is put together again here.

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::clean::{clean, fence_for, markdown};
use super::marker::{Kind, Marker, Part};
use super::snapshot::{Comment, CommentId};

/// Text in one comment. With a marker and a heading it stays under GitHub's 65,536 characters.
const PART_BYTES: usize = 56_000;
/// Room for the fence that opens a piece.
const FENCE_BYTES: usize = 100;

/// A comment that the App wrote, with its marker.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    pub comment: &'a Comment,
    pub marker: Marker,
    /// Who edited it last, if that was not the App. Its text then stands, but its verdict is void.
    pub edited_by: Option<&'a str>,
}

impl Record<'_> {
    pub fn id(&self) -> CommentId {
        self.comment.id
    }
}

impl std::ops::Deref for Record<'_> {
    type Target = Marker;
    fn deref(&self) -> &Marker {
        &self.marker
    }
}

/// A record that is yet to be written.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub marker: Marker,
    /// One or more lines, none of them blank.
    pub heading: String,
    /// Markdown in which anything untrusted is already cleaned.
    pub text: String,
}

impl Draft {
    /// The record's own comment.
    pub fn body(&self) -> String {
        let pieces = split(&self.text);
        let (lead, text) = &pieces[0];
        let marker = Marker { parts: pieces.len() - 1, lead: lead.len(), ..self.marker.clone() };
        compose(&marker, &self.heading, &format!("{lead}{text}"))
    }

    /// Whether one comment holds it.
    pub fn fits(&self) -> bool {
        self.text.len() <= PART_BYTES
    }

    /// The further comments, in order, once the record's own has the id `of`.
    pub fn further(&self, of: CommentId) -> Vec<(Part, String)> {
        let pieces = split(&self.text);
        let further = pieces.iter().enumerate().skip(1).map(|(n, (lead, text))| {
            let part = Part { of, n };
            let blank = Marker::new(Kind::Part, &self.marker.tag, self.marker.started);
            let marker = Marker { part: Some(part), lead: lead.len(), ..blank };
            let heading = format!("### `{}`, part {} of {}", marker.tag, n + 1, pieces.len());
            (part, compose(&marker, &heading, &format!("{lead}{text}")))
        });
        further.collect()
    }
}

fn compose(marker: &Marker, heading: &str, text: &str) -> String {
    format!("{}\n{heading}\n\n{text}", marker.write()).trim_end().to_owned()
}

/// The text of one record comment, without its marker and heading.
pub fn text_of(body: &str) -> String {
    // GitHub's editor may turn line ends into CRLF when a person corrects a record.
    let edited = body.split_once('\n').is_some_and(|(marker, _)| marker.ends_with('\r'));
    let body = if edited { body.replace("\r\n", "\n") } else { body.to_owned() };
    let text = body.split_once("\n\n").map_or("", |(_, text)| text);
    let lead = Marker::read(&body).and_then(Result::ok).map_or(0, |marker| marker.lead);
    text.get(lead..).unwrap_or(text).to_owned()
}

/// A record's whole text, from its own comment and then its further ones.
pub fn whole_text<'a>(bodies: impl IntoIterator<Item = &'a str>) -> String {
    bodies.into_iter().map(text_of).collect()
}

/// Cuts text into pieces that each fit a comment. Each comes with what must stand before it so
/// that code stays code: otherwise a cut could turn a quoted `@name` into a mention.
fn split(text: &str) -> Vec<(String, &str)> {
    if text.len() <= PART_BYTES {
        return vec![(String::new(), text)];
    }
    let code: Vec<_> = markdown(text)
        .into_offset_iter()
        .filter_map(|(event, range)| match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                Some((range, matches!(kind, CodeBlockKind::Fenced(_))))
            }
            Event::Code(_) => Some((range, false)),
            _ => None,
        })
        .collect();
    let around = |at: usize| code.iter().find(|(range, _)| range.start < at && at < range.end);
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let mut end = start + cut(&text[start..], PART_BYTES);
        // Half a code span is not code, so the whole of it goes to the next piece.
        if let Some((range, false)) = around(end).filter(|(range, _)| range.start > start) {
            let before = text[start..range.start].trim_end().len();
            end = if before > 0 { start + before } else { end };
        }
        // A fence is at most half as long as what it holds.
        if end - start + fence_for(&text[start..end]).len() > PART_BYTES + FENCE_BYTES {
            end = start + cut(&text[start..], PART_BYTES / 2);
        }
        let piece = &text[start..end];
        let reopened = around(start).filter(|(_, fenced)| *fenced).map(|(range, _)| {
            let opening: String = text[range.clone()]
                .chars()
                .take_while(|c| matches!(c, '`' | '~'))
                .take(FENCE_BYTES)
                .collect();
            format!("{opening}\n")
        });
        let lead = reopened.filter(|_| !piece.trim().is_empty()).unwrap_or_default();
        let shown = format!("{lead}{piece}");
        let is_safe = clean(&shown) == shown;
        pieces.push((if is_safe { lead } else { format!("{}\n", fence_for(piece)) }, piece));
        start = end;
    }
    pieces
}

/// Where the first piece of `text` ends: before a line end if there is one late enough, and never
/// after white space, which GitHub would trim.
fn cut(text: &str, room: usize) -> usize {
    if text.len() <= room {
        return text.len();
    }
    let most = &text[..text.floor_char_boundary(room)];
    let lines = most.rfind('\n').filter(|end| *end > room / 2).map_or(most, |end| &most[..end]);
    [lines, most]
        .iter()
        .map(|it| it.trim_end().len())
        .find(|length| *length > 0)
        .unwrap_or(most.len())
}
