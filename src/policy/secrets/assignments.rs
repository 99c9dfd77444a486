//! Values that are given to secret-like names, in code, configuration and messages.

use regex::bytes::Captures;

use super::{Kind, Pattern, Secret, is_stand_in};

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

static ASSIGNMENT: Pattern = Pattern::new(
    r#"(?xi)
    ( pass(?:word|wd|phrase) | _pass\b | pwd | secret | token | credential
    | (?:api|access|private|account|auth)[_-]?key | (?:signing|encryption|master|license)[_-]key )
    ([\w-]*) [\\"'\]]* [\ \t]*
    ( (?::[\ \t]*[&\w'\ ]{1,16}|\ string)?[\ \t]*= | => | := | [=!]==? | : ) ([\ \t]*)
    (?: [bru@]?\\?(?: "((?:[^"\\\n]|\\[^"\n]|\\"[^\s,})])*)\\?" | '([^'\n]*)' | `([^`\n]*)` )
      | ([^\s"'`,;&()<>\[\]{}\\=][^\s"'`,;&()<>\[\]{}\\]*) ([(<\[{]?) )"#,
);

/// Endings that make a name say something about a secret without holding it.
const HARMLESS_ENDINGS: &[&str] = &[
    "file", "path", "dir", "name", "url", "uri", "env", "var", "field", "header", "label",
    "prompt", "type", "kind", "id", "length", "len", "message", "error", "pattern", "regex",
];

pub(super) fn find(text: &str, found: &mut Vec<Secret>) {
    for groups in ASSIGNMENT.regex().captures_iter(text.as_bytes()) {
        let Some(value) = (5..=8).find_map(|index| groups.get(index)) else { continue };
        let is_literal = match groups.get(8) {
            Some(bare) => is_bare_literal(&groups, bare.as_bytes()),
            // Otherwise the quote closed a string that only ended with the name.
            None => !matches!(value.as_bytes(), [b' ' | b')' | b',' | b';', ..]),
        };
        let (word, ending) = (&groups[1], &groups[2]);
        if is_literal && !is_stand_in(value.as_bytes()) && holds_secret(word, ending, value.len()) {
            found.push(Secret { bytes: value.range(), kind: Kind::Likely });
        }
    }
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
    let opens_call = !groups[9].is_empty();
    let is_shouted = !groups[1].iter().any(u8::is_ascii_lowercase);
    let is_environment = is_shouted && &groups[3] == b"=" && groups[4].is_empty();
    let is_path = value.windows(2).any(|pair| pair == b"::") || value.starts_with(b"self.");
    let word = &groups[1];
    let repeats_word = value.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    let is_field = repeats_word && value.contains(&b'.');
    let is_constant = is_shouted && !is_environment && value.iter().all(u8::is_ascii_digit);
    let is_odd = |byte: &u8| byte.is_ascii_digit() || b"!@#%^+".contains(byte);
    let looks_random =
        value.len() >= 6 && value.iter().any(is_odd) && !(is_path || is_field || is_constant);
    !opens_call && (looks_random || is_environment && value.len() >= 4)
}
