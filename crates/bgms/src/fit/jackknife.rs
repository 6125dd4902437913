//! Linear regressions of every column on the others, from which rows can be taken out again.
//!
//! They stand in for the fit of the complete graph, for any type of variable. Only a ratio of two
//! of their variances is used, and that hardly depends on the link.

use crate::data::Table;
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix, Padded, add_scaled, dot};
use crate::model::Parameter;
use crate::pairs::{pair_count, pair_index, pairs};
use crate::prior::ReferenceScale;
use crate::progress::Progress;

/// The rows of one stratum as (1, terms, columns), with the columns in their standard deviations.
pub(super) struct Jackknife {
    rows: Matrix,
    pub weights: Vec<f64>,
    pub offsets: Offsets,
    whole: LeastSquares,
    estimates: Vec<f64>,
}

/// Where each statistic is: the partial correlations; then for each column its coefficients of the
/// *regressors* 1 and the terms, given the other columns; and then those without the other columns.
#[derive(Clone, Copy)]
pub(super) struct Offsets {
    pub columns: usize,
    regressors: usize,
}

/// Adds up the first `sums`, which are by pair of a dummy-coded table, for each pair of their `owners`.
pub(super) fn pooled_pairs(sums: &[f64], owners: &[usize]) -> Vec<f64> {
    let columns = owners.iter().max().map_or(0, |last| last + 1);
    let mut pooled = vec![0.0; pair_count(columns)];
    for ((i, j), sum) in
        pairs(owners.len()).zip(sums).filter(|((i, j), _)| owners[*i] != owners[*j])
    {
        pooled[pair_index(columns, owners[i], owners[j])] += sum;
    }
    pooled
}

impl Offsets {
    pub fn new(table: &Table) -> Self {
        Self { columns: table.columns().len(), regressors: 1 + table.terms().len() }
    }

    pub fn count(self) -> usize {
        self.marginal(self.columns, 0)
    }

    pub fn pairs(self) -> usize {
        pair_count(self.columns)
    }

    pub fn conditional(self, column: usize, regressor: usize) -> usize {
        self.pairs() + column * self.regressors + regressor
    }

    pub fn marginal(self, column: usize, regressor: usize) -> usize {
        self.conditional(self.columns + column, regressor)
    }

    /// Adds up the `sums` of a dummy-coded table's statistics, for the columns that are their `owners`.
    pub fn pooled(self, sums: Vec<f64>, owners: &[usize]) -> Vec<f64> {
        if owners.len() == self.columns {
            return sums;
        }
        let (coded, mut pooled) = (Self { columns: owners.len(), ..self }, vec![0.0; self.count()]);
        pooled[..self.pairs()].copy_from_slice(&pooled_pairs(&sums, owners));
        for (k, &owner) in owners.iter().enumerate() {
            for t in 0..self.regressors {
                pooled[self.conditional(owner, t)] += sums[coded.conditional(k, t)];
                pooled[self.marginal(owner, t)] += sums[coded.marginal(k, t)];
            }
        }
        pooled
    }

    /// The statistic that stands for a parameter of `table`'s model, if one does.
    pub fn of(self, parameter: Parameter, table: &Table) -> Option<usize> {
        use Parameter::*;
        Some(match parameter {
            Weight { a, b } => pair_index(self.columns, a, b),
            Threshold { variable, .. } | Linear { variable } | Quadratic { variable } => {
                self.conditional(variable, 0)
            }
            Mean { variable } => self.marginal(variable, 0),
            Effect { variable, term } | TotalEffect { variable, term } => {
                match table.columns()[variable].scale() {
                    Some(_) => self.conditional(variable, 1 + term),
                    None => self.marginal(variable, 1 + term),
                }
            }
            Precision { .. } => return None,
        })
    }
}

