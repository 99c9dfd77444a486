//! Listing, fetching and pushing through `git`, with none of the side effects that users configure
//! for their code.

use anyhow::{Result, anyhow};
use gix::ObjectId;

use super::Remote;
use super::watch::{Ended, watch};
use crate::repo::{GitVersion, Repo};

/// One less than the depth that means `--unshallow`, which would deepen the code as well.
const WHOLE_DEPTH: &str = "--depth=2147483646";
const REFETCH_SINCE: GitVersion = GitVersion(2, 36);
/// A head can be deleted between the server's naming it and our asking for it.
const FETCH_ATTEMPTS: usize = 3;

pub struct Transport<'a> {
    pub repo: &'a Repo,
    pub remote: Remote,
    /// Is given git's lines of progress.
    pub progress: &'a dyn Fn(&str),
    /// Whether a push looks for new deltas. It always sends those that are stored.
    pub finds_deltas: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Fetch<'a> {
    /// What these commits do not reach.
    Beyond(&'a [ObjectId]),
    /// Everything, since some of what this clone seems to have is missing.
    Again,
}

#[derive(Clone, Copy, Debug)]
pub enum Push {
    /// The remote takes all of the refspecs or none.
    Atomic,
    EachRef,
}

/// What a remote answered to a push.
#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    Taken,
    /// In the remote's words.
    Refused(String),
}

impl Transport<'_> {
    /// Every ref that the remote has, with tags peeled as well.
    pub fn advertised(&self) -> Result<Vec<(String, ObjectId)>> {
        let listing = self.run(&["ls-remote", "--", &self.remote.fetch_from])?.into_output()?;
        let rows = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(rows.filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?))).collect())
    }

    /// Copies the remote's refs under `from` to ours under `to`.
    pub fn fetch(&self, from: &str, to: &str, how: Fetch) -> Result<()> {
        let mut arguments: Vec<String> = [
            "-c",
            "core.fsync=objects,pack-metadata,reference",
            "-c",
            "core.fsyncMethod=batch",
            "fetch",
            "--progress",
            "--refmap=",
            "--no-tags",
            "--no-prune",
            "--no-filter",
            "--no-write-fetch-head",
            "--no-write-commit-graph",
            "--no-auto-maintenance",
            "--recurse-submodules=no",
        ]
        .map(String::from)
        .into();
        match how {
            Fetch::Beyond(known) => {
                arguments.extend(known.iter().map(|id| format!("--negotiation-tip={id}")));
            }
            Fetch::Again if self.repo.is_shallow() => arguments.push(WHOLE_DEPTH.into()),
            // Without `--refetch`, a depth makes git ask for what it seems to have. It must also claim
            // to have nothing, or the server leaves those objects out.
            Fetch::Again if self.repo.git_version()? < REFETCH_SINCE => {
                arguments.splice(..0, ["-c", "fetch.negotiationAlgorithm=noop"].map(String::from));
                arguments.push(WHOLE_DEPTH.into());
            }
            Fetch::Again => arguments.push("--refetch".into()),
        }
        arguments.extend(["--".into(), self.remote.fetch_from.clone(), format!("+{from}*:{to}*")]);
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        let mut ended = self.run(&arguments)?;
        for _ in 1..FETCH_ATTEMPTS {
            if !ended.succeeded {
                ended = self.run(&arguments)?;
            }
        }
        ended.into_output().map(drop)
    }

    pub fn push(&self, refspecs: &[String], how: Push) -> Result<Pushed> {
        let no_mirror = format!("remote.{}.mirror=false", self.remote.name);
        let mut arguments =
            vec!["-c", &no_mirror, "-c", "push.negotiate=false", "-c", "push.pushOption="];
        if !self.finds_deltas {
            arguments.extend(["-c", "pack.window=0"]);
        }
        arguments.extend(["push", "--porcelain", "--progress", "--no-verify", "--no-follow-tags"]);
        arguments.extend(["--no-signed", "--recurse-submodules=no"]);
        arguments.extend([
            match how {
                Push::Atomic => "--atomic",
                Push::EachRef => "--no-atomic",
            },
            "--",
            &self.remote.push_to,
        ]);
        arguments.extend(refspecs.iter().map(String::as_str));
        let ended = self.run(&arguments)?;
        let mut verdicts = ended.output.lines().filter(|line| line.starts_with('!'));
        match verdicts.next().and_then(|line| line.rsplit('\t').next()) {
            _ if ended.succeeded => Ok(Pushed::Taken),
            Some(verdict) => Ok(Pushed::Refused(format!("{verdict}\n{}", ended.complaints))),
            None if ended.complaints.contains("--atomic") => Ok(Pushed::Refused(ended.complaints)),
            None => Err(anyhow!(ended.complaints)),
        }
    }

    fn run(&self, arguments: &[&str]) -> Result<Ended> {
        let mut git = self.repo.git();
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.logAllRefUpdates=false"]);
        git.args(arguments).env("LC_ALL", "C");
        watch(git, self.repo.sync_timeout()?, self.progress)
    }
}
