//! Which files of the repository are part of a reviewer, and so come from the default branch.
//!
//! A script brings its whole folder, since no reading can tell what it loads from there. That leaves
//! the top of the repository and other folders, from which come the files that it names. A name
//! that may mean several files gives all of them, also those that do not exist, since a branch
//! could add one that takes a library's place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;

use crate::model::{Program, RepoPath, Reviewer, is_interpreter};

/// Words that may stand before the program in a line of shell.
const PREAMBLE: &str =
    "! ( { . bundle do elif else env exec if npx pipenv poetry run source then time uv while";
/// Where tools commonly look for their settings. `*` stands for the tool's name.
const USUAL_SETTINGS: &str =
    ".* .*rc *.ini .*.ini *.toml .*.toml .*.yml .*.yaml *.config.js *.config.mjs *.config.cjs";
const SETTINGS_OPTIONS: &[&str] = &["--config", "--config-file", "--configfile", "--rcfile"];
const SETTINGS_ENDINGS: &[&str] = &[".toml", ".yml", ".yaml", ".json", ".ini", ".cfg", ".js"];
const INCLUDING_KEYS: &str = "extend extends inherit_from jsPlugins plugins require";
/// Programs that take their commands from a file.
const TASK_RUNNERS: &[(&str, &str)] = &[
    ("make", "GNUmakefile makefile Makefile"),
    ("just", "justfile Justfile .justfile"),
    ("npm", "package.json"),
    ("pnpm", "package.json"),
    ("yarn", "package.json"),
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Load {
    /// It is started, and so brings its folder.
    Script(RepoPath),
    File(RepoPath),
    /// With the goals that `make` was given.
    Makefile(RepoPath, Vec<String>),
}

/// The files and folders that a reviewer's command, arguments and `trusted-files` name, and all
/// that these and its `settings` name in turn. `packages` are the folders of the workspace's own
/// packages, by name. `read` gives a file as the default branch has it.
pub(super) fn of_reviewer(
    reviewer: &Reviewer,
    settings: Vec<RepoPath>,
    packages: &BTreeMap<String, RepoPath>,
    read: impl Fn(&RepoPath) -> Result<Option<Vec<u8>>>,
) -> Result<BTreeSet<RepoPath>> {
    let mut roots = match &reviewer.program {
        Program::Command { words, .. } => of_words(words, reviewer.folder()),
        _ => settings_files(&reviewer.args, reviewer.folder()).collect(),
    };
    let listed = reviewer.trusted_files.iter().map(|(path, _)| path.clone());
    roots.extend(settings.into_iter().chain(listed).map(Load::File));
    follow(roots, packages, |path| reviewer.trusts(path) != Some(false), read)
}

fn follow(
    mut waiting: Vec<Load>,
    packages: &BTreeMap<String, RepoPath>,
    counts: impl Fn(&RepoPath) -> bool,
    read: impl Fn(&RepoPath) -> Result<Option<Vec<u8>>>,
) -> Result<BTreeSet<RepoPath>> {
    let (mut seen, mut found) = (BTreeSet::new(), BTreeSet::new());
    while let Some(load) = waiting.pop() {
        let (Load::Script(path) | Load::File(path) | Load::Makefile(path, _)) = &load;
        if !counts(path) || !seen.insert(load.clone()) {
            continue;
        }
        found.insert(path.clone());
        let Some(bytes) = read(path)? else { continue };
        let mut text = encoding_rs::UTF_8.decode(&bytes).0.replace("\\\n", " ");
        match &load {
            Load::Script(_) => found.extend(RepoPath::joined("", path.folder()).filter(&counts)),
            Load::Makefile(_, goals) => text = without_unused_rules(&text, goals),
            Load::File(_) => {}
        }
        waiting.extend(of_file(path, &text));
        let is_settings = !path.as_str().ends_with(".py") && !matches!(load, Load::Makefile(..));
        for name in included_names(&text).filter(|_| is_settings) {
            waiting.extend(of_included(name, path.folder(), packages));
        }
    }
    Ok(found)
}

fn of_file(path: &RepoPath, text: &str) -> Vec<Load> {
    let folder = path.folder();
    let shebang = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    match path.file_name().rsplit_once('.').map_or("", |(_, extension)| extension) {
        "py" => of_python(text, folder),
        "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => of_javascript(text, folder),
        _ if shebang.contains("python") => of_python(text, folder),
        _ if shebang.contains("node") => of_javascript(text, folder),
        "" | "sh" | "bash" | "zsh" | "mk" => of_shell(text, folder),
        _ => Vec::new(),
    }
}

/// Drops each rule whose targets nothing else names, so that `make lint` does not load the program
/// that `make deploy` starts. With no goal, the first rule is the goal.
fn without_unused_rules(makefile: &str, goals: &[String]) -> String {
    let is_plain = |it: &str| !it.starts_with(['.', '\t']) && !it.contains(['%', '$', '=', '#']);
    let (mut kept, mut rules) = (goals.join(" ") + "\n", Vec::<(&str, String)>::new());
    let mut is_in_rule = false;
    for line in makefile.split_inclusive('\n').filter(|line| !line.starts_with(".PHONY")) {
        match line.split_once(':').filter(|(it, rest)| is_plain(it) && !rest.starts_with('=')) {
            Some((targets, rest)) => {
                is_in_rule = true;
                rules.push((targets, format!(": {rest}")));
            }
            None => {
                is_in_rule &= line.starts_with(['\t', '\n', '#']);
                let rule = rules.last_mut().filter(|_| is_in_rule);
                *rule.map_or(&mut kept, |(_, text)| text) += line;
            }
        }
    }
    let mut next = (goals.is_empty() && !rules.is_empty()).then_some(0);
    loop {
        // Another file, or a computed name, may need any rule.
        let needs_any = kept.lines().enumerate().any(|(number, line)| {
            let is_computed = line.contains('$') && !line.contains(['=', '\t']);
            line.contains("include ") || is_computed && (number == 0 || line.contains(':'))
        });
        let code = kept.lines().filter_map(|line| line.split('#').next());
        let words: BTreeSet<_> = code.flat_map(|it| it.split([' ', '\t', ';', '='])).collect();
        let is_named = |targets: &str| targets.split_whitespace().any(|it| words.contains(it));
        let needed =
            next.take().or_else(|| rules.iter().position(|it| needs_any || is_named(it.0)));
        let Some(at) = needed else { return kept.replace("$(MAKE)", "make") };
        kept += &format!("\n{}", rules.remove(at).1);
    }
}

/// Also reads the recipes of a Makefile, which may start with `@` or `-`.
fn of_shell(text: &str, folder: &str) -> Vec<Load> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let commands = lines.flat_map(|it| it.trim_start_matches(['@', '-']).split([';', '|', '&']));
    commands.filter_map(shlex::split).flat_map(|words| of_words(&words, folder)).collect()
}

