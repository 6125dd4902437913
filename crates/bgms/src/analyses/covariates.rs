//! The effects of the covariates, in the units of the data.

use ndarray::Axis;
use rayon::prelude::*;

use crate::data::Coding;
use crate::error::{Error, Result};
use crate::fit::Inference;
use crate::kernel::dot;
use crate::model::Block;
use crate::pool::enter;
use crate::posterior::Estimate;
use crate::progress::Progress;
use crate::unordered::LEVEL_EFFECTS;

/// What one covariate, or one level or value of it, does to one variable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CovariateEffect {
    /// The number of the variable.
    pub variable: usize,
    /// The code of its category, if it is unordered. The effect is then on the log odds of that
    /// category, against the mean of all those log odds by the categories' shares.
    pub category: Option<usize>,
    /// That of the covariate.
    pub covariate: usize,
    /// The place of the level, if the covariate is unordered.
    pub level: Option<usize>,
    /// The value of the covariate, if it is a [curve](crate::data::Curve).
    pub at: Option<f64>,
    /// The change in a discrete variable's log odds of the next category, or in the mean of a
    /// continuous one: for one unit of the covariate, or against the average row, in this level or
    /// at this value. It is NaN for a [rare](crate::ModelSettings::rare_levels) category.
    pub estimate: Estimate,
}

/// Every effect in a fit of one stratum, such as one [group](Inference::group), variable by variable.
/// Where covariates interact, these are the effects that add up, and come closest to that.
pub fn covariate_effects(fit: &Inference, progress: &Progress) -> Result<Vec<CovariateEffect>> {
    enter!(fit.pool, covariate_effects(fit, progress));
    let (plan, summariser) = (fit.plan(), fit.posterior().summariser());
    if plan.model_settings().strata().count() > 1 {
        return Err(Error::argument("group", "must be chosen: each has effects of its own"));
    }
    let (mut contrasts, mut terms) = (Vec::new(), 0);
    for (covariate, coding) in plan.table().coding().iter().enumerate() {
        let contrast =
            |level, at, factors| Contrast { covariate, level, at, first: terms, factors };
        match coding {
            Coding::Linear(units) => {
                contrasts.push(contrast(None, None, vec![units.scale.recip()]))
            }
            Coding::Curved(units, curve) => contrasts.extend(
                curve
                    .against_average(*units)
                    .map(|(at, factors)| contrast(None, Some(at), factors)),
            ),
            Coding::Levels(rows) => {
                let levels = match plan.level_shares(covariate) {
                    Some(shares) => shares.against_average(rows),
                    None => rows.iter().cloned().enumerate().collect(),
                };
                contrasts.extend(levels.into_iter().map(|(k, row)| contrast(Some(k), None, row)))
            }
            Coding::Interaction(_) => {}
        }
        terms += coding.width();
    }
    let units = plan.units();
    if terms == 0 {
        return Ok(Vec::new());
    }
    let slots_of = |name| plan.schema().block(name).map_or(&[][..], |block| &block.slots);
    let (mut unread, mut slots) = ([Block::EFFECTS, LEVEL_EFFECTS].map(slots_of), Vec::new());
    for column in plan.table().columns() {
        let unread = &mut unread[usize::from(column.is_unordered())];
        slots.extend(unread.split_off(..column.score_count() * terms));
    }
    let of_variable = |(variable, slots): (usize, &[usize])| {
        let (draws, is_unordered) =
            (fit.posterior().values(slots), plan.table().columns()[variable].is_unordered());
        let scores = if is_unordered {
            plan.scores_of(variable)?
        } else {
            vec![vec![units[variable].scale]]
        };
        let effect =
            |code: usize, &Contrast { covariate, level, at, first, ref factors }: &Contrast| {
                let value = |draw: ndarray::ArrayView1<'_, f64>| {
                    let draw = draw.to_vec();
                    let by_score =
                        draw.chunks(terms).map(|effects| dot(factors, &effects[first..]));
                    by_score.zip(&scores[code]).map(|(effect, score)| score * effect).sum()
                };
                let estimate = match plan.model_settings().is_rare_level(variable, code) {
                    true => Estimate::UNKNOWN,
                    false => summariser.dense(draws.lanes(Axis(2)).into_iter().map(value)),
                };
                let category = is_unordered.then_some(code);
                CovariateEffect { variable, category, covariate, level, at, estimate }
            };
        let all = (0..scores.len()).flat_map(|code| contrasts.iter().map(move |x| effect(code, x)));
        progress.check().map(|()| all.collect::<Vec<_>>())
    };
    let all: Vec<_> = slots.into_par_iter().enumerate().map(of_variable).collect::<Result<_>>()?;
    Ok(all.concat())
}

/// An effect, as a combination of the coefficients of one covariate's terms.
struct Contrast {
    covariate: usize,
    level: Option<usize>,
    at: Option<f64>,
    /// The number of the first of those terms.
    first: usize,
    factors: Vec<f64>,
}
