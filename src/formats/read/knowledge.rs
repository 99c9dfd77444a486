//! What the table of linters says of the tool whose report is being read.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::values;
use crate::model::{Linter, Reported, Severity, is_like};

/// How much a finding says that its tool left unchecked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unchecked {
    ItsFile,
    Everything,
}

#[derive(Clone)]
pub struct Knowledge {
    /// The tool that the caller expects.
    expected: Option<Arc<Linter>>,
    /// The name by which `linters` were chosen.
    name: String,
    /// The likeliest first. The output of a task runner may hold the lines of several.
    linters: Vec<Arc<Linter>>,
    severities: FxHashMap<String, Option<Severity>>,
}

impl Knowledge {
    pub fn new(expected: Option<Arc<Linter>>) -> Self {
        let linters = expected.iter().chain([Linter::any()]).cloned().collect();
        Self { expected, name: String::new(), linters, severities: FxHashMap::default() }
    }

    /// What follows is from the tool of this name, as its report spells it.
    pub fn turn_to(&mut self, name: &str) {
        if self.name != name {
            let is_other = |named: &&Arc<Linter>| {
                self.expected.as_ref().is_none_or(|it| it.name != named.name)
            };
            let linter = Linter::called(name).filter(is_other).or(self.expected.as_ref());
            self.linters = linter.into_iter().chain([Linter::any()]).cloned().collect();
            self.name = name.into();
            self.severities.clear();
        }
    }

    /// Adds the tools whose signs are in these lines.
    pub fn recognise(&mut self, text: &str) {
        let shows = |it: &&Arc<Linter>| it.signs.iter().any(|sign| text.contains(sign));
        if self.expected.is_none() {
            self.linters.splice(..0, Linter::all().filter(shows).cloned());
        }
    }

    pub fn linters(&self) -> impl Iterator<Item = &Arc<Linter>> {
        self.linters.iter()
    }

    pub fn level(&self, word: &str) -> Option<Severity> {
        let mut own = self.linters().flat_map(|it| &it.levels);
        let own = own.find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, it)| *it);
        own.or_else(|| values::severity(word)).or_else(|| values::abbreviated_severity(word))
    }

    pub fn unit(&self) -> Option<crate::model::TextUnit> {
        self.linters[0].counts_in
    }

    pub fn unstated_level(&self) -> Severity {
        self.linters[0].unstated_level.unwrap_or(Severity::Medium)
    }

    /// The severity that the table gives to a rule.
    pub fn severity_of(&mut self, rule: Option<&str>) -> Option<Severity> {
        let (rule, linter) = (rule?, &self.linters[0]);
        if linter.severities.is_empty() {
            return None;
        }
        if let Some(known) = self.severities.get(rule) {
            return *known;
        }
        let listed = linter.severities.iter().flat_map(|(severity, patterns)| {
            let fitting = patterns.iter().filter(|pattern| is_like(pattern, rule));
            fitting.map(|it| (it.len() - it.matches(['*', '?']).count(), *severity))
        });
        let severity = listed.max().map(|(_, severity)| severity);
        self.severities.insert(rule.into(), severity);
        severity
    }

    pub fn unchecked_after(&self, finding: &Reported) -> Option<Unchecked> {
        let rule = finding.rule.as_deref().unwrap_or_default();
        let fits = |pattern: &String| {
            let (of_rule, of_title) = pattern.split_once(": ").unwrap_or((pattern, "*"));
            is_like(of_rule, rule) && is_like(of_title, &finding.title)
        };
        if finding.suppressed.is_some() || rule.is_empty() && finding.severity < Severity::Medium {
            return None;
        }
        self.linters().find_map(|linter| match linter.stops.iter().any(fits) {
            true => Some(Unchecked::Everything),
            false => linter.unparsed.iter().any(fits).then_some(Unchecked::ItsFile),
        })
    }

    pub fn says_it_gave_up(&self, line: &str) -> bool {
        let line = line.to_ascii_lowercase();
        self.linters().flat_map(|it| &it.gave_up).any(|phrase| line.contains(phrase))
    }
}
