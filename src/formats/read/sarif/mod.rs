//! SARIF 2.1.0, as the standard has it and as real tools write it.

mod fixes;
mod log;
mod lookup;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Result;
use super::collector::Collector;
use super::paths::without_release;
use super::values::{self, Str};
use super::{not_a_review, unreadable};
use crate::model::{RepoPath, Reported, Severity, ShortHash};
use crate::text::SUPPRESSED_IN_SOURCE;
use log::{
    BaselineState, Invocation, Reference, ResultKind, SarifLevel, SarifLocation, SarifLog,
    SarifResult, SarifRun,
};
use log::{ScannedCommit, Scored, Suppression};
use lookup::Lookup;

pub fn collect(log: SarifLog, collector: &mut Collector) -> Result<()> {
    if let Some(version) = log.version.filter(|version| !version.starts_with("2.1")) {
        return Err(unreadable(&format!("this is SARIF {}, not 2.1.0", &*version)));
    }
    if log.runs.is_empty() {
        return Err(not_a_review("the SARIF log has no runs, so nothing was analysed"));
    }
    log.runs.0.into_iter().try_for_each(|run| collect_run(run, collector))
}

fn collect_run(mut run: SarifRun, collector: &mut Collector) -> Result<()> {
    let results = run.results.take();
    let lookup = Lookup::new(&run);
    let driver = &run.tool.driver;
    let tool = driver.name.as_deref().unwrap_or("the tool");
    collector.knowledge.turn_to(tool);
    let commits = run.version_control_provenance.iter().filter_map(|it| it.revision_id.as_deref());
    collector.commits.extend(commits.map(String::from));
    run.invocations.iter().for_each(|it| collect_trouble(it, tool, &lookup, collector));
    if run.external_property_file_references.as_ref().is_some_and(|it| it.results.is_some()) {
        collector.fail(&format!("{tool} keeps results in other files, which were not read"));
    } else if results.is_none() {
        collector.fail(&format!("{tool} gave no list of results, so it did not analyse"));
    }
    let (mut reported_on, mut fired) = (FxHashSet::default(), FxHashSet::default());
    for result in results.unwrap_or_default().0 {
        if !is_problem(&result) {
            fired.extend(result.rule_id.as_deref().map(String::from));
            continue;
        }
        let finding = finding(result, &lookup, collector);
        if !run.artifacts.is_empty() {
            reported_on.extend(finding.path.clone());
        }
        fired.extend(finding.rule.as_ref().filter(|rule| !fired.contains(*rule)).cloned());
        collector.add(finding)?;
    }
    // Many tools list only the rules that have results, and that says nothing of the others.
    let components = run.tool.extensions.iter().chain([driver]);
    let listed = components.flat_map(|it| &*it.rules).filter_map(|rule| rule.id.as_deref());
    collector.has_unlisted_rules |= listed.clone().all(|rule| fired.contains(rule));
    collector.rules.extend(listed.map(String::from).chain(fired));

    let category =
        run.automation_details.as_ref().and_then(|it| Some(it.id.as_ref()?.rsplit_once('/')?.0));
    let module = category.and_then(|category| module(category, collector));
    let version = driver.semantic_version.as_deref().or(driver.version.as_deref());
    // Logs of two images or categories are of two setups. Some tools put the time in a category.
    let image =
        run.properties.as_ref().and_then(|it| serde_json::from_str(it.image_name?.get()).ok());
    let image = image.map(|name: String| without_release(&name));
    let category = category
        .filter(|_| module.is_none())
        .map(|it| it.replace(|c: char| c.is_ascii_digit(), ""));
    let version = version
        .map(String::from)
        .into_iter()
        .chain(category)
        .chain(image)
        .reduce(|a, b| format!("{a} {b}"));
    let covered = covered(&lookup, &reported_on, collector).or(module.map(|it| vec![it]));
    collector.begin(driver.name.as_deref(), version.as_deref(), covered);
    Ok(())
}

/// The folder that a category such as `detekt/app` or `:app:core` ends with.
fn module(category: &str, collector: &mut Collector) -> Option<RepoPath> {
    let (category, files) = (category.replace(':', "/"), collector.root.files.all());
    let starts = [0].into_iter().chain(category.match_indices('/').map(|(slash, _)| slash + 1));
    let mut endings = starts.filter_map(|start| RepoPath::joined("", &category[start..]));
    let folder =
        endings.find(|folder| files.iter().any(|it| it != folder && it.is_within(folder)))?;
    collector.paths.note(&collector.root.dir.join(folder.as_str()).to_string_lossy())
}

