//! Finds the member of an [`ExponentialFamily`](super::ExponentialFamily) that meets a [`Goal`],
//! which is its maximum likelihood estimate. The search alternates between sampling states and
//! maximising the likelihood that they estimate, within a budget.

use super::{Chains, Goal, Joint, Resources, WeightedStates};
use crate::error::Result;
use crate::kernel::add_scaled;

/// The most samples of one search. This bounds the maximising, as the budget bounds the sampling.
const MOST_SAMPLES: usize = 80;

/// The most that a coupling moves between two samples. A sample says nothing of the combinations
/// that it lacks, and chains at a θ that is far too large would use up the budget.
const LONGEST_STEP: f64 = 2.0;

/// The loss in the log likelihood of a row that the noise of two samples can explain.
const NOISE: f64 = 0.1;

/// A search among the distributions that differ from `joint` in their discrete variables.
pub(crate) struct MleSearch<'a> {
    goal: &'a Goal<'a>,
    joint: &'a Joint,
    resources: Resources<'a>,
    samples: usize,
    /// The cost of one state of the latest sample.
    sweeps_per_state: f64,
    /// The chains that converged for the latest sample.
    pub chains: Option<Chains>,
}

impl<'a> MleSearch<'a> {
    /// A search that gives up rather than exceed its `resources`.
    pub fn new(goal: &'a Goal<'a>, joint: &'a Joint, resources: Resources<'a>) -> Self {
        Self { goal, joint, resources, samples: 0, sweeps_per_state: 0.0, chains: None }
    }

    /// At least `size` states at θ.
    pub fn sample(&mut self, theta: Vec<f64>, size: usize) -> Result<WeightedStates> {
        self.samples += 1;
        if self.samples > MOST_SAMPLES {
            return Err(self.resources.exhausted());
        }
        let family = self.goal.family;
        let member = family.with_natural(self.joint, &theta)?;
        let sampler = family.sampler(&member, &mut self.resources)?;
        self.chains = Some(sampler.chains.clone());
        let sampler = sampler.less_thinned();
        let sweeps = sampler.sweeps_for(size);
        self.resources.spend(sweeps)?;
        self.sweeps_per_state = sweeps as f64 / size as f64;
        let states = sampler.states(size, self.resources.rng, self.resources.progress)?;
        Ok(WeightedStates::drawn(states, theta))
    }

    /// The number of states that so many `sweeps` give, at the cost of the latest sample.
    pub fn affordable(&self, sweeps: usize) -> usize {
        (sweeps as f64 / self.sweeps_per_state) as usize
    }

    /// A new sample at the θ of `optimised`, or on the way there from `start`. A step can open a
    /// mode that the last sample did not show, so it is halved until it loses no likelihood.
    pub fn follow(
        &mut self,
        start: &WeightedStates,
        optimised: &WeightedStates,
        size: usize,
    ) -> Result<WeightedStates> {
        let step = optimised.step_from(start);
        let couplings = &step[self.goal.family.levels.count()..];
        let longest = couplings.iter().fold(LONGEST_STEP, |most, x| most.max(x.abs()));
        let mut share = LONGEST_STEP / longest;
        loop {
            let mut theta = optimised.theta.clone();
            add_scaled(&mut theta, share - 1.0, &step);
            let fresh = self.sample(theta, size)?;
            if self.goal.gain(start, &fresh) > -NOISE {
                return Ok(fresh);
            }
            share *= 0.5;
        }
    }

    /// Whether a `fresh` sample that [followed](Self::follow) an `optimised` one confirms its θ.
    pub fn confirms(&self, optimised: &WeightedStates, fresh: &WeightedStates) -> bool {
        fresh.theta == optimised.theta && self.goal.shows_no_new_mode(optimised, fresh)
    }

    /// Maximises from `sample`, and then from new samples of `size` states, until one reaches the
    /// goal with nearly even weights and `confirming_size` fresh states confirm it. Returns those
    /// two samples.
    pub fn solve(
        &mut self,
        mut sample: WeightedStates,
        size: usize,
        confirming_size: usize,
    ) -> Result<(WeightedStates, WeightedStates)> {
        loop {
            if sample.states.len() < size {
                sample = self.sample(sample.theta, size)?;
            }
            let start = sample.clone();
            let efficiency = self.goal.maximise(&mut sample, self.resources.progress)?;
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
