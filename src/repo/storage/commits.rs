//! The ledger's commits: who they are by, and their signatures.

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::actor::Signature;
use gix::objs::{CommitRef, Kind, WriteTo};

use super::{Batch, input_file};
use crate::repo::{Repo, output_of};

/// The name on ledger commits, so that `git shortlog` credits no person with them.
const PROGRAM_NAME: &str = "git-review";

/// A commit without its signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitParts {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub author: Author,
    pub message: String,
}

/// A name, an address and a time. It serves as both author and committer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Author {
    seconds: i64,
    name: String,
    email: String,
}

impl Author {
    fn new(name: &str, email: &str, seconds: i64) -> Self {
        let clean = |text: &str, fallback: &str| {
            let text = text.replace(['<', '>', '\n', '\0'], "");
            if text.trim().is_empty() { fallback.to_owned() } else { text.trim().to_owned() }
        };
        Self {
            seconds: seconds.max(0),
            name: clean(name, PROGRAM_NAME),
            email: clean(email, "git-review@localhost"),
        }
    }

    pub fn seconds(&self) -> i64 {
        self.seconds
    }

    pub fn a_second_later(self) -> Self {
        Self { seconds: self.seconds.saturating_add(1), ..self }
    }

    fn signature(&self) -> Signature {
        Signature {
            name: self.name.as_str().into(),
            email: self.email.as_str().into(),
            time: gix::date::Time::new(self.seconds, 0),
        }
    }
}

impl CommitParts {
    pub(super) fn parse(bytes: &[u8], hash: gix::hash::Kind) -> Option<Self> {
        let commit = CommitRef::from_bytes(bytes, hash).ok()?;
        let by = commit.committer().ok()?;
        Some(Self {
            tree: commit.tree(),
            parents: commit.parents().collect(),
            author: Author::new(&by.name.to_string(), &by.email.to_string(), by.seconds()),
            message: commit.message.to_string(),
        })
    }
}

impl Batch {
    pub fn add_commit(&mut self, parts: &CommitParts) -> Result<ObjectId> {
        let commit = gix::objs::Commit {
            tree: parts.tree,
            parents: parts.parents.iter().copied().collect(),
            author: parts.author.signature(),
            committer: parts.author.signature(),
            encoding: None,
            message: parts.message.as_str().into(),
            extra_headers: Vec::new(),
        };
        let mut bytes = Vec::new();
        commit.write_to(&mut bytes)?;
        self.add(Kind::Commit, bytes)
    }
}

impl Repo {
    /// The program's name with the user's address, since servers check the address.
    pub fn author(&self, seconds: i64) -> Author {
        let email = self.gix().committer().and_then(Result::ok).map(|it| it.email.to_string());
        let name = self.config("review.commitName").unwrap_or_default();
        Author::new(&name, &email.unwrap_or_default(), seconds)
    }

    /// Whether the user asks for signed ledger commits. `commit.gpgSign` is about their code.
    pub fn signs_ledger(&self) -> bool {
        self.flag("review.sign") == Some(true)
    }

    /// Stores a commit that git signs as the user. Its tree and parents must be stored already.
    pub fn store_signed(&self, parts: &CommitParts) -> Result<ObjectId> {
        let mut git = self.git();
        git.args(["-c", "core.fsync=loose-object", "commit-tree", "-S", &parts.tree.to_string()]);
        git.args(parts.parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        // The committer's name stays the user's, as git finds the signing key by it.
        let date = format!("@{} +0000", parts.author.seconds);
        git.env("GIT_AUTHOR_NAME", &parts.author.name);
        git.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date);
        let printed = output_of(git.stdin(input_file(parts.message.as_bytes())?))
            .context("cannot sign the ledger's commit, as review.sign asks")?;
        Ok(printed.trim().parse()?)
    }
}
