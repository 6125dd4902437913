//! Moves of one entry of B, Θ or m. Each changes G by a term of low rank.

use rand::RngExt;

use super::{Mixed, PairKind};
use crate::error::Result;
use crate::kernel::{add_scaled, dot};
use crate::model::ggm::EdgeCurve;
use crate::model::{EdgeMoves, NewtonProposal, Walk};
use crate::random::Stream;

impl Mixed {
    /// Proposes to add or delete a cross edge, with its weight from the Gaussian part's conditional.
    pub(super) fn toggle_cross(
        &mut self,
        edge: usize,
        (i, k): (usize, usize),
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let (present, old) = (self.state.graph[edge], self.links.cross[(i, k)]);
        let proposal = self.cross_conditional(i, k);
        let weight = if present { old } else { proposal.draw(rng) };
        let gain = if present { -self.try_cross(i, k, 0.0) } else { self.try_cross(i, k, weight) };
        let log_ratio = gain + self.field.slab.of(edge).log(weight) - proposal.log_density(weight);
        if moves.decide(edge, present, log_ratio, rng) {
            self.state.graph[edge] = !present;
            self.keep_cross(i, k);
        }
    }

    /// Proposes to add or delete an edge between two continuous variables, along the curve of a
    /// random end.
    pub(super) fn toggle_continuous(
        &mut self,
        edge: usize,
        (k, l): (usize, usize),
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) -> Result<()> {
        let curve =
            if rng.random() { self.precision.curve(k, l) } else { self.precision.curve(l, k) };
        let (present, proposal) = (self.state.graph[edge], self.curve_conditional(&curve));
        let entry = if present { curve.entry } else { proposal.draw(rng) };
        let gain =
            if present { -self.try_curve(&curve, 0.0) } else { self.try_curve(&curve, entry) };
        let log_ratio = gain + self.prior.log_edge(entry) - proposal.log_density(entry)
            + moves.log_zratio(self.precision.graph(), k, l);
        if moves.decide(edge, present, log_ratio, rng) {
            self.state.graph[edge] = !present;
            self.keep_curve(&curve, (!present).then_some(entry))?;
        }
        Ok(())
    }

