//! Predictions and simulated rows, each under the weights that its own moderators give it.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, Zip, concatenate};
use rayon::prelude::*;

use crate::error::{Error, Result, require};
use crate::fit::Inference;
use crate::joint::{CHUNK, Joint};
use crate::kernel::Matrix;
use crate::model::conditional::{RowConditionals, VaryingRows};
use crate::pool::enter;
use crate::predictive::{Predictability, Prediction, Scoring, SimulationSettings};
use crate::prior::ReferenceScale;
use crate::progress::Progress;
use crate::random;

/// The fewest Gibbs sweeps of a simulated row.
const SWEEPS: usize = 300;
/// The sweeps that draw the missing and the censored cells of a row that is scored.
const IMPUTING_SWEEPS: usize = 50;
/// In the sweeps of a simulated row, continuous variables forget their start if no eigenvalue of their precision
/// matrix, which has a unit diagonal, is below this.
const LEAST_EIGENVALUE: f64 = 0.005;
/// A trial of so many rows must have every mean within so many sds of the data's.
const TRIAL_ROWS: usize = 4 * CHUNK;
const MOST_MISS: f64 = 0.25;

/// A fit, with a distribution without parameters that checks and codes its rows.
struct ModeratedRows<'a> {
    fit: &'a Inference,
    coder: Joint,
}

impl<'a> ModeratedRows<'a> {
    fn new(fit: &'a Inference) -> Result<Self> {
        require(
            fit.plan().is_by_row(),
            "fit",
            "must have moderators or unordered variables",
            "neither",
        )?;
        if fit.plan().model_settings().strata().count() > 1 {
            return Err(Error::argument("group", "must be chosen: each has a network of its own"));
        }
        fit.require_margins()?;
        Ok(Self { fit, coder: fit.joints()(&[]) })
    }

    /// The value of every slot in each of at most so many `draws`, or else at the posterior means.
    fn parameters(&self, draws: Option<usize>) -> Result<Vec<Vec<f64>>> {
        let Some(most) = draws else {
            return Ok(vec![self.fit.summary().estimates.iter().map(|row| row.mean).collect()]);
        };
        require(most >= 1, "ndraws", "must be at least 1", most)?;
        Ok(self.fit.thinned(most).map(|draw| self.fit.plan().layout().dense(draw)).collect())
    }

    /// Refuses values that their columns cannot take, and moderators beyond those of the data.
    fn check(&self, values: ArrayView2<'_, f64>) -> Result<()> {
        self.coder.check(values)?;
        for moderator in self.fit.plan().model_settings().moderators() {
            let ([name], [factor]) = (&moderator.covariates[..], moderator.coding().factors())
            else {
                continue;
            };
            let [low, high] = self.fit.moderator_range(name)?;
            let column = values.column(self.coder.variables().len() + factor.covariate);
            if let Some(value) = column.iter().find(|&&value| value < low || value > high) {
                let problem = format!(
                    "has {value} for the moderator {name:?}, but its weights are known only from \
                     {low} to {high}; leave such rows out"
                );
                return Err(Error::argument("newdata", problem));
            }
        }
        Ok(())
    }

