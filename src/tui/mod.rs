//! `git review triage`: goes through threads with their code and evidence side by side.

mod app;
mod view;

use anyhow::Result;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use crate::model::{ListedThread, Role, defects};
use crate::service::threads::{self, Attribution, DecideRequest, Filter, Shown};
use crate::text::printable;
use crate::workspace::Workspace;
use app::{Action, App, Change};

/// Returns a line for each thing that was written.
pub fn triage(filter: Filter) -> Result<Vec<String>> {
    let threads = rows(&Workspace::discover()?, &filter)?;
    if threads.is_empty() {
        return Ok(Vec::new());
    }
    let mut terminal = ratatui::try_init()?;
    let written = attend(&mut terminal, App::new(threads), &filter);
    ratatui::restore();
    written
}

fn rows(ws: &Workspace, filter: &Filter) -> Result<Vec<ListedThread>> {
    Ok(defects(&threads::findings(ws, filter)?).cloned().collect())
}

fn attend(terminal: &mut DefaultTerminal, mut app: App, filter: &Filter) -> Result<Vec<String>> {
    let mut written = Vec::new();
    loop {
        if let Some(address) = app.missing_detail() {
            app.detail = match threads::show(&Workspace::discover()?, Some(&address.to_string()))? {
                Shown::Thread(detail) => Some(*detail),
                Shown::Run(_) => None,
            };
        }
        terminal.draw(|frame| view::draw(frame, &mut app))?;
        let Event::Key(key) = event::read()? else { continue };
        let Some(action) = (key.kind == KeyEventKind::Press).then(|| app.press(key)).flatten()
        else {
            continue;
        };
        let ws = Workspace::discover()?;
        let done = match action {
            Action::Quit => return Ok(written),
            Action::Reload => Ok(String::new()),
            Action::Edit(thread) => edit(terminal, &ws, &thread).map(|()| String::new()),
            Action::Apply(address) => threads::apply(&ws, &[address.to_string()])
                .map(|_| format!("{} applied in the work tree", address.short()))
                .inspect(|line| written.push(line.clone())),
            Action::Write(change, reason) => write(&ws, change, reason).inspect(|line| {
                written.push(line.clone());
                app.marked.clear();
            }),
        };
        app.notice = done.unwrap_or_else(|error| printable(&format!("{error:#}")).into_owned());
        app.replace(rows(&ws, filter)?);
    }
}

fn write(ws: &Workspace, change: Change, reason: String) -> Result<String> {
    let word = Attribution { role: Role::Person, reason };
    match change {
        Change::Decide { ref findings, decision, of, until } => {
            let findings = findings.iter().map(|it| (it.run.to_string(), it.finding.to_string()));
            let (findings, of) = (findings.collect(), of.map(|it| it.to_string()));
            threads::decide(ws, &DecideRequest { findings, decision, word, of, until }).map(drop)
        }
        Change::Link(a, b) => threads::link(ws, &a.to_string(), &b.to_string(), &word).map(drop),
        Change::Unlink(address) => threads::unlink(ws, &address.to_string(), &word).map(drop),
    }?;
    Ok(change.to_string())
}

fn edit(terminal: &mut DefaultTerminal, ws: &Workspace, thread: &ListedThread) -> Result<()> {
    let mut editor = threads::editor_at(ws, thread)?;
    ratatui::restore();
    let status = editor.status();
    *terminal = ratatui::try_init()?;
    terminal.clear()?;
    anyhow::ensure!(status?.success(), "the editor failed");
    Ok(())
}
