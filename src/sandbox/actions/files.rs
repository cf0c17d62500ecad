//! Finds files by the path patterns that `hashFiles` and `actions/upload-artifact` take.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

/// The files that `patterns` name, relative to `base`. A folder stands for all under it; `!` takes matches away.
pub fn matching(
    base: &Path,
    patterns: impl Iterator<Item = String>,
) -> Result<BTreeSet<PathBuf>, String> {
    let mut files = BTreeSet::new();
    for pattern in patterns {
        let excluded = pattern.strip_prefix('!');
        let full: PathBuf = base.join(excluded.unwrap_or(&pattern)).components().collect();
        let glob = GlobBuilder::new(&full.to_string_lossy()).literal_separator(true).build();
        let glob = glob.map_err(|error| error.to_string())?.compile_matcher();
        let matches = |file: &PathBuf| file.ancestors().any(|path| glob.is_match(path));
        match excluded {
            Some(_) => files.retain(|file| !matches(file)),
            None => files.extend(under(search_root(&full)).into_iter().filter(matches)),
        }
    }
    Ok(files)
}

/// The part of `pattern` before its first wildcard.
pub fn search_root(pattern: &Path) -> PathBuf {
    pattern
        .components()
        .take_while(|part| !part.as_os_str().to_string_lossy().contains(['*', '?', '[']))
        .collect()
}

fn under(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) if !path.is_symlink() => {
            entries.flatten().flat_map(|entry| under(entry.path())).collect()
        }
        _ => path.is_file().then_some(path).into_iter().collect(),
    }
}
