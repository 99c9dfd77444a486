//! The functions and types of a file, told by their headers and their indentation.

use std::ops::{Deref, Range};

use super::{Context, Document, Language, is_word_byte, regions};

/// No header is looked for past this many bytes of a line.
const HEADER_BYTES: usize = 240;
/// Deeper definitions count as part of the one around them, which bounds the length of names.
const DEEPEST: usize = 8;
const STATEMENTS: &[&str] = &[
    "if",
    "else",
    "elif",
    "for",
    "foreach",
    "while",
    "do",
    "switch",
    "case",
    "try",
    "catch",
    "return",
    "throw",
    "new",
    "await",
    "yield",
    "with",
    "using",
    "lock",
    "synchronized",
    "when",
    "function",
    "typeof",
    "until",
    "guard",
];

pub struct Scope {
    /// With the names of the scopes around it, as in `Cart.total`. Empty for the file itself.
    pub name: String,
    pub lines: Range<usize>,
    /// The line that has its name. Decorators come before it.
    pub header: usize,
}

impl Scope {
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

/// The file itself, then its definitions in order.
pub struct Scopes {
    all: Vec<Scope>,
    innermost: Vec<u32>,
}

/// A line on which code begins.
pub(super) struct Statement<'a> {
    pub indent: usize,
    pub text: &'a str,
}

impl Statement<'_> {
    /// Whether it belongs to the statement above, though it is indented no deeper.
    pub fn continues(&self) -> bool {
        let word = leading_word(self.text);
        self.text.starts_with([')', ']', '}', '{'])
            || matches!(word, "end" | "where" | "fi" | "done" | "esac" | "then" | "else" | "elif")
    }

    pub fn is_decorator(&self) -> bool {
        self.text.starts_with('@') || self.text.starts_with("#[")
    }
}

impl Document {
    /// `None` for a line that is blank, a comment, a directive, or the rest of a string.
    pub(super) fn statement(&self, line: usize) -> Option<Statement<'_>> {
        let whole = self.line(line);
        let text = whole.trim_ascii_start();
        let indent = whole.len() - text.len();
        let at = self.line_start(line) + indent;
        let region = regions::holding(self.regions(), at);
        let is_code = region.is_none_or(|it| it.context == Context::String && it.bytes.start == at);
        let is_directive = text.starts_with('#') && !text.starts_with("#[");
        (is_code && !text.is_empty() && !is_directive).then_some(Statement { indent, text })
    }
}

impl Scopes {
    pub(super) fn of(document: &Document) -> Self {
        let count = document.line_count();
        let mut all = vec![Scope { name: String::new(), lines: 0..count, header: 0 }];
        // Each with its indentation.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let mut decorated: Option<(usize, usize)> = None;
        for line in 0..count {
            let statement = document.statement(line);
            if let Some(statement) = &statement {
                let ends = |indent: usize| {
                    statement.indent < indent
                        || statement.indent == indent && !statement.continues()
                };
                while open.pop_if(|(_, indent)| ends(*indent)).is_some() {}
                let first = decorated.take_if(|(_, indent)| ends(*indent)).map_or(line, |it| it.0);
                let name = defined_name(document, line, statement.text);
                if let Some(name) = name.filter(|_| open.len() < DEEPEST) {
                    let name = match open.last() {
                        Some(&(outer, _)) => format!("{}.{name}", all[outer].name),
                        None => name.to_owned(),
                    };
                    open.push((all.len(), statement.indent));
                    all.push(Scope { name, lines: first..line, header: line });
                } else if statement.is_decorator() && decorated.is_none() {
                    decorated = Some((first, statement.indent));
                }
            }
            if statement.is_some() || document.starts_in_string(line) {
                open.iter().for_each(|&(scope, _)| all[scope].lines.end = line + 1);
            }
        }
        let mut innermost = vec![0; count];
        for (index, scope) in all.iter().enumerate().skip(1) {
            innermost[scope.lines.clone()].fill(index as u32);
        }
        Self { all, innermost }
    }

