//! The coordinates that NUTS moves in, and the log density with its gradient in them.
//!
//! The coordinates are:
//!
//! - B, and the Cholesky coordinates of Θ;
//! - m + 2Gᵀx̄;
//! - Ω + K for each discrete edge that is present;
//! - the total main effects, less the part of them that follows K in the absent pairs.
//!
//! Each of the last three is a parameter plus a function of those before it, so their Jacobian is
//! 1.

use super::{Mixed, PairKind};
use crate::kernel::{Matrix, Padded, add_scaled, dot};
use crate::model::discrete::{Detail, Field};
use crate::pairs::pairs;

/// Intermediate results of the gradient, which is computed in reverse mode. A name `by_x` holds the
/// derivative of the log density with respect to x.
#[derive(Clone, Debug)]
pub(super) struct GradientScratch {
    /// R, the symmetric derivative with respect to K, and RG.
    by_induced: Matrix,
    by_induced_regressed: Matrix,
    /// The derivative with respect to Bm.
    by_linear: Vec<f64>,
    /// The derivative with respect to m, U times it, and 2Gᵀx̄.
    by_mean: Padded,
    by_mean_solved: Padded,
    mean_shift: Padded,
    /// The prior's part of that derivative, U times it, and 2Gᵀx₀ at the prior's scores x₀.
    by_prior: Padded,
    by_prior_solved: Padded,
    prior_shift: Padded,
    by_entry: Matrix,
}

impl GradientScratch {
    pub fn new(p: usize, q: usize) -> Self {
        Self {
            by_induced: Matrix::zeros(p, p),
            by_induced_regressed: Matrix::zeros(p, q),
            by_linear: vec![0.0; p],
            by_mean: Padded::zeros(q),
            by_mean_solved: Padded::zeros(q),
            mean_shift: Padded::zeros(q),
            by_prior: Padded::zeros(q),
            by_prior_solved: Padded::zeros(q),
            prior_shift: Padded::zeros(q),
            by_entry: Matrix::zeros(q, q),
        }
    }
}

impl Mixed {
    pub(super) fn write_coordinates(&mut self, coordinates: &mut [f64]) {
        coordinates.copy_from_slice(&self.state.parameters);
        self.chart.locate(self.precision.graph(), self.precision.theta());
        self.charted = true;
        self.chart.write(self.precision.graph(), coordinates, |k, l| self.places.precision(k, l));
        let means = &mut coordinates[self.places.means()];
        self.links.add_mean_shift(means, 1.0, &self.moments.score_means);
        self.add_induced(coordinates, 1.0);
    }

    pub(super) fn read_coordinates(&mut self, coordinates: &[f64]) {
        self.state.parameters.copy_from_slice(coordinates);
        self.chart.move_to(self.precision.graph(), coordinates, |k, l| self.places.precision(k, l));
        self.charted = true;
        self.precision.assign(|k, l| self.chart.entry(k, l));
        if self.regress().is_err() {
            return;
        }
        let mut parameters = std::mem::take(&mut self.state.parameters);
        let means = &mut parameters[self.places.means()];
        self.links.add_mean_shift(means, -1.0, &self.moments.score_means);
        self.links.means[..means.len()].copy_from_slice(means);
        self.links.induce(&self.field.main_effects, &mut self.field.induced);
        self.add_induced(&mut parameters, -1.0);
        self.state.parameters = parameters;
        self.measure_misfit();
        self.field.refresh(&self.state);
    }

    /// Adds `sign` times the difference between the discrete coordinates and their parameters.
    fn add_induced(&self, point: &mut [f64], sign: f64) {
        if !self.field.absorbs() {
            return;
        }
        let Field { induced, main_effects, .. } = &self.field;
        add_scaled(&mut point[..main_effects.count()], sign, &induced.main);
        for (i, j) in pairs(self.shape().0) {
            let (edge, weight) = (self.field.edge(i, j), sign * induced.weights[(i, j)]);
            if self.state.graph[edge] {
                point[self.layout.fixed() + edge] += weight;
            } else {
                for (end, other) in [(i, j), (j, i)] {
                    let following = Field::following(&self.curvature, end, other);
                    let slots = main_effects.slots(end).zip(following);
                    slots.for_each(|(slot, slope)| point[slot] -= weight * slope);
                }
            }
        }
    }

    /// The log density, as the sum of four parts that pass derivatives on through `work`.
    ///
    /// With C the cross-products about the means and T those of y about the model's mean, the log
    /// likelihood of y given x is (n/2) log|Θ| − ½ Θ·T + 2 B·C_xy − K·C_xx.
    pub(super) fn differentiate(&mut self, detail: Detail, gradient: &mut [f64]) -> f64 {
        if !self.valid {
            return f64::NAN;
        }
        if !std::mem::replace(&mut self.charted, true) {
            self.chart.locate(self.precision.graph(), self.precision.theta());
        }
        self.differentiate_discrete(detail, gradient)
            + self.differentiate_means(gradient)
            + self.differentiate_cross(gradient)
            + self.differentiate_precision(gradient)
    }

