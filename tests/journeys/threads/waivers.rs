//! What the gate tells besides its verdict: what was set aside, what was fixed, and whose a thread is.

use super::*;

fn cells(rows: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |it: &Value| it.as_str().map_or_else(|| it.to_string(), String::from);
    let row = |row: &Value| fields.iter().map(|it| cell(&row[it])).collect::<Vec<_>>().join(", ");
    rows.as_array().unwrap().iter().map(row).collect()
}

fn waivers(repo: &TestRepo, options: &[&str]) -> Vec<String> {
    let gate = repo.json(&[&["check"], options].concat());
    cells(&gate["waivers"], &["kind", "by", "reason", "title"])
}

#[test]
fn each_decision_that_unblocks_is_listed_with_who_and_why() {
    for kind in ["false-positive", "accepted-risk", "deferred", "fixed"] {
        let repo = shop();
        let run = repo.sampled(json!([retry(), token()]));
        decide(&repo, &run, "F1", kind);
        decide(&repo, &run, "F2", kind);
        let waiver = |title| format!("{kind}, Test, We looked, {title}");
        assert_eq!(waivers(&repo, &[]), [waiver(RETRY)]);
        assert_eq!(waivers(&repo, &["--fail-on", "medium"]), [waiver(RETRY), waiver(TOKEN)]);
        repo.review(&["check"]).success().says(RETRY).says("We looked");
        repo.review(&["export", "--format", "markdown"]).success().says("We looked");
    }
}

#[test]
fn retiring_a_reviewer_waives_its_blockers() {
    let repo = shop();
    repo.linted(json!([]));
    repo.sampled(json!([retry()]));
    repo.json(&["reviewers", "remove", "model", "--retire", "-m", "Too noisy", "--as", "person"]);
    let gate = repo.review(&["check", "--json"]).json();
    assert_eq!(cells(&gate["waivers"], &["kind", "title"]), [format!("accepted-risk, {RETRY}")]);
}

#[test]
fn a_dismissal_in_the_backlog_is_no_waiver_of_the_change() {
    let repo = shop();
    repo.git(&["checkout", "-q", "main"]);
    decide(&repo, &repo.linted(json!([injection()])), "F1", "accepted-risk");
    repo.git(&["checkout", "-q", "feat"]);
    repo.linted(json!([injection()]));
    assert_eq!(waivers(&repo, &[]), [""; 0]);
}

#[test]
fn the_gate_lists_what_this_change_fixed_and_the_next_does_not() {
    let repo = shop();
    repo.git(&["checkout", "-q", "main"]);
    repo.linted(json!([injection()]));
    repo.git(&["checkout", "-q", "feat"]);
    edit(&repo, "src/db.py", r#"'" + name + "'""#, r#"?""#);
    repo.commit("Bind the name", &[]);
    repo.linted(json!([]));
    assert_eq!(cells(&repo.json(&["check"])["fixed"], &["title"]), [INJECTION]);

    repo.git(&["branch", "-f", "main"]);
    repo.commit("More", &[("notes.txt", "More\n")]);
    repo.linted(json!([]));
    assert_eq!(repo.json(&["check"])["fixed"], json!([]));
}

#[test]
fn the_base_decides_whose_a_thread_is() {
    let repo = shop();
    repo.linted(json!([retry()]));
    repo.git(&["checkout", "-q", "-b", "upper"]);
    repo.commit("More", &[("notes.txt", "More\n")]);
    repo.linted(json!([retry()]));
    let own = |options: &[&str]| cells(&repo.json(&[&["findings"], options].concat()), &["own"]);
    assert_eq!(own(&[]), ["true"]);
    assert_eq!(own(&["--base", "feat"]), ["false"]);
    repo.review(&["status", "--base", "feat"]).success().says("Backlog: 1");
    repo.review(&["check"]).exits(1);

    repo.git(&["update-ref", "refs/remotes/origin/feat", "feat"]);
    let mut in_job = repo.command(crate::support::BINARY);
    crate::support::output(in_job.arg("check").env("GITHUB_BASE_REF", "feat"), "").success();

    repo.git(&["branch", "--set-upstream-to", "feat"]);
    assert_eq!(own(&[]), ["false"]);
    repo.review(&["check"]).success();
}

#[test]
fn an_agent_cannot_waive_what_blocks_at_the_projects_own_threshold() {
    let repo = shop();
    repo.write(".git/reviews.toml", "fail-on = \"medium\"\n");
    let address = format!("{}/F1", repo.sampled(json!([token()])));
    repo.json(&["decide", &address, "false-positive", "-m", "No", "--as", "agent"]);
    repo.review(&["check"]).exits(1);
}
