//! The conditionals of one stratum's continuous nodes.
//!
//! In units of its s, node k is normal with variance 1 about 2 Σ_j ω_kj z_j, where z_j is a discrete
//! score, or a continuous node j in units of s_j. The intercept and the covariate effects of node k
//! have flat priors and are integrated out. That leaves −ν ln s_k − ½ vᵀSv, where S holds the
//! cross-products of all columns net of the covariates, and the residual is vᵀ times the columns.

use std::sync::Arc;

use super::coefficients::CoefficientIndex;
use super::stratum::Information;
use crate::data::{Table, Units};
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix, add_scaled, dot};
use crate::model::ggm::Observations;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// Columns are held with the discrete ones first.
#[derive(Clone, Debug)]
pub(super) struct ContinuousConditionals {
    data: Arc<CentredRows>,
    index: Arc<CoefficientIndex>,
    /// The power of each conditional.
    power: f64,
    scatter: Matrix,
    /// 1/s of each column; 1 for a discrete one.
    per_sd: Vec<f64>,
    /// v and Sv, with a row for each continuous node.
    residuals: Matrix,
    products: Matrix,
}

#[derive(Debug)]
struct CentredRows {
    table: Table,
    units: Vec<Units>,
    observations: Observations,
    /// The degrees of freedom ν.
    freedom: f64,
    /// The mean of each covariate column z.
    z_means: Vec<f64>,
    /// The columns in the order in which they are held, and the place of each.
    columns: Vec<usize>,
    ranks: Vec<usize>,
}

impl ContinuousConditionals {
    /// `units` centre every column of `table`.
    pub fn new(
        table: &Table,
        index: &Arc<CoefficientIndex>,
        units: &[Units],
        power: f64,
        progress: &Progress,
    ) -> Result<Self> {
        let columns = [&index.discrete[..], &index.continuous].concat();
        let (order, q) = (columns.len(), index.continuous.len());
        let mut ranks = vec![0; order];
        columns.iter().enumerate().for_each(|(rank, &column)| ranks[column] = rank);

        let mut z_means = Vec::new();
        let centre = |values: &mut Vec<f64>| {
            let sum: f64 = values.iter().enumerate().map(|(row, z)| table.weight(row) * z).sum();
            let mean = sum / table.rows().max(1) as f64;
            values.iter_mut().for_each(|z| *z -= mean);
            z_means.push(mean);
        };
        let table = table.reordered(&columns)?.with_terms(centre);
        let units: Vec<Units> = columns.iter().map(|&k| units[k]).collect();
        let observations = Observations::new(&table, &units, progress)?;
        let mut scatter = Matrix::default();
        observations.scatter(&vec![0.0; observations.missing()], &mut scatter);
        let freedom = (table.effective_rows() - (1 + table.terms().len()) as f64).max(0.0);
        let data = CentredRows { table, units, observations, freedom, z_means, columns, ranks };
        Ok(Self {
            data: Arc::new(data),
            index: index.clone(),
            per_sd: vec![1.0; order],
            residuals: Matrix::zeros(q, order),
            products: Matrix::zeros(q, order),
            power,
            scatter,
        })
    }

    /// A stratum's `latent` values, with its codes centred too.
    fn centred(&self, latent: &[f64]) -> Vec<f64> {
        let CentredRows { observations, units, .. } = &*self.data;
        let centre = |(&(_, j), &value): (&(usize, usize), &f64)| {
            if j < self.index.discrete.len() { units[j].apply(value) } else { value }
        };
        observations.cells().iter().zip(latent).map(centre).collect()
    }

    /// Gives each missing continuous cell an observed value. These cells are the last of `latent`.
    pub fn start(&self, latent: &mut [f64], rng: &mut Stream) {
        let values = Observations::first_values(&self.data.table, &self.data.units, rng);
        let first = self.first_continuous_cell();
        latent[first..].copy_from_slice(&values[first..]);
    }

