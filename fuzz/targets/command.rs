//! A comment gives few commands, and none once it is quoted as code.
#![no_main]

use beltline_fuzz::card::{commands_in, fenced};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let body = text.replace('$', "/beltline ");
    assert!(commands_in(&body).len() <= 10);
    assert_eq!(commands_in(&fenced(&body)), []);
});
