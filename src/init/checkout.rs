//! The person's checkout. A file is written whole or not at all, so an interruption leaves no half of one.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Context;

use super::serverless;
use super::workflows::Comparison;
use crate::config::{FILE, FOLDER, Factory};
use crate::templates::{CALLER_PATH, STATION_PATH};

pub struct Checkout(pub PathBuf);

impl Checkout {
    pub fn read(&self, path: &str) -> anyhow::Result<Option<String>> {
        match fs::read_to_string(self.0.join(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some).with_context(|| format!("cannot read {path} as UTF-8 text")),
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.join(path).symlink_metadata().is_ok()
    }

    pub fn factory(&self) -> anyhow::Result<Option<Factory>> {
        let parse = |text: String| {
            Factory::parse_with_files(&text, |name| self.0.join(FOLDER).join(name).is_file())
        };
        Ok(self.read(FILE)?.map(parse).transpose()?)
    }

    /// The action's address: `given`, or what [`super::source::choose`] finds.
    pub fn source(&self, given: Option<&str>) -> anyhow::Result<String> {
        super::source::choose(given, self.read(STATION_PATH)?.as_deref())
    }

    pub fn compare(&self, factory: &Factory, source: &str) -> anyhow::Result<Comparison> {
        let (caller, station) = (self.read(CALLER_PATH)?, self.read(STATION_PATH)?);
        let mut found =
            super::workflows::compare(factory, source, caller.as_deref(), station.as_deref());
        if let Some(tick) = self.read(serverless::PATH)? {
            let fresh = serverless::repinned(&tick, source);
            if fresh != tick {
                found.write(serverless::PATH, fresh, format!("use {source}"));
            }
        }
        Ok(found)
    }

    pub fn write(&self, path: &str, content: &[u8]) -> anyhow::Result<()> {
        let write = || -> std::io::Result<()> {
            let target = self.0.join(path);
            let folder = target.parent().unwrap_or(&self.0);
            fs::create_dir_all(folder)?;
            let mut file =
                tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            file.write_all(content)?;
            file.persist(&target)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {path}"))
    }
}
