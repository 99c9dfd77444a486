//! `git review wait` and `git review cancel`.

use std::time::Duration;

use anyhow::Result;

use super::render::{exit_for, write_results};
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
        let spinner = console.progress("Waiting for reviews");
        let views = runs::wait(ws, self.run.as_deref(), self.timeout.map(Duration::from_secs))?;
        drop(spinner);
        let matters = |view: &&RunView| self.run.is_some() || !view.is_moot();
        let exit = exit_for(views.iter().filter(matters));
        console.conclude(&views, exit, |out| match views.is_empty() {
            true => writeln!(out, "Nothing is queued or running."),
            false => write_results(out, &views),
        })
    }
}

#[derive(clap::Args)]
pub struct Cancel {
    run: String,
    /// Why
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
