//! A project in memory, reviewed commit after commit.

mod absence;
mod anchoring;
mod comparing;
mod following;
mod grounds;
mod groups;
mod joining;
mod linting;
mod lookalikes;
mod moving;
mod properties;
mod scale;
mod wording;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::{Changed, Code, Extent, Review, anchor, judge};
use crate::model::{
    Actor, BlobId, Decision, DecisionKind, Entry, Evidence, Gap, Key, RecordId, RepoPath, Reported,
    ReviewerKind, Role, RunId, Severity, ShortHash, Span, Standing, Stored, Thread, Verdict,
    VerdictKind,
};

#[derive(Clone, Default)]
struct Project {
    files: BTreeMap<RepoPath, BlobId>,
    blobs: BTreeMap<BlobId, Arc<str>>,
    /// The files as they were last reviewed.
    reviewed: BTreeMap<RepoPath, BlobId>,
    changed: Vec<Changed>,
    /// The commits since then, if a test makes several.
    steps: Vec<Vec<Changed>>,
    /// What each run reviewed.
    changes: BTreeMap<RunId, Vec<Changed>>,
    /// Tells apart the runs of two copies of a project.
    name: &'static str,
    runs: u32,
    threads: Vec<Thread>,
    entries: Vec<Entry>,
    decisions: Vec<Stored<Decision>>,
    // What the next run says besides its findings.
    tool: &'static str,
    version: &'static str,
    verdicts: Vec<Verdict>,
    covered: Option<Vec<RepoPath>>,
    asked: Vec<RepoPath>,
    gaps: Vec<Gap>,
    reviewed_lines: Vec<ShortHash>,
}

impl Code for Project {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId> {
        self.files.get(path).copied()
    }

    fn text(&self, blob: BlobId) -> Option<Arc<str>> {
        self.blobs.get(&blob).cloned()
    }

    fn changed(&self) -> &[Changed] {
        &self.changed
    }

    fn steps(&self) -> Vec<Vec<Changed>> {
        self.steps.clone()
    }

