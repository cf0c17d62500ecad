//! A marker that can be read is of a known format, and can be written and read again.
#![no_main]

use beltline_fuzz::card::{Marker, text_of};

const REQUIRED: &str = r#""v":1,"tag":"a","state":"open","started":"2030-01-01T00:00:00Z""#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for body in [format!("<!-- beltline {text}"), format!("<!-- beltline {{{REQUIRED}{text}")] {
        assert!(text_of(&body).len() <= body.len());
        if let Some(Ok(marker)) = Marker::read(&body) {
            assert!(marker.v <= Marker::VERSION);
            let again = Marker::read(&marker.write()).unwrap().unwrap();
            // JSON keeps a cost only to within its last digit.
            assert_eq!(Marker { usage: None, ..again }, Marker { usage: None, ..marker });
        }
    }
});
