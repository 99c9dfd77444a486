//! What is on screen, and what each key does to it.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use jiff::Timestamp;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use crate::model::{DecisionKind, FindingRef, ListedThread, ThreadDetail, ThreadId};
use crate::text::counted;

const PAGE: isize = 10;
/// More findings than this are counted, so that the prompt has room for the reason.
const NAMED: usize = 2;

/// A write. It holds the addresses that were on screen when its key was pressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Decide {
        findings: Vec<FindingRef>,
        decision: DecisionKind,
        /// What a duplicate repeats.
        of: Option<FindingRef>,
        /// When a deferral ends.
        until: Option<Timestamp>,
    },
    Link(FindingRef, FindingRef),
    Unlink(FindingRef),
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decide { findings, decision, .. } if findings.len() > NAMED => {
                write!(f, "{} {decision}", counted(findings.len(), "finding"))
            }
            Self::Decide { findings, decision, .. } => {
                write!(f, "{} {decision}", findings.iter().map(|it| it.short()).join(" "))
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
    Searching,
    Help,
}

pub struct App {
    all: Vec<ListedThread>,
    /// Those that match the search.
    pub threads: Vec<ListedThread>,
    pub search: String,
    /// If there are any, a decision goes to these and not to the row under the cursor.
    pub marked: BTreeSet<ThreadId>,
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
            all: threads.clone(),
            threads,
            search: String::new(),
            marked: BTreeSet::new(),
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
        self.all = threads;
        self.marked = self.marked_rows().map(|it| it.thread).collect();
        self.apply_search();
    }

    pub fn total(&self) -> usize {
        self.all.len()
    }

    fn marked_rows(&self) -> impl Iterator<Item = &ListedThread> {
        self.all.iter().filter(|it| self.marked.contains(&it.thread))
    }

    fn apply_search(&mut self) {
        let selected = self.selected().map(|thread| thread.thread);
        let search = self.search.to_lowercase();
        self.threads = self.all.iter().filter(|it| matches(it, &search)).cloned().collect();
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
            (Mode::Help, _) | (Mode::Searching, KeyCode::Enter) => self.mode = Mode::Browsing,
            (Mode::Searching, KeyCode::Char(c)) => self.edit_search(|search| search.push(c)),
            (Mode::Searching, KeyCode::Backspace) => self.edit_search(|search| _ = search.pop()),
            (Mode::Browsing, KeyCode::Esc) if !self.marked.is_empty() => self.marked.clear(),
            (Mode::Browsing | Mode::Searching, KeyCode::Esc) if !self.search.is_empty() => {
                self.mode = Mode::Browsing;
                self.edit_search(String::clear);
            }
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
            (_, KeyCode::Char('J')) => self.scroll = self.scroll.saturating_add(3),
            (_, KeyCode::Char('K')) => self.scroll = self.scroll.saturating_sub(3),
            (&mut Mode::Linking(from), KeyCode::Enter | KeyCode::Char('l')) => {
                self.explain(Change::Link(from, self.selected()?.address()));
            }
            (Mode::Browsing, KeyCode::Char('/')) => self.mode = Mode::Searching,
            (Mode::Browsing, KeyCode::Char('?')) => self.mode = Mode::Help,
            (Mode::Browsing, KeyCode::Char('*')) => {
                self.toggle_marks(self.threads.iter().map(|it| it.thread).collect());
            }
            (Mode::Browsing, KeyCode::Char(' ')) => {
                self.toggle_marks([self.selected()?.thread].into());
                self.step(1);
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
        let findings = match self.marked.is_empty() {
            true => thread.addresses().collect_vec(),
            false => self.marked_rows().flat_map(ListedThread::addresses).collect(),
        };
        let decide = |decision| Change::Decide { findings, decision, of: None, until: None };
        match key {
            'e' => return Some(Action::Edit(Box::new(thread.clone()))),
            's' => return Some(Action::Apply(address)),
            'y' => {
                let proposal = thread.proposal()?;
                let agreed = Change::Decide {
                    findings: thread.addresses().collect(),
                    decision: proposal.decision,
                    of: proposal.duplicate_of,
                    until: proposal.until,
                };
                return Some(Action::Write(agreed, proposal.reason.clone()));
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

    fn edit_search(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.search);
        self.apply_search();
    }

    /// Marks these, or unmarks them if all are marked.
    fn toggle_marks(&mut self, ids: BTreeSet<ThreadId>) {
        let are_marked = ids.is_subset(&self.marked);
        self.marked = if are_marked { &self.marked - &ids } else { &self.marked | &ids };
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

/// Whether each word of a lower-case search is somewhere in the thread.
fn matches(thread: &ListedThread, search: &str) -> bool {
    if search.is_empty() {
        return true;
    }
    let ListedThread { title, body, severity, state, .. } = thread;
    let (ids, reviewers) =
        (thread.addresses().map(|it| it.short()).join(" "), thread.reviewers().join(" "));
    let (path, rule) = (thread.path.iter().join(""), thread.rule.iter().join(""));
    let text = format!(
        "{} {ids} {reviewers} {path} {rule} {severity} {state} {title} {body}",
        thread.thread
    );
    let text = text.to_lowercase();
    search.split_whitespace().all(|word| text.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Actor, Decision, FindingId, RecordId, Role, RunId, ShortHash, Stored};

    #[test]
    fn agreeing_with_an_agent_keeps_what_a_duplicate_repeats() {
        let [original, repeat] = [1, 2]
            .map(|it| FindingRef { run: RunId::of(["run"]), finding: FindingId::Reported(it) });
        let thread = ListedThread::example(repeat, "Charged twice");
        let record = Decision {
            actor: Actor { name: "bot".into(), role: Role::Agent },
            at: Timestamp::UNIX_EPOCH,
            comment: None,
            decision: DecisionKind::Duplicate,
            duplicate_of: Some(original),
            finding: repeat,
            reason: "One cause".into(),
            severity: thread.severity,
            code_hash: ShortHash::of(["code"]),
            supersedes: Vec::new(),
            thread: thread.thread,
            until: None,
        };
        let decisions = vec![Stored { id: RecordId::of(["decision"]), record }];
        let mut app = App::new(vec![ListedThread { needs_person: true, decisions, ..thread }]);
        let agreed = Change::Decide {
            findings: vec![repeat],
            decision: DecisionKind::Duplicate,
            of: Some(original),
            until: None,
        };
        let action = app.press(KeyCode::Char('y').into());
        assert_eq!(action, Some(Action::Write(agreed, "One cause".into())));
    }
}
