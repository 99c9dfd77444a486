//! `git review apply`.

use std::io::{self, Write};

use anyhow::Result;

use super::rows::place;
use crate::cli::console::{Console, DIM, Exit, GREEN, RED};
use crate::model::PlacedEdit;
use crate::service::threads;
use crate::text::printable_lines;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// The findings whose edits to make
    #[arg(value_name = "RUN/F3", required = true)]
    findings: Vec<String>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let (applied, here) = (threads::apply(&ws, &self.findings)?, ws.repo.prefix());
        console.conclude(&applied, Exit::Done, |out| {
            for it in &applied {
                let line = it.edits.first().map(|edit| edit.line);
                writeln!(out, "Edited {}", place(&here, Some(&it.path), line))?;
                write_edits(out, &it.edits)?;
            }
            writeln!(out, "Nothing is staged or committed.")
        })
    }
}

pub fn write_edits(out: &mut dyn Write, edits: &[PlacedEdit]) -> io::Result<()> {
    for edit in edits {
        for (index, (sign, code)) in edit.signed_lines().enumerate() {
            let number = if index == 0 { edit.line.to_string() } else { String::new() };
            let style = match sign {
                '-' => RED,
                '+' => GREEN,
                _ => DIM,
            };
            writeln!(out, "{style}{number:>6} {sign} {}{style:#}", printable_lines(code))?;
        }
    }
    Ok(())
}
