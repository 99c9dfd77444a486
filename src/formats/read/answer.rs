//! What a model's answer holds beside a report: its thoughts, and the fields that only we ask for.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::collector::clipped;
use super::{Result, no_report};
use crate::model::{JudgeAnswer, Usage, micros};

const END_OF_THOUGHTS: &str = "</think>";
/// Each costs a parse, so text that is made to be slow has only this many looked at.
const MOST_BROKEN_OBJECTS: usize = 200;

/// A reasoning model may draft reports before it answers. Some chat templates open the thoughts
/// themselves, so that only their end is in the text.
pub fn after_thinking(text: &str) -> &str {
    let is_opened = text.trim_start().starts_with("<think>");
    let ends = text.rmatch_indices(END_OF_THOUGHTS).map(|(at, _)| at);
    let mut ends = ends.peekable();
    // A closing tag inside a JSON object is only code that a finding quotes.
    let objects = if ends.peek().is_some() { objects(text) } else { Vec::new() };
    match ends.find(|end| !objects.iter().any(|object| object.contains(end))) {
        Some(end) => &text[end + END_OF_THOUGHTS.len()..],
        None if is_opened => "",
        None => text,
    }
}

/// Whether all that follows the thoughts is one JSON object, so that nothing can be missing.
pub fn is_whole_answer(text: &str) -> bool {
    let bare = after_thinking(text).trim().trim_start_matches("```json").trim_matches('`');
    serde_json::from_str::<Map<String, Value>>(bare).is_ok()
}

/// The mark from the prompt's start, as the answer repeats it.
pub fn repeated_mark(text: &str) -> Option<String> {
    Some(field(text, "mark")?.as_str()?.trim().to_owned())
}

/// A judge's verdicts. Whatever else it says is not read, and a verdict that names nothing is none.
pub fn read_verdicts(text: &str) -> Result<Vec<JudgeAnswer>> {
    let verdicts = match field(text, "verdicts") {
        Some(Value::Array(verdicts)) => verdicts,
        _ if field(text, "findings").is_some_and(|it| it.is_array()) => Vec::new(),
        _ => return Err(no_report(after_thinking(text))),
    };
    let answer = |said: &Value| {
        let word = |key: &str| said[key].as_str().map(str::trim).filter(|it| !it.is_empty());
        let short = |key| word(key).map(|text| clipped(text, 4096).into_owned());
        Some(JudgeAnswer {
            question: word("thread")?.to_ascii_lowercase(),
            verdict: word("verdict").and_then(|it| it.parse().ok()),
            reason: short("reason").unwrap_or_default(),
            path: word("path").map(Into::into),
            quote: short("quote"),
        })
    };
    Ok(verdicts.iter().filter_map(answer).collect())
}

/// What a judge or a fixer says that it has spent.
pub fn stated_usage(text: &str) -> Usage {
    let usage = field(text, "usage").unwrap_or_default();
    Usage {
        cost_micros: usage["cost_usd"].as_f64().map(micros),
        input_tokens: usage["input_tokens"].as_u64(),
        output_tokens: usage["output_tokens"].as_u64(),
    }
}

/// From the last object after the thoughts that has it.
fn field(text: &str, name: &str) -> Option<Value> {
    let text = after_thinking(text);
    objects(text).into_iter().rev().find_map(|object| {
        serde_json::from_str::<Map<String, Value>>(&text[object]).ok()?.remove(name)
    })
}

/// Where the well-formed JSON objects of a text are.
fn objects(text: &str) -> Vec<std::ops::Range<usize>> {
    let (mut found, mut from, mut broken) = (Vec::new(), 0, 0);
    while let Some(start) = text[from..].find('{').map(|at| from + at) {
        from = start + 1;
        if !text[from..].trim_start().starts_with('"') {
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        if let Some(Ok(IgnoredAny)) = values.next() {
            from = start + values.byte_offset();
            found.push(start..from);
        } else if broken == MOST_BROKEN_OBJECTS {
            break;
        } else {
            broken += 1;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thoughts_end_at_the_last_closing_tag_outside_an_object() {
        let quoting = r#"{"findings": [{"title": "Splits at </think>"}]}"#;
        for (text, answer) in [
            ("<think>a {\"findings\": []}</think>b", "b"),
            ("I would say {\"findings\": []}. But no.</think>b", "b"),
            ("It looks for </think> in {\"text. Sorry.</think>b", "b"),
            ("<think>{\"findings\": []}", ""),
            (quoting, quoting),
            (&format!("Hm.</think>{quoting}"), quoting),
        ] {
            assert_eq!(after_thinking(text), answer);
        }
    }

    #[test]
    fn a_draft_is_no_whole_answer() {
        assert!(is_whole_answer("Hm.</think>\n```json\n{\"findings\": []}\n```\n"));
        assert!(!is_whole_answer("I might say\n{\"findings\": []}"));
        assert!(!is_whole_answer("{\"findings\": ["));
    }
}
