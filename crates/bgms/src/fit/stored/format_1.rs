//! Format 1: a whole plan and whole chains. They migrate to format 2, whose types stand in
//! wherever it changed nothing or only added variants.

use serde::Deserialize;

use super::UNSTATED;
use super::format_2::chain::{
    ChainV2, DrawsV2, EvidenceV2, HyperDrawsV2, HyperparametersV2, MetricV2, SamplerV2, StateV2,
    StatisticsV2, StreamV2, VisitsV2,
};
use super::format_2::covariates::CurvesV3;
use super::format_2::preparation::{EdgeShiftV2, PrecomputedV2, PreparationV2};
use super::format_2::priors::{
    EdgePriorV2, PrecisionGraphPriorV2, PriorV2, ScalePriorV2, ZRatioMethodV2,
};
use super::format_2::settings::{ComparisonV2, MarginsV2, ModelSettingsV2, SamplerSettingsV2};
use super::format_2::zratio::{ConstantsV2, DiagnosticsV2};
use super::migrate_all;
use crate::data::{Column, Kind, Scale, Table};
use crate::error::Result;
use crate::fit::checkpoint::from_bytes;
use crate::fit::plan::Inputs;
use crate::fit::{Fit, Plan};
use crate::progress::Progress;

impl Fit {
    /// Reads a `Plan` and its `Chain`s as format 1 serialised them to CBOR, and summarises them on
    /// the current rayon pool. Its `Fit` was the pair of a plan and a list of chains.
    pub fn from_format_1(plan: &[u8], chains: &[&[u8]], progress: &Progress) -> Result<Self> {
        let plan = read_plan(plan)?;
        let chain = |bytes: &&[u8]| {
            progress.check()?;
            Ok(ChainV2::from(from_bytes::<ChainV1>(bytes)?).into())
        };
        Self::from_chains(plan, chains.iter().map(chain).collect::<Result<_>>()?, progress)
    }
}

#[derive(Deserialize)]
struct PlanV1 {
    table: Vec<ColumnV1>,
    model: ModelSettingsV1,
    sampler: SamplerSettingsV2,
    #[serde(deserialize_with = "Option::deserialize")]
    graph: Option<Vec<bool>>,
    constants: PrecomputedV1,
}

pub(super) fn read_plan(bytes: &[u8]) -> Result<Plan> {
    let old: PlanV1 = from_bytes(bytes)?;
    let inputs = Inputs {
        table: Table::new(migrate_all(old.table))?.into(),
        model: ModelSettingsV2::from(old.model).into(),
        sampler: old.sampler.into(),
    };
    // Format 1 had no ranks, design or exact likelihood, and always kept its rows.
    let preparation = PreparationV2 {
        ranked: Vec::new(),
        censored: Vec::new(),
        curves: CurvesV3::default(),
        level_shares: Vec::new(),
        graph: old.graph,
        design_effect: None,
        normaliser: None,
        constants: old.constants.into(),
        in_place_of_rows: None,
    };
    (inputs, preparation.into()).try_into()
}

#[derive(Deserialize)]
struct ColumnV1 {
    name: String,
    kind: KindV1,
    values: Vec<f64>,
}

