//! How settings are read from a stored fit. Today's defaults must not change what it sampled, so
//! a key is either required, or newer than some files and then stands for what those did.

use serde::Deserialize;

use crate::data::{Margin, Margins};
use crate::model::compare::Comparison;
use crate::prior::{EdgePrior, PrecisionGraphPrior, Prior, ScalePrior, Yardstick};
use crate::settings::{ModelSettings, SamplerSettings, UpdateMethod};
use crate::zratio;

#[derive(Deserialize)]
#[serde(remote = "ModelSettings", deny_unknown_fields)]
pub(super) struct Model {
    interaction_prior: Prior,
    threshold_prior: Prior,
    means_prior: Prior,
    precision_scale_prior: ScalePrior,
    delta: Option<f64>,
    edge_selection: bool,
    edge_prior: EdgePrior,
    precision_graph_prior: PrecisionGraphPrior,
    zratio_method: zratio::Method,
    standardize: bool,
    #[serde(default = "untransformed")]
    margins: Margins,
    pseudolikelihood_weight: f64,
    comparison: Option<Comparison>,
    yardsticks: Option<Vec<Yardstick>>,
}

fn untransformed() -> Margins {
    Margins::All(Margin::Gaussian)
}

#[derive(Deserialize)]
#[serde(remote = "SamplerSettings", deny_unknown_fields)]
pub(super) struct Sampler {
    update_method: UpdateMethod,
    target_accept: Option<f64>,
    nuts_max_depth: u32,
    learn_mass_matrix: bool,
    iter: usize,
    warmup: usize,
    chains: usize,
    zratio_gauge_sweeps: usize,
    seed: u64,
}
