//! Draws the list above, and the selected thread's code and evidence below it.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph, Row, Table, Wrap};

use super::app::{App, Mode};
use crate::model::{ChangeTag, ListedEvent, ListedThread, Severity, ThreadDetail};
use crate::text::{at_commit, counted, printable, word_diff};

const HELP: [(&str, &str); 18] = [
    ("j k", "Move down or up; so do the arrow and page keys"),
    ("J K", "Scroll the code and the history"),
    ("/", "Search titles, bodies, paths, rules, reviewers and ids"),
    ("Space", "Mark this row; the next decision goes to all marked rows"),
    ("*", "Mark every row that the search shows"),
    ("c", "Confirmed: it is real, and stays on the list"),
    ("f", "False positive: it is wrong, and leaves the list"),
    ("a", "Accepted risk: it is real, and leaves the list"),
    ("d", "Deferred: it leaves the list for now"),
    ("x", "Fixed, until a reviewer reports it again"),
    ("o", "Reopened: it comes back on the list"),
    ("y", "Agree with what an agent has proposed for this row"),
    ("1-9 l", "It is the same defect as a suggested finding, or as a row you choose"),
    ("u", "It is not the defect that it was linked to"),
    ("s", "Make its suggested edit in the work tree"),
    ("e", "Open its file in your editor"),
    ("Esc", "Cancel; or else drop the marks, then the search, then quit"),
    ("r q", "Reload; quit"),
];

pub fn draw(frame: &mut Frame, app: &mut App) {
    if matches!(app.mode, Mode::Help) {
        let line =
            |(key, does)| Line::from(vec![format!(" {key:<6} ").cyan().bold(), Span::from(does)]);
        let block = Block::bordered().title(" Keys ").title_bottom(" Any key goes back ");
        return frame
            .render_widget(Paragraph::new(Vec::from(HELP.map(line))).block(block), frame.area());
    }
    let rows = u16::try_from(app.threads.len()).unwrap_or(u16::MAX).saturating_add(2);
    let list_height = rows.min(frame.area().height / 3).max(3);
    let heights = [Constraint::Length(list_height), Constraint::Fill(1), Constraint::Length(2)];
    let [list, panes, footer] = Layout::vertical(heights).areas(frame.area());
    let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(panes);
    draw_list(frame, list, app);
    if let (Some(thread), Some(detail)) = (app.selected(), &app.detail) {
        let pane = |title: String, lines| {
            let block = Block::bordered().title(title).border_style(Style::new().dim());
            Paragraph::new(lines).block(block).wrap(Wrap { trim: false }).scroll((app.scroll, 0))
        };
        frame.render_widget(pane(format!(" {} ", thread.address().short()), code(thread)), left);
        frame.render_widget(pane(" Evidence ".into(), evidence(app, detail)), right);
    }
    frame.render_widget(Paragraph::new(prompt(app)), footer);
}

fn draw_list(frame: &mut Frame, area: Rect, app: &mut App) {
    let rows = app.threads.iter().map(|thread| {
        let state = if thread.needs_person { "needs you" } else { thread.state.as_str() };
        let file = thread.path.as_ref().map(|path| path.file_name()).unwrap_or_default();
        let line = thread.line.map(|line| format!(":{line}")).unwrap_or_default();
        Row::new([
            if app.marked.contains(&thread.thread) { "*" } else { "" }.cyan().bold(),
            thread.severity.as_str().fg(colour(thread.severity)),
            state.into(),
            text(&format!("{file}{line}")),
            text(&thread.title),
            thread.reviewers().join(", ").dim(),
        ])
    });
    let widest = app.threads.iter().map(|it| it.reviewers().join(", ").len()).max();
    let widths = [
        Constraint::Length(1),
        Constraint::Length(8),
        Constraint::Length(10),
        Constraint::Fill(1),
        Constraint::Fill(3),
        Constraint::Length(widest.unwrap_or(0).clamp(8, 30) as u16),
    ];
    let mut title = counted(app.total(), "thread");
    if !app.search.is_empty() {
        title = format!("{} of {title} match \"{}\"", app.threads.len(), app.search);
    }
    if !app.marked.is_empty() {
        title = format!("{title}, {} marked", app.marked.len());
    }
    let title = text(&format!(" {title} "));
    let block = Block::bordered().title(title).border_style(Style::new().dim());
    let table = Table::new(rows, widths).block(block).row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(table, area, &mut app.table);
}

