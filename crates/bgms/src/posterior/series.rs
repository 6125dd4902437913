//! The summary of one quantity over all draws, in time that grows with its non-zero draws.

use serde::Serialize;

use crate::math::{normal_quantile, sample_variance};
use crate::mcmc::convergence::{effective_size, r_hat};

/// The draws of one quantity, numbered through all chains. Those that are not listed are zero.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// The numbers of the listed draws, in increasing order.
    pub draws: Vec<u32>,
    /// Their values.
    pub values: Vec<f64>,
}

/// The posterior of one quantity, zeros included.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The 2.5% quantile.
    pub lower: f64,
    /// The 97.5% quantile.
    pub upper: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse: f64,
    /// The bulk effective sample size or, if the quantity is sometimes absent, sd²/mcse².
    pub ess: f64,
    /// The tail effective sample size; NaN if the quantity is sometimes absent.
    pub ess_tail: f64,
    /// The rank-normalised split R-hat.
    pub rhat: f64,
    /// The mean of the draws in which it is present.
    pub mean_included: f64,
    /// The share of mcse² that would remain if the quantity had one value whenever present.
    pub share_incl: f64,
}

impl Estimate {
    /// That of a quantity which the fit does not estimate.
    pub(crate) const UNKNOWN: Self = Self {
        mean: f64::NAN,
        sd: f64::NAN,
        lower: f64::NAN,
        upper: f64::NAN,
        mcse: f64::NAN,
        ess: f64::NAN,
        ess_tail: f64::NAN,
        rhat: f64::NAN,
        mean_included: f64::NAN,
        share_incl: f64::NAN,
    };

    /// The posterior of the quantity over `divisor`.
    pub(crate) fn divided(self, divisor: f64) -> Self {
        // Adding 0 turns the −0 of an absent edge into 0.
        let [mean, low, high, mean_included] =
            [self.mean, self.lower, self.upper, self.mean_included].map(|x| x / divisor + 0.0);
        let (lower, upper) = if divisor < 0.0 { (high, low) } else { (low, high) };
        let (sd, mcse) = (self.sd / divisor.abs(), self.mcse / divisor.abs());
        Self { mean, sd, lower, upper, mcse, mean_included, ..self }
    }
}

/// `count` draws with one value, all in the same half-chain as `draw`.
#[derive(Clone, Copy)]
struct Tie {
    value: f64,
    draw: u32,
    count: u32,
}

/// Summarises series of one shape.
#[derive(Clone, Debug)]
pub struct Summariser {
    chains: usize,
    length: usize,
    /// The half-chain of each draw. The middle draws of odd chains share one more, which is unused.
    halves: Vec<u16>,
    /// The normal score of each rank 1, 1½, 2, ….
    scores: Vec<f64>,
}

impl Summariser {
    /// For `chains` chains of `length` draws, at least one of each.
    pub fn new(chains: usize, length: usize) -> Self {
        let half = length / 2;
        let half_of = |draw: usize| match draw % length {
            early if early < half => 2 * (draw / length),
            late if late >= length - half => 2 * (draw / length) + 1,
            _ => 2 * chains,
        };
        let ranked = 2 * chains * half;
        let score = |k: usize| normal_quantile((0.5 * k as f64 + 0.625) / (ranked as f64 + 0.25));
        let mut scores: Vec<f64> = (0..ranked).map(score).collect();
        (0..ranked.saturating_sub(1)).rev().for_each(|k| scores.push(-scores[k]));
        let halves = (0..chains * length).map(|draw| half_of(draw) as u16).collect();
        Self { chains, length, halves, scores }
    }

    /// The number of draws in all chains.
    pub(super) fn total(&self) -> usize {
        self.halves.len()
    }

    /// Summarises a quantity that has one of these `values` in every draw.
    pub fn dense(&self, values: impl IntoIterator<Item = f64>) -> Estimate {
        let values = Vec::from_iter(values);
        self.estimate(&Series { draws: (0..values.len() as u32).collect(), values })
    }

