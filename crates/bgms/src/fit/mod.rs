//! From a table and settings to a summarised posterior.

mod any_plan;
mod builder;
mod change_effects;
mod checkpoint;
mod constants;
mod design_effect;
#[cfg(test)]
pub(crate) mod design_tests;
mod extend;
mod inference;
mod jackknife;
mod joint;
pub mod limits;
mod model;
mod network;
mod normaliser;
mod pilot;
mod plan;
mod preparation;
mod rounds;
mod scales;
mod sizes;
mod spreads;
mod stopping;
mod stored;
mod stratum;
mod thin_support;
mod undeclared;
mod unordered;
mod varying;

use std::ops::Deref;
use std::sync::Arc;

use rayon::ThreadPool;
use serde::{Deserialize, Serialize, Serializer};

pub use any_plan::{AnyPlan, CustomPlan};
pub use builder::{Bgm, Threads};
pub(crate) use checkpoint::read_checkpoint;
pub use checkpoint::{Restoration, from_bytes, to_bytes};
pub use design_effect::DesignEffect;
pub use inference::Inference;
pub use network::{AsNetwork, Edge, Network};
pub use normaliser::Normalisation;
pub use plan::Plan;
pub use rounds::Rounds;
pub use stopping::Settling;
pub use undeclared::UndeclaredCluster;
pub(crate) use unordered::couplings;

use crate::error::{Error, Result};
use crate::mcmc::Chain;
use crate::pool::Pool;
use crate::progress::Progress;
use crate::settings::SamplerSettings;

/// The chains of a plan. It dereferences to their [`Inference`], which has all results, and adds
/// what only a whole fit can do: go on sampling, and be stored.
///
/// It is serialised as its plan and its chains.
#[derive(Clone, Debug)]
pub struct Fit<P = Plan> {
    inference: Inference<P>,
}

impl<P: AnyPlan> Fit<P> {
    /// Summarises chains that were sampled elsewhere, or stored, after checking that they belong
    /// to `plan`.
    pub fn from_chains(plan: P, chains: Vec<Chain>, progress: &Progress) -> Result<Self> {
        let &SamplerSettings { chains: wanted, iter, .. } = plan.run().settings();
        if chains.len() != wanted || chains.iter().any(|chain| chain.draws().len() != iter) {
            return Err(Error::Damaged(format!("it should have {wanted} chains of {iter} draws")));
        }
        chains.iter().try_for_each(|chain| chain.check_against(plan.model(), plan.run()))?;
        limits::check_summary(plan.run().settings())?;
        Ok(Self { inference: plan.infer(chains, progress)? })
    }

    /// Samples and summarises all chains of `plan` on the current rayon pool.
    pub(crate) fn sample(plan: P, progress: &Progress) -> Result<Self> {
        let run = plan.run();
        let sample = |index| run.sample_chain(&mut *plan.copy_model()?, index, progress);
        let chains = run.for_each_chain(progress, sample)?;
        Self::from_chains(plan, chains, progress)
    }

    /// This fit with all its later work done on `pool`, and no longer on the caller's current one.
    pub fn on_pool(self, pool: Arc<ThreadPool>) -> Self {
        self.with_pool(Pool(Some(pool)))
    }

    fn with_pool(self, pool: Pool) -> Self {
        Self { inference: Inference { pool, ..self.inference } }
    }
}

impl<P> Deref for Fit<P> {
    type Target = Inference<P>;

    fn deref(&self) -> &Inference<P> {
        &self.inference
    }
}

impl<P: Serialize> Serialize for Fit<P> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.plan, &self.chains).serialize(serializer)
    }
}

impl<'de, P: AnyPlan + Deserialize<'de>> Deserialize<'de> for Fit<P> {
    fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        let (plan, chains) = Deserialize::deserialize(source)?;
        Self::from_chains(plan, chains, &Progress::default()).map_err(serde::de::Error::custom)
    }
}
