//! The partial correlation of each pair that has a discrete variable.
//!
//! Given all other variables, a pair has a different distribution in each row. Its partial
//! correlation is the mean over the rows of its conditional covariance, divided by the square roots
//! of the means of its two conditional variances. That is the correlation of the residuals from the
//! best predictions of the two.
//!
//! The covariance is kept per unit of the pair's coupling k = 2ω. So it gives a factor that turns
//! any draw of ω into a correlation, and that can be pooled over distributions with different ω.

use rayon::prelude::*;

use super::{CHUNK, Joint, NodePotential};
use crate::error::Result;
use crate::kernel::{Categories, LANES, Matrix, Padded, with_best_instructions};
use crate::progress::Progress;

/// A weaker coupling is replaced by this one. The factor is flat near zero, but 0/0 at zero.
const WEAKEST_COUPLING: f64 = 1e-3;

/// Weighted sums over rows of conditional variances and covariances. The rows may follow several
/// distributions.
#[derive(Clone, Debug)]
pub(crate) struct PartialMoments {
    weight: f64,
    /// By variable; `None` for a continuous one.
    variables: Vec<Option<VariableSums>>,
}

#[derive(Clone, Debug)]
struct VariableSums {
    /// The sum of the variable's variance given all other variables.
    variance: f64,
    /// The sums with each other variable. Those of two discrete variables are kept by the earlier
    /// one.
    pairs: Vec<PairSums>,
}

/// The sums of one pair. A continuous variable is measured in units of its standard deviation given
/// all other variables.
#[derive(Clone, Copy, Debug, Default)]
struct PairSums {
    covariance_per_coupling: f64,
    variances: [f64; 2],
}

impl PartialMoments {
    /// Empty sums for variables of these kinds.
    pub fn new(is_discrete: impl ExactSizeIterator<Item = bool>) -> Self {
        let zeros =
            VariableSums { variance: 0.0, pairs: vec![PairSums::default(); is_discrete.len()] };
        let variables = is_discrete.map(|is_discrete| is_discrete.then(|| zeros.clone()));
        Self { weight: 0.0, variables: variables.collect() }
    }

    /// Adds rows that follow `joint`, given their `scores` (variable or term × row), on the current rayon pool.
    pub fn add(
        &mut self,
        joint: &Joint,
        scores: &Matrix,
        weight: impl Fn(usize) -> f64,
        progress: &Progress,
    ) -> Result<()> {
        self.add_given(joint, (scores, None), weight, progress)
    }

    /// As [`add`](Self::add). Anything that is `given` (variable × row) takes the place of what
    /// [`Joint::condition`] writes, for rows whose conditionals are not quite those of `joint`.
    pub fn add_given(
        &mut self,
        joint: &Joint,
        (scores, given): (&Matrix, Option<&Matrix>),
        weight: impl Fn(usize) -> f64,
        progress: &Progress,
    ) -> Result<()> {
        const STEP: usize = 4 * CHUNK;
        for first in (0..scores.columns()).step_by(STEP) {
            let mut rows = ConditionedRows::new(joint, scores.columns_from(first, STEP), |row| {
                weight(first + row)
            });
            if let Some(given) = given {
                rows.given = given.columns_from(first, STEP);
            }
            self.weight += rows.weights.iter().sum::<f64>();
            self.variables.par_iter_mut().enumerate().try_for_each(|(i, sums)| {
                sums.iter_mut().for_each(|sums| rows.add_to(sums, i));
                progress.check()
            })?;
        }
        Ok(())
    }

    /// The root of the mean of a discrete variable's variance given all others.
    pub fn conditional_sd(&self, i: usize) -> Option<f64> {
        self.variables[i].as_ref().map(|sums| (sums.variance / self.weight).sqrt())
    }

    /// The partial correlation of the variables i < j for each unit of their coupling, with any
    /// continuous one in its conditional standard deviations. So it is 1 for two continuous ones.
    pub fn factor(&self, i: usize, j: usize) -> f64 {
        let sums = match (&self.variables[i], &self.variables[j]) {
            (Some(first), _) => first.pairs[j],
            (None, Some(second)) => second.pairs[i],
            (None, None) => return 1.0,
        };
        let spread = (sums.variances[0] * sums.variances[1]).sqrt();
        if spread > 0.0 { sums.covariance_per_coupling / spread } else { 0.0 }
    }
}

