//! What is on screen, and what each key does to it.

use std::fmt;

use itertools::Itertools;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use crate::model::{DecisionKind, FindingRef, ListedThread, ThreadDetail};

const PAGE: isize = 10;

/// A write. It holds the addresses that were on screen when its key was pressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Decide(Vec<FindingRef>, DecisionKind),
    Link(FindingRef, FindingRef),
    Unlink(FindingRef),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decide(addresses, decision) => {
                write!(f, "{} {decision}", addresses.iter().map(|it| it.short()).join(" "))
            }
            Self::Link(a, b) => write!(f, "{} linked to {}", a.short(), b.short()),
            Self::Unlink(address) => write!(f, "{} unlinked", address.short()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Write(Change, String),
    Edit(Box<ListedThread>),
    Apply(FindingRef),
    Reload,
    Quit,
}

pub enum Mode {
    Browsing,
    /// Choosing what to link this finding to.
    Linking(FindingRef),
    Explaining(Change, String),
}

pub struct App {
    pub threads: Vec<ListedThread>,
    pub table: TableState,
    pub detail: Option<ThreadDetail>,
    pub scroll: u16,
    pub mode: Mode,
    pub notice: String,
}

impl App {
    pub fn new(threads: Vec<ListedThread>) -> Self {
        let table = TableState::new().with_selected(0);
        Self {
            threads,
            table,
            detail: None,
            scroll: 0,
            mode: Mode::Browsing,
            notice: String::new(),
        }
    }

    pub fn selected(&self) -> Option<&ListedThread> {
        self.threads.get(self.table.selected()?)
    }

    /// The selected finding, if its detail has yet to be loaded.
    pub fn missing_detail(&self) -> Option<FindingRef> {
        self.selected().filter(|_| self.detail.is_none()).map(ListedThread::address)
    }

    /// Takes a fresh list, and stays on the same thread or else at the same height.
    pub fn replace(&mut self, threads: Vec<ListedThread>) {
        let selected = self.selected().map(|thread| thread.thread);
        self.threads = threads;
        let same = self.threads.iter().position(|thread| Some(thread.thread) == selected);
        self.table.select(same.or(self.table.selected()));
        self.step(0);
    }

    /// What the selected finding may be the same as, by the latest judgment that doubted it.
    pub fn candidates(&self) -> Vec<FindingRef> {
        let latest = self.detail.as_ref().and_then(|detail| detail.history.last());
        let candidates = latest.and_then(|event| event.entry.candidates.as_ref());
        candidates.into_iter().flatten().map(|candidate| candidate.finding).take(9).collect()
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Action> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return (key.code == KeyCode::Char('c')).then_some(Action::Quit);
        }
        self.notice.clear();
        match (&mut self.mode, key.code) {
            (Mode::Browsing, KeyCode::Esc | KeyCode::Char('q')) => return Some(Action::Quit),
            (_, KeyCode::Esc) => self.mode = Mode::Browsing,
            (Mode::Explaining(_, reason), KeyCode::Char(c)) => reason.push(c),
            (Mode::Explaining(_, reason), KeyCode::Backspace) => drop(reason.pop()),
            (Mode::Explaining(change, reason), KeyCode::Enter) => {
                let reason =
                    Some(reason.trim()).filter(|it| !it.is_empty()).unwrap_or("decided in triage");
                let action = Action::Write(change.clone(), reason.to_owned());
                self.mode = Mode::Browsing;
                return Some(action);
            }
            (Mode::Explaining(..), _) => {}
            (_, KeyCode::Down | KeyCode::Char('j')) => self.step(1),
            (_, KeyCode::Up | KeyCode::Char('k')) => self.step(-1),
            (_, KeyCode::PageDown) => self.step(PAGE),
            (_, KeyCode::PageUp) => self.step(-PAGE),
            (_, KeyCode::Char('J' | ' ')) => self.scroll = self.scroll.saturating_add(3),
            (_, KeyCode::Char('K')) => self.scroll = self.scroll.saturating_sub(3),
            (&mut Mode::Linking(from), KeyCode::Enter | KeyCode::Char('l')) => {
                self.explain(Change::Link(from, self.selected()?.address()));
            }
            (Mode::Browsing, KeyCode::Char('r')) => return Some(Action::Reload),
            (Mode::Browsing, KeyCode::Char(key)) => return self.act_on_selected(key),
            _ => {}
        }
        None
    }

    fn act_on_selected(&mut self, key: char) -> Option<Action> {
        let thread = self.selected()?;
        let address = thread.address();
        let addresses = thread.addresses().collect_vec();
        let decide = |decision| Change::Decide(addresses, decision);
        match key {
            'e' => return Some(Action::Edit(Box::new(thread.clone()))),
            's' => return Some(Action::Apply(address)),
            'y' => {
                let proposal = thread.proposal()?;
                return Some(Action::Write(decide(proposal.decision), proposal.reason.clone()));
            }
            'c' => self.explain(decide(DecisionKind::Confirmed)),
            'f' => self.explain(decide(DecisionKind::FalsePositive)),
            'a' => self.explain(decide(DecisionKind::AcceptedRisk)),
            'd' => self.explain(decide(DecisionKind::Deferred)),
            'x' => self.explain(decide(DecisionKind::Fixed)),
            'o' => self.explain(decide(DecisionKind::Reopened)),
            'u' => self.explain(Change::Unlink(address)),
            'l' => self.mode = Mode::Linking(address),
            digit => {
                let index = usize::try_from(digit.to_digit(10)?).ok()?.checked_sub(1)?;
                self.explain(Change::Link(address, *self.candidates().get(index)?));
            }
        }
        None
    }

    fn explain(&mut self, change: Change) {
        self.mode = Mode::Explaining(change, String::new());
    }

    fn step(&mut self, rows: isize) {
        let wanted = self.table.selected().unwrap_or(0).saturating_add_signed(rows);
        self.table.select(Some(wanted.min(self.threads.len().saturating_sub(1))));
        (self.detail, self.scroll) = (None, 0);
    }
}
