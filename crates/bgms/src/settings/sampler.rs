//! The options that say how a posterior is sampled.

use rand::TryRng;
use rand::rngs::SysRng;
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};

/// How the parameters are updated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum UpdateMethod {
    /// Gibbs where the model allows it, else NUTS.
    #[default]
    Auto,
    /// The No-U-Turn sampler.
    Nuts,
    /// A tuned random walk on one parameter at a time.
    AdaptiveMetropolis,
    /// Draws from the full conditionals.
    Gibbs,
}

/// The options that say how the posterior is sampled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SamplerSettings {
    /// The sampler.
    pub update_method: UpdateMethod,
    /// The acceptance rate that warm-up aims at: by default 0.44 for Metropolis, and 0.8 for NUTS, or
    /// 0.9 if an indicator governs several weights.
    pub target_accept: Option<f64>,
    /// NUTS stops a trajectory after this many doublings.
    pub nuts_max_depth: u32,
    /// Whether NUTS adapts its metric. If not, the metric is the identity.
    pub learn_mass_matrix: bool,
    /// Draws kept from each chain.
    pub iter: usize,
    /// Iterations that each chain spends on tuning first.
    pub warmup: usize,
    /// The number of independent chains.
    pub chains: usize,
    /// The extra sweeps of each chain that audit the hierarchical prior; 0 turns the gauge off.
    pub zratio_gauge_sweeps: usize,
    /// Fixes every draw. The default is a fresh random number.
    pub seed: u64,
}

impl Default for SamplerSettings {
    fn default() -> Self {
        Self {
            update_method: UpdateMethod::Auto,
            target_accept: None,
            nuts_max_depth: 10,
            learn_mass_matrix: true,
            iter: Self::ITER,
            warmup: Self::WARMUP,
            chains: 4,
            zratio_gauge_sweeps: 2,
            seed: SysRng.try_next_u32().unwrap_or_default().into(),
        }
    }
}

impl SamplerSettings {
    /// The default `iter`.
    pub const ITER: usize = 2000;
    /// The default `warmup`.
    pub const WARMUP: usize = 250;
    /// The most draws that a fit can keep over all its chains.
    pub const MAX_DRAWS: usize = 100_000_000;

    pub(crate) fn validate(&self) -> Result<()> {
        let &Self { chains, iter, warmup, nuts_max_depth: depth, .. } = self;
        require((1..=1024).contains(&chains), "chains", "must be between 1 and 1024", chains)?;
        let most = Self::MAX_DRAWS / chains;
        let requirement = format!("must be between 1 and {most}");
        require((1..=most).contains(&iter), "iter", &requirement, iter)?;
        require(warmup <= most, "warmup", &format!("must be at most {most}"), warmup)?;
        require((1..=20).contains(&depth), "nuts_max_depth", "must be between 1 and 20", depth)?;
        let sweeps = self.zratio_gauge_sweeps;
        require(sweeps <= 1000, "zratio_gauge_sweeps", "must be at most 1000", sweeps)?;
        let Some(rate) = self.target_accept else { return Ok(()) };
        require(rate > 0.0 && rate < 1.0, "target_accept", "must be strictly between 0 and 1", rate)
    }
}
