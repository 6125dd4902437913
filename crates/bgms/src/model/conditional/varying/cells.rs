//! Drawing unknown cells, and reading the conditionals of rows that vary.

use rand::RngExt;

use super::super::by_row::first_sources;
use super::VaryingConditionals;
use crate::error::{Error, Result};
use crate::kernel::Matrix;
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
            let sources = first_sources(unknown, data.values.columns(), rng);
            sources
                .into_iter()
                .zip(&mut cells)
                .for_each(|(row, cell)| *cell = data.values[(node, row)]);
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

    /// Redraws every unknown cell once.
    pub fn sweep(&mut self, coefficients: &[f64], rng: &mut Stream) {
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
        let residual = 0.5 * self.twice_score(node)[row] - self.current[node].rests[(0, row)];
        (self.values[(node, row)] - sd * residual, sd)
    }

    /// The code or the standardised value of a cell.
    pub fn value(&self, node: usize, row: usize) -> f64 {
        self.values[(node, row)]
    }

    /// Column × row.
    pub fn moderators(&self) -> &Matrix {
        &self.data.moderators
    }

    /// By row, the centred score u and the rest score of a node that is not unordered.
    pub fn scores_and_rests(&self, node: usize) -> Vec<(f64, f64)> {
        let in_row =
            |row: usize| (0.5 * self.twice_score(node)[row], self.current[node].rests[(0, row)]);
        (0..self.values.columns()).map(in_row).collect()
    }

    /// Quantity × row: the probability of each category, or a mean and a standard deviation.
    pub fn distribution(&self, node: usize, coefficients: &[f64]) -> Matrix {
        match self.index.is_discrete(node) {
            true => self.probabilities(node, coefficients),
            false => Matrix::from_fn(2, self.values.columns(), |quantity, row| {
                <[f64; 2]>::from(self.normal(node, row))[quantity]
            }),
        }
    }
}
