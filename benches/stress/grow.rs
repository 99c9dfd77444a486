//! `grow FOLDER RUNS` makes a repository with a long ledger, for benchmarks.
//!
//! Each commit rewrites one of 100 files and has a run by the sampled reviewer `model`. That finds
//! two new defects and resolves the two oldest, so 20 threads are open at any time. Every tenth
//! commit is on a branch that is never merged, and every fifth run gets a decision.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use git_review::ledger::{Ledger, Writer};
use git_review::model::*;
use git_review::reconcile::ALGORITHM;
use git_review::repo::{Repo, output_of};
use jiff::Timestamp;

const FILES: usize = 100;
const OPEN_THREADS: usize = 20;
const RUNS_PER_APPEND: usize = 10_000;
const FIRST_DATE: i64 = 1_600_000_000;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, runs] = &arguments[..] else { anyhow::bail!("usage: grow FOLDER RUNS") };
    output_of(Command::new("git").args(["init", "-q", "-b", "main", folder]))?;
    let repo = Arc::new(Repo::discover(Path::new(folder))?);
    let commits = make_commits(&repo, runs.parse()?)?;
    let ledger = Ledger::open(repo.clone())?;
    let mut main = None;
    for (chunk, commits) in commits.chunks(RUNS_PER_APPEND).enumerate() {
        let mut writer = ledger.lock()?;
        for (n, &commit) in (chunk * RUNS_PER_APPEND..).zip(commits) {
            let step = Step { n, head: repo.snapshot(commit)?, before: main };
            let judgment = step.record(&repo, &ledger, &mut writer)?;
            if branch(n) == "main" {
                main = Some((judgment, step.head));
            }
        }
        writer.commit("")?;
    }
    Ok(())
}

fn branch(n: usize) -> String {
    if n % 10 == 5 { format!("topic-{n}") } else { "main".into() }
}

fn date(n: usize) -> i64 {
    FIRST_DATE + 60 * n as i64
}

/// A file is renamed after ten rewrites.
fn path(n: usize) -> String {
    format!("src/part{}/file{}_{}.py", n % 10, n % FILES, n / (10 * FILES))
}

fn line(n: usize, number: u32) -> String {
    format!("    total_{number} = charge(order_{n}, retries={number})")
}

