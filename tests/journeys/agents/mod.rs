//! Coding agents: their instructions, the MCP server, the stop hook and the fix loop.

mod fix;
mod instructions;
mod mcp;
mod stop;

use crate::support::TestRepo;

/// Sets up the sampled reviewer `model`, a shell script. Each call adds a line to `../calls`.
fn add_model(repo: &TestRepo, script: &str) {
    let outside = repo.outside("");
    let script = format!(
        "out='{}'\ncat > \"$out/request\"\necho >> \"$out/calls\"\n{script}",
        outside.display()
    );
    repo.write("../model.sh", script);
    repo.write("../calls", "");
    let path = repo.outside("model.sh");
    repo.review(&["reviewers", "add", "model", "--", "sh", path.to_str().unwrap()]).success();
    repo.write(".git/reviews.toml", repo.read(".git/reviews.toml") + "quiet-seconds = 0\n");
}

fn calls(repo: &TestRepo) -> usize {
    repo.read("../calls").len()
}

/// Where a script and a test meet: whichever comes first waits for the other.
fn make_fifos(repo: &TestRepo, names: &[&str]) {
    let paths = names.iter().map(|name| repo.outside(name));
    crate::support::output(repo.command("mkfifo").args(paths), "").success();
}
