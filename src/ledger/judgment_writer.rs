//! Turning a ruling into records, such that what has not changed is not stored again.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Writer;
use super::format::{
    EntryPage, JudgmentRecord, Live, Notable, OpenIndex, ResolvedSet, RoutineEntries, Salt, Slot,
    Texts, ThreadChunk,
};
use super::kept::{Kept, Stretch, interleave};
use super::resolved::ResolvedUpdate;
use crate::model::{
    Claim, Entry, Judgment, RecordId, RepoPath, Ruling, RunId, ShortHash, Source, Text, Thread,
    ThreadId,
};

/// One thread in this many starts a chunk.
const CHUNK_THREADS: u8 = 64;
/// A file, or a part of the resolved threads, with no more threads than this is never cut.
const UNCUT_THREADS: usize = 128;
/// The most threads in a chunk.
const CHUNK_LIMIT: usize = 1024;
/// An open index with no more chunks than this is part of its judgment, and not a record of its own.
const INLINE_CHUNKS: usize = 2;
/// About how much one entry page or text record holds.
const PAGE_ENTRIES: usize = 512;
const TEXT_CLAIMS: usize = 128;
const TEXT_BYTES: usize = 256 << 10;

impl Writer<'_> {
    /// `ruling.threads` holds all live threads, and the closed ones on the paths in `keep_closed`.
    /// The closed threads on other paths are kept from the judgment that it names.
    pub fn add_judgment(
        &mut self,
        judgment: &Judgment,
        ruling: Ruling,
        keep_closed: Option<(RecordId, &BTreeSet<RepoPath>)>,
    ) -> Result<RecordId> {
        self.add_judgment_beside(judgment, ruling, keep_closed, &[])
    }

    /// The same, but the live threads in the `kept` sections are not in the ruling.
    pub fn add_judgment_beside(
        &mut self,
        judgment: &Judgment,
        ruling: Ruling,
        keep_closed: Option<(RecordId, &BTreeSet<RepoPath>)>,
        kept: &[Kept],
    ) -> Result<RecordId> {
        let Ruling { mut entries, mut threads } = ruling;
        self.withhold_sources(&mut threads)?;
        threads.sort_unstable_by(|a, b| {
            a.is_resolved().cmp(&b.is_resolved()).then_with(|| by_place(a, b))
        });
        entries.sort_by_key(|it| (it.relation.current(), it.relation.prior(), it.thread));
        self.add_texts(judgment, &mut threads, &mut entries)?;
        let live = threads.partition_point(|thread| !thread.is_resolved());
        let stretches = interleave(&threads[..live], kept);
        let entries = SortedEntries::new(entries, &threads, live, &stretches)?;
        let entry_pages = self.add_entry_pages(judgment, entries, &mut threads)?;
        let closed = threads.split_off(live);
        let live = self.add_open_index(judgment, &threads, &stretches)?;
        let no_paths = BTreeSet::new();
        let (old, replaced) = match keep_closed {
            Some((from, paths)) => (self.ledger().part::<JudgmentRecord>(from)?.closed, paths),
            None => (ResolvedSet::default(), &no_paths),
        };
        let closed =
            ResolvedUpdate::new(self, &judgment.reviewer, replaced).update(old, "", closed)?;
        self.only_joins &= judgment.is_join();
        let stored = JudgmentRecord { about: judgment.clone(), entry_pages, closed, live };
        self.add(&stored, None, judgment.reviewer.as_str())
    }

    /// The hash of a small file would give away the secret that was redacted from its excerpt.
    fn withhold_sources(&self, threads: &mut [Thread]) -> Result<()> {
        self.ledger().read_texts(threads.iter_mut().map(|thread| &mut thread.text))?;
        let mut paths = FxHashSet::default();
        let mut sources = FxHashSet::default();
        for thread in threads.iter() {
            let is_redacted = thread.text.claim().excerpt.as_ref().is_some_and(|it| it.redacted);
            if let Some(place) = thread.place.as_ref().filter(|_| is_redacted) {
                paths.insert((thread.is_resolved(), place.path.clone()));
                sources.insert(place.source);
            }
        }
        for thread in threads.iter_mut().filter(|_| !paths.is_empty()) {
            let closed = thread.is_resolved();
            if let Some(place) = thread.place.as_mut().filter(|it| it.source != Source::Missing)
                && (sources.contains(&place.source)
                    || paths.contains(&(closed, place.path.clone())))
            {
                place.source = Source::Withheld;
            }
        }
        Ok(())
    }

    /// Stores each fresh claim once, and makes every text refer to where it is.
    fn add_texts(
        &mut self,
        judgment: &Judgment,
        threads: &mut [Thread],
        entries: &mut [Entry],
    ) -> Result<()> {
        let mut positions = FxHashMap::default();
        let mut claims = Vec::new();
        let mut fresh = Vec::new();
        let mut threads_claims = 0;
        let of_threads = threads.iter_mut().map(|thread| (&mut thread.text, false));
        let of_entries = entries.iter_mut().flat_map(texts_of).map(|text| (text, true));
        for (text, aside) in of_threads.chain(of_entries) {
            let Text::Fresh(claim) = text else { continue };
            let position = *positions.entry(claim.clone()).or_insert_with(|| {
                claims.push(claim.clone());
                threads_claims += usize::from(!aside);
                claims.len() - 1
            });
            fresh.push((text, position));
        }
        let (of_threads, of_entries) = claims.split_at(threads_claims);
        let chunks = text_chunks(of_threads).map(|chunk| (chunk, false));
        let chunks = chunks.chain(text_chunks(of_entries).map(|chunk| (chunk, true))).collect_vec();
        let is_join = judgment.is_join();
        let ids = self.add_each(&chunks, |&(chunk, aside), encoder| {
            let claims = chunk.iter().cloned().map(Some).collect();
            let salt = (!is_join).then(Salt::random).transpose()?;
            let texts = Texts { aside, claims, snapshot: judgment.snapshot };
            Ok((encoder.encode(&texts, salt.as_ref(), judgment.reviewer.as_str())?, ()))
        })?;
        let stored = ids.iter().zip(&chunks).flat_map(|((id, ()), (chunk, _))| {
            let record = self.ledger().text_record(*id);
            (0..chunk.len() as u32).map(move |position| Text::Stored(record.clone(), position))
        });
        let stored = stored.collect_vec();
        fresh.into_iter().for_each(|(text, position)| *text = stored[position].clone());
        Ok(())
    }

    /// Stores the entries, and points each thread that has a notable one at its entry page.
    fn add_entry_pages(
        &mut self,
        judgment: &Judgment,
        SortedEntries { notable, owners, routine }: SortedEntries,
        threads: &mut [Thread],
    ) -> Result<Vec<RecordId>> {
        let mut pages = Vec::new();
        let mut start = 0;
        while start < notable.len() || (pages.is_empty() && !routine.is_empty()) {
            let mut end = notable.len().min(start + PAGE_ENTRIES);
            // A thread points at one entry page, so its entries stay together.
            while owners.get(end).is_some_and(|owner| owner.is_some() && *owner == owners[end - 1])
            {
                end += 1;
            }
            pages.push(start..end);
            start = end;
        }
        let of = ShortHash::of([serde_json::to_vec(judgment)?]);
        let ids = self.add_each(&pages, |page, encoder| {
            let routine = if page.start == 0 { routine.as_slice() } else { &[] };
            let record = EntryPage::new(of, &notable[page.clone()], routine)?;
            Ok((encoder.encode(&record, None, judgment.reviewer.as_str())?, ()))
        })?;
        for (page, (id, ())) in pages.into_iter().zip(&ids) {
            let with_detail = page.filter(|&at| notable[at].entry.detail.is_some());
            with_detail
                .filter_map(|at| owners[at])
                .for_each(|owner| threads[owner].event = Some(*id));
        }
        Ok(ids.into_iter().map(|(id, ())| id).collect())
    }

    fn add_open_index(
        &mut self,
        judgment: &Judgment,
        threads: &[Thread],
        stretches: &[Stretch],
    ) -> Result<Live> {
        let mut slots = Vec::new();
        for stretch in stretches {
            slots.extend(match stretch {
                Stretch::Judged(range) => {
                    self.add_live_chunks(judgment, &threads[range.clone()])?
                }
                Stretch::Kept(kept) => kept.slots()?,
            });
        }
        let open_index = OpenIndex::new(&slots);
        Ok(match slots.len() {
            0..=INLINE_CHUNKS => Live::Inline(open_index),
            _ => Live::Record(self.add(&open_index, None, judgment.reviewer.as_str())?),
        })
    }

    fn add_live_chunks(&mut self, judgment: &Judgment, threads: &[Thread]) -> Result<Vec<Slot>> {
        if threads.is_empty() {
            return Ok(Vec::new());
        }
        let chunks = self.add_each(&cut_into_chunks(threads), |(threads, series), encoder| {
            let main = main_run(threads);
            let (chunk, ordinals) = ThreadChunk::new(threads, main)?;
            let series = format!("{} {series}", judgment.reviewer);
            Ok((encoder.encode(&chunk, None, &series)?, (main, ordinals)))
        })?;
        Ok(chunks.iter().map(|(id, (main, ordinals))| Slot::new(*id, *main, ordinals)).collect())
    }

    pub(super) fn add_resolved_chunks(
        &mut self,
        threads: &[Thread],
        series: &str,
    ) -> Result<Vec<RecordId>> {
        let chunks = match threads.len() {
            0 => Vec::new(),
            1..=UNCUT_THREADS => vec![(threads, String::new())],
            _ => cut_into_chunks(threads),
        };
        let chunks = self.add_each(&chunks, |(threads, start), encoder| {
            let (chunk, _) = ThreadChunk::new(threads, None)?;
            Ok((encoder.encode(&chunk, None, &format!("{series} {start}"))?, ()))
        })?;
        Ok(chunks.into_iter().map(|(id, ())| id).collect())
    }
}

