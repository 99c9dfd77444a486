//! `/review THREAD DECISION REASON`, in a comment.

use crate::model::{DecisionKind, SHORTEST_PREFIX};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParsedCommand {
    /// The start of a thread's id, or `RUN/F3`.
    pub thread: Option<String>,
    pub decision: DecisionKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadCommand {
    NoDecision,
    NoReason,
}

/// A command starts a line, outside quotations and code. Its reason runs to the next command.
pub fn commands_in(body: &str) -> Vec<Result<ParsedCommand, BadCommand>> {
    let (mut texts, mut is_fenced) = (Vec::<String>::new(), false);
    for line in body.lines() {
        is_fenced ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        let is_code = is_fenced || line.starts_with("    ");
        match line.trim_start().split_once(char::is_whitespace) {
            Some((word, rest)) if word.eq_ignore_ascii_case("/review") && !is_code => {
                texts.push(rest.into())
            }
            _ => texts.last_mut().into_iter().for_each(|text| text.extend(["\n", line])),
        }
    }
    texts.iter().filter_map(|text| parse(text)).collect()
}

/// `None` for what is meant for another bot, since several listen for `/review`.
fn parse(text: &str) -> Option<Result<ParsedCommand, BadCommand>> {
    let (first, after_first) = word(text);
    let digits = first.split('/').next().unwrap_or_default();
    let is_id = digits.len() >= SHORTEST_PREFIX && digits.bytes().all(|it| it.is_ascii_hexdigit());
    let (named, reason) = if is_id { word(after_first) } else { (first, after_first) };
    let Ok(decision) = named.parse() else {
        let is_mistyped =
            DecisionKind::ALL.iter().any(|it| strsim::jaro_winkler(named, it.as_str()) > 0.8);
        return (is_id || is_mistyped).then_some(Err(BadCommand::NoDecision));
    };
    let (thread, reason) = (is_id.then(|| first.to_ascii_lowercase()), reason.trim().to_owned());
    Some(if reason.is_empty() {
        Err(BadCommand::NoReason)
    } else {
        Ok(ParsedCommand { thread, decision, reason })
    })
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.trim_matches(['`', ':', ',']), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_its_own_is_a_command() {
        for (body, expected) in [
            (
                "/review false-positive the caller holds the lock",
                "- false-positive the caller holds the lock",
            ),
            (
                "Thanks!\r\n/Review `5C1E09AA` Deferred: later\r\nor never",
                "5c1e09aa deferred later\nor never",
            ),
            (
                "/review ab12/F3 fixed yes\n/review cd34 confirmed no",
                "ab12/f3 fixed yes; cd34 confirmed no",
            ),
            ("/review accepted-risk", "NoReason"),
            ("/review false-postive it is", "NoDecision"),
            ("/review 5c1e09aa nonsense", "NoDecision"),
            ("/review", ""),
            ("/review -i", ""),
            ("> /review fixed quoted", ""),
            ("```\n/review fixed in code\n```", ""),
            ("try /review fixed like so", ""),
            ("/reviewer fixed it", ""),
        ] {
            let shown = commands_in(body).into_iter().map(|it| match it {
                Ok(it) => {
                    format!("{} {} {}", it.thread.unwrap_or("-".into()), it.decision, it.reason)
                }
                Err(flaw) => format!("{flaw:?}"),
            });
            assert_eq!(shown.collect::<Vec<_>>().join("; "), expected);
        }
    }
}
