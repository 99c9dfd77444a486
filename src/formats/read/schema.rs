//! JSON Schemas of the native report: the published one, and a strict one for models.

use serde_json::{Value, json};

use crate::model::{JudgeVerdict, Severity, VerdictKind};

fn text(description: &str) -> Value {
    json!({"type": ["string", "null"], "description": description})
}

fn number(description: &str) -> Value {
    json!({"type": ["integer", "null"], "description": description})
}

fn complete() -> Value {
    json!({"type": "boolean", "description": "False if any of the change was left unexamined."})
}

fn finding_properties() -> Value {
    json!({
        "title": {"type": "string", "description": "The defect, in one line."},
        "body": {"type": "string", "description": "Why it is one, and what to do."},
        "severity": {"type": "string", "enum": Severity::ALL},
        "path": text("The file, from the top of the repository."),
        "line": number("Its first line, counting from 1."),
        "end_line": number("Its last line."),
        "quote": text("The code that is meant, copied exactly."),
        "same_as": text("The id of a thread in the request that this repeats."),
        "edits": {
            "type": "array",
            "description": "The fix, if it is small and within this file.",
            "items": {
                "type": "object",
                "properties": {
                    "old": {"type": "string", "description": "Code, copied exactly."},
                    "new": {"type": "string", "description": "What takes its place."},
                },
                "required": ["old", "new"],
                "additionalProperties": false,
            },
        },
    })
}

fn verdict_properties() -> Value {
    json!({
        "thread": {"type": "string", "description": "The id of a thread in the request."},
        "verdict": {"type": "string", "enum": VerdictKind::ALL},
        "reason": {"type": "string"},
        "path": text("The file that holds the quotation."),
        "quote": text("For `fixed`: the changed code that fixes it, copied exactly."),
    })
}

/// Every property is required and no other is allowed, as structured output demands.
fn strict(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flatten().map(|it| it.0).collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn mark() -> Value {
    json!({"type": "string", "description": "The mark on the first line of the request."})
}

pub fn answer_schema() -> Value {
    strict(json!({
        "mark": mark(),
        "findings": {"type": "array", "items": strict(finding_properties())},
        "verdicts": {"type": "array", "items": strict(verdict_properties())},
        "complete": complete(),
    }))
}

/// Of a judge's answer.
pub fn verdicts_schema() -> Value {
    let verdict = json!({
        "thread": {"type": "string", "description": "The id of a question."},
        "reason": {"type": "string"},
        "verdict": {"type": "string", "enum": JudgeVerdict::ALL},
        "path": text("For a defect that has moved: its file."),
        "quote": text("For a defect that has moved: its line, copied exactly."),
    });
    strict(json!({"mark": mark(), "verdicts": {"type": "array", "items": strict(verdict)}}))
}

pub fn report_schema() -> Value {
    let mut finding = finding_properties();
    finding["rule"] = text("The reviewer's own name for this kind of defect.");
    finding["suppressed"] = text("Why the reviewer's own filter silenced it.");
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "git review report",
        "type": "object",
        "required": ["findings"],
        "properties": {
            "findings": {"type": "array", "items": {
                "type": "object",
                "properties": finding,
                "anyOf": [{"required": ["title"]}, {"required": ["body"]}],
            }},
            "verdicts": {"type": "array", "items": {
                "type": "object",
                "properties": verdict_properties(),
                "required": ["thread", "verdict"],
            }},
            "covered": {
                "type": "array",
                "items": {"type": "string"},
                "description": "The files and folders that were examined.",
            },
            "complete": complete(),
            "usage": {"type": "object", "properties": {
                "input_tokens": {"type": "integer", "minimum": 0},
                "output_tokens": {"type": "integer", "minimum": 0},
                "cost_usd": {"type": "number", "minimum": 0},
            }},
        },
    })
}
