//! A remote as the ledger sees it: one place, which is both fetched from and pushed to.

use anyhow::Result;
use gix::remote::Direction;
use rustc_hash::FxHashSet;

use super::input_file;
use crate::model::CommitId;
use crate::repo::{Repo, output_of};
use crate::text::{hinted, printable};

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    /// Where pushes go, without a password.
    pub address: String,
    /// What to give `git fetch` and `git push` so that both go there and nowhere else.
    pub(super) fetch_from: String,
    pub(super) push_to: String,
}

impl Repo {
    pub fn remote_names(&self) -> Vec<String> {
        self.gix().remote_names().iter().map(ToString::to_string).collect()
    }

    /// The names in `[section "NAME"]` in git's configuration.
    pub fn config_subsections(&self, section: &str) -> Vec<String> {
        let gix = self.gix();
        let config = gix.config_snapshot();
        let sections = config.plumbing().sections_by_name(section).into_iter().flatten();
        sections.filter_map(|it| Some(it.header().subsection_name()?.to_string())).collect()
    }

    pub fn remote(&self, name: &str) -> Result<Remote> {
        let unknown = || {
            let hint = match self.remote_names().as_slice() {
                [] => "add one with `git remote add NAME URL`".to_owned(),
                names => format!("run `git review sync NAME` with one of: {}", names.join(", ")),
            };
            hinted(format!("there is no remote named `{}`", printable(name)), hint)
        };
        if !self.remote_names().iter().any(|known| known == name) {
            return Err(unknown());
        }
        let gix = self.gix();
        let remote = gix.find_remote(name)?;
        let mut url = remote.url(Direction::Push).ok_or_else(unknown)?.clone();
        let spelled = url.to_bstring().to_string();
        let either = |by_name: bool| if by_name { name.to_owned() } else { spelled.clone() };
        let fetch_from = either(remote.url(Direction::Fetch) == Some(&url));
        let push_to = either(remote.urls(Direction::Push).count() == 1);
        url.set_password(None);
        Ok(Remote { name: name.into(), address: url.to_bstring().to_string(), fetch_from, push_to })
    }

    /// Keeps a mirror's fetches, which cover every ref, from pruning or moving those under `prefix`.
    pub fn shield_from_mirrors(&self, prefix: &str) -> Result<()> {
        let exception = format!("^{prefix}*");
        for key in self.remote_names().iter().map(|name| format!("remote.{name}.fetch")) {
            let refspecs = self.gix().config_snapshot().strings(key.as_str()).unwrap_or_default();
            let is_mirror = refspecs.iter().any(|refspec| refspec.ends_with(b":refs/*"));
            if is_mirror && !refspecs.iter().any(|refspec| *refspec == exception) {
                self.git_output([
                    "config",
                    "--local",
                    "--replace-all",
                    "--fixed-value",
                    &key,
                    &exception,
                    &exception,
                ])?;
            }
        }
        Ok(())
    }

    /// Where this clone last saw one of the remote's branches, if it looked at the same place.
    pub fn tracked_tip(&self, remote: &Remote, full_name: &str) -> Result<Option<CommitId>> {
        let branch =
            full_name.strip_prefix("refs/heads/").filter(|_| remote.fetch_from == remote.name);
        branch.map_or(Ok(None), |it| self.tip(&format!("refs/remotes/{}/{it}", remote.name)))
    }

    /// The commits that `tips` reach and `known` do not, and more of theirs if dates are out of order.
    /// This clone must have all of both.
    pub fn commits_beyond(
        &self,
        tips: &[CommitId],
        known: &[CommitId],
    ) -> Result<FxHashSet<CommitId>> {
        if tips.is_empty() {
            return Ok(FxHashSet::default());
        }
        let hidden = known.iter().map(|commit| format!("^{commit}\n"));
        let lines: String = tips.iter().map(|commit| format!("{commit}\n")).chain(hidden).collect();
        let mut git = self.git();
        git.args(["rev-list", "--stdin"]).stdin(input_file(lines.as_bytes())?);
        output_of(&mut git)?.lines().map(|line| Ok(line.parse()?)).collect()
    }
}