    /// The discrete field with its slabs, and −K·C_xx. Stores their derivatives in K and Bm.
    fn differentiate_discrete(&mut self, detail: Detail, gradient: &mut [f64]) -> f64 {
        let (p, field, fixed) = (self.shape().0, &mut self.field, self.layout.fixed());
        let GradientScratch { by_induced, by_linear, .. } = &mut self.work;
        let absorbed = f64::from(field.absorbs());
        gradient[fixed..].fill(0.0);
        let mut log_density = field.log_density(detail, gradient);
        for i in 0..p {
            // The likelihood sees the coordinates, so the induced main effects reach only the prior.
            (by_linear[i], by_induced[(i, i)]) = (0.0, -self.moments.xx(i, i));
            for (slot, [x, square]) in field.main_effects.slots(i).zip(field.main_effects.powers(i))
            {
                by_linear[i] -= absorbed * 2.0 * x * field.prior_slopes()[slot];
                by_induced[(i, i)] -= absorbed * square * field.prior_slopes()[slot];
            }
            log_density -= self.moments.dot_scores(i, field.induced.weights.row(i));
        }
        for (i, j) in pairs(p) {
            let edge = field.edge(i, j);
            let by_weight = if self.state.graph[edge] {
                let mut slope = [0.0];
                log_density +=
                    field.slab.of(edge).log_sum(&[self.state.parameters[fixed + edge]], &mut slope);
                gradient[fixed + edge] += slope[0];
                -slope[0]
            } else {
                let through_main = |end: usize, other: usize| {
                    let following = Field::following(&self.curvature, end, other);
                    dot(&gradient[field.main_effects.slots(end)], following)
                };
                gradient[fixed + edge] + through_main(i, j) + through_main(j, i)
            };
            by_induced[(i, j)] = 0.5 * absorbed * by_weight - self.moments.xx(i, j);
            by_induced[(j, i)] = by_induced[(i, j)];
        }
        log_density
    }

    /// The prior of m. Writes the gradient of the means' coordinates, and stores the derivative in
    /// m.
    fn differentiate_means(&mut self, gradient: &mut [f64]) -> f64 {
        let (work, inverse) = (&mut self.work, self.precision.inverse());
        let log_prior = self.means_prior.log(&self.links, |k, slope| work.by_prior[k] = slope);
        work.by_mean.copy_from_slice(&work.by_prior);
        for (i, &by) in work.by_linear.iter().enumerate() {
            add_scaled(&mut work.by_mean, by, self.links.cross.row(i));
        }
        for (k, slot) in self.places.means().enumerate() {
            let by_misfit = self.moments.rows * dot(self.precision.theta().row(k), &self.misfit);
            gradient[slot] = work.by_mean[k] + by_misfit;
            work.by_mean_solved[k] = dot(inverse.row(k), &work.by_mean);
            work.by_prior_solved[k] = dot(inverse.row(k), &work.by_prior);
        }
        let GradientScratch { mean_shift, prior_shift, .. } = work;
        for (shift, scores) in
            [(mean_shift, &self.moments.score_means), (prior_shift, &self.means_prior.scores)]
        {
            shift.fill(0.0);
            self.links.add_mean_shift(shift, 1.0, scores);
        }
        log_prior
    }

    /// 2 B·C_xy and the slabs of B. Writes the gradient of B.
    fn differentiate_cross(&mut self, gradient: &mut [f64]) -> f64 {
        let (p, work) = (self.shape().0, &mut self.work);
        for i in 0..p {
            let terms = work.by_induced.row(i)[..p].iter().copied().enumerate();
            self.links.regression.combine_rows(terms, work.by_induced_regressed.row_mut(i));
        }
        let mut log_density = 0.0;
        for (edge, &pair) in self.places.pairs.iter().enumerate() {
            if let (PairKind::Cross(i, k), true) = (pair, self.state.graph[edge]) {
                let (slot, weight) = (self.layout.fixed() + edge, self.links.cross[(i, k)]);
                log_density += 2.0 * weight * self.moments.xy(i, k)
                    + self.field.slab.of(edge).log_sum(&[weight], &mut gradient[slot..]);
                gradient[slot] += 2.0 * self.moments.xy(i, k)
                    + 4.0 * work.by_induced_regressed[(i, k)]
                    + work.by_linear[i] * self.links.means[k]
                    - 2.0 * self.moments.score_means[i] * work.by_mean_solved[k]
                    + 2.0 * self.means_prior.scores[i] * work.by_prior_solved[k];
            }
        }
        log_density
    }

    /// The remaining terms, which contain Θ itself. Writes the gradient of its coordinates.
    fn differentiate_precision(&mut self, gradient: &mut [f64]) -> f64 {
        let ((p, q), power) = (self.shape(), self.power());
        let (graph, theta) = (self.precision.graph(), self.precision.theta());
        let mut log_density = power * self.chart.log_determinant() + self.chart.log_jacobian();
        for (k, l) in (0..q).map(|k| (k, k)).chain(graph.edges()) {
            let (scatter, copies) = (self.scatter(k, l), if k == l { 1.0 } else { 2.0 });
            let work = &mut self.work;
            // dU = −U dΘ U reaches K, m through Gᵀx̄, and the prior of m through Gᵀx₀.
            let through_induced: f64 = (0..p)
                .map(|i| self.links.regression[(i, k)] * work.by_induced_regressed[(i, l)])
                .sum();
            let both_ways =
                |solved: &[f64], shift: &[f64]| solved[k] * shift[l] + solved[l] * shift[k];
            let through_means = both_ways(&work.by_mean_solved, &work.mean_shift)
                - both_ways(&work.by_prior_solved, &work.prior_shift);
            work.by_entry[(k, l)] =
                copies * (0.5 * (through_means - scatter) - 2.0 * through_induced);
            log_density -= 0.5 * copies * scatter * theta[(k, l)];
        }
        log_density += self.prior.log_untilted(theta, graph, &mut self.work.by_entry);
        self.chart.pull_back(graph, &self.work.by_entry, power, gradient, |k, l| {
            self.places.precision(k, l)
        });
        log_density
    }
}