/// The regressions of all columns, in a form from which a row can be removed.
#[derive(Clone)]
struct LeastSquares {
    /// The inverse of the weighted cross-products of whole rows, and that of their regressors.
    inverse: Matrix,
    inverse_of_regressors: Matrix,
    /// Column × regressor, without the other columns.
    slopes: Matrix,
}

/// The working memory for leaving rows out.
pub(super) struct Omission {
    fit: LeastSquares,
    direction: Padded,
    /// What the last omission changed in each statistic.
    pub changes: Vec<f64>,
}

impl Jackknife {
    /// Missing cells are put at their conditional means, where they have no influence.
    pub fn new(table: &Table, progress: &Progress) -> Result<Self> {
        let (columns, first) = (table.columns(), 1 + table.terms().len());
        let reference_scales = ReferenceScale::given_or_alone(None, table)?;
        let cell = |row: usize, k: usize| {
            let (column, ReferenceScale { centre, sd, .. }) = (&columns[k], reference_scales[k]);
            let value = Some(column.values[row]).filter(|x| !x.is_nan()).unwrap_or(centre);
            // Thresholds are stated where every score is zero.
            column.scale().map_or(value - centre, |scale| scale.score(value)) / sd
        };
        let mut rows = Matrix::from_fn(table.rows(), first + columns.len(), |row, j| match j {
            0 => 1.0,
            _ if j < first => table.terms()[j - 1][row],
            _ => cell(row, j - first),
        });
        let weights: Vec<f64> = (0..table.rows()).map(|row| table.weight(row)).collect();
        let missing: Vec<(usize, usize)> = (columns.iter().zip(first..))
            .flat_map(|(column, j)| column.missing_rows().map(move |row| (row, j)))
            .collect();
        let mut whole = LeastSquares::new(&rows, &weights, first, progress)?;
        if !missing.is_empty() {
            for &(row, j) in missing.iter().cycle().take(3 * missing.len()) {
                rows[(row, j)] -= dot(whole.inverse.row(j), rows.row(row)) / whole.inverse[(j, j)];
            }
            whole = LeastSquares::new(&rows, &weights, first, progress)?;
        }
        let offsets = Offsets::new(table);
        let mut estimates = vec![0.0; offsets.count()];
        whole.write(offsets, &mut estimates);
        Ok(Self { rows, weights, offsets, whole, estimates })
    }

    pub fn partial_correlations(&self) -> &[f64] {
        &self.estimates[..self.offsets.pairs()]
    }

    /// Writes a row's residual in each column given all others, in their standard deviations.
    pub fn write_residuals(&self, row: usize, out: &mut [f64]) {
        let (inverse, total) = (&self.whole.inverse, self.weights.len() as f64);
        for (j, out) in (self.offsets.regressors..inverse.rows()).zip(out) {
            *out = dot(inverse.row(j), self.rows.row(row)) * (total / inverse[(j, j)]).sqrt();
        }
    }

    /// Writes a row's residual in each column given only the covariates, in the columns' reference scales.
    pub fn write_deviations(&self, row: usize, out: &mut [f64]) {
        let (regressors, cells) = self.rows.row(row).split_at(self.offsets.regressors);
        for (k, out) in out.iter_mut().enumerate().take(self.offsets.columns) {
            *out = cells[k] - dot(&self.whole.slopes.row(k)[..regressors.len()], regressors);
        }
    }

    pub fn omission(&self) -> Omission {
        let direction = Padded::zeros(self.rows.columns());
        Omission { fit: self.whole.clone(), direction, changes: self.estimates.clone() }
    }

    /// Takes the given weight out of each of `rows`, and leaves the changes in `work`. No row's
    /// leverage counts as above `most`.
    pub fn omit(&self, rows: impl Iterator<Item = (usize, f64)>, most: f64, work: &mut Omission) {
        work.fit.copy_from(&self.whole);
        for (row, weight) in rows {
            work.fit.remove(self.rows.row(row), weight, most, &mut work.direction);
        }
        work.fit.write(self.offsets, &mut work.changes);
        add_scaled(&mut work.changes, -1.0, &self.estimates);
    }
}

