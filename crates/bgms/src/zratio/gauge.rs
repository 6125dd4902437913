//! The trust gauge: could the error of the estimator have changed what a chain found?

use std::ops::Range;
use std::sync::Arc;

use super::constants::{Constants, Recipe};
use super::diagnostics::{Flips, Gauge, Harm};
use super::engine::Engine;
use super::listener::{Listener, Move};
use super::oracle::block_log_ratio;
use super::whole_graph::WholeGraph;
use crate::error::{Result, require};
use crate::graph::Adjacency;
use crate::math::mean_and_squares;
use crate::pairs::{pair_count, pairs};
use crate::prior::{Beta, EdgePrior, Hyperprior};
use crate::progress::Progress;
use crate::random::Stream;

/// The number of draws for the reference value of a mediating block.
const BLOCK_DRAWS: usize = 120;
/// A sweep's audits stop when the cubes of their blocks' sizes sum to this, which bounds their cost.
const BLOCK_BUDGET: usize = 25 * 32 * 32 * 32;
/// The batches of the whole-graph reference, and the sweeps in each.
const BATCHES: usize = 10;
const BATCH_SWEEPS: usize = 4;

/// The hierarchical prior in one model: an engine, and the indicators that it governs.
#[derive(Clone, Debug)]
pub struct Hierarchy {
    engine: Engine,
    indicators: Arc<[usize]>,
    gauge_sweeps: usize,
}

/// Where a chain ended. The slices have an entry for each indicator of the model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FinalState<'a> {
    /// Its last graph.
    pub graph: &'a [bool],
    /// Its inclusion probabilities.
    pub inclusion: &'a [f64],
    /// The prior that the hierarchy's indicators ran under.
    pub prior: &'a Hyperprior,
}

impl Hierarchy {
    /// `indicators` holds the model's indicator of each pair of rows of its precision matrix, in
    /// the order of [`pairs`]. No `gauge_sweeps` turn the gauge off.
    pub fn new(engine: Engine, indicators: Vec<usize>, gauge_sweeps: usize) -> Result<Self> {
        let wanted = pair_count(engine.constants().recipe().nodes);
        let requirement = format!("must be one for each of {wanted} pairs");
        let count = indicators.len();
        require(count == wanted && wanted > 0, "indicators", &requirement, count)?;
        Ok(Self { engine, indicators: indicators.into(), gauge_sweeps })
    }

    /// The engine, of which each chain takes a clone.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether all the indicators that it governs are in `range`.
    pub(crate) fn lies_in(&self, range: &Range<usize>) -> bool {
        self.indicators.iter().all(|indicator| range.contains(indicator))
    }

    /// Reads the gauge, if it is on. `sweep` must make the edge moves of one more iteration, as the
    /// chain would, with `moves` that carry the engine.
    pub(crate) fn gauge(
        &self,
        last: FinalState,
        rng: &mut Stream,
        progress: &Progress,
        mut sweep: impl FnMut(&mut Engine, &mut Stream) -> Result<Vec<f64>>,
    ) -> Result<Option<Gauge>> {
        if self.gauge_sweeps == 0 {
            return Ok(None);
        }
        let errors = self.whole_graph_errors(last.graph, rng, progress)?;
        let recipe = self.engine.constants().recipe();
        let (mut flips, mut engine) = (Flips::default(), self.engine.clone());
        for _ in 0..self.gauge_sweeps {
            let listener = Listener::new(recipe.nodes, !recipe.cell.is_exponential(), rng);
            engine.listener = Some(Box::new(listener));
            let log_odds = sweep(&mut engine, rng)?;
            if let Some(listener) = engine.listener.take() {
                self.audit(*listener, &log_odds, &errors, &mut flips, rng, progress)?;
            }
        }
        Ok(Some(Gauge { flips, harm: self.harm(last, &errors) }))
    }

