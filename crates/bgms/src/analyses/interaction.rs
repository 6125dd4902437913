//! How one variable leans at each level of another that has no order.

use ndarray::{Array2, Axis};

use crate::error::{Error, Result, require};
use crate::fit::{Inference, couplings};
use crate::model::Block;
use crate::pairs::pair_index;
use crate::pool::enter;
use crate::posterior::Estimate;
use crate::progress::Progress;

/// One cell of an [`interaction`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Leaning {
    /// For each of the two variables in the order given, the code of its level if it has a row for each.
    pub levels: [Option<usize>; 2],
    /// The posterior, zeros included. It is NaN if either level is
    /// [rare](crate::ModelSettings::rare_levels), in any group that the network rests on.
    pub estimate: Estimate,
}

/// What the edge between the columns `ends` says of each level of an unordered one, against the average
/// row and with all other variables held fixed.
///
/// That is the change in an ordered variable's log odds of its next category, or in the mean of a
/// continuous one, in its conditional standard deviations. If both are unordered, it is the log of how
/// much likelier each two levels are together. If neither is, the first that is binary has the levels.
///
/// In a `network` of differences or changes, it is the difference or the change in that table.
pub fn interaction(
    fit: &Inference,
    network: &str,
    ends: [usize; 2],
    progress: &Progress,
) -> Result<Vec<Leaning>> {
    enter!(fit.pool, interaction(fit, network, ends, progress));
    let (plan, posterior, columns) = (fit.plan(), fit.posterior(), fit.plan().table().columns());
    let suits = ends[0] != ends[1] && ends.iter().all(|&end| end < columns.len());
    require(suits, "variables", "must be two different columns", format!("{ends:?}"))?;
    let slot = fit.network(network)?.slot_of(pair_index(columns.len(), ends[0], ends[1]))?;
    let mut has_levels = ends.map(|end| columns[end].is_unordered());
    if has_levels == [false; 2] {
        let is_binary = |end: &usize| columns[*end].scale().is_some_and(|s| s.categories == 2);
        let Some(place) = ends.iter().position(is_binary) else {
            let problem = "must include one that is unordered or binary. The edge between these two \
                           is a single weight, which the table of edges has";
            return Err(Error::argument("variables", problem));
        };
        has_levels[place] = true;
    }
    let scores =
        |k: usize| if has_levels[k] { plan.scores_of(ends[k]) } else { Ok(vec![vec![1.0]]) };
    let (scores, is_turned) = ([scores(0)?, scores(1)?], ends[0] > ends[1]);
    let block = plan.conditional().and_then(|model| model.terms.block_sized_by(slot));
    let slots = block.map_or(slot..slot + 1, |block| block.slots.clone());
    let blocks = posterior.values(&Vec::from_iter(slots));
    let per_sd =
        fit.drawn_precisions(ends).map(|precisions| precisions.mapv_into(|x| x.powf(-0.5)));

    let (height, width) = (scores[0].len(), scores[1].len());
    let mut draws = Array2::zeros((posterior.total(), height * width));
    for (draw, block) in blocks.lanes(Axis(2)).into_iter().enumerate() {
        progress.check()?;
        let (first, second) = (usize::from(is_turned), usize::from(!is_turned));
        let table = couplings([&scores[first], &scores[second]], &block.to_vec());
        let factor = per_sd.as_ref().map_or(1.0, |all| all[draw]);
        for (cell, value) in draws.row_mut(draw).iter_mut().enumerate() {
            let place = [cell / width, cell % width];
            *value = factor * table[(place[first], place[second])] + 0.0;
        }
    }
    let leaning = |(cell, estimate): (usize, Estimate)| {
        let place = [cell / width, cell % width];
        let is_rare = (0..2).any(|k| plan.model_settings().is_rare_level(ends[k], place[k]));
        let estimate = if is_rare { Estimate::UNKNOWN } else { estimate };
        Leaning { levels: [0, 1].map(|k| has_levels[k].then_some(place[k])), estimate }
    };
    Ok(posterior
        .summarise_columns(draws.view(), progress)?
        .into_iter()
        .enumerate()
        .map(leaning)
        .collect())
}

impl Inference {
    /// The draws of Θ_jj of a continuous variable among `ends`, if weights are not per its s already.
    fn drawn_precisions(&self, ends: [usize; 2]) -> Option<ndarray::Array1<f64>> {
        let block =
            self.plan().schema().block(Block::DIAGONAL).filter(|_| !self.plan().is_per_sd())?;
        let place = self.plan().table().continuous().position(|k| ends.contains(&k))?;
        Some(self.posterior().values(&block.slots[place..=place]).into_iter().collect())
    }
}
