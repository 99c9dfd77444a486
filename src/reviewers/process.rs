//! Starting a program and watching it until it ends or is stopped.

use std::cell::Cell;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use process_wrap::std::ChildWrapper;

use super::Watch;
use super::environment::RUN_VARIABLE;
use super::tree::ProcessTree;
use crate::model::Spend;
use crate::model::{Budget, CancelReason, RunId, Usage};
use crate::platform;
use crate::repo::storage::create_state_folder;

pub(super) const POLL: Duration = Duration::from_millis(50);
const CPU_POLL: Duration = Duration::from_secs(1);
/// How long output may trail the program's exit, from a filter that it left running.
const TRAILING_OUTPUT: Duration = Duration::from_millis(500);
const STDOUT_LIMIT: usize = 256 << 20;
const STDERR_LIMIT: usize = 64 << 20;
/// How much of the end of some output is searched for the cause of a failure.
const LAST_BYTES: usize = 64 << 10;
const LOG_LIMIT: u64 = 1 << 20;
const CAUSE_LINES: usize = 3;

/// Runs the programs of one attempt.
pub(super) struct Supervisor<'a> {
    pub run: RunId,
    pub watch: &'a dyn Watch,
    /// The most that this attempt may spend, whatever `watch` allows.
    allowance: Budget,
    log: File,
    usage: Cell<Usage>,
    /// Set once the attempt was told to stop. The error that follows is then no failure.
    pub stopped: Cell<Option<CancelReason>>,
}

pub(super) struct Output {
    /// `Err` if it was stopped.
    pub status: Result<ExitStatus, CancelReason>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether only its end was kept.
    pub stderr_is_cut: bool,
}

/// Sees each whole line as it comes. An error ends the program.
pub(super) type Listener<'a> = &'a mut dyn FnMut(Stream, &[u8]) -> Result<()>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

type Chunk = (Stream, Vec<u8>);

#[derive(PartialEq, Eq)]
enum Received {
    Output,
    Nothing,
    /// Both pipes are closed.
    End,
}

impl<'a> Supervisor<'a> {
    pub fn new(run: RunId, log: &Path, allowance: Budget, watch: &'a dyn Watch) -> Result<Self> {
        log.parent().map(create_state_folder).transpose()?;
        let mut options = platform::file_options(0o600);
        let log =
            options.create(true).append(true).open(log).context("cannot write the run's log")?;
        Ok(Self { run, watch, allowance, log, usage: Cell::default(), stopped: Cell::default() })
    }

    /// Keeps raw output for a person to read, up to a limit. A full disk does not fail the review.
    pub fn log(&self, bytes: &[u8]) {
        let room = LOG_LIMIT.saturating_sub(self.log.metadata().map_or(LOG_LIMIT, |it| it.len()));
        let _ = std::io::copy(&mut bytes.take(room), &mut &self.log);
    }

    /// What the attempt has spent so far.
    pub fn usage(&self) -> Usage {
        self.usage.get()
    }

    pub fn set_usage(&self, total: Usage) {
        if self.usage.replace(total) != total {
            self.watch.spent(total);
        }
    }

    pub fn spend(&self, more: Usage) {
        self.set_usage(self.usage().plus(more));
    }

    /// The money that is left, for a program that can keep to a limit itself.
    pub fn cost_left(&self) -> Option<u64> {
        let spent = self.usage().cost_micros.unwrap_or(0);
        let allowed = self.allowance.cost_micros.map(|cap| cap.saturating_sub(spent));
        allowed.into_iter().chain(self.watch.cost_left()).min()
    }

    fn should_stop(&self) -> Option<CancelReason> {
        let reached = Spend::of(&[self.usage()]).forbids_going_on(&self.allowance);
        let reason = self.watch.should_stop().or(reached.map(|_| CancelReason::BudgetExhausted));
        self.stopped.update(|earlier| earlier.or(reason));
        reason
    }

    pub fn check_stop(&self) -> Result<()> {
        self.should_stop().map_or(Ok(()), |reason| Err(stop(reason)))
    }

    pub fn run(&self, command: Command, input: &[u8]) -> Result<Output> {
        self.listen(command, input, None)
    }

    pub fn listen(
        &self,
        command: Command,
        input: &[u8],
        listener: Option<Listener>,
    ) -> Result<Output> {
        // A file, unlike a pipe, cannot block us if the program never reads it.
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        self.converse(command, stdin.into(), listener)
    }

    /// For a program whose input depends on what it prints.
    pub fn converse(
        &self,
        mut command: Command,
        stdin: Stdio,
        listener: Option<Listener>,
    ) -> Result<Output> {
        self.check_stop()?;
        command.env(RUN_VARIABLE, self.run.to_string());
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let folder = command.get_current_dir().map(dunce::canonicalize).transpose()?;
        let mut child = spawn(command)?;
        let (sender, chunks) = sync_channel(64);
        forward(child.stdout().take(), sender.clone(), Stream::Stdout);
        forward(child.stderr().take(), sender, Stream::Stderr);
        let tree = ProcessTree::new(self.run, Some(child.id()), folder);
        let (stdout, stderr) = (Vec::new(), Vec::new());
        let listener = listener.map(|listener| listener as Listener);
        let mut running = Running {
            supervisor: self,
            listener,
            child,
            tree,
            chunks,
            stdout,
            stderr,
            stderr_is_cut: false,
        };
        let status = running.follow();
        if !matches!(status, Ok(Ok(_))) {
            running.tree.end();
        }
        // Also after a normal exit, for what it left in the background.
        let _ = running.child.kill();
        Ok(Output {
            status: status?,
            stdout: running.stdout,
            stderr: running.stderr,
            stderr_is_cut: running.stderr_is_cut,
        })
    }
}

