//! Moment matching, which corrects a fit's parameters so that simulated rows resemble its data.
//!
//! A pseudolikelihood fits conditionals. Weights that are a little too large hardly show in those,
//! yet can give the joint distribution a second mode. So before rows are drawn, the discrete main
//! effects and the weights of the edges that are present move until the distribution has the data's
//! category shares, and their covariances on those edges.

use std::sync::{Arc, OnceLock};

use rand::RngExt;
use rand_distr::Gamma;

use super::disclosure::revealing_columns;
use super::family::codes_of;
use super::matching::LEAST_EFFICIENCY;
use super::{
    CHAINS, Chains, DataMoments, ExponentialFamily, Goal, Joint, MleSearch, Resources,
    WeightedStates,
};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::graph::Adjacency;
use crate::kernel::{Matrix, add_scaled};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// With at most this many states, all are enumerated and none is sampled.
const FEW_STATES: f64 = 8192.0;
/// This many states estimate a proportion to within 0.002.
const LARGE_SAMPLE: usize = 1 << 16;
/// The budgets of a search, in updates of one variable: at the posterior means, and for a posterior
/// draw, whose search starts from there. Each takes some seconds to use up.
const WORK_AT_MEANS: usize = 1 << 24;
const WORK_IN_A_DRAW: usize = 1 << 23;
/// Corrections use the random streams from this number on.
const FIRST_STREAM: u64 = 3 << 61;

/// All that is needed to correct the distributions of one fit.
#[derive(Debug)]
pub(crate) struct MomentCorrection {
    pub at_means: Joint,
    /// The edges that are likelier present than not.
    pub present: Adjacency,
    pub table: Arc<Table>,
    /// The data's moments, if the fit was saved without its rows.
    pub moments: Option<DataMoments>,
    pub design_effect: f64,
    /// Whether the continuous variables were fitted by their conditionals too.
    pub is_all_conditional: bool,
    pub seed: u64,
    pub solution: OnceLock<Solution>,
}

/// The correction at the posterior means, from which those of the draws start.
#[derive(Debug)]
pub(crate) struct Solution {
    joint: Joint,
    /// Variable or term × row, with the missing cells drawn.
    scores: Option<Matrix>,
    discrete: Option<(ExponentialFamily, DataMoments, WeightedStates)>,
    /// The covariance of the statistics in those states, once a draw has needed it.
    covariance: OnceLock<Matrix>,
}

impl Solution {
    /// The covariance that guides the correction of every draw, unless it would be too large or of no use.
    fn covariance(&self, progress: &Progress) -> Result<Option<&Matrix>> {
        /// So many statistics take 32 MB.
        const MOST_STATISTICS: usize = 2000;
        let Some((family, _, sample)) = &self.discrete else { return Ok(None) };
        let has_quadratics = (0..family.variables.len()).any(|i| family.is_quadratic(i));
        if self.covariance.get().is_none()
            && family.dimension() <= MOST_STATISTICS
            && !has_quadratics
        {
            let found = sample.states.covariance_of_statistics(
                &family.pairs,
                &sample.weights(),
                progress,
            )?;
            self.covariance.get_or_init(|| found);
        }
        Ok(self.covariance.get())
    }
}

impl Joint {
    /// The distribution that rows are drawn from. A distribution that comes from a fit is corrected
    /// to have the data's category shares, and their covariances on the edges that are present:
    /// exactly at the posterior means, and up to their sampling error in a posterior draw. Any
    /// other distribution is returned as it is.
    pub fn corrected(&self, progress: &Progress) -> Result<Self> {
        self.corrected_with_chains(progress).map(|(joint, _)| joint)
    }

    /// The [corrected](Self::corrected) distribution, and chains that have converged to it if correcting it
    /// left any that suit every row.
    pub(crate) fn corrected_with_chains(
        &self,
        progress: &Progress,
    ) -> Result<(Self, Option<Chains>)> {
        let plain = Self { correction: None, ..self.clone() };
        match &self.correction {
            None => Ok((plain, None)),
            Some((correction, None)) => Ok((correction.solution(progress)?.joint.clone(), None)),
            Some((correction, Some(draw))) => correction.of_draw(plain, *draw, progress),
        }
    }

    /// Does the part of a correction that all draws share, so that parallel tasks do not each do it.
    pub(crate) fn prepare_correction(&self, progress: &Progress) -> Result<()> {
        let Some((correction, draw)) = &self.correction else { return Ok(()) };
        let solution = correction.solution(progress)?;
        draw.map_or(Ok(()), |_| solution.covariance(progress).map(drop))
    }

    /// The scores of `table` with its unknown cells drawn, and the weights of its rows.
    pub(crate) fn completed_scores(
        &self,
        table: &Table,
        progress: &Progress,
    ) -> Result<(Matrix, Vec<f64>)> {
        let scores = self.complete_scores(table.values().view(), 0, progress)?;
        Ok((scores, (0..table.rows()).map(|row| table.weight(row)).collect()))
    }
}