impl From<ColumnV1> for Column {
    fn from(old: ColumnV1) -> Self {
        Self { name: old.name, kind: old.kind.into(), values: old.values }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum KindV1 {
    Discrete { categories: usize, baseline: Option<usize> },
    Continuous,
}

impl From<KindV1> for Kind {
    fn from(old: KindV1) -> Self {
        match old {
            KindV1::Discrete { categories, baseline } => {
                Self::Discrete(Scale { categories, baseline, is_unordered: false })
            }
            KindV1::Continuous => Self::Continuous,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelSettingsV1 {
    interaction_prior: PriorV2,
    threshold_prior: PriorV2,
    means_prior: PriorV2,
    precision_scale_prior: ScalePriorV2,
    #[serde(deserialize_with = "Option::deserialize")]
    delta: Option<f64>,
    edge_selection: bool,
    edge_prior: EdgePriorV2,
    precision_graph_prior: PrecisionGraphPriorV2,
    zratio_method: ZRatioMethodV2,
    standardize: bool,
    pseudolikelihood_weight: f64,
    comparison: Option<ComparisonV2>,
}

impl From<ModelSettingsV1> for ModelSettingsV2 {
    fn from(old: ModelSettingsV1) -> Self {
        Self {
            interaction_prior: old.interaction_prior,
            threshold_prior: old.threshold_prior,
            means_prior: old.means_prior,
            precision_scale_prior: old.precision_scale_prior,
            delta: old.delta,
            edge_selection: old.edge_selection,
            edge_prior: old.edge_prior,
            precision_graph_prior: old.precision_graph_prior,
            zratio_method: old.zratio_method,
            standardize: old.standardize,
            pseudolikelihood_weight: old.pseudolikelihood_weight,
            comparison: old.comparison,
            forced_edges: UNSTATED.forced_edges,
            forbidden_edges: UNSTATED.forbidden_edges,
            margins: MarginsV2::All(UNSTATED.margins),
            likelihood: UNSTATED.likelihood,
            exact_method: UNSTATED.exact_method,
            yardsticks: None,
        }
    }
}

#[derive(Deserialize)]
struct PrecomputedV1 {
    prior_log_odds: Vec<f64>,
    shift: Option<EdgeShiftV2>,
    zratio: Option<ConstantsV2>,
}

impl From<PrecomputedV1> for PrecomputedV2 {
    fn from(old: PrecomputedV1) -> Self {
        Self {
            prior_log_odds: old.prior_log_odds,
            shift: old.shift,
            zratio: old.zratio,
            start: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
struct ChainV1 {
    rng: StreamV2,
    state: StateV2,
    anchor: StateV2,
    sampler: SamplerV1,
    visits: VisitsV1,
    log_odds: Vec<f64>,
    hyperparameters: HyperparametersV2,
    draws: DrawsV1,
    hyper_draws: HyperDrawsV2,
    zratio: Option<DiagnosticsV2>,
}

impl From<ChainV1> for ChainV2 {
    fn from(old: ChainV1) -> Self {
        Self {
            rng: old.rng,
            state: old.state,
            anchor: old.anchor,
            sampler: old.sampler.into(),
            visits: old.visits.into(),
            log_odds: old.log_odds,
            hyperparameters: old.hyperparameters,
            draws: old.draws.into(),
            hyper_draws: old.hyper_draws,
            zratio: old.zratio,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum SamplerV1 {
    Nuts { metric: MetricV2, step_size: f64 },
    Metropolis { scales: Vec<f64> },
    Gibbs,
}

impl From<SamplerV1> for SamplerV2 {
    fn from(old: SamplerV1) -> Self {
        match old {
            SamplerV1::Nuts { metric, step_size } => Self::Nuts { metric, step_size, leaps: false },
            SamplerV1::Metropolis { scales } => Self::Metropolis { scales },
            SamplerV1::Gibbs => Self::Gibbs,
        }
    }
}

#[derive(Deserialize)]
struct VisitsV1 {
    periods: Vec<u8>,
    sweeps: u8,
}

impl From<VisitsV1> for VisitsV2 {
    fn from(old: VisitsV1) -> Self {
        Self { periods: old.periods, sweeps: old.sweeps, rare: Vec::new() }
    }
}

#[derive(Deserialize)]
struct DrawsV1 {
    slots: usize,
    masks: Vec<u64>,
    values: Vec<f64>,
    statistics: Vec<StatisticsV2>,
    evidence: Option<EvidenceV1>,
}

impl From<DrawsV1> for DrawsV2 {
    fn from(old: DrawsV1) -> Self {
        Self {
            slots: old.slots,
            masks: old.masks,
            values: old.values,
            statistics: old.statistics,
            evidence: old.evidence.map(Into::into),
        }
    }
}

#[derive(Deserialize)]
struct EvidenceV1 {
    draws: usize,
    open: [Vec<f64>; 2],
    closed: [Vec<f64>; 2],
    squares: [Vec<f64>; 2],
    log_far: Vec<f64>,
    batch_odds: Vec<f32>,
}

impl From<EvidenceV1> for EvidenceV2 {
    fn from(old: EvidenceV1) -> Self {
        Self {
            draws: old.draws,
            open: old.open,
            closed: old.closed,
            squares: old.squares,
            log_far: old.log_far,
            batch_odds: old.batch_odds,
            max_batches: 64,
        }
    }
}