/// What one command loads, in a script that lies in `folder`.
fn of_words(words: &[String], folder: &str) -> Vec<Load> {
    let mut loads: Vec<_> = settings_files(words, folder).collect();
    let (mut interpreter, mut option) = ("", "");
    for (at, word) in words.iter().enumerate() {
        let (name, rest) = (word.rsplit('/').next().unwrap_or_default(), &words[at + 1..]);
        let is_python = interpreter.starts_with("python");
        if !interpreter.is_empty() && option.ends_with('c') {
            loads.extend(if is_python { of_python(word, "") } else { of_shell(word, folder) });
        } else if word.starts_with('-') {
            option = word;
            continue;
        } else if is_interpreter(name) {
            (interpreter, option) = (name, "");
            continue;
        } else if word.contains('=') || PREAMBLE.split(' ').any(|it| it == word) {
            continue;
        } else if word == "include" {
            loads.extend(rest.iter().flat_map(|it| readings(it, folder)).map(Load::File));
        } else if is_python && option == "-m" {
            loads.extend(python_module(word, "").into_iter().map(Load::File));
        } else if at > 0 && [".", "source"].contains(&words[at - 1].as_str()) {
            loads.extend(readings(word, folder).map(Load::File));
        } else if word.contains('/') || !interpreter.is_empty() {
            loads.extend(readings(word, folder).map(Load::Script));
        }
        loads.extend(files_of_program(name, rest, folder));
        break;
    }
    loads
}

