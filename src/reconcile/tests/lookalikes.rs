//! Copies, namesakes and stock lines neither take a thread over nor make its code look deleted.

use super::*;

#[test]
fn a_deleted_copy_does_not_hide_where_the_original_went() {
    for is_original_kept in [true, false] {
        let mut project = Project::with(&[("src/index.py", SHOP)]);
        project.sampled(vec![project.remark("eval", INJECTION)]);
        project.write("dist/index.py", SHOP);
        project.sampled(vec![]);
        project.remove("dist/index.py");
        project.remove("src/index.py");
        if is_original_kept {
            project.write("src/index.py", "from shop import load\n");
        }
        project.write("src/shop.py", SHOP);
        assert_eq!(project.sampled(vec![]), ["carried"]);
        assert_eq!(project.places(), ["src/shop.py:6"]);
    }
}

#[test]
fn a_header_follows_its_body_under_any_name() {
    let body = "    def __init__(self, aisle, shelf):\n        self.aisle = aisle\n        self.shelf = shelf\n";
    let mut project = Project::with(&[("a.py", &format!("class Slot(object):\n{body}\n\n{LOAD}"))]);
    project.sampled(vec![project.remark("Slot", "It has no __hash__")]);
    project.write("a.py", LOAD);
    project.write("b.py", &format!("import os\n\n\nclass ShelfPlace:\n{body}"));
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
    assert_eq!(project.places(), ["b.py:4"]);
}

#[test]
fn a_new_namesake_above_takes_no_thread() {
    let test = |name: &str, body: &str| {
        format!(
            "it('{name}', () => {{\n  const View = () => {{\n    return {body}\n  }}\n  check(View)\n}})\n\n"
        )
    };
    let old = test("table", "grid(rows)") + &test("chart", "plot(points)");
    for body in ["heading(words)", "grid(rows)"] {
        let mut project = Project::with(&[("a.ts", &old)]);
        project.lint("const View");
        project.write("a.ts", &(test("banner", body) + &old));
        assert_eq!(project.lint("const View"), ["new", "continuing", "continuing"], "{body}");
    }
}

#[test]
fn a_block_that_is_added_above_its_like_takes_no_thread() {
    let block = |name: &str| format!("for (const item of items) {{\n  {name}(item)\n}}\n");
    let mut project = Project::with(&[("a.js", &block("save"))]);
    project.lint("for");
    project.write("a.js", &(block("check") + &block("save")));
    assert_eq!(project.lint("for"), ["new", "continuing"]);
}

const STOCK: &str = "\t_ = cmd.Run(context.Background(), []string{\"tool\", \"--on\"})\n";

fn go_function(name: &str, line: &str) -> String {
    format!("func {name}() {{\n\tcmd := new{name}()\n{line}\tprint{name}(cmd)\n}}\n\n")
}

#[test]
fn a_stock_line_in_an_unrelated_function_does_not_continue() {
    for other in ["a.go", "b.go"] {
        let write = |project: &mut Project, [toggle, count]: [&str; 2]| {
            project.write(other, &go_function("Count", count));
            let rest = if other == "a.go" { project.read(other) } else { "".into() };
            project.write("a.go", &(go_function("Toggle", toggle) + &rest));
        };
        let mut project = Project::default();
        write(&mut project, [STOCK, ""]);
        project.lint("Background");
        write(&mut project, ["", STOCK]);
        assert_ne!(project.lint("Background")[0], "continuing", "{other}");
    }
}

#[test]
fn a_stock_line_in_a_new_function_does_not_recur() {
    let mut project = Project::with(&[("a.go", &go_function("Toggle", STOCK))]);
    project.lint("Background");
    project.write("a.go", &go_function("Toggle", ""));
    assert_eq!(project.lint("Background"), ["resolved"]);
    project.write("a.go", &(go_function("Toggle", "") + &go_function("Count", STOCK)));
    assert_eq!(project.lint("Background"), ["new"]);
}

#[test]
fn doubtful_code_resolves_once_its_function_is_deleted() {
    let mut project = sampled_shop();
    project.edit("shop.py", "    order = eval(body.strip())\n", "");
    project.edit("shop.py", "    body =", "    queue.submit(Worker(), priority=3)\n    body =");
    assert_eq!(project.sampled(vec![]), ["uncertain"]);
    project.remove("shop.py");
    assert_eq!(project.sampled(vec![]), ["resolved"]);
}