impl MomentCorrection {
    fn solution(&self, progress: &Progress) -> Result<&Solution> {
        // No lock is held while solving: a thread that waited for another's result could block a
        // rayon task that the other thread needs.
        match self.solution.get() {
            Some(solution) => Ok(solution),
            None => self.solve(progress).map(|found| self.solution.get_or_init(|| found)),
        }
    }

    /// The moments of the data that a fit can keep when it is shared without its rows. They lack
    /// the covariances that would reveal somebody's answers. With covariates no covariance is kept,
    /// since simulation then needs the rows anyway.
    pub fn moments(&self, progress: &Progress) -> Result<DataMoments> {
        let joint = &self.at_means;
        let (scores, weights) = joint.completed_scores(&self.table, progress)?;
        let (family, mut moments) =
            ExponentialFamily::observe(joint, &scores, &weights, self.rows())?;
        moments.withheld = if family.has_covariates() {
            (0..family.variables.len()).collect()
        } else {
            revealing_columns(&codes_of(joint, &scores, weights.len()), &weights, progress)?
        };
        for (k, &(i, j)) in (family.levels.count()..).zip(&family.pairs) {
            if !moments.has_pair(i, j) {
                moments.means[k] = 0.0;
            }
        }
        Ok(moments)
    }

    /// The effective number of rows.
    fn rows(&self) -> f64 {
        self.table.rows() as f64 / self.design_effect.max(1.0)
    }

    fn solve(&self, progress: &Progress) -> Result<Solution> {
        let (mut joint, mut rng) = (self.at_means.clone(), random::stream(self.seed, FIRST_STREAM));
        let (mut kept, found);
        if let Some(moments) = &self.moments {
            let family = ExponentialFamily::new(&joint, moments.centres.clone())?;
            if family.has_covariates() {
                return Err(Error::NoRows("simulating discrete variables that have covariates"));
            } else if moments.means.len() != family.dimension() {
                return Err(Error::Damaged("its means do not match its variables".into()));
            }
            (kept, found) = (None, Some((family, moments.clone())));
        } else {
            let (scores, weights) = joint.completed_scores(&self.table, progress)?;
            if self.is_all_conditional {
                joint.regress(&scores, &weights, self.rows())?;
            }
            let observed = || ExponentialFamily::observe(&joint, &scores, &weights, self.rows());
            found = (!joint.by_kind().0.is_empty()).then(observed).transpose()?;
            kept = Some(scores);
        }
        kept.take_if(|_| !self.is_all_conditional);
        let Some((family, moments)) = found else {
            return Ok(Solution {
                joint,
                scores: kept,
                discrete: None,
                covariance: OnceLock::new(),
            });
        };

        let (theta, order) = (family.natural(&joint)?, family.variables.len());
        let is_free = |i: usize, j: usize| {
            moments.has_pair(i, j)
                && (j >= order || self.present.contains(family.columns[i], family.columns[j]))
        };
        let goal = Goal::new(&family, is_free, (&moments.means, moments.rows), (&theta, 1.0));
        let sample = if family.levels.combinations() <= FEW_STATES && !family.has_covariates() {
            let mut all = WeightedStates::all_states(&family);
            all.move_to(&family, &theta);
            goal.maximise(&mut all, progress)?;
            all
        } else {
            match_by_sampling(&goal, &joint, &moments, &mut rng, progress)?
        };
        let joint = family.with_natural(&joint, &sample.theta)?;
        Ok(Solution {
            joint,
            scores: kept,
            discrete: Some((family, moments, sample)),
            covariance: OnceLock::new(),
        })
    }

