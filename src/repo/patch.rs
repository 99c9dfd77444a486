//! Line diffs and the keys made from them. None of it depends on the user's diff settings.

use std::fmt::Write;
use std::ops::Range;

use anyhow::Result;
use gix::diff::blob::{Algorithm, Hunk, InternedInput, Token, diff_with_slider_heuristics};

use super::{FileChange, FileEntry, FileMode, Repo};
use crate::model::{BlobId, CommitId, Key, RepoPath};

/// Larger files are treated as binary.
const TEXT_LIMIT: usize = 16 << 20;
/// How far git looks for a NUL to call a file binary.
const BINARY_PROBE: usize = 8000;
const KEY_CONTEXT: u32 = 3;
/// How many added and removed lines tell an edit from others without its context.
const DISTINCT_LINES: usize = 4;

/// What one pass over a change's diffs gives.
#[derive(Clone, Copy)]
pub(super) struct HunkKeys {
    in_context: Key,
    bare: Key,
    /// The added and removed lines of the files that are on both sides.
    edited_lines: usize,
}

impl Repo {
    /// Equal for the same paths, modes and pairs of blobs.
    pub fn diff_key(changes: &[FileChange]) -> Key {
        Key::of(changes.iter().map(|change| file_key(change, blob_pair(change))))
    }

    /// Equal for the same hunks in the same context, wherever in their files they are.
    pub fn patch_key(&self, changes: &[FileChange]) -> Result<Key> {
        Ok(self.hunk_keys(changes)?.in_context)
    }

    /// Equal for the same added and removed lines, whatever is around them. A tiny edit recurs by
    /// chance, so its key is the patch key.
    pub fn edit_key(&self, changes: &[FileChange]) -> Result<Key> {
        let HunkKeys { in_context, bare, mut edited_lines } = self.hunk_keys(changes)?;
        for change in changes.iter().filter(|it| !is_edit(it)) {
            if edited_lines < DISTINCT_LINES {
                edited_lines += self.texts(change)?.map_or(1, |it| LineDiff::of(&it).line_count());
            }
        }
        Ok(if edited_lines < DISTINCT_LINES { in_context } else { bare })
    }

    fn hunk_keys(&self, changes: &[FileChange]) -> Result<HunkKeys> {
        self.hunk_keys.get_or_compute(Self::diff_key(changes), || {
            let edited = changes.iter().filter(|it| is_edit(it)).flat_map(FileChange::blobs);
            // Offline, an absent blob counts by its id: the key then matches less, but never wrongly.
            let _ = self.fetch_missing(&edited.collect::<Vec<_>>());
            let (mut in_context, mut bare, mut edited_lines) = (Vec::new(), Vec::new(), 0);
            for change in changes {
                let texts = if is_edit(change) { self.texts(change)? } else { None };
                let diff = texts.as_ref().map(LineDiff::of);
                let key = |context| {
                    let content = diff.as_ref().map(|it| it.key(context));
                    file_key(change, content.unwrap_or_else(|| blob_pair(change)))
                };
                in_context.push(key(KEY_CONTEXT));
                bare.push(key(0));
                edited_lines += diff.map_or(is_edit(change).into(), |it| it.line_count());
            }
            Ok(HunkKeys { in_context: Key::of(in_context), bare: Key::of(bare), edited_lines })
        })
    }

    /// One file's diff as `git diff` prints it by default, but for the `index` line and the
    /// function names.
    pub fn unified_diff(&self, change: &FileChange, context: u32) -> Result<String> {
        let (a, b) = (label("a/", &change.path), label("b/", &change.path));
        let mut text = format!("diff --git {a} {b}\n");
        match (change.before.map(|it| it.mode.octal()), change.after.map(|it| it.mode.octal())) {
            (None, Some(mode)) => writeln!(text, "new file mode {mode}")?,
            (Some(mode), None) => writeln!(text, "deleted file mode {mode}")?,
            (Some(old), Some(new)) if old != new => {
                writeln!(text, "old mode {old}\nnew mode {new}")?;
            }
            _ => {}
        }
        let a = change.before.map_or("/dev/null", |_| &a);
        let b = change.after.map_or("/dev/null", |_| &b);
        let Some(texts) = self.texts(change)? else {
            return Ok(text + &format!("Binary files {a} and {b} differ\n"));
        };
        let diff = LineDiff::of(&texts);
        if !diff.hunks.is_empty() {
            writeln!(text, "--- {a}\n+++ {b}")?;
        }
        for section in diff.sections(context) {
            section.write_to(&mut text)?;
        }
        Ok(text)
    }

    /// The diff that a forge shows, with renames, whatever the user's settings say.
    pub fn forge_diff(&self, base: CommitId, head: CommitId) -> Result<String> {
        let options = [
            "diff-tree",
            "--patch",
            "--find-renames",
            "--unified=3",
            "--no-ext-diff",
            "--no-textconv",
        ];
        self.git_output(
            options.map(String::from).into_iter().chain([base, head].map(|it| it.to_string())),
        )
    }

