//! The settings. Format 2 has them in its record, and format 1 in its plan.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::priors::{
    EdgePriorV2, PrecisionGraphPriorV2, PriorV2, ReferenceScaleV2, ScalePriorV2, ZRatioMethodV2,
};
use crate::data::{Margin, Margins, Shape, Shapes};
use crate::fit::stored::{UNSTATED, migrate_all, migrate_values};
use crate::settings::{
    Comparison, ExactMethod, Likelihood, ModelSettings, SamplerSettings, UpdateMethod,
};

impl ModelSettings {
    /// Reads the settings that were stored beside a checkpoint of version 2. It fails if they lack
    /// a key of that version.
    pub fn from_format_2<'de, D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        ModelSettingsV2::deserialize(stored).map(Self::from)
    }
}

impl SamplerSettings {
    /// Reads the sampler's settings that were stored beside a checkpoint of version 2.
    pub fn from_format_2<'de, D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        SamplerSettingsV2::deserialize(stored).map(Self::from)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettingsV2 {
    pub interaction_prior: PriorV2,
    pub threshold_prior: PriorV2,
    pub means_prior: PriorV2,
    pub precision_scale_prior: ScalePriorV2,
    #[serde(deserialize_with = "Option::deserialize")]
    pub delta: Option<f64>,
    pub edge_selection: bool,
    pub edge_prior: EdgePriorV2,
    pub precision_graph_prior: PrecisionGraphPriorV2,
    pub zratio_method: ZRatioMethodV2,
    pub standardize: bool,
    pub pseudolikelihood_weight: f64,
    pub comparison: Option<ComparisonV2>,
    pub forced_edges: Vec<(String, String)>,
    pub forbidden_edges: Vec<(String, String)>,
    pub margins: MarginsV2,
    pub likelihood: LikelihoodV2,
    pub exact_method: ExactMethodV2,
    pub yardsticks: Option<Vec<ReferenceScaleV2>>,
}

impl From<ModelSettingsV2> for ModelSettings {
    fn from(old: ModelSettingsV2) -> Self {
        Self {
            interaction_prior: old.interaction_prior.into(),
            threshold_prior: old.threshold_prior.into(),
            means_prior: old.means_prior.into(),
            precision_scale_prior: old.precision_scale_prior.into(),
            delta: old.delta,
            edge_selection: old.edge_selection,
            edge_prior: old.edge_prior.into(),
            precision_graph_prior: old.precision_graph_prior.into(),
            zratio_method: old.zratio_method.into(),
            standardize: old.standardize,
            pseudolikelihood_weight: old.pseudolikelihood_weight,
            comparison: old.comparison.map(Into::into),
            moderation: None,
            reference_shares: Vec::new(),
            rare_levels: Vec::new(),
            stratum_scales: Vec::new(),
            forced_edges: old.forced_edges,
            forbidden_edges: old.forbidden_edges,
            margins: old.margins.into(),
            likelihood: old.likelihood.into(),
            exact_method: old.exact_method.into(),
            reference_scales: old.yardsticks.map(migrate_all),
            covariate_shape: Shapes::All(UNSTATED.covariate_shape.into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComparisonV2 {
    pub groups: Vec<String>,
    /// Empty in a netCDF record, which has it as an array.
    #[serde(default)]
    pub membership: Vec<usize>,
    pub difference_slab: PriorV2,
    pub main_difference_slab: Option<PriorV2>,
    pub main_difference_selection: bool,
}

impl From<ComparisonV2> for Comparison {
    fn from(old: ComparisonV2) -> Self {
        Self {
            groups: old.groups,
            membership: old.membership,
            difference_slab: old.difference_slab.into(),
            main_difference_slab: old.main_difference_slab.map(Into::into),
            main_difference_selection: old.main_difference_selection,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum MarginsV2 {
    All(MarginV2),
    Named(BTreeMap<String, MarginV2>),
}

impl From<MarginsV2> for Margins {
    fn from(old: MarginsV2) -> Self {
        match old {
            MarginsV2::All(all) => Self::All(all.into()),
            MarginsV2::Named(named) => Self::Named(migrate_values(named)),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MarginV2 {
    Auto,
    Gaussian,
    Ranks,
}

impl From<MarginV2> for Margin {
    fn from(old: MarginV2) -> Self {
        match old {
            MarginV2::Auto => Self::Auto,
            MarginV2::Gaussian => Self::Gaussian,
            MarginV2::Ranks => Self::Ranks,
        }
    }
}

/// Format 2 had no such setting: every numeric covariate was a line.
pub enum ShapeV2 {
    Linear,
}

impl From<ShapeV2> for Shape {
    fn from(old: ShapeV2) -> Self {
        match old {
            ShapeV2::Linear => Self::Linear,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LikelihoodV2 {
    Pseudo,
    Exact,
}

impl From<LikelihoodV2> for Likelihood {
    fn from(old: LikelihoodV2) -> Self {
        match old {
            LikelihoodV2::Pseudo => Self::Pseudo,
            LikelihoodV2::Exact => Self::Exact,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExactMethodV2 {
    Auto,
    Enumeration,
    Importance,
}

impl From<ExactMethodV2> for ExactMethod {
    fn from(old: ExactMethodV2) -> Self {
        match old {
            ExactMethodV2::Auto => Self::Auto,
            ExactMethodV2::Enumeration => Self::Enumeration,
            ExactMethodV2::Importance => Self::Importance,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SamplerSettingsV2 {
    pub update_method: UpdateMethodV2,
    #[serde(deserialize_with = "Option::deserialize")]
    pub target_accept: Option<f64>,
    pub nuts_max_depth: u32,
    pub learn_mass_matrix: bool,
    pub iter: usize,
    pub warmup: usize,
    pub chains: usize,
    pub zratio_gauge_sweeps: usize,
    pub seed: u64,
}

impl From<SamplerSettingsV2> for SamplerSettings {
    fn from(old: SamplerSettingsV2) -> Self {
        Self {
            update_method: old.update_method.into(),
            target_accept: old.target_accept,
            nuts_max_depth: old.nuts_max_depth,
            learn_mass_matrix: old.learn_mass_matrix,
            iter: old.iter,
            warmup: old.warmup,
            chains: old.chains,
            zratio_gauge_sweeps: old.zratio_gauge_sweeps,
            seed: old.seed,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UpdateMethodV2 {
    Auto,
    Nuts,
    AdaptiveMetropolis,
    Gibbs,
}

impl From<UpdateMethodV2> for UpdateMethod {
    fn from(old: UpdateMethodV2) -> Self {
        match old {
            UpdateMethodV2::Auto => Self::Auto,
            UpdateMethodV2::Nuts => Self::Nuts,
            UpdateMethodV2::AdaptiveMetropolis => Self::AdaptiveMetropolis,
            UpdateMethodV2::Gibbs => Self::Gibbs,
        }
    }
}
