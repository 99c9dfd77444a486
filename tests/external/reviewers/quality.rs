//! The mechanics of `benches/quality.py`, with a folder for the forge and the mock for the model.

use serde_json::json;

use super::mock::{Mock, Reply};
use super::{BUG, answer};
use crate::support::{BINARY, TestRepo, output};

#[test]
fn the_benchmark_scores_a_pull_request_once_and_names_one_that_it_cannot_fetch() {
    let repo = TestRepo::seeded();
    let fork = repo.git(&["rev-parse", "HEAD"]);
    let head = repo.commit("Pay", &[("pay.py", BUG)]);
    let forge = repo.at(repo.outside("forge"));
    repo.git(&["clone", "-q", "--bare", ".", forge.dir.join("acme/shop").to_str().unwrap()]);
    let ends = json!({"base": {"sha": fork}, "head": {"sha": head}});
    forge.write("repos/acme/shop/pulls/1", ends.to_string());
    let compared = json!({"merge_base_commit": {"sha": fork}});
    forge.write(&format!("repos/acme/shop/compare/{fork}...{head}"), compared.to_string());
    let comments =
        ["Double charge", "No refund", "No log", "No limit"].map(|it| json!({"comment": it}));
    let pull = |number| json!({"pr_title": "Take payments", "url": format!("https://forge.invalid/acme/shop/pull/{number}"), "comments": comments});
    let golden = json!([pull(1), pull(2)]).to_string();
    let revision = repo.commit("Benchmark", &[("offline/golden_comments/shop.json", &golden)]);

    let graded = json!({"matches": [{"issue": 1, "finding": 1}]});
    let mock = Mock::start(vec![
        Reply::Answer(answer(&["Charges twice", "Vague name"])),
        Reply::Answer(graded),
    ]);
    let [benchmark, forge] = [&repo, &forge].map(|it| format!("file://{}", it.dir.display()));
    let mut command = repo.command("python3");
    command.env("PYTHONPATH", env!("CARGO_MANIFEST_DIR")).args([
        "-B",
        "-m",
        "benches.quality",
        BINARY,
    ]);
    command.args([
        "--endpoint",
        &format!("{}/v1", mock.url),
        "--model",
        "m",
        "--revision",
        &revision,
    ]);
    command.args(["--benchmark", &benchmark, "--forge", &forge, "--api", &forge]);
    for _ in 0..2 {
        let scored = output(&mut command, "").exits(1).says("pull/2: not scored").json();
        let expected = json!({
            "scored": 1, "partial": 0, "failed": 1, "issues": 4, "findings": 2,
            "recall": 0.25, "precision": 0.5, "tokens": 120,
        });
        assert_eq!((scored, mock.requests().len()), (expected, 2));
    }
    let prompt = mock.requests()[0].body.to_string();
    assert!(prompt.contains("Take payments") && !prompt.contains("Double charge"));
}
