//! `git review wait` and `git review cancel`.

use std::time::Duration;

use anyhow::Result;

use super::render::{conclude, exit_for};
use super::while_reviewing;
use crate::cli::{Console, Exit};
use crate::model::RunView;
use crate::service::runs;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Wait {
    /// Only this run
    run: Option<String>,
    /// Give up after this long, and exit 3
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
}

impl Wait {
    pub fn run(self, ws: &Workspace, console: &Console) -> Result<Exit> {
        let timeout = self.timeout.map(Duration::from_secs);
        let views = while_reviewing(console, ws, || runs::wait(ws, self.run.as_deref(), timeout))?;
        let matters = |view: &&RunView| self.run.is_some() || !view.is_moot();
        let exit = exit_for(views.iter().filter(matters));
        conclude(console, ws, &views, exit)
    }
}

#[derive(clap::Args)]
pub struct Cancel {
    /// The run to stop
    run: String,
    /// The reason
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
}

impl Cancel {
    pub fn run(self, ws: &Workspace, console: &Console) -> Result<Exit> {
        let view = runs::cancel(ws, &self.run, self.message)?;
        let exit = if view.live { Exit::NotReviewed } else { Exit::Done };
        console.conclude(&view, exit, |out| writeln!(out, "{view}"))
    }
}
