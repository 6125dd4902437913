//! What a diary, a panel or a series of some size can expect to find, by simulating and fitting it.

use serde::{Deserialize, Serialize};

use super::{TemporalEnsemble, TemporalScenario};
use crate::data::Table;
use crate::error::{Error, Result, require};
use crate::fit::{AnyPlan, Inference};
use crate::model::{Dimension, Schema};
use crate::pool::enter;
use crate::posterior::Criteria;
use crate::predictive::{
    Outcome, Power, PowerSettings, Truth, check_effort, run_trials, seed_of_trial,
};
use crate::progress::Progress;
use crate::random;
use crate::settings::SamplerSettings;
use crate::temporal::{Occasions, StudySchedule, TemporalPlan, TemporalSettings};
use crate::zratio::Engine;

/// The options of a [`TemporalPowerStudy`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TemporalPowerSettings {
    /// The sizes.
    pub schedules: Vec<StudySchedule>,
    /// The number of studies of each size.
    pub replicates: usize,
    /// The number of draws in the single chain that fits each study.
    pub iter: usize,
    /// What the verdicts require.
    pub criteria: Criteria,
    /// Fixes the studies and their fits.
    pub seed: u64,
}

impl Default for TemporalPowerSettings {
    /// No sizes, and a fresh seed.
    fn default() -> Self {
        let PowerSettings { replicates, criteria, seed, .. } = PowerSettings::default();
        Self { schedules: Vec::new(), replicates, iter: 500, criteria, seed }
    }
}

/// What a study of one size can expect to find of one network.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TemporalPower {
    /// The size.
    pub schedule: StudySchedule,
    /// The name of the network.
    pub network: &'static str,
    /// The expected verdicts, and the expected number of rows. Self-loops do not count: they are
    /// large and nearly always there, and would flatter the share that is found.
    pub power: Power,
    /// The share of studies whose answers were too few to fit. All their pairs count as undecided.
    pub unfitted: f64,
}

/// The counts of one study that a [`TemporalPower`] averages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TemporalOutcome {
    by_network: Vec<Outcome>,
    is_fitted: bool,
}

/// A simulated study with its plan. [`storage`](crate::storage) can carry it to another machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TemporalTrial {
    /// `None` if its answers are too few to fit.
    plan: Option<TemporalPlan>,
    /// For each network, the number and the truth of each pair that counts.
    truths: Vec<Vec<(usize, Truth)>>,
    criteria: Criteria,
}

/// Studies that are simulated as they are needed. Those of one replicate have the same population
/// and the same first people, so that the differences between sizes have little noise.
pub struct TemporalPowerStudy {
    settings: TemporalPowerSettings,
    ensemble: TemporalEnsemble,
    model: TemporalSettings,
    sampler: SamplerSettings,
    engines: Vec<Engine>,
    /// For each network, its name and the pairs that count: each one's number, and whether it is
    /// [expected](Truth::is_expected).
    networks: Vec<(&'static str, Vec<(usize, bool)>)>,
}

impl TemporalPowerStudy {
    /// Studies of the people that `fit` describes, each from a different posterior draw. They are
    /// fitted with its settings, and have no covariates.
    pub fn of_fit(fit: &Inference<TemporalPlan>, settings: TemporalPowerSettings) -> Result<Self> {
        check_effort(settings.replicates, settings.iter)?;
        let (plan, inclusions) = (fit.plan(), &fit.summary().inclusions);
        if plan.model_settings().moderation.is_some() {
            let problem = "has moderators, which the people of a planned study lack. Plan from a fit \
                           that has them as covariates";
            return Err(Error::argument("fit", problem));
        }
        let ensemble = TemporalEnsemble::in_any_units(fit, Some(settings.replicates))?;
        let is_expected = |indicator: usize| inclusions[indicator].probability > 0.5;
        let mut study = Self::new(ensemble, plan, is_expected, settings)?;
        // A design that was read from the pilot's rows is read anew from each study's.
        study.model.design =
            study.model.design.filter(|&kept| plan.counts().design(None) != Ok(kept));
        Ok(study)
    }

    /// Studies of the people that a `scenario` states, which are fitted with the settings `model`.
    pub fn of_scenario(
        scenario: &TemporalScenario,
        model: &TemporalSettings,
        settings: TemporalPowerSettings,
        progress: &Progress,
    ) -> Result<Self> {
        check_effort(settings.replicates, settings.iter)?;
        let ensemble = TemporalEnsemble::of_scenario(scenario)?;
        let nobody = Occasions { person: Vec::new(), day: None, step: Vec::new() };
        let (table, sampler) = (ensemble.template.clone(), SamplerSettings::default());
        let prior = TemporalPlan::new(table, nobody, model.clone(), &sampler, &[], progress)?;
        let mut study = Self::new(ensemble, &prior, |_| true, settings)?;
        study.model.design = model.design;
        Ok(study)
    }

    /// The studies are fitted as `plan` is.
    fn new(
        ensemble: TemporalEnsemble,
        plan: &TemporalPlan,
        is_expected: impl Fn(usize) -> bool,
        settings: TemporalPowerSettings,
    ) -> Result<Self> {
        if !plan.model_settings().edge_selection {
            return Err(Error::argument("fit", "must have edge selection"));
        }
        require(!settings.schedules.is_empty(), "schedules", "must list at least 1 size", 0)?;
        for schedule in &settings.schedules {
            ensemble.require_possible(schedule).and_then(|()| schedule.require_enough())?;
        }
        let (iter, sampler) = (settings.iter, plan.sampler_settings().clone());
        Ok(Self {
            ensemble,
            model: plan.model_settings().clone(),
            sampler: SamplerSettings { chains: 1, iter, zratio_gauge_sweeps: 0, ..sampler },
            engines: plan.engine().cloned().into_iter().collect(),
            networks: tested_pairs(plan.schema(), is_expected),
            settings,
        })
    }

