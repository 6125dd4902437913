//! What a study of some size can expect to find, by simulating studies and fitting them.

mod centred;
mod trial;

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use centred::centred_main_effects;
use trial::standardized_weights;
pub use trial::{Outcome, Trial};
pub(crate) use trial::{Truth, refill};

use super::by_row::ByRow;
use super::rows::Rows;
use super::{Ensemble, Joint, SimulationSettings, simulate_given};
use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::fit::{Fit, Network, Plan, limits};
use crate::math::{mean_and_squares, quantile, sorted};
use crate::pool::{Pool, enter};
use crate::posterior::Criteria;
use crate::progress::Progress;
use crate::random;
use crate::settings::{ModelSettings, SamplerSettings};
use crate::zratio::Engine;

const FEWEST_ROWS: usize = 10;

/// The options of a [`PowerStudy`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PowerSettings {
    /// The sample sizes, in complete rows.
    pub rows: Vec<usize>,
    /// The number of studies of each size.
    pub replicates: usize,
    /// The number of draws in the single chain that fits each study. Few are needed, because studies
    /// differ from each other far more than chains do.
    pub iter: usize,
    /// What the verdicts require.
    pub criteria: Criteria,
    /// Fixes the studies and their fits.
    pub seed: u64,
}

impl Default for PowerSettings {
    /// No sample sizes, and a fresh seed.
    fn default() -> Self {
        let SamplerSettings { seed, .. } = SamplerSettings::default();
        Self { rows: Vec::new(), replicates: 40, iter: 400, criteria: Criteria::default(), seed }
    }
}

/// A mean over the simulated studies in which it is defined; NaN if there are none.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Expected {
    /// The mean.
    pub mean: f64,
    /// Its Monte Carlo standard error.
    pub mcse: f64,
}

/// What a study of one size can expect. An edge is *large* if it is at least the negligible size.
///
/// When the true networks are posterior draws, a smaller edge counts only if its inclusion
/// probability is above ½.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Power {
    /// The size.
    pub rows: usize,
    /// The share of edges that are called present, with the right sign.
    pub found: Expected,
    /// The share of large edges that are called present, with the right sign.
    pub found_large: Expected,
    /// The share of pairs without an edge that are called absent or negligible.
    pub ruled_out: Expected,
    /// The share of all pairs that are left undecided.
    pub undecided: Expected,
    /// The number of pairs that are called present, but have no edge or one of the other sign.
    pub false_present: Expected,
    /// The number of edges that are called absent.
    pub false_absent: Expected,
    /// The number of large edges that are called negligible.
    pub false_negligible: Expected,
}

/// Simulated studies, ready to be fitted. Each smaller one is the start of a larger one, so that
/// the differences between sizes have little noise.
pub struct PowerStudy {
    settings: PowerSettings,
    /// The columns and the covariates, without rows.
    template: Table,
    model: ModelSettings,
    sampler: SamplerSettings,
    engines: Vec<Engine>,
    /// The place of the network whose verdicts are judged, among those of a fit.
    network: usize,
    /// For each size, the effective number of rows: the size divided by the design effect.
    lengths: Vec<usize>,
    /// The rows of each replicate, one below the other.
    values: Array2<f64>,
    /// The true standardised weights of each replicate.
    truths: Vec<Vec<f64>>,
    /// By pair, whether its inclusion probability is above ½. It is empty for a known network.
    expected: Vec<bool>,
    pool: Pool,
}

impl PowerStudy {
    /// Studies like that of `fit`, each from a different posterior draw. They have its priors, its
    /// covariates and its design effect. With moderators, the edges of the average row are judged.
    pub fn of_fit(fit: &Fit, settings: PowerSettings, progress: &Progress) -> Result<Self> {
        Self::judging(fit, fit.plan().schema().networks[0].name, settings, progress)
    }

    /// Like [`of_fit`](Self::of_fit), but it judges the `network` of this name, such as the
    /// [changes](crate::Inference::moderation) with a moderator.
    pub fn judging(
        fit: &Fit,
        network: &str,
        settings: PowerSettings,
        progress: &Progress,
    ) -> Result<Self> {
        enter!(fit.pool, Self::judging(fit, network, settings, progress));
        let (plan, judged) = (fit.plan(), fit.network(network)?);
        let mut study = Self::empty(plan.table(), plan.model_settings(), settings)?;
        study.network = fit.networks().take_while(|one| one.schema().name != network).count();
        let slots = slots_of(&judged)?;
        let effect = design_effect(plan, &slots);
        for length in &mut study.lengths {
            let requirement =
                format!("must be {FEWEST_ROWS} times the design effect of {effect:.2}");
            require(*length as f64 >= FEWEST_ROWS as f64 * effect, "rows", &requirement, *length)?;
            *length = (*length as f64 / effect).round() as usize;
        }
        study.sampler = SamplerSettings { chains: 1, ..plan.sampler_settings().clone() };
        study.pool = fit.pool.clone();
        study.engines.extend(plan.engine().cloned());
        study.expected.extend(judged.inclusions().iter().map(|edge| edge.probability > 0.5));
        if let Some(source) = ByRow::of(fit)? {
            return study.replicated((fit, &source), &slots, progress);
        }
        let (networks, seed) =
            (fit.ensemble(study.settings.replicates, progress)?, study.settings.seed);
        study.simulated(&networks, |rows| fit.draw_covariates(rows, seed), progress)
    }

