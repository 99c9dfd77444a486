//! A repository on a forge, with a pull request from `feat` by `dev`, and the people around it.

use std::cell::Cell;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::gitea::{Gitea, USERS};
use crate::support::{BINARY, Output, TestRepo, output};

/// Reports each line that holds the word `$1`. It offers to replace the one with `edit` in it.
const REVIEWER: &str = r#"
[ -z "$GITHUB_TOKEN$GITLAB_TOKEN$GITEA_TOKEN" ] || exit 9
printf '{"findings": ['
grep -rn --include='*.py' "$1" . | {
    comma=
    while IFS=: read -r path line text; do
        case $text in *slight*) severity=low ;; *) severity=high ;; esac
        edits=
        case $text in *edit*) edits=", \"edits\": [{\"old\": \"$text\", \"new\": \"safe()\"}]" ;; esac
        printf '%s{"title": "Bad call %s", "rule": "%s", "severity": "%s", "path": "%s", "line": %s%s}' \
            "$comma" "$text" "$1" $severity "$path" "$line" "$edits"
        comma=,
    done
}
echo '], "usage": {"cost_usd": 0.25}}'
"#;

pub fn tools() -> PathBuf {
    Path::new(&std::env::var("TOOLS").unwrap()).join("pulls")
}

enum Server {
    Mock(Child),
    Real(Gitea),
}

pub struct Forge {
    pub kind: &'static str,
    server: Server,
    site: String,
    pub dev: TestRepo,
    clones: Cell<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Said {
    pub id: u64,
    pub user: String,
    pub body: String,
    pub place: Option<(String, u64)>,
    pub is_resolved: bool,
}

impl Forge {
    /// `settings` go above those of the linter `lint`, which reports `unsafe`.
    pub fn start(kind: &'static str, settings: &str, pay: &str) -> Self {
        let dev = TestRepo::empty();
        let settings = format!(
            "{settings}\n[reviewers.lint]\ncommand = ['sh', 'tools/lint.sh', 'unsafe']\nexhaustive = true\n"
        );
        dev.commit(
            "Start",
            &[
                (".reviews.toml", &settings),
                ("tools/lint.sh", REVIEWER),
                ("old.py", "unsafe(old)\n"),
            ],
        );
        let (server, port) = if kind == "gitea" {
            let gitea = Gitea::start();
            let port = gitea.port;
            (Server::Real(gitea), port)
        } else {
            start_mock(kind, &dev)
        };
        let forge = Self {
            kind,
            server,
            site: format!("http://127.0.0.1:{port}"),
            dev,
            clones: Cell::new(0),
        };
        if forge.is_real() {
            forge.call(
                "lead",
                "POST",
                "/api/v1/user/repos",
                json!({"name": "shop", "default_branch": "main", "auto_init": true}),
            );
            for user in ["dev", "ci-bot"] {
                forge.api(
                    "lead",
                    "PUT",
                    &format!("collaborators/{user}"),
                    json!({"permission": "write"}),
                );
            }
            forge.dev.git(&["remote", "add", "origin", &forge.url("dev")]);
            forge.dev.git(&["push", "-q", "-u", "--force", "origin", "main"]);
        } else {
            let bare =
                format!("url.file://{}.insteadOf", forge.dev.outside("origin.git").display());
            forge.dev.git(&["config", "--global", &bare, &forge.url("dev")]);
            forge.dev.git(&["remote", "set-url", "origin", &forge.url("dev")]);
        }
        forge.dev.git(&["checkout", "-q", "-b", "feat"]);
        forge.push(pay);
        if forge.is_real() {
            forge.api(
                "dev",
                "POST",
                "pulls",
                json!({"head": "feat", "base": "main", "title": "Pay"}),
            );
        }
        forge
    }

    pub fn is_real(&self) -> bool {
        matches!(self.server, Server::Real(_))
    }

