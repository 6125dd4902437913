//! Rows drawn from a joint distribution.
//!
//! With B the weights between the discrete scores x and the continuous y, and G = 2BΘ⁻¹, y given x
//! is N(m + Gᵀx, Θ⁻¹). On its own, x is a discrete field with GBᵀ added to its weights, diagonal
//! included, and 2Bm to its slopes. So only x needs a Markov chain. Covariates shift m, and
//! *push* the slopes of x, by other amounts in each row.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis};
use rand::RngExt;
use rayon::prelude::*;

use super::chains::{CHAINS, Chains};
use super::{Ensemble, Joint};
use crate::error::{Result, require};
use crate::joint::Own;
use crate::kernel::{Categories, Cholesky, Matrix, Padded, add_scaled, dot};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The most values that one call simulates: 2 GB of them.
const MOST_VALUES: usize = 250_000_000;

/// Beside larger terms, rounding would erase the moderate ones.
const LARGEST_EFFECT: f64 = 1e9;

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

/// The rows of each member of `ensemble`, one data set below the other.
pub fn simulate(
    ensemble: &Ensemble<'_>,
    settings: SimulationSettings,
    progress: &Progress,
) -> Result<Array2<f64>> {
    simulate_given(ensemble, |rows| Ok(Array2::zeros((rows, 0))), settings, progress)
}

/// The same for a network with covariates. `covariates(rows)` gives those of a data set, as
/// [`Fit::draw_covariates`](crate::Fit::draw_covariates) does, and they end each simulated row.
pub fn simulate_given(
    ensemble: &Ensemble<'_>,
    covariates: impl FnOnce(usize) -> Result<Array2<f64>>,
    settings: SimulationSettings,
    progress: &Progress,
) -> Result<Array2<f64>> {
    let first = ensemble.member(0);
    let (sets, order, width) = (ensemble.count(), first.variables.len(), first.width());
    let most = MOST_VALUES / (sets * width);
    let requirement = format!("must be 1 to {most} for {sets} data set(s) of {width} variables");
    require(
        (1..=most).contains(&settings.rows),
        "the number of rows",
        &requirement,
        settings.rows,
    )?;
    let given = covariates(settings.rows)?;
    let requirement = format!("must have {} rows of {} covariates", settings.rows, width - order);
    require(
        given.dim() == (settings.rows, width - order),
        "newdata",
        &requirement,
        format!("{:?}", given.dim()),
    )?;
    progress.begin("simulating", sets * settings.rows.div_ceil(BATCH));
    let mut values = Array2::zeros((sets * settings.rows, width));
    let parts: Vec<_> = values.axis_chunks_iter_mut(Axis(0), settings.rows).collect();
    parts.into_par_iter().enumerate().try_for_each(|(k, mut part)| {
        part.view_mut().split_at(Axis(1), order).1.assign(&given);
        first.check(part.view()).and_then(|()| first.require_covariates(part.view()))?;
        let mut rng = random::stream(settings.seed, k as u64);
        let joint = ensemble.member(k);
        let simulator =
            Simulator::new(&joint, part.view(), settings.least_sweeps, &mut rng, progress)?;
        simulator.fill(part, &mut rng, progress, || progress.step())
    })?;
    Ok(values)
}

/// A distribution, ready to be drawn from.
pub(super) struct Simulator<'a> {
    joint: &'a Joint,
    discrete: Vec<usize>,
    continuous: Vec<usize>,
    chains: Chains,
    factor: Cholesky,
    /// G: discrete × continuous.
    regression: Matrix,
    /// Discrete × term: the push of each term.
    pushes: Matrix,
}

