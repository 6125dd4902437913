//! The hyperparameters of an edge prior, and their updates given the graph.

use std::ops::Range;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::allocation::Allocator;
use super::{Beta, Blocks, Correction, EdgePrior};
use crate::error::{Result, require};
use crate::math::{logistic, logit};
use crate::pairs::{pair_count, pairs};
use crate::progress::Progress;
use crate::random::Stream;

/// What an edge prior learns. A Bernoulli prior has neither part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hyperparameters {
    /// The blocks, which govern the indicators of the pairs.
    pub blocks: Option<Blocks>,
    /// The log odds of θ, which all other indicators share.
    pub shared_log_odds: Option<f64>,
}

/// An edge prior for given indicators: one for each pair of nodes, and then any extra ones.
///
/// The extra indicators share θ with the pairs under a Beta-Bernoulli prior. Under a block prior
/// they have a separate θ, with the within-block shapes.
#[derive(Clone, Debug)]
pub struct Hyperprior {
    prior: EdgePrior,
    nodes: usize,
    indicators: usize,
    /// The model's index of the first indicator. All methods count from there.
    first: usize,
    allocator: Option<Allocator>,
    correction: Option<Correction>,
    /// The indicators that never move, with their values. They tell nothing of the hyperparameters.
    held: Vec<(usize, bool)>,
    /// Free indicators with log odds of their own, which tell nothing of θ either.
    apart: Vec<(usize, f64)>,
}

impl Hyperprior {
    /// Checks the prior's constants, and builds its tables.
    pub fn new(prior: EdgePrior, nodes: usize, indicators: usize) -> Result<Self> {
        prior.validate(indicators)?;
        let allocator = if let EdgePrior::Sbm(blocks) = prior {
            let requirement = "needs two or more nodes for blocks, and an indicator for each pair";
            let suits = nodes >= 2 && pair_count(nodes) <= indicators;
            require(suits, "edge_prior", requirement, format!("{nodes} and {indicators}"))?;
            Some(Allocator::new(blocks, nodes))
        } else {
            None
        };
        let (first, correction, held, apart) = Default::default();
        Ok(Self { prior, nodes, indicators, first, allocator, correction, held, apart })
    }

    /// This prior for the indicators of a model from `first` on.
    pub(crate) fn starting_at(self, first: usize) -> Self {
        Self { first, ..self }
    }

    /// The model's indices of this prior's indicators.
    pub(crate) fn range(&self) -> Range<usize> {
        self.first..self.first + self.indicators
    }

    /// Holds some distinct indicators on or off. They get infinite odds.
    pub(crate) fn hold(&mut self, held: &[(usize, bool)]) {
        held.clone_into(&mut self.held);
        if let Some(allocator) = &mut self.allocator {
            allocator.ignore(held.iter().map(|&(indicator, _)| indicator));
        }
    }

    /// The indicators that are held, with their values.
    pub(crate) fn held(&self) -> impl Iterator<Item = (usize, bool)> {
        self.held.iter().copied()
    }

    /// Gives some distinct indicators, which no block governs, a fixed `probability` of their own.
    pub(crate) fn set_apart(&mut self, indicators: impl Iterator<Item = usize>, probability: f64) {
        self.apart = indicators.map(|indicator| (indicator, logit(probability))).collect();
    }

    /// The indicators that are [set apart](Self::set_apart), and not held.
    pub(crate) fn apart(&self) -> impl Iterator<Item = usize> {
        let indicators = self.apart.iter().map(|&(indicator, _)| indicator);
        indicators.filter(|&indicator| self.held().all(|(held, _)| held != indicator))
    }

    fn pin(&self, log_odds: &mut [f64]) {
        self.apart.iter().for_each(|&(indicator, fixed)| log_odds[indicator] = fixed);
        let certain = |is_on| if is_on { f64::INFINITY } else { f64::NEG_INFINITY };
        self.held().for_each(|(indicator, is_on)| log_odds[indicator] = certain(is_on));
    }

