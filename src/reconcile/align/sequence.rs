//! Aligns two sequences: by a diff when they are long, and exactly when they are short.

use std::hash::Hash;
use std::ops::Range;

use gix::diff::blob::{Algorithm, Diff, InternedInput, Interner};

use crate::reconcile::source::{Document, Tokens};

/// The exact alignment fills a table of at most this many cells.
const LARGEST_TABLE: usize = 1 << 16;
/// What it costs to start a run of equal tokens, so that stray signs do not match.
const RUN_COST: i32 = 5;
/// What is taken off that when the run starts a statement or an argument.
const AT_A_SEAM: i32 = 2;
/// What it earns when two equal tokens both begin a line.
const LINE_START: i32 = 2;
/// A diff's runs of equal tokens that are shorter than this are taken for chance.
const LEAST_RUN: usize = 4;
/// How many equal tokens before a diff's hunk are aligned anew with it.
const LEAD: usize = 8;

/// Items that were removed, and those that were added in their place.
pub type Hunk = (Range<usize>, Range<usize>);

pub fn differences<T: Eq + Hash>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Hunk> {
    diff(Algorithm::Histogram, old, new)
}

fn diff<T: Eq + Hash>(
    algorithm: Algorithm,
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Hunk> {
    let mut input = InternedInput { before: vec![], after: vec![], interner: Interner::new(0) };
    input.update_before(old);
    input.update_after(new);
    let wide = |range: Range<u32>| range.start as usize..range.end as usize;
    let diff = Diff::compute(algorithm, &input);
    diff.hunks().map(|hunk| (wide(hunk.before), wide(hunk.after))).collect()
}

/// Lines that were only added, or only removed, can often be drawn higher or lower, since the lines
/// at their two ends are equal. Each such hunk is put where it starts with an outermost statement.
pub fn slide(hunks: &mut [Hunk], sides: [(&Document, &[usize]); 2]) {
    for at in 0..hunks.len() {
        let side = usize::from(hunks[at].0.is_empty());
        let range = |hunk: &Hunk| [&hunk.0, &hunk.1][side].clone();
        let ((document, lines), own) = (sides[side], range(&hunks[at]));
        if side == 0 && !hunks[at].1.is_empty() {
            continue;
        }
        let top = at.checked_sub(1).map_or(0, |before| range(&hunks[before]).end);
        let bottom = hunks.get(at + 1).map_or(lines.len(), |next| range(next).start);
        let hash = |at: usize| document.tokens().line_hash(lines[at]);
        let repeats = |&start: &usize| hash(start) == hash(start + own.len());
        let up = (top..own.start).rev().take_while(repeats).count();
        let down = (own.start..bottom - own.len()).take_while(repeats).count();
        let depth = |&start: &usize| {
            let text = document.line(lines[start]);
            let code = text.trim_ascii_start();
            (text.len() - code.len(), code.starts_with([')', ']', '}']), start.abs_diff(own.start))
        };
        let best = (own.start - up..=own.start + down).min_by_key(depth).unwrap_or(own.start);
        let moved = |it: &Range<usize>| it.start + best - own.start..it.end + best - own.start;
        hunks[at] = (moved(&hunks[at].0), moved(&hunks[at].1));
    }
}

/// The pairs of equal items around the hunks.
pub fn between(hunks: &[Hunk], old_length: usize) -> impl Iterator<Item = (usize, usize)> {
    let starts = hunks.iter().map(|(old, new)| (old.end, new.end));
    let ends = hunks.iter().map(|(old, _)| old.start).chain([old_length]);
    let runs = std::iter::once((0, 0)).chain(starts).zip(ends);
    runs.flat_map(|((old, new), end)| (old..end).zip(new..))
}

/// Pairs two stretches of tokens if they differ in nothing but layout.
pub fn relaid(
    before: &Tokens,
    old: impl Iterator<Item = usize>,
    after: &Tokens,
    new: impl Iterator<Item = usize>,
) -> Option<Vec<(usize, usize)>> {
    let (mut old, mut new, mut pairs) = (old.peekable(), new.peekable(), Vec::new());
    loop {
        match (old.peek().copied(), new.peek().copied()) {
            (None, None) => return Some(pairs),
            (Some(from), Some(to)) if before[from].hash == after[to].hash => {
                pairs.push((from, to));
                old.next();
                new.next()
            }
            (Some(from), _) if before[from].is_layout() => old.next(),
            (_, Some(to)) if after[to].is_layout() => new.next(),
            _ => return None,
        };
    }
}

/// Pairs equal tokens of two stretches, in order, favouring words and long runs.
pub fn align_tokens(
    before: &Tokens,
    old: &[usize],
    after: &Tokens,
    new: &[usize],
) -> Vec<(usize, usize)> {
    let fits = |old: &[usize], new: &[usize]| old.len().saturating_mul(new.len()) <= LARGEST_TABLE;
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    if let Some(pairs) = relaid(before, old.iter().copied(), after, new.iter().copied()) {
        return pairs;
    }
    if fits(old, new) {
        return align_exactly(before, old, after, new);
    }
    let old_hashes = old.iter().map(|&at| before[at].hash);
    let mut hunks = diff(Algorithm::Myers, old_hashes, new.iter().map(|&at| after[at].hash));
    hunks.dedup_by(|next, hunk| {
        let is_chance = next.0.start - hunk.0.end < LEAST_RUN;
        if is_chance {
            (hunk.0.end, hunk.1.end) = (next.0.end, next.1.end);
        }
        is_chance
    });
    let mut done = 0;
    for (from, to) in &mut hunks {
        let lead = (from.start - done).min(LEAD);
        if fits(&old[from.start - lead..from.end], &new[to.start - lead..to.end]) {
            (from.start, to.start) = (from.start - lead, to.start - lead);
        }
        done = from.end;
    }
    let mut pairs: Vec<_> = between(&hunks, old.len()).map(|(a, b)| (old[a], new[b])).collect();
    for (from, to) in hunks {
        if fits(&old[from.clone()], &new[to.clone()]) {
            pairs.extend(align_exactly(before, &old[from], after, &new[to]));
        }
    }
    pairs.sort_unstable();
    pairs
}

/// Gotoh's alignment, in which only the start of a run has a cost.
fn align_exactly(
    before: &Tokens,
    old: &[usize],
    after: &Tokens,
    new: &[usize],
) -> Vec<(usize, usize)> {
    const NEVER: i32 = i32::MIN / 2;
    let describe = |tokens: &Tokens, at: usize| {
        let starts_line = tokens.on_line(tokens.line_of(at)).start == at;
        (tokens[at].hash, starts_line, starts_line || tokens[at - 1].is_separator())
    };
    let rows: Vec<_> = old.iter().map(|&at| describe(before, at)).collect();
    let columns: Vec<_> = new.iter().map(|&at| describe(after, at)).collect();
    let cost = |row: usize, column: usize| {
        RUN_COST - if rows[row].2 || columns[column].2 { AT_A_SEAM } else { 0 }
    };
    let width = new.len() + 1;
    // The best score of two prefixes, and the best among those that end with a pair.
    let mut best = vec![0; (old.len() + 1) * width];
    let mut paired = vec![NEVER; best.len()];
    paired[0] = 0;
    for (row, &(hash, starts_line, _)) in rows.iter().enumerate() {
        let worth = 2 * before[old[row]].weight() as i32;
        for (column, &(other, other_starts_line, _)) in columns.iter().enumerate() {
            let (diagonal, cell) = (row * width + column, (row + 1) * width + column + 1);
            if hash == other {
                let gain = worth + if starts_line && other_starts_line { LINE_START } else { 0 };
                paired[cell] = gain + paired[diagonal].max(best[diagonal] - cost(row, column));
            }
            best[cell] = paired[cell].max(best[cell - 1]).max(best[cell - width]);
        }
    }
    let (mut row, mut column, mut pairs) = (old.len(), new.len(), Vec::new());
    // A run that reaches the end goes on into the equal tokens after it, so it is free.
    let mut in_run = paired[row * width + column] + RUN_COST > best[row * width + column];
    while row > 0 && column > 0 {
        let cell = row * width + column;
        if in_run || paired[cell] == best[cell] {
            pairs.push((old[row - 1], new[column - 1]));
            let diagonal = cell - width - 1;
            in_run = paired[diagonal] >= best[diagonal] - cost(row - 1, column - 1);
            (row, column) = (row - 1, column - 1);
        } else if best[cell] == best[cell - 1] {
            column -= 1;
        } else {
            row -= 1;
        }
    }
    pairs.reverse();
    pairs
}
