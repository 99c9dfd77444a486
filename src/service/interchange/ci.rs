//! `git review ci`: fetch, sync, review, publish and gate, in a checkout that starts with nothing.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::checkout::Checkout;
use super::export::{narrow, summarise};
use super::forge::Job;
use crate::config::{SHARED_FILE, Settings};
use crate::formats::write::Export;
use crate::model::{Gap, ListedThread, Reviewer, ReviewerKind, ReviewerName, Severity};
use crate::rules::gate::GateVerdict;
use crate::service::runs::{self, RunRequest, RunView, Target};
use crate::service::sharing::{self, SyncRequest};
use crate::service::threads::{self, CheckRequest, Gate, Shortfall};
use crate::text::hinted;
use crate::workspace::Workspace;

const GAPS_SHOWN: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct CiRequest {
    pub job: Job,
    /// By default the base is on `origin`, and reviews go where `sync` sends them.
    pub remote: Option<String>,
    /// This job's share of the reviewers. Empty means all.
    pub reviewers: Vec<ReviewerName>,
    pub fail_on: Option<Severity>,
    /// Whether the commands and endpoints in the base's settings may be used.
    pub trust_base: bool,
    pub publish: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct CiReport {
    #[serde(flatten)]
    pub gate: Gate,
    pub change: Option<String>,
    /// The active threads that the change brought, of any severity.
    pub threads: Vec<ListedThread>,
    pub runs: Vec<RunView>,
    pub published: bool,
    pub warnings: Vec<String>,
}

impl CiReport {
    pub fn to_export(&self) -> Export {
        summarise(&self.gate, self.change.clone(), self.threads.clone())
    }
}

/// `progress` is told of each step, and of each run as it ends.
pub fn ci(ws: &Workspace, request: &CiRequest, progress: &dyn Fn(&str)) -> Result<CiReport> {
    let named = request.job.base.as_deref().ok_or_else(|| {
        hinted(
            "this job is not for a pull request, so its base is unknown",
            "git review ci --base main",
        )
    })?;
    progress(&format!("Fetching {named}"));
    let change = request.job.change.clone().or(ws.repo.branch()?);
    let remote = request.remote.as_deref().unwrap_or("origin");
    let mut checkout = match Checkout::complete(&ws.repo, remote, named)? {
        Ok(checkout) => checkout,
        Err(shortfall) => return without_base(ws, request, change, shortfall),
    };
    let settings = settings(&checkout, request, named)?;
    let unfetched = checkout.unfetched.iter().map(|why| format!("could not fetch {named}: {why}"));
    let warnings = unfetched.chain(settings.warnings.clone()).collect();
    checkout.ws = checkout.ws.with_settings(settings);
    let mut work = Work { checkout, request, change, progress, runs: Vec::new(), warnings };

    work.sync(true);
    let reviewed = work.review();
    // What was paid for is published even if a later step failed.
    let published = request.publish && work.sync(false);
    reviewed?;
    let gate = work.gate(request.fail_on)?;
    // At the lowest threshold, every thread that the change brought is a blocker.
    let threads = work.gate(Some(Severity::Info))?.blockers;
    let Work { change, runs, warnings, .. } = work;
    let warnings = warnings.into_iter().unique().collect();
    Ok(CiReport { gate, change, threads, runs, published, warnings })
}

fn without_base(
    ws: &Workspace,
    request: &CiRequest,
    change: Option<String>,
    shortfall: Shortfall,
) -> Result<CiReport> {
    let gate = Gate {
        verdict: GateVerdict::NotReviewed,
        commit: ws.repo.head()?,
        base: None,
        fail_on: request.fail_on.unwrap_or(Severity::High),
        blockers: Vec::new(),
        shortfalls: vec![shortfall],
        warnings: Vec::new(),
    };
    let (threads, runs, warnings) = Default::default();
    Ok(CiReport { gate, change, threads, runs, published: false, warnings })
}

/// Always the base's, since a single-branch clone takes its one branch for the default.
fn settings(checkout: &Checkout, request: &CiRequest, named: &str) -> Result<Settings> {
    let Checkout { ws, base, .. } = checkout;
    let mut settings = Settings::for_ci(&ws.repo, *base, named)?;
    if request.trust_base {
        settings.approve_all();
    }
    for name in &request.reviewers {
        // One that waits for trust is reported below.
        if settings.untrusted.iter().all(|untrusted| untrusted.name != *name) {
            settings.reviewer(name)?;
        }
    }
    let is_ours =
        |it: &Reviewer| request.reviewers.is_empty() || request.reviewers.contains(&it.name);
    settings.reviewers.retain(is_ours);
    settings.untrusted.retain(is_ours);
    if !settings.untrusted.is_empty() {
        let names = settings.untrusted.iter().map(|it| &it.name).join(", ");
        let warning =
            format!("not starting {names}: pass --trust-base to approve {SHARED_FILE} on {named}");
        settings.warnings.push(warning);
    }
    Ok(settings)
}

fn unexamined(run: &RunView, Gap { path, why }: &Gap) -> String {
    let reviewer = &run.reviewer;
    match path {
        Some(path) => format!(
            "{reviewer} could not examine {path} ({why}): fix it, or add it to `exclude` in the base's {SHARED_FILE}"
        ),
        None => format!("{reviewer} did not examine everything: {why}"),
    }
}

struct Work<'a> {
    checkout: Checkout,
    request: &'a CiRequest,
    change: Option<String>,
    progress: &'a dyn Fn(&str),
    runs: Vec<RunView>,
    warnings: Vec<String>,
}

