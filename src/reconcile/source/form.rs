//! The parentheses, commas and indentation that give code its meaning, as opposed to those that a
//! formatter may add or drop.

use super::{Context, Document};

/// How far a bracket's partner is looked for, in tokens.
const LONGEST_GROUP: usize = 400;
/// How far above a line the start of its block is looked for.
const LONGEST_BLOCK: usize = 200;

/// A parenthesis after one of these is not a call.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "and", "as", "assert", "async", "await", "case", "del", "elif", "else", "except", "for", "from",
    "if", "import", "in", "is", "match", "not", "of", "or", "raise", "return", "throw", "typeof",
    "unless", "while", "with", "yield",
];

/// Operators, from those that bind least. Languages agree on this much.
const PRECEDENCE: &[&[&str]] = &[
    &["?", "if", "else"],
    &["||", "or"],
    &["&&", "and"],
    &["not"],
    &["==", "!=", "===", "!==", "<=", ">=", "in", "is", "instanceof"],
    &["+", "-"],
    &["*", "/", "%"],
    &["!", "await"],
    &[".", "["],
];

impl Document {
    /// The parentheses and commas that matter between a token and the next solid one.
    pub fn punctuation_after(&self, token: usize) -> String {
        let between =
            (token + 1..self.tokens().len()).take_while(|&at| !self.tokens()[at].is_solid());
        between.filter(|&at| self.matters(at)).map(|at| self.code_at(at)).collect()
    }

    fn matters(&self, at: usize) -> bool {
        match self.code_at(at) {
            "," => self
                .beside(at, 1)
                .is_some_and(|next| !matches!(self.code_at(next), ")" | "]" | "}" | ">")),
            "(" => {
                self.is_call(at) || self.partner(at, 1).is_some_and(|end| self.regroups(at, end))
            }
            ")" => self
                .partner(at, -1)
                .is_some_and(|start| self.is_call(start) || self.regroups(start, at)),
            _ => false,
        }
    }

    fn is_call(&self, open: usize) -> bool {
        let tokens = self.tokens();
        self.beside(open, -1).is_some_and(|before| {
            let spelling = self.code_at(before);
            tokens.line_of(before) == tokens.line_of(open)
                && (tokens[before].is_word() && !KEYWORDS.contains(&spelling)
                    || matches!(spelling, ")" | "]"))
        })
    }

    /// Whether an operator beside the parentheses would bind first without them.
    fn regroups(&self, open: usize, close: usize) -> bool {
        let mut depth = 0;
        let inside = (open + 1..close).filter(|&at| {
            let is_outermost = depth == 0;
            depth += self.nesting(at);
            is_outermost
        });
        let Some(weakest) = inside.filter_map(|at| self.precedence(at)).min() else { return false };
        let beside = |at: usize, step| {
            let other = self.beside(at, step)?;
            // A statement's own `if` is no operator, nor is the first word of the next statement.
            let is_on_line = self.tokens().line_of(other) == self.tokens().line_of(at);
            let is_word = self.tokens()[other].is_word();
            self.precedence(other)
                .filter(|_| self.code_at(other) != "[" || step > 0)
                .filter(|_| is_on_line || !is_word && self.code_at(other) != "[")
        };
        let is_inverse =
            self.beside(open, -1).is_some_and(|at| matches!(self.code_at(at), "-" | "/"));
        beside(open, -1).is_some_and(|outer| outer > weakest || outer == weakest && is_inverse)
            || beside(close, 1).is_some_and(|outer| outer > weakest)
    }

    /// How tightly the operator binds that this token is a part of.
    fn precedence(&self, at: usize) -> Option<usize> {
        const JOINING: &[char] = &['=', '!', '<', '>', '&', '|'];
        let (text, bytes) = (self.text(), self.tokens()[at].bytes());
        let mut operator = self.code_at(at);
        if operator.starts_with(JOINING) {
            let start = text[..bytes.start].trim_end_matches(JOINING).len();
            operator =
                &text[start..text.len() - text[bytes.end..].trim_start_matches(JOINING).len()];
        }
        PRECEDENCE.iter().position(|level| level.contains(&operator))
    }

    fn partner(&self, at: usize, step: isize) -> Option<usize> {
        let mut depth = 0;
        let walk = std::iter::successors(Some(at), |it| it.checked_add_signed(step));
        walk.take(LONGEST_GROUP).take_while(|&it| it < self.tokens().len()).find(|&it| {
            depth += self.nesting(it);
            depth == 0
        })
    }

    fn nesting(&self, at: usize) -> i32 {
        match self.code_at(at) {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }

    /// The nearest token on one side that is not in a comment.
    fn beside(&self, at: usize, step: isize) -> Option<usize> {
        let walk = std::iter::successors(Some(at), |it| it.checked_add_signed(step)).skip(1);
        walk.take_while(|&it| it < self.tokens().len()).find(|&it| !self.tokens()[it].is_comment())
    }

    /// Empty in a string or a comment.
    fn code_at(&self, at: usize) -> &str {
        let token = self.tokens()[at];
        if token.context == Context::Code { self.spelling(token) } else { "" }
    }

    /// `None` unless code starts on this line.
    pub fn indent(&self, line: usize) -> Option<usize> {
        self.statement(line).map(|it| it.indent)
    }

    /// The line that opens the block which this line is indented in. The outer `None` is for a
    /// block that starts too far up to tell, and the inner one for the top level.
    pub fn block_header(&self, line: usize) -> Option<Option<usize>> {
        let mut indent = self.indent(line)?;
        for above in (0..line).rev().take(LONGEST_BLOCK) {
            if indent == 0 {
                return Some(None);
            }
            let Some(outer) = self.indent(above).filter(|&it| it < indent) else { continue };
            let last = self.tokens().on_line(above).rfind(|&at| !self.tokens()[at].is_comment());
            if last.is_some_and(|at| matches!(self.code_at(at), ":" | "{" | "do" | "then")) {
                return Some(Some(above));
            }
            indent = outer;
        }
        (line <= LONGEST_BLOCK).then_some(None)
    }
}
