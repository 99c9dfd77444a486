//! `git review pr` and `reply`.

use std::io::{self, Write};

use anyhow::Result;

use crate::cli::console::{BOLD, Console, DIM, Exit};
use crate::cli::threads::{role, write_threads};
use crate::model::Role;
use crate::service::interchange::CiJob;
use crate::service::pulls::{self, ForgeChoice, ForgeKind, Heard, Posted, PrRequest, ReplyRequest};
use crate::text::{counted, printable};
use crate::workspace::Workspace;

#[derive(clap::Args)]
struct Location {
    /// github, gitlab or gitea, which is also for Forgejo [default: by the remote's address]
    #[arg(long, value_name = "KIND")]
    forge: Option<ForgeKind>,
    /// The remote that has the pull request [default: upstream, or origin]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
}

impl From<Location> for ForgeChoice {
    fn from(Location { forge, remote }: Location) -> Self {
        Self { kind: forge, remote }
    }
}

#[derive(clap::Args)]
pub struct Pr {
    /// The pull request [default: that of the current branch]
    number: Option<u64>,
    /// Also comment there: each finding once, and one summary
    #[arg(long)]
    post: bool,
    #[command(flatten)]
    location: Location,
}

impl Pr {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let (ws, job) = (Workspace::discover()?, CiJob::from_environment()?);
        let request =
            PrRequest { number: self.number, forge: self.location.into(), job, post: self.post };
        let report = match pulls::pr(&ws, &request) {
            Err(error) if pulls::is_unavailable(&error) => {
                console.fail(&error);
                return Ok(Exit::NotReviewed);
            }
            report => report?,
        };
        report.gate.warnings.iter().chain(&report.heard.refused).for_each(|it| console.warn(it));
        let failures = report.posted.as_ref().map_or(&[][..], |it| &it.failures);
        failures.iter().for_each(|why| console.warn(&format!("could not post: {why}")));
        console.conclude(
            &report,
            if failures.is_empty() { Exit::Done } else { Exit::Error },
            |out| {
                let (pull, verdict) =
                    (&report.pull, report.gate.verdict.as_str().replace('-', " "));
                writeln!(
                    out,
                    "{BOLD}Pull request {} at {}: {verdict}{BOLD:#}",
                    pull.number,
                    pull.tip.short()
                )?;
                writeln!(out, "{DIM}{}{DIM:#}", printable(&pull.url))?;
                write_exchange(out, Some(&report.heard), report.posted.as_ref())?;
                let Some(first) = report.threads.first() else {
                    return writeln!(out, "\nNothing is open.");
                };
                writeln!(out)?;
                write_threads(out, &ws.repo.prefix(), &report.threads)?;
                writeln!(out, "\nNext: git review show {}", first.thread.short())
            },
        )
    }
}

pub fn write_exchange(
    out: &mut dyn Write,
    heard: Option<&Heard>,
    posted: Option<&Posted>,
) -> io::Result<()> {
    match heard.map(|it| (it.findings, it.decisions.len())) {
        None => {}
        Some((0, 0)) => writeln!(out, "Read: nothing new")?,
        Some((findings, decisions)) => writeln!(
            out,
            "Read: {}, {}",
            counted(findings, "new comment"),
            counted(decisions, "decision")
        )?,
    }
    match posted.map(|it| (it.comments, it.writes - it.comments)) {
        None => Ok(()),
        Some((0, 0)) => writeln!(out, "Posted: nothing"),
        Some((comments, others)) => writeln!(
            out,
            "Posted: {}, {}",
            counted(comments, "line comment"),
            counted(others, "update")
        ),
    }
}

#[derive(clap::Args)]
pub struct Reply {
    /// A thread, or a finding as RUN/F3
    thread: String,
    /// The answer
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// person or agent [default: person at a terminal, and agent elsewhere]
    #[arg(long = "as", value_name = "ROLE")]
    role: Option<Role>,
    /// The pull request [default: the thread's, or that of the current branch]
    #[arg(long, value_name = "NUMBER")]
    pull: Option<u64>,
    #[command(flatten)]
    location: Location,
}

impl Reply {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let Self { thread, message: text, role: stated, pull, location } = self;
        let request = ReplyRequest {
            thread,
            text,
            role: role(console, stated),
            pull,
            forge: location.into(),
        };
        let replied = pulls::reply(&Workspace::discover()?, &request)?;
        let done = if replied.posted { "Answered:" } else { "Already answered:" };
        console.conclude(&replied, Exit::Done, |out| {
            writeln!(out, "{done} {}", printable(&replied.url))
        })
    }
}
