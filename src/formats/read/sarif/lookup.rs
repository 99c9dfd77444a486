//! Follows a run's references: to rules, message templates, artifacts and base folders.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::log::{ArtifactLocation, Reference, SarifLevel, SarifMessage, SarifRule, SarifRun};
use crate::formats::read::paths::LONGEST_PATH;

/// Bounds a cycle of base folders, and a template that repeats a long argument.
const DEEPEST_BASE: usize = 16;
const LONGEST_EXPANSION: usize = 16 << 10;

pub struct Lookup<'r, 'a> {
    pub run: &'r SarifRun<'a>,
    rules: FxHashMap<&'r str, &'r SarifRule<'a>>,
    notifications: FxHashMap<&'r str, &'r SarifRule<'a>>,
    overrides: FxHashMap<&'r str, SarifLevel>,
}

impl<'r, 'a> Lookup<'r, 'a> {
    pub fn new(run: &'r SarifRun<'a>) -> Self {
        let components = || run.tool.extensions.iter().chain([&run.tool.driver]);
        let by_id = |rule: &'r SarifRule<'a>| Some((rule.id.as_deref()?, rule));
        let mut lookup = Self {
            run,
            rules: components().flat_map(|it| &*it.rules).filter_map(by_id).collect(),
            notifications: components()
                .flat_map(|it| &*it.notifications)
                .filter_map(by_id)
                .collect(),
            overrides: FxHashMap::default(),
        };
        for change in run.invocations.iter().flat_map(|it| &*it.rule_configuration_overrides) {
            let id = lookup.rule(&change.descriptor).and_then(|rule| rule.id.as_deref());
            let id = id.or(change.descriptor.id.as_deref());
            lookup.overrides.extend(id.zip(change.configuration.level));
        }
        lookup
    }

    pub fn rule(&self, reference: &Reference) -> Option<&'r SarifRule<'a>> {
        let tool = &self.run.tool;
        let extension = reference.tool_component.as_ref().and_then(|it| it.index.index());
        let component = extension.map_or(Some(&tool.driver), |index| tool.extensions.get(index));
        let indexed = || component?.rules.get(reference.index.index()?);
        let named =
            |id: &str| self.rules.get(id).or_else(|| self.rules.get(id.rsplit_once('/')?.0));
        // Rules may share an id, so the index decides, unless it leads to a rule of another id.
        let id = reference.id.as_deref();
        let agrees =
            |rule: &&SarifRule| rule.id.as_deref().zip(id).is_none_or(|(its, id)| its == id);
        indexed().filter(agrees).or_else(|| id.and_then(named).copied()).or_else(indexed)
    }

    pub fn notification(&self, reference: &Reference) -> Option<&'r SarifRule<'a>> {
        let indexed = || self.run.tool.driver.notifications.get(reference.index.index()?);
        reference.id.as_deref().and_then(|id| self.notifications.get(id)).copied().or_else(indexed)
    }

    /// The level of a result or notification that states none.
    pub fn level(&self, id: Option<&str>, rule: Option<&SarifRule>) -> Option<SarifLevel> {
        let overridden = id.and_then(|id| self.overrides.get(id)).copied();
        overridden.or_else(|| rule?.default_configuration.as_ref()?.level)
    }

    pub fn text(&self, message: &SarifMessage, rule: Option<&SarifRule>) -> String {
        let arguments = message.arguments.as_deref().map(|list| &**list);
        match (message.text.as_ref().or(message.markdown.as_deref()), arguments) {
            // Most tools leave their braces unescaped when there is nothing to fill in.
            (Some(text), None) => text.to_string(),
            (Some(text), Some(arguments)) => filled(text, arguments),
            (None, arguments) => {
                let id = message.id.as_deref().map(|id| &**id);
                let global = self.run.tool.driver.global_message_strings.as_ref();
                let templates = rule.and_then(|rule| rule.message_strings.as_ref()).into_iter();
                let template = templates.chain(global).find_map(|templates| templates.get(id?));
                let template = template.or_else(|| rule?.short_description.as_ref());
                let text = template.and_then(|it| it.text.as_deref()).unwrap_or_default();
                filled(text, arguments.unwrap_or_default())
            }
        }
    }

    /// A location's URI, behind those of the base folders that the log defines.
    pub fn uri<'l>(&'l self, location: &'l ArtifactLocation) -> Option<Cow<'l, str>> {
        let (uri, base) = match &location.uri {
            Some(uri) => (&**uri, location.uri_base_id.as_deref()),
            None => {
                let listed = self.run.artifacts.get(location.index.index()?)?.location.as_ref()?;
                (listed.uri.as_deref()?, listed.uri_base_id.as_deref())
            }
        };
        let (mut uri, mut base) = (Cow::Borrowed(uri), base);
        for _ in 0..DEEPEST_BASE {
            let is_absolute = uri.starts_with('/') || uri.contains(":/") || uri.contains(":\\");
            let bases = self.run.original_uri_base_ids.as_ref().filter(|_| !is_absolute);
            let Some(folder) = bases.and_then(|bases| bases.get(base?)) else { break };
            let fits = |start: &&str| !start.is_empty() && start.len() + uri.len() < LONGEST_PATH;
            let start = folder.uri.as_deref().filter(fits);
            if let Some(start) = start {
                uri = format!("{}/{uri}", start.trim_end_matches('/')).into();
            }
            base = folder.uri_base_id.as_deref();
        }
        Some(uri)
    }
}

/// Puts `arguments[0]` for `{0}`, and a brace for a doubled one.
fn filled(template: &str, arguments: &[impl std::ops::Deref<Target = str>]) -> String {
    let mut text = String::new();
    let mut rest = &template[..template.floor_char_boundary(LONGEST_EXPANSION)];
    while let Some(brace) = rest.find(['{', '}']).filter(|_| text.len() < LONGEST_EXPANSION) {
        text.push_str(&rest[..brace]);
        let (brace, after) = rest[brace..].split_at(1);
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let argument = after[..digits].parse().ok().and_then(|index: usize| arguments.get(index));
        match argument.zip(after[digits..].strip_prefix('}')).filter(|_| brace == "{") {
            Some((argument, after)) => {
                text.push_str(argument);
                rest = after;
            }
            None => {
                text.push_str(brace);
                rest = after.strip_prefix(brace).unwrap_or(after);
            }
        }
    }
    text + rest
}
