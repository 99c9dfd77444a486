//! Checkstyle's XML, which many other linters write too.

use encoding_rs::Encoding;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::Result;
use super::collector::Collector;
use super::values::{self, Number};
use super::{not_a_review, unreadable};
use crate::model::{RepoPath, Reported, Severity};

/// The encoding that an XML declaration names, unless the declaration itself shows it to be wrong.
pub fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let first =
        bytes.starts_with(b"<?xml").then(|| Reader::from_reader(bytes).read_event().ok())?;
    let Some(Event::Decl(declaration)) = first else { return None };
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())
        .filter(|it| it.is_ascii_compatible())
}

/// Reads each report of a text, and returns the text around them, or `None` if it has none.
pub fn read(text: &str, collector: &mut Collector) -> Result<Option<String>> {
    let (mut at, mut around) = (0, None::<String>);
    while let Some((before, start)) = next_report(&text[at..]) {
        around.get_or_insert_default().push_str(before);
        at = read_one(text, at + start, collector)?;
    }
    Ok(around.map(|around| around + &text[at..]))
}

/// The text before a report's XML, and where its top element starts.
fn next_report(text: &str) -> Option<(&str, usize)> {
    text.match_indices("<checkstyle").find_map(|(start, _)| {
        let before = text[..start].trim_end_matches([' ', '\t']);
        let is_first = before.is_empty()
            || before.ends_with(['\n', '\r'])
            || before.ends_with("?>")
            || before.ends_with("-->");
        is_first.then(|| (before.rsplit_once("<?xml").map_or(before, |it| it.0), start))
    })
}

/// Returns where the report ends.
fn read_one(text: &str, start: usize, collector: &mut Collector) -> Result<usize> {
    let mut reader = Reader::from_str(&text[start..]);
    reader.config_mut().expand_empty_elements = true;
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
            let before = text.bytes().take(start + reader.buffer_position() as usize);
            let line = before.filter(|byte| *byte == b'\n').count() + 1;
            unreadable(&format!("cannot read the Checkstyle report at line {line}: {error}"))
        })?;
    }
    // Some tools list only the files that have findings, and that says nothing of the others.
    let lists_clean_files = files.with_findings < files.all.len();
    collector.begin(Some("checkstyle"), None, lists_clean_files.then_some(files.all));
    Ok(start + reader.buffer_position() as usize)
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
                collector.add(self.finding(element)?)?;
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
