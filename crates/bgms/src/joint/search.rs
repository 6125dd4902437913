//! Finds the member of a [`Family`](super::Family) that meets a [`Goal`], which is its maximum
//! likelihood, by climbing from one sample after another within a [`Budget`].

use super::{Budget, Goal, Joint, Weighted};
use crate::error::Result;
use crate::kernel::add_scaled;
use crate::progress::Progress;
use crate::random::Stream;

/// The most samples of one search. This bounds the climbing, as the budget does the sampling.
const MOST_SAMPLES: usize = 80;

/// The most that a coupling moves between two samples. A sample says nothing of the combinations that
/// it lacks, and the chains of a θ that is far too large would use up the budget.
const LONGEST_STEP: f64 = 2.0;

/// The loss in the log likelihood of a row that the noise of two samples can explain.
const NOISE: f64 = 0.1;

/// A search among the distributions that differ from `joint` in their discrete variables.
pub(crate) struct Search<'a> {
    goal: &'a Goal<'a>,
    joint: &'a Joint,
    budget: Budget,
    samples: usize,
    /// What a state of the latest sample cost.
    sweeps_per_state: f64,
    rng: &'a mut Stream,
    progress: &'a Progress,
}

impl<'a> Search<'a> {
    /// A search that gives up rather than take more than so many `sweeps`.
    pub fn new(
        goal: &'a Goal<'a>,
        joint: &'a Joint,
        sweeps: usize,
        rng: &'a mut Stream,
        progress: &'a Progress,
    ) -> Self {
        let budget = Budget::for_matching(sweeps);
        Self { goal, joint, budget, samples: 0, sweeps_per_state: 0.0, rng, progress }
    }

    /// At least `size` states at θ.
    pub fn sample(&mut self, theta: Vec<f64>, size: usize) -> Result<Weighted> {
        self.samples += 1;
        if self.samples > MOST_SAMPLES {
            return Err(self.budget.exhausted());
        }
        let family = self.goal.family;
        let member = family.with_natural(self.joint, &theta)?;
        let source = family.source(&member, &mut self.budget, self.rng, self.progress)?.closer();
        let sweeps = source.sweeps_for(size);
        self.budget.spend(sweeps)?;
        self.sweeps_per_state = sweeps as f64 / size as f64;
        Ok(Weighted::drawn(source.states(size, self.rng, self.progress)?, theta))
    }

    /// The states that so many `sweeps` give, at the pace of the latest sample.
    pub fn affordable(&self, sweeps: usize) -> usize {
        (sweeps as f64 / self.sweeps_per_state) as usize
    }

    /// A new sample at the θ that a climb from `start` has come to, or on the way there: a step can
    /// open a mode that the last sample did not show, so it is halved until it loses no likelihood.
    pub fn follow(
        &mut self,
        start: &Weighted,
        climbed: &Weighted,
        size: usize,
    ) -> Result<Weighted> {
        let step = climbed.step_from(start);
        let couplings = &step[self.goal.family.levels.count()..];
        let longest = couplings.iter().fold(LONGEST_STEP, |most, x| most.max(x.abs()));
        let mut share = LONGEST_STEP / longest;
        loop {
            let mut theta = climbed.theta.clone();
            add_scaled(&mut theta, share - 1.0, &step);
            let fresh = self.sample(theta, size)?;
            if self.goal.gain(start, &fresh) > -NOISE {
                return Ok(fresh);
            }
            share *= 0.5;
        }
    }

    /// Whether a `fresh` sample that [followed](Self::follow) a `climbed` one confirms its θ.
    pub fn confirms(&self, climbed: &Weighted, fresh: &Weighted) -> bool {
        fresh.theta == climbed.theta && self.goal.shows_no_new_mode(climbed, fresh)
    }

    /// Climbs from `sample`, and from new ones of `size` states, until one reaches the goal with
    /// nearly even weights, and `confirming_size` fresh states confirm it. Returns those two.
    pub fn reach(
        &mut self,
        mut sample: Weighted,
        size: usize,
        confirming_size: usize,
    ) -> Result<(Weighted, Weighted)> {
        loop {
            if sample.states.len() < size {
                sample = self.sample(sample.theta, size)?;
            }
            let start = sample.clone();
            let efficiency = self.goal.climb(&mut sample, self.progress)?;
            let has_arrived = efficiency.is_some_and(|share| share >= 0.7);
            let fresh =
                self.follow(&start, &sample, if has_arrived { confirming_size } else { size })?;
            if has_arrived && self.confirms(&sample, &fresh) {
                return Ok((sample, fresh));
            }
            sample = fresh;
        }
    }
}
