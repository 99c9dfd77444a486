//! Here-documents: text that an operator announces, and that starts on the next line.

use super::is_word_byte;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heredoc {
    /// `<<EOF`, `<<-'EOF'`, `<< \EOF`
    Shell,
    /// `<<EOF`, `<<~'EOF'`. With a space after it, the operator appends or shifts.
    Ruby,
    /// `<<<EOF`, `<<<'EOF'`. Code may follow the closing word.
    Php,
}

impl Heredoc {
    /// The word that will close it, if one is announced where `before` ends and `rest` begins.
    pub fn announced<'a>(self, before: &[u8], rest: &'a [u8]) -> Option<&'a [u8]> {
        let operator: &[u8] = if self == Self::Php { b"<<<" } else { b"<<" };
        let rest = rest.strip_prefix(operator).filter(|_| !before.ends_with(b"<"))?;
        let rest = rest.strip_prefix(b"-").or(rest.strip_prefix(b"~")).unwrap_or(rest);
        let spaces = rest.iter().take_while(|&&it| self != Self::Ruby && b" \t".contains(&it));
        let rest = &rest[spaces.count()..];
        let word = match rest {
            [quote @ (b'\'' | b'"' | b'`'), rest @ ..] => {
                &rest[..memchr::memchr2(*quote, b'\n', rest)?]
            }
            [b'\\', rest @ ..] | rest => {
                let is_part = |it: u8| is_word_byte(it) || self == Self::Shell && it == b'-';
                &rest[..rest.iter().take_while(|&&it| is_part(it)).count()]
            }
        };
        word.first().is_some_and(|it| !it.is_ascii_digit()).then_some(word)
    }

    /// The length of `text` up to the end of the closing word, which starts a line.
    pub fn length(self, text: &[u8], word: &[u8]) -> Option<usize> {
        memchr::memchr_iter(b'\n', text).find_map(|newline| {
            let line = &text[newline + 1..];
            let indent = line.iter().take_while(|it| b" \t".contains(it)).count();
            let closes =
                line[indent..].strip_prefix(word)?.first().is_none_or(|&next| match self {
                    Self::Php => !is_word_byte(next),
                    Self::Shell | Self::Ruby => b"\r\n".contains(&next),
                });
            closes.then_some(newline + 1 + indent + word.len())
        })
    }
}
