//! A block approximation of the negative Hessian in the coordinates.

use super::Mixed;
use crate::error::Result;
use crate::kernel::{Matrix, dot};
use crate::model::{Curvature, Section};
use crate::pairs::pairs;
use crate::progress::Progress;

impl Mixed {
    /// The coordinates nearly separate the discrete field from the regression of y on x. That
    /// regression's Fisher information is taken one continuous variable at a time.
    pub(super) fn approximate_curvature(&mut self, progress: &Progress) -> Result<Curvature> {
        let (mut blocks, for_moves) = self.field.expand(&self.state, progress)?;
        let ((p, q), places, rows) = (self.shape(), &self.places, self.moments.rows);
        let (theta, inverse) = (self.precision.theta(), self.precision.inverse());
        let mut diagonal = self.field.slab_precisions(&self.state);
        let scores = self.moments.score_means.iter().zip(&self.means_prior.scores);
        let offsets: Vec<f64> = scores.map(|(mean, of_prior)| mean - of_prior).collect();

        // The sum of squares of each y_k that x explains, relative to its residual variance.
        let mut signal = vec![0.0; q];
        for k in 0..q {
            // The coefficients are 2G, so a step changes them by 2(U_kk dB − 2G dψ).
            let coefficients: Vec<f64> = (0..p).map(|i| self.links.regression[(i, k)]).collect();
            let products: Vec<f64> =
                (0..p).map(|i| self.moments.dot_scores(i, &coefficients)).collect();
            signal[k] = 4.0 * dot(&coefficients, &products).max(0.0) / inverse[(k, k)];
            // The rows are the mean's coordinate, B and ψ. The prior of m depends on all three.
            let mut moves_mean = vec![1.0];
            moves_mean.extend(offsets.iter().map(|offset| -2.0 * inverse[(k, k)] * offset));
            moves_mean.push(4.0 * dot(&coefficients, &offsets));
            let prior = self.means_prior.precision_near(&self.links, k);
            let information = Matrix::from_fn(p + 2, p + 2, |a, b| {
                let likelihood = match (a.min(b), a.max(b)) {
                    (0, 0) => rows * theta[(k, k)],
                    (0, _) => 0.0,
                    (i, j) if j <= p => 4.0 * inverse[(k, k)] * self.moments.xx(i - 1, j - 1),
                    (i, _) if i <= p => -8.0 * products[i - 1],
                    _ => 4.0 * signal[k],
                };
                likelihood + prior * moves_mean[a] * moves_mean[b]
            });
            let slots = (0..p).map(|i| places.cross(i, k)).chain([places.precision(k, k)]);
            let mean = vec![places.means().start + k];
            blocks.push(Section::new(mean, slots.collect(), information)?);
            diagonal[places.precision(k, k)] = 4.0 * (self.power() + self.prior.shape());
        }
        for (k, l) in pairs(q) {
            diagonal[places.precision(k, l)] = (rows + signal[k] + signal[l]) * inverse[(l, l)]
                + self.prior.rate()
                + self.prior.rough_slab_precision() / inverse[(k, k)];
        }
        let cost = self.field.gradient_cost() + (4 * q.pow(3) + 30 * (p + q).pow(2)) as f64;
        Ok(Curvature::new(blocks, diagonal, cost).with_moves(for_moves))
    }
}
