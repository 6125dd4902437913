//! The posterior of Θ, and its Metropolis-Hastings moves of one entry at a time.

use rand::RngExt;

use super::precision::{EdgeCurve, Precision};
use crate::error::Result;
use crate::kernel::Matrix;
use crate::model::{EdgeMoves, NewtonProposal, Walk};
use crate::pairs::pair_index;
use crate::prior::PrecisionPrior;
use crate::random::Stream;

/// The density |Θ|^(ν/2) exp(−tr(SΘ)/2) ρ(Θ).
#[derive(Clone, Debug)]
pub struct Target {
    /// The prior ρ.
    pub prior: PrecisionPrior,
    /// S: the cross-products of the centred data.
    pub scatter: Matrix,
    /// The degrees of freedom ν: the number of rows, less one for the mean and for each covariate
    /// term.
    pub freedom: f64,
}

impl Target {
    /// The prior alone, for a matrix of this order.
    pub fn without_data(prior: PrecisionPrior, order: usize) -> Self {
        Self { prior, scatter: Matrix::zeros(order, order), freedom: 0.0 }
    }

    /// The power of |Θ|: ν/2 + δ.
    #[inline]
    pub fn power(&self) -> f64 {
        0.5 * self.freedom + self.prior.tilt()
    }

    /// The *decay* S_jj + r, where r is the prior's rate. The density has the factor exp(−decay ·
    /// Θ_jj/2).
    #[inline]
    pub fn decay(&self, j: usize) -> f64 {
        self.scatter[(j, j)] + self.prior.rate()
    }

    /// M = S + rI. The density has the factor exp(−tr(MΘ)/2).
    pub(super) fn ridged_scatter(&self) -> Matrix {
        let mut ridged = self.scatter.clone();
        (0..ridged.rows()).for_each(|j| ridged[(j, j)] = self.decay(j));
        ridged
    }

    /// The log Metropolis-Hastings correction for a move of Θ_jj that was proposed as if the
    /// diagonal's prior had shape 1 and the decay were `decay`.
    ///
    /// A shape a adds the factor Θ_jj^(a − 1). Proposals put an exponential in its place, so their
    /// decay is lower than [`decay`](Self::decay) by 2(a − 1) divided by a guess of Θ_jj.
    #[inline]
    pub(super) fn log_shape_correction(&self, j: usize, decay: f64, from: f64, to: f64) -> f64 {
        self.prior.log_shape_ratio(from, to) - 0.5 * (self.decay(j) - decay) * (to - from)
    }

    /// The decay for proposing column j. Its guess of Θ_jj uses the other columns only.
    ///
    /// Under a decay c, a column of m edges has Θ_jj ≈ (ν + 2δ + 2 + m)/c + q/c². Here m is the
    /// mean degree of the others, and q = S_jᵀΘS_j over them all, as if they were all neighbours.
    /// That errs towards a large Θ_jj, and so towards leaving the decay alone.
    #[inline]
    pub(super) fn column_decay(&self, precision: &Precision, j: usize) -> f64 {
        let (decay, extra) = (self.decay(j), 2.0 * (self.prior.shape() - 1.0));
        if extra == 0.0 {
            return decay;
        }
        let (graph, theta, s) = (precision.graph(), precision.theta(), self.scatter.row(j));
        let (mut q, mut degrees) = (0.0, 0);
        for k in (0..graph.nodes()).filter(|&k| k != j) {
            let others = graph.neighbours(k).filter(|&l| l != j);
            q += s[k] * others.fold(theta[(k, k)] * s[k], |sum, l| sum + theta[(k, l)] * s[l]);
            degrees += graph.degree(k) - usize::from(graph.contains(k, j));
        }
        let count = 2.0 * (self.power() + 1.0) + degrees as f64 / (graph.nodes() - 1).max(1) as f64;
        // The positive root c of (decay − c) Θ_jj = 2(a − 1), in a form that cannot cancel.
        let (q, half) = (q.max(0.0), 0.5 * (decay * count - q));
        let root = (half * half + (count + extra) * decay * q).sqrt();
        if half > 0.0 { (root + half) / (count + extra) } else { decay * q / (root - half) }
    }