    fn reviewed_by(&self, run: RunId) -> Option<Vec<Changed>> {
        self.changes.get(&run).cloned()
    }
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let mut project = Self::default();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&mut self, path: &str, text: &str) {
        let blob = BlobId(gix::ObjectId::from_bytes_or_panic(&Key::of([text]).0));
        self.blobs.insert(blob, text.into());
        self.files.insert(path.into(), blob);
    }

    fn read(&self, path: &str) -> Arc<str> {
        self.blobs[&self.files[&path.into()]].clone()
    }

    #[track_caller]
    fn edit(&mut self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "no {from:?} in {path}");
        self.write(path, &text.replacen(from, to, 1));
    }

    fn remove(&mut self, path: &str) {
        self.files.remove(&path.into());
    }

    /// Forgets every old version, as `git gc` does after an amend.
    fn prune(&mut self) {
        self.blobs.retain(|blob, _| self.files.values().contains(blob));
    }

    fn note_changes(&mut self) {
        let paths = self.files.keys().merge(self.reviewed.keys()).dedup();
        let changes = paths.map(|path| Changed {
            path: path.clone(),
            before: self.reviewed.get(path).copied(),
            after: self.blob_at(path),
        });
        self.changed = changes.filter(|change| change.before != change.after).collect();
    }

    /// Ends a commit that is not reviewed by itself.
    fn commit(&mut self) {
        let mut since = self.clone();
        for change in self.steps.iter().flatten() {
            since.reviewed.remove(&change.path);
            since.reviewed.extend(change.after.map(|blob| (change.path.clone(), blob)));
        }
        since.note_changes();
        self.steps.push(since.changed);
    }

    /// A finding of the rule `needle` on each place where that text occurs.
    fn search(&self, needle: &str) -> Vec<Reported> {
        let mut found = Vec::new();
        for (path, blob) in &self.files {
            for (line, text) in (1..).zip(self.blobs[blob].trim_start_matches('\u{feff}').lines()) {
                found.extend(text.match_indices(needle).map(|(at, _)| {
                    let (column, end) = (at as u32 + 1, (at + needle.len()) as u32 + 1);
                    Reported {
                        path: Some(path.clone()),
                        span: Some(Span {
                            line,
                            column: Some(column),
                            end_line: line,
                            end_column: Some(end),
                        }),
                        rule: Some(needle.into()),
                        ..Reported::new(format!("Avoid {needle}"), Severity::High)
                    }
                }));
            }
        }
        found
    }

    /// A finding in prose on the first line that holds `needle`.
    #[track_caller]
    fn remark(&self, needle: &str, title: &str) -> Reported {
        let Reported { path, span, .. } = self.search(needle).remove(0);
        let span = span.map(|span| Span::lines(span.line, span.line));
        Reported { path, span, ..Reported::new(title, Severity::High) }
    }

    /// Reviews as a linter that objects to `needle`, and returns the relations.
    fn lint(&mut self, needle: &str) -> Vec<&'static str> {
        self.linted(self.search(needle))
    }

    fn linted(&mut self, findings: Vec<Reported>) -> Vec<&'static str> {
        self.review(ReviewerKind::Exhaustive, findings)
    }

    fn sampled(&mut self, findings: Vec<Reported>) -> Vec<&'static str> {
        self.review(ReviewerKind::Sampled, findings)
    }

    /// The relations of the findings in the report's order, then those of the other threads.
    fn review(&mut self, kind: ReviewerKind, findings: Vec<Reported>) -> Vec<&'static str> {
        self.note_changes();
        self.runs += 1;
        let run = RunId::of([self.name.as_bytes(), &self.runs.to_be_bytes()]);
        self.changes.insert(run, self.changed.clone());
        let (prior, verdicts) =
            (std::mem::take(&mut self.threads), std::mem::take(&mut self.verdicts));
        let (covered, gaps) = (self.covered.take(), std::mem::take(&mut self.gaps));
        let review = Review {
            limits: &Default::default(),
            kind,
            tool: self.tool,
            setup: ShortHash::of([self.version]),
            is_ours: false,
            findings: anchor(run, findings, self),
            verdicts: &verdicts,
            extent: covered
                .as_deref()
                .map_or(Extent::Implied { asked: &self.asked }, Extent::Declared),
            gaps: &gaps,
            decisions: &self.decisions,
            reviewed_lines: &self.reviewed_lines,
            fires_elsewhere: &|_| false,
        };
        let ruling = judge(prior, review, self);
        self.steps.clear();
        (self.threads, self.entries, self.reviewed) =
            (ruling.threads, ruling.entries, self.files.clone());
        self.entries.iter().map(|entry| entry.relation.kind().as_str()).collect()
    }

    fn say(&mut self, thread: usize, verdict: VerdictKind, quote: &str) {
        let (thread, quote) = (self.threads[thread].id().short(), Some(quote.into()));
        self.verdicts.push(Verdict {
            thread,
            verdict,
            reason: "I looked".into(),
            path: None,
            quote,
        });
    }

    fn dismiss(&mut self, thread: usize) {
        let thread = &self.threads[thread];
        let record = Decision {
            comment: None,
            actor: Actor { name: "Ada".into(), role: Role::Person },
            at: jiff::Timestamp::UNIX_EPOCH,
            decision: DecisionKind::FalsePositive,
            duplicate_of: None,
            finding: thread.seen,
            reason: "trusted input".into(),
            severity: thread.severity,
            code_hash: thread.code_hash,
            supersedes: Vec::new(),
            thread: thread.id(),
            until: None,
        };
        self.decisions.push(Stored { id: RecordId::of([thread.id()]), record });
    }

    /// The standing of each thread, oldest first.
    fn standings(&self) -> Vec<&'static str> {
        self.threads.iter().map(standing).collect()
    }

    /// `path:line` of each thread, oldest first.
    fn places(&self) -> Vec<String> {
        let place = |it: &Thread| format!("{}:{}", it.path().unwrap(), it.line().unwrap());
        self.threads.iter().map(place).collect()
    }

    fn evidence(&self) -> Vec<&Evidence> {
        self.entries.iter().flat_map(|entry| &entry.evidence).collect()
    }
}

fn standing(thread: &Thread) -> &'static str {
    match thread.standing {
        Standing::Open => "open",
        Standing::Uncertain { .. } => "uncertain",
        Standing::Suppressed => "suppressed",
        Standing::Resolved(_) => "resolved",
    }
}

const SHOP: &str = "\
import json


def load(request):
    body = request.read()
    order = eval(body.strip())
    return order


def total(order):
    prices = [line.price * line.count for line in order.lines]
    return sum(prices) + order.shipping
";

const LOAD: &str = "\
def load(request):
    body = request.read()
    order = eval(body.strip())
    return order
";

/// `SHOP` with one open thread on its `eval`, from a linter.
fn linted_shop() -> Project {
    let mut project = Project::with(&[("shop.py", SHOP)]);
    assert_eq!(project.lint("eval"), ["new"]);
    project
}

const INJECTION: &str = "Request body is passed to eval, which allows code injection";

/// `SHOP` with one open thread on its `eval`, from a model.
fn sampled_shop() -> Project {
    let mut project = Project::with(&[("shop.py", SHOP)]);
    assert_eq!(project.sampled(vec![project.remark("eval", INJECTION)]), ["new"]);
    project
}
