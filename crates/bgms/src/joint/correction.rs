//! From a fit's parameters to a distribution that gives rows like its data.
//!
//! A pseudolikelihood fits conditionals. Weights that are a little too large hardly show in those,
//! yet can give the joint distribution a second mode. So before rows are drawn, the discrete main
//! effects and the weights of the edges that are present move until the distribution has the data's
//! category shares, and their covariances on those edges.

use std::sync::{Arc, OnceLock};

use rand::RngExt;
use rand_distr::Gamma;

use super::{CHAINS, Family, Goal, Joint, Moments, Search, Weighted};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::graph::Adjacency;
use crate::kernel::{Matrix, add_scaled};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// With no more states than this, all are summed and none is drawn.
const FEW_STATES: f64 = 8192.0;
/// So many states give a share to within 0.002.
const LARGE_SAMPLE: usize = 1 << 16;
/// The budgets of a search, in sweeps of one variable: at the posterior means, and in a draw, which
/// starts from there. Each takes some seconds to use up.
const WORK_AT_MEANS: usize = 1 << 24;
const WORK_IN_A_DRAW: usize = 1 << 23;
/// Streams from this number on make corrections.
const FIRST_STREAM: u64 = 3 << 61;

/// What the distributions of one fit are corrected by.
#[derive(Debug)]
pub(crate) struct Correction {
    pub at_means: Joint,
    /// The edges that are likelier present than not.
    pub present: Adjacency,
    pub table: Arc<Table>,
    /// What stands for the rows of a table that has none.
    pub moments: Option<Moments>,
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
    discrete: Option<(Family, Moments, Weighted)>,
}

impl Joint {
    /// The distribution that rows are drawn from. If this one comes from a fit, that has the data's
    /// category shares, and their covariances on the edges that are present: exactly at the
    /// posterior means, and in a draw up to their sampling error. Any other is left as it is.
    pub fn corrected(&self, progress: &Progress) -> Result<Self> {
        let plain = Self { correction: None, ..self.clone() };
        match &self.correction {
            None => Ok(plain),
            Some((correction, None)) => Ok(correction.solution(progress)?.joint.clone()),
            Some((correction, Some(draw))) => correction.of_draw(plain, *draw, progress),
        }
    }