    /// Keeps the hyperparameters at their stated prior under the joint precision prior.
    pub fn correct(&mut self, correction: Correction) -> Result<()> {
        require(self.learns(), "edge_prior", "must have hyperparameters to correct", "Bernoulli")?;
        let (nodes, order) = (correction.continuous.len(), correction.order());
        let requirement = format!("must cover {} nodes, two or more continuous", self.nodes);
        let suits = nodes == self.nodes && order >= 2;
        require(suits, "correction", &requirement, format!("{nodes} and {order}"))?;
        self.correction = Some(correction);
        Ok(())
    }

    /// Undoes [`correct`](Self::correct).
    pub fn take_correction(&mut self) -> Option<Correction> {
        self.correction.take()
    }

    /// The prior as it was given.
    pub fn prior(&self) -> &EdgePrior {
        &self.prior
    }

    /// The number of indicators.
    pub fn indicators(&self) -> usize {
        self.indicators
    }

    /// Whether there are hyperparameters.
    pub fn learns(&self) -> bool {
        matches!(self.prior, EdgePrior::BetaBernoulli(_) | EdgePrior::Sbm(_))
    }

    /// The log odds of each indicator with the hyperparameters averaged out, which is what a Bayes
    /// factor divides by. Under a correction they allow for the joint precision prior.
    pub fn marginal_log_odds(&self, progress: &Progress) -> Result<Vec<f64>> {
        let mut log_odds = self.prior.log_odds(self.indicators);
        if let Some(beta) = self.shared_prior() {
            log_odds[self.in_blocks()..].fill(logit(beta.mean()));
        }
        self.pin(&mut log_odds);
        let Some(correction) = &self.correction else { return Ok(log_odds) };
        let order = correction.order();
        let shift = match self.prior {
            EdgePrior::BetaBernoulli(beta) => {
                let one_block = Blocks::new(&vec![0; order], |_, _| 0.0);
                correction.marginal_shift(|_| one_block.clone(), |_, _| beta, progress)?
            }
            EdgePrior::Sbm(prior) => {
                let draw = |rng: &mut Stream| prior.draw(order, rng);
                correction.marginal_shift(draw, |r, s| prior.beta(r, s), progress)?
            }
            _ => 0.0,
        };
        for ((i, j), log_odds) in pairs(self.nodes).zip(&mut log_odds) {
            if correction.continuous[i] && correction.continuous[j] {
                *log_odds += shift;
            }
        }
        Ok(log_odds)
    }

    /// The log odds of each indicator given the hyperparameters.
    pub fn log_odds(&self, hyperparameters: &Hyperparameters) -> Vec<f64> {
        let mut log_odds = self.prior.log_odds(self.indicators);
        self.write_log_odds(hyperparameters, &mut log_odds);
        log_odds
    }

    /// An exact draw from the prior of the hyperparameters.
    pub fn draw(&self, rng: &mut Stream) -> Hyperparameters {
        Hyperparameters {
            blocks: self.allocator.as_ref().map(|allocator| allocator.prior.draw(self.nodes, rng)),
            shared_log_odds: self.shared_prior().map(|beta| beta.draw_log_odds(rng)),
        }
    }

    /// An exact draw of the hyperparameters, and of the indicators given them.
    pub fn draw_graph(&self, rng: &mut Stream) -> (Hyperparameters, Vec<bool>) {
        let hyperparameters = self.draw(rng);
        let is_present = |log_odds| rng.random::<f64>() < logistic(log_odds);
        let graph = self.log_odds(&hyperparameters).into_iter().map(is_present).collect();
        (hyperparameters, graph)
    }

