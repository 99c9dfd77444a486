//! `git review ci`: fetch, sync, review, publish and gate, in a checkout that starts with nothing.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use crate::config::{SHARED_FILE, Settings};
use crate::forge::{CiJob, JobBase, PullCheckout};
use crate::formats::write::Export;
use crate::history::{self, change::Selector};
use crate::model::{CommitId, Gap, Gate, ListedThread, Reviewer, ReviewerName, RunView, Severity};
use crate::service::runs::{self, RunRequest, Target};
use crate::service::sharing::{self, Publish, SyncRequest};
use crate::service::threads::{self, CheckRequest};
use crate::text::hinted;
use crate::workspace::Workspace;

const GAPS_SHOWN: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct CiRequest {
    pub job: CiJob,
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
}

impl CiReport {
    pub fn to_export(&self) -> Export {
        Export::of(&self.gate, self.change.clone(), self.threads.clone())
    }
}

/// `progress` is told of each step, and of each run as it ends.
pub fn ci(ws: &Workspace, request: &CiRequest, progress: &dyn Fn(&str)) -> Result<CiReport> {
    let base = request.job.base.as_ref().ok_or_else(|| {
        hinted(
            "this job is not for a pull request, so its base is unknown",
            "git review ci --base main",
        )
    })?;
    let named = match base {
        JobBase::Named(named) => named,
        JobBase::DefaultBranch => "the default branch",
    };
    progress(&format!("Fetching {named}"));
    let change = request.job.change.clone().or(ws.repo.branch()?);
    let remote = request.remote.as_deref().unwrap_or("origin");
    let mut checkout = match PullCheckout::complete(&ws.repo, remote, base, request.job.subject)? {
        Ok(checkout) => checkout,
        Err(shortfall) => {
            let gate = Gate {
                shortfalls: vec![shortfall],
                ..Gate::not_reviewed(ws.repo.head()?, request.fail_on.unwrap_or(Severity::High))
            };
            let (threads, runs) = Default::default();
            return Ok(CiReport { gate, change, threads, runs, published: false });
        }
    };
    let settings = settings(&checkout, request, named)?;
    let unfetched = checkout.unfetched.iter().map(|why| format!("could not fetch {named}: {why}"));
    let warnings = unfetched.chain(settings.warnings.clone()).collect();
    checkout.ws = checkout.ws.with_settings(settings);
    let mut work = Work { checkout, request, change, progress, runs: Vec::new(), warnings };

    work.sync(Publish::Nothing);
    let reviewed = work.review();
    // What was paid for is published even if a later step failed.
    let published = request.publish && work.sync(Publish::Public);
    reviewed?;
    let (change, reviewers) = (work.selector(work.checkout.head), request.reviewers.clone());
    let (mut gate, threads) = threads::check_with_threads(
        &work.checkout.ws,
        &CheckRequest { change, fail_on: request.fail_on, reviewers },
    )?;
    let Work { change, runs, warnings, .. } = work;
    gate.warnings = warnings.into_iter().chain(gate.warnings).unique().collect();
    Ok(CiReport { gate, change, threads, runs, published })
}

/// Always the base's, since a single-branch clone takes its one branch for the default.
fn settings(checkout: &PullCheckout, request: &CiRequest, named: &str) -> Result<Settings> {
    let PullCheckout { ws, base, .. } = checkout;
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
    for Reviewer { name, .. } in settings.reviewers.iter().filter(|it| !may_start(it, &request.job))
    {
        settings.warnings.push(format!(
            "not starting {name}: it executes the code under review, which may be a fork's, \
             and this job has the repository's secrets"
        ));
    }
    Ok(settings)
}

fn may_start(reviewer: &Reviewer, job: &CiJob) -> bool {
    !(job.is_exposed && reviewer.program.executes_code())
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
    checkout: PullCheckout,
    request: &'a CiRequest,
    change: Option<String>,
    progress: &'a dyn Fn(&str),
    runs: Vec<RunView>,
    warnings: Vec<String>,
}

impl Work<'_> {
    /// A fork may not push, and must still be gated, so a failure is only a warning.
    fn sync(&mut self, publish: Publish) -> bool {
        let PullCheckout { ws, head, tip, forks, .. } = &self.checkout;
        let (doing, verb) = if publish == Publish::Nothing {
            ("Fetching", "fetch")
        } else {
            ("Publishing", "publish")
        };
        (self.progress)(&format!("{doing} reviews"));
        let request = SyncRequest {
            remote: self.request.remote.clone(),
            publish,
            also: forks.iter().chain([tip, head]).copied().collect(),
        };
        let failure = sharing::sync(ws, &request, &|_| ()).err();
        self.warnings
            .extend(failure.iter().map(|error| format!("could not {verb} reviews: {error:#}")));
        failure.is_none()
    }

    /// The pull request's own tip is reviewed before a temporary merge of it. Its threads then
    /// reach whoever has that branch, and a model's review of the merge is a duplicate.
    fn review(&mut self) -> Result<()> {
        for at in [self.checkout.tip, self.checkout.head].into_iter().dedup() {
            let ws = &self.checkout.ws;
            let has_failed = |name: &ReviewerName| {
                self.runs.iter().any(|run| run.reviewer == *name && !run.reviewed)
            };
            let worth_asking = (ws.settings()?.reviewers.iter()).filter(|it| {
                !(it.paid && has_failed(&it.name)) && may_start(it, &self.request.job)
            });
            let reviewers = worth_asking.map(|it| it.name.clone()).collect_vec();
            if reviewers.is_empty() {
                break;
            }
            let queued = runs::request(
                ws,
                &RunRequest {
                    target: Target::Unreviewed(self.selector(at)),
                    reviewers,
                    title: self.request.job.title.clone(),
                    ..RunRequest::default()
                },
            )?;
            for run in runs::wait_for(ws, &queued.iter().map(|run| run.run).collect_vec(), None)? {
                (self.progress)(&run.to_string());
                self.warnings
                    .extend(run.gaps.iter().take(GAPS_SHOWN).map(|gap| unexamined(&run, gap)));
                self.runs.push(run);
            }
        }
        history::store_joins(&self.checkout.ws).map(drop)
    }

    /// Temporary merges form a line of their own, as they hold code that the branch does not.
    fn selector(&self, at: CommitId) -> Selector {
        let suffix = if at == self.checkout.tip { "" } else { "/merge" };
        let name = self.change.as_ref().map(|change| format!("{change}{suffix}"));
        let base = self.checkout.forks.first().map(|_| self.checkout.base.to_string());
        Selector { at: Some(at), name, base }
    }
}
