//! A linter as data: how to run it, which settings it reads, and what its reports mean.

use std::collections::BTreeMap;

use gix::glob::wildmatch::Mode;
use serde::{Deserialize, Serialize};

use crate::model::{RepoPath, Severity, words};

/// The comments on these fields are the rows of docs/reference/linters.md.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Linter {
    #[cfg_attr(test, schemars(skip))]
    pub name: String,
    /// What it is for, in a few words.
    pub checks: String,
    /// What it executes or downloads, for `init` to say. With the word `executes`, `ci` does not
    /// start it on a fork's code.
    pub caution: Option<String>,

    /// An installed program and its arguments. `{files}` stands for its files, `{args}` for the
    /// reviewer's `args` (otherwise last), and `{choice}` for a choice's words. Within a word,
    /// `{settings}` is its settings file, `{cache}` a folder that is kept, and `{scratch}` a file
    /// that is not.
    pub command: Vec<String>,
    /// A list of `{ if-args, if-settings, words, again-with }`. The first is taken whose regular
    /// expressions match the `args`, and a settings file's name or text. `again-with` are more
    /// arguments for a second call.
    pub choices: Vec<WordChoice>,
    /// The command that prints its version, if that is not `PROGRAM --version`.
    pub version: Vec<String>,
    /// More arguments, with which it only prints the files that it would check.
    pub list_files: Vec<String>,
    /// Other programs that it needs.
    pub needs: Vec<String>,
    /// More folders of a project that may hold its program.
    pub installed_in: Vec<String>,
    /// Variables to hand over.
    pub env: Vec<String>,
    /// Variables to set.
    pub set_env: BTreeMap<String, String>,
    /// `"outermost"` or `"each"` of its projects' folders. Unset, it runs at the top.
    pub runs_in: Option<RunsIn>,
    /// The files that mark a project's folder. By default, its settings do.
    pub projects: Vec<String>,

    /// The files that it usually checks. Only with `{files}` does this limit what it checks.
    pub files: Vec<String>,
    /// It also checks files whose `#!` line names one of these.
    pub interpreters: Vec<String>,
    /// Whether it judges each file without reading others. With `{files}` or `list-files` it then
    /// gets only the changed files: last and in place of `.`, unless `{files}` says where.
    pub alone: bool,
    /// Whether `init` offers it for its `files`, in a project that has no settings for it.
    pub needs_no_settings: bool,

    /// The settings that show that a project uses it. They come from the default branch.
    pub settings: Vec<String>,
    /// More files that come from there.
    pub also_reads: Vec<String>,
    /// Lists of findings that it leaves out. They come from there too.
    pub baselines: Vec<String>,
    /// Settings that stay as the reviewed commit has them, such as Cargo's `[lints]`.
    pub code_settings: Vec<String>,
    /// What it reads if the project has no settings: under `~/.config`, or starting with `~/`.
    pub user_settings: Vec<String>,

    /// `sarif`, `json`, `checkstyle`, `cargo` or `lines`. It is read from stdout, or else stderr.
    pub format: Option<ReportFormat>,
    /// Whether it prints no report when it finds nothing, as is assumed for `lines`.
    pub silent_when_clean: bool,
    /// The codes, besides 0, with which it says that it found something. By default, 1.
    pub exit_codes: Vec<i32>,
    /// Whether any code can mean that.
    pub any_exit_code: bool,
    /// Where its own JSON has each part: see the next table.
    pub json: Option<JsonShape>,
    /// Lines in no [common form](../formats.md#lines): `%f` file, `%l` line, `%c` column, `%e` and
    /// `%k` their ends, `%t` level, `%r` rule, `%m` message, `%s` anything.
    pub lines: Vec<String>,
    /// The title of a finding whose line has no `%m`.
    pub message: Option<String>,
    /// Texts by which its output is recognised.
    pub signs: Vec<String>,
    /// Lines by which it says that it found nothing.
    pub all_clear: Vec<String>,
    /// Lines that say nothing.
    pub noise: Vec<String>,
    /// Whether a note belongs to the finding before it.
    pub notes_explain: bool,
    /// Whether it numbers a notebook's lines of code, and not the lines of the file.
    pub counts_notebook_code: bool,
    /// What the columns and offsets of its fixes count: `byte`, `character` or `utf16`.
    #[cfg_attr(test, schemars(with = "String"))]
    pub counts_in: Option<crate::model::TextUnit>,

    /// The severity of each of its words for levels.
    pub levels: BTreeMap<String, Severity>,
    /// The severity of a finding that has no level.
    pub unstated_level: Option<Severity>,
    /// Rules by severity, as in `severities.high = ["F8*"]`. The most exact pattern wins.
    pub severities: BTreeMap<Severity, Vec<String>>,
    /// The findings by which it gives up on a file: `RULE` or `RULE: TITLE`. An empty rule stands
    /// for an error that has none.
    pub unparsed: Vec<String>,
    /// The findings after which it checks nothing more, in the same form.
    pub stops: Vec<String>,
    /// Phrases by which it says that it stopped early, in lower case.
    pub gave_up: Vec<String>,
    /// How many findings it prints at most: `{ same-title, same-rule }`.
    pub caps: Option<OutputCaps>,
    /// The rules that are about a package, and not about a line.
    pub advisories: Vec<String>,

    /// The phrases that silence it, in lower case and with no space after a colon. Each has its
    /// reach: `"line"`, `"next"`, `"next-or-file"`, `"file"` or `{ until = "..." }`.
    pub comments: BTreeMap<String, Reach>,
    /// What to write in their place to switch them off, if misspelling them will not do.
    pub inert: BTreeMap<String, String>,
    /// Whether its report includes the findings that they silence.
    pub reports_silenced: bool,
}

