//! The MCP server, driven by the SDK's own client over stdio.

use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Value, json};

use super::{add_model, calls, make_fifos};
use crate::support::{BINARY, TestRepo};

struct Client(RunningService<RoleClient, ()>);

impl Client {
    async fn start(repo: &TestRepo) -> Self {
        let mut command = tokio::process::Command::from(repo.command(BINARY));
        command.arg("mcp");
        Self(().serve(TokioChildProcess::new(command).unwrap()).await.unwrap())
    }

    async fn try_call(
        &self,
        tool: &'static str,
        arguments: Value,
    ) -> Result<CallToolResult, ServiceError> {
        let arguments = arguments.as_object().unwrap().clone();
        self.0.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments)).await
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Value {
        let result = self.try_call(tool, arguments).await.unwrap();
        assert_ne!(result.is_error, Some(true), "{result:?}");
        result.structured_content.unwrap()
    }

    /// The text of the error.
    async fn refused(&self, tool: &'static str, arguments: Value) -> String {
        let result = self.try_call(tool, arguments).await.unwrap();
        assert_eq!(result.is_error, Some(true), "{result:?}");
        format!("{:?}", result.content)
    }
}

fn finding(title: &str, severity: &str, path: &str) -> Value {
    json!({"title": title, "severity": severity, "path": path, "line": 1})
}

/// Two completed runs, each with an `F1`.
fn two_runs() -> (TestRepo, String, String) {
    let repo = TestRepo::seeded();
    repo.git(&["switch", "-qc", "pay"]);
    repo.commit("Add a", &[("a.py", "sleep(60)\n")]);
    let older = repo.sampled(json!([finding("Sleeps too long", "medium", "a.py")]));
    repo.commit("Add b", &[("b.py", "charge()\n")]);
    let newer = repo.sampled(json!([finding("Charges twice", "high", "b.py")]));
    (repo, older, newer)
}

fn dismissal(run: &str) -> Value {
    json!({"run": run, "finding": "F1", "decision": "false-positive", "reason": "It is meant"})
}

#[tokio::test]
async fn tools_have_output_schemas_and_those_called_read_only_write_nothing() {
    let (repo, ..) = two_runs();
    let client = Client::start(&repo).await;
    let (before, mut names, mut readers) = (repo.ledger_refs(), Vec::new(), Vec::new());
    for tool in client.0.list_all_tools().await.unwrap() {
        let name = &*tool.name.to_string().leak();
        assert_eq!(tool.output_schema.unwrap()["type"], "object", "{name}");
        if ["add", "decide", "cancel"].contains(&name) {
            assert!(tool.input_schema["required"].as_array().unwrap().contains(&json!("run")));
        }
        if tool.annotations.unwrap().read_only_hint.unwrap() {
            assert!(
                client.call(name, json!({})).await["notice"].as_str().unwrap().contains("data")
            );
            readers.push(name);
        }
        names.push(name);
    }
    assert_eq!(
        names.join(" "),
        "add cancel check decide findings reconcile reply review show status wait"
    );
    assert_eq!(readers, ["check", "findings", "show", "status"]);
    assert_eq!(repo.ledger_refs(), before);
}

#[tokio::test]
async fn writes_land_on_the_run_that_they_name_and_reads_default_to_the_latest() {
    let (repo, older, newer) = two_runs();
    let client = Client::start(&repo).await;
    assert_eq!(client.call("show", json!({})).await["run"], newer);
    assert_eq!(client.call("show", json!({"finding": "F1"})).await["title"], "Charges twice");
    assert_eq!(
        client.call("reconcile", json!({})).await["counts"],
        json!({"new": 1, "carried": 1})
    );

    let added = json!({"run": older, "title": "No timeout", "path": "a.py", "line": 1});
    let by_run = json!({"run": older});
    for (tool, arguments) in [
        ("decide", dismissal(&older)),
        ("add", added),
        ("findings", by_run.clone()),
        ("show", by_run.clone()),
        ("reconcile", by_run.clone()),
        ("wait", by_run),
    ] {
        let reply = client.call(tool, arguments).await;
        assert!(reply["next"].as_str().unwrap().contains(&format!("Keep using run id {older}")));
        assert!(!reply.to_string().contains(&newer), "{reply}");
    }
    assert_eq!(
        repo.states(),
        ["dismissed Sleeps too long", "open Charges twice", "open No timeout"]
    );
}

