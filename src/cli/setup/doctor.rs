//! `git review doctor`.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;

use crate::cli::console::{Console, Exit, GREEN, RED, YELLOW};
use crate::service::setup::{self, Diagnosis, Health};
use crate::text::{printable, printable_lines};
use crate::workspace::Workspace;

pub fn run(console: &Console) -> Result<Exit> {
    let spinner = console.progress("Checking");
    let checks = setup::doctor(&Workspace::discover()?);
    drop(spinner);
    let healthy = checks.iter().all(|check| check.level != Health::Problem);
    let exit = if healthy { Exit::Done } else { Exit::Blocked };
    console.conclude(&json!({"healthy": healthy, "checks": checks}), exit, |out| {
        write_checks(out, &checks)
    })
}

pub fn write_checks(out: &mut dyn Write, checks: &[Diagnosis]) -> io::Result<()> {
    for Diagnosis { topic, level, what, remedy } in checks {
        let style = match level {
            Health::Fine => GREEN,
            Health::Note => YELLOW,
            Health::Problem => RED,
        };
        writeln!(out, "{style}{level:<7}{style:#}  {topic:<9}  {}", printable(what))?;
        let remedy = printable_lines(remedy.as_deref().unwrap_or_default());
        // Lines after the first are for pasting, so they are not indented.
        if !remedy.is_empty() {
            writeln!(out, "{:18}> {remedy}", "")?;
        }
    }
    Ok(())
}
