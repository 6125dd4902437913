//! The map between a column's values and their normal scores.

use super::{Column, Heap};
use crate::math::{normal_cdf, normal_quantile};

/// Φ⁻¹((rank − ½)/n) of a column's observed values, with ties at their mean rank. Each row counts
/// by its weight. The ties of a [`Heap`] stand at the mean of the scores that they could have.
#[derive(Clone, Debug, PartialEq)]
pub struct NormalScores {
    sorted: Vec<f64>,
    /// The score of each of `sorted`.
    scores: Vec<f64>,
    /// For each of `sorted`, the share of the weight that lies below it, plus half of its share.
    shares: Vec<f64>,
    /// The mean and standard deviation of the scores, which ties keep from being 0 and 1.
    mean: f64,
    sd: f64,
    is_whole: bool,
    bins: Vec<Bin>,
    heaps: Vec<Heap>,
}

struct Scored {
    value: f64,
    score: f64,
    weight: f64,
}

fn weighted_sum(rows: &[Scored], of: impl Fn(&Scored) -> f64) -> f64 {
    rows.iter().map(|row| row.weight * of(row)).sum()
}

/// The piecewise linear function through the points (`from`, `to`), which is level beyond them.
fn interpolate(from: &[f64], to: &[f64], x: f64) -> f64 {
    match from.partition_point(|&known| known < x) {
        _ if x.is_nan() => x,
        0 => to[0],
        above if above == from.len() => to[above - 1],
        above => {
            let short = (from[above] - x) / (from[above] - from[above - 1]);
            to[above] - short * (to[above] - to[above - 1])
        }
    }
}

/// Observations whose scores are nearly equal.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bin {
    score: f64,
    /// The log of their number, less that of the density of a normal distribution of scores.
    log_excess: f64,
    mean: f64,
    variance: f64,
    /// The heap that they make up, if their scores are censored.
    heap: Option<Heap>,
}

impl Bin {
    /// Under a normal distribution of scores: the log likelihood of this bin, up to a term that is
    /// alike for all bins, and the mean of its scores.
    fn given(&self, mean: f64, sd: f64) -> (f64, f64) {
        match self.heap.map(|heap| heap.tail(mean, sd)) {
            Some(tail) => ((sd * tail.probability).max(f64::MIN_POSITIVE).ln(), tail.mean),
            None => (-0.5 * ((self.score - mean) / sd).powi(2), self.score),
        }
    }
}

/// The mean and standard deviation of a value, and how fast the mean moves with that of its score.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expectation {
    pub mean: f64,
    pub sd: f64,
    pub slope: f64,
}

impl NormalScores {
    /// `column` must have two values that differ.
    pub(crate) fn of(column: &Column, weights: Option<&[f64]>, censors: bool) -> Self {
        let heaps = if censors { Heap::both(column, weights) } else { Vec::new() };
        let heap_at = |value: f64| heaps.iter().copied().find(|heap| heap.value == value);
        let mut rows: Vec<(f64, f64)> = column.weighted(weights).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = rows.iter().map(|(_, weight)| weight).sum();
        let (mut below, mut shares, mut scored) = (0.0, Vec::new(), Vec::new());
        for ties in rows.chunk_by(|a, b| a.0 == b.0) {
            let tied: f64 = ties.iter().map(|(_, weight)| weight).sum();
            let score = match heap_at(ties[0].0) {
                Some(heap) => heap.standard_tail().mean,
                None => normal_quantile((below + 0.5 * tied) / total),
            };
            for &(value, weight) in ties {
                shares.push((below + 0.5 * weight) / total);
                scored.push(Scored { value, score, weight });
                below += weight;
            }
        }
        let mean = weighted_sum(&scored, |x| x.score) / total;
        let unseen = heaps.iter().map(|heap| heap.standard_tail());
        let squares = weighted_sum(&scored, |x| (x.score - mean).powi(2))
            + total * unseen.map(|tail| tail.probability * tail.variance).sum::<f64>();
        let sd = (squares / (total - total / rows.len() as f64)).sqrt();
        let bin = |members: &[Scored]| {
            let weight = weighted_sum(members, |_| 1.0);
            let [score, centre] = [|x: &Scored| x.score, |x: &Scored| x.value]
                .map(|of| weighted_sum(members, of) / weight);
            let variance = weighted_sum(members, |x| (x.value - centre).powi(2)) / weight;
            let heap = heap_at(members[0].value);
            let bin = Bin { score, log_excess: 0.0, mean: centre, variance, heap };
            Bin { log_excess: weight.ln() - bin.given(mean, sd).0, ..bin }
        };
        let alike = |a: &Scored, b: &Scored| (100.0 * a.score).floor() == (100.0 * b.score).floor();
        let (sorted, scores): (Vec<f64>, _) = scored.iter().map(|x| (x.value, x.score)).unzip();
        let is_whole = sorted.iter().all(|value| value.fract() == 0.0);
        let bins = scored.chunk_by(alike).map(bin).collect();
        Self { sorted, scores, shares, mean, sd, is_whole, bins, heaps }
    }

