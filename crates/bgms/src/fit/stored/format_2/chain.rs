//! A chain: its random stream, its state, its tuning and its draws.

use rand::SeedableRng;
use serde::Deserialize;

use super::zratio::DiagnosticsV2;
use crate::fit::stored::migrate_all;
use crate::mcmc::audits::Audits;
use crate::mcmc::evidence::Evidence;
use crate::mcmc::hamiltonian::Hamiltonian;
use crate::mcmc::metric::Metric;
use crate::mcmc::metropolis::Metropolis;
use crate::mcmc::sampler::Sampler;
use crate::mcmc::{Chain, Draws, HyperDraws, Statistics, Trajectory};
use crate::model::{State, Visits};
use crate::prior::Hyperparameters;
use crate::prior::edge::Blocks;
use crate::random::Stream;

#[derive(Deserialize)]
pub struct ChainV2 {
    pub rng: StreamV2,
    pub state: StateV2,
    pub anchor: StateV2,
    pub sampler: SamplerV2,
    pub visits: VisitsV2,
    pub log_odds: Vec<f64>,
    pub hyperparameters: HyperparametersV2,
    pub draws: DrawsV2,
    pub hyper_draws: HyperDrawsV2,
    pub zratio: Option<DiagnosticsV2>,
}

impl From<ChainV2> for Chain {
    fn from(old: ChainV2) -> Self {
        // A run had one edge prior if it selected edges, and else none.
        let draws = Draws::from(old.draws);
        let selects = draws.evidence.is_some();
        Self {
            rng: old.rng.into(),
            state: old.state.into(),
            anchor: old.anchor.into(),
            sampler: old.sampler.into(),
            surrogate: None,
            visits: old.visits.into(),
            log_odds: old.log_odds,
            hyperparameters: Vec::from_iter(selects.then(|| old.hyperparameters.into())),
            draws,
            hyper_draws: Vec::from_iter(selects.then(|| old.hyper_draws.into())),
            zratio: Vec::from_iter(old.zratio.map(Into::into)),
        }
    }
}

/// A position in a ChaCha8 stream, as rand_chacha 0.10 wrote it.
#[derive(Deserialize)]
pub struct StreamV2 {
    pub seed: [u8; 32],
    pub stream: u64,
    pub word_pos: u128,
}

impl From<StreamV2> for Stream {
    fn from(old: StreamV2) -> Self {
        let mut stream = rand_chacha::ChaCha8Rng::from_seed(old.seed);
        stream.set_stream(old.stream);
        stream.set_word_pos(old.word_pos);
        stream
    }
}

#[derive(Deserialize)]
pub struct StateV2 {
    pub graph: Vec<bool>,
    pub parameters: Vec<f64>,
    pub latent: Vec<f64>,
}

