//! The demo's source: the small repository in `sample/`, a template's factory, and a few cards.

use anyhow::Context;
use include_dir::{Dir, File, include_dir};
use serde_json::{Value, json};

use super::{Source, boards};
use crate::config::{FILE, Factory, Station};
use crate::sandbox::world::{ADMIN, RepoId, TreeChange, WRITER, World};
use crate::templates;

pub(super) const NAME: &str = "words";
static SAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/rehearsal/sample");
/// The scripted worker, and under `cards/` its patches, each headed by its card's title and text.
const SCRIPTED: &str = ".github/beltline/scripted";

/// Who plays the template's agents.
#[derive(Clone, Copy)]
pub enum Worker {
    /// Pauses for this many seconds between steps.
    Scripted {
        pause: u32,
    },
    Claude {
        isolate: bool,
    },
}

pub struct Sample {
    files: Vec<TreeChange>,
    factory: Factory,
    worker: Worker,
}

impl Sample {
    pub fn new(template: &str, worker: Worker) -> anyhow::Result<Self> {
        let mut files = templates::files(template).with_context(|| {
            format!("there is no template called `{template}`; leave out --template for `starter`")
        })?;
        let (_, content) = files
            .iter_mut()
            .find(|(path, _)| path == FILE)
            .context("the template has no factory file")?;
        let text = with_worker(std::str::from_utf8(content)?, worker)?;
        let factory = Factory::parse(&text)?;
        *content = text.into();

        // A model would find the scripted worker's answers.
        let own = project(matches!(worker, Worker::Scripted { .. })).into_iter();
        let template = files.into_iter().map(|(path, content)| TreeChange::file(&path, content));
        Ok(Self { files: own.chain(template).collect(), factory, worker })
    }
}

impl Source for Sample {
    fn factory(&self) -> &Factory {
        &self.factory
    }

    fn name(&self) -> &str {
        NAME
    }

    fn note(&self) -> String {
        let column = first_working(&self.factory).map_or("the next column", Station::column);
        let worker = match self.worker {
            Worker::Scripted { .. } => {
                "The worker is scripted, not a model, but it really edits and tests a small repository."
            }
            Worker::Claude { .. } => {
                "Claude Code does the work on this machine, at your account's cost."
            }
        };
        format!("**Drag a card to {column}**, then click it to follow the job. {worker}")
    }

    fn fill(&self, world: &mut World, repo: RepoId) -> anyhow::Result<()> {
        let branch = world.repos[&repo].default_branch.clone();
        world.commit_files(ADMIN, repo, &branch, "Start the sample repository", &self.files)?;

        let (_, line) = *boards::lines(&self.factory).first().context("the factory has no line")?;
        let (project, field) = boards::board(world, line).context("the line has no board")?;
        let (field, first) = (field.id, field.options.first().map(|option| option.id.clone()));
        for (title, body) in cards() {
            let issue = world.create_issue(WRITER, repo, title, &body)?;
            let card = world.add_item(WRITER, project, issue)?;
            world.set_field(WRITER, card, field, first.as_deref())?;
        }
        Ok(())
    }
}

/// The sample's own files, with or without the scripted worker's.
pub(super) fn project(scripted: bool) -> Vec<TreeChange> {
    let own =
        files_in(&SAMPLE).into_iter().filter(|file| scripted || !file.path().starts_with(SCRIPTED));
    own.map(|file| TreeChange::file(&file.path().to_string_lossy(), file.contents())).collect()
}

/// Where a person drags a new card to start it.
pub(super) fn first_working(factory: &Factory) -> Option<Station<'_>> {
    let (first, _) = *boards::lines(factory).first()?;
    factory.stations().find(|station| station.line_name == first && station.is_active())
}

fn cards() -> impl Iterator<Item = (&'static str, String)> {
    let folder = format!("{SCRIPTED}/cards");
    let patches =
        files_in(&SAMPLE).into_iter().filter(move |file| file.path().starts_with(&folder));
    patches.filter_map(|patch| {
        let (title, body) = patch.contents_utf8()?.split_once("\n---\n")?.0.split_once("\n\n")?;
        Some((title, body.replace('\n', " ")))
    })
}

fn files_in(folder: &Dir<'static>) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files_in)).collect()
}

/// The factory file with every agent played by `worker`. Their instructions stay.
fn with_worker(text: &str, worker: Worker) -> anyhow::Result<String> {
    let mut factory: Value = serde_saphyr::from_str(text)?;
    let agents = factory.get_mut("agents").and_then(Value::as_object_mut);
    for agent in agents.into_iter().flat_map(|agents| agents.values_mut()) {
        let mut played = match worker {
            Worker::Claude { isolate } if agent["cli"] == "claude" => {
                agent["isolate"] = isolate.into();
                continue;
            }
            Worker::Claude { isolate } => json!({ "cli": "claude", "isolate": isolate }),
            Worker::Scripted { pause } => {
                // The script is the demo's own, and the demo must run without bubblewrap.
                let command = format!("sh {SCRIPTED}/worker.sh {pause}");
                json!({ "cli": "custom", "command": command, "isolate": false })
            }
        };
        if let Some(instructions) = agent.get("instructions") {
            played["instructions"] = instructions.clone();
        }
        *agent = played;
    }
    Ok(serde_saphyr::to_string(&factory)?)
}