fn is_problem(result: &SarifResult) -> bool {
    let is_fine = matches!(
        result.kind,
        Some(ResultKind::Pass | ResultKind::NotApplicable | ResultKind::Informational)
    );
    !is_fine && result.baseline_state != Some(BaselineState::Absent)
}

fn finding(result: SarifResult, lookup: &Lookup, collector: &mut Collector) -> Reported {
    let stated = result.rule.map(|reference| *reference).unwrap_or_default();
    let reference = Reference {
        id: result.rule_id.or(stated.id),
        index: values::Number(result.rule_index.0.or(stated.index.0)),
        tool_component: stated.tool_component,
    };
    let rule = lookup.rule(&reference);
    let id = reference.id.as_deref().or_else(|| rule?.id.as_deref());
    let is_undecided = matches!(result.kind, Some(ResultKind::Open | ResultKind::Review));
    let level = result
        .level
        .or(is_undecided.then_some(SarifLevel::Note))
        .or_else(|| lookup.level(id, rule));
    let scored = scored(result.properties.as_ref()).or_else(|| scored(rule?.properties.as_ref()));
    let path = path(result.location.as_ref(), lookup, collector);
    let artifact = result
        .location
        .as_ref()
        .and_then(|it| it.physical_location.as_ref()?.artifact_location.as_ref());
    let edits = result
        .fixes
        .zip(artifact)
        .and_then(|(it, file)| fixes::edits(it, file, lookup, collector.knowledge.unit()));
    let region = result.location.and_then(|it| it.physical_location?.region).unwrap_or_default();
    let severity = scored.unwrap_or_else(|| collector.severity(id, level.map(severity)));
    // A scan of history gives the line in the commit that it names. Only the snippet can place it.
    let commit = |it: &RawValue| serde_json::from_str::<ScannedCommit>(it.get()).ok()?.commit_sha;
    let is_historic = result.partial_fingerprints.and_then(commit).is_some_and(|it| !it.is_empty());
    Reported {
        comment: None,
        title: lookup.text(&result.message, rule),
        body: String::new(),
        severity,
        path,
        span: values::span(
            (region.start_line, region.start_column),
            (region.end_line, region.end_column),
        )
        .filter(|_| !is_historic),
        rule: id.map(String::from),
        quote: region.snippet.and_then(|snippet| Some(snippet.text?.trim_end().into())),
        fingerprint: fingerprint(result.fingerprints).or(fingerprint(result.partial_fingerprints)),
        same_as: None,
        suppressed: result.suppressions.iter().find_map(accepted),
        edits: edits.unwrap_or_default(),
    }
}

fn path(
    location: Option<&SarifLocation>,
    lookup: &Lookup,
    collector: &mut Collector,
) -> Option<RepoPath> {
    let artifact = location?.physical_location.as_ref()?.artifact_location.as_ref()?;
    let directory = lookup.run.invocations.first().and_then(|it| it.working_directory.as_ref());
    match directory.and_then(|it| it.uri.as_deref()).filter(|_| artifact.uri_base_id.is_none()) {
        Some(directory) => collector.paths.note_from(directory, &lookup.uri(artifact)?),
        None => collector.paths.note(&lookup.uri(artifact)?),
    }
}

fn severity(level: SarifLevel) -> Severity {
    match level {
        SarifLevel::Error => Severity::High,
        SarifLevel::Warning => Severity::Medium,
        SarifLevel::Note => Severity::Low,
        SarifLevel::None => Severity::Info,
    }
}

/// The bands of CVSS, as code scanning uses them.
fn scored(properties: Option<&Scored>) -> Option<Severity> {
    let score: f64 = properties?.security_severity?.get().trim_matches('"').parse().ok()?;
    let bands = [
        (9.0, Severity::Critical),
        (7.0, Severity::High),
        (4.0, Severity::Medium),
        (0.1, Severity::Low),
    ];
    bands.into_iter().find(|(least, _)| score >= *least).map(|(_, severity)| severity)
}

