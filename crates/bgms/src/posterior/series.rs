//! The summary of one quantity over all draws, in time that grows with its non-zero draws.

use serde::Serialize;

use super::convergence::{effective_size, r_hat, sample_variance};
use crate::math::normal_quantile;

/// The draws of one quantity, numbered through all chains. Those that are not listed are zero.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// The numbers of the listed draws, in increasing order.
    pub draws: Vec<u32>,
    /// Their values.
    pub values: Vec<f64>,
}

impl Series {
    /// A series that lists every draw.
    pub fn dense(values: Vec<f64>) -> Self {
        Self { draws: (0..values.len() as u32).collect(), values }
    }
}

/// The posterior of one quantity, zeros included.
#[derive(Clone, Copy, Debug, Serialize)]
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
    /// The share of mcse² that comes from the inclusion probability.
    pub share_incl: f64,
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

    /// Summarises a series. `inclusion_mcse` is the Monte Carlo error of the probability that a
    /// draw is listed; an undefined one counts as zero.
    pub fn estimate(&self, series: &Series, inclusion_mcse: f64) -> Estimate {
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
            // The mean is the product of two estimates: the inclusion probability and the mean if included.
            let by_inclusion = (sum / listed * inclusion_mcse).powi(2).max(0.0);
            let by_value = match values.len() {
                ..=10 => f64::NAN,
                _ => (listed / total).powi(2) * sample_variance(values) / effective_size(values, 1),
            };
            mcse = (by_inclusion + by_value).sqrt();
            (ess, ess_tail, share_incl) =
                (variance / (mcse * mcse), f64::NAN, by_inclusion / (mcse * mcse));
        }
        let (sd, rhat, mean_included) = (variance.sqrt(), self.rank_r_hat(sorted), sum / listed);
        Estimate { mean, sd, lower, upper, mcse, ess, ess_tail, rhat, mean_included, share_incl }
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
        ties.sort_unstable_by_key(|tie| order(tie.value));
        ties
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
    use super::*;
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
            let sparse = summariser.estimate(&Series { draws, values: listed }, 0.0);
            let dense = summariser.estimate(&Series::dense(values), 0.0);
            let shared = |e: Estimate| [e.mean, e.sd, e.lower, e.upper, e.rhat];
            shared(sparse).iter().zip(shared(dense)).for_each(|(&a, b)| assert_close(a, b, 1e-12));
        }
    }

    #[test]
    fn r_hat_sees_chains_that_differ_in_location_or_in_scale() {
        let r_hat = |change: fn(f64) -> f64| {
            let mut values = normals(1, 4000);
            values[..1000].iter_mut().for_each(|x| *x = change(*x));
            Summariser::new(4, 1000).estimate(&Series::dense(values), 0.0).rhat
        };
        assert!(r_hat(|x| x) < 1.01);
        assert!(r_hat(|x| x + 1.0) > 1.05);
        assert!(r_hat(|x| 3.0 * x) > 1.05);
    }
}
