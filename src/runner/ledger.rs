//! The file in which an agent's program notes each answer's tokens as it goes, for the programs
//! whose output does not give them. It counts however the run ended.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use serde_json::{Deserializer, Value};
use walkdir::WalkDir;

const MAX_BYTES: u64 = 256 << 20;

/// The JSON values in the file, or in each file of the folder, up to the first that is broken: a program
/// may be stopped in the middle of one.
pub fn entries(path: &Path) -> impl Iterator<Item = Value> {
    // The worker can put anything there, and reading a pipe or a device might never end.
    let found =
        WalkDir::new(path).follow_root_links(false).sort_by_file_name().into_iter().flatten();
    let plain = found.filter(|file| file.file_type().is_file());
    plain.filter_map(|file| File::open(file.path()).ok()).flat_map(|file| {
        let text = BufReader::new(file.take(MAX_BYTES));
        Deserializer::from_reader(text).into_iter().map_while(Result::ok)
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_ledger_that_breaks_off_gives_its_whole_entries_and_a_link_gives_none() {
        let folder = tempfile::tempdir().unwrap();
        let (ledger, link) = (folder.path().join("ledger"), folder.path().join("link"));
        fs::write(&ledger, "{\n \"n\": 1\n}\n{\"n\": 2}\n{\"n\": ").unwrap();
        std::os::unix::fs::symlink(&ledger, &link).unwrap();
        assert_eq!(Vec::from_iter(entries(&ledger)), [json!({ "n": 1 }), json!({ "n": 2 })]);
        assert_eq!(entries(&link).count(), 0);
    }
}
