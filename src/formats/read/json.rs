//! Finds the JSON documents in a tool's output, and hands each to the parser of its format.
//!
//! There may be one, or one a line, or one in a code fence with prose around it.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::Result;
use super::collector::Collector;
use super::values::Str;
use super::{
    Prose, cargo, gitlab, native, not_a_review, rdjson, sarif, shaped, shellcheck, unreadable,
};

/// A tool's own JSON is held whole in memory, at several times its size.
const SHAPED_LIMIT: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum JsonFormat {
    Sarif,
    Native,
    Rdjson,
    RdjsonLine,
    ShellCheck,
    Cargo,
    GitLab,
    ErrorEvent,
    /// One tool's own, by the table of linters.
    Shaped,
    Unknown,
}

/// Returns the text around the reports, or `None` if there is no report in JSON.
pub fn read<'a>(text: &'a str, collector: &mut Collector) -> Result<Option<Prose<'a>>> {
    let starts_with_json = opens_document(text.trim_start());
    let mut reader =
        Reader { text, starts_with_json, at: 0, found: None, build: cargo::Build::default() };
    let (mut prose, mut prose_start) = (Vec::new(), 0);
    while reader.find_document() {
        let start = reader.at;
        if reader.read_document(collector)? {
            prose.extend(without_fences(&text[prose_start..start]));
            prose_start = reader.at;
        }
    }
    reader.build.finish(collector);
    match reader.found {
        None if starts_with_json => {
            Err(unreadable("this JSON is not a report in any format that can be read"))
        }
        None => Ok(None),
        Some(_) => Ok(Some(Prose { before: prose, after: without_fences(&text[prose_start..]) })),
    }
}

/// `None` if the text holds nothing but the ends of code fences.
fn without_fences(text: &str) -> Option<&str> {
    let text = text.trim().trim_end_matches("```json");
    Some(text.trim_matches(|c: char| c == '`' || c.is_whitespace())).filter(|it| !it.is_empty())
}

struct Reader<'a> {
    text: &'a str,
    /// Then broken JSON is an error, and not a part of some prose.
    starts_with_json: bool,
    at: usize,
    /// The format of the latest document that had one.
    found: Option<JsonFormat>,
    build: cargo::Build<'a>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip_lines(&mut self, count: usize) {
        self.at += self.rest().split_inclusive('\n').take(count).map(str::len).sum::<usize>();
    }

    fn find_document(&mut self) -> bool {
        while !self.rest().is_empty() {
            let rest = self.rest().trim_start();
            let rest = rest.strip_prefix("```json").map_or(rest, str::trim_start);
            self.at = self.text.len() - rest.len();
            if opens_document(rest) {
                return true;
            }
            self.skip_lines(1);
        }
        false
    }

    /// Returns whether the document was a report.
    fn read_document(&mut self, collector: &mut Collector) -> Result<bool> {
        let format = match self.rest().strip_prefix('[').map(str::trim_start) {
            // In prose, `[]` is no report, and a list that opens no object is cut off.
            Some(items) if !items.starts_with('{') && self.starts_with_json => JsonFormat::GitLab,
            Some(items) if Clues::of(items).has("description") => JsonFormat::GitLab,
            Some(_) => JsonFormat::Unknown,
            None => recognise(self.rest()),
        };
        let format = match format {
            JsonFormat::Unknown if self.read_shaped(collector)? => JsonFormat::Shaped,
            JsonFormat::Unknown if is_rdjson_line(self.rest(), self.found) => {
                JsonFormat::RdjsonLine
            }
            format => format,
        };
        match format {
            JsonFormat::Shaped => {}
            JsonFormat::Sarif => sarif::collect(self.parse("SARIF log")?, collector)?,
            JsonFormat::Native => native::collect(self.parse("report")?, collector)?,
            JsonFormat::Rdjson => rdjson::collect(self.parse("rdjson report")?, collector)?,
            JsonFormat::RdjsonLine => rdjson::collect_line(self.parse("rdjsonl line")?, collector)?,
            JsonFormat::ShellCheck => {
                shellcheck::collect(self.parse("ShellCheck report")?, collector)?
            }
            JsonFormat::GitLab => gitlab::collect(self.parse("Code Quality report")?, collector)?,
            JsonFormat::Cargo => {
                let event = self.parse("cargo message")?;
                self.build.collect(event, collector)?;
            }
            JsonFormat::ErrorEvent => {
                let event: &RawValue = self.parse("error event")?;
                collector.fail(&format!("it reported an error: {event}"));
            }
            JsonFormat::Unknown if self.starts_with_json || self.found.is_some() => {
                return self.parse("JSON").map(|IgnoredAny| false);
            }
            JsonFormat::Unknown => {
                // Prose and quoted source code may hold what only looks like JSON.
                if let Err(error) = self.next_value::<IgnoredAny>() {
                    self.skip_lines(error.line().saturating_sub(1).max(1));
                }
                return Ok(false);
            }
        }
        self.found = Some(format);
        Ok(true)
    }

    /// Reads the document if the table has its shape. Returns whether it has.
    fn read_shaped(&mut self, collector: &mut Collector) -> Result<bool> {
        let start = self.at;
        let whole = self.next_value::<&RawValue>().ok().filter(|it| it.get().len() <= SHAPED_LIMIT);
        let items = whole.map(|it| serde_json::from_str(it.get()).unwrap_or(vec![it]));
        for (index, item) in items.iter().flatten().enumerate() {
            let object = serde_json::from_str(item.get()).unwrap_or_default();
            match shaped::writer_of(&object, collector.root.linter.as_ref()) {
                Some(linter) => shaped::collect(&object, &linter, collector)?,
                None if index > 0 => {
                    return Err(unreadable(&format!("item {} is not like the first", index + 1)));
                }
                None => break,
            }
            if index + 1 == items.as_ref().map_or(0, Vec::len) {
                return Ok(true);
            }
        }
        self.at = start;
        Ok(false)
    }

    fn next_value<T: Deserialize<'a>>(&mut self) -> serde_json::Result<T> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter();
        let value = values.next().unwrap_or_else(|| Err(Error::custom("no value")))?;
        self.at += values.byte_offset();
        Ok(value)
    }

    fn parse<T: Deserialize<'a>>(&mut self, what: &str) -> Result<T> {
        self.next_value().map_err(|error| {
            let line = self.text[..self.at].matches('\n').count() + error.line();
            let message = error.to_string();
            let why = message.rsplit_once(" at line ").map_or(message.as_str(), |(why, _)| why);
            let is_last_line = self.rest().trim_end().lines().count() < error.line();
            if error.classify() == Category::Eof || is_last_line {
                return not_a_review(&format!("the {what} is cut off at line {line}"));
            }
            let column = error.column();
            unreadable(&format!("cannot read the {what} at line {line}, column {column}: {why}"))
        })
    }
}

