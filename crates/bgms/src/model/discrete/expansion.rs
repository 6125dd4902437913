//! A second-order expansion of a conditional's log normalisers, which gives approximate derivatives
//! without reading the rows.
//!
//! A conditional is an exponential family. Its natural parameters η are the centred potentials h_c
//! and then 2ω_j for each predictor, and its statistics are 1(x = c) and x × centred score j.
//! Summed over the rows, the log normalisers A(η) have the expected statistics as their gradient,
//! and the covariance of the statistics as their Hessian.

use super::Scores;
use crate::kernel::{Categories, LANES, Matrix, Padded, dot, with_best_instructions};

/// The first two moments of a conditional's statistics, summed over the rows.
#[derive(Clone, Debug)]
pub(super) struct StatisticMoments {
    pub means: Vec<f64>,
    pub covariance: Matrix,
}

impl StatisticMoments {
    /// This many rows of the data are processed at a time, so that they stay in the CPU's cache.
    const TILE: usize = 32 * LANES;

    /// The moments of a conditional with these centred `potentials`, and a centred `rest` score in
    /// each row.
    pub fn of_rows(scores: &Scores, potentials: &[f64], rest: &[f64]) -> Self {
        let (distribution, order) =
            (Categories::new(potentials.to_vec()), potentials.len() + scores.predictors());
        let mut sums = Self { means: vec![0.0; order], covariance: Matrix::zeros(order, order) };
        let (mut tile, mut probabilities) = (Matrix::default(), Vec::new());
        for (number, rest) in rest.chunks(Self::TILE).enumerate() {
            let rows = number * Self::TILE..number * Self::TILE + rest.len();
            if tile.columns() != rest.len() {
                tile.reset(order, rest.len());
                probabilities.resize(potentials.len() * rest.len(), 0.0);
            }
            distribution.probabilities(rest, &mut probabilities);
            let predictors = (0..scores.predictors()).map(|j| &scores.centred.row(j)[rows.clone()]);
            for (k, values) in probabilities.chunks(rest.len()).chain(predictors).enumerate() {
                tile.row_mut(k).copy_from_slice(values);
            }
            let weights = &scores.multiplicities.values()[rows];
            with_best_instructions(
                #[inline(always)]
                || sums.add_tile(&mut tile, potentials.len(), weights),
            );
        }
        for k in 0..order {
            (0..k).for_each(|m| sums.covariance[(k, m)] = sums.covariance[(m, k)]);
        }
        // The indicators sum to 1. This form of p(1 − p) keeps its digits when p is near 1.
        for c in 0..potentials.len() {
            sums.covariance[(c, c)] =
                -sums.covariance.row(c)[..potentials.len()].iter().sum::<f64>();
        }
        sums
    }

    /// Adds to the means and to the upper triangle. `tile` has the probabilities of the
    /// `categories`, and then the centred scores, with a column for each row of the data. It is overwritten.
    #[inline(always)]
    fn add_tile(&mut self, tile: &mut Matrix, categories: usize, weights: &[f64]) {
        let (width, order) = (weights.len(), tile.rows());
        let mut scratch = [[0.0; Self::TILE]; 3];
        let [mean, variance, factor] = scratch.each_mut().map(|values| &mut values[..width]);
        tile.combine_rows((0..categories).map(|c| (c, c as f64)), mean);
        for c in 0..categories {
            let (probability, sums) = (&tile.row(c)[..width], self.covariance.row_mut(c));
            self.means[c] += dot(weights, probability);
            for v in 0..width {
                factor[v] = weights[v] * probability[v];
            }
            tile.dot_rows(c + 1..categories, factor, |k, product| sums[k] -= product);
            for v in 0..width {
                factor[v] *= c as f64 - mean[v];
                variance[v] += factor[v] * (c as f64 - mean[v]);
            }
            tile.dot_rows(categories..order, factor, |k, product| sums[k] += product);
        }
        for v in 0..width {
            factor[v] = weights[v] * mean[v];
        }
        tile.dot_rows(categories..order, factor, |k, product| self.means[k] += product);
        variance.iter_mut().for_each(|variance| *variance = variance.sqrt());
        for j in categories..order {
            tile.row_mut(j).iter_mut().zip(&*variance).for_each(|(score, sd)| *score *= sd);
        }
        tile.add_gram(categories..order, &mut self.covariance);
    }

    /// Adds rows of this total `weight` in which every centred score is zero.
    ///
    /// Their covariance is taken at equal probabilities. The true one vanishes where a category is
    /// unlikely, though the density is still steep on the other side of its mode. This one keeps
    /// steps short enough for that side.
    pub fn add_pseudo_rows(&mut self, weight: f64, potentials: &[f64]) {
        let (mut probabilities, share) =
            (vec![0.0; potentials.len() * LANES], (potentials.len() as f64).recip());
        Categories::new(potentials.to_vec()).probabilities(&[0.0; LANES], &mut probabilities);
        for c in 0..potentials.len() {
            self.means[c] += weight * probabilities[c * LANES];
            for d in 0..potentials.len() {
                self.covariance[(c, d)] += weight * share * (f64::from(c == d) - share);
            }
        }
    }
}

/// The Taylor expansion of A(η) to second order about an anchor point.
#[derive(Clone, Debug)]
pub(super) struct QuadraticApproximation {
    /// Its value and its gradient at η = 0.
    constant: f64,
    intercepts: Vec<f64>,
    hessian: Matrix,
}

impl QuadraticApproximation {
    /// Derivatives are taken from the quadratic only where its log likelihood is this close to the
    /// exact one. That error is spread over all its parameters, so each derivative is then within
    /// a fraction of its standard deviation.
    pub const TOLERANCE: f64 = 1.0;

    /// `anchor` lists the entries of η that are not zero. There, A is `value` and has these
    /// `moments`.
    pub fn new(
        anchor: impl Iterator<Item = (usize, f64)> + Clone,
        value: f64,
        moments: StatisticMoments,
    ) -> Self {
        let (StatisticMoments { mut means, covariance }, mut constant) = (moments, value);
        let mut shift = Padded::zeros(means.len());
        covariance.combine_rows(anchor.clone(), &mut shift);
        anchor.for_each(|(k, x)| constant -= x * (means[k] - 0.5 * shift[k]));
        means.iter_mut().zip(shift.iter()).for_each(|(mean, shift)| *mean -= shift);
        Self { constant, intercepts: means, hessian: covariance }
    }

    /// The quadratic's value at a `point`, given as its nonzero entries. Writes its `gradient`.
    pub fn at(
        &self,
        point: impl Iterator<Item = (usize, f64)> + Clone,
        gradient: &mut [f64],
    ) -> f64 {
        self.hessian.combine_rows(point.clone(), gradient);
        gradient.iter_mut().zip(&self.intercepts).for_each(|(slope, first)| *slope += first);
        point.fold(self.constant, |sum, (k, x)| sum + 0.5 * x * (self.intercepts[k] + gradient[k]))
    }
}
