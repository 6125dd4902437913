//! A fit's distribution at its posterior means, and the standard deviations that follow from it.

use serde::{Deserialize, Serialize};

use super::Fit;
use crate::data::Coding;
use crate::error::{Error, Result};
use crate::joint::{Joint, Variable};
use crate::model::Parameter;
use crate::progress::Progress;

/// What the rows say at the posterior means. A fit keeps it, so that it can do without them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct AtMeans {
    /// The s of each discrete column, by which its weights are standardised: the root of the
    /// weighted mean over rows of the variance of its conditional.
    pub spreads: Vec<f64>,
    /// The mean of each column of a Gaussian model, which has no draws of them.
    pub means: Vec<f64>,
    /// How the covariates give their terms.
    pub coding: Vec<Coding>,
}

impl Fit {
    /// The distribution at the posterior means.
    ///
    /// The diagonal of Θ is the reciprocal of the mean residual variances or, if that is not
    /// positive definite, its own mean.
    pub fn at_means(&self, progress: &Progress) -> Result<Joint> {
        if !self.plan.ranked().is_empty() {
            self.require_rows(
                "predicting or simulating with columns that are fitted by their ranks",
            )?;
        }
        if self.plan.model_settings().comparison.is_some() {
            let problem = "must be chosen, with Fit::group: a comparison has a network for each";
            return Err(Error::argument("group", problem));
        }
        let (parameters, variables) = (Parameter::all(self.plan.table()), self.variables());
        let given = (0..)
            .map(|variable| Parameter::Mean { variable })
            .zip(self.at_means.means.iter().copied());
        let joint = |values: &[f64]| {
            Joint::given(
                &variables,
                self.plan.table().coding().clone(),
                parameters.iter().copied().zip(values.iter().copied()).chain(given.clone()),
            )
        };
        let means: Vec<f64> = self.summary.estimates.iter().map(|row| row.mean).collect();
        let mut harmonic = means.clone();
        let diagonal = (harmonic.iter_mut().zip(&parameters))
            .filter(|(_, parameter)| matches!(parameter, Parameter::Precision { .. }));
        for ((entry, _), variance) in diagonal.zip(self.residual_variances(progress)?) {
            *entry = variance.mean.recip();
        }
        let preferred = joint(&harmonic);
        Ok(if preferred.factor().is_ok() { preferred } else { joint(&means) })
    }

    pub(super) fn variables(&self) -> Vec<Variable> {
        Variable::ranked(self.plan.table(), self.plan.units(), self.plan.ranked())
    }

    /// A continuous column, and any without rows, keeps the s of the priors.
    pub(super) fn measure(&self, progress: &Progress) -> Result<AtMeans> {
        let (table, order) = (self.plan.table(), self.plan.table().columns().len());
        let mut found = AtMeans { coding: table.coding().to_vec(), ..AtMeans::default() };
        found.spreads.extend(self.plan.yardsticks()?.iter().map(|own| own.conditional_sd));
        if table.rows() < 2 {
            return Ok(found);
        }
        if table.continuous().count() == order {
            if table.columns().iter().any(|column| column.missing_rows().next().is_some()) {
                let mut joint = self.at_means(progress)?;
                joint.estimate_means(table, progress)?;
                found.means.extend((0..order).map(|i| joint.mean(i)));
            }
            return Ok(found);
        }
        let mut sums = vec![0.0; order];
        match self.groups_at_means()? {
            None => self.at_means(progress)?.add_variances(table, &mut sums, progress)?,
            Some(groups) => groups
                .iter()
                .try_for_each(|(joint, rows)| joint.add_variances(rows, &mut sums, progress))?,
        }
        for k in (0..order).filter(|&k| table.columns()[k].scale().is_some()) {
            found.spreads[k] = (sums[k] / table.rows() as f64).sqrt();
        }
        Ok(found)
    }
}