    /// Summarises a series.
    pub fn estimate(&self, series: &Series) -> Estimate {
        let (values, total) = (&series.values, self.halves.len() as f64);
        let (sum, listed) = (values.iter().sum::<f64>() + 0.0, values.len() as f64);
        let mean = sum / total;
        let squares =
            values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() + (total - listed) * mean * mean;
        let variance = squares / (total - 1.0).max(1.0);

        let mut sorted = self.sorted(series);
        let [lower, low, high, upper] =
            [0.025, 0.05, 0.95, 0.975].map(|p| quantile(&sorted, self.halves.len(), p));
        if self.length % 2 == 1 {
            sorted.retain(|tie| usize::from(self.halves[tie.draw as usize]) < 2 * self.chains);
        }
        let (mcse, ess, ess_tail, share_incl);
        if listed == total {
            let size = |values: &[f64]| effective_size(values, self.chains);
            let below =
                |limit: f64| values.iter().map(|&x| f64::from(x <= limit)).collect::<Vec<_>>();
            let mut scores = vec![0.0; values.len()];
            self.for_each_score(&sorted, |tie, score| scores[tie.draw as usize] = score);
            (mcse, share_incl) = ((variance / size(values)).sqrt(), 0.0);
            (ess, ess_tail) = (size(&scores), size(&below(low)).min(size(&below(high))));
        } else {
            let squared_error = self.squared_error(&series.draws, |k| values[k]);
            let by_inclusion = self.squared_error(&series.draws, |_| sum / listed).max(0.0);
            mcse = squared_error.sqrt();
            (ess, ess_tail) = (variance / squared_error, f64::NAN);
            share_incl = (by_inclusion / squared_error).clamp(0.0, 1.0);
        }
        let (sd, rhat, mean_included) = (variance.sqrt(), self.rank_r_hat(sorted), sum / listed);
        Estimate { mean, sd, lower, upper, mcse, ess, ess_tail, rhat, mean_included, share_incl }
    }

    /// The squared Monte Carlo error of the mean of a series that is `value(k)` in the k-th of
    /// `draws` and else zero, from its batch means. NaN with ten or fewer such draws.
    pub(super) fn squared_error(&self, draws: &[u32], value: impl Fn(usize) -> f64) -> f64 {
        const MOST_BATCHES: usize = 128;
        if draws.len() <= 10 {
            return f64::NAN;
        }
        let width = self.length.div_ceil(MOST_BATCHES);
        let batches = self.length / width;
        let mut means = vec![0.0; self.chains * batches];
        let mut listed = draws.iter().map(|&draw| draw as usize).enumerate().peekable();
        for (batch, mean) in means.iter_mut().enumerate() {
            let (start, mut sum) = (batch / batches * self.length + batch % batches * width, 0.0);
            while let Some((k, draw)) = listed.next_if(|&(_, draw)| draw < start + width) {
                sum += if draw >= start { value(k) } else { 0.0 };
            }
            *mean = sum / width as f64;
        }
        let batched_share = (batches * width) as f64 / self.length as f64;
        sample_variance(&means) / effective_size(&means, self.chains) * batched_share
    }

    fn sorted(&self, series: &Series) -> Vec<Tie> {
        let listed = series.values.iter().zip(&series.draws);
        let mut ties: Vec<Tie> =
            listed.map(|(&value, &draw)| Tie { value, draw, count: 1 }).collect();
        let half = self.length / 2;
        for start in (0..self.chains).map(|chain| chain * self.length) {
            let cuts = [0, half, self.length - half, self.length].map(|cut| (start + cut) as u32);
            for part in cuts.windows(2) {
                let before = |cut: u32| series.draws.partition_point(|&draw| draw < cut) as u32;
                let count = part[1] - part[0] - (before(part[1]) - before(part[0]));
                if count > 0 {
                    ties.push(Tie { value: 0.0, draw: part[0], count });
                }
            }
        }
        // Plain integers sort twice as fast. These have a tie's place in their lowest bits, so the
        // second sort, which finds long runs, has only values that are all but equal left to order.
        let low = ties.len().next_power_of_two() as i64 - 1;
        let mut keys: Vec<i64> =
            (0..).zip(&ties).map(|(place, tie)| order(tie.value) & !low | place).collect();
        keys.sort_unstable();
        let mut sorted: Vec<Tie> = keys.iter().map(|key| ties[(key & low) as usize]).collect();
        sorted.sort_by_key(|tie| order(tie.value));
        sorted
    }

    /// Calls `visit` with the normal score of each tie's average rank.
    fn for_each_score(&self, sorted: &[Tie], mut visit: impl FnMut(&Tie, f64)) {
        let mut below = 0;
        for equal in sorted.chunk_by(|a, b| a.value == b.value) {
            let count: usize = equal.iter().map(|tie| tie.count as usize).sum();
            equal.iter().for_each(|tie| visit(tie, self.scores[2 * below + count - 1]));
            below += count;
        }
    }

