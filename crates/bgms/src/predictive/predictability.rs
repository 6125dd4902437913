//! How much of each variable the others explain.
//!
//! At fixed rows, the error hardly differs between posterior draws, since they lie around its
//! minimum. Most of the uncertainty is in which rows were sampled. So each draw also reweights the
//! rows, or their clusters, by a fresh Bayesian bootstrap (Rubin 1981).
//!
//! If the rows happen to show a weak relation, the fitted predictions are flat, and no reweighting
//! of the rows lets them explain much. So in the fitted rows, the upper end of an R² refits the
//! intercept and the slope of the predictions under each draw's weights.

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rand_distr::Exp1;

use super::rows::Rows;
use super::{CHUNK, Interval, Joint, Variable};
use crate::error::Result;
use crate::fit::Inference;
use crate::joint::{Conditionals, NormalSummary};
use crate::kernel::Matrix;
use crate::pool::enter;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// How well the other variables predict one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Predictability {
    /// 1 − error/`baseline_error`: its posterior mean in the rows, and its interval for the
    /// population that they came from. NaN if the variable is constant.
    pub explained: Interval,
    /// The error of a prediction that ignores the other variables: the share of rows outside the
    /// modal category of a binary variable, and otherwise the variance of the scores.
    pub baseline_error: f64,
}

/// The predictability of each variable where it is observed, over at most `draws` draws: in
/// `newdata`, or else in the fitted rows with their weights and clusters.
///
/// The error is the share of rows whose likelier category is wrong for a binary variable, and
/// otherwise the mean squared distance from the conditional mean. `seed` fixes the bootstrap, and
/// the values that are imputed for missing predictors.
pub fn predictability(
    fit: &Inference,
    newdata: Option<ArrayView2<'_, f64>>,
    draws: usize,
    seed: u64,
    progress: &Progress,
) -> Result<Vec<Predictability>> {
    enter!(fit.pool, predictability(fit, newdata, draws, seed, progress));
    let (at_means, Rows { values, weights }) = (fit.at_means(progress)?, Rows::of(fit, newdata)?);
    let (completed, variables) =
        (at_means.complete_scores(values.view(), seed, progress)?, &at_means.variables);
    let scores = Array2::from_shape_fn((variables.len(), weights.len()), |(i, row)| {
        Some(values[(row, i)]).filter(|x| !x.is_nan()).map(|x| variables[i].score(x))
    });
    let clusters = fit.plan().table().design().clusters.as_deref().filter(|_| newdata.is_none());
    let units = SamplingUnits::new(clusters, weights.len());

    let sums = fit.ensemble(draws, progress)?.map("predicting", progress, |k, joint| {
        let resampled =
            units.resample(&weights, &mut random::stream(seed, u64::MAX / 7 + k as u64));
        sum_errors(joint, &completed, &scores, [&weights, &resampled], progress)
    })?;
    let summarise = |(i, variable): (usize, &Variable)| {
        let [given, resampled] =
            [0, 1].map(|k| sums.iter().map(move |by_variable| by_variable[i][k]));
        let mut explained = Interval {
            mean: Interval::of(given.map(|sums| sums.explained(variable))).mean,
            ..Interval::of(resampled.clone().map(|sums| sums.explained(variable)))
        };
        if newdata.is_none() && variable.categories() != Some(2) && !explained.mean.is_nan() {
            explained.upper = Interval::of(resampled.map(|sums| sums.squared_correlation())).upper;
        }
        Predictability { explained, baseline_error: sums[0][i][0].baseline_error(variable) }
    };
    Ok(variables.iter().enumerate().map(summarise).collect())
}

/// The units that the bootstrap resamples: the clusters, or else the rows.
struct SamplingUnits {
    of_row: Vec<usize>,
    count: usize,
}

impl SamplingUnits {
    fn new(clusters: Option<&[usize]>, rows: usize) -> Self {
        let labels = clusters.map_or_else(|| (0..rows).collect(), <[usize]>::to_vec);
        let mut distinct = labels.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let place = |label| distinct.partition_point(|&other| other < label);
        Self { of_row: labels.into_iter().map(place).collect(), count: distinct.len() }
    }