    fn first_continuous_cell(&self) -> usize {
        self.data.observations.cells().partition_point(|&(_, j)| j < self.index.discrete.len())
    }

    /// Takes the cross-products with these `latent` values, and leaves the caches stale.
    pub fn fill_missing(&mut self, latent: &[f64]) {
        if !latent.is_empty() {
            self.data.observations.scatter(&self.centred(latent), &mut self.scatter);
        }
    }

    /// Redraws each unknown continuous cell given the rest of its row, about the least-squares
    /// intercept and covariate effects.
    pub fn impute(&mut self, latent: &mut [f64], rng: &mut Stream) {
        let (observations, values) = (&self.data.observations, self.centred(latent));
        let (means, shifts) =
            (observations.means(&values), observations.shifts(&observations.slopes(&values)));
        let mut rows = observations.fill(&values, 1.0);
        for row in 0..rows.rows() {
            add_scaled(rows.row_mut(row), -1.0, &means);
            add_scaled(rows.row_mut(row), -1.0, shifts.row(row));
        }
        let cells = observations.cells().iter().zip(latent.iter_mut()).enumerate();
        for (cell, (&(row, j), value)) in cells.skip(self.first_continuous_cell()) {
            let v = self.residuals.row(j - self.index.discrete.len());
            let sd = v[j].recip();
            let mean = *value - sd * dot(v, rows.row(row));
            let drawn = observations.redraw(cell, *value, (mean, sd), rng);
            rows[(row, j)] += drawn - std::mem::replace(value, drawn);
        }
        self.fill_missing(latent);
    }

    pub fn refresh(&mut self, coefficients: &[f64]) {
        let (index, columns) = (&*self.index, &self.data.columns);
        (self.per_sd.iter_mut().zip(columns))
            .for_each(|(x, &j)| *x = index.per_sd(j, coefficients));
        for (row, &k) in index.continuous.iter().enumerate() {
            let residual = &mut self.residuals.row_mut(row)[..columns.len()];
            for ((v, &j), per_sd) in residual.iter_mut().zip(columns).zip(&self.per_sd) {
                *v = per_sd * if j == k { 1.0 } else { -2.0 * coefficients[index.weight(k, j)] };
            }
            let v = residual.iter().copied().enumerate();
            self.scatter.combine_rows(v, self.products.row_mut(row));
        }
    }

    /// The log likelihood. Adds its derivatives to `gradient`.
    pub fn log_likelihood(&self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        let (index, CentredRows { columns, freedom, .. }) = (&*self.index, &*self.data);
        let mut sum = 0.0;
        for (row, &k) in index.continuous.iter().enumerate() {
            let (v, products) = (self.residuals.row(row), self.products.row(row));
            sum -= freedom * coefficients[index.of_node[k].start] + 0.5 * dot(v, products);
            gradient[index.of_node[k].start] -= self.power * freedom;
            for (rank, &j) in columns.iter().enumerate() {
                let pull = self.power * products[rank];
                if j != k {
                    gradient[index.weight(k, j)] += 2.0 * self.per_sd[rank] * pull;
                }
                if rank >= index.discrete.len() {
                    gradient[index.of_node[j].start] += v[rank] * pull;
                }
            }
        }
        self.power * sum
    }

    /// The row of a continuous `node`, the place of an `other` node in it, and the derivative of v
    /// there by their weight.
    #[inline]
    fn link(&self, node: usize, other: usize) -> (usize, usize, f64) {
        let (row, j) = (self.data.ranks[node] - self.index.discrete.len(), self.data.ranks[other]);
        (row, j, -2.0 * self.per_sd[j])
    }

    /// The change in the log conditional of `node` if the weight of `other` took a `step`, and its
    /// derivative by that weight there.
    #[inline]
    pub fn after_step(&self, node: usize, other: usize, step: f64) -> (f64, f64) {
        let (row, j, factor) = self.link(node, other);
        let (product, gained) = (self.products[(row, j)], factor * step * self.scatter[(j, j)]);
        let slope = -self.power * factor;
        (slope * step * (product + 0.5 * gained), slope * (product + gained))
    }