    /// Takes a random-walk step in each active entry of m, Θ and B.
    pub(super) fn walk_continuous(&mut self, walk: &mut dyn Walk) -> Result<()> {
        for (k, slot) in self.places.means().enumerate() {
            self.walk_mean(k, slot, walk)?;
            self.walk_residual(k, walk)?;
        }
        for edge in 0..self.layout.indicators() {
            let slot = self.layout.fixed() + edge;
            match self.places.pairs[edge] {
                PairKind::Cross(i, k) if self.state.graph[edge] => {
                    let old = self.links.cross[(i, k)];
                    let new =
                        old + walk.step(slot)? / self.cross_conditional(i, k).precision.sqrt();
                    let gain = self.try_cross(i, k, new);
                    let slab = self.field.slab.of(edge);
                    if walk.accept(slot, gain + slab.log(new) - slab.log(old)) {
                        self.keep_cross(i, k);
                    }
                }
                PairKind::Continuous(k, l) if self.state.graph[edge] => {
                    let curve = self.precision.curve(k, l);
                    let new = curve.entry
                        + walk.step(slot)? / self.curve_conditional(&curve).precision.sqrt();
                    let gain = self.try_curve(&curve, new);
                    let log_ratio =
                        gain + self.prior.log_edge(new) - self.prior.log_edge(curve.entry);
                    if walk.accept(slot, log_ratio) {
                        self.keep_curve(&curve, Some(new))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn walk_mean(&mut self, k: usize, slot: usize, walk: &mut dyn Walk) -> Result<()> {
        let (rows, theta) = (self.moments.rows, self.precision.theta().row(k));
        let step = walk.step(slot)? / (rows * theta[k] + self.means_prior.precision(k)).sqrt();
        let gain = rows * step * (dot(theta, &self.misfit) - 0.5 * step * theta[k]);
        self.trial.copy_from(&self.links);
        self.trial.means[k] += step;
        let gain = gain + self.try_links();
        if walk.accept(slot, gain) {
            self.keep_links();
            self.misfit[k] -= step;
        }
        Ok(())
    }

    /// Walks on the log of a column's residual ξ, whose Jacobian adds one to the power of ξ.
    fn walk_residual(&mut self, k: usize, walk: &mut dyn Walk) -> Result<()> {
        let (slot, power) = (self.places.precision(k, k), self.power() + 1.0);
        let step = walk.step(slot)? / power.sqrt();
        let (old, diagonal) = (self.precision.residual(k), self.precision.theta()[(k, k)]);
        let new = old * step.exp();
        // U gains (1/ξ_new − 1/ξ) wwᵀ, where w = −ξU_k.
        self.trial.copy_from(&self.links);
        for i in 0..self.shape().0 {
            let scale = old * (old / new - 1.0) * self.links.regression[(i, k)];
            add_scaled(self.trial.regression.row_mut(i), scale, self.precision.inverse().row(k));
        }
        let gain = power * step
            + self.log_diagonal_ratio(k, diagonal, diagonal - old + new)
            + self.try_links();
        if walk.accept(slot, gain) {
            self.precision.set_residual(k, new);
            self.keep_precision(k)?;
        }
        Ok(())
    }

    /// The Gaussian part's conditional of B_ik. It is the same at every value of B_ik.
    fn cross_conditional(&self, i: usize, k: usize) -> NewtonProposal {
        let precision = 4.0 * self.moments.xx(i, i) * self.precision.inverse()[(k, k)];
        let fitted: f64 = (0..self.shape().0)
            .map(|j| self.moments.xx(i, j) * self.links.regression[(j, k)])
            .sum();
        let slab = self.field.slab.of(self.places.cross(i, k) - self.layout.fixed());
        NewtonProposal {
            slope: 2.0 * self.moments.xy(i, k) - 4.0 * fitted
                + precision * self.links.cross[(i, k)],
            precision: precision + slab.precision_near(0.0),
        }
    }

    /// The change in the log density, without this entry's slab, if B_ik took another weight.
    fn try_cross(&mut self, i: usize, k: usize, weight: f64) -> f64 {
        let step = weight - self.links.cross[(i, k)];
        self.trial.copy_from(&self.links);
        self.trial.cross[(i, k)] = weight;
        add_scaled(self.trial.regression.row_mut(i), step, self.precision.inverse().row(k));
        2.0 * step * self.moments.xy(i, k) + self.try_links()
    }

    fn keep_cross(&mut self, i: usize, k: usize) {
        self.keep_links();
        self.state.parameters[self.places.cross(i, k)] = self.links.cross[(i, k)];
    }

    /// Along a curve U = C + wwᵀ/ξ, and w moves by column i of C. Returns entry `row` of Bw, and
    /// of its derivative.
    fn along_curve(&self, curve: &EdgeCurve, row: usize) -> (f64, f64) {
        let regression = self.links.regression.row(row);
        let value = -self.precision.residual(curve.j) * regression[curve.j];
        (value, regression[curve.i] + curve.slope * regression[curve.j])
    }

    /// The Gaussian part's conditional of the entry of a curve. It is the same all along the curve.
    fn curve_conditional(&self, curve: &EdgeCurve) -> NewtonProposal {
        let decay = self.scatter(curve.j, curve.j) + self.prior.rate();
        let mut slope = -self.scatter(curve.i, curve.j) - decay * curve.slope;
        let mut precision = decay * curve.curvature;
        // −K·C_xx has the term −2 (Bw)ᵀC_xx(Bw)/ξ.
        let (p, scale) = (self.shape().0, 4.0 * self.precision.inverse()[(curve.j, curve.j)]);
        for a in 0..p {
            let product: f64 =
                (0..p).map(|b| self.moments.xx(a, b) * self.along_curve(curve, b).1).sum();
            let (value, derivative) = self.along_curve(curve, a);
            slope -= scale * value * product;
            precision += scale * derivative * product;
        }
        NewtonProposal {
            slope: slope + precision * curve.entry,
            precision: precision + self.prior.rough_slab_precision(),
        }
    }

    /// The change in the log density, without this entry's slab, on moving along a curve.
    fn try_curve(&mut self, curve: &EdgeCurve, entry: f64) -> f64 {
        let (step, residual, inverse) =
            (entry - curve.entry, self.precision.residual(curve.j), self.precision.inverse());
        self.trial.copy_from(&self.links);
        for row in 0..self.shape().0 {
            // The new w is step · U_i + (step · slope − ξ) U_j, and the old one is −ξU_j.
            let (old, derivative) = self.along_curve(curve, row);
            let new = (old + step * derivative) / residual;
            let regression = self.trial.regression.row_mut(row);
            add_scaled(regression, new * step, inverse.row(curve.i));
            add_scaled(regression, step * (new * curve.slope - derivative), inverse.row(curve.j));
        }
        self.log_diagonal_ratio(curve.j, curve.diagonal, curve.diagonal_at(entry))
            - step * self.scatter(curve.i, curve.j)
            + self.try_links()
    }

    fn keep_curve(&mut self, curve: &EdgeCurve, entry: Option<f64>) -> Result<()> {
        self.precision.move_along(curve, entry);
        self.state.parameters[self.places.precision(curve.i, curve.j)] =
            entry.map_or(0.0, |entry| -0.5 * entry);
        self.keep_precision(curve.j)
    }

    /// Finishes an accepted move of column k of Θ.
    fn keep_precision(&mut self, k: usize) -> Result<()> {
        self.keep_links();
        self.state.parameters[self.places.precision(k, k)] = self.precision.theta()[(k, k)];
        self.charted = false;
        if self.precision.has_drifted(k) { self.refresh() } else { Ok(()) }
    }

    fn log_diagonal_ratio(&self, k: usize, from: f64, to: f64) -> f64 {
        self.prior.log_diagonal_ratio(from, to) - 0.5 * self.scatter(k, k) * (to - from)
    }

    /// Completes a trial by shifting m, so that the mean of y at x̄ stays fixed under the trial's
    /// G. Returns the change in −K·C_xx, in the prior of m and in the discrete field.
    fn try_links(&mut self) -> f64 {
        let p = self.shape().0;
        for (i, mean) in self.moments.score_means.iter().enumerate() {
            let change = self.trial.regression.row(i).iter().zip(self.links.regression.row(i));
            let means = self.trial.means.iter_mut().zip(change);
            means.for_each(|(m, (new, old))| *m -= 2.0 * mean * (new - old));
        }
        self.trial.induce(&self.field.main_effects, &mut self.trial_induced);
        let (old, new) = (&self.field.induced.weights, &self.trial_induced.weights);
        let explained = |i: usize| {
            (0..p).map(|j| self.moments.xx(i, j) * (new[(i, j)] - old[(i, j)])).sum::<f64>()
        };
        let prior = |links| self.means_prior.log(links, |_, _| ());
        prior(&self.trial) - prior(&self.links) - (0..p).map(explained).sum::<f64>()
            + self.field.try_induced(&self.trial_induced, &self.state, &self.curvature)
    }

    fn keep_links(&mut self) {
        std::mem::swap(&mut self.links, &mut self.trial);
        self.field.keep_induced(&mut self.trial_induced, &mut self.state);
        let means = &mut self.state.parameters[self.places.means()];
        means.copy_from_slice(&self.links.means[..means.len()]);
    }
}
