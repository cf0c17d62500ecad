//! Makes untrusted Markdown safe to post: nothing in it is hidden, mentions anyone, gives a command
//! or closes an issue. A Markdown parser says what is code, and code is left exactly as it is.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

/// An edit can change how the text around it parses, so cleaning repeats until nothing changes.
const MAX_PASSES: usize = 8;
const CLOSING_KEYWORDS: &[&str] =
    &["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
/// Longer than any name or reference on GitHub. Looking no further keeps the work linear.
const MAX_NAME_CHARS: usize = 300;
/// In a commit's message, each of these stops the commit's checks from running.
const SKIP_CHECKS: &[&str] =
    &["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]"];

pub(super) fn markdown(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// Cleaning twice gives the same as cleaning once.
pub fn clean(text: &str) -> String {
    let mut current = text.to_owned();
    for _ in 0..MAX_PASSES {
        let next = apply(&current, edits(&current));
        if next == current {
            return current;
        }
        current = next;
    }
    fenced(text)
}

/// Untrusted text as one short line, safe also where Markdown is not read: a title, a commit's subject.
pub fn clean_line(text: &str) -> String {
    let visible = text.replace(|c| is_invisible(c) || c == '`', "");
    // Without links, comments, or escapes inside a word, the line reads the same as plain text.
    let plain = visible
        .replace("](", "] (")
        .replace("<!--", "< !--")
        .replace(';', "; ")
        .replace("\\@", "\\ @");
    let words: Vec<&str> = plain.split_whitespace().take(200).collect();
    let mut line: String = words.join(" ").chars().take(200).collect();
    for phrase in SKIP_CHECKS {
        while let Some(at) = line.to_ascii_lowercase().find(phrase) {
            let words = &phrase[1..phrase.len() - 1];
            line.replace_range(at..at + phrase.len(), &format!("({words})"));
        }
    }
    // The leading word keeps the line from parsing as a code block, which cleaning would leave alone.
    let cleaned = clean(&format!("x {line}"));
    // Plain text has no code spans, so what one holds must not close an issue by itself.
    let is_inert = |span: &str| {
        let alone = format!("x {}", span.trim_start_matches('@'));
        clean(&alone) == alone
    };
    match cleaned.strip_prefix("x ") {
        Some(cleaned) if cleaned.split('`').skip(1).step_by(2).all(is_inert) => cleaned.to_owned(),
        _ => line.replace(|c: char| !c.is_alphanumeric(), " "),
    }
}

/// Any text as a code block.
pub fn fenced(text: &str) -> String {
    let fence = fence_for(text);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

/// A fence that nothing in `text` can close.
pub(super) fn fence_for(text: &str) -> String {
    let fence = |mark: char| {
        let longest = text.split(|c| c != mark).map(str::len).max().unwrap_or(0);
        mark.to_string().repeat(longest.max(2) + 1)
    };
    std::cmp::min_by_key(fence('`'), fence('~'), String::len)
}

/// Characters that show nothing and can hide or reorder text. The joiners that scripts and emoji need are not among them.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
        | '\u{feff}' | '\u{e0000}'..='\u{e01ef}')
        || c.is_control() && !c.is_whitespace()
}

type Edit = (Range<usize>, String);

fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            out.push_str(&text[done..range.start]);
            out.push_str(&replacement);
            done = range.end;
        }
    }
    out + &text[done..]
}

fn edits(text: &str) -> Vec<Edit> {
    let mut events = markdown(text).into_offset_iter();
    let (mut hidden, mut code, mut prose) = (Vec::new(), Vec::new(), Prose::default());
    let mut in_code = false;
    for (event, range) in events.by_ref() {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => {
                in_code = !matches!(event, Event::Code(_));
                prose.gap('`', range.start);
                code.push(range);
            }
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                show_html(text, range, &mut hidden)
            }
            // An image is fetched without a click, and its address can carry data away.
            Event::Start(Tag::Image { .. }) => {
                hidden.push((range.start..range.start + 1, String::new()))
            }
            // A link's title shows only under the pointer.
            Event::Start(Tag::Link { link_type: LinkType::Inline, title, .. })
                if !title.is_empty() =>
            {
                hidden.push((range.start..range.start + 1, "\\[".to_owned()));
            }
            Event::Text(shown) if !in_code => {
                let source = &text[range.clone()];
                if *shown != *source && shown.chars().all(is_invisible) {
                    hidden.push((range.clone(), String::new()));
                }
                prose.push(&shown, source, range);
            }
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. })
            | Event::End(
                TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link,
            ) => {
                prose.gap(' ', range.start);
            }
            _ => prose.gap('\n', range.start),
        }
    }
    // A link definition renders as nothing.
    for (_, definition) in events.reference_definitions().iter() {
        let start = definition.span.start;
        hidden.push((start..start + 1, format!("\\{}", &text[start..start + 1])));
    }
    let is_code = |at: usize| {
        code[..code.partition_point(|range| range.start <= at)]
            .last()
            .is_some_and(|range| at < range.end)
    };
    let invisible = text.char_indices().filter(|(at, c)| is_invisible(*c) && !is_code(*at));
    hidden.extend(invisible.map(|(at, c)| (at..at + c.len_utf8(), String::new())));
    if hidden.is_empty() { prose.quotes(text) } else { hidden }
}

