//! Which remote a sync uses. There is never a fallback from one that was chosen to another.

use anyhow::Result;

use crate::ledger::{Ledger, Peer};
use crate::model::ShortHash;
use crate::repo::Repo;
use crate::repo::storage::is_background;
use crate::text::{hinted, printable};

/// Set by `init --remote`. It also turns on syncing in the background.
pub const REMOTE_KEY: &str = "review.remote";
/// Set by the first sync that publishes, so that removing that remote cannot send its records to
/// the one that is left.
const FIRST_USED: &str = "review.syncedWith";
/// Has a subsection for each name that was ever synced with. It outlives `git remote remove`.
const PINS: &str = "review-remote";

/// The remote that this clone shares its ledger with, and the setting that says so.
pub fn usual(repo: &Repo) -> Option<(String, &'static str)> {
    [REMOTE_KEY, FIRST_USED].into_iter().find_map(|key| Some((repo.config(key)?, key)))
}

/// The remotes whose ledgers this clone has seen.
pub fn visited(ledger: &Ledger) -> Result<Vec<String>> {
    let is_visited =
        |name: &String| Peer::new(&ledger.repo, name).is_ok_and(|it| ledger.has_seen(&it));
    Ok(ledger.repo.remote_names().into_iter().filter(is_visited).collect())
}

/// The remote for a sync that names none. Wherever two could be meant, the user has to say which.
pub fn implied(repo: &Repo) -> Result<String> {
    let (usual, names) = (usual(repo), repo.remote_names());
    let unclear = |why: String| {
        let names = names.join(", ");
        let hint = format!("name the remote to share them with ({names}): git review sync NAME");
        Err(hinted(printable(&why), printable(&hint)))
    };
    let name = match (&usual, &names[..]) {
        (Some((name, key)), _) if !names.contains(name) => {
            return Err(hinted(
                format!("reviews are shared with the remote `{}`, which is gone", printable(name)),
                format!("add it again, or choose another with `git config {key} NAME`"),
            ));
        }
        (Some((name, _)), _) | (None, [name]) => name,
        (None, []) => {
            return Err(hinted("there is no remote", "add one with `git remote add NAME URL`"));
        }
        (None, _) => return unclear("there are several remotes for reviews to go to".into()),
    };
    if has_moved(repo, name) {
        return unclear(format!("the remote `{name}` is no longer where reviews were shared"));
    }
    let here = Some(address(repo, name)?);
    let is_elsewhere = |other: &String| other != name && pin(repo, other) != here;
    match repo.config_subsections(PINS).into_iter().find(is_elsewhere) {
        Some(other) if !matches!(usual, Some((_, REMOTE_KEY))) => {
            unclear(format!("reviews were shared with `{other}`, and might not be for `{name}`"))
        }
        _ => Ok(name.clone()),
    }
}

/// Whether `name` has a new address that a sync must not use unasked. A sync by hand follows
/// `git remote set-url`. A background sync does not, and none follows the name to another remote.
fn has_moved(repo: &Repo, name: &str) -> bool {
    let Some(pinned) = pin(repo, name) else { return false };
    let is_pinned = |name: &str| address(repo, name).is_ok_and(|address| address == pinned);
    let is_replaced = repo.config(&name_key(name)).as_deref() != Some(name)
        || repo.remote_names().iter().any(|it| is_pinned(it));
    !is_pinned(name) && (is_background() || is_replaced)
}

/// Notes that the user shares reviews with this remote, at the address that it has now.
pub fn remember(repo: &Repo, name: &str) -> Result<()> {
    if repo.config(FIRST_USED).is_none()
        && repo.config(REMOTE_KEY).is_none_or(|named| named == name)
    {
        set(repo, FIRST_USED, name)?;
    }
    set(repo, &name_key(name), name)?;
    set(repo, &address_key(name), &address(repo, name)?)
}

/// Notes that reviews may have come from this remote, without choosing it as a place to publish.
pub fn remember_source(repo: &Repo, name: &str) -> Result<()> {
    match pin(repo, name) {
        Some(_) => Ok(()),
        None => set(repo, &address_key(name), &address(repo, name)?),
    }
}

fn set(repo: &Repo, key: &str, value: &str) -> Result<()> {
    if repo.config(key).as_deref() != Some(value) {
        repo.git_output(["config", "--local", "--", key, value])?;
    }
    Ok(())
}

fn pin(repo: &Repo, name: &str) -> Option<String> {
    repo.config(&address_key(name))
}

fn address_key(name: &str) -> String {
    format!("{PINS}.{name}.address")
}

/// In the remote's own section, which `git remote rename` moves and `git remote remove` deletes.
fn name_key(name: &str) -> String {
    format!("remote.{name}.reviewName")
}

/// A hash, since an address may hold a token.
fn address(repo: &Repo, name: &str) -> Result<String> {
    Ok(ShortHash::of([repo.remote(name)?.address]).to_string())
}
