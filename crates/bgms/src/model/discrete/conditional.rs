//! One variable's conditional distribution given the others, over all rows.

use super::Scores;
use crate::kernel::{
    self, LANES, Matrix, POWER_LIMIT, Padded, PowerSeries, dot, exp_in_place, softmax_rows,
};

/// How much of a conditional to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The log likelihood alone, which takes half the time.
    Value,
    /// Its derivatives too.
    Gradient,
}

/// A variable's potentials and weights, with the log likelihood and derivatives that they give.
///
/// Rest scores are formed from centred codes, which keeps them small. What centring removes is
/// linear in the code, so it moves into the potentials.
#[derive(Clone, Debug)]
pub struct Conditional {
    variable: usize,
    /// The power to which the likelihood is raised.
    power: f64,
    pub(super) potentials: Vec<f64>,
    /// Each neighbour j with ω_ij.
    pub(super) weights: Vec<(usize, f64)>,
    centred_potentials: Vec<f64>,
    /// A bound on |code × centred rest score|.
    reach: f64,
    /// For each row, exp(centred rest score) if `reach` allows the power series, else that score.
    rest: Padded,
    log_likelihood: f64,
    detail: Detail,
    /// For each row, its multiplicity times the expected code.
    expected: Padded,
    potential_gradient: Vec<f64>,
}

/// Working memory that conditionals share.
#[derive(Clone, Debug)]
pub(super) struct Scratch {
    table: Box<[f64; 256]>,
    probabilities: Matrix,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { table: Box::new([0.0; 256]), probabilities: Matrix::default() }
    }
}

impl Conditional {
    pub(super) fn new(scores: &Scores, variable: usize, power: f64) -> Self {
        let by_category = vec![0.0; scores.scales()[variable].categories];
        Self {
            variable,
            power,
            potentials: by_category.clone(),
            weights: Vec::with_capacity(scores.scales().len()),
            centred_potentials: by_category.clone(),
            reach: 0.0,
            rest: Padded::zeros(scores.distinct_rows()),
            log_likelihood: 0.0,
            detail: Detail::Value,
            expected: Padded::zeros(scores.distinct_rows()),
            potential_gradient: by_category,
        }
    }

    /// The log likelihood, times its power.
    #[inline]
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The derivative by each potential.
    #[inline]
    pub fn potential_gradient(&self) -> &[f64] {
        debug_assert_eq!(self.detail, Detail::Gradient);
        &self.potential_gradient
    }

    /// The derivative by the weight of variable j, whether or not it is a neighbour.
    pub fn weight_gradient(&self, scores: &Scores, j: usize) -> f64 {
        self.weight_derivative(scores)(j, dot(&self.expected, scores.centred.row(j)))
    }

    /// Calls `emit(j, derivative by its weight)` for every neighbour j.
    pub fn weight_gradients(&self, scores: &Scores, mut emit: impl FnMut(usize, f64)) {
        let derivative = self.weight_derivative(scores);
        let neighbours = self.weights.iter().map(|&(j, _)| j);
        scores.centred.dot_rows(neighbours, &self.expected, |j, sum| emit(j, derivative(j, sum)));
    }

    /// 2 Σ (code − expected code) x_j, as a function of j and Σ expected code × centred code j.
    fn weight_derivative(&self, scores: &Scores) -> impl Fn(usize, f64) -> f64 {
        let (i, power) = (self.variable, self.power);
        let (code_sum, excess) =
            (first_moment(&scores.counts[i]), first_moment(self.potential_gradient()));
        move |j, expected| {
            let observed = scores.products[(i, j)] - scores.centres[j] * code_sum;
            2.0 * (power * (observed - expected) + scores.offset(j) * excess)
        }
    }

    /// Computes everything from the potentials and weights.
    pub(super) fn evaluate(&mut self, scores: &Scores, detail: Detail, scratch: &mut Scratch) {
        self.centre(scores);
        self.rebuild_rest(scores);
        self.sum_rows(scores, detail, scratch);
    }

    /// Becomes `base` with its own potentials and, if given, another weight for one variable.
    /// Scores are small integers, so the new weight multiplies exp(r) by an entry of a small table.
    pub(super) fn evaluate_near(
        &mut self,
        base: &Self,
        change: Option<(usize, f64)>,
        scores: &Scores,
        detail: Detail,
        scratch: &mut Scratch,
    ) {
        self.weights.clone_from(&base.weights);
        let step = change.map(|(j, weight)| (j, weight - self.replace_weight(j, weight)));
        self.centre(scores);
        match step {
            None => self.rest.copy_from_slice(&base.rest),
            Some((j, step)) if self.is_moderate() && base.is_moderate() => {
                let table =
                    &mut scratch.table[..scores.scales()[j].categories.next_multiple_of(LANES)];
                for (entry, code) in table.iter_mut().zip(0u8..) {
                    *entry = 2.0 * step * (f64::from(code) - scores.centres[j]);
                }
                exp_in_place(table);
                kernel::multiply_by_table(
                    &base.rest,
                    &scores.codes[j],
                    &scratch.table,
                    &mut self.rest,
                );
            }
            Some(_) => self.rebuild_rest(scores),
        }
        self.sum_rows(scores, detail, scratch);
    }

