//! The files of the repository that a reviewer loads, as far as its command and its code name them.
//!
//! Nothing is executed or fully parsed. A name that may mean several files gives all of them, also
//! those that do not exist, since a branch could add one that takes a library's place.

mod make;

use std::collections::BTreeSet;

use anyhow::Result;

use crate::model::{Program, RepoPath, Reviewer, script_position};

/// Words that may stand before the program in a line of shell.
const PREAMBLE: &[&str] = &[
    "!", "(", "{", "bundle", "do", "elif", "else", "env", "exec", "if", "npx", "pipenv", "poetry",
    "run", "then", "time", "uv", "while",
];
/// `*` stands for a tool's name.
const USUAL_SETTINGS: &str =
    ".* .*rc *.ini .*.ini *.toml .*.toml .*.yml .*.yaml *.config.js *.config.mjs *.config.cjs";
const SETTINGS_ENDINGS: &[&str] = &[".toml", ".yml", ".yaml", ".json", ".ini", ".cfg", ".js"];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    path: RepoPath,
    /// For a Makefile, what `make` was called with.
    make_arguments: Option<Vec<String>>,
}

fn whole(paths: impl IntoIterator<Item = RepoPath>) -> Vec<Load> {
    paths.into_iter().map(|path| Load { path, make_arguments: None }).collect()
}

/// What a reviewer's command, arguments and `trusted-files` name, and all that these and its
/// `settings` load in turn. `read` gives a file as the default branch has it.
pub fn of_reviewer(
    reviewer: &Reviewer,
    settings: Vec<RepoPath>,
    read: impl Fn(&RepoPath) -> Result<Option<Vec<u8>>>,
) -> Result<BTreeSet<RepoPath>> {
    let mut roots = match &reviewer.program {
        Program::Command { words, .. } => of_words(words, ""),
        _ => whole(settings_files(&reviewer.args).filter_map(|name| joined("", name))),
    };
    roots.extend(whole(settings));
    roots.extend(whole(reviewer.trusted_files.iter().map(|(path, _)| path.clone())));
    closure(roots, |path| reviewer.trusts(path) != Some(false), read)
}

fn closure(
    mut waiting: Vec<Load>,
    counts: impl Fn(&RepoPath) -> bool,
    read: impl Fn(&RepoPath) -> Result<Option<Vec<u8>>>,
) -> Result<BTreeSet<RepoPath>> {
    let mut found = BTreeSet::new();
    while let Some(load) = waiting.pop() {
        if counts(&load.path) && found.insert(load.clone()) {
            let bytes = read(&load.path)?.unwrap_or_default();
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let recipes = load.make_arguments.and_then(|it| make::recipes(&text, &it));
            waiting.extend(of_file(&load.path, recipes.as_deref().unwrap_or(&text)));
        }
    }
    Ok(found.into_iter().map(|load| load.path).collect())
}

fn of_file(path: &RepoPath, text: &str) -> Vec<Load> {
    let folder = path.folder();
    let extension = path.file_name().rsplit_once('.').map_or("", |(_, extension)| extension);
    let shebang = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    match extension {
        "py" => whole(of_python(text, folder)),
        "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => whole(of_javascript(text, folder)),
        "toml" => whole(of_ruff_settings(text, folder)),
        _ if shebang.contains("python") => whole(of_python(text, folder)),
        _ if shebang.contains("node") => whole(of_javascript(text, folder)),
        "" | "sh" | "bash" | "zsh" | "mk" => of_shell(text, folder),
        _ => Vec::new(),
    }
}

/// Also reads the recipes of a Makefile, which may start with `@` or `-`.
fn of_shell(text: &str, folder: &str) -> Vec<Load> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let commands =
        lines.flat_map(|line| line.trim_start_matches(['@', '-']).split([';', '|', '&']));
    commands.filter_map(shlex::split).flat_map(|words| of_words(&words, folder)).collect()
}

/// What one command loads, in a script that lies in `folder`.
fn of_words(words: &[String], folder: &str) -> Vec<Load> {
    let is_program = |word: &String| !PREAMBLE.contains(&word.as_str()) && !word.contains('=');
    let words = &words[words.iter().position(is_program).unwrap_or(words.len())..];
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let program = program.rsplit('/').next().unwrap_or_default();
    let after = |option| arguments.iter().skip_while(|word| *word != option).nth(1);

    let mut named: Vec<&str> = match program {
        "." | "source" => arguments.iter().take(1).map(String::as_str).collect(),
        "include" => arguments.iter().map(String::as_str).collect(),
        "just" => vec!["justfile", "Justfile", ".justfile"],
        "npm" | "pnpm" | "yarn" => vec!["package.json"],
        _ => script_position(words).map(|at| words[at].as_str()).into_iter().collect(),
    };
    named.extend(settings_files(arguments));
    let mut loaded: Vec<_> = named.into_iter().flat_map(|name| readings(name, folder)).collect();

    let module = after("-m").filter(|_| program.starts_with("python"));
    loaded.extend(usual_settings(module.map_or(program, String::as_str)));
    let inline =
        arguments.iter().skip_while(|it| !(it.starts_with('-') && it.ends_with('c'))).nth(1);
    if program.starts_with("python") {
        loaded.extend(inline.into_iter().flat_map(|code| of_python(code, "")));
        loaded.extend(module.into_iter().flat_map(|module| python_module(module, "")));
    }
    let mut loads = whole(loaded);
    if ["sh", "bash", "dash", "zsh"].contains(&program) {
        loads.extend(inline.into_iter().flat_map(|code| of_shell(code, folder)));
    } else if program == "make" {
        let makefiles = MAKEFILES.into_iter().flat_map(|name| readings(name, folder));
        loads.extend(makefiles.map(|path| Load { path, make_arguments: Some(arguments.into()) }));
    }
    loads
}

