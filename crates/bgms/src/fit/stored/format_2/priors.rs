//! The priors, as the settings of format 2 name them.

use serde::Deserialize;

use crate::prior::{
    Beta, BlockPrior, EdgePrior, PrecisionGraphPrior, Prior, Rate, ReferenceScale, ScalePrior,
    ZRatioMethod,
};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PriorV2 {
    Normal { scale: f64 },
    Cauchy { scale: f64 },
    BetaPrime { alpha: f64, beta: f64 },
    StandardizedNormal { scale: f64 },
    StandardizedCauchy { scale: f64 },
    PseudoRow { rows: f64 },
}

impl From<PriorV2> for Prior {
    fn from(old: PriorV2) -> Self {
        match old {
            PriorV2::Normal { scale } => Self::Normal { scale },
            PriorV2::Cauchy { scale } => Self::Cauchy { scale },
            PriorV2::BetaPrime { alpha, beta } => Self::BetaPrime { alpha, beta },
            PriorV2::StandardizedNormal { scale } => Self::StandardizedNormal { scale },
            PriorV2::StandardizedCauchy { scale } => Self::StandardizedCauchy { scale },
            PriorV2::PseudoRow { rows } => Self::PseudoRow { rows },
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScalePriorV2 {
    pub shape: f64,
    pub rate: RateV2,
}

impl From<ScalePriorV2> for ScalePrior {
    fn from(old: ScalePriorV2) -> Self {
        Self { shape: old.shape, rate: old.rate.into() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RateV2 {
    Auto,
    Absolute(f64),
    Eta(f64),
}

impl From<RateV2> for Rate {
    fn from(old: RateV2) -> Self {
        match old {
            RateV2::Auto => Self::Auto,
            RateV2::Absolute(rate) => Self::Absolute(rate),
            RateV2::Eta(eta) => Self::Eta(eta),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EdgePriorV2 {
    Bernoulli(f64),
    BernoulliByPair(Vec<f64>),
    BetaBernoulli(BetaV2),
    Sbm(BlockPriorV2),
}

impl From<EdgePriorV2> for EdgePrior {
    fn from(old: EdgePriorV2) -> Self {
        match old {
            EdgePriorV2::Bernoulli(probability) => Self::Bernoulli(probability),
            EdgePriorV2::BernoulliByPair(probabilities) => Self::BernoulliByPair(probabilities),
            EdgePriorV2::BetaBernoulli(beta) => Self::BetaBernoulli(beta.into()),
            EdgePriorV2::Sbm(blocks) => Self::Sbm(blocks.into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BetaV2 {
    pub alpha: f64,
    pub beta: f64,
}

impl From<BetaV2> for Beta {
    fn from(old: BetaV2) -> Self {
        Self { alpha: old.alpha, beta: old.beta }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlockPriorV2 {
    pub within: BetaV2,
    pub between: BetaV2,
    pub dirichlet_alpha: f64,
    pub lambda: f64,
}

impl From<BlockPriorV2> for BlockPrior {
    fn from(old: BlockPriorV2) -> Self {
        Self {
            within: old.within.into(),
            between: old.between.into(),
            dirichlet_alpha: old.dirichlet_alpha,
            lambda: old.lambda,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PrecisionGraphPriorV2 {
    Hierarchical,
    Joint,
}

impl From<PrecisionGraphPriorV2> for PrecisionGraphPrior {
    fn from(old: PrecisionGraphPriorV2) -> Self {
        match old {
            PrecisionGraphPriorV2::Hierarchical => Self::Hierarchical,
            PrecisionGraphPriorV2::Joint => Self::Joint,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ZRatioMethodV2 {
    Calibrated,
    Surface,
    Additive,
}

impl From<ZRatioMethodV2> for ZRatioMethod {
    fn from(old: ZRatioMethodV2) -> Self {
        match old {
            ZRatioMethodV2::Calibrated => Self::Calibrated,
            ZRatioMethodV2::Surface => Self::Surface,
            ZRatioMethodV2::Additive => Self::Additive,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReferenceScaleV2 {
    pub centre: f64,
    pub sd: f64,
    pub conditional_sd: f64,
}

impl From<ReferenceScaleV2> for ReferenceScale {
    fn from(old: ReferenceScaleV2) -> Self {
        Self { centre: old.centre, sd: old.sd, conditional_sd: old.conditional_sd }
    }
}
