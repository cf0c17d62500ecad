//! Reads the table of what each story depends on and which paths it touches. The table has often been
//! through a spreadsheet, so an id that one may have changed is named, not guessed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::id::pattern;
use super::problem::quoted;
use super::{Place, Problem, Source, Stories, StoryId};
use crate::card::Footprint;

/// In lower case, with letters only.
const STORY: [&str; 6] = ["story", "storyid", "storykey", "storynumber", "id", "key"];
const DEPENDS_ON: [&str; 9] = [
    "dependson",
    "depends",
    "dependency",
    "dependencies",
    "deps",
    "blockedby",
    "requires",
    "prerequisites",
    "after",
];
const PATHS: [&str; 5] = ["paths", "path", "files", "footprint", "touches"];
const NOTHING: [&str; 7] = ["", "-", "–", "—", "none", "n/a", "null"];
const MAX_ROWS_ABOVE_HEADER: usize = 20;
/// GitHub's limit on blocked-by links.
const MAX_DEPENDENCIES: usize = 50;
const AS_TEXT: &str = "write ids as `Story 1.10`, which a spreadsheet leaves alone";

struct Row {
    cells: Vec<String>,
    place: Place,
    has_open_quote: bool,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).map_or("", |it| it);
        if NOTHING.contains(&&*cell.to_lowercase()) { "" } else { cell }
    }
}

/// The columns that matter.
struct Header {
    names: Vec<String>,
    story: usize,
    depends_on: Vec<usize>,
    paths: Vec<usize>,
}

impl Header {
    fn read(row: &Row) -> Option<Self> {
        let letters = |cell: &String| {
            let name = cell.split('(').next().unwrap_or_default();
            name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "")
        };
        let names: Vec<String> = row.cells.iter().map(letters).collect();
        let all = |known: &[&str]| {
            Vec::from_iter((0..names.len()).filter(|at| known.contains(&&*names[*at])))
        };
        // Beside `Story ID` or `ID`, a column `Story` holds the title.
        let by_rank = STORY[1..].iter().chain(&STORY[..1]);
        let story = by_rank.flat_map(|name| all(&[name])).next()?;
        let (depends_on, paths) = (all(&DEPENDS_ON), all(&PATHS));
        (!depends_on.is_empty()).then_some(Self { names, story, depends_on, paths })
    }

    /// A column that would be passed over, though it seems meant to be read.
    fn slip(&self) -> Option<usize> {
        let is_near = |name: &str| {
            ["paths", "dependson"].iter().any(|known| strsim::osa_distance(name, known) == 1)
        };
        (0..self.names.len()).find(|at| {
            is_near(&self.names[*at]) && !self.paths.contains(at) && !self.depends_on.contains(at)
        })
    }
}

/// Fills in the stories, and gives the row of each.
pub fn read(
    source: &Source,
    stories: &mut Stories,
    problems: &mut Vec<Problem>,
) -> BTreeMap<StoryId, Place> {
    let (source, mut places) = (source.plain(), BTreeMap::<StoryId, Place>::new());
    let Some((header, top, rows)) = b",;\t|".iter().find_map(|delimiter| {
        let mut rows = rows(&source, *delimiter);
        let mut above = rows.by_ref().take(MAX_ROWS_ABOVE_HEADER + 1);
        let (header, top) = above.find_map(|row| Some((Header::read(&row)?, row)))?;
        Some((header, top, rows.filter(|row| Header::read(row).is_none()).collect::<Vec<_>>()))
    }) else {
        problems.push(source.place(0).problem(
            "no row names the columns `story` and `depends-on`",
            "start the table with `story,depends-on,paths`; `paths` is optional",
        ));
        return places;
    };
    if let Some(at) = header.slip() {
        let message = format!("the column {} is not known", quoted(&top.cells[at]));
        problems.push(top.place.problem(message, "call it `depends-on` or `paths`"));
    }
    let id_cells = rows.iter().flat_map(|row| {
        header.depends_on.iter().chain([&header.story]).map(|column| row.cell(*column))
    });
    let keeps_zeros = { id_cells }.any(|cell| is_decimal(cell) && cell.ends_with('0'));
    for row in rows.iter().filter(|row| !row.cells[0].starts_with('#') && row.cells[0] != "```") {
        let read = read_row(row, &header, stories, keeps_zeros, problems);
        let Some((id, depends_on, paths)) = read else { continue };
        if let Some(first) = places.get(&id) {
            let help = "give each story one row, with all its dependencies in one cell";
            problems.push(row.place.problem(format!("story {id} is also at {first}"), help));
        } else if let Some(story) = stories.get_mut(&id) {
            (story.depends_on, story.paths) = (depends_on, paths);
            places.insert(id, row.place.clone());
        }
    }
    places
}

