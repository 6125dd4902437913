//! How large each pair's standardised weight could be, which its verdict needs.

use serde::{Deserialize, Serialize};

use super::{DesignEffect, Fit};
use crate::data::{Column, Table};
use crate::error::Result;
use crate::mcmc::Chain;
use crate::model::Role;
use crate::pairs::pairs;
use crate::posterior::{EvenOdds, NormalLikelihood, Presence, Size, Widening};
use crate::progress::Progress;

/// The number of independent rows that tell as much of a pair as the data do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct EffectiveRows {
    /// For a pair without missing cells.
    complete: f64,
    /// By pair, the share of the rows that have both its cells; empty if all rows do.
    overlaps: Vec<f32>,
}

impl EffectiveRows {
    /// `None` if the mean and the covariates leave nothing of the rows.
    pub fn of(table: &Table, design_effect: Option<&DesignEffect>) -> Option<Self> {
        let rows = table.rows() as f64;
        let effective = rows / design_effect.map_or(1.0, |effect| effect.value);
        let complete = effective - (1 + table.terms().len()) as f64;
        let bits =
            |cells: &[f64]| cells.iter().fold(0, |bits, x| bits << 1 | u64::from(x.is_nan()));
        let holes = |column: &Column| column.values.chunks(64).map(bits).collect();
        let holes: Vec<Vec<u64>> = table.columns().iter().map(holes).collect();
        let overlap = |(i, j): (usize, usize)| {
            let lacking: u32 =
                holes[i].iter().zip(&holes[j]).map(|(a, b)| (a | b).count_ones()).sum();
            (1.0 - f64::from(lacking) / rows) as f32
        };
        let has_holes = holes.iter().flatten().any(|&bits| bits != 0);
        let overlaps = pairs(if has_holes { holes.len() } else { 0 }).map(overlap).collect();
        (complete > 0.0).then_some(Self { complete, overlaps })
    }

    /// At least 1.
    fn of_pair(&self, pair: usize) -> f64 {
        (self.complete * self.overlaps.get(pair).map_or(1.0, |&share| f64::from(share))).max(1.0)
    }
}

impl Fit {
    /// The size of what each pair's indicator governs; none without edge selection.
    pub(super) fn sizes(&self, progress: &Progress) -> Result<Vec<Size>> {
        let Some(prior) = self.plan.run.hyperprior() else { return Ok(Vec::new()) };
        let (posterior, standardized) = (self.posterior(), self.standardized());
        let (layout, roles, nodes) =
            (posterior.layout(), self.plan.roles(), self.at_means.spreads.len());
        let odds =
            EvenOdds::new(prior, nodes, &posterior, self.chains.iter().map(Chain::hyper_draws));

        // Near zero, n rows give 2ω s_i s_j the variance 1/cn, and so r has c/n.
        let likelihood = |pair: usize| {
            let slot = layout.slots_of(pair).start;
            let Role::Slab(slab) = roles[slot] else { return None };
            let rows = self.at_means.effective_rows.as_ref()?.of_pair(pair);
            let correction = self.at_means.corrections.get(pair).unwrap_or(&1.0);
            let widening = Widening::of(&self.widening, slot).map_or(1.0, |map| map.factor);
            let slab = slab.divided(standardized.mean_factor(slot).recip());
            let standard_error = widening * (correction / rows).sqrt();
            let is_usable = slab.scale()?.is_normal() && standard_error.is_normal();
            is_usable.then_some(NormalLikelihood { slab, standard_error })
        };
        let presence = |pair: usize, present: &[u32]| {
            let inclusion = &self.summary.inclusions[pair];
            Presence::new(inclusion, odds.raise(pair, inclusion, present), likelihood(pair))
        };
        if let Some(sizes) = self.sizes_of_differences(presence, progress)? {
            return Ok(sizes);
        }
        let summariser = posterior.summariser();
        standardized.map(progress, |slot, weight| {
            Size::of(&summariser, weight, &presence(slot - layout.fixed(), &weight.draws))
        })
    }
}