    /// The log Metropolis-Hastings ratio for adding the edge of `curve`, without the prior of the
    /// graph. Also returns the Θ_ij that it is for: the current one if the edge is `present`, or
    /// else a proposal.
    ///
    /// The proposal is the entry's conditional under a normal slab and a diagonal shape of 1, so
    /// it needs no tuning; for those priors the ratio is the conditional odds of the edge.
    #[inline]
    pub fn log_add_ratio(&self, curve: &EdgeCurve, present: bool, rng: &mut Stream) -> (f64, f64) {
        let (prior, at_zero, mut decay) =
            (&self.prior, curve.diagonal_at(0.0), self.decay(curve.j));
        if prior.shape() != 1.0 {
            // The guess of Θ_jj is its value without the edge, but at least its mean in the empty
            // graph.
            let least = 2.0 * (self.power() + prior.shape()) / decay;
            decay -= 2.0 * (prior.shape() - 1.0) / at_zero.max(least);
        }
        let slab = prior.draw_slab_precision(present.then_some(curve.entry), rng);
        let slope_at_zero = curve.slope - curve.entry * curve.curvature;
        let proposal = NewtonProposal {
            slope: -self.scatter[(curve.j, curve.i)] - decay * slope_at_zero,
            precision: decay * curve.curvature + slab,
        };
        let entry = if present { curve.entry } else { proposal.draw(rng) };
        let log_ratio = 0.5 * (slab / proposal.precision).ln()
            + 0.5 * proposal.slope * proposal.slope / proposal.precision
            + self.log_shape_correction(curve.j, decay, at_zero, curve.diagonal_at(entry))
            + prior.log_slab_correction(entry, slab);
        (log_ratio, entry)
    }

    /// Proposes to add or delete each edge in turn, along the curve of a random end.
    pub(super) fn move_edges(
        &self,
        precision: &mut Precision,
        pairs: &[(u32, u32)],
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) -> Result<()> {
        let mut health = Ok(());
        moves.sweep(rng, |edge, moves, rng| {
            let (curve, present, log_ratio, entry) =
                self.propose(precision, pairs[edge], moves, rng);
            if health.is_ok() && moves.decide(edge, present, log_ratio, rng) {
                precision.move_along(&curve, (!present).then_some(entry));
                health = precision.refresh_if_drifted(curve.j);
            }
        })?;
        health
    }

    /// Records the log ratios of the moves of [`move_edges`](Self::move_edges), but makes none.
    pub(super) fn note_edges(
        &self,
        precision: &Precision,
        pairs: &[(u32, u32)],
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        for (edge, &pair) in pairs.iter().enumerate() {
            let (_, present, log_ratio, _) = self.propose(precision, pair, moves, rng);
            let stay = if present { f64::INFINITY } else { f64::NEG_INFINITY };
            moves.note(edge, if log_ratio.is_nan() { stay } else { log_ratio });
        }
    }

    /// Proposes the move of a pair. Returns its curve, whether the edge is present, the log ratio
    /// for adding it, and its entry.
    #[inline]
    fn propose(
        &self,
        precision: &Precision,
        (a, b): (u32, u32),
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) -> (EdgeCurve, bool, f64, f64) {
        let (i, j) = if rng.random() { (a as usize, b as usize) } else { (b as usize, a as usize) };
        let (curve, present) = (precision.curve(i, j), precision.graph().contains(i, j));
        let (log_ratio, entry) = self.log_add_ratio(&curve, present, rng);
        (curve, present, log_ratio + moves.log_zratio(precision.graph(), i, j), entry)
    }

    /// Random-walk Metropolis steps along the curve of each edge, and then on the log of each
    /// residual ξ.
    pub(super) fn random_walk(&self, precision: &mut Precision, walk: &mut dyn Walk) -> Result<()> {
        let (prior, order) = (&self.prior, precision.order());
        let (graph, slab) = (precision.graph().clone(), prior.rough_slab_precision());
        for (i, j) in graph.edges() {
            let (curve, slot) = (precision.curve(i, j), order + pair_index(order, i, j));
            let step = walk.step(slot)? / (self.decay(j) * curve.curvature + slab).sqrt();
            let entry = curve.entry + step;
            let log_ratio = self.log_diagonal_ratio(j, curve.diagonal, curve.diagonal_at(entry))
                - self.scatter[(j, i)] * step
                + (prior.log_edge(entry) - prior.log_edge(curve.entry));
            if walk.accept(slot, log_ratio) {
                precision.move_along(&curve, Some(entry));
                precision.refresh_if_drifted(j)?;
            }
        }
        // The Jacobian of the logarithm adds one to the power of ξ.
        let power = self.power() + 1.0;
        for j in 0..order {
            let (step, diagonal) = (walk.step(j)? / power.sqrt(), precision.theta()[(j, j)]);
            let (old, new) = (precision.residual(j), precision.residual(j) * step.exp());
            let log_ratio =
                power * step + self.log_diagonal_ratio(j, diagonal, diagonal - old + new);
            if walk.accept(j, log_ratio) {
                precision.set_residual(j, new);
                precision.refresh_if_drifted(j)?;
            }
        }
        Ok(())
    }

    /// The change in the log density, apart from its determinant, when Θ_jj moves.
    fn log_diagonal_ratio(&self, j: usize, from: f64, to: f64) -> f64 {
        self.prior.log_diagonal_ratio(from, to) - 0.5 * self.scatter[(j, j)] * (to - from)
    }
}
