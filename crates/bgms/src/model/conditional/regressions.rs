//! The conditionals of one group's continuous variables.
//!
//! In units of its s, variable k is normal with variance 1 about 2 Σ_j ω_kj z_j, where z is a discrete
//! score or another continuous variable in units of its own s. Its intercept and its covariate
//! effects have flat priors and are integrated out. That leaves −ν ln s_k − ½ vᵀSv, where S holds the
//! cross-products of all columns net of the covariates, and v the coefficients of the residual.

use std::sync::Arc;

use super::group::Information;
use super::places::Places;
use crate::data::{Table, Units};
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix, add_scaled, dot};
use crate::model::ggm::Observations;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// Columns are held with the discrete ones first.
#[derive(Clone, Debug)]
pub(super) struct Regressions {
    data: Arc<Centred>,
    places: Arc<Places>,
    /// The power of each conditional.
    power: f64,
    scatter: Matrix,
    /// 1/s of each column; 1 for a discrete one.
    per_sd: Vec<f64>,
    /// v and Sv, with a row for each continuous variable.
    coefficients: Matrix,
    products: Matrix,
}

#[derive(Debug)]
struct Centred {
    table: Table,
    units: Vec<Units>,
    observations: Observations,
    /// ν.
    freedom: f64,
    term_means: Vec<f64>,
    /// The columns in the order in which they are held, and the place of each.
    columns: Vec<usize>,
    ranks: Vec<usize>,
}

impl Regressions {
    /// `units` centre every column of `table`.
    pub fn new(
        table: &Table,
        (places, units): (&Arc<Places>, &[Units]),
        power: f64,
        progress: &Progress,
    ) -> Result<Self> {
        let columns = [&places.discrete[..], &places.continuous].concat();
        let (order, q) = (columns.len(), places.continuous.len());
        let mut ranks = vec![0; order];
        columns.iter().enumerate().for_each(|(rank, &column)| ranks[column] = rank);

        let mut term_means = Vec::new();
        let centre = |term: &mut Vec<f64>| {
            let sum: f64 = term.iter().enumerate().map(|(row, z)| table.weight(row) * z).sum();
            let mean = sum / table.rows().max(1) as f64;
            term.iter_mut().for_each(|z| *z -= mean);
            term_means.push(mean);
        };
        let table = table.reordered(&columns)?.with_terms(centre);
        let units: Vec<Units> = columns.iter().map(|&k| units[k]).collect();
        let observations = Observations::new(&table, &units, progress)?;
        let mut scatter = Matrix::default();
        observations.scatter(&vec![0.0; observations.missing()], &mut scatter);
        let freedom = (table.effective_rows() - (1 + table.terms().len()) as f64).max(0.0);
        Ok(Self {
            data: Arc::new(Centred {
                table,
                units,
                observations,
                freedom,
                term_means,
                columns,
                ranks,
            }),
            places: places.clone(),
            per_sd: vec![1.0; order],
            coefficients: Matrix::zeros(q, order),
            products: Matrix::zeros(q, order),
            power,
            scatter,
        })
    }

    /// A group's `latent` values, with its codes centred too.
    fn centred(&self, latent: &[f64]) -> Vec<f64> {
        let Centred { observations, units, .. } = &*self.data;
        let centre = |(&(_, j), &value): (&(usize, usize), &f64)| {
            if j < self.places.discrete.len() { units[j].apply(value) } else { value }
        };
        observations.cells().iter().zip(latent).map(centre).collect()
    }

    /// Gives each missing continuous cell, which are the last of `latent`, an observed value.
    pub fn start(&self, latent: &mut [f64], rng: &mut Stream) {
        let values = Observations::first_values(&self.data.table, &self.data.units, rng);
        let first = self.first_continuous_cell();
        latent[first..].copy_from_slice(&values[first..]);
    }