    #[inline]
    pub fn keep_step(&mut self, node: usize, other: usize, step: f64) {
        let (row, j, factor) = self.link(node, other);
        self.residuals[(row, j)] += factor * step;
        add_scaled(self.products.row_mut(row), factor * step, self.scatter.row(j));
    }

    /// The Fisher information in one node's conditional.
    pub fn information(&self, node: usize) -> Information {
        let (index, mut rows) = (&*self.index, Vec::new());
        for &other in &self.data.columns {
            let (row, j, factor) = self.link(node, other);
            rows.extend((other != node).then(|| (index.weight(node, other), j, factor)));
            rows.extend(index.log_sd(other).map(|k| (k, j, -self.residuals[(row, j)])));
        }
        rows.iter_mut().for_each(|row| row.2 *= self.power.sqrt());
        let mut information = Information::through(&rows, &self.scatter);
        if let Some(k) = rows.iter().position(|row| row.0 == index.of_node[node].start) {
            information.matrix[(k, k)] += self.power * self.data.freedom;
        }
        information
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn gradient_cost(&self) -> f64 {
        let order = self.per_sd.len();
        (self.products.rows() * order * (order + 40)) as f64
    }

    /// The mean score of each column when the missing cells hold `latent`, and then of each covariate.
    pub fn means(&self, latent: &[f64]) -> Vec<f64> {
        let CentredRows { table, units, observations, ranks, z_means, .. } = &*self.data;
        let shifts = observations.means(&self.centred(latent));
        let mean = |&j: &usize| {
            shifts[j] + table.columns()[j].scale().map_or(0.0, |x| x.score(units[j].centre))
        };
        ranks.iter().map(mean).chain(z_means.iter().copied()).collect()
    }

    /// Draws the covariate effects on the mean of each continuous node given the discrete ones,
    /// in the units of the data: node × column. They come from this stratum's regression alone.
    pub fn draw_effects(
        &self,
        latent: &[f64],
        effects: &mut [f64],
        rng: &mut Stream,
    ) -> Result<()> {
        let (p, q) = (self.index.discrete.len(), self.index.continuous.len());
        // The ridge is a thousandth of a row.
        let ridged =
            Matrix::from_fn(p + q, p + q, |i, j| self.scatter[(i, j)] + 1e-3 * f64::from(i == j));
        let factor = |matrix: &Matrix, size| {
            Cholesky::of(matrix, size).map_err(|error| Error::Numerical(error.to_string()))
        };
        let mut inverse = Matrix::default();
        factor(&ridged, p + q)?.invert_into(&mut inverse);
        let left = (self.data.freedom - p as f64).max(1.0);
        let precision = factor(&Matrix::from_fn(q, q, |k, l| left * inverse[(p + k, p + l)]), q)?;

        let slopes = self.data.observations.draw_slopes(&self.centred(latent), &precision, rng);
        let (among, mut noise) =
            (factor(&ridged, p)?, Matrix::from_fn(p, q, |_, _| random::normal(rng)));
        (0..p).for_each(|i| precision.solve_upper_in_place(noise.row_mut(i)));
        for (k, row) in effects.chunks_mut(slopes.columns()).enumerate() {
            let mut on_discrete = ridged.row(p + k)[..p].to_vec();
            among.solve_lower_in_place(&mut on_discrete);
            on_discrete.iter_mut().enumerate().for_each(|(i, x)| *x += noise[(i, k)]);
            among.solve_upper_in_place(&mut on_discrete);
            row.copy_from_slice(&slopes.row(p + k)[..row.len()]);
            (0..p).for_each(|i| add_scaled(row, -on_discrete[i], slopes.row(i)));
            row.iter_mut().for_each(|effect| *effect *= self.data.units[p + k].scale);
        }
        Ok(())
    }
}
