//! `git review ci`: fetch, sync, review, publish and gate, in a checkout that starts with nothing.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;

use super::ci_pull::{self, Reached};
use crate::config::{SHARED_FILE, Settings};
use crate::forge::{CiJob, JobBase, PullCheckout};
use crate::formats::write::Export;
use crate::history::{self, change::Selector};
use crate::model::{
    CommitId, Freshness, Gap, Gate, ListedThread, Reviewer, ReviewerName, RunView, Severity,
    Shortfall, WaiveRule,
};
use crate::service::pulls::{ForgeChoice, Heard, Posted, PullSession, disallow_waivers};
use crate::service::runs::{self, RunRequest, Target};
use crate::service::sharing::{self, Publish, SyncRequest};
use crate::service::threads::{self, CheckRequest};
use crate::text::hinted;
use crate::workspace::Workspace;

const GAPS_SHOWN: usize = 10;
const READ: &str = "read the pull request";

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
    pub forge: ForgeChoice,
    /// Whether the user gave the pull request's number.
    pub is_pull_named: bool,
    pub comment: bool,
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
    /// `None` if the pull request was not read.
    pub heard: Option<Heard>,
    pub posted: Option<Posted>,
}

impl CiReport {
    pub fn to_export(&self) -> Export {
        Export::of(&self.gate, self.change.clone(), self.threads.clone())
    }
}

/// `progress` is told of each step, and of each run as it ends.
pub fn ci(ws: &Workspace, request: &CiRequest, progress: &dyn Fn(&str)) -> Result<CiReport> {
    let mut request = request.clone();
    let reached = ci_pull::is_wanted(ws, &request).then(|| ci_pull::reach(ws, &request));
    if let Some(Ok(reached)) = &reached {
        reached.complete(&mut request.job, ws.repo.head()?);
    }
    let change = request.job.change.clone().or(ws.repo.branch()?);
    let not_reviewed = |shortfall, change| {
        let fail_on = request.fail_on.unwrap_or(Severity::High);
        let gate =
            Gate { shortfalls: vec![shortfall], ..Gate::not_reviewed(ws.repo.head()?, fail_on) };
        let (threads, runs, published, heard, posted) = Default::default();
        Ok(CiReport { gate, change, threads, runs, published, heard, posted })
    };
    let base = match (&request.job.base, &reached) {
        (Some(base), _) => base,
        (None, Some(Err(error))) => return not_reviewed(ci_pull::described(READ, error), change),
        (None, _) => {
            let message = "this job is not for a pull request, so its base is unknown";
            return Err(hinted(message, "git review ci --base main"));
        }
    };
    let named = match base {
        JobBase::Named(named) => named,
        JobBase::DefaultBranch => "the default branch",
    };
    progress(&format!("Fetching {named}"));
    let remote = request.remote.as_deref().unwrap_or("origin");
    let mut checkout = match PullCheckout::complete(&ws.repo, remote, base, request.job.subject)? {
        Ok(checkout) => checkout,
        Err(shortfall) => return not_reviewed(shortfall, change),
    };
    let mut everybodys = Settings::for_ci(&checkout.ws.repo, checkout.base, named)?;
    if request.trust_base {
        everybodys.approve_all();
    }
    let settings = own_share(everybodys.clone(), &request, named)?;
    let unfetched = checkout.unfetched.iter().map(|why| format!("could not fetch {named}: {why}"));
    let warnings = unfetched.chain(settings.warnings.clone()).collect();
    checkout.ws = checkout.ws.with_settings(settings);
    let (runs, fetched) = Default::default();
    let mut work = Work { checkout, request: &request, change, progress, runs, fetched, warnings };

    work.sync(Publish::Nothing);
    if let Err(error) = work.review() {
        // What was paid for is published even if a later step failed.
        work.publish();
        return Err(error);
    }
    work.conclude(reached, everybodys)
}

/// The settings, with only the reviewers of this job.
fn own_share(mut settings: Settings, request: &CiRequest, named: &str) -> Result<Settings> {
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
    /// Earlier states of the pull request that came from the remote.
    fetched: Vec<CommitId>,
    warnings: Vec<String>,
}

