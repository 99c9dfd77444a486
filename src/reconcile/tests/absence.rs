//! What becomes of a thread that is no longer reported.

use super::*;
use crate::model::VerdictFlaw;

#[test]
fn deleted_code_resolves_but_replaced_code_does_not() {
    let mut deleted = sampled_shop();
    deleted.edit("shop.py", LOAD, "");
    assert_eq!(deleted.sampled(vec![]), ["resolved"]);
    assert_eq!(deleted.evidence()[0], &Evidence::CodeDeleted);

    let mut replaced = sampled_shop();
    replaced.edit("shop.py", "order = eval(body.strip())", "exec(compile(text))");
    assert_eq!(replaced.sampled(vec![]), ["uncertain"]);
    assert_eq!(replaced.sampled(vec![]), ["uncertain"]);
    assert_eq!(replaced.entries[0].detail, None);
}

#[test]
fn code_that_may_have_gone_elsewhere_is_not_called_deleted_then_or_later() {
    let mut project = sampled_shop();
    project.edit("shop.py", LOAD, "");
    project.write(
        "other.py",
        "def view(r):\n    audit(r.user)\n    order = eval(body.strip()) or {}\n",
    );
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
    project.edit("shop.py", "import json", "import os");
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
}

#[test]
fn a_deleted_file_resolves_and_its_return_brings_the_thread_back() {
    let mut project = sampled_shop();
    project.remove("shop.py");
    assert_eq!(project.sampled(vec![]), ["resolved"]);
    project.write("shop.py", SHOP);
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
    assert_eq!(project.evidence(), [&Evidence::CodeReturned]);
    assert_eq!(project.sampled(vec![project.remark("eval", INJECTION)]), ["continuing"]);
    assert_eq!(project.standings(), ["open"]);
}

const GUARD: &str = "    verify_signature(request)\n";

fn guarded_shop() -> Project {
    let mut project = Project::with(&[("shop.py", &SHOP.replace("load", "load_1"))]);
    project.sampled(vec![project.remark("eval", INJECTION)]);
    project.edit("shop.py", "    body =", &format!("    # Safe now.\n{GUARD}    body ="));
    project.edit("shop.py", "sum(prices)", "round(sum(prices), 2)");
    project.edit("shop.py", "shipping\n", "shipping\nz = 1\n");
    project
}

#[test]
fn a_verdict_must_quote_changed_code_that_bears_on_the_finding() {
    let flawed = [
        (" ", VerdictFlaw::NoQuote),
        ("order = safe(body)", VerdictFlaw::NotInCode),
        ("# Safe now.", VerdictFlaw::OnlyComment),
        ("return order", VerdictFlaw::Unchanged),
        ("round(sum(prices), 2)", VerdictFlaw::Unrelated),
        ("z = 1", VerdictFlaw::Unrelated),
    ];
    for (quote, flaw) in flawed {
        let mut project = guarded_shop();
        project.say(0, VerdictKind::Fixed, quote);
        assert_eq!(project.sampled(vec![]), ["uncertain"], "{quote}");
        assert_eq!(project.evidence(), [&Evidence::VerdictRejected { flaw }]);
    }
}

#[test]
fn a_verdict_may_come_a_round_late_and_holds_until_the_fix_is_undone() {
    let mut project = guarded_shop();
    assert_eq!(project.sampled(vec![]), ["carried"]);
    project.say(0, VerdictKind::Fixed, GUARD);
    assert_eq!(project.sampled(vec![]), ["resolved"]);
    project.edit("shop.py", "import json", "import os");
    assert!(project.sampled(vec![]).is_empty());
    project.edit("shop.py", GUARD, "");
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
}

#[test]
fn a_verdict_resolves_after_an_amend_has_been_pruned() {
    let mut project = sampled_shop();
    project.edit("shop.py", "eval", "json.loads");
    project.prune();
    project.say(0, VerdictKind::Fixed, "order = json.loads(body.strip())");
    assert_eq!(project.sampled(vec![]), ["resolved"]);
}

#[test]
fn a_thread_closed_with_no_change_stays_closed_until_it_is_seen_again() {
    let mut project = sampled_shop();
    let mut thread = project.threads.remove(0);
    crate::reconcile::close(&mut thread, RecordId::of(["fixed"]), &project);
    project.threads.push(thread);
    project.edit("shop.py", "import json", "import os");
    assert!(project.sampled(vec![]).is_empty());
    assert_eq!(project.sampled(vec![project.remark("eval", INJECTION)]), ["recurred"]);
}

#[test]
fn markers_of_every_reach_suppress() {
    let cases = [
        ("a.py", "f(\n    danger(x),\n)\n", "(x),", "(x),  # noqa"),
        ("a.py", "danger('''\n''')\n", "''')\n", "''')  # NOQA:danger\n"),
        ("a.py", "import x\n\n\ndanger(x)\n", "import", "# ruff: noqa: danger\nimport"),
        ("a.js", "f();\ndanger(x);\n", "f();", "f();\n// eslint-disable-next-line danger"),
        ("a.js", "f();\n\n\ndanger(x);\n", "f();", "/* eslint-disable */ f();"),
        ("a.rs", "fn f() {\n    g();\n    danger(x);\n}\n", "fn", "#[allow(clippy::danger)]\nfn"),
        ("a.sh", "f\ndanger $x\n", "f\n", "f\n# shellcheck disable=danger\n"),
        ("a.unknown", "danger x\n", "x", "x ; NOSONAR"),
        ("a.py", "danger(x,\n  y)\n", "y)", "y)  # type: ignore"),
        ("a.py", "danger(x)\n", "(x)", "(x)  # ourlint: ignore"),
    ];
    for (path, text, from, to) in cases {
        let mut project = Project::with(&[(path, text)]);
        project.lint("danger");
        project.edit(path, from, to);
        assert_eq!(project.linted(vec![]), ["suppressed"], "{to}");
        project.write(path, text);
        assert_eq!(project.lint("danger"), ["recurred"], "{to}");
    }
}

