//! A linter that judges each file alone sees only the changed ones, and its list is the same.

use serde_json::Value;

use super::{left, start_branch};
use crate::support::TestRepo;

/// What it says of a file depends on that file, on `.banned`, and on which other files there are.
const LINTER: &str = r##"#!/bin/sh
[ "$1" = --version ] && exec echo 1.0
name=$1; shift
if [ "$1" = . ]; then
    last=$2; set -- $(printf '%s\n' ./*.py | grep -vxF "./$(cat skipped 2>/dev/null)")
    [ "$last" = --list ] && { echo listed >> ~/"lists-$name"; exec printf '%s\n' "$@"; }
fi
printf '%s\n' "$@" >> ~/"seen-$name"
banned=$(cat .banned)
for file; do
    number=0
    while read -r word rest; do
        number=$((number + 1))
        case "$word $rest" in
            *"# fine") ;;
            "use "*) [ -e "$rest" ] || echo "$file:$number:1: error: No module $rest" ;;
            "broken "*) echo "$file:$number:1: E999 Does not parse" ;;
            "$banned "*) echo "$file:$number:1: error: Banned $word" ;;
        esac
    done < "$file"
done
"##;

fn configured(how: &str) -> TestRepo {
    let repo = TestRepo::empty();
    let reviewer = |name: &str, alone: bool| {
        let how = how.replace("NAME", name);
        format!(
            "[reviewers.{name}.linter]\n{how}\nalone = {alone}\nfiles = ['*.py']\nformat = 'lines'\n\
             settings = ['.banned']\ncomments = {{ fine = 'line' }}\n"
        )
    };
    repo.write(".git/reviews.toml", reviewer("some", true) + &reviewer("all", false));
    repo.write_program(".venv/bin/lint", LINTER);
    let code = [("m0.py", "eval 0\nuse m3.py\n"), ("m1.py", "exec 1\n"), ("m2.py", "eval 2\n")];
    repo.commit(
        "Start",
        &[&code[..], &[(".gitignore", ".venv\n"), (".banned", "eval\n")]].concat(),
    );
    repo
}

fn run_of<'a>(runs: &'a Value, name: &str) -> &'a Value {
    runs.as_array().unwrap().iter().find(|it| it["reviewer"] == name).unwrap()
}

/// The outcome of a reviewer's run, and then each of its threads.
fn results(repo: &TestRepo, runs: &Value, name: &str) -> Vec<String> {
    let run = run_of(runs, name);
    let threads = repo.json(&["findings", "--all", "--reviewer", name]);
    let line = |it: &Value| {
        ["state", "path", "line", "title", "own"].map(|key| it[key].to_string()).join(" ")
    };
    let mut lines: Vec<_> = threads.as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines.insert(0, format!("{} {}", run["outcome"], run["finding_count"]));
    lines
}

const HANDED: &str = "command = ['lint', 'NAME', '{files}']";
const LISTING: &str = "command = ['lint', 'NAME', '.']\nlist-files = ['--list']";

#[test]
fn only_changed_files_are_checked_until_the_settings_or_the_set_of_files_change() {
    for how in [HANDED, LISTING] {
        let repo = configured(how);
        repo.review(&["run", "--tree"]).success();
        let seen_after = |files: &[(&str, &str)]| {
            repo.commit("Change", files);
            let before = left(&repo, "seen-some").len();
            repo.review(&["run", "--reviewer", "some"]).success();
            let seen = left(&repo, "seen-some")[before..].replace("./", "");
            seen.lines().map(String::from).collect::<std::collections::BTreeSet<_>>().len()
        };
        assert_eq!(seen_after(&[("m1.py", "eval 1\n")]), 1, "{how}");
        assert_eq!(seen_after(&[("m1.py", "eval 1 # fine\n"), (".gitignore", ".venv\nx\n")]), 1);
        assert_eq!(seen_after(&[("m3.py", "")]), 4);
        assert_eq!(seen_after(&[("m1.py", ""), (".banned", "exec\n")]), 4);
    }
}

#[test]
fn the_files_are_listed_again_only_when_one_of_another_kind_changes() {
    let repo = configured(LISTING);
    repo.commit("Skip", &[("skipped", "m2.py\n")]);
    repo.review(&["run", "--tree"]).success();
    let lists_and_findings_after = |files: &[(&str, &str)]| {
        repo.commit("Change", files);
        let runs = repo.json(&["run", "--reviewer", "some"]);
        (left(&repo, "lists-some").lines().count(), run_of(&runs, "some")["finding_count"].clone())
    };
    assert_eq!(lists_and_findings_after(&[("m1.py", "eval 1\n")]), (1, 3.into()));
    assert_eq!(
        lists_and_findings_after(&[("skipped", "\n"), ("m1.py", "eval 2\n")]),
        (2, 4.into())
    );
}

#[test]
fn every_file_is_checked_after_a_change_outside_the_tree_and_when_a_run_is_forced() {
    let repo = configured(HANDED);
    let outer = repo.outside("outer.toml");
    repo.write(".venv/lib/python3/site-packages/lint.py", "");
    repo.commit("Extend", &[(".banned", &format!("extend = '{}'\n", outer.display()))]);
    start_branch(&repo);
    repo.review(&["run", "--tree"]).success();
    let seen_with = |text: &str, options: &[&str]| {
        repo.commit("Change", &[("m1.py", text)]);
        let before = left(&repo, "seen-some").len();
        repo.review(&[&["run", "--reviewer", "some"], options].concat()).success();
        left(&repo, "seen-some")[before..].contains("m2.py")
    };
    assert!(!seen_with("one\n", &[]));
    assert!(seen_with("two\n", &["--force"]));
    std::fs::write(&outer, "strict = true\n").unwrap();
    assert!(seen_with("three\n", &[]));
    repo.write(".venv/lib/python3/site-packages/plugin.py", "");
    assert!(seen_with("four\n", &[]));
    assert!(!seen_with("five\n", &[]));
}

#[test]
fn the_result_equals_that_of_a_run_on_the_whole_tree() {
    for (seed, how) in [(1, HANDED), (2, LISTING)] {
        let (repo, mut rng) = (configured(how), fastrand::Rng::with_seed(seed));
        start_branch(&repo);
        for step in 0..12 {
            let file = format!("m{}.py", rng.u8(..5));
            match rng.u8(..8) {
                0 if file != "m0.py" && repo.dir.join(&file).exists() => {
                    std::fs::remove_file(repo.dir.join(&file)).unwrap()
                }
                1 => {
                    repo.commit(
                        "Ban",
                        &[(".banned", &format!("{}\n", ["eval", "exec"][step % 2]))],
                    );
                    repo.git(&["branch", "-f", "main"]);
                }
                _ => {
                    let line = |_| match rng.u8(..12) {
                        0 => "broken line\n".to_owned(),
                        1..=3 => format!("use m{}.py\n", rng.u8(..5)),
                        4..=5 => format!("eval {step} # fine\n"),
                        kind => format!("{} {step}\n", ["eval", "exec"][usize::from(kind % 2)]),
                    };
                    repo.write(&file, (0..3).map(line).collect::<String>());
                }
            }
            repo.commit("Change", &[("m0.py", &format!("eval 0\nuse m3.py\nstep {step}\n"))]);
            let runs = repo.review(&["run", "--json"]).json();
            let [some, all] = ["some", "all"].map(|name| results(&repo, &runs, name));
            assert_eq!(some, all, "seed {seed}, step {step}");
        }
        assert!(left(&repo, "seen-some").len() < left(&repo, "seen-all").len());
    }
}

/// Enough findings for the stored list to have sections, most of which a commit leaves unread.
fn with_backlog() -> TestRepo {
    let repo = configured(HANDED);
    for file in 0..12 {
        let line = |line| format!("eval {file} {line}{}\n", if line == 7 { " # fine" } else { "" });
        repo.write(&format!("old{file:02}.py"), (0..150).map(line).collect::<String>());
    }
    repo.commit("Old code", &[]);
    repo.review(&["run", "--tree"]).success();
    repo
}

/// `status` and `check` count most of the backlog, and `findings` reads all of it.
#[track_caller]
fn assert_counts_match_the_list(repo: &TestRepo) {
    let (status, threads) = (repo.json(&["status"]), repo.json(&["findings"]));
    let count = |key: &str, value: bool| {
        threads.as_array().unwrap().iter().filter(|it| it[key] == value).count()
    };
    let counts = [count("own", true), count("own", false), count("inherited", true)];
    assert_eq!(
        ["open", "backlog", "inherited"].map(|key| status[key].as_u64().unwrap() as usize),
        counts
    );
}

#[test]
fn sections_that_are_left_unread_change_no_result() {
    for (seed, is_on_branch) in [(3, true), (4, false)] {
        let (repo, mut rng) = (with_backlog(), fastrand::Rng::with_seed(seed));
        if is_on_branch {
            start_branch(&repo);
        }
        for step in 0..6 {
            let file = format!("old{:02}.py", rng.u8(..12));
            let mut lines: Vec<_> = repo.read(&file).lines().map(|it| format!("{it}\n")).collect();
            let at = rng.usize(..lines.len() - 1);
            match rng.u8(..3) {
                0 => drop(lines.drain(at..at + 2)),
                1 => lines.insert(at, format!("eval new {step}\n")),
                _ => lines[at] = lines[at].replace('\n', " # fine\n"),
            }
            repo.write(&file, lines.concat());
            let amend = if step % 3 == 2 { "--amend" } else { "--no-amend" };
            repo.git(&["commit", "-q", "-a", amend, "-m", "Change"]);
            assert_counts_match_the_list(&repo);

            let runs = repo.json(&["run"]);
            let [some, all] = ["some", "all"].map(|name| results(&repo, &runs, name));
            assert_eq!(some, all, "seed {seed}, step {step}");
            let [some, all] = ["some", "all"].map(|it| run_of(&runs, it)["run"].as_str().unwrap());
            assert_eq!(repo.relations(some), repo.relations(all), "seed {seed}, step {step}");
            assert_counts_match_the_list(&repo);

            match step % 4 {
                0 => repo.git(&["commit", "-q", "--amend", "-m", "Reworded"]),
                1 => repo.commit("No code", &[(".gitignore", &format!(".venv\n{step}\n"))]),
                _ => {
                    let (file, why) = (format!("old{step:02}.py"), ["-m", "Old", "--as", "person"]);
                    for run in [some, all] {
                        let decide = ["decide", run, "--path", &file, "accepted-risk"];
                        repo.review(&[&decide[..], &why].concat()).success();
                    }
                    assert_counts_match_the_list(&repo);
                    continue;
                }
            };
            repo.review(&["run"]).success();
        }
        repo.review(&["doctor"]).success();
    }
}

#[test]
fn findings_in_files_that_were_not_checked_keep_their_order_and_their_threads() {
    let repo = with_backlog();
    let numbered = |run: &Value| {
        let entries = repo.json(&["reconcile", run[0]["run"].as_str().unwrap()])["entries"].clone();
        let row = |it: &Value| ["prior", "current"].map(|side| it[side]["finding"].clone());
        entries.as_array().unwrap().iter().map(row).collect::<Vec<_>>()
    };
    repo.commit("One more", &[("m1.py", "eval 1\n")]);
    let rows = numbered(&repo.json(&["run", "--reviewer", "some"]));
    assert_eq!(rows.len(), 12 * 150 + 4);
    assert_eq!(rows[2], [Value::Null, "F3".into()]);
    for (at, row) in rows.iter().enumerate().skip(3) {
        assert_eq!(*row, [format!("F{at}"), format!("F{}", at + 1)]);
    }
}
