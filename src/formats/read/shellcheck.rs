//! ShellCheck's `--format json1`.

use serde::Deserialize;

use super::Result;
use super::collector::Collector;
use super::values::{self, BoundedList, Item, Number, Str};
use crate::model::{Reported, Severity};

#[derive(Deserialize)]
pub struct ShellCheckReport<'a> {
    #[serde(borrow)]
    comments: BoundedList<Comment<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment<'a> {
    #[serde(borrow)]
    file: Str<'a>,
    line: Number,
    #[serde(default)]
    column: Number,
    #[serde(default)]
    end_line: Number,
    #[serde(default)]
    end_column: Number,
    level: Str<'a>,
    code: Number,
    message: String,
}

impl Item for Comment<'_> {}

pub fn collect(document: ShellCheckReport, collector: &mut Collector) -> Result<()> {
    collector.begin(Some("shellcheck"), None, None);
    collector.knowledge.turn_to("shellcheck");
    for comment in document.comments.0 {
        // Its scale is error, warning, info, style, and `info` holds the quoting bugs.
        let severity = match &*comment.level {
            "info" => Severity::Low,
            level => values::severity(level).unwrap_or(Severity::Medium),
        };
        let (start, end) = ((comment.line, comment.column), (comment.end_line, comment.end_column));
        let finding = Reported {
            path: collector.paths.note(&comment.file),
            span: values::span(start, end),
            rule: comment.code.0.map(|code| format!("SC{code}")),
            ..Reported::new(comment.message, severity)
        };
        collector.add(finding)?;
    }
    Ok(())
}
