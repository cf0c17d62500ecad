//! Runs a job's steps in order: scripts, composite actions, and stand-ins for the two actions
//! that a station cannot do without. Other actions live on GitHub, so they are skipped.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, future};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::attempt::Attempt;
use super::cancel::Cancel;
use super::expression::{Scope, text, truthy};
use super::files;
use super::machine::{Ending, Machine, Script, Variables, variables};
use super::workflow::{Action, Step};
use crate::sandbox::world::Conclusion;

/// How long `always()` steps may go on once their job is cancelled.
const AFTER_CANCEL: Duration = Duration::from_secs(300);
const DEEPEST_ACTION: usize = 10;

pub struct Steps<'a> {
    pub attempt: &'a Attempt,
    pub machine: &'a mut Machine,
    pub cancel: &'a Cancel,
    /// The folder of the embedded Beltline action.
    pub beltline: &'a Path,
}

/// What a list of steps gets from the job, or from the step that uses their action.
#[derive(Clone, Default)]
pub struct Frame {
    pub scope: Scope,
    /// `defaults.run`.
    pub defaults: Variables,
    env: Variables,
    deadline: Option<Instant>,
    /// Whether the step's `if` still holds in a cancelled job.
    outlives_cancel: bool,
    depth: usize,
}

impl Frame {
    pub fn of_job(scope: Scope, defaults: Variables) -> Self {
        Self { scope, defaults, ..Self::default() }
    }
}

