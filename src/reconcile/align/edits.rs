//! What an alignment says about where a file changed, in a form that is quick to ask.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Alignment, Spot, Target};

#[derive(Clone)]
pub struct Edits {
    /// The old tokens that are gone, or are no longer followed by what followed them.
    at: Vec<usize>,
    /// The old tokens that are still in this file.
    kept: Vec<usize>,
    /// The tokens of the new version on either side of where code was taken out of a scope.
    cuts: FxHashSet<usize>,
    /// The hashes of the words that came or went.
    words: FxHashSet<u32>,
    /// The scopes of the new version that gained code.
    grown: FxHashSet<usize>,
    /// The names of the scopes that lost or gained code, and of those around them.
    scope_names: FxHashSet<String>,
}

impl Alignment {
    /// Whether the code among these old tokens changed, apart from its layout and comments.
    pub fn is_edited(&self, tokens: Range<usize>) -> bool {
        let at = &self.edits().at;
        at.get(at.partition_point(|&token| token < tokens.start)).is_some_and(|&it| it < tokens.end)
    }

    /// The first of these tokens of the new version that is fresh, reshaped, or beside a cut.
    pub fn first_change(&self, tokens: &[usize]) -> Option<usize> {
        let home = self.home()?;
        let new = home.document.tokens();
        let is_cut = |token: usize| self.edits().cuts.contains(&token);
        let is_fresh = |token: usize| home.is_fresh(token) && new[token].is_solid();
        let fresh = tokens.iter().copied().find(|&token| is_fresh(token));
        let reshaped = || {
            let spots =
                self.edits().kept.iter().filter_map(|&old| Some((old, self.spot(old)?.token())));
            let mut quoted = spots.filter(|(_, now)| tokens.binary_search(now).is_ok());
            quoted.find(|&(old, _)| self.is_reshaped(old)).map(|(_, now)| now)
        };
        fresh.or_else(|| tokens.iter().copied().find(|&token| is_cut(token))).or_else(reshaped)
    }

    pub fn is_edited_word(&self, hash: u32) -> bool {
        self.edits().words.contains(&hash)
    }

    /// Whether code changed in a function or type of this name. The top level's name is empty.
    pub fn is_edited_scope(&self, name: &str) -> bool {
        self.edits().scope_names.contains(name)
    }

    /// Whether this scope of the file's new version gained code.
    pub fn has_grown(&self, scope: usize) -> bool {
        self.edits().grown.contains(&scope)
    }

    /// The nearest old tokens before and after this one that are still in the file, and where.
    pub fn neighbours(&self, token: usize) -> [Option<(usize, usize)>; 2] {
        let kept = &self.edits().kept;
        let next = kept.partition_point(|&it| it < token);
        [next.checked_sub(1), Some(next)].map(|at| {
            let old = *kept.get(at?)?;
            Some((old, self.spot(old)?.token()))
        })
    }

    fn edits(&self) -> &Edits {
        self.edits.get_or_init(|| {
            let tokens = self.old.tokens();
            let solid: Vec<usize> = (0..tokens.len()).filter(|&at| tokens[at].is_solid()).collect();
            let is_edit = |&(index, &token): &(usize, &usize)| {
                self.spot(token).is_none_or(|spot| {
                    let next = solid.get(index + 1).and_then(|&next| self.spot(next));
                    self.is_interrupted(spot, next)
                })
            };
            let at = solid.iter().enumerate().filter(is_edit).map(|(_, &token)| token).collect();
            let is_home = |spot: Spot| self.has_home && spot.target() == 0;
            let (kept, left): (Vec<usize>, Vec<usize>) =
                solid.iter().partition(|&&token| self.spot(token).is_some_and(is_home));
            let mut words: FxHashSet<u32> = left.iter().map(|&token| tokens[token].hash).collect();
            let mut grown = FxHashSet::default();
            if let Some(home) = self.home() {
                let (new, scopes) = (home.document.tokens(), home.document.scopes());
                for token in (0..new.len()).filter(|&at| home.is_fresh(at) && new[at].is_solid()) {
                    words.insert(new[token].hash);
                    grown.insert(scopes.index_at(new.line_of(token)));
                }
            }
            let (cuts, scope_names) = (self.cuts(&kept, &left), self.scope_names(&left, &grown));
            Edits { at, kept, cuts, words, grown, scope_names }
        })
    }

    fn scope_names(&self, left: &[usize], grown: &FxHashSet<usize>) -> FxHashSet<String> {
        let lines = left.iter().map(|&token| self.old.tokens().line_of(token));
        let shrunk = lines.map(|line| &self.old.scopes().at(line).name).dedup();
        let grown = grown.iter().filter_map(|&at| Some(&self.home()?.document.scopes()[at].name));
        shrunk.chain(grown).flat_map(|name| name.split('.')).map(str::to_owned).collect()
    }

    fn cuts(&self, kept: &[usize], left: &[usize]) -> FxHashSet<usize> {
        let scope = |token: usize| self.old.scopes().index_at(self.old.tokens().line_of(token));
        let sides = kept.windows(2).flat_map(|pair| {
            let next = left.get(left.partition_point(|&token| token < pair[0]));
            let cut = next.filter(|&&token| token < pair[1]).map(|&token| scope(token));
            pair.iter().filter(move |&&token| cut.is_some_and(|cut| cut == scope(token)))
        });
        sides.filter_map(|&token| self.spot(token)).map(Spot::token).collect()
    }

    /// Whether other code of the same scope now comes between a token and the old one after it.
    fn is_interrupted(&self, spot: Spot, expected: Option<Spot>) -> bool {
        let Target { document, .. } = &self.targets[spot.target()];
        let tokens = document.tokens();
        let next = (spot.token() + 1..tokens.len()).find(|&at| tokens[at].is_solid());
        next.is_some_and(|next| {
            let scope = |token: usize| document.scopes().index_at(tokens.line_of(token));
            expected != Some(Spot { token: next as u32, ..spot })
                && scope(next) == scope(spot.token())
        })
    }
}
