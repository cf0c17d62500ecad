//! Workflow files and action manifests as GitHub reads them: unknown keys and bad expressions are errors.
//! A field that may hold an expression stays a JSON value until a run expands it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value, json};

use super::Occasion;
use super::expression::{self, Scope, text};

const MOST_INPUTS: usize = 25;
const MOST_INPUT_CHARACTERS: usize = 65_535;

pub type Table = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Workflow {
    name: Option<String>,
    run_name: Option<String>,
    on: Value,
    pub env: Table,
    pub defaults: Value,
    pub concurrency: Value,
    pub permissions: Value,
    cache_mode: IgnoredAny,
    pub jobs: BTreeMap<String, Job>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Job {
    pub name: Option<String>,
    #[serde(rename = "if")]
    pub condition: Value,
    needs: Value,
    pub runs_on: Value,
    pub concurrency: Value,
    pub permissions: Value,
    pub timeout_minutes: Value,
    pub continue_on_error: Value,
    pub env: Table,
    pub defaults: Value,
    pub outputs: Table,
    pub steps: Vec<Step>,
    pub uses: Option<String>,
    pub with: Table,
    pub secrets: Value,
    pub strategy: Value,
    pub services: Value,
    pub container: Value,
    environment: IgnoredAny,
    cache_mode: IgnoredAny,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Step {
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(rename = "if")]
    pub condition: Value,
    pub run: Option<Value>,
    pub shell: Option<String>,
    pub working_directory: Option<String>,
    pub uses: Option<String>,
    pub with: Table,
    pub env: Table,
    pub timeout_minutes: Value,
    pub continue_on_error: Value,
}

/// An `action.yml`.
#[derive(Debug, Deserialize)]
pub struct Action {
    #[serde(default)]
    pub inputs: BTreeMap<String, Input>,
    #[serde(default)]
    pub outputs: Table,
    pub runs: Runs,
}

#[derive(Debug, Deserialize)]
pub struct Runs {
    pub using: String,
    #[serde(default)]
    pub steps: Vec<Step>,
}

/// What `workflow_dispatch` or `workflow_call` declares.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Interface {
    pub inputs: BTreeMap<String, Input>,
    pub secrets: BTreeMap<String, Option<Input>>,
    pub outputs: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Input {
    pub required: bool,
    pub default: Value,
    #[serde(rename = "type")]
    kind: String,
    options: Vec<Value>,
}

impl Input {
    /// `given` as the declared type, if it is a value of that type.
    pub fn typed(&self, given: &str) -> Option<Value> {
        match self.kind.as_str() {
            "boolean" if given.is_empty() => Some(false.into()),
            "boolean" => given.parse().ok().map(Value::Bool),
            "number" if given.is_empty() => Some(0.into()),
            "number" => given.parse().ok().map(Value::Number),
            "choice"
                if !given.is_empty()
                    && !self.options.iter().any(|option| text(option) == given) =>
            {
                None
            }
            _ => Some(given.into()),
        }
    }
}

impl Workflow {
    pub fn parse(text: &str) -> Result<Self, String> {
        let workflow: Self = read(text)?;
        if workflow.on.is_null() || workflow.jobs.is_empty() {
            return Err("A workflow needs 'on' and at least one job".into());
        }
        workflow.interface("workflow_call")?;
        if workflow
            .interface("workflow_dispatch")?
            .is_some_and(|dispatch| dispatch.inputs.len() > MOST_INPUTS)
        {
            return Err(format!(
                "you may only define up to {MOST_INPUTS} `inputs` for a `workflow_dispatch` event"
            ));
        }
        for (id, job) in &workflow.jobs {
            job.check().map_err(|cause| format!("Job '{id}': {cause}"))?;
        }
        workflow.order()?;
        Ok(workflow)
    }

    /// The `name` key. GitHub shows the file's path for a workflow that has none.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The inputs of a dispatch with defaults filled in, or the message of GitHub's 422.
    pub fn check_inputs(
        &self,
        given: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>, String> {
        let declared = self.interface("workflow_dispatch")?;
        let declared = declared.ok_or("Workflow does not have 'workflow_dispatch' trigger")?.inputs;
        if given.len() > MOST_INPUTS {
            return Err(format!(
                "Invalid request.\n\nNo more than {MOST_INPUTS} properties are allowed; {} were supplied.",
                given.len()
            ));
        }
        if json!(given).to_string().chars().count() > MOST_INPUT_CHARACTERS {
            return Err("inputs are too large.".into());
        }
        let unexpected: Vec<_> =
            given.keys().filter(|name| !declared.contains_key(*name)).collect();
        if !unexpected.is_empty() {
            return Err(format!("Unexpected inputs provided: {unexpected:?}"));
        }
        let fill = |(name, input): (String, Input)| {
            let value = given.get(&name).filter(|value| !value.is_empty());
            let value = value.cloned().unwrap_or_else(|| text(&input.default));
            if input.required && value.is_empty() {
                return Err(format!("Required input '{name}' not provided"));
            }
            match input.typed(&value) {
                Some(_) => Ok((name, value)),
                None => Err(format!(
                    "Provided value '{value}' for input '{name}' not in the list of allowed values"
                )),
            }
        };
        declared.into_iter().map(fill).collect()
    }

    /// A dispatched run's title: `run-name`, or else the workflow's name.
    pub fn title(&self, inputs: &BTreeMap<String, String>) -> Result<String, String> {
        let github = json!({"event_name": "workflow_dispatch", "event": {"inputs": inputs}, "workflow": self.name});
        let named = self.run_name(github, self.typed_inputs(inputs)?)?;
        Ok(named.unwrap_or_else(|| self.name().unwrap_or_default().into()))
    }

    /// What `run-name` comes to in these contexts, unless that is nothing.
    pub fn run_name(&self, github: Value, inputs: Value) -> Result<Option<String>, String> {
        let scope = Scope::default().with("github", github).with("inputs", inputs);
        let name = scope.render(self.run_name.as_deref().unwrap_or_default())?;
        Ok(Some(name.trim().to_owned()).filter(|name| !name.is_empty()))
    }

    pub fn runs_on(&self, occasion: &Occasion) -> bool {
        occasion.starts(&self.on)
    }

    /// The `inputs` context of a dispatched run, in which booleans are booleans.
    pub fn typed_inputs(&self, inputs: &BTreeMap<String, String>) -> Result<Value, String> {
        let declared = self.interface("workflow_dispatch")?.unwrap_or_default().inputs;
        let typed = |(name, value): (&String, &String)| {
            let boolean = declared.get(name).filter(|input| input.kind == "boolean");
            (
                name.clone(),
                boolean
                    .and_then(|input| input.typed(value))
                    .unwrap_or_else(|| value.as_str().into()),
            )
        };
        Ok(inputs.iter().map(typed).collect::<Map<_, _>>().into())
    }

    /// What the trigger `event` declares, or `None` if the workflow lacks that trigger.
    pub fn interface(&self, event: &str) -> Result<Option<Interface>, String> {
        match self.on.get(event) {
            Some(declared) => Option::<Interface>::deserialize(declared)
                .map(|interface| Some(interface.unwrap_or_default()))
                .map_err(|error| format!("on.{event}: {error}")),
            None => Ok(names(&self.on).contains(&event).then(Interface::default)),
        }
    }

    /// The jobs, each after those that it needs.
    pub fn order(&self) -> Result<Vec<(&str, &Job)>, String> {
        let (mut order, mut placed) = (Vec::new(), BTreeSet::new());
        while let Some((stuck, _)) = self.jobs.iter().find(|(id, _)| !placed.contains(id.as_str()))
        {
            let ready = |(id, job): &(&String, &Job)| {
                !placed.contains(id.as_str())
                    && job.needs().iter().all(|need| placed.contains(need))
            };
            let next = self.jobs.iter().find(ready);
            let (id, job) = next
                .ok_or_else(|| format!("Job '{stuck}' depends on an unknown job or on a cycle"))?;
            placed.insert(id.as_str());
            order.push((id.as_str(), job));
        }
        Ok(order)
    }
}

impl Job {
    pub fn needs(&self) -> Vec<&str> {
        names(&self.needs)
    }

    fn check(&self) -> Result<(), String> {
        let plain =
            !self.runs_on.is_null() || !self.steps.is_empty() || !self.timeout_minutes.is_null();
        match self.uses {
            Some(_) if plain => {
                Err("a job with 'uses' cannot have 'runs-on', 'steps' or 'timeout-minutes'".into())
            }
            None if self.runs_on.is_null() || self.steps.is_empty() => {
                Err("'runs-on' and 'steps' are required".into())
            }
            _ => self.steps.iter().try_for_each(Step::check),
        }
    }
}

impl Step {
    fn check(&self) -> Result<(), String> {
        if self.run.is_some() == self.uses.is_some() {
            return Err("every step must define either a `uses` or a `run` key".into());
        }
        Ok(())
    }
}

impl Action {
    pub fn parse(text: &str) -> Result<Self, String> {
        let action: Self = read(text)?;
        action.runs.steps.iter().try_for_each(Step::check)?;
        if action.runs.steps.iter().any(|step| step.run.is_some() && step.shell.is_none()) {
            return Err("Required property is missing: shell".into());
        }
        Ok(action)
    }
}

/// One name, or a list of them.
pub fn names(value: &Value) -> Vec<&str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

fn read<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    // GitHub reads YAML 1.2, in which `on`, `yes` and `no` are words.
    let options = serde_saphyr::options! { strict_booleans: true };
    let document: Value =
        serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())?;
    expression::check(&document)?;
    T::deserialize(document).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEPLOY: &str = "
name: Deploy
run-name: ${{ inputs.dry && 'Rehearse' || 'Deploy' }} ${{ inputs.target }}
on:
  workflow_dispatch:
    inputs:
      target: { required: true, type: choice, options: [staging, live] }
      dry: { type: boolean, default: false }
jobs:
  deploy: { runs-on: ubuntu-latest, steps: [{ run: ./deploy }] }
";

    fn dispatch(inputs: &[(&str, &str)]) -> Result<String, String> {
        let workflow = Workflow::parse(DEPLOY)?;
        workflow.title(
            &workflow.check_inputs(&inputs.iter().map(|&(k, v)| (k.into(), v.into())).collect())?,
        )
    }

    #[test]
    fn a_title_sees_defaults_and_typed_inputs() {
        assert_eq!(dispatch(&[("target", "live")]).unwrap(), "Deploy live");
        assert_eq!(dispatch(&[("target", "live"), ("dry", "true")]).unwrap(), "Rehearse live");
    }

    #[test]
    fn a_dispatch_with_wrong_inputs_is_refused() {
        assert_eq!(dispatch(&[]).unwrap_err(), "Required input 'target' not provided");
        assert_eq!(
            dispatch(&[("other", "1")]).unwrap_err(),
            r#"Unexpected inputs provided: ["other"]"#
        );
        assert_eq!(
            dispatch(&[("target", &"x".repeat(65_536))]).unwrap_err(),
            "inputs are too large."
        );
        assert!(
            dispatch(&[("target", "moon")])
                .unwrap_err()
                .contains("not in the list of allowed values")
        );
    }

    #[test]
    fn a_file_that_github_would_refuse_is_refused() {
        for (good, bad) in [
            ("steps:", "step:"),
            ("inputs.dry", "input.dry"),
            ("runs-on:", "needs: deploy, runs-on:"),
        ] {
            assert!(Workflow::parse(&DEPLOY.replace(good, bad)).is_err(), "{bad}");
        }
    }
}
