//! Finds the changes that an alignment ignores, though they alter what the code does.

use super::Alignment;

impl Alignment {
    /// Whether an old token is now called, grouped or separated otherwise, or is in another block.
    pub fn is_reshaped(&self, token: usize) -> bool {
        let Some(spot) = self.spot(token).filter(|_| self.old.tokens()[token].is_solid()) else {
            return false;
        };
        let (old, new) = (&self.old, &self.targets[spot.target()].document);
        let (was, now) = (old.tokens().line_of(token), new.tokens().line_of(spot.token()));
        let is_same_line = old.tokens().line_hash(was) == new.tokens().line_hash(now);
        let first = old.tokens().on_line(was).find(|&at| old.tokens()[at].is_solid());
        if first == Some(token) && self.changes_block(was, spot.target(), now) {
            return true;
        }
        if is_same_line {
            return false;
        }
        // A comma at the end of a line comes and goes with the items after it.
        let is_last =
            !(token + 1..old.tokens().on_line(was).end).any(|at| old.tokens()[at].is_solid());
        let next = (token + 1..old.tokens().len()).find(|&at| old.tokens()[at].is_solid());
        let new_next =
            (spot.token() + 1..new.tokens().len()).find(|&at| new.tokens()[at].is_solid());
        let keeps_next = next.and_then(|at| self.spot(at)).map(|it| it.token()) == new_next;
        if is_last && !keeps_next {
            let is_called = |it: String| it.starts_with('(');
            return is_called(old.punctuation_after(token))
                != is_called(new.punctuation_after(spot.token()));
        }
        old.punctuation_after(token) != new.punctuation_after(spot.token())
    }

    /// Whether a line left its block, or entered one that was there before. A new block around it
    /// takes no guard away.
    fn changes_block(&self, was: usize, target: usize, now: usize) -> bool {
        let (old, home) = (&self.old, &self.targets[target]);
        let new = &home.document;
        let indents = old.indent(was).zip(new.indent(now));
        if indents.is_none_or(|(a, b)| a == b)
            || old.scopes().at(was).name != new.scopes().at(now).name
        {
            return false;
        }
        let Some((before, after)) = old.block_header(was).zip(new.block_header(now)) else {
            return false;
        };
        let became = |from: usize, to: usize| {
            let mut spots = old.tokens().on_line(from).filter_map(|at| self.spot(at));
            spots.any(|it| it.target() == target && new.tokens().line_of(it.token()) == to)
        };
        match (before, after) {
            (_, Some(after)) if home.is_free(after) => false,
            (Some(before), Some(after)) => !became(before, after),
            _ => before != after,
        }
    }
}
