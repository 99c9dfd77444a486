//! Findings as lines, in the layouts of real tools.

use super::*;

/// `severity path:line rule title` for each finding.
fn read_as(text: &str) -> Vec<String> {
    let report = parse(text).unwrap_or_else(|error| panic!("{error}: {text}"));
    let line = |(line, it): (String, &crate::model::Reported)| {
        format!("{line} <{}>", it.rule.as_deref().unwrap_or_default())
    };
    summary(&report).into_iter().zip(&report.findings).map(line).collect()
}

#[test]
fn a_level_a_place_and_a_rule_are_found_in_every_common_form() {
    for (text, expected) in [
        ("api.py:3:12:3:19: error: Bad  [return-value]", "high api.py:3 Bad <return-value>"),
        ("s.ts:2:14 - error TS2322: Bad", "high s.ts:2 Bad <TS2322>"),
        ("s.ts(2,14): error TS2322: Bad", "high s.ts:2 Bad <TS2322>"),
        (
            "C:\\My Code\\A.cs(2,3,2,9): warning CS0618: Bad",
            "medium C:/My Code/A.cs:2 Bad <CS0618>",
        ),
        ("a.yml:1:81: [error] Bad (line-length)", "high a.yml:1 Bad <line-length>"),
        ("a.rb:2:3: W: [Correctable] Lint/Void: Bad", "medium a.rb:2 Bad <Lint/Void>"),
        ("Gemfile:4:1: C: Bad", "low Gemfile:4 Bad <>"),
        ("a.haml:33 [E] Bad", "high a.haml:33 Bad <>"),
        ("api.py:1: B304[bandit]: HIGH: Bad", "high api.py:1 Bad <B304>"),
        ("a.yml:1: [E201] Bad", "medium a.yml:1 Bad <E201>"),
        ("a.md:3 error MD001/heading-increment Bad", "high a.md:3 Bad <MD001>"),
        ("api.py:3:10: error[bad-return] Bad", "high api.py:3 Bad <bad-return>"),
        ("ERROR api.py:4:11-15: Bad [unknown-name]", "high api.py:4 Bad <unknown-name>"),
        ("[ERROR] /ci/A.java:[3,7] Bad", "high /ci/A.java:3 Bad <>"),
        ("e: /ci/A.kt: (3, 7): Bad", "high /ci/A.kt:3 Bad <>"),
        ("[a.c:3]: (error) Bad", "high a.c:3 Bad <>"),
        ("a.c:3:1: fatal error: Bad", "high a.c:3 Bad <>"),
        ("a.php:8:4:error - Bad", "high a.php:8 Bad <>"),
        ("a.ts[418, 38]: Bad", "medium a.ts:418 Bad <>"),
        ("a.js: line 2, col 10, Error - Bad (semi)", "high a.js:2 Bad <semi>"),
        ("a.php (in context of class A\\B):25:Bad", "medium a.php:25 Bad <>"),
        ("api.py: error: Bad", "high api.py:0 Bad <>"),
        ("::error file=api.py,line=3,title=R1::Bad", "high api.py:3 Bad <R1>"),
        ("p.go:3:1: error strings are lower case", "medium p.go:3 error strings are lower case <>"),
        ("p.go:3:2: Bad (Rule:G104, Severity:HIGH, Confidence:LOW)", "high p.go:3 Bad <G104>"),
        (
            "\n/ci/a.js\n  2:10  error  Bad  no-undef\n\n✖ 1 problem",
            "high /ci/a.js:2 Bad <no-undef>",
        ),
        ("a.css\n  4:3  ✖  Bad   no-unit  ", "high a.css:4 Bad <no-unit>"),
        ("error[E0425]: Bad\n --> src/lib.rs:3:5\n  |\n3 | x", "high src/lib.rs:3 Bad <E0425>"),
        ("F401 [*] Bad\n --> api.py:1:8", "medium api.py:1 Bad <F401>"),
        (
            "api.py:2: error: Bad (got \"int\",\nnot \"str\")  [misc]\n    x\n    ^",
            "high api.py:2 Bad (got \"int\", not \"str\") <misc>",
        ),
        ("api.py:2: error:\u{a0}Bad \n[misc] ", "high api.py:2 Bad <misc>"),
        (
            "***** Module api\napi.py:1:0: W0611: Bad\n\n-----\nRated at 0/10",
            "medium api.py:1 Bad <W0611>",
        ),
        (
            "Checking formatting...\n[warn] api.py\n[warn] Code style issues found.",
            "medium api.py:0 The file is not formatted <>",
        ),
        ("a.js:2:1: Bad [Error/no-undef]", "high a.js:2 Bad <no-undef>"),
        ("api.py:1:7: F821 Bad", "high api.py:1 Bad <F821>"),
        ("ERROR Bad [bad-return]\n --> api.py:1:14", "high api.py:1 Bad <bad-return>"),
        ("error: Bad\n  ╭▸ ./api.py:1:5", "high api.py:1 Bad <>"),
        ("a.js:2:1 lint/noVar  FIXABLE  ━━━━━━━━━━━\n\n  × Bad\n", "high a.js:2 Bad <lint/noVar>"),
        ("a.js format ━━━━━━━━━━━\n\n  × Bad\n", "high a.js:0 Bad <format>"),
        (
            "************* Module api\napi.py:1: [E0602(undefined-variable), f] Bad",
            "high api.py:1 Bad <E0602>",
        ),
        ("a.rb:13: Bad\n    a.rb:6: Declared here", "medium a.rb:13 Bad <>"),
    ] {
        assert_eq!(read_as(text), [expected], "{text}");
        assert_eq!(parse(text).unwrap().gaps, [], "{text}");
    }
}

