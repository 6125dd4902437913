//! One variable's conditional distribution given the others, over all rows.

use super::{Scores, pseudo_row};
use crate::kernel::{self, Matrix, POWER_LIMIT, Padded, PowerSeries, exp_in_place, softmax_rows};

/// How much of a conditional to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The log likelihood alone, which takes half the time.
    Value,
    /// Its derivatives too.
    Gradient,
}

/// A new weight for one neighbour. A weight of zero stands for no neighbour.
#[derive(Clone, Copy, Debug)]
pub struct NewWeight {
    /// The other variable, or a term of the covariates.
    pub neighbour: usize,
    /// Its weight in the current conditional.
    pub from: f64,
    /// Its new weight.
    pub to: f64,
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
    /// The imaginary rows of the prior, which count as part of it.
    pseudo_rows: f64,
    pub(super) potentials: Vec<f64>,
    /// Each neighbour j with ω_ij. Most trials are refused, so one that is near the current
    /// conditional leaves these stale, and notes in `inherits` how its own differ from that one's.
    pub(super) weights: Vec<(usize, f64)>,
    inherits: Option<Option<NewWeight>>,
    sums: WeightSums,
    centred_potentials: Vec<f64>,
    /// For each row, exp(centred rest score) if the power series can take it, else that score.
    rest: Padded,
    log_likelihood: f64,
    detail: Detail,
    /// For each row, its multiplicity times the expected code.
    expected: Padded,
    potential_gradient: Vec<f64>,
}

/// Sums over the neighbours.
#[derive(Clone, Copy, Debug, Default)]
struct WeightSums {
    /// A rest score less its centred form.
    offset: f64,
    /// A bound on the size of a centred rest score.
    bound: f64,
    /// Σ code × centred rest score over the rows.
    observed: f64,
}

impl WeightSums {
    #[inline]
    fn add(&mut self, scores: &Scores, variable: usize, change: NewWeight) {
        let NewWeight { neighbour, from, to } = change;
        let centring = scores.centrings[neighbour];
        self.offset += 2.0 * (to - from) * centring.offset;
        self.bound += 2.0 * (to.abs() - from.abs()) * centring.spread;
        self.observed += 2.0 * (to - from) * scores.centred_product(variable, neighbour);
    }
}

/// Working memory that conditionals share.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    table: kernel::PowerTable,
    probabilities: Matrix,
}

impl Conditional {
    pub(super) fn new(scores: &Scores, variable: usize, power: f64, pseudo_rows: f64) -> Self {
        let by_category = vec![0.0; scores.scales()[variable].categories];
        Self {
            variable,
            power,
            pseudo_rows,
            potentials: by_category.clone(),
            weights: Vec::with_capacity(scores.predictors()),
            inherits: None,
            sums: WeightSums::default(),
            centred_potentials: by_category.clone(),
            rest: Padded::zeros(scores.distinct_rows()),
            log_likelihood: 0.0,
            detail: Detail::Value,
            expected: Padded::zeros(scores.distinct_rows()),
            potential_gradient: by_category,
        }
    }

    /// The log likelihood, times its power, with that of any pseudo-rows.
    #[inline]
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The derivative by each potential.
    #[inline]
    pub fn potential_gradient(&self) -> &[f64] {
        assert_eq!(self.detail, Detail::Gradient);
        &self.potential_gradient
    }

    /// The derivative by the weight of variable j, whether or not it is a neighbour.
    #[inline]
    pub fn weight_gradient(&self, scores: &Scores, j: usize) -> f64 {
        self.weight_derivative(scores)(j, scores.dot(&self.expected, j))
    }

    /// Calls `emit(j, derivative by its weight)` for every neighbour j of a current conditional.
    pub fn weight_gradients(&self, scores: &Scores, mut emit: impl FnMut(usize, f64)) {
        assert!(self.inherits.is_none());
        let derivative = self.weight_derivative(scores);
        let neighbours = self.weights.iter().map(|&(j, _)| j);
        scores.dots(&self.expected, neighbours, |j, sum| emit(j, derivative(j, sum)));
    }

    /// 2 Σ (code − expected code) x_j, as a function of j and Σ expected code × centred code j.
    fn weight_derivative(&self, scores: &Scores) -> impl Fn(usize, f64) -> f64 {
        let by_code = self.potential_gradient().iter().zip(0u8..);
        let excess: f64 = by_code.map(|(derivative, code)| f64::from(code) * derivative).sum();
        move |j, expected| {
            let centred = scores.centred_product(self.variable, j) - expected;
            2.0 * (self.power * centred + scores.centrings[j].offset * excess)
        }
    }

