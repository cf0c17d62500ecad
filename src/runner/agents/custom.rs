//! `cli: custom`: any command that reads a brief and writes a result.

use super::{Adapter, Ending, Invocation, Start};
use crate::card::RunResult;
use crate::runner::failure::Failure;

pub struct Custom {
    pub command: String,
}

impl Adapter for Custom {
    fn invocation(&self, start: &Start) -> Result<Invocation, Failure> {
        let skills = start.folder.join("skills");
        let mut call = Invocation { reads_brief: true, ..Invocation::bash(&self.command) };
        if !start.order.skills.is_empty() {
            call.set("BELTLINE_SKILLS", &skills);
        }
        Ok(Invocation { skills: Some(skills), ..call })
    }

    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure> {
        ending.result()
    }
}
