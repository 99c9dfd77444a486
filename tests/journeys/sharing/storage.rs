//! The ledger as a library: whatever is stored comes back, and is found by what it is about.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use git_review::ledger::{By, Ledger};
use git_review::model::*;
use git_review::repo::Repo;
use itertools::Itertools;
use serde_json::Value;

use super::Sharing;
use crate::support::TestRepo;

fn open(repo: &TestRepo) -> Ledger {
    Ledger::open(Arc::new(Repo::discover(&repo.dir).unwrap())).unwrap()
}

fn judgment(depth: u64, basis: &[RecordId]) -> Judgment {
    let object = format!("{depth:040}");
    Judgment {
        algorithm: 1,
        basis: basis.to_vec(),
        cause: Cause::Join,
        recheck: None,
        depth,
        passed_over: Vec::new(),
        follows: Vec::new(),
        lineage: Lineage { change: Some("main".into()), ..Lineage::default() },
        reviewer: "lint".parse().unwrap(),
        snapshot: Snapshot {
            commit: object.parse().unwrap(),
            dirty: false,
            tree: object.parse().unwrap(),
        },
    }
}

fn any_finding(random: &mut Rng) -> FindingRef {
    let finding = match random.u8(0..20) {
        0 => FindingId::Added(AdditionId::of([random.u64(..).to_be_bytes()])),
        1 => FindingId::Reported(u32::MAX - random.u32(0..2)),
        _ => FindingId::Reported(random.u32(0..40)),
    };
    FindingRef { finding, run: RunId::of([[random.u8(0..3)]]) }
}

fn any_text(random: &mut Rng) -> Text {
    let title = format!("Title \"{}\"\n{}", random.u16(0..500), random.char(..));
    let some = |random: &mut Rng| random.bool().then(|| "x".to_owned());
    let excerpt = random.bool().then(|| Excerpt { lead: 1, lines: "a\nb".into(), redacted: false });
    let (quote, rule, scope, suppressed) = (some(random), some(random), some(random), some(random));
    let fingerprint = random.bool().then(|| ShortHash::of(["print"]));
    Claim {
        comment: None,
        body: "Body".into(),
        edits: Vec::new(),
        excerpt,
        fingerprint,
        quote,
        rule,
        scope,
        suppressed,
        title,
    }
    .into()
}

fn any_thread(random: &mut Rng, ordinal: u32, files: u16) -> Thread {
    let first = FindingRef { finding: FindingId::Reported(ordinal), run: RunId::of(["first"]) };
    let line = if random.u8(0..20) == 0 { u32::MAX } else { random.u32(0..99) };
    let span = Span {
        column: random.bool().then_some(3),
        end_column: random.bool().then_some(0),
        ..Span::lines(line, random.u32(0..99))
    };
    let sources =
        [Source::Missing, Source::Withheld, Source::Blob(format!("{:040}", 7).parse().unwrap())];
    let place = Place {
        path: format!("src/{}.rs", random.u16(0..files)).as_str().into(),
        source: random.choice(sources).unwrap(),
        span: (random.u8(0..9) > 0).then_some(span),
    };
    let evidence = Evidence::SeverityRose { from: Severity::Low, to: Severity::High };
    let standing = match random.u8(0..6) {
        0 => Standing::may_be(vec![ThreadId::of(["rival"])]),
        1 => Standing::Suppressed,
        2 | 3 => Standing::Resolved(Box::new(Resolution {
            after: None,
            before: Some(ShortHash::of(["old"])),
            evidence,
        })),
        _ => Standing::Open,
    };
    Thread {
        first,
        aliases: Vec::from_iter(random.bool().then(|| ThreadId::of([ordinal.to_be_bytes()]))),
        seen: if random.bool() { first } else { any_finding(random) },
        text: any_text(random),
        severity: *random.choice(Severity::ALL).unwrap(),
        place: (random.u8(0..20) > 0).then_some(place),
        standing,
        inherited: random.bool(),
        code_hash: ShortHash::of([random.u64(..).to_be_bytes()]),
        setup: Some(ShortHash::of([[random.u8(0..2)]])),
        returns: random.u32(0..2),
        event: None,
    }
}

