//! Findings as lines of text, in the layouts that compilers and linters print.

pub(super) mod grammar;
pub(super) mod patterns;

use std::cell::OnceCell;

use super::Result;
use super::collector::Collector;
use super::knowledge::Knowledge;
use super::paths::Root;
use crate::model::{Linter, Reported, Severity, is_like};
use grammar::{FindingLine, Vocabulary};
use patterns::LinePattern;

/// What points from a message on the line above to its place.
const ARROWS: &[&str] = &["--> ", "┌─ ", "╭─[", "╭▸ ", ",-["];
/// How many lines a wrapped message may take.
const LONGEST_WRAP: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextKind {
    /// Findings, or a tool's word that it found none.
    Report,
    /// Nothing but empty lines and a task runner's banners.
    Blank,
    Prose,
}

/// Collects the findings of a text, and its signs of more that was not read.
pub fn read(text: &str, collector: &mut Collector) -> Result<TextKind> {
    let text = anstream::adapter::strip_str(text).to_string().replace('\u{a0}', " ");
    collector.knowledge.recognise(&text);
    let knowledge = collector.knowledge.clone();
    let reader = LineReader::new(&knowledge, collector.root);
    let mut lines = text.lines().flat_map(|line| line.split('\r'));
    let mut seen = LinesSeen::default();
    while let Some(line) = lines.next() {
        let trimmed = line.trim();
        let is_quoted = || lines.clone().next().is_some_and(is_underline);
        if !trimmed.contains(char::is_alphanumeric) || reader.is_noise(trimmed) {
            seen.indent.take_if(|_| trimmed.is_empty());
            continue;
        }
        // Under a finding, a deeper line quotes code or explains.
        let indent = line.len() - line.trim_start().len();
        if seen.indent.is_some_and(|outer| indent > outer) && !is_row(trimmed, &seen) {
            continue;
        }
        match reader.finding(trimmed, &seen) {
            Some(found) => {
                let found = with_message_below(found, lines.clone(), &reader);
                seen.note(&found, indent);
                let (message, rule) = whole_message(&found, &mut lines, &reader);
                add(FindingLine { message: &message, rule, ..found }, collector)?;
            }
            None if seen.indent.is_some() && is_quoted() => {}
            None => {
                seen.indent = None;
                seen.file = Some(trimmed).filter(|it| reader.is_file(it)).or(seen.file);
                reader.weigh(trimmed, indent, &mut seen, collector);
            }
        }
        seen.previous = trimmed;
    }
    collector.begin(None, None, None);
    Ok(seen.kind())
}

/// Why some text beside a report may stand for findings that the report lacks.
pub fn doubt<'t>(text: &'t str, collector: &Collector) -> Option<&'t str> {
    let reader = LineReader::new(&collector.knowledge, collector.root);
    let is_doubtful = |line: &&str| {
        let found = reader.finding(line, &LinesSeen::default());
        let is_error = || {
            grammar::said(line, &reader).level.and_then(|it| collector.knowledge.level(it))
                >= Some(Severity::High)
        };
        found.is_some_and(|it| collector.root.holds(it.path))
            || collector.knowledge.says_it_gave_up(line)
            || line.starts_with("<?xml")
            || line.starts_with("[{")
            || line.starts_with('{') && line.contains("\"message\"")
            || collector.is_empty() && is_error()
    };
    text.lines().map(str::trim).find(is_doubtful)
}

/// The first line of a text that is neither a banner nor a tool's word that it found nothing.
pub fn first_remark<'t>(text: &'t str, collector: &Collector) -> Option<&'t str> {
    let reader = LineReader::new(&collector.knowledge, collector.root);
    let says_nothing = |line: &str| {
        !line.contains(char::is_alphanumeric) || reader.is_noise(line) || reader.is_all_clear(line)
    };
    text.lines().map(str::trim).find(|line| !says_nothing(line))
}

/// The finding on the first line of a message that has a place of its own.
pub fn place_in<'t>(message: &'t str, collector: &Collector) -> Option<FindingLine<'t>> {
    let reader = LineReader::new(&collector.knowledge, collector.root);
    message.lines().find_map(|line| grammar::located(line.trim(), &reader))
}

#[derive(Default)]
struct LinesSeen<'t> {
    findings: usize,
    others: usize,
    /// Whether a finding came first, or had more than prose could have by chance.
    is_evident: bool,
    is_all_clear: bool,
    /// That of the finding whose lines are still going on.
    indent: Option<usize>,
    /// The latest line that was only a file's name.
    file: Option<&'t str>,
    previous: &'t str,
}

