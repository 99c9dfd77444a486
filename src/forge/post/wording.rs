//! The text of our comments. Whatever a reviewer or a person wrote stays text in them.

use itertools::Itertools;

use super::Defect;
use crate::forge::ForgeKind;
use crate::formats::write::markdown;
use crate::model::{DecisionKind, PlacedEdit, State};
use crate::redact::MASK;
use crate::text::printable_lines;

/// Escaping can make a text ten times as long, and GitHub takes 65,536 characters.
const BODY_BYTES: usize = 4000;
const SUGGESTION_BYTES: usize = 10_000;
const NO_WIDTH: char = '\u{200b}';
/// Parts the news at the top of an edited comment from its first text.
const BELOW_NEWS: &str = "\n\n<!-- as first written -->\n\n";

/// Outside text within a line.
pub fn inline(text: &str) -> String {
    markdown::text(&unaddressed(text))
}

/// Outside text of several lines. Its fenced code stays code.
pub fn prose(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(BODY_BYTES)];
    let lines = printable_lines(kept);
    let (mut written, mut is_fenced) = (Vec::new(), false);
    for line in lines.lines() {
        let is_fence = line.trim_start().starts_with("```");
        is_fenced ^= is_fence;
        written.push(match (is_fence, is_fenced) {
            (true, _) => "```".into(),
            (false, true) => unaddressed(line),
            (false, false) => inline(line.trim_start()),
        });
    }
    written.extend(is_fenced.then(|| "```".into()));
    written.extend((kept != text).then(|| "…".into()));
    written.join("\n")
}

/// Bots and GitLab act on a comment's source, code spans included, so escapes are not enough.
fn unaddressed(line: &str) -> String {
    let mut safe = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let starts_command =
            c == '/' && before.trim().is_empty() && after.starts_with(char::is_alphabetic);
        safe.extend(starts_command.then_some(NO_WIDTH).into_iter().chain([c]));
        let is_live = match c {
            '@' => after.starts_with(char::is_alphanumeric),
            '/' => after.starts_with("review"),
            '!' | '%' | '#' | '&' => after.starts_with(|it: char| it.is_ascii_digit()),
            '-' => before.ends_with("GH") || before.ends_with("gh"),
            ':' => after.starts_with("//"),
            _ => false,
        };
        safe.extend(is_live.then_some(NO_WIDTH));
    }
    safe
}

pub fn finding(defect: &Defect, suggestion: Option<String>) -> String {
    let lead = defect.lead();
    let reviewers = defect.threads.iter().map(|it| match &it.rule {
        Some(rule) => inline(&format!("{} {rule}", it.reviewer)),
        None => inline(it.reviewer.as_str()),
    });
    let footer = format!(
        "<sub>{} · thread `{}` · To dismiss it, reply `/review false-positive REASON`</sub>",
        reviewers.take(10).join(", "),
        lead.thread.short()
    );
    let body =
        defect.threads.iter().map(|it| &it.body).find(|it| !it.is_empty()).map(|it| prose(it));
    let heading = format!("**{}**: {}", lead.severity, inline(&lead.title));
    [Some(heading), body, suggestion, Some(footer)].into_iter().flatten().join("\n\n")
}

/// An edit in the forge's own form. `None` if it cannot be given exactly and safely.
pub fn suggestion(kind: ForgeKind, edit: &PlacedEdit) -> Option<String> {
    let new = edit.new.replace("\r\n", "\n");
    let is_command = |line: &str| {
        line.trim_start().strip_prefix('/').is_some_and(|it| it.starts_with(char::is_alphabetic))
    };
    if new.len() > SUGGESTION_BYTES
        || new.contains(MASK)
        || printable_lines(&new) != new
        || new.lines().any(is_command)
    {
        return None;
    }
    match kind {
        ForgeKind::Github => Some(fenced("suggestion", new.lines())),
        ForgeKind::Gitlab => {
            Some(fenced(&format!("suggestion:-0+{}", edit.end_line - edit.line), new.lines()))
        }
        ForgeKind::Gitea => None,
    }
}

/// Edits as a diff to read, where they cannot be a suggestion.
pub fn diff(edits: &[PlacedEdit]) -> Option<String> {
    let signed = edits.iter().flat_map(PlacedEdit::signed_lines);
    let lines = signed
        .map(|(sign, line)| format!("{sign}{}", unaddressed(&printable_lines(line))))
        .collect_vec();
    let fits = (1..SUGGESTION_BYTES).contains(&lines.iter().map(String::len).sum());
    fits.then(|| fenced("diff", lines.iter().map(String::as_str)))
}

fn fenced<'a>(language: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let code: String = lines.flat_map(|line| [line, "\n"]).collect();
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}{fence}")
}

/// Why a defect is off the list. With none, it has left without a trace.
pub fn closing(defect: Option<&Defect>, commit: &str) -> String {
    let Some(defect) = defect else {
        return format!(
            "**Gone** at {commit}: the pull request no longer has this code, or nothing reports it."
        );
    };
    let lead = defect.lead();
    let decided = |kinds: &dyn Fn(DecisionKind) -> bool| {
        let decision = lead.decisions.iter().rfind(|it| kinds(it.decision))?;
        Some(format!(
            "{}, by {}: {}",
            decision.decision,
            inline(&decision.actor.name),
            brief(&decision.reason)
        ))
    };
    match lead.state {
        State::Resolved => {
            let why = defect
                .evidence
                .as_deref()
                .map(inline)
                .or_else(|| decided(&|it| it == DecisionKind::Fixed));
            format!("**Fixed** at {commit}: {}", why.unwrap_or("it is no longer reported".into()))
        }
        State::Suppressed => {
            format!("**Suppressed** at {commit}, by a comment in the code or a setting.")
        }
        _ => format!(
            "**Set aside** as {}",
            decided(&|it| it != DecisionKind::Fixed).unwrap_or_default()
        ),
    }
}

pub fn reopening(defect: &Defect, commit: &str) -> String {
    let lead = defect.lead();
    let place = lead
        .path
        .iter()
        .map(|it| inline(it.as_str()))
        .chain(lead.line.map(|it| it.to_string()))
        .join(":");
    let grounds =
        lead.grounds.as_ref().map(|it| format!(" It is contested: {it}.")).unwrap_or_default();
    format!("**Back** at {commit}, in {place}.{grounds}")
}

/// Puts news above a comment's first text, in the place of earlier news.
pub fn with_news(news: &str, text: &str) -> String {
    format!("{news}{BELOW_NEWS}{}", text.split_once(BELOW_NEWS).map_or(text, |(_, first)| first))
}

/// Outside text that is short enough for a cell.
pub fn brief(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(300)];
    inline(kept) + if kept == text { "" } else { "…" }
}
