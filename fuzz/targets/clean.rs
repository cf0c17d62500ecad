//! Cleaned text is harmless, and cleaning it again changes nothing.
#![no_main]

use beltline_fuzz::card::{clean, clean_line, commands_in};
use beltline_fuzz::oracle::{live_in_markdown, live_in_plain_text};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let cleaned = clean(text);
    assert_eq!(live_in_markdown(&cleaned), None, "{cleaned:?}");
    assert_eq!(commands_in(&cleaned), []);
    assert_eq!(clean(&cleaned), cleaned);
    assert_eq!(live_in_plain_text(&clean_line(text), |c| c == '`'), None);
});
