//! Where every command's output, errors and exit code go.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::value::to_raw_value;

use crate::text::{Hinted, hinted, printable_lines};
use crate::workspace;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Blocked = 1,
    Error = 2,
    NotReviewed = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

pub struct Console {
    pub json: bool,
    may_page: bool,
}

impl Console {
    pub fn new(json: bool, may_page: bool) -> Self {
        Self { json, may_page }
    }

    /// Prints a command's one result: `value` under `--json`, and else whatever `render` writes.
    /// `render` may use styles freely, and passes all outside text through `printable`.
    pub fn print(
        &self,
        value: &impl Serialize,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let written = match self.json {
            true => serde_json::to_writer(&mut out, value)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out)),
            false => out.write_all(&rendered(render)?),
        };
        unless_closed(written.and_then(|()| out.flush()))
    }

    /// Prints a JSON list. Each item is turned into text as it comes, which takes far less memory.
    pub fn print_each(&self, items: impl Iterator<Item = Result<impl Serialize>>) -> Result<()> {
        let items: Vec<_> =
            items.map(|it| anyhow::Ok(to_raw_value(&it?)?)).collect::<Result<_>>()?;
        self.print(&items, |_| Ok(()))
    }

    /// Prints a result that decides the exit code.
    pub fn conclude(
        &self,
        value: &impl Serialize,
        exit: Exit,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Exit> {
        self.print(value, render).map(|()| exit)
    }

    /// Like `print`, through git's pager when there is a terminal.
    pub fn page(
        &self,
        value: &impl Serialize,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let wanted = self.may_page && !self.json && io::stdout().is_terminal();
        let Some(mut pager) = wanted.then(workspace::pager).flatten() else {
            return self.print(value, render);
        };
        let text = rendered(render)?;
        let mut pager = pager.stdin(Stdio::piped()).spawn().map_err(|error| {
            hinted(format!("cannot start the pager: {error}"), "set core.pager, or give --no-pager")
        })?;
        let written = pager.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(&text));
        pager.wait()?;
        unless_closed(written)
    }

    /// A remark beside the result, on stderr.
    pub fn warn(&self, message: &str) {
        let message = printable_lines(message);
        let _ = writeln!(anstream::stderr(), "{YELLOW}warning:{YELLOW:#} {message}");
    }

    /// A spinner on stderr, which shows only on a terminal and goes when it is dropped.
    pub fn progress(&self, message: &'static str) -> ProgressBar {
        if !io::stderr().is_terminal() {
            return ProgressBar::hidden();
        }
        let spinner = ProgressBar::new_spinner().with_message(message);
        spinner.enable_steady_tick(Duration::from_millis(120));
        spinner.with_finish(indicatif::ProgressFinish::AndClear)
    }

    /// Whether a person is there to answer a question.
    pub fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Shows what `render` writes and asks the question, both on stderr. Only a yes confirms.
    pub fn confirm(
        &self,
        question: &str,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<bool> {
        let mut stderr = anstream::stderr();
        stderr.write_all(&rendered(render)?)?;
        write!(stderr, "\n{BOLD}{question}{BOLD:#} [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub fn fail(&self, error: &anyhow::Error) -> Exit {
        let message = format!("{error:#}");
        let hint = error.downcast_ref::<Hinted>().map(|hinted| hinted.hint.as_str());
        let mut stderr = anstream::stderr();
        let _ = writeln!(stderr, "{RED}error:{RED:#} {}", printable_lines(&message));
        if let Some(hint) = hint {
            let _ = writeln!(stderr, "{YELLOW}hint:{YELLOW:#} {}", printable_lines(hint));
        }
        self.print_failure(&message, hint);
        Exit::Error
    }

    /// Under `--json`, even a failure prints one value.
    pub fn print_failure(&self, message: &str, hint: Option<&str>) {
        let _ = self.print(&serde_json::json!({"error": message, "hint": hint}), |_| Ok(()));
    }
}

/// A reader that has seen enough, such as `head`, is no error, and must not change the exit code.
pub fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// What `render` writes, with colour only if stdout should have it.
pub fn rendered(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let colour = match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => ColorChoice::Never,
        _ if workspace::is_colour_off() => ColorChoice::Never,
        _ => ColorChoice::AlwaysAnsi,
    };
    let mut text = AutoStream::new(Vec::new(), colour);
    render(&mut text)?;
    Ok(text.into_inner())
}
