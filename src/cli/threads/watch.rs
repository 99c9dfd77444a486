//! `git review status --watch`.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::{cursor, queue, terminal};

use super::status::write_status;
use crate::cli::console::{Console, Exit, RED, YELLOW, rendered, unless_closed};
use crate::model::ActivityState;
use crate::service::threads::{self, Selector};
use crate::text::printable_lines;
use crate::workspace::Workspace;

const PAUSE: Duration = Duration::from_millis(500);
/// Where status is slow, the pause is this many times as long, so that watching stays cheap.
const PAUSE_PER_WORK: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    /// A terminal, on which each state replaces the last.
    Screen,
    /// A pipe or a file, which gets each new state after the last.
    Log,
    JsonLines,
}

/// Ends only when nobody is reading any more.
pub fn watch(console: &Console, change: &Selector) -> Result<Exit> {
    let output = match (console.json, io::stdout().is_terminal()) {
        (true, _) => Output::JsonLines,
        (false, true) => Output::Screen,
        (false, false) => Output::Log,
    };
    let mut shown = None;
    loop {
        let start = Instant::now();
        let text = match state(output, change) {
            Err(error) if shown.is_none() => return Err(error),
            // A rebase, or a settings file that is half edited, may fail one reading.
            state => state.or_else(|error| failure(output, &format!("{error:#}")))?,
        };
        let rows = terminal::size().ok().filter(|_| output == Output::Screen).map(|size| size.1);
        if shown.as_ref().is_none_or(|(old, old_rows)| (old, old_rows) != (&text, &rows)) {
            if let Err(error) = show(output, &text, rows) {
                return unless_closed(Err(error)).map(|()| Exit::Done);
            }
            shown = Some((text, rows));
        }
        std::thread::sleep(PAUSE.max(start.elapsed() * PAUSE_PER_WORK));
    }
}

fn state(output: Output, change: &Selector) -> Result<Vec<u8>> {
    let ws = Workspace::discover()?;
    let mut overview = threads::status(&ws, change.clone())?;
    if output != Output::Screen {
        // A running review's age would make every reading a new state.
        let running =
            overview.reviewers.iter_mut().filter(|it| it.state == ActivityState::Reviewing);
        running.for_each(|it| it.detail = None);
    }
    if output == Output::JsonLines {
        return Ok(serde_json::to_vec(&overview)?);
    }
    Ok(rendered(|out| {
        for warning in &overview.warnings {
            writeln!(out, "{YELLOW}warning:{YELLOW:#} {}", printable_lines(warning))?;
        }
        write_status(out, &ws.repo.prefix(), &overview)
    })?)
}

fn failure(output: Output, message: &str) -> Result<Vec<u8>> {
    Ok(match output {
        Output::JsonLines => {
            serde_json::to_vec(&serde_json::json!({"error": message, "hint": null}))?
        }
        _ => rendered(|out| writeln!(out, "{RED}error:{RED:#} {}", printable_lines(message)))?,
    })
}

fn show(output: Output, text: &[u8], rows: Option<u16>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if output == Output::Screen {
        // Lines are cut to the screen, so that the headline never scrolls away.
        let fitting =
            rows.filter(|&rows| rows > 1).map_or(usize::MAX, |rows| usize::from(rows) - 1);
        queue!(out, cursor::MoveTo(0, 0), terminal::Clear(terminal::ClearType::FromCursorDown))?;
        queue!(out, terminal::DisableLineWrap)?;
        let mut lines = text.split_inclusive(|&byte| byte == b'\n').take(fitting);
        lines.try_for_each(|line| out.write_all(line))?;
        queue!(out, terminal::EnableLineWrap)?;
    } else {
        out.write_all(text)?;
        writeln!(out)?;
    }
    out.flush()
}
