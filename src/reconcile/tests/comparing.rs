//! Which edits change what a line means, and which only how it looks.

use super::*;

/// The standing of a model's thread on the line with `FLAG`, after an edit and a silent review.
fn after(path: &str, title: &str, before: &str, after: &str) -> &'static str {
    let mut project = Project::with(&[(path, before)]);
    project.sampled(vec![project.remark("FLAG", title)]);
    project.write(path, after);
    project.sampled(vec![]);
    project.standings()[0]
}

#[track_caller]
fn assert_lines(path: &str, expected: &str, edits: &[(&str, &str)]) {
    for (from, to) in edits {
        let [before, now] = [from, to].map(|line| format!("first = one\n{line}\nlast = other\n"));
        assert_eq!(after(path, "It is wrong", &before, &now), expected, "{from} to {to}");
    }
}

#[test]
fn parentheses_and_commas_count_where_they_change_the_meaning() {
    assert_lines(
        "a.py",
        "uncertain",
        &[
            ("ok = FLAG.is_admin", "ok = FLAG.is_admin()"),
            ("ok = FLAG and b or c", "ok = FLAG and (b or c)"),
            ("ok = not FLAG or b", "ok = not (FLAG or b)"),
            ("n = FLAG + b * c", "n = (FLAG + b) * c"),
            ("n = FLAG - b - c", "n = FLAG - (b - c)"),
            ("run(check(FLAG), b)", "run(check(FLAG, b))"),
            ("FLAG = ['ab' 'cd']", "FLAG = ['ab', 'cd']"),
        ],
    );
    assert_lines(
        "a.py",
        "open",
        &[
            ("ok = FLAG and b or c", "ok = (FLAG and b) or c"),
            ("n = FLAG + b", "n = (\n    FLAG\n    + b\n)"),
            ("assert(FLAG == b)", "assert FLAG == b"),
            ("run(FLAG, b)", "run(\n    FLAG,\n    b,\n)"),
        ],
    );
    assert_lines("a.js", "open", &[("run(x => FLAG + x)", "run((x) => FLAG + x);")]);
}

#[test]
fn indentation_counts_where_a_line_changes_its_block() {
    let wipe =
        |body: &str| format!("def wipe(user):\n    if user.is_admin:\n        log(user)\n{body}\n");
    let (inside, outside) = (wipe("        FLAG.drop()"), wipe("    FLAG.drop()"));
    let wrapped = wipe("        with lock(db.main):\n            FLAG.drop()");
    let unguarded = "def wipe(user):\n    log(user)\n    FLAG.drop()\n";
    for (before, now, expected) in [
        (&inside, outside.as_str(), "uncertain"),
        (&outside, inside.as_str(), "uncertain"),
        (&inside, unguarded, "uncertain"),
        (&inside, wrapped.as_str(), "open"),
        (&inside, inside.replace("    ", "\t").as_str(), "open"),
    ] {
        assert_eq!(after("a.py", "Anyone can drop it", before, now), expected, "{now}");
    }
}

#[test]
fn a_version_bump_of_any_spelling_is_no_change() {
    assert_lines(
        "ci.yml",
        "open",
        &[
            ("- uses: FLAG/action@v3", "- uses: FLAG/action@v4.1.0"),
            ("image: FLAG:18", "image: FLAG:20"),
            ("image: FLAG:3.11-slim", "image: FLAG:3.12-slim"),
            ("FLAG-version: 9", "FLAG-version: 10"),
            ("run: pip install FLAG==2.0rc1", "run: pip install FLAG==2.0.1"),
            ("FLAG: '^1.2.3-beta.4'", "FLAG: '^1.3.0'"),
            (
                &format!("uses: FLAG@{}", "1a".repeat(20)),
                &format!("uses: FLAG@{}", "b2".repeat(20)),
            ),
        ],
    );
    assert_lines(
        "ci.yml",
        "uncertain",
        &[
            ("uses: FLAG/action@v3", &format!("uses: FLAG/action@{}", "1a".repeat(20))),
            ("image: FLAG:18", "image: FLAG:latest"),
            ("FLAG-port: 80", "FLAG-port: 443"),
            ("FLAG-timeout: 1.5", "FLAG-timeout: 9.5"),
            ("FLAG-tls-version: '1.2'", "FLAG-tls-version: '1.0'"),
        ],
    );
    assert_lines("a.py", "uncertain", &[("FLAG(client.v1)", "FLAG(client.v2)")]);
}

#[test]
fn a_rename_counts_if_the_finding_is_about_the_name() {
    let before = "def convert(text, type):\n    return FLAG(type, text)\n";
    for (title, expected) in [
        ("The parameter `type` hides a builtin", "uncertain"),
        ("Parameter type shadows a builtin", "uncertain"),
        ("The type of the result is not checked", "open"),
    ] {
        assert_eq!(after("a.py", title, before, &before.replace("type", "kind")), expected);
    }
}