fn any_entry(random: &mut Rng, thread: &Thread) -> Entry {
    let current = if random.u8(0..9) > 0 { thread.seen } else { any_finding(random) };
    let prior = if random.bool() { thread.seen } else { any_finding(random) };
    let relations = [
        Relation::Continuing { current, prior },
        Relation::New { current },
        Relation::Recurred { current, prior },
        Relation::UncertainCurrent { current },
        Relation::UncertainPrior { prior },
        Relation::Carried { prior },
        Relation::Silenced { prior },
        Relation::Filtered { current, prior: random.bool().then_some(prior) },
        Relation::Resolved { prior },
    ];
    let detail = Detail {
        before: Some(View { path: None, line: None, text: any_text(random) }),
        after: Some(View {
            path: thread.path().cloned(),
            line: thread.line(),
            text: thread.text.clone(),
        }),
        remark: random.bool().then(|| any_text(random)),
        candidates: vec![Candidate { finding: any_finding(random), score: 500 }],
        decisions: vec![RecordId::of(["decision"])],
    };
    Entry {
        thread: thread.id(),
        relation: random.choice(relations).unwrap(),
        evidence: vec![Evidence::SimilarText { score: random.u16(0..3) }],
        detail: random.bool().then(|| Box::new(detail)),
    }
}

fn any_ruling(random: &mut Rng, threads: u32, files: u16) -> Ruling {
    let threads = (0..threads).map(|ordinal| any_thread(random, ordinal, files)).collect_vec();
    Ruling { entries: threads.iter().map(|thread| any_entry(random, thread)).collect(), threads }
}

fn append(
    ledger: &Ledger,
    judgment: &Judgment,
    ruling: Ruling,
    keep: Option<(RecordId, &BTreeSet<RepoPath>)>,
) -> RecordId {
    let mut writer = ledger.lock().unwrap();
    let id = writer.add_judgment(judgment, ruling, keep).unwrap();
    writer.commit("Judge").unwrap();
    id
}

/// In one order, and without the places where things are stored.
fn plain(mut ruling: Ruling) -> Ruling {
    let details = ruling.entries.iter_mut().filter_map(|entry| entry.detail.as_deref_mut());
    let of_entries = details.flat_map(|it| {
        it.before.iter_mut().chain(&mut it.after).map(|it| &mut it.text).chain(&mut it.remark)
    });
    let texts = of_entries.chain(ruling.threads.iter_mut().map(|it| &mut it.text));
    texts.for_each(|text| *text = text.claim().clone().into());
    ruling.threads.iter_mut().for_each(|thread| thread.event = None);
    ruling.threads.sort_by_key(|thread| thread.first);
    ruling.entries.sort_by_key(|entry| entry.thread);
    ruling
}

fn threads(ledger: &Ledger, id: RecordId) -> Vec<Thread> {
    [ledger.live(id).unwrap(), ledger.closed(id, None).unwrap()].concat()
}

#[test]
fn any_ruling_comes_back_as_it_went_in_and_is_stored_canonically() {
    let repo = TestRepo::seeded();
    let ledger = open(&repo);
    for (seed, (count, files)) in (1..).zip([(0, 1), (1, 1), (9, 2), (300, 100), (1500, 2)]) {
        let ruling = any_ruling(&mut Rng::with_seed(seed), count, files);
        let id = append(&ledger, &judgment(seed, &[]), ruling.clone(), None);
        let read = Ruling { entries: ledger.entries(id).unwrap(), threads: threads(&ledger, id) };
        assert!(plain(read) == plain(ruling), "seed {seed}");
    }
    for kind in ["account", "drawer", "judgment", "leaf", "shelf", "text"] {
        for (_, blob) in repo.records(kind).iter().rev().take(3) {
            let stored = repo.git(&["cat-file", "blob", blob]);
            let mut value: Value = serde_json::from_str(&stored).unwrap();
            value.sort_all_objects();
            assert_eq!(value.to_string(), stored);
        }
    }
    repo.assert_sound();
}

