//! `beltline completions`: a script that lets a shell complete commands and flags.

use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(beltline completions bash)
  beltline completions fish > ~/.config/fish/completions/beltline.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "beltline", &mut script);
    super::print(&String::from_utf8(script)?)
}