    /// The index of the innermost scope of a line.
    pub fn index_at(&self, line: usize) -> usize {
        self.innermost.get(line).map_or(0, |&index| index as usize)
    }

    pub fn has(&self, name: &str) -> bool {
        self.all.iter().any(|scope| scope.name == name)
    }

    pub fn at(&self, line: usize) -> &Scope {
        &self.all[self.index_at(line)]
    }
}

impl Deref for Scopes {
    type Target = [Scope];

    fn deref(&self) -> &[Scope] {
        &self.all
    }
}

impl Document {
    pub(super) fn starts_in_string(&self, line: usize) -> bool {
        let at = self.line_start(line);
        regions::holding(self.regions(), at)
            .is_some_and(|region| region.context == Context::String && region.bytes.start < at)
    }
}

fn defined_name<'a>(document: &Document, line: usize, text: &'a str) -> Option<&'a str> {
    let text = &text[..text.floor_char_boundary(HEADER_BYTES)];
    name_after_keyword(text, document.language).or_else(|| {
        let opens_block =
            || text.trim_end().ends_with('{') || document.line(line + 1).trim() == "{";
        document.language.bare_definitions.then(|| bare_name(text, opens_block()))?
    })
}

/// As in `pub(crate) async fn name`, `func (c *Cart) name` and `impl<T> Trait for Name`.
fn name_after_keyword<'a>(mut text: &'a str, language: &Language) -> Option<&'a str> {
    const MODIFIERS: usize = 4;
    for _ in 0..=MODIFIERS {
        let word = leading_word(text);
        let rest = &text[word.len()..];
        if language.definitions.contains(&word) && rest.starts_with([' ', '<', '*']) {
            let rest = after_brackets(rest.trim_start_matches([' ', '*']));
            let rest = rest.split_once(" for ").map_or(rest, |(_, target)| target);
            let name = leading_word(rest.strip_prefix("self.").unwrap_or(rest));
            return Some(name).filter(|name| !name.is_empty());
        }
        if word.is_empty() || STATEMENTS.contains(&word) {
            break;
        }
        text = after_brackets(rest);
    }
    None
}

/// As in `static int name(void) {`, `name() {` and `const name = (a) => {`.
fn bare_name(text: &str, opens_block: bool) -> Option<&str> {
    let (head, tail) = text.split_once('(')?;
    if STATEMENTS.contains(&leading_word(head)) || leading_word(head).is_empty() {
        return None;
    }
    if let Some((_, name)) = head.rsplit_once("function ").filter(|it| !it.1.trim().is_empty()) {
        return Some(name.trim()).filter(|_| opens_block);
    }
    let is_lambda = head.contains("function") || tail.contains("=>");
    let head = match head.split_once('=').or_else(|| head.split_once(": ")) {
        Some((target, value)) => {
            let is_direct = matches!(leading_word(value.trim_start()), "" | "async" | "function");
            (opens_block && is_lambda && is_direct).then_some(target)?
        }
        None => {
            let has_type = head.trim_end().contains(' ');
            let wraps = has_type && text.trim_end().ends_with([',', '(']);
            let is_call = head.contains('.') || tail.contains("function") || tail.contains("=>");
            ((opens_block || wraps) && !is_call).then_some(head)?
        }
    };
    let is_separator = |c: char| c.is_ascii() && !is_word_byte(c as u8) && c != '-';
    head.trim_end().rsplit(is_separator).next().filter(|name| !name.is_empty())
}

fn leading_word(text: &str) -> &str {
    &text[..text.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(text.len())]
}

fn after_brackets(text: &str) -> &str {
    let close = match text.bytes().next() {
        Some(b'(') => ')',
        Some(b'<') => '>',
        _ => return text.trim_start(),
    };
    text.split_once(close).map_or("", |(_, rest)| rest.trim_start_matches(['>', ' ']))
}
