//! A secret that one finding has pointed at stays out of all that is written after it.

use anyhow::Result;

use crate::history::search::{Earlier, predecessors};
use crate::history::thread_set::{SnapshotCode, rank};
use crate::model::{Change, Finding, Reported, RunId, Severity};
use crate::reconcile::{self, Code};
use crate::redact::Redactor;
use crate::workspace::Workspace;

/// Earlier findings in files with secrets. The redactor learns the values again from where they point.
pub struct KnownSecrets(Vec<Reported>);

impl KnownSecrets {
    pub fn among<'a>(
        ws: &Workspace,
        change: &Change,
        earlier: impl IntoIterator<Item = &'a Earlier>,
    ) -> Result<Self> {
        let mut pointers = Vec::new();
        for earlier in earlier {
            let mut threads = ws.ledger()?.secret_pointers(earlier.judgment.id)?;
            if threads.is_empty() {
                continue;
            }
            for source in rank(ws, vec![earlier.clone()], change.head)? {
                let code = SnapshotCode::of(ws, change, source.changed(ws, &threads, change)?);
                ws.ledger()?.read_texts(threads.iter_mut().map(|thread| &mut thread.text))?;
                reconcile::project(&mut threads, &code);
                code.was_readable()?;
            }
            for thread in threads {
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

    /// Takes these secrets out of any text.
    pub fn redactor(&self, code: &dyn Code) -> Redactor {
        Redactor::for_report(&self.0, |path, line| {
            let text = code.text(code.blob_at(path)?)?;
            text.lines().nth(line.checked_sub(1)? as usize).map(String::from)
        })
    }

    /// Anchors a report with these secrets taken out of it.
    pub fn anchor(self, run: RunId, mut reported: Vec<Reported>, code: &dyn Code) -> Vec<Finding> {
        let count = reported.len();
        reported.extend(self.0);
        let mut findings = reconcile::anchor(run, reported, code);
        findings.truncate(count);
        findings
    }
}

/// What somebody wrote about a change's code, without its secrets.
pub fn redact(ws: &Workspace, change: &Change, run: RunId, text: &str) -> Result<String> {
    let code = SnapshotCode::of(ws, change, []);
    let remark = Reported { body: text.into(), ..Reported::new("Remark", Severity::Info) };
    let secrets = KnownSecrets::among(ws, change, predecessors(ws, change)?.values().flatten())?;
    let redacted = secrets.anchor(run, vec![remark], &code);
    Ok(redacted.iter().map(|finding| finding.text.claim().body.as_str()).collect())
}
