//! ESLint, with the packages that are installed in the user's work tree.

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;

use anyhow::Result;
use serde::Deserialize;

use super::{Lint, Linted, finding, installed};
use crate::model::{Gap, RepoPath, Report, Reported, ReviewerKind, Severity, Span};
use crate::repo::clear_way;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EslintFile {
    file_path: String,
    messages: Vec<EslintMessage>,
    #[serde(default)]
    suppressed_messages: Vec<EslintMessage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EslintMessage {
    rule_id: Option<String>,
    severity: u8,
    message: String,
    /// The file did not parse.
    #[serde(default)]
    fatal: bool,
    line: Option<u32>,
    column: Option<u32>,
    end_line: Option<u32>,
    end_column: Option<u32>,
}

pub(super) fn run(lint: &Lint) -> Result<Linted> {
    link_packages(lint)?;
    let mut command = lint.command(&[]);
    command
        .args(["--format", "json", "--no-error-on-unmatched-pattern"])
        .args(lint.args())
        .arg(".");
    let mut report = Report::empty(ReviewerKind::Exhaustive);
    for file in lint.json::<Vec<EslintFile>>(command, &[0, 1])? {
        let path = lint.relative(&file.file_path);
        for message in file.messages {
            if message.fatal {
                report.gaps.push(Gap { path: Some(path.clone()), why: message.message });
            } else {
                report.findings.push(message.at(&path));
            }
        }
        report.findings.extend(file.suppressed_messages.into_iter().map(|message| Reported {
            suppressed: Some("an eslint-disable comment".into()),
            ..message.at(&path)
        }));
        report.covered.get_or_insert_default().push(path);
    }
    Ok((lint.version(lint.command(&[]))?, report))
}

impl EslintMessage {
    fn at(self, path: &RepoPath) -> Reported {
        let severity = if self.severity == 2 { Severity::High } else { Severity::Medium };
        let span = self.line.filter(|line| *line > 0).map(|line| Span {
            column: self.column,
            end_column: self.end_column,
            ..Span::lines(line, self.end_line.unwrap_or(line))
        });
        finding(path, span, self.rule_id, severity, &self.message)
    }
}

/// The configuration imports its plugins from `node_modules`, which no commit holds.
fn link_packages(lint: &Lint) -> Result<()> {
    let manifests = lint.paths().filter(|path| path.file_name() == "package.json");
    let folders = manifests.filter_map(|path| path.as_str().strip_suffix("package.json"));
    for packages in folders.chain([""]).map(|folder| format!("{folder}node_modules")) {
        if let Some(source) = installed(lint.job.repo, &packages) {
            let link = clear_way(&lint.top, &packages.as_str().into())?;
            symlink(&source, &link)?;
        }
    }
    Ok(())
}
