//! Reads epics and stories from Markdown headings. Whatever looks like one and is not is a mistake,
//! because a story that is passed over in silence is never built.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::id::pattern;
use super::problem::quoted;
use super::{Epic, Id, Place, Problem, Source, Stories, Story, StoryId};

const MAX_STORIES: usize = 5_000;
/// GitHub's limit on sub-issues.
const MAX_STORIES_PER_EPIC: usize = 100;
/// GitHub's limits on an issue, less room for the id and the card's marker.
const MAX_TITLE_CHARS: usize = 180;
const MAX_BODY_BYTES: usize = 50_000;

const FORMS: &str =
    "write `## Epic 1: Title` or `### Story 1.2: Title`, or reword it if it is neither";

struct Heading {
    level: usize,
    text: String,
    span: Range<usize>,
}

/// An epic's or a story's heading, and the text under it.
struct Section {
    id: Id,
    title: String,
    body: String,
    place: Place,
}

pub fn read(
    sources: &[Source],
    problems: &mut Vec<Problem>,
) -> Result<(Vec<Epic>, Stories), Problem> {
    let (mut sections, mut mentions) = (Vec::new(), Vec::new());
    for source in sources.iter().map(Source::plain) {
        let (headings, prose) = outline(&source, problems);
        sections.extend(sections_of(&source, &headings, problems));
        mentions.extend(prose.into_iter().filter_map(|line| {
            let text = &source.text[line.clone()];
            Some((mention(text)?, quoted(text), source.place(line.start)))
        }));
    }
    let whole = Place::whole(sources.first().map_or("", |it| &it.name));
    if sections.iter().filter(|it| matches!(it.id, Id::Story(_))).count() > MAX_STORIES {
        return Err(whole.problem("the plan has more than 5,000 stories", "split the plan"));
    }
    let (epics, stories) = merge(sections, problems);
    for (id, text, place) in mentions {
        if id.is_none_or(|id| !stories.contains_key(&id)) {
            problems.push(place.problem(format!("{text} is not a heading"), FORMS));
        }
    }
    if stories.is_empty() && problems.is_empty() {
        return Err(whole.problem("there are no stories", "write `### Story 1.1: Title`"));
    }
    check_sizes(&epics, &stories, problems);
    Ok((epics.into_values().collect(), stories))
}

/// The headings, and the other lines that are neither front matter, fenced code nor comments.
fn outline(source: &Source, problems: &mut Vec<Problem>) -> (Vec<Heading>, Vec<Range<usize>>) {
    static FRONT_MATTER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^\s*--- *\n(?:[\w-]+:(?u-i:.*)\n(?:(?:[ \t-]|# )(?u-i:.*)\n|\n)*?)+?--- *\n")
    });
    let start = FRONT_MATTER.find(&source.text).map_or(0, |it| it.end());
    let (mut headings, mut prose, mut open) = (Vec::new(), Vec::new(), None::<Heading>);
    let mut seen = start;
    for (event, span) in Parser::new(&source.text[start..]).into_offset_iter() {
        let span = start + span.start..start + span.end;
        let raw = source.text[span.clone()].trim();
        let is_closed = match event {
            Event::Start(Tag::Heading { level, .. }) => {
                open = Some(Heading { level: level as usize, text: String::new(), span });
                continue;
            }
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => {
                if let Some(heading) = open.as_mut().filter(|_| !text.starts_with("<!--")) {
                    heading.text += &text;
                }
                continue;
            }
            Event::End(TagEnd::Heading(_)) => {
                // A rule right under a paragraph makes it a heading, which nobody means.
                let is_meant = |it: &Heading| {
                    raw.starts_with('#') || raw.lines().count() == 2 && named(it).is_some()
                };
                let Some(heading) = open.take().filter(is_meant) else { continue };
                headings.push(heading);
                true
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                // A fence that lacks its end runs to the file's, or to the end of the next one.
                let fence: String = raw.chars().take_while(|c| "`~".contains(*c)).collect();
                let inner = || raw.lines().skip(1).map(str::trim);
                inner().last().is_some_and(|it| it.ends_with(&fence))
                    && inner().filter(|it| it.starts_with(&fence)).count() <= 1
            }
            Event::Start(Tag::HtmlBlock) if raw.starts_with("<!--") => raw.contains("-->"),
            _ => continue,
        };
        if !is_closed {
            let message = "this code block or comment is not closed, and hides what follows";
            problems.push(source.place(span.start).problem(message, "close it"));
        }
        prose.push(seen..span.start.max(seen));
        seen = span.end;
    }
    prose.push(seen..source.text.len());
    let lines = prose.into_iter().flat_map(|part| {
        source.text[part.clone()].split_inclusive('\n').scan(part.start, |at, line| {
            *at += line.len();
            Some(*at - line.len()..*at)
        })
    });
    (headings, lines.collect())
}

/// The id and the title, if a heading has BMAD's form.
fn named(heading: &Heading) -> Option<(Id, &str)> {
    static EPIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"^epic[ -]*([0-9]{1,4})\b"));
    static MORE_DIGITS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[.,/-][0-9]"));
    let text = heading.text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (id, rest) = match EPIC.captures(text) {
        Some(found) if heading.level <= 3 => {
            (Id::Epic(found[1].parse().ok()?), &text[found[0].len()..])
        }
        _ if (2..=4).contains(&heading.level) && text.starts_with(['s', 'S']) => {
            StoryId::opening(text).map(|(id, rest)| (Id::Story(id), rest))?
        }
        _ => return None,
    };
    let title = rest.trim_start().trim_start_matches([':', '：', '.', '-', '–', '—']).trim();
    (!MORE_DIGITS.is_match(rest)).then_some((id, title))
}

