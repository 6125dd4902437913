//! The values of a covariate at which a curve can bend, and the shapes that it can take there.
//!
//! A *shape* is a height for each knot. It stands for the function that is straight between the
//! knots, and goes on straight beyond the outer ones.

use std::collections::BTreeSet;
use std::f64::consts::PI;

use crate::data::Design;
use crate::data::exposure::are_too_few;
use crate::kernel::dot;
use crate::math::normal_quantile;

/// The most knots that are spread evenly over the rows.
const MOST_KNOTS: usize = 150;

/// One row's value of a covariate, with the stratum and the person that the row belongs to.
#[derive(Clone, Copy)]
pub(super) struct Observation<'a> {
    pub value: f64,
    pub stratum: usize,
    /// Its cluster, which may be a person, or else its row.
    pub person: usize,
    /// Whether it has each of the variables that have missing cells.
    pub answered: &'a [bool],
}

/// The knots of a curve. Each is a value that several people share, or the mean of several people's values.
pub(super) struct Knots {
    /// In rising order.
    pub places: Vec<f64>,
    /// For each knot, the share of the rows below it.
    shares: Vec<f64>,
    /// For each knot, whether it is a shared value.
    is_shared: Vec<bool>,
    /// Whether most rows lie on a knot, as those of codes do.
    pub may_be_codes: bool,
    is_whole: bool,
    /// Whether the values are few enough for each to be a knot, if enough people have it.
    pub are_few: bool,
}

impl Knots {
    /// `None` if there are too few for a curve.
    ///
    /// There are about 2√n. A step between two of them then leaves a correlation of the order of
    /// 1/√n, like the noise. They are closer in the tails, where the values are farther apart.
    pub fn new(mut rows: Vec<Observation>) -> Option<Self> {
        rows.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let (count, ties) = (rows.len(), || rows.chunk_by(|a, b| a.value == b.value));
        let wanted = (2 * count.isqrt()).clamp(1, MOST_KNOTS);
        let are_few = ties().count() <= Design::MAX_TERMS;
        let widest = if are_few { 0 } else { count / wanted };
        let suffices = |bin: &std::ops::Range<usize>| {
            let from_end = bin.start.min(count - bin.end);
            bin.len() >= widest.min(from_end / 2) && has_enough_people(&rows[bin.clone()])
        };
        let (mut bins, mut start, mut end) = (Vec::new(), 0, 0);
        for tied in ties() {
            end += tied.len();
            if let Some(bin) = [end - tied.len()..end, start..end].into_iter().find(suffices) {
                bins.push(&rows[bin]);
                start = end;
            }
        }
        // The slope of an outer piece rests most on the farthest row, so it gets another bin.
        let is_shared = |bin: &[Observation]| bin[0].value == bin[bin.len() - 1].value;
        let last = bins.len().checked_sub(1)?;
        let is_kept = |(k, bin): &(usize, &[Observation])| is_shared(bin) || (1..last).contains(k);
        let bins: Vec<_> = bins.into_iter().enumerate().filter(is_kept).map(|bin| bin.1).collect();

        let mean = |bin: &&[Observation]| {
            let above = bin.iter().map(|row| row.value - bin[0].value);
            bin[0].value + above.sum::<f64>() / bin.len() as f64
        };
        let places: Vec<f64> = bins.iter().map(mean).collect();
        let share = |place: &f64| {
            let below = rows.partition_point(|row| row.value < *place);
            (below + rows.partition_point(|row| row.value <= *place)) as f64 / (2 * count) as f64
        };
        let on_knots: usize = bins.iter().filter(|bin| is_shared(bin)).map(|bin| bin.len()).sum();
        (places.len() >= 3).then(|| Self {
            shares: places.iter().map(share).collect(),
            is_shared: bins.iter().map(|bin| is_shared(bin)).collect(),
            may_be_codes: 2 * on_knots > count,
            is_whole: rows.iter().all(|row| row.value.fract() == 0.0),
            are_few,
            places,
        })
    }

