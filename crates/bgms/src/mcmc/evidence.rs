//! Running sums of one chain's Rao-Blackwellised inclusion draws.
//!
//! A draw κ is an edge's inclusion probability given everything else. κ and 1 − κ are summed
//! separately, so that neither is lost to rounding, and in batches, which is all that Monte Carlo
//! errors need.

use serde::{Deserialize, Serialize};

use super::audits::{AuditedOdds, Audits};
use crate::kernel::{exp_in_place, with_best_instructions};
use crate::math::{log_add_exp, logistic};

/// When there are this many batches, adjacent ones are merged.
const USUAL_BATCHES: usize = 64;

/// Log odds are clamped to this size in the sums. Larger ones are also summed on the log scale, for
/// the edges that never come within this range.
const LINEAR_RANGE: f64 = 600.0;

/// Sums of κ and of 1 − κ, in that order, for every indicator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub draws: usize,
    /// Sums over the batch that is being filled.
    pub open: [Vec<f64>; 2],
    /// Sums over the closed batches.
    pub closed: [Vec<f64>; 2],
    pub squares: [Vec<f64>; 2],
    /// The log of the sum of exp(−|log odds|) over the draws beyond the linear range.
    pub log_far: Vec<f64>,
    /// Σκ/Σ(1 − κ) of each closed batch, batch by batch.
    pub batch_odds: Vec<f32>,
    /// A large model has fewer than usual, since its batches would outweigh its draws.
    pub max_batches: usize,
    /// If there are any, the draws that are summed here were guesses, which these correct.
    #[serde(default, skip_serializing_if = "Audits::is_empty")]
    pub audits: Audits,
}

impl Evidence {
    pub fn new(indicators: usize) -> Self {
        let zeros = || [vec![0.0; indicators], vec![0.0; indicators]];
        let log_far = vec![f64::MIN; indicators];
        Self {
            draws: 0,
            open: zeros(),
            closed: zeros(),
            squares: zeros(),
            log_far,
            batch_odds: Vec::new(),
            max_batches: if indicators < 50_000 { USUAL_BATCHES } else { 16 },
            audits: Audits::default(),
        }
    }

    pub fn record(&mut self, log_odds: &[f64]) {
        with_best_instructions(
            #[inline(always)]
            || self.add(log_odds),
        );
        self.draws += 1;
        if self.draws.is_multiple_of(self.batch_length(self.draws - 1)) {
            self.close_batch();
        }
    }

    #[inline(always)]
    fn add(&mut self, log_odds: &[f64]) {
        const CHUNK: usize = 256;
        let mut buffer = [0.0; CHUNK];
        for (chunk, log_odds) in log_odds.chunks(CHUNK).enumerate() {
            let range = chunk * CHUNK..chunk * CHUNK + log_odds.len();
            let small = &mut buffer[..log_odds.len()];
            let mut is_far = false;
            for (small, x) in small.iter_mut().zip(log_odds) {
                (*small, is_far) = (-x.abs(), is_far | (x.abs() > LINEAR_RANGE));
            }
            if is_far {
                for (small, far) in small.iter_mut().zip(&mut self.log_far[range.clone()]) {
                    if *small < -LINEAR_RANGE {
                        (*far, *small) = (log_add_exp(*far, small.max(-1e12)), -LINEAR_RANGE);
                    }
                }
            }
            exp_in_place(small);
            let [inside, outside] = self.open.each_mut().map(|sums| &mut sums[range.clone()]);
            let [inside_squares, outside_squares] =
                self.squares.each_mut().map(|sums| &mut sums[range.clone()]);
            for k in 0..log_odds.len() {
                let likelier = 1.0 / (1.0 + small[k]);
                let rarer = small[k] * likelier;
                let (kappa, rest) =
                    if log_odds[k] > 0.0 { (likelier, rarer) } else { (rarer, likelier) };
                inside[k] += kappa;
                outside[k] += rest;
                // Adding 1e-150 first keeps the squares clear of slow subnormal numbers.
                inside_squares[k] += (kappa + 1e-150).powi(2);
                outside_squares[k] += (rest + 1e-150).powi(2);
            }
        }
    }

