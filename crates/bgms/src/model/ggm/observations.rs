//! The data of a Gaussian model: their cross-products, and the cells that are missing or censored.

use rand::seq::IndexedRandom;

use super::precision::Precision;
use super::regressors::Regressors;
use crate::data::{ScoreRange, Table, Units};
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix, Padded, add_scaled, dot};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The data, centred on their weighted means. Of the complete rows only cross-products are kept.
///
/// An unknown cell is a *placeholder* plus a latent value. The placeholder of a missing cell is zero,
/// and that of a censored one is its value in the table.
#[derive(Debug)]
pub(crate) struct Observations {
    /// The sum of the weights, and the design effect that the log likelihood is divided by.
    total: f64,
    design_effect: f64,
    /// XᵀWX with the placeholders.
    products: Matrix,
    covariates: Option<Regressors>,
    /// The weight of each of the `incomplete` rows.
    weights: Vec<f64>,
    /// The rows that have an unknown cell, with its placeholder.
    incomplete: Matrix,
    /// The row in `incomplete`, and the variable, of each unknown cell, column by column.
    missing: Vec<(usize, usize)>,
    /// For each censored cell, the interval in which its latent value lies.
    ranges: Vec<Option<ScoreRange>>,
}

impl Observations {
    /// `units` must centre every column.
    pub fn new(table: &Table, units: &[Units], progress: &Progress) -> Result<Self> {
        /// Rows that are multiplied at a time, few enough to stay in cache.
        const CHUNK: usize = 256;
        let (columns, rows, p) = (table.columns(), table.rows(), units.len());
        let value = |row: usize, j: usize| match columns[j].values[row] {
            missing if missing.is_nan() => 0.0,
            observed => units[j].apply(observed),
        };
        let mut products = Matrix::zeros(p, p);
        for first in (0..rows).step_by(CHUNK) {
            let chunk = Matrix::from_fn(p, CHUNK.min(rows - first), |j, row| value(first + row, j));
            let mut weighted = Padded::zeros(chunk.columns());
            for i in 0..p {
                progress.check()?;
                (0..chunk.columns())
                    .for_each(|v| weighted[v] = table.weight(first + v) * chunk[(i, v)]);
                chunk.dot_rows(i..p, &weighted, |j, product| products[(i, j)] += product);
            }
        }
        let products = Matrix::from_fn(p, p, |i, j| products[(i.min(j), i.max(j))]);

        let cells = || (0..p).flat_map(|j| table.unknown_cells(j).map(move |cell| (j, cell)));
        let mut listed: Vec<usize> = cells().map(|(_, (row, _))| row).collect();
        listed.sort_unstable();
        listed.dedup();
        let place = |row: usize| listed.partition_point(|&other| other < row);
        let missing = cells().map(|(j, (row, _))| (place(row), j)).collect();
        let latent_range = |(j, (row, range)): (usize, (usize, Option<ScoreRange>))| {
            Some(range?.mapped(|score| units[j].apply(score) - value(row, j)))
        };
        let incomplete = Matrix::from_fn(listed.len(), p, |place, j| value(listed[place], j));
        Ok(Self {
            total: (0..rows).map(|row| table.weight(row)).sum(),
            design_effect: table.design_effect,
            covariates: Regressors::new(table, &listed, value, progress)?,
            weights: listed.iter().map(|&row| table.weight(row)).collect(),
            ranges: cells().map(latent_range).collect(),
            products,
            incomplete,
            missing,
        })
    }

    /// The number of unknown cells.
    pub fn missing(&self) -> usize {
        self.missing.len()
    }

    /// For each unknown cell, its row's index among the incomplete rows, and its variable.
    pub fn cells(&self) -> &[(usize, usize)] {
        &self.missing
    }

    /// The weight of an incomplete row in the likelihood.
    pub fn share(&self, row: usize) -> f64 {
        self.weights[row] / self.design_effect
    }

    /// A starting latent value for each unknown cell. A missing one gets a random observed value of
    /// its column.
    pub fn first_values(table: &Table, units: &[Units], rng: &mut Stream) -> Vec<f64> {
        let mut values = Vec::new();
        for (j, (column, units)) in table.columns().iter().zip(units).enumerate() {
            let observed: Vec<f64> = column.observed().collect();
            values.extend(table.unknown_cells(j).map(|(_, range)| match range {
                None => observed.choose(rng).map_or(0.0, |&value| units.apply(value)),
                Some(_) => 0.0,
            }));
        }
        values
    }

    /// A new latent value for a `cell` that has the `current` one, given its normal conditional.
    #[inline]
    pub fn redraw(
        &self,
        cell: usize,
        current: f64,
        (mean, sd): (f64, f64),
        rng: &mut Stream,
    ) -> f64 {
        match self.ranges[cell] {
            Some(range) => range.redraw(current, mean, sd, rng),
            None => mean + sd * random::normal(rng),
        }
    }

