//! One command in a real terminal, which util-linux's `script` provides, so that it can ask its questions.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

pub const PATIENCE: Duration = Duration::from_secs(150);

pub struct Terminal {
    script: Child,
    device: String,
    /// What has been shown and not yet waited for.
    unread: String,
}

impl Terminal {
    pub async fn open(mut script: Command, line: &str) -> Self {
        println!("$ {line}");
        script.args(["--quiet", "--return", "--flush", "--command"]);
        script.arg(format!("stty cols 200 rows 50; tty; {line}")).arg("/dev/null");
        let script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut terminal =
            Self { script: script.spawn().unwrap(), device: String::new(), unread: String::new() };
        terminal.device = terminal.until("\n").await.trim().into();
        terminal
    }

    async fn read(&mut self) -> bool {
        let mut bytes = [0; 4096];
        let read = self.script.stdout.as_mut().unwrap().read(&mut bytes);
        let count = timeout(PATIENCE, read).await.expect("the command goes on").unwrap();
        let text = String::from_utf8_lossy(&bytes[..count]);
        print!("{text}");
        self.unread += &text;
        count > 0
    }

    /// Waits for these words, and gives what came before them.
    pub async fn until(&mut self, words: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.split_once(words) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }
            assert!(self.read().await, "the command ended without saying `{words}`");
        }
    }

    pub async fn next_address(&mut self) -> String {
        self.until("http://").await;
        format!("http://{}", self.until("\r").await.split([' ', '\u{1b}']).next().unwrap())
    }

    pub async fn answer(&mut self, question: &str, keys: &str) {
        self.until(question).await;
        // A prompt drops what is typed before it has turned the echo off.
        let listening = async {
            let mut settings = Command::new("stty");
            settings.args(["--file", &self.device]);
            let is_silent =
                |said: &[u8]| said.split(u8::is_ascii_whitespace).any(|it| it == b"-echo");
            while !is_silent(&settings.output().await.unwrap().stdout) {}
        };
        timeout(PATIENCE, listening).await.expect("the prompt listens");
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).await.unwrap();
    }

    /// Waits for the command to end well, and gives the rest of what it showed.
    pub async fn end(mut self) -> String {
        while self.read().await {}
        assert!(self.script.wait().await.unwrap().success(), "the command failed");
        self.unread
    }
}
