//! Where a file shows an example, which may hold on purpose what is a mistake elsewhere.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::RepoPath;

const TEST_WORDS: &[&str] =
    &["test", "tests", "testdata", "fixture", "fixtures", "examples", "spec"];
/// Folders of files that tests read.
const DATA_FOLDERS: &[&str] = &["testdata", "test-data", "test_data", "fixtures", "__fixtures__"];

/// Whether the file is a test or its data. Perl's and git's are under `t`.
pub fn is_for_tests(path: &RepoPath) -> bool {
    let mut words = path.as_str().split(['/', '_', '-', '.']);
    path.folder().split('/').any(|it| it == "t")
        || words.any(|word| TEST_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

/// The bytes of a manual's code blocks, of a test's long strings, or of a whole file of test data.
pub fn quoted(path: &RepoPath, text: &str) -> Vec<Range<usize>> {
    if path.folder().split('/').any(|it| DATA_FOLDERS.contains(&it)) {
        return std::iter::once(0..text.len()).collect();
    }
    let opener: for<'t> fn(&'t str, &str) -> Option<&'t str> =
        match path.file_name().rsplit('.').next() {
            Some("md" | "mdx" | "markdown") => markdown_fence,
            Some("adoc" | "asciidoc") => asciidoc_fence,
            _ if is_for_tests(path) => long_string,
            _ => return Vec::new(),
        };
    let (mut blocks, mut open, mut start, mut previous) = (Vec::new(), None, 0, "");
    for whole in text.split_inclusive('\n') {
        let line = whole.trim();
        match open {
            None => open = opener(line, previous).map(|end| (start, end)),
            Some((from, end)) if closes(line, end) => {
                blocks.push(from..start);
                open = None;
            }
            Some(_) => {}
        }
        (start, previous) = (start + whole.len(), line);
    }
    blocks
}

fn closes(line: &str, end: &str) -> bool {
    line == end || end.starts_with(['"', '\'']) && line.contains(end)
}

fn markdown_fence<'t>(line: &'t str, _: &str) -> Option<&'t str> {
    let sign = line.chars().next().filter(|it| ['`', '~'].contains(it))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(sign).len());
    (fence.len() >= 3 && !rest.contains(sign)).then_some(fence)
}

/// Dashes that are as long as the line above only underline a title.
fn asciidoc_fence<'t>(line: &'t str, above: &str) -> Option<&'t str> {
    let is_fence = line.len() >= 4 && ['-', '.'].iter().any(|&it| line.chars().all(|c| c == it));
    let is_title =
        above.starts_with(char::is_alphanumeric) && above.chars().count().abs_diff(line.len()) <= 1;
    (is_fence && !is_title).then_some(line)
}

/// A here-document, or a string in triple quotes.
fn long_string<'t>(line: &'t str, _: &str) -> Option<&'t str> {
    static HERE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)(?:^|[^<])<<[-~]? ?[\\'"]?([A-Z][A-Z_]+)\b"#).expect("it is valid")
    });
    let triple = ["\"\"\"", "'''"].into_iter().find(|it| line.matches(it).count() % 2 == 1);
    triple.or_else(|| line.get(HERE.captures(line.as_bytes())?.get(1)?.range()))
}
