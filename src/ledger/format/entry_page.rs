//! A judgment's entries. Notable ones, which have details, are stored one by one. Routine ones,
//! such as a finding that only continues, are stored in bulk.

use anyhow::{Context, Result};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TextSource;
use super::chunk::stored_at;
use super::table::{Sorted, Table, expand, look_up, offset};
use crate::model::{
    Candidate, Detail, Entry, Evidence, FindingId, FindingRef, RecordId, Relation, RepoPath, RunId,
    ShortHash, Text, TextRecord, TextRef, Thread, ThreadId, View, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EntryPage {
    #[serde(default, skip_serializing_if = "is_default")]
    entries: Vec<EntryRow>,
    forms: Vec<Sorted<Form>>,
    /// A hash of its judgment, so that two judgments with equal entries do not share a page.
    of: ShortHash,
    #[serde(default, skip_serializing_if = "is_default")]
    paths: Vec<RepoPath>,
    /// The text records and earlier entry pages that entries name.
    #[serde(default, skip_serializing_if = "is_default")]
    records: Vec<RecordId>,
    /// The routine entries of the live threads in order, each after the number of threads in a row
    /// that it applies to.
    #[serde(default, skip_serializing_if = "is_default")]
    routine: Vec<(u32, Option<Routine>)>,
    #[serde(default, skip_serializing_if = "is_default")]
    runs: Vec<RunId>,
}

/// A relation without its sides, and the evidence for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
struct Form {
    evidence: Vec<Evidence>,
    relation: Verb,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Verb {
    Continuing,
    New,
    Recurred,
    UncertainCurrent,
    UncertainPrior,
    Carried,
    Silenced,
    Filtered,
    Resolved,
}

/// A place in `forms`. One side is the thread's latest finding. If there are two, the prior is
/// given by a place in `runs` and by its ordinal less the current one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Routine(u32, Option<(u32, i64)>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct EntryRow {
    #[serde(skip_serializing_if = "is_default")]
    after: Option<Side>,
    #[serde(skip_serializing_if = "is_default")]
    before: Option<Side>,
    #[serde(skip_serializing_if = "is_default")]
    candidates: Vec<Sorted<Candidate>>,
    /// A place in `runs`, and a finding.
    #[serde(skip_serializing_if = "is_default")]
    current: Option<(u32, FindingId)>,
    #[serde(skip_serializing_if = "is_default")]
    decisions: Vec<RecordId>,
    form: u32,
    /// The place in `records` of the entry page with this thread's previous notable entry.
    #[serde(skip_serializing_if = "is_default")]
    previous: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    prior: Option<(u32, FindingId)>,
    /// A place in `records`, and a claim's position there.
    #[serde(skip_serializing_if = "is_default")]
    remark: Option<(u32, u32)>,
    /// Marks a routine entry that could not be stored in bulk.
    #[serde(skip_serializing_if = "is_default")]
    routine: bool,
    /// Absent if the thread starts with the current finding or, without one, with the prior.
    #[serde(skip_serializing_if = "is_default")]
    thread: Option<ThreadId>,
}

/// A place in `paths`, a line, a place in `records`, and a claim's position there.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Side(Option<u32>, Option<u32>, u32, u32);

/// An entry that is stored by itself, and the entry page with its thread's notable entry before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notable {
    pub entry: Entry,
    pub previous: Option<RecordId>,
}

/// Live threads in a row whose routine entries are alike, or that have none.
#[derive(Clone)]
pub struct RoutineEntries {
    pub count: u32,
    /// The relation of the first of them, and the evidence.
    pub form: Option<(Relation, Vec<Evidence>)>,
}

impl EntryPage {
    /// Whether `entry` can be stored in bulk, as the routine entry of `thread`.
    pub fn is_routine(entry: &Entry, thread: &Thread) -> bool {
        let fits = match (entry.relation.current(), entry.relation.prior()) {
            (Some(current), Some(prior)) => {
                current == thread.seen && shift(current, prior).is_some()
            }
            (current, prior) => current.or(prior) == Some(thread.seen),
        };
        fits && entry.detail.is_none()
    }

