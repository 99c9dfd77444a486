//! What the silence of real tools means, and which of their findings are one.

use serde_json::{Value, json};

use crate::support::{BINARY, TestRepo, output};

fn result(rule: &str, uri: &str, line: u32, text: &str) -> Value {
    let place = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    let locations = json!([{"physicalLocation": place}]);
    json!({"ruleId": rule, "level": "error", "message": {"text": text}, "locations": locations})
}

fn log(tool: &str, results: &[Value], mut run: Value) -> Value {
    run["tool"]["driver"]["name"] = tool.into();
    run["results"] = results.into();
    json!({"version": "2.1.0", "runs": [run]})
}

/// Commits the files, and imports a log with these results.
fn scan(repo: &TestRepo, files: &[(&str, &str)], tool: &str, results: &[Value]) {
    repo.commit("Change", files);
    repo.import(&[], &log(tool, results, json!({})));
}

#[test]
fn a_finding_that_fell_off_a_capped_list_is_not_fixed() {
    let repo = TestRepo::seeded();
    let code = |names: &str| {
        names.chars().map(|it| format!("func {it}() {{\n\tsave()\n}}\n")).collect::<String>()
    };
    let three = [2, 5, 8].map(|line| result("errcheck", "p.go", line, "Unchecked"));
    scan(&repo, &[("p.go", &code("BCD"))], "golangci-lint", &three);
    scan(&repo, &[("p.go", &code("ABCD"))], "golangci-lint", &three);
    assert_eq!(repo.states(), ["open Unchecked"; 4]);
}

#[test]
fn a_baseline_file_or_a_rule_that_did_not_run_is_no_fix() {
    for (file, rules) in
        [(".basedpyright/baseline.json", json!([])), ("notes.txt", json!([{"id": "other"}]))]
    {
        let repo = TestRepo::seeded();
        scan(
            &repo,
            &[("a.py", "n: int = 'x'\n")],
            "basedpyright",
            &[result("types", "a.py", 1, "Bad")],
        );
        repo.commit("Hide", &[("a.py", "n: int = 'y'\n"), (file, "{}")]);
        repo.import(&[], &log("basedpyright", &[], json!({"tool": {"driver": {"rules": rules}}})));
        assert_eq!(repo.states(), ["uncertain Bad"], "{file}");
    }
}

#[test]
fn an_advisory_follows_its_package_and_no_other() {
    let repo = TestRepo::seeded();
    let title = |package: &str| {
        format!("Package '{package}' is vulnerable to 'CVE-2030-1', which is grave")
    };
    for package in ["devtool@1.0", "devtool@1.1", "server@1.1"] {
        let results = [result("CVE-2030-1", "deps.lock", 1, &title(package))];
        scan(&repo, &[("deps.lock", &format!("# Locked\n{package}\n"))], "osv-scanner", &results);
    }
    let expected =
        [format!("open {}", title("server@1.1")), format!("resolved {}", title("devtool@1.1"))];
    assert_eq!(repo.states(), expected);
}

#[test]
fn an_images_finding_keeps_its_thread_across_tags_and_resolves_when_fixed() {
    let repo = TestRepo::seeded();
    for tag in ["aaa111", "bbb222"] {
        let results = [result("CVE-2030-1", &format!("shop/app:{tag}"), 1, "Package: libssl")];
        scan(&repo, &[("Dockerfile", tag)], "Trivy", &results);
    }
    repo.commit("Other", &[("notes.txt", "")]);
    repo.import(&[], &log("Trivy", &[], json!({"properties": {"imageName": "shop/db:1"}})));
    assert_eq!(repo.states(), ["open Package: libssl"]);
    scan(&repo, &[("Dockerfile", "FROM newer")], "Trivy", &[]);
    assert_eq!(repo.states(), ["resolved Package: libssl"]);
}

#[test]
fn a_secret_in_history_is_one_thread_after_it_is_removed() {
    let (repo, key) = (TestRepo::seeded(), ["zq7", "Kd93mVx1Lp0aRt55bN"].concat());
    let commit = repo.commit("Leak", &[("a.py", &format!("import os\nconnect(\"{key}\")\n"))]);
    let mut leak = result("generic-api-key", "a.py", 2, &format!("A secret at commit {commit}."));
    leak["partialFingerprints"] = json!({"commitSha": commit});
    leak["locations"][0]["physicalLocation"]["region"]["snippet"] = json!({"text": key});
    let leaks = [leak];
    scan(&repo, &[], "Gitleaks", &leaks);
    scan(&repo, &[("a.py", "import os\n\nconnect(os.environ[\"KEY\"])\n")], "Gitleaks", &leaks);
    assert_eq!(repo.states(), [format!("open A secret at commit {commit}.")]);
    assert!(!repo.json(&["findings"]).to_string().contains(&key));
}

#[test]
fn a_log_is_imported_for_the_commit_that_it_names() {
    let repo = TestRepo::seeded();
    let analysed = repo.commit("One", &[("a.py", "x = 1\n")]);
    repo.commit("Two", &[("a.py", "x = 2\n")]);
    let import = |commit: &str, options: &[&str]| {
        let log = log("a", &[], json!({"versionControlProvenance": [{"revisionId": commit}]}));
        output(repo.command(BINARY).args(["import", "-", "--json"]).args(options), &log.to_string())
    };
    assert_eq!(import(&analysed, &[]).success().json()["commit"], analysed);
    repo.review(&["check"]).exits(3);
    import(&"9".repeat(40), &[]).exits(2).says("--commit HEAD");
    import(&"9".repeat(40), &["--commit", "HEAD"]).success();
    repo.review(&["check"]).success();
}
