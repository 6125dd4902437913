//! One group of a comparison less another, draw by draw.

use ndarray::{Array2, ArrayView1};

use crate::analyses::{Measure, centrality};
use crate::error::{Error, Result};
use crate::fit::Inference;
use crate::model::conditional::sum_of_blocks;
use crate::posterior::Estimate;
use crate::progress::Progress;

/// The posterior of a difference between two groups.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// Its summary, zeros included.
    pub estimate: Estimate,
    /// The probabilities that it is positive, exactly zero, and negative. The first and the last are
    /// NaN for an edge that has no sign.
    pub signs: [f64; 3],
}

/// Each entry of a `block` in the first of two `groups`, less that in the second. For an edge that has
/// no sign, it is the size of the difference between the two groups' blocks of weights.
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
    let mut draws = Array2::from_shape_fn((chains * length, slots / width), |(draw, entry)| {
        (0..width)
            .map(|k| coefficients[k] * values[(draw / length, draw % length, entry * width + k)])
            .sum()
    });
    let (mut unsigned, scale) = (Vec::new(), fit.standardized());
    for (entry, sizes) in block.slots.chunks(width).enumerate() {
        let Some(terms) = fit.plan().conditional().map(|model| &model.terms) else { break };
        let blocks = Vec::from_iter(sizes.iter().filter_map(|&slot| terms.block_sized_by(slot)));
        let Some(nodes) = blocks.first().map(|block| block.nodes) else { continue };
        progress.check()?;
        let slots = Vec::from_iter(blocks.iter().flat_map(|block| block.slots.clone()));
        for (draw, values) in fit.posterior().values(&slots).rows().into_iter().enumerate() {
            let size =
                terms.raw_size(nodes, &sum_of_blocks(&values.to_vec(), &coefficients.to_vec()));
            draws[(draw, entry)] =
                if standardized { scale.apply(sizes[0], draw, size) } else { size };
        }
        unsigned.push(entry);
    }
    let mut found = summarise(fit, &draws, progress)?;
    for entry in unsigned {
        found[entry].signs = [f64::NAN, found[entry].signs[1], f64::NAN];
    }
    Ok(found)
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