impl LinesSeen<'_> {
    fn note(&mut self, found: &FindingLine, indent: usize) {
        let has_column = found.span.is_some_and(|span| span.column.is_some());
        self.is_evident |= self.others == 0 || has_column || found.level.or(found.rule).is_some();
        self.findings += 1;
        self.indent = Some(indent);
    }

    fn kind(&self) -> TextKind {
        match (self.findings, self.others) {
            (0, 0) if self.is_all_clear => TextKind::Report,
            (0, 0) => TextKind::Blank,
            (findings @ 1.., others) if self.is_evident || findings >= others => TextKind::Report,
            _ => TextKind::Prose,
        }
    }
}

struct LineReader<'a> {
    knowledge: &'a Knowledge,
    root: &'a Root<'a>,
    own_patterns: Vec<LinePattern>,
    other_patterns: OnceCell<Vec<LinePattern>>,
}

impl<'a> LineReader<'a> {
    fn new(knowledge: &'a Knowledge, root: &'a Root) -> Self {
        let own_patterns = knowledge.linters().flat_map(LinePattern::all_of).collect();
        Self { knowledge, root, own_patterns, other_patterns: OnceCell::new() }
    }

    fn finding<'t>(&'t self, line: &'t str, seen: &LinesSeen<'t>) -> Option<FindingLine<'t>> {
        let by =
            |patterns: &'t [LinePattern]| patterns.iter().find_map(|it| it.finding(line, self));
        let all =
            || Linter::all().flat_map(LinePattern::all_of).filter(LinePattern::is_distinctive);
        (by(&self.own_patterns).or_else(|| grammar::finding(line, self)))
            .or_else(|| self.row(line, seen.file?))
            .or_else(|| self.pointed_at(line, seen.previous))
            .or_else(|| by(self.other_patterns.get_or_init(|| all().collect())))
    }

    /// `2:10  error  Message  rule`, under a line that names the file.
    fn row<'t>(&self, line: &'t str, path: &'t str) -> Option<FindingLine<'t>> {
        let (place, rest) = line.split_once(' ').filter(|(place, _)| place.contains(':'))?;
        let (_, span, _) = grammar::position(&format!(":{place}"))?;
        let (level, rest) = rest.trim_start().split_once(' ').filter(|it| self.is_level(it.0))?;
        let column = rest.trim().rsplit_once("  ").filter(|(_, rule)| !rule.contains(' '));
        let (message, rule) = column.map_or((rest, None), |(message, rule)| (message, Some(rule)));
        let rule = rule
            .map(|rule| if rule.starts_with('(') { rule.trim_matches(['(', ')']) } else { rule });
        Some(FindingLine {
            path,
            cell: None,
            span,
            level: Some(level),
            rule,
            message: message.trim(),
        })
    }

    /// `--> a.rs:3:5`, under a line with the message.
    fn pointed_at<'t>(&self, line: &'t str, above: &'t str) -> Option<FindingLine<'t>> {
        let place = grammar::located(ARROWS.iter().find_map(|it| line.strip_prefix(it))?, self)?;
        let said = match above.split_once(' ').filter(|(sign, _)| self.is_level(sign)) {
            Some((sign, rest)) => FindingLine { level: Some(sign), ..grammar::said(rest, self) },
            None => grammar::said(above, self),
        };
        let (path, cell, span) = (place.path, place.cell, place.span);
        Some(FindingLine { path, cell, span, ..said })
    }

    /// Takes note of a line that is no finding.
    fn weigh(&self, line: &str, indent: usize, seen: &mut LinesSeen, collector: &mut Collector) {
        if self.is_all_clear(line) {
            seen.is_all_clear = true;
            return;
        }
        seen.others += usize::from(indent == 0 || seen.findings == 0);
        if indent == 0 && self.knowledge.says_it_gave_up(line) {
            collector.fail(&format!("the tool gave up: {line}"));
        } else if self.looks_like_a_finding(line, seen) {
            collector.gap(None, &format!("a line that may be a finding was not read: {line}"));
        }
    }

    fn looks_like_a_finding(&self, line: &str, seen: &LinesSeen) -> bool {
        let is_marked = |c: char| ":(,[#".contains(c);
        let names_a_place = line.split([' ', '\t']).take(3).any(|word| {
            let (path, rest) = word.split_once(is_marked).unwrap_or((word, ""));
            let is_numbered =
                rest.contains(|c: char| c.is_ascii_digit()) || line.contains(" line ");
            is_numbered && self.root.holds(path.trim_matches(['"', '\'']))
        });
        // As in `error TS2688: Cannot find a type definition file`.
        let said = grammar::said(line, self);
        let has_no_place =
            said.level == Some("error") && line.starts_with("error ") && said.rule.is_some();
        // As in `collect2: error: ld returned 1 exit status`.
        let is_of_a_program = line.split_once(": error: ").is_some_and(|it| !it.0.contains(' '));
        names_a_place || has_no_place || is_of_a_program || is_row(line, seen)
    }

    fn is_noise(&self, line: &str) -> bool {
        self.knowledge.linters().flat_map(|it| &it.noise).any(|it| is_like(it, line))
    }

    /// Only the tool's own settings may make anything as short as a bare `0` mean that.
    fn is_all_clear(&self, line: &str) -> bool {
        let others = Linter::all().flat_map(|it| &it.all_clear).filter(|it| it.contains(' '));
        let own = self.knowledge.linters().flat_map(|it| &it.all_clear);
        own.chain(others).any(|it| is_like(it, line))
    }
}