impl Work<'_> {
    /// Reads the pull request, publishes, gates and comments. The comments speak for all reviewers,
    /// so they have a workspace with `everybodys` settings.
    fn conclude(
        mut self,
        reached: Option<Result<Reached>>,
        everybodys: Settings,
    ) -> Result<CiReport> {
        let (request, job) = (self.request, &self.request.job);
        let find = |at| self.selector(at).find(&self.checkout.ws)?.context("there is no commit");
        let (tip, head) = (find(self.checkout.tip)?, find(self.checkout.head)?);
        let needs_comments = ci_pull::needs_comments(&everybodys, job);
        // Without a base there is no change, and every earlier waiver would be asked about again.
        let checks_waivers = everybodys.waive != WaiveRule::Anyone && head.base().is_some();
        let ws = Workspace::at(self.checkout.ws.repo.home_dir())?;
        let ws = ws.with_settings(everybodys).with_subject(tip.clone());
        let reached = match (reached, job.pull) {
            (None, Some(_)) if needs_comments || checks_waivers => {
                Some(ci_pull::reach(&ws, request))
            }
            (None, None) if checks_waivers => {
                ci_pull::reach_merged(&ws, request, head.head.commit).transpose()
            }
            (reached, _) => reached,
        };
        let unread = |error: &anyhow::Error| ci_pull::described(READ, error);
        let mut session = reached.as_ref().map(|reached| {
            let Reached { connection, pull } = reached.as_ref().map_err(unread)?;
            let merge = Some(&head).filter(|it| it.head != tip.head);
            PullSession::open(&ws, connection, pull, &tip, merge).map_err(|it| unread(&it))
        });
        let failure = match &mut session {
            Some(Ok(session)) if job.is_for_pull() => {
                (self.progress)("Reading the pull request");
                let failure = session.listen().err();
                self.fetched.clone_from(&session.heard.commits);
                self.warnings.extend(session.heard.refused.clone());
                failure.as_ref().map(unread)
            }
            Some(Err(failure)) => Some(failure.clone()),
            Some(Ok(_)) | None => None,
        };
        self.checkout.ws.ledger()?.refresh()?;
        let published = self.publish();
        ws.ledger()?.refresh()?;

        let gate_of = |ws: &Workspace, reviewers: &[ReviewerName]| {
            let (change, reviewers) = (self.selector(head.head.commit), reviewers.to_vec());
            let checked = CheckRequest { change, fail_on: request.fail_on, reviewers };
            let (mut gate, threads) = threads::check_with_threads(ws, &checked)?;
            let mut missing = failure.clone().filter(|_| needs_comments);
            if checks_waivers && !gate.waivers.is_empty() {
                let unvouched = match &session {
                    Some(Ok(session)) => session.unvouched(&gate.waivers).map_err(|it| unread(&it)),
                    Some(Err(failure)) => Err(failure.clone()),
                    None => Ok(gate.waivers.iter().map(|it| it.thread).collect()),
                };
                match unvouched {
                    Ok(threads) => disallow_waivers(ws, &head, &mut gate, &threads)?,
                    Err(failure) => missing = Some(failure),
                }
            }
            match (missing, &failure) {
                (Some(shortfall), _) => ci_pull::add_shortfall(&mut gate, shortfall),
                (None, Some(Shortfall { message, hint, .. })) => {
                    gate.warnings.push(format!("{message} ({hint})"))
                }
                (None, None) => {}
            }
            anyhow::Ok((gate, threads))
        };
        let (mut gate, threads) = gate_of(&self.checkout.ws, &request.reviewers)?;
        let is_posting = request.comment && job.is_for_pull();
        let whole = (is_posting && !request.reviewers.is_empty()).then(|| gate_of(&ws, &[]));
        let mut session = session.and_then(Result::ok).filter(|_| job.is_for_pull());
        let posted = is_posting.then(|| match (&mut session, &whole) {
            (None, _) => Posted::nothing("the pull request could not be read".into()),
            (_, Some(Err(error))) => Posted::nothing(format!("{error:#}")),
            (Some(session), Some(Ok((whole, _)))) => session.post(whole),
            (Some(session), None) => session.post(&gate),
        });
        let Self { change, runs, mut warnings, .. } = self;
        warnings.append(&mut gate.warnings);
        warnings.extend(
            posted.iter().flat_map(|it| &it.failures).map(|why| format!("could not post: {why}")),
        );

        gate.warnings = warnings.into_iter().unique().collect();
        Ok(CiReport {
            gate,
            change,
            threads,
            runs,
            published,
            heard: session.map(|it| it.heard),
            posted,
        })
    }

    fn publish(&mut self) -> bool {
        self.request.publish && self.sync(Publish::Public)
    }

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
            also: forks.iter().chain([tip, head]).chain(&self.fetched).copied().collect(),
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
                // A fetched tip is on no branch here, and would be called gone.
                let shown = RunView { freshness: Freshness::Current, ..run.clone() };
                (self.progress)(&shown.to_string());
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
