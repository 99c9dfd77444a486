//! ShellCheck, on the files that their name or their first line shows to be shell scripts.

use std::io::{BufRead, BufReader, Read};

use anyhow::Result;

use super::{Lint, Linted};
use crate::formats;
use crate::model::{Linter, RepoPath, Report, ReviewerKind};

const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "bats"];
/// Keeps a command line within the system's limit.
const FILES_PER_CALL: usize = 200;

pub(super) fn run(lint: &Lint) -> Result<Linted> {
    let files = lint.files.iter().filter(|file| file.after.is_some_and(|it| it.mode.is_file()));
    let scripts: Vec<_> =
        files.map(|file| file.path.clone()).filter(|it| is_script(lint, it)).collect();
    let mut report = Report::empty(ReviewerKind::Exhaustive);
    for batch in scripts.chunks(FILES_PER_CALL) {
        let mut command = lint.command(&[]);
        command.args(["--format", "json1"]).args(lint.args());
        command.args(batch.iter().map(|path| format!("./{path}")));
        let log = lint.run(command, &[0, 1])?;
        let mut found = lint.job.with_root(|root| formats::read(&log.stdout, root))?;
        report.findings.append(&mut found.findings);
        report.gaps.append(&mut found.gaps);
    }
    report.covered = Some(scripts);
    Ok((lint.version(lint.command(&[]))?, report))
}

fn is_script(lint: &Lint, path: &RepoPath) -> bool {
    if !Linter::Shellcheck.reads(path) || !lint.job.reviewer.wants(path) {
        return false;
    }
    let Ok(file) = std::fs::File::open(lint.top.join(path.as_str())) else { return false };
    let first =
        BufReader::new(file.take(200)).lines().next().and_then(Result::ok).unwrap_or_default();
    match first.strip_prefix("#!") {
        Some(line) => line.split(['/', ' ', '\t']).any(|word| SHELLS.contains(&word)),
        None => path.file_name().contains('.'),
    }
}