    /// `routine` is empty, or accounts for each thread on the open index.
    pub fn new(of: ShortHash, notable: &[Notable], routine: &[RoutineEntries]) -> Result<Self> {
        let mut tables = PageTables::default();
        let entries = notable.iter().map(|notable| tables.row(notable)).collect::<Result<_>>()?;
        let rows = routine.iter().map(|RoutineEntries { count, form }| {
            (*count, form.as_ref().map(|(relation, evidence)| tables.routine(relation, evidence)))
        });
        let routine = rows
            .coalesce(|a, b| if a.1 == b.1 { Ok((a.0 + b.0, a.1)) } else { Err((a, b)) })
            .collect();
        Ok(Self {
            entries,
            forms: tables.forms.values,
            of,
            paths: tables.paths.values,
            records: tables.records.values,
            routine,
            runs: tables.runs.values,
        })
    }

    pub fn notable(&self, texts: TextSource) -> Result<Vec<Notable>> {
        self.entries.iter().map(|row| self.entry(row, texts)).collect()
    }

    /// The threads that its entries resolve, each with the files that it was in.
    pub fn resolutions(&self) -> Result<Vec<(ThreadId, Vec<RepoPath>)>> {
        let entries = self.notable(&TextRecord::withheld)?.into_iter().map(|it| it.entry);
        let resolving = entries.filter(|it| matches!(it.relation, Relation::Resolved { .. }));
        let with_paths = |entry: Entry| {
            let views = entry.detail.into_iter().flat_map(|it| [it.before, it.after]);
            (entry.thread, views.filter_map(|view| view?.path).collect())
        };
        Ok(resolving.map(with_paths).collect())
    }

    pub fn has_routine(&self) -> bool {
        !self.routine.is_empty()
    }

    pub fn routine(&self, live: &[Thread]) -> Result<Vec<Entry>> {
        let entry = |routine: &Routine, thread: &Thread| {
            let form = &look_up(&self.forms, routine.0)?.0;
            let prior = match (routine.1, thread.seen.finding) {
                (Some((run, shift)), FindingId::Reported(ordinal)) => {
                    Some(self.finding((run, FindingId::Reported(offset(ordinal, shift)?)))?)
                }
                _ if form.relation == Verb::Filtered => None,
                _ => Some(thread.seen),
            };
            let relation = form.relation.between(Some(thread.seen), prior)?;
            Ok(Entry {
                thread: thread.id(),
                relation,
                evidence: form.evidence.clone(),
                detail: None,
            })
        };
        let pairs = expand(&self.routine, live.len())?.zip(live);
        pairs.filter_map(|(routine, thread)| Some(entry(routine.as_ref()?, thread))).collect()
    }

    fn entry(&self, row: &EntryRow, texts: TextSource) -> Result<Notable> {
        let text = |record, claim| {
            anyhow::Ok(Text::Stored(texts(*look_up(&self.records, record)?), claim))
        };
        let view = |Side(path, line, record, claim)| {
            let path = path.map(|path| look_up(&self.paths, path).cloned()).transpose()?;
            anyhow::Ok(View { path, line, text: text(record, claim)? })
        };
        let form = &look_up(&self.forms, row.form)?.0;
        let current = row.current.map(|it| self.finding(it)).transpose()?;
        let prior = row.prior.map(|it| self.finding(it)).transpose()?;
        let detail = Detail {
            before: row.before.map(view).transpose()?,
            after: row.after.map(view).transpose()?,
            remark: row.remark.map(|(record, claim)| text(record, claim)).transpose()?,
            candidates: row.candidates.iter().map(|candidate| candidate.0).collect(),
            decisions: row.decisions.clone(),
        };
        let thread = row.thread.or_else(|| current.or(prior).map(|first| first.thread_id()));
        let entry = Entry {
            thread: thread.context("an entry in it has no thread")?,
            relation: form.relation.between(current, prior)?,
            evidence: form.evidence.clone(),
            detail: (!row.routine).then(|| Box::new(detail)),
        };
        let previous = row.previous.map(|at| look_up(&self.records, at).copied()).transpose()?;
        Ok(Notable { entry, previous })
    }

    fn finding(&self, (run, finding): (u32, FindingId)) -> Result<FindingRef> {
        Ok(FindingRef { finding, run: *look_up(&self.runs, run)? })
    }
}

