//! What the table cannot say of Cargo: how to see past a denied lint, and which files it compiled.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::call::LinterCall;
use crate::model::{RepoPath, Report, Severity};

/// `cargo` stays the same file when rustup updates a toolchain or picks another. These do not.
pub(super) fn rustup_files() -> impl Iterator<Item = PathBuf> {
    let usual = || Some(std::env::home_dir()?.join(".rustup"));
    let home = std::env::var_os("RUSTUP_HOME").map(PathBuf::from).or_else(usual);
    home.into_iter().flat_map(|home| ["settings.toml", "toolchains", "tmp"].map(|it| home.join(it)))
}

pub(super) fn check(call: &LinterCall) -> Result<Report> {
    let first = build(call, &[])?;
    let errors = first.findings.iter().filter(|finding| finding.severity >= Severity::High);
    let is_compile_error = |rule: &str| rule.starts_with('E');
    let denied: BTreeSet<_> =
        errors.filter_map(|it| it.rule.as_deref()).filter(|it| !is_compile_error(it)).collect();
    if denied.is_empty() {
        return Ok(first);
    }
    // A denied lint stops the build, and leaves the crates after it unexamined.
    let mut whole = build(call, &["--cap-lints", "warn"])?;
    for finding in &mut whole.findings {
        if finding.rule.as_deref().is_some_and(|rule| denied.contains(rule)) {
            finding.severity = Severity::High;
        }
    }
    Ok(whole)
}

fn build(call: &LinterCall, compiler_flags: &[&str]) -> Result<Report> {
    let mut words = call.linter.command.iter().chain(&call.job.reviewer.args);
    let separator = (!words.any(|word| word == "--")).then_some(&"--");
    let more = separator.into_iter().chain(compiler_flags).map(ToString::to_string);
    let (mut report, output) = call.check(&[], &more.collect_vec())?;
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let events = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let own = events.filter(|event| {
        event["manifest_path"].as_str().is_some_and(|it| Path::new(it).starts_with(call.top))
    });
    // They count from the top of the workspace, which may lie above our folder.
    let tops = [""].into_iter().chain(call.folder.folders_and_self()).collect_vec();
    let file = |source: String| {
        let mut readings = tops.iter().rev().filter_map(|top| RepoPath::joined(top, &source));
        readings.find(|it| call.files.contains_key(it))
    };
    report.covered =
        Some(own.filter_map(|it| sources(&it)).flatten().filter_map(file).unique().collect());
    Ok(report)
}

/// The files that went into an artifact, from the list that the compiler leaves beside it.
fn sources(event: &Value) -> Option<Vec<String>> {
    let artifact = Path::new(event["filenames"][0].as_str()?);
    let name = artifact.file_stem()?.to_str()?;
    let list = match name.strip_prefix("build-script-") {
        // A build script has a folder to itself, and its list has another name.
        Some(_) => {
            let mut beside = artifact.parent()?.read_dir().ok()?.flatten().map(|it| it.path());
            beside.find(|file| file.extension().is_some_and(|it| it == "d"))?
        }
        None => artifact.with_file_name(format!("{}.d", name.strip_prefix("lib")?)),
    };
    let list = std::fs::read_to_string(list).ok()?;
    let files = list.lines().filter_map(|line| line.strip_suffix(':'));
    Some(files.map(|file| file.replace("\\ ", " ")).collect())
}
