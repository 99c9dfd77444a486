//! Ids, records and states: plain values that every other module shares.

mod activity;
mod change;
mod comment;
mod decision;
mod evidence;
mod finding;
mod fix;
mod gate;
mod id;
mod judgment;
mod listing;
mod path;
mod recheck;
mod report;
mod reviewer;
mod run;
mod suggestion;
mod text;
mod text_diff;
mod thread;

pub use activity::*;
pub use change::*;
pub use comment::*;
pub use decision::*;
pub use evidence::*;
pub use finding::*;
pub use fix::*;
pub use gate::*;
pub use id::*;
pub use judgment::*;
pub use listing::*;
pub use path::*;
pub use recheck::*;
pub use report::*;
pub use reviewer::*;
pub use run::*;
pub use suggestion::*;
pub use text::*;
pub use text_diff::*;
pub use thread::*;

/// For `skip_serializing_if`: records leave out what is at its default.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Makes a type that has `Display` and `FromStr` a string in JSON and in its schema.
macro_rules! serialize_as_text {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_str($crate::model::TextVisitor(std::marker::PhantomData))
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    };
}
pub(crate) use serialize_as_text;

pub(crate) struct TextVisitor<T>(pub(crate) std::marker::PhantomData<T>);

impl<T: std::str::FromStr<Err: std::fmt::Display>> serde::de::Visitor<'_> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// Declares an enum that is one fixed word in records, in JSON and on the command line.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident, $what:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::Malformed;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|it| it.as_str().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| {
                    let expected = format!("{}: use one of {}", $what, [$($word),+].join(", "));
                    $crate::model::Malformed::new(text, expected)
                })
            }
        }
    };
}
pub(crate) use words;

/// Text that does not spell the value it should.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct Malformed {
    text: String,
    expected: String,
}

impl Malformed {
    pub fn new(text: &str, expected: impl Into<String>) -> Self {
        Self { text: text.chars().take(80).collect(), expected: expected.into() }
    }
}