    fn first_continuous_cell(&self) -> usize {
        self.data.observations.cells().partition_point(|&(_, j)| j < self.places.discrete.len())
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
            let coefficients = self.coefficients.row(j - self.places.discrete.len());
            let sd = coefficients[j].recip();
            let mean = *value - sd * dot(coefficients, rows.row(row));
            let drawn = observations.redraw(cell, *value, (mean, sd), rng);
            rows[(row, j)] += drawn - std::mem::replace(value, drawn);
        }
        self.fill_missing(latent);
    }

    pub fn refresh(&mut self, parameters: &[f64]) {
        let (places, columns) = (&*self.places, &self.data.columns);
        (self.per_sd.iter_mut().zip(columns))
            .for_each(|(own, &j)| *own = places.per_sd(j, parameters));
        for (row, &k) in places.continuous.iter().enumerate() {
            let own = &mut self.coefficients.row_mut(row)[..columns.len()];
            for ((v, &j), per_sd) in own.iter_mut().zip(columns).zip(&self.per_sd) {
                *v = per_sd * if j == k { 1.0 } else { -2.0 * parameters[places.weight(k, j)] };
            }
            self.scatter.combine_rows(own.iter().copied().enumerate(), self.products.row_mut(row));
        }
    }

    /// Adds the derivatives of the log likelihood to `gradient`, and returns it.
    pub fn log_likelihood(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let (places, Centred { columns, freedom, .. }) = (&*self.places, &*self.data);
        let mut sum = 0.0;
        for (row, &k) in places.continuous.iter().enumerate() {
            let (own, products) = (self.coefficients.row(row), self.products.row(row));
            sum -= freedom * parameters[places.own[k].start] + 0.5 * dot(own, products);
            gradient[places.own[k].start] -= self.power * freedom;
            for (rank, &j) in columns.iter().enumerate() {
                let pull = self.power * products[rank];
                if j != k {
                    gradient[places.weight(k, j)] += 2.0 * self.per_sd[rank] * pull;
                }
                if rank >= places.discrete.len() {
                    gradient[places.own[j].start] += own[rank] * pull;
                }
            }
        }
        self.power * sum
    }

    /// The row of a continuous `end`, the place of an `other` column, and the derivative of its
    /// coefficient there by their weight.
    #[inline]
    fn link(&self, end: usize, other: usize) -> (usize, usize, f64) {
        let (row, j) = (self.data.ranks[end] - self.places.discrete.len(), self.data.ranks[other]);
        (row, j, -2.0 * self.per_sd[j])
    }

    /// The change in the log conditional of `end` if the weight of `other` took a `step`, and its
    /// derivative by that weight there.
    #[inline]
    pub fn after_step(&self, end: usize, other: usize, step: f64) -> (f64, f64) {
        let (row, j, factor) = self.link(end, other);
        let (product, gained) = (self.products[(row, j)], factor * step * self.scatter[(j, j)]);
        let slope = -self.power * factor;
        (slope * step * (product + 0.5 * gained), slope * (product + gained))
    }

    #[inline]
    pub fn keep_step(&mut self, end: usize, other: usize, step: f64) {
        let (row, j, factor) = self.link(end, other);
        self.coefficients[(row, j)] += factor * step;
        add_scaled(self.products.row_mut(row), factor * step, self.scatter.row(j));
    }

    /// The Fisher information in one variable's conditional.
    pub fn information(&self, column: usize) -> Information {
        let (places, mut rows) = (&*self.places, Vec::new());
        for &other in &self.data.columns {
            let (row, j, factor) = self.link(column, other);
            rows.extend((other != column).then(|| (places.weight(column, other), j, factor)));
            rows.extend(places.log_sd(other).map(|k| (k, j, -self.coefficients[(row, j)])));
        }
        rows.iter_mut().for_each(|row| row.2 *= self.power.sqrt());
        let mut information = Information::through(&rows, &self.scatter);
        if let Some(own) = rows.iter().position(|row| row.0 == places.own[column].start) {
            information.matrix[(own, own)] += self.power * self.data.freedom;
        }
        information
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn gradient_cost(&self) -> f64 {
        let order = self.per_sd.len();
        (self.products.rows() * order * (order + 40)) as f64
    }

    /// The mean score of each column when the missing cells hold `latent`, and that of each term.
    pub fn means(&self, latent: &[f64]) -> Vec<f64> {
        let Centred { table, units, observations, ranks, term_means, .. } = &*self.data;
        let shifts = observations.means(&self.centred(latent));
        let mean = |&j: &usize| {
            shifts[j] + table.columns()[j].scale().map_or(0.0, |own| own.score(units[j].centre))
        };
        ranks.iter().map(mean).chain(term_means.iter().copied()).collect()
    }

    /// Draws the covariate effects on the mean of each continuous variable given the discrete ones,
    /// in the units of the data: variable × term. They are those of this group's own regression.
    pub fn draw_effects(
        &self,
        latent: &[f64],
        effects: &mut [f64],
        rng: &mut Stream,
    ) -> Result<()> {
        let (p, q) = (self.places.discrete.len(), self.places.continuous.len());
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
        for (k, own) in effects.chunks_mut(slopes.columns()).enumerate() {
            let mut on_discrete = ridged.row(p + k)[..p].to_vec();
            among.solve_lower_in_place(&mut on_discrete);
            on_discrete.iter_mut().enumerate().for_each(|(i, x)| *x += noise[(i, k)]);
            among.solve_upper_in_place(&mut on_discrete);
            own.copy_from_slice(&slopes.row(p + k)[..own.len()]);
            (0..p).for_each(|i| add_scaled(own, -on_discrete[i], slopes.row(i)));
            own.iter_mut().for_each(|effect| *effect *= self.data.units[p + k].scale);
        }
        Ok(())
    }
}
