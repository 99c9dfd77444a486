//! Findings in prose: rewordings, neighbours, doubts, and what the reviewer says is the same.

use super::*;

const VAGUE: &str = "Untrusted request data reaches an interpreter, a code smell";

#[test]
fn a_rewording_continues_and_another_defect_on_its_line_does_not() {
    let mut project = sampled_shop();
    let reworded = project.remark("body =", "Code injection: eval runs the body of the request");
    let other = project.remark("eval", "Trailing white space is stripped twice");
    assert_eq!(project.sampled(vec![other, reworded]), ["new", "continuing"]);
}

#[test]
fn place_alone_never_links() {
    let mut project = sampled_shop();
    let other = project.remark("eval", "Trailing white space is stripped twice");
    assert_eq!(project.sampled(vec![other]), ["new", "carried"]);
}

#[test]
fn a_weak_partner_starts_its_own_thread_once_and_inherits_nothing() {
    let mut project = sampled_shop();
    project.dismiss(0);
    assert_eq!(project.sampled(vec![project.remark("eval", VAGUE)]), ["uncertain"; 2]);
    let detail = project.entries[0].detail.as_ref().unwrap();
    assert_eq!(detail.candidates[0].finding, project.threads[0].seen);
    assert_eq!(detail.decisions, [project.decisions[0].id]);
    for again in [VAGUE, "Risk of injection, as untrusted text gets evaluated as code"] {
        project.sampled(vec![project.remark("eval", again)]);
        assert_eq!(project.standings(), ["uncertain"; 2]);
    }
}

#[test]
fn a_run_that_reports_both_settles_the_doubt() {
    let mut project = sampled_shop();
    project.sampled(vec![project.remark("eval", VAGUE)]);
    project.sampled(vec![project.remark("eval", VAGUE), project.remark("eval", INJECTION)]);
    assert_eq!(project.standings(), ["open"; 2]);
}

#[test]
fn rival_partners_are_all_uncertain() {
    let mut project = sampled_shop();
    let rivals = ["here", "now"].map(|end| project.remark("eval", &format!("{INJECTION} {end}")));
    assert_eq!(project.sampled(rivals.into()), ["uncertain"; 3]);
    assert_eq!(project.evidence(), [&Evidence::RivalPartners; 3]);
}

#[test]
fn the_same_words_on_other_code_are_a_second_case() {
    let edits = [("sum(prices)", "eval(other)"), ("    return order", "    return eval(other)")];
    for (from, to) in edits {
        let mut project = sampled_shop();
        project.dismiss(0);
        project.edit("shop.py", from, to);
        project.write("more.py", "eval(more)\n");
        let findings =
            ["eval(other)", "eval(more)"].map(|needle| project.remark(needle, INJECTION));
        assert_eq!(project.sampled(findings.into()), ["new", "new", "carried"]);
    }
}

#[test]
fn same_as_is_a_signal_and_not_an_order() {
    for (needle, relation) in [("eval", "continuing"), ("SECOND", "uncertain")] {
        let mut project = sampled_shop();
        project.write("other.py", "SECOND = 2\n");
        let same_as = Some(project.threads[0].id().short());
        let finding = Reported { same_as, ..project.remark(needle, "Anyone can run programs") };
        assert_eq!(project.sampled(vec![finding])[0], relation);
    }
}

#[test]
fn the_like_in_another_function_never_takes_over_a_thread() {
    let mut project =
        Project::with(&[("a.py", &format!("{LOAD}\n\n{}", LOAD.replace("load", "save")))]);
    let [first, second] = <[Reported; 2]>::try_from(project.search("eval")).unwrap();
    let body = |finding, name| Reported {
        title: format!("Injection in {name}"),
        body: INJECTION.into(),
        ..finding
    };
    project.sampled(vec![body(first, "load")]);
    assert_eq!(project.sampled(vec![body(second, "save")]), ["new", "carried"]);
}

#[test]
fn in_a_rerun_few_words_link_on_the_same_line_but_none_do_not() {
    let things = ["cart", "order", "user", "price", "stock", "token", "coupon", "refund", "tax"];
    let code = things.iter().map(|it| format!("{it} = fetch()\n{}", "\n".repeat(30))).join("");
    let mut project = Project::with(&[("a.py", &format!("{code}pickle.loads(data)\n"))]);
    let review = |project: &mut Project, wording: &str, last: &str| {
        let remarks = things.map(|it| project.remark(it, &wording.replace("{}", it)));
        let findings = remarks.into_iter().chain([project.remark("pickle", last)]).collect();
        project.sampled(findings)[things.len()]
    };
    review(&mut project, "The {} is fetched with no timeout", "pickle.loads() is used on input");
    let reworded = "No timeout is set when the {} is fetched";
    assert_eq!(review(&mut project.clone(), reworded, "The result is thrown away"), "new");
    let last = "Unsafe deserialization of input can lead to remote code execution";
    assert_eq!(review(&mut project, reworded, last), "continuing");
}

