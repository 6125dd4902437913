//! The states over which the exact likelihood sums its normaliser, and the error of a sample of them.

use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Inference;
use super::limits::{MAX_EXACT_PARAMETERS, MAX_IMPORTANCE_ERROR, MAX_IMPORTANCE_ROWS, MAX_STATES};
use crate::data::{Scale, Table, Units};
use crate::error::{Error, Result};
use crate::joint::{
    DataMoments, ExponentialFamily, Goal, Joint, MleSearch, Resources, Variable, WeightedStates,
};
use crate::kernel::add_scaled;
use crate::model::{Levels, States, Support};
use crate::pairs::pair_count;
use crate::progress::Progress;
use crate::random::{self, Stream};
use crate::settings::{ExactMethod, Likelihood, ModelSettings};

/// Up to so many states, enumeration is about as fast as importance sampling.
const FEW_STATES: f64 = 32_768.0;
/// The streams of the reference sample and of its check, which no chain has.
const STREAMS: [u64; 2] = [1 << 61, (1 << 61) + 1];

/// How the normaliser of a fit's exact likelihood was found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Normalisation {
    /// Enumeration or importance sampling.
    pub method: ExactMethod,
    /// The number of distinct states that were summed.
    pub states: usize,
    /// How far importance sampling has moved the parameters, as a root mean square in their
    /// posterior standard deviations; 0 under enumeration. It includes the noise of
    /// measuring it, which is about 0.05.
    pub error: f64,
}

/// The states over which the normaliser is summed: all of them, or a weighted sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Summation {
    Enumeration,
    Importance(Arc<Reference>),
}

/// A sample from near the posterior's centre.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Reference {
    pub moments: DataMoments,
    pub codes: Vec<Vec<u8>>,
    /// The log weight of each state at θ = 0.
    pub log_weights: Vec<f64>,
}

fn scales(table: &Table) -> impl Iterator<Item = Scale> + Clone {
    table.columns().iter().filter_map(|column| column.scale())
}

