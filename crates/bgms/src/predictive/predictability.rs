//! How much of each variable the others explain.
//!
//! At fixed rows, the error hardly differs between posterior draws, since they lie around its
//! minimum. Most of the uncertainty is in which rows were sampled. So each draw also reweights the
//! rows, or their clusters, by a fresh Bayesian bootstrap (Rubin 1981).
//!
//! If the rows happen to show a weak relation, the fitted predictions are flat, and no reweighting
//! of the rows lets them explain much. So in the fitted rows, the upper end of an R² refits the
//! intercept and the slope of the predictions under each draw's weights.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2};
use rand::RngExt;
use rand_distr::Exp1;

use super::by_row::ByRow;
use super::rows::Rows;
use super::{CHUNK, Interval, Joint, Variable};
use crate::error::Result;
use crate::fit::Inference;
use crate::joint::{Conditionals, NormalSummary};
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
    /// modal category of a binary or unordered variable, and otherwise the variance of the scores.
    pub baseline_error: f64,
}

/// The predictability of each variable where it is observed, over at most `draws` draws: in
/// `newdata`, or else in the fitted rows with their weights and clusters.
///
/// The error is the share of rows whose likeliest category is wrong for a binary or unordered variable, and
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
    if let Some(source) = ByRow::of(fit)? {
        return source.predictability(newdata, draws, seed, progress);
    }
    let at_means = fit.at_means(progress)?;
    let scoring = Scoring::new(fit, newdata, &at_means, seed)?;
    let completed = at_means.complete_scores(scoring.values(), seed, progress)?;
    let sums = fit.ensemble(draws, progress)?.map("predicting", progress, |k, joint| {
        let mut errors = scoring.begin(k);
        for first in (0..completed.columns()).step_by(CHUNK) {
            progress.check()?;
            let rows = completed.columns_from(first, CHUNK);
            let range = first..completed.columns().min(first + CHUNK);
            let mut conditionals = Conditionals::new(rows, NormalSummary::Moments);
            let stride = conditionals.stride();
            for i in 0..joint.variables.len() {
                let quantities = conditionals.of(joint, i);
                errors.add(i, range.clone(), |k, row| quantities[k * stride + row - first]);
            }
        }
        Ok(errors.finish())
    })?;
    Ok(scoring.summarise(&sums))
}

/// The rows that predictions are held against.
pub(super) struct Scoring<'a> {
    rows: Rows,
    are_fitted: bool,
    variables: &'a [Variable],
    /// Variable × row.
    scores: Array2<Option<f64>>,
    /// The commonest code of each unordered variable.
    modes: Vec<Option<f64>>,
    units: SamplingUnits,
    seed: u64,
}

/// The errors of one draw, while they are added up.
pub(super) struct DrawErrors<'a> {
    scoring: &'a Scoring<'a>,
    resampled: Vec<f64>,
    sums: Vec<[ErrorSums; 2]>,
}

impl<'a> Scoring<'a> {
    /// `newdata`, or else the fitted rows. `coder` checks them, and gives their scores.
    pub(super) fn new(
        fit: &Inference,
        newdata: Option<ArrayView2<'_, f64>>,
        coder: &'a Joint,
        seed: u64,
    ) -> Result<Self> {
        let (rows, variables) = (Rows::of(fit, newdata)?, &coder.variables);
        coder.check(rows.values.view())?;
        let scores = Array2::from_shape_fn((variables.len(), rows.weights.len()), |(i, row)| {
            Some(rows.values[(row, i)]).filter(|x| !x.is_nan()).map(|x| variables[i].score(x))
        });
        let mode = |(variable, codes): (&Variable, ArrayView1<'_, Option<f64>>)| {
            let mut counts = vec![0.0; variable.categories().filter(|_| variable.is_unordered())?];
            for (code, weight) in codes.iter().zip(&rows.weights) {
                code.iter().for_each(|&code| counts[code as usize] += weight);
            }
            Some(likeliest(counts.len(), |code| counts[code]))
        };
        let modes = variables.iter().zip(scores.rows()).map(mode).collect();
        let are_fitted = newdata.is_none();
        let clusters = fit.plan().table().design().clusters.as_deref().filter(|_| are_fitted);
        let units = SamplingUnits::new(clusters, rows.weights.len());
        Ok(Self { rows, are_fitted, variables, scores, modes, units, seed })
    }

