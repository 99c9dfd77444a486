//! Which threads of different reviewers are one defect.

use super::*;
use crate::model::ReviewerKind::{Exhaustive, Sampled};
use crate::reconcile::{ReviewerThreads, same_defects};

const QUERIES: &str = "\
def find(db, name, city):
    people = db.execute('SELECT a FROM t WHERE k = ' + name)
    places = db.execute('SELECT a FROM t WHERE k = ' + city)
    return eval(people + places)
";

fn on(line: u32, title: &str) -> Reported {
    Reported { path: Some("a.py".into()), span: Some(Span::lines(line, line)), ..nowhere(title) }
}

fn nowhere(title: &str) -> Reported {
    Reported::new(title, Severity::High)
}

fn rule(rule: &str, finding: Reported) -> Reported {
    Reported { rule: Some(rule.into()), ..finding }
}

/// Each group as the positions of its reviewers and their findings.
fn groups(reports: Vec<(ReviewerKind, Vec<Reported>)>) -> Vec<Vec<(usize, usize)>> {
    let review = |((kind, findings), name)| {
        let mut project =
            Project { name, ..Project::with(&[("a.py", QUERIES), ("b.py", QUERIES)]) };
        project.review(kind, findings);
        (kind, project.threads)
    };
    let reviewed = reports.into_iter().zip(["a", "b", "c"]).map(review).collect_vec();
    let lists = reviewed
        .iter()
        .map(|(kind, threads)| ReviewerThreads { kind: *kind, threads: threads.iter().collect() });
    let groups = same_defects(&lists.collect_vec());
    groups.into_iter().map(|it| it.into_iter().sorted().collect_vec()).sorted().collect()
}

#[test]
fn three_reviewers_make_one_group_and_another_defect_on_the_line_stays_out() {
    let explained = Reported {
        body:
            "Whoever controls the rows of that table can make the server run any Python that they \
               like, read its secrets, and reach the internal network. Parse the values with a \
               proper decoder, or keep a fixed table of the permitted operations and look them up."
                .into(),
        ..on(4, "Code injection through eval")
    };
    let found = groups(vec![
        (Sampled, vec![explained]),
        (
            Exhaustive,
            vec![
                rule("E501", on(4, "Line too long")),
                rule("S307", on(4, "Use of eval allows code injection")),
            ],
        ),
        (Exhaustive, vec![rule("B307", on(4, "Use of eval can allow code injection"))]),
    ]);
    assert_eq!(found, [[(0, 0), (1, 1), (2, 0)]]);
}

#[test]
fn findings_without_a_place_are_grouped_by_their_words() {
    let ours =
        ["The session token is written to the debug log in plain text", "Retries never back off"];
    let theirs = ["Uploads have no size limit", "Debug log leaks the session token as plain text"];
    let found =
        groups(vec![(Sampled, ours.map(nowhere).into()), (Sampled, theirs.map(nowhere).into())]);
    assert_eq!(found, [[(0, 0), (1, 1)]]);
}

#[test]
fn a_like_defect_on_a_twin_line_is_another_row() {
    let title = "SQL injection through string concatenation";
    for kinds in [[Sampled, Sampled], [Sampled, Exhaustive], [Exhaustive, Exhaustive]] {
        let with =
            |line| groups(vec![(kinds[0], vec![on(2, title)]), (kinds[1], vec![on(line, title)])]);
        assert_eq!((with(2).len(), with(3).len()), (1, 0), "{kinds:?}");
    }
}

#[test]
fn two_linters_agree_by_the_rule_whatever_their_words() {
    let found = groups(vec![
        (Exhaustive, vec![rule("eslint(no-eval)", on(4, "eval can be harmful"))]),
        (Exhaustive, vec![rule("no-eval", on(4, "Dynamic code"))]),
    ]);
    assert_eq!(found, [[(0, 0), (1, 0)]]);
}

#[test]
fn a_finding_without_a_place_does_not_unite_two_files() {
    let title = "The result of the query is passed to eval, which allows code injection";
    let elsewhere = Reported { path: Some("b.py".into()), ..on(4, title) };
    let found = groups(vec![
        (Sampled, vec![on(4, title)]),
        (Sampled, vec![nowhere(title)]),
        (Sampled, vec![elsewhere]),
    ]);
    assert_eq!(found.iter().map(Vec::len).collect_vec(), [2]);
}
