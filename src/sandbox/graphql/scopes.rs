//! GitHub holds a classic token's scopes against a whole document before any of it runs.

use apollo_compiler::ExecutableDocument;
use apollo_compiler::executable::Operation;

use super::failure::Failure;
use crate::sandbox::world::{Caller, Level, World};

pub(super) fn check(
    world: &World,
    caller: Caller,
    document: &ExecutableDocument,
    operation: &Operation,
) -> Result<(), Failure> {
    let Some(granted) = world.classic_scopes(caller) else { return Ok(()) };
    let (level, scope) = match operation.is_mutation() {
        true => (Level::Write, "project"),
        false => (Level::Read, "read:project"),
    };
    let mut fields = operation.all_fields(document);
    match fields.find(|field| field.ty().inner_named_type().contains("ProjectV2")) {
        Some(field) if world.project_scope(caller) < Some(level) => Err(Failure::new(
            "INSUFFICIENT_SCOPES",
            format!(
                "Your token has not been granted the required scopes to execute this query. The '{}' field requires \
                 one of the following scopes: ['{scope}'], but your token has only been granted the: ['{}'] scopes.",
                field.name,
                granted.join("', '")
            ),
        )),
        _ => Ok(()),
    }
}