impl Summation {
    /// `None` unless the exact likelihood is wanted, and is not what the model has anyway.
    pub fn new(
        table: &Table,
        model: &ModelSettings,
        seed: u64,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        if model.likelihood == Likelihood::Pseudo || scales(table).count() < 2 || table.rows() == 0
        {
            return Ok(None);
        } else if !table.terms().is_empty() {
            return Err(Likelihood::refusal(
                "cannot take covariates, which give every row a normaliser of its own",
            ));
        }
        let mains = |scale: Scale| scale.baseline.map_or(scale.categories - 1, |_| 2);
        let parameters =
            scales(table).map(mains).sum::<usize>() + pair_count(scales(table).count());
        let states: f64 = scales(table).map(|scale| scale.categories as f64).product();
        let rows = table.effective_rows().round() as usize;
        if parameters > MAX_EXACT_PARAMETERS {
            return Err(Likelihood::refusal(format!(
                "takes at most {MAX_EXACT_PARAMETERS} main effects and weights of discrete variables, \
                 and these have {parameters}"
            )));
        }
        let can_enumerate = states <= MAX_STATES as f64;
        let can_sample = (parameters..=MAX_IMPORTANCE_ROWS).contains(&rows);
        let by_enumeration = format!(
            "enumerates at most {MAX_STATES} states, and these variables have {states:.2e}"
        );
        let by_sampling = format!(
            "needs, for importance sampling, from {parameters} effective rows (one for each main effect \
             and weight) to {MAX_IMPORTANCE_ROWS}, and the data have {rows}"
        );
        match (model.exact_method, can_enumerate, can_sample) {
            (ExactMethod::Enumeration, true, _) | (ExactMethod::Auto, true, false) => {
                Ok(Some(Self::Enumeration))
            }
            (ExactMethod::Auto, ..) if states <= FEW_STATES => Ok(Some(Self::Enumeration)),
            (ExactMethod::Auto | ExactMethod::Importance, _, true) => {
                let reference =
                    Reference::new(table, &mut random::stream(seed, STREAMS[0]), progress)?;
                Ok(Some(Self::Importance(reference.into())))
            }
            (ExactMethod::Enumeration, ..) => Err(Likelihood::refusal(by_enumeration)),
            (ExactMethod::Importance, ..) => Err(Likelihood::refusal(by_sampling)),
            (ExactMethod::Auto, ..) => {
                Err(Likelihood::refusal(format!("{by_enumeration}. It {by_sampling}")))
            }
        }
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn work(&self, table: &Table) -> f64 {
        let states = match self {
            Self::Enumeration => scales(table).map(|scale| scale.categories as f64).product(),
            Self::Importance(reference) => reference.log_weights.len() as f64,
        };
        states * (scales(table).count() * (15 + scales(table).count() / 2)) as f64
    }

    pub fn support(&self, table: &Table) -> Result<Support> {
        let categories = scales(table).map(|scale| scale.categories);
        let damaged =
            || Error::Damaged("the states of its likelihood do not match its variables".into());
        let Self::Importance(reference) = self else {
            let middles = categories.clone().map(|count| 0.5 * (count - 1) as f64).collect();
            let levels = Some(Levels::new(categories, middles));
            let levels =
                levels.filter(|all| all.variables() > 1 && all.combinations() <= MAX_STATES as f64);
            let states = States::all(levels.ok_or_else(damaged)?);
            return Ok(Support { log_weights: states.by_state(|_| 0.0), states });
        };
        let Reference { moments, codes, log_weights } = &**reference;
        let suits = |(column, count): (&Vec<u8>, usize)| {
            column.len() == log_weights.len()
                && column.iter().all(|&code| usize::from(code) < count)
        };
        let has_centre =
            |(centre, count): (&f64, usize)| (0.0..=(count - 1) as f64).contains(centre);
        if [codes.len(), moments.centres.len()] != [categories.clone().count().max(2); 2]
            || !codes.iter().zip(categories.clone()).all(suits)
            || !moments.centres.iter().zip(categories.clone()).all(has_centre)
        {
            return Err(damaged());
        }
        let states =
            States::new(Levels::new(categories, moments.centres.clone()), codes.clone(), &[]);
        Ok(Support { log_weights: states.by_state(|k| log_weights[k]), states })
    }
}

impl Reference {
    /// Draws states at the mode of the complete graph, and tilts their weights until they have the
    /// means of a far longer run. That takes the error out of the slope of log Z, where it would
    /// move the posterior by √(rows/states) of its standard deviation.
    fn new(table: &Table, rng: &mut Stream, progress: &Progress) -> Result<Self> {
        progress.begin("normaliser", 3);
        let discrete = table.columns().iter().filter(|column| column.scale().is_some());
        let table = table.with_columns(discrete.cloned().collect())?;
        let (family, moments, joint) = mode(&table, rng, progress)?;
        progress.step()?;

        let source = family.sampler(&joint, &mut Resources::for_mixing(rng, progress))?;
        let shares = moments.means[..family.levels.count()].iter().filter(|&&share| share > 0.0);
        let rarest = shares.copied().fold(1.0, f64::min);
        let size = (64 * family.dimension()).max((30.0 / rarest) as usize).clamp(1 << 14, 1 << 17);
        let mut sample =
            WeightedStates::drawn(source.states(size, rng, progress)?, family.natural(&joint)?);
        let length = (1000.0 * moments.rows).clamp(5e5, 2e7);
        let means = source.less_thinned().means(length as usize, rng.random(), progress)?;
        progress.step()?;

        sample.calibrate(&family, &means, progress)?;
        sample.move_to(&family, &vec![0.0; family.dimension()]);
        let (codes, log_weights) = merged(&sample);
        progress.step().map(|()| Self { moments, codes, log_weights })
    }
}

/// The likeliest complete network of discrete columns, under a prior about as wide as real weights.
/// Missing cells are drawn from each fit for the next.
fn mode(
    table: &Table,
    rng: &mut Stream,
    progress: &Progress,
) -> Result<(ExponentialFamily, DataMoments, Joint)> {
    const PRIOR_ROWS: f64 = 10.0;
    const SWEEPS_PER_STATE: usize = 512;
    let is_complete = table.columns().iter().all(|column| column.missing_rows().next().is_none());
    let mut joint = Joint::new(&Variable::all(table, std::iter::repeat(Units::IDENTITY)), []);
    let mut rounds = if is_complete { 2 } else { 6 };
    loop {
        let (scores, weights) = joint.completed_scores(table, progress)?;
        let (family, moments) =
            ExponentialFamily::observe(&joint, &scores, &weights, table.effective_rows())?;
        let (theta, anchor) = (family.natural(&joint)?, family.independent(&moments));
        let goal =
            Goal::new(&family, |_, _| true, (&moments.means, moments.rows), (&anchor, PRIOR_ROWS));
        rounds -= 1;
        let size = (16 * family.dimension()).max(4096) * if rounds == 0 { 8 } else { 1 };
        let start = if theta.iter().all(|&x| x == 0.0) { anchor.clone() } else { theta };
        let mut search = MleSearch::new(
            &goal,
            &joint,
            Resources::for_matching(SWEEPS_PER_STATE * size, rng, progress),
        );
        let sample = search.sample(start, size)?;
        let (found, _) = search.solve(sample, size, size)?;
        joint = family.with_natural(&joint, &found.theta)?;
        if rounds == 0 {
            return Ok((family, moments, joint));
        }
    }
}

/// The distinct states, and the log of the total weight of each.
fn merged(sample: &WeightedStates) -> (Vec<Vec<u8>>, Vec<f64>) {
    let codes = &sample.states.codes;
    let state = |k: usize| codes.iter().map(move |column| column[k]);
    let mut order: Vec<usize> = (0..sample.states.len()).collect();
    order.sort_by(|&a, &b| state(a).cmp(state(b)));
    let mut alike: Vec<&[usize]> = order.chunk_by(|&a, &b| state(a).eq(state(b))).collect();
    // In sorted order, successive states would add to one cell of a table of counts, and the
    // processor would have to wait for each sum.
    alike.sort_by_key(|same| same[0]);
    let log_weight = |same: &&[usize]| sample.energies[same[0]] + (same.len() as f64).ln();
    let distinct = codes.iter().map(|codes| alike.iter().map(|same| codes[same[0]]).collect());
    (distinct.collect(), alike.iter().map(log_weight).collect())
}

impl Inference {
    /// How the normaliser was found, if the discrete variables needed one for their exact likelihood.
    pub fn normalisation(&self) -> Option<Normalisation> {
        self.at_means.normalisation
    }

