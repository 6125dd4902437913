//! A fit's distribution at its posterior means, and the standard deviations that follow from it.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::sizes::EffectiveRows;
use super::{Inference, Normalisation, Plan};
use crate::data::{Coding, Column, Table};
use crate::error::{Error, Result};
use crate::graph::Adjacency;
use crate::joint::{DataMoments, Joint, MomentCorrection, PartialMoments, Variable};
use crate::model::Parameter;
use crate::pairs::{pair_index, pairs};
use crate::pool::enter;
use crate::progress::Progress;

/// What the rows say at the posterior means. A fit keeps it, so that it can do without them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct AtMeans {
    /// The s of each discrete column, by which its weights are standardised: the root of the
    /// weighted mean over rows of the variance of its conditional.
    pub spreads: Vec<f64>,
    /// By pair, the c that turns 2ω s_i s_j into a partial correlation. It is empty if no column is
    /// discrete, or if the fit was saved with neither them nor its rows.
    pub corrections: Vec<f64>,
    /// By column and moderator column, the slope of an ordinal variable's ln s. It is empty without moderators.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spread_slopes: Vec<Vec<f64>>,
    /// The effective number of rows of a single network, if it is known.
    pub effective_rows: Option<EffectiveRows>,
    /// The mean of each column of a Gaussian model, which has no draws of them. The network of one
    /// stratum has those of all its columns and terms.
    pub means: Vec<f64>,
    /// How the covariates give their terms.
    pub coding: Vec<Coding>,
    pub normalisation: Option<Normalisation>,
    /// Only in place of rows: those of the discrete variables, or of each stratum's.
    pub moments: Vec<DataMoments>,
}

impl Plan {
    /// The map from the values of all slots to their distribution, given the [`AtMeans::means`].
    pub(super) fn joints(&self, means: &[f64]) -> impl Fn(&[f64]) -> Joint + Sync + use<> {
        let (parameters, coding) = (Parameter::all(self.table()), self.table().coding().clone());
        let variables = Variable::ranked(self.table(), self.units(), &self.preparation.ranking);
        let (means, is_per_sd) = (means.to_vec(), self.preparation.is_per_sd);
        move |values| {
            let stated = parameters.iter().copied().zip(values.iter().copied());
            if is_per_sd {
                return Joint::per_sd(&variables, coding.clone(), stated, &means);
            }
            let given =
                (0..).map(|variable| Parameter::Mean { variable }).zip(means.iter().copied());
            Joint::given(&variables, coding.clone(), stated.chain(given))
        }
    }
}

impl Inference {
    /// The distribution at the posterior means.
    ///
    /// The diagonal of Θ is the reciprocal of the mean residual variances or, if that is not
    /// positive definite, its own mean.
    pub fn at_means(&self, progress: &Progress) -> Result<Joint> {
        enter!(self.pool, self.at_means(progress));
        self.require_joint()?;
        let (parameters, joint) = (Parameter::all(self.plan.table()), self.joints());

        let means: Vec<f64> = self.summary.estimates.iter().map(|row| row.mean).collect();
        let mut harmonic = means.clone();
        let diagonal = (harmonic.iter_mut().zip(&parameters))
            .filter(|(_, parameter)| matches!(parameter, Parameter::Precision { .. }));
        for ((entry, _), variance) in diagonal.zip(self.residual_variances(progress)?) {
            *entry = variance.mean.recip();
        }
        let preferred = joint(&harmonic);
        let joint = if preferred.factor().is_ok() { preferred } else { joint(&means) };
        let correction = self.correction(&joint).map(|correction| (Arc::new(correction), None));
        Ok(Joint { correction, ..joint })
    }

    /// `None` if no conditionals were fitted to any rows.
    fn correction(&self, at_means: &Joint) -> Option<MomentCorrection> {
        let (plan, is_all_conditional) = (&self.plan, self.plan.preparation.is_per_sd);
        let (moments, layout) = (self.at_means.moments.first().cloned(), plan.layout());
        let has_data = plan.table().rows() >= 2 || moments.is_some();
        let is_present = |pair: usize| match self.summary.inclusions.get(pair) {
            Some(inclusion) => inclusion.probability > 0.5,
            None => self.summary.estimates[layout.slots_of(pair).start].sd > 0.0,
        };
        let present: Vec<bool> = (0..layout.indicators()).map(is_present).collect();
        (has_data && (at_means.by_kind().0.len() > 1 || is_all_conditional)).then(|| {
            MomentCorrection {
                at_means: at_means.clone(),
                present: Adjacency::from_indicators(at_means.variables().len(), &present),
                table: plan.inputs.table.clone(),
                design_effect: plan.design_effect().map_or(1.0, |effect| effect.tested.pairs),
                seed: plan.sampler_settings().seed,
                solution: OnceLock::new(),
                moments,
                is_all_conditional,
            }
        })
    }