impl Steps<'_> {
    /// Runs `steps`, and returns the scope that a further step would see.
    pub fn run<'a>(&'a mut self, steps: &'a [Step], mut frame: Frame) -> BoxFuture<'a, Scope> {
        Box::pin(async move {
            let mut done = Map::new();
            for step in steps {
                self.refresh(&mut frame, &done);
                let ending = self.step(step, frame.clone()).await;
                let ending = ending.unwrap_or_else(|error| {
                    Some(Ending { error: Some(error), ..Ending::default() })
                });
                let outcome = match &ending {
                    None => "skipped",
                    Some(Ending { error: None, .. }) => "success",
                    Some(Ending { error: Some(error), .. }) => {
                        self.machine.log.error(error);
                        if self.cancel.is_set() && !frame.outlives_cancel {
                            "cancelled"
                        } else {
                            "failure"
                        }
                    }
                };
                let tolerated =
                    frame.scope.expand(&step.continue_on_error).is_ok_and(|flag| truthy(&flag));
                let conclusion =
                    if outcome == "failure" && tolerated { "success" } else { outcome };
                frame.scope.failed |= conclusion == "failure";
                if let Some(id) = &step.id {
                    let outputs = ending.unwrap_or_default().outputs;
                    done.insert(
                        id.clone(),
                        json!({"outcome": outcome, "conclusion": conclusion, "outputs": outputs}),
                    );
                }
            }
            self.refresh(&mut frame, &done);
            frame.scope
        })
    }

    fn refresh(&self, frame: &mut Frame, done: &Map<String, Value>) {
        let scope = &mut frame.scope;
        scope.cancelled = self.cancel.is_set() && !frame.outlives_cancel;
        let env: Map<_, _> =
            self.machine.env.iter().chain(&frame.env).map(|(k, v)| (k.clone(), json!(v))).collect();
        scope.contexts.insert("env".into(), env.into());
        scope.contexts.insert("steps".into(), done.clone().into());
        if frame.depth == 0 {
            scope.contexts.insert("job".into(), json!({"status": conclusion(scope)}));
        }
    }

    /// `None` if the step was skipped.
    async fn step(&mut self, step: &Step, mut frame: Frame) -> Result<Option<Ending>, String> {
        // A step's `if` sees the step's own `env`, but a skipped step's bad `env` fails nothing.
        let env = frame.scope.strings(&step.env);
        frame.env.extend(env.clone().unwrap_or_default());
        if let Some(Value::Object(context)) = frame.scope.contexts.get_mut("env") {
            context.extend(frame.env.iter().map(|(name, value)| (name.clone(), json!(value))));
        }
        if !frame.scope.holds(&step.condition)? {
            return Ok(None);
        }
        env?;
        frame.outlives_cancel |=
            Scope { cancelled: true, ..frame.scope.clone() }.holds(&step.condition)?;
        let deadline =
            minutes(&frame.scope, &step.timeout_minutes)?.map(|limit| Instant::now() + limit);
        frame.deadline = frame.deadline.into_iter().chain(deadline).min();

        let script = text(&frame.scope.expand(step.run.as_ref().unwrap_or(&Value::Null))?);
        let title = match &step.name {
            Some(name) => frame.scope.render(name)?,
            None => format!(
                "Run {}",
                step.uses.as_deref().or(script.lines().next()).unwrap_or_default()
            ),
        };
        self.machine.log.say(&format!("##[group]{title}\n##[endgroup]"));
        if let Some(uses) = &step.uses {
            return self.action(uses, step, frame).await;
        }
        let setting = |own: &Option<String>, key| match own {
            Some(own) => frame.scope.render(own).map(Some),
            None => Ok(frame.defaults.get(key).cloned()),
        };
        let shell = setting(&step.shell, "shell")?;
        let directory = setting(&step.working_directory, "working-directory")?.unwrap_or_default();
        self.script(Script { text: script, shell, directory, env: Variables::new() }, &frame)
            .await
            .map(Some)
    }

    async fn script(&mut self, mut script: Script, frame: &Frame) -> Result<Ending, String> {
        script.env.extend(self.machine.env.clone().into_iter().chain(frame.env.clone()));
        script.env.extend(variables("GITHUB", &frame.scope.contexts["github"]));
        let event = self.machine.workspace().with_file_name("event.json");
        std::fs::write(&event, frame.scope.contexts["github"]["event"].to_string())
            .map_err(|error| error.to_string())?;
        script.env.insert("GITHUB_EVENT_PATH".into(), event.to_string_lossy().into());
        let cancelled = async {
            self.cancel.wait().await;
            sleep(if frame.outlives_cancel { AFTER_CANCEL } else { Duration::ZERO }).await;
        };
        let late = async {
            match frame.deadline {
                Some(deadline) => sleep_until(deadline).await,
                None => future::pending().await,
            }
        };
        let interrupt = async {
            tokio::select! {
                () = cancelled => "The operation was canceled.",
                () = late => "The step has timed out.",
            }
        };
        self.machine
            .run(script, interrupt)
            .await
            .map_err(|error| format!("The step could not run: {error}"))
    }

    async fn action(
        &mut self,
        uses: &str,
        step: &Step,
        frame: Frame,
    ) -> Result<Option<Ending>, String> {
        let with = || frame.scope.strings(&step.with);
        let address = uses.split('@').next().unwrap_or_default().to_lowercase();
        // A fork may have any name, so the action is also known by the input that it is given.
        let takes_order =
            step.with.get("order").is_some_and(|order| text(order).contains("inputs.order"));
        match address.as_str() {
            "actions/checkout" => self.checkout(with()?, &frame).await.map(Some),
            "actions/upload-artifact" => self.upload(&with()?).map(|()| Some(Ending::default())),
            _ if uses.starts_with("./") => {
                self.composite(self.machine.workspace().join(uses), step, frame).await
            }
            _ if address.ends_with("/beltline") || takes_order => {
                self.composite(self.beltline.into(), step, frame).await
            }
            _ => {
                self.machine.log.say(&format!(
                    "Skipped: the sandbox cannot fetch {uses}. This machine's tools are used."
                ));
                Ok(None)
            }
        }
    }

    async fn composite(
        &mut self,
        folder: PathBuf,
        step: &Step,
        mut frame: Frame,
    ) -> Result<Option<Ending>, String> {
        let manifest = ["action.yml", "action.yaml"]
            .iter()
            .find_map(|name| fs::read_to_string(folder.join(name)).ok());
        let manifest = manifest
            .ok_or_else(|| format!("Can't find 'action.yml' under '{}'.", folder.display()))?;
        let action =
            Action::parse(&manifest).map_err(|cause| format!("{}: {cause}", folder.display()))?;
        if action.runs.using != "composite" {
            self.machine.log.say(&format!(
                "Skipped: the sandbox runs composite actions, not {}.",
                action.runs.using
            ));
            return Ok(None);
        }
        if frame.depth == DEEPEST_ACTION {
            return Err(format!("Composite action depth exceeded max depth {DEEPEST_ACTION}"));
        }
        let defaults = action.inputs.into_iter().map(|(name, input)| (name, input.default));
        let inputs = frame.scope.strings(&defaults.chain(step.with.clone()).collect())?;
        frame.scope = frame.scope.with("inputs", json!(inputs)).with("secrets", Value::Null);
        frame.scope.contexts["github"]["action_path"] = folder.to_string_lossy().into();
        frame.scope.failed = false;
        frame.defaults.clear();
        frame.depth += 1;

        let scope = self.run(&action.runs.steps, frame).await;
        let outputs = action
            .outputs
            .into_iter()
            .map(|(name, output)| (name, output["value"].clone()))
            .collect();
        let error = (conclusion(&scope) != Conclusion::Success)
            .then(|| "The action did not succeed.".into());
        Ok(Some(Ending { error, outputs: scope.strings(&outputs)? }))
    }

    async fn checkout(&mut self, with: Variables, frame: &Frame) -> Result<Ending, String> {
        let token = with
            .get("token")
            .cloned()
            .unwrap_or_else(|| text(&frame.scope.contexts["github"]["token"]));
        let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        self.machine.log.mask(&credentials);
        let mut env = variables("INPUT", &json!(with));
        env.insert("AUTHORIZATION".into(), format!("Authorization: basic {credentials}"));
        let script = Script {
            text: include_str!("checkout.sh").into(),
            shell: None,
            directory: String::new(),
            env,
        };
        self.script(script, frame).await
    }

    fn upload(&self, with: &Variables) -> Result<(), String> {
        let input = |name, default| with.get(name).map_or(default, String::as_str);
        let workspace = self.machine.workspace();
        let patterns = with.get("path").ok_or("Input required and not supplied: path")?;
        let patterns = patterns.lines().map(str::trim).filter(|line| !line.is_empty());
        let found = files::matching(&workspace, patterns.clone().map(String::from))?;

        let roots = patterns.filter(|pattern| !pattern.starts_with('!'));
        let roots: Vec<_> =
            roots.map(|pattern| files::search_root(&workspace.join(pattern))).collect();
        let mut above = roots.iter().flat_map(|root| root.ancestors());
        let root = above
            .find(|folder| !folder.is_file() && roots.iter().all(|root| root.starts_with(folder)));

        let mut entries = Vec::new();
        for file in &found {
            let name = root
                .and_then(|root| file.strip_prefix(root).ok())
                .unwrap_or(file)
                .to_string_lossy();
            if input("include-hidden-files", "") == "true"
                || !name.split('/').any(|part| part.starts_with('.'))
            {
                entries.push((
                    name.to_string(),
                    fs::read(file).map_err(|error| format!("{name}: {error}"))?,
                ));
            }
        }
        let nothing = format!("No files were found with the provided path: {}.", input("path", ""));
        match input("if-no-files-found", "warn") {
            _ if !entries.is_empty() => self.attempt.upload(input("name", "artifact"), &entries)?,
            "error" => return Err(nothing),
            "warn" => self.machine.log.say(&format!("##[warning]{nothing}")),
            _ => self.machine.log.say(&nothing),
        }
        Ok(())
    }
}

pub fn conclusion(scope: &Scope) -> Conclusion {
    match scope {
        Scope { cancelled: true, .. } => Conclusion::Cancelled,
        Scope { failed: true, .. } => Conclusion::Failure,
        _ => Conclusion::Success,
    }
}

/// A `timeout-minutes` value, if there is one.
pub fn minutes(scope: &Scope, value: &Value) -> Result<Option<Duration>, String> {
    /// The five days that a self-hosted runner allows.
    const MOST: f64 = 7200.0;
    match scope.expand(value)? {
        Value::Null => Ok(None),
        given => match given.as_f64().filter(|minutes| *minutes > 0.0) {
            Some(minutes) => Ok(Some(Duration::from_secs_f64(minutes.min(MOST) * 60.0))),
            None => Err(format!("timeout-minutes must be a positive number, not {given}")),
        },
    }
}
