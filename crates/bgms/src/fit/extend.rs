//! Continuing the chains of a fit.

use rayon::prelude::*;

use super::{AnyPlan, Fit};
use crate::error::{Result, require};
use crate::mcmc::Chain;
use crate::pool::Pool;
use crate::progress::Progress;

impl<P: AnyPlan> Fit<P> {
    /// This fit with `iter` more draws in each chain. They are the draws that a longer first run
    /// would have given.
    pub fn extended(&self, iter: usize, progress: &Progress) -> Result<Self> {
        let plan = self.longer_plan(iter)?;
        let copy = |chain: &Chain| Ok(chain.with_draws(chain.draws().try_clone()?));
        let chains = self.chains.iter().map(copy).collect::<Result<_>>()?;
        Self::go_on(plan, chains, &self.pool, progress)
    }

    /// Reserves the memory for `iter` more draws, and returns the plan to [`grow`](Self::grow) by.
    pub(super) fn make_room(&mut self, iter: usize) -> Result<P> {
        let plan = self.longer_plan(iter)?;
        self.inference.chains.iter_mut().try_for_each(|chain| chain.draws.make_room(iter))?;
        Ok(plan)
    }

    /// Extends the draws where they are, since a copy would double the memory of a large fit.
    pub(super) fn grow(mut self, plan: P, progress: &Progress) -> Result<Self> {
        let (chains, pool) = (std::mem::take(&mut self.inference.chains), self.pool.clone());
        drop(self);
        Self::go_on(plan, chains, &pool, progress)
    }

    fn longer_plan(&self, iter: usize) -> Result<P> {
        require(iter > 0, "iter", "must be at least 1", iter)?;
        self.pool.install(|| self.plan.resized(self.posterior().length().saturating_add(iter)))
    }

    /// Takes the `chains` to the length that `plan` has.
    fn go_on(plan: P, mut chains: Vec<Chain>, pool: &Pool, progress: &Progress) -> Result<Self> {
        let iter = plan.run().settings().iter - chains[0].draws().len();
        progress.begin("sampling", chains.len() * iter);
        pool.install(|| {
            chains.par_iter_mut().with_max_len(1).try_for_each(|chain| {
                chain.extend(&mut *plan.copy_model()?, plan.run(), iter, progress)
            })?;
            Ok(Self::from_chains(plan, chains, progress)?.with_pool(pool.clone()))
        })
    }
}
