//! Keeping hyperparameters at their stated prior under the joint precision prior.
//!
//! That prior would multiply their density by the normaliser C that [`shift`](super::shift)
//! defines. So every conditional here is divided by C. The moves are exact for the tabulated C.

use rand::RngExt;

use super::blocks::{cell, cells, pair_total};
use super::partition::Partition;
use super::{Beta, BlockPrior, Blocks, EdgeShift};
use crate::error::Result;
use crate::math::logistic;
use crate::progress::Progress;
use crate::random::{self, Stream};
use crate::slice::slice_step;

/// The shift of the edges between continuous nodes, and which nodes those are.
#[derive(Clone, Debug)]
pub struct Correction {
    /// The table for so many continuous nodes, which must be two or more.
    pub shift: EdgeShift,
    /// Whether each node is continuous.
    pub continuous: Vec<bool>,
}

impl Correction {
    /// A slice-sampling step for the log odds of θ, whose uncorrected conditional is `posterior`.
    pub(super) fn update_shared(&self, log_odds: &mut f64, posterior: Beta, rng: &mut Stream) {
        self.update_cell(&[self.order()], std::slice::from_mut(log_odds), 0, posterior, rng);
    }

    /// A slice-sampling step for the log odds of one cell, given those of the others.
    fn update_cell(
        &self,
        sizes: &[usize],
        log_odds: &mut [f64],
        cell: usize,
        posterior: Beta,
        rng: &mut Stream,
    ) {
        log_odds[cell] = slice_step(log_odds[cell], 2.0 * posterior.spread(), rng, |x| {
            log_odds[cell] = x;
            posterior.log_kernel(x) - self.shift.tilt(sizes, log_odds).log_normaliser
        });
    }

    /// By how much the marginal log odds of a continuous pair exceed the nominal ones, when the
    /// blocks of the continuous nodes come from `draw` and cell (r, s) has the prior `beta(r, s)`.
    ///
    /// E[d]/E[π] is the mean of d/π given a nominal edge in that pair, and likewise for 1 − d.
    /// Those ratios vary little, however extreme the prior.
    pub(super) fn marginal_shift(
        &self,
        draw: impl Fn(&mut Stream) -> Blocks,
        beta: impl Fn(usize, usize) -> Beta,
        progress: &Progress,
    ) -> Result<f64> {
        const DRAWS: usize = 20_000;
        // The odds are constants of the prior, so they do not depend on the seed of a fit.
        let mut rng = random::stream(0, 0);
        let (mut nominal, mut tilted) = ([0.0; 2], [0.0; 2]);
        for _ in 0..DRAWS {
            progress.check()?;
            let mut blocks = draw(&mut rng);
            let (r, s) = (blocks.allocation()[0], blocks.allocation()[1]);
            let (sizes, prior, c) = (blocks.sizes(|_| true), beta(r, s), cell(r, s));
            for (edges, sign, share) in [(0, -1.0, prior.beta), (1, 1.0, prior.alpha)] {
                let log_odds = prior.given(edges, 1).draw_log_odds(&mut rng).clamp(-200.0, 200.0);
                blocks.log_odds[c] = log_odds;
                let shift = self.shift.tilt(&sizes, &blocks.log_odds).shifts[c];
                let weight = share / (prior.alpha + prior.beta);
                nominal[edges] += weight;
                tilted[edges] +=
                    weight * logistic(sign * (log_odds + shift)) / logistic(sign * log_odds);
            }
        }
        Ok((tilted[1] / nominal[1] * nominal[0] / tilted[0]).ln())
    }

    /// The number of continuous nodes.
    pub(super) fn order(&self) -> usize {
        self.continuous.iter().filter(|&&continuous| continuous).count()
    }
}

/// The blocks under the correction, which follow the moves of the uncorrected partition.
///
/// Those moves are reversible, so each serves as a proposal, together with fresh probabilities for
/// all cells. The Metropolis-Hastings ratio is then a ratio of weights: the corrected density over
/// the uncorrected probability of the partition and the density of the proposed probabilities.
pub(super) struct CorrectedBlocks<'a> {
    correction: &'a Correction,
    prior: &'a BlockPrior,
    blocks: &'a mut Blocks,
    log_weight: f64,
}