    /// Corrects one posterior draw, which keeps its graph. The draw is matched to the data's means
    /// plus a Bayesian bootstrap of their error, which gives it the uncertainty that the exact
    /// likelihood would.
    fn of_draw(
        &self,
        mut joint: Joint,
        draw: usize,
        progress: &Progress,
    ) -> Result<(Joint, Option<Chains>)> {
        let solution = self.solution(progress)?;
        let mut rng = random::stream(self.seed, FIRST_STREAM + 1 + draw as u64);
        if let Some(scores) = &solution.scores {
            let weight = |row| {
                self.table.weight(row)
                    * bootstrap_weight(self.design_effect.max(1.0).recip(), &mut rng)
            };
            let weights: Vec<f64> = (0..self.table.rows()).map(weight).collect();
            joint.regress(scores, &weights, self.rows())?;
        }
        let Some((family, moments, sample)) = &solution.discrete else { return Ok((joint, None)) };

        let (weights, mut means) = (sample.weights(), moments.means.clone());
        let shares =
            sample.states.by_state(|k| bootstrap_weight(moments.rows * weights[k], &mut rng));
        let total: f64 = shares.iter().sum();
        let errors = sample.states.by_state(|k| shares[k] / total - weights[k]);
        add_scaled(&mut means, 1.0, &sample.states.sums(&family.pairs, &errors));

        let is_free = |i: usize, j: usize| {
            moments.has_pair(i, j)
                && joint.neighbours[family.columns[i]].iter().any(|&(k, _)| k == family.columns[j])
        };
        let (drawn, mut start) = (family.natural(&joint)?, sample.theta.clone());
        for (k, &(i, j)) in (family.levels.count()..).zip(&family.pairs) {
            start[k] = if is_free(i, j) { start[k] } else { drawn[k] };
        }
        let mut goal = Goal::new(family, is_free, (&means, moments.rows), (&drawn, 1.0));
        if let Some(covariance) = solution.covariance(progress)? {
            goal = goal.near(covariance);
        }
        let (mut first, size) = (sample.clone(), sample_size(&goal, moments));
        first.move_to(family, &start);
        let mut found = first.clone();
        let efficiency = goal.maximise(&mut found, progress)?;
        if found.is_exhaustive {
            return Ok((family.with_natural(&joint, &found.theta)?, None));
        }
        // A second maximisation adds its noise to the bootstrap's, so it may take larger samples.
        let larger = size.max((8.0 * moments.rows).min(LARGE_SAMPLE as f64) as usize);
        let sweeps = sweeps_for(WORK_IN_A_DRAW, family, larger);
        let mut search =
            MleSearch::new(&goal, &joint, Resources::for_matching(sweeps, &mut rng, progress));
        // The log of the efficiency is about minus the squared length of the step. A short step is unlikely
        // to open a mode, so fewer states confirm it.
        let share = |efficiency: f64| (efficiency.ln() / LEAST_EFFICIENCY.ln()).clamp(0.25, 1.0);
        let confirming_size = efficiency.map_or(larger, |it| (share(it) * size as f64) as usize);
        let fresh = search.follow(&first, &found, confirming_size)?;
        if !(efficiency.is_some()
            && search.confirms(&found, &fresh)
            && goal.has_not_overshot(&first, &fresh))
        {
            found = search.solve(fresh, larger, size)?.0;
        }
        let chains = search.chains.filter(|_| !family.has_covariates());
        Ok((family.with_natural(&joint, &found.theta)?, chains))
    }
}

/// Finds the θ that meets the `goal`, starting from the θ of `joint`, and returns weighted states
/// that represent it. Small samples bring θ near, a large one fixes it, and a small one is kept for
/// correcting the posterior draws.
fn match_by_sampling(
    goal: &Goal,
    joint: &Joint,
    moments: &DataMoments,
    rng: &mut Stream,
    progress: &Progress,
) -> Result<WeightedStates> {
    /// If a category's share is this far off, the fitted θ has most of its mass in a mode that the
    /// data lack. Its states then say little about the goal, and independence is a better start.
    const FAR: f64 = 0.25;
    let (family, size) = (goal.family, sample_size(goal, moments));
    let sweeps = sweeps_for(WORK_AT_MEANS, family, size);
    let mut search = MleSearch::new(goal, joint, Resources::for_matching(sweeps, rng, progress));
    progress.begin("matching the data", 3);
    let mut start = search.sample(family.natural(joint)?, size)?;
    if goal.largest_miss(&start) > FAR {
        let theta = goal.with_free_part(start.theta, &family.independent(moments));
        start = search.sample(theta, size)?;
    }
    let (_, near) = search.solve(start, size, size)?;
    progress.step()?;

    // Slow chains get a smaller sample, so that the budget has room for several.
    let affordable = search.affordable(sweeps / 8).max(size);
    let large_size = (4 * size).max(LARGE_SAMPLE).min(affordable);
    let (large, mut small) = search.solve(near, large_size, size)?;
    progress.step()?;

    let means = large.states.sums(&family.pairs, &large.weights());
    small.calibrate(family, &means, progress)?;
    progress.step().map(|()| small)
}

/// Converts `work` to sweeps of all variables. A large family needs samples of a large `size`, so
/// it gets at least enough for 30 such samples from chains that mix in 30 sweeps.
fn sweeps_for(work: usize, family: &ExponentialFamily, size: usize) -> usize {
    (work / family.variables.len()).max(30 * 30 * size / CHAINS)
}

/// A number of states large enough that θ is not overfitted to the sample. Few rows of rare answers
/// need more: their bootstrap moves θ far, and the mean of a product then rests on a few states.
fn sample_size(goal: &Goal, moments: &DataMoments) -> usize {
    /// The kurtosis of a binary item to which one in eight says yes.
    const KURTOSIS_OF_RARE_ANSWERS: f64 = 6.0;
    let is_sparse = moments.rows < 10.0 * goal.dimension() as f64
        && goal.family.mean_kurtosis(moments) > KURTOSIS_OF_RARE_ANSWERS;
    (16 * goal.dimension()).clamp(if is_sparse { 1 << 14 } else { 1 << 12 }, 1 << 18)
}

/// The unnormalised Bayesian bootstrap weight of a unit that counts as `shape` rows.
fn bootstrap_weight(shape: f64, rng: &mut Stream) -> f64 {
    Gamma::new(shape, 1.0).map_or(0.0, |gamma| rng.sample(gamma))
}