    /// Measures the [normalisation](Self::normalisation), and fails if the error is too large.
    pub(super) fn measure_normalisation(
        &self,
        progress: &Progress,
    ) -> Result<Option<Normalisation>> {
        let Some(normaliser) = &self.plan.preparation.normaliser else { return Ok(None) };
        let support = normaliser.support(self.plan.table())?;
        let states = support.states.len();
        let (method, error) = match normaliser {
            Summation::Enumeration => (ExactMethod::Enumeration, 0.0),
            Summation::Importance(sample) => (
                ExactMethod::Importance,
                self.importance_error(&sample.moments, support, progress)?,
            ),
        };
        if error > MAX_IMPORTANCE_ERROR || error.is_nan() {
            return Err(Likelihood::refusal(format!(
                "is not accurate here: importance sampling moved the parameters by {error:.2} of their \
                 posterior standard deviations, and the limit is {MAX_IMPORTANCE_ERROR}"
            )));
        }
        Ok(Some(Normalisation { method, states, error }))
    }

    /// The likelihood pulls θ by n times the data's means less the model's. So an error e in the
    /// model's means, averaged over the posterior, moves θ by C⁻¹e, where its covariance is C⁻¹/n.
    /// Fresh chains at some of the draws show e.
    fn importance_error(
        &self,
        moments: &DataMoments,
        support: Support,
        progress: &Progress,
    ) -> Result<f64> {
        const DRAWS: usize = 48;
        let (joints, layout) = (self.joints(), self.plan.layout());
        let draws: Vec<_> = self.thinned(DRAWS).map(|draw| layout.dense(draw)).collect();
        let family = ExponentialFamily::new(&joints(&draws[0]), moments.centres.clone())?;
        if moments.means.len() != family.dimension() {
            return Err(Error::Damaged("its means do not match its variables".into()));
        }
        let mut sample = WeightedStates::drawn(support.states, vec![0.0; family.dimension()]);
        sample.energies = support.log_weights;
        let length = (500.0 * moments.rows).clamp(2e5, 1e7) as usize / draws.len();
        let seed: u64 = random::stream(self.plan.sampler_settings().seed, STREAMS[1]).random();
        let at_draw = |(k, values): (usize, &Vec<f64>)| {
            let (joint, mut rng, mut moved) =
                (joints(values), random::stream(seed, k as u64), sample.clone());
            moved.move_to(&family, &family.natural(&joint)?);
            let mut error = family
                .sampler(&joint, &mut Resources::for_mixing(&mut rng, progress))?
                .less_thinned()
                .means(length, rng.random(), progress)?;
            add_scaled(&mut error, -1.0, &moved.states.sums(&family.pairs, &moved.weights()));
            progress.step().map(|()| (error, moved.theta))
        };
        progress.begin("checking the normaliser", draws.len());
        let parts: Vec<_> = draws.par_iter().enumerate().map(at_draw).collect::<Result<_>>()?;
        let (mut error, mut centre) = (sample.theta.clone(), sample.theta.clone());
        for (part, theta) in &parts {
            add_scaled(&mut error, (parts.len() as f64).recip(), part);
            add_scaled(&mut centre, (parts.len() as f64).recip(), theta);
        }
        sample.move_to(&family, &centre);
        let goal = Goal::new(&family, |_, _| true, (&moments.means, moments.rows), (&centre, 1.0));
        Ok((moments.rows * goal.squared_distance(&sample, &error) / goal.dimension() as f64).sqrt())
    }
}