impl<'a> CorrectedBlocks<'a> {
    /// Takes `blocks` whose partition is `partition`, and updates their probabilities.
    ///
    /// Proposing fresh probabilities for all cells mixes best. But far out in the tails such
    /// proposals can be rejected for ever, so one cell also takes a slice-sampling step.
    pub fn new(
        correction: &'a Correction,
        prior: &'a BlockPrior,
        blocks: &'a mut Blocks,
        partition: &Partition,
        rng: &mut Stream,
    ) -> Self {
        let proposal = LogOddsProposal::new(correction, prior, blocks, partition);
        let c = rng.random_range(0..proposal.posteriors.len());
        correction.update_cell(
            &proposal.sizes,
            &mut blocks.log_odds,
            c,
            proposal.posteriors[c],
            rng,
        );
        let log_weight = proposal.log_weight(&correction.shift, &blocks.log_odds);
        let mut corrected = Self { correction, prior, blocks, log_weight };
        corrected.accepts(partition, rng);
        corrected
    }

    /// Decides whether the blocks move to `partition`.
    pub fn accepts(&mut self, partition: &Partition, rng: &mut Stream) -> bool {
        let mut blocks = Blocks::new(partition.labels(), |_, _| 0.0);
        let proposal = LogOddsProposal::new(self.correction, self.prior, &blocks, partition);
        for (c, log_odds) in blocks.log_odds.iter_mut().enumerate() {
            *log_odds = proposal.posteriors[c].draw_log_odds(rng) - proposal.offsets[c];
        }
        let log_weight = proposal.log_weight(&self.correction.shift, &blocks.log_odds);
        let accepted = random::accept(log_weight - self.log_weight, rng);
        if accepted {
            (*self.blocks, self.log_weight) = (blocks, log_weight);
        }
        accepted
    }
}

/// For each cell, the uncorrected conditional of its log odds, moved to the corrected mode.
struct LogOddsProposal {
    /// The number of continuous nodes in each block.
    sizes: Vec<usize>,
    posteriors: Vec<Beta>,
    /// The uncorrected mode less the corrected one.
    offsets: Vec<f64>,
}

impl LogOddsProposal {
    /// `blocks` is `partition` under other labels. Its probabilities play no part.
    fn new(
        correction: &Correction,
        prior: &BlockPrior,
        blocks: &Blocks,
        partition: &Partition,
    ) -> Self {
        let sizes = blocks.sizes(|node| correction.continuous[node]);
        let mut labels = vec![0; sizes.len()];
        blocks.allocation().iter().zip(partition.labels()).for_each(|(&r, &old)| labels[r] = old);
        let posteriors: Vec<Beta> = cells(sizes.len())
            .map(|(r, s)| partition.posterior(prior, labels[r], labels[s]))
            .collect();

        let mut densities: Vec<f64> = posteriors.iter().map(|beta| beta.mean()).collect();
        let (mut shifts, mut offsets) = (densities.clone(), densities.clone());
        for _ in 0..3 {
            correction.shift.mean_field(&sizes, &densities, &mut shifts);
            for (c, (r, s)) in cells(sizes.len()).enumerate() {
                let (Beta { alpha, beta }, factor) = (posteriors[c], shifts[c].exp());
                let odds = modal_odds(posteriors[c], pair_total(&sizes, r, s) as f64, factor);
                offsets[c] = (alpha / (beta * odds)).ln();
                densities[c] = odds * factor / (1.0 + odds * factor);
            }
        }
        Self { sizes, posteriors, offsets }
    }

    fn log_weight(&self, shift: &EdgeShift, log_odds: &[f64]) -> f64 {
        let by_cell = (self.posteriors.iter().zip(&self.offsets).zip(log_odds))
            .map(|((beta, offset), &x)| beta.log_kernel(x) - beta.log_kernel(x + offset));
        by_cell.sum::<f64>() - shift.tilt(&self.sizes, log_odds).log_normaliser
    }
}

/// The odds u that maximise u^α (1 + u)^(m − α − β) (1 + cu)^−m, for m `pairs` and the `factor` c.
/// They are the positive root of cβu² + 2hu − α.
fn modal_odds(Beta { alpha, beta }: Beta, pairs: f64, factor: f64) -> f64 {
    let half = 0.5 * ((beta - pairs) + factor * (pairs - alpha));
    let root = (half * half + factor * alpha * beta).sqrt();
    if half > 0.0 { alpha / (half + root) } else { (root - half) / (factor * beta) }
}