impl Work<'_> {
    /// A fork may not push, and must still be gated, so a failure is only a warning.
    fn sync(&mut self, fetch_only: bool) -> bool {
        let Checkout { ws, head, tip, forks, .. } = &self.checkout;
        let (doing, verb) =
            if fetch_only { ("Fetching", "fetch") } else { ("Publishing", "publish") };
        (self.progress)(&format!("{doing} reviews"));
        let request = SyncRequest {
            remote: self.request.remote.clone(),
            publish: if fetch_only { sharing::Publish::Nothing } else { sharing::Publish::Public },
            also: forks.iter().chain([tip, head]).copied().collect(),
        };
        let failure = sharing::sync(ws, &request, &|_| ()).err();
        self.warnings
            .extend(failure.iter().map(|error| format!("could not {verb} reviews: {error:#}")));
        failure.is_none()
    }

    /// Reviews from the oldest commit up, so that each judgment rests on the one before.
    ///
    /// The pull request's own tip is reviewed before a temporary merge of it. Its threads then
    /// reach whoever has that branch, and a model's review of the merge is a duplicate.
    fn review(&mut self) -> Result<()> {
        let Checkout { base, head, tip, .. } = self.checkout;
        for fork in self.checkout.forks.clone() {
            // Without this, what a linter already said of the base would be laid at our door.
            let is_exhaustive = |it: &Reviewer| it.kind == ReviewerKind::Exhaustive;
            self.run(Target::TreeOf(fork), self.checkout.base_branch.clone(), is_exhaustive)?;
        }
        let of_tip = self.runs.len();
        self.run(Target::Since { base, head: tip }, self.change.clone(), |_| true)?;
        if tip != head {
            let failed = self.runs[of_tip..].iter().filter(|run| !run.reviewed);
            let failed = failed.map(|run| run.reviewer.clone()).collect_vec();
            let is_worth_it = |it: &Reviewer| !(it.paid && failed.contains(&it.name));
            self.run(Target::Since { base, head }, self.change_of_head(), is_worth_it)?;
        }
        threads::store_joins(&self.checkout.ws).map(drop)
    }

    /// Temporary merges form a line of their own, as they hold code that the branch does not.
    fn change_of_head(&self) -> Option<String> {
        let suffix = if self.checkout.tip == self.checkout.head { "" } else { "/merge" };
        self.change.as_ref().map(|change| format!("{change}{suffix}"))
    }

    fn run(
        &mut self,
        target: Target,
        change: Option<String>,
        wanted: impl Fn(&Reviewer) -> bool,
    ) -> Result<()> {
        let ws = &self.checkout.ws;
        let settings = ws.settings()?;
        let reviewers = settings
            .reviewers
            .iter()
            .filter(|it| wanted(it))
            .map(|it| it.name.clone())
            .collect_vec();
        if reviewers.is_empty() {
            return Ok(());
        }
        let queued = runs::request(ws, &RunRequest { target, reviewers, change, force: false })?;
        for run in runs::wait_for(ws, &queued.iter().map(|run| run.run).collect_vec(), None)? {
            (self.progress)(&run.to_string());
            self.warnings.extend(run.gaps.iter().take(GAPS_SHOWN).map(|gap| unexamined(&run, gap)));
            self.runs.push(run);
        }
        Ok(())
    }

    fn gate(&self, fail_on: Option<Severity>) -> Result<Gate> {
        let Checkout { ws, base, head, .. } = &self.checkout;
        let base = Some(base.to_string());
        let request =
            CheckRequest { at: Some(*head), change: self.change_of_head(), base, fail_on };
        let mut gate = threads::check(ws, &request)?;
        // Another job's threads may be a push behind.
        if !self.request.reviewers.is_empty() {
            narrow(&mut gate, &self.request.reviewers);
        }
        Ok(gate)
    }
}
