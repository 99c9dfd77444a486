//! SARIF 2.1.0, with what GitHub's code scanning needs of it.
//!
//! All reviewers share one SARIF run, so that an upload also closes the alerts of a reviewer that
//! has nothing left to say.

use std::io::{self, Write};

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Each, Export, NO_FILE, level, message_of, present, rule_of};
use crate::model::{ListedThread, RunId, State};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log<R> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<R>; 1],
}

#[derive(Serialize)]
struct Run<R> {
    #[serde(flatten)]
    about: Value,
    /// Only an empty list means clean. A missing one means that nothing was analysed.
    #[serde(skip_serializing_if = "Option::is_none")]
    results: Option<R>,
}

pub fn sarif(out: &mut dyn Write, export: &Export) -> io::Result<()> {
    let by_rule = export.rows().unique_by(|thread| rule_of(thread)).collect_vec();
    let indexes: FxHashMap<_, _> = by_rule.iter().map(|it| rule_of(it)).zip(0_usize..).collect();
    let trouble =
        export.warning().map(|text| json!([{"level": "error", "message": {"text": text}}]));
    let about = json!({
        "tool": {"driver": {
            "name": "git-review",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": by_rule.iter().map(|thread| rule(thread)).collect_vec(),
        }},
        "automationDetails": {"id": "git-review/"},
        "columnKind": "unicodeCodePoints",
        "invocations": [present(json!({
            "executionSuccessful": trouble.is_none(),
            "toolExecutionNotifications": trouble,
        }))],
    });
    let result = |thread| result(thread, indexes[rule_of(thread)], baseline_state(thread, export));
    let has_results = !export.threads.is_empty() || export.unreviewed.is_empty();
    let results = has_results.then_some(Each(|| export.rows().map(result)));
    super::json(out, &Log { schema: SCHEMA, version: "2.1.0", runs: [Run { about, results }] })
}

fn rule(thread: &ListedThread) -> Value {
    let name = match &thread.rule {
        Some(rule) => format!("{rule} ({})", thread.reviewer),
        None => format!("Found by {}", thread.reviewer),
    };
    json!({
        "id": rule_of(thread),
        "shortDescription": {"text": name},
        "fullDescription": {"text": format!("{name}, followed across commits by git review.")},
        "help": {"text": "Run `git review findings`, then `git review show THREAD` for the evidence."},
    })
}

fn baseline_state(thread: &ListedThread, export: &Export) -> &'static str {
    match thread.state {
        State::Resolved => "absent",
        State::Contested => "updated",
        _ if export.new.contains(&thread.thread) => "new",
        _ => "unchanged",
    }
}

fn result(thread: &ListedThread, rule_index: usize, baseline_state: &str) -> Value {
    // A thread's id is only half as long as a GUID.
    let guid = uuid::Builder::from_sha1_bytes(RunId::of([thread.thread]).0).into_uuid();
    present(json!({
        "ruleId": rule_of(thread),
        "ruleIndex": rule_index,
        "level": level(thread.severity, ["error", "warning", "note"]),
        "message": {"text": message_of(thread)},
        "locations": [{"physicalLocation": location(thread)}],
        "baselineState": baseline_state,
        "correlationGuid": guid.to_string(),
        // The only fingerprint that GitHub reads. A thread outlives edits that a line's hash would not.
        "partialFingerprints": {"primaryLocationLineHash": format!("{}:1", thread.thread)},
        "suppressions": suppression(thread).into_iter().collect_vec(),
        "properties": present(json!({
            "also": Some(&thread.also).filter(|it| !it.is_empty()),
            "thread": thread.thread,
            "finding": thread.address().to_string(),
            "reviewer": thread.reviewer,
            "severity": thread.severity,
            "state": thread.state,
        })),
        "fixes": (!thread.edits.is_empty()).then(|| [fix(thread)]),
    }))
}

fn fix(thread: &ListedThread) -> Value {
    let replacements = thread.edits.iter().map(|edit| {
        let region = match edit.old.ends_with('\n') {
            true => json!({"startLine": edit.line, "startColumn": 1, "endLine": edit.end_line + 1, "endColumn": 1}),
            false => json!({"startLine": edit.line, "endLine": edit.end_line}),
        };
        json!({"deletedRegion": region, "insertedContent": {"text": edit.new}})
    });
    json!({"artifactChanges": [{
        "artifactLocation": location(thread)["artifactLocation"],
        "replacements": replacements.collect_vec(),
    }]})
}

fn location(thread: &ListedThread) -> Value {
    let encoded = thread.path.as_ref().map(|path| {
        let uri = percent_encode(&path.to_bytes(), NOT_IN_A_PATH).to_string();
        uri.trim_start_matches(['/']).replace("../", "")
    });
    let region = present(json!({
        "startLine": thread.line.unwrap_or(1),
        "startColumn": thread.column,
        "endLine": thread.end_line,
        "endColumn": thread.end_column,
    }));
    let uri = encoded.as_deref().unwrap_or(NO_FILE);
    json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}, "region": region})
}

fn suppression(thread: &ListedThread) -> Option<Value> {
    let kind = match thread.state {
        State::Dismissed | State::Deferred => "external",
        State::Suppressed => "inSource",
        State::Open | State::Uncertain | State::Contested | State::Resolved => return None,
    };
    let reason = thread.decisions.last().map(|it| format!("{}: {}", it.decision, it.reason));
    Some(present(json!({"kind": kind, "status": "accepted", "justification": reason})))
}
