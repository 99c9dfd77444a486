//! Lines of history that meet, and corrections by hand.

use super::*;
use crate::model::Ancestry;
use crate::reconcile::tracker::CodeTracker;
use crate::reconcile::undoing::first_edit;
use crate::reconcile::{Predecessor, join, link, unlink};

/// Joins the sides' threads into the files of `merged`.
pub fn joined(sides: &[(&Project, Ancestry)], mut merged: Project) -> Project {
    for (side, _) in sides {
        merged.blobs.extend(side.blobs.clone());
        merged.changes.extend(side.changes.clone());
    }
    let since = |(side, _): &(&Project, _)| {
        let mut code = Project { reviewed: side.files.clone(), ..merged.clone() };
        code.note_changes();
        code
    };
    let codes = sides.iter().map(since).collect_vec();
    let predecessors = sides.iter().zip(&codes).map(|(&(side, ancestry), code)| Predecessor {
        ancestry,
        depth: side.runs.into(),
        is_same_tree: side.files == merged.files,
        is_repeated: false,
        is_news: true,
        is_outdated: false,
        lines: &[],
        vouches_for: &|_| false,
        code,
        entered: None,
        base: None,
    });
    let threads = sides.iter().map(|(side, _)| side.threads.clone()).collect();
    let ruling =
        join(&predecessors.collect_vec(), threads, ReviewerKind::Sampled, &codes[0]).ruling;
    Project { threads: ruling.threads, entries: ruling.entries, ..merged }
}

fn certain<'a>(a: &'a Project, b: &'a Project) -> [(&'a Project, Ancestry); 2] {
    [(a, Ancestry::Ancestor), (b, Ancestry::Ancestor)]
}

#[test]
fn two_clones_that_judged_apart_get_one_thread_with_both_ids() {
    let here = sampled_shop();
    let mut there = Project { name: "there", ..Project::with(&[("shop.py", SHOP)]) };
    let reworded = there.remark("eval", "Code injection: eval runs the body of the request");
    there.sampled(vec![reworded, there.remark("sum(", "Shipping is never taxed")]);
    let merged = joined(&certain(&here, &there), here.clone());
    assert_eq!(merged.threads.len(), 2);
    let united = merged.threads.iter().find(|thread| !thread.aliases.is_empty()).unwrap();
    assert!(
        united
            .ids()
            .sorted()
            .eq([here.threads[0].id(), there.threads[0].id()].into_iter().sorted())
    );
    assert_eq!(united.code_hash, there.threads[0].code_hash);
    assert_eq!(joined(&certain(&merged, &there), here).threads, merged.threads);
}

#[test]
fn a_thread_that_arrives_after_its_twin_was_fixed_shares_that_fix() {
    let mut fixed = sampled_shop();
    fixed.edit("shop.py", "eval", "json.loads");
    fixed.say(0, VerdictKind::Fixed, "order = json.loads(body.strip())");
    assert_eq!(fixed.sampled(Vec::new()), ["resolved"]);
    let mut unsafe_again = fixed.clone();
    unsafe_again.edit("shop.py", "json.loads", "exec");
    let reworded = "Code injection: eval runs the body of the request";
    for (title, code, expected) in [
        (reworded, &fixed, &["resolved"][..]),
        (reworded, &unsafe_again, &["resolved", "uncertain"]),
        ("Stripping fails when nothing was sent", &fixed, &["resolved", "uncertain"]),
    ] {
        let mut late = Project { name: "late", ..Project::with(&[("shop.py", SHOP)]) };
        late.sampled(vec![late.remark("eval", title)]);
        for sides in [certain(&fixed, &late), certain(&late, &fixed)] {
            let mut merged = joined(&sides, code.clone());
            merged.sampled(Vec::new());
            assert_eq!(merged.standings().into_iter().sorted().collect_vec(), expected, "{title}");
            let ids = merged.threads.iter().flat_map(Thread::ids).collect_vec();
            assert!(ids.contains(&fixed.threads[0].id()) && ids.contains(&late.threads[0].id()));
            assert!(merged.threads.iter().any(|it| it.first == sides[0].0.threads[0].first));
        }
    }
}

