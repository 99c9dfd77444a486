//! Gathers what the parsers find, and makes one `Report` of it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::knowledge::{Knowledge, Unchecked};
use super::notebook::NotebookLines;
use super::paths::{Paths, Root, without_release};
use super::{FINDING_LIMIT, REPORT_LIMIT, Result, lines, not_a_review, past_limit};
use crate::model::{
    Gap, Linter, OutputCaps, RepoPath, Report, ReportLimits, Reported, ReviewerKind, Severity,
    Tool, Usage, Verdict,
};
use crate::text::grouped;

/// In bytes. The rest of a long title goes to the body, and the rest of the others is cut.
const LONGEST_TITLE: usize = 240;
const LONGEST_BODY: usize = 16 << 10;
const LONGEST_REASON: usize = 2 << 10;
/// A longer one is left out, since a part of it would anchor a finding wrongly.
const LONGEST_QUOTE: usize = 16 << 10;

/// Paths are as the tool wrote them, until `finish` has seen them all.
pub struct Collector<'r> {
    pub root: &'r Root<'r>,
    pub knowledge: Knowledge,
    pub kind: ReviewerKind,
    pub paths: Paths,
    pub verdicts: Vec<Verdict>,
    pub usage: Usage,
    /// Whether a native report has `"complete": true`.
    pub claims_complete: bool,
    pub commits: Vec<String>,
    /// The rules that ran, from the tools that say so.
    pub rules: BTreeSet<String>,
    pub has_unlisted_rules: bool,
    tools: Vec<Tool>,
    caps: Option<OutputCaps>,
    findings: Vec<Reported>,
    /// The findings whose lines count a notebook's code, each with its cell if it names one.
    in_notebooks: Vec<(usize, Option<u32>)>,
    /// Message templates can make the findings far larger than their report.
    text_bytes: usize,
    /// `None` once any part of the report has left its coverage unsaid.
    covered: Option<Vec<RepoPath>>,
    gaps: Vec<Gap>,
    failure: Option<String>,
}