/// Drops comments and turns every other tag into visible text.
fn show_html(text: &str, range: Range<usize>, edits: &mut Vec<Edit>) {
    let html = &text[range.clone()];
    let last_close = html.rfind("-->");
    let mut done = 0;
    for (at, _) in html.match_indices('<') {
        if at < done {
            continue;
        }
        let is_comment =
            html[at..].starts_with("<!--") && last_close.is_some_and(|close| close > at);
        let comment = if is_comment { html[at..].find("-->") } else { None };
        done = at + comment.map_or(1, |close| close + 3);
        edits.push((
            range.start + at..range.start + done,
            if comment.is_some() { "" } else { "&lt;" }.to_owned(),
        ));
    }
}

/// The text as a reader sees it, with entities and escapes resolved, and where each character came from.
#[derive(Default)]
struct Prose {
    chars: Vec<char>,
    sources: Vec<Range<usize>>,
}

impl Prose {
    fn push(&mut self, shown: &str, source: &str, range: Range<usize>) {
        let is_literal = shown == source;
        for (at, c) in shown.char_indices() {
            self.chars.push(c);
            let own = range.start + at..range.start + at + c.len_utf8();
            self.sources.push(if is_literal { own } else { range.clone() });
        }
    }

    fn gap(&mut self, c: char, at: usize) {
        self.chars.push(c);
        self.sources.push(at..at);
    }

    /// Edits that put each mention, command and closing reference into a code span.
    fn quotes(&self, text: &str) -> Vec<Edit> {
        let mut edits = Vec::new();
        let (mut start, mut after_keyword, mut line_start) = (0, false, true);
        for word in self.chars.split(|c| c.is_whitespace()) {
            let shown = word.iter().collect::<String>().to_lowercase();
            let is_address = shown.contains("://");
            for live in live_parts(word, &shown, after_keyword, line_start) {
                let (from, to) = (
                    self.sources[start + live.start].start,
                    self.sources[start + live.end - 1].end,
                );
                let from = from - usize::from(text[..from].ends_with('\\'));
                // A code span would break the link. An escape does not, and is safe where there is none.
                if word[live.start] == '@'
                    && live.start > 0
                    && word[live.start - 1] == '/'
                    && is_address
                {
                    edits.push((from..self.sources[start + live.start].end, "%40".to_owned()));
                    continue;
                }
                let quoted: String = word[live].iter().collect();
                // Touching backticks would merge into one longer delimiter.
                let before = if text[..from].ends_with(['`', '\\']) { " " } else { "" };
                let after = if text[to..].starts_with('`') { " " } else { "" };
                edits.push((from..to, format!("{before}`{quoted}`{after}")));
            }
            if !word.is_empty() && shown != ":" {
                after_keyword = ends_in_keyword(&shown);
            }
            line_start =
                self.chars.get(start + word.len()) == Some(&'\n') || line_start && word.is_empty();
            start += word.len() + 1;
        }
        if !edits.is_empty() {
            // A stray backtick would pair with one of ours.
            let stray = self
                .chars
                .iter()
                .zip(&self.sources)
                .filter(|(c, source)| **c == '`' && source.len() == 1);
            let bare = stray.filter(|(_, source)| !text[..source.start].ends_with('\\'));
            edits.extend(bare.map(|(_, source)| (source.clone(), "&#96;".to_owned())));
        }
        edits
    }
}

fn ends_in_keyword(text: &str) -> bool {
    let text = text.strip_suffix(':').unwrap_or(text);
    CLOSING_KEYWORDS.iter().any(|keyword| {
        text.strip_suffix(keyword).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
    })
}

/// The parts of one word that GitHub or Beltline would act on.
fn live_parts(
    word: &[char],
    shown: &str,
    after_keyword: bool,
    line_start: bool,
) -> Vec<Range<usize>> {
    let run = |from: usize, extra: &str| {
        let length = word[from..]
            .iter()
            .take(MAX_NAME_CHARS)
            .take_while(|c| c.is_ascii_alphanumeric() || extra.contains(**c))
            .count();
        let dots =
            word[from..from + length].iter().rev().take_while(|c| matches!(c, '.' | ':')).count();
        from + length - dots
    };
    let reference = |from: usize| {
        let end = run(from, "#/-_.:");
        let text = word[from..end].iter().collect::<String>().to_lowercase();
        let numbered = |sign: &str| {
            text.split(sign).skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        ["#", "gh-", "/issues/", "/pull/"].into_iter().any(numbered).then_some(from..end)
    };
    let mut live = Vec::new();
    if line_start && shown.starts_with("/beltline") {
        live.push(0..run(0, "/"));
    }
    live.extend(after_keyword.then(|| reference(0)).flatten());
    let mut at = live.last().map_or(0, |part| part.end);
    while at < word.len() {
        let joined = at > 0 && word[at - 1].is_ascii_alphanumeric();
        let names = word.get(at + 1).is_some_and(char::is_ascii_alphanumeric);
        let found = if word[at] == '@' && names && !joined {
            Some(at..run(at + 1, "-_/"))
        } else if at > 0 && (word[at - 1] == ':' || word[at] == '#') {
            let before = word[at.saturating_sub(10)..at].iter().collect::<String>().to_lowercase();
            ends_in_keyword(&before).then(|| reference(at)).flatten()
        } else {
            None
        };
        at = found.as_ref().map_or(at + 1, |part| part.end);
        live.extend(found);
    }
    live
}
