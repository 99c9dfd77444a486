//! Gathers what the parsers find, and makes one `Report` of it.

use std::borrow::Cow;

use itertools::Itertools;

use super::Result;
use super::paths::{Paths, Root};
use super::{FINDING_LIMIT, REPORT_LIMIT, linters, not_a_review, past_limit};
use crate::model::{Gap, RepoPath, Report, Reported, ReviewerKind, Severity, Tool, Usage, Verdict};
use crate::text::grouped;

/// In bytes. The rest of a long title goes to the body, and the rest of the others is cut.
const LONGEST_TITLE: usize = 240;
const LONGEST_BODY: usize = 16 << 10;
const LONGEST_REASON: usize = 2 << 10;
/// A longer one is left out, since a part of it would anchor a finding wrongly.
const LONGEST_QUOTE: usize = 16 << 10;

/// Paths are as the tool wrote them, until `finish` has seen them all.
pub struct Collector {
    pub kind: ReviewerKind,
    pub paths: Paths,
    pub verdicts: Vec<Verdict>,
    pub usage: Usage,
    /// Whether a native report has `"complete": true`.
    pub claims_complete: bool,
    tools: Vec<Tool>,
    findings: Vec<Reported>,
    /// Message templates can make the findings far larger than their report.
    text_bytes: usize,
    /// `None` once any part of the report has left its coverage unsaid.
    covered: Option<Vec<RepoPath>>,
    gaps: Vec<Gap>,
    failure: Option<String>,
}

impl Default for Collector {
    fn default() -> Self {
        Self {
            kind: ReviewerKind::Exhaustive,
            paths: Paths::default(),
            verdicts: Vec::new(),
            usage: Usage::default(),
            claims_complete: false,
            tools: Vec::new(),
            findings: Vec::new(),
            text_bytes: 0,
            covered: Some(Vec::new()),
            gaps: Vec::new(),
            failure: None,
        }
    }
}

impl Collector {
    /// Starts the findings of one tool, with the files that it says it examined.
    pub fn begin(
        &mut self,
        name: Option<&str>,
        version: Option<&str>,
        covered: Option<Vec<RepoPath>>,
    ) {
        let tool = name.map(str::trim).filter(|name| !name.is_empty()).map(|name| Tool {
            name: clipped(name, 100).into(),
            version: version.map(|version| clipped(version, 100).into()),
        });
        if self.tools.len() < 32 {
            self.tools.extend(tool.filter(|tool| !self.tools.contains(tool)));
        }
        match (&mut self.covered, covered) {
            (Some(all), Some(more)) => all.extend(more),
            _ => self.covered = None,
        }
    }

    /// Takes a finding whose title may be a whole message, or empty.
    pub fn add(&mut self, tool: &str, mut finding: Reported) -> Result<()> {
        if self.findings.len() >= FINDING_LIMIT {
            return Err(past_limit(&format!("{} findings", grouped(FINDING_LIMIT as u64))));
        }
        for (field, limit) in [
            (&mut finding.rule, LONGEST_TITLE),
            (&mut finding.same_as, LONGEST_TITLE),
            (&mut finding.suppressed, LONGEST_REASON),
        ] {
            field.take_if(|text| text.trim().is_empty());
            field.iter_mut().for_each(|text| clip(text, limit));
        }
        finding.quote.take_if(|quote| quote.trim().is_empty() || quote.len() > LONGEST_QUOTE);
        self.text_bytes += finding.title.len() + finding.body.len();
        if self.text_bytes > REPORT_LIMIT {
            return Err(past_limit("1 GiB of messages"));
        }
        split_title(&mut finding);
        if self.kind == ReviewerKind::Exhaustive {
            if finding.severity == Severity::High && tool.eq_ignore_ascii_case("ruff") {
                finding.severity = linters::ruff_severity(finding.rule.as_deref());
            }
            if linters::means_unparsed(&finding) {
                self.gap(finding.path.clone(), &finding.title);
            }
        }
        self.findings.push(finding);
        Ok(())
    }

    pub fn gap(&mut self, path: Option<RepoPath>, why: &str) {
        self.gaps.push(Gap { path, why: clipped(why, LONGEST_TITLE).into() });
    }

    /// The tool says that it broke down. What it found before that is a partial review.
    pub fn fail(&mut self, why: &str) {
        self.gap(None, why);
        self.failure.get_or_insert_with(|| why.into());
    }

    pub fn finish(mut self, root: &Root) -> Result<Report> {
        if let Some(cause) = self.failure.filter(|_| self.findings.is_empty()) {
            return Err(not_a_review(&cause));
        }
        let resolved = self.paths.resolve(root);
        let files = (self.findings.iter_mut().map(|finding| &mut finding.path))
            .chain(self.verdicts.iter_mut().map(|verdict| &mut verdict.path))
            .chain(self.gaps.iter_mut().map(|gap| &mut gap.path));
        for path in files {
            let file = path.as_ref().and_then(|path| resolved.get(path));
            *path = file.filter(|file| !file.as_str().is_empty()).cloned();
        }
        let resolve_all = |paths: Vec<_>| {
            paths.iter().filter_map(|it| resolved.get(it)).cloned().unique().collect()
        };
        Ok(Report {
            kind: self.kind,
            tool: combined(self.tools),
            findings: self.findings,
            verdicts: self.verdicts,
            covered: self.covered.map(resolve_all),
            gaps: self.gaps.into_iter().unique_by(|gap| gap.path.clone()).collect(),
            usage: self.usage,
        })
    }
}

/// The first tool names the report. The others join its version, so that the loss of one is seen
/// as a change of set-up, and not as the end of its findings.
fn combined(tools: Vec<Tool>) -> Option<Tool> {
    tools.into_iter().reduce(|first, other| {
        let parts = [first.version, Some(format!("+ {}", other.name)), other.version];
        Tool { name: first.name, version: Some(parts.into_iter().flatten().join(" ")) }
    })
}

fn split_title(finding: &mut Reported) {
    let (title, body) = (finding.title.trim(), finding.body.trim());
    let is_tidy = title.len() == finding.title.len() && body.len() == finding.body.len();
    if !is_tidy || !(1..=LONGEST_TITLE).contains(&title.len()) || title.contains('\n') {
        let whole = [title, body].into_iter().filter(|part| !part.is_empty()).join("\n");
        let (line, rest) = whole.split_once('\n').unwrap_or((&whole, ""));
        let line = line.trim_end();
        finding.body = if line.len() > LONGEST_TITLE { &whole } else { rest.trim_start() }.into();
        finding.title = match line {
            "" => finding.rule.as_deref().unwrap_or("(no message)").into(),
            _ => clipped(line, LONGEST_TITLE).into(),
        };
    }
    clip(&mut finding.body, LONGEST_BODY);
}

fn clip(text: &mut String, limit: usize) {
    if let Cow::Owned(short) = clipped(text, limit) {
        *text = short;
    }
}

/// Cuts between words, since half of a secret would no longer be recognised as one.
pub fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let start = &text[..text.floor_char_boundary(limit - '…'.len_utf8())];
    let start = start.trim_end_matches(|c: char| c.is_ascii_graphic());
    Cow::Owned(format!("{}…", start.trim_end()))
}