    /// Studies of a known `network` of the columns of `table`, whose rows are not used.
    pub fn of_network(
        table: &Table,
        network: Joint,
        model: &ModelSettings,
        settings: PowerSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let kinds = table.columns().iter().map(|column| column.kind);
        let suits = kinds.eq(network.variables().iter().map(|variable| variable.kind))
            && table.design().covariates.is_empty();
        if !suits {
            return Err(Error::argument("network", "must have just the columns of the table"));
        }
        let no_covariates = |rows| Ok(Array2::zeros((rows, 0)));
        Self::empty(table, model, settings)?.simulated(&network.into(), no_covariates, progress)
    }

    fn empty(table: &Table, model: &ModelSettings, settings: PowerSettings) -> Result<Self> {
        if !model.edge_selection || model.strata().count() > 1 {
            return Err(Error::argument("fit", "must be of one network, with edge selection"));
        }
        let PowerSettings { rows, replicates, iter, .. } = &settings;
        require(!rows.is_empty(), "rows", "must list at least 1 size", 0)?;
        let requirement = format!("must be between {FEWEST_ROWS} and {}", limits::MAX_ROWS);
        for size in rows {
            require((FEWEST_ROWS..=limits::MAX_ROWS).contains(size), "rows", &requirement, size)?;
        }
        check_effort(*replicates, *iter)?;
        Ok(Self {
            template: table.select(|_| false)?,
            model: ModelSettings {
                reference_scales: None,
                reference_shares: Vec::new(),
                ..model.clone()
            },
            sampler: SamplerSettings { chains: 1, ..SamplerSettings::default() },
            engines: Vec::new(),
            network: 0,
            lengths: rows.clone(),
            values: Array2::zeros((0, 0)),
            truths: Vec::new(),
            expected: Vec::new(),
            pool: Pool::default(),
            settings,
        })
    }

    /// Simulates the rows of every replicate. If there are fewer `networks` than replicates, each
    /// serves several.
    fn simulated(
        mut self,
        networks: &Ensemble<'_>,
        covariates: impl FnOnce(usize) -> Result<Array2<f64>>,
        progress: &Progress,
    ) -> Result<Self> {
        let PowerSettings { replicates, seed, .. } = self.settings;
        let networks = &networks.corrected(progress)?;
        let turns = replicates.div_ceil(networks.count());
        let simulation = SimulationSettings { rows: turns * self.longest(), least_sweeps: 0, seed };
        self.values = simulate_given(networks, covariates, simulation, progress)?;
        let truth = |replicate: usize| {
            let rows = self.rows(replicate, self.longest());
            standardized_weights(&networks.member(replicate / turns), rows, progress)
        };
        self.truths = (0..replicates).into_par_iter().map(truth).collect::<Result<_>>()?;
        let first = self.plan(0, progress)?;
        self.engines.extend(first.engine().cloned());
        Ok(self)
    }

    /// Makes the rows of every replicate from fitted ones, and takes the true weights from these `slots`.
    /// They are standardised as in the fit.
    fn replicated(
        mut self,
        (fit, source): (&Fit, &ByRow<'_>),
        slots: &[usize],
        progress: &Progress,
    ) -> Result<Self> {
        let (PowerSettings { replicates, seed, .. }, longest) = (&self.settings, self.longest());
        let size = SimulationSettings { rows: longest, least_sweeps: 0, seed: *seed };
        size.check_size(&source.coder, *replicates)?;
        let (fitted, draws) = (Rows::of(fit, None)?, source.parameters(Some(*replicates))?);
        let draw_of = |replicate: usize| &draws[replicate % draws.len()];
        let mut values = Array2::zeros((replicates * longest, fitted.values.ncols()));
        let sets = Vec::from_iter(values.axis_chunks_iter_mut(Axis(0), longest));
        progress.begin("simulating", *replicates);
        sets.into_par_iter().enumerate().try_for_each(|(replicate, mut set)| {
            let mut rng = random::stream(*seed, replicate as u64);
            set.assign(&fitted.draw(longest, &mut rng)?);
            source.replicate(set, draw_of(replicate), &mut rng, progress)?;
            progress.step()
        })?;
        let scale = fit.standardized();
        let truth = |replicate: usize| {
            slots.iter().map(|&slot| scale.mean_factor(slot) * draw_of(replicate)[slot]).collect()
        };
        (self.values, self.truths) = (values, (0..*replicates).map(truth).collect());
        Ok(self)
    }

    fn longest(&self) -> usize {
        self.lengths.iter().copied().max().unwrap_or(0)
    }

    fn rows(&self, replicate: usize, count: usize) -> ArrayView2<'_, f64> {
        let start = replicate * self.longest();
        self.values.slice_axis(Axis(0), (start..start + count).into())
    }