    /// The conditionals of some rows, whose missing cells start at their means.
    fn conditionals(&self, values: ArrayView2<'_, f64>) -> Result<RowConditionals<'a>> {
        let (plan, variables) = (self.fit.plan(), self.coder.variables());
        let (order, rows, scores) = (variables.len(), values.nrows(), self.coder.scores(values));
        let scales = plan.reference_scales()?;
        let value = |node: usize, row: usize| match variables[node].categories() {
            Some(_) if values[(row, node)].is_nan() => scales[node].centre.round(),
            Some(_) => values[(row, node)],
            None => scores[(node, row)],
        };
        let unknown = |node: usize| {
            let cell = |(row, &value): (usize, &f64)| match value.is_nan() {
                true => Some((row, None)),
                false => variables[node].score_range(value).map(|range| (row, Some(range))),
            };
            values.column(node).iter().enumerate().filter_map(cell).collect()
        };
        let columns = Vec::from_iter(plan.model_settings().moderators().iter().flat_map(|one| {
            one.coding().columns(rows, |covariate, row| values[(row, order + covariate)])
        }));
        let rows = VaryingRows {
            values: Matrix::from_fn(order, rows, value),
            terms: Matrix::from_fn(scores.rows() - order, rows, |k, row| scores[(order + k, row)]),
            moderators: Matrix::from_fn(columns.len(), rows, |k, row| columns[k][row]),
            unknown: (0..order).map(unknown).collect(),
        };
        let conditionals = plan.conditional().and_then(|model| model.on_rows(rows));
        conditionals.ok_or_else(|| Error::argument("fit", "must have moderators"))
    }

    /// Rows without variables, that have these `covariates`.
    fn blank(&self, covariates: ArrayView2<'_, f64>) -> Array2<f64> {
        let order = self.coder.variables().len();
        Array2::from_shape_fn((covariates.nrows(), order + covariates.ncols()), |(row, k)| {
            k.checked_sub(order).map_or(f64::NAN, |k| covariates[(row, k)])
        })
    }

    /// Fills the variables of blank `values` with draws at these `parameters`, in parallel chunks
    /// that use the random streams from `first_stream` on.
    fn fill(
        &self,
        mut values: ArrayViewMut2<'_, f64>,
        parameters: &[f64],
        (settings, first_stream): (SimulationSettings, u64),
        progress: &Progress,
    ) -> Result<()> {
        let chunks =
            Vec::from_iter(values.axis_chunks_iter_mut(Axis(0), CHUNK).zip(first_stream..));
        chunks.into_par_iter().try_for_each(|(mut chunk, stream)| {
            let mut rows = self.conditionals(chunk.view())?;
            rows.set(parameters);
            if !rows.has_precision_above(LEAST_EIGENVALUE) {
                let problem = "gives its continuous variables no usable joint distribution at some of \
                               these values of the moderators, as their precision matrix is nearly \
                               singular there or worse; simulate at values nearer the average";
                return Err(Error::argument("fit", problem));
            }
            let mut rng = random::stream(settings.seed, stream);
            for _ in 0..SWEEPS.max(settings.least_sweeps) {
                progress.check()?;
                rows.sweep(&mut rng);
            }
            for (node, variable) in self.coder.variables().iter().enumerate() {
                for (row, cell) in chunk.column_mut(node).iter_mut().enumerate() {
                    let drawn = rows.value(node, row);
                    *cell = variable.categories().map_or_else(|| variable.value(drawn), |_| drawn);
                }
            }
            Ok(())
        })
    }

    /// Conditionals can fit well, and yet have a joint distribution with a second mode that the data
    /// lack. So rows are simulated at the fitted covariates first, and must resemble the data.
    fn require_likeness(&self, settings: SimulationSettings, progress: &Progress) -> Result<()> {
        let (plan, variables) = (self.fit.plan(), self.coder.variables());
        if variables.iter().all(|variable| variable.categories().is_none()) {
            return Ok(());
        }
        self.fit.require_rows("simulating discrete variables with moderators or unordered ones")?;
        let seed = plan.sampler_settings().seed;
        let mut trial = self.blank(self.fit.draw_covariates(TRIAL_ROWS, seed)?.view());
        let streams = (SimulationSettings { seed, ..settings }, 1 << 62);
        self.fill(trial.view_mut(), &self.parameters(None)?[0], streams, progress)?;
        for (column, codes) in plan.table().columns().iter().zip(trial.columns()) {
            let weights = plan.table().weights();
            let scale = ReferenceScale::alone(column, weights)?;
            let square = |(level, share): (usize, f64)| {
                let count = codes.iter().filter(|&&code| code == level as f64).count();
                (count as f64 / TRIAL_ROWS as f64 - share).powi(2)
            };
            let distance = if column.is_unordered() {
                column.level_shares(weights).into_iter().enumerate().map(square).sum::<f64>().sqrt()
            } else {
                (codes.sum() / TRIAL_ROWS as f64 - scale.centre).abs()
            };
            if column.scale().is_some() && distance > MOST_MISS * scale.sd {
                let problem = format!(
                    "simulates rows unlike its data: the answers to {:?} are off by {:.1} sds. Its \
                     edges are sound, but with moderators or unordered variables, rows are not matched \
                     to the data's shares. Simulate from a fit that has those columns as covariates",
                    column.name,
                    distance / scale.sd
                );
                return Err(Error::argument("fit", problem));
            }
        }
        Ok(())
    }
}

/// As [`predict`](crate::predictive::predict), for a fit with moderators or unordered variables. It
/// averages over at most so many `draws`, or else uses the posterior means.
pub fn predict_moderated(
    fit: &Inference,
    draws: Option<usize>,
    values: ArrayView2<'_, f64>,
    targets: &[usize],
    progress: &Progress,
) -> Result<Vec<Prediction>> {
    enter!(fit.pool, predict_moderated(fit, draws, values, targets, progress));
    let source = ModeratedRows::new(fit)?;
    source.check(values)?;
    Prediction::check_targets(&source.coder, targets)?;
    require(values.nrows() >= 1, "newdata", "must have at least 1 row", values.nrows())?;
    let parameters = source.parameters(draws)?;
    // For each target, the running mean and sum of squares of its quantities, as in Welford's method.
    let average = |chunk: ArrayView2<'_, f64>| {
        let mut rows = source.conditionals(chunk)?;
        let zeros = |&node: &usize| {
            let quantities = source.coder.variables()[node].categories().unwrap_or(2);
            [(); 2].map(|()| Array2::<f64>::zeros((chunk.nrows(), quantities)))
        };
        let mut sums = Vec::from_iter(targets.iter().map(zeros));
        for (draw, count) in parameters.iter().zip(1u32..) {
            rows.set(draw);
            for (&node, [means, squares]) in targets.iter().zip(&mut sums) {
                let found = rows.distribution(node);
                Zip::indexed(means).and(squares).for_each(|(row, k), mean, square| {
                    let step = found[(k, row)] - *mean;
                    *mean += step / f64::from(count);
                    *square += step * (found[(k, row)] - *mean);
                });
            }
            progress.step()?;
        }
        Ok(sums)
    };
    let chunks = Vec::from_iter(values.axis_chunks_iter(Axis(0), CHUNK));
    progress.begin("predicting", chunks.len() * parameters.len());
    let parts: Vec<_> = chunks.into_par_iter().map(average).collect::<Result<_>>()?;
    let joined = |target: usize| {
        let [estimate, squares] = [0, 1].map(|k| {
            let views = Vec::from_iter(parts.iter().map(|part| part[target][k].view()));
            concatenate(Axis(0), &views).expect("every chunk has the same quantities")
        });
        let spread = squares.mapv_into(|square| (square / parameters.len() as f64).sqrt());
        Prediction { estimate, spread }
    };
    let predictions = (0..targets.len()).map(joined).collect();
    Ok(Prediction::in_users_units(predictions, &source.coder, values, targets))
}