/// Whether a heading opens with `Epic` or `Story`, or a slip for one, and then a number or a colon.
fn is_near_miss(heading: &Heading) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:[0-9.]+ +)?(?:user )?([a-z]+) *(?:[#(\[]? *[a-z]?[0-9]|:|\{\{)")
    });
    let text = heading.text.trim_start_matches(|c: char| !c.is_alphanumeric());
    OPENING.captures(text).is_some_and(|found| {
        let (word, is_numbered) = (found[1].to_lowercase(), !found[0].ends_with(':'));
        let slips = |known| strsim::osa_distance(&word, known);
        slips("story").min(slips("epic")) <= usize::from(is_numbered && word != "epics")
    })
}

/// A line of prose that may have been meant as a heading. With an id, it is so only if no heading has that id.
fn mention(line: &str) -> Option<Option<StoryId>> {
    static HASHES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*\\?#+[ *]*(?:story|epic) *[0-9]"));
    if HASHES.is_match(line) {
        return Some(None);
    }
    let text = line.trim().trim_start_matches(['*', '_', '-', ' ']);
    let (id, rest) = StoryId::opening(text).filter(|_| text.starts_with(['s', 'S']))?;
    let is_titled = rest.trim_start_matches(['*', '_', ' ']).starts_with([':', '-', '–', '—']);
    (is_titled || line.trim().starts_with("**") && rest.ends_with("**")).then_some(Some(id))
}

fn sections_of(source: &Source, headings: &[Heading], problems: &mut Vec<Problem>) -> Vec<Section> {
    static CRITERIA: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^[*_]*acceptance criteria[*_:]* *$"));
    let names: Vec<_> = headings.iter().map(named).collect();
    let start_of = |at: usize| headings.get(at).map_or(source.text.len(), |it| it.span.start);
    let (mut sections, mut story_ends) = (Vec::new(), 0);
    for (at, heading) in headings.iter().enumerate() {
        let place = source.place(heading.span.start);
        let Some((id, title)) = names[at] else {
            let has_criteria =
                || CRITERIA.is_match(&source.text[heading.span.end..start_of(at + 1)]);
            let is_like_story = |before: &Section| {
                let (Id::Epic(epic) | Id::Story(StoryId { epic, .. })) = before.id;
                StoryId::opening(&heading.text).is_some_and(|(id, _)| id.epic == epic)
                    || has_criteria()
            };
            if is_near_miss(heading)
                || at >= story_ends && sections.last().is_some_and(is_like_story)
            {
                let text = quoted(&source.text[heading.span.clone()]);
                problems.push(place.problem(format!("{text} is nearly an epic or a story"), FORMS));
            }
            continue;
        };
        let ends = |next: &usize| names[*next].is_some() || headings[*next].level <= heading.level;
        let end = (at + 1..headings.len()).find(ends).unwrap_or(headings.len());
        if matches!(id, Id::Story(_)) {
            story_ends = end;
        }
        let body = tidy(&source.text[heading.span.end..start_of(end)]);
        sections.push(Section { id, title: title.to_owned(), body, place });
    }
    sections
}

