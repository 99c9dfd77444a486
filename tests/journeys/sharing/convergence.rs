//! Random histories of writes and exchanges. In whatever order records arrive, the state is one.

use serde_json::{Value, json};

use super::{REVIEWS, Sharing, finding, shop};
use crate::support::TestRepo;

const TITLES: [&str; 4] =
    ["No docstring", "Magic retry count", "Retry can charge twice", "Result is always true"];
const DECISIONS: [&str; 5] = ["confirmed", "false-positive", "deferred", "fixed", "reopened"];

fn step(clone: &TestRepo, random: &mut fastrand::Rng) {
    match random.u8(0..8) {
        0..=2 => {
            let lines = (1..).zip(TITLES).filter(|_| random.bool());
            let findings: Vec<_> =
                lines.map(|(line, title)| finding(title, "pay.py", line)).collect();
            clone.report_as(["a", "b"][random.usize(0..2)], json!(findings));
        }
        3 | 4 => {
            let threads = clone.json(&["findings", "--all"]);
            if let Some(thread) = random.choice(threads.as_array().unwrap()) {
                let address = ["run", "finding"].map(|key| thread[key].as_str().unwrap()).join("/");
                let decision = random.choice(DECISIONS).unwrap();
                clone.json(&["decide", &address, decision, "-m", "so", "--as", "person"]);
            }
        }
        5 => drop(clone.sync()),
        6 => drop(clone.git(&["fetch", "-q", "--prune", "origin", REVIEWS])),
        _ => drop(clone.try_git(&["push", "-q", "origin", "refs/reviews/*"])),
    }
}

fn state(clone: &TestRepo) -> (Vec<String>, Value) {
    (clone.run_ids(), clone.json(&["findings", "--all"]))
}

#[test]
fn every_order_gives_the_same_state() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (_, origin) = shop();
        let mut clones = ["x", "y", "z"].map(|name| origin.clone_as(name, &[]));
        for _ in 0..24 {
            step(&clones[random.usize(0..3)], &mut random);
        }
        let written: std::collections::BTreeSet<_> =
            clones.iter().flat_map(Sharing::run_ids).collect();

        // Two onlookers read the same records in opposite orders, and never sync.
        let onlookers = ["forward", "backward"].map(|name| {
            let onlooker = origin.clone_as(name, &[]);
            for clone in &clones {
                let from = clone.dir.to_str().unwrap();
                onlooker.git(&["fetch", "-q", from, REVIEWS]);
                onlooker.json(&["findings"]);
            }
            clones.reverse();
            state(&onlooker)
        });
        assert_eq!(onlookers[0], onlookers[1], "seed {seed}");

        for _ in 0..3 {
            random.shuffle(&mut clones);
            clones.iter().for_each(|clone| drop(clone.sync()));
        }
        let heads = origin.heads();
        let fresh = origin.clone_as("fresh", &[]);
        fresh.sync();
        let expected = state(&fresh);
        assert_eq!(expected.0, Vec::from_iter(written), "seed {seed}");
        for clone in &clones {
            clone.sync();
            assert_eq!(state(clone), expected, "seed {seed}");
        }
        assert_eq!((heads.len(), origin.heads()), (1, heads), "seed {seed}");
    }
}
