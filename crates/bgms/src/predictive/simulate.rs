//! Rows drawn from a joint distribution. Only the discrete variables need a Markov chain.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use rand::RngExt;
use rayon::prelude::*;

use super::by_row::ByRow;
use super::{Ensemble, Joint};
use crate::error::{Result, require};
use crate::fit::Inference;
use crate::joint::{CHAINS, Chains, DiscreteMarginal, Resources};
use crate::kernel::{Padded, dot};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The most values that one call simulates: 2 GB of them.
pub(crate) const MOST_VALUES: usize = 250_000_000;

/// The rows that one task simulates.
const BATCH: usize = 64 * CHAINS;

/// What to simulate from each distribution.
#[derive(Clone, Copy, Debug)]
pub struct SimulationSettings {
    /// The number of rows.
    pub rows: usize,
    /// The fewest Gibbs sweeps for each row. More are taken where the network needs them.
    pub least_sweeps: usize,
    /// Fixes every draw.
    pub seed: u64,
}

impl SimulationSettings {
    /// Refuses so many `sets` from `joint` if they have no rows, or too many.
    pub(super) fn check_size(self, joint: &Joint, sets: usize) -> Result<()> {
        let (width, most) = (joint.width(), MOST_VALUES / (sets * joint.width()));
        let requirement =
            format!("must be 1 to {most} for {sets} data set(s) of {width} variables");
        require((1..=most).contains(&self.rows), "the number of rows", &requirement, self.rows)
    }

    /// Checks the size of so many `sets` from `joint`, and then the covariates of their rows.
    pub(super) fn covariates(
        self,
        joint: &Joint,
        sets: usize,
        covariates: impl FnOnce(usize) -> Result<Array2<f64>>,
    ) -> Result<Array2<f64>> {
        self.check_size(joint, sets)?;
        let (order, width, rows) = (joint.variables.len(), joint.width(), self.rows);
        let given = covariates(rows)?;
        let requirement = format!("must have {rows} rows of {} covariates", width - order);
        let shape = given.dim();
        require(shape == (rows, width - order), "newdata", &requirement, format!("{shape:?}"))?;
        Ok(given)
    }
}

/// The rows of each member of `ensemble`, one data set below the other. Those of a fit are
/// [corrected](Joint::corrected) first.
pub fn simulate(
    ensemble: &Ensemble<'_>,
    settings: SimulationSettings,
    progress: &Progress,
) -> Result<Array2<f64>> {
    simulate_given(ensemble, |rows| Ok(Array2::zeros((rows, 0))), settings, progress)
}

/// [Simulates](simulate) a network with covariates. `covariates(rows)` gives those of a data set, as
/// [`draw_covariates`](crate::Inference::draw_covariates) does, and they end each simulated row.
pub fn simulate_given(
    ensemble: &Ensemble<'_>,
    covariates: impl FnOnce(usize) -> Result<Array2<f64>>,
    settings: SimulationSettings,
    progress: &Progress,
) -> Result<Array2<f64>> {
    let first = ensemble.member(0);
    let (sets, order, width) = (ensemble.count(), first.variables.len(), first.width());
    let (rows, given) = (settings.rows, settings.covariates(&first, sets, covariates)?);
    ensemble.pool.install(|| first.prepare_correction(progress))?;
    progress.begin("simulating", sets * rows.div_ceil(BATCH));
    let mut values = Array2::zeros((sets * rows, width));
    let parts: Vec<_> = values.axis_chunks_iter_mut(Axis(0), rows).collect();
    let fill = |(k, mut part): (usize, ndarray::ArrayViewMut2<'_, f64>)| {
        part.view_mut().split_at(Axis(1), order).1.assign(&given);
        first.check(part.view()).and_then(|()| first.require_covariates(part.view()))?;
        let mut rng = random::stream(settings.seed, k as u64);
        let simulator = Simulator::new(
            &ensemble.member(k),
            part.view(),
            settings.least_sweeps,
            &mut rng,
            progress,
        )?;
        simulator.fill(part, &mut rng, progress, || progress.step())
    };
    ensemble.pool.install(|| parts.into_par_iter().enumerate().try_for_each(fill))?;
    Ok(values)
}