    /// Both sides, unless one is binary, huge or absent from this clone.
    fn texts(&self, change: &FileChange) -> Result<Option<[Vec<u8>; 2]>> {
        let Some(before) = self.side_text(change.before)? else { return Ok(None) };
        Ok(self.side_text(change.after)?.map(|after| [before, after]))
    }

    fn side_text(&self, side: Option<FileEntry>) -> Result<Option<Vec<u8>>> {
        match side {
            None => Ok(Some(Vec::new())),
            Some(FileEntry { blob, mode: FileMode::Submodule }) => {
                Ok(Some(format!("Subproject commit {blob}\n").into_bytes()))
            }
            Some(FileEntry { blob, .. }) => self.text_blob(blob),
        }
    }

    /// A blob, unless it is binary, huge or absent from this clone.
    pub fn text_blob(&self, blob: BlobId) -> Result<Option<Vec<u8>>> {
        let bytes = self.blob_within(blob, TEXT_LIMIT)?;
        Ok(bytes.filter(|bytes| !bytes.iter().take(BINARY_PROBE).any(|&it| it == 0)))
    }
}

fn is_edit(change: &FileChange) -> bool {
    change.before.is_some() && change.after.is_some()
}

fn file_key(change: &FileChange, content: Key) -> Key {
    let mode = |side: Option<FileEntry>| side.map_or("", |it| it.mode.octal()).as_bytes();
    let path = change.path.as_str().as_bytes();
    Key::of([path, mode(change.before), mode(change.after), content.as_ref()])
}

fn blob_pair(change: &FileChange) -> Key {
    let sides = [&change.before, &change.after];
    Key::of(sides.map(|side| side.as_ref().map_or(&[][..], |it| it.blob.as_ref())))
}

/// A path in a diff's header, quoted if it could otherwise be misread.
fn label(side: &str, path: &RepoPath) -> String {
    match path.as_str().strip_prefix('"') {
        Some(quoted) => format!("\"{side}{quoted}"),
        None if path.as_str().contains(char::is_control) => {
            format!("{:?}", format!("{side}{path}"))
        }
        None => format!("{side}{path}"),
    }
}

struct LineDiff<'a> {
    input: InternedInput<&'a [u8]>,
    hunks: Vec<Hunk>,
}

/// Hunks that lie close together, with their context: what follows one `@@` line.
struct Section<'a> {
    before: Range<u32>,
    after: Range<u32>,
    lines: Vec<(u8, &'a [u8])>,
}

impl<'a> LineDiff<'a> {
    fn of([before, after]: &'a [Vec<u8>; 2]) -> Self {
        let input = InternedInput::new(before.as_slice(), after.as_slice());
        let hunks = diff_with_slider_heuristics(Algorithm::Myers, &input).hunks().collect();
        Self { input, hunks }
    }

    fn line_count(&self) -> usize {
        self.hunks.iter().map(|it| it.before.len() + it.after.len()).sum()
    }

    fn key(&self, context: u32) -> Key {
        Key::of(self.sections(context).map(|section| {
            Key::of(section.lines.iter().map(|(sign, line)| [&[*sign], *line].concat()))
        }))
    }

    fn sections(&self, context: u32) -> impl Iterator<Item = Section<'a>> {
        let near =
            move |a: &Hunk, b: &Hunk| b.before.start - a.before.end <= context.saturating_mul(2);
        self.hunks.chunk_by(near).filter_map(move |hunks| self.section(hunks, context))
    }

    fn section(&self, hunks: &[Hunk], context: u32) -> Option<Section<'a>> {
        let (first, last) = (hunks.first()?, hunks.last()?);
        let lead = context.min(first.before.start);
        let trail = context.min(self.input.before.len() as u32 - last.before.end);
        let before = first.before.start - lead..last.before.end + trail;
        let after = first.after.start - lead..last.after.end + trail;
        let mut lines = Vec::new();
        let mut add = |sign, side: &[Token], range: Range<u32>| {
            let tokens = &side[range.start as usize..range.end as usize];
            lines.extend(tokens.iter().map(|&token| (sign, self.input.interner[token])));
        };
        let mut next = before.start;
        for hunk in hunks {
            add(b' ', &self.input.before, next..hunk.before.start);
            add(b'-', &self.input.before, hunk.before.clone());
            add(b'+', &self.input.after, hunk.after.clone());
            next = hunk.before.end;
        }
        add(b' ', &self.input.before, next..before.end);
        Some(Section { before, after, lines })
    }
}

impl Section<'_> {
    fn write_to(&self, text: &mut String) -> std::fmt::Result {
        let span = |lines: &Range<u32>| match lines.len() {
            0 => format!("{},0", lines.start),
            1 => lines.end.to_string(),
            count => format!("{},{count}", lines.start + 1),
        };
        writeln!(text, "@@ -{} +{} @@", span(&self.before), span(&self.after))?;
        for &(sign, line) in &self.lines {
            write!(text, "{}{}", char::from(sign), String::from_utf8_lossy(line))?;
            if !line.ends_with(b"\n") {
                text.push_str("\n\\ No newline at end of file\n");
            }
        }
        Ok(())
    }
}