#[test]
fn a_deletion_is_seen_though_a_later_commit_of_the_same_review_adds_code() {
    for (has_steps, relation) in [(true, "resolved"), (false, "uncertain")] {
        let mut project = sampled_shop();
        project.edit("shop.py", "    order = eval(body.strip())\n", "");
        project.commit();
        project.edit(
            "shop.py",
            "    return order",
            "    audit.note(request.user)\n    return order",
        );
        project.commit();
        project.steps.retain(|_| has_steps);
        assert_eq!(project.sampled(vec![]), [relation]);
    }
}

#[test]
fn an_import_that_reports_on_the_files_around_covers_one_that_fell_silent() {
    let files =
        ["a/1.py", "a/2.py", "a/3.py", "a/4.py", "a/5.py", "b/1.py"].map(|path| (path, LOAD));
    for (silent, standing) in [("a/5", "resolved"), ("b/", "open"), ("a/", "open")] {
        let mut project = Project::with(&files);
        project.lint("eval");
        project.write("types.py", "Body = str\n");
        let mut findings = project.search("eval");
        findings.retain(|it| !it.path.as_ref().unwrap().as_str().starts_with(silent));
        project.linted(findings);
        let thread =
            project.threads.iter().find(|it| it.path().unwrap().as_str().starts_with(silent));
        assert_eq!(super::standing(thread.unwrap()), standing, "{silent}");
    }
}

#[test]
fn a_line_is_not_left_on_the_new_block_around_it() {
    let test = |body: &str| format!("def test(self):\n    message = Message()\n{body}\n");
    let mut project =
        Project::with(&[("a.py", &test("    self.broker._attach(Listener(message))"))]);
    project.sampled(vec![project.remark("_attach", "A private member is used")]);
    project.write("a.py", &test("    async with self.open_both() as (broker, client):\n        broker._attach(Listener(message))"));
    project.note_changes();
    let mut read = project.threads.clone();
    crate::reconcile::project(&mut read, &project);
    assert_eq!(read[0].line(), Some(4));
}

#[test]
fn a_split_line_is_followed_to_the_piece_that_the_finding_speaks_of() {
    for (title, line) in
        [("Unused argument `timeout`", 3), ("`fetch` has no tests", 1), ("Too vague", 1)]
    {
        let mut project = Project::with(&[("a.py", "def fetch(url, timeout):\n    get(url)\n")]);
        project.sampled(vec![project.remark("fetch", title)]);
        project.write("a.py", "def fetch(\n    url,\n    timeout,\n):\n    get(url)\n");
        project.note_changes();
        let mut read = project.threads.clone();
        crate::reconcile::project(&mut read, &project);
        assert_eq!(read[0].line(), Some(line), "{title}");
    }
}

#[test]
fn the_methods_of_a_renamed_class_are_paired_however_they_were_rewritten() {
    let class = |name: &str, check: fn(&str) -> String| {
        let method = |it| {
            let checks = ["_known", "_loaded", "_failed"].map(check).join("\n        ");
            format!("    def test_{it}(self):\n        {checks}\n\n")
        };
        format!("class {name}:\n{}", ["on", "off", "lazy"].map(method).concat())
    };
    let before = class("LoadTest", |it| format!("self.assertIn('scheme', handlers.{it})"));
    let mut project = Project::with(&[("a.py", &before)]);
    let span = Some(Span::lines(9, 9));
    project.sampled(vec![Reported { span, ..project.remark("_loaded", "It is private") }]);
    let after = class("TestLoad", |it| format!("assert 'scheme' in handlers.{it}"));
    project.write("a.py", &format!("def helper():\n    pass\n{after}"));
    project.note_changes();
    let mut read = project.threads.clone();
    crate::reconcile::project(&mut read, &project);
    assert_eq!(read[0].line(), Some(11));
}

#[test]
fn a_line_that_is_called_fixed_and_reported_for_something_else_was_replaced() {
    for (is_reported, expected) in [(true, &["resolved", "open"][..]), (false, &["uncertain"])] {
        let mut project = Project::with(&[("shop.py", SHOP)]);
        project.sampled(vec![project.remark("eval", "`body` is evaluated")]);
        project.edit("shop.py", "eval(body.strip())", "eval(cookie.strip())");
        project.say(0, VerdictKind::Fixed, "");
        let other = project.remark("eval", "Anyone can forge the `cookie`");
        project.sampled(Vec::from_iter(is_reported.then_some(other)));
        assert_eq!(project.standings(), expected);
    }
}
