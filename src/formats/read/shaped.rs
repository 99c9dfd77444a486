//! A tool's own JSON, read by the shape that the table of linters gives for it.

use std::sync::Arc;

use serde_json::Value;

use super::collector::Collector;
use super::values::{self, Number};
use super::{Result, unreadable};
use crate::model::{
    JsonShape, Linter, Replaced, Replacement, Reported, Severity, TextPosition, TextUnit,
};
use crate::text::SUPPRESSED_IN_SOURCE;

/// A value, after the objects and lists that hold it.
type Trail<'v> = Vec<&'v Value>;

/// The linter that writes such objects. A single key tells only the expected one.
pub fn writer_of(object: &Value, expected: Option<&Arc<Linter>>) -> Option<Arc<Linter>> {
    let keys = |linter: &Arc<Linter>| linter.json.as_ref().map(|shape| shape.keys.len());
    let fits = |linter: &&Arc<Linter>| {
        linter.json.as_ref().is_some_and(|it| it.keys.iter().all(|key| object.get(key).is_some()))
    };
    let other = || Linter::all().filter(|it| keys(it) > Some(1)).find(fits);
    expected.filter(fits).or_else(other).cloned()
}

pub fn collect(object: &Value, linter: &Linter, collector: &mut Collector) -> Result<()> {
    let Some(shape) = &linter.json else { return Ok(()) };
    collector.knowledge.turn_to(&linter.name);
    let listed = |list: &Option<String>| list.as_ref().map(|it| select(object, it));
    for trail in select(object, &shape.findings) {
        add(&trail, shape, None, collector)?;
    }
    for trail in listed(&shape.silenced).into_iter().flatten() {
        add(&trail, shape, Some(SUPPRESSED_IN_SOURCE), collector)?;
    }
    for trail in listed(&shape.gaps).into_iter().flatten() {
        let level = text(&trail, &Some("level".into())).and_then(|it| values::severity(&it));
        let itself = trail.last().and_then(|it| it.as_str()).map(String::from);
        let path =
            itself.or_else(|| text(&trail, &shape.path)).and_then(|it| collector.paths.note(&it));
        let why =
            text(&trail, &shape.gap_message).unwrap_or_else(|| "it could not be parsed".into());
        if level != Some(Severity::Info) {
            collector.gap(path, why.lines().next().unwrap_or_default());
        }
    }
    if let Some(rules) = listed(&shape.rules) {
        let id = |rule: &Value| rule.get("id").unwrap_or(rule).as_str().map(String::from);
        collector.rules.extend(rules.iter().filter_map(|trail| id(trail.last()?)));
    }
    let covered = shape.covered.as_ref().map(|list| {
        let keys = list.strip_suffix(".*").and_then(|it| at(object, it)?.as_object());
        let texts = select(object, list).into_iter().filter_map(|trail| trail.last()?.as_str());
        let names = keys.into_iter().flat_map(|it| it.keys().map(String::as_str)).chain(texts);
        names.filter(|name| *name != "_totals").filter_map(|it| collector.paths.note(it)).collect()
    });
    collector.begin(Some(&linter.name), None, covered);
    Ok(())
}

fn add(
    trail: &Trail,
    shape: &JsonShape,
    silenced: Option<&str>,
    collector: &mut Collector,
) -> Result<()> {
    let number = |key: &Option<String>, first: Option<u32>| {
        let written = text(trail, key).and_then(|it| Number::parse(&it)).unwrap_or_default();
        Number(written.0.and_then(|it| it.checked_add(1)?.checked_sub(first.unwrap_or(1))))
    };
    let place = |line, column| (number(line, shape.first_line), number(column, shape.first_column));
    let title = text(trail, &shape.message).ok_or_else(|| {
        unreadable(&format!("a finding has no `{}`", shape.message.as_deref().unwrap_or("message")))
    })?;
    let rule = text(trail, &shape.rule);
    let stated = text(trail, &shape.level).and_then(|word| collector.knowledge.level(&word));
    let severity = collector.severity(rule.as_deref(), stated);
    let finding = Reported {
        body: text(trail, &shape.body).unwrap_or_default(),
        span: values::span(
            place(&shape.line, &shape.column),
            place(&shape.end_line, &shape.end_column),
        ),
        rule,
        suppressed: silenced.map(String::from),
        edits: edits(trail, shape, collector.knowledge.unit()).unwrap_or_default(),
        ..Reported::new(title, severity)
    };
    let path = text(trail, &shape.path).and_then(|path| collector.paths.note(&path));
    collector.add_in_cell(Reported { path, ..finding }, number(&shape.cell, None).0)
}

fn edits(trail: &Trail, shape: &JsonShape, unit: Option<TextUnit>) -> Option<Vec<Replacement>> {
    let (finding, shape) = (trail.last()?, shape.edits.as_ref()?);
    let edit = |trail: &Trail| {
        let edit = trail.last()?;
        let number = |key: &Option<String>| at(edit, key.as_deref()?)?.as_u64()?.try_into().ok();
        let position = |offset, line, column| {
            let by_line = || Some(TextPosition::Column(number(line)?, number(column)?));
            number(offset).map(TextPosition::Offset).or_else(by_line)
        };
        let from = position(&shape.offset, &shape.line, &shape.column)?;
        let to = position(&shape.end_offset, &shape.end_line, &shape.end_column)?;
        let of = Replaced::Between(from, to, unit.unwrap_or(TextUnit::Unknown));
        Some(Replacement { of, text: at(edit, &shape.text)?.as_str()?.into() })
    };
    let mut lists = shape.at.iter().map(|keys| select(finding, keys));
    lists.find(|list| !list.is_empty())?.iter().map(edit).collect()
}

fn select<'v>(top: &'v Value, keys: &str) -> Vec<Trail<'v>> {
    keys.split('.').filter(|key| !key.is_empty()).fold(vec![vec![top]], |trails, key| {
        let longer = trails.iter().flat_map(|trail| {
            let last = trail.last().copied().unwrap_or(top);
            let items = last.as_array().filter(|_| key == "*").into_iter().flatten();
            items.chain(at(last, key)).map(move |next| [trail.as_slice(), &[next]].concat())
        });
        longer.collect()
    })
}

fn at<'v>(value: &'v Value, keys: &str) -> Option<&'v Value> {
    keys.split('.').try_fold(value, |value, key| {
        value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
    })
}

fn text(trail: &Trail, keys: &Option<String>) -> Option<String> {
    match trail.iter().rev().find_map(|value| at(value, keys.as_deref()?))? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.as_f64()?.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}
