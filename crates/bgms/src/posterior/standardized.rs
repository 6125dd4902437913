//! The standardised weight r_ij = 2 ω_ij s_i s_j, where s is a variable's standard deviation given
//! all the others. It is on one scale for every kind of pair, and for two continuous variables it
//! is their partial correlation.

use ndarray::{Array3, Axis};

use super::{Estimate, Posterior, Series};
use crate::error::Result;
use crate::model::{Block, Dimension, Label, Schema};
use crate::progress::Progress;

/// The s of one variable.
#[derive(Clone, Debug)]
enum ConditionalSd {
    /// That of a discrete variable, which is taken at the posterior means.
    Fixed(f64),
    /// 1/√Θ_jj in every draw, with the chains laid end to end.
    Drawn(Vec<f64>),
}

/// The draws of a fit's weights on the standardised scale.
#[derive(Clone, Debug)]
pub struct Standardized<'a> {
    posterior: Posterior<'a>,
    /// The pair of each slot that holds a weight.
    ends: Vec<Option<(usize, usize)>>,
    spreads: Vec<ConditionalSd>,
}

impl<'a> Standardized<'a> {
    /// `spreads` has an s for each node, which serves unless the `diagonal` of a precision matrix does.
    pub(crate) fn new(
        posterior: Posterior<'a>,
        (schema, diagonal): (&Schema, Option<&Block>),
        spreads: &[f64],
    ) -> Self {
        let mut spreads: Vec<_> = spreads.iter().copied().map(ConditionalSd::Fixed).collect();
        if let Some(Block { dimensions, slots, .. }) = diagonal
            && let [Dimension::Listed(_, labels)] = &dimensions[..]
        {
            for (label, draws) in labels.iter().zip(posterior.values(slots).axis_iter(Axis(2))) {
                if let Label::Node(node) = *label {
                    spreads[node] =
                        ConditionalSd::Drawn(draws.iter().map(|x| x.sqrt().recip()).collect());
                }
            }
        }
        let mut ends = vec![None; posterior.layout().recorded()];
        schema.weights().for_each(|(slot, pair)| ends[slot] = Some(pair));
        Self { posterior, ends, spreads }
    }

    /// What a slot's value in a draw is multiplied by: 2 s_i s_j for a weight, and otherwise 1.
    #[inline]
    pub fn factor(&self, slot: usize, draw: usize) -> f64 {
        let spread = |variable: usize| match &self.spreads[variable] {
            ConditionalSd::Fixed(spread) => *spread,
            ConditionalSd::Drawn(spreads) => spreads[draw],
        };
        self.ends[slot].map_or(1.0, |(a, b)| 2.0 * spread(a) * spread(b))
    }

    /// The mean of that factor over the draws.
    pub(crate) fn mean_factor(&self, slot: usize) -> f64 {
        let draws = self.posterior.chains().len() * self.posterior.length();
        (0..draws).map(|draw| self.factor(slot, draw)).sum::<f64>() / draws as f64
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
            draws.for_each(|(value, &draw)| *value *= self.factor(slot, draw as usize));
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
            row.iter_mut().zip(slots).for_each(|(value, &slot)| *value *= self.factor(slot, draw));
        }
        values
    }
}
