//! Input past a limit is refused with its cause, in bounded memory, and the App goes on.

mod factory_file;
mod paths;
mod records;
mod results;
mod webhooks;

use std::process::Stdio;

use tokio::process::Child;

use crate::shop::SECRET;
use crate::shop::live::Live;

/// `beltline serve`, with its process at hand. It sweeps often, since nothing sends it webhooks.
struct Served {
    live: Live,
    process: Child,
}

impl Served {
    async fn start(factory: &str, log: &str) -> Self {
        let live = Live::new(factory).await;
        let process = live
            .beltline(&["serve", "--sweep", "1s"])
            .envs([("BELTLINE_WEBHOOK_SECRET", SECRET), ("BELTLINE_LOG", log)])
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(live.folder.path().join("serve.log")).unwrap())
            .spawn()
            .unwrap();
        let is_ready = async || live.http("GET /healthz", &[], "").await == Some(200);
        live.poll("serve is ready", is_ready).await;
        Self { live, process }
    }

    /// Only Linux tells a process's peak memory in a file.
    fn assert_peak_below(&self, mebibytes: u64) {
        if cfg!(target_os = "linux") {
            let status = format!("/proc/{}/status", self.process.id().unwrap());
            let status = std::fs::read_to_string(status).unwrap();
            let peak = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
            assert!(peak.parse::<u64>().unwrap() < mebibytes << 10, "the peak was {peak} KiB");
        }
    }
}
