//! One variable's conditional distribution given the others, over all rows.

use std::sync::Arc;

use super::Scores;
use super::expansion::{QuadraticApproximation, StatisticMoments};
use crate::kernel::{Matrix, POWER_LIMIT, Padded, PowerSeries, RowWeights, Scaling, softmax_rows};

/// How much of a conditional to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The log likelihood alone, which takes half the time.
    Value,
    /// Derivatives too, accurate enough to guide a proposal. They come from the conditional's
    /// quadratic approximation if it has one that is close to the exact value here, and are exact
    /// otherwise. Either way they depend on the parameters alone.
    Guide,
    /// The exact derivatives.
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
    /// The weight of the prior's imaginary rows, over that power. In them all other variables are
    /// at their centres and every category is seen equally often, which makes its probabilities
    /// Dirichlet.
    pseudo_weight: f64,
    pub(super) potentials: Vec<f64>,
    /// Each neighbour j with its slope 2ω_ij in the rest score. Most trials are rejected, so a
    /// trial that differs from the current conditional in at most one weight does not copy the
    /// slopes.
    pub(super) slopes: Vec<(usize, f64)>,
    /// `Some` while `slopes` have yet to be copied from the current conditional. It then holds the
    /// weight that differs, if one does.
    inherits: Option<Option<NewWeight>>,
    /// `Some` while `rest` has yet to be scaled from that of the current conditional, for this change.
    scales_rest: Option<NewWeight>,
    sums: WeightSums,
    centred_potentials: Vec<f64>,
    /// For each row, exp(centred rest score) if the power series can take it, else that score.
    rest: Padded,
    /// The sum of the rows' log normalisers.
    log_normalisers: f64,
    log_likelihood: f64,
    /// Which derivatives have been computed.
    detail: Detail,
    /// For exact derivatives: each row's multiplicity times its expected code.
    expected: Padded,
    approximation: Option<Arc<QuadraticApproximation>>,
    /// For guiding derivatives: the expected statistics under the approximation.
    approximate: Padded,
    potential_gradient: Vec<f64>,
}

/// Sums over the neighbours.
#[derive(Clone, Copy, Debug, Default)]
struct WeightSums {
    /// The difference between a rest score and its centred form.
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

impl Conditional {
    pub(super) fn new(scores: &Scores, variable: usize, power: f64, pseudo_rows: f64) -> Self {
        let by_category = vec![0.0; scores.scales()[variable].categories];
        Self {
            variable,
            power,
            pseudo_weight: pseudo_rows / power,
            potentials: by_category.clone(),
            slopes: Vec::with_capacity(scores.predictors()),
            inherits: None,
            scales_rest: None,
            sums: WeightSums::default(),
            centred_potentials: by_category.clone(),
            rest: Padded::zeros(scores.distinct_rows()),
            log_normalisers: 0.0,
            log_likelihood: 0.0,
            detail: Detail::Value,
            expected: Padded::zeros(scores.distinct_rows()),
            approximation: None,
            approximate: Padded::zeros(by_category.len() + scores.predictors()),
            potential_gradient: by_category,
        }
    }

    /// The log likelihood, times its power, with that of any pseudo-rows.
    #[inline]
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The derivative of the log likelihood with respect to each potential.
    #[inline]
    pub fn potential_gradient(&self) -> &[f64] {
        assert_ne!(self.detail, Detail::Value);
        &self.potential_gradient
    }

    /// The derivative with respect to the weight of variable j, whether or not it is a neighbour.
    #[inline]
    pub fn weight_gradient(&self, scores: &Scores, j: usize) -> f64 {
        let expected = match self.detail {
            Detail::Guide => self.approximate[self.potentials.len() + j],
            _ => scores.columns().dot(j, &self.expected),
        };
        self.weight_derivative(scores)(j, expected)
    }