    /// Whether a `value` could be a code, and yet cannot get an effect to itself.
    pub fn lack_code(&self, value: f64) -> bool {
        let knot = self.places.binary_search_by(|place| place.total_cmp(&value));
        self.is_whole && !(self.may_be_codes && knot.is_ok_and(|knot| self.is_shared[knot]))
    }

    /// The shape of the covariate itself, from 0 to 1.
    pub fn line(&self) -> Vec<f64> {
        let (low, high) = (self.places[0], self.places[self.places.len() - 1]);
        self.places.iter().map(|place| (place - low) / (high - low)).collect()
    }

    /// The shapes that a curve is built from, in families: low powers of the value and of its normal
    /// score, waves in its rank, a kink at each knot, and a step after each.
    pub fn families(&self) -> [Vec<Vec<f64>>; 4] {
        const WAVES: usize = 24;
        let (line, count) = (self.line(), self.places.len());
        let shape = |height: &dyn Fn(usize) -> f64| (0..count).map(height).collect::<Vec<f64>>();
        let scores = shape(&|k| normal_quantile(self.shares[k]));
        let powers = [(&line, 2), (&line, 3), (&scores, 1), (&scores, 2)];
        let wave = |turns: usize| shape(&|k| (PI * turns as f64 * self.shares[k]).cos());
        [
            powers.map(|(base, power)| shape(&|k| base[k].powi(power))).into(),
            (1..=WAVES.min(count / 2)).map(wave).collect(),
            (1..count - 1).map(|at| shape(&|k| (line[k] - line[at]).max(0.0))).collect(),
            (1..count).map(|at| shape(&|k| f64::from(k >= at))).collect(),
        ]
    }

    /// For each knot, the shape that is 1 there and 0 at the others. Together they span all shapes.
    pub fn peaks(&self) -> Vec<Vec<f64>> {
        let knots = 0..self.places.len();
        knots.clone().map(|at| knots.clone().map(|k| f64::from(k == at)).collect()).collect()
    }

    /// Up to `most` of the knots that some of these `values` lie near, evenly from the first to the
    /// last. Those that are means become round numbers.
    pub fn landmarks(&self, most: usize, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut nearest = vec![0; self.places.len()];
        for (first, along) in values.map(|value| locate(&self.places, value)) {
            nearest[first + usize::from(along > 0.5)] += 1;
        }
        let near: Vec<usize> =
            (0..nearest.len()).filter(|&k| 2 * nearest[k] >= Design::MIN_PEOPLE).collect();
        let count = most.min(near.len());
        let evenly = |k: usize| near[(k * (near.len() - 1) + (count - 1) / 2) / (count - 1).max(1)];
        let mut landmarks: Vec<f64> = (0..count).map(|k| self.rounded(evenly(k))).collect();
        landmarks.sort_by(f64::total_cmp);
        landmarks.dedup();
        landmarks
    }

    /// A knot with no more digits than tell it from its neighbour.
    fn rounded(&self, knot: usize) -> f64 {
        let (place, neighbour) =
            (self.places[knot], self.places[if knot == 0 { 1 } else { knot - 1 }]);
        let decimals = -(place - neighbour).abs().log10().floor();
        // Powers of ten are exact and their reciprocals are not. Adding 0 turns −0 into 0.
        match if self.is_whole { decimals.min(0.0) } else { decimals } {
            _ if self.is_shared[knot] => place,
            decimals @ 0.0.. => (place * 10f64.powf(decimals)).round() / 10f64.powf(decimals) + 0.0,
            decimals => (place / 10f64.powf(-decimals)).round() * 10f64.powf(-decimals) + 0.0,
        }
    }
}

