//! All that the Gaussian part needs of the data: means and cross-products of x and y.

use std::sync::Arc;

use super::{Links, SlotMap};
use crate::data::{Table, Units};
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix, Padded, dot};
use crate::model::Priors;
use crate::model::ggm::Observations;
use crate::progress::Progress;
use crate::random::Stream;

/// The moments of the table with its missing cells filled.
#[derive(Clone, Debug)]
pub(super) struct SampleMoments {
    data: Arc<CentredColumns>,
    /// The effective number of rows.
    pub rows: f64,
    /// x̄ and ȳ.
    pub score_means: Vec<f64>,
    pub means: Padded,
    /// The cross-products of (x, y) about those means, and net of any covariates.
    scatter: Matrix,
    /// The incomplete rows of (x, y), less `CentredColumns::origins`.
    incomplete: Matrix,
}

/// The columns, discrete ones first, centred on their observed means.
#[derive(Debug)]
struct CentredColumns {
    table: Table,
    centred_units: Vec<Units>,
    observations: Observations,
    /// The score, or the working value, that each column's centre stands for.
    origins: Vec<f64>,
    fitted_units: Vec<Units>,
}

impl SampleMoments {
    pub fn new(
        table: &Table,
        places: &SlotMap,
        priors: &Priors,
        standardize: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let order = [&places.discrete[..], &places.continuous].concat();
        let table = table.reordered(&order)?;
        let (mut centred_units, mut origins, mut fitted_units) = (vec![], vec![], vec![]);
        for (column, &number) in table.columns().iter().zip(&order) {
            if let Some(scale) = column.scale() {
                let codes = column.weighted(table.weights());
                let total: f64 = codes.clone().map(|(_, weight)| weight).sum();
                let centre = codes.map(|(x, w)| w * x).sum::<f64>() / total.max(f64::MIN_POSITIVE);
                centred_units.push(Units { centre, scale: 1.0 });
                origins.push(if table.rows() > 0 { scale.score(centre) } else { 0.0 });
            } else {
                // Unlike the Gaussian model, this one has a prior on the mean, so centring matters.
                let units = priors.fitted[number];
                let origin = if standardize { 0.0 } else { units.centre };
                centred_units.push(priors.working(number));
                origins.push(origin / priors.stretches[number]);
                fitted_units.push(Units { centre: units.centre - origin, ..units });
            }
        }
        let observations = Observations::new(&table, &centred_units, progress)?;
        let rows = table.effective_rows();
        let data = CentredColumns { table, centred_units, observations, origins, fitted_units };
        let mut moments = Self {
            rows,
            score_means: vec![0.0; places.discrete.len()],
            means: Padded::zeros(places.continuous.len()),
            scatter: Matrix::default(),
            incomplete: Matrix::default(),
            data: Arc::new(data),
        };
        moments.measure(&vec![0.0; moments.missing()]);
        Ok(moments)
    }

    pub fn units(&self) -> &[Units] {
        &self.data.fitted_units
    }

    pub fn missing(&self) -> usize {
        self.data.observations.missing()
    }

    #[inline]
    pub fn xx(&self, i: usize, j: usize) -> f64 {
        self.scatter[(i, j)]
    }

    #[inline]
    pub fn xy(&self, i: usize, k: usize) -> f64 {
        self.scatter[(i, self.score_means.len() + k)]
    }

    #[inline]
    pub fn yy(&self, k: usize, l: usize) -> f64 {
        self.scatter[(self.score_means.len() + k, self.score_means.len() + l)]
    }

    /// Σ_j (cross-product of x_i and x_j) · values_j.
    #[inline]
    pub fn dot_scores(&self, i: usize, values: &[f64]) -> f64 {
        dot(&values[..self.score_means.len()], self.scatter.row(i))
    }

