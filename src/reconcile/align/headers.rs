//! A definition's first line goes where its body went, however much that line changed.

use std::ops::Range;

use itertools::Itertools;

use super::{Alignment, Gap};

/// A smaller body, in tokens, does not tell which definition it is.
const LEAST_BODY: usize = 12;

impl Alignment {
    pub(super) fn follow_headers(&mut self) {
        let old = self.old.clone();
        for scope in old.scopes().iter().skip(1) {
            if !self.is_loose(scope.header) {
                continue;
            }
            let Some((target, landed)) = self.destination(scope.header + 1..scope.lines.end) else {
                continue;
            };
            let new = &self.targets[target];
            let around = new.document.scopes().iter().skip(1).rfind(|it| {
                it.header < landed.start && landed.end <= it.lines.end && new.is_free(it.header)
            });
            if let Some(now) = around.filter(|it| it.lines.len() <= 3 * scope.lines.len()) {
                let gap = Gap { old: vec![scope.header], target, new: vec![now.header] };
                self.fill(&gap);
            }
        }
    }

    /// The file that holds most of the code of these old lines, and the lines that hold it there.
    pub fn destination(&self, lines: Range<usize>) -> Option<(usize, Range<usize>)> {
        let tokens = self.old.tokens();
        let body = tokens.on_lines(lines).filter(|&at| tokens[at].is_solid()).collect_vec();
        let spots = body.iter().filter_map(|&at| self.spot(at));
        let by_target = spots.map(|it| (it.target(), it.token())).into_group_map();
        let (target, landed) = by_target.into_iter().find(|(_, it)| 2 * it.len() > body.len())?;
        let (first, last) =
            landed.into_iter().minmax().into_option().filter(|_| body.len() >= LEAST_BODY)?;
        let new = self.targets[target].document.tokens();
        Some((target, new.line_of(first)..new.line_of(last) + 1))
    }
}
