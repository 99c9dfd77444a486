//! Which remote a sync uses. There is never a fallback from one that was chosen to another.

use anyhow::Result;

use crate::model::{hinted, printable};
use crate::repo::Repo;

/// Set by `init --remote`. It also turns on syncing in the background.
pub const NAMED: &str = "review.remote";
/// Set by the first sync, so that removing that remote cannot send its records to `origin`.
const FIRST_USED: &str = "review.syncedWith";

/// The remote that this clone shares its ledger with, and the setting that says so.
pub fn usual(repo: &Repo) -> Option<(String, &'static str)> {
    [NAMED, FIRST_USED].into_iter().find_map(|key| Some((repo.config(key)?, key)))
}

pub fn choose(repo: &Repo, given: Option<&str>) -> Result<String> {
    match (given, usual(repo)) {
        (Some(name), _) => Ok(name.to_owned()),
        (None, Some((name, _))) if repo.remote_names().contains(&name) => Ok(name),
        (None, Some((name, key))) => Err(hinted(
            format!("reviews are shared with the remote `{}`, which is gone", printable(&name)),
            format!("add it again, or choose another with `git config {key} NAME`"),
        )),
        (None, None) => Ok("origin".into()),
    }
}

pub fn remember(repo: &Repo, name: &str) -> Result<()> {
    if repo.config(FIRST_USED).is_some() || repo.config(NAMED).is_some_and(|named| named != name) {
        return Ok(());
    }
    repo.git_output(["config", "--local", "--", FIRST_USED, name]).map(drop)
}
