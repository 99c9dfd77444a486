//! Ruff.

use anyhow::Result;

use super::{Lint, Linted};
use crate::formats;

pub(super) fn run(lint: &Lint) -> Result<Linted> {
    let check = |more: &[&str]| {
        let mut command = lint.command(&[]);
        // A project's `fix = true` would edit the files and report nothing.
        command.args([
            "check",
            "--no-fix",
            "--no-fix-only",
            "--no-cache",
            "--no-respect-gitignore",
        ]);
        command.args(lint.args()).args(more);
        command
    };
    let log = lint.run(check(&["--output-format", "sarif"]), &[0, 1])?;
    let mut report = lint.job.with_root(|root| formats::read(&log.stdout, root))?;
    let listed = lint.run(check(&["--show-files"]), &[0])?;
    report.covered =
        Some(String::from_utf8_lossy(&listed.stdout).lines().map(|it| lint.relative(it)).collect());
    Ok((lint.version(lint.command(&[]))?, report))
}
