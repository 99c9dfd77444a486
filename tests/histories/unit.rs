//! Tests of the simulator itself.

use std::collections::BTreeMap;

use libtest_mimic::Trial;

use crate::code::{Code, Names, Reviewer, SHARED};
use crate::reviewers::Setup;
use crate::truth::Fault::{self, *};
use crate::truth::{Answer, Imported, Memory, Row, Truth, renumbered};

const OLD: [&str; 4] =
    ["eval(raw_1)", "pickle.loads(raw_2)", "os.system('gzip ' + raw_3)", "configure(option_4)"];
const NEW: &str = "os.system('gzip ' + raw_5)";

fn code(shared: &[&str], lines: &[&str]) -> Code {
    let file =
        |path: &str, lines: &[&str]| (path.into(), lines.iter().map(|it| it.to_string()).collect());
    Code::search([file(SHARED, shared), file("a.py", lines)].into())
}

fn names(names: &[&str]) -> Names {
    names.iter().map(|it| it.to_string()).collect()
}

fn row(name: &str, reviewer: Reviewer, line: usize, own: bool) -> Row {
    let (thread, title, state) =
        (format!("id of {name}"), format!("About `{name}`"), "open".into());
    let (run, finding, path) = ("run".into(), "F1".into(), Some("a.py".into()));
    Row { thread, run, finding, reviewer, state, title, path, line: Some(line), own: Some(own) }
}

fn the_search_finds_broken_lines_only() {
    let lines = ["  eval(raw_1)", "json.loads(raw_2)", "helper_3()", "helper_30()", "eval(raw_x)"];
    let found = code(&["def helper_30():"], &lines).defects;
    let found = found.iter().map(|(name, it)| (name.as_str(), it.kind.rule, it.line));
    assert_eq!(Vec::from_iter(found), [("helper_3", "undefined", 3), ("raw_1", "eval", 1)]);
}

fn a_thread_with_a_new_id_is_noticed() {
    let before = [row("raw_1", Reviewer::Lint, 1, false)];
    let after = [Row { thread: "another".into(), ..before[0].clone() }];
    let found = [&after[..], &before, &[]].map(|after| renumbered(&before, after));
    assert_eq!(found, [Some("raw_1"), None, None]);
}

/// The change adds `raw_5` for the model, and breaks `option_4` for the audit if `Case::breaks`.
#[derive(Default)]
struct Case {
    memory: Memory,
    rows: Vec<Row>,
    passes: bool,
    waived: Names,
    unsynced: Names,
    is_flaky: bool,
    is_mended: bool,
    is_upgraded: bool,
    breaks: Option<Imported>,
}

impl Case {
    /// The faults of a true answer, once it has been doctored.
    fn faults(doctor: fn(&mut Case)) -> BTreeMap<Fault, String> {
        let rows = [
            ("raw_1", Reviewer::Lint, 1),
            ("raw_3", Reviewer::Model, 3),
            ("raw_5", Reviewer::Model, 5),
        ];
        let rows = rows.map(|(name, by, line)| row(name, by, line, line == 5)).to_vec();
        let mut case = Case { rows, ..Case::default() };
        case.memory.reported = names(&["raw_3", "raw_5"]);
        doctor(&mut case);
        let defined = ["def option_4():"];
        let lines = [&OLD[..], &[if case.is_mended { "pass" } else { NEW }]].concat();
        let truth = Truth {
            head: &code(if case.breaks.is_some() { &[] } else { &defined }, &lines),
            base: Some(&code(&defined, &OLD)),
            brought: &names(&["raw_5"]),
            setup: Setup { version: 1 + u8::from(case.is_upgraded), ignored: "none" },
            other_setups: Vec::new(),
            imported: case.breaks.unwrap_or(Imported::Head),
            is_flaky: case.is_flaky,
            unsynced: case.unsynced,
            memory: &case.memory,
        };
        let (blocked, blockers) = (Some(!case.passes), String::new());
        truth.faults(&Answer { rows: case.rows, blocked, blockers, waived: case.waived })
    }

    fn unlist(&mut self) -> &mut Self {
        (_, self.passes) = (self.rows.pop(), true);
        self
    }

    fn dismiss(&mut self) -> &mut Self {
        (self.memory.dismissed, self.waived) = (names(&["raw_5"]), names(&["raw_5"]));
        self
    }

    fn mend(&mut self, state: &str) -> &mut Self {
        (self.is_mended, self.rows[2].state) = (true, state.into());
        self
    }

    /// Leaves one defect, which the change caused from a distance, and which is called old.
    fn excuse_a_break(&mut self, imported: Imported) {
        self.mend("open").unlist().breaks = Some(imported);
        self.rows.push(row("option_4", Reviewer::Audit, 4, false));
    }
}

type Example = (&'static str, fn(&mut Case), &'static [Fault]);

#[rustfmt::skip]
const EXAMPLES: &[Example] = &[
    ("a true answer", |_| {}, &[]),
    ("a pass", |it| it.passes = true, &[FalsePass]),
    ("a block after a fix", |it| it.mend("open").unlist().passes = false, &[FalseBlock]),
    ("a row too few", |it| drop(it.rows.remove(0)), &[Missing]),
    ("a row after its fix", |it| it.mend("uncertain").passes = true, &[Stale]),
    ("a row twice", |it| it.rows.push(it.rows[0].clone()), &[Doubled]),
    ("a wrong line", |it| it.rows[0].line = Some(2), &[Misplaced]),
    ("old code called own", |it| it.rows[0].own = Some(true), &[WrongOwner]),
    ("no owner", |it| it.rows[2].own = None, &[WrongOwner]),
    ("a waiver", |it| _ = it.dismiss().unlist(), &[]),
    ("a hidden waiver", |it| it.dismiss().unlist().waived.clear(), &[WaiverUnseen]),
    ("a dismissed row", |it| _ = it.dismiss(), &[FalseBlock, DecisionLost]),
    ("code that came back", |it| it.dismiss().memory.interrupted = names(&["raw_5"]), &[]),
    ("a newer linter's row", |it| it.rows.push(row("raw_2", Reviewer::Lint, 2, false)), &[Unreported]),
    ("an older linter's list", |it| it.is_upgraded = true, &[Missing]),
    ("a miss", |it| it.unlist().memory.reported.clear(), &[]),
    ("a report that vanished", |it| it.unlist().is_flaky = true, &[FalsePass, Missing]),
    ("doubt without a verdict", |it| it.mend("uncertain").is_flaky = true, &[]),
    ("open without its code", |it| it.mend("open").is_flaky = true, &[FalseBlock, Stale]),
    ("a report not yet synced", |it| (_, it.unsynced) = (it.rows.remove(1), names(&["raw_3"])), &[]),
    ("an import alone", |it| it.excuse_a_break(Imported::Head), &[]),
    ("an import with its base", |it| it.excuse_a_break(Imported::HeadAndBase), &[FalsePass, WrongOwner]),
];

fn each_fault_fires_on_a_doctored_answer() {
    for (name, doctor, expected) in EXAMPLES {
        let faults = Case::faults(*doctor);
        assert!(faults.keys().eq(*expected), "{name}: {faults:?}");
    }
}

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 3] = [
        ("the_search_finds_broken_lines_only", the_search_finds_broken_lines_only),
        ("a_thread_with_a_new_id_is_noticed", a_thread_with_a_new_id_is_noticed),
        ("each_fault_fires_on_a_doctored_answer", each_fault_fires_on_a_doctored_answer),
    ];
    tests.map(|(name, test)| trial(format!("truth::{name}"), test)).into()
}

/// A test that fails by panicking.
pub fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}
