//! Variables whose categories, or *levels*, have no order.
//!
//! How a level *leans* on the other variables is the mean answer of those who have it. So a *rare* level,
//! which [too few people](is_rare) have to hide each other, gets no lean of its own: its scores are the mean
//! of the other levels'. The likelihood then has the count of such a level, but not who is in it.

use std::borrow::Cow;

use super::exposure::is_rare;
use super::{Column, Scale, Table};
use crate::error::Result;
use crate::kernel::add_scaled;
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
    /// A level whose share is given as zero has scores of zero, and each such level leaves one contrast
    /// that is zero for all. The weights of that contrast follow their prior, and are in no result. Those
    /// of the others have the posterior that they would have without it, as a spherical slab keeps its form.
    pub fn new(shares: &[f64]) -> Self {
        let mut by_level = vec![vec![0.0; shares.len() - 1]; shares.len()];
        let (mut order, total) = (commonest_first(shares), shares.iter().sum::<f64>());
        order.retain(|&level| shares[level] > 0.0);
        for k in 1..order.len() {
            let ranked = || order.iter().enumerate();
            let sum: f64 = ranked().map(|(rank, &level)| shares[level] * helmert(rank, k)).sum();
            for (rank, &level) in ranked() {
                by_level[level][k - 1] = helmert(rank, k) - sum / total;
            }
        }
        Self { shares: shares.to_vec(), by_level }
    }

    /// These scores for rows in which some levels are rare. Those get the mean scores of the others.
    pub fn hiding(&self, is_rare: impl Fn(usize) -> bool) -> Self {
        let (rare, common): (Vec<_>, Vec<_>) = (0..self.shares.len()).partition(|&c| is_rare(c));
        let total: f64 = common.iter().map(|&level| self.shares[level]).sum();
        let mut mean = vec![0.0; self.width()];
        for &level in common.iter().filter(|_| total > 0.0) {
            add_scaled(&mut mean, self.shares[level] / total, &self.by_level[level]);
        }
        let mut hidden = self.clone();
        rare.into_iter().for_each(|level| hidden.by_level[level].clone_from(&mean));
        hidden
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
/// Each unordered column has become a binary one for every level but its commonest and its rare ones,
/// under the same name. The first of those keeps its place and the others come last, so no other column
/// moves. If there is no such level, a column of zeros keeps the place.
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

    /// The levels of a `column` that are rare among some `rows`, or that none of them has.
    pub(crate) fn rare_levels(&self, column: usize, rows: &[usize]) -> Vec<usize> {
        let (column, clusters) = (&self.columns()[column], self.design().clusters.as_ref());
        let mut people = vec![Vec::new(); column.score_count() + 1];
        for &row in rows.iter().filter(|&&row| !column.values[row].is_nan()) {
            people[column.values[row] as usize].push(clusters.map_or(row, |all| all[row]));
        }
        let is_thin = |people: &[usize]| people.is_empty() || is_rare(people);
        (0..people.len()).filter(|&level| !rows.is_empty() && is_thin(&people[level])).collect()
    }

    /// The levels of an unordered `column` that are not rare, from the commonest down.
    pub(crate) fn common_levels(&self, column: usize) -> Vec<usize> {
        let rare = self.rare_levels(column, &Vec::from_iter(0..self.rows()));
        let mut levels = commonest_first(&self.columns()[column].level_shares(self.weights()));
        levels.retain(|level| !rare.contains(level));
        levels
    }

    pub(crate) fn dummy_coded(&self) -> Result<DummyCoded<'_>> {
        let mut owners = Vec::from_iter(0..self.columns().len());
        if self.unordered().next().is_none() {
            return Ok(DummyCoded { table: Cow::Borrowed(self), owners });
        }
        let mut columns = self.columns().to_vec();
        for k in self.unordered() {
            let column = &self.columns()[k];
            let dummy = |level: Option<&usize>| {
                let code =
                    |&x: &f64| if x.is_nan() { x } else { f64::from(level == Some(&(x as usize))) };
                let codes = column.values.iter().map(code).collect();
                Column::coded(column.name.clone(), Scale::ordinal(2), codes)
            };
            let levels = self.common_levels(k);
            columns[k] = dummy(levels.get(1));
            columns.extend(levels.iter().skip(2).map(Some).map(dummy));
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
