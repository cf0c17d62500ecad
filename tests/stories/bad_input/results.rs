//! Artifacts and results past their limits, handed to the real binary.

use std::io::{Cursor, Write};

use beltline::card::{Order, RunResult};
use beltline::sandbox::world::{Conclusion, WRITER};
use serde_json::json;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use super::Served;
use crate::shop::line;

fn archive(method: CompressionMethod, result: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(RunResult::FILE, SimpleFileOptions::default().compression_method(method))
        .unwrap();
    zip.write_all(result.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

/// A small archive whose directory states `size`, whatever it holds.
fn stating(size: u32) -> Vec<u8> {
    let mut zip = archive(CompressionMethod::Deflated, &" ".repeat(1 << 20));
    let entry = zip.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    zip[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
    zip
}

#[tokio::test]
async fn an_artifact_past_a_limit_is_an_error_that_names_it_in_bounded_memory() {
    let stored = |result: &str| archive(CompressionMethod::Stored, result);
    let tiny = r#"["a","100644",{"text":"a"}],"#.repeat(1_500_000);
    let binaries: Vec<_> = (0..201)
        .map(
            |n| json!({ "path": n.to_string(), "mode": "100644", "content": { "base64": "AA==" } }),
        )
        .collect();
    let cases = [
        (stating(4_000_000_000), "larger than 48 MiB"),
        (stating(100), "cannot be taken from the artifact"),
        (b"not an archive".to_vec(), "cannot be taken from the artifact"),
        (vec![0; RunResult::MAX_BYTES + 1], "larger than 48 MiB"),
        (
            stored(&format!(r#"{{"outcome":"pass","files":[{}]}}"#, tiny.trim_end_matches(','))),
            "more than 5,000 files",
        ),
        (
            stored(&json!({ "outcome": "pass", "files": binaries }).to_string()),
            "more than 200 binary files",
        ),
        (
            stored(&format!(r#"{{"outcome":"pass","report":"{}"}}"#, "x".repeat((1 << 20) + 1))),
            "longer than 1 MiB",
        ),
        (stored(&"[".repeat(100_000)), "result is not valid"),
    ];

    let factory = line("- { column: Build, run: HOLD, retries: 0, pass: Done, blocked: Blocked }");
    let served = Served::start(&format!("budget: {{ runs-at-once: 1 }}\n{factory}"), "info").await;
    let live = &served.live;
    for (done, (zip, cause)) in cases.into_iter().enumerate() {
        let card = live.file_card(WRITER, "Build it");
        live.drop_in(card, "Build");
        live.poll("the worker is held", async || live.workers() > done).await;
        let run = live.run(card);
        live.world().upload_zip(run, &Order::artifact(1), zip.into()).unwrap();
        live.world().finish_run(run, Conclusion::Success).unwrap();
        live.tells(card, &["build error"]).await;
        assert!(live.last(card).contains(cause), "{}", live.last(card));
    }
    live.release();
    served.assert_peak_below(250);
}
