//! Reading refs and their logs: with gix, or through `git` where they are in a reftable.

use std::time::SystemTime;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::refs::Target;
use itertools::Itertools;

use super::Repo;
use crate::model::{Change, CommitId};
use crate::text::{hinted, printable};

const REFLOG_LIMIT: usize = 200;

type RefsAndFailures = (Vec<(String, ObjectId)>, Vec<String>);

/// One move of a ref.
pub(super) struct RefMove {
    pub to: CommitId,
    pub message: String,
}

impl Repo {
    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.tip("HEAD")
    }

    /// The short name of the current branch. `None` when HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let target = self.symbolic_target("HEAD")?;
        Ok(target.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    pub fn resolve(&self, rev: &str) -> Result<CommitId> {
        self.parse_revision(rev).map_err(|_| {
            let hint = match self.is_shallow() {
                true => "this clone is shallow: fetch more with `git fetch --deepen=100`",
                false => "name a branch, a tag or a commit that `git log --oneline --all` lists",
            };
            hinted(format!("`{}` does not name one commit", printable(rev)), hint)
        })
    }

    fn parse_revision(&self, rev: &str) -> Result<CommitId> {
        let gix = self.gix();
        let id = match self.reftable {
            true => self.git_output(["rev-parse", "--verify", "--end-of-options", rev])?.parse()?,
            false => gix.rev_parse_single(rev)?.detach(),
        };
        Ok(CommitId(gix.find_object(id)?.peel_to_commit()?.id().detach()))
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.tip(&format!("refs/heads/{branch}"))
    }

    /// Where the change's branch points now. `None` if it has no name, or no such branch is here.
    pub fn tip_of_change(&self, change: &Change) -> Result<Option<CommitId>> {
        change.name.as_deref().map_or(Ok(None), |name| self.branch_tip(name))
    }

    /// Where the ref with this full name points, if it exists.
    pub fn tip(&self, name: &str) -> Result<Option<CommitId>> {
        if self.reftable {
            let found =
                self.git_answer(["rev-parse", "--quiet", "--verify", "--end-of-options", name])?;
            return Ok(found.map(|id| id.parse()).transpose()?);
        }
        let mut name = name.to_owned();
        // Git, too, follows five symbolic refs at most.
        for _ in 0..5 {
            match self.file_ref(&name)? {
                Some(Target::Object(id)) => return Ok(Some(CommitId(id))),
                Some(Target::Symbolic(next)) => name = next.to_string(),
                None => break,
            }
        }
        Ok(None)
    }

    fn file_ref(&self, name: &str) -> Result<Option<Target>> {
        let gix = self.gix();
        let Ok(full) = gix::refs::FullName::try_from(name) else { return Ok(None) };
        if name.starts_with("refs/") && !self.common_dir.join(name).is_file() {
            // gix would go on to try it as the short name of a tag, a branch and a remote.
            let Some(packed) = gix.refs.cached_packed_buffer()? else { return Ok(None) };
            return Ok(packed.try_find(&full)?.map(|found| Target::Object(found.target())));
        }
        let found = gix.try_find_reference(&full).with_context(|| format!("cannot read {name}"))?;
        Ok(found.map(|found| found.detach().target))
    }

    /// The full names and targets of the refs under `prefix`, which ends in `/`. Symbolic refs are
    /// left out. So are damaged ones, which do not exist for git either.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        Ok(self.list_refs(prefix)?.0)
    }

    /// Like `refs`, but a damaged ref is an error.
    pub fn whole_refs(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        let mut earlier = Vec::new();
        loop {
            let (refs, failures) = self.list_refs(prefix)?;
            // A ref that is deleted while we list it fails too, but only once.
            if let Some(failure) = failures.iter().find(|it| earlier.contains(*it)) {
                let hint = "`git fsck` names its file: put a commit's id in it, or delete it";
                return Err(hinted(format!("a ref under {prefix} is damaged: {failure}"), hint));
            } else if failures.is_empty() {
                return Ok(refs);
            }
            earlier = failures;
        }
    }

    fn list_refs(&self, prefix: &str) -> Result<RefsAndFailures> {
        if self.reftable {
            let format = "--format=%(refname) %(objectname)%(symref)";
            let listing = self.git_output(["for-each-ref", format, prefix])?;
            let rows = listing.lines().filter_map(|line| line.split_once(' '));
            let direct = rows.filter_map(|(name, id)| Some((name.into(), id.parse().ok()?)));
            return Ok((direct.collect(), Vec::new()));
        }
        // `git pack-refs` may move a ref between gix's reading of the packed and the loose ones.
        loop {
            let before = self.packed_refs_stamp();
            let listed = self.file_refs(prefix);
            if self.packed_refs_stamp() == before {
                return listed;
            }
        }
    }

    fn file_refs(&self, prefix: &str) -> Result<RefsAndFailures> {
        let gix = self.gix();
        let platform = gix.references()?;
        let (refs, failures): (Vec<_>, Vec<_>) = platform.prefixed(prefix)?.partition_result();
        let direct = refs
            .iter()
            .filter_map(|it| Some((it.name().as_bstr().to_string(), it.try_id()?.detach())));
        Ok((direct.collect(), failures.iter().map(ToString::to_string).collect()))
    }

    fn packed_refs_stamp(&self) -> Option<(SystemTime, u64)> {
        let metadata = self.common_dir.join("packed-refs").metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    }

    pub(super) fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        if self.reftable {
            return self.git_answer(["symbolic-ref", "--quiet", name]);
        }
        Ok(self.file_ref(name)?.and_then(|target| Some(target.try_name()?.to_string())))
    }

    /// Where a branch has been, newest first, as far as the recent part of its reflog tells.
    pub fn former_tips(&self, branch: &str) -> Result<Vec<CommitId>> {
        Ok(self.moves(&format!("refs/heads/{branch}"))?.iter().map(|it| it.to).collect())
    }

    /// The latest moves of a ref, newest first.
    pub(super) fn moves(&self, name: &str) -> Result<Vec<RefMove>> {
        if self.tip(name)?.is_none() {
            return Ok(Vec::new());
        }
        if self.reftable {
            let limit = format!("-{REFLOG_LIMIT}");
            let log = ["log", "-g", "--no-show-signature", "--format=%H %gs", &limit, name, "--"];
            let listing = self.git_output(log)?;
            let rows = listing.lines().filter_map(|line| line.split_once(' '));
            let parse = |(id, why): (&str, &str)| {
                Some(RefMove { to: id.parse().ok()?, message: why.to_owned() })
            };
            return Ok(rows.filter_map(parse).collect());
        }
        let gix = self.gix();
        let Some(reference) = gix.try_find_reference(name)? else { return Ok(Vec::new()) };
        let mut log = reference.log_iter();
        // Like git, this passes over a line that a crash has torn.
        let lines = log.rev()?.into_iter().flatten().take(REFLOG_LIMIT).flatten();
        Ok(lines
            .map(|it| RefMove { to: CommitId(it.new_oid), message: it.message.to_string() })
            .collect())
    }
}
