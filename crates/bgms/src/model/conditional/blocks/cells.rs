//! Drawing the unknown cells of a network that has unordered nodes, and reading its conditionals.

use rand::RngExt;

use super::super::by_row::first_sources;
use super::BlockConditionals;
use super::regression::{NodeRegression, Scratch};
use super::rows::TILE;
use crate::error::{Error, Result};
use crate::kernel::Matrix;
use crate::random::{self, Stream};

impl BlockConditionals {
    /// The code or the standardised value of a cell.
    pub fn value(&self, node: usize, row: usize) -> f64 {
        self.tiles[row / TILE].values[(node, row % TILE)]
    }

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
            let sources = first_sources(unknown, data.rows, rng);
            sources
                .into_iter()
                .zip(&mut cells)
                .for_each(|(row, cell)| *cell = self.value(node, row));
        }
        self.fill_missing(latent)?;
        for (node, response) in data.responses.iter().enumerate() {
            let Some((number, categories)) = response.discrete() else { continue };
            let mut counts = vec![0.0; categories];
            (0..data.rows).for_each(|row| counts[self.value(node, row) as usize] += 1.0);
            data.mains.fit_alone(number, &counts, &mut coefficients[data.mains.slots(number)]);
        }
        Ok(())
    }

    /// Copies the `latent` values into the data.
    pub fn fill_missing(&mut self, latent: &[f64]) -> Result<()> {
        for ((node, row), &value) in self.cells().into_iter().zip(latent) {
            let codes = self.data.responses[node].discrete().map(|(_, count)| 0.0..count as f64);
            if codes.is_some_and(|codes| !codes.contains(&value)) {
                return Err(Error::Damaged(format!("{value} is not a category")));
            }
            self.data.set(&mut self.tiles[row / TILE], (node, row % TILE), value);
        }
        self.tiles.iter_mut().for_each(|tile| tile.count(&self.data));
        Ok(())
    }

    /// Redraws every unknown cell given the rest of its row.
    pub fn impute(&mut self, coefficients: &[f64], latent: &mut [f64], rng: &mut Stream) {
        self.sweep(coefficients, rng);
        self.tiles.iter_mut().for_each(|tile| tile.count(&self.data));
        let cells = self.cells().into_iter().zip(latent);
        cells.for_each(|((node, row), value)| *value = self.value(node, row));
    }

    /// Redraws every unknown cell once, and leaves the counts of the categories stale.
    pub fn sweep(&mut self, coefficients: &[f64], rng: &mut Stream) {
        let Self { index, data, tiles, scratch, .. } = self;
        for (node, unknown) in data.unknown.iter().enumerate().filter(|cells| !cells.1.is_empty()) {
            let regression =
                NodeRegression::new((index, data), node, |k| coefficients[k], |_| false);
            let last = regression.potentials.len().checked_sub(1);
            for cells in unknown.chunk_by(|a, b| a.0 / TILE == b.0 / TILE) {
                let tile = &mut tiles[cells[0].0 / TILE];
                match last {
                    Some(_) => regression.distribute(tile, scratch),
                    None => regression.predict(tile, scratch),
                }
                for (row, range) in cells.iter().map(|&(row, range)| (row % TILE, range)) {
                    let drawn = if let Some(last) = last {
                        let mut left: f64 = rng.random();
                        let is_reached = |&code: &usize| {
                            left -= scratch.probabilities[(code, row)];
                            left < 0.0
                        };
                        (0..last).find(is_reached).unwrap_or(last) as f64
                    } else {
                        let (value, sd) = (tile.values[(node, row)], regression.per_sd.recip());
                        let mean = value + sd * scratch.outcomes[(0, row)];
                        match range {
                            Some(range) => range.redraw(value, mean, sd, rng),
                            None => mean + sd * random::normal(rng),
                        }
                    };
                    data.set(tile, (node, row), drawn);
                }
            }
        }
    }

    /// Quantity × row: the probability of each category, or a mean and a standard deviation.
    pub fn distribution(&self, node: usize, coefficients: &[f64]) -> Matrix {
        let parts = (&*self.index, &*self.data);
        let regression = NodeRegression::new(parts, node, |k| coefficients[k], |_| false);
        let (categories, sd) = (regression.potentials.len(), regression.per_sd.recip());
        let (mut found, mut scratch) =
            (Matrix::zeros(categories.max(2), self.data.rows), Scratch::default());
        for (tile, first) in self.tiles.iter().zip((0..).step_by(TILE)) {
            let rows = (first..self.data.rows.min(first + TILE)).enumerate();
            if categories == 0 {
                regression.predict(tile, &mut scratch);
                for (place, row) in rows {
                    found[(0, row)] =
                        tile.values[(node, place)] + sd * scratch.outcomes[(0, place)];
                    found[(1, row)] = sd;
                }
                continue;
            }
            regression.distribute(tile, &mut scratch);
            for (place, row) in rows {
                (0..categories).for_each(|c| found[(c, row)] = scratch.probabilities[(c, place)]);
            }
        }
        found
    }

    /// By row, the score and the rest score of a node that is not unordered.
    pub fn scores_and_rests(&self, node: usize, coefficients: &[f64]) -> Vec<(f64, f64)> {
        let parts = (&*self.index, &*self.data);
        let regression = NodeRegression::new(parts, node, |k| coefficients[k], |_| false);
        let (own, mut scratch) = (self.data.scores[node].start, Scratch::default());
        let is_continuous = f64::from(!self.index.is_discrete(node));
        let mut found = Vec::new();
        for tile in &self.tiles {
            regression.predict(tile, &mut scratch);
            found.extend(tile.predictors.row(own).iter().zip(scratch.outcomes.row(0)).map(
                |(x, outcome)| {
                    (x * regression.per_sd, outcome + is_continuous * x * regression.per_sd)
                },
            ));
        }
        found.truncate(self.data.rows);
        found
    }
}