words! {
    /// Which of the folders that are marked as its projects a linter runs in.
    RunsIn, "a choice of folders" {
        Outermost = "outermost",
        Each = "each",
    }
}

words! {
    ReportFormat, "a format" {
        Sarif = "sarif",
        Json = "json",
        Checkstyle = "checkstyle",
        Cargo = "cargo",
        Lines = "lines",
    }
}

/// Each condition is a regular expression.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WordChoice {
    /// For the reviewer's `args`, joined by spaces.
    pub if_args: Option<String>,
    /// For each settings file of the folder: its name on one line, and then its text.
    pub if_settings: Option<String>,
    pub words: Vec<String>,
    /// More words for a second call, whose findings are added.
    pub again_with: Vec<String>,
}

/// How many findings it prints at most, unless it is told otherwise, as its `command` must.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OutputCaps {
    pub same_title: usize,
    pub same_rule: usize,
}

/// Where the parts of a report are in a tool's own JSON. The comments on these fields are rows of
/// docs/reference/linters.md too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct JsonShape {
    /// The keys by which a report is recognised. Each item of a list counts as one report.
    pub keys: Vec<String>,
    /// The findings.
    pub findings: String,
    /// The findings that a comment silences.
    pub silenced: Option<String>,
    /// A finding's file.
    pub path: Option<String>,
    /// Its cell, in a notebook.
    pub cell: Option<String>,
    /// Where it starts.
    pub line: Option<String>,
    /// Where it starts.
    pub column: Option<String>,
    /// Where it ends.
    pub end_line: Option<String>,
    /// Where it ends.
    pub end_column: Option<String>,
    /// The number from which the tool counts. By default, 1.
    pub first_line: Option<u32>,
    /// The number from which the tool counts. By default, 1.
    pub first_column: Option<u32>,
    /// A finding's rule.
    pub rule: Option<String>,
    /// Its level.
    pub level: Option<String>,
    /// Its title.
    pub message: Option<String>,
    /// More about it.
    pub body: Option<String>,
    /// The files that were checked, as texts or as the keys of objects.
    pub covered: Option<String>,
    /// What could not be checked: paths, or objects with a `path`.
    pub gaps: Option<String>,
    /// Why not.
    pub gap_message: Option<String>,
    /// The rules that ran.
    pub rules: Option<String>,
    /// A finding's fix: `at` lists where its edits may be. An edit has its `text`, and either
    /// `offset` and `end-offset`, or `line`, `column`, `end-line` and `end-column`.
    pub edits: Option<EditShape>,
}

