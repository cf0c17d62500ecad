//! Finds the mistakes in a factory file that parsing cannot: names that lead nowhere, keys out of place.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::factory::{Agent, Cli, Factory, Line};
use super::problem::Problem;
use super::route::{Routing, Target};
use super::step::Step;
use super::values::{Located, Name, same_name};
use super::work::Work;

/// GitHub's limit on the options of a single-select field.
const MAX_COLUMNS: usize = 50;
/// GitHub stops any job after five days.
const LONGEST_JOB: SignedDuration = SignedDuration::from_hours(119);

pub(super) fn problems(factory: &Factory) -> Vec<Problem> {
    let mut check = Check { factory, found: Vec::new() };
    if factory.lines.is_empty() {
        check.add(
            &factory.lines,
            "the factory has no line",
            "add one, with a `project` and its `stations`",
        );
    }
    factory.agents.values().for_each(|agent| check.agent(agent));
    factory.lines.values().for_each(|line| check.line(line));
    factory.stations().flat_map(|station| station.steps()).for_each(|step| check.step(&step));
    check.found
}

struct Check<'a> {
    factory: &'a Factory,
    found: Vec<Problem>,
}

impl Check<'_> {
    fn add<T>(&mut self, at: &Located<T>, message: impl Into<String>, help: impl Into<String>) {
        self.found.push(Problem::new(&at.span, message, help));
    }

    fn agent(&mut self, agent: &Agent) {
        match (&agent.command, *agent.cli) {
            (None, Cli::Custom) => {
                self.add(&agent.cli, "a custom agent has no command", "add `command:` beside this")
            }
            (Some(command), cli) if cli != Cli::Custom => {
                self.add(
                    command,
                    "only a custom agent takes a command",
                    "remove it, or use `cli: custom`",
                );
            }
            _ => {}
        }
        self.job_keys(&agent.instructions, &agent.env, &agent.secrets);
    }

    fn line(&mut self, line: &Line) {
        if self.factory.lines.values().any(|other| {
            other.project.span.start < line.project.span.start
                && other.project.owner != line.project.owner
        }) {
            let help = "an installation of the App reaches one account, so use that account's projects only";
            self.add(&line.project, "this project has another owner than the one above", help);
        }
        if !(1..=MAX_COLUMNS).contains(&line.stations.len()) {
            self.add(
                &line.stations,
                "a line has 1 to 50 stations",
                "list one for each column that the line uses",
            );
            return;
        }
        for (index, column) in line.columns().enumerate() {
            if column.trim().is_empty() {
                self.add(column, "the column has no name", "use the name that it has on the board");
            } else if line.columns().take(index).any(|earlier| same_name(earlier, column)) {
                let help = "a column has one station; for several workers in a row, use `steps`";
                self.add(column, format!("the column `{column}` is listed twice"), help);
            }
        }
        if let Some(defaults) = &line.defaults {
            self.inner_work(line, defaults, "defaults");
        }
        for station in line.stations.iter() {
            self.station(line, station);
        }
    }

    fn station(&mut self, line: &Line, station: &Located<Work>) {
        if station.column.is_none() {
            self.add(
                station,
                "the station has no column",
                "add `column:` with its name on the board",
            );
        }
        self.work(line, station);
        let holds_cards = station.steps.is_none() && station.workers().is_empty();
        if let Some(route) =
            [&station.pass, &station.fail].into_iter().flatten().next().filter(|_| holds_cards)
        {
            self.add(
                route,
                "this station has a route but no worker, so nothing would take it",
                "add a worker, such as `agent`",
            );
        }
        if station.closes.is_some() && !holds_cards {
            self.add(
                station,
                "a station that closes its cards cannot also work on them",
                "give the worker a column of its own",
            );
        }
        let Some(steps) = &station.steps else { return };
        if steps.is_empty() || station.workers().iter().any(|key| *key != "agent") {
            self.add(
                station,
                "`steps` must list the station's workers",
                "move each worker into the list",
            );
        }
        steps.iter().for_each(|step| self.inner_work(line, step, "a step"));
    }

    fn inner_work(&mut self, line: &Line, work: &Located<Work>, what: &str) {
        let station_keys = [
            ("column", work.column.is_some()),
            ("description", work.description.is_some()),
            ("closes", work.closes.is_some()),
            ("steps", work.steps.is_some()),
        ];
        for (key, _) in station_keys.iter().filter(|(_, set)| *set) {
            self.add(work, format!("`{key}` does not belong in {what}"), "move it to a station");
        }
        self.work(line, work);
    }

    fn work(&mut self, line: &Line, work: &Located<Work>) {
        if let [first, second, ..] = work.workers()[..] {
            let message = format!("`{first}` and `{second}` are both workers");
            self.add(work, message, "keep one, or list them under `steps`");
        }
        if let Some(name) =
            work.agent.as_ref().filter(|name| !self.factory.agents.contains_key(&name.value))
        {
            self.found.push(Problem::unknown(
                &name.span,
                "agent",
                name,
                self.factory.agents.keys().map(String::as_str),
            ));
        }
        if let Some(wait) = work.wait.as_ref().filter(|wait| wait.keys().is_empty()) {
            self.add(wait, "this waits for nothing", "give it a condition, such as `ci: green`");
        }
        if let Some(runs) = work.max_runs.as_ref().filter(|runs| runs.value == 0) {
            self.add(runs, "with `max-runs: 0` nothing could run", "use 1 or more");
        }
        for tag in work.tag.iter().chain(work.reads.iter().flatten()) {
            if tag.is_empty()
                || tag.len() > 64
                || !tag.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            {
                self.add(
                    tag,
                    format!("`{tag}` is not a tag"),
                    "use up to 64 letters, digits, `_` and `-`",
                );
            }
        }
        work.routes().for_each(|route| self.route(line, route));
        self.job_keys(&work.instructions, &work.env, &work.secrets);
    }

    fn route(&mut self, line: &Line, route: &Routing) {
        let Some(from) = self.factory.stations().find(|station| std::ptr::eq(station.line, line))
        else {
            return;
        };
        for (_, target, span) in route.branches() {
            if let Target::Column(column) = target
                && from.find(column).is_none()
            {
                let known = line.columns().map(|name| name.as_str()).chain(Target::WORDS);
                self.found.push(Problem::unknown(span, "column", column, known));
            }
        }
    }

    fn job_keys(
        &mut self,
        instructions: &Option<Name>,
        env: &Option<Located<BTreeMap<String, String>>>,
        secrets: &Option<Vec<Name>>,
    ) {
        if let Some(file) = instructions
            && (file.contains('\n') || file.split('/').any(|part| matches!(part, "" | "..")))
        {
            self.add(
                file,
                "`instructions` names a file inside .github/beltline/",
                "put the text in a file there, such as build.md",
            );
        }
        if let Some(env) = env {
            env.keys().for_each(|name| self.variable(env, name));
        }
        secrets.iter().flatten().for_each(|name| self.variable(name, name));
    }

    fn variable<T>(&mut self, at: &Located<T>, name: &str) {
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if !starts_well || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            self.add(
                at,
                format!("`{name}` is not a variable's name"),
                "use letters, digits and `_`, and no digit first",
            );
        } else if ["GITHUB_", "BELTLINE_"]
            .iter()
            .any(|prefix| name.to_uppercase().starts_with(prefix))
        {
            let help =
                "choose another name: a worker never gets GitHub's token or the App's settings";
            self.add(at, format!("`{name}` is reserved"), help);
        }
    }

    fn step(&mut self, step: &Step) {
        match step.worker() {
            None if step.work.agent.is_none() && step.station.work.agent.is_none() => {
                self.add(step.work, "the step has no worker", "add one, such as `agent` or `run`");
            }
            Some(worker)
                if worker.is_job()
                    && !(SignedDuration::from_secs(1)..=LONGEST_JOB)
                        .contains(&step.job_timeout()) =>
            {
                self.add(
                    step.work,
                    "a job's `timeout` is between 1s and 119h",
                    "GitHub stops any job after five days",
                );
            }
            _ => {}
        }
    }
}
