//! The standardised weight r_ij = 2 ω_ij s_i s_j, where s is a variable's standard deviation given
//! all the others. It is on one scale for every kind of pair, and for two continuous variables it
//! is their partial correlation.

use ndarray::{Array3, Axis};

use super::{Estimate, Posterior, Series};
use crate::error::Result;
use crate::network::Parameter;
use crate::progress::Progress;

/// The s of one variable.
#[derive(Clone, Debug)]
enum Spread {
    /// That of a discrete variable, which is taken at the posterior means.
    Fixed(f64),
    /// 1/√Θ_jj in every draw, with the chains laid end to end.
    Drawn(Vec<f64>),
}

/// The draws of a fit's weights on the standardised scale.
#[derive(Clone, Debug)]
pub struct Standardized<'a> {
    posterior: Posterior<'a>,
    parameters: Vec<Parameter>,
    spreads: Vec<Spread>,
}

impl<'a> Standardized<'a> {
    /// `parameters` says what each slot of `posterior` holds. `spreads` has an s for each variable,
    /// of which those of the discrete ones are used.
    pub(crate) fn new(
        posterior: Posterior<'a>,
        parameters: Vec<Parameter>,
        spreads: &[f64],
    ) -> Self {
        let mut spreads: Vec<Spread> = spreads.iter().copied().map(Spread::Fixed).collect();
        let is_diagonal = |parameter: &Parameter| matches!(parameter, Parameter::Precision { .. });
        let leading = parameters.iter().rposition(is_diagonal).map_or(0, |last| last + 1);
        for draw in posterior.chains().iter().flat_map(|chain| chain.iter()) {
            for (slot, value) in draw.take(leading) {
                let Parameter::Precision { variable } = parameters[slot] else { continue };
                match &mut spreads[variable] {
                    Spread::Drawn(earlier) => earlier.push(value.sqrt().recip()),
                    first => *first = Spread::Drawn(vec![value.sqrt().recip()]),
                }
            }
        }
        Self { posterior, parameters, spreads }
    }

    /// What a slot's value in a draw is multiplied by: 2 s_i s_j for a weight, and otherwise 1.
    #[inline]
    pub fn factor(&self, slot: usize, draw: usize) -> f64 {
        let spread = |variable: usize| match &self.spreads[variable] {
            Spread::Fixed(spread) => *spread,
            Spread::Drawn(spreads) => spreads[draw],
        };
        match self.parameters[slot] {
            Parameter::Weight { a, b } => 2.0 * spread(a) * spread(b),
            _ => 1.0,
        }
    }

    /// The mean of that factor over the draws.
    pub(crate) fn mean_factor(&self, slot: usize) -> f64 {
        let draws = self.posterior.chains().len() * self.posterior.length();
        (0..draws).map(|draw| self.factor(slot, draw)).sum::<f64>() / draws as f64
    }

    /// Calls `visit` with the standardised series of every slot that holds a weight or, in a
    /// comparison, its baseline or a contrast. They are visited on the current rayon pool.
    pub fn map<T: Send>(
        &self,
        progress: &Progress,
        visit: impl Fn(usize, &mut Series) -> T + Sync,
    ) -> Result<Vec<T>> {
        let is_weight = |parameter: &Parameter| matches!(parameter, Parameter::Weight { .. });
        let first = self.parameters.iter().position(is_weight).unwrap_or(0);
        let last = self.parameters.iter().rposition(is_weight).unwrap_or(0);
        self.posterior.map_slots(first..last + 1, progress, |slot, series| {
            let draws = series.values.iter_mut().zip(&series.draws);
            draws.for_each(|(value, &draw)| *value *= self.factor(slot, draw as usize));
            visit(slot, series)
        })
    }

    /// Summarises those slots, zeros included.
    pub fn estimates(&self, progress: &Progress) -> Result<Vec<(usize, Estimate)>> {
        let summariser = self.posterior.summariser();
        self.map(progress, |slot, series| (slot, summariser.estimate(series)))
    }

    /// Every draw of `slots`, which must be distinct: chain × draw × slot.
    pub fn values(&self, slots: &[usize]) -> Array3<f64> {
        let mut values = self.posterior.values(slots);
        for (draw, mut row) in values.lanes_mut(Axis(2)).into_iter().enumerate() {
            row.iter_mut().zip(slots).for_each(|(value, &slot)| *value *= self.factor(slot, draw));
        }
        values
    }
}
