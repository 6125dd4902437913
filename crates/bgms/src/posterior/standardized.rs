//! The standardised weight: the partial correlation that the model gives a pair.
//!
//! It is r_ij = 2 ω_ij s_i s_j c_ij, where s is a variable's standard deviation given all the others.
//! For two continuous variables c is 1. For any other pair it makes r the partial correlation at the
//! posterior means. On symptom items it is about 2, since the people whose answers to one item vary
//! are those whose answers to all of them do.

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

/// The draws of a fit's weights on the standardised scale.
#[derive(Clone, Debug)]
pub struct Standardized<'a> {
    posterior: Posterior<'a>,
    /// The pair of each slot that holds a weight.
    ends: Vec<Option<(usize, usize)>>,
    spreads: Vec<ConditionalSd>,
    /// c of each pair; empty if it is 1 for all.
    corrections: &'a [f64],
    /// The largest size that a value can have.
    limit: f64,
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
        let mut ends = vec![None; posterior.layout().recorded()];
        schema.weights().for_each(|(slot, pair)| ends[slot] = Some(pair));
        // Baselines and contrasts are no correlations.
        let is_one_network = schema.blocks.iter().filter(|block| block.is_of_pairs()).count() == 1;
        let limit = if is_one_network { 1.0 } else { f64::INFINITY };
        Self { posterior, ends, spreads, corrections, limit }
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
        let Some((a, b)) = self.ends[slot] else { return 1.0 };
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
        let limit = if self.ends[slot].is_some() { self.limit } else { f64::INFINITY };
        (value * self.factor(slot, draw)).clamp(-limit, limit)
    }

    /// Calls `visit` with the standardised series of every slot that holds a weight or, in a
    /// comparison, its baseline or a contrast. They are visited on the current rayon pool.
    pub(crate) fn map<T: Send>(
        &self,
        progress: &Progress,
        visit: impl Fn(usize, &mut Series) -> T + Sync,
    ) -> Result<Vec<T>> {
        let first = self.ends.iter().position(Option::is_some).unwrap_or(0);
        let last = self.ends.iter().rposition(Option::is_some).unwrap_or(0);
        self.posterior.map_slots(first..last + 1, progress, |slot, series| {
            let draws = series.values.iter_mut().zip(&series.draws);
            draws.for_each(|(value, &draw)| *value = self.apply(slot, draw as usize, *value));
            visit(slot, series)
        })
    }

    /// Summarises every slot that holds a weight, zeros included, on the current rayon pool.
    pub fn estimates(&self, progress: &Progress) -> Result<Vec<(usize, Estimate)>> {
        let summariser = self.posterior.summariser();
        self.map(progress, |slot, series| (slot, summariser.estimate(series)))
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