    /// Overwrites the log odds of the indicators that hyperparameters govern.
    pub(crate) fn write_log_odds(&self, hyperparameters: &Hyperparameters, log_odds: &mut [f64]) {
        if let Some(blocks) = &hyperparameters.blocks {
            log_odds.iter_mut().zip(blocks.pair_log_odds()).for_each(|(old, new)| *old = new);
        }
        if let Some(shared) = hyperparameters.shared_log_odds {
            log_odds[self.in_blocks()..].fill(shared);
        }
        self.pin(log_odds);
    }

    /// Where a chain starts. Probabilities start at their prior means: given the empty graph that
    /// a chain starts from, they would be so small that edges could hardly enter. Nodes are
    /// scattered over √p blocks, because surplus blocks dissolve more readily than new ones form.
    pub(crate) fn start(&self, rng: &mut Stream) -> Hyperparameters {
        let blocks = self.allocator.as_ref().map(|Allocator { prior, .. }| {
            let labels = (0..self.nodes).map(|_| rng.random_range(0..=self.nodes.isqrt()));
            let log_odds = logit(prior.edge_probability());
            Blocks::new(&labels.collect::<Vec<_>>(), |_, _| log_odds)
        });
        Hyperparameters { blocks, shared_log_odds: self.shared_prior().map(|b| logit(b.mean())) }
    }

    /// A Markov step for the hyperparameters that leaves their distribution given `graph`
    /// invariant.
    pub(crate) fn update(&self, current: &mut Hyperparameters, graph: &[bool], rng: &mut Stream) {
        if let Some((allocator, blocks)) = self.allocator.as_ref().zip(current.blocks.as_mut()) {
            allocator.update(blocks, graph, self.correction.as_ref(), rng);
        }
        if let Some((beta, log_odds)) = self.shared_prior().zip(current.shared_log_odds.as_mut()) {
            let (first, count) =
                (self.in_blocks(), |all: &[bool]| all.iter().filter(|&&x| x).count());
            let held = self.held().filter(|&(k, _)| k >= first).map(|(_, is_on)| is_on);
            let exempt: Vec<bool> = held.chain(self.apart().map(|k| graph[k])).collect();
            let shared = &graph[first..];
            let posterior = beta.given(count(shared) - count(&exempt), shared.len() - exempt.len());
            match self.correction.as_ref().filter(|_| self.allocator.is_none()) {
                Some(correction) => correction.update_shared(log_odds, posterior, rng),
                None => *log_odds = posterior.draw_log_odds(rng),
            }
        }
    }

    /// Writes the `log_odds` of a fresh draw of θ given `graph`, if that is all that this prior learns and its
    /// conditional is a beta distribution. The log odds of any other prior stay.
    pub(crate) fn redraw_log_odds(&self, graph: &[bool], log_odds: &mut [f64], rng: &mut Stream) {
        if matches!(self.prior, EdgePrior::BetaBernoulli(_)) && self.correction.is_none() {
            let mut drawn = self.start(rng);
            self.update(&mut drawn, graph, rng);
            self.write_log_odds(&drawn, log_odds);
        }
    }

    /// Whether hyperparameters, which may have been read from a file, belong to this prior.
    pub(crate) fn admits(
        &self,
        Hyperparameters { blocks, shared_log_odds }: &Hyperparameters,
    ) -> bool {
        blocks.is_some() == self.allocator.is_some()
            && blocks.as_ref().is_none_or(|blocks| blocks.fits(self.nodes))
            && shared_log_odds.is_some() == self.shared_prior().is_some()
            && shared_log_odds.is_none_or(f64::is_finite)
    }

    /// The number of indicators that blocks govern. They come first.
    fn in_blocks(&self) -> usize {
        if self.allocator.is_some() { pair_count(self.nodes) } else { 0 }
    }

    /// The prior of θ, if any indicator has it.
    fn shared_prior(&self) -> Option<Beta> {
        match self.prior {
            EdgePrior::BetaBernoulli(beta) => Some(beta),
            EdgePrior::Sbm(prior) if self.indicators > self.in_blocks() => Some(prior.within),
            _ => None,
        }
    }
}