    fn close_batch(&mut self) {
        let indicators = self.log_far.len();
        self.batch_odds.reserve_exact(self.max_batches * indicators - self.batch_odds.len());
        self.batch_odds
            .extend((0..indicators).map(|k| stored_odds(self.open[0][k], self.open[1][k])));
        for (closed, open) in self.closed.iter_mut().zip(&mut self.open) {
            closed.iter_mut().zip(open).for_each(|(sum, part)| *sum += std::mem::take(part));
        }
        if self.batch_odds.len() == self.max_batches * indicators {
            for batch in 0..self.max_batches / 2 {
                for k in 0..indicators {
                    let (first, second) = (self.batch(2 * batch, k), self.batch(2 * batch + 1, k));
                    self.batch_odds[batch * indicators + k] =
                        stored_odds(first[0] + second[0], first[1] + second[1]);
                }
            }
            self.batch_odds.truncate(self.max_batches / 2 * indicators);
        }
    }

    /// The number of closed batches, and the draws in each.
    pub fn batches(&self) -> (usize, usize) {
        let length = self.batch_length(self.draws);
        (self.draws / length, length)
    }

    /// The length of the batches once there are `draws` draws: the least power of two that gives
    /// fewer than `max_batches`.
    fn batch_length(&self, draws: usize) -> usize {
        (draws / self.max_batches + 1).next_power_of_two()
    }

    /// The means of κ and of 1 − κ in a closed batch.
    pub fn batch(&self, batch: usize, indicator: usize) -> [f64; 2] {
        let odds = f64::from(self.batch_odds[batch * self.log_far.len() + indicator]);
        let outside = 1.0 / (1.0 + odds);
        [odds * outside, outside]
    }

    /// The logs of Σκ and of Σ(1 − κ).
    pub fn log_sums(&self, indicator: usize) -> [f64; 2] {
        [0, 1].map(|side| {
            let sum = self.closed[side][indicator] + self.open[side][indicator];
            let clamped_throughout = sum <= 1.000_001 * self.draws as f64 * (-LINEAR_RANGE).exp();
            if clamped_throughout { self.log_far[indicator].max(-1e12) } else { sum.ln() }
        })
    }

    /// The [log sums](Self::log_sums) over several `chains`.
    pub fn pooled_log_sums(chains: &[&Self], indicator: usize) -> [f64; 2] {
        let sums = chains.iter().map(|chain| chain.log_sums(indicator));
        sums.fold([f64::NEG_INFINITY; 2], |a, b| [0, 1].map(|side| log_add_exp(a[side], b[side])))
    }

    /// The inclusion probability of each indicator.
    pub fn probabilities(&self) -> impl Iterator<Item = f64> {
        (0..self.log_far.len()).map(|k| match AuditedOdds::of(&[self], k) {
            Some(audited) => logistic(audited.log_odds),
            None => (self.closed[0][k] + self.open[0][k]) / self.draws.max(1) as f64,
        })
    }

    /// Σκ² and Σ(1 − κ)².
    pub fn squares(&self, indicator: usize) -> [f64; 2] {
        [self.squares[0][indicator], self.squares[1][indicator]]
    }

    pub fn fits(&self, indicators: usize, draws: usize) -> bool {
        let sums = self.open.iter().chain(&self.closed).chain(&self.squares);
        sums.chain([&self.log_far]).all(|sums| sums.len() == indicators)
            && self.draws == draws
            && [16, USUAL_BATCHES].contains(&self.max_batches)
            && self.batch_odds.len() == self.batches().0 * indicators
            && self.audits.fits(indicators, draws)
    }
}

fn stored_odds(inside: f64, outside: f64) -> f32 {
    (inside / outside).clamp(1e-37, 1e37) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::logistic;
    use crate::testing::{assert_close, normals};

    #[test]
    fn sums_and_batches_match_the_draws_at_every_length() {
        let (log_odds, mut evidence) = (normals(1, 700), Evidence::new(2));
        for (draw, &x) in log_odds.iter().enumerate() {
            evidence.record(&[x, 5000.0 + x]);
            assert!(evidence.fits(2, draw + 1));
            let kappa = |range: &[f64]| range.iter().map(|&x| logistic(x)).sum::<f64>();
            assert_close(evidence.log_sums(0)[0], kappa(&log_odds[..=draw]).ln(), 1e-12);
            let (batches, length) = evidence.batches();
            for (batch, members) in log_odds.chunks(length).take(batches).enumerate() {
                assert_close(evidence.batch(batch, 0)[0], kappa(members) / length as f64, 1e-6);
            }
        }
        let tail: f64 = log_odds.iter().map(|x| (-x).exp()).sum();
        assert_close(evidence.log_sums(1)[1], tail.ln() - 5000.0, 1e-12);
    }
}