    /// The number of trials: a study of each size for each replicate.
    pub fn trials(&self) -> usize {
        self.settings.schedules.len() * self.settings.replicates
    }

    /// The networks of a study on this `schedule`.
    fn networks(
        &self,
        schedule: &StudySchedule,
    ) -> impl Iterator<Item = &(&'static str, Vec<(usize, bool)>)> {
        let has_people = schedule.people > 1;
        self.networks.iter().filter(move |(name, _)| has_people || *name != "between")
    }

    /// The trial with this `number`, which gives the same outcome wherever it runs.
    pub fn trial(&self, number: usize, progress: &Progress) -> Result<TemporalTrial> {
        require(number < self.trials(), "number", "must be that of a trial", number)?;
        let TemporalPowerSettings { ref schedules, criteria, seed, .. } = self.settings;
        let (replicate, schedule) = (number / schedules.len(), schedules[number % schedules.len()]);
        let population = &self.ensemble.members[replicate % self.ensemble.members.len()];
        let rng = &mut random::stream(seed, replicate as u64);
        let study = self.ensemble.study(population, schedule, rng, progress)?;
        let plan = self.ensemble.table(&study).and_then(|table| {
            self.plan((table, study.occasions), seed_of_trial(seed, number), progress)
        });
        let plan = match plan {
            Err(Error::Column { .. } | Error::Argument { argument: "time", .. }) => None,
            plan => Some(plan?).filter(|plan| plan.counts().rows > 0),
        };
        let truths =
            self.networks(&schedule).zip(population.networks()?).map(|((_, pairs), weights)| {
                let truth = |&(pair, is_expected): &(usize, bool)| {
                    (pair, Truth { weight: weights[pair], is_expected })
                };
                pairs.iter().map(truth).collect()
            });
        Ok(TemporalTrial { plan, truths: truths.collect(), criteria })
    }

    fn plan(
        &self,
        (table, occasions): (Table, Occasions),
        seed: u64,
        progress: &Progress,
    ) -> Result<TemporalPlan> {
        let mut model = self.model.clone();
        if occasions.person.iter().all(|&person| person == 0) {
            model.design = None;
            model.forced_edges.between.clear();
            model.forbidden_edges.between.clear();
        }
        let sampler = SamplerSettings { seed, ..self.sampler.clone() };
        TemporalPlan::new(table, occasions, model, &sampler, &self.engines, progress)
    }

    /// Runs and summarises all trials in parallel.
    pub fn run(&self, progress: &Progress) -> Result<Vec<TemporalPower>> {
        enter!(self.ensemble.pool, self.run(progress));
        let run = |number, muted: &Progress| self.trial(number, muted)?.run(muted);
        self.summarise(&run_trials(self.trials(), progress, run)?)
    }

    /// A row for each size and network, from the outcomes of all trials in their order.
    pub fn summarise(&self, outcomes: &[TemporalOutcome]) -> Result<Vec<TemporalPower>> {
        let (count, TemporalPowerSettings { schedules, replicates, .. }) =
            (outcomes.len(), &self.settings);
        require(count == self.trials(), "outcomes", "must be one for each trial", count)?;
        let mut table = Vec::new();
        for (size, &schedule) in schedules.iter().enumerate() {
            let of_size = outcomes.iter().skip(size).step_by(schedules.len());
            let unfitted =
                of_size.clone().filter(|x| !x.is_fitted).count() as f64 / *replicates as f64;
            let rows = schedule.expected_rows().round() as usize;
            table.extend(self.networks(&schedule).enumerate().map(|(k, &(network, _))| {
                let power = Power::of(rows, of_size.clone().filter_map(|x| x.by_network.get(k)));
                TemporalPower { schedule, network, power, unfitted }
            }));
        }
        Ok(table)
    }
}

/// For each network of `schema`, the pairs that are neither known nor self-loops. `is_expected`
/// takes the number of an indicator.
fn tested_pairs(
    schema: &Schema,
    is_expected: impl Fn(usize) -> bool,
) -> Vec<(&'static str, Vec<(usize, bool)>)> {
    let of_family = |dimension: &Dimension, first: usize| {
        let is_free = |pair: usize| schema.held.get(first + pair).is_none_or(Option::is_none);
        let pairs =
            schema.pairs(dimension).enumerate().filter(|&(pair, (a, b))| a != b && is_free(pair));
        pairs.map(|(pair, _)| (pair, is_expected(first + pair))).collect()
    };
    let networks = schema.networks.iter().filter_map(|x| Some((x.name, schema.family(x.family?)?)));
    networks
        .map(|(name, family)| (name, of_family(&family.dimension, family.indicators.start)))
        .collect()
}

impl TemporalTrial {
    /// Fits the study on the current rayon pool.
    pub fn run(self, progress: &Progress) -> Result<TemporalOutcome> {
        let fit = self.plan.map(|plan| plan.fit(progress)).transpose()?;
        let mut networks = fit.iter().flat_map(|fit| fit.networks());
        let outcome = |truths: &Vec<(usize, Truth)>| match networks.next().map(|x| x.edges()) {
            Some(edges) => {
                Outcome::of(truths.iter().map(|&(pair, truth)| (edges[pair], truth)), self.criteria)
            }
            None => Outcome::undecided(truths.iter().map(|&(_, truth)| truth), self.criteria),
        };
        Ok(TemporalOutcome {
            by_network: self.truths.iter().map(outcome).collect(),
            is_fitted: fit.is_some(),
        })
    }
}