    /// The larger of the R-hats of the ranks, and of the ranks of the distances from the median.
    fn rank_r_hat(&self, mut sorted: Vec<Tie>) -> f64 {
        let half = self.length / 2;
        if half < 2 {
            return f64::NAN;
        }
        let of_ranks = |sorted: &[Tie]| {
            let (mut means, mut square) = (vec![0.0; 2 * self.chains], 0.0);
            self.for_each_score(sorted, |tie, score| {
                let sum = f64::from(tie.count) * score;
                means[usize::from(self.halves[tie.draw as usize])] += sum;
                square += sum * score;
            });
            means.iter_mut().for_each(|sum| *sum /= half as f64);
            let within = square / half as f64 - means.iter().map(|mean| mean * mean).sum::<f64>();
            r_hat(&means, within / means.len() as f64, half)
        };
        let bulk = of_ranks(&sorted);
        let median = quantile(&sorted, 2 * self.chains * half, 0.5);
        let below = sorted.partition_point(|tie| tie.value < median);
        sorted[..below].reverse();
        sorted.iter_mut().for_each(|tie| tie.value = (tie.value - median).abs());
        // Two sorted runs, which the stable sort merges in linear time.
        sorted.sort_by_key(|tie| tie.value.to_bits());
        bulk.max(of_ranks(&sorted))
    }
}

/// An integer that sorts as `value` does.
fn order(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// The quantile of `total` draws, interpolated linearly between order statistics.
fn quantile(sorted: &[Tie], total: usize, probability: f64) -> f64 {
    let at_rank = |rank: usize| {
        if sorted.len() == total {
            return sorted[rank].value;
        }
        let mut passed = 0;
        let mut ties = sorted.iter().skip_while(|tie| {
            passed += tie.count as usize;
            passed <= rank
        });
        ties.next().map_or(f64::NAN, |tie| tie.value)
    };
    let place = probability * (total - 1) as f64;
    let (low, high) = (at_rank(place.floor() as usize), at_rank(place.ceil() as usize));
    low + place.fract() * (high - low)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random;
    use crate::testing::{assert_close, normals};

    #[test]
    fn leaving_out_zeros_changes_no_summary_of_all_draws() {
        for length in [4, 5, 200, 201] {
            let values: Vec<f64> = normals(1, 3 * length)
                .iter()
                .map(|&x| if x.abs() < 1.0 { 0.0 } else { x })
                .collect();
            let (draws, listed) = (0..).zip(&values).filter(|(_, x)| **x != 0.0).unzip();
            let summariser = Summariser::new(3, length);
            let sparse = summariser.estimate(&Series { draws, values: listed });
            let dense = summariser.dense(values);
            let shared = |e: Estimate| [e.mean, e.sd, e.lower, e.upper, e.rhat];
            shared(sparse).iter().zip(shared(dense)).for_each(|(&a, b)| assert_close(a, b, 1e-12));
        }
    }

    #[test]
    fn a_quantity_that_comes_and_goes_has_the_error_of_its_mean() {
        // An indicator that flips with probability f has the autocorrelation time (1 − f)/f, and
        // the variance ¼. Values of 1 + N(0, 1) add independent noise of variance ½.
        let (chains, length) = (64, 5000);
        for flip in [0.05, 0.5, 0.8] {
            let (mut rng, mut present) = (random::stream(1, 0), false);
            let stays_or_comes = |_: &u32| {
                present ^= rng.random_bool(flip);
                present
            };
            let draws: Vec<u32> = (0..(chains * length) as u32).filter(stays_or_comes).collect();
            let values = normals(2, draws.len()).iter().map(|noise| 1.0 + noise).collect();
            let estimate = Summariser::new(chains, length).estimate(&Series { draws, values });
            let by_inclusion = 0.25 * (1.0 - flip) / flip;
            let exact = (by_inclusion + 0.5) / (chains * length) as f64;
            // The relative error is √(4 · lags/batches): under 0.04 for 3 lags and 8000 batches.
            assert_close(estimate.mcse.powi(2) / exact, 1.0, 0.12);
            assert_close(estimate.share_incl, by_inclusion / (by_inclusion + 0.5), 0.12);
        }
    }

    #[test]
    fn r_hat_sees_chains_that_differ_in_location_or_in_scale() {
        let r_hat = |change: fn(f64) -> f64| {
            let mut values = normals(1, 4000);
            values[..1000].iter_mut().for_each(|x| *x = change(*x));
            Summariser::new(4, 1000).dense(values).rhat
        };
        assert!(r_hat(|x| x) < 1.01);
        assert!(r_hat(|x| x + 1.0) > 1.05);
        assert!(r_hat(|x| 3.0 * x) > 1.05);
    }
}
