//! A plan of a hundred stories, written on BMAD's own template, is imported and worked to its end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use beltline::plan::Target;
use beltline::sandbox::world::RelationKind;
use regex::Regex;
use tempfile::TempDir;

use crate::shop::Shop;
use crate::tools::package_file;

const TEMPLATE: &str =
    "bmad-method/src/bmm-skills/plan/bmad-create-epics-and-stories/templates/epics-template.md";
const CAP: usize = 4;
const FACTORY: &str = "
lines:
  main:
    project: sandbox/1
    release: { from: Backlog, to: Build, cap: 4 }
    stations:
      - column: Backlog
      - column: Build
        run: ./build.sh
        pass: Done
      - column: Done
        closes: true
";

/// Ten epics of ten stories. Returns the keys of each story's dependencies, by its own.
fn write_plan(root: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let template = fs::read_to_string(package_file(TEMPLATE)).unwrap();
    let (head, rest) = template.split_at(template.find("## Epic {{N}}").unwrap());
    let (epic, story) = rest.split_at(rest.find("### Story {{N}}").unwrap());
    let list: String = (1..=10).map(|n| format!("### Epic {n}: Part {n}\n\n")).collect();
    let mut text = head.replace("{{epics_list}}", &list);
    let (mut table, mut graph) = ("story,depends-on,paths\n".to_owned(), BTreeMap::new());
    let (mut random, mut earlier) = (fastrand::Rng::with_seed(1), Vec::<String>::new());
    for n in 1..=10 {
        text += &epic
            .replace("{{N}}", &n.to_string())
            .replace("{{epic_title_N}}", &format!("Part {n}"));
        for m in 1..=10 {
            text += &story.replace("{{N}}", &n.to_string()).replace("{{M}}", &m.to_string());
            let picks = (0..random.usize(..3)).filter_map(|_| random.choice(&earlier).cloned());
            let needs = Vec::from_iter(BTreeSet::from_iter(picks));
            table += &format!("{n}.{m},{},src/part{n}/{}.rs\n", needs.join(" "), m % 4);
            let keys = needs.iter().map(|id| format!("story-{id}"));
            graph.insert(format!("story-{n}.{m}"), keys.collect());
            earlier.push(format!("{n}.{m}"));
        }
    }
    let text = Regex::new(r"\{\{\w+\}\}").unwrap().replace_all(&text, "some words");
    let folder = root.join("_bmad-output/planning-artifacts");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("epics.md"), &*text).unwrap();
    fs::write(folder.join("dependencies.csv"), table).unwrap();
    graph
}

#[tokio::test(start_paused = true)]
async fn a_hundred_stories_import_without_a_duplicate_and_run_to_done_in_order_under_the_cap() {
    let (mut shop, root, target) =
        (Shop::closed(FACTORY), TempDir::new().unwrap(), Target::default());
    let graph = write_plan(root.path());
    shop.interrupt(shop.importing(root.path(), &target).await.unwrap(), 150).await;
    let import = shop.importing(root.path(), &target).await.unwrap();
    assert!(import.run(|_| ()).await.unwrap().problems.is_empty());
    assert_eq!(shop.importing(root.path(), &target).await.unwrap().changes(), []);
    assert_eq!(shop.sandbox.throttled(), 0);
    let cards = BTreeMap::from_iter(shop.keyed());
    assert_eq!((shop.keyed().len(), cards.len()), (110, 110));
    for n in 1..=10 {
        let stories = Vec::from_iter((1..=10).map(|m| format!("story-{n}.{m}")));
        assert_eq!(shop.related_keys(cards[&format!("epic-{n}")], RelationKind::SubIssue), stories);
    }
    for (key, needs) in &graph {
        let linked = shop.related_keys(cards[key], RelationKind::BlockedBy);
        assert_eq!(&BTreeSet::from_iter(linked), needs, "{key}");
    }

    // A card leaves Build only when its job is played here, so no state of that column goes unseen.
    shop.start().await;
    let (mut played, mut busiest, mut idle) = (BTreeSet::new(), 0, 0);
    while played.len() < graph.len() {
        let building =
            Vec::from_iter(graph.keys().filter(|key| shop.column(cards[*key]) == "Build"));
        assert!(building.len() <= CAP, "{building:?}");
        busiest = busiest.max(building.len());
        for key in &building {
            let is_open = |need: &&String| shop.world().issues[&cards[*need]].is_open();
            assert_eq!(graph[*key].iter().find(is_open), None, "{key} was released early");
        }
        let is_running =
            |key: &&String| !played.contains(*key) && !shop.runs(cards[*key]).is_empty();
        if let Some(key) = building.into_iter().find(is_running) {
            shop.report(cards[key], "pass").await;
            played.insert(key.clone());
            idle = 0;
        } else {
            idle += 1;
            assert!(idle < 200, "the line stands still after {} stories", played.len());
            shop.after("30s").await;
        }
    }
    shop.after("2m").await;
    assert_eq!(busiest, CAP);
    for card in graph.keys().map(|key| cards[key]) {
        assert_eq!((shop.column(card).as_str(), shop.runs(card).len()), ("Done", 1));
    }
    assert_eq!(shop.importing(root.path(), &target).await.unwrap().changes(), []);
}
