//! When an exhaustive reviewer's silence resolves a thread, and when a rule may just be off.

use super::*;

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
fn a_table_of_a_manifest_counts_however_its_header_is_written() {
    for header in
        ["[tool.ruff.lint]  # exceptions", "  [tool.ruff.lint]", "\u{feff}[tool.ruff.lint]"]
    {
        let manifest = format!("{header}\nignore = []\n[project] # ours\nversion = '1'\n");
        for (old, new, relation) in [("[]", "['S307']", "uncertain"), ("'1'", "'2'", "resolved")] {
            let mut project = Project::with(&[("shop.py", SHOP), ("pyproject.toml", &manifest)]);
            project.lint("eval");
            project.edit("pyproject.toml", old, new);
            project.edit("shop.py", "eval", "json.loads");
            assert_eq!(project.lint("eval"), [relation], "{header}");
        }
    }
}

#[test]
fn after_a_new_configuration_an_edit_resolves_under_a_later_version_too() {
    let mut project = Project::with(&[("a.py", "eval(a)\n\n\neval(b, c)\n")]);
    project.lint("eval");
    project.write("ruff.toml", "allowed-arguments = 1\n");
    project.linted(project.search("eval")[1..].to_vec());
    assert_eq!(project.standings(), ["suppressed", "open"]);
    project.version = "2.0";
    project.edit("a.py", "eval(a)", "int(a)");
    project.lint("eval");
    assert_eq!(project.standings(), ["resolved", "open"]);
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
fn a_file_that_moved_is_fixed_by_the_definition_that_it_lacked() {
    let caller = "def total(cart):\n    helper(cart)\n    return eval(cart.sum)\n";
    for (path, defined, expected) in [
        ("basket.py", "helper", "resolved"),
        ("basket.py", "other", "uncertain"),
        ("generated/cart.py", "helper", "uncertain"),
    ] {
        let mut project = Project::with(&[("cart.py", caller), ("lib.py", "import os\n")]);
        project.lint("helper");
        project.remove("cart.py");
        project.write(path, caller);
        project
            .write("lib.py", &format!("import os\n\n\ndef {defined}(it):\n    return os.name\n"));
        assert_eq!(project.linted(Vec::new()), [expected], "{path} {defined}");
    }
}

#[test]
fn a_fix_that_a_join_saw_first_counts_in_a_file_that_the_linter_was_asked_for() {
    for (asked, fix, expected) in [
        ("shop.py", "json.loads", "resolved"),
        ("shop.py", "eval", "carried"),
        ("b.py", "json.loads", "carried"),
    ] {
        let mut project = linted_shop();
        project.edit("shop.py", "eval", fix);
        (project.reviewed, project.asked) = (project.files.clone(), vec![asked.into()]);
        assert_eq!(project.linted(Vec::new()), [expected], "{asked} {fix}");
    }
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
fn the_last_finding_of_a_rule_resolves_wherever_its_fix_is() {
    let text = format!("#!/usr/bin/python\n{SHOP}\n\ndef strip(text):\n    return text\n");
    let fixes = [
        ("shop.py", "eval", "json.loads"),
        ("shop.py", "request.read()", "checked(request.read())"),
        ("shop.py", "import json", "from __future__ import annotations\nimport json"),
        ("shop.py", "/python", "/python3"),
        ("shop.py", "return text", "return escaped(text)"),
        ("web.py", "raw", "clean"),
    ];
    for (path, from, to) in fixes {
        let mut project = Project::with(&[("shop.py", &text), ("web.py", "read = raw\n")]);
        let unrelated = |project: &Project| project.search("sum(");
        project.linted([project.search("eval"), unrelated(&project)].concat());
        project.edit(path, from, to);
        assert_eq!(project.linted(unrelated(&project)), ["continuing", "resolved"], "{to}");
    }
}

#[test]
fn a_rule_that_falls_silent_in_unchanged_files_too_resolves_only_edited_lines() {
    let files = [("shop.py", SHOP), ("a.py", "eval(sum(a))\n"), ("b.py", "eval(b)\n")];
    let mut project = Project::with(&files);
    project.linted([project.search("eval"), project.search("sum(a")].concat());
    project.edit("shop.py", "return order", "return order or {}");
    project.edit("b.py", "eval", "int");
    project.linted(project.search("sum(a"));
    assert_eq!(project.standings(), ["uncertain", "resolved", "uncertain", "open"]);
}

#[test]
fn a_rule_that_a_build_script_switches_off_resolves_nothing() {
    let scripts = [
        ("Makefile", "$(LINT) --ignore=EVAL ."),
        (".github/workflows/lint.yml", "run: ruff check --select E"),
    ];
    for (path, command) in scripts {
        let mut project = Project { tool: "Ruff", ..linted_shop() };
        project.write(path, command);
        project.edit("shop.py", "return order", "return order or {}");
        assert_eq!(project.linted(vec![]), ["uncertain"]);
        assert_eq!(project.evidence(), [&Evidence::ConfigurationChanged { path: path.into() }]);
    }
}

#[test]
fn the_settings_of_another_linter_hide_no_fix() {
    let changes = [
        ("mypy.ini", "[mypy]\nstrict = true\n", "resolved"),
        ("pyproject.toml", "[tool.pylint]\ndisable = ['all']\n", "resolved"),
        (".github/workflows/lint.yml", "run: pip install ruff\n", "resolved"),
        ("pyproject.toml", "[tool.ruff.lint]\nselect = ['E']\n", "uncertain"),
        ("lint.cfg", "rules = none\n", "uncertain"),
    ];
    for (path, text, relation) in changes {
        let mut project = Project { tool: "ruff", ..linted_shop() };
        project.write(path, text);
        project.edit("shop.py", "eval", "json.loads");
        assert_eq!(project.lint("eval"), [relation], "{text}");
    }
}

#[test]
fn after_a_new_configuration_an_edit_resolves_where_the_rule_still_fires() {
    let mut project = Project::with(&[("a.py", "eval(a)\n\n\neval(b, c)\n\n\neval(d + e)\n")]);
    project.lint("eval");
    project.write("ruff.toml", "allowed-arguments = 2\n");
    project.edit("a.py", "eval(a)", "int(a)");
    project.linted(project.search("eval")[1..].to_vec());
    assert_eq!(project.standings(), ["resolved", "uncertain", "open"]);
    project.edit("a.py", "eval(b, c)", "int(b, c)");
    project.lint("eval");
    assert_eq!(project.standings(), ["resolved", "resolved", "open"]);
}
