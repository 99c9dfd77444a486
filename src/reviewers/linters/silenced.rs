//! The findings that comments silence. Few linters report them, so the comments are taken out of
//! effect in the checkout, and the linter runs once more.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use itertools::Itertools;
use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::model::{Linter, RepoPath, Report, Reported};
use crate::text::SUPPRESSED_IN_SOURCE;

const COMMENT_STARTS: &[&[u8]] = &[b"#", b"//", b"/*", b"<!--", b"--", b"* "];

/// Rewrites the files that hold such comments, line for line, and returns them.
pub(super) fn disable_comments<'p>(
    linter: &Linter,
    top: &Path,
    files: impl Iterator<Item = &'p RepoPath>,
) -> Result<BTreeSet<RepoPath>> {
    let mut rewritten = BTreeSet::new();
    let Some(phrases) = phrases(linter)? else { return Ok(rewritten) };
    for path in files.unique() {
        let file = top.join(gix::path::from_byte_slice(&path.to_bytes())?);
        let (before, modified) = (fs::read(&file)?, file.metadata()?.modified()?);
        let after = without_effect(linter, &phrases, &before);
        if after != before {
            fs::write(&file, after)?;
            // A cache that counts whole seconds would take it for the same file.
            let later = SystemTime::now().max(modified + Duration::from_secs(1));
            fs::File::options().write(true).open(&file)?.set_modified(later)?;
            rewritten.insert(path.clone());
        }
    }
    Ok(rewritten)
}

/// Adds what only the second report has in the files that were rewritten.
pub(super) fn add(report: &mut Report, second: Report, rewritten: &BTreeSet<RepoPath>) {
    let key = |it: &Reported| {
        (it.path.clone(), it.span.map(|span| span.line), it.rule.clone(), it.title.clone())
    };
    let mut reported = report.findings.iter().map(key).counts();
    for finding in second.findings {
        match reported.get_mut(&key(&finding)) {
            Some(count @ 1..) => *count -= 1,
            _ if finding.path.as_ref().is_some_and(|path| rewritten.contains(path)) => {
                report
                    .findings
                    .push(Reported { suppressed: Some(SUPPRESSED_IN_SOURCE.into()), ..finding });
            }
            _ => {}
        }
    }
}

fn phrases(linter: &Linter) -> Result<Option<Regex>> {
    let spelled = |phrase: &String| {
        regex::escape(phrase).replace(' ', "[ \t]+").replace(':', "[ \t]*:[ \t]*")
    };
    let all = if linter.inert.is_empty() {
        linter.comments.keys().collect_vec()
    } else {
        linter.inert.keys().collect()
    };
    let source =
        all.into_iter().sorted_by_key(|it| std::cmp::Reverse(it.len())).map(spelled).join("|");
    let is_needed = !source.is_empty() && !linter.reports_silenced;
    Ok(is_needed
        .then(|| RegexBuilder::new(&source).case_insensitive(true).unicode(false).build())
        .transpose()?)
}

fn without_effect(linter: &Linter, phrases: &Regex, text: &[u8]) -> Vec<u8> {
    let rewrite = |found: &Captures| {
        let (start, mut phrase) = (found.get_match().start(), found[0].to_vec());
        if let Some(inert) = linter.inert.get(&*String::from_utf8_lossy(&phrase)) {
            return inert.clone().into_bytes();
        }
        let near = &text[start.saturating_sub(4096)..start];
        let before = near.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let is_in_comment =
            COMMENT_STARTS.iter().any(|it| memchr::memmem::find(before, it).is_some());
        let is_word = !before.last().is_some_and(u8::is_ascii_alphanumeric);
        if (is_in_comment && is_word || phrase.starts_with(b"@"))
            && let Some(letter) = phrase.iter_mut().find(|it| it.is_ascii_alphabetic())
        {
            *letter = if letter.is_ascii_uppercase() { b'Q' } else { b'q' };
        }
        phrase
    };
    phrases.replace_all(text, rewrite).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_are_rewritten() {
        for (name, before, after) in [
            (
                "ruff",
                "noqa = 1  # NOQA: F821\n# ruff : noqa",
                "noqa = 1  # QOQA: F821\n# quff : noqa",
            ),
            ("bandit", "wait(1)  # a nanosecond", "wait(1)  # a nanosecond"),
            ("tsc", "// @ts-ignore", "// @qs-ignore"),
            ("clippy", "#[allow(unused)]", "#[cfg_attr(any(),unused)]"),
        ] {
            let linter = Linter::ready_made(name).unwrap();
            let phrases = phrases(linter).unwrap().unwrap();
            assert_eq!(without_effect(linter, &phrases, before.as_bytes()), after.as_bytes());
        }
    }
}
