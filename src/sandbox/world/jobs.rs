//! What a running attempt leaves behind: jobs with their logs and summaries, and artifacts.

use std::io::{Cursor, Write};

use bytes::Bytes;
use jiff::Timestamp;
use zip::write::SimpleFileOptions;

use super::{
    ArtifactId, CheckReport, Conclusion, Error, JobId, Reporter, Result, RunId, World, find_mut,
};

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub run: RunId,
    pub attempt: u32,
    pub name: String,
    /// Each line starts with its time and a space, as GitHub's do.
    pub log: String,
    /// What the steps wrote to `GITHUB_STEP_SUMMARY`.
    pub summary: String,
    pub conclusion: Option<Conclusion>,
    pub started_at: Timestamp,
    pub completed_at: Option<Timestamp>,
}

impl Job {
    /// The log's lines without their times.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.log.lines().map(|line| line.split_once(' ').map_or(line, |(_, text)| text))
    }
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub id: ArtifactId,
    pub run: RunId,
    pub name: String,
    pub zip: Bytes,
    pub created_at: Timestamp,
}

impl World {
    pub fn start_job(&mut self, run: RunId, name: &str) -> Result<JobId> {
        self.running(run)?;
        self.add_job(run, name, None)
    }

    /// A job whose `if` does not hold. It needs no runner, so its run may still be queued.
    pub fn skip_job(&mut self, run: RunId, name: &str) -> Result<JobId> {
        self.add_job(run, name, Some(Conclusion::Skipped))
    }

    /// Every job is a check run on its run's head commit.
    fn add_job(&mut self, run: RunId, name: &str, conclusion: Option<Conclusion>) -> Result<JobId> {
        let attempt = self.touch_attempt(run)?.number;
        let (id, started_at) = (self.new_id(), self.now());
        let found = &self.runs[&run];
        let (repo, commit) = (found.repo, found.sha);
        let details_url = Some(format!("{}/job/{id}", self.run_url(found)));
        let report = CheckReport { details_url, ..CheckReport::of(name, conclusion) };
        let (name, log, summary) = (name.into(), String::new(), String::new());
        let job = Job {
            id,
            run,
            attempt,
            name,
            log,
            summary,
            conclusion,
            started_at,
            completed_at: conclusion.map(|_| started_at),
        };
        self.state.jobs.insert(id, job);
        self.touch_attempt(run)?.jobs.push(id);
        self.register_check_run(id, Reporter::Actions(run), repo, commit, report);
        Ok(id)
    }

    /// Adds whole lines to a job's log.
    pub fn append_log(&mut self, job: JobId, text: &str) -> Result<()> {
        let now = self.clock.now();
        let log = &mut find_mut(&mut self.state.jobs, job)?.log;
        for line in text.strip_suffix('\n').unwrap_or(text).split('\n') {
            *log += &format!("{now:.7} {line}\n");
        }
        self.changed();
        Ok(())
    }

    pub fn append_summary(&mut self, job: JobId, markdown: &str) -> Result<()> {
        find_mut(&mut self.state.jobs, job)?.summary += markdown;
        self.changed();
        Ok(())
    }

    /// A job that has ended keeps its first conclusion.
    pub fn finish_job(&mut self, job: JobId, conclusion: Conclusion) -> Result<()> {
        let now = self.now();
        let job = find_mut(&mut self.state.jobs, job)?;
        if job.conclusion.is_some() {
            return Ok(());
        }
        (job.conclusion, job.completed_at) = (Some(conclusion), Some(now));
        let (id, report) =
            (job.id, CheckReport { conclusion: job.conclusion, ..CheckReport::default() });
        self.revise_check_run(id, report)
    }

    /// Zips `files`, each a path and its content, as an artifact of a running run.
    pub fn upload_artifact(
        &mut self,
        run: RunId,
        name: &str,
        files: &[(String, Vec<u8>)],
    ) -> Result<ArtifactId> {
        let zip = zipped(files).map_err(|error| Error::invalid(error.to_string()))?;
        self.upload_zip(run, name, zip.into())
    }

    /// Stores an artifact's bytes as they are.
    pub fn upload_zip(&mut self, run: RunId, name: &str, zip: Bytes) -> Result<ArtifactId> {
        self.running(run)?;
        if self.artifacts.values().any(|artifact| artifact.run == run && artifact.name == name) {
            return Err(Error::Conflict(
                "an artifact with this name already exists on the workflow run".into(),
            ));
        }
        let (id, created_at) = (self.new_id(), self.now());
        self.state.artifacts.insert(id, Artifact { id, run, name: name.into(), zip, created_at });
        self.changed();
        Ok(id)
    }
}

fn zipped(files: &[(String, Vec<u8>)]) -> zip::result::ZipResult<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        zip.start_file(
            path,
            SimpleFileOptions::default().last_modified_time(zip::DateTime::default()),
        )?;
        zip.write_all(content)?;
    }
    Ok(zip.finish()?.into_inner())
}