struct SortedEntries {
    /// Those that are stored one by one, in the order of their threads.
    notable: Vec<Notable>,
    /// The position of the thread of each of those.
    owners: Vec<Option<usize>>,
    /// Empty if no live thread has one.
    routine: Vec<RoutineEntries>,
}

impl SortedEntries {
    fn new(
        entries: Vec<Entry>,
        threads: &[Thread],
        live: usize,
        stretches: &[Stretch],
    ) -> Result<Self> {
        let mut positions: FxHashMap<ThreadId, usize> = FxHashMap::default();
        for (position, thread) in threads.iter().enumerate() {
            positions.extend(thread.aliases.iter().map(|alias| (*alias, position)));
        }
        let ids = threads.iter().map(Thread::id).collect_vec();
        positions.extend(ids.iter().copied().zip(0..));
        let mut forms = vec![None; live];
        let mut notable = Vec::new();
        for entry in entries {
            let owner = positions.get(&entry.thread).copied();
            let fits =
                |at: usize| ids[at] == entry.thread && EntryPage::is_routine(&entry, &threads[at]);
            match owner.filter(|&at| at < live && forms[at].is_none() && fits(at)) {
                Some(at) => forms[at] = Some((entry.relation, entry.evidence)),
                None => {
                    let previous = owner.and_then(|at| threads[at].event);
                    notable.push((owner, Notable { entry, previous }));
                }
            }
        }
        notable.sort_by_key(|(owner, _)| *owner);
        let (owners, notable) = notable.into_iter().unzip();
        let mut routine = Vec::new();
        for stretch in stretches {
            match stretch {
                Stretch::Judged(range) => routine.extend(
                    range.clone().map(|at| RoutineEntries { count: 1, form: forms[at].take() }),
                ),
                Stretch::Kept(kept) => routine.extend(kept.entries()?),
            }
        }
        if routine.iter().all(|it| it.form.is_none()) {
            routine.clear();
        }
        Ok(Self { notable, owners, routine })
    }
}

