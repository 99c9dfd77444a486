//! Running a git that talks to a remote, and may prompt or hang.

use std::io::{BufRead, BufReader, IsTerminal, Read, Seek};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use process_wrap::std::{ChildWrapper, CommandWrap};

use super::is_background;
use crate::platform;
use crate::repo::Repo;
use crate::text::hinted;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(100);
const COMPLAINT_BYTES: usize = 4096;

pub struct Ended {
    pub succeeded: bool,
    pub output: String,
    /// What it wrote to stderr, apart from progress.
    pub complaints: String,
}

impl Ended {
    pub fn into_output(self) -> Result<String> {
        if self.succeeded { Ok(self.output) } else { Err(anyhow!(self.complaints)) }
    }
}

impl Repo {
    /// How long a transfer that nobody attends may stay silent.
    pub(super) fn sync_timeout(&self) -> Result<Duration> {
        let Some(value) = self.config("review.syncTimeout") else { return Ok(DEFAULT_TIMEOUT) };
        let seconds: std::num::NonZeroU64 = value.parse().map_err(|_| {
            let hint = "set it to a number of seconds: git config review.syncTimeout 120";
            hinted(format!("review.syncTimeout is {value:?}"), hint)
        })?;
        Ok(Duration::from_secs(seconds.get()))
    }
}

/// At a terminal git may prompt and take its time. Elsewhere it is stopped after `timeout` of
/// silence, and in the background it may not open a window to ask either.
pub fn watch(mut git: Command, timeout: Duration, progress: &dyn Fn(&str)) -> Result<Ended> {
    let is_attended = std::io::stdin().is_terminal() || std::io::stderr().is_terminal();
    let mut output = tempfile::tempfile()?;
    git.stdout(output.try_clone()?).stderr(Stdio::piped());
    if is_background() {
        git.envs([
            ("GIT_ASKPASS", ""),
            ("SSH_ASKPASS_REQUIRE", "never"),
            ("GCM_INTERACTIVE", "never"),
        ]);
    }
    let child = if is_attended {
        CommandWrap::from(git).spawn()
    } else {
        git.env("GIT_TERMINAL_PROMPT", "0");
        platform::spawn_without_terminal(git)
    };
    let mut child = child.context("cannot start git")?;
    let complaints = follow(&mut *child, (!is_attended).then_some(timeout), progress)?;
    let succeeded = child.wait()?.success();
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    let output = String::from_utf8_lossy(&bytes).into_owned();
    Ok(Ended { succeeded, output, complaints: complaints.trim().to_owned() })
}

/// Reads stderr until git ends. A helper that git started may keep the pipe open for longer.
fn follow(
    child: &mut dyn ChildWrapper,
    timeout: Option<Duration>,
    progress: &dyn Fn(&str),
) -> Result<String> {
    let mut stderr = BufReader::new(child.stderr().take().context("git has no stderr")?);
    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(chunk @ [_, ..]) = stderr.fill_buf() {
            let length = chunk.len();
            let _ = sender.send(chunk.to_vec());
            stderr.consume(length);
        }
    });
    let mut lines = StderrLines::default();
    let mut last_heard = Instant::now();
    loop {
        match chunks.recv_timeout(POLL) {
            Ok(chunk) => {
                last_heard = Instant::now();
                lines.take(&chunk, progress);
            }
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_some() => break,
            Err(RecvTimeoutError::Timeout) => {
                if let Some(timeout) = timeout.filter(|timeout| last_heard.elapsed() > *timeout) {
                    // Asked to stop, git removes its lock files first.
                    platform::ask_to_stop(child)?;
                    let message = format!("it was silent for {} seconds", timeout.as_secs());
                    return Err(hinted(
                        message,
                        "try again, or raise review.syncTimeout in git's config",
                    ));
                }
            }
        }
    }
    chunks.try_iter().for_each(|chunk| lines.take(&chunk, progress));
    lines.take(b"\n", progress);
    Ok(lines.complaints)
}

#[derive(Default)]
struct StderrLines {
    partial: Vec<u8>,
    complaints: String,
}

impl StderrLines {
    fn take(&mut self, chunk: &[u8], progress: &dyn Fn(&str)) {
        for &byte in chunk {
            if byte != b'\n' && byte != b'\r' {
                self.partial.extend((self.partial.len() < COMPLAINT_BYTES).then_some(byte));
                continue;
            }
            let line = String::from_utf8_lossy(&std::mem::take(&mut self.partial)).into_owned();
            let line = line.trim();
            let words = line.trim_start_matches("remote: ");
            let counts = [
                "Enumerating ",
                "Counting ",
                "Delta ",
                "Compressing ",
                "Writing ",
                "Receiving ",
                "Resolving ",
                "Unpacking ",
                "Total ",
            ];
            if counts.iter().any(|start| words.starts_with(start)) {
                progress(words);
            } else if !line.is_empty() && self.complaints.len() < COMPLAINT_BYTES {
                self.complaints.extend([line, "\n"]);
            }
        }
    }
}