#[test]
fn two_words_in_common_link_bare_titles_only_if_one_has_no_others() {
    for (title, relation) in
        [("Missing retry on the request", "uncertain"), ("Missing timeout", "continuing")]
    {
        let mut project = Project::with(&[("shop.py", SHOP)]);
        project.sampled(vec![project.remark("eval", "Missing timeout on the request")]);
        assert_eq!(project.sampled(vec![project.remark("eval", title)])[0], relation);
    }
}

const QUERIES: &str =
    "def find(db, name, city):\n    db.execute('SELECT a FROM t WHERE k = ' + name)\n";

#[test]
fn a_like_defect_on_the_next_line_is_new() {
    let mut project = Project::with(&[("a.py", QUERIES)]);
    project.sampled(vec![project.remark("+ name", "SQL injection through `name`")]);
    project
        .write("a.py", &format!("{QUERIES}    db.execute('SELECT a FROM t WHERE k = ' + city)\n"));
    let relations = project.sampled(vec![project.remark("+ city", "SQL injection through `city`")]);
    assert_eq!(relations, ["new", "carried"]);
}

#[test]
fn other_words_for_the_same_names_link_only_if_the_line_was_reviewed_again() {
    for (is_reviewed_again, title, is_linked) in [
        (true, "The query takes `name` unescaped", true),
        (false, "The query takes `name` unescaped", false),
        (true, "`db` is never closed", false),
    ] {
        let mut project = Project::with(&[("a.py", QUERIES)]);
        project.sampled(vec![project.remark("+ name", "SQL injection through `name`")]);
        let lines = crate::reconcile::line_hashes(&project.threads[0]);
        project.reviewed_lines = lines.filter(|_| is_reviewed_again).collect();
        let relations = project.sampled(vec![project.remark("+ name", title)]);
        assert_eq!(relations == ["continuing"], is_linked, "{title}: {relations:?}");
    }
}

#[test]
fn a_like_defect_on_other_code_never_continues_a_thread_whose_line_is_gone() {
    let (query, shell) =
        ("db.execute('SELECT a FROM t WHERE k = ' + raw_1)", "os.system('convert ' + raw_2)");
    let bodies = [
        [format!("{query}\n    a = 1\n    b = 2"), format!("a = 1\n    b = 2\n    {shell}")],
        [query.into(), shell.into()],
    ];
    for ([before, after], subject) in bodies.iter().cartesian_product(["`raw_{}`", "user input"]) {
        let code = |body| format!("def find(db):\n    {body}\n    return db\n");
        let title =
            |kind, number| format!("{kind} injection through {subject}").replace("{}", number);
        let mut project = Project::with(&[("a.py", &code(before))]);
        project.sampled(vec![project.remark("raw_1", &title("SQL", "1"))]);
        project.write("a.py", &code(after));
        let relations = project.sampled(vec![project.remark("raw_2", &title("Command", "2"))]);
        assert_ne!(relations[0], "continuing", "{after} {subject}");
    }
}

#[test]
fn a_failed_fix_continues_in_other_words() {
    let mut project = Project::with(&[("a.py", "def show(name):\n    os.system('ls ' + name)\n")]);
    project.sampled(vec![project.remark("ls ", "Command injection through `name`")]);
    project.write("a.py", "def show(name):\n    subprocess.call(f'ls {name}', shell=True)\n");
    let reworded = project.remark("ls ", "`name` allows command injection");
    assert_eq!(project.sampled(vec![reworded]), ["continuing"]);
}

#[test]
fn a_stock_phrase_that_may_not_link_hands_its_thread_to_no_neighbour() {
    let code: String = (0..40).map(|it| format!("fetch(url{it})\n")).collect();
    let mut project = Project::with(&[("a.py", &code)]);
    let report = |project: &Project, lines: [u32; 3]| {
        let title = "User input reaches the request unchecked, which allows forgery";
        lines.map(|it| project.remark(&format!("url{it})"), title)).into()
    };
    project.sampled(report(&project, [10, 18, 26]));
    // Each is now reported five lines up, and so three lines below the one before it.
    let relations = project.sampled(report(&project, [5, 13, 21]));
    assert!(!relations.contains(&"continuing"), "{relations:?}");
}