/// Whether every stratum that has anyone among these rows has enough people to hide each of them, also
/// among those who answered any one variable.
fn has_enough_people(rows: &[Observation]) -> bool {
    let strata: BTreeSet<usize> = rows.iter().map(|row| row.stratum).collect();
    strata.into_iter().all(|stratum| {
        let members = || rows.iter().filter(|row| row.stratum == stratum);
        let answering = |k: usize| members().filter(move |row| row.answered[k]);
        !are_too_few(members().map(|row| row.person))
            && (0..rows[0].answered.len()).all(|k| !are_too_few(answering(k).map(|row| row.person)))
    })
}

/// The knot that begins a value's piece, and how far along the piece it lies, from 0 to 1 unless it
/// is beyond the outer knots.
pub(super) type Position = (usize, f64);

pub(super) fn locate(knots: &[f64], value: f64) -> Position {
    let first = knots.partition_point(|&knot| knot <= value).clamp(1, knots.len() - 1) - 1;
    (first, (value - knots[first]) / (knots[first + 1] - knots[first]))
}

pub(super) fn height(shape: &[f64], (first, along): Position) -> f64 {
    shape[first] + along * (shape[first + 1] - shape[first])
}

/// Some rows, by their positions among the knots. Sums over them then take a step for each knot.
pub(super) struct Grid {
    positions: Vec<Position>,
    /// For each piece, the sums of (1 − t)², (1 − t) t and t² over its rows, which are t along it.
    moments: Vec<[f64; 3]>,
}

impl Grid {
    pub fn new(knots: &[f64], values: impl Iterator<Item = f64>) -> Self {
        let positions: Vec<Position> = values.map(|value| locate(knots, value)).collect();
        let mut moments = vec![[0.0; 3]; knots.len() - 1];
        for &(first, t) in &positions {
            let terms = [(1.0 - t) * (1.0 - t), (1.0 - t) * t, t * t];
            moments[first].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        Self { positions, moments }
    }

    /// The height of a shape in each row.
    pub fn at_rows(&self, shape: &[f64]) -> Vec<f64> {
        self.positions.iter().map(|&position| height(shape, position)).collect()
    }

    /// The sum over the rows of the product of two shapes.
    pub fn inner_product(&self, a: &[f64], b: &[f64]) -> f64 {
        let piece = |(k, moments): (usize, &[f64; 3])| {
            dot(moments, &[a[k] * b[k], a[k] * b[k + 1] + a[k + 1] * b[k], a[k + 1] * b[k + 1]])
        };
        self.moments.iter().enumerate().map(piece).sum()
    }

    /// The vector whose dot product with any shape is that of `column` with the shape's rows.
    pub fn gather(&self, column: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.moments.len() + 1];
        for (&(first, along), value) in self.positions.iter().zip(column) {
            sums[first] += (1.0 - along) * value;
            sums[first + 1] += along * value;
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, normals};

    fn knots(values: &[f64]) -> Knots {
        let row = |(person, &value)| Observation { value, stratum: 0, person, answered: &[] };
        Knots::new(values.iter().enumerate().map(row).collect()).unwrap()
    }

    #[test]
    fn a_knot_is_a_value_only_if_five_people_have_it() {
        let mut codes: Vec<f64> = (0..100).map(|row| f64::from(row % 4)).collect();
        codes.extend([1.5, 1.5, 7.0, 7.0, 7.0, 7.0]);
        assert_eq!(knots(&codes).places, [0.0, 1.0, 2.0, 3.0]);
        let values = normals(1, 400);
        assert!(knots(&values).places.iter().all(|place| !values.contains(place)));
    }

    #[test]
    fn sums_over_knots_equal_those_over_rows() {
        let (values, column) = (normals(1, 300), normals(2, 300));
        let knots = knots(&values);
        let grid = Grid::new(&knots.places, values.into_iter());
        let [a, b] = [3, 4].map(|seed| normals(seed, knots.places.len()));
        assert_close(grid.inner_product(&a, &b), dot(&grid.at_rows(&a), &grid.at_rows(&b)), 1e-10);
        assert_close(dot(&grid.gather(&column), &a), dot(&column, &grid.at_rows(&a)), 1e-10);
    }
}
