//! What happens when git calls a hook. Git is waiting, so all but the gate is left to other processes.

use anyhow::Result;

use super::{GATE_KEY, GitHook, HOOKS_KEY, REMOTE_KEY};
use crate::model::{CommitId, Gate, GateVerdict, ListedThread};
use crate::platform;
use crate::repo::flag_from_git;
use crate::service::runs;
use crate::service::threads::{self, CheckRequest, Selector};
use crate::text::hinted;
use crate::workspace::Workspace;
use crate::{hooks, reviewers, runner};

/// Hooks are off until `init`, and in the commands that a reviewer runs.
pub fn are_hooks_on(ws: &Workspace) -> bool {
    ws.repo.flag(HOOKS_KEY) == Some(true) && std::env::var_os(reviewers::RUN_VARIABLE).is_none()
}

fn are_hooks_on_for_this_command(ws: &Workspace) -> Result<bool> {
    Ok(are_hooks_on(ws) && ws.repo.flag_for_this_command(HOOKS_KEY)?)
}

/// The workspace that a hook fired in, if hooks are on there.
pub fn hooked_workspace() -> Result<Option<Workspace>> {
    match Workspace::discover() {
        Ok(ws) => Ok(are_hooks_on_for_this_command(&ws)?.then_some(ws)),
        Err(error) if flag_from_git(HOOKS_KEY)? => Err(error),
        Err(_) => Ok(None),
    }
}

/// Asks git itself, for a repository that we cannot open.
pub fn is_gated_here() -> Result<bool> {
    flag_from_git(GATE_KEY)
}

/// `arguments` and `input` are as git gives them to that hook.
pub fn on_hook(ws: &Workspace, event: GitHook, arguments: &[String], input: &str) -> Result<()> {
    if event == GitHook::PrePush {
        return sync_after_push(ws);
    }
    if event == GitHook::PostRewrite {
        crate::history::note_rewrites(
            ws,
            &input.lines().filter_map(rewritten).collect::<Vec<_>>(),
        )?;
    }
    let ends_rebase = event == GitHook::PostRewrite && arguments.iter().any(|it| it == "rebase");
    if ws.repo.is_rebasing() && !ends_rebase {
        return Ok(());
    }
    runner::queue_head(&ws.repo)?;
    if std::env::var("GIT_REFLOG_ACTION").is_ok_and(|action| action.starts_with("pull")) {
        runner::sync_in_background(ws)?;
    }
    hooks::let_lfs_in(&ws.repo)
}

/// Runs in the background, for the commit that the post-commit hook with this process id has noted.
pub fn on_noted_commit(ws: &Workspace, hook: u32) -> Result<()> {
    let note = runner::CommitNote::of_hook(&ws.repo, hook);
    let done = match are_hooks_on_for_this_command(ws) {
        Ok(true) => runner::queue_noted(&ws.repo, note).and_then(|()| hooks::let_lfs_in(&ws.repo)),
        off => note.remove().and(off.map(drop)),
    };
    done.inspect_err(|error| runner::log::note(&ws.repo, "start the review of a commit", error))
}

/// The blockers that reviews have found since the last commit on this branch. Each is given once.
pub fn new_blockers(ws: &Workspace) -> Result<Vec<ListedThread>> {
    if ws.repo.is_rebasing() {
        return Ok(Vec::new());
    }
    runner::take_new_blockers(ws)
}

/// Fails if the push that is under way would leave the content of Git LFS behind.
pub fn ensure_lfs_is_pushed(ws: &Workspace) -> Result<()> {
    hooks::lfs_fault(&ws.repo)?.map_or(Ok(()), |fault| Err(hinted(fault.what, fault.remedy)))
}

fn rewritten(line: &str) -> Option<(CommitId, CommitId)> {
    let mut ids = line.split_whitespace().map(|id| id.parse().ok());
    ids.next()?.zip(ids.next()?)
}

fn sync_after_push(ws: &Workspace) -> Result<()> {
    if ws.repo.config(REMOTE_KEY).is_none() {
        return Ok(());
    }
    // Pre-push runs before the remote has the commits. A hook manager may stand between git and us.
    let pid = platform::nearest_ancestor("git")?.map(|pid| pid.to_string());
    runner::detach(ws.repo.home_dir(), ["hook", "after-push"].into_iter().chain(pid.as_deref()))
}

/// Runs detached, and syncs once the push has ended.
pub fn after_push(ws: &Workspace, pusher: Option<u32>) -> Result<()> {
    let synced = pusher
        .map_or(Ok(()), platform::wait_for_exit)
        .and_then(|()| runner::sync_in_background(ws));
    synced.inspect_err(|error| runner::log::note(&ws.repo, "sync after a push", error))
}

/// The verdicts on the pushed branches that do not pass, once reviews under way have ended.
/// None unless the gate is on.
pub fn gate_push(ws: &Workspace, input: &str) -> Result<Vec<Gate>> {
    let mut refusals = Vec::new();
    let is_gated = ws.repo.flag_for_this_command(GATE_KEY)?;
    for request in input.lines().filter(|_| is_gated).filter_map(pushed_branch) {
        let mut gate = threads::check(ws, &request)?;
        if !gate.shortfalls.is_empty() {
            runs::wait(ws, None, None)?;
            ws.ledger()?.refresh()?;
            gate = threads::check(ws, &request)?;
        }
        refusals.extend((gate.verdict != GateVerdict::Passed).then_some(gate));
    }
    Ok(refusals)
}

/// Tags, deletions and the ledger's own refs bring no code to review.
fn pushed_branch(line: &str) -> Option<CheckRequest> {
    let mut fields = line.rsplitn(4, ' ').skip(1);
    let (to, commit, from) = (fields.next()?, fields.next()?, fields.next()?);
    let commit = commit.parse::<CommitId>().ok().filter(|commit| !commit.0.is_null())?;
    let change = Selector {
        at: Some(commit),
        name: from.strip_prefix("refs/heads/").map(str::to_owned),
        base: None,
    };
    (to.starts_with("refs/heads/") && !from.starts_with("refs/review"))
        .then(|| CheckRequest { change, ..CheckRequest::default() })
}
