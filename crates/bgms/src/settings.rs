//! The options of a fit. Their names and defaults are those of `bgms.bgm` in Python.

use rand::TryRng;
use rand::rngs::SysRng;
use serde::{Deserialize, Serialize};

use crate::data::{Margin, Margins};
use crate::error::{Result, require};
use crate::model::compare::Comparison;
use crate::prior::{Beta, EdgePrior, PrecisionGraphPrior, Prior, ScalePrior, Yardstick};
use crate::zratio;

/// The options that define the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// The slab: the prior of the weight of an edge that is present.
    pub interaction_prior: Prior,
    /// The prior of each discrete variable's thresholds or Blume-Capel parameters.
    pub threshold_prior: Prior,
    /// The prior of the mean of each continuous variable in mixed data: at the means of the
    /// discrete ones if it is standardised, and otherwise where their scores are 0.
    pub means_prior: Prior,
    /// The prior of half of each diagonal entry of the continuous variables' precision matrix.
    pub precision_scale_prior: ScalePrior,
    /// The power of that matrix's determinant in its prior; by default ½ ln of its order.
    pub delta: Option<f64>,
    /// Whether edges can be absent. If not, the graph is complete.
    pub edge_selection: bool,
    /// The prior of the graph.
    pub edge_prior: EdgePrior,
    /// How that prior is combined with the prior of the precision matrix.
    pub precision_graph_prior: PrecisionGraphPrior,
    /// How the hierarchical prior's ratios of normalising constants are estimated.
    pub zratio_method: zratio::Method,
    /// Whether continuous columns are divided by their standard deviations.
    pub standardize: bool,
    /// Which continuous columns are replaced by their normal scores.
    pub margins: Margins,
    /// The power of the pseudolikelihood. It meets each pair from both ends, which ½ makes up for.
    pub pseudolikelihood_weight: f64,
    /// The groups to compare, if any. The edges that are selected are then their differences.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// The constants of the standardised priors, for each column as it is fitted. By default a
    /// [`Plan`](crate::Plan) takes them from the data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub yardsticks: Option<Vec<Yardstick>>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            interaction_prior: Prior::StandardizedCauchy { scale: 0.1 },
            threshold_prior: Prior::PseudoRow { rows: 1.0 },
            means_prior: Prior::StandardizedNormal { scale: 10.0 },
            precision_scale_prior: ScalePrior::default(),
            delta: None,
            edge_selection: true,
            edge_prior: EdgePrior::BetaBernoulli(Beta { alpha: 1.0, beta: 1.0 }),
            precision_graph_prior: PrecisionGraphPrior::default(),
            zratio_method: zratio::Method::default(),
            standardize: true,
            margins: Margins::All(Margin::Auto),
            pseudolikelihood_weight: 0.5,
            comparison: None,
            yardsticks: None,
        }
    }
}

impl ModelSettings {
    /// The defaults for a comparison of groups, as `bgms.bgm_compare` has them.
    pub fn comparing(comparison: Comparison) -> Self {
        Self {
            comparison: Some(comparison),
            edge_prior: Comparison::DEFAULT_PRIOR,
            ..Self::default()
        }
    }

    pub(crate) fn checked_pseudolikelihood_weight(&self) -> Result<f64> {
        let weight = self.pseudolikelihood_weight;
        let requirement = "must be above 0 and at most 1";
        require(weight > 0.0 && weight <= 1.0, "pseudolikelihood_weight", requirement, weight)?;
        Ok(weight)
    }
}

/// How the parameters are updated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    /// The acceptance rate that warm-up aims at: by default 0.8 for NUTS and 0.44 for Metropolis.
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
            iter: 2000,
            warmup: 250,
            chains: 4,
            zratio_gauge_sweeps: 2,
            seed: SysRng.try_next_u32().unwrap_or_default().into(),
        }
    }
}

impl SamplerSettings {
    /// The most draws that a fit can keep over all its chains.
    pub const MAX_DRAWS: usize = 100_000_000;

    pub(crate) fn validate(&self) -> Result<()> {
        let &Self { chains, iter, warmup, nuts_max_depth: depth, .. } = self;
        require((1..=1024).contains(&chains), "chains", "must be between 1 and 1024", chains)?;
        let most = Self::MAX_DRAWS / chains;
        require(
            (1..=most).contains(&iter),
            "iter",
            &format!("must be between 1 and {most}"),
            iter,
        )?;
        require(warmup <= most, "warmup", &format!("must be at most {most}"), warmup)?;
        require((1..=20).contains(&depth), "nuts_max_depth", "must be between 1 and 20", depth)?;
        let sweeps = self.zratio_gauge_sweeps;
        require(sweeps <= 1000, "zratio_gauge_sweeps", "must be at most 1000", sweeps)?;
        self.target_accept.map_or(Ok(()), |rate| {
            require(
                rate > 0.0 && rate < 1.0,
                "target_accept",
                "must be strictly between 0 and 1",
                rate,
            )
        })
    }
}
