//! The data of a Gaussian model: their cross-products, and the cells that are missing.

use rand::seq::IndexedRandom;

use super::precision::Precision;
use crate::data::{Table, Units};
use crate::error::Result;
use crate::kernel::{Matrix, Padded, add_scaled, dot};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// Columns that are centred on their observed means. Of the complete rows only sums are kept.
#[derive(Debug)]
pub(crate) struct Observations {
    rows: usize,
    /// XᵀX with zero for every missing cell.
    products: Matrix,
    /// The rows that have a missing cell, with zero there.
    incomplete: Matrix,
    /// The row in `incomplete`, and the variable, of each missing cell, column by column.
    missing: Vec<(usize, usize)>,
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
            for i in 0..p {
                progress.check()?;
                chunk.dot_rows(i..p, chunk.row(i), |j, product| products[(i, j)] += product);
            }
        }
        let products = Matrix::from_fn(p, p, |i, j| products[(i.min(j), i.max(j))]);

        let mut listed: Vec<usize> = columns.iter().flat_map(|c| c.missing_rows()).collect();
        listed.sort_unstable();
        listed.dedup();
        let place = |row: usize| listed.partition_point(|&other| other < row);
        let missing = (0..p)
            .flat_map(|j| columns[j].missing_rows().map(move |row| (place(row), j)))
            .collect();
        let incomplete = Matrix::from_fn(listed.len(), p, |place, j| value(listed[place], j));
        Ok(Self { rows, products, incomplete, missing })
    }

    /// The number of missing cells.
    pub fn missing(&self) -> usize {
        self.missing.len()
    }

    /// The place among the incomplete rows, and the variable, of each missing cell.
    pub fn cells(&self) -> &[(usize, usize)] {
        &self.missing
    }

    /// A first value for each missing cell: one of those observed in its column.
    pub fn first_values(table: &Table, units: &[Units], rng: &mut Stream) -> Vec<f64> {
        let mut values = Vec::new();
        for (column, units) in table.columns().iter().zip(units) {
            let observed: Vec<f64> = column.observed().collect();
            let chosen = column.missing_rows().filter_map(|_| observed.choose(rng));
            values.extend(chosen.map(|&value| units.apply(value)));
        }
        values
    }

    /// Writes S, the cross-products about the column means when the missing cells hold `values`.
    pub fn scatter(&self, values: &[f64], scatter: &mut Matrix) {
        // With X = O + M for the observed and the missing part, XᵀX = OᵀO + A + Aᵀ, A = Mᵀ(O + M/2).
        let (p, halfway) = (self.products.rows(), self.fill(values, 0.5));
        scatter.reset(p, p);
        for (&(row, j), &value) in self.missing.iter().zip(values) {
            add_scaled(scatter.row_mut(j), value, halfway.row(row));
        }
        let means = self.means(values);
        for i in 0..p {
            for j in i..p {
                scatter[(i, j)] += scatter[(j, i)] + self.products[(i, j)]
                    - self.rows as f64 * means[i] * means[j];
                scatter[(j, i)] = scatter[(i, j)];
            }
        }
    }

    /// Draws the mean μ from N(x̄, Θ⁻¹/n), and then each missing cell given μ and the rest of its
    /// row. `precision` must be fresh.
    pub fn impute(&self, precision: &Precision, values: &mut [f64], rng: &mut Stream) {
        let mut mean = Padded::zeros(precision.order());
        mean[..precision.order()].fill_with(|| random::normal(rng) / (self.rows as f64).sqrt());
        precision.factor().solve_upper_in_place(&mut mean);
        add_scaled(&mut mean, 1.0, &self.means(values));

        let mut deviations = self.fill(values, 1.0);
        (0..deviations.rows()).for_each(|row| add_scaled(deviations.row_mut(row), -1.0, &mean));
        for (&(row, j), value) in self.missing.iter().zip(values) {
            let theta = precision.theta().row(j);
            let pull = dot(theta, deviations.row(row));
            deviations[(row, j)] += (random::normal(rng) * theta[j].sqrt() - pull) / theta[j];
            *value = mean[j] + deviations[(row, j)];
        }
    }

    /// The incomplete rows, with `share` of `values` in their missing cells.
    pub fn fill(&self, values: &[f64], share: f64) -> Matrix {
        let mut rows = self.incomplete.clone();
        self.missing.iter().zip(values).for_each(|(&cell, value)| rows[cell] = share * value);
        rows
    }

    /// The column means, to which the centred observed cells add nothing.
    pub fn means(&self, values: &[f64]) -> Padded {
        let mut means = Padded::zeros(self.products.rows());
        for (&(_, j), value) in self.missing.iter().zip(values) {
            means[j] += value / self.rows as f64;
        }
        means
    }
}
