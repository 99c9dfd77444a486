//! Inputs on which a quadratic step would not end in any reasonable time.

use super::*;

fn count(relations: &[&str], relation: &str) -> usize {
    relations.iter().filter(|it| **it == relation).count()
}

#[test]
fn ten_thousand_identical_lines_keep_their_threads() {
    let lines = "eval(x)\n".repeat(5000);
    let mut project = Project::with(&[("a.py", &format!("{lines}half = True\n{lines}"))]);
    project.lint("eval");
    project.edit("a.py", "eval(x)\n", "import os\neval(x)\n");
    project.edit("a.py", "True\neval(x)", "True\nprint(x)");
    let relations = project.lint("eval");
    assert_eq!((count(&relations, "continuing"), relations.len()), (9999, 10_000));
    assert_eq!(project.standings()[5000], "resolved");
}

#[test]
fn hundreds_of_similar_files_are_renamed_and_reformatted_at_once() {
    let text = |n: usize| SHOP.replace("order", &format!("order{n}"));
    let mut project = Project::default();
    (0..500).for_each(|n| project.write(&format!("old/{n}.py"), &text(n)));
    project.lint("eval");
    for n in 0..500 {
        project.remove(&format!("old/{n}.py"));
        project.write(&format!("new/m{n}.py"), &text(n).replace("eval(", "eval(\n        "));
    }
    assert_eq!(count(&project.lint("eval"), "continuing"), 500);
    let mut entries = project.entries.iter().filter_map(|entry| entry.detail.as_ref());
    let path = |view: &Option<crate::model::View>| view.clone().unwrap().path.unwrap().to_string();
    assert!(entries.all(|it| path(&it.before).replace("old/", "new/m") == path(&it.after)));
}

#[test]
fn a_thousand_findings_on_one_line_follow_an_edit() {
    let line = (0..1000).map(|n| format!("eval(a{n});")).join("");
    let mut project = Project::with(&[("min.js", &line)]);
    project.lint("eval");
    project.edit("min.js", "eval(a500);", "");
    project.lint("eval");
    assert_eq!(project.standings().iter().positions(|it| *it != "open").collect_vec(), [500]);
}

#[test]
fn thousands_of_reworded_findings_find_their_threads() {
    let findings = |wording: &str| {
        let title = |n: usize| wording.replace('#', &format!("field{n}_of_table{}", n / 7));
        (0..2000).map(|n| Reported::new(title(n), Severity::Low)).collect()
    };
    let mut project = Project::default();
    project.sampled(findings("The column # is read without a lock"));
    let relations = project.sampled(findings("No lock is held while # is read"));
    assert_eq!(count(&relations, "continuing"), 2000);
    assert!(project.threads.iter().all(|it| it.first.finding == it.seen.finding));
}
