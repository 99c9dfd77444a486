//! `git review ci`.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::cli::console::{Console, Exit};
use crate::cli::threads::{gate_exit, write_gate, write_threads};
use crate::formats::write;
use crate::model::{RepoPath, ReviewerName, Severity};
use crate::service::interchange::{self, CiJob, CiReport, CiRequest, JobBase};
use crate::service::pulls::{ForgeChoice, ForgeKind};
use crate::text::{counted, printable};
use crate::workspace::Workspace;

/// GitHub drops a summary of more than 1 MiB, and nobody reads a longer list in a log.
const LISTED: usize = 200;

#[derive(clap::Args)]
pub struct Arguments {
    /// The branch or commit that the change goes into [default: the pull request's]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Approve the commands and endpoints in the base's .reviews.toml, for this job
    #[arg(long)]
    trust_base: bool,
    /// Run and gate on this reviewer alone, for one job per reviewer
    #[arg(long = "reviewer", value_name = "NAME")]
    reviewers: Vec<ReviewerName>,
    /// The least severity that blocks [default: the fail-on setting, or high]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// The pull request's name [default: from GitHub's or GitLab's variables, or the branch]
    #[arg(long, value_name = "NAME")]
    change: Option<String>,
    /// The remote that has the base and the reviews [default: origin; for reviews, as for sync]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Do not publish this job's reviews
    #[arg(long)]
    no_push: bool,
    /// Comment on the pull request: each finding once, and one summary
    #[arg(long)]
    comment: bool,
    /// The pull request to review [default: the job's]
    #[arg(long, value_name = "NUMBER")]
    pull: Option<u64>,
    /// github, gitlab or gitea, which is also for Forgejo [default: by the remote, or the job]
    #[arg(long, value_name = "KIND")]
    forge: Option<ForgeKind>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let job = self.pull.into_iter().fold(CiJob::from_environment()?, CiJob::for_pull);
        let (base, change) = (self.base.map(JobBase::Named), self.change);
        let request = CiRequest {
            job: CiJob { base: base.or(job.base), change: change.or(job.change), ..job },
            forge: ForgeChoice {
                kind: self.forge,
                remote: self.remote.clone().or(Some("origin".into())),
            },
            is_pull_named: self.pull.is_some(),
            comment: self.comment,
            remote: self.remote,
            reviewers: self.reviewers,
            fail_on: self.fail_on,
            trust_base: self.trust_base,
            publish: !self.no_push,
        };
        let progress = |line: &str| drop(writeln!(io::stderr(), "{}", inert(&printable(line))));
        let report = interchange::ci(&Workspace::discover()?, &request, &progress)?;
        for warning in &report.gate.warnings {
            console.warn(&inert(&printable(warning)));
        }
        if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY")
            && let Err(error) = append_summary(path.as_ref(), &report)
        {
            console.warn(&format!("could not write the job's summary: {error}"));
        }
        console.conclude(&report, gate_exit(&report.gate), |out| {
            if std::env::var_os("GITHUB_ACTIONS").is_some() {
                write::github(out, &report.to_export())?;
            }
            let mut text = Vec::new();
            write_report(&mut text, &report)?;
            out.write_all(inert(&String::from_utf8_lossy(&text)).as_bytes())
        })
    }
}

/// GitHub's runner obeys its older form of command anywhere in a line.
fn inert(text: &str) -> String {
    text.replace("##[", "## [")
}

fn append_summary(path: &Path, report: &CiReport) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    write::markdown(&mut file, &report.to_export(), LISTED)
}

fn write_report(out: &mut dyn Write, report: &CiReport) -> io::Result<()> {
    super::pull::write_exchange(out, report.heard.as_ref(), report.posted.as_ref())?;
    let top = RepoPath::from("");
    let slight = report.threads.iter().filter(|thread| thread.severity < report.gate.fail_on);
    let (count, listed) =
        (slight.clone().count(), slight.take(LISTED).cloned().collect::<Vec<_>>());
    if count > 0 {
        writeln!(
            out,
            "Not blocking: {} below {}\n",
            counted(count, "thread"),
            report.gate.fail_on
        )?;
        write_threads(out, &top, &listed)?;
        writeln!(out)?;
    }
    write_gate(out, &top, &report.gate)
}
