//! Drawing unknown cells, and reading the conditionals of rows that vary.

use rand::RngExt;

use super::super::{ConditionalModel, TermTable};
use super::{VaryingConditionals, VaryingRows};
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix};
use crate::random::{self, Stream};

impl VaryingConditionals {
    /// The node and the row of each latent value.
    fn cells(&self) -> Vec<(usize, usize)> {
        let by_node = self.data.unknown.iter().enumerate();
        by_node.flat_map(|(node, cells)| cells.iter().map(move |cell| (node, cell.0))).collect()
    }

    /// Writes a first value for each unknown cell, and the main effects of a network without edges.
    /// A missing cell gets the value of a random row that has one.
    pub fn start(
        &mut self,
        coefficients: &mut [f64],
        latent: &mut [f64],
        rng: &mut Stream,
    ) -> Result<()> {
        let (data, mut cells) = (self.data.clone(), latent.iter_mut());
        for (node, unknown) in data.unknown.iter().enumerate() {
            let mut is_missing = vec![false; data.values.columns()];
            unknown.iter().for_each(|(row, range)| is_missing[*row] = range.is_none());
            let seen = Vec::from_iter((0..is_missing.len()).filter(|&row| !is_missing[row]));
            for (&(row, _), cell) in unknown.iter().zip(&mut cells) {
                let source =
                    if is_missing[row] { seen[rng.random_range(..seen.len())] } else { row };
                *cell = data.values[(node, source)];
            }
        }
        self.fill_missing(latent)?;
        let total: f64 = data.weights.iter().sum();
        let per_weight = if total > 0.0 { self.values.columns() as f64 / total } else { 0.0 };
        for (number, &node) in self.index.discrete.iter().enumerate() {
            let counts = Vec::from_iter(self.caches[node].counts.iter().map(|x| x * per_weight));
            data.mains.fit_alone(number, &counts, &mut coefficients[data.mains.slots(number)]);
        }
        Ok(())
    }

    /// Copies the `latent` values into the data, and leaves the caches stale.
    pub fn fill_missing(&mut self, latent: &[f64]) -> Result<()> {
        for ((node, row), &value) in self.cells().into_iter().zip(latent) {
            let codes = self.data.discrete[node].as_ref().map(|node| 0.0..node.categories as f64);
            if codes.is_some_and(|codes| !codes.contains(&value)) {
                return Err(Error::Damaged(format!("{value} is not a category")));
            }
            self.values[(node, row)] = value;
        }
        (0..self.index.nodes()).for_each(|node| self.load_codes(node));
        Ok(())
    }

    /// Redraws every unknown cell given the rest of its row, and leaves the caches stale.
    pub fn impute(&mut self, coefficients: &[f64], latent: &mut [f64], rng: &mut Stream) {
        self.sweep(coefficients, rng);
        self.cells().into_iter().zip(latent).for_each(|(cell, value)| *value = self.values[cell]);
    }

    fn sweep(&mut self, coefficients: &[f64], rng: &mut Stream) {
        let data = self.data.clone();
        for (node, unknown) in data.unknown.iter().enumerate().filter(|cells| !cells.1.is_empty()) {
            self.load_rest(node, coefficients);
            if let Some(discrete) = &data.discrete[node] {
                let probabilities = self.probabilities(node, coefficients);
                for &(row, _) in unknown {
                    let mut left: f64 = rng.random();
                    let is_reached = |&code: &usize| {
                        left -= probabilities[(code, row)];
                        left < 0.0
                    };
                    let last = discrete.categories - 1;
                    self.values[(node, row)] = (0..last).find(is_reached).unwrap_or(last) as f64;
                }
                self.load_codes(node);
                continue;
            }
            for &(row, range) in unknown {
                let ((mean, sd), value) = (self.normal(node, row), &mut self.values[(node, row)]);
                *value = match range {
                    Some(range) => range.redraw(*value, mean, sd, rng),
                    None => mean + sd * random::normal(rng),
                };
            }
            self.load_scores(node, coefficients);
        }
    }

