//! The numbering of a model's parameters.

use std::ops::Range;
use std::sync::Arc;

use crate::graph::flagged;

/// Gives every possible parameter a fixed slot: first those that are always active, then those
/// of each indicator in turn.
///
/// Three vectors share this numbering. The *stored* one holds the parameters themselves.
/// The *full* one holds their unconstrained coordinates, with zeros for absent edges; tuning is
/// kept by its slots, and so survives changes of the graph. The *active* one leaves those zeros out.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// The first slot of each indicator, and then the number of slots.
    starts: Vec<usize>,
    generated: usize,
    /// The indicator, if any, that governs each generated slot; empty if none does.
    summarised: Arc<[Option<usize>]>,
    /// The [unit](Self::unit) of each slot; empty if all are 1.
    units: Arc<[f64]>,
}

impl Layout {
    /// `fixed` slots that are always active, then as many for each indicator as `widths` says (≥ 1).
    pub fn new(fixed: usize, widths: impl IntoIterator<Item = usize>) -> Self {
        let mut starts = vec![fixed];
        for width in widths {
            starts.push(starts[starts.len() - 1] + width);
        }
        Self { starts, generated: 0, summarised: Arc::default(), units: Arc::default() }
    }

    /// `fixed` slots that are always active, then one weight for each of `edges` indicators.
    pub fn with_edges(fixed: usize, edges: usize) -> Self {
        Self::new(fixed, std::iter::repeat_n(1, edges))
    }

    /// Adds `count` slots at the end, which no sampler moves. The model
    /// [generates](super::Model::generate) them for each draw that is kept.
    pub fn with_generated(self, count: usize) -> Self {
        Self { generated: count, ..self }
    }

    /// Makes its [generated](Self::with_generated) slots summaries of other slots, and gives the
    /// indicator of each that has one. A draw has such a summary only if that indicator is on.
    pub fn with_summaries(self, indicators: Arc<[Option<usize>]>) -> Self {
        Self { generated: indicators.len(), summarised: indicators, ..self }
    }

    /// Sets the [unit](Self::unit) of each slot, for a model that works on another scale than it
    /// reports.
    pub fn with_units(self, units: Arc<[f64]>) -> Self {
        Self { units, ..self }
    }

    /// What a slot's value in a [`State`](super::State) is multiplied by when a draw is kept.
    #[inline]
    pub fn unit(&self, slot: usize) -> f64 {
        self.units.get(slot).copied().unwrap_or(1.0)
    }

    /// The number of slots in a [`State`](super::State).
    #[inline]
    pub fn slots(&self) -> usize {
        self.starts[self.indicators()]
    }

    /// The number of slots in a draw: those of a state, and the generated ones.
    #[inline]
    pub fn recorded(&self) -> usize {
        self.slots() + self.generated
    }

    /// The number of slots that are always active.
    #[inline]
    pub fn fixed(&self) -> usize {
        self.starts[0]
    }

    /// The number of indicators.
    #[inline]
    pub fn indicators(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether any indicator governs several slots.
    #[inline]
    pub(crate) fn has_blocks(&self) -> bool {
        self.slots() > self.fixed() + self.indicators()
    }

    /// The slots that an indicator governs.
    #[inline]
    pub fn slots_of(&self, indicator: usize) -> Range<usize> {
        self.starts[indicator]..self.starts[indicator + 1]
    }

    /// The indicator that governs a slot, if any does.
    pub fn indicator_of(&self, slot: usize) -> Option<usize> {
        match slot.checked_sub(self.slots()) {
            None => self.starts.partition_point(|&start| start <= slot).checked_sub(1),
            Some(place) => *self.summarised.get(place)?,
        }
    }

    /// The value of every slot in a `draw`, which lists only those that are active.
    pub(crate) fn dense(&self, draw: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut values = vec![0.0; self.recorded()];
        draw.for_each(|(slot, value)| values[slot] = value);
        values
    }

    /// The slots that are active in `graph`, in increasing order.
    pub fn active<'a>(&'a self, graph: &'a [bool]) -> impl Iterator<Item = usize> + 'a {
        (0..self.fixed()).chain(flagged(graph).flat_map(|indicator| self.slots_of(indicator)))
    }

    /// The slots of a draw that has this `graph`: the active ones, and then the generated ones.
    pub(crate) fn in_draw<'a>(&'a self, graph: &'a [bool]) -> impl Iterator<Item = usize> + 'a {
        let is_drawn = |&slot: &usize| self.indicator_of(slot).is_none_or(|k| graph[k]);
        self.active(graph).chain((self.slots()..self.recorded()).filter(is_drawn))
    }
}
