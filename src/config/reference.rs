//! The manual's pages on settings and linters, from the types that read them.

use itertools::Itertools;

use super::file::{ReviewerTable, SettingsFile};
use super::{Layers, Settings};
use crate::model::{JsonShape, Linter, Reviewer, RunsIn};
use crate::reference::{assert_current, table, table_of_keys};

/// One reviewer of each kind, with nothing set that has a default.
const PLAIN_REVIEWERS: &str = r#"
reviewers.agent.use = "claude"
reviewers.command.command = ["critic"]
reviewers.endpoint = { endpoint = "http://localhost/v1", model = "any" }
reviewers.linter.use = "ruff"
"#;

fn defaults() -> Settings {
    let clone = SettingsFile::parse(PLAIN_REVIEWERS, "the test").unwrap();
    let (project, user) = Default::default();
    Layers { shared: None, project, user, clone }.settings().unwrap()
}

fn defaults_of(reviewer: &Reviewer) -> [(&'static str, String); 8] {
    let limit = |limit: Option<u64>| limit.map_or("no limit".into(), |it| it.to_string());
    let for_models =
        |value: String| if reviewer.program.is_model() { value } else { String::new() };
    [
        ("paid", reviewer.paid.to_string()),
        ("budget.runs", limit(reviewer.budget.runs)),
        ("budget.tokens", limit(reviewer.budget.tokens)),
        ("budget.usd", limit(reviewer.budget.cost_micros.map(|it| it / 1_000_000))),
        ("quiet-seconds", reviewer.quiet_seconds.to_string()),
        ("inactive-seconds", reviewer.inactive_seconds.to_string()),
        ("part-bytes", for_models(reviewer.part_bytes.to_string())),
        ("retries", for_models(reviewer.retries.to_string())),
    ]
}

#[test]
fn the_page_on_settings_is_current() {
    let Settings { reviewers, fail_on, jobs, .. } = defaults();
    let kinds = ["Key"].into_iter().chain(reviewers.iter().map(|it| it.name.as_str()));
    let columns = reviewers.iter().map(defaults_of).collect_vec();
    let rows = columns[0].iter().enumerate().map(|(at, (key, _))| {
        let values = columns.iter().map(|column| column[at].1.clone());
        [format!("`{key}`")].into_iter().chain(values).collect_vec()
    });
    let page = format!(
        "# Settings

[Configuration](../configuration.md) says which files hold these, and which one wins.

## At the top of a file

{}
By default `fail-on` is `{fail_on}`, and `jobs` is {jobs}.

## Under `[reviewers.NAME]`

Give one of `use`, `command`, `linter`, `acp` and `endpoint`, or none if NAME is ready-made.

{}
## Defaults by kind of reviewer

An exhaustive command has a linter's.

{}",
        table_of_keys::<SettingsFile>(),
        table_of_keys::<ReviewerTable>(),
        table(&kinds.collect_vec(), rows),
    );
    assert_current("settings.md", &page);
}

fn code(words: &[String]) -> String {
    words.iter().map(|word| format!("`{word}`")).join(" ")
}

fn linter_row(linter: &Linter) -> [String; 5] {
    let marker =
        if linter.projects.is_empty() { "settings".into() } else { code(&linter.projects) };
    let place = match linter.runs_in {
        None => "top".into(),
        Some(RunsIn::Outermost) => format!("outermost {marker}"),
        Some(RunsIn::Each) => format!("each {marker}"),
    };
    let caution = linter.caution.clone().unwrap_or_default();
    [format!("`{}`", linter.name), linter.checks.clone(), code(&linter.settings), place, caution]
}

#[test]
fn the_page_on_linters_is_current() {
    let linters = Linter::ready_made_names().filter_map(Linter::ready_made).collect_vec();
    let names = |has: fn(&Linter) -> bool| {
        linters.iter().filter(|it| has(it)).map(|it| format!("`{}`", it.name)).join(", ")
    };
    let traits = [
        ("Is offered without any settings", names(|it| it.needs_no_settings)),
        ("Is handed every file of its kind; the others pick their own", names(Linter::takes_files)),
        ("Checks only the changed files", names(Linter::can_check_some_files)),
        ("Can stop at an error, and check nothing more", names(|it| !it.stops.is_empty())),
        ("Reports what comments silence, without a second run", names(|it| it.reports_silenced)),
    ];
    let page = format!(
        r#"# Ready-made linters

`init` offers each of these {} linters if a folder has its settings. `file#section` is one part of a file.
A linter runs at the top, in each folder that has the named file, or in the outermost such folders.
[Reviewers](../reviewers.md#linters) says how, and [`linters.toml`](../../src/model/reviewer/linters.toml)
has each one's command and severities.

{}
{}
## Describing a linter

`[reviewers.NAME.linter]` describes a linter of your own, or replaces keys of a ready-made one. Only
`command` and `files` are required. A file pattern is a name or the end of a path, with `*` and `?`.

```toml
[reviewers.hadolint.linter]
command = ["hadolint", "--format", "sarif", "{{files}}"]
files = ["Dockerfile", "*.dockerfile"]
settings = [".hadolint.yaml"]
comments = {{ "hadolint ignore" = "next" }}
```

{}
Under `json`, a place is keys joined by dots, with `*` for each item: `files.*.offenses.*`. A finding's
parts are looked for in it, and then in the objects around it.

{}"#,
        linters.len(),
        table(
            &["Name", "Checks", "Settings", "Runs in", "It also"],
            linters.iter().map(|it| linter_row(it))
        ),
        table(&["Trait", "Linters"], traits.map(|(what, names)| [what.into(), names])),
        table_of_keys::<Linter>(),
        table_of_keys::<JsonShape>(),
    );
    assert_current("linters.md", &page);
}
