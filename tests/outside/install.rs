//! The action's install script, with real curl, tar and cargo, against releases served on loopback.
//! The action's source here is a crate of one line, so that building it is quick.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use axum::http::{StatusCode, Uri};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use crate::tools::{self, Home};

const MANIFEST: &str = r#"[package]
name = "beltline"
version = "1.2.3"
edition = "2024"

[features]
default = ["sandbox"]
sandbox = []
"#;
const LOCK: &str = "version = 4\n\n[[package]]\nname = \"beltline\"\nversion = \"1.2.3\"\n";
const MAIN: &str = r#"
#[cfg(feature = "sandbox")]
compile_error!("a job's binary has no sandbox");
fn main() { println!("{}", if std::env::args().len() > 1 { "beltline 1.2.3" } else { "built" }) }
"#;

struct Runner {
    home: Home,
    assets: BTreeMap<String, Vec<u8>>,
}

impl Runner {
    fn new() -> Self {
        let runner = Self { home: Home::fresh(), assets: BTreeMap::new() };
        runner.write("source/action/install.sh", include_str!("../../action/install.sh"));
        runner.write("source/Cargo.toml", MANIFEST);
        runner.write("source/Cargo.lock", LOCK);
        runner.write("source/src/main.rs", MAIN);
        runner
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A `beltline` in `folder` that has this version and otherwise says where it came from.
    fn with_binary(self, folder: &str, version: &str) -> Self {
        let script = format!(
            "#!/bin/sh\nif [ \"$1\" = --version ]; then echo beltline {version}; else echo {folder}; fi\n"
        );
        self.write(&format!("{folder}/beltline"), &script);
        self
    }

    fn with_release(self) -> Self {
        let mut this = self.with_binary("released", "1.2.3");
        let archive = this
            .home
            .command("tar")
            .args(["-czf", "-", "-C", "released", "beltline"])
            .output()
            .unwrap()
            .stdout;
        let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-musl" };
        let name = format!("beltline-job-{}-{system}.tar.gz", std::env::consts::ARCH);
        let sums = format!(
            "{}  other.tar.gz\n{}  {name}\n",
            "0".repeat(64),
            hex::encode(Sha256::digest(&archive))
        );
        this.assets.extend([(name, archive), ("SHA256SUMS".into(), sums.into())]);
        this
    }

    /// What the installed binary says, or the script's output if it failed.
    async fn install(&self) -> Result<String, String> {
        let assets = self.assets.clone();
        let releases = axum::Router::new().fallback(async move |uri: Uri| {
            let name = uri.path().strip_prefix("/acme/fork/releases/download/v1.2.3/");
            name.and_then(|name| assets.get(name).cloned()).ok_or(StatusCode::NOT_FOUND)
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, releases).into_future());

        let (home, system) = (self.home.path(), tools::search_path());
        let first = [home.join("on-path"), Path::new(env!("CARGO")).parent().unwrap().into()];
        let mut script = Command::from(self.home.command("bash"));
        script.arg("source/action/install.sh").env("CARGO_NET_OFFLINE", "true");
        script.env(
            "PATH",
            std::env::join_paths(first.into_iter().chain(std::env::split_paths(&system))).unwrap(),
        );
        script.env("GITHUB_SERVER_URL", url).env("ACTION_REPOSITORY", "acme/fork");
        script.env("RUNNER_TEMP", home.join("temp")).env("GITHUB_OUTPUT", home.join("output"));
        let ran = script.output().await.unwrap();
        if !ran.status.success() {
            assert!(!home.join("output").exists());
            return Err(String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap());
        }
        let output = fs::read_to_string(home.join("output")).unwrap();
        let said = Command::new(output.trim().strip_prefix("binary=").unwrap())
            .output()
            .await
            .unwrap()
            .stdout;
        Ok(String::from_utf8(said).unwrap().trim().into())
    }
}

#[tokio::test]
async fn a_binary_of_the_right_version_on_path_is_used() {
    assert_eq!(
        Runner::new().with_release().with_binary("on-path", "1.2.3").install().await.unwrap(),
        "on-path"
    );
}

#[tokio::test]
async fn the_release_is_preferred_to_another_version_on_path() {
    assert_eq!(
        Runner::new().with_release().with_binary("on-path", "1.2.30").install().await.unwrap(),
        "released"
    );
}

#[tokio::test]
async fn without_a_release_the_source_is_built_without_default_features() {
    assert_eq!(Runner::new().install().await.unwrap(), "built");
}

#[tokio::test]
async fn a_release_that_differs_from_its_checksum_fails_the_job() {
    let mut runner = Runner::new().with_release();
    runner.assets.last_entry().unwrap().get_mut().push(0);
    assert!(runner.install().await.unwrap_err().contains("is not the one in SHA256SUMS"));
}

#[tokio::test]
async fn a_release_without_checksums_fails_the_job() {
    let mut runner = Runner::new().with_release();
    runner.assets.remove("SHA256SUMS");
    assert!(runner.install().await.unwrap_err().contains("has no SHA256SUMS"));
}
