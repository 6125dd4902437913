//! Simulated rows of a fit that is read through its conditionals.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::super::{CHUNK, SimulationSettings};
use super::{ByRow, Drawn, REDRAWING_SWEEPS, sweep};
use crate::error::{Error, Result};
use crate::prior::ReferenceScale;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The fewest Gibbs sweeps of a row that is simulated from nothing.
const SWEEPS: usize = 300;
/// In the sweeps of a simulated row, continuous variables forget their start if no eigenvalue of their precision
/// matrix, which has a unit diagonal, is below this.
const LEAST_EIGENVALUE: f64 = 0.005;
/// A trial of so many rows must have every mean within so many sds of the data's.
const TRIAL_ROWS: usize = 4 * CHUNK;
const MOST_MISS: f64 = 0.25;

impl ByRow<'_> {
    /// As [`Inference::simulate`](crate::Inference::simulate).
    pub fn simulate(
        &self,
        draws: Option<usize>,
        covariates: impl FnOnce(usize) -> Result<Array2<f64>>,
        settings: SimulationSettings,
        progress: &Progress,
    ) -> Result<Array2<f64>> {
        let parameters = self.parameters(draws)?;
        let blank =
            self.blank(settings.covariates(&self.coder, parameters.len(), covariates)?.view());
        self.check(blank.view())?;
        self.coder.require_covariates(blank.view())?;
        let mut values =
            Array2::from_shape_fn((parameters.len() * settings.rows, blank.ncols()), |(row, k)| {
                blank[(row % settings.rows, k)]
            });
        self.fit.pool.install(|| {
            progress.begin("simulating", parameters.len());
            self.require_likeness(settings, progress)?;
            let sets =
                Vec::from_iter(values.axis_chunks_iter_mut(Axis(0), settings.rows).zip(0u64..));
            sets.into_par_iter().zip(&parameters).try_for_each(|((set, number), draw)| {
                self.fill(set, draw, (settings, number << 32), progress)?;
                progress.step()
            })
        })?;
        Ok(values)
    }

    /// These `values`, with their missing cells drawn at the posterior means.
    pub fn complete(
        &self,
        mut values: Array2<f64>,
        seed: u64,
        progress: &Progress,
    ) -> Result<Array2<f64>> {
        let rows =
            self.completed(values.view(), &mut random::stream(seed, u64::MAX / 5), progress)?;
        self.write(&rows, values.view_mut(), f64::is_nan);
        Ok(values)
    }

    /// Turns some fitted rows into a replicate at these `parameters`, and keeps their covariates.
    ///
    /// If the model is right, each row is a draw from its own distribution already, and stays one under
    /// every sweep. So the sweeps need no burn-in, and serve only to forget the answers. Whatever they
    /// keep of those makes a replicate more like the data, and so raises no false alarm.
    pub fn replicate(
        &self,
        mut values: ArrayViewMut2<'_, f64>,
        parameters: &[f64],
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        for chunk in values.axis_chunks_iter_mut(Axis(0), CHUNK) {
            let mut rows = self.conditionals(chunk.view(), Drawn::All)?;
            rows.set(parameters);
            sweep(&mut rows, REDRAWING_SWEEPS, rng, progress)?;
            self.write(&rows, chunk, |_| true);
        }
        Ok(())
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
        chunks.into_par_iter().try_for_each(|(chunk, stream)| {
            let mut rows = self.conditionals(chunk.view(), Drawn::All)?;
            rows.set(parameters);
            if !rows.has_precision_above(LEAST_EIGENVALUE) {
                let problem = "gives its continuous variables no usable joint distribution at some of \
                               these values of the moderators, as their precision matrix is nearly \
                               singular there or worse; simulate at values nearer the average";
                return Err(Error::argument("fit", problem));
            }
            let mut rng = random::stream(settings.seed, stream);
            sweep(&mut rows, SWEEPS.max(settings.least_sweeps), &mut rng, progress)?;
            self.write(&rows, chunk, |_| true);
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
        self.fill(trial.view_mut(), &self.means(), streams, progress)?;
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
