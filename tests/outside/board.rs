//! The board page in Chromium: `board.mjs` plays a person on the real `beltline demo`.
//! Its screenshots stay in `target/tmp/board/`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::tools::{Home, package_file, program};

#[test]
fn a_person_drags_a_card_reads_its_log_record_and_diff_and_merges_it() {
    let home = Home::fresh();
    let mut browser = home.command("node");
    browser.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/board.mjs"));
    browser.arg(package_file("playwright-core/index.mjs")).arg(program("chromium"));

    let mut demo = home.command(env!("CARGO_BIN_EXE_beltline"));
    let mut demo = demo.arg("demo").stdout(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(demo.stdout.take().unwrap()).lines();
    let first = said.next().expect("the demo starts").unwrap();
    let url = first.rsplit(' ').next().unwrap();

    let played =
        browser.arg(url).arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("board")).status();

    kill_process(Pid::from_child(&demo), Signal::INT).unwrap();
    assert!(demo.wait().unwrap().success(), "Ctrl-C ends the demo cleanly");
    assert!(played.unwrap().success(), "see target/tmp/board/failure.png");
}
