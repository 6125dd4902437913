//! Variables whose categories, or *levels*, have no order.

use std::borrow::Cow;

use super::{Column, Scale, Table};
use crate::error::Result;
use crate::math::helmert;

/// The scores of an unordered variable with K levels: K − 1 orthonormal contrasts, less their means.
///
/// A prior that no rotation changes gives the same model for any such contrasts. These are Helmert's,
/// from the commonest level to the rarest, because they are then nearly uncorrelated.
#[derive(Clone, Debug)]
pub(crate) struct LevelScores {
    pub shares: Vec<f64>,
    /// Level × contrast.
    pub by_level: Vec<Vec<f64>>,
}

impl LevelScores {
    pub fn new(shares: &[f64]) -> Self {
        let mut by_level = vec![Vec::new(); shares.len()];
        let order = commonest_first(shares);
        for k in 1..shares.len() {
            let ranked = || order.iter().enumerate();
            let mean: f64 = ranked().map(|(rank, &level)| shares[level] * helmert(rank, k)).sum();
            ranked().for_each(|(rank, &level)| by_level[level].push(helmert(rank, k) - mean));
        }
        Self { shares: shares.to_vec(), by_level }
    }

    /// The number of contrasts.
    pub fn width(&self) -> usize {
        self.shares.len() - 1
    }
}

fn commonest_first(shares: &[f64]) -> Vec<usize> {
    let mut levels = Vec::from_iter(0..shares.len());
    levels.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    levels
}

impl Column {
    /// Whether its categories have no order.
    pub fn is_unordered(&self) -> bool {
        self.scale().is_some_and(|scale| scale.is_unordered)
    }

    /// The number of scores through which it acts on other variables: 1 unless it is unordered.
    pub(crate) fn score_count(&self) -> usize {
        self.scale().filter(|scale| scale.is_unordered).map_or(1, |scale| scale.categories - 1)
    }

    /// The weighted share of each level of an unordered column, and none for any other. One more row
    /// is spread evenly over the levels, so that no share is zero.
    pub(crate) fn level_shares(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let levels = if self.is_unordered() { self.score_count() + 1 } else { return Vec::new() };
        let mut counts = vec![(levels as f64).recip(); levels];
        self.weighted(weights).for_each(|(code, weight)| counts[code as usize] += weight);
        let total: f64 = counts.iter().sum();
        counts.into_iter().map(|count| count / total).collect()
    }
}

/// A table for the linear fits that precede sampling, which take every column for a number.
///
/// Each unordered column has become a binary one for every level but its commonest, under the same
/// name. The first of those keeps its place and the others come last, so no other column moves.
pub(crate) struct DummyCoded<'a> {
    pub table: Cow<'a, Table>,
    /// For each column, that of the original table which it stands for.
    pub owners: Vec<usize>,
}

impl Table {
    /// The numbers of the unordered columns.
    pub fn unordered(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.columns().len()).filter(|&k| self.columns()[k].is_unordered())
    }

    /// The number of weights in the edge of two columns: one for each two of their scores.
    pub(crate) fn block_width(&self, a: usize, b: usize) -> usize {
        self.columns()[a].score_count() * self.columns()[b].score_count()
    }

    /// Refuses the first unordered column, if there is one, for this `reason`.
    pub(crate) fn refuse_unordered(&self, reason: &str) -> Result<()> {
        let refusal = |k: usize| Err(self.columns()[k].error(format!("is unordered, {reason}")));
        self.unordered().next().map_or(Ok(()), refusal)
    }

    pub(crate) fn dummy_coded(&self) -> Result<DummyCoded<'_>> {
        let mut owners = Vec::from_iter(0..self.columns().len());
        if self.unordered().next().is_none() {
            return Ok(DummyCoded { table: Cow::Borrowed(self), owners });
        }
        let mut columns = self.columns().to_vec();
        for k in self.unordered() {
            let column = &self.columns()[k];
            let dummy = |&level: &usize| {
                let code = |&x: &f64| if x.is_nan() { x } else { f64::from(x == level as f64) };
                let codes = column.values.iter().map(code).collect();
                Column::coded(column.name.clone(), Scale::ordinal(2), codes)
            };
            let levels = commonest_first(&column.level_shares(self.weights()));
            columns[k] = dummy(&levels[1]);
            columns.extend(levels[2..].iter().map(dummy));
            owners.resize(columns.len(), k);
        }
        Ok(DummyCoded { table: Cow::Owned(self.with_columns(columns)?), owners })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn scores_are_centred_and_keep_all_levels_equally_far_apart() {
        let scores = LevelScores::new(&[0.1, 0.5, 0.05, 0.35]);
        for k in 0..3 {
            let terms = scores.by_level.iter().zip(&scores.shares);
            assert_close(terms.map(|(level, share)| share * level[k]).sum(), 0.0, 1e-15);
        }
        for (a, b) in crate::pairs::pairs(4) {
            let steps = scores.by_level[a].iter().zip(&scores.by_level[b]);
            assert_close(steps.map(|(x, y)| (x - y).powi(2)).sum(), 2.0, 1e-15);
        }
    }
}
