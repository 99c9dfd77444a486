//! Feeds mutated reports and records to their readers, for a bounded time.
//!
//! `cargo run --example fuzz -- [SECONDS [SEED]]`. A debug build also catches overflows. An input
//! that fails is saved, and the same seed finds it again.

mod mutate;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use git_review::formats::{self, Root};
use git_review::model::{RepoPath, Reported};
use git_review::redact::Redactor;
use git_review::service::threads::{self, ImportRequest};
use git_review::workspace::Workspace;
use git_review::{ledger, reviewers};

/// Inputs are a few kilobytes, so this much time means a loop or a quadratic case.
const SLOWEST: Duration = Duration::from_secs(2);

struct Target {
    name: &'static str,
    seeds: Vec<Vec<u8>>,
    /// Panics on a fault, and returns whether the input was accepted.
    feed: fn(&[u8]) -> bool,
}

fn main() -> Result<ExitCode> {
    let number = |index, default| std::env::args().nth(index).map_or(Ok(default), |it| it.parse());
    let (seconds, seed) = (number(1, 30_u64)?, number(2, 1)?);
    let reports = sample_reports()?;
    let targets = [
        Target { name: "records", seeds: sample_records(&reports)?, feed: record },
        Target { name: "reports", seeds: reports, feed: report },
        Target { name: "secrets", seeds: mutate::secret_texts(), feed: text },
    ];
    let share = Duration::from_secs(seconds) / targets.len() as u32;
    for target in &targets {
        if let Some(input) = fuzz(target, seed, share) {
            let path = std::env::temp_dir().join(format!("git-review-fuzz-{}-{seed}", target.name));
            std::fs::write(&path, input)?;
            println!("{}: FAILED on {}", target.name, path.display());
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the first input that panics or is slow.
fn fuzz(target: &Target, seed: u64, time: Duration) -> Option<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (start, mut tried, mut accepted) = (Instant::now(), 0_u64, 0_u64);
    while start.elapsed() < time {
        let input = mutate::mutated(&target.seeds, &mut rng);
        let began = Instant::now();
        match std::panic::catch_unwind(|| (target.feed)(&input)) {
            Ok(was_accepted) if began.elapsed() < SLOWEST => accepted += u64::from(was_accepted),
            _ => return Some(input),
        }
        tried += 1;
    }
    println!("{}: {tried} inputs, {accepted} accepted, no fault", target.name);
    None
}

fn record(bytes: &[u8]) -> bool {
    ledger::check_record(bytes).is_ok()
}

fn report(bytes: &[u8]) -> bool {
    let exists = |path: &RepoPath| path.as_str().starts_with("src/");
    let root = Root::new(Path::new("/shop"), &exists);
    let Ok(report) = formats::read(bytes, &root) else { return false };
    for finding in &report.findings {
        assert!(!finding.title.trim().is_empty() && !finding.title.contains('\n'));
        assert!(finding.span.is_none_or(|span| 1 <= span.line && span.line <= span.end_line));
    }
    true
}

fn text(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let mut findings =
        reviewers::builtin::review([("a".into(), bytes.into())].into_iter()).findings;
    let was_flagged = !findings.is_empty();
    let pointer = Reported::new("Hard-coded secret", git_review::model::Severity::High);
    findings.push(Reported { quote: Some(text.to_string()), ..pointer });
    let line_of =
        |_: &RepoPath, number: u32| text.lines().nth(number as usize - 1).map(String::from);
    let safe = Redactor::for_report(&findings, line_of).redact(&text);
    assert_eq!(safe.matches('\n').count(), text.matches('\n').count());
    was_flagged
}

fn sample_reports() -> Result<Vec<Vec<u8>>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/journeys/interchange/samples");
    let mut paths =
        std::fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Result<Vec<PathBuf>>>()?;
    paths.sort();
    paths.iter().map(|path| Ok(std::fs::read(path)?)).collect()
}

/// The records that importing each sample, at a commit of its own, leaves in a scratch ledger.
fn sample_records(reports: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let folder = tempfile::tempdir()?;
    let git = |arguments: &[&str]| {
        let identity = ["-c", "user.name=Fuzz", "-c", "user.email=fuzz@example.invalid"];
        let done =
            Command::new("git").current_dir(&folder).args(identity).args(arguments).output()?;
        ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        Ok(done.stdout)
    };
    git(&["init", "-q", "-b", "main"])?;
    std::fs::create_dir(folder.path().join("src"))?;
    for (round, report) in reports.iter().enumerate() {
        std::fs::write(
            folder.path().join("src/pay.py"),
            format!("def pay():\n    café({round})\n"),
        )?;
        std::fs::write(folder.path().join("src/api.py"), "import os\n")?;
        git(&["add", "."])?;
        git(&["commit", "-q", "--no-verify", "--no-gpg-sign", "-m", "Step"])?;
        let request = ImportRequest { reviewer: Some("lint".parse()?), ..ImportRequest::default() };
        threads::import(&Workspace::at(folder.path())?, request, report.clone())?;
    }
    let listing = git(&["rev-list", "--objects", "--no-object-names", "--glob=refs/reviews"])?;
    let objects = str::from_utf8(&listing)?.lines().map(|id| git(&["cat-file", "-p", id]));
    let mut records = objects.collect::<Result<Vec<_>>>()?;
    records.retain(|bytes| record(bytes));
    records.first().context("the scratch ledger holds no record")?;
    Ok(records)
}
