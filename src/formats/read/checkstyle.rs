//! Checkstyle's XML, which many other linters write too.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::Result;
use super::collector::Collector;
use super::values::{self, Number};
use super::{not_a_review, unreadable};
use crate::model::{RepoPath, Reported, Severity};

/// Returns whether the text is a Checkstyle report.
pub fn read(text: &str, collector: &mut Collector) -> Result<bool> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event() {
            Ok(Event::Start(top)) if top.name().as_ref() == "checkstyle" => break,
            Ok(Event::Start(_) | Event::Eof) | Err(_) => return Ok(false),
            Ok(_) => {}
        }
    }
    let mut files = Files::default();
    loop {
        let read = match reader.read_event() {
            Ok(Event::Start(element)) => files.read(&element, collector),
            Ok(Event::End(element)) if element.name().as_ref() == "checkstyle" => break,
            Ok(Event::Eof) | Err(quick_xml::Error::Syntax(_)) => {
                return Err(not_a_review("the Checkstyle report is cut off"));
            }
            Ok(_) => Ok(()),
            Err(error) => Err(error.into()),
        };
        read.map_err(|error| {
            let before = text.bytes().take(reader.buffer_position() as usize);
            let line = before.filter(|byte| *byte == b'\n').count() + 1;
            unreadable(&format!("cannot read the Checkstyle report at line {line}: {error}"))
        })?;
    }
    // Some tools list only the files that have findings, and that says nothing of the others.
    let lists_clean_files = files.with_findings < files.all.len();
    collector.begin(Some("checkstyle"), None, lists_clean_files.then_some(files.all));
    Ok(true)
}

#[derive(Default)]
struct Files {
    all: Vec<RepoPath>,
    with_findings: usize,
    current: Option<RepoPath>,
    current_is_clean: bool,
}

impl Files {
    fn read(&mut self, element: &BytesStart, collector: &mut Collector) -> anyhow::Result<()> {
        match element.name().as_ref() {
            "file" => {
                let [name] = attributes(element, ["name"])?;
                self.current = collector.paths.note(&name);
                self.current_is_clean = true;
                self.all.extend(self.current.clone());
            }
            "error" => {
                self.with_findings += usize::from(std::mem::take(&mut self.current_is_clean));
                collector.add("checkstyle", self.finding(element)?)?;
            }
            "exception" => collector.gap(self.current.clone(), "the tool threw an exception"),
            _ => {}
        }
        Ok(())
    }

    fn finding(&self, element: &BytesStart) -> anyhow::Result<Reported> {
        let [line, column, severity, message, source] =
            attributes(element, ["line", "column", "severity", "message", "source"])?;
        let number = |text: &str| Number::parse(text).unwrap_or_default();
        Ok(Reported {
            path: self.current.clone(),
            span: values::span((number(&line), number(&column)), Default::default()),
            rule: Some(source),
            ..Reported::new(message, values::severity(&severity).unwrap_or(Severity::Medium))
        })
    }
}

/// The values of the named attributes. A missing one is empty.
fn attributes<const N: usize>(
    element: &BytesStart,
    names: [&str; N],
) -> anyhow::Result<[String; N]> {
    let mut values = [const { String::new() }; N];
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute?;
        if let Some(index) = names.iter().position(|name| *name == attribute.key.as_ref()) {
            values[index] = attribute.normalized_value(XmlVersion::Implicit1_0)?.into();
        }
    }
    Ok(values)
}
