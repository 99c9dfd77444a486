//! The threads of a few files. A run that changes none of them gives the same bytes again.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TextSource;
use super::table::{Sorted, Table, expand, look_up, offset, run_lengths};
use crate::model::{
    BlobId, FindingId, FindingRef, Place, RecordId, RepoPath, RunId, Severity, ShortHash, Source,
    Span, Standing, Text, TextRecord, TextRef, Thread, ThreadId, is_default,
};

/// How the format spells a thread that has no setup.
const NO_SETUP: ShortHash = ShortHash([0; 8]);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadChunk {
    files: Vec<FileThreads>,
    /// Each thread's latest finding, after the number of threads in a row that it applies to.
    seen: Vec<(u32, LatestFinding)>,
    traits: Vec<Traits>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct FileThreads {
    /// The version of the file that lines count in. Absent if it was missing or is withheld.
    #[serde(default, skip_serializing_if = "is_default")]
    blob: Option<BlobId>,
    /// Absent for threads that have no place.
    #[serde(default, skip_serializing_if = "is_default")]
    path: Option<RepoPath>,
    threads: Vec<ThreadRow>,
    #[serde(default, skip_serializing_if = "is_default")]
    withheld: bool,
}

/// A thread: its place in `traits`, its first finding, its claim's position, its code hash and its
/// lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct ThreadRow(u32, FindingId, u32, ShortHash, Option<RelativeSpan>);

/// The first line less that of the thread before, the last line less the first, and the columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct RelativeSpan(i64, i64, Option<u32>, Option<u32>);

/// What many threads have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
struct Traits {
    #[serde(default, skip_serializing_if = "is_default")]
    aliases: Vec<ThreadId>,
    /// The entry page with the latest notable entry.
    #[serde(default, skip_serializing_if = "is_default")]
    event: Option<RecordId>,
    #[serde(default, skip_serializing_if = "is_default")]
    inherited: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    returns: u32,
    /// The run of the first finding.
    run: RunId,
    setup: ShortHash,
    severity: Severity,
    /// Absent for an open thread.
    #[serde(default, skip_serializing_if = "is_default")]
    standing: Option<Sorted<Standing>>,
    /// The record that holds the claim.
    text: RecordId,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum LatestFinding {
    /// The open index gives the run and the ordinal.
    #[serde(rename = "shelf")]
    Indexed,
    /// The thread's first finding is also its latest.
    First,
    At(FindingRef),
    /// This many ordinals after the last sighting that is not from the open index, and in its run.
    After(i64),
}

impl ThreadChunk {
    /// Also returns the ordinals of the threads that `main` saw last, which the chunk leaves out.
    pub fn new(threads: &[Thread], main: Option<RunId>) -> Result<(Self, Vec<u32>)> {
        let mut traits = Table::default();
        let mut files = Vec::new();
        let file_of =
            |thread: &Thread| thread.place.as_ref().map(|it| (it.path.clone(), it.source));
        for (file, threads) in &threads.iter().chunk_by(|thread| file_of(thread)) {
            let mut line = 0;
            let threads =
                threads.map(|thread| row(thread, &mut traits, &mut line)).try_collect()?;
            let (path, source) = file.unzip();
            let blob = if let Some(Source::Blob(blob)) = source { Some(blob) } else { None };
            files.push(FileThreads {
                blob,
                path,
                threads,
                withheld: source == Some(Source::Withheld),
            });
        }
        let (seen, ordinals) = sightings(threads, main);
        let traits = commonest_first(traits.values, &mut files);
        Ok((Self { files, seen, traits }, ordinals))
    }

    /// `from_index` yields the sightings that the chunk leaves out.
    pub fn threads(
        &self,
        mut from_index: impl Iterator<Item = FindingRef>,
        texts: TextSource,
    ) -> Result<Vec<Thread>> {
        let traits = self.traits.iter().map(|traits| (traits, texts(traits.text))).collect_vec();
        let mut threads = Vec::with_capacity(self.files.iter().map(|it| it.threads.len()).sum());
        for file in &self.files {
            let mut line = 0;
            for row in &file.threads {
                threads.push(file.thread(row, &traits, &mut line)?);
            }
        }
        let mut before: Option<FindingRef> = None;
        for (sighting, thread) in expand(&self.seen, threads.len())?.zip(&mut threads) {
            thread.seen = match (*sighting, before) {
                (LatestFinding::Indexed, _) => {
                    from_index.next().context("its shelf lacks a sighting")?
                }
                (LatestFinding::First, _) => thread.first,
                (LatestFinding::At(seen), _) => seen,
                (
                    LatestFinding::After(step),
                    Some(FindingRef { finding: FindingId::Reported(n), run }),
                ) => FindingRef { finding: FindingId::Reported(offset(n, step)?), run },
                (LatestFinding::After(_), _) => bail!("a sighting in it follows nothing"),
            };
            if *sighting != LatestFinding::Indexed {
                before = Some(thread.seen);
            }
        }
        ensure!(from_index.next().is_none(), "its shelf has too many sightings");
        Ok(threads)
    }
}

impl FileThreads {
    fn thread(
        &self,
        row: &ThreadRow,
        traits: &[(&Traits, Arc<TextRecord>)],
        line: &mut u32,
    ) -> Result<Thread> {
        let ThreadRow(position, finding, claim, code_hash, lines) = row;
        let (traits, text) = look_up(traits, *position)?;
        let mut span = None;
        if let Some(RelativeSpan(step, length, column, end_column)) = *lines {
            *line = offset(*line, step)?;
            span = Some(Span { line: *line, column, end_line: offset(*line, length)?, end_column });
        }
        let source = match self.blob {
            Some(blob) => Source::Blob(blob),
            None if self.withheld => Source::Withheld,
            None => Source::Missing,
        };
        let first = FindingRef { finding: *finding, run: traits.run };
        Ok(Thread {
            first,
            aliases: traits.aliases.clone(),
            seen: first,
            text: Text::Stored(text.clone(), *claim),
            severity: traits.severity,
            place: self.path.clone().map(|path| Place { path, source, span }),
            standing: traits.standing.clone().map_or(Standing::Open, |standing| standing.0),
            inherited: traits.inherited,
            code_hash: *code_hash,
            setup: Some(traits.setup).filter(|setup| *setup != NO_SETUP),
            returns: traits.returns,
            event: traits.event,
        })
    }
}

pub fn stored_at(text: &Text) -> Result<TextRef> {
    text.stored_at().context("a claim must be stored before what refers to it")
}

fn row(thread: &Thread, table: &mut Table<Traits>, line: &mut u32) -> Result<ThreadRow> {
    let TextRef(text, claim) = stored_at(&thread.text)?;
    let traits = table.position(&Traits {
        aliases: thread.aliases.clone(),
        event: thread.event,
        inherited: thread.inherited,
        returns: thread.returns,
        run: thread.first.run,
        setup: thread.setup.unwrap_or(NO_SETUP),
        severity: thread.severity,
        standing: (thread.standing != Standing::Open).then(|| Sorted(thread.standing.clone())),
        text,
    });
    let lines = thread.place.as_ref().and_then(|place| place.span).map(|span| {
        let step = i64::from(span.line) - i64::from(std::mem::replace(line, span.line));
        RelativeSpan(
            step,
            i64::from(span.end_line) - i64::from(span.line),
            span.column,
            span.end_column,
        )
    });
    Ok(ThreadRow(traits, thread.first.finding, claim, thread.code_hash, lines))
}

/// In this order a changed thread does not renumber the others, which keeps git's deltas small.
fn commonest_first(traits: Vec<Traits>, files: &mut [FileThreads]) -> Vec<Traits> {
    let mut uses = vec![0; traits.len()];
    files.iter().flat_map(|file| &file.threads).for_each(|row| uses[row.0 as usize] += 1);
    let sorted = traits.into_iter().enumerate().sorted_by_key(|(old, _)| Reverse(uses[*old]));
    let (old_places, traits): (Vec<_>, Vec<_>) = sorted.unzip();
    let mut new_places = vec![0; traits.len()];
    old_places.into_iter().zip(0..).for_each(|(old, new)| new_places[old] = new);
    files
        .iter_mut()
        .flat_map(|file| &mut file.threads)
        .for_each(|row| row.0 = new_places[row.0 as usize]);
    traits
}

fn sightings(threads: &[Thread], main: Option<RunId>) -> (Vec<(u32, LatestFinding)>, Vec<u32>) {
    let mut ordinals = Vec::new();
    let mut before: Option<FindingRef> = None;
    let sightings = threads.iter().map(|&Thread { seen, first, .. }| {
        if let (FindingId::Reported(ordinal), true) = (seen.finding, Some(seen.run) == main) {
            ordinals.push(ordinal);
            return LatestFinding::Indexed;
        }
        let before = before.replace(seen).filter(|before| before.run == seen.run);
        match (before.map(|before| before.finding), seen.finding) {
            _ if seen == first => LatestFinding::First,
            (Some(FindingId::Reported(from)), FindingId::Reported(to)) => {
                LatestFinding::After(i64::from(to) - i64::from(from))
            }
            _ => LatestFinding::At(seen),
        }
    });
    (run_lengths(sightings), ordinals)
}
