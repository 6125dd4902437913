//! What a temporal fit has beside its networks: the effects on the means, how much people differ,
//! and each person's own networks.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, Axis};
use rayon::prelude::*;

use super::scores::Link;
use super::{Shift, StudyDesign, TemporalPlan};
use crate::error::{Error, Result};
use crate::fit::Inference;
use crate::pairs::pairs;
use crate::pool::enter;
use crate::posterior::Estimate;
use crate::progress::Progress;

/// What a trend or a covariate does to the mean of one variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MeanEffect {
    /// The number of the variable.
    pub variable: usize,
    /// The trend or the covariate.
    pub shift: Shift,
    /// In the variable's units if it is fitted as it is. Otherwise it is in units of its normal
    /// score, whose sd over all rows is about 1.
    pub estimate: Estimate,
}

/// How much people differ. What a design does not estimate is empty.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Heterogeneity {
    /// For each ordered pair, the sd over people of the standardised lagged weight.
    pub temporal: Vec<Estimate>,
    /// For each pair, the sd over people of the partial correlation r. To first order it is
    /// (1 − r²)/√ν, where ν is the degrees of freedom of the Wishart distribution of their precisions.
    pub contemporaneous: Vec<Estimate>,
    /// For each variable, the share of its score's variance that lies between people.
    pub between_share: Vec<Estimate>,
    /// For each variable that is not binary, its number and the sd over people of the log of its spread.
    pub log_spread: Vec<(usize, Estimate)>,
}

/// The posterior mean and sd of a person's standardised weights, as matrices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PersonNetworks {
    /// From the variable of the row to that of the column a step later.
    pub temporal: [Array2<f64>; 2],
    /// The partial correlations, with a diagonal of zero.
    pub contemporaneous: [Array2<f64>; 2],
}

/// The draws of some slots, with the chains laid end to end: draw × slot.
fn draws_of(fit: &Inference<TemporalPlan>, slots: &Range<usize>) -> Array2<f64> {
    let values = fit.posterior().values(&Vec::from_iter(slots.clone()));
    let (chains, length, count) = values.dim();
    Array2::from_shape_fn((chains * length, count), |(k, slot)| {
        values[(k / length, k % length, slot)]
    })
}

/// Every effect of a trend or a covariate that the answers can tell, variable by variable.
pub fn effects(fit: &Inference<TemporalPlan>, progress: &Progress) -> Result<Vec<MeanEffect>> {
    enter!(fit.pool, effects(fit, progress));
    let (plan, summariser) = (fit.plan(), fit.posterior().summariser());
    let (slots, terms) = (plan.slots(), &plan.constants.terms);
    let of_variable = |variable: usize| {
        let unit = match plan.constants.links[variable] {
            Link::Continuous(units) => units.scale,
            Link::Ranked(_) | Link::Cuts(_) => 1.0,
        };
        let mut found = Vec::new();
        for (basis, all) in
            [(&terms.of_prompt, &slots.prompt_effects), (&terms.of_person, &slots.person_effects)]
        {
            let first = all.start + variable * basis.count;
            let draws = draws_of(fit, &(first..first + basis.count));
            for (shift, factors) in basis.effects_on(variable) {
                let effect = |draw: ArrayView1<f64>| {
                    unit * draw.iter().zip(factors).map(|(x, c)| x * c).sum::<f64>()
                };
                let estimate = summariser.dense(draws.axis_iter(Axis(0)).map(effect));
                found.push(MeanEffect { variable, shift: shift.clone(), estimate });
            }
        }
        progress.check().map(|()| found)
    };
    Ok((0..slots.order).into_par_iter().map(of_variable).collect::<Result<Vec<_>>>()?.concat())
}

/// How much people differ in their weights, their means and their spreads.
pub fn heterogeneity(fit: &Inference<TemporalPlan>, progress: &Progress) -> Result<Heterogeneity> {
    enter!(fit.pool, heterogeneity(fit, progress));
    let (slots, estimates) = (fit.plan().slots(), &fit.summary().estimates);
    let of_spreads = estimates[slots.log_spread_sds.clone()].iter().copied();
    let mut found = Heterogeneity {
        between_share: estimates[slots.between_shares.clone()].to_vec(),
        log_spread: slots.spread_nodes.iter().copied().zip(of_spreads).collect(),
        ..Heterogeneity::default()
    };
    if !slots.people_differ() {
        return Ok(found);
    }
    let (summariser, standardized) = (fit.posterior().summariser(), fit.standardized());
    let sds = draws_of(fit, &slots.slope_sds);
    let of_lag = |(pair, slot): (usize, usize)| {
        let draws = sds.column(pair).into_iter().enumerate();
        let estimate =
            summariser.dense(draws.map(|(draw, sd)| sd * standardized.factor(slot, draw)));
        progress.check().map(|()| estimate)
    };
    found.temporal =
        slots.lags.clone().into_par_iter().enumerate().map(of_lag).collect::<Result<_>>()?;
    let (weights, freedom) =
        (draws_of(fit, &slots.contemporaneous.weights), draws_of(fit, &slots.freedom));
    let of_pair = |(pair, slot): (usize, usize)| {
        let sd = |(draw, weight): (usize, &f64)| {
            (1.0 - (weight * standardized.factor(slot, draw)).powi(2)) / freedom[(draw, 0)].sqrt()
        };
        progress
            .check()
            .map(|()| summariser.dense(weights.column(pair).into_iter().enumerate().map(sd)))
    };
    let pairs = slots.contemporaneous.weights.clone().into_par_iter().enumerate();
    found.contemporaneous = pairs.map(of_pair).collect::<Result<_>>()?;
    Ok(found)
}

/// The networks of the person with this number in a diary. They borrow from the other people, and so
/// lie between the person's own data and the average.
pub fn person_networks(fit: &Inference<TemporalPlan>, person: usize) -> Result<PersonNetworks> {
    let (plan, order) = (fit.plan(), fit.plan().slots().order);
    let problem = match plan.design() {
        StudyDesign::Diary => "has no answered row",
        StudyDesign::Panel => "has no networks of their own in a panel, whose people share theirs",
        StudyDesign::OnePerson => "is the only one, so the fit's networks are that person's",
    };
    plan.require_rows("a person's own networks")?;
    let place = plan.timeline.people.binary_search(&person).ok();
    let (mut draws, mut sums) = (0.0, vec![[0.0; 2]; 2 * order * order]);
    for chain in fit.chains() {
        let found = place.and_then(|place| plan.model.sums_of_person(chain.state(), place));
        let (count, parts) = found.ok_or_else(|| Error::argument("person", problem))?;
        draws += count;
        sums.iter_mut()
            .zip(parts)
            .for_each(|(sum, part)| *sum = [sum[0] + part[0], sum[1] + part[1]]);
    }
    let network = |first: usize| {
        let moment = |k: usize| {
            Array2::from_shape_fn((order, order), |(a, b)| sums[first + a * order + b][k] / draws)
        };
        let mean = moment(0);
        let sd = (moment(1) - &mean * &mean).mapv(|variance| variance.max(0.0).sqrt());
        [mean, sd]
    };
    let mut contemporaneous = network(order * order);
    for matrix in &mut contemporaneous {
        matrix.diag_mut().fill(0.0);
        pairs(order).for_each(|(a, b)| matrix[(b, a)] = matrix[(a, b)]);
    }
    Ok(PersonNetworks { temporal: network(0), contemporaneous })
}