    /// Computes everything from the potentials and weights.
    pub(super) fn evaluate(&mut self, scores: &Scores, detail: Detail, scratch: &mut Scratch) {
        let mut sums = WeightSums::default();
        for &(neighbour, to) in &self.weights {
            sums.add(scores, self.variable, NewWeight { neighbour, from: 0.0, to });
        }
        (self.sums, self.inherits) = (sums, None);
        scores.combine(doubled(&self.weights), &mut self.rest);
        if self.is_moderate() {
            exp_in_place(&mut self.rest);
        }
        self.sum_rows(scores, detail, scratch);
    }

    /// Becomes `base` with its own potentials and at most one other weight. Scores are small
    /// integers, so a new weight multiplies exp(r) by an entry of a small table.
    pub(super) fn evaluate_near(
        &mut self,
        base: &Self,
        change: Option<NewWeight>,
        scores: &Scores,
        detail: Detail,
        scratch: &mut Scratch,
    ) {
        (self.sums, self.inherits) = (base.sums, Some(change));
        if let Some(change) = change {
            self.sums.add(scores, self.variable, change);
            if scores.is_term(change.neighbour) || !(self.is_moderate() && base.is_moderate()) {
                self.inherit_weights(base);
                return self.evaluate(scores, detail, scratch);
            }
            let (j, step) = (change.neighbour, 2.0 * (change.to - change.from));
            let column = scores.coded(j);
            scratch.table.multiply(&base.rest, step, column, &mut self.rest);
        } else {
            self.rest.copy_from_slice(&base.rest);
        }
        self.sum_rows(scores, detail, scratch);
    }

    /// Computes what a trial left out, so that it can replace `base`.
    pub(super) fn complete(
        &mut self,
        base: &Self,
        scores: &Scores,
        detail: Detail,
        scratch: &mut Scratch,
    ) {
        self.inherit_weights(base);
        if (self.detail, detail) == (Detail::Value, Detail::Gradient) {
            self.sum_rows(scores, Detail::Gradient, scratch);
        }
    }

    /// Exchanges the arrays that have an entry for each row. Neither is valid afterwards.
    pub(super) fn swap_memory(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.rest, &mut other.rest);
        std::mem::swap(&mut self.expected, &mut other.expected);
    }

    /// The probability of each category (a row each) in each row of the data.
    pub(super) fn probabilities(&self, scores: &Scores) -> Matrix {
        let (mut rest, mut probabilities) = (self.rest.clone(), Matrix::default());
        scores.combine(doubled(&self.weights), &mut rest);
        softmax_rows(&self.centred_potentials, &rest, &scores.multiplicities, &mut probabilities);
        probabilities
    }

    fn inherit_weights(&mut self, base: &Self) {
        let Some(change) = self.inherits.take() else { return };
        self.weights.clone_from(&base.weights);
        if let Some(NewWeight { neighbour, to, .. }) = change {
            self.weights.retain(|&(j, _)| j != neighbour);
            self.weights.extend((to != 0.0).then_some((neighbour, to)));
        }
    }

    /// A bound on |code × centred rest score|.
    fn reach(&self) -> f64 {
        self.sums.bound * f64::from(self.potentials.len() as u8 - 1)
    }

    fn is_moderate(&self) -> bool {
        self.reach() <= POWER_LIMIT
    }

    fn sum_rows(&mut self, scores: &Scores, detail: Detail, scratch: &mut Scratch) {
        let (counts, mut observed) = (scores.counts(self.variable), self.sums.observed);
        let categories = self.centred_potentials.iter_mut().zip(&self.potentials).zip(counts);
        for (((centred, potential), count), code) in categories.zip(0u8..) {
            *centred = potential + f64::from(code) * self.sums.offset;
            observed += count * *centred;
        }
        // The kernels leave the expected counts in `potential_gradient`.
        let log_normalisers = if self.is_moderate() {
            let series = PowerSeries {
                log_coefficients: &self.centred_potentials,
                reach: self.reach(),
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
        if self.pseudo_rows > 0.0 {
            let gradient = (detail == Detail::Gradient).then_some(&mut self.potential_gradient[..]);
            self.log_likelihood +=
                pseudo_row::log_density(self.pseudo_rows, &self.centred_potentials, gradient);
        }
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

fn doubled(weights: &[(usize, f64)]) -> impl Iterator<Item = (usize, f64)> + Clone {
    weights.iter().map(|&(j, weight)| (j, 2.0 * weight))
}