    /// Calls `emit(j, derivative)` with the [weight gradient](Self::weight_gradient) of every
    /// neighbour j. This must be a current conditional, not a trial.
    pub fn weight_gradients(&self, scores: &Scores, mut emit: impl FnMut(usize, f64)) {
        assert!(self.inherits.is_none());
        let derivative = self.weight_derivative(scores);
        let neighbours = self.slopes.iter().map(|&(j, _)| j);
        if self.detail == Detail::Guide {
            let approximate = &self.approximate[self.potentials.len()..];
            neighbours.for_each(|j| emit(j, derivative(j, approximate[j])));
        } else {
            scores.columns().dots(neighbours, &self.expected, |j, sum| emit(j, derivative(j, sum)));
        }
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
    pub(super) fn evaluate(&mut self, scores: &Scores, detail: Detail) {
        Self::evaluate_all(std::slice::from_mut(self), scores, detail);
    }

    /// [Evaluates](Self::evaluate) several conditionals, in one reading of the scores.
    pub(super) fn evaluate_all(all: &mut [Self], scores: &Scores, detail: Detail) {
        let mut moderate = Vec::with_capacity(all.len());
        for one in &mut *all {
            let mut sums = WeightSums::default();
            for &(neighbour, slope) in &one.slopes {
                sums.add(scores, one.variable, NewWeight { neighbour, from: 0.0, to: 0.5 * slope });
            }
            (one.sums, one.inherits, one.scales_rest) = (sums, None, None);
            if one.is_moderate() {
                moderate.push((&one.slopes[..], &mut one.rest[..]));
            } else {
                scores.columns().combine(&one.slopes, &mut one.rest);
            }
        }
        scores.columns().exp_combine_all(&mut moderate);
        all.iter_mut().for_each(|one| one.compute_likelihood(scores, None, detail));
    }

    /// Evaluates its potentials with the weights of `base`, of which at most one has a `change`.
    /// Scores are small integers, so a new weight multiplies exp(r) by an entry of a small table.
    #[inline]
    pub(super) fn evaluate_near(
        &mut self,
        base: &Self,
        change: Option<NewWeight>,
        scores: &Scores,
        detail: Detail,
    ) {
        (self.sums, self.inherits, self.scales_rest) = (base.sums, Some(change), change);
        if self.is_approximated_for(detail) {
            self.inherit_slopes(base);
        }
        let Some(change) = change else {
            self.rest.copy_from_slice(&base.rest);
            return self.compute_likelihood(scores, None, detail);
        };
        self.sums.add(scores, self.variable, change);
        // The factor between the least and the greatest code must not overflow either.
        let span =
            4.0 * (change.to - change.from).abs() * scores.centrings[change.neighbour].spread;
        let scales = self.is_moderate() && base.is_moderate() && span <= 2.0 * POWER_LIMIT;
        if scores.is_term(change.neighbour) || !scales {
            self.inherit_slopes(base);
            return self.evaluate(scores, detail);
        }
        let scaling = base.rest_after(change, scores);
        self.scales_rest.take_if(|_| scaling.is_written_by_sums());
        self.compute_likelihood(scores, Some(scaling), detail);
    }

    /// What `rest` would be after a `change`.
    #[inline]
    fn rest_after<'a>(&'a self, change: NewWeight, scores: &'a Scores) -> Scaling<'a> {
        let (step, column) = (2.0 * (change.to - change.from), &scores.coded[change.neighbour]);
        Scaling { from: &self.rest, step, column }
    }

    /// Computes what a trial left out, so that it can replace `base`.
    pub(super) fn complete(&mut self, base: &Self, scores: &Scores, detail: Detail) {
        self.inherit_slopes(base);
        if let Some(change) = self.scales_rest.take() {
            base.rest_after(change, scores).write(&mut self.rest);
        }
        self.differentiate(scores, detail);
    }

    /// Computes the derivatives of this `detail`, unless they are known already.
    #[inline]
    pub(super) fn differentiate(&mut self, scores: &Scores, detail: Detail) {
        self.differentiate_with(scores, None, detail);
    }

    /// Does so from its `rest`, or from a `scaling`.
    #[inline]
    fn differentiate_with(&mut self, scores: &Scores, scaling: Option<Scaling>, detail: Detail) {
        if detail == Detail::Value || detail == self.detail {
            return;
        }
        if self.is_approximated_for(detail) && self.approximate_gradient() {
            self.potential_gradient.copy_from_slice(&self.approximate[..self.potentials.len()]);
            self.subtract_from_counts(scores, Detail::Guide);
        } else if self.detail != Detail::Gradient {
            self.sum_rows(scores, scaling, Detail::Gradient);
        }
    }

    /// The moments of its statistics.
    pub(super) fn moments(&self, scores: &Scores) -> StatisticMoments {
        let mut rest = Padded::zeros(scores.distinct_rows());
        scores.columns().combine(&self.slopes, &mut rest);
        let mut moments = StatisticMoments::of_rows(scores, &self.centred_potentials, &rest);
        moments.add_pseudo_rows(self.pseudo_weight, &self.centred_potentials);
        moments
    }

    /// Builds the quadratic approximation about the current point, which has these `moments`, and
    /// shares it with the `trial`.
    pub(super) fn approximate_here(
        &mut self,
        moments: StatisticMoments,
        trial: &mut Self,
        scores: &Scores,
    ) {
        let point = natural(&self.centred_potentials, &self.slopes);
        self.approximation =
            Some(Arc::new(QuadraticApproximation::new(point, self.log_normalisers, moments)));
        (trial.approximation, self.detail) = (self.approximation.clone(), Detail::Value);
        self.differentiate(scores, Detail::Guide);
    }

    /// Exchanges the arrays that have an entry for each row. Neither is valid afterwards.
    pub(super) fn swap_memory(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.rest, &mut other.rest);
        std::mem::swap(&mut self.expected, &mut other.expected);
    }

    fn inherit_slopes(&mut self, base: &Self) {
        let Some(change) = self.inherits.take() else { return };
        self.slopes.clone_from(&base.slopes);
        if let Some(NewWeight { neighbour, to, .. }) = change {
            self.slopes.retain(|&(j, _)| j != neighbour);
            self.slopes.extend((to != 0.0).then_some((neighbour, 2.0 * to)));
        }
    }