#[test]
fn a_fix_by_parentheses_or_by_a_rename_stays_resolved() {
    for (title, from, to) in
        [("It is never called", "ready:", "ready():"), ("`type` is a poor name", "type", "kind")]
    {
        let mut project =
            Project::with(&[("a.py", "def f(type):\n    if type.ready:\n        go()\n")]);
        project.sampled(vec![project.remark("ready", title)]);
        project.write("a.py", &project.read("a.py").replace(from, to));
        project.say(0, VerdictKind::Fixed, project.read("a.py").lines().nth(1).unwrap());
        assert_eq!(project.sampled(vec![]), ["resolved"], "{title}");
        project.edit("a.py", "go()", "go(2)");
        assert!(project.sampled(vec![]).is_empty());
    }
}

#[test]
fn a_verdict_may_rest_on_a_deletion_that_bears_on_the_finding() {
    let save = "def save(file, rows):\n    file.close()\n    a = 1\n    tick(b)\n    c = 3\n    file.write(rows)\n";
    for (deleted, quote, relation) in [
        ("    file.close()\n", "file.write(rows)", "resolved"),
        ("    file.close()\n", "file.close()", "resolved"),
        ("    tick(b)\n", "file.write(rows)", "uncertain"),
    ] {
        let mut project = Project::with(&[("a.py", save)]);
        project.sampled(vec![project.remark("write", "Writes to a closed file")]);
        project.edit("a.py", deleted, "");
        project.say(0, VerdictKind::Fixed, quote);
        assert_eq!(project.sampled(vec![]), [relation], "{deleted}");
        project.write("a.py", save);
        project.sampled(vec![]);
        assert_eq!(project.standings(), ["uncertain"]);
    }
}

#[test]
fn a_deleted_comment_or_first_line_of_a_manifest_fixes_nothing() {
    let find = "import os\n\ndef find(db, name):\n    # FLAG escape it\n    return db.query(SELECT + name)\n";
    assert_eq!(
        after("a.py", "SQL injection", find, &find.replace("    # FLAG escape it\n", "")),
        "uncertain"
    );
    assert_eq!(after("a.py", "SQL injection", find, "import os\n"), "resolved");
    let needs = "FLAG==1.0\nlodash==2.0\n";
    assert_eq!(after("needs.txt", "lodash is vulnerable", needs, "lodash==2.0\n"), "open");
    assert_eq!(after("needs.txt", "FLAG is vulnerable", needs, "lodash==2.0\n"), "resolved");
}

#[test]
fn a_marker_is_seen_after_a_literal_that_ends_unusually() {
    for (path, literal, marker) in [
        ("a.rs", r#"const A: &str = r"\";"#, "#[allow(eval)]"),
        ("a.rs", r###"const A: &str = r##"say "#hi"##;"###, "#[allow(eval)]"),
        ("a.rs", r#"const A: [char; 2] = ['\"', '"'];"#, "#[allow(eval)]"),
        ("a.go", r"const a = `\`", "//nolint"),
        ("a.js", "const a = /[`/]/.test(b) / 2", "// eslint-disable-next-line"),
        ("a.js", "const a = `x${b ? '`' : `y`}`", "// eslint-disable-next-line"),
        ("a.kt", r#"val a = """\""""#, "// nolint"),
        ("a.cpp", "auto a = R\"x(\n/* )\" )x\";", "// NOLINT"),
    ] {
        let mut project = Project::with(&[(path, &format!("{literal}\n\nrun(eval)\n"))]);
        project.lint("eval");
        project.edit(path, "run(", &format!("{marker}\nrun("));
        assert_eq!(project.linted(vec![]), ["suppressed"], "{literal}");
    }
}

#[test]
fn plain_english_is_no_marker() {
    for (comment, relation) in [
        ("# Helpers that ignore hidden files.", "resolved"),
        ("# Note: skip the hidden ones", "resolved"),
        ("# somelint: ignore", "suppressed"),
        ("# somelint-disable", "suppressed"),
    ] {
        let mut project = Project::with(&[("a.py", "import os\n\ndef ls(d):\n    return []\n")]);
        project.lint("import os");
        project.write(
            "a.py",
            &format!("{comment}\nimport os\n\ndef ls(d):\n    return os.listdir(d)\n"),
        );
        assert_eq!(project.linted(vec![]), [relation], "{comment}");
    }
}

#[test]
fn what_looks_like_a_comment_in_a_here_document_is_its_text() {
    for (path, start, end) in [
        ("a.sh", "cat <<EOF", "EOF"),
        ("a.rb", "puts <<~EOF", "EOF"),
        ("a.php", "echo <<<EOF", "EOF;"),
    ] {
        let standing = |form: &str| {
            let [before, now] = ["one", "two"].map(|it| {
                form.replace("LINE", &format!("FLAG all of it # {it}"))
                    .replace("START", start)
                    .replace("END", end)
            });
            after(path, "It is wrong", &before, &now)
        };
        assert_eq!(standing("START\nLINE\nEND\n"), "uncertain", "{path}");
        assert_eq!(standing("START\ntext\nEND\nLINE\n"), "open", "{path}");
    }
}