/// The names under which tools commonly look for their settings at the top.
fn usual_settings(tool: &str) -> impl Iterator<Item = RepoPath> {
    let is_name = !tool.is_empty() && tool.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let names = USUAL_SETTINGS.split_whitespace().filter(move |_| is_name);
    names.map(move |name| name.replace('*', tool).as_str().into())
}

/// The files that options such as `--config FILE` name.
fn settings_files(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().enumerate().filter_map(|(at, word)| {
        let apart = || Some((word.as_str(), words.get(at + 1)?.as_str()));
        let (option, value) = word.split_once('=').or_else(apart)?;
        let is_settings = match option {
            "--config" | "--config-file" | "--configfile" | "--rcfile" => true,
            "-c" => SETTINGS_ENDINGS.iter().any(|ending| value.ends_with(ending)),
            _ => false,
        };
        is_settings.then_some(value)
    })
}

/// A shell script may name a file from the top or from its own folder, perhaps through a variable:
/// `tools/lib.sh`, `$here/lib.sh`, `$(dirname $0)/lib.sh`.
fn readings(word: &str, folder: &str) -> Vec<RepoPath> {
    let literal = match word.rsplit_once('$') {
        Some((_, rest)) => {
            let after_expansion = rest.rsplit([')', '}']).next().unwrap_or_default();
            after_expansion.split_once('/').map_or("", |(_, literal)| literal)
        }
        None => word,
    };
    let is_file = |_: &&str| !literal.is_empty() && !literal.ends_with('.');
    ["", folder].into_iter().filter(is_file).filter_map(|base| joined(base, literal)).collect()
}

fn of_python(text: &str, folder: &str) -> Vec<RepoPath> {
    let mut modules = Vec::new();
    for statement in text.split(['\n', ';']).map(str::trim) {
        let (package, names) = match statement.split_once("import ") {
            Some(("", names)) => (None, names),
            Some((start, names)) if start.starts_with("from ") => (Some(start[5..].trim()), names),
            _ => continue,
        };
        let names = names.split(',').filter_map(|it| it.split_whitespace().next());
        let qualified = |name: &str| package.map_or(name.into(), |it| format!("{it}.{name}"));
        modules.extend(names.map(|name| qualified(name.trim_matches(['(', ')']))));
    }
    modules.iter().flat_map(|module| python_module(module, folder)).collect()
}

/// The files that importing `a.b` runs, for a file in `folder`.
fn python_module(module: &str, folder: &str) -> Vec<RepoPath> {
    let mut parts = module.split('.').filter(|part| !part.is_empty()).peekable();
    // Inside the package `a`, the name `a.b` counts from the folder above.
    let is_own_package = parts.peek().copied() == folder.rsplit('/').next();
    let mut place = String::from(if is_own_package { ".." } else { "." });
    let mut files = Vec::new();
    for part in parts {
        place = format!("{place}/{part}");
        files.extend([".py", "/__init__.py", "/__main__.py"].map(|end| format!("{place}{end}")));
    }
    files.iter().filter_map(|file| joined(folder, file)).collect()
}

fn of_javascript(text: &str, folder: &str) -> Vec<RepoPath> {
    let imports = |line: &&str| ["import", "require", "from"].iter().any(|it| line.contains(it));
    let quoted = text.lines().filter(imports).flat_map(|line| line.split(['"', '\'']));
    let files =
        quoted.filter(|it| it.starts_with("./") || it.starts_with("../")).flat_map(|name| {
            let has_extension = std::path::Path::new(name).extension().is_some();
            let endings = ["", ".js", ".ts", ".json", "/index.js", "/index.ts"].into_iter();
            endings.skip(usize::from(!has_extension)).map(move |ending| format!("{name}{ending}"))
        });
    files.filter_map(|file| joined(folder, &file)).collect()
}

/// `extend = "../ruff.toml"`
fn of_ruff_settings(text: &str, folder: &str) -> Vec<RepoPath> {
    let keys = text.lines().filter_map(|line| line.split_once('='));
    let values = keys.filter(|(key, _)| key.trim() == "extend").map(|(_, value)| value);
    values.filter_map(|value| joined(folder, value.split(['"', '\'']).nth(1)?)).collect()
}

