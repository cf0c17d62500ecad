//! The folder that holds one App's settings and key, which only its owner can read.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, anyhow};
use tempfile::NamedTempFile;

pub struct Home {
    folder: PathBuf,
}

impl Home {
    /// `BELTLINE_HOME`, else `beltline` in the user's config folder.
    pub fn find() -> Option<Self> {
        let named = env::var_os("BELTLINE_HOME").filter(|folder| !folder.is_empty());
        let folder =
            named.map(PathBuf::from).or_else(|| Some(dirs::config_dir()?.join("beltline")));
        folder.map(|folder| Self { folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn key_file(&self) -> PathBuf {
        self.folder.join("app.pem")
    }

    pub fn settings_file(&self) -> PathBuf {
        self.folder.join("settings.env")
    }

    /// The saved settings, by their variables' names.
    pub fn settings(&self) -> anyhow::Result<BTreeMap<String, String>> {
        let text = self.text()?;
        // The library's error would print the line, which may hold a secret.
        let unreadable = |_| {
            let file = self.settings_file();
            anyhow!("{} has a line that is not NAME=value; correct or remove it", file.display())
        };
        dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(unreadable)
    }

    /// Sets these settings, or with `None` removes them. Every other line stays as it is.
    pub fn save(&self, settings: &[(&str, Option<&str>)]) -> anyhow::Result<()> {
        let is_changed = |line: &str| {
            let name = line.split('=').next().unwrap_or_default().split_whitespace().last();
            !line.starts_with('#') && settings.iter().any(|(changed, _)| name == Some(changed))
        };
        let text = self.text()?;
        let kept = text.lines().filter(|line| !is_changed(line)).map(|line| format!("{line}\n"));
        let new = settings.iter().filter_map(|(name, value)| Some(line(name, (*value)?)));
        self.write(&self.settings_file(), &kept.chain(new).collect::<String>())
    }

    /// Saves a new App. The files of an earlier one are first copied to names that end in the time.
    pub fn save_app(&self, pem: &str, settings: &[(&str, Option<&str>)]) -> anyhow::Result<()> {
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3f").to_string();
        for file in [self.key_file(), self.settings_file()].iter().filter(|it| it.exists()) {
            fs::copy(file, file.with_added_extension(&time))?;
        }
        self.write(&self.key_file(), pem)?;
        self.save(settings)
    }

    /// Makes the folder, and proves that it takes a file.
    pub fn prepare(&self) -> anyhow::Result<NamedTempFile> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let made = folder.recursive(true).create(&self.folder);
        made.and_then(|()| NamedTempFile::new_in(&self.folder)).with_context(|| {
            let folder = self.folder.display();
            format!("cannot write in {folder}; name another folder in BELTLINE_HOME")
        })
    }

    fn text(&self) -> anyhow::Result<String> {
        let file = self.settings_file();
        match fs::read_to_string(&file) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(String::new())
            }
            Err(error) => Err(error).with_context(|| format!("cannot read {}", file.display())),
        }
    }

    /// The file appears whole, with the temporary file's private mode.
    fn write(&self, path: &Path, text: &str) -> anyhow::Result<()> {
        let mut file = self.prepare()?;
        let written = file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all());
        written
            .and_then(|()| file.persist(path).map(drop).map_err(Into::into))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Quotes only where it must, because Docker's `--env-file` takes quotes as part of the value.
fn line(name: &str, value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c)) {
        return format!("{name}={value}\n");
    }
    let escapes = [("\\", "\\\\"), ("\"", "\\\""), ("$", "\\$"), ("\n", "\\n")];
    let value = escapes.iter().fold(value.to_owned(), |value, (from, to)| value.replace(from, to));
    format!("{name}=\"{value}\"\n")
}
