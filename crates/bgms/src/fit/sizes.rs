//! How large each pair's standardised weight could be, which its verdict needs.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{AnyPlan, DesignEffect, Inference};
use crate::data::{Column, Table};
use crate::error::Result;
use crate::kernel::dot;
use crate::model::{Family, NetworkSchema, Role};
use crate::pairs::pairs;
use crate::posterior::{EvenOdds, Inflation, NormalLikelihood, Presence, Series, Size};
use crate::progress::Progress;

/// The number of independent rows that tell as much of a pair as the data do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct EffectiveRows {
    /// For a pair without missing cells.
    pub complete: f64,
    /// By pair, the share of the rows that have both its cells; empty if all rows do.
    pub overlaps: Vec<f32>,
}

impl EffectiveRows {
    /// `None` if the mean and the covariates leave no degrees of freedom.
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

impl<P: AnyPlan> Inference<P> {
    /// Summarises each edge's standardised weight, for its verdict. If an edge has few draws, its slab
    /// (from `roles`) and a normal likelihood of the effective rows stand in for them.
    pub(super) fn with_sizes(mut self, roles: &[Role], progress: &Progress) -> Result<Self> {
        let schema = self.plan.schema();
        for network in &schema.networks {
            let Some(family) = network.family.and_then(|name| schema.family(name)) else {
                continue;
            };
            let sizes = self.sizes(network, family, roles, progress)?;
            let inclusions = self.summary.inclusions.iter_mut().skip(family.indicators.start);
            inclusions.zip(sizes).for_each(|(inclusion, size)| inclusion.size = Some(size));
        }
        Ok(self)
    }

    /// The size of each edge of a `network`; none without edge selection.
    fn sizes(
        &self,
        network: &NetworkSchema,
        family: &Family,
        roles: &[Role],
        progress: &Progress,
    ) -> Result<Vec<Size>> {
        let (run, first) = (self.plan.run(), family.indicators.start);
        let Some(place) = run.prior_of(first) else { return Ok(Vec::new()) };
        let (posterior, standardized) = (self.posterior(), self.standardized());
        let (layout, nodes) = (posterior.layout(), self.plan.schema().nodes.len());
        let (prior, learned) =
            (&run.priors[place], self.chains.iter().map(|chain| &chain.hyper_draws()[place]));
        let odds = EvenOdds::new(prior, nodes, &posterior, learned);
        let slots = self.plan.schema().block(network.block).map_or(&[][..], |block| &block.slots);

        // Near zero, Var(2ω s_i s_j) ≈ 1/(c·n) for n rows, so r = c · 2ω s_i s_j has the variance c/n.
        let likelihood = |pair: usize| {
            let rows = self
                .at_means
                .effective_rows
                .as_ref()
                .filter(|_| network.is_correlation && network.is_signed(pair))?;
            let slot = layout.slots_of(first + pair).start;
            let Role::Slab(slab) = roles[slot] else { return None };
            let correction = self.at_means.corrections.get(pair).unwrap_or(&1.0);
            let inflation = Inflation::of(&self.inflation, slot).map_or(1.0, |map| map.factor);
            let slab = slab.divided(standardized.mean_factor(slot).recip());
            let standard_error = inflation * (correction / rows.of_pair(pair)).sqrt();
            let is_usable = slab.scale()?.is_normal() && standard_error.is_normal();
            is_usable.then_some(NormalLikelihood { slab, standard_error })
        };
        let presence = |pair: usize, present: &[u32]| {
            let inclusion = &self.summary.inclusions[first + pair];
            let raise = odds.raise(first + pair - prior.range().start, inclusion, present);
            Presence::new(inclusion, raise, likelihood(pair))
        };
        let summariser = posterior.summariser();
        let unsigned = |pair: usize, sizes: &Series| {
            let inclusion = &self.summary.inclusions[first + pair];
            let factor = odds.to_even(first + pair - prior.range().start, inclusion, &sizes.draws);
            Size::of(&summariser, sizes, &presence(pair, &sizes.draws))
                .without_sign(inclusion, factor)
        };
        let Some(width) = network.contrasts.first().map(Vec::len) else {
            return standardized.map_listed(slots, progress, |pair, weight| {
                match network.is_signed(pair) {
                    true => Size::of(&summariser, weight, &presence(pair, &weight.draws)),
                    false => unsigned(pair, weight),
                }
            });
        };
        let size = |(pair, contrasts): (usize, &[Series])| {
            progress.check()?;
            if !network.is_signed(pair) {
                return Ok(unsigned(pair, &bound_over_levels(&network.contrasts, contrasts)));
            }
            let (signed, ranges) = range_over_levels(&network.contrasts, contrasts);
            Ok(Size::new(&summariser, (&signed, &ranges), &presence(pair, &signed.draws)))
        };
        let contrasts = standardized.map_listed(slots, progress, |_, series| series.clone())?;
        contrasts.par_chunks(width).enumerate().map(size).collect()
    }
}

/// Two numbers for each draw of a pair's `contrasts`. The first gives the sign: it is the difference
/// between the two levels whose posterior means differ most. The second is the range over all levels.
fn range_over_levels(coefficients: &[Vec<f64>], contrasts: &[Series]) -> (Series, Vec<f64>) {
    let by_level = |values: Vec<f64>| -> Vec<f64> {
        coefficients.iter().map(|row| dot(row, &values)).collect()
    };
    let ends = |offsets: &[f64]| {
        let order = |a: &usize, b: &usize| offsets[*a].total_cmp(&offsets[*b]);
        let levels = 0..offsets.len();
        (levels.clone().max_by(order).unwrap_or(0), levels.min_by(order).unwrap_or(0))
    };
    let sums = contrasts.iter().map(|series| series.values.iter().sum()).collect();
    let (highest, lowest) = ends(&by_level(sums));
    let in_draw = |k: usize| {
        let offsets = by_level(contrasts.iter().map(|series| series.values[k]).collect());
        let (top, bottom) = ends(&offsets);
        (offsets[highest] - offsets[lowest], offsets[top] - offsets[bottom])
    };
    let draws = contrasts[0].draws.clone();
    let (values, ranges): (Vec<f64>, Vec<f64>) = (0..draws.len()).map(in_draw).unzip();
    (Series { draws, values }, ranges)
}

/// For each draw of the `sizes` of a pair's contrasts, the most that the difference between two levels can
/// have as its size. It is exact for two levels, and otherwise the bound of Cauchy and Schwarz.
fn bound_over_levels(coefficients: &[Vec<f64>], sizes: &[Series]) -> Series {
    let distance = |(a, b): (usize, usize)| -> f64 {
        coefficients[a].iter().zip(&coefficients[b]).map(|(x, y)| (x - y).powi(2)).sum()
    };
    let widest = pairs(coefficients.len()).map(distance).fold(0.0, f64::max);
    let squares = |k: usize| sizes.iter().map(|series| series.values[k].powi(2)).sum::<f64>();
    let values = (0..sizes[0].draws.len()).map(|k| (widest * squares(k)).sqrt()).collect();
    Series { draws: sizes[0].draws.clone(), values }
}
