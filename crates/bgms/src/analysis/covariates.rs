//! The effects of the covariates, in the units of the data.

use ndarray::Axis;
use rayon::prelude::*;

use crate::data::Coding;
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::kernel::dot;
use crate::model::Block;
use crate::posterior::{Estimate, Series};
use crate::progress::Progress;

/// What one covariate, or one level of it, does to one variable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CovariateEffect {
    /// The number of the variable.
    pub variable: usize,
    /// That of the covariate.
    pub covariate: usize,
    /// The place of the level, if the covariate is unordered.
    pub level: Option<usize>,
    /// The change in a discrete variable's log odds of the next category, or in the mean of a
    /// continuous one: for one unit of the covariate, or in this level against the average row.
    pub estimate: Estimate,
}

/// Every effect in a network, variable by variable. A comparison has those of each [group](Fit::group).
pub fn covariate_effects(fit: &Fit, progress: &Progress) -> Result<Vec<CovariateEffect>> {
    let (plan, summariser) = (fit.plan(), fit.posterior().summariser());
    if plan.model_settings().comparison.is_some() {
        return Err(Error::argument("group", "must be chosen: each has effects of its own"));
    }
    let Some(block) = plan.schema().block(Block::EFFECTS) else { return Ok(Vec::new()) };
    // For each effect: its covariate and level, its first term, and what the terms are multiplied by.
    let (mut contrasts, mut terms) = (Vec::new(), 0);
    for (covariate, coding) in plan.table().coding().iter().enumerate() {
        match coding {
            Coding::Linear(units) => {
                contrasts.push((covariate, None, terms, vec![units.scale.recip()]))
            }
            Coding::Levels(rows) => contrasts.extend(
                rows.iter().enumerate().map(|(k, row)| (covariate, Some(k), terms, row.clone())),
            ),
        }
        terms += coding.width();
    }
    let units = plan.units();
    let of_variable = |(variable, slots): (usize, &[usize])| {
        let draws = fit.posterior().values(slots);
        let effect =
            |(covariate, level, first, factors): &(usize, Option<usize>, usize, Vec<f64>)| {
                let value = |own: ndarray::ArrayView1<'_, f64>| {
                    units[variable].scale * dot(factors, &own.to_vec()[*first..])
                };
                let values = draws.lanes(Axis(2)).into_iter().map(value).collect();
                let estimate = summariser.estimate(&Series::dense(values));
                CovariateEffect { variable, covariate: *covariate, level: *level, estimate }
            };
        progress.check().map(|()| contrasts.iter().map(effect).collect::<Vec<_>>())
    };
    let all: Vec<_> =
        block.slots.par_chunks(terms).enumerate().map(of_variable).collect::<Result<_>>()?;
    Ok(all.concat())
}
