//! Getting the trees and blobs that a partial clone has left on its remote.

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::objs::Kind;

use super::storage::input_file;
use super::{Repo, output_of};
use crate::model::BlobId;
use crate::text::hinted;

impl Repo {
    /// In a partial clone, fetches those of `blobs` that are absent, in one request.
    pub fn fetch_missing(&self, blobs: &[BlobId]) -> Result<()> {
        let Some(remote) = self.promisor_remote() else { return Ok(()) };
        let missing = blobs.iter().map(|blob| blob.0).filter(|&id| !self.has_object(id));
        self.fetch_objects(&remote, &missing.collect::<Vec<_>>())
    }

    /// The bytes of an object that has to exist. A tree is fetched with all the trees below it.
    pub(super) fn required_object(&self, id: ObjectId, kind: Kind) -> Result<Vec<u8>> {
        if let Some(data) = self.object_data(id, kind)? {
            return Ok(data);
        }
        let absent = |hint| hinted(format!("{kind} {id} is not in this clone"), hint);
        let damaged = || absent("`git fsck` names what is missing, and a new clone has it");
        let remote = self.promisor_remote().ok_or_else(damaged)?;
        self.fetch_objects(&remote, &[id])?;
        self.object_data(id, kind)?.with_context(|| format!("{remote} did not send {kind} {id}"))
    }

    fn fetch_objects(&self, remote: &str, ids: &[ObjectId]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut git = self.git();
        git.args(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags"]);
        git.args(["--no-write-fetch-head", "--recurse-submodules=no", "--no-auto-maintenance"]);
        git.args(["--filter=blob:none", "--stdin", "--", remote]).env("GIT_TERMINAL_PROMPT", "0");
        let wanted = input_file(itertools::join(ids, "\n").as_bytes())?;
        output_of(git.stdin(wanted)).map(drop).map_err(|error| {
            let message = format!("this partial clone cannot fetch what it lacks: {error:#}");
            hinted(message, format!("try again when `git fetch {remote}` works"))
        })
    }

    /// The remote that holds what a partial clone lacks.
    pub(super) fn promisor_remote(&self) -> Option<String> {
        let promises = |name: &String| self.flag(&format!("remote.{name}.promisor")) == Some(true);
        let marked = self.remote_names().into_iter().find(promises);
        marked.or_else(|| self.config("extensions.partialClone"))
    }
}
