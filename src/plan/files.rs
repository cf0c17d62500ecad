//! Which files make up the plan: those that are named, or else those in BMAD's default places.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Place, Problem};

const PLANNING: &str = "_bmad-output/planning-artifacts";
const IMPLEMENTATION: &str = "_bmad-output/implementation-artifacts";
const MAX_FILES: usize = 500;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Plan files")]
pub struct Options {
    /// A file of epics and stories, or a folder of them [default: epics.md, epic-*.md and epics/ in _bmad-output/planning-artifacts]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub epics: Vec<PathBuf>,
    /// The status file [default: _bmad-output/implementation-artifacts/sprint-status.yaml, if it is there]
    #[arg(long, value_name = "FILE")]
    pub status_file: Option<PathBuf>,
    /// The table of dependencies [default: *depend*.csv in either of those folders, if it is there]
    #[arg(long, value_name = "FILE")]
    pub dependencies: Option<PathBuf>,
}

pub struct Files {
    pub epics: Vec<PathBuf>,
    pub status: Option<PathBuf>,
    pub dependencies: Option<PathBuf>,
}

impl Files {
    pub fn find(root: &Path, options: &Options) -> Result<Self, Problem> {
        let defaults = [PLANNING, IMPLEMENTATION].map(|folder| root.join(folder));
        let one = |given: &Option<PathBuf>, flag: &str, fits: fn(&str) -> bool| {
            if let Some(path) = given {
                return Ok(Some(root.join(path)));
            }
            let mut found = Vec::new();
            for folder in &defaults {
                found.extend(list(folder, 1, fits)?);
            }
            match &found[..] {
                [first, second, ..] => Err(Place::whole(first.display()).problem(
                    format!("{} could be meant as well", second.display()),
                    format!("name the right one with {flag}"),
                )),
                _ => Ok(found.pop()),
            }
        };
        Ok(Self {
            epics: epics(root, &options.epics)?,
            status: one(&options.status_file, "--status-file", |name| {
                ["sprint-status.yaml", "sprint-status.yml"].contains(&&*name.replace('_', "-"))
            })?,
            dependencies: one(&options.dependencies, "--dependencies", |name| {
                name.contains("depend") && (name.ends_with(".csv") || name.ends_with(".tsv"))
            })?,
        })
    }
}

fn epics(root: &Path, given: &[PathBuf]) -> Result<Vec<PathBuf>, Problem> {
    let starts = match given {
        [] => list(&root.join(PLANNING), 1, |name| {
            ["epics", "epics.md"].contains(&name) || name.starts_with("epic-") && is_markdown(name)
        })?,
        _ => given.iter().map(|path| root.join(path)).collect(),
    };
    let mut files = Vec::new();
    for path in starts {
        files.extend(if path.is_dir() { list(&path, 3, is_markdown)? } else { vec![path] });
    }
    files.sort();
    files.dedup();
    let place = Place::whole(given.first().map_or(Path::new(PLANNING), |it| it).display());
    let bytes: u64 = files.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
    if files.is_empty() {
        let help = "run this at the repository's root, or name them with --epics";
        Err(place.problem("there are no files of epics here", help))
    } else if files.len() > MAX_FILES || bytes > MAX_BYTES {
        let message = "the epics take more than 500 files or 16 MiB";
        Err(place.problem(message, "name a part of them with --epics"))
    } else {
        Ok(files)
    }
}

fn is_markdown(name: &str) -> bool {
    name.ends_with(".md")
}

/// What `folder` holds, of the names that fit in lower case. Editors' hidden and lock files never do.
fn list(folder: &Path, depth: usize, fits: fn(&str) -> bool) -> Result<Vec<PathBuf>, Problem> {
    let mut found = Vec::new();
    if !folder.is_dir() {
        return Ok(found);
    }
    for entry in WalkDir::new(folder).min_depth(1).max_depth(depth).sort_by_file_name() {
        let entry = entry.map_err(|error| {
            Place::whole(folder.display()).problem(error.to_string(), "make the folder readable")
        })?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if fits(&name) && !name.starts_with(['.', '~']) {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}