fn stop(reason: CancelReason) -> anyhow::Error {
    anyhow::anyhow!("stopped: {reason}")
}

fn spawn(command: Command) -> Result<Box<dyn ChildWrapper>> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_owned();
    platform::spawn_as_group(command).with_context(|| format!("cannot start {}", program.display()))
}

/// The thread is never joined, since a daemon that the program started may hold the pipe for ever.
fn forward(pipe: Option<impl Read + Send + 'static>, to: SyncSender<Chunk>, stream: Stream) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            if to.send((stream, buffer[..count].to_vec())).is_err() {
                break;
            }
        }
    });
}

struct Running<'a> {
    supervisor: &'a Supervisor<'a>,
    listener: Option<Listener<'a>>,
    child: Box<dyn ChildWrapper>,
    tree: ProcessTree,
    chunks: Receiver<Chunk>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    stderr_is_cut: bool,
}

impl Running<'_> {
    /// Waits for the exit, or for a reason to stop the program.
    fn follow(&mut self) -> Result<Result<ExitStatus, CancelReason>> {
        let (mut polled, mut sampled) = (Instant::now(), Instant::now());
        let (mut activity, mut pause) = (0, Duration::from_micros(200));
        loop {
            let received = self.receive(POLL)?;
            // The group's own wait would also take in the orphans that the worker has adopted.
            if let Some(status) = self.child.inner_mut().try_wait()? {
                return self.drain().map(|()| Ok(status));
            }
            // With its pipes closed there is nothing to block on, and it is likely about to exit.
            if received == Received::End {
                std::thread::sleep(pause);
                pause = POLL.min(pause * 2);
            }
            if is_due(&mut polled, POLL)
                && let Some(reason) = self.supervisor.should_stop()
            {
                return Ok(Err(reason));
            }
            if is_due(&mut sampled, CPU_POLL) {
                let before = std::mem::replace(&mut activity, self.tree.activity());
                if activity != before {
                    self.supervisor.watch.active();
                }
            }
        }
    }

    /// Takes what is left in the pipes after the exit, and ends whatever holds them open too long.
    fn drain(&mut self) -> Result<()> {
        let exited = Instant::now();
        while exited.elapsed() < TRAILING_OUTPUT {
            if self.receive(POLL)? == Received::End {
                return Ok(());
            }
        }
        self.tree.end();
        while self.receive(TRAILING_OUTPUT)? == Received::Output {
            self.supervisor.check_stop()?;
        }
        Ok(())
    }

    fn receive(&mut self, patience: Duration) -> Result<Received> {
        let (stream, bytes) = match self.chunks.recv_timeout(patience) {
            Ok(chunk) => chunk,
            Err(RecvTimeoutError::Timeout) => return Ok(Received::Nothing),
            Err(RecvTimeoutError::Disconnected) => return Ok(Received::End),
        };
        let kept = if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr };
        self.supervisor.watch.active();
        self.supervisor.log(&bytes);
        let old = kept.len();
        kept.extend(&bytes);
        if let Some((listener, end)) = self.listener.as_mut().zip(memchr::memrchr(b'\n', &bytes)) {
            let start = memchr::memrchr(b'\n', &kept[..old]).map_or(0, |at| at + 1);
            let mut lines = kept[start..old + end].split(|&byte| byte == b'\n');
            lines.try_for_each(|line| listener(stream, line))?;
        }
        if self.stderr.len() > STDERR_LIMIT {
            self.stderr.drain(..STDERR_LIMIT - LAST_BYTES);
            self.stderr_is_cut = true;
        }
        ensure!(
            self.stdout.len() <= STDOUT_LIMIT,
            "it printed more than {} MiB",
            STDOUT_LIMIT >> 20
        );
        Ok(Received::Output)
    }
}

fn is_due(last: &mut Instant, every: Duration) -> bool {
    let is_due = last.elapsed() >= every;
    if is_due {
        *last = Instant::now();
    }
    is_due
}

impl Output {
    /// Its exit code. A stop or a signal is an error.
    pub fn code(&self) -> Result<i32> {
        self.status.map_err(stop)?.code().ok_or_else(|| self.failure())
    }

    /// How it ended, with its last words.
    pub fn failure(&self) -> anyhow::Error {
        let status = match self.status {
            Ok(status) => status,
            Err(reason) => return stop(reason),
        };
        let ending = status
            .code()
            .map_or_else(|| format!("was killed ({status})"), |code| format!("exited with {code}"));
        let words = last_lines(&self.stderr).or_else(|| last_lines(&self.stdout));
        anyhow::anyhow!("it {ending}{}", words.map(|it| format!(": {it}")).unwrap_or_default())
    }
}

/// Redacted first, while a secret of several lines can still be told.
pub(super) fn last_lines(bytes: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(LAST_BYTES)..]);
    let text = crate::redact::redact(&text);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut lines: Vec<_> = lines.rev().take(CAUSE_LINES).collect();
    lines.reverse();
    (!lines.is_empty()).then(|| lines.join(" | "))
}
