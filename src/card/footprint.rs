//! A card's footprint: the files, folders and globs that its work touches. Where it cannot be told
//! whether two overlap, they do.

use std::collections::BTreeMap;
use std::ops::Bound;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::clean::markdown;
use crate::config::Globs;

const EVERYTHING: &str = "**";

/// Sorted, from the repository's root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint(Vec<String>);

impl<S: AsRef<str>> FromIterator<S> for Footprint {
    fn from_iter<I: IntoIterator<Item = S>>(written: I) -> Self {
        let tidy = |text: S| {
            let text = text.as_ref().trim().replace('\\', "/");
            let parts: Vec<&str> = text.split('/').filter(|it| !["", "."].contains(it)).collect();
            let is_unclear = parts.is_empty() || parts.contains(&"..");
            (!text.is_empty()).then(|| if is_unclear { EVERYTHING.into() } else { parts.join("/") })
        };
        let mut paths: Vec<String> = written.into_iter().filter_map(tidy).collect();
        paths.sort();
        paths.dedup();
        Self(paths)
    }
}

impl Footprint {
    /// What a record can hold.
    const MAX_RECORDED_BYTES: usize = 3_000;

    /// For changes that are too many to list.
    pub fn everything() -> Self {
        Self(vec![EVERYTHING.into()])
    }

    /// From each `paths:` line outside code blocks, or from the list under such a line.
    pub fn in_text(text: &str) -> Self {
        let mut plain = String::new();
        let mut in_code = false;
        for (event, range) in markdown(text).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(_)) => in_code = true,
                Event::End(TagEnd::CodeBlock) => in_code = false,
                Event::Start(Tag::Item) => plain += "\n- ",
                Event::Text(text) | Event::Code(text) if !in_code => plain += &text,
                // Markdown takes the stars of two globs, and the underscores of `__tests__`, for emphasis.
                Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                    plain += &text[range][..1]
                }
                Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => {
                    plain += &text[range][..2]
                }
                Event::SoftBreak
                | Event::HardBreak
                | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => {
                    plain.push('\n')
                }
                _ => {}
            }
        }
        let (mut paths, mut in_list) = (Vec::new(), false);
        for line in plain.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (label, rest) = line.split_once(':').unwrap_or((line, ""));
            let is_marks = |c: char| "-*_ \u{feff}".contains(c);
            let listed = if label.trim_matches(is_marks).eq_ignore_ascii_case("paths") {
                // In `**Paths:**`, the label's closing marks come after the colon.
                let marks =
                    label.trim_start_matches(['-', ' ']).trim_end_matches(char::is_alphabetic);
                let rest = rest.strip_prefix(marks).unwrap_or(rest);
                in_list = rest.trim().is_empty();
                rest
            } else {
                in_list &= line.starts_with('-');
                if in_list { &line[1..] } else { "" }
            };
            let mut depth = 0_usize;
            let separates = |c: char| {
                depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
                c.is_whitespace() || depth == 0 && ",;".contains(c)
            };
            paths.extend(
                listed.split(separates).map(|path| path.trim_matches(['[', ']', '"', '\''])),
            );
        }
        paths.into_iter().collect()
    }

    pub fn paths(&self) -> &[String] {
        &self.0
    }

    pub fn join(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).collect()
    }

    /// Small enough for a marker. One that is too long is widened to its folders, never cut.
    pub fn recorded(&self) -> Vec<String> {
        let widened = (1..=32).rev().map(|depth| {
            let folder = |path: &String| path.split('/').take(depth).collect::<Vec<_>>().join("/");
            self.0.iter().map(folder).collect::<Self>()
        });
        let fits = |it: &Self| {
            serde_json::to_string(&it.0).is_ok_and(|json| {
                json.len() + json.matches(['<', '>']).count() * 5 <= Self::MAX_RECORDED_BYTES
            })
        };
        widened.into_iter().find(fits).unwrap_or_else(Self::everything).0
    }
}

/// The footprints of several cards, indexed by the folders that they start with.
pub struct Claims<'a> {
    by_stem: BTreeMap<&'a str, Vec<(u64, &'a str)>>,
    shared: &'a Globs,
}

impl<'a> Claims<'a> {
    /// Paths that `shared` matches never overlap.
    pub fn new(shared: &'a Globs) -> Self {
        Self { by_stem: BTreeMap::new(), shared }
    }

    pub fn add(&mut self, card: u64, footprint: &'a Footprint) {
        for path in &footprint.0 {
            if !self.is_shared(path) {
                self.by_stem.entry(stem(path)).or_default().push((card, path));
            }
        }
    }

    /// `*` would match the text of `**`, which stands for much more.
    fn is_shared(&self, path: &str) -> bool {
        let is_named = || self.shared.patterns().iter().any(|pattern| pattern == path);
        self.shared.matches(path) && (!path.contains(EVERYTHING) || is_named())
    }

    /// A card that overlaps `footprint`, and its path that does.
    pub fn overlap(&self, footprint: &Footprint) -> Option<(u64, &'a str)> {
        footprint.0.iter().filter(|path| !self.is_shared(path)).find_map(|path| {
            let stem = stem(path);
            let ends = stem.match_indices('/').map(|(at, _)| at).chain([0, stem.len()]);
            let above = ends.filter_map(|end| self.by_stem.get(&stem[..end]));
            let inside = if stem.is_empty() { String::new() } else { format!("{stem}/") };
            let below =
                self.by_stem.range::<str, _>((Bound::Included(inside.as_str()), Bound::Unbounded));
            let below = below.take_while(|(other, _)| other.starts_with(&inside)).map(|(_, it)| it);
            above.chain(below).flatten().copied().find(|(_, other)| may_meet(path, other))
        })
    }
}

fn is_wild(c: char) -> bool {
    "*?[]{}".contains(c)
}

/// The whole folders, or the whole path, before any wildcard.
fn stem(path: &str) -> &str {
    path.find(is_wild).map_or(path, |at| path[..at].rsplit_once('/').map_or("", |(stem, _)| stem))
}

/// Whether some file could be in both. A name stands for all that is under it.
fn may_meet(a: &str, b: &str) -> bool {
    let spans_folders = |part: &str| {
        part.contains(EVERYTHING) || part.matches('{').count() != part.matches('}').count()
    };
    for (own, other) in a.split('/').zip(b.split('/')) {
        if spans_folders(own) || spans_folders(other) {
            // From here the folders could be any, and only the files' names can differ.
            let file = |path| {
                str::rsplit(path, '/')
                    .next()
                    .filter(|name| name.rfind('.') > Some(0) && !spans_folders(name))
            };
            return file(a).zip(file(b)).is_none_or(|(own, other)| may_equal(own, other));
        } else if !may_equal(own, other) {
            return false;
        }
    }
    true
}

/// Judges two names by what stands before their first wildcard and after their last.
fn may_equal(a: &str, b: &str) -> bool {
    fn ends(name: &str) -> Option<(&str, &str)> {
        Some((&name[..name.find(is_wild)?], &name[name.rfind(is_wild)? + 1..]))
    }
    match (ends(a), ends(b)) {
        (None, None) => a == b,
        (Some((start, end)), None) => b.starts_with(start) && b.ends_with(end),
        (None, Some(_)) => may_equal(b, a),
        (Some((a_start, a_end)), Some((b_start, b_end))) => {
            (a_start.starts_with(b_start) || b_start.starts_with(a_start))
                && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
        }
    }
}
