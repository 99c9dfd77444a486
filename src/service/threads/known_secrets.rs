//! A secret that one finding has pointed at stays out of all that is written after it.

use anyhow::Result;

use super::code::SnapshotCode;
use super::predecessors::predecessors;
use super::standpoint::Standpoint;
use super::state::carry_over;
use crate::model::{Finding, Reported, ReviewerName, RunId, Severity, Source};
use crate::reconcile::{self, Code};
use crate::service::Workspace;

/// Earlier findings in files with secrets. The redactor learns the values again from where they point.
pub(super) struct KnownSecrets(Vec<Reported>);

impl KnownSecrets {
    /// A linter that is about to repeat its own findings can be left out, as `except`.
    pub fn at(ws: &Workspace, at: &Standpoint, except: Option<&ReviewerName>) -> Result<Self> {
        let mut pointers = Vec::new();
        let others = predecessors(ws, at)?.into_iter().filter(|(name, _)| Some(name) != except);
        for (judgment, _) in others.flat_map(|(_, from)| from.lines) {
            let mut threads = ws.ledger()?.live(judgment.id)?;
            threads.retain(|it| {
                it.place.as_ref().is_some_and(|place| place.source == Source::Withheld)
            });
            for thread in carry_over(ws, threads, judgment.snapshot.tree, at)? {
                let claim = thread.text.claim();
                pointers.push(Reported {
                    rule: claim.rule.clone(),
                    path: thread.path().cloned(),
                    span: thread.place.as_ref().and_then(|place| place.span),
                    ..Reported::new(claim.title.clone(), thread.severity)
                });
            }
        }
        Ok(Self(pointers))
    }

    pub fn anchor(self, run: RunId, mut reported: Vec<Reported>, code: &dyn Code) -> Vec<Finding> {
        let count = reported.len();
        reported.extend(self.0);
        let mut findings = reconcile::anchor(run, reported, code);
        findings.truncate(count);
        findings
    }
}

/// What somebody wrote about the code at `at`, without its secrets.
pub(super) fn redact(ws: &Workspace, at: &Standpoint, run: RunId, text: &str) -> Result<String> {
    let code = SnapshotCode::new(ws, at.snapshot.tree, []);
    let remark = Reported { body: text.into(), ..Reported::new("Remark", Severity::Info) };
    let redacted = KnownSecrets::at(ws, at, None)?.anchor(run, vec![remark], &code);
    Ok(redacted.iter().map(|finding| finding.text.claim().body.as_str()).collect())
}