    fn plan(&self, number: usize, progress: &Progress) -> Result<Plan> {
        let (replicate, size) = (number / self.lengths.len(), number % self.lengths.len());
        let PowerSettings { iter, seed, .. } = self.settings;
        let seed = seed_of_trial(seed, number);
        let sampler =
            SamplerSettings { iter, seed, zratio_gauge_sweeps: 0, ..self.sampler.clone() };
        let table = refill(&self.template, self.rows(replicate, self.lengths[size]))?;
        let plan = Plan::for_refit(table, self.model.clone(), &sampler, &self.engines, progress);
        plan.map_err(|error| match error {
            Error::Argument { argument: "moderators", .. } => {
                let rows = self.settings.rows[size];
                let problem =
                    format!("has {rows}, but a study so small could not be fitted: {error}");
                Error::argument("rows", problem)
            }
            other => other,
        })
    }

    /// The number of trials: a study of each size for each replicate.
    pub fn trials(&self) -> usize {
        self.lengths.len() * self.truths.len()
    }

    /// The trial with this `number`, which gives the same outcome wherever it runs.
    pub fn trial(&self, number: usize, progress: &Progress) -> Result<Trial> {
        require(number < self.trials(), "number", "must be that of a trial", number)?;
        let expected = self.expected.iter().copied().chain(std::iter::repeat(true));
        let truth = self.truths[number / self.lengths.len()].iter().zip(expected);
        let truth = truth.map(|(&weight, is_expected)| Truth { weight, is_expected }).collect();
        let (network, criteria) = (self.network, self.settings.criteria);
        Ok(Trial { plan: self.plan(number, progress)?, network, truth, criteria })
    }

    /// Runs and summarises all trials in parallel.
    pub fn run(&self, progress: &Progress) -> Result<Vec<Power>> {
        enter!(self.pool, self.run(progress));
        let run = |number, muted: &Progress| self.trial(number, muted)?.run(muted);
        self.summarise(&run_trials(self.trials(), progress, run)?)
    }

    /// A row for each size, from the outcomes of all trials in their order.
    pub fn summarise(&self, outcomes: &[Outcome]) -> Result<Vec<Power>> {
        let count = outcomes.len();
        require(count == self.trials(), "outcomes", "must be one for each trial", count)?;
        let of_size = |(size, &rows): (usize, &usize)| {
            Power::of(rows, outcomes.iter().skip(size).step_by(self.lengths.len()))
        };
        Ok(self.settings.rows.iter().enumerate().map(of_size).collect())
    }
}

/// The slot of each pair's weight in a `network`.
fn slots_of(network: &Network<'_>) -> Result<Vec<usize>> {
    (0..network.pairs().count()).map(|pair| network.slot_of(pair)).collect()
}

/// The design effect of the weights in these `slots`. That of a fit with moderators is the lowest that any
/// of its networks has, and the others have inflated variances.
fn design_effect(plan: &Plan, slots: &[usize]) -> f64 {
    let Some(effect) = plan.design_effect() else { return 1.0 };
    if plan.model_settings().moderators().is_empty() {
        return effect.value;
    }
    let inflation = plan.variance_inflation();
    effect.value * quantile(&sorted(slots.iter().map(|&slot| inflation[slot])), 0.5)
}

/// Refuses too few studies of each size, or too few draws for each.
pub(crate) fn check_effort(replicates: usize, iter: usize) -> Result<()> {
    require(replicates >= 2, "replicates", "must be at least 2", replicates)?;
    require(iter >= 100, "iter", "must be at least 100", iter)
}

/// The seed of the chain that fits the trial with this `number`.
pub(crate) fn seed_of_trial(seed: u64, number: usize) -> u64 {
    random::stream(seed, u64::MAX / 11 + number as u64).random()
}

/// Runs so many `trials` in parallel, as the steps of one task. `run` takes the number of one.
pub(crate) fn run_trials<T: Send>(
    trials: usize,
    progress: &Progress,
    run: impl Fn(usize, &Progress) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    progress.begin("fitting simulated studies", trials);
    let step = |number| {
        let outcome = run(number, &progress.muted())?;
        progress.step().map(|()| outcome)
    };
    (0..trials).into_par_iter().with_max_len(1).map(step).collect()
}

impl Power {
    /// The means of the `outcomes` of studies with so many `rows`.
    pub(crate) fn of<'a>(rows: usize, outcomes: impl Iterator<Item = &'a Outcome> + Clone) -> Self {
        let mean = |value: fn(&Outcome) -> f64| Expected::of(outcomes.clone().map(value));
        Self {
            rows,
            found: mean(|counts| counts.found / counts.edges),
            found_large: mean(|counts| counts.found_large / counts.large),
            ruled_out: mean(|counts| counts.ruled_out / counts.zeros),
            undecided: mean(|counts| counts.undecided / counts.pairs),
            false_present: mean(|counts| counts.false_present),
            false_absent: mean(|counts| counts.false_absent),
            false_negligible: mean(|counts| counts.false_negligible),
        }
    }
}

impl Expected {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
        let count = values.len() as f64;
        let (mean, squares) = mean_and_squares(&values);
        Self { mean, mcse: (squares / (count - 1.0) / count).sqrt() }
    }
}
