//! The sign and the size of every edge of a fit, or of every difference in a comparison.

use rayon::prelude::*;

use super::Fit;
use crate::error::Result;
use crate::kernel::dot;
use crate::model::compare::Design;
use crate::posterior::{Series, Size, Summariser};
use crate::progress::Progress;

impl Fit {
    /// The size of what each pair's indicator governs, on the current rayon pool.
    pub(super) fn sizes(&self, progress: &Progress) -> Result<Vec<Size>> {
        let (standardized, summariser) = (self.standardized(), self.posterior().summariser());
        let Some(design) = self.plan.design() else {
            return standardized.map(progress, |_, weight| Size::of(&summariser, weight));
        };
        let is_contrast = |slot: usize| slot >= self.plan.layout().fixed();
        let series =
            standardized.map(progress, |slot, series| is_contrast(slot).then(|| series.clone()))?;
        let contrasts: Vec<Series> = series.into_iter().flatten().collect();
        let by_pair = contrasts.par_chunks(design.groups() - 1);
        by_pair
            .map(|own| progress.check().map(|()| size_of_difference(design, &summariser, own)))
            .collect()
    }
}

/// The size is the range over the groups, in each draw. The sign is that between the two groups
/// whose posterior means differ most.
fn size_of_difference(design: &Design, summariser: &Summariser, contrasts: &[Series]) -> Size {
    let by_group = |values: &[f64]| -> Vec<f64> {
        (0..design.groups()).map(|group| dot(&design.coefficients(group)[1..], values)).collect()
    };
    let ends = |offsets: &[f64]| {
        let order = |a: &usize, b: &usize| offsets[*a].total_cmp(&offsets[*b]);
        let groups = 0..offsets.len();
        (groups.clone().max_by(order).unwrap_or(0), groups.min_by(order).unwrap_or(0))
    };
    let sums: Vec<f64> = contrasts.iter().map(|series| series.values.iter().sum()).collect();
    let (highest, lowest) = ends(&by_group(&sums));
    let in_draw = |k: usize| {
        let offsets =
            by_group(&contrasts.iter().map(|series| series.values[k]).collect::<Vec<_>>());
        let (top, bottom) = ends(&offsets);
        (offsets[highest] - offsets[lowest], offsets[top] - offsets[bottom])
    };
    let draws = contrasts[0].draws.clone();
    let (values, ranges): (Vec<f64>, Vec<f64>) = (0..draws.len()).map(in_draw).unzip();
    Size::new(summariser, &Series { draws, values }, &ranges)
}
