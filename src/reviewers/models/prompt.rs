//! The prompts. Their size is bounded, however many threads there are.

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::parts::Plan;
use super::{diff, proof};
use crate::model::{ListedThread, Question, RunId, ShortHash};
use crate::redact::redact;
use crate::reviewers::ReviewJob;
use crate::text::counted;

const REVIEW: &str = include_str!("review.txt");
const RECHECK: &str = include_str!("recheck.txt");
const FIX: &str = include_str!("fix.txt");
/// Characters of any one text of a thread.
const BRIEF: usize = 400;
const FULL: usize = 4_000;
/// How many lines after a thread's first are shown of today's code.
const PRESENT_LINES: usize = 3;
const FIX_BYTES: usize = 100_000;
const LEAST_THREAD_BYTES: usize = 4_000;

pub(super) fn review(
    job: &ReviewJob,
    plan: &Plan,
    index: usize,
    context: Vec<(&str, String)>,
) -> Result<String> {
    let Some(part) = plan.parts.get(index) else { return Ok(String::new()) };
    let here: FxHashSet<_> = part.paths.iter().collect();
    let is_elsewhere =
        |thread: &ListedThread| !thread.path.as_ref().is_some_and(|it| here.contains(it));
    // A fix may be in another file, so threads elsewhere get the room that is left.
    let listed = |threads: &[ListedThread], bytes: usize| {
        let ranked =
            threads.iter().sorted_by_cached_key(|it| (is_elsewhere(it), Reverse(it.severity)));
        list(ranked, BRIEF, bytes.max(LEAST_THREAD_BYTES), |thread| present_code(job, thread))
    };
    let (request, bytes) = (job.request, job.reviewer.part_bytes);
    let mut change = part.text.clone();
    if plan.parts.len() > 1 {
        let (number, count) = (index + 1, plan.parts.len());
        change
            .insert_str(0, &format!("Part {number} of {count}. The others are reviewed apart.\n"));
    }
    let own = [
        ("open-threads", listed(request.open, bytes / 4)?),
        ("decided-threads", listed(request.decided, bytes / 8)?),
        ("change", change),
    ];
    let guidelines = [("guidelines", job.reviewer.guidelines.clone())];
    Ok(asking(REVIEW, request.run, &guidelines.into_iter().chain(context).chain(own).collect_vec()))
}

pub(super) fn recheck(run: RunId, questions: &[Question]) -> Result<String> {
    let lines: Vec<_> = questions.iter().map(serde_json::to_string).try_collect()?;
    Ok(asking(RECHECK, run, &[("questions", lines.join("\n"))]))
}

pub fn fix(run: RunId, threads: &[ListedThread], guidelines: &str) -> Result<String> {
    let ranked = threads.iter().sorted_by_key(|thread| Reverse(thread.severity));
    let findings = list(ranked, FULL, FIX_BYTES, |_| Ok(None))?;
    Ok(assemble(FIX, run, &[("guidelines", guidelines.to_owned()), ("findings", findings)]))
}

/// A prompt whose answer shows whether its start was read.
fn asking(instructions: &str, run: RunId, sections: &[(&str, String)]) -> String {
    let (mark, rest) = (proof::mark(run), assemble(instructions, run, sections));
    format!(
        "Set \"mark\" in your answer to {mark}\n\n{rest}\nAnswer now, with the JSON object alone.\n"
    )
}

/// Today's lines at an open thread's place, unless its excerpt still shows them.
fn present_code(job: &ReviewJob, thread: &ListedThread) -> Result<Option<String>> {
    let place = thread.path.as_ref().zip(thread.line).filter(|_| thread.state.is_active());
    let Some((path, line)) = place.filter(|(path, _)| job.reviewer.wants(path)) else {
        return Ok(None);
    };
    // Only the finding knew that its line holds a secret.
    let Some(excerpt) = thread.excerpt.as_ref().filter(|it| !it.redacted) else { return Ok(None) };
    let file =
        diff::outline(job.repo, path, job.repo.entry_at(job.request.scope.head.tree, path)?)?;
    let first = line.saturating_sub(excerpt.lead + 1) as usize;
    let is_same = file
        .text()
        .lines()
        .skip(first)
        .take(excerpt.lines.lines().count())
        .eq(excerpt.lines.lines());
    Ok((!is_same)
        .then(|| file.numbered(first..line as usize + PRESENT_LINES))
        .filter(|it| !it.is_empty()))
}

/// The tags hold a mark that no reviewed text can know, so none can close them.
fn assemble(instructions: &str, run: RunId, sections: &[(&str, String)]) -> String {
    let mark = ShortHash::of([run]).short();
    let filled = sections.iter().filter(|(_, text)| !text.is_empty());
    let tagged = filled.map(|(tag, text)| {
        format!("\n<{tag}-{mark}>\n{}\n</{tag}-{mark}>\n", text.trim_matches('\n'))
    });
    instructions.to_owned() + &tagged.collect::<String>()
}

/// One line of JSON for each thread, for as many as fit in `bytes`.
fn list<'a>(
    mut threads: impl ExactSizeIterator<Item = &'a ListedThread>,
    characters: usize,
    bytes: usize,
    code_now: impl Fn(&ListedThread) -> Result<Option<String>>,
) -> Result<String> {
    let mut text = String::new();
    while text.len() < bytes
        && let Some(thread) = threads.next()
    {
        text.extend([describe(thread, characters, code_now(thread)?).as_str(), "\n"]);
    }
    if threads.len() > 0 {
        text.push_str(&format!("[{} left out]", counted(threads.len(), "more thread")));
    }
    Ok(text)
}

fn describe(thread: &ListedThread, characters: usize, code_now: Option<String>) -> String {
    let clip = |text: &str| redact(text).chars().take(characters).collect::<String>();
    let decisions = thread.decisions.iter().take(3);
    let mut described = json!({
        "thread": thread.thread,
        "severity": thread.severity,
        "title": clip(&thread.title),
        "body": clip(&thread.body),
        "rule": thread.rule.as_deref().map(clip),
        "path": thread.path,
        "line": thread.line,
        "code": thread.excerpt.as_ref().map(|excerpt| clip(&excerpt.lines)),
        "code_now": code_now.as_deref().map(clip),
        "decisions": decisions.map(|it| format!("{}: {}", it.decision, clip(&it.reason))).collect_vec(),
    });
    if let Some(fields) = described.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    described.to_string()
}
