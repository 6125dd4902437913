//! One group of a comparison, as the parameters of a single network.

use super::Compare;
use crate::data::Units;
use crate::model::Parameter;

impl Compare {
    /// Writes a `group`'s parameters in one `draw` to the slots of a single network, which are `wanted`
    /// and has these `units`. Weights stay per s, and the mean of a continuous variable is its centre.
    pub(crate) fn write_network(
        &self,
        group: usize,
        draw: &[f64],
        (wanted, units): (&[Parameter], &[Units]),
        network: &mut [f64],
    ) {
        let (design, places) = (&*self.design, &*self.design.places);
        let own: Vec<f64> = (0..design.parameters())
            .map(|k| design.combine(design.coefficients(group), k, draw))
            .collect();
        places.counterparts.iter().zip(&own).for_each(|(&slot, &value)| network[slot] = value);

        let (q, terms) = (places.continuous.len(), self.groups[0].table.terms().len());
        let generated = &draw[design.layout.slots() + group * q * terms..];
        let effect = |variable: usize, term: usize| match places.continuous.binary_search(&variable)
        {
            Ok(k) => generated[k * terms + term] / units[variable].scale,
            Err(_) => own[places.effects[variable].start + term],
        };
        for (value, &parameter) in network.iter_mut().zip(wanted) {
            match parameter {
                Parameter::Mean { .. } => *value = 0.0,
                Parameter::Precision { variable } => *value = places.per_sd(variable, &own).powi(2),
                Parameter::Effect { variable, term } => *value = effect(variable, term),
                Parameter::TotalEffect { variable, term } => {
                    let through = |&k: &usize| {
                        own[places.weight(variable, k)] * places.per_sd(k, &own) * effect(k, term)
                    };
                    *value += 2.0 * places.continuous.iter().map(through).sum::<f64>();
                }
                _ => {}
            }
        }
    }

    /// The mean score of each column of a `group`, with the missing cells at `latent`, and then that
    /// of each term. Without continuous variables nothing needs them, and there are none.
    pub(crate) fn means(&self, group: usize, latent: &[f64]) -> Vec<f64> {
        let own = &self.groups[group];
        own.continuous
            .as_ref()
            .map_or(Vec::new(), |columns| columns.means(&latent[own.cells.clone()]))
    }
}
