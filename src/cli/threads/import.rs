//! `git review import`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cli::console::{Console, Exit};
use crate::formats::REPORT_LIMIT;
use crate::model::{ReviewerKind, ReviewerName};
use crate::service::threads::{self, ImportRequest};
use crate::text::{NOT_COVERED, hinted};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// The report, or - for standard input. Its format is recognised from its content
    file: PathBuf,
    /// The commit that was analysed [default: the one that a SARIF log names, or HEAD]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// Whose threads these are [default: the tool that the report names]
    #[arg(long, value_name = "NAME")]
    reviewer: Option<ReviewerName>,
    /// The tool always gives the same findings for the same code, as a linter does
    #[arg(long, conflicts_with = "sampled")]
    exhaustive: bool,
    /// Its silence proves nothing, as with a model or a person
    #[arg(long)]
    sampled: bool,
    /// A file or folder that was analysed [default: those reported on, and those changed]
    #[arg(long, value_name = "PATH")]
    covered: Vec<PathBuf>,
    /// The pull request or branch [default: the current branch]
    #[arg(long, value_name = "NAME")]
    change: Option<String>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let sampled = self.sampled.then_some(ReviewerKind::Sampled);
        let request = ImportRequest {
            commit: self.commit,
            reviewer: self.reviewer,
            kind: self.exhaustive.then_some(ReviewerKind::Exhaustive).or(sampled),
            covered: self.covered.iter().map(|path| ws.path(path)).collect::<Result<_>>()?,
            change: self.change,
        };
        let report = read(&self.file).map_err(|error| {
            let message = format!("cannot read {}: {error}", self.file.display());
            hinted(message, "give the report's path, or - for standard input")
        })?;
        let progress = console.progress("Importing");
        let run = threads::import(&ws, request, report)?;
        drop(progress);
        let did_its_part =
            run.outcome.is_some() && run.gaps.iter().all(|gap| gap.why == NOT_COVERED);
        let exit = if run.reviewed || did_its_part { Exit::Done } else { Exit::NotReviewed };
        console.conclude(&run, exit, |out| {
            writeln!(out, "{run}")?;
            let next = if exit == Exit::Done { "reconcile" } else { "show" };
            writeln!(out, "Next: git review {next} {}", run.run.short())
        })
    }
}

/// Stops just past the limit, which the reader then reports.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin().lock())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(REPORT_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
