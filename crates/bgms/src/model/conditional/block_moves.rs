//! Adding, deleting and resizing a block of weights that has one spherical slab.
//!
//! A spherical Cauchy slab of scale σ is a mixture of normal ones, whose precision is τ/σ² with τ ~ χ²₁.
//! In many dimensions a single normal distribution is a thin shell, and would miss most of the radii
//! that the slab allows. So the proposal is the posterior under a grid of such normal slabs, with the
//! likelihood taken as quadratic about zero. In the eigenvectors of its curvature that costs little.

use rand::RngExt;

use super::ConditionalModel;
use super::terms::Effect;
use crate::error::Result;
use crate::kernel::{Matrix, Padded, dot};
use crate::math::{LOG_ROOT_TAU, log_add_exp};
use crate::model::discrete::Detail;
use crate::model::{EdgeMoves, NewtonProposal, Section};
use crate::prior::{Density, DensityKind};
use crate::random::{self, Stream};

/// How the slots of a block move, and how others follow.
#[derive(Clone, Debug)]
pub(super) struct BlockGuide {
    /// The followers are its local slots, and the block its shared ones.
    section: Section,
    /// The eigenvalues of the likelihood's curvature, and its eigenvectors as rows.
    curvatures: Vec<f64>,
    axes: Matrix,
    slabs: Vec<NormalSlab>,
    /// The true slab, which those make up.
    mixture: Density,
    /// Along each axis, the slope at zero of the quadratic that was taken at the anchor.
    typical_slopes: Vec<f64>,
    /// A step in the log of a slab's precision: twice its posterior sd, with the block integrated out.
    resizing_step: f64,
}

/// One normal distribution of the mixture.
#[derive(Clone, Copy, Debug)]
struct NormalSlab {
    precision: f64,
    /// The log of its share of the mixture times its density at zero, less a constant.
    log_height: f64,
    /// The log of its integral with the quadratic likelihood, if that has no slope.
    log_evidence: f64,
}

impl BlockGuide {
    /// `hessian` is over the `followers` and then the `block`, and lacks the `slab` of the block. It was
    /// taken where the block has the values `anchor`, and its slab about this `precision`.
    pub fn new(
        (followers, block): (Vec<usize>, Vec<usize>),
        hessian: Matrix,
        slab: Density,
        (anchor, precision): (&[f64], f64),
    ) -> Result<Self> {
        let section = Section::new(followers, block, hessian)?;
        let (mut curvatures, axes) = section.remainder.clone().eigen();
        curvatures.iter_mut().for_each(|curvature| *curvature = curvature.max(0.0));
        let (count, scale) = (curvatures.len() as f64, slab.scale().unwrap_or(1.0));
        // Neighbours on the grid of ln τ must overlap, and each shell has the width √(2/d). It ends
        // where a block is 400 times the slab's scale, beyond which no rows would leave a move in doubt.
        let grid = match slab.family() {
            DensityKind::Spherical { .. } => {
                let step = (2.0 / count).sqrt();
                Vec::from_iter((0..(15.0 / step) as u32).map(|k| 3.0 - step * f64::from(k)))
            }
            _ => vec![0.0],
        };
        let normal = |log_tau: f64| {
            let precision = log_tau.exp() / (scale * scale);
            let log_height = 0.5 * (log_tau - log_tau.exp() + count * precision.ln());
            let volume: f64 = curvatures.iter().map(|curvature| (curvature + precision).ln()).sum();
            NormalSlab { precision, log_height, log_evidence: log_height - 0.5 * volume }
        };
        let slope = |(k, h): (usize, &f64)| (h + precision) * dot(anchor, axes.row(k));
        let informed: f64 = curvatures.iter().map(|h| (h / (h + precision)).powi(2)).sum();
        Ok(Self {
            slabs: grid.into_iter().map(normal).collect(),
            mixture: slab,
            typical_slopes: curvatures.iter().enumerate().map(slope).collect(),
            resizing_step: 2.0 * (2.0 / (1.0 + informed)).sqrt(),
            section,
            curvatures,
            axes,
        })
    }