/// Some rows, with the conditional of each variable in each.
struct ConditionedRows<'a> {
    joint: &'a Joint,
    /// Variable × row: the scores, and what [`Joint::condition`] writes.
    scores: Matrix,
    given: Matrix,
    /// Zero in the padding.
    weights: Padded,
}

impl<'a> ConditionedRows<'a> {
    fn new(joint: &'a Joint, scores: Matrix, weight: impl Fn(usize) -> f64) -> Self {
        let (order, count) = (joint.variables.len(), scores.columns());
        let (mut given, mut weights) = (Matrix::zeros(order, count), Padded::zeros(count));
        (0..order).for_each(|i| joint.condition(i, &scores, given.row_mut(i)));
        (0..count).for_each(|row| weights[row] = weight(row));
        Self { joint, scores, given, weights }
    }

    fn add_to(&self, sums: &mut VariableSums, i: usize) {
        let (joint, mut work) = (self.joint, [Vec::new(), Vec::new()]);
        let NodePotential::Discrete(mains) = &joint.potentials[i] else { return };
        sums.variance += self.variance(mains, self.given.row(i), &mut work[0]);
        let mut couplings = vec![0.0; self.scores.rows()];
        joint.neighbours[i].iter().for_each(|&(j, coupling)| couplings[j] = coupling);
        for (j, pair) in sums.pairs.iter_mut().enumerate() {
            let found = match &joint.potentials[j] {
                NodePotential::Discrete(_) if j <= i || joint.variables[j].is_unordered() => {
                    continue;
                }
                NodePotential::Discrete(other) => {
                    self.discrete_pair([(i, mains), (j, other)], couplings[j], &mut work)
                }
                &NodePotential::Continuous { precision, .. } => {
                    self.mixed_pair((i, mains), (j, precision), couplings[j], &mut work[0])
                }
            };
            pair.covariance_per_coupling += found.covariance_per_coupling;
            (0..2).for_each(|end| pair.variances[end] += found.variances[end]);
        }
    }

    /// The weighted sum of the variances of a discrete variable at these `slopes`.
    fn variance(&self, mains: &Categories, slopes: &[f64], probabilities: &mut Vec<f64>) -> f64 {
        let (categories, stride) = (mains.logs().len(), slopes.len());
        probabilities.resize(categories * stride, 0.0);
        mains.probabilities(slopes, probabilities);
        let in_row = |(row, weight): (usize, &f64)| {
            let terms =
                (0..categories).map(|code| (code as f64, probabilities[code * stride + row]));
            let mean: f64 = terms.clone().map(|(code, probability)| probability * code).sum();
            weight
                * terms.map(|(code, probability)| probability * (code - mean).powi(2)).sum::<f64>()
        };
        self.weights.iter().enumerate().map(in_row).sum()
    }

    /// The sums of a discrete x and a continuous y. Given x and the rest, y is normal with mean m +
    /// kx/θ and variance 1/θ. Integrating y out adds kmx + k²x²/2θ to the log odds of x, whose
    /// variance is then V. So y has the variance (1 + k²V/θ)/θ, and their covariance is kV/θ.
    fn mixed_pair(
        &self,
        (i, mains): (usize, &Categories),
        (j, precision): (usize, f64),
        coupling: f64,
        work: &mut Vec<f64>,
    ) -> PairSums {
        let feedback = coupling * coupling / precision;
        let square = |code: usize| self.joint.variables[i].score(code as f64).powi(2);
        let logs = mains.logs().iter().enumerate().map(|(c, log)| log + 0.5 * feedback * square(c));
        let (x, y) = (self.scores.row(i), self.scores.row(j));
        let slope = |row: usize| {
            self.given.row(i)[row] + coupling * (self.given.row(j)[row] - y[row])
                - feedback * x[row]
        };
        let slopes: Vec<f64> = (0..x.len()).map(slope).collect();
        let variance = self.variance(&Categories::new(logs.collect()), &slopes, work);
        let of_partner = self.weights.iter().sum::<f64>() + feedback * variance;
        PairSums { covariance_per_coupling: variance, variances: [variance, of_partner] }
    }