    fn resample(&self, weights: &[f64], rng: &mut Stream) -> Vec<f64> {
        let factors: Vec<f64> = (0..self.count).map(|_| rng.sample(Exp1)).collect();
        weights.iter().zip(&self.of_row).map(|(weight, &unit)| weight * factors[unit]).collect()
    }
}

/// Weighted sums over the rows in which a variable is observed.
#[derive(Clone, Copy, Default)]
struct ErrorSums {
    weight: f64,
    /// The sums of the scores less `origin`, which is the first score, and of their squares.
    moments: [f64; 2],
    origin: f64,
    /// The sums of the residuals, of their products with those scores, and of their squares.
    residual: f64,
    product: f64,
    error: f64,
}

impl ErrorSums {
    fn add(&mut self, weight: f64, score: f64, residual: f64) {
        let distance = score - self.origin;
        self.weight += weight;
        self.moments[0] += weight * distance;
        self.moments[1] += weight * distance * distance;
        self.residual += weight * residual;
        self.product += weight * residual * distance;
        self.error += weight * residual * residual;
    }

    /// The squared correlation of the scores with their predictions; 0 if the predictions are
    /// constant, or if the correlation is negative.
    fn squared_correlation(&self) -> f64 {
        let [mean, square] = self.moments.map(|sum| sum / self.weight);
        let [residual, product, error] =
            [self.residual, self.product, self.error].map(|sum| sum / self.weight);
        let (variance, shared) = (square - mean * mean, product - mean * residual);
        let predicted = variance - 2.0 * shared + error - residual * residual;
        let covariance = (variance - shared).max(0.0);
        if predicted > 1e-9 * variance { covariance.powi(2) / (predicted * variance) } else { 0.0 }
    }

    fn baseline_error(&self, variable: &Variable) -> f64 {
        let [mean, square] = self.moments.map(|sum| sum / self.weight);
        match variable.categories() {
            Some(2) => mean.abs().min(1.0 - mean.abs()),
            _ => square - mean * mean,
        }
    }

    fn explained(&self, variable: &Variable) -> f64 {
        let baseline = self.baseline_error(variable);
        if baseline > 0.0 { 1.0 - self.error / self.weight / baseline } else { f64::NAN }
    }
}

/// For each variable, the sums under both `weights`. `scores` is variable × row.
fn sum_errors(
    joint: &Joint,
    completed: &Matrix,
    scores: &Array2<Option<f64>>,
    weights: [&[f64]; 2],
    progress: &Progress,
) -> Result<Vec<[ErrorSums; 2]>> {
    let origins =
        scores.map_axis(Axis(1), |column| column.iter().find_map(|&score| score).unwrap_or(0.0));
    let mut all: Vec<_> =
        origins.iter().map(|&origin| [ErrorSums { origin, ..ErrorSums::default() }; 2]).collect();
    for (number, scores) in scores.axis_chunks_iter(Axis(1), CHUNK).enumerate() {
        progress.check()?;
        let rows = completed.columns_from(number * CHUNK, CHUNK);
        let mut conditionals = Conditionals::new(rows, NormalSummary::Moments);
        let (stride, weights) = (conditionals.stride(), weights.map(|all| &all[number * CHUNK..]));
        for (i, (sums, variable)) in all.iter_mut().zip(&joint.variables).enumerate() {
            let quantities = conditionals.of(joint, i);
            for (row, score) in scores.row(i).iter().enumerate() {
                let Some(score) = *score else { continue };
                let miss = residual(variable, score, |k| quantities[k * stride + row]);
                sums[0].add(weights[0][row], score, miss);
                sums[1].add(weights[1][row], score, miss);
            }
        }
    }
    Ok(all)
}

/// An observed `score` less its prediction from the conditional distribution with these quantities.
fn residual(variable: &Variable, score: f64, quantity: impl Fn(usize) -> f64) -> f64 {
    match variable.categories() {
        Some(2) => variable.value(score) - f64::from(quantity(1) > 0.5),
        Some(count) => {
            variable.value(score) - (1..count).map(|c| c as f64 * quantity(c)).sum::<f64>()
        }
        None => score - variable.expected_score(quantity(0), quantity(1)),
    }
}