/// `None` unless `name`, counted from `folder`, is something inside the repository.
pub fn joined(folder: &str, name: &str) -> Option<RepoPath> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!name.starts_with('/') && !parts.is_empty()).then(|| parts.join("/").as_str().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: &[(&str, &str)] = &[
        ("Makefile", "include rules.mk\nlint:\n\t@./tools/lint.sh src/pay.py\n"),
        ("rules.mk", ""),
        ("mypy.ini", ""),
        ("src/pay.py", ""),
        (
            "tools/lint.sh",
            ". \"$(dirname \"$0\")/lib.sh\"\n# ./tools/check.py\nruff check src/pay.py",
        ),
        ("tools/lib.sh", "cd \"${0%/*}/..\" && . tools/lint.sh"),
        ("tools/check.py", "import json, util as u\nfrom tools.rules import (money)\n"),
        ("tools/util.py", "print('import pay')"),
        ("tools/rules/money.py", ""),
        ("web/lint.js", "const a = require('./a');\nimport b from \"../b.mjs\";\nread('./c.js')"),
        ("web/a/index.js", ""),
        ("web/c.js", ""),
        ("b.mjs", ""),
        ("ci/ruff.toml", "extend = '../base.toml'\nextend-select = ['src/pay.py']"),
        ("base.toml", ""),
    ];

    fn text(path: &RepoPath) -> Option<Vec<u8>> {
        FILES.iter().find(|(name, _)| *name == path.as_str()).map(|(_, text)| (*text).into())
    }

    fn loaded(command: &str) -> BTreeSet<RepoPath> {
        closure(of_words(&shlex::split(command).unwrap(), ""), |_| true, |path| Ok(text(path)))
            .unwrap()
    }

    #[test]
    fn what_is_loaded_is_followed_and_what_is_examined_is_not() {
        let python = "tools/check.py tools/rules/money.py tools/util.py";
        for (command, expected) in [
            ("make lint", "Makefile rules.mk tools/lib.sh tools/lint.sh"),
            ("sh -ec 'A=1 exec ./tools/lib.sh | cat'", "tools/lib.sh tools/lint.sh"),
            ("uv run python3 tools/check.py src/pay.py", python),
            ("python -m tools.check", python),
            ("sh -c '. rules.mk src/pay.py; source mypy.ini web/c.js'", "mypy.ini rules.mk"),
            ("node web/lint.js", "b.mjs web/a/index.js web/lint.js"),
            ("mypy --config-file=mypy.ini src/pay.py", "mypy.ini"),
            ("python -m mypy src", "mypy.ini"),
            ("ruff check --config ci/ruff.toml .", "base.toml ci/ruff.toml"),
            ("gcc -c src/pay.py --config /mypy.ini", ""),
        ] {
            let there = loaded(command).into_iter().filter(|path| text(path).is_some());
            assert_eq!(itertools::join(there, " "), expected, "{command}");
        }
    }

    #[test]
    fn make_loads_what_its_targets_and_their_prerequisites_run() {
        let rules = ".PHONY: deploy lint\nA := b:c\ndeploy:\n\tpython3 app.py\n\
            lint: style \\\n types # not deploy\n\t@sh lint.sh\nstyle: lint ; sh style.sh\n\
            types:\n\t$(MAKE) stubs\nstubs:\n\tsh stubs.sh\n";
        let (lint, all) = ("lint.sh stubs.sh style.sh", "app.py lint.sh stubs.sh style.sh");
        for (command, more, expected) in [
            ("make -s lint A=1", "", lint),
            ("sh -c 'make lint'", "", lint),
            ("make", "", "app.py"),
            ("make unknown", "", all),
            ("sh -c 'make stubs; make deploy'", "", "app.py stubs.sh"),
            ("make stubs", "%.pyi:\n\tsh any.sh", "any.sh stubs.sh"),
            ("make lint", "lint: $(MORE)", all),
            ("make lint", "include more.mk", all),
        ] {
            let makefile = format!("{rules}{more}").into_bytes();
            let read = |it: &RepoPath| Ok((it.as_str() == "Makefile").then(|| makefile.clone()));
            let found = closure(of_words(&shlex::split(command).unwrap(), ""), |_| true, read);
            let is_script =
                |it: &RepoPath| format!("any.sh {all}").split(' ').any(|name| name == it.as_str());
            let scripts = found.unwrap().into_iter().filter(is_script);
            assert_eq!(itertools::join(scripts, " "), expected, "{command} {more}");
        }
    }

    #[test]
    fn a_file_that_would_take_a_librarys_place_counts() {
        assert!(loaded("python3 tools/check.py").contains(&"tools/json.py".into()));
        assert!(loaded("python3 -m mypy .").contains(&"mypy/__main__.py".into()));
    }

    #[test]
    fn no_name_stands_for_a_whole_folder_by_accident() {
        assert_eq!(of_shell(". \"$lib\"\n. .\n\"$here/..\"\n$lint --config ../..", "tools"), []);
    }
}