/// Those that are not empty.
fn rows(source: &Source, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(source.text.as_bytes());
    let rows = std::iter::from_fn(move || {
        let start = reader.position().byte() as usize;
        // Valid text in memory, in rows of any length, has no way to fail.
        let record = reader.records().next()?.ok()?;
        let end = reader.position().byte() as usize;
        let raw = source.text[start..end].trim_start_matches('\n');
        // A spreadsheet marks text with `'` or `="…"`.
        let bare = |cell: &str| cell.trim().trim_matches(['\'', '"', '=', ' ']).to_owned();
        Some(Row {
            cells: record.iter().map(bare).collect(),
            place: source.place(end - raw.len()),
            has_open_quote: raw.trim_end().contains('\n') && raw.matches('"').count() % 2 == 1,
        })
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

fn read_row(
    row: &Row,
    header: &Header,
    stories: &Stories,
    keeps_zeros: bool,
    problems: &mut Vec<Problem>,
) -> Option<(StoryId, Vec<StoryId>, Vec<String>)> {
    if row.has_open_quote {
        problems.push(row.place.problem("a quotation mark is not closed", "close it"));
        return None;
    }
    let cells = header.paths.iter().map(|column| row.cell(*column).replace(['\n', '`', '|'], " "));
    let paths = Footprint::in_text(&format!("paths: `{} `", Vec::from_iter(cells).join(" ")));
    let is_unnamed = |at: &usize| header.names.get(*at).is_none_or(String::is_empty);
    let after = header.depends_on[0]..row.cells.len();
    let spilt = after.filter(is_unnamed).map(|at| row.cell(at)).find(|it| !it.is_empty());
    let misplaced = paths.paths().iter().map(String::as_str).find(|it| is_id_alone(it));
    if let Some(cell) = spilt.or(misplaced) {
        let message = format!("{} is not in its column", quoted(cell));
        problems.push(row.place.problem(message, "put a list in quotes, or part it with spaces"));
        return None;
    }
    let mut ids = |column: usize| {
        ids_in(row.cell(column), stories, keeps_zeros)
            .map_err(|(message, help)| problems.push(row.place.problem(message, help)))
    };
    let own = ids(header.story);
    let listed: Vec<_> = header.depends_on.iter().map(|column| ids(*column)).collect();
    let depends_on: BTreeSet<StoryId> = listed.into_iter().flatten().flatten().collect();
    let (message, help) = match own.ok()?[..] {
        [id] if depends_on.len() <= MAX_DEPENDENCIES => {
            return Some((id, Vec::from_iter(depends_on), paths.paths().to_vec()));
        }
        [_] => ("GitHub allows at most 50 dependencies", "leave out those that others imply"),
        _ => ("this row does not name exactly one story", "put one id in its `story` column"),
    };
    problems.push(row.place.problem(message, help));
    None
}

fn is_id_alone(text: &str) -> bool {
    StoryId::opening(text).is_some_and(|(_, rest)| rest.is_empty())
}

fn is_decimal(cell: &str) -> bool {
    cell.contains('.') && cell.parse::<f64>().is_ok()
}

/// The stories that a cell names, or what is wrong and the remedy.
fn ids_in(
    cell: &str,
    stories: &Stories,
    keeps_zeros: bool,
) -> Result<Vec<StoryId>, (String, &'static str)> {
    static DATE_OR_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let month = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
        let day = r"[0-9]+[./-][0-9]+[./-][0-9]+|[0-9]+/[0-9]+";
        pattern(&format!(
            r"^(?:{day}|[0-9]+[ .-]+{month}|{month}[ .-]+[0-9]+|[0-9]+,[0-9]+|[0-9]{{5}})(?:[ ,T:/-]+[0-9]+)*$"
        ))
    });
    if DATE_OR_NUMBER.is_match(cell) && !cell.split([' ', ',']).any(is_id_alone) {
        let message = format!(
            "{} is a date or a number, which a spreadsheet may have made of an id",
            quoted(cell)
        );
        return Err((message, AS_TEXT));
    }
    // A title may follow a single id, as in `Story 1.2: Sign in`.
    let titled = cell.split_once(':').filter(|(id, title)| {
        is_id_alone(id.trim()) && words(title).all(|it| !is_known(it, stories))
    });
    let ids = words(titled.map_or(cell, |(id, _)| id)).map(|word| {
        let is_range = |(_, rest): (_, &str)| rest.get(1..).is_some_and(is_id_alone);
        match StoryId::parse(word).filter(|_| !StoryId::opening(word).is_some_and(is_range)) {
            Some(id) if stories.contains_key(&id) => Ok(id),
            Some(id) => Err((
                format!("there is no story {id}"),
                "correct the id, or add the story to the epics",
            )),
            None => Err((
                format!("{} is not a story's id", quoted(word)),
                "write each id in full, as 1.2, 1-2 or Story 1.2",
            )),
        }
    });
    let ids = ids.collect::<Result<Vec<_>, _>>()?;
    if let [id] = ids[..]
        && is_decimal(cell)
        && !keeps_zeros
        && let Some(longer) = [10, 100]
            .map(|by| StoryId { number: id.number * by, ..id })
            .into_iter()
            .find(|it| *it != id && stories.contains_key(it))
    {
        let message =
            format!("`{cell}` may be story {id}, or {longer} after a spreadsheet dropped its zero");
        return Err((message, AS_TEXT));
    }
    Ok(ids)
}

fn is_known(word: &str, stories: &Stories) -> bool {
    StoryId::parse(word).is_some_and(|id| stories.contains_key(&id))
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    let is_filler = |word: &str| ["", "story", "stories", "and"].contains(&&*word.to_lowercase());
    list.split(|c: char| c.is_whitespace() || ",;|&+[]'\"".contains(c))
        .filter(move |it| !is_filler(it))
}
