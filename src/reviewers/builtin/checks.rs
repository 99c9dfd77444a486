//! The checks. Each is meant to have next to no false alarms.

use super::{Hit, examples};
use crate::model::{RepoPath, Severity};
use crate::redact::{self, SecretKind};
use crate::text::is_bidi_control;

pub const HIDDEN: &str = "hidden-unicode";
const REORDERED: &str = "Bidirectional control characters reorder this line";

pub fn all(path: &RepoPath, text: &str) -> Vec<Hit> {
    let mut hits = committed_secrets(path, text);
    hits.extend(conflicts(path, text));
    // Binary files hold every character by chance, but a stray NUL does not make a file one.
    let is_binary = || text.contains('\0') && text.contains(char::REPLACEMENT_CHARACTER);
    if !text.is_ascii() && !is_binary() {
        hits.extend(hidden_characters(text));
    }
    hits
}

fn committed_secrets(path: &RepoPath, text: &str) -> Vec<Hit> {
    // Firebase's keys have the shape of Google's others, and are public by design.
    let is_firebase = text.contains("firebase") || text.contains("mobilesdk_app_id");
    let hit = |secret: redact::Secret| {
        let (what, severity) = match secret.kind {
            SecretKind::Token(_) if is_made_up(&text[secret.bytes.clone()]) => return None,
            SecretKind::Token("Google API key") if is_firebase => return None,
            SecretKind::Token(name) => (name, Severity::Critical),
            SecretKind::PrivateKey if examples::is_for_tests(path) => {
                ("Private key", Severity::Low)
            }
            SecretKind::PrivateKey => ("Private key", Severity::Critical),
            SecretKind::Likely => return None,
        };
        Some(Hit {
            start: secret.bytes.start,
            rule: "committed-secret",
            severity,
            title: format!("{what} is committed"),
            advice: "Revoke it, since it stays in the history, and load the new one from outside \
                the repository. If it is no secret, put `git-review:allow` in a comment on this line.",
        })
    };
    redact::find(text).into_iter().filter_map(hit).collect()
}

/// Documentation spells out that a token is not real, or fills it with one character.
fn is_made_up(token: &str) -> bool {
    let token = token.to_ascii_lowercase();
    let is_filler = token.as_bytes().windows(10).any(|run| run.iter().all(|byte| *byte == run[0]));
    is_filler || ["example", "placeholder", "your_", "your-"].iter().any(|it| token.contains(it))
}

/// All three markers in order, since each alone has other uses.
fn conflicts(path: &RepoPath, text: &str) -> Vec<Hit> {
    let mut hits = Vec::new();
    if !text.contains(">>>>>>>") {
        return hits;
    }
    let quoted = examples::quoted(path, text);
    let is_quoted = |at: usize| {
        quoted.get(quoted.partition_point(|it| it.end <= at)).is_some_and(|it| it.contains(&at))
    };
    let (mut opened, mut is_divided, mut start) = (None, false, 0);
    for line in text.split_inclusive('\n') {
        let is_marker = |marker| {
            line.strip_prefix(marker)
                .is_some_and(|it: &str| it.starts_with(' ') || it.trim().is_empty())
        };
        if is_marker("<<<<<<<") {
            (opened, is_divided) = (Some(start), false);
        } else if line.trim_end() == "=======" {
            is_divided = true;
        } else if is_marker(">>>>>>>") && is_divided {
            hits.extend(opened.take().map(|start| Hit {
                start,
                rule: "conflict-marker",
                severity: if is_quoted(start) { Severity::Low } else { Severity::High },
                title: "Unresolved merge conflict".into(),
                advice: "Keep one side or combine them, and remove the three marker lines.",
            }));
        }
        start += line.len();
    }
    hits
}

fn hidden_characters(text: &str) -> Vec<Hit> {
    let mut hits = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(title) = (!line.is_ascii()).then(|| deception(line)).flatten() {
            let advice = "What a reader sees here is not what a compiler or a model reads. \
                Remove the characters, or write them as escapes.";
            // A reversed name in a list of authors has no code to disguise.
            let is_prose = title == REORDERED && !line.contains(|c: char| c.is_ascii_punctuation());
            let severity = if is_prose { Severity::Low } else { Severity::High };
            hits.push(Hit { start, rule: HIDDEN, severity, title: title.into(), advice });
        }
        start += line.len();
    }
    hits
}

fn deception(line: &str) -> Option<&'static str> {
    let is_tag = |c: char| ('\u{e0020}'..='\u{e007e}').contains(&c);
    let longest_run =
        |is: &dyn Fn(char) -> bool| line.split(|c| !is(c)).map(|run| run.chars().count()).max();
    let is_selector = |c| matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    let is_blank = |c| matches!(c, '\u{200b}' | '\u{200c}' | '\u{200d}' | '\u{2060}' | '\u{3164}');
    let splits_name = line.match_indices(is_blank).any(|(at, blank)| {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        line[..at].ends_with(is_name) && line[at + blank.len()..].starts_with(is_name)
    });
    if reorders_code(line) {
        Some(REORDERED)
    // The flags of Scotland and Wales are spelled with five tags.
    } else if longest_run(&is_tag) > Some(6) || longest_run(&is_selector) > Some(3) {
        Some("Invisible characters carry hidden text")
    } else {
        splits_name.then_some("An invisible character is inside a name")
    }
}

/// Text in a right-to-left script has honest uses for the controls, and closes those it opens.
fn reorders_code(line: &str) -> bool {
    let count = |is: fn(char) -> bool| line.chars().filter(|c| is(*c)).count();
    let (controls, closers) =
        (count(is_bidi_control), count(|c| matches!(c, '\u{202c}' | '\u{2069}')));
    let is_right_to_left =
        |c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}');
    let is_honest = line.contains(is_right_to_left) && closers * 2 >= controls;
    controls > closers && !is_honest
}
