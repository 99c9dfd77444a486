//! What is measured of a thread and a finding, and how much each measure counts.

/// The measures of one pair. The weights have the same shape.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signals {
    /// Always 1, so its weight is what two findings start from.
    pub start: f32,
    /// The cosine of all terms, where one that few of the run's texts use counts most.
    pub terms: f32,
    /// The cosine of the plain words. Two findings on one function share its names whatever they
    /// say of it, so names are left out.
    pub words: f32,
    /// The cosine of the pairs of adjacent terms.
    pub phrases: f32,
    /// 1 if both name things such as `userId`, and no name is in both.
    pub other_names: f32,
    /// Grows with the longer text, since long texts share more by chance.
    pub length: f32,
    /// Grows with the lines between the two.
    pub distance: f32,
    /// Nearness, as far as the run's other findings show that it rewords threads where they stand.
    pub near_in_rerun: f32,
    /// On the very same line in such a run: the share of the shorter text that the other has too.
    pub same_line_in_rerun: f32,
}

impl Signals {
    pub const COUNT: usize = 9;

    /// The weights that `benches/paraphrase/fit` finds on pairs of real findings.
    pub const FITTED: Self = Self {
        start: -7.9,
        terms: 12.3,
        words: 10.0,
        phrases: 2.7,
        other_names: -1.5,
        length: -1.9,
        distance: -1.0,
        near_in_rerun: 5.0,
        same_line_in_rerun: 6.3,
    };

    /// The logarithm of the odds that the two are one defect.
    pub fn log_odds(self, weights: Self) -> f32 {
        let [signals, weights] = [self, weights].map(<[f32; Self::COUNT]>::from);
        signals.iter().zip(weights).map(|(signal, weight)| signal * weight).sum()
    }
}

impl From<Signals> for [f32; Signals::COUNT] {
    fn from(it: Signals) -> Self {
        let Signals { start, terms, words, phrases, other_names, length, distance, .. } = it;
        let (near, same_line) = (it.near_in_rerun, it.same_line_in_rerun);
        [start, terms, words, phrases, other_names, length, distance, near, same_line]
    }
}

impl From<[f32; Signals::COUNT]> for Signals {
    fn from(values: [f32; Signals::COUNT]) -> Self {
        let [start, terms, words, phrases, other_names, length, distance, near, same_line] = values;
        let (near_in_rerun, same_line_in_rerun) = (near, same_line);
        Self {
            start,
            terms,
            words,
            phrases,
            other_names,
            length,
            distance,
            near_in_rerun,
            same_line_in_rerun,
        }
    }
}