#[tokio::test]
async fn a_write_with_a_missing_or_wrong_id_changes_nothing() {
    let (repo, older, _) = two_runs();
    let client = Client::start(&repo).await;
    let before = repo.ledger_refs();
    for (tool, mut arguments) in [("decide", dismissal(&older)), ("add", json!({"title": "More"}))]
    {
        for wrong in [json!(""), json!("latest"), json!("0123456789abcdef"), Value::Null] {
            arguments["run"] = wrong;
            client.refused(tool, arguments.clone()).await;
        }
        arguments.as_object_mut().unwrap().remove("run");
        assert!(client.refused(tool, arguments).await.contains("`run`"));
    }
    for (key, value, says) in [("finding", "F2", "has no finding F2"), ("as", "person", "`as`")] {
        let mut arguments = dismissal(&older);
        arguments[key] = value.into();
        assert!(client.refused("decide", arguments).await.contains(says));
    }
    assert_eq!(repo.ledger_refs(), before);
}

#[tokio::test]
async fn an_agents_dismissal_of_a_blocker_waits_for_a_person() {
    let (repo, _, newer) = two_runs();
    let client = Client::start(&repo).await;
    assert_eq!(client.call("decide", dismissal(&newer)).await["needs_person"], true);
    assert_eq!(client.call("check", json!({})).await["verdict"], "blocked");
    assert_eq!(client.call("status", json!({})).await["needs_person"], 1);
    let address = format!("{newer}/F1");
    assert_eq!(repo.json(&["show", &address])["decisions"][0]["actor"]["role"], "agent");

    repo.json(&["decide", &address, "false-positive", "-m", "Agreed", "--as", "person"]);
    assert_eq!(client.call("check", json!({})).await["blockers"]["total"], 0);
}

#[tokio::test]
async fn a_row_says_enough_to_act_on_and_suppressed_findings_have_none() {
    let repo = TestRepo::seeded();
    let silenced = json!({"message": {"text": "Silenced"}, "suppressions": [{"kind": "inSource"}]});
    let log = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [silenced]}]});
    let linted = repo.import(&[], &log);
    repo.review(&["runs"]).says("clean, 1 suppressed");
    let run = repo.sampled(json!([{"title": "Races", "body": "Take the lock first."}]));
    let client = Client::start(&repo).await;
    let row = client.call("findings", json!({"run": run})).await["findings"]["rows"][0].take();
    assert_eq!([&row["reviewer"], &row["body"]], ["model", "Take the lock first."]);
    for (tool, asked, total) in [
        ("show", json!({"run": linted}), 0),
        ("findings", json!({"run": linted}), 0),
        ("findings", json!({"run": linted, "all": true}), 1),
    ] {
        assert_eq!(client.call(tool, asked).await["findings"]["total"], total);
    }
}

