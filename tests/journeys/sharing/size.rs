//! What a run costs to keep. benches/stress/size.py measures the same over more runs.

use serde_json::{Value, json};

use super::output;
use crate::support::TestRepo;

/// The bytes that the ledger's objects take after `git gc`, with their entries in the pack's index.
fn packed(repo: &TestRepo) -> u64 {
    repo.git(&["gc", "-q"]);
    let objects =
        repo.git(&["rev-list", "--objects", "--no-object-names", "--glob=refs/reviews/*"]);
    let mut sizes = repo.command("git");
    let sizes = output(sizes.args(["cat-file", "--batch-check=%(objectsize:disk)"]), &objects);
    sizes.stdout.lines().map(|size| size.parse::<u64>().unwrap() + 32).sum()
}

fn words(random: &mut fastrand::Rng, count: usize) -> String {
    let vocabulary: Vec<_> = include_str!("../../../LICENSE-APACHE").split_whitespace().collect();
    itertools::join((0..count).map(|_| random.choice(&vocabulary).unwrap()), " ")
}

#[test]
fn a_models_run_of_eight_findings_takes_at_most_6_kb() {
    let repo = TestRepo::seeded();
    let random = &mut fastrand::Rng::with_seed(1);
    for n in 0..4 {
        let path = format!("src/module{n}.py");
        let code: String = (0..80)
            .map(|line| format!("    value_{line} = call({:?})\n", words(random, 3)))
            .collect();
        repo.commit("Work", &[(&path, &code)]);
        let finding = |k| json!({"title": words(random, 8), "body": words(random, 60), "path": path, "line": 5 + 9 * k});
        repo.sampled((0..8).map(finding).collect());
    }
    let each = packed(&repo) / 4;
    assert!(each <= 6000, "{each}");
}

#[test]
fn a_linters_further_run_of_10_000_findings_takes_at_most_12_kb() {
    let repo = TestRepo::seeded();
    let source = |file: usize, lines: std::ops::Range<usize>| -> String {
        lines.map(|line| format!("import module_{file}_{line}\n")).collect()
    };
    let report = |first_line: &dyn Fn(usize) -> usize| -> Value {
        let of_file = |file| {
            (first_line(file)..20).zip(1..).map(move |(name, line)| {
            let title = format!("`module_{file}_{name}` imported but unused");
            json!({"title": title, "rule": "F401", "path": format!("src/f{file:03}.py"), "line": line})
        })
        };
        (0..500).flat_map(of_file).collect()
    };
    (0..500).for_each(|file| repo.write(&format!("src/f{file:03}.py"), source(file, 0..20)));
    repo.commit("Import", &[]);
    repo.linted(report(&|_| 0));
    let before = packed(&repo);
    (0..500)
        .step_by(50)
        .for_each(|file| repo.write(&format!("src/f{file:03}.py"), source(file, 1..20)));
    repo.commit("Tidy", &[]);
    let run = repo.linted(report(&|file| usize::from(file % 50 == 0)));
    let added = packed(&repo) - before;
    // It is usually under 10 kB, but varies with the random ids of the runs.
    assert!(added <= 12_000, "{added}");
    let relations = itertools::Itertools::counts(repo.relations(&run).into_iter());
    assert_eq!((relations["continuing"], relations["resolved"]), (9990, 10));
}
