//! `reconcile`: stores what is missing, then reads a run's judgment back.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{
    CommitId, Detail, Entry, ListedEntry, ListedSide, RecordId, Relation, ReviewerName, RunId,
    Text, View,
};
use crate::service::runs;
use crate::service::threads::address::judgment_of;
use crate::service::threads::judging::store_joins;
use crate::workspace::Workspace;

/// A stored judgment.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Reconciled {
    /// `None` if there is no run at all.
    pub run: Option<RunId>,
    /// `None` if the run has none: it has not ended, or it ended without a result.
    pub judgment: Option<RecordId>,
    pub reviewer: Option<ReviewerName>,
    pub commit: Option<CommitId>,
    /// The version of the matcher that made it.
    pub algorithm: Option<u32>,
    /// The judgments that it rests on.
    pub against: Vec<Against>,
    pub entries: Vec<ListedEntry>,
    /// How many joins this call stored.
    pub joins: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Against {
    pub judgment: RecordId,
    pub run: Option<RunId>,
    pub commit: CommitId,
    /// Whether it is of uncommitted work on top of `commit`.
    pub dirty: bool,
}

/// With no `run`, the latest.
pub fn reconcile(ws: &Workspace, run: Option<&str>) -> Result<Reconciled> {
    let ledger = ws.ledger()?;
    let run = match run {
        Some(run) => Some(runs::resolve(ws, run)?),
        None => ledger.runs(None, Some(1))?.first().map(|run| run.id),
    };
    let joins = store_joins(ws)?;
    let Some(judgment) = run.map(|run| judgment_of(ws, run)).transpose()?.flatten() else {
        return Ok(Reconciled { run, joins, ..Reconciled::default() });
    };
    let mut against = Vec::new();
    for &id in judgment.basis.iter().chain(&judgment.follows) {
        against.extend(ledger.judgment(id)?.map(|earlier| Against {
            judgment: id,
            run: earlier.cause.run(),
            commit: earlier.snapshot.commit,
            dirty: earlier.snapshot.dirty,
        }));
    }
    Ok(Reconciled {
        run,
        judgment: Some(judgment.id),
        reviewer: Some(judgment.reviewer.clone()),
        commit: Some(judgment.snapshot.commit),
        algorithm: Some(judgment.algorithm),
        against,
        entries: listed_entries(ws, describe_new(ws, judgment.id, ledger.entries(judgment.id)?)?)?,
        joins,
    })
}

/// A plain new finding is stored without a view, as its thread holds all of it.
fn describe_new(ws: &Workspace, judgment: RecordId, mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
    let is_bare = |entry: &&mut Entry| {
        matches!(entry.relation, Relation::New { .. }) && entry.detail.is_none()
    };
    let mut bare = entries.iter_mut().filter(is_bare).peekable();
    if bare.peek().is_some() {
        let threads = ws.ledger()?.live(judgment)?.into_iter();
        let threads: FxHashMap<_, _> = threads.map(|thread| (thread.seen, thread)).collect();
        for entry in bare {
            let thread = entry.relation.current().and_then(|current| threads.get(&current));
            let after = thread.map(|it| View {
                path: it.path().cloned(),
                line: it.line(),
                text: it.text.clone(),
            });
            entry.detail = Some(Box::new(Detail { after, ..Detail::default() }));
        }
    }
    entries.sort_by_key(|entry| {
        (entry.relation.current().is_none(), entry.relation.current(), entry.relation.prior())
    });
    Ok(entries)
}

pub fn listed_entries(ws: &Workspace, mut entries: Vec<Entry>) -> Result<Vec<ListedEntry>> {
    let details = entries.iter_mut().filter_map(|entry| entry.detail.as_deref_mut());
    ws.ledger()?.read_texts(details.flat_map(|Detail { before, after, remark, .. }| {
        before.iter_mut().chain(after).map(|view| &mut view.text).chain(remark)
    }))?;
    Ok(entries.into_iter().map(listed_entry).collect_vec())
}

fn listed_entry(Entry { thread, relation, evidence, detail }: Entry) -> ListedEntry {
    let Detail { before, after, remark, candidates, decisions } =
        detail.map(|it| *it).unwrap_or_default();
    let side = |View { path, line, text }: View| {
        let claim = text.claim();
        ListedSide { title: claim.title.clone(), path, line, excerpt: claim.excerpt.clone() }
    };
    let remark_text = |text: Text| {
        let claim = text.claim();
        [Some(&claim.title), claim.quote.as_ref()].into_iter().flatten().join("\n")
    };
    let is_uncertain =
        matches!(relation, Relation::UncertainCurrent { .. } | Relation::UncertainPrior { .. });
    ListedEntry {
        relation: relation.name(),
        thread,
        prior: relation.prior(),
        current: relation.current(),
        evidence,
        candidates: is_uncertain.then_some(candidates),
        before: before.map(side),
        after: after.map(side),
        remark: remark.map(remark_text),
        decisions,
    }
}
