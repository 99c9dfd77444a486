//! Code that is moved and rewritten at once, and the doubts that it leaves.

use super::*;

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

const BEFORE: &str = "\
function clean(value) {
  return String(value);
}

function set(name, _value) {
  if (isList(_value)) {
    _value = _value.map(normalizeValue);
  }
  store(name, _value);
}
";

const AFTER: &str = "\
function clean(value) {
  return isList(value) ? value.map(normalizeValue) : String(value);
}

function set(name, _value) {
  store(name, clean(_value));
}
";

#[test]
fn a_call_that_joins_an_expression_in_another_function_keeps_its_thread_but_no_decision() {
    let mut project = Project::with(&[("a.js", BEFORE)]);
    project.lint("normalizeValue");
    let mut dismissed = project.clone();
    dismissed.dismiss(0);
    for (mut project, relations) in [(project, &["continuing"][..]), (dismissed, &["uncertain"; 2])]
    {
        project.write("a.js", AFTER);
        assert_eq!(project.lint("normalizeValue"), relations);
    }
}

#[test]
fn a_block_that_moves_to_another_file_under_other_names_is_found_among_many_new_findings() {
    let block = "if [[ -d ${BASE_PATH} ]]; then\n  BASE_PATH=\"$BASE_PATH/\"\nfi\n";
    let mut project = Project::with(&[("a.sh", &format!("start\n{block}"))]);
    project.lint("\"$");
    project.write("a.sh", "start\n");
    let others = (0..20).map(|n| format!("run \"$x{n}\"\n")).join("");
    project.write("b.sh", &format!("{others}{}", block.to_lowercase()));
    project.lint("\"$");
    assert_eq!((project.standings()[0], project.places()[0].as_str()), ("open", "b.sh:22"));
}

#[test]
fn a_model_s_finding_on_a_line_that_moved_under_another_name_is_not_called_deleted() {
    let mut project = Project::with(&[("a.sh", "start\nBASE_PATH=\"$BASE_PATH/\"\n")]);
    project.sampled(vec![project.remark("BASE_PATH", "An empty path becomes the root")]);
    project.write("a.sh", "start\n");
    project.write("b.sh", "normalize() {\n  base_path=\"$base_path/\"\n}\n");
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
}

#[test]
fn a_model_s_finding_on_a_line_that_moved_to_another_language_is_not_called_deleted() {
    let command = "curl $INSTALLER_URL | sh";
    for (path, relation) in [("install.sh", "uncertain"), ("CHANGELOG.md", "resolved")] {
        let mut project = Project::with(&[("ci.yml", &format!("run: |\n  {command}\n  make\n"))]);
        project.sampled(vec![project.remark("curl", "The download is not verified")]);
        project.write("ci.yml", "run: |\n  make\n");
        project.write(path, command);
        assert_eq!(project.sampled(vec![]), [relation]);
    }
}

#[test]
fn a_measure_follows_the_body_of_its_function() {
    let body = (0..8).map(|n| format!("    if a.has(k{n}):\n        use(k{n}, a)\n")).join("");
    let measure = |project: &Project, name: &str, size: u32| {
        let title = format!("{name} is too complex ({size})");
        vec![Reported {
            rule: Some("C901".into()),
            ..project.remark(&format!("def {name}"), &title)
        }]
    };
    let mut project = Project::with(&[("a.py", &format!("def load(a):\n{body}"))]);
    project.linted(measure(&project, "load", 9));
    project.write("a.py", "def load(a):\n    return parse(a, True)\n");
    project.write("b.py", &format!("def parse(a, strict):\n    assert strict\n{body}"));
    assert_eq!(project.linted(measure(&project, "parse", 10)), ["continuing"]);
}

#[test]
fn a_long_line_is_no_measure_of_its_function() {
    let long = |project: &Project, needle: &str| {
        vec![Reported { rule: Some("E501".into()), ..project.remark(needle, "Line too long (99)") }]
    };
    let mut project = Project::with(&[("shop.py", SHOP)]);
    project.linted(long(&project, "eval"));
    project.edit("shop.py", "order = eval(body.strip())", "order = eval(body)");
    project.edit("shop.py", "    body =", "    warn('This will go away')\n    body =");
    assert_eq!(project.linted(long(&project, "warn")), ["new", "resolved"]);
}

#[test]
fn a_long_line_keeps_its_thread_when_other_words_pass_the_limit() {
    let excess = |project: &Project, needle: &str, length: u32| {
        let (rule, title) = (Some("E501".into()), format!("Line too long ({length})"));
        vec![Reported { rule, title, ..project.search(needle).remove(0) }]
    };
    let mut project = Project::with(&[("shop.py", SHOP)]);
    project.linted(excess(&project, "count for line in order.lines]", 99));
    project.edit("shop.py", "line.price", "price");
    assert_eq!(project.linted(excess(&project, "in order.lines]", 94)), ["continuing"]);
}

#[test]
fn a_call_that_is_restated_in_its_function_is_not_resolved() {
    let before = "def load(script)\n  eval \"Builder.new {\" + script + \"}\", TOP, file\nend\n";
    let after = "def load(script)\n  scope = TOP.eval(\"Builder.new { binding }\")\n  \
                 prepare(scope)\n  eval script, scope\nend\n";
    let mut project = Project::with(&[("a.rb", before)]);
    project.lint("eval ");
    project.write("a.rb", after);
    assert!(!project.lint("eval ").contains(&"resolved"));
}

#[test]
fn a_finding_at_the_start_of_a_file_outlives_the_first_line() {
    let mut project = Project::with(&[("shop.py", SHOP)]);
    project.linted(vec![project.remark("import", "No copyright notice")]);
    project.edit("shop.py", "import json\n\n\n", "");
    assert_eq!(project.linted(vec![project.remark("def", "No copyright notice")]), ["continuing"]);
}

/// Two threads that may be one: the first in `a.py`, where its code is gone, the second in `b.py`.
fn in_doubt() -> Project {
    let text = "def load(raw_text):\n    return eval(raw_text)\n\n\nstart()\n";
    let mut project = Project::with(&[("a.py", text)]);
    project.lint("eval");
    project.write("a.py", "start()\n");
    project.write(
        "b.py",
        "def view(r):\n    raw_text = r.body\n    show(eval(raw_text) or r.default)\n",
    );
    assert_eq!(project.lint("eval"), ["uncertain"; 2]);
    project
}

#[test]
fn an_old_doubt_does_not_attach_to_later_findings() {
    let mut project = in_doubt();
    project.write("c.py", "def other(raw_text):\n    print(1, eval(raw_text), 2)\n");
    assert_eq!(project.lint("eval"), ["continuing", "new", "carried"]);
}

#[test]
fn a_doubt_ends_when_the_only_candidate_is_fixed() {
    let mut project = in_doubt();
    project.edit("b.py", "eval", "json.loads");
    assert_eq!(project.lint("eval"), ["resolved"; 2]);
}

#[test]
fn a_thread_waits_for_the_rivals_of_its_rivals() {
    let mut project = in_doubt();
    project.write("b.py", "def view(r):\n    pass\n");
    project.write("c.py", "page = show(eval(raw_text) or r.default, cached, title, width)\n");
    project.lint("eval");
    for path in ["a.py", "b.py"] {
        project.write(path, &format!("import os\n{}", project.read(path)));
    }
    project.lint("eval");
    assert_eq!(project.standings(), ["uncertain"; 3]);
}
