//! The constants of the Z-ratio engine, and what a chain found of its errors.

use serde::Deserialize;

use super::priors::ZRatioMethodV2;
use crate::fit::stored::migrate_all;
use crate::zratio::calibrated::CountRegression;
use crate::zratio::cell::SlabFamily;
use crate::zratio::channels::Channels;
use crate::zratio::constants::Estimator;
use crate::zratio::diagnostics::{Flips, Harm};
use crate::zratio::regression::Range;
use crate::zratio::saddle::{CouplingMoments, GridPoint, Transforms};
use crate::zratio::surface::{Surface, Surfaces};
use crate::zratio::{Cell, Constants, Counters, Diagnostics, Gauge, Recipe};

#[derive(Deserialize)]
pub struct ConstantsV2 {
    pub recipe: RecipeV2,
    pub transforms: TransformsV2,
    pub estimator: EstimatorV2,
}

impl From<ConstantsV2> for Constants {
    fn from(old: ConstantsV2) -> Self {
        Self {
            recipe: old.recipe.into(),
            transforms: old.transforms.into(),
            estimator: old.estimator.into(),
        }
    }
}

#[derive(Deserialize)]
pub struct RecipeV2 {
    pub cell: CellV2,
    pub nodes: usize,
    pub method: ZRatioMethodV2,
}

impl From<RecipeV2> for Recipe {
    fn from(old: RecipeV2) -> Self {
        Self { cell: old.cell.into(), nodes: old.nodes, method: old.method.into() }
    }
}

#[derive(Deserialize)]
pub struct CellV2 {
    pub delta: f64,
    pub eta: f64,
    pub shape: f64,
    pub slab: SlabFamilyV2,
}

impl From<CellV2> for Cell {
    fn from(old: CellV2) -> Self {
        Self { delta: old.delta, eta: old.eta, shape: old.shape, slab: old.slab.into() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SlabFamilyV2 {
    Normal,
    Cauchy,
}

impl From<SlabFamilyV2> for SlabFamily {
    fn from(old: SlabFamilyV2) -> Self {
        match old {
            SlabFamilyV2::Normal => Self::Normal,
            SlabFamilyV2::Cauchy => Self::Cauchy,
        }
    }
}

#[derive(Deserialize)]
pub struct TransformsV2 {
    pub points: Vec<GridPointV2>,
    pub log_isolated: f64,
}

impl From<TransformsV2> for Transforms {
    fn from(old: TransformsV2) -> Self {
        Self { points: migrate_all(old.points), log_isolated: old.log_isolated }
    }
}

#[derive(Deserialize)]
pub struct GridPointV2 {
    pub square: f64,
    pub absent: f64,
    pub present: f64,
}

impl From<GridPointV2> for GridPoint {
    fn from(old: GridPointV2) -> Self {
        Self { square: old.square, absent: old.absent, present: old.present }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EstimatorV2 {
    Calibrated(RegressionV2),
    Surface(ChannelsV2, Box<[SurfaceV2; 2]>),
    Additive(ChannelsV2),
}

impl From<EstimatorV2> for Estimator {
    fn from(old: EstimatorV2) -> Self {
        match old {
            EstimatorV2::Calibrated(regression) => Self::Calibrated(regression.into()),
            EstimatorV2::Surface(channels, surfaces) => {
                Self::Surface(channels.into(), Box::new(Surfaces(surfaces.map(Into::into))))
            }
            EstimatorV2::Additive(channels) => Self::Additive(channels.into()),
        }
    }
}

#[derive(Deserialize)]
pub struct RegressionV2 {
    pub excess: f64,
    pub coefficients: Vec<f64>,
    pub hull: [RangeV2; 5],
    pub exponents: [RangeV2; 2],
}

impl From<RegressionV2> for CountRegression {
    fn from(old: RegressionV2) -> Self {
        Self {
            excess: old.excess,
            coefficients: old.coefficients,
            hull: old.hull.map(Into::into),
            exponents: old.exponents.map(Into::into),
        }
    }
}

#[derive(Deserialize)]
pub struct RangeV2(f64, f64);

impl From<RangeV2> for Range {
    fn from(old: RangeV2) -> Self {
        Self(old.0, old.1)
    }
}

#[derive(Deserialize)]
pub struct ChannelsV2 {
    pub node: (f64, f64),
    pub edge: (f64, f64),
    pub bridge: (f64, f64),
}

impl From<ChannelsV2> for Channels {
    fn from(old: ChannelsV2) -> Self {
        Self {
            node: CouplingMoments(old.node.0, old.node.1),
            edge: CouplingMoments(old.edge.0, old.edge.1),
            bridge: CouplingMoments(old.bridge.0, old.bridge.1),
        }
    }
}

#[derive(Deserialize)]
pub struct SurfaceV2 {
    pub hull: [RangeV2; 2],
    pub moments: [([f64; 9], RangeV2); 2],
}

impl From<SurfaceV2> for Surface {
    fn from(old: SurfaceV2) -> Self {
        Self {
            hull: old.hull.map(Into::into),
            moments: old.moments.map(|(coefficients, range)| (coefficients, range.into())),
        }
    }
}

#[derive(Deserialize)]
pub struct DiagnosticsV2 {
    pub counters: CountersV2,
    pub gauge: Option<GaugeV2>,
}

impl From<DiagnosticsV2> for Diagnostics {
    fn from(old: DiagnosticsV2) -> Self {
        Self { counters: old.counters.into(), gauge: old.gauge.map(Into::into) }
    }
}

#[derive(Deserialize)]
pub struct CountersV2 {
    pub evaluations: u64,
    pub hits: u64,
    pub misses: u64,
    pub clamps: u64,
}

impl From<CountersV2> for Counters {
    fn from(old: CountersV2) -> Self {
        Self {
            evaluations: old.evaluations,
            hits: old.hits,
            misses: old.misses,
            clamps: old.clamps,
        }
    }
}

#[derive(Deserialize)]
pub struct GaugeV2 {
    pub flips: FlipsV2,
    pub harm: HarmV2,
}

impl From<GaugeV2> for Gauge {
    fn from(old: GaugeV2) -> Self {
        Self { flips: old.flips.into(), harm: old.harm.into() }
    }
}

#[derive(Deserialize)]
pub struct FlipsV2 {
    pub flip_rate: f64,
    pub noise_floor: f64,
    pub moves_seen: usize,
    pub errors: Vec<f64>,
    pub block_sizes: Vec<usize>,
}

impl From<FlipsV2> for Flips {
    fn from(old: FlipsV2) -> Self {
        Self {
            flip_rate: old.flip_rate,
            noise_floor: old.noise_floor,
            moves_seen: old.moves_seen,
            errors: old.errors,
            block_sizes: old.block_sizes,
        }
    }
}

#[derive(Deserialize)]
pub struct HarmV2 {
    pub error_mean: f64,
    pub error_sd: f64,
    pub sensitivity: f64,
    pub shift: f64,
    pub shift_se: f64,
    pub amplification: Option<f64>,
}

impl From<HarmV2> for Harm {
    fn from(old: HarmV2) -> Self {
        Self {
            error_mean: old.error_mean,
            error_sd: old.error_sd,
            sensitivity: old.sensitivity,
            shift: old.shift,
            shift_se: old.shift_se,
            amplification: old.amplification,
        }
    }
}