/// As [`predictability`](crate::predictive::predictability), for a fit with moderators or unordered
/// variables.
pub fn predictability_moderated(
    fit: &Inference,
    newdata: Option<ArrayView2<'_, f64>>,
    draws: usize,
    seed: u64,
    progress: &Progress,
) -> Result<Vec<Predictability>> {
    enter!(fit.pool, predictability_moderated(fit, newdata, draws, seed, progress));
    let source = ModeratedRows::new(fit)?;
    let scoring = Scoring::new(fit, newdata, &source.coder, seed)?;
    let (values, parameters) = (scoring.values(), source.parameters(Some(draws))?);
    source.check(values)?;
    source.coder.require_covariates(values)?;
    require(values.nrows() >= 2, "newdata", "must have at least 2 rows", values.nrows())?;
    let (mut completed, mut rng) = (source.conditionals(values)?, random::stream(seed, 0));
    completed.set(&source.parameters(None)?[0]);
    for _ in 0..IMPUTING_SWEEPS {
        progress.check()?;
        completed.sweep(&mut rng);
    }
    let score = |rows: &mut RowConditionals, (number, draw): (usize, &Vec<f64>)| {
        rows.set(draw);
        let mut errors = scoring.begin(number);
        for node in 0..source.coder.variables().len() {
            let found = rows.distribution(node);
            errors.add(node, 0..values.nrows(), |k, row| found[(k, row)]);
        }
        progress.step().map(|()| errors.finish())
    };
    progress.begin("predicting", parameters.len());
    let by_draw = parameters.par_iter().enumerate().map_with(completed, score);
    Ok(scoring.summarise(&by_draw.collect::<Result<Vec<_>>>()?))
}

/// As [`simulate_given`](crate::predictive::simulate_given), for a fit with moderators or unordered
/// variables: a data set for each of at most so many `draws`, or one at the posterior means. The parameters are not
/// [corrected](Joint::corrected), so a fit whose rows would be unlike its data is refused.
pub fn simulate_moderated(
    fit: &Inference,
    draws: Option<usize>,
    covariates: impl FnOnce(usize) -> Result<Array2<f64>>,
    settings: SimulationSettings,
    progress: &Progress,
) -> Result<Array2<f64>> {
    let source = ModeratedRows::new(fit)?;
    let parameters = source.parameters(draws)?;
    let blank =
        source.blank(settings.covariates(&source.coder, parameters.len(), covariates)?.view());
    source.check(blank.view())?;
    source.coder.require_covariates(blank.view())?;
    let mut values =
        Array2::from_shape_fn((parameters.len() * settings.rows, blank.ncols()), |(row, k)| {
            blank[(row % settings.rows, k)]
        });
    fit.pool.install(|| {
        progress.begin("simulating", parameters.len());
        source.require_likeness(settings, progress)?;
        let sets = Vec::from_iter(values.axis_chunks_iter_mut(Axis(0), settings.rows).zip(0u64..));
        sets.into_par_iter().zip(&parameters).try_for_each(|((set, number), draw)| {
            source.fill(set, draw, (settings, number << 32), progress)?;
            progress.step()
        })
    })?;
    Ok(values)
}