    /// Computes the derivatives, if only the value was asked for.
    pub(super) fn complete(&mut self, scores: &Scores, scratch: &mut Scratch) {
        if self.detail == Detail::Value {
            self.sum_rows(scores, Detail::Gradient, scratch);
        }
    }

    /// The probability of each category (a row each) in each row of the data.
    pub(super) fn probabilities(&self, scores: &Scores) -> Matrix {
        let (mut rest, mut probabilities) = (self.rest.clone(), Matrix::default());
        scores.centred.combine_rows(self.doubled_weights(), &mut rest);
        softmax_rows(&self.centred_potentials, &rest, &scores.multiplicities, &mut probabilities);
        probabilities
    }

    /// Sets the weight of variable j, where zero removes it, and returns the old one.
    fn replace_weight(&mut self, j: usize, weight: f64) -> f64 {
        let place = self.weights.iter().position(|&(neighbour, _)| neighbour == j);
        let old = place.map_or(0.0, |place| self.weights.swap_remove(place).1);
        if weight != 0.0 {
            self.weights.push((j, weight));
        }
        old
    }

    fn doubled_weights(&self) -> impl Iterator<Item = (usize, f64)> + Clone + '_ {
        self.weights.iter().map(|&(j, weight)| (j, 2.0 * weight))
    }

    fn is_moderate(&self) -> bool {
        self.reach <= POWER_LIMIT
    }

    fn centre(&mut self, scores: &Scores) {
        let (mut offset, mut bound) = (0.0, 0.0);
        for (j, weight) in self.doubled_weights() {
            offset += weight * scores.offset(j);
            bound += weight.abs() * scores.spread(j);
        }
        self.reach = bound * (self.potentials.len() - 1) as f64;
        for (code, centred) in self.centred_potentials.iter_mut().enumerate() {
            *centred = self.potentials[code] + code as f64 * offset;
        }
    }

    fn rebuild_rest(&mut self, scores: &Scores) {
        let terms = self.weights.iter().map(|&(j, weight)| (j, 2.0 * weight));
        scores.centred.combine_rows(terms, &mut self.rest);
        if self.is_moderate() {
            exp_in_place(&mut self.rest);
        }
    }

    fn sum_rows(&mut self, scores: &Scores, detail: Detail, scratch: &mut Scratch) {
        let (i, counts) = (self.variable, &scores.counts[self.variable]);
        let code_sum = first_moment(counts);
        let mut observed: f64 =
            counts.iter().zip(&self.centred_potentials).map(|(n, h)| n * h).sum();
        for (j, weight) in self.doubled_weights() {
            observed += weight * (scores.products[(i, j)] - scores.centres[j] * code_sum);
        }
        // The kernels leave the expected counts in `potential_gradient`.
        let log_normalisers = if self.is_moderate() {
            let series = PowerSeries {
                log_coefficients: &self.centred_potentials,
                reach: self.reach,
                weights: &scores.multiplicities,
            };
            match detail {
                Detail::Value => series.log_sum(&self.rest),
                Detail::Gradient => series.log_sum_and_moments(
                    &self.rest,
                    &mut self.expected,
                    &mut self.potential_gradient,
                ),
            }
        } else {
            self.sum_rows_safely(scores, &mut scratch.probabilities)
        };
        if detail == Detail::Gradient {
            for (derivative, count) in self.potential_gradient.iter_mut().zip(counts) {
                *derivative = self.power * (count - *derivative);
            }
        }
        self.log_likelihood = self.power * (observed - log_normalisers);
        self.detail = detail;
    }

    #[cold]
    fn sum_rows_safely(&mut self, scores: &Scores, probabilities: &mut Matrix) -> f64 {
        let (weights, codes) = (&scores.multiplicities, 0..self.potentials.len());
        let log_sum = softmax_rows(&self.centred_potentials, &self.rest, weights, probabilities);
        probabilities.combine_rows(codes.clone().map(|c| (c, c as f64)), &mut self.expected);
        self.expected.iter_mut().zip(weights.values()).for_each(|(mean, weight)| *mean *= weight);
        probabilities.dot_rows(codes, weights.values(), |c, sum| self.potential_gradient[c] = sum);
        log_sum
    }
}

/// Σ c · values[c].
#[inline]
fn first_moment(values: &[f64]) -> f64 {
    values.iter().zip(0u8..).map(|(value, code)| f64::from(code) * value).sum()
}
