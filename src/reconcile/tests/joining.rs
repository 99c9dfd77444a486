//! Lines of history that meet, and corrections by hand.

use super::*;
use crate::model::Ancestry;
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
