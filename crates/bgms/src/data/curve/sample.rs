//! The rows that are searched for curves, and what the terms so far leave of their variables.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::knots::Observation;
use super::residuals::Residuals;
use crate::data::exposure::{MOST_LEVERAGE, is_rare};
use crate::data::{Basis, Column, Table, part};
use crate::error::Result;
use crate::kernel::dot;
use crate::progress::Progress;

/// The most rows of a stratum that are searched, which bounds the cost.
const MOST_ROWS: usize = 50_000;

/// The rows of one stratum, and their regressions on the terms so far.
pub(super) struct Sample {
    pub rows: Vec<usize>,
    clusters: Option<Vec<usize>>,
    /// For each row, whether it has each of the table's variables that have missing cells.
    answered: Vec<Vec<bool>>,
    pub basis: Basis,
    /// The residuals of each variable, and then their principal component.
    pub residuals: Vec<Residuals>,
}

impl Sample {
    /// Keeps about [`MOST_ROWS`] of the `rows`. They are picked by multiples of the golden ratio,
    /// which fall in step with no cycle in the order of the rows.
    pub fn new(table: &Table, mut rows: Vec<usize>) -> Self {
        let share = MOST_ROWS as f64 / rows.len() as f64;
        rows.retain(|&row| (row as f64 * 0.618_033_988_749_895).fract() < share);
        let basis = Basis::spanning(table.terms().iter().map(|term| part(term, &rows)));
        let clusters = table.design().clusters.as_ref().map(|clusters| part(clusters, &rows));
        let is_incomplete = |column: &&Column| column.missing_rows().next().is_some();
        let incomplete: Vec<&Column> = table.columns().iter().filter(is_incomplete).collect();
        let answers = |&row: &usize| incomplete.iter().map(|c| !c.values[row].is_nan()).collect();
        let answered = rows.iter().map(answers).collect();
        Self { rows, clusters, answered, basis, residuals: Vec::new() }
    }

    /// The `values` of a covariate in these rows, which are those of this `stratum`.
    pub fn observations(&self, values: &[f64], stratum: usize) -> Vec<Observation<'_>> {
        let observation = |(k, &row): (usize, &usize)| Observation {
            value: values[row],
            stratum,
            person: self.person(k),
            answered: &self.answered[k],
        };
        self.rows.iter().enumerate().map(observation).collect()
    }

    fn person(&self, k: usize) -> usize {
        self.clusters.as_ref().map_or(k, |clusters| clusters[k])
    }

    pub fn regress(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let regress = |column: &Column| {
            let values = part(&column.values, &self.rows);
            progress.check().map(|()| match column.scale() {
                Some(scale) => {
                    Residuals::adjacent_categories(&values, scale.categories, &self.basis)
                }
                None => Residuals::linear(&values, &self.basis),
            })
        };
        self.residuals = table.columns().par_iter().map(regress).collect::<Result<_>>()?;
        self.residuals.push(Residuals::leading_component(&self.residuals, self.rows.len()));
        Ok(())
    }

    /// Whether a term in this `direction` would give some row's answers away.
    pub fn exposes(&self, direction: &[f64]) -> bool {
        let is_exposed = |(row, x): (usize, &f64)| self.basis.leverage(row) + x * x > MOST_LEVERAGE;
        direction.iter().enumerate().any(is_exposed)
    }

    /// Whether `new` terms would give away a *cell*, the people who agree in both of these columns,
    /// that is too rare for an effect. That is asked of all rows, and of those who answered each
    /// variable.
    pub fn exposes_cell(&self, new: &[Vec<f64>], columns: [&[f64]; 2]) -> bool {
        // Adding 0 turns −0 into 0.
        let cell = |k: usize| columns.map(|values| values[self.rows[k]] + 0.0);
        let among = |mut members: Vec<usize>| {
            members.sort_by_key(|&k| cell(k).map(f64::to_bits));
            let basis = Basis::spanning(self.basis.0.iter().chain(new).map(|x| part(x, &members)));
            let places = Vec::from_iter(0..members.len());
            places.chunk_by(|&a, &b| cell(members[a]) == cell(members[b])).any(|tied| {
                let people = Vec::from_iter(tied.iter().map(|&place| self.person(members[place])));
                is_rare(&people) && basis.joint_leverage(tied) > MOST_LEVERAGE
                    || tied.iter().any(|&place| basis.leverage(place) > MOST_LEVERAGE)
            })
        };
        let (all, incomplete) = (0..self.rows.len(), self.answered.first().map_or(0, Vec::len));
        among(all.clone().collect())
            || (0..incomplete)
                .any(|v| among(all.clone().filter(|&k| self.answered[k][v]).collect()))
    }

    /// The χ² of a new `direction` for one `response`.
    ///
    /// The variance of its score is midway between the model's and that which the residuals show,
    /// so that neither unequal variances nor two cases of a rare symptom pass for a curve. Clusters
    /// add what the spread of their scores has beyond that.
    pub fn chi_square(&self, direction: &[f64], response: usize) -> f64 {
        let Residuals { values, variances } = &self.residuals[response];
        let scores: Vec<f64> = direction.iter().zip(values).map(|(x, r)| x * r).collect();
        let (total, observed) = (scores.iter().sum::<f64>(), dot(&scores, &scores));
        let expected: f64 = direction.iter().zip(variances).map(|(x, v)| x * x * v).sum();
        let between = self.clusters.as_ref().map_or(0.0, |clusters| {
            let mut sums: BTreeMap<usize, f64> = BTreeMap::new();
            clusters
                .iter()
                .zip(&scores)
                .for_each(|(&c, score)| *sums.entry(c).or_default() += score);
            sums.values().map(|sum| (sum - total / sums.len() as f64).powi(2)).sum()
        });
        total * total / (0.5 * (expected + observed) + (between - observed).max(0.0))
    }
}

pub(super) fn centred(values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}