    /// Moves the block by `steps`, and its followers with it.
    fn advance(&self, steps: impl Iterator<Item = f64>, values: &mut [f64]) {
        let Section { local, shared, slopes, .. } = &self.section;
        for (k, step) in steps.enumerate() {
            values[shared[k]] += step;
            local.iter().zip(slopes.row(k)).for_each(|(&slot, slope)| values[slot] += step * slope);
        }
    }

    /// The coordinates along the axes of a vector with an entry for each slot of the block.
    fn rotated(&self, vector: &[f64]) -> Vec<f64> {
        (0..vector.len()).map(|k| dot(vector, self.axes.row(k))).collect()
    }

    /// The inverse of [`rotated`](Self::rotated).
    fn unrotated(&self, distances: &[f64]) -> Vec<f64> {
        let mut vector = Padded::zeros(distances.len());
        self.axes.combine_rows(distances.iter().copied().enumerate(), &mut vector);
        vector[..distances.len()].to_vec()
    }

    /// Carries a `block` from its typical normal posterior under a slab of one precision to that under
    /// another, keeping its standardised residuals. Also returns the log of the Jacobian.
    fn carried(&self, block: &[f64], [from, to]: [f64; 2]) -> (Vec<f64>, f64) {
        let (mut distances, mut log_jacobian) = (self.rotated(block), 0.0);
        for ((x, h), slope) in distances.iter_mut().zip(&self.curvatures).zip(&self.typical_slopes)
        {
            let stretch = ((h + from) / (h + to)).sqrt();
            *x = slope / (h + to) + stretch * (*x - slope / (h + from));
            log_jacobian += stretch.ln();
        }
        (self.unrotated(&distances), log_jacobian)
    }

    /// The proposal from an empty block, at which the log density has this `gradient` by slot.
    fn proposal(&self, gradient: &[f64]) -> BlockProposal<'_> {
        let Section { local, shared, slopes, .. } = &self.section;
        let by_follower = Vec::from_iter(local.iter().map(|&slot| gradient[slot]));
        let slope = |(k, &slot): (usize, &usize)| gradient[slot] + dot(&by_follower, slopes.row(k));
        let slopes = self.rotated(&Vec::from_iter(shared.iter().enumerate().map(slope)));
        let log_evidence = |slab: &NormalSlab| {
            let gains = slopes.iter().zip(&self.curvatures);
            slab.log_evidence + 0.5 * gains.map(|(g, h)| g * g / (h + slab.precision)).sum::<f64>()
        };
        let log_evidences = Vec::from_iter(self.slabs.iter().map(log_evidence));
        let log_total = log_evidences.iter().copied().fold(f64::NEG_INFINITY, log_add_exp);
        BlockProposal { guide: self, slopes, log_evidences, log_total }
    }
}

/// A mixture of normal distributions over the slots of a block.
struct BlockProposal<'a> {
    guide: &'a BlockGuide,
    /// The derivative of the log likelihood along each axis.
    slopes: Vec<f64>,
    /// The log of each one's share, before that is divided by their total.
    log_evidences: Vec<f64>,
    log_total: f64,
}

impl BlockProposal<'_> {
    fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        let BlockGuide { curvatures, slabs, .. } = self.guide;
        let mut left: f64 = rng.random();
        let is_reached = |log: &f64| {
            left -= (log - self.log_total).exp();
            left < 0.0
        };
        let slab = slabs[self.log_evidences.iter().position(is_reached).unwrap_or(0)];
        let along = |(&slope, curvature): (&f64, &f64)| {
            NewtonProposal { slope, precision: curvature + slab.precision }.draw(rng)
        };
        self.guide.unrotated(&Vec::from_iter(self.slopes.iter().zip(curvatures).map(along)))
    }

    /// The density is the quadratic likelihood times the mixture of slabs, over their integral.
    fn log_density(&self, block: &[f64]) -> f64 {
        let (distances, squares) = (self.guide.rotated(block), dot(block, block));
        let terms = distances.iter().zip(&self.slopes).zip(&self.guide.curvatures);
        let likelihood: f64 = terms.map(|((x, g), h)| x * (g - 0.5 * h * x)).sum();
        let slabs =
            self.guide.slabs.iter().map(|slab| slab.log_height - 0.5 * slab.precision * squares);
        likelihood + slabs.fold(f64::NEG_INFINITY, log_add_exp)
            - self.log_total
            - block.len() as f64 * LOG_ROOT_TAU
    }
}

