//! Clippy, on each workspace of the repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::{Lint, Linted};
use crate::formats::{self, Root};
use crate::model::{RepoPath, Report, ReviewerKind, Severity};

pub(super) const VARIABLES: &[&str] = &["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];

/// `cargo` stays the same file when rustup updates a toolchain or picks another. These do not.
pub(super) fn rustup_files() -> impl Iterator<Item = PathBuf> {
    let usual = || Some(std::env::home_dir()?.join(".rustup"));
    let home = std::env::var_os("RUSTUP_HOME").map(PathBuf::from).or_else(usual);
    home.into_iter().flat_map(|home| ["settings.toml", "toolchains", "tmp"].map(|it| home.join(it)))
}

pub(super) fn run(lint: &Lint) -> Result<Linted> {
    let mut whole = Report::empty(ReviewerKind::Exhaustive);
    for folder in workspaces(lint) {
        let mut report = check(lint, folder)?;
        whole.findings.append(&mut report.findings);
        whole.gaps.append(&mut report.gaps);
        whole.covered.get_or_insert_default().extend(report.covered.into_iter().flatten());
    }
    let mut command = lint.command(VARIABLES);
    command.arg("clippy");
    Ok((lint.version(command)?, whole))
}

/// The outermost folders that hold a manifest, each with its closing slash.
fn workspaces<'a>(lint: &'a Lint) -> Vec<&'a str> {
    let manifests = lint
        .paths()
        .filter(|path| path.file_name() == "Cargo.toml" && lint.job.reviewer.wants(path));
    let folders: BTreeSet<_> =
        manifests.filter_map(|it| it.as_str().strip_suffix("Cargo.toml")).collect();
    let mut folders = Vec::from_iter(folders);
    folders.dedup_by(|inner, outer| inner.starts_with(*outer));
    folders
}

fn check(lint: &Lint, folder: &str) -> Result<Report> {
    let first = build(lint, folder, &[])?;
    let errors = first.findings.iter().filter(|finding| finding.severity >= Severity::High);
    let is_compile_error = |rule: &str| rule.starts_with('E');
    let denied: BTreeSet<_> =
        errors.filter_map(|it| it.rule.as_deref()).filter(|it| !is_compile_error(it)).collect();
    if denied.is_empty() {
        return Ok(first);
    }
    // A denied lint stops the build, and leaves the crates after it unexamined.
    let mut whole = build(lint, folder, &["--cap-lints", "warn"])?;
    for finding in &mut whole.findings {
        if finding.rule.as_deref().is_some_and(|rule| denied.contains(rule)) {
            finding.severity = Severity::High;
        }
    }
    Ok(whole)
}

fn build(lint: &Lint, folder: &str, compiler_flags: &[&str]) -> Result<Report> {
    let dir = lint.top.join(folder);
    let mut command = lint.command(VARIABLES);
    // Beside the checkout, which is cleaned before each run.
    command.current_dir(&dir).env("CARGO_TARGET_DIR", lint.top.with_added_extension("target"));
    command.args([
        "clippy",
        "--workspace",
        "--all-targets",
        "--keep-going",
        "--message-format=json",
    ]);
    let separator = (!lint.args().iter().any(|word| word == "--")).then_some("--");
    command.args(lint.args()).args(separator).args(compiler_flags);
    let output = lint.run(command, &[0, 101])?;
    let exists = |path: &RepoPath| lint.top.join(path.as_str()).is_file();
    let root =
        Root { dir: &lint.top, prefix: folder.trim_end_matches('/').into(), exists: &exists };
    let mut report = match (output.code()?, formats::read(&output.stdout, &root)) {
        (0, read) => read?,
        (_, Ok(report)) if !report.findings.is_empty() => report,
        _ => return Err(output.failure()),
    };
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let events = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let own = events.filter(|event| {
        event["manifest_path"].as_str().is_some_and(|it| Path::new(it).starts_with(&dir))
    });
    let sources = own.filter_map(|event| sources(&event)).flatten().unique();
    let sources = sources.map(|source| format!("{folder}{source}").as_str().into());
    report.covered = Some(sources.filter(exists).collect());
    Ok(report)
}

/// The files that went into an artifact, from the list that the compiler leaves beside it.
fn sources(event: &Value) -> Option<Vec<String>> {
    let artifact = Path::new(event["filenames"][0].as_str()?);
    let name = artifact.file_stem()?.to_str()?.strip_prefix("lib")?;
    let list = std::fs::read_to_string(artifact.with_file_name(format!("{name}.d"))).ok()?;
    let files = list
        .lines()
        .filter_map(|line| line.strip_suffix(':'))
        .filter(|it| Path::new(it).is_relative());
    Some(files.map(|file| file.replace("\\ ", " ")).collect())
}
