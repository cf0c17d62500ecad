//! How other programs reach a rehearsal: the env file for `serve`, `tick` and scripts, and the git command.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::NamedTempFile;

use super::Rehearsal;
use crate::sandbox::world::{APP_ID, READER, WRITER};

/// The env file and the key file that it names. Both are removed on drop, so that a script
/// that waits for the next sandbox's file never reads this one's.
pub struct EnvFile {
    path: PathBuf,
    _key: Option<NamedTempFile>,
}

impl EnvFile {
    /// The file appears whole, and only its owner can read it.
    pub(super) fn write(
        path: &Path,
        settings: impl IntoIterator<Item = (&'static str, String)>,
        key: Option<NamedTempFile>,
    ) -> anyhow::Result<Self> {
        let text: String =
            settings.into_iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        replace(path, &text).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.to_owned(), _key: key })
    }
}

impl Drop for EnvFile {
    fn drop(&mut self) {
        std::fs::remove_file(&self.path).ok();
    }
}

impl Rehearsal {
    pub fn write_env_file(&self, path: &Path) -> anyhow::Result<EnvFile> {
        let mut key = NamedTempFile::with_prefix("beltline-key-")?;
        key.write_all(self.sandbox.app_key().pem().as_bytes())?;
        let url = self.url();
        let world = &mut self.sandbox.world();
        let settings = [
            ("BELTLINE_APP_ID", APP_ID.to_string()),
            ("BELTLINE_PRIVATE_KEY_FILE", key.path().display().to_string()),
            ("BELTLINE_HOST", url.clone()),
            ("BELTLINE_API_URL", url.clone()),
            ("BELTLINE_GRAPHQL_URL", format!("{url}/graphql")),
            ("BELTLINE_LISTEN", self.listen.to_string()),
            ("BELTLINE_WEBHOOK_SECRET", self.secret.clone()),
            ("SANDBOX_URL", url),
            ("SANDBOX_REPO", world.repos[&self.repo].full_name.clone()),
            ("SANDBOX_WRITER_TOKEN", world.user_token(WRITER)),
            ("SANDBOX_READER_TOKEN", world.user_token(READER)),
        ];
        EnvFile::write(path, settings, Some(key))
    }

    /// Copies the sandbox's branches into a repository, as `sandbox/BRANCH`.
    pub fn fetch_command(&self) -> String {
        let world = &mut self.sandbox.world();
        let signed_in = format!("://reader:{}@", world.user_token(READER));
        let url = world.repo_url(self.repo).replacen("://", &signed_in, 1);
        format!("git fetch {url} '+refs/heads/*:refs/remotes/sandbox/*'")
    }
}

fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.persist(&path)?;
    Ok(())
}