fn make_commits(repo: &Repo, count: usize) -> Result<Vec<CommitId>> {
    let mut stream = String::new();
    for n in 0..count {
        let code: String = (1..=20).map(|number| line(n, number) + "\n").collect();
        // Only the latest branches are still there.
        let name =
            if count - n > 1000 && branch(n) != "main" { "deleted".into() } else { branch(n) };
        writeln!(stream, "commit refs/heads/{name}\nmark :{}", n + 1)?;
        writeln!(stream, "committer Bench <b@example.invalid> {} +0000\ndata 4\nEdit", date(n))?;
        if name != "main" {
            writeln!(stream, "from :{n}")?;
        }
        if let Some(earlier) = n.checked_sub(FILES) {
            writeln!(stream, "D {}", path(earlier))?;
        }
        writeln!(
            stream,
            "M 100644 inline {}\ndata {}\n{code}\nget-mark :{}",
            path(n),
            code.len(),
            n + 1
        )?;
    }
    let mut import = repo.git();
    import.args(["fast-import", "--quiet", "--force"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut import = import.spawn()?;
    let mut stdin = import.stdin.take().context("no stdin")?;
    std::thread::spawn(move || stdin.write_all(stream.as_bytes()));
    let done = import.wait_with_output()?;
    ensure!(done.status.success(), "git fast-import failed");
    repo.git_output(["update-ref", "-d", "refs/heads/deleted"])?;
    repo.git_output(["reset", "-q", "--hard"])?;
    String::from_utf8(done.stdout)?.lines().map(|id| Ok(id.parse()?)).collect()
}

struct Step {
    n: usize,
    head: Snapshot,
    /// The latest judgment on `main`, and its snapshot.
    before: Option<(RecordId, Snapshot)>,
}

impl Step {
    fn record(&self, repo: &Repo, ledger: &Ledger, writer: &mut Writer) -> Result<RecordId> {
        let run = self.run()?;
        let basis = self.before.map(|(judgment, _)| judgment);
        let mut threads = basis.map(|it| ledger.live(it)).transpose()?.unwrap_or_default();
        threads.sort_by_key(|thread| thread.setup);
        let resolved = if threads.len() < OPEN_THREADS { 0 } else { 2 };
        let mut entries: Vec<_> =
            threads.iter_mut().enumerate().map(|(age, it)| carry(it, age < resolved)).collect();
        for ordinal in [1, 2] {
            let thread = self.thread(
                repo,
                FindingRef { finding: FindingId::Reported(ordinal), run: run.id },
                7 * ordinal,
            )?;
            let relation = Relation::New { current: thread.first };
            entries.push(notable(&thread, relation, Evidence::NoPartner));
            if ordinal == 1 && self.n.is_multiple_of(5) {
                writer.add_decision(&decision(&thread, run.started))?;
            }
            threads.push(thread);
        }
        let judgment = Judgment {
            algorithm: ALGORITHM,
            basis: Vec::from_iter(basis),
            cause: Cause::Run(run.id),
            recheck: None,
            depth: self.n as u64,
            passed_over: Vec::new(),
            follows: Vec::new(),
            lineage: Lineage {
                change: run.scope.change.clone(),
                commit_patch: run.keys.changes.first().copied(),
                commit_time: date(self.n),
                ..Lineage::default()
            },
            reviewer: run.reviewer.clone(),
            snapshot: self.head,
        };
        let no_paths = BTreeSet::new();
        let id = writer.add_judgment(
            &judgment,
            Ruling { entries, threads },
            basis.map(|it| (it, &no_paths)),
        )?;
        writer.add_run(&run)?;
        writer.checkpoint(&format!("Record run {} by model", run.id.short()))?;
        Ok(id)
    }

    fn run(&self) -> Result<Run> {
        let key = |what: &str| Key::of([what, &self.n.to_string()]);
        let keys = Keys::new(Key::of(["policy"]), self.head.tree, key("diff"));
        let base = self.before.map(|(_, snapshot)| snapshot);
        Ok(Run {
            id: RunId::of([key("run")]),
            reviewer: "model".parse()?,
            reviewer_kind: ReviewerKind::Sampled,
            trigger: Trigger::Import,
            scope: Scope {
                base,
                change: Some(branch(self.n)),
                head: self.head,
                paths: vec![path(self.n).parse()?],
            },
            keys: Keys { changes: vec![key("patch"), key("diff")], commits: 1, ..keys },
            ending: Ending::Completed { outcome: Outcome::Findings },
            tool: None,
            settings: None,
            started: Timestamp::from_second(date(self.n))?,
            milliseconds: 30_000,
            usage: Usage { cost_micros: Some(40_000), ..Usage::default() },
            findings: 2,
            suppressed: 0,
            coverage: Coverage { files: 1, ..Coverage::default() },
        })
    }

    fn thread(&self, repo: &Repo, first: FindingRef, at: u32) -> Result<Thread> {
        let path: RepoPath = path(self.n).parse()?;
        let blob = repo.blob_at(self.head.tree, &path)?.context("no such file")?;
        let lines =
            (at - 1..=at + 1).map(|number| line(self.n, number)).collect::<Vec<_>>().join("\n");
        let claim = Claim {
            title: format!("Order {} can be charged {at} times", self.n),
            body: "A timeout after success repeats the charge. Pass an idempotency key.".into(),
            excerpt: Some(Excerpt { lead: 1, lines, redacted: false }),
            ..Claim::default()
        };
        Ok(Thread {
            first,
            aliases: Vec::new(),
            seen: first,
            text: claim.into(),
            severity: Severity::Medium,
            place: Some(Place {
                path,
                source: Source::Blob(blob),
                span: Some(Span::lines(at, at)),
            }),
            standing: Standing::Open,
            inherited: false,
            code_hash: ShortHash::of([first.to_string()]),
            // It sorts by age, which tells `record` what to resolve next.
            setup: Some(ShortHash((self.n as u64).to_be_bytes())),
            returns: 0,
            event: None,
        })
    }
}

fn carry(thread: &mut Thread, is_fixed: bool) -> Entry {
    let prior = thread.seen;
    if !is_fixed {
        let (relation, evidence) = (Relation::Carried { prior }, vec![Evidence::NotCovered]);
        return Entry { thread: thread.id(), relation, evidence, detail: None };
    }
    let evidence = Evidence::CodeDeleted;
    let resolution =
        Resolution { after: None, before: Some(thread.code_hash), evidence: evidence.clone() };
    thread.standing = Standing::Resolved(Box::new(resolution));
    notable(thread, Relation::Resolved { prior }, evidence)
}

fn notable(thread: &Thread, relation: Relation, evidence: Evidence) -> Entry {
    let view =
        View { path: thread.path().cloned(), line: thread.line(), text: thread.text.clone() };
    let detail = Detail { after: Some(view), ..Detail::default() };
    Entry {
        thread: thread.id(),
        relation,
        evidence: vec![evidence],
        detail: Some(Box::new(detail)),
    }
}

fn decision(thread: &Thread, at: Timestamp) -> Decision {
    Decision {
        comment: None,
        actor: Actor { name: "Bench".into(), role: Role::Person },
        at,
        decision: DecisionKind::Confirmed,
        duplicate_of: None,
        finding: thread.seen,
        reason: "Seen in production".into(),
        severity: thread.severity,
        code_hash: thread.code_hash,
        supersedes: Vec::new(),
        thread: thread.id(),
        until: None,
    }
}