fn opens_document(text: &str) -> bool {
    let mut tokens = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (tokens.next(), tokens.next()),
        (Some(b'{'), Some(b'"' | b'}') | None) | (Some(b'['), Some(b'{' | b']') | None)
    )
}

/// Goes by the object's keys, and stops at the first that tells, so that a large report is
/// parsed only once.
fn recognise(text: &str) -> JsonFormat {
    let clues = Clues::of(text);
    let has = |key| clues.has(key);
    match clues.certain {
        Some(format) => format,
        None if has("reason") && (has("package_id") || has("success")) => JsonFormat::Cargo,
        None if has("location") && !has("filename") => JsonFormat::RdjsonLine,
        None if has("error") => JsonFormat::ErrorEvent,
        None if has("source") && !clues.has_others && !has("message") => JsonFormat::Rdjson,
        None if has("sarif") => JsonFormat::Sarif,
        None => JsonFormat::Unknown,
    }
}

/// A diagnostic need not have a location.
fn is_rdjson_line(text: &str, previous: Option<JsonFormat>) -> bool {
    let clues = Clues::of(text);
    let is_graded = !clues.has_others && (clues.has("severity") || clues.has("source"));
    clues.has("message") && (is_graded || previous == Some(JsonFormat::RdjsonLine))
}

#[derive(Default)]
struct Clues {
    has_others: bool,
    certain: Option<JsonFormat>,
    keys: Vec<&'static str>,
}

impl Clues {
    /// Of the object that starts the text, as far as that is well-formed.
    fn of(text: &str) -> Self {
        let mut clues = Self::default();
        let _ = serde_json::Deserializer::from_str(text).deserialize_map(&mut clues);
        clues
    }

    fn has(&self, key: &str) -> bool {
        self.keys.contains(&key)
    }

    fn note(&mut self, key: &str) {
        let telling = "reason package_id success message location filename description error sarif severity source";
        let known = telling.split(' ').find(|known| *known == key);
        self.has_others |=
            known.is_none() && !["code", "suggestions", "original_output"].contains(&key);
        self.keys.extend(known.filter(|known| !self.keys.contains(known)));
    }
}

impl<'de> Visitor<'de> for &mut Clues {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<Str>()? {
            self.certain = match &*key {
                "runs" => Some(JsonFormat::Sarif),
                "findings" => Some(JsonFormat::Native),
                "diagnostics" => Some(JsonFormat::Rdjson),
                "comments" => Some(JsonFormat::ShellCheck),
                _ => None,
            };
            if self.certain.is_some() {
                break;
            }
            let value = entries.next_value::<&RawValue>()?.get();
            match (&*key, value) {
                (_, "null") | ("error", "false") => {}
                ("type" | "status", "\"error\"") | ("is_error", "true") => self.note("error"),
                ("version", "\"2.1.0\"") => self.note("sarif"),
                ("location", place) if !place.starts_with('{') => {}
                _ => self.note(&key),
            }
        }
        Ok(())
    }
}
