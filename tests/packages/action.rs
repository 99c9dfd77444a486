//! The steps of action.yml, run as a runner would, with a release on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::*;
use crate::support::Output;

const REPOSITORY: &str = "somebody/git-review";

/// Serves a copy of the archive and its checksum at the address that GitHub would give them.
struct Release {
    server: Child,
    site: String,
    folder: PathBuf,
}

impl Release {
    fn serve(repo: &TestRepo) -> Self {
        let folder = repo.outside(&format!("site/{REPOSITORY}/releases/download/v{VERSION}"));
        std::fs::create_dir_all(&folder).unwrap();
        for file in [package(".tar.gz"), package(".sha256")] {
            std::fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap();
        }
        let mut python = repo.command(tool("installers/bin/python"));
        python.args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory"]);
        python.arg(repo.outside("site")).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = python.spawn().unwrap();
        let greeting = BufReader::new(server.stdout.as_mut().unwrap()).lines().next();
        let greeting = greeting.unwrap().unwrap();
        let site = greeting.split(['(', ')']).nth(1).unwrap().trim_end_matches('/').into();
        Self { server, site, folder }
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// A job's shallow checkout of a branch that has this text in a new file.
fn job_with(text: &str) -> TestRepo {
    let developer = TestRepo::seeded();
    let origin = developer.with_origin();
    developer.git(&["switch", "-qc", "feat"]);
    developer.commit("Add", &[("a.txt", text)]);
    developer.git(&["push", "-q", "origin", "feat"]);
    origin.clone_as("job", &["--depth=1", "--branch", "feat"])
}

/// The output of the first step that fails, or else of the last.
fn run_action(job: &TestRepo, release: &Release, inputs: &[(&str, &str)]) -> Output {
    let mut python = job.command(tool("pre-commit/bin/python"));
    python.args(["-c", "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.stdin)))"]);
    let action =
        output(&mut python, &std::fs::read_to_string(project("action.yml")).unwrap()).json();
    let evaluate = |value: &Value| match value.as_str().unwrap().trim_matches(['$', '{', '}', ' '])
    {
        "github.action_repository" => REPOSITORY.to_owned(),
        expression => {
            let name = expression.strip_prefix("inputs.").unwrap();
            let default = action["inputs"][name]["default"].as_str().unwrap();
            inputs.iter().find(|it| it.0 == name).map_or(default, |it| it.1).to_owned()
        }
    };
    let added_to_path = job.outside("path");
    std::fs::write(&added_to_path, "").unwrap();
    let mut last = None;
    for step in action["runs"]["steps"].as_array().unwrap() {
        let programs = std::fs::read_to_string(&added_to_path).unwrap();
        let mut bash = user(job, programs.lines().next().unwrap_or("/bin").as_ref(), "bash");
        bash.args([
            "--noprofile",
            "--norc",
            "-eo",
            "pipefail",
            "-c",
            step["run"].as_str().unwrap(),
        ]);
        bash.env("GITHUB_ACTION_PATH", project("")).env("GITHUB_SERVER_URL", &release.site);
        bash.env("GITHUB_PATH", &added_to_path).env("RUNNER_TEMP", job.outside("temp dir"));
        bash.envs(step["env"].as_object().unwrap().iter().map(|(name, it)| (name, evaluate(it))));
        if last.insert(output(&mut bash, "")).code != 0 {
            break;
        }
    }
    last.unwrap()
}

const WITHOUT_A_FORGE: [(&str, &str); 2] = [("args", "--base main\n--trust-base"), ("token", "")];

#[test]
fn it_installs_its_own_release_and_gates() {
    for (text, code, words) in [(CONFLICT, 1, "a.txt:1"), ("a\n", 0, "assed")] {
        let job = job_with(text);
        run_action(&job, &Release::serve(&job), &WITHOUT_A_FORGE).exits(code).says(words);
        assert!(job.git(&["ls-remote", "origin"]).contains("refs/reviews/"));
    }
}

#[test]
fn it_installs_nothing_that_is_missing_damaged_or_not_the_pinned_file() {
    let job = job_with("a\n");
    let release = Release::serve(&job);
    run_action(&job, &release, &[("version", "9.9.9")]).exits(2).says("is 9.9.9 released?");
    run_action(&job, &release, &[("sha256", &"0".repeat(64))]).exits(2).says("checksum");
    std::fs::write(release.folder.join(package(".tar.gz").file_name().unwrap()), "cut").unwrap();
    run_action(&job, &release, &[]).exits(2).says("checksum");
    assert!(!job.outside("temp dir").exists());
}

#[test]
fn it_takes_a_pinned_file_from_a_mirror() {
    let job = job_with("a\n");
    let release = Release::serve(&job);
    std::fs::rename(&release.folder, job.outside("site/mirror")).unwrap();
    let checksum = std::fs::read_to_string(package(".sha256")).unwrap().to_uppercase();
    let mirror = format!("{}/mirror/", release.site);
    let inputs = [("downloads", &mirror[..]), ("sha256", &checksum[..64])];
    run_action(&job, &release, &[inputs, WITHOUT_A_FORGE].concat()).success();
}

#[test]
fn the_projects_own_workflows_pass_their_linters() {
    let repo = TestRepo::empty();
    let workflows = ["test", "release"].map(|it| project(&format!(".github/workflows/{it}.yml")));
    output(repo.command("actionlint").args(workflows), "").success();
    let mut schema = repo.command("check-jsonschema");
    schema.args(["--builtin-schema", "vendor.github-actions"]).arg(project("action.yml"));
    output(&mut schema, "").success();
}
