//! The published schema in ajv, and the drawing of a factory in Mermaid.

use std::ffi::OsString;

use beltline::config::Factory;
use serde_json::{Value, json};

use crate::shop::line;
use crate::tools::{Home, package_file, program};

const STARTER: &str = include_str!("../../templates/starter/.github/beltline.yml");
const EVERY_ROUTE: &str = include_str!("../stories/check/every_route.yml");

fn read(reader: &str, files: [OsString; 3], text: &str) -> Value {
    let home = Home::fresh();
    let mut node = home.command("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/factory_file.mjs"));
    let output = node.arg(reader).args(files).arg(text).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn objections(factory: &str) -> String {
    let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/schema/beltline.schema.json");
    let files = [package_file("ajv").into(), package_file("yaml").into(), schema.into()];
    read("schema", files, factory).to_string()
}

#[test]
fn ajv_takes_sound_factories_and_refuses_mistakes() {
    assert_eq!([STARTER, EVERY_ROUTE].map(objections), ["[]", "[]"]);
    for (right, wrong, objection) in [
        ("pass: Review", "pas: Review", "/lines/main/stations/1 must NOT have additional"),
        ("pr: ready", "pr: open", "/lines/main/stations/1/pr must be equal to one of"),
    ] {
        let said = objections(&STARTER.replace(right, wrong));
        assert!(said.contains(objection), "{said}");
    }
}

#[test]
fn mermaid_draws_every_station_and_arrow_and_names_stay_text() {
    let names = [
        r#"Say "hi" [now] | (or) {never}"#,
        "<b>R&D</b> &amp; #35; 100%% done",
        "**Bold** _and_ `code` a_b_c",
        "1. First --> end",
        "- New direction LR",
        "fa:fa-car $$x$$ www.example.com",
        "Prüfung ✅",
    ];
    let stations = names.map(|name| format!("- {{ column: {} }}\n", json!(name))).concat();
    let text = EVERY_ROUTE.to_owned()
        + &line(&stations).replace("lines:\n", "").replace("sandbox", "acme");
    let factory = Factory::parse(&text).unwrap();
    let files = [
        package_file("playwright-core").into(),
        program("chromium").into(),
        package_file("@mermaid-js/tiny/dist/mermaid.tiny.js").into(),
    ];
    let graph = factory.graph();
    let drawn = read("graph", files, &graph);

    let boxes = drawn["boxes"].as_array().unwrap();
    let titles: Vec<_> = boxes.iter().filter_map(|text| text.as_str()?.lines().next()).collect();
    for station in factory.stations() {
        assert!(titles.contains(&station.column()), "{}: {titles:#?}", station.column());
    }
    assert_eq!(drawn["arrows"], graph.matches("->|").count());
}