impl From<StateV2> for State {
    fn from(old: StateV2) -> Self {
        Self { graph: old.graph, parameters: old.parameters, latent: old.latent }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SamplerV2 {
    Nuts { metric: MetricV2, step_size: f64, leaps: bool },
    Metropolis { scales: Vec<f64> },
    Gibbs,
}

impl From<SamplerV2> for Sampler {
    fn from(old: SamplerV2) -> Self {
        match old {
            SamplerV2::Nuts { metric, step_size, leaps } => {
                Self::Nuts(Box::new(Hamiltonian::tuned(metric.into(), step_size, leaps)))
            }
            SamplerV2::Metropolis { scales } => {
                Self::Metropolis(Metropolis { scales, updates: Vec::new() })
            }
            SamplerV2::Gibbs => Self::Gibbs,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MetricV2 {
    Diagonal(Vec<f64>),
    Hessian,
    BlockHessian,
}

impl From<MetricV2> for Metric {
    fn from(old: MetricV2) -> Self {
        match old {
            MetricV2::Diagonal(diagonal) => Self::Diagonal(diagonal),
            MetricV2::Hessian => Self::Hessian,
            MetricV2::BlockHessian => Self::BlockHessian,
        }
    }
}

#[derive(Deserialize)]
pub struct VisitsV2 {
    pub periods: Vec<u8>,
    pub rare: Vec<bool>,
    pub sweeps: u8,
}

impl From<VisitsV2> for Visits {
    fn from(old: VisitsV2) -> Self {
        Self { periods: old.periods, rare: old.rare, sweeps: old.sweeps }
    }
}

#[derive(Deserialize)]
pub struct HyperparametersV2 {
    pub blocks: Option<BlocksV2>,
    pub shared_log_odds: Option<f64>,
}

impl From<HyperparametersV2> for Hyperparameters {
    fn from(old: HyperparametersV2) -> Self {
        Self { blocks: old.blocks.map(Into::into), shared_log_odds: old.shared_log_odds }
    }
}

#[derive(Deserialize)]
pub struct BlocksV2 {
    pub allocation: Vec<usize>,
    pub log_odds: Vec<f64>,
}

impl From<BlocksV2> for Blocks {
    fn from(old: BlocksV2) -> Self {
        Self { allocation: old.allocation, log_odds: old.log_odds }
    }
}

#[derive(Deserialize)]
pub struct DrawsV2 {
    pub slots: usize,
    pub masks: Vec<u64>,
    pub values: Vec<f64>,
    pub statistics: Vec<StatisticsV2>,
    pub evidence: Option<EvidenceV2>,
}

impl From<DrawsV2> for Draws {
    fn from(old: DrawsV2) -> Self {
        Self {
            slots: old.slots,
            masks: old.masks,
            values: old.values,
            statistics: migrate_all(old.statistics),
            evidence: old.evidence.map(Into::into),
        }
    }
}

#[derive(Deserialize)]
pub struct StatisticsV2 {
    pub acceptance_rate: Option<f64>,
    pub edge_acceptance_rate: Option<f64>,
    pub trajectory: Option<TrajectoryV2>,
}

impl From<StatisticsV2> for Statistics {
    fn from(old: StatisticsV2) -> Self {
        Self {
            acceptance_rate: old.acceptance_rate,
            edge_acceptance_rate: old.edge_acceptance_rate,
            trajectory: old.trajectory.map(Into::into),
        }
    }
}

#[derive(Deserialize)]
pub struct TrajectoryV2 {
    pub log_density: f64,
    pub energy: f64,
    pub step_size: f64,
    pub steps: u32,
    pub depth: u32,
    pub diverged: bool,
    pub cut_short: bool,
}

impl From<TrajectoryV2> for Trajectory {
    fn from(old: TrajectoryV2) -> Self {
        Self {
            log_density: old.log_density,
            energy: old.energy,
            step_size: old.step_size,
            steps: old.steps,
            depth: old.depth,
            diverged: old.diverged,
            cut_short: old.cut_short,
        }
    }
}

#[derive(Deserialize)]
pub struct EvidenceV2 {
    pub draws: usize,
    pub open: [Vec<f64>; 2],
    pub closed: [Vec<f64>; 2],
    pub squares: [Vec<f64>; 2],
    pub log_far: Vec<f64>,
    pub batch_odds: Vec<f32>,
    pub max_batches: usize,
}

impl From<EvidenceV2> for Evidence {
    fn from(old: EvidenceV2) -> Self {
        Self {
            draws: old.draws,
            open: old.open,
            closed: old.closed,
            squares: old.squares,
            log_far: old.log_far,
            batch_odds: old.batch_odds,
            max_batches: old.max_batches,
            audits: Audits::default(),
        }
    }
}

#[derive(Deserialize)]
pub struct HyperDrawsV2 {
    pub theta: Vec<f64>,
    pub allocations: Vec<u32>,
}

impl From<HyperDrawsV2> for HyperDraws {
    fn from(old: HyperDrawsV2) -> Self {
        Self { theta: old.theta, allocations: old.allocations }
    }
}