    /// The distribution of the value, when other variables give its score this `mean` and `sd`.
    ///
    /// Each observed value is reweighted by that normal density at its score, divided by the marginal
    /// one. So the result holds where ties keep the scores themselves far from normal.
    pub(crate) fn moments(&self, mean: f64, sd: f64) -> Expectation {
        let log_weight = |bin: &Bin| bin.log_excess + bin.given(mean, sd).0;
        let likeliest = self.bins.iter().max_by(|a, b| log_weight(a).total_cmp(&log_weight(b)));
        let (origin, mut sums) = (likeliest.unwrap_or(&self.bins[0]), [0.0; 5]);
        let largest = log_weight(origin);
        for bin in &self.bins {
            let (log_likelihood, score) = bin.given(mean, sd);
            let weight = (bin.log_excess + log_likelihood - largest).exp();
            let (score, value) = (score - origin.score, bin.mean - origin.mean);
            let terms = [1.0, value, value * value + bin.variance, score, score * value];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
        }
        let [_, value, square, score, product] = sums.map(|sum| sum / sums[0]);
        let slope = (product - score * value) / (sd * sd);
        Expectation {
            mean: origin.mean + value,
            sd: (square - value * value).max(0.0).sqrt(),
            slope,
        }
    }

    /// The heaps whose scores are censored.
    pub(crate) fn heaps(&self) -> &[Heap] {
        &self.heaps
    }

    /// The heap that a value belongs to. A value beyond the observed range counts as the nearest end.
    pub(crate) fn heap_of(&self, value: f64) -> Option<Heap> {
        let nearest = value.clamp(self.sorted[0], self.sorted[self.sorted.len() - 1]);
        self.heaps.iter().copied().find(|heap| heap.value == nearest)
    }

    /// The score of any value: interpolated between those observed, and level beyond them.
    pub fn score(&self, value: f64) -> f64 {
        interpolate(&self.sorted, &self.scores, value)
    }

    /// The value that stands where `score` does in a normal distribution of scores. So normal
    /// draws give the column's distribution, ties included, and whole numbers if it has those.
    pub fn value(&self, score: f64) -> f64 {
        let share = normal_cdf((score - self.mean) / self.sd);
        let value = interpolate(&self.shares, &self.sorted, share);
        if self.is_whole { value.round() } else { value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    fn scores(values: &[f64]) -> NormalScores {
        NormalScores::of(&Column::continuous("x", values.to_vec()), None, false)
    }

    #[test]
    fn ties_share_their_mean_rank_and_other_values_fall_between() {
        let map = scores(&[7.0, 1.0, f64::NAN, 1.0, 100.0]);
        let [low, middle, high] = [0.25, 0.625, 0.875].map(normal_quantile);
        let cases = [(1.0, low), (7.0, middle), (100.0, high), (-5.0, low), (1e9, high)];
        cases.into_iter().for_each(|(value, score)| assert_close(map.score(value), score, 1e-14));
        assert_close(map.score(4.0), 0.5 * (low + middle), 1e-14);
        assert!(map.score(f64::NAN).is_nan());
    }

    #[test]
    fn normal_scores_come_back_with_the_shares_of_a_count() {
        let counts: Vec<f64> = (0..1000).map(|row| f64::from((row - 600).max(0) / 100)).collect();
        let map = scores(&counts);
        let evenly = (0..1000).map(|k| normal_quantile((f64::from(k) + 0.5) / 1000.0));
        assert!(evenly.map(|z| map.value(map.mean + map.sd * z)).eq(counts));
    }
}