#[test]
fn closed_threads_are_replaced_by_path_and_the_rest_are_not_rewritten() {
    let repo = TestRepo::seeded();
    let ledger = open(&repo);
    let random = &mut Rng::with_seed(1);
    let mut id = append(&ledger, &judgment(1, &[]), any_ruling(random, 4000, 400), None);
    let paths = BTreeSet::from(["src/7.rs".into(), "src/absent.rs".into()]);
    let all = ledger.closed(id, None).unwrap();
    let (near, far): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| it.path().is_none_or(|it| paths.contains(it)));
    assert_eq!(ledger.closed(id, Some(&paths)).unwrap(), near);

    let leaves = repo.records("leaf").len();
    let kept = near.into_iter().filter(|thread| thread.path().is_none()).collect_vec();
    let ruling =
        Ruling { entries: Vec::new(), threads: [ledger.live(id).unwrap(), kept.clone()].concat() };
    id = append(&ledger, &judgment(2, &[id]), ruling, Some((id, &paths)));
    assert_eq!(ledger.closed(id, None).unwrap(), [kept, far.clone()].concat());
    assert_eq!(repo.records("leaf").len(), leaves + 1);
    assert_eq!(ledger.locate(&far[0].id().to_string()[..10]).unwrap(), [(id, far[0].clone())]);
}

#[test]
fn a_thread_that_was_fixed_in_another_file_is_read_with_any_path() {
    let repo = TestRepo::seeded();
    let ledger = open(&repo);
    let mut ruling = any_ruling(&mut Rng::with_seed(1), 600, 100);
    let fixed =
        ruling.threads.iter_mut().find(|it| it.is_resolved() && it.path().is_some()).unwrap();
    let evidence = Evidence::VerdictFixed { code: None, line: 1, path: "caller.rs".into() };
    fixed.standing =
        Standing::Resolved(Box::new(Resolution { after: None, before: None, evidence }));
    let fixed = fixed.first;
    let id = append(&ledger, &judgment(1, &[]), ruling, None);
    let read = ledger.closed(id, Some(&BTreeSet::new())).unwrap();
    let placed = read.iter().filter(|thread| thread.path().is_some()).map(|thread| thread.first);
    assert_eq!(placed.collect_vec(), [fixed]);
}

#[test]
fn a_resolved_thread_is_found_by_its_id() {
    let repo = TestRepo::seeded();
    let ledger = open(&repo);
    let ruling = any_ruling(&mut Rng::with_seed(1), 300, 100);
    append(&ledger, &judgment(1, &[]), ruling.clone(), None);
    let mut found = 0;
    for (entry, thread) in ruling.entries.iter().zip(&ruling.threads) {
        let resolves = entry.detail.is_some() && entry.relation.kind().as_str() == "resolved";
        let expected = BTreeSet::from_iter(thread.path().filter(|_| resolves).cloned());
        assert_eq!(ledger.resolved_paths(&thread.id().short()).unwrap(), expected);
        found += expected.len();
    }
    assert!(found > 5, "{found}");
}

#[test]
fn a_memo_lasts_until_it_is_torn_or_the_index_is_built_again() {
    let repo = TestRepo::seeded();
    append(&open(&repo), &judgment(1, &[]), Ruling::default(), None);
    let recall = |key: &str| open(&repo).memo(key).get::<u32>();
    for value in [123_456, 789] {
        open(&repo).memo("key").set(&value);
        assert_eq!((recall("key"), recall("other")), (Some(value), None));
    }
    for file in repo.dir.join(".git/review/memos").read_dir().unwrap().map(Result::unwrap) {
        let bytes = std::fs::read(file.path()).unwrap();
        std::fs::write(file.path(), &bytes[..bytes.len() - 1]).unwrap();
    }
    assert_eq!(recall("key"), None);

    open(&repo).memo("key").set(&1);
    repo.forget_index();
    assert_eq!(recall("key"), None);
}

#[test]
fn a_history_has_the_notable_entries_newest_first() {
    let repo = TestRepo::seeded();
    let ledger = open(&repo);
    let mut thread =
        Thread { standing: Standing::Open, ..any_thread(&mut Rng::with_seed(1), 1, 1) };
    let mut basis = Vec::new();
    for depth in 1..=5 {
        let relation = Relation::Carried { prior: thread.seen };
        let detail = (depth % 2 == 1).then(Box::default);
        let entries = vec![Entry { thread: thread.id(), relation, evidence: Vec::new(), detail }];
        basis = vec![append(
            &ledger,
            &judgment(depth, &basis),
            Ruling { entries, threads: vec![thread] },
            None,
        )];
        thread = ledger.live(basis[0]).unwrap().remove(0);
    }
    let history = ledger.history(&[&thread]).unwrap().remove(0);
    assert_eq!(history.iter().map(|(judgment, _)| judgment.depth).collect_vec(), [5, 3, 1]);
}