impl Vocabulary for LineReader<'_> {
    fn is_level(&self, word: &str) -> bool {
        self.knowledge.level(word).is_some()
    }

    /// Keeps out `Error:429: quota`, `12:30:45: slow down` and `api.example.com:443: refused`.
    fn is_file(&self, path: &str) -> bool {
        let has_extension = path.rsplit_once('.').is_some_and(|(_, extension)| {
            let is_host = ["com", "net", "org", "io", "ai"].contains(&extension);
            extension.starts_with(char::is_alphabetic)
                && extension.chars().all(char::is_alphanumeric)
                && !is_host
        });
        let is_absolute =
            path.starts_with('/') || path.get(1..3).is_some_and(|it| [":\\", ":/"].contains(&it));
        let is_plain = !path.contains([' ', '\t'])
            && !path.contains("://")
            && !path.starts_with(['[', ',', '╭']);
        let is_whole = !path.contains(['\t'])
            && !path.contains(": ")
            && !path.contains(" - ")
            && !path.starts_with("//")
            && !path.starts_with("/*");
        has_extension && is_plain || is_absolute && is_whole || self.root.holds(path)
    }
}

/// A heading that ends in a bar names only the rule. The level and the message follow it.
fn with_message_below<'t>(
    heading: FindingLine<'t>,
    lines: impl Iterator<Item = &'t str>,
    reader: &LineReader,
) -> FindingLine<'t> {
    if !heading.message.ends_with('━') {
        return heading;
    }
    let below = lines.map(str::trim).find(|it| !it.is_empty()).and_then(|it| it.split_once(' '));
    match below.filter(|(sign, _)| reader.is_level(sign)) {
        Some((level, message)) => {
            let rule = heading.rule.or(heading.message.split(' ').next());
            FindingLine { level: Some(level), rule, message, ..heading }
        }
        None => heading,
    }
}

fn is_underline(line: &str) -> bool {
    line.contains('^') && line.chars().all(|c| " \t^~-|".contains(c))
}

/// Whether a line starts as a row under a file's name does.
fn is_row(line: &str, seen: &LinesSeen) -> bool {
    let start = line.split(' ').next().and_then(|place| place.split_once(':'));
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    seen.file.is_some() && start.is_some_and(|(line, column)| is_number(line) && is_number(column))
}

/// A message with the lines to which it was wrapped, and its rule, which may come last.
fn whole_message<'t>(
    found: &FindingLine<'t>,
    lines: &mut (impl Iterator<Item = &'t str> + Clone),
    reader: &'t LineReader,
) -> (String, Option<&'t str>) {
    let goes_on =
        |line: &&'t str| !line.trim().is_empty() && grammar::finding(line.trim(), reader).is_none();
    let mut following = lines.clone().take(LONGEST_WRAP).take_while(goes_on);
    let count = match found.rule {
        // As in `a.py:1 at module level:`.
        _ if found.message.is_empty() || found.message.ends_with(':') => {
            following.next().map(|_| 0)
        }
        Some(_) => None,
        None => following
            .take_while(|line| !line.starts_with([' ', '\t']))
            .map(str::trim_end)
            .position(|line| {
                line.ends_with(']')
                    && (line.starts_with('[') && !line.contains(' ') || line.contains("  ["))
            }),
    };
    let (mut message, mut rule) = (found.message.to_owned(), found.rule);
    for line in lines.take(count.map_or(0, |last| last + 1)).map(str::trim) {
        let alone = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')).map(|it| ("", it));
        let (text, last) = alone.or(grammar::trailing_rule(line)).unzip();
        message = format!("{message} {}", text.unwrap_or(line)).trim().to_owned();
        rule = rule.or(last);
    }
    (message, rule)
}

fn add(found: FindingLine, collector: &mut Collector) -> Result<()> {
    let knowledge = &mut collector.knowledge;
    let stated = found.level.and_then(|word| knowledge.level(word));
    let is_note =
        found.rule.is_none() && found.level.is_some_and(|it| ["note", "help"].contains(&it));
    if is_note
        && knowledge.linters().any(|it| it.notes_explain)
        && collector.explain_last(found.message)
    {
        return Ok(());
    }
    // The lines may be another tool's, so a level that they state is never lowered.
    let severity = stated.max(collector.knowledge.severity_of(found.rule));
    let finding = Reported {
        path: collector.paths.note(found.path),
        span: found.span,
        rule: found.rule.map(String::from),
        ..Reported::new(found.message, severity.unwrap_or(collector.knowledge.unstated_level()))
    };
    collector.add_in_cell(finding, found.cell)
}