    pub(super) fn values(&self) -> ArrayView2<'_, f64> {
        self.rows.values.view()
    }

    /// No errors yet, and the bootstrap weights of the `draw` of this number.
    pub(super) fn begin(&self, draw: usize) -> DrawErrors<'_> {
        let mut rng = random::stream(self.seed, u64::MAX / 7 + draw as u64);
        let none_yet = |scores: ArrayView1<'_, Option<f64>>| {
            let origin = scores.iter().find_map(|&score| score).unwrap_or(0.0);
            [ErrorSums { origin, ..ErrorSums::default() }; 2]
        };
        let sums = self.scores.rows().into_iter().map(none_yet).collect();
        let resampled = self.units.resample(&self.rows.weights, &mut rng);
        DrawErrors { scoring: self, resampled, sums }
    }

    /// `sums` has what each draw [finished](DrawErrors::finish) with.
    pub(super) fn summarise(&self, sums: &[Vec<[ErrorSums; 2]>]) -> Vec<Predictability> {
        let summarise = |(i, variable): (usize, &Variable)| {
            let [given, resampled] =
                [0, 1].map(|k| sums.iter().map(move |by_variable| by_variable[i][k]));
            let mut explained = Interval {
                mean: Interval::of(given.map(|sums| sums.explained(variable))).mean,
                ..Interval::of(resampled.clone().map(|sums| sums.explained(variable)))
            };
            let is_guessed = variable.categories() == Some(2) || variable.is_unordered();
            if self.are_fitted && !is_guessed && !explained.mean.is_nan() {
                let refitted = resampled.map(|sums| sums.squared_correlation());
                explained.upper = Interval::of(refitted).upper;
            }
            Predictability { explained, baseline_error: sums[0][i][0].baseline_error(variable) }
        };
        self.variables.iter().enumerate().map(summarise).collect()
    }
}

impl DrawErrors<'_> {
    /// Adds those of variable i in some `rows`, given each `quantity` of its conditional in a row:
    /// the probabilities of its categories, or its mean and its standard deviation.
    pub(super) fn add(
        &mut self,
        i: usize,
        rows: Range<usize>,
        quantity: impl Fn(usize, usize) -> f64,
    ) {
        let (scoring, [given, resampled]) = (self.scoring, &mut self.sums[i]);
        for row in rows {
            let Some(score) = scoring.scores[(i, row)] else { continue };
            let miss = residual(&scoring.variables[i], score, |k| quantity(k, row));
            // All that counts of an unordered variable's score is whether it misses the mode.
            let score = scoring.modes[i].map_or(score, |mode| f64::from(score != mode));
            given.add(scoring.rows.weights[row], score, miss);
            resampled.add(self.resampled[row], score, miss);
        }
    }

    /// For each variable, the sums under the rows' own weights and under the bootstrap's.
    pub(super) fn finish(self) -> Vec<[ErrorSums; 2]> {
        self.sums
    }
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
pub(super) struct ErrorSums {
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
            _ if variable.is_unordered() => self.origin + mean,
            Some(2) => mean.abs().min(1.0 - mean.abs()),
            _ => square - mean * mean,
        }
    }

    fn explained(&self, variable: &Variable) -> f64 {
        let baseline = self.baseline_error(variable);
        if baseline > 0.0 { 1.0 - self.error / self.weight / baseline } else { f64::NAN }
    }
}

/// The code, of so many, that has the largest `share`.
fn likeliest(count: usize, share: impl Fn(usize) -> f64) -> f64 {
    (0..count).max_by(|&a, &b| share(a).total_cmp(&share(b))).unwrap_or(0) as f64
}

/// An observed `score` less its prediction from the conditional distribution with these quantities.
fn residual(variable: &Variable, score: f64, quantity: impl Fn(usize) -> f64) -> f64 {
    match variable.categories() {
        Some(count) if variable.is_unordered() => f64::from(score != likeliest(count, quantity)),
        Some(2) => variable.value(score) - f64::from(quantity(1) > 0.5),
        Some(count) => {
            variable.value(score) - (1..count).map(|c| c as f64 * quantity(c)).sum::<f64>()
        }
        None => score - variable.expected_score(quantity(0), quantity(1)),
    }
}