pub fn by_place(a: &Thread, b: &Thread) -> Ordering {
    a.place.cmp(&b.place).then_with(|| a.first.cmp(&b.first))
}

/// The texts that an entry refers to.
pub fn texts_of(entry: &mut Entry) -> impl Iterator<Item = &mut Text> {
    entry.detail.iter_mut().flat_map(|detail| {
        let views = detail.before.iter_mut().chain(&mut detail.after);
        views.map(|view| &mut view.text).chain(&mut detail.remark)
    })
}

fn text_chunks(claims: &[Arc<Claim>]) -> impl Iterator<Item = &[Arc<Claim>]> {
    let size = |claim: &Claim| {
        let excerpt = claim.excerpt.as_ref().map_or(0, |excerpt| excerpt.lines.len());
        claim.title.len() + claim.body.len() + claim.quote.as_ref().map_or(0, String::len) + excerpt
    };
    let (mut count, mut bytes) = (0, 0);
    claims.chunk_by(move |last, _| {
        (count, bytes) = (count + 1, bytes + size(last));
        let has_room = count < TEXT_CLAIMS && bytes < TEXT_BYTES;
        if !has_room {
            (count, bytes) = (0, 0);
        }
        has_room
    })
}

/// Cuts sorted threads into chunks, each with a name for where it starts. The cuts depend on the
/// ids of the threads beside them, so a change moves no cut elsewhere.
fn cut_into_chunks(threads: &[Thread]) -> Vec<(&[Thread], String)> {
    let is_marked = |thread: &Thread| thread.id().0[0].is_multiple_of(CHUNK_THREADS);
    let mut cuts = vec![(0, String::new())];
    let mut start = 0;
    for file in threads.chunk_by(|a, b| a.path() == b.path()) {
        let path = file[0].path().map_or("", RepoPath::as_str);
        if file.len() > UNCUT_THREADS {
            let marked = file.iter().enumerate().filter(|(at, it)| *at == 0 || is_marked(it));
            cuts.extend(marked.map(|(at, thread)| (start + at, thread.id().to_string())));
        } else if file.iter().any(is_marked) {
            cuts.push((start, path.to_owned()));
        }
        start += file.len();
    }
    cuts.push((threads.len(), String::new()));
    let pieces = cuts.iter().tuple_windows().flat_map(|((start, name), (end, _))| {
        threads[*start..*end].chunks(CHUNK_LIMIT).map(move |chunk| (chunk, name.clone()))
    });
    pieces.collect()
}

/// The run that saw most of these threads last.
fn main_run(threads: &[Thread]) -> Option<RunId> {
    let runs = threads.iter().map(|thread| thread.seen.run).sorted_unstable();
    runs.dedup_with_count().max().map(|(_, run)| run)
}