    /// The error of each pair's estimate, against each batch of the true values.
    fn whole_graph_errors(
        &self,
        graph: &[bool],
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Vec<Batches>> {
        let (recipe, mut engine) = (self.engine.constants().recipe(), self.engine.clone());
        let present: Vec<bool> =
            self.indicators.iter().map(|&indicator| graph[indicator]).collect();
        let graph = Adjacency::from_indicators(recipe.nodes, &present);
        let mut errors: Vec<Batches> =
            pairs(recipe.nodes).map(|(i, j)| [engine.log_ratio(&graph, i, j); BATCHES]).collect();
        let truth = WholeGraph::new(&recipe.cell)?;
        let mut chain = truth.chain(&graph, rng, progress)?;
        for batch in 0..BATCHES {
            let values = chain.log_ratios(recipe.nodes, BATCH_SWEEPS, rng)?;
            for (errors, (i, j)) in errors.iter_mut().zip(pairs(recipe.nodes)) {
                errors[batch] -= 0.5 * (values[(i, j)] + values[(j, i)]);
            }
        }
        Ok(errors)
    }

    /// Adds one sweep to `flips`, given the `log_odds` that its moves used.
    fn audit(
        &self,
        listener: Listener,
        log_odds: &[f64],
        whole_graph_errors: &[Batches],
        flips: &mut Flips,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        let Constants { recipe: Recipe { cell, .. }, transforms, .. } = self.engine.constants();
        let (seen, sample) = listener.finish();
        let acceptance = |log_ratio: f64| log_ratio.exp().min(1.0);
        let (mut audited, mut cost, mut reversed, mut noise) = (0, 0, 0.0, 0.0);
        for Move { pair, present, log_ratio, block } in sample {
            let (error, se) = if !cell.is_exponential() {
                mean_and_error(&whole_graph_errors[pair])
            } else if cost < BLOCK_BUDGET {
                cost += block.graph.nodes().pow(3);
                let (reference, se) =
                    block_log_ratio(cell, transforms, &block, BLOCK_DRAWS, rng, progress)?;
                (log_ratio - reference, se)
            } else {
                break;
            };
            let sign = if present { -1.0 } else { 1.0 };
            let used = sign * log_odds[self.indicators[pair]];
            reversed += (acceptance(used) - acceptance(used - sign * error)).abs();
            noise += 0.5 * (acceptance(used + se) - acceptance(used - se));
            audited += 1;
            flips.errors.push(error);
            flips.block_sizes.push(block.graph.nodes());
        }
        let share =
            seen as f64 / (self.indicators.len() * self.gauge_sweeps * audited.max(1)) as f64;
        flips.flip_rate += share * reversed;
        flips.noise_floor += share * noise;
        flips.moves_seen += seen;
        Ok(())
    }

    fn harm(&self, last: FinalState, errors: &[Batches]) -> Harm {
        let count = errors.len() as f64;
        let sensitivities = self.indicators.iter().map(|&k| sensitivity(last.inclusion[k]));
        let shifts = std::array::from_fn(|batch| {
            sensitivities.clone().zip(errors).map(|(m, errors)| m * errors[batch]).sum::<f64>()
                / count
        });
        let (shift, shift_se) = mean_and_error(&shifts);
        let by_pair: Vec<f64> = errors.iter().map(|errors| mean_and_error(errors).0).collect();
        let (error_mean, squares) = mean_and_squares(&by_pair);
        Harm {
            error_mean,
            error_sd: (squares / count).sqrt(),
            sensitivity: sensitivities.sum::<f64>() / count,
            shift,
            shift_se,
            amplification: amplification(last),
        }
    }
}

type Batches = [f64; BATCHES];

fn mean_and_error(batches: &Batches) -> (f64, f64) {
    let (mean, squares) = mean_and_squares(batches);
    (mean, (squares / (BATCHES * (BATCHES - 1)) as f64).sqrt())
}

/// The derivative of a probability with respect to its log odds.
fn sensitivity(probability: f64) -> f64 {
    probability * (1.0 - probability)
}

/// The factor 1/(1 − g) by which the edge prior multiplies a shift. Under a Beta-Bernoulli prior
/// each extra edge raises θ, which in turn adds g more edges.
fn amplification(FinalState { inclusion, prior, .. }: FinalState) -> Option<f64> {
    let inclusion = &inclusion[prior.range()];
    match *prior.prior() {
        EdgePrior::Bernoulli(_) | EdgePrior::BernoulliByPair(_) => Some(1.0),
        EdgePrior::BetaBernoulli(Beta { alpha, beta }) => {
            let total = alpha + beta + inclusion.len() as f64;
            let theta = (alpha + inclusion.iter().sum::<f64>()) / total;
            let gain = inclusion.iter().copied().map(sensitivity).sum::<f64>()
                / (sensitivity(theta) * total);
            Some((1.0 - gain.min(0.98)).recip())
        }
        EdgePrior::Sbm(_) => None,
    }
}