    /// What the correction needs in place of the rows, for each stratum.
    pub(super) fn moments(&self, progress: &Progress) -> Result<Vec<DataMoments>> {
        let table = self.plan.table();
        let of = |fit: &Self| {
            let correction = fit.at_means(progress)?.correction;
            correction.map(|(correction, _)| correction.moments(progress)).transpose()
        };
        match self.plan.stratified() {
            _ if table.rows() == 0 => Ok(self.at_means.moments.clone()),
            _ if self.plan.is_by_row() => Ok(Vec::new()),
            None => Ok(Vec::from_iter(of(self)?)),
            Some(_) if table.continuous().next().is_some() => Ok(Vec::new()),
            Some(_) => (0..self.plan.model_settings().strata().count())
                .filter_map(|k| self.stratum(k, progress).and_then(|fit| of(&fit)).transpose())
                .collect(),
        }
    }

    /// At most `most` draws as they were sampled, spread evenly through all chains.
    pub(crate) fn thinned(
        &self,
        most: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = (usize, f64)> + Clone> {
        self.as_sampled().thin(self.chains.iter().flat_map(|chain| chain.draws().iter()), most)
    }

    /// Fails unless this fit can turn values into scores and back.
    pub(crate) fn require_margins(&self) -> Result<()> {
        if !self.plan.ranked().is_empty() {
            self.require_rows(
                "predicting or simulating with columns that are fitted by their ranks",
            )?;
        }
        Ok(())
    }

    /// Fails unless this fit has one distribution for each draw.
    fn require_joint(&self) -> Result<()> {
        if self.plan.varying().is_some() {
            let problem = "has moderators, so each row has a network of its own, and this needs one \
                           for all rows; use Inference::predict or Inference::simulate";
            return Err(Error::argument("fit", problem));
        }
        self.plan.table().refuse_unordered(
            "and this needs one weight for each pair; use Inference::predict or Inference::simulate",
        )?;
        self.require_margins()?;
        if self.plan.stratified().is_some() {
            let problem = "must be chosen, with fit.group: this fit has a network for each";
            return Err(Error::argument("group", problem));
        }
        if self.plan.preparation.is_per_sd {
            self.require_rows("predicting or simulating a group's continuous variables")?;
        }
        Ok(())
    }

    /// The map from the values of all slots to their distribution.
    pub(crate) fn joints(&self) -> impl Fn(&[f64]) -> Joint + Sync {
        self.plan.joints(&self.at_means.means)
    }

    /// Measures the conditional sd s of each discrete column. Continuous columns keep the s that the
    /// priors used, and so does every column of a table without rows. In a model of all conditionals,
    /// weights are per s of a continuous column already, so its s counts as 1.
    pub(super) fn measure(&self, progress: &Progress) -> Result<AtMeans> {
        let (table, order) = (self.plan.table(), self.plan.table().columns().len());
        let mut found = AtMeans { coding: table.coding().to_vec(), ..AtMeans::default() };
        found.normalisation = self.measure_normalisation(progress)?;
        found
            .spreads
            .extend(self.plan.reference_scales()?.iter().map(|scale| scale.conditional_sd));
        let is_per_sd = self.plan.model_settings().is_all_conditional();
        if is_per_sd {
            table.continuous().for_each(|k| found.spreads[k] = 1.0);
        }
        if self.plan.stratified().is_none() {
            found.effective_rows = EffectiveRows::of(table, self.plan.design_effect());
        }
        if table.rows() < 2 || is_per_sd && table.continuous().count() == order {
            return Ok(found);
        }
        if table.continuous().count() == order {
            if (0..order).any(|k| self.plan.fitted.unknown_cells(k).next().is_some()) {
                let mut joint = self.at_means(progress)?;
                joint.estimate_means(table, progress)?;
                found.means.extend((0..order).map(|i| joint.mean(i)));
            }
            return Ok(found);
        }
        found.spread_slopes = self.spread_slopes()?;
        let is_ordered = |column: &Column| column.scale().is_some() && !column.is_unordered();
        let mut moments = PartialMoments::new(table.columns().iter().map(is_ordered));
        let mut add = |joint: &Joint, rows: &Table| {
            let scores = joint.complete_scores(rows.values().view(), 0, progress)?;
            moments.add(joint, &scores, |row| rows.weight(row), progress)
        };
        if let Some(model) = self.plan.by_row() {
            self.add_varying_moments(model, &mut moments, progress)?;
        } else if let Some(strata) = self.strata_at_means()? {
            strata.iter().try_for_each(|(joint, rows)| add(joint, rows))?;
        } else {
            add(&self.at_means(progress)?, table)?;
        }
        let spread = |k: usize| moments.conditional_sd(k).map(|sd| sd.max(1e-100));
        (0..order).for_each(|k| found.spreads[k] = spread(k).unwrap_or(found.spreads[k]));
        let product = |i: usize, j: usize| spread(i).unwrap_or(1.0) * spread(j).unwrap_or(1.0);
        found.corrections.extend(pairs(order).map(|(i, j)| moments.factor(i, j) / product(i, j)));
        for ((i, j), factor) in self.size_factors(progress)? {
            found.corrections[pair_index(order, i, j)] =
                factor / (2.0 * found.spreads[i] * found.spreads[j]);
        }
        Ok(found)
    }
}
