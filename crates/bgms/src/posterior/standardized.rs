//! The standardised weight: the partial correlation that the model gives a pair.
//!
//! It is r_ij = 2 ω_ij s_i s_j c_ij, where s is a variable's standard deviation given all the others.
//! For two continuous variables c is 1. For any other pair it makes r the partial correlation at the
//! posterior means. On symptom items it is about 2, since the people whose answers to one item vary
//! are those whose answers to all of them do.

use std::ops::Range;

use ndarray::{Array3, ArrayView2, Axis};

use super::{Estimate, Posterior, Series};
use crate::error::Result;
use crate::model::{Block, Dimension, Label, Schema};
use crate::pairs::pair_index;
use crate::progress::Progress;

/// The s of one variable.
#[derive(Clone, Debug)]
enum NodeSd {
    /// That of a discrete variable, which is taken at the posterior means.
    Fixed(f64),
    /// Its value in every draw, with the chains laid end to end, and the mean of those.
    Drawn(Vec<f64>, f64),
}

impl NodeSd {
    /// One for each slot of a `block`, whose values give s through `to_sd`.
    fn all(posterior: &Posterior, block: &Block, to_sd: fn(f64) -> f64) -> Vec<Self> {
        let of_slot = |draws: ArrayView2<f64>| {
            let drawn: Vec<f64> = draws.iter().copied().map(to_sd).collect();
            let mean = drawn.iter().sum::<f64>() / drawn.len() as f64;
            Self::Drawn(drawn, mean)
        };
        posterior.values(&block.slots).axis_iter(Axis(2)).map(of_slot).collect()
    }
}

fn sd_of_precision(precision: f64) -> f64 {
    precision.sqrt().recip()
}

/// How the s of its two ends standardise a weight.
#[derive(Clone, Copy, Debug)]
enum Standardisation {
    /// It is standardised already.
    None,
    /// 2 s_a s_b c_ab, with the s and the c of the fit.
    Corrected,
    /// 2 s_a s_b.
    Product,
    /// s_a/s_b.
    Ratio,
}

/// A slot that holds a weight.
#[derive(Clone, Copy, Debug)]
struct WeightSlot {
    /// The places of its ends' s.
    ends: [u32; 2],
    by: Standardisation,
    is_correlation: bool,
}

/// The draws of a fit's weights on the standardised scale.
#[derive(Clone, Debug)]
pub struct Standardized<'a> {
    posterior: Posterior<'a>,
    /// By slot; `None` for one that holds no weight.
    weights: Vec<Option<WeightSlot>>,
    /// Those of the fit by node, if it has any, and then those of each network that has its own.
    spreads: Vec<NodeSd>,
    /// c of each pair; empty if it is 1 for all.
    corrections: &'a [f64],
    nodes: usize,
}