impl<'r> Collector<'r> {
    pub fn new(root: &'r Root<'r>) -> Self {
        Self {
            root,
            knowledge: Knowledge::new(root.linter.clone()),
            commits: Vec::new(),
            rules: BTreeSet::new(),
            has_unlisted_rules: false,
            in_notebooks: Vec::new(),
            kind: ReviewerKind::Exhaustive,
            paths: Paths::default(),
            verdicts: Vec::new(),
            usage: Usage::default(),
            claims_complete: false,
            tools: Vec::new(),
            caps: None,
            findings: Vec::new(),
            text_bytes: 0,
            covered: Some(Vec::new()),
            gaps: Vec::new(),
            failure: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    /// What the table says of the rule, else what the report says, else the tool's usual level.
    pub fn severity(&mut self, rule: Option<&str>, stated: Option<Severity>) -> Severity {
        self.knowledge.severity_of(rule).or(stated).unwrap_or(self.knowledge.unstated_level())
    }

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
        self.caps = self.caps.or_else(|| self.knowledge.linters().find_map(|it| it.caps));
        if self.tools.len() < 32 {
            self.tools.extend(tool.filter(|tool| !self.tools.contains(tool)));
        }
        match (&mut self.covered, covered) {
            (Some(all), Some(more)) => all.extend(more),
            _ => self.covered = None,
        }
    }

    /// Takes a finding whose title may be a whole message, or empty.
    pub fn add(&mut self, finding: Reported) -> Result<()> {
        self.add_in_cell(finding, None)
    }

    pub fn add_in_cell(&mut self, mut finding: Reported, cell: Option<u32>) -> Result<()> {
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
        let is_linted = self.kind == ReviewerKind::Exhaustive;
        let unchecked = is_linted.then(|| self.knowledge.unchecked_after(&finding)).flatten();
        if unchecked.is_some() {
            finding.severity = finding.severity.max(Severity::High);
            self.follow_inner_place(&mut finding);
        }
        split_title(&mut finding);
        match unchecked {
            Some(Unchecked::ItsFile) => self.gap(finding.path.clone(), &finding.title),
            Some(Unchecked::Everything) => {
                self.gap(None, &format!("it stopped at: {}", finding.title));
                // With no file it is about the tool, and no later report would be known to end it.
                if finding.path.is_none() {
                    return Ok(());
                }
            }
            None => {}
        }
        let counts_code =
            || cell.is_some() || self.knowledge.linters().any(|it| it.counts_notebook_code);
        if finding.path.as_ref().is_some_and(|it| it.as_str().ends_with(".ipynb")) && counts_code()
        {
            // Its positions count in a cell's code, which the file holds as JSON.
            finding.edits.clear();
            self.in_notebooks.push((self.findings.len(), cell));
        }
        self.findings.push(finding);
        Ok(())
    }

    /// A compile error may be put on line 1, with its real place in its message.
    fn follow_inner_place(&mut self, finding: &mut Reported) {
        let is_placeholder = finding.span.is_none_or(|span| span.line == 1);
        if let Some(inner) = lines::place_in(&finding.title, self).filter(|_| is_placeholder) {
            (finding.path, finding.span) = (self.paths.note(inner.path), inner.span);
            finding.body = finding.title.clone();
            finding.title = inner.message.to_owned();
        }
    }

    /// Adds a note to the latest finding, if there is one.
    pub fn explain_last(&mut self, note: &str) -> bool {
        let Some(last) = self.findings.last_mut() else { return false };
        if last.body.len() + note.len() < LONGEST_BODY {
            last.body = format!("{}\n{note}", last.body).trim_start().to_owned();
        }
        true
    }

    pub fn gap(&mut self, path: Option<RepoPath>, why: &str) {
        self.gaps.push(Gap { path, why: clipped(why, LONGEST_TITLE).into() });
    }

    /// The tool says that it broke down. What it found before that is a partial review.
    pub fn fail(&mut self, why: &str) {
        self.gap(None, why);
        self.failure.get_or_insert_with(|| why.into());
    }

    pub fn finish(mut self) -> Result<Report> {
        if let Some(cause) = self.failure.filter(|_| self.findings.is_empty()) {
            return Err(not_a_review(&cause));
        }
        let resolved = self.paths.resolve(self.root);
        let files = (self.findings.iter_mut().map(|finding| &mut finding.path))
            .chain(self.verdicts.iter_mut().map(|verdict| &mut verdict.path))
            .chain(self.gaps.iter_mut().map(|gap| &mut gap.path));
        for path in files {
            let file = path.as_ref().and_then(|path| resolved.get(path));
            *path = file.filter(|file| !file.as_str().is_empty()).cloned();
        }
        place_in_notebooks(&mut self.findings, &self.in_notebooks, self.root);
        if self.kind == ReviewerKind::Exhaustive {
            self.findings.iter_mut().for_each(|it| drop_passing_details(it, self.root));
            drop_copies(&mut self.findings);
        }
        let resolve_all = |paths: Vec<_>| {
            paths.iter().filter_map(|it| resolved.get(it)).cloned().unique().collect()
        };
        Ok(Report {
            unchanged: None,
            state: None,
            kind: self.kind,
            tool: combined(self.tools),
            findings: self.findings,
            verdicts: self.verdicts,
            covered: self.covered.map(resolve_all),
            gaps: self.gaps.into_iter().unique_by(|gap| gap.path.clone()).collect(),
            limits: ReportLimits {
                rules: Some(self.rules).filter(|it| !it.is_empty() && !self.has_unlisted_rules),
                caps: self.caps,
            },
            commits: self.commits,
            usage: self.usage,
        })
    }
}

fn place_in_notebooks(findings: &mut [Reported], which: &[(usize, Option<u32>)], root: &Root) {
    let mut notebooks = FxHashMap::default();
    for &(index, cell) in which {
        let Reported { path: Some(path), span, .. } = &mut findings[index] else { continue };
        let read = || NotebookLines::of(&root.files.read(path)?);
        let lines = notebooks.entry(path.clone()).or_insert_with(read);
        *span = lines.as_ref().zip(*span).and_then(|(lines, span)| lines.place(cell, span));
    }
}

/// A finding on a package is about the whole manifest or image, whichever line it is put on and
/// whichever release was scanned.
fn drop_passing_details(finding: &mut Reported, root: &Root) {
    let is_advisory = finding.rule.as_deref().is_some_and(Linter::is_advisory);
    if is_advisory {
        finding.span.take_if(|span| span.line == 1);
    }
    let may_be_image = |path: &&mut RepoPath| is_advisory || path.as_str().contains([':', '@']);
    if let Some(path) = finding.path.as_mut().filter(may_be_image).filter(|it| !root.files.has(it))
    {
        *path = without_release(path.as_str()).as_str().into();
    }
}

/// A header's finding comes once for each file that includes it.
fn drop_copies(findings: &mut Vec<Reported>) {
    let mut seen = FxHashSet::default();
    let is_first: Vec<_> = findings.iter().map(|finding| seen.insert(finding)).collect();
    let mut is_first = is_first.into_iter();
    findings.retain(|_| is_first.next().unwrap_or(true));
}

/// The first tool by name names the report. The others join its version, so that the loss of one is
/// seen as another setup, and not as the end of its findings.
fn combined(tools: Vec<Tool>) -> Option<Tool> {
    let tools = tools.into_iter().sorted_by_key(|it| (it.name.to_lowercase(), it.version.clone()));
    tools.reduce(|first, other| {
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