#[test]
fn a_marker_for_other_lines_or_rules_hides_no_fix() {
    let text =
        "/* eslint-disable */\nf();\n/* eslint-enable */\neval(x); // eslint-disable-line semi\n";
    let mut project = Project::with(&[("a.js", text)]);
    project.lint("eval");
    project.edit("a.js", "eval", "JSON.parse");
    assert_eq!(project.lint("eval"), ["resolved"]);
}

#[test]
fn a_changed_set_up_resolves_nothing_then_or_later() {
    let upgrade = |project: &mut Project| project.version = "2.0";
    let configure = |project: &mut Project| project.write(".ruff.toml", "ignore = ['S307']\n");
    let in_manifest =
        |project: &mut Project| project.write("pyproject.toml", "[tool.ruff]\nselect = []\n");
    for change in [upgrade, configure, in_manifest] {
        let mut project = linted_shop();
        change(&mut project);
        project.linted(vec![]);
        for round in ["1", "2"] {
            project.edit("shop.py", "return order", &format!("return order or {round}"));
            project.covered = Some(vec!["".into()]);
            assert_eq!(project.linted(vec![]), ["uncertain"]);
        }
    }
}

#[test]
fn a_manifest_counts_only_where_it_concerns_a_linter() {
    let manifest = "[project]\nversion = '1'\n\n[tool.ruff]\nselect = ['S']\n";
    let mut project = Project::with(&[("shop.py", SHOP), ("pyproject.toml", manifest)]);
    project.lint("eval");
    project.edit("pyproject.toml", "'1'", "'2'");
    project.write(".eslintrc.json", "{}");
    project.edit("shop.py", "eval", "json.loads");
    assert_eq!(project.lint("eval"), ["resolved"]);
}

#[test]
fn a_rule_that_falls_silent_beside_an_unrelated_edit_resolves_nothing() {
    let mut project = linted_shop();
    project.edit("shop.py", "sum(prices)", "max(prices)");
    assert_eq!(project.linted(vec![]), ["uncertain"]);
    assert_eq!(project.evidence(), [&Evidence::RuleVanished]);
}

#[test]
fn a_gap_resolves_nothing_until_the_file_is_covered() {
    let mut project = linted_shop();
    project.edit("shop.py", "return order", "return (order");
    project.gaps.push(Gap { path: Some("shop.py".into()), why: "does not parse".into() });
    assert_eq!(project.linted(vec![]), ["carried"]);
    assert_eq!(project.linted(vec![]), ["carried"]);
    project.edit("shop.py", "eval", "json.loads");
    assert_eq!(project.linted(vec![]), ["resolved"]);
}

#[test]
fn a_file_that_moved_out_of_sight_resolves_nothing() {
    let mut project = Project::with(&[("shop.py", SHOP), ("a.py", "eval(a)\n")]);
    project.lint("eval");
    project.remove("shop.py");
    project.write("vendor/shop.py", SHOP);
    assert_eq!(project.linted(project.search("eval")[..1].to_vec()), ["continuing", "uncertain"]);
}

#[test]
fn undoing_the_change_that_brought_the_code_resolves() {
    let safe = SHOP.replace("order = eval(body.strip())", "order = Order.parse(text)");
    let mut project = Project::with(&[("shop.py", &safe)]);
    project.sampled(vec![]);
    project.write("shop.py", SHOP);
    project.sampled(vec![project.remark("eval", INJECTION)]);
    project.write("shop.py", &safe);
    assert_eq!(project.sampled(vec![]), ["resolved"]);
}

#[test]
fn a_fix_in_another_file_that_is_taken_out_revives_the_thread_even_in_a_read() {
    let mut project = sampled_shop();
    project.write("web.py", "def read(self):\n    return self.body\n");
    project.sampled(vec![]);
    project.edit("web.py", "self.body", "checked(self.body)");
    project.say(0, VerdictKind::Fixed, "return checked(self.body)");
    assert_eq!(project.sampled(vec![]), ["resolved"]);

    project.edit("web.py", "checked(self.body)", "self.body");
    project.note_changes();
    let mut read = project.threads.clone();
    crate::reconcile::project(&mut read, &project);
    assert_eq!(standing(&read[0]), "uncertain");
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
}

#[test]
fn a_call_that_is_extracted_to_another_file_is_not_resolved() {
    let query = "db.query('SELECT * FROM orders WHERE id = ' + id)";
    let mut project =
        Project::with(&[("a.js", &format!("async function f(id) {{\n  await {query};\n}}\n"))]);
    project.lint("db.query");
    project.edit("a.js", query, "load(id)");
    project.write(
        "b.js",
        &format!("function load(key) {{\n  return {};\n}}\n", query.replace("+ id", "+ key")),
    );
    assert!(!project.lint("db.query").contains(&"resolved"));
}
