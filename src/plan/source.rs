//! One plan file as text, and how to save it again as it was saved before.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::{Place, Problem};

const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct Source {
    /// As messages give it.
    pub name: String,
    /// Without a byte order mark.
    pub text: String,
    path: PathBuf,
    /// What the byte order mark said, if there was one.
    marked: Option<&'static Encoding>,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn read(root: &Path, path: &Path) -> Result<Self, Problem> {
        let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
        let (whole, mut bytes) = (Place::whole(&name), Vec::new());
        File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(
            |error| whole.problem(format!("cannot read it: {error}"), "check the file's name"),
        )?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(whole.problem("it is larger than 4 MiB", "split the plan"));
        }
        let (text, _, is_malformed) = UTF_8.decode(&bytes);
        let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        let empty =
            Self { name, text: String::new(), path: path.into(), marked, line_starts: vec![] };
        let source = empty.with_text(text.into_owned());
        match source.text.find(|c| c == '\0' || is_malformed && c == char::REPLACEMENT_CHARACTER) {
            Some(at) => Err(source.place(at).problem(
                "this is not UTF-8 text, nor UTF-16 with a byte order mark",
                "save the file as UTF-8; in a spreadsheet, as \"CSV UTF-8\"",
            )),
            None => Ok(source),
        }
    }

    pub fn with_text(&self, text: String) -> Self {
        let ends = text.match_indices(['\r', '\n']).map(|(at, _)| at);
        let line_starts = ends.filter(|at| !text[*at..].starts_with("\r\n")).map(|at| at + 1);
        Self { line_starts: line_starts.collect(), text, ..self.clone() }
    }

    /// With one kind of line end and one kind of space, for a file that is only read.
    pub fn plain(&self) -> Self {
        self.with_text(self.text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " "))
    }

    pub fn place(&self, byte: usize) -> Place {
        let line = self.line_starts.partition_point(|start| *start <= byte) + 1;
        Place { file: self.name.clone(), line: Some(line) }
    }

    pub fn has_changed(&self) -> bool {
        !Self::read(Path::new(""), &self.path).is_ok_and(|now| now.text == self.text)
    }

    /// Replaces the file in one step, so an interruption loses nothing.
    pub fn save(&self) -> io::Result<()> {
        let text = format!("{}{}", if self.marked.is_some() { "\u{feff}" } else { "" }, self.text);
        let bytes = match self.marked {
            Some(it) if it == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(it) if it == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        };
        let path = self.path.canonicalize()?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(&bytes)?;
        file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    }
}
