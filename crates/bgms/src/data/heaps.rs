//! Heaps of ties at the floor or the ceiling of a continuous column.
//!
//! All that is known of such a cell is that its normal score lies beyond a cut. At their mean rank
//! the ties would weaken the column's edges, and the more so the larger the heap. Two groups from
//! one network would then differ because one of them sits on the floor. So the cells are *censored*:
//! the models redraw each in every iteration, like a missing one, on its side of the cut.

use super::Column;
use crate::math::{normal_cdf, normal_hazard, normal_quantile};
use crate::random::{self, Stream};

/// A smaller heap weakens a correlation by under 1%, which is not worth redrawing it for.
const LEAST_SHARE: f64 = 0.05;

/// The ties at one end of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Heap {
    /// The value that they share.
    pub value: f64,
    /// Where their normal scores begin.
    cut: f64,
    /// −1 at a floor, and 1 at a ceiling.
    side: f64,
}

/// The part of a normal distribution that lies beyond a heap's cut.
pub(crate) struct Tail {
    pub probability: f64,
    pub mean: f64,
    pub variance: f64,
}

impl Heap {
    /// The ties at each end of a column. There are none unless two distinct values would be left,
    /// since only those give the scores a scale.
    pub fn both(column: &Column, weights: Option<&[f64]>) -> Vec<Self> {
        let cells = column.weighted(weights);
        let total: f64 = cells.clone().map(|(_, weight)| weight).sum();
        let heap = |side: f64| {
            let value = side * column.observed().map(|x| side * x).reduce(f64::max)?;
            let ties = cells.clone().filter(|&(x, _)| x == value).map(|(_, weight)| weight);
            let share = ties.clone().sum::<f64>() / total;
            (ties.count() >= 2).then(|| Self { value, cut: -side * normal_quantile(share), side })
        };
        let heaps: Vec<Self> = [-1.0, 1.0].into_iter().filter_map(heap).collect();
        let mut rest = column.observed().filter(|&x| heaps.iter().all(|heap| heap.value != x));
        let has_scale = rest.next().is_some_and(|first| rest.any(|x| x != first));
        if has_scale { heaps } else { Vec::new() }
    }

    /// Whether a column has a heap that is worth censoring.
    pub fn matters_in(column: &Column, weights: Option<&[f64]>) -> bool {
        Self::both(column, weights)
            .iter()
            .any(|heap| heap.standard_tail().probability >= LEAST_SHARE)
    }

    /// The part of N(`mean`, `sd`²) that would be observed in this heap.
    pub fn tail(self, mean: f64, sd: f64) -> Tail {
        let distance = self.side * (self.cut - mean) / sd;
        let hazard = normal_hazard(distance);
        Tail {
            probability: normal_cdf(-distance),
            mean: mean + self.side * sd * hazard,
            variance: sd * sd * (1.0 - hazard * (hazard - distance)).max(0.0),
        }
    }

    /// The scores of this heap's cells when nothing else is known of their rows.
    pub fn standard_tail(self) -> Tail {
        self.tail(0.0, 1.0)
    }

    /// Where the score of each of its cells lies.
    ///
    /// The far end is more than a sample of normal scores reaches. Without one, nothing would hold
    /// the flat effect of a covariate's level at which everybody is on the floor.
    pub fn range(self) -> ScoreRange {
        ScoreRange { cut: self.cut, far: self.side * (self.side * self.cut + 1.0).max(4.5) }
    }
}

/// The scores that a censored cell can have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ScoreRange {
    cut: f64,
    far: f64,
}

impl ScoreRange {
    /// This range in other units, given the increasing map to those.
    pub fn mapped(self, map: impl Fn(f64) -> f64) -> Self {
        Self { cut: map(self.cut), far: map(self.far) }
    }

    /// The ends of the half line beyond the cut.
    pub fn half_line(self) -> [f64; 2] {
        if self.far > self.cut { [self.cut, f64::INFINITY] } else { [f64::NEG_INFINITY, self.cut] }
    }

    /// The variance of a standard normal score that lies beyond the cut.
    pub fn variance(self) -> f64 {
        let side = (self.far - self.cut).signum();
        Heap { value: f64::NAN, cut: self.cut, side }.standard_tail().variance
    }

    /// A step from a cell's `current` score that keeps N(`mean`, `sd`²) within this range. It is a
    /// fresh draw beyond the cut, which is refused if it passes the far end.
    #[inline]
    pub fn redraw(self, current: f64, mean: f64, sd: f64, rng: &mut Stream) -> f64 {
        let step = sd.copysign(self.far - self.cut);
        let drawn = mean + step * random::normal_above((self.cut - mean) / step, rng);
        if (self.far - drawn) / step >= 0.0 { drawn } else { current }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, assert_mean};

    fn heaps(values: &[f64], weights: Option<&[f64]>) -> Vec<Heap> {
        Heap::both(&Column::continuous("x", values.to_vec()), weights)
    }

    #[test]
    fn each_end_with_ties_is_a_heap_of_their_weight_if_a_scale_is_left() {
        let weights = [1.0, 3.0, 9.0, 1.0, 1.0, 1.5, 0.5];
        let found = heaps(&[0.0, 0.0, f64::NAN, 2.0, 3.0, 9.0, 9.0], Some(&weights));
        assert_eq!(found.iter().map(|heap| heap.value).collect::<Vec<_>>(), [0.0, 9.0]);
        assert_close(found[0].standard_tail().probability, 0.5, 1e-12);
        assert_close(found[1].standard_tail().probability, 0.25, 1e-12);
        assert!(heaps(&[1.0, 2.0, 2.0, 3.0], None).is_empty());
        assert!(heaps(&[0.0, 0.0, 1.0, 1.0, 2.0, 2.0], None).is_empty());
    }

    #[test]
    fn draws_have_the_moments_of_the_tail_on_either_side_however_far_it_is() {
        let mut rng = random::stream(1, 0);
        for (side, mean) in [(-1.0, -0.4), (-1.0, 0.6), (1.0, 0.1), (1.0, -3.0)] {
            let heap = Heap { value: 0.0, cut: 0.3, side };
            let (tail, range) = (heap.tail(mean, 0.5), heap.range());
            let draws: Vec<f64> =
                (0..20_000).map(|_| range.redraw(0.3, mean, 0.5, &mut rng)).collect();
            assert!(draws.iter().all(|x| side * (x - 0.3) >= 0.0));
            assert_mean(draws.iter().copied(), tail.mean);
            assert_mean(draws.iter().map(|x| (x - tail.mean).powi(2)), tail.variance);
        }
    }
}