#[test]
fn code_that_does_not_compile_blocks_and_leaves_the_rest_unchecked() {
    for text in [
        "p.go:3:16: undefined: req (typecheck)",
        "p.go:1: : # shop\n./p.go:3:9: undefined: req (typecheck)\npackage p\n1 issues:",
        "# shop\nvet: ./p.go:3:9: cannot use 1 as a string",
        "# shop\n./p.go:3:9: undefined: req",
        "api.py:3: error: Invalid syntax  [syntax]\nFound 1 error (errors prevented further checking)",
        "api.py(3,1): error TS1005: ')' expected.",
    ] {
        let report = parse(text).unwrap();
        let [finding] = &report.findings[..] else { panic!("{text}: {report:?}") };
        assert_eq!((finding.severity, finding.span.unwrap().line), (Severity::High, 3), "{text}");
        assert!(report.gaps.iter().any(|gap| gap.path.is_none()), "{text}");
    }
}

#[test]
fn a_line_that_is_not_understood_or_a_crash_is_a_gap() {
    for more in [
        "api.py, line 3: something",
        "error TS2688: Cannot find a type definition file",
        "<command-line>: error: unknown type name",
        "Segmentation fault (core dumped)",
        "Traceback (most recent call last):\n  File \"lint.py\", line 3",
    ] {
        let report = parse(format!("src/pay.py:1:1: E501 Bad\n{more}")).unwrap();
        assert_eq!((report.findings.len(), report.gaps.len()), (1, 1), "{more}");
    }
    let quoted = "p.go:1:5: Bad (unused)\nvar e = errors.New(\"internal error\")\n    ^";
    assert_eq!(parse(quoted).unwrap().gaps, []);
}

#[test]
fn copies_of_a_finding_are_one_and_a_note_belongs_to_it() {
    let text = "a.h:3:5: warning: Bad [clang-analyzer-x]\na.h:1:1: note: From here\n".repeat(3);
    let findings = parse(text).unwrap().findings;
    assert_eq!((findings.len(), &*findings[0].body), (1, "From here"));
}

#[test]
fn a_task_runners_banners_are_no_output() {
    assert_eq!(parse("\n> shop@1.0.0 lint\n> eslint .\n\n"), Err(ReadError::Blank));
    assert_eq!(parse("> shop@1.0.0 lint\n0 issues.\n").unwrap().findings, []);
}
