//! Follows a page of the manual, and holds its `console` blocks to what really happens.
//!
//! - A command succeeds, unless it ends with a comment such as `# exits 1`.
//! - The lines under it are its whole output, in any order, or a part of it if one is `...`.
//! - An id on the page stands for the real one that was first seen in its place.
//! - A block marked `file=PATH` is written there, or if it is a `diff`, applied there.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::{TestRepo, output};

static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[0-9a-f]{7,8}\b"));
static DURATION: LazyLock<Regex> = LazyLock::new(|| pattern(r" \([^()]*[0-9]s[^()]*\)"));

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().unwrap()
}

pub struct Transcript {
    page: String,
    /// What has not been followed yet.
    rest: String,
    ids: HashMap<Vec<u8>, Vec<u8>>,
}

impl Transcript {
    /// `page` is a path from the top of the project.
    pub fn of(page: &str) -> Self {
        let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page));
        Self { page: page.into(), rest: text.unwrap(), ids: HashMap::new() }
    }

    /// Puts a real value in the place of a word such as `RUN`.
    pub fn replace(&mut self, word: &str, value: &str) {
        self.rest = self.rest.replace(word, value);
    }

    /// Follows the page up to this heading, and returns how many commands ran.
    pub fn follow_until(
        &mut self,
        heading: &str,
        repo: &TestRepo,
        variables: &[(&str, String)],
    ) -> usize {
        let end = self.rest.find(&format!("\n## {heading}\n")).expect("the page has that heading");
        let text: String = self.rest.drain(..end).collect();
        self.play(&text, repo, variables)
    }

    /// Follows the rest of the page, and returns how many commands ran.
    pub fn follow(mut self, repo: &TestRepo, variables: &[(&str, String)]) -> usize {
        let text = std::mem::take(&mut self.rest);
        self.play(&text, repo, variables)
    }

    /// Asserts that the page has this Markdown as a quotation, but for its ids and hidden lines.
    #[track_caller]
    pub fn quotes(&self, markdown: &str) {
        let shown = markdown.lines().filter(|line| !line.starts_with("<!--"));
        let quoted: Vec<_> = shown.map(|line| format!("> {line}").trim_end().to_owned()).collect();
        let quoted = quoted.join("\n");
        let quoted = quoted.trim_start_matches(">\n");
        let is_there = without_ids(&self.rest).contains(&without_ids(quoted));
        assert!(is_there, "{} lacks:\n{quoted}", self.page);
    }

    fn play(&mut self, text: &str, repo: &TestRepo, variables: &[(&str, String)]) -> usize {
        let mut commands = 0;
        for block in text.split("\n```").skip(1).step_by(2) {
            let (marks, body) = block.split_once('\n').unwrap();
            match marks.split_once(" file=") {
                Some(("diff", path)) => apply(repo, path, body),
                Some((_, path)) => repo.write(path, format!("{body}\n")),
                None if marks == "console" => {
                    for step in format!("\n{body}").split("\n$ ").skip(1) {
                        self.step(step, repo, variables);
                        commands += 1;
                    }
                }
                None => {}
            }
        }
        commands
    }

    fn step(&mut self, step: &str, repo: &TestRepo, variables: &[(&str, String)]) {
        let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
        let real_id = |id: &Captures| self.ids.get(&id[0]).cloned().unwrap_or(id[0].to_vec());
        let line = String::from_utf8(ID.replace_all(line.as_bytes(), real_id).into()).unwrap();
        let mut shell = repo.command("sh");
        let done = output(shell.args(["-c", &line]).envs(variables.iter().cloned()), "");
        let context = format!("{}: $ {line}\n{done}", self.page);
        let code = line.split_once("# exits ").map_or("0", |(_, rest)| &rest[..1]);
        assert_eq!(done.code.to_string(), code, "{context}");

        let mut printed = lines(&format!("{}\n{}", done.stdout, done.stderr));
        let shown = lines(shown);
        for line in shown.iter().filter(|line| *line != "...") {
            let at = printed.iter().position(|real| self.is_same(line, real));
            let real = printed.remove(at.unwrap_or_else(|| panic!("no {line:?} in {context}")));
            self.ids.extend(ids(line).zip(ids(&real)));
        }
        let is_whole = !shown.is_empty() && !shown.iter().any(|line| line == "...");
        assert!(!is_whole || printed.is_empty(), "{printed:?} is not shown for {context}");
    }

    fn is_same(&self, shown: &str, real: &str) -> bool {
        let mut pairs = ids(shown).zip(ids(real));
        without_ids(shown) == without_ids(real)
            && pairs.all(|(shown, real)| self.ids.get(&shown).is_none_or(|known| *known == real))
    }
}

/// Those that are not blank, without what depends on how long a run took.
fn lines(text: &str) -> Vec<String> {
    let text = String::from_utf8(DURATION.replace_all(text.as_bytes(), b"").into()).unwrap();
    let is_kept = |line: &&str| !line.is_empty() && !line.starts_with("Reviewing: ");
    text.lines().map(str::trim_end).filter(is_kept).map(String::from).collect()
}

fn ids(line: &str) -> impl Iterator<Item = Vec<u8>> {
    ID.find_iter(line.as_bytes()).map(|id| id.as_bytes().to_vec())
}

fn without_ids(text: &str) -> String {
    String::from_utf8(ID.replace_all(text.as_bytes(), b"ID").into()).unwrap()
}

/// Applies one hunk that has no header.
fn apply(repo: &TestRepo, path: &str, hunk: &str) {
    let side = |other: char| -> String {
        let kept = hunk.lines().filter(|line| !line.starts_with(other));
        kept.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
    };
    let (text, old) = (repo.read(path), side('+'));
    assert_eq!(text.matches(&old).count(), 1, "{path} must have this once:\n{old}");
    repo.write(path, text.replace(&old, &side('-')));
}
