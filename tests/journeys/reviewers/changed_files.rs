//! A linter that judges each file alone sees only the changed ones, and its list is the same.

use super::{left, start_branch};
use crate::support::TestRepo;

/// What it says of a file depends on that file, on `.banned`, and on which other files there are.
const LINTER: &str = r##"#!/bin/sh
[ "$1" = --version ] && exec echo 1.0
name=$1; shift
[ "$1" = . ] && { last=$2; set -- ./*.py; [ "$last" = --list ] && exec printf '%s\n' "$@"; }
printf '%s\n' "$@" >> ~/"seen-$name"
for file; do
    number=0
    while read -r word rest; do
        number=$((number + 1))
        case "$word $rest" in
            *"# fine") ;;
            "use "*) [ -e "$rest" ] || echo "$file:$number:1: error: No module $rest" ;;
            "broken "*) echo "$file:$number:1: E999 Does not parse" ;;
            "$(cat .banned) "*) echo "$file:$number:1: error: Banned $word" ;;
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

/// The outcome of a reviewer's run, and then each of its threads.
fn results(repo: &TestRepo, runs: &serde_json::Value, name: &str) -> Vec<String> {
    let run = runs.as_array().unwrap().iter().find(|it| it["reviewer"] == name).unwrap();
    let threads = repo.json(&["findings", "--all", "--reviewer", name]);
    let line = |it: &serde_json::Value| {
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