    /// With the codes a and b counted from the middles of their scales, the pair's table is
    /// A(a) B(b) exp(kab), where A and B are the conditionals with the partner at its middle.
    fn discrete_pair(
        &self,
        ends: [(usize, &Categories); 2],
        coupling: f64,
        probabilities: &mut [Vec<f64>; 2],
    ) -> PairSums {
        let codes = ends.map(|(_, mains)| {
            let top = (mains.logs().len() - 1) as f64;
            Vec::from_iter((0..mains.logs().len()).map(|code| code as f64 - 0.5 * top))
        });
        for (end, (variable, mains)) in ends.into_iter().enumerate() {
            let partner = ends[1 - end].0;
            let middle = self.joint.variables[partner].score(-codes[1 - end][0]);
            let given = self.given.row(variable).iter().zip(self.scores.row(partner));
            let slopes: Vec<f64> =
                given.map(|(slope, z)| slope - coupling * (z - middle)).collect();
            probabilities[end].resize(codes[end].len() * slopes.len(), 0.0);
            mains.probabilities(&slopes, &mut probabilities[end]);
        }
        let coupling = coupling.abs().max(WEAKEST_COUPLING).copysign(coupling);
        let tilt = |a: f64, b: f64| (coupling * a * b).clamp(-300.0, 300.0).exp();
        let tilts: Vec<f64> =
            codes[0].iter().flat_map(|&a| codes[1].iter().map(move |&b| tilt(a, b))).collect();
        let [covariance, first, second] = with_best_instructions(
            #[inline(always)]
            || table_moments(probabilities, &codes, &tilts, &self.weights),
        );
        PairSums { covariance_per_coupling: covariance / coupling, variances: [first, second] }
    }
}