    /// Does the part of a correction that all draws share, so that parallel tasks do not each do it.
    pub(crate) fn prepare_correction(&self, progress: &Progress) -> Result<()> {
        self.correction.iter().try_for_each(|(own, _)| own.solution(progress).map(drop))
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

impl Correction {
    fn solution(&self, progress: &Progress) -> Result<&Solution> {
        // Waiting for another thread's result could block a task that that thread has taken up.
        match self.solution.get() {
            Some(solution) => Ok(solution),
            None => self.solve(progress).map(|found| self.solution.get_or_init(|| found)),
        }
    }

    /// The moments of the data that a fit can keep when it is shared without its rows.
    pub fn moments(&self, progress: &Progress) -> Result<Moments> {
        let (scores, weights) = self.at_means.completed_scores(&self.table, progress)?;
        Family::shareable_moments(&self.at_means, &scores, &weights, self.rows(), progress)
    }

    fn rows(&self) -> f64 {
        self.table.rows() as f64 / self.design_effect.max(1.0)
    }

    fn solve(&self, progress: &Progress) -> Result<Solution> {
        let (mut joint, mut rng) = (self.at_means.clone(), random::stream(self.seed, FIRST_STREAM));
        let (mut kept, found);
        if let Some(moments) = &self.moments {
            let family = Family::new(&joint, moments.centres.clone())?;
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
            let observed = || Family::observe(&joint, &scores, &weights, self.rows());
            found = (!joint.by_kind().0.is_empty()).then(observed).transpose()?;
            kept = Some(scores);
        }
        kept.take_if(|_| !self.is_all_conditional);
        let Some((family, moments)) = found else {
            return Ok(Solution { joint, scores: kept, discrete: None });
        };

        let (theta, order) = (family.natural(&joint)?, family.variables.len());
        let is_free = |i: usize, j: usize| {
            moments.has_pair(i, j)
                && (j >= order || self.present.contains(family.columns[i], family.columns[j]))
        };
        let goal = Goal::new(&family, is_free, (&moments.means, moments.rows), (&theta, 1.0));
        let sample = if family.levels.combinations() <= FEW_STATES && !family.has_covariates() {
            let mut whole = Weighted::whole(&family);
            whole.move_to(&family, &theta);
            goal.climb(&mut whole, progress)?;
            whole
        } else {
            match_by_sampling(&goal, &joint, &moments, &mut rng, progress)?
        };
        let joint = family.with_natural(&joint, &sample.theta)?;
        Ok(Solution { joint, scores: kept, discrete: Some((family, moments, sample)) })
    }

    /// A draw keeps its graph. It is matched to the data's means plus a Bayesian bootstrap of their
    /// error, which gives it the uncertainty that the exact likelihood would.
    fn of_draw(&self, mut joint: Joint, draw: usize, progress: &Progress) -> Result<Joint> {
        let solution = self.solution(progress)?;
        let mut rng = random::stream(self.seed, FIRST_STREAM + 1 + draw as u64);
        if let Some(scores) = &solution.scores {
            let weight = |row| {
                self.table.weight(row) * draw_share(self.design_effect.max(1.0).recip(), &mut rng)
            };
            joint.regress(
                scores,
                &Vec::from_iter((0..self.table.rows()).map(weight)),
                self.rows(),
            )?;
        }
        let Some((family, moments, sample)) = &solution.discrete else { return Ok(joint) };

        let (weights, mut means) = (sample.weights(), moments.means.clone());
        let shares = sample.states.by_state(|k| draw_share(moments.rows * weights[k], &mut rng));
        let total: f64 = shares.iter().sum();
        let errors = sample.states.by_state(|k| shares[k] / total - weights[k]);
        add_scaled(&mut means, 1.0, &sample.states.sums(&family.pairs, &errors));

        let is_free = |i: usize, j: usize| {
            moments.has_pair(i, j)
                && joint.neighbours[family.columns[i]].iter().any(|own| own.0 == family.columns[j])
        };
        let (own, mut start) = (family.natural(&joint)?, sample.theta.clone());
        for (k, &(i, j)) in (family.levels.count()..).zip(&family.pairs) {
            start[k] = if is_free(i, j) { start[k] } else { own[k] };
        }
        let goal = Goal::new(family, is_free, (&means, moments.rows), (&own, 1.0));
        let (mut first, size) = (sample.clone(), sample_size(&goal, moments));
        first.move_to(family, &start);
        let mut found = first.clone();
        let has_arrived = goal.climb(&mut found, progress)?.is_some();
        if found.is_whole {
            return family.with_natural(&joint, &found.theta);
        }
        // The noise of a second climb adds to that of the bootstrap, so its samples may be larger.
        let larger = size.max((8.0 * moments.rows).min(LARGE_SAMPLE as f64) as usize);
        let sweeps = sweeps_for(WORK_IN_A_DRAW, family, larger);
        let mut search = Search::new(&goal, &joint, sweeps, &mut rng, progress);
        let fresh = search.follow(&first, &found, if has_arrived { size } else { larger })?;
        if !(has_arrived && search.confirms(&found, &fresh) && goal.is_borne_out(&first, &fresh)) {
            found = search.reach(fresh, larger, size)?.0;
        }
        family.with_natural(&joint, &found.theta)
    }
}

/// States that stand for the θ which meets the `goal`, found from that of `joint`. A small sample
/// comes near, a large one settles θ, and a small one serves the draws.
fn match_by_sampling(
    goal: &Goal,
    joint: &Joint,
    moments: &Moments,
    rng: &mut Stream,
    progress: &Progress,
) -> Result<Weighted> {
    /// If a category's share is this far off, the fitted θ has most of its mass in a mode that the
    /// data lack. Its states then do not show the way, and independent variables are a better start.
    const FAR: f64 = 0.25;
    let (family, size) = (goal.family, sample_size(goal, moments));
    let sweeps = sweeps_for(WORK_AT_MEANS, family, size);
    let mut search = Search::new(goal, joint, sweeps, rng, progress);
    progress.begin("matching the data", 3);
    let mut start = search.sample(family.natural(joint)?, size)?;
    if goal.largest_miss(&start) > FAR {
        let theta = goal.with_free_part(start.theta, &family.independent(moments));
        start = search.sample(theta, size)?;
    }
    let (_, near) = search.reach(start, size, size)?;
    progress.step()?;

    // Slow chains get a smaller sample, so that the budget has room for several.
    let affordable = search.affordable(sweeps / 8).max(size);
    let large_size = (4 * size).max(LARGE_SAMPLE).min(affordable);
    let (large, mut small) = search.reach(near, large_size, size)?;
    progress.step()?;

    let means = large.states.sums(&family.pairs, &large.weights());
    small.calibrate(family, &means, progress)?;
    progress.step().map(|()| small)
}

/// The sweeps of all variables that make up so much `work`. A large family needs samples of a large
/// `size`, and gets enough for 30 of them from chains that mix in 30 sweeps.
fn sweeps_for(work: usize, family: &Family, size: usize) -> usize {
    (work / family.variables.len()).max(30 * 30 * size / CHAINS)
}

/// Enough states that the weights are not simply fitted to them. Few rows of rare answers need more:
/// their bootstrap moves θ far, and the mean of a product then rests on a few of the states.
fn sample_size(goal: &Goal, moments: &Moments) -> usize {
    /// That of a binary item to which one in eight says yes.
    const KURTOSIS_OF_RARE_ANSWERS: f64 = 6.0;
    let is_sparse = moments.rows < 10.0 * goal.dimension() as f64
        && goal.family.mean_kurtosis(moments) > KURTOSIS_OF_RARE_ANSWERS;
    (16 * goal.dimension()).clamp(if is_sparse { 1 << 14 } else { 1 << 12 }, 1 << 18)
}

/// The weight, in a Bayesian bootstrap, of something that is worth so many rows.
fn draw_share(shape: f64, rng: &mut Stream) -> f64 {
    Gamma::new(shape, 1.0).map_or(0.0, |gamma| rng.sample(gamma))
}
