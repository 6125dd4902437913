//! The marginal prior odds of each edge under the joint precision prior.
//!
//! Under that prior a graph has its nominal probability times the normaliser of ρ on it, which has
//! no closed form. A chain without data estimates the marginal odds.

use std::collections::HashMap;

use super::PriorChain;
use crate::error::Result;
use crate::graph::Adjacency;
use crate::kernel::exp_in_place;
use crate::model::EdgeMoves;
use crate::pairs::{pair_count, pair_index, pairs};
use crate::prior::PrecisionPrior;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The odds are constants of the prior, so they do not depend on the seed of a fit.
const SEED: u64 = 0x0DD5;
const MOST_BATCHES: usize = 1000;

/// Estimates marginal prior log odds. Each estimate continues the chain of the last, so a series of
/// similar priors needs little burn-in.
#[derive(Clone, Debug)]
pub struct JointPriorOdds {
    chain: PriorChain,
    rng: Stream,
}

/// Sums over batches, for one class of pairs: of the batch means of κ and of 1 − κ, and of their
/// squares. κ is an edge's conditional inclusion probability.
#[derive(Clone, Copy, Default)]
struct BatchSums {
    plain: [f64; 2],
    squares: [f64; 2],
}

impl BatchSums {
    /// The squared standard error of the log odds, from the rarer side, where rounding is least.
    fn squared_error(&self, batches: f64) -> f64 {
        let rare = usize::from(self.plain[0] > self.plain[1]);
        let relative = batches * self.squares[rare] / self.plain[rare].powi(2) - 1.0;
        relative / (batches - 1.0) * (batches / self.plain[1 - rare]).powi(2)
    }
}

impl JointPriorOdds {
    /// For a matrix of this order, which is at least 2.
    pub fn new(prior: PrecisionPrior, order: usize) -> Result<Self> {
        let mut rng = random::stream(SEED, 0);
        Ok(Self { chain: PriorChain::new(prior, &Adjacency::empty(order), &mut rng)?, rng })
    }

    /// The log odds of an edge when all have the `nominal` log odds, with a Monte Carlo standard
    /// error of at most about `tolerance`. The logistic of it is the expected edge density.
    pub fn common(&mut self, nominal: f64, tolerance: f64, progress: &Progress) -> Result<f64> {
        let pairs = pair_count(self.chain.precision().order());
        Ok(self.by_pair(&vec![nominal; pairs], tolerance, progress)?[0])
    }

    /// The log odds of each edge, given the `nominal` ones of independent edges. The root mean
    /// square of their Monte Carlo standard errors is at most about `tolerance`.
    ///
    /// The Rao-Blackwellised draws κ of exchangeable pairs are pooled, so a large network needs
    /// only a few sweeps. It checks `progress` for cancellation and counts no steps.
    pub fn by_pair(
        &mut self,
        nominal: &[f64],
        tolerance: f64,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let classes = exchangeable_pairs(self.chain.precision().order(), nominal);
        let mut sizes = vec![0.0; classes.iter().max().map_or(0, |last| last + 1)];
        classes.iter().for_each(|&class| sizes[class] += 1.0);
        // Small networks get long batches, which cost little and outlast the chain's
        // autocorrelation.
        let length = (0.1 / (tolerance * tolerance * nominal.len() as f64)).ceil() as usize;
        // This many batches are burn-in, and at least as many are kept. In a very large network
        // sweeps are costly, and the odds hardly depend on the length of the burn-in.
        let least = if nominal.len() < 40_000 { 8 } else { 4 };

        let mut moves = EdgeMoves::new(nominal.to_vec(), progress);
        for _ in 0..least * length {
            self.chain.sweep(Some(&mut moves), &mut self.rng, progress)?;
        }
        let (mut sums, mut odds) = (vec![BatchSums::default(); sizes.len()], nominal.to_vec());
        for batches in 1..=MOST_BATCHES {
            let mut batch = vec![[0.0; 2]; sizes.len()];
            for _ in 0..length {
                self.chain.sweep(Some(&mut moves), &mut self.rng, progress)?;
                odds.copy_from_slice(moves.log_odds());
                exp_in_place(&mut odds);
                for (&class, odds) in classes.iter().zip(&odds) {
                    let absent = (1.0 + odds).recip();
                    batch[class] = [batch[class][0] + odds * absent, batch[class][1] + absent];
                }
            }
            let mut squared_errors = 0.0;
            for ((sums, batch), size) in sums.iter_mut().zip(batch).zip(&sizes) {
                for side in 0..2 {
                    let mean = batch[side] / (size * length as f64);
                    sums.plain[side] += mean;
                    sums.squares[side] += mean * mean;
                }
                // A pair whose indicator is fixed has no rarer side, and so an error of NaN.
                squared_errors += size * sums.squared_error(batches as f64).max(0.0);
            }
            let precise = squared_errors <= tolerance * tolerance * nominal.len() as f64;
            if batches >= least && precise {
                break;
            }
        }
        let found = |(&class, &nominal): (&usize, &f64)| match nominal.is_finite() {
            true => (sums[class].plain[0] / sums[class].plain[1]).ln(),
            false => nominal,
        };
        Ok(classes.iter().zip(nominal).map(found).collect())
    }
}

/// Numbers the classes of exchangeable pairs. Two nodes are alike if they have the same odds with
/// every third node, and two pairs are exchangeable if their ends are alike.
fn exchangeable_pairs(nodes: usize, nominal: &[f64]) -> Vec<usize> {
    let odds = |i: usize, j: usize| nominal[pair_index(nodes, i, j)];
    let alike =
        |i: usize, j: usize| (0..nodes).all(|k| k == i || k == j || odds(i, k) == odds(j, k));
    let first_alike: Vec<usize> =
        (0..nodes).map(|j| (0..j).find(|&i| alike(i, j)).unwrap_or(j)).collect();
    let mut classes = HashMap::new();
    let class = |(i, j): (usize, usize)| {
        let (a, b, next) = (first_alike[i], first_alike[j], classes.len());
        *classes.entry((a.min(b), a.max(b))).or_insert(next)
    };
    pairs(nodes).map(class).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_are_pooled_only_where_the_prior_is_symmetric() {
        assert_eq!(exchangeable_pairs(4, &[0.3; 6]), [0; 6]);
        // The blocks {0, 2} and {1, 3}, and then a path that has no alike nodes.
        assert_eq!(exchangeable_pairs(4, &[0.0, 1.0, 0.0, 0.0, 2.0, 0.0]), [0, 1, 0, 0, 2, 0]);
        assert_eq!(exchangeable_pairs(4, &[1.0, 0.0, 0.0, 1.0, 0.0, 1.0]), [0, 1, 2, 3, 4, 5]);
    }
}