    /// Fills the continuous cells of `latent` with observed values, and takes the moments.
    pub fn start(&mut self, latent: &mut [f64], rng: &mut Stream) {
        let CentredColumns { table, centred_units, observations, .. } = &*self.data;
        let values = Observations::first_values(table, centred_units, rng);
        let discrete = observations.cells().partition_point(|&(_, j)| j < self.score_means.len());
        latent[discrete..].copy_from_slice(&values[discrete..]);
        self.fill(latent);
    }

    /// Takes the moments when the missing cells hold `latent`: codes, and centred values of y.
    pub fn fill(&mut self, latent: &[f64]) {
        if !latent.is_empty() {
            self.measure(&self.centred(latent));
        }
    }

    /// The slopes of (x, y) on the covariates, with those of y drawn from their posterior.
    pub fn draw_slopes(&self, latent: &[f64], factor: &Cholesky, rng: &mut Stream) -> Matrix {
        self.data.observations.draw_slopes(&self.centred(latent), factor, rng)
    }

    /// Az in each incomplete row, given A.
    pub fn shifts(&self, slopes: &Matrix) -> Matrix {
        self.data.observations.shifts(slopes)
    }

    /// Σ_k weights_k · (y_k less its shift) in the row of a missing cell.
    pub fn dot_continuous(&self, cell: usize, weights: &[f64], shifts: &Matrix) -> f64 {
        let (p, row) = (self.score_means.len(), self.data.observations.cells()[cell].0);
        let values = self.incomplete.row(row)[p..].iter().zip(&self.data.origins[p..]);
        let values = values.zip(shifts.row(row)).map(|((y, origin), shift)| y + origin - shift);
        values.zip(weights).map(|(value, weight)| weight * value).sum()
    }

    /// Redraws each continuous cell of `latent` given the rest of its row, and takes the moments.
    pub fn impute(
        &mut self,
        links: &Links,
        theta: &Matrix,
        shifts: &Matrix,
        latent: &mut [f64],
        rng: &mut Stream,
    ) {
        let (p, CentredColumns { observations, origins, .. }) =
            (self.score_means.len(), &*self.data);
        let mut rows = observations.fill(&self.centred(latent), 1.0);
        let cells = observations.cells().iter().zip(latent.iter_mut());
        for (cell, (&(row, column), value)) in cells.enumerate() {
            let Some(k) = column.checked_sub(p) else { continue };
            // The derivative of log p(x, y) in y_k is 2(Bᵀx)_k − (Θ(y − m − Az))_k.
            let actual = |j: usize| rows[(row, j)] + origins[j];
            let slope = 2.0 * (0..p).map(|i| links.cross[(i, k)] * actual(i)).sum::<f64>()
                - (0..theta.rows())
                    .map(|l| theta[(k, l)] * (actual(p + l) - links.means[l] - shifts[(row, l)]))
                    .sum::<f64>();
            let variance = theta[(k, k)].recip();
            let conditional = (*value + slope * variance, variance.sqrt());
            let drawn = observations.redraw(cell, *value, conditional, rng);
            rows[(row, column)] += drawn - std::mem::replace(value, drawn);
        }
        self.fill(latent);
    }

    fn centred(&self, latent: &[f64]) -> Vec<f64> {
        let CentredColumns { observations, centred_units, .. } = &*self.data;
        let centre =
            |j: usize| if j < self.score_means.len() { centred_units[j].centre } else { 0.0 };
        observations.cells().iter().zip(latent).map(|(&(_, j), value)| value - centre(j)).collect()
    }

    fn measure(&mut self, centred: &[f64]) {
        let CentredColumns { observations, origins, .. } = &*self.data;
        observations.scatter(centred, &mut self.scatter);
        self.incomplete = observations.fill(centred, 1.0);
        let means = self.score_means.iter_mut().chain(self.means.iter_mut());
        for (mean, (shift, origin)) in means.zip(observations.means(centred).iter().zip(origins)) {
            *mean = shift + origin;
        }
    }
}