/// The files that a program of this name reads without being told.
fn files_of_program(name: &str, arguments: &[String], folder: &str) -> Vec<Load> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let settings = USUAL_SETTINGS.split(' ').filter(|_| is_name);
    let settings = settings.map(|it| Load::File(it.replace('*', name).as_str().into()));
    let tasks = TASK_RUNNERS.iter().filter(|it| it.0 == name).flat_map(|it| it.1.split(' '));
    let goals = arguments.iter().filter(|it| !it.starts_with('-') && !it.contains('='));
    let tasks = tasks.flat_map(|file| readings(file, folder)).map(|path| match name {
        "make" => Load::Makefile(path, goals.clone().cloned().collect()),
        _ => Load::File(path),
    });
    settings.chain(tasks).collect()
}

/// The files that options such as `--config FILE` name.
fn settings_files(words: &[String], folder: &str) -> impl Iterator<Item = Load> {
    settings_names(words).flat_map(move |name| readings(name, folder)).map(Load::File)
}

fn settings_names(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().enumerate().filter_map(|(at, word)| {
        let apart = || Some((word.as_str(), words.get(at + 1)?.as_str()));
        let (option, value) = word.split_once('=').or_else(apart)?;
        let is_short = option == "-c" && SETTINGS_ENDINGS.iter().any(|it| value.ends_with(it));
        (is_short || SETTINGS_OPTIONS.contains(&option)).then_some(value)
    })
}

/// The files outside the repository that a linter's arguments and the texts of its settings name.
pub(super) fn outside_settings<'a>(
    arguments: &'a [String],
    texts: impl Iterator<Item = &'a String>,
) -> Vec<String> {
    let names = settings_names(arguments).chain(texts.flat_map(|it| included_names(it)));
    let is_outside =
        |name: &&str| name.starts_with("~/") || std::path::Path::new(name).is_absolute();
    names.filter(is_outside).map(String::from).collect()
}

/// A shell script may name a file from the top or from its own folder, perhaps through a variable:
/// `tools/lib.sh`, `$here/lib.sh`, `$(dirname $0)/lib.sh`.
fn readings(word: &str, folder: &str) -> impl Iterator<Item = RepoPath> {
    let literal = word.rsplit_once('$').map_or(word, |(_, rest)| {
        let after_expansion = rest.rsplit([')', '}']).next().unwrap_or_default();
        after_expansion.split_once('/').map_or("", |(_, literal)| literal)
    });
    let is_file = move |_: &&str| !literal.is_empty() && !literal.ends_with('.');
    ["", folder].into_iter().filter(is_file).filter_map(move |it| RepoPath::joined(it, literal))
}

fn of_python(text: &str, folder: &str) -> Vec<Load> {
    let mut modules = Vec::new();
    for statement in text.split(['\n', ';']).map(str::trim) {
        let (package, names) = match statement.split_once("import ") {
            Some(("", names)) => ("", names),
            Some((start, names)) if start.starts_with("from ") => (start[5..].trim(), names),
            _ => continue,
        };
        let names = names.split(',').filter_map(|it| it.split_whitespace().next());
        modules.extend(names.map(|name| format!("{package}.{}", name.trim_matches(['(', ')']))));
    }
    modules.iter().flat_map(|module| python_module(module, folder)).map(Load::File).collect()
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
    files.iter().filter_map(|file| RepoPath::joined(folder, file)).collect()
}

fn of_javascript(text: &str, folder: &str) -> Vec<Load> {
    let imports = |line: &&str| ["import", "require", "from"].iter().any(|it| line.contains(it));
    let quoted = text.lines().filter(imports).flat_map(|line| line.split(['"', '\'']));
    let files =
        quoted.filter(|it| it.starts_with("./") || it.starts_with("../")).flat_map(|name| {
            let has_extension = std::path::Path::new(name).extension().is_some();
            let endings = ["", ".js", ".ts", ".json", "/index.js", "/index.ts"].into_iter();
            endings.skip(usize::from(!has_extension)).map(move |ending| format!("{name}{ending}"))
        });
    files.filter_map(|file| RepoPath::joined(folder, &file)).map(Load::File).collect()
}