#[derive(Default)]
struct PageTables {
    forms: Table<Sorted<Form>>,
    paths: Table<RepoPath>,
    records: Table<RecordId>,
    runs: Table<RunId>,
}

impl PageTables {
    fn form(&mut self, relation: &Relation, evidence: &[Evidence]) -> u32 {
        let form = Form { evidence: evidence.to_vec(), relation: Verb::of(relation) };
        self.forms.position(&Sorted(form))
    }

    fn routine(&mut self, relation: &Relation, evidence: &[Evidence]) -> Routine {
        let sides = relation.current().zip(relation.prior());
        let prior = sides.and_then(|(current, prior)| {
            Some((self.runs.position(&prior.run), shift(current, prior)?))
        });
        Routine(self.form(relation, evidence), prior)
    }

    fn row(&mut self, Notable { entry, previous }: &Notable) -> Result<EntryRow> {
        let (current, prior) = (entry.relation.current(), entry.relation.prior());
        let starts_thread = current.or(prior).is_some_and(|it| it.thread_id() == entry.thread);
        let mut finding = |it: FindingRef| (self.runs.position(&it.run), it.finding);
        let mut row = EntryRow {
            current: current.map(&mut finding),
            prior: prior.map(&mut finding),
            form: self.form(&entry.relation, &entry.evidence),
            previous: previous.map(|page| self.records.position(&page)),
            routine: entry.detail.is_none(),
            thread: (!starts_thread).then_some(entry.thread),
            ..EntryRow::default()
        };
        if let Some(detail) = &entry.detail {
            row.after = detail.after.as_ref().map(|view| self.side(view)).transpose()?;
            row.before = detail.before.as_ref().map(|view| self.side(view)).transpose()?;
            row.remark = detail.remark.as_ref().map(|text| self.text(text)).transpose()?;
            row.candidates = detail.candidates.iter().copied().map(Sorted).collect();
            row.decisions = detail.decisions.clone();
        }
        Ok(row)
    }

    fn text(&mut self, text: &Text) -> Result<(u32, u32)> {
        let TextRef(record, claim) = stored_at(text)?;
        Ok((self.records.position(&record), claim))
    }

    fn side(&mut self, view: &View) -> Result<Side> {
        let (record, claim) = self.text(&view.text)?;
        Ok(Side(view.path.as_ref().map(|path| self.paths.position(path)), view.line, record, claim))
    }
}

/// The prior's ordinal less the current one, if both have one.
fn shift(current: FindingRef, prior: FindingRef) -> Option<i64> {
    match (current.finding, prior.finding) {
        (FindingId::Reported(current), FindingId::Reported(prior)) => {
            Some(i64::from(prior) - i64::from(current))
        }
        _ => None,
    }
}

impl Verb {
    fn of(relation: &Relation) -> Self {
        match relation {
            Relation::Continuing { .. } => Self::Continuing,
            Relation::New { .. } => Self::New,
            Relation::Recurred { .. } => Self::Recurred,
            Relation::UncertainCurrent { .. } => Self::UncertainCurrent,
            Relation::UncertainPrior { .. } => Self::UncertainPrior,
            Relation::Carried { .. } => Self::Carried,
            Relation::Silenced { .. } => Self::Silenced,
            Relation::Filtered { .. } => Self::Filtered,
            Relation::Resolved { .. } => Self::Resolved,
        }
    }

    fn between(self, current: Option<FindingRef>, earlier: Option<FindingRef>) -> Result<Relation> {
        let current = || current.context("an entry in it lacks its current finding");
        let prior = || earlier.context("an entry in it lacks its prior finding");
        Ok(match self {
            Self::Continuing => Relation::Continuing { current: current()?, prior: prior()? },
            Self::New => Relation::New { current: current()? },
            Self::Recurred => Relation::Recurred { current: current()?, prior: prior()? },
            Self::UncertainCurrent => Relation::UncertainCurrent { current: current()? },
            Self::UncertainPrior => Relation::UncertainPrior { prior: prior()? },
            Self::Carried => Relation::Carried { prior: prior()? },
            Self::Silenced => Relation::Silenced { prior: prior()? },
            Self::Filtered => Relation::Filtered { current: current()?, prior: earlier },
            Self::Resolved => Relation::Resolved { prior: prior()? },
        })
    }
}