#[test]
fn the_latest_judgments_of_a_change_do_not_depend_on_the_order_of_arrival() {
    let elsewhere = TestRepo::seeded();
    let first = append(&open(&elsewhere), &judgment(1, &[]), Ruling::default(), None);
    for order in [[1, 2], [2, 1]] {
        let repo = TestRepo::seeded();
        let ledger = open(&repo);
        for depth in order {
            let before = ledger.arrivals().unwrap();
            let basis = Vec::from_iter((depth == 2).then_some(first));
            let id = append(&ledger, &judgment(depth, &basis), Ruling::default(), None);
            assert_eq!(
                ledger.judgments(By::After(before)).unwrap().iter().map(|it| it.id).collect_vec(),
                [id]
            );
        }
        let latest = ledger.judgments(By::Change("main")).unwrap();
        assert_eq!(latest.iter().map(|it| it.depth).collect_vec(), [2]);
    }
}

#[test]
fn a_file_with_a_redacted_excerpt_is_stored_without_its_hash() {
    let repo = TestRepo::seeded();
    let ledger = open(&repo);
    let blob = Source::Blob(format!("{:040}", 7).parse().unwrap());
    let thread = |ordinal, redacted| Thread {
        text: Claim {
            excerpt: Some(Excerpt { redacted, ..Excerpt::default() }),
            ..Claim::default()
        }
        .into(),
        place: Some(Place { path: ".env".into(), source: blob, span: None }),
        ..any_thread(&mut Rng::with_seed(1), ordinal, 1)
    };
    let mut ruling =
        Ruling { entries: Vec::new(), threads: vec![thread(1, true), thread(2, false)] };
    // The second time the texts are unread, and the sources have been restored.
    for depth in [1, 2] {
        ruling.threads =
            threads(&ledger, append(&ledger, &judgment(depth, &[]), ruling.clone(), None));
        for place in ruling.threads.iter_mut().filter_map(|thread| thread.place.as_mut()) {
            assert_eq!(std::mem::replace(&mut place.source, blob), Source::Withheld);
        }
    }
}

#[test]
fn reading_creates_nothing_and_a_dropped_writer_writes_nothing() {
    let repo = TestRepo::seeded();
    let ledger = open(&repo);
    ledger.memo("key").set(&1);
    assert!(ledger.runs(None, None).unwrap().is_empty() && !repo.dir.join(".git/review").exists());
    let id =
        ledger.lock().unwrap().add_judgment(&judgment(1, &[]), Ruling::default(), None).unwrap();
    assert_eq!((ledger.judgment(id).unwrap(), repo.ledger_refs()), (None, String::new()));

    append(&ledger, &judgment(1, &[]), Ruling::default(), None);
    let index = || std::fs::read(repo.dir.join(".git/review/index-3.sqlite")).unwrap();
    let before = (index(), repo.ledger_refs());
    append(&open(&repo), &judgment(1, &[]), Ruling::default(), None);
    assert!((index(), repo.ledger_refs()) == before);
}

#[test]
fn the_schema_in_the_docs_is_the_one_of_the_types() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/schema/record.schema.json");
    let mut schema = git_review::ledger::schema();
    schema
        .as_object_mut()
        .into_iter()
        .flat_map(|it| it.values_mut())
        .for_each(serde_json::Value::sort_all_objects);
    schema.as_object_mut().into_iter().for_each(serde_json::Map::sort_keys);
    let schema = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == schema,
        "run this test with UPDATE_SCHEMAS=1"
    );
}

#[test]
fn a_run_from_the_future_does_not_stay_the_latest() {
    let (repo, _) = super::shop();
    let first = repo.sampled(super::retry());
    let ledger = open(&repo);
    let run = ledger.runs(None, None).unwrap().remove(0);
    let (id, started) = (RunId::of(["future"]), "2999-01-01T00:00:00Z".parse().unwrap());
    let mut writer = ledger.lock().unwrap();
    writer.add_run(&Run { id, started, ..run }).unwrap();
    writer.commit("From a clock that is ahead").unwrap();

    repo.commit("More", &[("more.py", "x = 1\n")]);
    let last = repo.sampled(serde_json::json!([]));
    assert_eq!(repo.json(&["reconcile"])["run"], last);
    let runs = repo.json(&["runs"]);
    let listed = runs.as_array().unwrap().iter().map(|it| it["run"].as_str().unwrap());
    assert_eq!(listed.collect_vec(), [last, id.to_string(), first]);
}
