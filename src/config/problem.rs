//! Mistakes in a factory file, and how they are shown: file, line, the offending text and a remedy.

use std::fmt;
use std::ops::Range;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report,
    SourceOffset,
};
use serde_saphyr::Error;

use super::values::span_of;

/// A line, a word or a message is shown up to this length.
const SHOWN_BYTES: usize = 500;
/// More names than a board has columns; comparing every slip with thousands would take minutes.
const MAX_KNOWN: usize = 100;

/// One mistake.
#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub span: Range<usize>,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(span: &Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), span: span.clone(), help: Some(help.into()) }
    }

    /// `word` should have been one of `known`.
    pub fn unknown<'a>(
        span: &Range<usize>,
        what: &str,
        word: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<&str> = known.into_iter().take(MAX_KNOWN).collect();
        let help = match nearest(word, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => format!("no {what} is defined; define it, or remove this"),
            None => format!("use one of: {}", clipped(&known.join(", "))),
        };
        Self::new(span, format!("unknown {what} `{}`", clipped(word)), help)
    }

    pub(crate) fn from_yaml(error: &Error, text: &str) -> Self {
        let error = error.original_error();
        // A syntax error has a line and a column, but no bytes.
        let span = error.location().map_or(0..0, |place| match span_of(place) {
            span if span.end > 0 => span,
            _ => {
                let at = SourceOffset::from_location(
                    text,
                    place.line() as usize,
                    place.column() as usize,
                )
                .offset();
                at..at
            }
        });
        match error {
            Error::SerdeUnknownField { field, expected, .. } => {
                Self::unknown(&span, "key", field, expected.clone())
            }
            Error::SerdeUnknownVariant { variant, expected, .. } => {
                Self::unknown(&span, "value", variant, expected.clone())
            }
            Error::SerdeMissingField { field, .. } => Self::new(
                &span,
                format!("the key `{field}` is missing"),
                format!("add `{field}:` here"),
            ),
            Error::InvalidScalar { ty, .. } => {
                let wanted = match *ty {
                    "bool" | "boolean" => "true or false",
                    float if float.starts_with('f') => "a number",
                    _ => "a whole number, 0 or more",
                };
                Self::new(&span, "this value is of the wrong kind", format!("write {wanted}"))
            }
            Error::Eof { .. } => Self::new(&span, "the file is empty", "a factory needs `lines:`"),
            Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => Self::new(
                &span,
                "the file is too deeply nested, or too large once its aliases are expanded",
                "stay within 32 levels and 20,000 values; share settings through `defaults`",
            ),
            other => {
                let message = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
                // The place is shown beside the text, so the parser's own words for it are dropped.
                let cause =
                    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
                // Text copied from a web page can hold one, and it looks like any other space.
                let row = text.get(span.start..).and_then(|rest| rest.lines().next());
                let help = row.filter(|row| row.contains('\u{a0}')).map(|_| {
                    "this line has a no-break space; type an ordinary space in its place".to_owned()
                });
                Self { message: cause.to_owned(), span, help }
            }
        }
    }
}

/// The known word that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = clipped(word).to_lowercase();
    let scored = known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&word, &clipped(name).to_lowercase()), name));
    scored
        .filter(|(score, _)| *score > 0.78)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

fn clipped(text: &str) -> String {
    let (shown, rest) = text.split_at(text.floor_char_boundary(SHOWN_BYTES));
    format!("{shown}{}", if rest.is_empty() { "" } else { "…" })
}

/// Every mistake found in one file. Displays as a compiler would show them.
#[derive(Clone, Debug)]
pub struct Problems {
    pub file: String,
    pub text: String,
    pub list: Vec<Problem>,
}

impl Problems {
    const SHOWN: usize = 20;

    pub fn new(text: &str, mut list: Vec<Problem>) -> Self {
        list.sort_by(|a, b| (a.span.start, &a.message).cmp(&(b.span.start, &b.message)));
        // A mistake in an inherited key is found once for every step that inherits it.
        list.dedup_by(|a, b| a.span == b.span && a.message == b.message);
        Self { file: super::FILE.to_owned(), text: text.to_owned(), list }
    }

    /// The line, from 1, on which a problem starts.
    pub fn line(&self, problem: &Problem) -> usize {
        self.text.bytes().take(problem.span.start).filter(|byte| *byte == b'\n').count() + 1
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor())
            .with_wrap_lines(false);
        for problem in self.list.iter().take(Self::SHOWN) {
            let start = self.text.floor_char_boundary(problem.span.start);
            let end = self.text.floor_char_boundary(problem.span.end.min(start + SHOWN_BYTES));
            let mut diagnostic = MietteDiagnostic::new(clipped(&problem.message));
            diagnostic.help = problem.help.as_deref().map(clipped);
            // The renderer shows whole lines, those beside the mistake too, and panics on a very long one.
            let before = self.text[..start].rsplit('\n').take(2);
            let after =
                self.text[start..].split('\n').take(self.text[start..end].split('\n').count() + 1);
            let report = if before.chain(after).all(|line| line.len() <= SHOWN_BYTES) {
                Report::new(diagnostic.with_label(LabeledSpan::underline(start..end)))
                    .with_source_code(NamedSource::new(&self.file, self.text.clone()))
            } else {
                diagnostic.message += &format!(" ({}:{})", self.file, self.line(problem));
                Report::new(diagnostic)
            };
            handler.render_report(f, report.as_ref())?;
            writeln!(f)?;
        }
        match self.list.len().saturating_sub(Self::SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more"),
        }
    }
}

impl std::error::Error for Problems {}
