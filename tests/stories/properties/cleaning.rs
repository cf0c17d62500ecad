//! Cleaned text is harmless, and still says what it said.

use beltline::card::{Marker, clean, clean_line, commands_in, fenced};
use proptest::prelude::*;

use super::oracle::{live_in_markdown, live_in_plain_text};
use super::{awkward, seeded};

proptest! {
    #![proptest_config(seeded(1))]

    #[test]
    fn cleaned_text_holds_no_marker_mention_command_or_closing_keyword(text in awkward()) {
        let cleaned = clean(&text);
        prop_assert_eq!(live_in_markdown(&cleaned), None, "{:?}", cleaned);
        prop_assert!(Marker::read(&cleaned).is_none() && commands_in(&cleaned).is_empty());
    }

    #[test]
    fn cleaning_twice_is_cleaning_once(text in awkward()) {
        let cleaned = clean(&text);
        prop_assert_eq!(clean(&cleaned), cleaned);
    }

    #[test]
    fn a_code_block_survives_intact(code in awkward(), after in awkward()) {
        let block = fenced(&code);
        let cleaned = clean(&format!("Ask @writer.\n\n{block}\n\n{after}"));
        prop_assert!(cleaned.contains(&block), "{:?}", cleaned);
        prop_assert_eq!(clean(&block), block);
    }

    #[test]
    fn a_cleaned_line_is_safe_in_a_heading_and_in_a_commits_subject(text in awkward()) {
        let line = clean_line(&text);
        prop_assert!(!line.contains(char::is_control) && !line.contains("[skip ci]"), "{:?}", line);
        prop_assert_eq!(live_in_plain_text(&line, |c| c == '`'), None, "{:?}", line);
        prop_assert_eq!(live_in_markdown(&format!("### Card {line}")), None, "{:?}", line);
    }
}

#[test]
fn the_oracle_sees_each_thing_that_cleaning_must_remove() {
    for (text, live) in [
        ("Ask &#64;writer", "a mention"),
        ("**Fixes:** org/app#4", "a closing keyword"),
        ("closes https://github.com/org/app/issues/5", "a closing keyword"),
        ("Done.\n/beltline approve", "a command"),
        ("a <!-- b -->", "markup"),
        ("![a](https://example.com/a.png)", "markup"),
        ("a&#8203;b", "an invisible character"),
    ] {
        assert_eq!(live_in_markdown(text), Some(live), "{text}");
        assert_eq!(live_in_markdown(&clean(text)), None, "{text}");
    }
}

#[test]
fn an_ordinary_report_is_left_as_it_is() {
    let report = "## What changed\n\nFixed the **parser**, as #12 asks; see [the guide](https://example.com/a#b).\n\n\
        - `Vec<String>` is now `&[&str]`, and 1 < 2 && 3 > 2\n- [x] Mail goes to team@example.com 👩‍💻\n\n\
        | Test | Time |\n|---|---|\n| größe | 3 ms |\n\n> A quote.\n\n```python\n@cache\ndef f(): ...  # fixes #1\n```\n";
    assert_eq!(clean(report), report);
    assert_eq!(
        clean_line("[Bug] Can't save  a *.txt\nfile (#12)"),
        "[Bug] Can't save a *.txt file (#12)"
    );
}

#[test]
fn what_is_made_harmless_can_still_be_read() {
    for (text, cleaned) in [
        ("Thanks, @writer. Fixes #7.", "Thanks, `@writer`. Fixes `#7`."),
        ("Returns Vec<String>.", "Returns Vec&lt;String>."),
        ("![Chart](https://example.com/a.png)", "[Chart](https://example.com/a.png)"),
        ("See https://example.com/@scope/name", "See https://example.com/%40scope/name"),
    ] {
        assert_eq!(clean(text), cleaned);
    }
    assert_eq!(clean_line("a\\@writer"), "a\\ `@writer`");
    assert_eq!(clean_line("Closes fix#12"), "Closes fix 12");
    assert_eq!(clean_line("Tidy up [Skip CI]"), "Tidy up (skip ci)");
}
