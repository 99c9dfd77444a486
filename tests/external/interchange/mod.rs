//! Our exports and workflows, judged by the programs that will read them.

mod page;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{TestRepo, output};

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn export(repo: &TestRepo, format: &str, options: &[&str]) -> PathBuf {
    let path = repo.outside(&format!("export.{format}"));
    std::fs::write(&path, repo.review(&[&["export", "--format", format], options].concat()).stdout)
        .unwrap();
    path
}

/// Multitool checks the standard's rules and GitHub's. It exits 0 regardless.
fn multitool_errors(repo: &TestRepo, log: &Path) -> Vec<String> {
    let verdict = repo.outside("verdict.sarif");
    let mut command = repo.command("sarif-multitool");
    command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1").arg("validate").arg(log);
    command.args(["--rule-kind", "Sarif;Gh", "--log", "ForceOverwrite", "--output"]).arg(&verdict);
    output(&mut command, "");
    let verdict: Value = serde_json::from_slice(&std::fs::read(verdict).unwrap()).unwrap();
    let results = verdict["runs"][0]["results"].as_array().unwrap();
    // It says nothing at all of a log that it cannot load, and warns that ours names no web page.
    assert!(
        results.iter().any(|result| result["ruleId"] == "SARIF2005"),
        "it did not load the log"
    );
    results.iter().filter(|result| result["level"] == "error").map(Value::to_string).collect()
}

#[test]
fn multitool_finds_no_error_in_our_sarif() {
    let repo = TestRepo::seeded();
    // GitHub has to refuse the log of an unreviewed commit, or it would close every alert.
    let unreviewed = multitool_errors(&repo, &export(&repo, "sarif", &[]));
    assert!(matches!(&unreviewed[..], [only] if only.contains("MissingResultsArray")));
    repo.commit("One", &[("a é#.py", "kept()\nfixed()\n"), ("b.py", "wrong()\n")]);
    let findings = |fixed: bool| {
        let all = [
            json!({"title": "Kept {0}", "body": "Why", "rule": "K", "path": "a é#.py", "line": 1}),
            json!({"title": "Wrong", "path": "b.py"}),
            json!({"title": "Nowhere"}),
            json!({"title": "Elsewhere", "path": "C:\\other\\c.py", "line": 4}),
            json!({"title": "Fixed", "rule": "F", "path": "a é#.py", "line": 2}),
        ];
        json!(all[..all.len() - usize::from(fixed)])
    };
    let run = repo.linted(findings(false));
    repo.json(&["decide", &format!("{run}/F2"), "false-positive", "-m", "Fine", "--as", "person"]);
    repo.commit("Two", &[("a é#.py", "kept()\n")]);
    repo.linted(findings(true));
    let log = export(&repo, "sarif", &["--all"]);
    assert_eq!(multitool_errors(&repo, &log), [""; 0]);

    let spoiled =
        std::fs::read_to_string(&log).unwrap().replace("\"ruleIndex\":0", "\"ruleIndex\":99");
    std::fs::write(&log, spoiled).unwrap();
    assert_ne!(multitool_errors(&repo, &log), [""; 0]);
}

#[test]
fn the_published_schema_takes_a_report_and_refuses_an_empty_finding() {
    let repo = TestRepo::empty();
    let check = |report: &Path| {
        let mut command = repo.command("check-jsonschema");
        output(
            command.arg("--schemafile").arg(project("docs/schema/report.schema.json")).arg(report),
            "",
        )
    };
    check(&project("tests/journeys/interchange/samples/native.json")).success();
    repo.write("bad.json", r#"{"findings": [{"line": 1}]}"#);
    check(Path::new("bad.json")).exits(1);
}

#[test]
fn the_workflows_pass_their_linters() {
    let repo = TestRepo::empty();
    let workflows = ["github", "github-comments", "gitea"];
    let workflows = workflows.map(|name| project(&format!("docs/workflows/{name}.yml")));
    output(repo.command("actionlint").args(workflows), "").success();
    let mut command = repo.command("check-jsonschema");
    command
        .args(["--builtin-schema", "vendor.gitlab-ci"])
        .arg(project("docs/workflows/gitlab.yml"));
    output(&mut command, "").success();
}

#[test]
fn bandits_log_is_partial_where_a_file_did_not_parse_and_its_password_is_not_stored() {
    let repo = TestRepo::seeded();
    let source =
        "import subprocess\npassword = 'swordfish'\nsubprocess.call(password, shell=True)\n";
    repo.commit("Add", &[("a b.py", source), ("broken.py", "def (:\n")]);
    let log = output(repo.command("bandit").args(["-q", "-r", ".", "-f", "sarif"]), "").exits(1);
    repo.write("log.sarif", log.stdout);
    assert_eq!(
        repo.review(&["import", "log.sarif", "--json"]).exits(3).json()["outcome"],
        "partial"
    );
    let found = repo.json(&["findings"]);
    assert!(
        found.as_array().unwrap().iter().all(|it| it["path"] == "a b.py" && it["anchored"] == true)
    );
    assert!(
        found.to_string().contains("B105") && !found.to_string().contains("swordfish"),
        "{found}"
    );
}

/// It needs root, to give the checkout away.
#[test]
fn a_checkout_of_another_user_is_safe_where_git_says_so() {
    let developer = TestRepo::seeded();
    let origin = developer.with_origin();
    let job = origin.clone_as("job", &[]);
    job.git(&["checkout", "-q", "-b", "feat"]);
    job.commit("Add", &[("a.txt", "a\n")]);
    output(job.command("chown").args(["-R", "nobody", "."]), "").success();
    let mut command = job.command("git");
    command.args(["-c", "safe.directory=*", "review", "ci", "--base", "main", "--json"]);
    let report = output(&mut command, "").success().json();
    assert_eq!((&report["published"], &report["warnings"]), (&json!(true), &json!([])));
}

#[test]
fn the_gitlab_workflow_escapes_the_runners_rewriting_of_the_address() {
    let workflow = std::fs::read_to_string(project("docs/workflows/gitlab.yml")).unwrap();
    let (start, end) = (workflow.find("      if [").unwrap(), workflow.find("      fi\n").unwrap());
    let with_token = "https://gitlab-ci-token:job@forge.invalid/a/b.git";
    for address in ["https://forge.invalid/a/b.git", with_token] {
        let job = TestRepo::empty();
        job.git(&["remote", "add", "origin", address]);
        job.git(&[
            "config",
            &format!("url.{with_token}.insteadOf"),
            "https://forge.invalid/a/b.git",
        ]);
        let script = format!("{}fi\ngit remote get-url origin", &workflow[start..end]);
        let done = output(job.command("sh").env("GIT_REVIEW_TOKEN", "t").args(["-c", &script]), "");
        assert_eq!(done.success().stdout, "https://oauth2@forge.invalid/a/b.git\n");
    }
}