impl<'a> Simulator<'a> {
    /// `rows` have the covariates that it will be given.
    pub fn new(
        joint: &'a Joint,
        rows: ArrayView2<'_, f64>,
        least_sweeps: usize,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Self> {
        let ((discrete, continuous), factor) = (joint.by_kind(), joint.factor()?);
        let mut regression = Matrix::zeros(discrete.len(), continuous.len());
        for (row, &i) in discrete.iter().enumerate() {
            for (k, coupling) in couplings(joint, i, &continuous) {
                regression[(row, k)] = coupling;
            }
            factor.solve_in_place(regression.row_mut(row));
        }
        let marginal = discrete_marginal(joint, &regression);
        let weights = marginal.neighbours.iter().flatten().map(|&(_, coupling)| coupling);
        let mains = marginal.own.iter().flat_map(|own| match own {
            Own::Discrete(mains) => mains.logs(),
            Own::Continuous { .. } => &[],
        });
        for effect in weights.chain(mains.copied()) {
            let requirement = "must give the discrete variables effects of at most 1e9";
            require(
                effect.abs() <= LARGEST_EFFECT,
                "the parameters",
                requirement,
                format_args!("{effect:e}"),
            )?;
        }
        let mut pushes = Matrix::zeros(discrete.len(), joint.effects.columns());
        for (row, &i) in discrete.iter().enumerate() {
            add_scaled(pushes.row_mut(row), 1.0, joint.effects.row(i));
            for (k, coupling) in couplings(joint, i, &continuous) {
                add_scaled(pushes.row_mut(row), coupling, joint.effects.row(continuous[k]));
            }
        }
        let typical = typical_pushes(joint, &pushes, rows);
        let chains = Chains::settle(&marginal, &typical, least_sweeps, rng, progress)?;
        Ok(Self { joint, discrete, continuous, chains, factor, regression, pushes })
    }

    /// Fills the variables of `values`, whose covariates are given, in parallel batches, and calls `done` after each.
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
                chains
                    .push(chain, (0..self.discrete.len()).map(|k| dot(terms, self.pushes.row(k))));
            }
            let scores = chains.next(rng, progress)?;
            for (chain, mut row) in rows.rows_mut().into_iter().enumerate() {
                let x = (0..self.discrete.len()).map(|k| (k, scores[(k, chain)]));
                for ((_, score), &i) in x.clone().zip(&self.discrete) {
                    row[i] = self.joint.variables[i].value(score);
                }
                self.regression.combine_rows(x, &mut shift);
                noise[..order].fill_with(|| random::normal(rng));
                self.factor.solve_upper_in_place(&mut noise);
                for (k, &i) in self.continuous.iter().enumerate() {
                    let mean = self.joint.mean(i) + dot(&terms[chain], self.joint.effects.row(i));
                    row[i] = self.joint.variables[i].value(mean + shift[k] + noise[k]);
                }
            }
        }
        Ok(())
    }
}

/// The pushes of a low, a middling and a high one among the first `rows`; none without covariates.
fn typical_pushes(joint: &Joint, pushes: &Matrix, rows: ArrayView2<'_, f64>) -> Vec<Vec<f64>> {
    if pushes.columns() == 0 {
        return Vec::new();
    }
    let of_row = |row: ArrayView1<'_, f64>| {
        let terms: Vec<f64> = joint.terms(row.view()).collect();
        (0..pushes.rows()).map(|k| dot(&terms, pushes.row(k))).collect()
    };
    let mut all: Vec<Vec<f64>> = rows.rows().into_iter().take(200).map(of_row).collect();
    all.sort_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
    [1, 5, 9].iter().map(|tenths| all[all.len() * tenths / 10].clone()).collect()
}

/// The neighbours of variable i that are `among` some variables, by their places there, with 2ω.
fn couplings<'a>(
    joint: &'a Joint,
    i: usize,
    among: &'a [usize],
) -> impl Iterator<Item = (usize, f64)> + Clone {
    joint.neighbours[i].iter().filter_map(|&(j, w)| Some((among.binary_search(&j).ok()?, w)))
}

/// The distribution of the discrete variables alone.
fn discrete_marginal(joint: &Joint, regression: &Matrix) -> Joint {
    let (discrete, continuous) = joint.by_kind();
    let mut marginal = Joint::new(&[], []);
    for (place, &i) in discrete.iter().enumerate() {
        let cross: Vec<_> = couplings(joint, i, &continuous).collect();
        let induced = |other| cross.iter().map(|&(k, w)| w * regression[(other, k)]).sum();
        let mut total: Vec<f64> = (0..discrete.len()).map(induced).collect();
        couplings(joint, i, &discrete).for_each(|(other, coupling)| total[other] += coupling);
        let curvature = 0.5 * std::mem::take(&mut total[place]);
        let slope: f64 = cross.iter().map(|&(k, w)| w * joint.mean(continuous[k])).sum();

        let (variable, Own::Discrete(mains)) = (&joint.variables[i], &joint.own[i]) else {
            continue;
        };
        let logs = mains.logs().iter().enumerate().map(|(code, log)| {
            let score = variable.score(code as f64);
            log + score * (slope + curvature * score)
        });
        marginal.variables.push(variable.clone());
        marginal.own.push(Own::Discrete(Categories::new(logs.collect())));
        marginal
            .neighbours
            .push(total.into_iter().enumerate().filter(|&(_, w)| w != 0.0).collect());
    }
    marginal
}
