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
