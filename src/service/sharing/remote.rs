//! Which remote a sync uses. There is never a fallback from one that was chosen to another.

use anyhow::Result;

use crate::ledger::Peer;
use crate::model::{Mark, hinted, printable};
use crate::repo::Repo;
use crate::repo::storage::is_background;
use crate::service::Workspace;

/// Set by `init --remote`. It also turns on syncing in the background.
pub const NAMED: &str = "review.remote";
/// Set by the first sync that publishes, so that removing that remote cannot send its records to
/// `origin`.
const FIRST_USED: &str = "review.syncedWith";
const DEFAULT: &str = "origin";

/// The remote that this clone shares its ledger with, and the setting that says so.
pub fn usual(repo: &Repo) -> Option<(String, &'static str)> {
    [NAMED, FIRST_USED].into_iter().find_map(|key| Some((repo.config(key)?, key)))
}

/// The remotes whose ledgers this clone has seen.
pub fn visited(ws: &Workspace) -> Result<Vec<String>> {
    let ledger = ws.ledger()?;
    let is_visited = |name: &String| Peer::new(&ws.repo, name).is_ok_and(|it| ledger.has_seen(&it));
    Ok(ws.repo.remote_names().into_iter().filter(is_visited).collect())
}

pub fn choose(ws: &Workspace, given: Option<&str>) -> Result<String> {
    let repo = &ws.repo;
    match (given, usual(repo)) {
        (Some(name), _) => Ok(name.to_owned()),
        (None, Some((name, key))) if !repo.remote_names().contains(&name) => Err(hinted(
            format!("reviews are shared with the remote `{}`, which is gone", printable(&name)),
            format!("add it again, or choose another with `git config {key} NAME`"),
        )),
        (None, Some((name, _))) if has_moved(repo, &name) => Err(hinted(
            format!("the remote `{}` is no longer where reviews were shared", printable(&name)),
            "name the remote to share them with: git review sync NAME",
        )),
        (None, Some((name, _))) => Ok(name),
        (None, None) if ws.ledger()?.has_seen_other_than(&Peer::new(repo, DEFAULT)?) => {
            Err(hinted(
                "this clone has fetched reviews from a remote other than origin",
                "name the remote to share them with: git review sync NAME",
            ))
        }
        (None, None) => Ok(DEFAULT.into()),
    }
}

/// Whether the name has passed to another place. A person may well have changed its address, but
/// nothing goes there unasked, nor while the old place is still here under another name.
fn has_moved(repo: &Repo, name: &str) -> bool {
    let Some(pinned) = repo.config(&address_key(name)) else { return false };
    let is_pinned = |name: &str| address(repo, name).is_ok_and(|address| address == pinned);
    !is_pinned(name) && (is_background() || repo.remote_names().iter().any(|it| is_pinned(it)))
}

/// Notes that the user shares reviews with this remote, at the address that it has now.
pub fn remember(repo: &Repo, name: &str) -> Result<()> {
    let set = |key: &str, value: &str| repo.git_output(["config", "--local", "--", key, value]);
    if repo.config(FIRST_USED).is_none() && repo.config(NAMED).is_none_or(|named| named == name) {
        set(FIRST_USED, name)?;
    }
    let address = address(repo, name)?;
    if repo.config(&address_key(name)).as_ref() != Some(&address) {
        set(&address_key(name), &address)?;
    }
    Ok(())
}

fn address_key(name: &str) -> String {
    format!("review-remote.{name}.address")
}

/// A hash, since an address may hold a token.
fn address(repo: &Repo, name: &str) -> Result<String> {
    Ok(Mark::of([repo.remote(name)?.address]).to_string())
}
