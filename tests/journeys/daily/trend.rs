//! `stats`.

use super::*;

const COUNTS: [&str; 5] = ["open_before", "added", "fixed", "waived", "open"];

fn counts(row: &Value) -> [u64; 5] {
    COUNTS.map(|name| row[name].as_u64().unwrap())
}

#[test]
fn stats_tell_what_a_period_added_fixed_and_waived_and_what_a_fix_cost() {
    let (repo, first) = linted();
    let waive = |address: String| {
        repo.json(&["decide", &address, "accepted-risk", "-m", "Fine", "--as", "person"])
    };
    waive(format!("{first}/F2"));
    repo.commit("Change", &[("docs/b.py", "\n"), ("src/c.py", "fourth(4, 4)\n")]);
    let findings =
        [finding("E1", "src/a.py", 1), finding("E2", "src/a.py", 2), finding("E3", "src/c.py", 1)];
    let report = json!({"findings": findings, "usage": {"cost_usd": 0.5}});
    let second = repo.import(&["--reviewer", "lint", "--exhaustive"], &report);
    waive(format!("{second}/F1"));

    assert_eq!(counts(&repo.json(&["stats"])[0]), [0, 4, 1, 2, 1]);
    let since = repo.json(&["show", &second])["started"].as_str().unwrap().to_owned();
    let stats = &repo.json(&["stats", "--since", &since])[0];
    assert_eq!(counts(stats), [2, 1, 1, 1, 1]);
    assert_eq!([&stats["runs"], &stats["cost_per_fix_micros"]], [1, 500_000]);
    let part = |split: &str, name: &str| {
        counts(stats[split].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap())
    };
    assert_eq!(part("rules", "E1"), [2, 0, 1, 1, 0]);
    assert_eq!(part("folders", "src"), [1, 1, 0, 1, 1]);
    assert_eq!(counts(&repo.json(&["stats", "--since", "2999-01-01"])[0]), [1, 0, 0, 0, 1]);
    repo.review(&["stats", "--since", "main", "--by", "rule"]).success().says("E3");
    repo.review(&["stats", "--since", "whenever"]).exits(2);
}