/// What settings name after a key such as `extends`, in JSON, YAML, TOML, INI or JavaScript, and
/// the packages that JavaScript imports.
fn included_names(text: &str) -> impl Iterator<Item = &str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)(from\s+['"]|(?:require|import)\s*\(?['"])?([\w@~./-]+)(["']?\s*(=|:[\s\["'{]))?"#).expect("it is valid")
    });
    let mut is_included = false;
    WORD.captures_iter(text.as_bytes()).filter_map(move |found| {
        let word = text.get(found.get(2)?.range())?;
        if found.get(3).is_some() {
            is_included = INCLUDING_KEYS.split(' ').any(|key| key == word);
            return None;
        }
        (is_included || found.get(1).is_some() && !word.starts_with('.')).then_some(word)
    })
}

fn of_included(name: &str, folder: &str, packages: &BTreeMap<String, RepoPath>) -> Vec<Load> {
    // ESLint lets `custom` stand for `eslint-config-custom`, and `@team` for `@team/eslint-config`.
    let names = ["eslint-config", "eslint-plugin"].map(|kind| match name.split_once('/') {
        Some((scope, rest)) if name.starts_with('@') => format!("{scope}/{kind}-{rest}"),
        _ if name.starts_with('@') => format!("{name}/{kind}"),
        _ => format!("{kind}-{name}"),
    });
    let is_named = |package: &str| {
        let mut names = names.iter().map(String::as_str).chain([name]);
        names.any(|it| RepoPath::from(it).is_within(&package.into()))
    };
    let packages = packages.iter().filter(|it| is_named(it.0)).map(|it| it.1.clone());
    let has_extension =
        name.rsplit('/').next().is_some_and(|it| it.trim_matches('.').contains('.'));
    let endings: &[&str] = match name {
        _ if has_extension => &[""],
        _ if name.starts_with("./") || name.starts_with("../") => &[".json", ".js", ".rb"],
        _ => &[],
    };
    let files = endings.iter().filter_map(|end| RepoPath::joined(folder, &format!("{name}{end}")));
    packages.chain(files).map(Load::File).collect()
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
        follow(
            of_words(&shlex::split(command).unwrap(), ""),
            &BTreeMap::new(),
            |_| true,
            |path| Ok(text(path)),
        )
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
            ("make $GOAL", "", all),
            ("sh -c 'make stubs; make deploy'", "", "app.py stubs.sh"),
            ("make stubs", "%.pyi:\n\tsh any.sh", "any.sh stubs.sh"),
            ("make lint", "lint: $(MORE)", all),
            ("make lint", "include more.mk", all),
        ] {
            let makefile = format!("{rules}{more}").into_bytes();
            let read = |it: &RepoPath| Ok((it.as_str() == "Makefile").then(|| makefile.clone()));
            let found = follow(
                of_words(&shlex::split(command).unwrap(), ""),
                &BTreeMap::new(),
                |_| true,
                read,
            );
            let is_script =
                |it: &RepoPath| format!("any.sh {all}").split(' ').any(|name| name == it.as_str());
            let scripts = found.unwrap().into_iter().filter(is_script);
            assert_eq!(itertools::join(scripts, " "), expected, "{command} {more}");
        }
    }

    #[test]
    fn a_script_brings_its_folder_unless_that_is_the_top_or_it_is_not_committed() {
        let folders = |command| {
            loaded(command)
                .into_iter()
                .filter(|it| ["", "tools", ".venv/bin"].contains(&it.as_str()))
                .count()
        };
        assert_eq!(
            ["make lint", "sh tools/lib.sh", "sh rules.mk", ".venv/bin/mypy"].map(folders),
            [1, 1, 0, 0]
        );
    }

    #[test]
    fn a_file_that_would_take_a_librarys_place_counts() {
        assert!(loaded("python3 tools/check.py").contains(&"tools/json.py".into()));
        assert!(loaded("python3 -m mypy .").contains(&"mypy/__main__.py".into()));
    }

    #[test]
    fn no_name_stands_for_a_whole_folder_by_accident() {
        assert!(
            of_shell(". \"$lib\"\n. .\n\"$here/..\"\n$lint --config ../..", "tools").is_empty()
        );
    }
}
