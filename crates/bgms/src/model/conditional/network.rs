//! One stratum, as the parameters of a single network.

use super::{ConditionalModel, Stratum};
use crate::data::Units;
use crate::model::Parameter;

impl ConditionalModel {
    /// Writes the `wanted` parameters that one `draw` gives a `stratum`, for a network that has these
    /// `units`. Weights stay per s, and the mean of a continuous node is its centre.
    pub(crate) fn write_network(
        &self,
        stratum: usize,
        draw: &[f64],
        (wanted, units): (&[Parameter], &[Units]),
        network: &mut [f64],
    ) {
        let (terms, index) = (&*self.terms, &*self.terms.index);
        let coefficients: Vec<f64> =
            (0..index.count).map(|k| terms.combine(&terms.factors[stratum], k, draw)).collect();
        let columns = self.strata[stratum].table.terms().len();
        let generated = &draw[terms.layout.slots() + stratum * index.continuous.len() * columns..];
        let effect = |node: usize, column: usize| match index.continuous.binary_search(&node) {
            Ok(k) => generated[k * columns + column] / units[node].scale,
            Err(_) => coefficients[index.weight(node, index.nodes() + column)],
        };
        let per_sd = |node: usize| index.per_sd(node, &coefficients);
        for (value, &parameter) in network.iter_mut().zip(wanted) {
            *value = match parameter {
                Parameter::Precision { variable } => per_sd(variable).powi(2),
                Parameter::Effect { variable, term } => effect(variable, term),
                Parameter::TotalEffect { variable, term } => {
                    let through = |&k: &usize| {
                        coefficients[index.weight(variable, k)] * per_sd(k) * effect(k, term)
                    };
                    effect(variable, term) + 2.0 * index.continuous.iter().map(through).sum::<f64>()
                }
                _ => coefficients[index.of_parameter(parameter)],
            };
        }
    }

    /// The value of every slot that one `draw` gives a `stratum`, in a model of that stratum `alone`
    /// whose terms have the same entries, and so the same coefficients.
    pub(crate) fn slots_alone(&self, stratum: usize, draw: &[f64], alone: &Self) -> Vec<f64> {
        let mut values = vec![0.0; alone.terms.layout.slots()];
        for k in 0..self.terms.index.count {
            let coefficient = self.terms.combine(&self.terms.factors[stratum], k, draw);
            alone.terms.spread(&[1.0], k, coefficient, &mut values);
        }
        values.extend(alone.terms.raw_sizes(&values));
        values
    }

    /// The mean score of each node in a `stratum`, with the missing cells at `latent`, and then the
    /// mean of each covariate column. Without continuous nodes nothing needs them, and there are none.
    pub(crate) fn means(&self, stratum: usize, latent: &[f64]) -> Vec<f64> {
        let Stratum { continuous, cells, .. } = &self.strata[stratum];
        continuous.as_ref().map_or(Vec::new(), |part| part.means(&latent[cells.clone()]))
    }
}
