//! Budgets, money and times in words.

use jiff::Timestamp;

use super::{counted, grouped};
use crate::model::Budget;

impl Budget {
    /// `250 runs, 100,000,000 tokens, $25.00`, if there is any limit.
    pub fn describe(&self) -> Option<String> {
        let runs = self.runs.map(|runs| format!("{} runs", grouped(runs)));
        let tokens = self.tokens.map(|tokens| format!("{} tokens", grouped(tokens)));
        let cost = self.cost_micros.map(dollars);
        [runs, tokens, cost].into_iter().flatten().reduce(|text, more| format!("{text}, {more}"))
    }
}

/// `$1.84`, or `$0.0031` for less than a cent.
pub fn dollars(micros: u64) -> String {
    let digits = if (1..10_000).contains(&micros) { 4 } else { 2 };
    format!("${:.digits$}", micros as f64 / 1e6)
}

/// `0.4s`, `40s`, `3m 20s`, `2h 5m`.
pub fn elapsed(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0..10 => format!("{:.1}s", milliseconds as f64 / 1e3),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// `just now`, `5 minutes ago`, `2 days ago`.
pub fn ago(then: Timestamp, now: Timestamp) -> String {
    match usize::try_from(now.duration_since(then).as_mins()).unwrap_or(0) {
        0 => "just now".into(),
        minutes @ 1..60 => format!("{} ago", counted(minutes, "minute")),
        minutes @ 60..1440 => format!("{} ago", counted(minutes / 60, "hour")),
        minutes => format!("{} ago", counted(minutes / 1440, "day")),
    }
}

/// `2027-03-01`, with the time unless that is the start of the day in UTC.
pub fn moment(at: Timestamp) -> String {
    let text = at.strftime("%F %H:%M UTC").to_string();
    text.trim_end_matches(" 00:00 UTC").into()
}