    /// Writes S when the unknown cells hold `values`: the weighted cross-products of the residuals
    /// from the mean and the covariates, divided by the design effect.
    pub fn scatter(&self, values: &[f64], scatter: &mut Matrix) {
        // With X = O + M for the observed and the missing part, XᵀX = OᵀO + A + Aᵀ, A = Mᵀ(O + M/2).
        let (p, halfway) = (self.products.rows(), self.fill(values, 0.5));
        scatter.reset(p, p);
        for (&(row, j), &value) in self.missing.iter().zip(values) {
            add_scaled(scatter.row_mut(j), self.weights[row] * value, halfway.row(row));
        }
        let (means, explained) = (self.means(values), self.explained(values));
        for i in 0..p {
            for j in i..p {
                scatter[(i, j)] +=
                    scatter[(j, i)] + self.products[(i, j)] - self.total * means[i] * means[j];
                if let Some(explained) = &explained {
                    scatter[(i, j)] -= dot(explained.row(i), explained.row(j));
                }
                scatter[(i, j)] /= self.design_effect;
                scatter[(j, i)] = scatter[(i, j)];
            }
        }
    }

    fn explained(&self, values: &[f64]) -> Option<Matrix> {
        let cells = self.missing.iter().zip(values);
        let weighted = cells.map(|(&(row, j), value)| (row, j, self.weights[row] * value));
        self.covariates.as_ref().map(|covariates| covariates.whitened(weighted))
    }

    /// The least-squares slopes on the covariates: column × term.
    pub fn slopes(&self, values: &[f64]) -> Matrix {
        match self.covariates.as_ref().zip(self.explained(values)) {
            Some((covariates, explained)) => covariates.unwhitened(explained),
            None => Matrix::zeros(self.products.rows(), 0),
        }
    }

    /// A draw of the slopes from their posterior under a flat prior. Only the last columns are
    /// drawn, as many as the order of `factor`, which is the Cholesky factor of their residual
    /// precision. The other columns keep their least-squares slopes.
    pub fn draw_slopes(&self, values: &[f64], factor: &Cholesky, rng: &mut Stream) -> Matrix {
        let Some((covariates, mut whitened)) = self.covariates.as_ref().zip(self.explained(values))
        else {
            return self.slopes(values);
        };
        let (first, mut noise) = (whitened.rows() - factor.size(), vec![0.0; factor.size()]);
        for term in 0..whitened.columns() {
            noise.fill_with(|| random::normal(rng) * self.design_effect.sqrt());
            factor.solve_upper_in_place(&mut noise);
            noise.iter().enumerate().for_each(|(k, x)| whitened[(first + k, term)] += x);
        }
        covariates.unwhitened(whitened)
    }

    /// What `slopes` (column × term) add to each incomplete row.
    pub fn shifts(&self, slopes: &Matrix) -> Matrix {
        match &self.covariates {
            Some(covariates) => covariates.in_incomplete_rows(slopes),
            None => Matrix::zeros(self.incomplete.rows(), slopes.rows()),
        }
    }

    /// Draws the mean μ from N(x̄, Θ⁻¹/n) and any slopes likewise, and then each missing cell given
    /// those and the rest of its row. `precision` must be fresh.
    pub fn impute(&self, precision: &Precision, values: &mut [f64], rng: &mut Stream) {
        let (mut mean, rows) = (Padded::zeros(precision.order()), self.total / self.design_effect);
        mean[..precision.order()].fill_with(|| random::normal(rng) / rows.sqrt());
        precision.factor().solve_upper_in_place(&mut mean);
        add_scaled(&mut mean, 1.0, &self.means(values));

        let mut expected = self.shifts(&self.draw_slopes(values, precision.factor(), rng));
        let mut deviations = self.fill(values, 1.0);
        for row in 0..deviations.rows() {
            add_scaled(expected.row_mut(row), 1.0, &mean);
            add_scaled(deviations.row_mut(row), -1.0, expected.row(row));
        }
        for (cell, (&(row, j), value)) in self.missing.iter().zip(values).enumerate() {
            let theta = precision.theta().row(j);
            let variance = theta[j].recip();
            let mean = *value - dot(theta, deviations.row(row)) * variance;
            let drawn = self.redraw(cell, *value, (mean, variance.sqrt()), rng);
            deviations[(row, j)] += drawn - std::mem::replace(value, drawn);
        }
    }

    /// The incomplete rows, with `share` of the latent `values` added to the placeholders.
    pub fn fill(&self, values: &[f64], share: f64) -> Matrix {
        let mut rows = self.incomplete.clone();
        self.missing.iter().zip(values).for_each(|(&cell, value)| rows[cell] += share * value);
        rows
    }

    /// The column means. The observed cells and the placeholders are centred, so only the latent
    /// `values` contribute.
    pub fn means(&self, values: &[f64]) -> Padded {
        let mut means = Padded::zeros(self.products.rows());
        for (&(row, j), value) in self.missing.iter().zip(values) {
            means[j] += self.weights[row] * value / self.total;
        }
        means
    }
}
