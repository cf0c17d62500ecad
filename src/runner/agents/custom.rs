//! `cli: custom`: any command that reads a brief and writes a result. Agents exit with 0 whatever
//! they achieved, so the exit status is never the verdict.

use super::{Adapter, Ending, Invocation};
use crate::card::RunResult;
use crate::runner::failure::Failure;

pub struct Custom {
    pub command: String,
}

impl Adapter for Custom {
    fn reporting(&self) -> &'static str {
        "When you are done, write a JSON object with these fields to the file named by `$BELTLINE_RESULT`:"
    }

    fn invocation(&self) -> Invocation {
        Invocation { reads_brief: true, ..Invocation::bash(&self.command) }
    }

    fn conclude(&mut self, Ending { status, written, .. }: Ending) -> Result<RunResult, Failure> {
        written?.ok_or_else(|| {
            Failure::new(
                None,
                format!("The agent ended ({status}) with no result in `$BELTLINE_RESULT`."),
            )
        })
    }
}
