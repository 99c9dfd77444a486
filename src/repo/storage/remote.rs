//! A remote as the ledger sees it: one place, which is both fetched from and pushed to.

use anyhow::Result;
use gix::ObjectId;
use gix::remote::Direction;
use rustc_hash::FxHashSet;

use super::input_file;
use crate::model::{CommitId, hinted, printable};
use crate::repo::{Repo, output_of};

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

    /// Where this clone last saw one of the remote's branches, if it looked at the same place.
    pub fn tracked_tip(&self, remote: &Remote, full_name: &str) -> Option<CommitId> {
        let branch =
            full_name.strip_prefix("refs/heads/").filter(|_| remote.fetch_from == remote.name)?;
        self.tip(&format!("refs/remotes/{}/{branch}", remote.name)).ok()?
    }

    /// Those of `commits` that `tips` reach. All of both must be commits that this clone has.
    pub fn reached_from(&self, tips: &[CommitId], commits: &[CommitId]) -> Result<Vec<CommitId>> {
        if tips.is_empty() || commits.is_empty() {
            return Ok(Vec::new());
        }
        let lines = commits
            .iter()
            .map(|it| format!("{it}\n"))
            .chain(tips.iter().map(|it| format!("^{it}\n")));
        let mut git = self.git();
        git.args(["rev-list", "--stdin"]).stdin(input_file(lines.collect::<String>().as_bytes())?);
        let beyond: FxHashSet<ObjectId> =
            output_of(&mut git)?.lines().map(str::parse).collect::<Result<_, _>>()?;
        Ok(commits.iter().copied().filter(|commit| !beyond.contains(&commit.0)).collect())
    }
}
