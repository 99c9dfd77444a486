//! Semgrep, with the project's own rules if it has any.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{Lint, Linted, finding};
use crate::model::{Gap, Report, ReviewerKind, Severity, ShortHash, Span};

const OWN_RULES: &[&str] = &[".semgrep.yml", ".semgrep.yaml", ".semgrep"];
const REGISTRY_RULES: &str = "p/default";

#[derive(Deserialize)]
struct SemgrepLog {
    version: String,
    results: Vec<Match>,
    errors: Vec<SemgrepError>,
    paths: SemgrepPaths,
    #[serde(default)]
    time: Value,
}

#[derive(Deserialize)]
struct SemgrepPaths {
    scanned: Vec<String>,
}

#[derive(Deserialize)]
struct Match {
    check_id: String,
    path: String,
    start: SemgrepPosition,
    end: SemgrepPosition,
    extra: Extra,
}

#[derive(Deserialize)]
struct SemgrepPosition {
    line: u32,
    col: u32,
}

#[derive(Deserialize)]
struct Extra {
    message: String,
    severity: String,
}

#[derive(Deserialize)]
struct SemgrepError {
    level: String,
    path: Option<String>,
    #[serde(default)]
    message: String,
}

pub(super) fn run(lint: &Lint) -> Result<Linted> {
    let mut command = lint.command(&[]);
    command.args(["scan", "--json", "--time", "--metrics=off", "--disable-version-check"]);
    command.args(["--no-git-ignore", "--no-rewrite-rule-ids"]);
    if !lint.args().iter().any(|word| word.starts_with("--config") || word == "-c") {
        let own = OWN_RULES.iter().copied().find(|name| lint.top.join(name).exists());
        command.args(["--config", own.unwrap_or(REGISTRY_RULES)]);
    }
    command.args(lint.args()).arg(".");
    let log: SemgrepLog = lint.json(command, &[0, 1])?;
    let mut report = Report::empty(ReviewerKind::Exhaustive);
    for Match { check_id, path, start, end, extra } in log.results {
        let lines = Span::lines(start.line, end.line);
        let span = Span { column: Some(start.col), end_column: Some(end.col), ..lines };
        let severity = match extra.severity.as_str() {
            "ERROR" => Severity::High,
            "INFO" => Severity::Low,
            other => other.parse().unwrap_or(Severity::Medium),
        };
        let path = lint.relative(&path);
        report.findings.push(finding(&path, Some(span), Some(check_id), severity, &extra.message));
    }
    let problems = log.errors.into_iter().filter(|problem| problem.level != "info");
    report.gaps.extend(problems.map(|problem| Gap {
        path: problem.path.map(|path| lint.relative(&path)),
        why: problem.message.lines().next().unwrap_or_default().to_owned(),
    }));
    report.covered = Some(log.paths.scanned.iter().map(|path| lint.relative(path)).collect());
    // The registry's rules change by themselves.
    let rules = log.time["rules"].as_array().into_iter().flatten().map(Value::to_string);
    let rules = ShortHash::of(rules.collect::<std::collections::BTreeSet<_>>());
    Ok((format!("{}, rules {}", log.version, rules.short()), report))
}
