//! The templates that BMAD ships, as the judge of the plan's reader.

use std::fs;
use std::path::PathBuf;

use beltline::plan::{Id, Options, Plan, Status};

use crate::tools::{Home, package_file};

fn template(path: &str) -> PathBuf {
    package_file(&format!("bmad-method/src/bmm-skills/plan/{path}"))
}

#[test]
fn bmads_status_template_is_read_and_an_update_changes_one_word_of_it() {
    let home = Home::fresh();
    let before = template("bmad-sprint-planning/sprint-status-template.yaml");
    let before = fs::read_to_string(before).unwrap();
    let stories =
        ["1.1", "1.2", "1.3", "1.4", "2.1", "2.2", "2.3"].map(|id| format!("### Story {id}: A\n"));
    let epics = format!("## Epic 1: A\n## Epic 2: B\n{}", stories.concat());
    fs::write(home.path().join("epics.md"), epics).unwrap();
    fs::write(home.path().join("status.yaml"), &before).unwrap();
    let (epics, status_file) = (vec!["epics.md".into()], Some("status.yaml".into()));
    let plan =
        Plan::read(home.path(), &Options { epics, status_file, dependencies: None }).unwrap();
    let statuses = Vec::from_iter(plan.stories.iter().map(|story| story.status.unwrap()));
    assert_eq!(statuses[..3], [Status::Done, Status::ReadyForDev, Status::Backlog]);

    let change = [(Id::Story(plan.stories[5].id), Status::Review)].into();
    plan.status_file.as_ref().unwrap().write(&plan, &change).unwrap();
    let after = fs::read_to_string(home.path().join("status.yaml")).unwrap();
    assert_eq!(after, before.replace("interface: backlog", "interface: review"));
}

#[test]
fn bmads_epics_template_is_refused_at_the_headings_that_are_not_filled_in() {
    let epics = vec![template("bmad-create-epics-and-stories/templates/epics-template.md")];
    let options = Options { epics, ..Options::default() };
    let problems = Plan::read(Home::fresh().path(), &options).unwrap_err().0;
    let headings = problems.iter().map(|it| it.message.split(':').next().unwrap());
    assert_eq!(Vec::from_iter(headings), ["`## Epic {{N}}", "`### Story {{N}}.{{M}}"]);
}
