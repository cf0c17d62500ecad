//! Compares a project's columns with the factory's. Columns are added and described, but never renamed,
//! recoloured, reordered or removed.

use anyhow::ensure;

use super::Difference;
use crate::config::{Factory, ProjectRef, Station, same_name};
use crate::github::{Choice, Project};

const MOST_OPTIONS: usize = 50;
/// Opens a description that was made from a station's steps, and so may be made again.
const MADE: &str = "Beltline: ";

/// A field whose options must change.
pub struct FieldChange {
    /// `None` if the project lacks the field.
    pub id: Option<String>,
    pub name: String,
    /// All of them, the present ones with their ids.
    pub options: Vec<Choice>,
    pub differences: Vec<Difference>,
}

/// The stations on a project, as the file orders them.
pub fn stations<'a>(factory: &'a Factory, project: &ProjectRef) -> Vec<Station<'a>> {
    let mut stations: Vec<_> =
        factory.stations().filter(|it| *it.line.project == *project).collect();
    stations.sort_by_key(|station| station.line.project.span.start);
    stations
}

/// The fields that hold a project's columns.
pub fn fields<'a>(factory: &'a Factory, project: &ProjectRef) -> Vec<&'a str> {
    let mut fields: Vec<&str> = Vec::new();
    for station in stations(factory, project) {
        if !fields.iter().any(|known| same_name(known, station.line.field())) {
            fields.push(station.line.field());
        }
    }
    fields
}

pub fn compare(
    factory: &Factory,
    name: &ProjectRef,
    project: &Project,
) -> anyhow::Result<Vec<FieldChange>> {
    let mut changes = Vec::new();
    for field in fields(factory, name) {
        let present = project.fields.iter().find(|it| same_name(&it.name, field));
        let mut options = present.map(|it| it.options.clone()).unwrap_or_default();
        let mut stations = stations(factory, name);
        stations.retain(|station| same_name(station.line.field(), field));
        let mut differences = Vec::new();
        if present.is_none() {
            differences.push(Difference::new(name, format!("add the field \"{field}\"")));
        }
        for (index, station) in stations.iter().enumerate() {
            let column = station.column();
            let is_here = |other: &&Station| same_name(other.column(), column);
            if stations[..index].iter().any(|other| is_here(&other)) {
                continue;
            }
            // Where lines share a column, one that describes it speaks for all.
            let own = stations.iter().filter(is_here).find_map(|it| it.work.description.as_deref());
            let description = own
                .map_or_else(|| format!("{MADE}{}", station.caption()), |it| it.trim().to_owned());
            let place = |station: &Station| {
                options.iter().position(|it| same_name(&it.name, station.column()))
            };
            match place(station) {
                Some(at) => {
                    let present = &mut options[at].description;
                    let is_ours = own.is_some() || present.is_empty() || present.starts_with(MADE);
                    if is_ours && *present != description {
                        differences.push(Difference::new(
                            name,
                            format!("describe \"{column}\" as \"{description}\""),
                        ));
                        *present = description;
                    }
                }
                None => {
                    let in_line = |other: &&Station| other.line_name == station.line_name;
                    let after = stations[..index].iter().rfind(in_line).and_then(place);
                    let before = stations[index..].iter().filter(in_line).find_map(place);
                    let at = after.map(|at| at + 1).or(before).unwrap_or(options.len());
                    let color = color(*station).into();
                    options
                        .insert(at, Choice { id: None, name: column.into(), color, description });
                    differences.push(Difference::new(name, format!("add the column \"{column}\"")));
                }
            }
        }
        ensure!(
            options.len() <= MOST_OPTIONS,
            "\"{field}\" on {name} would have {} columns, and GitHub allows {MOST_OPTIONS}; remove some, or use another field",
            options.len()
        );
        if !differences.is_empty() {
            changes.push(FieldChange {
                id: present.map(|it| it.id.clone()),
                name: field.into(),
                options,
                differences,
            });
        }
    }
    Ok(changes)
}

fn color(station: Station<'_>) -> &'static str {
    match station.steps().iter().map(|step| step.agent().is_some()).max() {
        Some(true) => "YELLOW",
        Some(false) => "BLUE",
        None if station.closes().is_some() => "PURPLE",
        None => "GRAY",
    }
}
