//! Continuing the chains of a fit.

use rayon::prelude::*;

use super::{Fit, Plan};
use crate::error::{Result, require};
use crate::mcmc::Chain;
use crate::progress::Progress;

impl Fit {
    /// This fit with `iter` more draws in each chain, on the current rayon pool. They are the draws
    /// that a longer first run would have given.
    pub fn extended(&self, iter: usize, progress: &Progress) -> Result<Self> {
        let plan = self.longer_plan(iter)?;
        let copy = |chain: &Chain| Ok(chain.with_draws(chain.draws().try_clone()?));
        Self::go_on(plan, self.chains.iter().map(copy).collect::<Result<_>>()?, iter, progress)
    }

    /// Reserves the memory for `iter` more draws, and returns the plan to [`grow`](Self::grow) by.
    pub(super) fn make_room(&mut self, iter: usize) -> Result<Plan> {
        let plan = self.longer_plan(iter)?;
        self.chains.iter_mut().try_for_each(|chain| chain.draws_mut().make_room(iter))?;
        Ok(plan)
    }

    /// Extends the draws where they are, since a copy would double the memory of a large fit.
    pub(super) fn grow(mut self, plan: Plan, progress: &Progress) -> Result<Self> {
        let iter = plan.sampler_settings().iter - self.plan.sampler_settings().iter;
        let chains = std::mem::take(&mut self.chains);
        drop(self);
        Self::go_on(plan, chains, iter, progress)
    }

    fn longer_plan(&self, iter: usize) -> Result<Plan> {
        self.require_rows("going on sampling")?;
        require(iter > 0, "iter", "must be at least 1", iter)?;
        self.plan.with_iter(self.plan.sampler_settings().iter.saturating_add(iter))
    }

    fn go_on(plan: Plan, mut chains: Vec<Chain>, iter: usize, progress: &Progress) -> Result<Self> {
        progress.begin("sampling", chains.len() * iter);
        chains.par_iter_mut().with_max_len(1).try_for_each(|chain| {
            chain.extend(plan.model.clone().model_mut(), &plan.run, iter, progress)
        })?;
        Self::from_chains(plan, chains, progress)
    }
}
