//! `beltline sync`: brings columns and workflows up to date with the factory file, or only says what differs.

use anyhow::{Context, ensure};
use serde_json::json;

use super::connection::Host;
use super::login::{self, Login};
use crate::config::FILE;
use crate::init::boards::{self, Boards};
use crate::init::checkout::Checkout;
use crate::init::columns;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline sync                  After a change to the factory file, or an upgrade
  beltline sync --check --json   Change nothing, and exit with 1 on a difference")]
pub struct Args {
    /// Only report, and exit with 1 if anything differs
    #[arg(long)]
    check: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Where the Beltline action comes from [default: this release, or where it comes from now]
    #[arg(long, value_name = "OWNER/REPO@REF")]
    source: Option<String>,
    /// The repository [default: the `origin` remote]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    #[command(flatten)]
    host: Host,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let checkout = Checkout(login::checkout()?);
    let factory = checkout
        .factory()?
        .with_context(|| format!("there is no {FILE}; `beltline init` writes one"))?;
    let source = checkout.source(args.source.as_deref())?;
    let login = Login::open(&args.host, args.repo.as_deref()).await?;
    login.require(if args.check { &["project", "read:project"] } else { &["project"] })?;
    let boards = Boards { client: &login.client, repository: &login.repository, factory: &factory };

    let mut differences = Vec::new();
    for name in boards::projects(&factory) {
        if args.check {
            let changes = columns::compare(&factory, name, &boards.read(name).await?)?;
            differences.extend(changes.into_iter().flat_map(|change| change.differences));
        } else {
            differences.extend(boards.update_columns(name, false).await?);
        }
    }
    let workflows = checkout.compare(&factory, &source)?;
    differences.extend(workflows.differences);
    let writes = if args.check { &[][..] } else { &workflows.writes };
    for (path, text) in writes {
        checkout.write(path, text.as_bytes())?;
    }

    let left = differences.iter().filter(|it| args.check || it.by_hand).count();
    let mut lines = Vec::new();
    if args.json {
        lines.push(json!({ "in_sync": left == 0, "differences": differences }).to_string());
    } else {
        let state = |by_hand| if args.check || by_hand { "to do" } else { "done " };
        lines.extend(differences.iter().map(|it| format!("{}  {it}", state(it.by_hand))));
        lines
            .extend(differences.is_empty().then(|| "Columns and workflows are up to date.".into()));
        lines.extend(
            writes.first().map(|_| {
                "Commit the workflows, and push them together with the factory file.".into()
            }),
        );
    }
    super::print(&super::printable(&(lines.join("\n") + "\n")))?;
    let remedy =
        if args.check { "run `beltline sync`" } else { "make the changes marked `by hand`" };
    ensure!(left == 0, "columns or workflows are not up to date; {remedy}");
    Ok(())
}
