//! A result is refused briefly, or is one whose accepted paths stay inside the repository.
#![no_main]

use beltline_fuzz::card::{RunResult, refusal};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let opening =
        br#"{"outcome":"pass","tree":"0","files":[{"mode":"100644","content":"deleted","path":""#;
    for json in [bytes.to_vec(), [opening, bytes, br#""}]}"#].concat()] {
        match RunResult::parse(&json) {
            Err(why) => assert!(why.0.chars().count() <= 400),
            Ok(result) => {
                for file in
                    result.files.iter().filter(|it| refusal(&Default::default(), it).is_none())
                {
                    let path = file.path.to_lowercase();
                    assert!(!path.starts_with(".github/"));
                    assert!(path.split('/').all(|part| !matches!(part, "" | "." | ".." | ".git")));
                }
            }
        }
    }
});
