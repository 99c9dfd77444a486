//! `git review runs`.

use anyhow::Result;

use super::render::write_rows;
use crate::cli::{Console, Exit};
use crate::service::runs;
use crate::workspace::Workspace;

const SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the newest N [default: 20, or all with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl Arguments {
    pub fn run(self, ws: &Workspace, console: &Console) -> Result<Exit> {
        let is_cut = self.limit.is_none() && !console.json;
        let views = runs::list(ws, self.limit.or(is_cut.then_some(SHOWN)))?;
        console.page(&views, |out| {
            write_rows(out, &views)?;
            match views.len() {
                0 if is_cut => writeln!(out, "No runs yet. Start one: git review run"),
                SHOWN if is_cut => writeln!(out, "\nOlder ones: git review runs --limit 100"),
                _ => Ok(()),
            }
        })?;
        Ok(Exit::Done)
    }
}