/// Without the rules and comments that stand between sections.
fn tidy(body: &str) -> String {
    let mut lines: Vec<&str> = body.lines().skip_while(|it| it.trim().is_empty()).collect();
    let is_filler = |line: &str| {
        line.chars().all(|c| "-*_ ".contains(c))
            || line.starts_with("<!--") && line.ends_with("-->")
    };
    while lines.pop_if(|line| is_filler(line.trim())).is_some() {}
    lines.join("\n").trim_end().to_owned()
}

/// An epic may have several headings, as under `Epic List`. The one above its stories gives the title.
fn merge(sections: Vec<Section>, problems: &mut Vec<Problem>) -> (BTreeMap<u32, Epic>, Stories) {
    let (mut epics, mut stories) = (BTreeMap::<u32, Epic>::new(), Stories::new());
    let mut sections = sections.into_iter().peekable();
    while let Some(Section { id, title, body, place }) = sections.next() {
        match id {
            Id::Epic(number) => {
                let fresh = Epic { number, title, body, place };
                let epic = epics.entry(number).or_insert_with(|| fresh.clone());
                if fresh.body.contains(&epic.body) {
                    epic.body = fresh.body;
                } else if epic.body.len() <= MAX_BODY_BYTES && !epic.body.contains(&fresh.body) {
                    epic.body += &format!("\n\n{}", fresh.body);
                }
                let leads = |it: &Section| matches!(it.id, Id::Story(id) if id.epic == number);
                if sections.peek().is_some_and(leads) && !fresh.title.is_empty() {
                    (epic.title, epic.place) = (fresh.title, fresh.place);
                }
            }
            Id::Story(id) => match stories.entry(id) {
                Entry::Occupied(first) => problems.push(place.problem(
                    format!("story {id} is also at {}", first.get().place),
                    "give each story an id of its own; one letter may follow, as in 2.6a",
                )),
                Entry::Vacant(free) => {
                    let (depends_on, paths) = (Vec::new(), Vec::new());
                    free.insert(Story { id, title, body, depends_on, paths, status: None, place });
                }
            },
        }
    }
    (epics, stories)
}

/// Whether each epic and story can become a card.
fn check_sizes(epics: &BTreeMap<u32, Epic>, stories: &Stories, problems: &mut Vec<Problem>) {
    let of_epics = epics.values().map(|it| (Id::Epic(it.number), &it.title, &it.body, &it.place));
    let of_stories = stories.values().map(|it| (Id::Story(it.id), &it.title, &it.body, &it.place));
    for (id, title, body, place) in of_epics.chain(of_stories) {
        if !(1..=MAX_TITLE_CHARS).contains(&title.chars().count()) {
            let message = format!("{id} needs a title of 1 to {MAX_TITLE_CHARS} characters");
            problems.push(place.problem(message, format!("write `{id}: Title`")));
        }
        if body.len() > MAX_BODY_BYTES {
            let message = format!("{id} is longer than 50,000 bytes");
            problems.push(place.problem(message, "split it, or link to a file with the detail"));
        }
    }
    let stories = Vec::from_iter(stories.values());
    for group in stories.chunk_by(|a, b| a.id.epic == b.id.epic) {
        let (number, place) = (group[0].id.epic, &group[0].place);
        if !epics.contains_key(&number) {
            let message =
                format!("story {} belongs to epic {number}, which has no heading", group[0].id);
            problems.push(place.problem(message, format!("add `## Epic {number}: Title`")));
        } else if group.len() > MAX_STORIES_PER_EPIC {
            let message = format!("epic {number} has more than the 100 stories that GitHub allows");
            problems.push(place.problem(message, "split the epic"));
        }
    }
}