impl LeastSquares {
    fn new(rows: &Matrix, weights: &[f64], first: usize, progress: &Progress) -> Result<Self> {
        let order = rows.columns();
        let mut products = Matrix::zeros(order, order);
        for (v, weight) in weights.iter().enumerate() {
            progress.check()?;
            (0..order)
                .for_each(|j| add_scaled(products.row_mut(j), weight * rows[(v, j)], rows.row(v)));
        }
        // The ridges keep every omission regular: that of a level's only rows, and any among more
        // columns than rows.
        let ridges = [1e-6, 0.25, (order * order) as f64 / weights.len() as f64];
        (0..order)
            .for_each(|j| products[(j, j)] += ridges[usize::from(j > 0) + usize::from(j >= first)]);
        let invert = |size: usize| {
            let (mut inverse, factor) = (Matrix::zeros(size, size), Cholesky::of(&products, size));
            let problem = "the regressions for the design effect are singular";
            factor.map_err(|_| Error::Numerical(problem.into()))?.invert_into(&mut inverse);
            Ok::<_, Error>(inverse)
        };
        let (inverse, inverse_of_regressors) = (invert(order)?, invert(first)?);
        let slopes = Matrix::from_fn(order - first, first, |k, t| {
            dot(&inverse_of_regressors.row(t)[..first], products.row(first + k))
        });
        Ok(Self { inverse, inverse_of_regressors, slopes })
    }

    fn copy_from(&mut self, other: &Self) {
        for (target, source) in [
            (&mut self.inverse, &other.inverse),
            (&mut self.inverse_of_regressors, &other.inverse_of_regressors),
            (&mut self.slopes, &other.slopes),
        ] {
            (0..target.rows()).for_each(|j| target.row_mut(j).copy_from_slice(source.row(j)));
        }
    }

    /// Takes `weight` out of a `row`, by the Sherman-Morrison formula. Its leverage is capped at `most`.
    fn remove(&mut self, row: &[f64], weight: f64, most: f64, direction: &mut [f64]) {
        let downdate = |inverse: &mut Matrix, direction: &mut [f64]| {
            let size = inverse.rows();
            inverse.combine_rows(row[..size].iter().copied().enumerate(), direction);
            let gain = weight / (1.0 - (weight * dot(&row[..size], direction)).min(most));
            (0..size).for_each(|j| add_scaled(inverse.row_mut(j), gain * direction[j], direction));
            gain
        };
        downdate(&mut self.inverse, direction);
        let (gain, first) =
            (downdate(&mut self.inverse_of_regressors, direction), self.slopes.columns());
        for k in 0..self.slopes.rows() {
            let slopes = &mut self.slopes.row_mut(k)[..first];
            let residual = row[first + k] - slopes.iter().zip(row).map(|(b, z)| b * z).sum::<f64>();
            slopes.iter_mut().zip(&*direction).for_each(|(b, along)| *b -= gain * residual * along);
        }
    }

    fn write(&self, offsets: Offsets, out: &mut [f64]) {
        let Offsets { columns, regressors: first } = offsets;
        let scales: Vec<f64> =
            (first..first + columns).map(|j| self.inverse[(j, j)].sqrt().recip()).collect();
        let mut start = 0;
        for (k, &scale) in scales.iter().enumerate() {
            let (row, later) = (self.inverse.row(first + k), &scales[k + 1..]);
            let entries = out[start..].iter_mut().zip(&row[first + k + 1..]).zip(later);
            entries.for_each(|((out, entry), other)| *out = -entry * scale * other);
            start += later.len();
            for t in 0..first {
                out[offsets.conditional(k, t)] = -row[t] * scale * scale;
                out[offsets.marginal(k, t)] = self.slopes[(k, t)];
            }
        }
    }
}
