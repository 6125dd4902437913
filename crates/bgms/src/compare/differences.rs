//! One group of a comparison less another, draw by draw.

use ndarray::{Array2, ArrayView1};

use crate::analyses::{Measure, centrality};
use crate::error::{Error, Result};
use crate::fit::Inference;
use crate::posterior::Estimate;
use crate::progress::Progress;

/// The posterior of a difference between two groups.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Its summary, zeros included.
    pub estimate: Estimate,
    /// The probabilities that it is positive, exactly zero, and negative.
    pub signs: [f64; 3],
}

/// Each entry of a `block` in the first of two `groups`, less that in the second.
pub fn difference(
    fit: &Inference,
    block: &str,
    groups: [usize; 2],
    standardized: bool,
    progress: &Progress,
) -> Result<Vec<Difference>> {
    let contrasts =
        fit.contrasts().filter(|matrix| groups.iter().all(|&group| group < matrix.nrows()));
    let Some((contrasts, block)) = contrasts.zip(fit.plan().schema().block(block)) else {
        return Err(Error::argument("groups", "must be those of a comparison that has this block"));
    };
    let coefficients = &contrasts.row(groups[0]) - &contrasts.row(groups[1]);
    let values = match standardized {
        true => fit.standardized().values(&block.slots),
        false => fit.posterior().values(&block.slots),
    };
    let ((chains, length, slots), width) = (values.dim(), coefficients.len());
    let draws = Array2::from_shape_fn((chains * length, slots / width), |(draw, entry)| {
        (0..width)
            .map(|k| coefficients[k] * values[(draw / length, draw % length, entry * width + k)])
            .sum()
    });
    summarise(fit, &draws, progress)
}

/// Each variable's centrality in the first of two `groups`, less that in the second.
pub fn centrality_difference(
    fit: &Inference,
    measure: Measure<'_>,
    groups: [usize; 2],
    progress: &Progress,
) -> Result<Vec<Difference>> {
    let draws =
        |group| Ok::<_, Error>(centrality(&fit.group(group, progress)?, measure, progress)?.draws);
    summarise(fit, &(draws(groups[0])? - draws(groups[1])?), progress)
}

pub(super) fn summarise(
    fit: &Inference,
    draws: &Array2<f64>,
    progress: &Progress,
) -> Result<Vec<Difference>> {
    let estimates = fit.posterior().summarise_columns(draws.view(), progress)?;
    let difference = |(estimate, values): (Estimate, ArrayView1<f64>)| {
        let share = |holds: fn(f64) -> bool| {
            values.iter().filter(|&&x| holds(x)).count() as f64 / values.len() as f64
        };
        let signs = [share(|x| x > 0.0), share(|x| x == 0.0), share(|x| x < 0.0)];
        Difference { estimate, signs }
    };
    Ok(estimates.into_iter().zip(draws.columns()).map(difference).collect())
}
