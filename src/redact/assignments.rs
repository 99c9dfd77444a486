//! Values that are given to secret-like names, in code, configuration and messages.

use regex::bytes::{Captures, Match};

use super::{Pattern, Secret, SecretKind, is_placeholder};

pub(super) const TRIGGERS: &[&str] = &[
    "passw",
    "passphrase",
    "_pass",
    "pwd",
    "secret",
    "token",
    "credential",
    "_key",
    "-key",
    "apikey",
    "accesskey",
    "privatekey",
    "accountkey",
    "authkey",
];

/// A name that holds a secret-like `word`, an `operator` with perhaps a type before it, and a value:
/// a YAML `block`, a string in quotes of any kind, or a `bare` word. A type is one word or a union, and
/// a space follows it. Without that space it is `unspaced`, and could as well be padded base64.
static ASSIGNMENT: Pattern = Pattern::new(
    r#"(?xim)
    (?<word> pass(?:word|wd|phrase) | _pass\b | pwd | secret | token | credential
      | (?:api|access|private|account|auth)[_-]?key | (?:signing|encryption|master|license)[_-]key )
    (?<ending> [\w-]* ) [\\"'\]]*
    (?<operator> [\ \t]*
      (?: (?: :[\ \t]* (?:&'\w+\ )? (?:&?mut\ )? (?:[&\w\[\]?]|\ ?\|\ ?){1,24} [\ \t] | \ string )? [\ \t]* =
        | => | := | [=!]==? | : ) [\ \t]* )
    (?: [|>][-+]? \r?\n [+-]?[\ \t]+ (?<block> [^\r\n]+ )
      | (?: (?:&'\w+\ )? (?<unspaced> (?:[&\w\[\]?]|\ ?\|\ ?){1,24} ) = [\ \t]* )?
        (?: \(? \r?\n [+-]?[\ \t]* )?
        [bfru@]{0,2} \\? (?: "(?:"")? (?<double> (?:[^"\\\n] | \\[^"\n] | \\"[^\s,})])* ) \\?"
                      | '(?:'')? (?<single> (?:\\'\w | [^'\n])* ) ' | ` (?<back> [^`\n]* ) ` )
      | (?<bare> [^\s"'`,;&()<>\[\]{}\\=] [^\s"'`,;&()<>\[\]{}\\]* )
        (?: (?<call> [(<\[{] ) | (?<line_end> \r?$ ) )? )"#,
);

const TYPE_NAMES: &[&[u8]] = &[b"string", b"number", b"boolean", b"object", b"required"];

/// Endings that make a name say something about a secret without holding it.
const HARMLESS_ENDINGS: &[&str] = &[
    "file", "path", "dir", "name", "url", "uri", "env", "var", "field", "header", "label",
    "prompt", "type", "kind", "id", "length", "len", "message", "error", "pattern", "regex",
];

pub(super) fn find(text: &str, found: &mut Vec<Secret>) {
    for groups in ASSIGNMENT.regex().captures_iter(text.as_bytes()) {
        let quoted = ["double", "single", "back"].iter().find_map(|name| groups.name(name));
        let quoted = quoted.filter(|it| !is_between_strings(text.as_bytes(), it));
        let bare = groups.name("bare").or(groups.name("unspaced"));
        let bare = bare.filter(|it| is_bare_literal(&groups, it.as_bytes()));
        for value in [quoted, groups.name("block"), bare].into_iter().flatten() {
            if !is_placeholder(value.as_bytes().trim_ascii())
                && holds_secret(&groups["word"], &groups["ending"], value.len())
            {
                found.push(Secret { bytes: value.range(), kind: SecretKind::Likely });
            }
        }
    }
}

/// Whether the quote before `value` closes a string, as in `"Password: " + shown + "!"`.
fn is_between_strings(text: &[u8], value: &Match) -> bool {
    /// Keeps the work linear on a very long line.
    const LOOK_BACK: usize = 200;
    let [b' ' | b')' | b',' | b';', rest @ ..] = value.as_bytes() else { return false };
    let before = &text[..value.start()];
    let line = before.iter().rev().take(LOOK_BACK).take_while(|byte| **byte != b'\n');
    let closes = line.filter(|byte| Some(*byte) == before.last()).count() % 2 == 0;
    // An apostrophe or an outer string makes that count wrong, so a random word is hidden anyway.
    let is_random_word = !rest.contains(&b' ') && rest.iter().any(u8::is_ascii_digit);
    closes && !is_random_word
}

fn holds_secret(word: &[u8], ending: &[u8], value_length: usize) -> bool {
    // Parsers are full of short things called tokens.
    if word.eq_ignore_ascii_case(b"token") {
        return ending.iter().all(u8::is_ascii_digit) && value_length >= 8;
    }
    let ending = ending.to_ascii_lowercase();
    !HARMLESS_ENDINGS.iter().any(|harmless| ending.ends_with(harmless.as_bytes()))
}

/// Without quotes, a value could as well be a variable, a type or a call.
fn is_bare_literal(groups: &Captures, value: &[u8]) -> bool {
    let (word, operator) = (&groups["word"], &groups["operator"]);
    let is_upper_case = !word.iter().any(u8::is_ascii_lowercase);
    if groups.name("call").is_some() {
        return false;
    } else if is_upper_case && operator == b"=" {
        return value.len() >= 4;
    }
    let repeats_word = value.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    let is_code = value.windows(2).any(|pair| pair == b"::")
        || value.contains(&b'.') && (repeats_word || value.starts_with(b"self."))
        || is_upper_case && value.iter().all(u8::is_ascii_digit);
    let looks_random = value.ends_with(b"=")
        || value.iter().any(|byte| byte.is_ascii_digit() || b"!@#%^+".contains(byte));
    // As in YAML and properties files. Code would have a comma there, or spaces around its `=`.
    let is_setting = groups.name("line_end").is_some()
        && matches!(operator, b"=" | b": ")
        && value.iter().all(u8::is_ascii_lowercase)
        && !(repeats_word || TYPE_NAMES.contains(&value));
    value.len() >= 6 && !is_code && (looks_random || is_setting)
}
