//! The conditionals of a network in which some nodes are unordered.
//!
//! Each node j has a vector of centred scores u_j. That of an ordered node is its code less the mean
//! code, that of a continuous one is its standardised value over its s, and an unordered node has its
//! [contrasts](LevelScores). An edge is a *block* Ω_ij with a weight for each two scores. Node i has the
//! rest scores r_i = 2 Σ_j Ω_ij u_j + B_i z, for the covariates z.
//!
//! A discrete node has P(c) ∝ exp(h_c + u_i(c)·r_i). A continuous u_i is normal with variance 1 about
//! r_i, where its intercept and B_i are in its standard deviations and so are divided by s.
//!
//! Every conditional is thus a regression on the same predictors. Nothing is kept by row but those, and
//! the rows are read in *tiles* that fit the CPU's cache.

mod cells;
mod information;
mod moves;
mod regression;
mod rows;

use std::sync::Arc;

use regression::{NodeRegression, Scratch};
use rows::{BlockData, Tile};

use super::TermTable;
use super::coefficients::CoefficientIndex;
#[cfg(doc)]
use crate::data::LevelScores;

/// The conditionals of all nodes over some rows.
#[derive(Clone, Debug)]
pub(super) struct BlockConditionals {
    index: Arc<CoefficientIndex>,
    data: Arc<BlockData>,
    tiles: Vec<Tile>,
    /// By node, its conditional at the current coefficients, once a move has asked for it.
    current: Vec<Option<ConditionalValue>>,
    /// One for each node of the effect that was tried last.
    trials: [ConditionalValue; 2],
    /// By coefficient, whether the graph has it, so that its derivative is wanted.
    is_active: Vec<bool>,
    scratch: Scratch,
}

/// The log of one conditional, and its derivatives by some coefficients. Those that repeat add up.
#[derive(Clone, Debug, Default)]
struct ConditionalValue {
    log_likelihood: f64,
    derivatives: Vec<(usize, f64)>,
}

impl ConditionalValue {
    fn without_derivatives(&self) -> Self {
        Self { log_likelihood: self.log_likelihood, derivatives: Vec::new() }
    }
}

impl BlockConditionals {
    /// Forgets all that came from earlier coefficients.
    pub fn refresh(&mut self) {
        self.current.fill(None);
    }

    /// Notes which terms `graph` has.
    pub fn follow(&mut self, terms: &TermTable, graph: &[bool]) {
        for effect in &terms.effects {
            let is_active = effect.fixed > 0 || effect.is_whole(graph);
            self.is_active[effect.coefficients.clone()].fill(is_active);
        }
    }

    /// The log likelihood. Adds its derivatives to `gradient`.
    pub fn log_likelihood(&mut self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        let (value, is_wanted) = (|k: usize| coefficients[k], |k: usize| self.is_active[k]);
        let regression =
            |node| NodeRegression::new((&self.index, &self.data), node, value, is_wanted);
        let mut all = Vec::from_iter((0..self.index.nodes()).map(regression));
        for tile in &self.tiles {
            all.iter_mut().for_each(|regression| regression.add(tile, &mut self.scratch));
        }
        all.iter().map(|regression| regression.finish(|k, slope| gradient[k] += slope)).sum()
    }

    /// One conditional where each coefficient has this `value`, with the derivatives by the node's
    /// main effects and by the weights that are wanted.
    fn evaluate(
        &mut self,
        node: usize,
        value: impl Fn(usize) -> f64,
        is_wanted: impl Fn(usize) -> bool,
    ) -> ConditionalValue {
        let mut regression = NodeRegression::new((&self.index, &self.data), node, value, is_wanted);
        self.tiles.iter().for_each(|tile| regression.add(tile, &mut self.scratch));
        let mut derivatives = Vec::new();
        let log_likelihood = regression.finish(|k, slope| derivatives.push((k, slope)));
        ConditionalValue { log_likelihood, derivatives }
    }

    /// Roughly the multiply-adds of one gradient.
    pub fn gradient_cost(&self) -> f64 {
        let scores: usize = self.index.scores.iter().sum();
        (self.data.rows * scores * (30 + self.data.predictors)) as f64
    }
}