    fn token(&self, user: &str) -> String {
        match &self.server {
            Server::Real(gitea) => {
                gitea.tokens[USERS.iter().position(|it| *it == user).unwrap()].clone()
            }
            Server::Mock(_) => user.into(),
        }
    }

    fn url(&self, user: &str) -> String {
        let login =
            if self.is_real() { format!("//{user}:{}@", self.token(user)) } else { "//".into() };
        format!("{}/lead/shop.git", self.site.replace("//", &login))
    }

    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.site));
        let request = request
            .header("authorization", format!("token {}", self.token(user)))
            .header("content-type", "application/json");
        let mut reply = match method {
            "GET" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body.to_string()).unwrap()),
        }
        .unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        assert!(reply.status().is_success(), "{method} {path}: {} {text}", reply.status());
        serde_json::from_str(&text).unwrap_or_default()
    }

    pub fn api(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        self.call(user, method, &format!("/api/v1/repos/lead/shop/{path}"), body)
    }

    pub fn control(&self, what: &str, body: Value) -> Value {
        self.call("test", "POST", &format!("/control/{what}"), body)
    }

    /// Commits this text of `pay.py`, and pushes.
    pub fn push(&self, pay: &str) {
        self.dev.commit("Pay", &[("pay.py", pay)]);
        self.dev.git(&["push", "-q", "--force", "origin", "feat"]);
    }

    /// The same as one commit, on a `main` that has moved on.
    pub fn force_push(&self, pay: &str) {
        self.dev.git(&["checkout", "-q", "main"]);
        self.dev.commit("Elsewhere", &[("notes.txt", pay)]);
        self.dev.git(&["push", "-q", "origin", "main"]);
        self.dev.git(&["checkout", "-q", "-B", "feat"]);
        self.push(pay);
    }

    pub fn say(&self, user: &str, body: &str) {
        match self.is_real() {
            true => self.api(user, "POST", "issues/1/comments", json!({"body": body})),
            false => self.control("say", json!({"user": user, "body": body})),
        };
    }

    pub fn on_line(&self, user: &str, line: u64, body: &str) {
        let comments = json!([{"path": "pay.py", "new_position": line, "body": body}]);
        match self.is_real() {
            true => self.api(
                user,
                "POST",
                "pulls/1/reviews",
                json!({"event": "COMMENT", "comments": comments}),
            ),
            false => self.control(
                "line",
                json!({"user": user, "body": body, "path": "pay.py", "line": line}),
            ),
        };
    }

    pub fn reply(&self, user: &str, to: &Said, body: &str) {
        match self.is_real() {
            true => self.on_line(user, to.place.as_ref().unwrap().1, body),
            false => drop(self.control("reply", json!({"user": user, "body": body, "to": to.id}))),
        }
    }

    /// `state` is APPROVED or COMMENT.
    pub fn review(&self, user: &str, state: &str, body: &str) {
        match self.is_real() {
            true => {
                self.api(user, "POST", "pulls/1/reviews", json!({"event": state, "body": body}))
            }
            false => self.control("review", json!({"user": user, "state": state, "body": body})),
        };
    }

    /// Every comment, oldest first.
    pub fn comments(&self) -> Vec<Said> {
        let items = |list: Value| list.as_array().unwrap().clone();
        let get = |path: &str| items(self.api("lead", "GET", path, Value::Null));
        let mut all = Vec::new();
        if self.is_real() {
            let pages = (1..).map(|page| get(&format!("pulls/1/reviews?page={page}")));
            let reviews = pages.take_while(|page| !page.is_empty()).flatten();
            all.extend(
                reviews.flat_map(|it| get(&format!("pulls/1/reviews/{}/comments", it["id"]))),
            );
            all.extend(get("issues/1/comments"));
        } else {
            let state = self.control("state", Value::Null);
            assert_eq!(state["breaches"], json!([]));
            all = items(state["comments"].clone());
        }
        let said = |it: &Value| Said {
            id: it["id"].as_u64().unwrap(),
            user: it["user"].as_str().or(it["user"]["login"].as_str()).unwrap().into(),
            body: it["body"].as_str().unwrap().into(),
            place: it["path"]
                .as_str()
                .map(String::from)
                .zip(it["line"].as_u64().or(it["position"].as_u64())),
            is_resolved: it["resolvedBy"].is_string(),
        };
        let mut all: Vec<_> = all.iter().map(said).collect();
        all.sort_by_key(|it| it.id);
        all
    }

    pub fn with(&self, text: &str) -> Vec<Said> {
        self.comments().into_iter().filter(|it| it.body.contains(text)).collect()
    }

    pub fn findings(&self) -> Vec<Said> {
        self.with("\"is\":\"finding\"")
    }

    #[track_caller]
    pub fn finding(&self, text: &str) -> Said {
        let mut found = self.findings();
        found.retain(|it| it.body.contains(text));
        assert_eq!(found.len(), 1, "{text}: {:#?}", self.comments());
        found.remove(0)
    }

    #[track_caller]
    pub fn summary(&self) -> String {
        let mut found = self.with("\"is\":\"summary\"");
        assert_eq!(found.len(), 1, "{found:#?}");
        found.remove(0).body
    }

    /// Whether our comment on a defect shows as settled.
    pub fn is_closed(&self, text: &str) -> bool {
        let finding = self.finding(text);
        finding.is_resolved || finding.body.contains("\"is_closed\":true")
    }

    /// The requests that a mock has had since this was last called.
    pub fn requests(&self) -> Vec<String> {
        let requests = self.control("state", Value::Null)["requests"].take();
        self.control("set", json!({"requests": []}));
        serde_json::from_value(requests).unwrap()
    }

    pub fn clone_of(&self, user: &str, options: &[&str]) -> TestRepo {
        let clone = self
            .dev
            .at(self.dev.outside(&format!("clone-{}", self.clones.replace(self.clones.get() + 1))));
        self.dev.git(
            &[&["clone", "-q"], options, &[&self.url(user), clone.dir.to_str().unwrap()]].concat(),
        );
        clone
    }

    pub fn command(&self, user: &str, repo: &TestRepo, arguments: &[&str]) -> Command {
        let mut command = repo.command(BINARY);
        command
            .env(format!("{}_TOKEN", self.kind.to_uppercase()), self.token(user))
            .args(arguments);
        command
    }

    pub fn run(&self, user: &str, repo: &TestRepo, arguments: &[&str]) -> Output {
        output(&mut self.command(user, repo, arguments), "")
    }

    /// A job in a fresh, shallow checkout of `main`, as a comment would start it.
    pub fn job(&self, options: &[&str]) -> Command {
        let usual = ["ci", "--trust-base", "--json", "--pull", "1", "--forge", self.kind];
        self.command(
            "ci-bot",
            &self.clone_of("ci-bot", &["--depth=1"]),
            &[&usual, options].concat(),
        )
    }

    /// A job that comments, and meets no trouble.
    #[track_caller]
    pub fn ci(&self, code: i32) -> Value {
        let report = output(&mut self.job(&["--comment"]), "").exits(code).json();
        assert_eq!(report["posted"]["failures"], json!([]), "{report}");
        report
    }

    /// The same, when there is nothing new.
    #[track_caller]
    pub fn idle_ci(&self, code: i32) {
        let before = self.comments();
        let report = self.ci(code);
        assert_eq!(
            (&report["posted"]["writes"], &report["heard"]["decisions"]),
            (&json!(0), &json!([]))
        );
        assert_eq!((&report["heard"]["findings"], self.comments()), (&json!(0), before));
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        if let Server::Mock(server) = &mut self.server {
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}

fn start_mock(kind: &str, dev: &TestRepo) -> (Server, u16) {
    let mut node = dev.command("node");
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/external/pulls/mock/main.cjs"));
    node.arg(kind).arg(dev.with_origin().dir).env("NODE_PATH", tools().join("node_modules"));
    let mut server = node.stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (Server::Mock(server), port.parse().unwrap())
}
