//! The variables that a reviewer gets, and keeping their values out of what it says.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::model::{RepoPath, Report, names_a_choice, names_a_secret};
use crate::platform;
use crate::redact::MASK;

/// Set for every reviewer, to the id of its run. It marks the processes that belong to the run.
pub const RUN_VARIABLE: &str = "GIT_REVIEW_RUN";

/// A name that ends in `*` is a prefix.
const BASIC: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_*",
    "XDG_*",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_*",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "USERNAME",
    "COMSPEC",
    "PATHEXT",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
];
/// Shorter values are too likely to be ordinary words.
const SHORTEST_SECRET: usize = 8;

pub(super) fn is_named(variable: &str, pattern: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => variable.starts_with(prefix),
        None => variable.eq_ignore_ascii_case(pattern),
    }
}

/// A command in `folder` with the basic variables and those that `wanted` names, and no others.
/// The project's own folders of `programs` come first, as if its environment were activated.
pub(super) fn command<'a>(
    program: impl AsRef<OsStr>,
    folder: &Path,
    programs: &[PathBuf],
    wanted: impl IntoIterator<Item = &'a str>,
) -> Command {
    let wanted: Vec<_> = BASIC.iter().copied().chain(wanted).collect();
    let is_wanted = |name: &str| wanted.iter().any(|pattern| is_named(name, pattern));
    let path = search_path(programs);
    let mut command = platform::command(program.as_ref(), &path);
    command.current_dir(folder).env_clear();
    command.envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_wanted)));
    command.env("PATH", path).env("PWD", folder).env("NO_COLOR", "1");
    let mut environments = programs.iter().filter_map(|it| it.parent());
    command
        .envs(environments.find(|it| it.join("pyvenv.cfg").exists()).map(|it| ("VIRTUAL_ENV", it)));
    command
}

pub(super) fn find(program: &str) -> Option<PathBuf> {
    find_in(&[], program)
}

/// Whether this folder has the program, under any of the endings that the system adds to its name.
pub(super) fn is_in(folder: &Path, program: &str) -> bool {
    which::which(folder.join(program)).is_ok()
}

/// Looks in these folders, and then in those of `PATH`.
pub(super) fn find_in(folders: &[PathBuf], program: &str) -> Option<PathBuf> {
    which::which_in(program, Some(search_path(folders)), "/").ok()
}

/// `PATH` without its relative folders, through which the reviewed code could supply a program.
fn search_path(first: &[PathBuf]) -> std::ffi::OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    std::env::join_paths(first.iter().cloned().chain(folders)).unwrap_or_default()
}

/// The values of our own variables that must not reach the ledger, whatever they look like.
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// Those that were handed over by name, but for a region or the like, and those whose names say that they are secret.
    pub fn of<'a>(handed_over: impl IntoIterator<Item = &'a String>) -> Self {
        let handed_over: Vec<_> = handed_over.into_iter().collect();
        let is_secret = |name: &str| {
            let is_proxy = name.to_ascii_uppercase().ends_with("_PROXY");
            // Git passes `-c` settings as GIT_CONFIG_KEY_0 and so on.
            let is_gits = name.starts_with("GIT_CONFIG_KEY_");
            handed_over.iter().any(|it| it.eq_ignore_ascii_case(name)) && !names_a_choice(name)
                || is_proxy && !name.eq_ignore_ascii_case("NO_PROXY")
                || names_a_secret(name) && !is_gits
        };
        let secrets = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_secret));
        let values = secrets.filter_map(|(_, value)| Some(value.to_str()?.trim().to_owned()));
        let mut values: Vec<_> = values.filter(|it| it.len() >= SHORTEST_SECRET).collect();
        // One value may hold another.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    pub fn remove_from(&self, text: &mut String) {
        for value in &self.0 {
            if text.contains(value) {
                *text = text.replace(value, MASK);
            }
        }
    }

    pub fn remove_from_report(&self, report: &mut Report, is_file: &dyn Fn(&RepoPath) -> bool) {
        let paths = report
            .findings
            .iter_mut()
            .map(|it| &mut it.path)
            .chain(report.gaps.iter_mut().map(|it| &mut it.path));
        for path in paths {
            path.take_if(|it| {
                self.0.iter().any(|value| it.as_str().contains(value)) && !is_file(it)
            });
        }
        let findings = report.findings.iter_mut().flat_map(|it| {
            let optional = [&mut it.rule, &mut it.quote, &mut it.suppressed, &mut it.same_as];
            let edits = it.edits.iter_mut().map(|edit| &mut edit.text);
            [&mut it.title, &mut it.body]
                .into_iter()
                .chain(optional.into_iter().flatten())
                .chain(edits)
        });
        let verdicts =
            report.verdicts.iter_mut().flat_map(|it| it.quote.iter_mut().chain([&mut it.reason]));
        let gaps = report.gaps.iter_mut().map(|gap| &mut gap.why);
        let tool =
            report.tool.iter_mut().flat_map(|it| it.version.iter_mut().chain([&mut it.name]));
        findings.chain(verdicts).chain(gaps).chain(tool).for_each(|text| self.remove_from(text));
    }
}