/// Where a finding has the edits of its fix, and an edit its text and either offsets or lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EditShape {
    /// The first of these that has any counts.
    pub at: Vec<String>,
    pub text: String,
    pub offset: Option<String>,
    pub end_offset: Option<String>,
    pub line: Option<String>,
    pub column: Option<String>,
    pub end_line: Option<String>,
    pub end_column: Option<String>,
}

/// The lines that a suppression comment silences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    Line,
    /// Its own line if that holds code, or else the next statement; either with its block.
    Next,
    /// As `Next`, but the whole file if it comes before any code.
    NextOrFile,
    /// Up to this phrase, or the end of the file.
    Until(String),
    File,
}

impl Linter {
    /// Whether it is handed its files, and so checks no others.
    pub fn takes_files(&self) -> bool {
        self.command.iter().any(|word| word == "{files}")
    }

    /// Whether a call with some of its files says of them what a call on all would.
    pub fn can_check_some_files(&self) -> bool {
        self.alone
            && (self.takes_files() || !self.list_files.is_empty())
            && self.choices.iter().all(|it| it.again_with.is_empty())
    }

    pub fn usually_checks(&self, path: &RepoPath) -> bool {
        self.files.iter().any(|pattern| folder_of_match(pattern, path).is_some())
    }

    /// The patterns of the settings that come from the default branch.
    pub fn trusted_settings(&self) -> impl Iterator<Item = &String> + Clone {
        self.settings.iter().chain(&self.also_reads).chain(&self.baselines)
    }

    pub fn all_settings(&self) -> impl Iterator<Item = &String> + Clone {
        self.trusted_settings().chain(&self.code_settings)
    }

    pub fn finds_with(&self, exit_code: i32) -> bool {
        self.any_exit_code
            || self.exit_codes.contains(&exit_code)
            || self.exit_codes.is_empty() && exit_code == 1
    }
}

/// If a path ends as the pattern does, the folder in which that ending lies.
pub fn folder_of_match<'p>(pattern: &str, path: &'p RepoPath) -> Option<&'p str> {
    let pattern = pattern.split_once('#').map_or(pattern, |(file, _)| file);
    if !pattern.contains('/') {
        return is_like(pattern, path.file_name()).then(|| path.folder());
    }
    let path = path.as_str();
    let mut starts = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1));
    let is_match = |start: &usize| {
        let rest = &path[*start..];
        rest.as_bytes().first() == pattern.as_bytes().first()
            && gix::glob::wildmatch(pattern.into(), rest.into(), Mode::NO_MATCH_SLASH_LITERAL)
    };
    starts.find(is_match).map(|start| &path[..start.saturating_sub(1)])
}

/// Whether a text fits a pattern in which `*` stands for any text and `?` for any one byte.
pub fn is_like(pattern: &str, text: &str) -> bool {
    let fits = |part: &[u8], text: &[u8]| {
        part.len() == text.len() && part.iter().zip(text).all(|(a, b)| a == b || *a == b'?')
    };
    let mut parts = pattern.as_bytes().split(|&byte| byte == b'*');
    let (first, text) = (parts.next().unwrap_or_default(), text.as_bytes());
    let Some(last) = parts.next_back() else { return fits(first, text) };
    let Some(end) = text.len().checked_sub(last.len()).filter(|end| *end >= first.len()) else {
        return false;
    };
    let find = |rest: &[u8], part: &[u8]| rest.windows(part.len()).position(|it| fits(part, it));
    fits(first, &text[..first.len()])
        && fits(last, &text[end..])
        && parts
            .filter(|part| !part.is_empty())
            .try_fold(&text[first.len()..end], |rest, part| {
                Some(&rest[find(rest, part)? + part.len()..])
            })
            .is_some()
}