fn fingerprint(written: Option<&RawValue>) -> Option<ShortHash> {
    let parts: BTreeMap<Str, Str> = serde_json::from_str(written?.get()).ok()?;
    (!parts.is_empty()).then(|| ShortHash::of(parts.iter().flat_map(|(key, it)| [&**key, &**it])))
}

fn accepted(suppression: &Suppression) -> Option<String> {
    let place = match suppression.kind.as_deref() {
        Some("inSource") => SUPPRESSED_IN_SOURCE,
        _ => "suppressed by the tool",
    };
    let reason = suppression.justification.as_deref().filter(|it| !it.trim().is_empty());
    matches!(suppression.status.as_deref(), None | Some("accepted"))
        .then(|| reason.unwrap_or(place).into())
}

/// An error about one file is a gap. Any other means that the tool broke down.
fn collect_trouble(
    invocation: &Invocation,
    tool: &str,
    lookup: &Lookup,
    collector: &mut Collector,
) {
    let mut is_explained = false;
    let execution = invocation.tool_execution_notifications.iter();
    for notification in execution.chain(&*invocation.tool_configuration_notifications) {
        let rule = lookup.notification(&notification.descriptor);
        let level = notification.level.or(lookup.level(None, rule)).unwrap_or(SarifLevel::Warning);
        if matches!(level, SarifLevel::Note | SarifLevel::None) {
            continue;
        }
        let why = lookup.text(&notification.message, rule);
        let gave_up = level == SarifLevel::Warning && says_it_gave_up(&why);
        if level == SarifLevel::Warning && !gave_up {
            continue;
        }
        is_explained = true;
        // Semgrep names the file only in its message.
        let named = why.split_once(" at line ").and_then(|(_, rest)| rest.split_once(':'));
        let path = path(notification.location.as_ref(), lookup, collector)
            .or_else(|| collector.paths.note(named.filter(|_| gave_up)?.0));
        match path {
            None if !gave_up => collector.fail(&format!("{tool} failed: {why}")),
            path => collector.gap(path, &why),
        }
    }
    if invocation.execution_successful == Some(false) && !is_explained {
        collector.fail(&format!("{tool} says that it did not succeed"));
    }
}

/// Some tools only warn of a file that they could not examine.
fn says_it_gave_up(warning: &str) -> bool {
    let phrases = [
        "syntax error",
        "lexical error",
        "parse",
        "parsing",
        "timeout",
        "timed out",
        "out of memory",
        "unparsable",
        "unparseable",
        "truncated",
        "limit exceeded",
    ];
    let warning = warning.to_ascii_lowercase();
    let starts_word = |at: usize| !warning[..at].ends_with(char::is_alphabetic);
    phrases.iter().any(|phrase| warning.match_indices(phrase).any(|(at, _)| starts_word(at)))
}

/// Many tools list only the files that have results, and that says nothing of the others.
fn covered(
    lookup: &Lookup,
    reported_on: &FxHashSet<RepoPath>,
    collector: &mut Collector,
) -> Option<Vec<RepoPath>> {
    let run = lookup.run;
    let is_tool =
        |name: &str| run.tool.driver.name.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(name));
    if is_tool("bandit") {
        let metrics = run.properties.as_ref()?.metrics?.get();
        let files: BTreeMap<Str, IgnoredAny> = serde_json::from_str(metrics).ok()?;
        let files = files.keys().filter(|file| &***file != "_totals");
        return Some(files.filter_map(|file| collector.paths.note(file)).collect());
    }
    let has_role = |it: &log::Artifact| it.roles.iter().any(|role| &**role == "analysisTarget");
    let has_targets = run.artifacts.iter().any(has_role);
    let listed = run.artifacts.iter().filter(|it| !has_targets || has_role(it));
    let files: Vec<_> =
        listed.filter_map(|it| collector.paths.note(&lookup.uri(it.location.as_ref()?)?)).collect();
    let name = |file: &RepoPath| file.as_str().rsplit('\0').next().map(String::from);
    let reported_on: FxHashSet<_> = reported_on.iter().map(name).collect();
    let lists_clean_files = files.iter().any(|file| !reported_on.contains(&name(file)));
    (has_targets || lists_clean_files || is_tool("eslint") && !files.is_empty()).then_some(files)
}