    /// A bound on |code × centred rest score|.
    fn reach(&self) -> f64 {
        self.sums.bound * f64::from(self.potentials.len() as u8 - 1)
    }

    /// Whether the power series can take the rest scores without overflow.
    fn is_moderate(&self) -> bool {
        self.reach() <= POWER_LIMIT
    }

    #[inline]
    fn is_approximated_for(&self, detail: Detail) -> bool {
        detail == Detail::Guide && self.approximation.is_some()
    }

    /// Evaluates the approximation and its gradient here, and returns whether its value is close
    /// enough for that gradient to be used.
    fn approximate_gradient(&mut self) -> bool {
        self.approximation.as_ref().is_some_and(|approximation| {
            let point = natural(&self.centred_potentials, &self.slopes);
            let error = approximation.at(point, &mut self.approximate) - self.log_normalisers;
            self.power * error.abs() < QuadraticApproximation::TOLERANCE
        })
    }

    /// Computes the log likelihood and its derivatives, from its `rest` or from a `scaling`.
    #[inline]
    fn compute_likelihood(&mut self, scores: &Scores, scaling: Option<Scaling>, detail: Detail) {
        let (mut observed, pseudo_count) = (self.sums.observed, self.pseudo_count());
        let categories = self.centred_potentials.iter_mut().zip(&self.potentials);
        for (((centred, potential), count), code) in
            categories.zip(scores.counts(self.variable)).zip(0u8..)
        {
            *centred = potential + f64::from(code) * self.sums.offset;
            observed += (count + pseudo_count) * *centred;
        }
        let from_rows = if self.is_approximated_for(detail) { Detail::Value } else { detail };
        self.log_normalisers = self.sum_rows(scores, scaling, from_rows);
        self.log_likelihood = self.power * (observed - self.log_normalisers);
        if from_rows != detail {
            self.differentiate_with(scores, scaling, detail);
        }
    }

    /// The sum of the rows' log normalisers. Unless `detail` is the value alone, it also computes
    /// the exact derivatives.
    #[inline]
    fn sum_rows(&mut self, scores: &Scores, scaling: Option<Scaling>, detail: Detail) -> f64 {
        let series = PowerSeries {
            log_coefficients: &self.centred_potentials,
            reach: self.reach(),
            weights: &scores.multiplicities,
            weight_at_one: self.pseudo_weight,
        };
        let log_sum = if !self.is_moderate() {
            self.sum_rows_safely(scores)
        } else if detail == Detail::Value {
            series.log_sum(scaling, &mut self.rest)
        } else {
            let counts = &mut self.potential_gradient;
            series.log_sum_and_moments(scaling, &mut self.rest, &mut self.expected, counts)
        };
        match detail {
            Detail::Value => self.detail = detail,
            _ => self.subtract_from_counts(scores, Detail::Gradient),
        }
        log_sum
    }

    #[cold]
    fn sum_rows_safely(&mut self, scores: &Scores) -> f64 {
        let (weights, codes) = (&scores.multiplicities, 0..self.potentials.len());
        let (counts, mut probabilities) = (&mut self.potential_gradient, Matrix::default());
        let pseudo_rows = PowerSeries {
            log_coefficients: &self.centred_potentials,
            reach: 0.0,
            weights: &RowWeights::new(&[]),
            weight_at_one: self.pseudo_weight,
        };
        let log_sum = pseudo_rows.log_sum_and_moments(None, &mut [], &mut [], counts)
            + softmax_rows(&self.centred_potentials, &self.rest, weights, &mut probabilities);
        probabilities.combine_rows(codes.clone().map(|c| (c, c as f64)), &mut self.expected);
        self.expected.iter_mut().zip(weights.values()).for_each(|(mean, weight)| *mean *= weight);
        probabilities.dot_rows(codes, weights.values(), |c, sum| counts[c] += sum);
        log_sum
    }

    /// Turns the expected counts in `potential_gradient` into derivatives of this `detail`.
    #[inline]
    fn subtract_from_counts(&mut self, scores: &Scores, detail: Detail) {
        let (counts, pseudo_count) = (scores.counts(self.variable), self.pseudo_count());
        for (derivative, count) in self.potential_gradient.iter_mut().zip(counts) {
            *derivative = self.power * (count + pseudo_count - *derivative);
        }
        self.detail = detail;
    }

    /// How often the imaginary rows have each category.
    #[inline]
    fn pseudo_count(&self) -> f64 {
        self.pseudo_weight / f64::from(self.potentials.len() as u8)
    }
}

/// The natural parameters that may be nonzero, each with its index.
fn natural(
    potentials: &[f64],
    slopes: &[(usize, f64)],
) -> impl Iterator<Item = (usize, f64)> + Clone {
    let slopes = slopes.iter().map(|&(j, slope)| (potentials.len() + j, slope));
    potentials.iter().copied().enumerate().chain(slopes)
}