impl<'a> Standardized<'a> {
    /// `spreads` has an s for each node, which serves unless the `diagonal` of a precision matrix does.
    pub(crate) fn new(
        posterior: Posterior<'a>,
        (schema, diagonal): (&Schema, Option<&Block>),
        (spreads, corrections): (&[f64], &'a [f64]),
    ) -> Self {
        let mut spreads: Vec<_> = spreads.iter().copied().map(NodeSd::Fixed).collect();
        if let Some(block) = diagonal
            && let [Dimension::Listed(_, labels)] = &block.dimensions[..]
        {
            for (label, sd) in labels.iter().zip(NodeSd::all(&posterior, block, sd_of_precision)) {
                if let Label::Node(node) = *label {
                    spreads[node] = sd;
                }
            }
        }
        let of_fit =
            if spreads.is_empty() { Standardisation::None } else { Standardisation::Corrected };
        let mut weights = vec![None; posterior.layout().recorded()];
        for network in &schema.networks {
            let Some(Block { dimensions, slots, .. }) = schema.block(network.block) else {
                continue;
            };
            let (mut first, mut by) = (0, of_fit);
            if let Some(block) = network.standardized_by.and_then(|name| schema.block(name)) {
                let is_ordered = dimensions[0] == Dimension::OrderedPairs;
                first = spreads.len();
                by = if is_ordered { Standardisation::Ratio } else { Standardisation::Product };
                let to_sd = if is_ordered { std::convert::identity } else { sd_of_precision };
                spreads.extend(NodeSd::all(&posterior, block, to_sd));
            }
            let by_pair = slots.chunks(slots.len() / schema.length(&dimensions[0]));
            for (pair, (slots, (a, b))) in by_pair.zip(schema.pairs(&dimensions[0])).enumerate() {
                let ends = [a, b].map(|node| (first + node) as u32);
                let is_correlation = network.is_correlation && network.is_signed(pair);
                let weight = WeightSlot { ends, by, is_correlation };
                slots.iter().for_each(|&slot| weights[slot] = Some(weight));
            }
        }
        Self { posterior, weights, spreads, corrections, nodes: schema.nodes.len() }
    }

    /// What a slot's value in a draw is multiplied by, which is 1 unless it is a weight.
    #[inline]
    pub fn factor(&self, slot: usize, draw: usize) -> f64 {
        self.factor_at(slot, Some(draw))
    }

    /// That factor at the mean of each s.
    pub(crate) fn mean_factor(&self, slot: usize) -> f64 {
        self.factor_at(slot, None)
    }

    #[inline]
    fn factor_at(&self, slot: usize, draw: Option<usize>) -> f64 {
        let Some(weight) = self.weights[slot] else { return 1.0 };
        let [a, b] = weight.ends.map(|node| node as usize);
        let spread = |variable: usize| match (&self.spreads[variable], draw) {
            (NodeSd::Drawn(spreads, _), Some(draw)) => spreads[draw],
            (NodeSd::Drawn(_, spread) | NodeSd::Fixed(spread), _) => *spread,
        };
        match weight.by {
            Standardisation::None => 1.0,
            Standardisation::Corrected => {
                let correction = self.corrections.get(pair_index(self.nodes, a, b));
                2.0 * spread(a) * spread(b) * correction.unwrap_or(&1.0)
            }
            Standardisation::Product => 2.0 * spread(a) * spread(b),
            Standardisation::Ratio => spread(a) / spread(b),
        }
    }

    /// A slot's `value` in a draw, on the standardised scale. One factor serves all draws of a
    /// discrete pair, and could carry those of a nearly perfect correlation past ±1.
    #[inline]
    pub(crate) fn apply(&self, slot: usize, draw: usize, value: f64) -> f64 {
        let is_correlation = self.weights[slot].is_some_and(|weight| weight.is_correlation);
        let limit = if is_correlation { 1.0 } else { f64::INFINITY };
        (value * self.factor(slot, draw)).clamp(-limit, limit)
    }

    /// Calls `visit`, in parallel, with each of `slots` and its standardised series.
    pub(crate) fn map<T: Send>(
        &self,
        slots: Range<usize>,
        progress: &Progress,
        visit: impl Fn(usize, &mut Series) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.posterior.map_slots(slots, progress, |slot, series| {
            let draws = series.values.iter_mut().zip(&series.draws);
            draws.for_each(|(value, &draw)| *value = self.apply(slot, draw as usize, *value));
            visit(slot, series)
        })
    }

    /// As [`map`](Self::map), for distinct `slots` in any order. `visit` gets the place of each among them.
    pub(crate) fn map_listed<T: Send>(
        &self,
        slots: &[usize],
        progress: &Progress,
        visit: impl Fn(usize, &mut Series) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (Some(&first), Some(&last)) = (slots.iter().min(), slots.iter().max()) else {
            return Ok(Vec::new());
        };
        let mut places = vec![None; last + 1 - first];
        slots.iter().enumerate().for_each(|(place, slot)| places[slot - first] = Some(place));
        let listed = |slot: usize, series: &mut Series| Some(visit(places[slot - first]?, series));
        let mut found = self.map(first..last + 1, progress, listed)?;
        Ok(slots.iter().filter_map(|slot| found[slot - first].take()).collect())
    }

    /// Summarises every slot that holds a weight, zeros included.
    pub fn estimates(&self, progress: &Progress) -> Result<Vec<(usize, Estimate)>> {
        let summariser = self.posterior.summariser();
        let first = self.weights.iter().position(Option::is_some).unwrap_or(0);
        let last = self.weights.iter().rposition(Option::is_some).unwrap_or(0);
        self.map(first..last + 1, progress, |slot, series| (slot, summariser.estimate(series)))
    }

    /// Every draw of `slots`, which must be distinct: chain × draw × slot.
    pub fn values(&self, slots: &[usize]) -> Array3<f64> {
        let mut values = self.posterior.values(slots);
        for (draw, mut row) in values.lanes_mut(Axis(2)).into_iter().enumerate() {
            row.iter_mut()
                .zip(slots)
                .for_each(|(value, &slot)| *value = self.apply(slot, draw, *value));
        }
        values
    }
}