fn code(thread: &ListedThread) -> Vec<Line<'static>> {
    let mut lines = vec![text(&thread.title).bold().into()];
    if let Some(path) = &thread.path {
        let scope = thread.scope.as_ref().map(|scope| format!(" in {scope}")).unwrap_or_default();
        lines.push(text(&format!("{path}{scope}")).dim().into());
    }
    lines.push(Line::default());
    for (number, is_meant, code) in thread.numbered_excerpt() {
        let line = text(&format!("{number:>4} {} {code}", if is_meant { '>' } else { '|' }));
        lines.push(if is_meant { line.bold() } else { line.dim() }.into());
    }
    lines.push(Line::default());
    lines.extend(thread.body.lines().map(|line| text(line).into()));
    if !thread.edits.is_empty() {
        lines.extend([Line::default(), keys(&[("s", "applies the suggested edit:")])]);
    }
    for (sign, code) in thread.edits.iter().flat_map(|edit| edit.signed_lines()) {
        let line = text(&format!("{sign} {code}"));
        lines.push(Line::from(match sign {
            '-' => line.red(),
            '+' => line.green(),
            _ => line.dim(),
        }));
    }
    lines
}

fn evidence(app: &App, detail: &ThreadDetail) -> Vec<Line<'static>> {
    let thread = &detail.listed;
    let mut lines: Vec<Line> = Vec::new();
    lines.extend(thread.grounds.iter().map(|it| text(&format!("Contested: {it}")).yellow().into()));
    for other in &thread.agreeing {
        let (reviewer, address) = (&other.reviewer, other.address().short());
        lines.push(
            text(&format!("Also reported by {reviewer} as {address}: {}", other.title)).into(),
        );
    }
    for decision in &thread.decisions {
        let actor = &decision.actor;
        let who = text(&format!(" by {} ({}): {}", actor.name, actor.role, decision.reason));
        lines.push(Line::from(vec![decision.decision.as_str().bold(), who]));
    }
    for (candidate, key) in app.candidates().into_iter().zip(1..) {
        let listed = app.threads.iter().find(|thread| thread.address() == candidate);
        let title = listed.map(|thread| thread.title.as_str()).unwrap_or_default();
        lines.push(text(&format!("[{key}] link to {} {title}", candidate.short())).cyan().into());
    }
    lines.extend(detail.history.iter().rev().flat_map(event));
    lines
}

fn event(ListedEvent { commit, dirty, entry, .. }: &ListedEvent) -> Vec<Line<'static>> {
    let reasons = text(&format!(" {}: {}", at_commit(*commit, *dirty), entry.reasons()));
    let mut lines = vec![Line::from(vec![entry.relation.in_words().bold(), reasons])];
    lines.extend(entry.remark.iter().map(|remark| text(remark).italic().into()));
    for (before, after) in entry.differences() {
        lines.push(Line::default());
        for (tag, words) in word_diff(before, after) {
            let style = match tag {
                ChangeTag::Equal => Style::new().dim(),
                ChangeTag::Delete => Style::new().red(),
                ChangeTag::Insert => Style::new().green(),
            };
            for (index, part) in words.split('\n').enumerate() {
                lines.extend((index > 0).then(Line::default));
                if let Some(line) = lines.last_mut() {
                    line.push_span(text(part).style(style));
                }
            }
        }
    }
    lines
}

fn prompt(app: &App) -> Vec<Line<'static>> {
    let (first, second): (Line, Line) = match &app.mode {
        Mode::Explaining(change, reason) => (
            text(&format!("{change}. Why? {reason}_")).bold().into(),
            keys(&[("Enter", "save"), ("Esc", "cancel")]),
        ),
        Mode::Linking(from) => (
            text(&format!("Choose the finding that is the same as {}", from.short())).bold().into(),
            keys(&[("j/k", "move"), ("Enter", "link"), ("Esc", "cancel")]),
        ),
        Mode::Searching => (
            text(&format!("Search: {}_", app.search)).bold().into(),
            keys(&[("Enter", "keep"), ("Esc", "clear")]),
        ),
        Mode::Browsing | Mode::Help => {
            let agree =
                app.selected().is_some_and(|thread| thread.needs_person).then_some(("y", "agree"));
            let decisions = [
                ("c", "confirm"),
                ("f", "false positive"),
                ("a", "accept"),
                ("d", "defer"),
                ("x", "fixed"),
                ("o", "reopen"),
            ];
            let others = [
                ("j/k", "move"),
                ("/", "search"),
                ("Space", "mark"),
                ("l", "link"),
                ("e", "edit"),
                ("?", "all keys"),
                ("q", "quit"),
            ];
            let second = if app.notice.is_empty() {
                keys(&others)
            } else {
                text(&app.notice).yellow().into()
            };
            (keys(&agree.into_iter().chain(decisions).collect::<Vec<_>>()), second)
        }
    };
    vec![first, second]
}

fn keys(keys: &[(&'static str, &'static str)]) -> Line<'static> {
    keys.iter().flat_map(|&(key, does)| [key.cyan().bold(), format!(" {does}  ").into()]).collect()
}

fn text(outside: &str) -> Span<'static> {
    printable(&outside.replace('\t', "    ")).into_owned().into()
}

fn colour(severity: Severity) -> Color {
    match severity {
        Severity::Critical | Severity::High => Color::Red,
        Severity::Medium => Color::Yellow,
        Severity::Low | Severity::Info => Color::Reset,
    }
}
