//! The prompts. Their size is bounded, however many threads there are.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::parts::Plan;
use crate::model::{ListedThread, RunId, ShortHash};
use crate::redact::redact;
use crate::reviewers::ReviewJob;
use crate::text::counted;

const REVIEW: &str = include_str!("review.txt");
const FIX: &str = include_str!("fix.txt");
/// Characters of any one text of a thread.
const BRIEF: usize = 400;
const FULL: usize = 4_000;
const FIX_BYTES: usize = 100_000;
const LEAST_THREAD_BYTES: usize = 4_000;

pub(super) fn review(job: &ReviewJob, plan: &Plan, index: usize) -> String {
    let Some(part) = plan.parts.get(index) else { return String::new() };
    let here: FxHashSet<_> = part.paths.iter().collect();
    let is_elsewhere =
        |thread: &ListedThread| !thread.path.as_ref().is_some_and(|it| here.contains(it));
    // A fix may be in another file, so threads elsewhere get the room that is left.
    let listed = |threads: &[ListedThread], bytes: usize| {
        let ranked =
            threads.iter().sorted_by_cached_key(|it| (is_elsewhere(it), Reverse(it.severity)));
        list(ranked, BRIEF, bytes.max(LEAST_THREAD_BYTES))
    };
    let (request, bytes) = (job.request, job.reviewer.part_bytes);
    let mut change = part.text.clone();
    if plan.parts.len() > 1 {
        let (number, count) = (index + 1, plan.parts.len());
        change
            .insert_str(0, &format!("Part {number} of {count}. The others are reviewed apart.\n"));
    }
    let sections = [
        ("guidelines", job.reviewer.guidelines.clone()),
        ("open-threads", listed(request.open, bytes / 4)),
        ("decided-threads", listed(request.decided, bytes / 8)),
        ("change", change),
    ];
    assemble(REVIEW, request.run, &sections) + "\nAnswer now, with the JSON object alone.\n"
}

pub fn fix(run: RunId, threads: &[ListedThread], guidelines: &str) -> String {
    let ranked = threads.iter().sorted_by_key(|thread| Reverse(thread.severity));
    let sections =
        [("guidelines", guidelines.to_owned()), ("findings", list(ranked, FULL, FIX_BYTES))];
    assemble(FIX, run, &sections)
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
) -> String {
    let mut text = String::new();
    while text.len() < bytes
        && let Some(thread) = threads.next()
    {
        text.extend([describe(thread, characters).as_str(), "\n"]);
    }
    if threads.len() > 0 {
        text.push_str(&format!("[{} left out]", counted(threads.len(), "more thread")));
    }
    text
}

fn describe(thread: &ListedThread, characters: usize) -> String {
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
        "decisions": decisions.map(|it| format!("{}: {}", it.decision, clip(&it.reason))).collect_vec(),
    });
    if let Some(fields) = described.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    described.to_string()
}
