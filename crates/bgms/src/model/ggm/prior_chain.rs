//! A Markov chain on the prior of a precision matrix, without storage or tuning.

use super::{Ggm, Precision};
use crate::error::Result;
use crate::graph::Adjacency;
use crate::model::{EdgeMoves, Model, Walk};
use crate::pairs::pairs;
use crate::prior::PrecisionPrior;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// Draws Θ from its prior, on a fixed graph or together with the graph.
#[derive(Clone, Debug)]
pub struct PriorChain {
    model: Ggm,
}

impl PriorChain {
    /// Starts from a diagonal matrix on `graph`.
    pub fn new(prior: PrecisionPrior, graph: &Adjacency, rng: &mut Stream) -> Result<Self> {
        let mut model = Ggm::without_data(prior, graph.nodes());
        let indicators: Vec<bool> =
            pairs(graph.nodes()).map(|(i, j)| graph.contains(i, j)).collect();
        model.start(&indicators, rng)?;
        Ok(Self { model })
    }

    /// Θ, its inverse and its graph.
    pub fn precision(&self) -> &Precision {
        &self.model.precision
    }

    /// Updates all of Θ and, given `moves`, the graph under the joint prior. That is a Gibbs sweep
    /// if the slab allows it, and otherwise enough Metropolis sweeps to go about as far.
    pub fn sweep(
        &mut self,
        mut moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<()> {
        if let Some(conjugate) = self.model.conjugate() {
            return conjugate.gibbs_sweep(moves, rng, progress);
        }
        for _ in 0..5 {
            if let Some(moves) = moves.as_deref_mut() {
                self.model.move_edges(moves, rng)?;
            }
            self.model.random_walk(&mut UntunedWalk { rng, progress })?;
        }
        Ok(())
    }
}

/// Steps of 2.4 standard deviations, which is best for a normal conditional.
struct UntunedWalk<'a> {
    rng: &'a mut Stream,
    progress: &'a Progress,
}

impl Walk for UntunedWalk<'_> {
    fn step(&mut self, _slot: usize) -> Result<f64> {
        self.progress.check()?;
        Ok(2.4 * random::normal(self.rng))
    }

    fn accept(&mut self, _slot: usize, log_ratio: f64) -> bool {
        random::accept(log_ratio, self.rng)
    }
}