    /// The mean and the standard deviation of a continuous node's value in a row, given the others.
    fn normal(&self, node: usize, row: usize) -> (f64, f64) {
        let sd = self.caches[node].per_sd[row].recip();
        let residual = 0.5 * self.predictors[(node, row)] - self.current[node].rest[row];
        (self.values[(node, row)] - sd * residual, sd)
    }
}

/// The conditionals that one draw of a model gives some rows.
#[derive(Clone)]
pub(crate) struct RowConditionals<'a> {
    terms: &'a TermTable,
    part: VaryingConditionals,
    coefficients: Vec<f64>,
}

impl ConditionalModel {
    /// The conditionals of other `rows`, if this model's vary by row. They have yet to be
    /// [set](RowConditionals::set).
    pub(crate) fn on_rows(&self, rows: VaryingRows) -> Option<RowConditionals<'_>> {
        let part = self.strata[0].varying.as_ref()?.on_rows(rows);
        Some(RowConditionals { terms: &self.terms, part, coefficients: Vec::new() })
    }

    /// The conditionals of the fitted rows, with their unknown cells at `latent`.
    pub(crate) fn on_fitted_rows(&self, latent: &[f64]) -> Result<Option<RowConditionals<'_>>> {
        let Some(mut part) = self.strata[0].varying.clone() else { return Ok(None) };
        part.fill_missing(latent)?;
        Ok(Some(RowConditionals { terms: &self.terms, part, coefficients: Vec::new() }))
    }
}

impl RowConditionals<'_> {
    /// Takes the value of every slot from a `draw`.
    pub fn set(&mut self, draw: &[f64]) {
        let coefficient = |k| self.terms.combine(&self.terms.factors[0], k, draw);
        self.coefficients = (0..self.terms.index.count).map(coefficient).collect();
        self.part.refresh(&self.coefficients);
    }

    /// Node × row: the codes and the standardised values.
    pub fn values(&self) -> &Matrix {
        &self.part.values
    }

    /// The centred score u of a node in a row, and its rest score.
    pub fn score_and_rest(&self, node: usize, row: usize) -> (f64, f64) {
        (0.5 * self.part.predictors[(node, row)], self.part.current[node].rest[row])
    }

    /// Quantity × row: the probability of each category, or a mean and a standard deviation.
    pub fn distribution(&self, node: usize) -> Matrix {
        match self.terms.index.is_discrete(node) {
            true => self.part.probabilities(node, &self.coefficients),
            false => Matrix::from_fn(2, self.values().columns(), |quantity, row| {
                <[f64; 2]>::from(self.part.normal(node, row))[quantity]
            }),
        }
    }

    /// Redraws every unknown cell once. Distributions are stale until the next [`set`](Self::set).
    pub fn sweep(&mut self, rng: &mut Stream) {
        self.part.sweep(&self.coefficients, rng);
    }

    /// Whether, in every row, all eigenvalues of the continuous scores' precision matrix exceed `least`.
    pub fn has_precision_above(&self, least: f64) -> bool {
        let (index, moderators) = (&*self.terms.index, &self.part.data.moderators);
        let (nodes, weight) = (&index.continuous, |i, j| self.coefficients[index.weight(i, j)]);
        (0..moderators.columns()).all(|row| {
            let precision = Matrix::from_fn(nodes.len(), nodes.len(), |a, b| {
                let (i, j) = (nodes[a], nodes[b]);
                let changes = 0..moderators.rows();
                let change: f64 =
                    changes.map(|t| weight(i, index.product(j, t)) * moderators[(t, row)]).sum();
                if a == b { 1.0 - least } else { -2.0 * (weight(i, j) + change) }
            });
            Cholesky::of(&precision, nodes.len()).is_ok()
        })
    }
}
