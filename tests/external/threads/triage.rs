use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::json;

use crate::support::{TestRepo, output};

/// An 80-column tmux session. Its control client tells of all output, so nothing here polls.
struct Terminal {
    repo: TestRepo,
    client: Child,
    events: Lines<BufReader<ChildStdout>>,
}

impl Terminal {
    fn start(repo: &TestRepo, command: &str) -> Self {
        let mut tmux = repo.command("timeout");
        tmux.args(["120", "tmux", "-u", "-S"]).arg(repo.outside("tmux.socket"));
        tmux.args(["-C", "new-session", "-x", "80", "-y", "24", command]);
        let mut client = tmux.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut events = BufReader::new(client.stdout.take().unwrap()).lines();
        events.next();
        Self { repo: repo.clone(), client, events }
    }

    fn press(&mut self, keys: &str) {
        writeln!(self.client.stdin.as_ref().unwrap(), "send-keys {keys}").unwrap();
    }

    #[track_caller]
    fn screen_with(&mut self, text: &str) -> String {
        loop {
            let mut capture = self.repo.command("tmux");
            capture.arg("-S").arg(self.repo.outside("tmux.socket")).args(["capture-pane", "-p"]);
            let screen = output(&mut capture, "").stdout;
            if screen.contains(text) {
                return screen;
            }
            assert!(self.events.next().is_some(), "no {text:?} on:\n{screen}");
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.client.stdin.take().map(|mut stdin| writeln!(stdin, "kill-server"));
        let _ = self.client.wait();
    }
}

#[test]
fn triage_writes_to_the_run_on_screen_links_and_opens_the_editor() {
    let repo = TestRepo::from_script("shop.sh");
    let retry = json!({"title": "Retry can charge twice", "severity": "high", "path": "src/pay.py", "line": 6});
    let token = json!({"title": "Token is logged", "path": "src/pay.py", "line": 11});
    let shown = repo.sampled(json!([retry, token]));
    let editor = "GIT_EDITOR='echo >../edited' git review triage; cat";
    let mut terminal = Terminal::start(&repo, editor);
    let screen = terminal.screen_with("q quit");
    assert!(
        screen.contains("6 >") && screen.contains("Evidence") && screen.contains(&shown[..8]),
        "{screen}"
    );

    let newer =
        repo.sampled(json!([{"title": "Credentials reach the journal", "severity": "low"}, retry]));
    terminal.press("f 'It is idempotent' Enter");
    terminal.screen_with("Credentials reach");
    let decision = repo.json(&["show", &format!("{newer}/F2")])["decisions"][0].clone();
    assert_eq!(decision["finding"], json!({"run": shown, "finding": "F1"}));
    assert_eq!(
        (&decision["reason"], &decision["actor"]["role"]),
        (&json!("It is idempotent"), &json!("person"))
    );

    terminal.press("e");
    terminal.screen_with("q quit");
    terminal.press("l");
    terminal.screen_with("Choose the finding");
    assert!(repo.read("../edited").starts_with("+11 "));
    terminal.press("j Enter Enter");
    terminal.screen_with("1 thread ");
    terminal.press("q");
    terminal.screen_with("F1 false-positive");
    assert_eq!(
        repo.states(),
        ["dismissed Retry can charge twice", "open Credentials reach the journal"]
    );
}

fn with_three_findings() -> TestRepo {
    let repo = TestRepo::from_script("shop.sh");
    let at = |title, line| json!({"title": title, "path": "src/pay.py", "line": line});
    repo.sampled(json!([
        at("Amount is unchecked", 4),
        at("Retry charges twice", 6),
        at("Token is unchecked", 11)
    ]));
    repo
}

#[test]
fn triage_searches_marks_several_rows_and_explains_its_keys() {
    let repo = with_three_findings();
    let mut terminal = Terminal::start(&repo, "git review triage; cat");
    terminal.screen_with("? all keys");
    terminal.press("?");
    terminal.screen_with("Mark every row");
    terminal.press("q / UNCHECKED Enter");
    assert!(!terminal.screen_with("2 of 3 threads").contains("Retry charges"));
    terminal.press("* Space");
    terminal.screen_with("1 marked");
    terminal.press("* d Later Enter");
    terminal.screen_with("0 of 1 thread");
    assert_eq!(
        repo.states(),
        ["deferred Amount is unchecked", "deferred Token is unchecked", "open Retry charges twice"]
    );
}

#[test]
fn decide_shows_a_threads_finding_and_asks_while_a_watched_status_follows() {
    let repo = with_three_findings();
    let thread = repo.json(&["findings"])[0].clone();
    let decide =
        format!("git review decide {} deferred -m Later", thread["thread"].as_str().unwrap());
    let mut terminal =
        Terminal::start(&repo, &format!("{decide}; {decide}; git review status --watch"));
    let question = format!("Record {}/F1 as deferred?", &thread["run"].as_str().unwrap()[..8]);
    assert!(terminal.screen_with(&question).contains("Amount is unchecked"));
    terminal.press("Enter");
    terminal.screen_with("nothing was decided");
    assert_eq!(repo.json(&[])["open"], 3);
    terminal.press("y Enter");
    terminal.screen_with("2 open");
    repo.json(&[
        "decide",
        thread["run"].as_str().unwrap(),
        "--state",
        "open",
        "deferred",
        "-m",
        "Later",
    ]);
    assert!(!terminal.screen_with("nothing open").contains("2 open"));
}
