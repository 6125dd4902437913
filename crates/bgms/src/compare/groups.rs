//! Asking for a comparison, and for the network of each of its groups.

use ndarray::Array2;

use crate::error::Result;
use crate::fit::{Bgm, Inference};
use crate::progress::Progress;
use crate::settings::{Comparison, ModelSettings};

impl Bgm<'_> {
    /// Compares the networks of groups of rows, as `bgms.bgm_compare` does. The fit has the networks
    /// `"baseline"` and `"differences"`, and one for each [group](Inference::group).
    ///
    /// Settings for [`model`](Self::model) should start from [`ModelSettings::comparing`], which has
    /// the edge prior that suits differences.
    pub fn compare(self, comparison: Comparison) -> Self {
        self.with_defaults(ModelSettings::comparing(comparison.clone()))
            .set(move |model, _| model.comparison = Some(comparison.clone()))
    }
}

impl Inference {
    /// In a comparison, the matrix C of groups × contrasts: a group's parameter is its baseline
    /// plus its row of C times the contrasts.
    pub fn contrasts(&self) -> Option<Array2<f64>> {
        let rows = &self.network("differences").ok()?.schema().contrasts;
        Some(Array2::from_shape_fn((rows.len(), rows.len() - 1), |(group, k)| rows[group][k]))
    }

    /// One group of a comparison: its rows, and its parameters in every draw. It reads like a fit
    /// without edge selection, but its weights are per conditional standard deviation of a continuous
    /// variable, as in the comparison. A group cannot be extended or stored; its comparison can.
    ///
    /// ```
    /// use bgms::{Bgm, Column, Comparison, Progress, Table, Verdict};
    ///
    /// // `b` mostly copies `a` among the patients, and is unrelated to it among the controls.
    /// let a = |row: usize| row % 2;
    /// let b = |row: usize| if row >= 400 && row % 5 > 0 { a(row) } else { row / 10 % 2 };
    /// let (a, b): (Vec<_>, Vec<_>) = (0..800).map(|row| (a(row) as f64, b(row) as f64)).unzip();
    /// let table = Table::new(vec![Column::ordinal("a", &a), Column::ordinal("b", &b)])?;
    /// let labels = (0..800).map(|row| if row < 400 { "controls" } else { "patients" });
    /// let fit = Bgm::new(table).compare(Comparison::of(labels)).seed(1).fit()?;
    ///
    /// assert_eq!(fit.edges()[0].inclusion.unwrap().verdict(10.0), Verdict::Present);
    /// assert!(fit.group(1, &Progress::default())?.edges()[0].weight.lower > 1.0);
    /// # Ok::<(), bgms::Error>(())
    /// ```
    pub fn group(&self, group: usize, progress: &Progress) -> Result<Self> {
        self.stratum(group, progress)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Column, Table};
    use crate::prior::EdgePrior;
    use crate::settings::SamplerSettings;
    use crate::testing::normals;

    #[test]
    fn the_order_of_the_calls_does_not_matter() {
        let column = |seed| Column::continuous(format!("x{seed}"), normals(seed, 40));
        let table = Table::new((0..3).map(column).collect()).unwrap();
        let calls: [for<'a> fn(Bgm<'a>) -> Bgm<'a>; 6] = [
            |bgm| bgm.seed(1),
            |bgm| bgm.sampler(SamplerSettings { seed: 2, chains: 1, ..SamplerSettings::default() }),
            |bgm| bgm.iter(20),
            |bgm| bgm.compare(Comparison::of(["a", "b"].repeat(20))),
            |bgm| bgm.model(ModelSettings { standardize: false, ..ModelSettings::default() }),
            |bgm| bgm.edge_prior(EdgePrior::Bernoulli(0.2)),
        ];
        let start = Bgm::new(table);
        let forwards = calls.iter().fold(start.clone(), |bgm, call| call(bgm)).fit().unwrap();
        let backwards = calls.iter().rev().fold(start, |bgm, call| call(bgm)).fit().unwrap();
        assert_eq!(forwards.chains()[0].draws(), backwards.chains()[0].draws());
        let (model, sampler) =
            (forwards.plan().model_settings(), forwards.plan().sampler_settings());
        assert_eq!((sampler.seed, sampler.chains, sampler.iter), (1, 1, 20));
        assert!(model.comparison.is_some() && !model.standardize);
        assert_eq!(model.edge_prior, EdgePrior::Bernoulli(0.2));
    }
}
