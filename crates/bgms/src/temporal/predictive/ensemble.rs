//! Sets of populations, and the studies that are simulated from them.

use ndarray::{Array2, ArrayView1};
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::TemporalScenario;
use super::answers::AnswerMap;
use super::autoregression::Autoregression;
use crate::data::{Column, Table};
use crate::error::{Result, require};
use crate::fit::Inference;
use crate::kernel::Matrix;
use crate::model::{Model, State};
use crate::pool::{Pool, enter};
use crate::predictive::{MOST_VALUES, refill};
use crate::progress::Progress;
use crate::random::{self, Stream};
use crate::temporal::terms::MeanTerms;
use crate::temporal::{Occasions, StudySchedule, TemporalPlan};

/// At least one population of the same variables.
pub struct TemporalEnsemble {
    /// The variables, without rows or covariates.
    pub(super) template: Table,
    maps: Vec<AnswerMap>,
    pub(super) members: Vec<Autoregression>,
    pub(super) pool: Pool,
}

/// The answers of people who do not exist, in the order of person and time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SimulatedStudy {
    /// Rows × variables as in a [`Table`], and then any covariates. A missed prompt has no row.
    pub values: Array2<f64>,
    /// Whose each row is, and when it was measured.
    pub occasions: Occasions,
}

/// The rows of a fitted study, with the terms of its trends and covariates.
pub(super) struct FittedRows<'a> {
    plan: &'a TemporalPlan,
    terms: MeanTerms,
}

impl<'a> FittedRows<'a> {
    /// Fails if `plan` lacks its rows, which `what` needs.
    pub fn of(plan: &'a TemporalPlan, what: &'static str) -> Result<Self> {
        plan.require_rows(what)?;
        require(plan.table().rows() > 0, "fit", "must have rows", 0)?;
        let (rows, settings) = ((plan.occasions(), &*plan.timeline), plan.model_settings());
        Ok(Self { plan, terms: MeanTerms::new(plan.table(), rows, plan.design(), settings)? })
    }
}

/// Adds to `scores` the `effects` of the `terms` at one `place`. An intercept comes first among the
/// terms, and has no effect here.
fn add_effects(scores: &mut [f64], effects: &Matrix, terms: &[Vec<f64>], place: usize) {
    for (k, term) in terms[terms.len() - effects.rows()..].iter().enumerate() {
        scores
            .iter_mut()
            .zip(effects.row(k))
            .for_each(|(score, effect)| *score += effect * term[place]);
    }
}

impl TemporalEnsemble {
    /// The populations of at most so many `draws`, spread evenly through all chains, or else the one
    /// at the posterior means.
    pub fn of_fit(fit: &Inference<TemporalPlan>, draws: Option<usize>) -> Result<Self> {
        if !fit.plan().ranked().is_empty() {
            fit.plan().require_rows("simulating columns that are fitted by their ranks")?;
        }
        Self::in_any_units(fit, draws)
    }

    /// Like [`of_fit`](Self::of_fit), for studies that are only to be fitted. That needs no rows.
    pub(super) fn in_any_units(
        fit: &Inference<TemporalPlan>,
        draws: Option<usize>,
    ) -> Result<Self> {
        require(draws != Some(0), "ndraws", "must be at least 1", 0)?;
        let plan = fit.plan();
        let (slots, layout) = (plan.slots(), plan.model.layout());
        // An absent edge has a weight of zero, so the complete graph serves every draw.
        let member = |parameters: Vec<f64>| {
            let state =
                State { graph: vec![true; layout.indicators()], parameters, latent: Vec::new() };
            Autoregression::of(&slots.load(&state)?, &slots.spread_nodes)
        };
        let members = match draws {
            Some(most) => {
                let posterior = fit.posterior();
                let kept = posterior.thin(posterior.draws(), most);
                kept.map(|draw| member(layout.dense(draw))).collect::<Result<_>>()?
            }
            None => vec![member(fit.summary().estimates.iter().map(|row| row.mean).collect())?],
        };
        let no_rows = |column: &Column| Column { values: Vec::new(), ..column.clone() };
        let template = Table::new(plan.table().columns().iter().map(no_rows).collect())?;
        Ok(Self { template, maps: AnswerMap::all(plan), members, pool: fit.pool.clone() })
    }

    /// The population that a `scenario` states.
    pub fn of_scenario(scenario: &TemporalScenario) -> Result<Self> {
        let (template, maps, population) = scenario.parts()?;
        Ok(Self { template, maps, members: vec![population], pool: Pool::default() })
    }

    /// A study from each population on a new `schedule`. It has no trends, covariates or moderators: all its
    /// rows stand at the average of those. If it has one person, that is the average one.
    pub fn simulate(
        &self,
        schedule: StudySchedule,
        seed: u64,
        progress: &Progress,
    ) -> Result<Vec<SimulatedStudy>> {
        self.require_possible(&schedule)?;
        self.studies(schedule.expected_rows(), seed, progress, |population, rng| {
            self.study(population, schedule, rng, progress)
        })
    }