#[tokio::test]
async fn first_replies_are_small_and_pages_lose_nothing() {
    let repo = TestRepo::seeded();
    repo.git(&["switch", "-qc", "pay"]);
    repo.commit("Add a", &[("a.py", "charge()\n")]);
    let body = "é".repeat(3_500);
    let noisy = |n| json!({"title": format!("{n} {}", "long ".repeat(60)), "body": body, "severity": "high"});
    let run = repo.sampled((0..100).map(noisy).collect());
    let client = Client::start(&repo).await;
    for tool in ["status", "findings", "show", "reconcile", "check"] {
        let size = client.call(tool, json!({})).await.to_string().len();
        assert!(size < 2_300, "{tool}: {size}");
    }

    let (mut offset, mut ids) = (json!(0), std::collections::BTreeSet::new());
    while !offset.is_null() {
        let page = client.call("findings", json!({"offset": offset})).await["findings"].take();
        ids.extend(page["rows"].as_array().unwrap().iter().map(|row| row["finding"].to_string()));
        offset = page["next_offset"].clone();
    }
    assert_eq!(ids.len(), 100);
    let (mut offset, mut read) = (json!(0), String::new());
    while !offset.is_null() {
        let part =
            client.call("show", json!({"run": run, "finding": "F7", "offset": offset})).await;
        read += part["body"].as_str().unwrap();
        offset = part["next_offset"].clone();
    }
    assert_eq!(read, repo.json(&["show", &format!("{run}/F7")])["body"]);
    let beyond = client.call("findings", json!({"offset": u64::MAX})).await;
    assert_eq!(beyond["findings"]["rows"], json!([]));
}

#[tokio::test]
async fn s5_a_plain_fetch_and_a_deleted_index_need_no_restart() {
    let (repo, _, newer) = two_runs();
    let clone = repo.clone_as("clone", &[]);
    let client = Client::start(&clone).await;
    assert_eq!(client.call("findings", json!({})).await["findings"]["total"], 0);
    clone.git(&["fetch", "-q", "origin", "refs/reviews/*:refs/reviews/*"]);
    assert_eq!(client.call("findings", json!({})).await["findings"]["total"], 2);

    std::fs::remove_dir_all(clone.dir.join(".git/review")).unwrap();
    assert_eq!(client.call("show", json!({})).await["run"], newer);
    client.call("add", json!({"run": newer, "title": "No tests"})).await;
    assert_eq!(clone.states(), ["open Charges twice", "open No tests", "open Sleeps too long"]);
}

#[tokio::test]
async fn a_review_returns_at_once_and_can_be_waited_for_and_cancelled() {
    let repo = TestRepo::seeded();
    make_fifos(&repo, &["started", "never"]);
    add_model(&repo, "echo > \"$out/started\"; cat \"$out/never\"");
    repo.write("a.py", "draft\n");
    let client = Client::start(&repo).await;
    let run = client.call("review", json!({"scope": "dirty"})).await["runs"][0]["run"].take();
    repo.read("../started");
    let waited = client.call("wait", json!({"run": run, "timeout_seconds": 0})).await;
    assert_eq!(waited["runs"][0]["status"], "reviewing");

    let (waited, _) = tokio::join!(
        client.call("wait", json!({"run": run})),
        client.call("cancel", json!({"run": run}))
    );
    assert_eq!(
        (&waited["runs"][0]["status"], &waited["runs"][0]["reviewed"]),
        (&json!("cancelled"), &json!(false))
    );
}

#[tokio::test]
async fn the_server_catches_up_on_a_sandboxed_commit_but_not_on_a_checkout() {
    let repo = TestRepo::seeded();
    repo.git(&["switch", "-qc", "theirs"]);
    repo.commit("Theirs", &[("a.py", "a = 1\n")]);
    repo.git(&["switch", "-q", "--detach"]);
    add_model(&repo, r#"echo '{"findings": []}'"#);
    repo.review(&["init"]).success();
    let client = Client::start(&repo).await;
    client.call("wait", json!({})).await;
    assert_eq!(calls(&repo), 0);

    repo.write("a.py", "a = 2\n");
    repo.git(&["-c", "core.hooksPath=/dev/null", "commit", "-qam", "Mine"]);
    client.call("wait", json!({})).await;
    assert_eq!(client.call("check", json!({})).await["verdict"], "passed");
    client.call("wait", json!({})).await;
    assert_eq!((calls(&repo), repo.json(&["runs"]).as_array().unwrap().len()), (1, 1));
}
