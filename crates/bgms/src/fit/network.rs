//! One network of a fit. Edge tables, verdicts and centrality are functions of it.

use serde::Serialize;

use super::{AnyPlan, Fit, Inference};
use crate::error::{Error, Result, require};
use crate::model::{Block, Dimension, NetworkSchema};
use crate::posterior::{Estimate, Inclusion};
use crate::progress::Progress;

/// A view of one of the networks that a fit's [`Schema`](crate::model::Schema) names.
#[derive(Clone, Copy)]
pub struct Network<'a> {
    pub(crate) fit: &'a Inference<dyn AnyPlan + 'a>,
    schema: &'a NetworkSchema,
    block: &'a Block,
}

/// The results for one pair of variables.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Edge<'a> {
    /// The name of the earlier column or, in a directed network, of the one that the edge leaves.
    pub a: &'a str,
    /// The name of the other end.
    pub b: &'a str,
    /// Its weight, zeros included. Of several [contrasts](NetworkSchema::contrasts), it is the first.
    /// Of an edge [without a sign](NetworkSchema::unsigned), it is the size.
    pub weight: Estimate,
    /// The evidence for the edge; `None` without edge selection.
    pub inclusion: Option<Inclusion>,
}

impl<'a> Network<'a> {
    /// Its name, and those of its block and its family.
    pub fn schema(&self) -> &'a NetworkSchema {
        self.schema
    }

    /// The names of the variables.
    pub fn nodes(&self) -> &'a [String] {
        &self.fit.plan.schema().nodes
    }

    /// Whether its pairs are ordered.
    pub fn is_directed(&self) -> bool {
        self.block.dimensions[0] == Dimension::OrderedPairs
    }

    /// The two nodes of each pair, in the order of all its results.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        self.fit.plan.schema().pairs(&self.block.dimensions[0])
    }

    /// The evidence for each pair; empty without edge selection.
    pub fn inclusions(&self) -> &'a [Inclusion] {
        let family = self.schema.family.and_then(|name| self.fit.plan.schema().family(name));
        let all = &self.fit.summary.inclusions;
        family.and_then(|family| all.get(family.indicators.clone())).unwrap_or_default()
    }

    /// The weight ω and the evidence of every pair.
    pub fn edges(&self) -> Vec<Edge<'a>> {
        self.edges_with(|slot| self.fit.summary.estimates[slot])
    }

    /// The standardised weight and the evidence of every pair.
    pub fn standardized_edges(&self, progress: &Progress) -> Result<Vec<Edge<'a>>> {
        let estimates = self.fit.standardized().estimates(progress)?;
        Ok(self.edges_with(|slot| estimates[slot - estimates[0].0].1))
    }

    fn edges_with(&self, estimate: impl Fn(usize) -> Estimate) -> Vec<Edge<'a>> {
        let (nodes, inclusions) = (self.nodes(), self.inclusions());
        let edge = |(pair, (a, b)): (usize, (usize, usize))| Edge {
            a: &nodes[a],
            b: &nodes[b],
            weight: estimate(self.block.slots[pair * self.slots_per_pair()]),
            inclusion: inclusions.get(pair).copied(),
        };
        self.pairs().enumerate().map(edge).collect()
    }

    /// The slot of a `pair`, if it has just one.
    pub(crate) fn slot_of(&self, pair: usize) -> Result<usize> {
        self.require_one_weight().map(|()| self.block.slots[pair])
    }

    fn require_one_weight(&self) -> Result<()> {
        let width = self.slots_per_pair();
        require(width == 1, "network", "must have one weight for each pair", width)
    }

    fn slots_per_pair(&self) -> usize {
        self.schema.contrasts.first().map_or(1, Vec::len)
    }

    /// Calls `visit` for each of at most `most` draws, which are spread evenly through all chains. It
    /// gets the number and the weight of every pair whose weight is not zero.
    pub(crate) fn for_each_draw(
        &self,
        standardized: bool,
        most: usize,
        progress: &Progress,
        mut visit: impl FnMut(&[(usize, f64)]),
    ) -> Result<()> {
        self.require_one_weight()?;
        let posterior = self.fit.posterior();
        let standardized = standardized.then(|| self.fit.standardized());
        let mut pair_of_slot = vec![None; posterior.layout().recorded()];
        for (pair, &slot) in self.block.slots.iter().enumerate() {
            pair_of_slot[slot] = Some(pair);
        }
        let mut weights = Vec::new();
        for (number, draw) in posterior.thin(posterior.draws().enumerate(), most) {
            progress.check()?;
            let scaled = |slot, x| standardized.as_ref().map_or(x, |r| r.apply(slot, number, x));
            weights.clear();
            draw.for_each(|(slot, value)| {
                weights.extend(pair_of_slot[slot].map(|pair| (pair, scaled(slot, value))));
            });
            visit(&weights);
        }
        Ok(())
    }
}

impl<P: AnyPlan> Inference<P> {
    /// Its networks, in the order of the schema.
    pub fn networks(&self) -> impl Iterator<Item = Network<'_>> {
        let all = self.plan.schema();
        all.networks.iter().filter_map(|schema| {
            Some(Network { fit: self, schema, block: all.block(schema.block)? })
        })
    }

    /// The network of this name.
    pub fn network(&self, name: &str) -> Result<Network<'_>> {
        self.networks().find(|network| network.schema.name == name).ok_or_else(|| {
            let names: Vec<_> = self.networks().map(|network| network.schema.name).collect();
            Error::argument("network", format!("must be one of {names:?}, not {name:?}"))
        })
    }

    /// The [edges](Network::edges) of the first network that has indicators, or else of the first.
    pub fn edges(&self) -> Vec<Edge<'_>> {
        let tested = self.networks().find(|network| network.schema.family.is_some());
        tested.or_else(|| self.networks().next()).map_or(Vec::new(), |network| network.edges())
    }
}

/// What an analysis of one network takes: a [`Network`], or a fit that has just one.
pub trait AsNetwork {
    /// Fails for a fit that has several networks, or none.
    fn as_network(&self) -> Result<Network<'_>>;
}

impl AsNetwork for Network<'_> {
    fn as_network(&self) -> Result<Network<'_>> {
        Ok(*self)
    }
}

impl<P: AnyPlan> AsNetwork for Inference<P> {
    fn as_network(&self) -> Result<Network<'_>> {
        match self.networks().collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            _ => Err(Error::argument(
                "fit",
                "must have one network; choose it with fit.network(name)",
            )),
        }
    }
}

impl<P: AnyPlan> AsNetwork for Fit<P> {
    fn as_network(&self) -> Result<Network<'_>> {
        self.inference.as_network()
    }
}