    /// A study like that of `fit` from each of [its populations](Self::of_fit): with its schedule, its
    /// trends, its covariates and its missing cells. The people are new, and come in a random order.
    pub fn replicate(
        fit: &Inference<TemporalPlan>,
        draws: Option<usize>,
        seed: u64,
        progress: &Progress,
    ) -> Result<Vec<SimulatedStudy>> {
        let plan = fit.plan();
        let rows = FittedRows::of(plan, "simulating on the study's own schedule")?;
        let ensemble = Self::of_fit(fit, draws)?;
        let (timeline, Occasions { day, step, .. }) = (&plan.timeline, plan.occasions());
        let covariates = &plan.table().design().covariates;
        ensemble.studies(plan.counts().rows as f64, seed, progress, |population, rng| {
            let answers = ensemble.answers_at(population, &rows, rng, progress)?;
            let columns: Vec<&Vec<f64>> =
                answers.iter().chain(covariates.iter().map(|given| &given.values)).collect();
            let mut places = Vec::from_iter(0..timeline.people.len());
            places.shuffle(rng);
            let rows_of = |(person, &place)| timeline.rows_of(place).map(move |row| (person, row));
            let (person, order): (_, Vec<usize>) =
                places.iter().enumerate().flat_map(rows_of).unzip();
            let in_order = |times: &Vec<i64>| order.iter().map(|&row| times[row]).collect();
            let shape = (order.len(), columns.len());
            Ok(SimulatedStudy {
                values: Array2::from_shape_fn(shape, |(row, j)| columns[j][order[row]]),
                occasions: Occasions {
                    person,
                    day: day.as_ref().map(in_order),
                    step: in_order(step),
                },
            })
        })
    }

    /// The table of the variables of a `study` that was simulated from these populations.
    pub fn table(&self, study: &SimulatedStudy) -> Result<Table> {
        let (order, width) = (self.maps.len(), study.values.ncols());
        require(width >= order, "study", &format!("must have {order} variables"), width)?;
        refill(&self.template, study.values.view())
    }

    /// Refuses a `schedule` that cannot be simulated.
    pub(super) fn require_possible(&self, schedule: &StudySchedule) -> Result<()> {
        let requirement = "must be 1, since a fit of one person cannot tell how people differ";
        let has_people = self.members[0].between.is_some();
        require(has_people || schedule.people == 1, "people", requirement, schedule.people)?;
        schedule.require_valid(self.maps.len())
    }

    /// Calls `visit` for every population in parallel, with a random stream of its own.
    pub(super) fn map<T: Send>(
        &self,
        seed: u64,
        progress: &Progress,
        visit: impl Fn(&Autoregression, &mut Stream) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        enter!(self.pool, self.map(seed, progress, visit));
        progress.begin("simulating", self.members.len());
        let step = |(k, population)| {
            let found = visit(population, &mut random::stream(seed, k as u64))?;
            progress.step().map(|()| found)
        };
        self.members.par_iter().enumerate().map(step).collect()
    }

    /// [Maps](Self::map) the populations to studies of so many `rows`, unless those are too many to hold.
    fn studies(
        &self,
        rows: f64,
        seed: u64,
        progress: &Progress,
        simulate: impl Fn(&Autoregression, &mut Stream) -> Result<SimulatedStudy> + Send + Sync,
    ) -> Result<Vec<SimulatedStudy>> {
        // Each row also has its person, day and step.
        let most = (MOST_VALUES as f64 / (rows * (self.maps.len() + 3) as f64)) as usize;
        let requirement = format!("must be at most {most} for studies of this size");
        require(self.members.len() <= most, "ndraws", &requirement, self.members.len())?;
        self.map(seed, progress, simulate)
    }

    /// One study on a `schedule`. Each person has a stream of their own, so that a study of fewer
    /// people or days is a part of the larger one from the same `rng`.
    pub(super) fn study(
        &self,
        population: &Autoregression,
        schedule: StudySchedule,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<SimulatedStudy> {
        let StudySchedule { people, days, prompts, missed } = schedule;
        let (of_scores, of_misses) = rng.random();
        let (mut person, mut day, mut step) = (Vec::new(), Vec::new(), Vec::new());
        let mut values = Array2::zeros((0, self.maps.len()));
        for k in 0..people as u64 {
            progress.check()?;
            let (rng, misses) =
                (&mut random::stream(of_scores, k), &mut random::stream(of_misses, k));
            let respondent = match people {
                1 => population.average_person(prompts),
                _ => population.draw_person(prompts, &[], rng)?,
            };
            // Someone who misses every prompt gets no number.
            let number = person.last().map_or(0, |last| last + 1);
            for today in 1..=days.unwrap_or(1) as i64 {
                respondent.run(prompts, rng, |prompt, scores| {
                    if misses.random::<f64>() >= missed {
                        scores.iter_mut().zip(&self.maps).for_each(|(x, map)| *x = map.answer(*x));
                        values
                            .push_row(ArrayView1::from(&*scores))
                            .expect("a row has each variable");
                        person.push(number);
                        day.push(today);
                        step.push(prompt as i64 + 1);
                    }
                });
            }
        }
        Ok(SimulatedStudy { values, occasions: Occasions { person, day: days.map(|_| day), step } })
    }

    /// New people's answers in the fitted `rows`, as columns that are NaN where those of the data are.
    pub(super) fn answers_at(
        &self,
        population: &Autoregression,
        FittedRows { plan, terms }: &FittedRows<'_>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Vec<Vec<f64>>> {
        let mut columns = Vec::from_iter(plan.table().columns().iter().map(|x| x.values.clone()));
        for (place, runs) in plan.timeline.runs.iter().enumerate() {
            progress.check()?;
            let longest = runs.iter().map(Vec::len).max().unwrap_or(0);
            let moderators = Vec::from_iter(terms.moderators.iter().map(|column| column[place]));
            let mut person = population.draw_person(longest, &moderators, rng)?;
            add_effects(
                &mut person.means,
                &population.person_effects,
                &terms.of_person.values,
                place,
            );
            for run in runs {
                person.run(run.len(), rng, |step, scores| {
                    let Some(row) = run[step] else { return };
                    add_effects(scores, &population.prompt_effects, &terms.of_prompt.values, row);
                    for ((column, map), &score) in columns.iter_mut().zip(&self.maps).zip(&*scores)
                    {
                        if !column[row].is_nan() {
                            column[row] = map.answer(score);
                        }
                    }
                });
            }
        }
        Ok(columns)
    }
}
