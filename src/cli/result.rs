//! `beltline result check`: lets a worker test its own result before it ends.

use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  beltline result check result.json")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Say whether the runner would take a result
    Check {
        /// The result, as JSON
        #[arg(env = "BELTLINE_RESULT")]
        file: PathBuf,
        /// The fields that the station permits, as the runner describes them; default: any station's
        #[arg(long, env = "BELTLINE_SCHEMA", value_name = "FILE")]
        schema: Option<PathBuf>,
    },
}

pub fn run(Args { verb: Verb::Check { file, schema } }: Args) -> anyhow::Result<()> {
    crate::runner::check_result(&file, schema.as_deref())?;
    println!("The result is valid.");
    Ok(())
}
