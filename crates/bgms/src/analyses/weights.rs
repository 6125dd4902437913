//! The weights of a network, draw by draw.

use crate::error::{Result, require};
use crate::fit::Fit;
use crate::progress::Progress;

/// The number of a pair, and its weight.
pub(super) type Weight = (usize, f64);

/// Refuses a comparison, which has baselines and contrasts.
pub(super) fn require_one_network(fit: &Fit) -> Result<()> {
    let blocks = fit.plan().schema().blocks.iter().filter(|block| block.is_of_pairs()).count();
    require(blocks == 1, "fit", "must have one set of weights, as a group has", blocks)
}

/// Calls `visit` with the weights that are not zero in each of at most `most` draws, which are
/// spread evenly through all chains. In a comparison they are the baselines.
pub(super) fn for_each_draw(
    fit: &Fit,
    standardized: bool,
    most: usize,
    progress: &Progress,
    mut visit: impl FnMut(&[Weight]),
) -> Result<()> {
    let (posterior, standardized) = (fit.posterior(), standardized.then(|| fit.standardized()));
    let block = fit.plan().schema().blocks.iter().find(|block| block.is_of_pairs());
    let mut pair_of_slot = vec![None; posterior.layout().recorded()];
    for (pair, &slot) in block.into_iter().flat_map(|block| &block.slots).enumerate() {
        pair_of_slot[slot] = Some(pair);
    }
    let total = posterior.chains().len() * posterior.length();
    let (count, mut weights) = (total.min(most) as u64, Vec::new());
    for (number, draw) in posterior.draws().enumerate() {
        if number as u64 * count % (total as u64) < count {
            progress.check()?;
            let scaled = |slot, x| standardized.as_ref().map_or(x, |r| r.apply(slot, number, x));
            weights.clear();
            draw.for_each(|(slot, value)| {
                weights.extend(pair_of_slot[slot].map(|pair| (pair, scaled(slot, value))));
            });
            visit(&weights);
        }
    }
    Ok(())
}
