//! How the covariates give their terms. Curves, interactions and level shares came with version 3.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::data::curve::Reading;
use crate::data::curve::interaction::Form;
use crate::data::{Coding, Curve, Curves, Interaction, LevelShares, Units};
use crate::fit::stored::{migrate_all, migrate_values};

#[derive(Deserialize)]
pub enum CodingV2 {
    Linear(UnitsV2),
    Curved(UnitsV2, CurveV3),
    Levels(Vec<Vec<f64>>),
    Interaction(InteractionV3),
}

impl From<CodingV2> for Coding {
    fn from(old: CodingV2) -> Self {
        match old {
            CodingV2::Linear(units) => Self::Linear(units.into()),
            CodingV2::Curved(units, curve) => Self::Curved(units.into(), curve.into()),
            CodingV2::Levels(contrasts) => Self::Levels(contrasts),
            CodingV2::Interaction(interaction) => Self::Interaction(interaction.into()),
        }
    }
}

#[derive(Deserialize)]
pub struct UnitsV2 {
    pub centre: f64,
    pub scale: f64,
}

impl From<UnitsV2> for Units {
    fn from(old: UnitsV2) -> Self {
        Self { centre: old.centre, scale: old.scale }
    }
}

#[derive(Default, Deserialize)]
pub struct CurvesV3 {
    pub by_covariate: BTreeMap<usize, CurveV3>,
    pub interactions: Vec<InteractionV3>,
}

impl From<CurvesV3> for Curves {
    fn from(old: CurvesV3) -> Self {
        Self {
            by_covariate: migrate_values(old.by_covariate),
            interactions: migrate_all(old.interactions),
        }
    }
}

#[derive(Deserialize)]
pub struct CurveV3 {
    pub knots: Vec<f64>,
    pub bends: Vec<Vec<f64>>,
    pub is_by_value: bool,
    pub readings: Vec<ReadingV3>,
}

impl From<CurveV3> for Curve {
    fn from(old: CurveV3) -> Self {
        Self {
            knots: old.knots,
            bends: old.bends,
            is_by_value: old.is_by_value,
            readings: migrate_all(old.readings),
        }
    }
}

#[derive(Deserialize)]
pub struct ReadingV3 {
    pub landmarks: Vec<f64>,
    pub means: Vec<f64>,
}

impl From<ReadingV3> for Reading {
    fn from(old: ReadingV3) -> Self {
        Self { landmarks: old.landmarks, means: old.means }
    }
}

#[derive(Deserialize)]
pub struct InteractionV3 {
    pub form: FormV3,
    pub explained: Vec<Vec<f64>>,
}

impl From<InteractionV3> for Interaction {
    fn from(old: InteractionV3) -> Self {
        Self { form: old.form.into(), explained: old.explained }
    }
}

#[derive(Deserialize)]
pub enum FormV3 {
    Bends { factors: Vec<f64>, curve: CurveV3 },
    Product { pair: [usize; 2], mean: f64 },
}

impl From<FormV3> for Form {
    fn from(old: FormV3) -> Self {
        match old {
            FormV3::Bends { factors, curve } => Self::Bends { factors, curve: curve.into() },
            FormV3::Product { pair, mean } => Self::Product { pair, mean },
        }
    }
}

#[derive(Deserialize)]
pub struct LevelSharesV3 {
    pub group: usize,
    pub covariate: usize,
    pub shares: Vec<f64>,
}

impl From<LevelSharesV3> for LevelShares {
    fn from(old: LevelSharesV3) -> Self {
        Self { stratum: old.group, covariate: old.covariate, shares: old.shares }
    }
}
