//! `git review run`.

use anyhow::Result;
use clap::ArgGroup;

use super::render::{conclude, exit_for};
use super::while_reviewing;
use crate::cli::{Console, Exit};
use crate::model::ReviewerName;
use crate::service::runs::{self, RunRequest, Target};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("scope").args(["revisions", "branch", "staged", "dirty", "tree"]))]
pub struct Arguments {
    /// One commit, or a range
    #[arg(value_name = "REV | A..B")]
    revisions: Option<String>,
    /// Everything since this branch left the default branch
    #[arg(long)]
    branch: bool,
    /// What is staged
    #[arg(long)]
    staged: bool,
    /// All uncommitted work, with new files that are not ignored
    #[arg(long)]
    dirty: bool,
    /// Every file at HEAD
    #[arg(long)]
    tree: bool,
    /// Only this reviewer; may be repeated
    #[arg(long = "reviewer", value_name = "NAME")]
    reviewers: Vec<ReviewerName>,
    /// The branch or pull request that this belongs to, if not the current branch
    #[arg(long, value_name = "NAME")]
    change: Option<String>,
    /// Review it again even if it is covered
    #[arg(long)]
    force: bool,
}

impl Arguments {
    pub fn run(self, ws: &Workspace, console: &Console) -> Result<Exit> {
        let flags = [
            (self.branch, Target::Branch),
            (self.staged, Target::Staged),
            (self.dirty, Target::Dirty),
            (self.tree, Target::Tree),
        ];
        let flagged = flags.into_iter().find_map(|(is_set, target)| is_set.then_some(target));
        let target = self.revisions.map(Target::Revisions).or(flagged).unwrap_or_default();
        let request = RunRequest {
            target,
            reviewers: self.reviewers,
            change: self.change,
            force: self.force,
            title: None,
        };
        ws.settings()?.warnings.iter().for_each(|warning| console.warn(warning));
        let mut views = runs::request(ws, &request)?;
        for waiting in ws.settings()?.untrusted.iter().filter(|_| request.reviewers.is_empty()) {
            console.warn(&format!("{} is left out until you run `git review trust`", waiting.name));
        }
        if views.iter().any(|view| view.live) {
            let ids: Vec<_> = views.iter().map(|it| it.run).collect();
            views = while_reviewing(console, ws, || runs::wait_for(ws, &ids, None))?;
        }
        conclude(console, ws, &views, exit_for(&views))
    }
}
