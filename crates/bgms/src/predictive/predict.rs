//! Predictions of each variable from all the others.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::by_row::ByRow;
use super::{CHUNK, Ensemble, Joint};
use crate::error::{Result, require};
use crate::fit::Inference;
use crate::joint::{Conditionals, NormalSummary};
use crate::kernel::Matrix;
use crate::pool::enter;
use crate::progress::Progress;

/// The conditional distributions of one variable, as rows × quantities: the probability of each
/// category, or a mean and a standard deviation. A row is NaN if another variable is missing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// The quantities of the mixture over the members of an ensemble.
    pub estimate: Array2<f64>,
    /// The standard deviation of each quantity between the members.
    pub spread: Array2<f64>,
}

/// Predicts each of `targets` in every row of `values`.
pub fn predict(
    ensemble: &Ensemble<'_>,
    values: ArrayView2<'_, f64>,
    targets: &[usize],
    progress: &Progress,
) -> Result<Vec<Prediction>> {
    enter!(ensemble.pool, predict(ensemble, values, targets, progress));
    let joint = ensemble.member(0);
    joint.check(values)?;
    Prediction::check_targets(&joint, targets)?;
    let predictions =
        average(ensemble, &joint.scores(values), targets, NormalSummary::Moments, progress)?;
    Ok(Prediction::in_users_units(predictions, &joint, values, targets))
}

impl Inference {
    /// [Predicts](fn@predict) with at most so many `draws`, or else with the posterior means. With moderators,
    /// each row has the weights that its own values give it.
    pub fn predict(
        &self,
        draws: Option<usize>,
        values: ArrayView2<'_, f64>,
        targets: &[usize],
        progress: &Progress,
    ) -> Result<Vec<Prediction>> {
        enter!(self.pool, self.predict(draws, values, targets, progress));
        match ByRow::of(self)? {
            Some(source) => source.predict(draws, values, targets, progress),
            None => predict(&self.ensemble_or_means(draws, progress)?, values, targets, progress),
        }
    }
}

impl Prediction {
    pub(super) fn check_targets(joint: &Joint, targets: &[usize]) -> Result<()> {
        targets.iter().try_for_each(|&target| {
            require(
                target < joint.variables.len(),
                "variables",
                "must be columns of the data",
                target,
            )
        })
    }

    /// Turns the `predictions` of scores into those of values, and blanks the rows that lack a predictor.
    pub(super) fn in_users_units(
        mut predictions: Vec<Self>,
        joint: &Joint,
        values: ArrayView2<'_, f64>,
        targets: &[usize],
    ) -> Vec<Self> {
        let variables = &joint.variables;
        let missing = values.map_axis(Axis(1), |row| row.iter().filter(|x| x.is_nan()).count());
        for (Prediction { estimate, spread }, &i) in predictions.iter_mut().zip(targets) {
            let (variable, unexplained) = (&variables[i], joint.variance_from_censoring(i));
            let rows = estimate.rows_mut().into_iter().zip(spread.rows_mut());
            for (row, (mut estimate, mut spread)) in rows.enumerate() {
                if missing[row] > usize::from(values[(row, i)].is_nan()) {
                    estimate.fill(f64::NAN);
                    spread.fill(f64::NAN);
                } else if variable.categories().is_none() {
                    // The mean variance, plus the variance of the means.
                    let variance = estimate[1].powi(2) + spread[1].powi(2) + spread[0].powi(2);
                    let sd = (variance + unexplained(values.row(row))).sqrt();
                    let value = variable.moments(estimate[0], sd);
                    (estimate[0], estimate[1]) = (value.mean, value.sd);
                    (spread[0], spread[1]) = (spread[0] * value.slope, spread[1] * value.sd / sd);
                }
            }
        }
        predictions
    }
}

/// The mean and the standard deviation, over an ensemble, of the quantities of each target, in rows
/// with these `scores` (variable or term × row).
pub(super) fn average(
    ensemble: &Ensemble<'_>,
    scores: &Matrix,
    targets: &[usize],
    normal: NormalSummary,
    progress: &Progress,
) -> Result<Vec<Prediction>> {
    let rows = scores.columns();
    require(rows >= 1, "newdata", "must have at least 1 row", rows)?;
    let (first, count) = (ensemble.member(0), ensemble.count());
    let average_chunk = |first_row: usize| {
        let mut conditionals = Conditionals::new(scores.columns_from(first_row, CHUNK), normal);
        // Welford's running mean and sum of squares.
        let start = |&i: &usize| conditionals.of(&first, i).to_vec();
        let mut means: Vec<Vec<f64>> = targets.iter().map(start).collect();
        let mut squares: Vec<Vec<f64>> = means.iter().map(|mean| vec![0.0; mean.len()]).collect();
        for k in 1..count {
            progress.step()?;
            let (joint, share) = (ensemble.member(k), 1.0 / (k + 1) as f64);
            for ((&i, means), squares) in targets.iter().zip(&mut means).zip(&mut squares) {
                for ((x, mean), square) in conditionals.of(&joint, i).iter().zip(means).zip(squares)
                {
                    let step = x - *mean;
                    *mean += share * step;
                    *square += step * (x - *mean);
                }
            }
        }
        let stride = conditionals.stride();
        let by_row = |flat: &[f64]| {
            let shape = (CHUNK.min(rows - first_row), flat.len() / stride);
            Array2::from_shape_fn(shape, |(row, quantity)| flat[quantity * stride + row])
        };
        let predictions = means.iter().zip(&squares).map(|(means, squares)| Prediction {
            estimate: by_row(means),
            spread: by_row(squares).mapv_into(|square| (square / count as f64).sqrt()),
        });
        progress.step().map(|()| predictions.collect::<Vec<_>>())
    };
    let chunks: Vec<usize> = (0..rows).step_by(CHUNK).collect();
    progress.begin("predicting", chunks.len() * count);
    let parts: Vec<_> = chunks.into_par_iter().map(average_chunk).collect::<Result<_>>()?;
    let join = |target: usize| {
        let shape = (rows, parts[0][target].estimate.ncols());
        let whole = |field: fn(&Prediction) -> &Array2<f64>| {
            Array2::from_shape_fn(shape, |(row, k)| {
                field(&parts[row / CHUNK][target])[(row % CHUNK, k)]
            })
        };
        Prediction { estimate: whole(|part| &part.estimate), spread: whole(|part| &part.spread) }
    };
    Ok((0..targets.len()).map(join).collect())
}
