//! Literals that do not end at the next quote without a backslash before it.

use super::is_word_byte;

/// How deep templates inside templates are followed.
const DEEPEST: usize = 8;
/// How far back the start of a literal's prefix is looked for.
const LONGEST_PREFIX: usize = 32;

#[derive(Clone, Copy)]
pub enum Literal {
    /// Between two of these quotes, a backslash escapes nothing.
    Raw(&'static str),
    /// `r"…"` and `r#"…"#`
    RustRaw,
    /// `'"'`, where a single quote may also start a lifetime.
    QuoteCharacter,
    /// `R"x(…)x"`
    CppRaw,
    /// `@"…"`
    Verbatim,
    /// `` `…${code}…` ``
    Template,
    /// `/…/`
    Regex,
}

impl Literal {
    /// The length of such a literal, if one starts where `before` ends and `rest` begins.
    pub fn length(self, before: &[u8], rest: &[u8]) -> Option<usize> {
        let before = &before[before.len().saturating_sub(LONGEST_PREFIX)..];
        let until = |from: usize, close: &[u8]| {
            memchr::memmem::find(&rest[from..], close).map(|at| from + at + close.len())
        };
        match (self, rest.first()?) {
            (Self::Raw(quote), _) if rest.starts_with(quote.as_bytes()) => {
                until(quote.len(), quote.as_bytes())
            }
            (Self::RustRaw, b'"') => {
                let hashes = before.iter().rev().take_while(|&&it| it == b'#').count();
                let is_raw =
                    matches!(last_word(&before[..before.len() - hashes]), b"r" | b"br" | b"cr");
                is_raw.then(|| {
                    until(1, &[b"\"".as_slice(), &before[before.len() - hashes..]].concat())
                })?
            }
            (Self::QuoteCharacter, b'"') => {
                (before.ends_with(b"'") && rest.get(1) == Some(&b'\'')).then_some(1)
            }
            (Self::CppRaw, b'"')
                if matches!(last_word(before), b"R" | b"LR" | b"uR" | b"UR" | b"u8R") =>
            {
                let open = rest.iter().take(LONGEST_PREFIX).position(|&it| it == b'(')?;
                until(open, &[b")", &rest[1..open], b"\""].concat())
            }
            (Self::Verbatim, b'"') if before.ends_with(b"@") || before.ends_with(b"@$") => {
                let mut end = until(1, b"\"")?;
                while rest.get(end) == Some(&b'"') {
                    end = until(end + 1, b"\"")?;
                }
                Some(end)
            }
            (Self::Template, b'`') => quoted_length(rest, DEEPEST),
            (Self::Regex, b'/') if expects_value(before) => regex_length(rest),
            _ => None,
        }
    }
}

fn last_word(text: &[u8]) -> &[u8] {
    &text[text.iter().rposition(|&it| !is_word_byte(it)).map_or(0, |at| at + 1)..]
}

/// A JavaScript string or template, with the code and the strings inside it.
fn quoted_length(text: &[u8], depth: usize) -> Option<usize> {
    let (quote, mut at, mut braces) = (text[0], 1, 0);
    loop {
        match (*text.get(at)?, braces) {
            (b'\\', _) => at += 1,
            (byte, 0) if byte == quote => return Some(at + 1),
            (b'\n', 0) if quote != b'`' => return None,
            (b'{', 0) if quote == b'`' && text[at - 1] == b'$' => braces = 1,
            (b'{', 1..) => braces += 1,
            (b'}', 1..) => braces -= 1,
            (b'`' | b'"' | b'\'', 1..) => {
                at += quoted_length(&text[at..], depth.checked_sub(1)?)? - 1
            }
            _ => {}
        }
        at += 1;
    }
}

/// Elsewhere a slash divides, or closes a tag.
fn expects_value(before: &[u8]) -> bool {
    let before = before.trim_ascii_end();
    before.last().is_none_or(|it| b"(,=:[!&|?;~".contains(it))
        || before.ends_with(b"=>")
        || last_word(before) == b"return"
}

fn regex_length(text: &[u8]) -> Option<usize> {
    const LONGEST: usize = 2000;
    let (mut at, mut in_class) = (1, false);
    while at < LONGEST {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' => at += 1,
            b'[' => in_class = true,
            b']' => in_class = false,
            b'/' if !in_class => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
    None
}