impl Inference {
    /// [Simulates](simulate_given) a data set for each of at most so many `draws`, or else one at the
    /// posterior means. With moderators or unordered variables the parameters are not
    /// [corrected](Joint::corrected), so a fit whose rows would be unlike its data is refused.
    pub fn simulate(
        &self,
        draws: Option<usize>,
        covariates: impl FnOnce(usize) -> Result<Array2<f64>>,
        settings: SimulationSettings,
        progress: &Progress,
    ) -> Result<Array2<f64>> {
        if let Some(source) = ByRow::of(self)? {
            return source.simulate(draws, covariates, settings, progress);
        }
        simulate_given(&self.ensemble_or_means(draws, progress)?, covariates, settings, progress)
    }
}

/// A distribution, ready to be drawn from.
pub(super) struct Simulator {
    joint: Joint,
    discrete: Vec<usize>,
    continuous: Vec<usize>,
    chains: Chains,
    marginal: DiscreteMarginal,
}

impl Simulator {
    /// [Corrects](Joint::corrected) `joint`, and runs the chains to convergence. `rows` have the covariates that the simulation will be
    /// given.
    pub fn new(
        joint: &Joint,
        rows: ArrayView2<'_, f64>,
        least_sweeps: usize,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Self> {
        let (joint, converged) = joint.corrected_with_chains(progress)?;
        let marginal = DiscreteMarginal::of(&joint)?;
        let terms = rows.rows().into_iter().map(|row| joint.terms(row).collect());
        let chains = match converged {
            Some(chains) => chains,
            None => marginal.converge(terms, &mut Resources::for_mixing(rng, progress))?,
        };
        let chains = chains.at_least_apart(least_sweeps);
        let (discrete, continuous) = joint.by_kind();
        Ok(Self { joint, discrete, continuous, marginal, chains })
    }

    /// Fills the variables of `values`, whose covariates are given. It works in parallel batches,
    /// and calls `done` after each.
    pub fn fill(
        &self,
        mut values: ArrayViewMut2<'_, f64>,
        rng: &mut Stream,
        progress: &Progress,
        done: impl Fn() -> Result<()> + Sync,
    ) -> Result<()> {
        let seed = rng.random();
        let batches: Vec<_> = values.axis_chunks_iter_mut(Axis(0), BATCH).collect();
        batches.into_par_iter().enumerate().try_for_each(|(number, batch)| {
            self.fill_batch(batch, &mut random::stream(seed, number as u64), progress)?;
            done()
        })
    }

    fn fill_batch(
        &self,
        mut values: ArrayViewMut2<'_, f64>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        let (mut chains, order) = (self.chains.clone(), self.continuous.len());
        let (mut noise, mut shift) = (Padded::zeros(order), Padded::zeros(order));
        for mut rows in values.axis_chunks_iter_mut(Axis(0), CHAINS) {
            let terms: Vec<Vec<f64>> =
                rows.rows().into_iter().map(|row| self.joint.terms(row).collect()).collect();
            for (chain, terms) in terms.iter().enumerate().filter(|(_, terms)| !terms.is_empty()) {
                chains.set_offsets(chain, self.marginal.offsets(terms));
            }
            let scores = chains.next(rng, progress)?;
            for (chain, mut row) in rows.rows_mut().into_iter().enumerate() {
                let x = (0..self.discrete.len()).map(|k| (k, scores[(k, chain)]));
                for ((_, score), &i) in x.clone().zip(&self.discrete) {
                    row[i] = self.joint.variables[i].value(score);
                }
                self.marginal.regression.combine_rows(x, &mut shift);
                noise[..order].fill_with(|| random::normal(rng));
                self.marginal.factor.solve_upper_in_place(&mut noise);
                for (k, &i) in self.continuous.iter().enumerate() {
                    let mean = self.joint.mean(i) + dot(&terms[chain], self.joint.effects.row(i));
                    row[i] = self.joint.variables[i].value(mean + shift[k] + noise[k]);
                }
            }
        }
        Ok(())
    }
}