#[test]
fn a_resolution_holds_at_a_merge_only_if_the_fix_is_in_it() {
    let (mut fixed, mut other) = (linted_shop(), Project { name: "other", ..linted_shop() });
    fixed.edit("shop.py", "eval", "json.loads");
    fixed.lint("eval");
    other.write("b.py", "pass\n");
    other.lint("eval");
    let mut merged = other.clone();
    merged.write("c.py", "pass\n");
    assert_eq!(joined(&certain(&fixed, &other), merged.clone()).standings(), ["open"]);
    merged.edit("shop.py", "eval", "json.loads");
    assert_eq!(joined(&certain(&fixed, &other), merged).standings(), ["resolved"]);
}

#[test]
fn a_fix_in_a_copy_holds_after_its_file_was_renamed() {
    let (open, mut fixed) = (sampled_shop(), sampled_shop());
    fixed.edit("shop.py", "eval", "json.loads");
    fixed.say(0, VerdictKind::Fixed, "order = json.loads(body.strip())");
    fixed.sampled(Vec::new());
    fixed.write("store.py", &fixed.read("shop.py"));
    fixed.remove("shop.py");
    fixed.sampled(Vec::new());
    let mut merged = fixed.clone();
    merged.write("other.py", "pass\n");
    let sides = [(&fixed, Ancestry::Copied), (&open, Ancestry::Copied)];
    assert_eq!(joined(&sides, merged).standings(), ["resolved"]);
}

#[test]
fn a_run_that_saw_a_line_move_does_not_stand_in_for_the_one_that_saw_it_written() {
    let mut project = sampled_shop();
    project.write("store.py", SHOP);
    project.remove("shop.py");
    assert_eq!(project.sampled(vec![project.remark("eval", INJECTION)]), ["continuing"]);
    let thread = project.threads[0].clone();
    let edit_in = |project: &Project| {
        let tracker = CodeTracker::new(project);
        first_edit(&tracker, &thread, &tracker.trace(&thread))
    };
    assert!(edit_in(&project).is_some());
    project.changes.remove(&thread.first.run);
    assert_eq!(edit_in(&project), None);
}

#[test]
fn a_cherry_pick_brings_only_the_threads_whose_code_came_along() {
    let mut source = Project::with(&[("shop.py", SHOP), ("left.py", "eval(behind)\n")]);
    source.lint("eval");
    let picked = joined(&[(&source, Ancestry::Copied)], Project::with(&[("shop.py", SHOP)]));
    assert_eq!(picked.places(), ["shop.py:6"]);
}

#[test]
fn unlink_undoes_link_and_findings_of_one_run_cannot_be_linked() {
    let mut project = sampled_shop();
    let findings = ["Anyone can run programs", "Slow"].map(|title| project.remark("eval", title));
    project.sampled(findings.into());
    let [old, new, sibling] = <[Thread; 3]>::try_from(project.threads).unwrap();
    assert!(link(new.clone(), sibling).is_err());

    let linked = link(old.clone(), new.clone()).unwrap().threads.remove(0);
    assert_eq!((linked.ids().collect_vec(), linked.seen), (vec![old.id(), new.id()], new.seen));
    let split = unlink(linked, old.clone(), new.first).threads;
    assert!(
        split
            .iter()
            .map(|it| (it.ids().collect_vec(), it.seen))
            .eq([(vec![old.id()], old.seen), (vec![new.id()], new.seen)])
    );
}

#[test]
fn of_two_ratings_of_the_same_code_the_higher_holds() {
    let mild = sampled_shop();
    let mut severe = Project { name: "b", ..mild.clone() };
    let finding = Reported { severity: Severity::Critical, ..severe.remark("eval", INJECTION) };
    severe.sampled(vec![finding]);
    let deeper = Project { runs: 9, ..mild.clone() };
    assert_eq!(joined(&certain(&deeper, &severe), mild).threads[0].severity, Severity::Critical);
}
