//! Attachments: the folder in which a worker and its MCP servers leave proof of work, and what is
//! taken from it. A file that cannot be taken is named in the report and never costs the result.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use walkdir::WalkDir;

use super::job::Job;
use super::secrets::Secrets;
use crate::card::{Attachment, Order, RunResult, fenced};
use crate::config::McpServer;

/// From the job's directory.
const FOLDER: &str = "worker/attach";
/// Files and folders that are looked at.
const MAX_ENTRIES: usize = 10_000;
/// Of the files left out, those that the report names.
const MAX_NAMED: usize = 20;
/// Room in the result for the list of files left out, and for each attachment's name.
const SPARE_BYTES: usize = 1 << 20;

/// Makes the folder and writes its path into the order. MCP servers get it even without `attach`,
/// so that what they save stays out of the repository.
pub fn offer(job: &Job, order: &mut Order, secrets: &Secrets) -> Result<()> {
    let folder = job.directory.join(FOLDER);
    fs::create_dir_all(&folder).context("cannot make the folder for attachments")?;
    let folder = folder.to_str().context("the runner's temporary folder has no UTF-8 name")?;
    if order.attach {
        order.env.insert(McpServer::FOLDER.into(), folder.into());
    }
    for server in order.mcp.values_mut() {
        *server = server
            .placed(folder, &order.env, |name| secrets.variables().any(|(set, _)| set == name));
    }
    Ok(())
}

/// Adds the folder's files to a result that is otherwise complete, once the worker has ended.
pub fn collect(job: &Job, order: &Order, secrets: &Secrets, result: &mut RunResult) {
    if !order.attach {
        return;
    }
    let left_out =
        take_all(job, secrets, result).unwrap_or_else(|error| vec![format!("{error:#}")]);
    if !left_out.is_empty() {
        let (named, rest) = left_out.split_at(left_out.len().min(MAX_NAMED));
        let more =
            if rest.is_empty() { String::new() } else { format!("\nand {} more", rest.len()) };
        let list = fenced(&secrets.blank(&(named.join("\n") + &more)));
        result.report += &format!("\n\nNot attached:\n\n{list}");
    }
}

/// Gives a line for each file that was left out.
fn take_all(job: &Job, secrets: &Secrets, result: &mut RunResult) -> Result<Vec<String>> {
    let folder = job.directory.join(FOLDER);
    let real = fs::canonicalize(&folder).context("the folder is gone")?;
    ensure!(real == fs::canonicalize(&job.directory)?.join(FOLDER), "the folder became a link");

    let (mut paths, mut left_out) = (Vec::new(), Vec::new());
    for (index, entry) in WalkDir::new(&folder).min_depth(1).into_iter().enumerate() {
        match entry {
            _ if index == MAX_ENTRIES => {
                left_out.push("all but the first 10,000 entries of the folder".to_owned());
                break;
            }
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => paths.push(entry.path().strip_prefix(&folder)?.to_owned()),
            Err(error) => left_out.push(error.to_string()),
        }
    }
    // Tools keep their logs in hidden folders, and Playwright its unnamed screenshots too.
    let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| !is_hidden(path) || is_image(path));
    if paths.is_empty() {
        return Ok(left_out);
    }
    // If not all fit, those that the report shows come first. A file at the top keeps its name.
    paths.sort_by_cached_key(|path: &PathBuf| {
        let shown = result.report.contains(&format!("{})", path.display()));
        (!shown, path.iter().count(), path.clone())
    });

    let used = serde_json::to_vec(result)?.len() + SPARE_BYTES;
    let mut room = RunResult::MAX_BYTES.saturating_sub(used);
    let mut renamed = Vec::new();
    for path in paths {
        let shown = path.to_string_lossy().into_owned();
        match content(&folder.join(&path), secrets, result.attachments.len(), room) {
            Ok(base64) => {
                room -= base64.len();
                let wanted = path.file_name().unwrap_or_default().to_string_lossy();
                let name = free_name(&secrets.blank(&wanted), &result.attachments);
                renamed.push((shown, name.clone()));
                result.attachments.push(Attachment { name, base64 });
            }
            Err(why) => left_out.push(format!("{shown}: {why}")),
        }
    }
    result.report = relinked(&result.report, &folder, &renamed);
    Ok(left_out)
}

/// A file in base64, with any secret in its text blanked.
fn content(file: &Path, secrets: &Secrets, taken: usize, room: usize) -> Result<String> {
    let facts = fs::symlink_metadata(file)?;
    ensure!(facts.is_file(), "it is a link, or not a regular file");
    ensure!(facts.len() <= Attachment::MAX_BYTES as u64, "it is larger than 10 MiB");
    ensure!(taken < Attachment::MAX_COUNT, "a result has at most 20 attachments");
    let bytes = match String::from_utf8(fs::read(file)?) {
        Ok(text) if secrets.found_in(text.as_bytes()).is_some() => {
            secrets.blank(&text).into_bytes()
        }
        Ok(text) => text.into_bytes(),
        Err(binary) => binary.into_bytes(),
    };
    ensure!(secrets.found_in(&bytes).is_none(), "it contains a secret");
    ensure!(bytes.len() <= Attachment::MAX_BYTES, "it is larger than 10 MiB");
    let base64 = STANDARD.encode(bytes);
    ensure!(base64.len() <= room, "the result would be larger than 48 MiB");
    Ok(base64)
}

fn is_image(path: &Path) -> bool {
    Attachment { name: path.to_string_lossy().into(), base64: String::new() }.is_image()
}

/// The nearest name that is safe and not taken, in any letter case.
fn free_name(wanted: &str, taken: &[Attachment]) -> String {
    let safe = |text: &str, most| -> String {
        let parts = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
        let joined = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("-");
        joined.trim_matches(['.', '_', '-']).chars().take(most).collect()
    };
    let (stem, ending) = wanted.rsplit_once('.').unwrap_or((wanted, ""));
    let (stem, ending) = (safe(stem, 80), safe(ending, 12));
    let stem = if stem.is_empty() { "file" } else { &stem };
    let ending = if ending.is_empty() { ending } else { format!(".{ending}") };
    let (mut name, mut number) = (format!("{stem}{ending}"), 1);
    while taken.iter().any(|file| file.name.eq_ignore_ascii_case(&name)) {
        number += 1;
        name = format!("{stem}-{number}{ending}");
    }
    name
}

/// Points each link to a file, however it spells the path, at the file's name in the result.
fn relinked(report: &str, folder: &Path, renamed: &[(String, String)]) -> String {
    let whole = format!("{}/", folder.display());
    let relink = |link: &str| {
        let link = link.strip_prefix('<').unwrap_or(link);
        let starts = [whole.as_str(), "$BELTLINE_ATTACH/", "./"];
        let link = starts.iter().find_map(|start| link.strip_prefix(start)).unwrap_or(link);
        renamed.iter().find_map(|(path, name)| {
            let rest = link.strip_prefix(path).or(link.strip_prefix(&path.replace(' ', "%20")))?;
            let rest = rest.strip_prefix('>').unwrap_or(rest);
            (rest.starts_with(')') || rest.starts_with(" \"")).then(|| format!("{name}{rest}"))
        })
    };
    let mut parts = report.split("](");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, link| text + "](" + relink(link).as_deref().unwrap_or(link))
}