impl ConditionalModel {
    /// Proposes to delete the block of `effect` that has this `indicator`, or to add it.
    pub(super) fn toggle_block(
        &mut self,
        indicator: usize,
        (effect, guide): (&Effect, &BlockGuide),
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let (is_present, mut log_ratio) = (self.state.graph[indicator], 0.0);
        self.begin_trial(effect);
        let mut block = Vec::from_iter(guide.section.shared.iter().map(|&k| self.trial.values[k]));
        if is_present {
            guide.advance(block.iter().map(|x| -x), &mut self.trial.values);
            log_ratio -= self.try_effect(effect, false, Detail::Gradient);
        }
        self.differentiate(effect, is_present);
        let proposal = guide.proposal(&self.trial.gradient);
        if !is_present {
            block = proposal.draw(rng);
            guide.advance(block.iter().copied(), &mut self.trial.values);
            log_ratio += self.try_effect(effect, true, Detail::Value);
        }
        if moves.decide(indicator, is_present, log_ratio - proposal.log_density(&block), rng) {
            self.state.graph[indicator] = !is_present;
            self.keep_trial(effect, Detail::Gradient);
        }
    }

    /// Proposes another radius for the block of `effect`, which is present.
    ///
    /// The radius of a large block and the precision λ of its normal slab each pin the other, so both
    /// would only creep. Here λ is drawn, and then takes a step with the block [carried](BlockGuide::carried)
    /// along. Given d weights x, λ(σ² + ‖x‖²) is χ² with d + 1 degrees of freedom.
    pub(super) fn resize_block(&mut self, effect: &Effect, guide: &BlockGuide, rng: &mut Stream) {
        /// The radius of a smaller block mixes well enough by itself.
        const LEAST_WEIGHTS: usize = 12;
        let slots = guide.section.shared.iter();
        let old = Vec::from_iter(slots.map(|&slot| self.state.parameters[slot]));
        let (LEAST_WEIGHTS.., Some(scale)) = (old.len(), guide.mixture.scale()) else { return };
        let Some(from) = guide.mixture.draw_precision(&old, rng) else { return };
        let to = from * (guide.resizing_step * random::normal(rng)).exp();
        let (new, log_jacobian) = guide.carried(&old, [from, to]);
        let of_log_precision = |precision: f64, block: &[f64]| {
            let squares = precision * (scale * scale + dot(block, block));
            0.5 * ((block.len() + 1) as f64 * squares.ln() - squares)
        };
        self.begin_trial(effect);
        guide.advance(new.iter().zip(&old).map(|(new, old)| new - old), &mut self.trial.values);
        let log_ratio = self.try_effect(effect, true, Detail::Value)
            + log_jacobian
            + of_log_precision(to, &new)
            - of_log_precision(from, &old);
        if random::accept(log_ratio, rng) {
            self.keep_trial(effect, Detail::Gradient);
        }
    }
}

/// The precision of a normal distribution that stands for a `slab` of a block, which is near these
/// `values` and has a likelihood with these `curvatures`.
///
/// A spherical slab has the precision (d + 1)/(σ² + ‖x‖²) at x. Most of ‖x‖² can be the posterior's
/// variance, which depends on that precision, so the two are iterated.
pub(super) fn slab_precision(slab: Density, values: &[f64], curvatures: &[f64]) -> f64 {
    let DensityKind::Spherical { scale } = slab.family() else { return slab.precision_near(0.0) };
    let improved = |precision: f64, _| {
        let variance: f64 =
            curvatures.iter().map(|curvature| (curvature + precision).recip()).sum();
        (values.len() + 1) as f64 / (scale * scale + dot(values, values) + variance)
    };
    (0..20).fold((scale * scale).recip(), improved)
}
