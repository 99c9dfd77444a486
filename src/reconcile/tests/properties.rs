//! What must hold for any history, tried on seeded random ones.

use fastrand::Rng;

use super::joining::joined;
use super::*;
use crate::model::Ancestry;
use crate::model::{FindingId, Relation};

const SEEDS: u64 = 40;
const PATHS: [&str; 3] = ["a.py", "b.py", "lib/c.js"];
const LINES: [&str; 14] = [
    "def load(x):",
    "def save(y):",
    "    eval(x)",
    "    eval(x)  # noqa",
    "    y = eval(x + 'é')",
    "    return eval(order.total) or eval(tax)",
    "",
    "    '''",
    "    pass",
    "# eval",
    "/* a",
    "}",
    "f(a) {\r",
    "    \\",
];
const TITLES: [&str; 5] = [
    "Code injection through eval",
    "Eval allows injection of code",
    "The order total is evaluated twice",
    "Total of the order may be missing",
    "Slow",
];

fn disturb(project: &mut Project, rng: &mut Rng) {
    for _ in 0..rng.usize(0..6) {
        let [path, other] = [(); 2].map(|()| PATHS[rng.usize(..PATHS.len())]);
        let text =
            project.blob_at(&path.into()).and_then(|it| project.text(it)).unwrap_or_default();
        let mut lines: Vec<&str> = text.split('\n').collect();
        let at = rng.usize(..lines.len());
        match rng.u8(..10) {
            0 => {
                project.remove(path);
                project.write(other, &text);
                continue;
            }
            1 => lines.rotate_left(at),
            2 | 3 => drop(lines.remove(at)),
            _ => (0..3).for_each(|_| lines.insert(at, LINES[rng.usize(..LINES.len())])),
        }
        project.write(path, &lines.join("\n"));
    }
    if rng.u8(..6) == 0 {
        project.prune();
    }
}

fn report(project: &Project, kind: ReviewerKind, rng: &mut Rng) -> Vec<Reported> {
    let mut findings = project.search("eval");
    findings.retain(|_| rng.u8(..8) > 0);
    for finding in findings.iter_mut().filter(|_| kind == ReviewerKind::Sampled) {
        (finding.title, finding.rule) = (TITLES[rng.usize(..TITLES.len())].into(), None);
        match rng.u8(..12) {
            0 => finding.path = None,
            1 => finding.span = None,
            2 => finding.span = Some(Span::lines(rng.u32(..3) * (u32::MAX / 2), rng.u32(..))),
            3 => finding.suppressed = Some("filtered".into()),
            4 => finding.quote = Some(LINES[rng.usize(..LINES.len())].into()),
            _ => {}
        }
    }
    findings
}

fn advance(project: &mut Project, kind: ReviewerKind, rng: &mut Rng) {
    disturb(project, rng);
    project.review(kind, report(project, kind, rng));
}

/// A project with some history for each seed and kind of reviewer.
fn histories() -> impl Iterator<Item = (Project, ReviewerKind, Rng)> {
    (0..SEEDS).cartesian_product(ReviewerKind::ALL).map(|(seed, &kind)| {
        let (mut project, mut rng) = (Project::with(&[("a.py", SHOP)]), Rng::with_seed(seed));
        (0..5).for_each(|_| advance(&mut project, kind, &mut rng));
        (project, kind, rng)
    })
}

#[test]
fn each_active_thread_and_each_finding_appears_exactly_once() {
    for (mut project, kind, mut rng) in histories() {
        disturb(&mut project, &mut rng);
        let (before, findings) = (project.threads.clone(), report(&project, kind, &mut rng));
        let expected: Vec<_> = (1..=findings.len() as u32).map(FindingId::Reported).collect();
        project.review(kind, findings);
        let relations = || project.entries.iter().map(|entry| entry.relation);
        assert_eq!(
            relations().filter_map(|it| Some(it.current()?.finding)).collect_vec(),
            expected
        );
        let priors = relations().filter_map(|it| it.prior()).counts();
        assert!(priors.values().all(|&count| count == 1));
        assert!(before.iter().all(|it| !it.standing.is_active() || priors.contains_key(&it.seen)));
        assert!(project.threads.iter().map(Thread::id).all_unique());
        assert!(before.iter().zip(&project.threads).all(|(was, now)| was.id() == now.id()));
    }
}

#[test]
fn the_order_of_the_input_changes_nothing() {
    // Findings are told by what they say, since their numbers follow the order.
    let outcome = |project: &Project| {
        let describe = |entry: &Entry| {
            let thread = project.threads.iter().find(|it| it.id() == entry.thread).unwrap();
            let claim = thread.text.claim();
            format!(
                "{} {:?} {:?} {claim:?} {}",
                entry.relation.kind().as_str(),
                entry.relation.prior(),
                thread.place,
                standing(thread)
            )
        };
        project.entries.iter().map(describe).sorted().collect_vec()
    };
    for (mut project, kind, mut rng) in histories() {
        disturb(&mut project, &mut rng);
        let (mut shuffled, mut findings) = (project.clone(), report(&project, kind, &mut rng));
        project.review(kind, findings.clone());
        rng.shuffle(&mut findings);
        rng.shuffle(&mut shuffled.threads);
        shuffled.review(kind, findings);
        assert_eq!(outcome(&project), outcome(&shuffled));
    }
}

#[test]
fn a_join_loses_no_id_in_any_order() {
    for (project, kind, mut rng) in histories() {
        let mut sides = ["a", "b", "c"].map(|name| Project { name, ..project.clone() });
        sides.iter_mut().for_each(|side| advance(side, kind, &mut rng));
        let ids = sides
            .iter()
            .flat_map(|side| &side.threads)
            .map(Thread::id)
            .sorted()
            .dedup()
            .collect_vec();
        for order in sides.iter().map(|side| (side, Ancestry::Ancestor)).permutations(3) {
            let threads = joined(&order, sides[0].clone()).threads;
            assert_eq!(threads.iter().flat_map(Thread::ids).sorted().collect_vec(), ids);
        }
    }
}

#[test]
fn unchanged_code_never_resolves_without_known_coverage() {
    for (mut project, kind, _) in histories() {
        let quote = LINES[2];
        (0..project.threads.len())
            .step_by(2)
            .for_each(|at| project.say(at, VerdictKind::Fixed, quote));
        let is_current = |thread: &&Thread| {
            let place = thread.place.as_ref();
            place.is_none_or(|it| {
                Some(it.source) == project.blob_at(&it.path).map(crate::model::Source::Blob)
            })
        };
        let unchanged = project.threads.iter().filter(is_current).map(Thread::id).collect_vec();
        project.write("elsewhere.txt", "news");
        project.review(kind, vec![]);
        let mut resolved =
            project.entries.iter().filter(|it| matches!(it.relation, Relation::Resolved { .. }));
        assert!(resolved.all(|entry| !unchanged.contains(&entry.thread)));
    }
}

#[test]
fn the_same_report_again_starts_no_thread_and_resolves_nothing() {
    for (mut project, kind, mut rng) in histories() {
        disturb(&mut project, &mut rng);
        let findings = report(&project, kind, &mut rng);
        project.review(kind, findings.clone());
        let count = project.threads.len();
        let relations = project.review(kind, findings);
        assert_eq!(project.threads.len(), count);
        assert!(!relations.contains(&"resolved"), "{:?}", project.entries);
    }
}
