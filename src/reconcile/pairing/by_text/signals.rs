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
    /// The cosine of the titles, or first sentences, which tend to name the kind of defect.
    pub titles: f32,
    /// 1 if both name things such as `userId`, and no name is in both.
    pub other_names: f32,
    /// Grows with the longer text, since long texts share more by chance.
    pub length: f32,
    /// Grows with the lines between the two.
    pub distance: f32,
    /// From 0 to 1, how plainly the run's other findings reword threads where they stand.
    pub rerun: f32,
    /// Nearness in such a run.
    pub near_in_rerun: f32,
    /// On the very same line in such a run: the share of the shorter text that the other has too.
    pub same_line_in_rerun: f32,
}

/// All that `benches/paraphrase/fit` chooses on pairs of real findings.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub weights: Signals,
    /// The chance from which two findings with lines are linked.
    pub placed_link: f32,
    /// The chances from which they are linked and doubted, if one of them has no line.
    pub unplaced_link: f32,
    pub unplaced_doubt: f32,
}

impl Tuning {
    pub const FITTED: Self = Self {
        weights: Signals {
            start: -7.1,
            terms: 11.3,
            words: 9.5,
            phrases: 3.2,
            titles: 2.0,
            other_names: -1.5,
            length: -2.9,
            distance: -1.8,
            rerun: 2.5,
            near_in_rerun: 1.9,
            same_line_in_rerun: 5.3,
        },
        placed_link: 0.65,
        unplaced_link: 0.7,
        unplaced_doubt: 0.01,
    };
}

impl Signals {
    pub const COUNT: usize = 11;

    /// The logarithm of the odds that the two are one defect.
    pub fn log_odds(self, weights: Self) -> f32 {
        let [signals, weights] = [self, weights].map(<[f32; Self::COUNT]>::from);
        signals.iter().zip(weights).map(|(signal, weight)| signal * weight).sum()
    }

    fn fields(&mut self) -> [&mut f32; Self::COUNT] {
        [
            &mut self.start,
            &mut self.terms,
            &mut self.words,
            &mut self.phrases,
            &mut self.titles,
            &mut self.other_names,
            &mut self.length,
            &mut self.distance,
            &mut self.rerun,
            &mut self.near_in_rerun,
            &mut self.same_line_in_rerun,
        ]
    }
}

impl From<Signals> for [f32; Signals::COUNT] {
    fn from(mut signals: Signals) -> Self {
        signals.fields().map(|field| *field)
    }
}

impl From<[f32; Signals::COUNT]> for Signals {
    fn from(values: [f32; Signals::COUNT]) -> Self {
        let mut signals = Self::default();
        signals.fields().into_iter().zip(values).for_each(|(field, value)| *field = value);
        signals
    }
}
