//! What became of the code that a thread is about.

mod aligned;
pub mod beside;
pub mod pieces;
mod remembered;
mod trivia;
mod versions;

pub use aligned::{flagged_tokens, follow};
pub use remembered::Finder;
pub use trivia::renames_subject;

use crate::model::Place;

/// From the least change to the most: they are compared in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CodeChange {
    /// Its file is the same, byte for byte, or it has none.
    Untouched,
    /// The same tokens, wherever they are now and however they are laid out.
    Intact,
    /// Only names or a version number changed.
    Renamed,
    Edited,
    /// Other code is in its place.
    Replaced,
    /// Gone from its place, but something like it arrived elsewhere.
    MaybeMoved,
    Deleted,
    /// The old version is gone, and what is stored of it does not tell.
    Lost,
}

impl CodeChange {
    pub fn is_same_code(self) -> bool {
        self <= Self::Renamed
    }

    /// Whether its place is known, and the code there means something else.
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Edited | Self::Replaced)
    }

    pub fn is_followed(self) -> bool {
        self <= Self::Edited
    }
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub change: CodeChange,
    /// Where it is in the new snapshot, or else what replaced it.
    pub place: Option<Place>,
    /// From 0 to 1: how much of its lines is the same.
    pub likeness: f32,
    /// Whether its first token is still there.
    pub keeps_start: bool,
    /// Whether other new lines nearby could as well be what it became.
    pub is_ambiguous: bool,
    /// Whether it has left the lines that were around it. Code that is intact is not checked.
    pub is_displaced: bool,
    /// Whether it is in another file or scope.
    pub moved: bool,
    /// Whether code changed in its function or, outside any, near it.
    pub surroundings_changed: bool,
    /// Whether it was found without the old version of its file.
    pub by_excerpt: bool,
}

impl Trace {
    /// Code that was both edited and displaced may as well have been deleted, and a look-alike
    /// written elsewhere.
    pub fn may_be_look_alike(&self) -> bool {
        self.change == CodeChange::Edited && self.is_displaced
    }

    pub fn new(change: CodeChange, place: Option<Place>) -> Self {
        let is_same = change.is_same_code();
        Self {
            change,
            place,
            likeness: f32::from(u8::from(is_same)),
            keeps_start: is_same,
            is_ambiguous: false,
            is_displaced: false,
            moved: false,
            surroundings_changed: !is_same,
            by_excerpt: false,
        }
    }
}