/// The weighted sums of the covariance and of the two variances of each row's table, which is
/// proportional to the product of the `probabilities` (category × row) of its two codes and their `tilts`.
#[inline(always)]
fn table_moments(
    probabilities: &[Vec<f64>; 2],
    codes: &[Vec<f64>; 2],
    tilts: &[f64],
    weights: &[f64],
) -> [f64; 3] {
    let [first, second] =
        probabilities.each_ref().map(|probabilities| probabilities.as_chunks::<LANES>().0);
    let (weights, mut sums) = (weights.as_chunks::<LANES>().0, [[0.0; LANES]; 3]);
    for (block, weight) in weights.iter().enumerate() {
        // The table's sums of 1, a, a², b, b² and ab.
        let mut table = [[0.0; LANES]; 6];
        for (row, (a, tilts)) in codes[0].iter().zip(tilts.chunks(codes[1].len())).enumerate() {
            let mut powers = [[0.0; LANES]; 3];
            for (column, (b, tilt)) in codes[1].iter().zip(tilts).enumerate() {
                let probability = &second[column * weights.len() + block];
                for (power, factor) in powers.iter_mut().zip([*tilt, tilt * b, tilt * b * b]) {
                    (0..LANES).for_each(|lane| power[lane] += factor * probability[lane]);
                }
            }
            let probability = &first[row * weights.len() + block];
            let terms = [(0, 1.0), (0, *a), (0, a * a), (1, 1.0), (2, 1.0), (1, *a)];
            for (sum, (power, factor)) in table.iter_mut().zip(terms) {
                (0..LANES)
                    .for_each(|lane| sum[lane] += factor * probability[lane] * powers[power][lane]);
            }
        }
        for lane in 0..LANES {
            let scale = table[0][lane].max(f64::MIN_POSITIVE).recip();
            let [_, a, aa, b, bb, ab] = std::array::from_fn(|k| table[k][lane] * scale);
            for (sum, moment) in sums.iter_mut().zip([ab - a * b, aa - a * a, bb - b * b]) {
                sum[lane] += weight[lane] * moment;
            }
        }
    }
    sums.map(|lanes| lanes.iter().sum())
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;
    use crate::data::{Column, Scale, Table};
    use crate::testing::assert_close;

    /// Sums over a whole distribution, whose `states` have these probabilities.
    fn moments(joint: &Joint, states: &Array2<f64>, probabilities: &[f64]) -> PartialMoments {
        let is_discrete = joint.variables.iter().map(|variable| variable.categories().is_some());
        let mut moments = PartialMoments::new(is_discrete);
        moments
            .add(
                joint,
                &joint.scores(states.view()),
                |row| probabilities[row],
                &Progress::default(),
            )
            .unwrap();
        moments
    }

    /// The correlation of the first two columns, about their means at each value of the third.
    fn residual_correlation(states: &Array2<f64>, probabilities: &[f64]) -> f64 {
        let rows = || states.rows().into_iter().zip(probabilities);
        let mean = |column: usize, rest: f64| {
            let alike = rows().filter(|(row, _)| row[2] == rest);
            alike.clone().map(|(row, probability)| probability * row[column]).sum::<f64>()
                / alike.map(|(_, probability)| probability).sum::<f64>()
        };
        let means: Vec<[f64; 2]> =
            (0..3).map(|rest| [0, 1].map(|k| mean(k, rest as f64))).collect();
        let product = |a: usize, b: usize| -> f64 {
            let residual = |row: &[f64], k: usize| row[k] - means[row[2] as usize][k];
            let term = |row: &[f64]| residual(row, a) * residual(row, b);
            rows().map(|(row, probability)| probability * term(row.as_slice().unwrap())).sum()
        };
        product(0, 1) / (product(0, 0) * product(1, 1)).sqrt()
    }

    fn joint(second: Column, main: [Vec<f64>; 3], pairwise: &Array2<f64>) -> Joint {
        let first = Column::coded("a", Scale::blume_capel(4, 1), Vec::new());
        let third = Column::coded("c", Scale::ordinal(3), Vec::new());
        let table = Table::new(vec![first, second, third]).unwrap();
        Joint::from_matrices(&table, &main, pairwise.view()).unwrap()
    }

    #[test]
    fn a_discrete_pair_has_the_correlation_of_its_residuals_however_strong_it_is() {
        for weight in [-0.4, 0.05, 0.6, 4.0] {
            let pairwise = array![[0.0, weight, 0.3], [weight, 0.0, -0.2], [0.3, -0.2, 0.0]];
            let main = [vec![-weight, -0.5], vec![-1.0], vec![0.2, -0.4]];
            let joint = joint(Column::coded("b", Scale::ordinal(2), Vec::new()), main, &pairwise);
            let states =
                Array2::from_shape_fn((24, 3), |(k, j)| [k % 4, k / 4 % 2, k / 8][j] as f64);
            let log_mass = |a: f64, b: f64, c: f64| {
                -weight * a - 0.5 * a * a - b
                    + [0.0, 0.2, -0.4][c as usize]
                    + 2.0 * (weight * a * b + 0.3 * a * c - 0.2 * b * c)
            };
            let rows = states.rows().into_iter();
            let probabilities: Vec<f64> =
                rows.map(|x| log_mass(x[0] - 1.0, x[1], x[2]).exp()).collect();
            let found = 2.0 * weight * moments(&joint, &states, &probabilities).factor(0, 1);
            assert_close(found, residual_correlation(&states, &probabilities), 1e-10);
        }
    }

    #[test]
    fn a_mixed_pair_has_the_correlation_of_its_residuals_however_strong_it_is() {
        for weight in [-0.3, 0.1, 3.0] {
            let (precision, curvature) = (2.0, -0.5 - weight * weight);
            let pairwise = array![[0.0, weight, 0.3], [weight, precision, -0.2], [0.3, -0.2, 0.0]];
            let main = [vec![0.1, curvature], vec![0.5], vec![0.2, -0.4]];
            let joint = joint(Column::continuous("y", Vec::new()), main, &pairwise);
            // The trapezoid rule on a grid of y is exact to rounding for normal densities.
            let state = |(k, j): (usize, usize)| {
                [(k % 4) as f64, (k / 12) as f64 * 0.1 - 15.0, (k / 4 % 3) as f64][j]
            };
            let states = Array2::from_shape_fn((12 * 300, 3), state);
            let log_mass = |a: f64, y: f64, c: f64| {
                0.1 * a + curvature * a * a - 0.5 * precision * (y - 0.5).powi(2)
                    + [0.0, 0.2, -0.4][c as usize]
                    + 2.0 * (weight * a * y + 0.3 * a * c - 0.2 * y * c)
            };
            let rows = states.rows().into_iter();
            let probabilities: Vec<f64> =
                rows.map(|x| log_mass(x[0] - 1.0, x[1], x[2]).exp()).collect();
            let factor = moments(&joint, &states, &probabilities).factor(0, 1);
            let found = 2.0 * weight * factor / precision.sqrt();
            assert_close(found, residual_correlation(&states, &probabilities), 1e-9);
        }
    }
}
