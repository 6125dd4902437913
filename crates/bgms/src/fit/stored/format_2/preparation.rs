//! What a plan worked out from its table and settings.
//!
//! The fields that may be absent came with version 3. Each is empty where a fit does as version 2
//! did: ties have their mean rank, covariates are lines, and no covariance is withheld.

use std::sync::Arc;

use serde::Deserialize;

use super::covariates::{CodingV2, CurvesV3, LevelSharesV3};
use super::settings::ExactMethodV2;
use super::zratio::ConstantsV2;
use crate::data::{Estimand, RankedColumns};
use crate::fit::constants::Precomputed;
use crate::fit::design_effect::{DesignEffect, Ratios};
use crate::fit::joint::AtMeans;
use crate::fit::normaliser::{Normalisation, Reference, Summation};
use crate::fit::preparation::Preparation;
use crate::fit::sizes::EffectiveRows;
use crate::fit::stored::migrate_all;
use crate::joint::DataMoments;
use crate::prior::EdgeShift;
use crate::prior::edge::shift::Knot;

#[derive(Deserialize)]
pub struct PreparationV2 {
    pub ranked: Vec<usize>,
    #[serde(default)]
    pub censored: Vec<usize>,
    #[serde(default)]
    pub curves: CurvesV3,
    #[serde(default)]
    pub level_shares: Vec<LevelSharesV3>,
    pub graph: Option<Vec<bool>>,
    pub design_effect: Option<DesignEffectV2>,
    pub normaliser: Option<NormaliserV2>,
    pub constants: PrecomputedV2,
    pub in_place_of_rows: Option<AtMeansV2>,
}

impl From<PreparationV2> for Preparation {
    fn from(old: PreparationV2) -> Self {
        Self {
            ranking: RankedColumns { ranked: old.ranked, censored: old.censored },
            curves: old.curves.into(),
            level_shares: migrate_all(old.level_shares),
            graph: old.graph,
            design_effect: old.design_effect.map(Into::into),
            normaliser: old.normaliser.map(Into::into),
            constants: old.constants.into(),
            in_place_of_rows: old.in_place_of_rows.map(Into::into),
            is_per_sd: false,
        }
    }
}

#[derive(Deserialize)]
pub struct DesignEffectV2 {
    pub value: f64,
    pub range: [f64; 2],
    pub widened: usize,
    #[serde(rename = "own")]
    pub first: RatiosV2,
    pub others: Vec<RatiosV2>,
}

impl From<DesignEffectV2> for DesignEffect {
    fn from(old: DesignEffectV2) -> Self {
        let estimands = [Estimand::Mean].into_iter().chain((0..).map(Estimand::Stratum));
        Self {
            value: old.value,
            range: old.range,
            widened: old.widened,
            tested: old.first.into(),
            of_changes: Vec::new(),
            others: estimands.zip(migrate_all(old.others)).collect(),
        }
    }
}

#[derive(Deserialize)]
pub struct RatiosV2 {
    pub widening: Vec<f64>,
    pub pairs: f64,
    pub means: f64,
    pub residuals: Vec<f64>,
}

impl From<RatiosV2> for Ratios {
    fn from(old: RatiosV2) -> Self {
        Self {
            inflation: old.widening,
            pairs: old.pairs,
            means: old.means,
            residuals: old.residuals,
        }
    }
}

#[derive(Deserialize)]
pub enum NormaliserV2 {
    Enumeration,
    Importance(ReferenceV2),
}

impl From<NormaliserV2> for Summation {
    fn from(old: NormaliserV2) -> Self {
        match old {
            NormaliserV2::Enumeration => Self::Enumeration,
            NormaliserV2::Importance(reference) => Self::Importance(Arc::new(reference.into())),
        }
    }
}

#[derive(Deserialize)]
pub struct ReferenceV2 {
    pub moments: MomentsV2,
    pub codes: Vec<Vec<u8>>,
    pub log_weights: Vec<f64>,
}

impl From<ReferenceV2> for Reference {
    fn from(old: ReferenceV2) -> Self {
        Self { moments: old.moments.into(), codes: old.codes, log_weights: old.log_weights }
    }
}

#[derive(Deserialize)]
pub struct MomentsV2 {
    pub centres: Vec<f64>,
    pub means: Vec<f64>,
    pub rows: f64,
    #[serde(default)]
    pub withheld: Vec<usize>,
}

impl From<MomentsV2> for DataMoments {
    fn from(old: MomentsV2) -> Self {
        Self { centres: old.centres, means: old.means, rows: old.rows, withheld: old.withheld }
    }
}

#[derive(Deserialize)]
pub struct PrecomputedV2 {
    pub prior_log_odds: Vec<f64>,
    pub shift: Option<EdgeShiftV2>,
    pub zratio: Option<ConstantsV2>,
    pub start: Vec<(usize, f64)>,
}

impl From<PrecomputedV2> for Precomputed {
    fn from(old: PrecomputedV2) -> Self {
        Self {
            prior_log_odds: old.prior_log_odds,
            shift: old.shift.map(Into::into),
            zratio: old.zratio.map(Into::into),
            start: old.start,
        }
    }
}

#[derive(Deserialize)]
pub struct EdgeShiftV2 {
    pub knots: Vec<ShiftKnotV2>,
}

impl From<EdgeShiftV2> for EdgeShift {
    fn from(old: EdgeShiftV2) -> Self {
        Self { knots: migrate_all(old.knots) }
    }
}

#[derive(Deserialize)]
pub struct ShiftKnotV2 {
    pub degree: f64,
    pub shift: f64,
    pub area: f64,
}

impl From<ShiftKnotV2> for Knot {
    fn from(old: ShiftKnotV2) -> Self {
        Self { degree: old.degree, shift: old.shift, area: old.area }
    }
}

#[derive(Deserialize)]
pub struct AtMeansV2 {
    pub spreads: Vec<f64>,
    #[serde(default)]
    pub corrections: Vec<f64>,
    pub effective_rows: Option<EffectiveRowsV3>,
    pub means: Vec<f64>,
    pub coding: Vec<CodingV2>,
    pub normalisation: Option<NormalisationV2>,
    pub moments: Vec<MomentsV2>,
}

impl From<AtMeansV2> for AtMeans {
    fn from(old: AtMeansV2) -> Self {
        Self {
            spreads: old.spreads,
            corrections: old.corrections,
            spread_slopes: Vec::new(),
            effective_rows: old.effective_rows.map(Into::into),
            means: old.means,
            coding: migrate_all(old.coding),
            normalisation: old.normalisation.map(Into::into),
            moments: migrate_all(old.moments),
        }
    }
}

#[derive(Deserialize)]
pub struct EffectiveRowsV3 {
    pub complete: f64,
    pub overlaps: Vec<f32>,
}

impl From<EffectiveRowsV3> for EffectiveRows {
    fn from(old: EffectiveRowsV3) -> Self {
        Self { complete: old.complete, overlaps: old.overlaps }
    }
}

#[derive(Deserialize)]
pub struct NormalisationV2 {
    pub method: ExactMethodV2,
    pub states: usize,
    pub error: f64,
}

impl From<NormalisationV2> for Normalisation {
    fn from(old: NormalisationV2) -> Self {
        Self { method: old.method.into(), states: old.states, error: old.error }
    }
}
