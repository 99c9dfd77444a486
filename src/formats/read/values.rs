//! JSON values as reports hold them: borrowed, bounded, and spelled in more than one way.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{Error, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::FINDING_LIMIT;
use crate::model::{Severity, Span};
use crate::text::grouped;

/// A string that is borrowed unless it has escapes. Serde does not borrow an `Option<Cow>`.
#[derive(Clone, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[serde(transparent)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for Str<'_> {
    fn borrow(&self) -> &str {
        self
    }
}

/// A count or a position, perhaps in quotes. Null and negative numbers mean that it is unknown.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Number(pub Option<u32>);

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim() {
            "" => Some(Self(None)),
            digits => digits.parse().ok().map(Self::of),
        }
    }

    fn of(number: f64) -> Self {
        Self((0.0..=f64::from(u32::MAX)).contains(&number).then_some(number as u32))
    }

    pub fn index(self) -> Option<usize> {
        self.0.map(|index| index as usize)
    }

    /// Tools write 0 for "no line" and "no column".
    fn position(self) -> Option<u32> {
        self.0.filter(|position| *position > 0)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(None))
    }
}

impl Visitor<'_> for Number {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number.try_into().ok()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        Ok(Self(number.try_into().ok()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        Ok(Self::of(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        Self::parse(text).ok_or_else(|| E::invalid_type(serde::de::Unexpected::Str(text), &self))
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Position {
    line: Number,
    column: Number,
}

pub fn span_between(start: Option<Position>, end: Option<Position>) -> Option<Span> {
    let (start, end) = (start?, end.unwrap_or_default());
    span((start.line, start.column), (end.line, end.column))
}

/// The span from one line and column to another, as far as they are known.
pub fn span(start: (Number, Number), end: (Number, Number)) -> Option<Span> {
    let (line, column) = (start.0.position()?, start.1.position());
    let (end_line, end_column) = match (end.0.position().unwrap_or(line), end.1.position()) {
        (end_line, _) if end_line < line => (line, None),
        // The end is exclusive, so nothing of that line is meant.
        (end_line, Some(1)) if end_line > line => (end_line - 1, None),
        (end_line, end_column) if end_line == line && end_column < column => (line, None),
        end => end,
    };
    Some(Span { line, column, end_line, end_column })
}

/// Our own five words, and those of compilers and linters.
pub fn severity(word: &str) -> Option<Severity> {
    let words: [(Severity, &[&str]); 5] = [
        (Severity::High, &["high", "error", "fatal", "fatal error", "p1"]),
        (Severity::Medium, &["medium", "warning", "warn", "moderate", "major", "p2"]),
        (Severity::Low, &["low", "note", "minor", "p3", "convention", "refactor", "suggestion"]),
        (
            Severity::Info,
            &["info", "none", "style", "hint", "help", "nit", "notice", "ignore", "information"],
        ),
        (Severity::Critical, &["critical", "blocker", "p0"]),
    ];
    let is_word = |known: &&str| known.eq_ignore_ascii_case(word.trim());
    words.into_iter().find(|(_, known)| known.iter().any(is_word)).map(|(severity, _)| severity)
}

/// A level as one letter or sign.
pub fn abbreviated_severity(sign: &str) -> Option<Severity> {
    match sign {
        "E" | "F" | "e" | "✖" | "×" | "x" => Some(Severity::High),
        "W" | "w" | "⚠" | "‼" | "!" => Some(Severity::Medium),
        "C" | "R" | "N" => Some(Severity::Low),
        "I" | "i" | "ℹ" => Some(Severity::Info),
        _ => None,
    }
}

/// What an item of a `List` counts for against the limit.
pub trait Item {
    fn weight(&self) -> usize {
        1
    }
}

impl Item for Str<'_> {}

/// A list that is refused as soon as it passes the limit. Null is an empty one.
pub struct BoundedList<T>(pub Vec<T>);

impl<T> Default for BoundedList<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for BoundedList<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Item + Deserialize<'de>> Deserialize<'de> for BoundedList<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

impl<'de, T: Item + Deserialize<'de>> Visitor<'de> for BoundedList<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        let mut weight = 0;
        while let Some(item) = items.next_element::<T>()? {
            weight += item.weight();
            if weight > FINDING_LIMIT {
                let limit = grouped(FINDING_LIMIT as u64);
                return Err(Error::custom(format!("a list has more than {limit} items")));
            }
            self.0.push(item);
        }
        Ok(self)
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }
}

/// The first item of a list, which needs no allocation.
pub fn first<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    struct First<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for First<T> {
        type Value = Option<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Option<T>, A::Error> {
            let first = items.next_element()?;
            while first.is_some() && items.next_element::<IgnoredAny>()?.is_some() {}
            Ok(first)
        }

        fn visit_unit<E: Error>(self) -> Result<Option<T>, E> {
            Ok(None)
        }
    }

    from.deserialize_any(First(PhantomData))
}
