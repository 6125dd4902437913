//! The standardised weight: the partial correlation that the model gives a pair.
//!
//! It is r_ij = 2 ω_ij s_i s_j c_ij, where s is a variable's standard deviation given all the others.
//! For two continuous variables c is 1. For any other pair it makes r the partial correlation at the
//! posterior means. On symptom items it is about 2, since the people whose answers to one item vary
//! are those whose answers to all of them do.

use std::ops::Range;

use ndarray::{Array3, Axis};

use super::{Estimate, Posterior, Series};
use crate::error::Result;
use crate::model::{Block, Dimension, Label, Schema};
use crate::pairs::pair_index;
use crate::progress::Progress;

/// The s of one variable.
#[derive(Clone, Debug)]
enum ConditionalSd {
    /// That of a discrete variable, which is taken at the posterior means.
    Fixed(f64),
    /// 1/√Θ_jj in every draw, with the chains laid end to end, and the mean of those.
    Drawn(Vec<f64>, f64),
}

/// A slot that holds a weight.
#[derive(Clone, Copy, Debug)]
struct WeightSlot {
    ends: [u32; 2],
    is_correlation: bool,
}

/// The draws of a fit's weights on the standardised scale.
#[derive(Clone, Debug)]
pub struct Standardized<'a> {
    posterior: Posterior<'a>,
    /// By slot; `None` for one that holds no weight.
    weights: Vec<Option<WeightSlot>>,
    /// By node. Without any, the weights count as standardised already.
    spreads: Vec<ConditionalSd>,
    /// c of each pair; empty if it is 1 for all.
    corrections: &'a [f64],
}

impl<'a> Standardized<'a> {
    /// `spreads` has an s for each node, which serves unless the `diagonal` of a precision matrix does.
    pub(crate) fn new(
        posterior: Posterior<'a>,
        (schema, diagonal): (&Schema, Option<&Block>),
        (spreads, corrections): (&[f64], &'a [f64]),
    ) -> Self {
        let mut spreads: Vec<_> = spreads.iter().copied().map(ConditionalSd::Fixed).collect();
        if let Some(Block { dimensions, slots, .. }) = diagonal
            && let [Dimension::Listed(_, labels)] = &dimensions[..]
        {
            for (label, draws) in labels.iter().zip(posterior.values(slots).axis_iter(Axis(2))) {
                if let Label::Node(node) = *label {
                    let drawn: Vec<f64> = draws.iter().map(|x| x.sqrt().recip()).collect();
                    let mean = drawn.iter().sum::<f64>() / drawn.len() as f64;
                    spreads[node] = ConditionalSd::Drawn(drawn, mean);
                }
            }
        }
        let mut weights = vec![None; posterior.layout().recorded()];
        for network in &schema.networks {
            let Some(Block { dimensions, slots, .. }) = schema.block(network.block) else {
                continue;
            };
            let by_pair = slots.chunks(slots.len() / schema.length(&dimensions[0]));
            for (slots, (a, b)) in by_pair.zip(schema.pairs(&dimensions[0])) {
                let (ends, is_correlation) = ([a as u32, b as u32], network.is_correlation);
                slots
                    .iter()
                    .for_each(|&slot| weights[slot] = Some(WeightSlot { ends, is_correlation }));
            }
        }
        Self { posterior, weights, spreads, corrections }
    }

    /// What a slot's value in a draw is multiplied by: 2 s_i s_j c_ij for a weight, and otherwise 1.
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
        let Some(weight) = self.weights[slot].filter(|_| !self.spreads.is_empty()) else {
            return 1.0;
        };
        let [a, b] = weight.ends.map(|node| node as usize);
        let spread = |variable: usize| match (&self.spreads[variable], draw) {
            (ConditionalSd::Drawn(spreads, _), Some(draw)) => spreads[draw],
            (ConditionalSd::Drawn(_, spread) | ConditionalSd::Fixed(spread), _) => *spread,
        };
        let correction = self.corrections.get(pair_index(self.spreads.len(), a, b));
        2.0 * spread(a) * spread(b) * correction.unwrap_or(&1.0)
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
