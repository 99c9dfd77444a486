//! Our lines in somebody else's file, between two markers. Every other byte stays as it is.

use std::ops::Range;

use gix::bstr::ByteSlice;

const BOM: &[u8] = b"\xef\xbb\xbf";

pub struct BlockMarkers {
    pub begin: &'static str,
    pub end: &'static str,
}

/// For shell, TOML and ignore files.
pub const HASH: BlockMarkers =
    BlockMarkers { begin: "# >>> git-review >>>", end: "# <<< git-review <<<" };
pub const MARKDOWN: BlockMarkers =
    BlockMarkers { begin: "<!-- git-review:begin -->", end: "<!-- git-review:end -->" };

/// A marker is missing, repeated or out of order, so our lines cannot be told from the user's.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("its git-review markers do not pair up")]
pub struct Broken;

impl BlockMarkers {
    /// From the start of the first marker to the end of the second, without its line end.
    pub fn find(&self, text: &[u8]) -> Result<Option<Range<usize>>, Broken> {
        match (&lines_equal_to(text, self.begin)[..], &lines_equal_to(text, self.end)[..]) {
            ([], []) => Ok(None),
            ([begin], [end]) if begin.start < end.start => Ok(Some(begin.start..end.end)),
            _ => Err(Broken),
        }
    }

    /// Refreshes the block, or adds one at `at`, which is the start of a line or the end of `text`.
    pub fn put(&self, text: &[u8], body: &str, at: usize) -> Result<Vec<u8>, Broken> {
        let newline = line_end(text);
        let lines = std::iter::once(self.begin).chain(body.lines()).chain([self.end]);
        let block = lines.collect::<Vec<_>>().join(newline);
        let (range, block) = match self.find(text)? {
            Some(old) => (old, block),
            None if at == 0 || text[..at].ends_with(b"\n") => (at..at, block + newline),
            // The file has no final line end, and is left without one: `remove` can tell.
            None => (at..at, format!("{newline}{block}")),
        };
        Ok([&text[..range.start], block.as_bytes(), &text[range.end..]].concat())
    }

    /// Undoes `put`.
    pub fn remove(&self, text: &[u8]) -> Result<Vec<u8>, Broken> {
        let Some(block) = self.find(text)? else { return Ok(text.to_vec()) };
        let (before, after) = (&text[..block.start], &text[block.end..]);
        Ok(match after.split_once_str("\n") {
            Some((_, after)) => [before, after].concat(),
            None => before.strip_suffix(line_end(text).as_bytes()).unwrap_or(before).to_vec(),
        })
    }
}

fn line_end(text: &[u8]) -> &'static str {
    let first = text.lines_with_terminator().next().unwrap_or_default();
    if first.ends_with(b"\r\n") { "\r\n" } else { "\n" }
}

fn lines_equal_to(text: &[u8], marker: &str) -> Vec<Range<usize>> {
    let mut start = if text.starts_with(BOM) { BOM.len() } else { 0 };
    let mut found = Vec::new();
    for line in text[start..].lines_with_terminator() {
        if line.trim_ascii() == marker.as_bytes() {
            found.push(start..start + line.trim_ascii_end().len());
        }
        start += line.len();
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_a_block_restores_every_byte() {
        let files: [&[u8]; 7] =
            [b"", b"\n", b"a", b"a\n\n", b"a\r\nb", b"a\r\nb\r\n", b"\xef\xbb\xbfcaf\xe9"];
        for text in files {
            let first = MARKDOWN.put(text, "old\nlines", text.len()).unwrap();
            let second = MARKDOWN.put(&first, "new", first.len()).unwrap();
            assert_eq!(second, MARKDOWN.put(text, "new", text.len()).unwrap());
            assert_eq!(MARKDOWN.remove(&second).unwrap().as_bstr(), text.as_bstr());
        }
    }

    #[test]
    fn a_block_takes_the_line_ends_of_its_file() {
        let text = HASH.put(b"a\r\nb\r\n", "x", 3).unwrap();
        assert_eq!(
            text.as_bstr(),
            "a\r\n# >>> git-review >>>\r\nx\r\n# <<< git-review <<<\r\nb\r\n"
        );
    }

    #[test]
    fn markers_that_do_not_pair_up_are_refused() {
        let (begin, end) = (HASH.begin, HASH.end);
        for lines in [&[begin][..], &[end], &[end, begin], &[begin, end, begin, end]] {
            assert_eq!(HASH.remove(lines.join("\nmine\n").as_bytes()), Err(Broken));
        }
    }

    #[test]
    fn a_marker_inside_a_sentence_is_not_one() {
        let text = format!("It starts at `{}`.\n", MARKDOWN.begin);
        assert_eq!(MARKDOWN.find(text.as_bytes()), Ok(None));
    }
}
