//! A project's views, built-in workflows and linked repositories, and the mutations that make and shape it.

use super::View;
use super::connection::{connection, in_order};
use super::failure::{Failure, Lookup};
use super::mutation::Input;
use super::value::{Answer, Field, Value};
use crate::sandbox::world::{
    AccountId, BuiltInId, FieldId, Level, OptionInput, Project, ProjectId, Scope, World,
};

impl<'w> View<'w> {
    pub(super) fn layout(self, project: &'w Project, field: Field<'_>) -> Answer<'w> {
        match field.name {
            "views" => connection(field, in_order(project.views.iter()), |&view| {
                Value::declared(move |field| match field.name {
                    "id" => Ok(view.id.node_id().into()),
                    "name" => Ok((&view.name).into()),
                    "layout" => Ok((&view.layout).into()),
                    _ => field.unknown(),
                })
            }),
            "workflows" => connection(field, in_order(project.workflows.iter()), |&workflow| {
                Value::declared(move |field| match field.name {
                    "id" => Ok(workflow.id.node_id().into()),
                    "name" => Ok(workflow.name.into()),
                    "enabled" => Ok(true.into()),
                    _ => field.unknown(),
                })
            }),
            _ => {
                let seen = project.repos.iter().filter_map(|id| {
                    self.world.allow(self.caller, *id, Scope::Metadata, Level::Read).ok()
                });
                connection(field, in_order(seen), move |repo| self.repo(repo))
            }
        }
    }
}

/// Returns the project that was made or changed.
pub(super) fn apply(world: &mut World, ask: Input<'_>) -> Result<ProjectId, Failure> {
    let Input { caller, input } = ask;
    let options: Vec<_> = input
        .inputs("singleSelectOptions")
        .map(|it| OptionInput {
            id: it.text("id"),
            name: it.required("name"),
            color: it.required("color"),
            description: it.required("description"),
        })
        .collect();
    Ok(match input.name {
        "createProjectV2" => {
            let node = input.required("ownerId");
            let owner = AccountId::from_node_id(node).filter(|id| world.accounts.contains_key(id));
            let repo = input.argument("repositoryId").map(|_| ask.repo(world)).transpose()?;
            world.create_project(caller, owner.or_no_node(node)?, input.required("title"), repo)?
        }
        "createProjectV2Field" => {
            if options.is_empty() {
                return Err(Failure::unprocessable(
                    "At least one singleSelectOption is required for data_type SINGLE_SELECT",
                ));
            }
            let (project, names) =
                (ask.project(world)?, Vec::from_iter(options.iter().map(|it| it.name)));
            let field = world.add_field(caller, project, input.required("name"), &names)?;
            world.set_options(caller, field, &options)?
        }
        "updateProjectV2Field" => {
            let node = input.required("fieldId");
            world.set_options(caller, FieldId::from_node_id(node).or_no_node(node)?, &options)?
        }
        "createProjectV2View" => {
            let project = ask.project(world)?;
            world.add_view(caller, project, input.required("name"), input.required("layout"))?;
            project
        }
        "linkProjectV2ToRepository" => {
            let (project, repo) = (ask.project(world)?, ask.repo(world)?);
            world.link_project(caller, project, repo)?;
            project
        }
        "deleteProjectV2Workflow" => {
            let node = input.required("workflowId");
            world
                .delete_project_workflow(caller, BuiltInId::from_node_id(node).or_no_node(node)?)?
        }
        _ => input.unknown()?,
    })
}
