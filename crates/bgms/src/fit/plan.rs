//! A table with settings that are known to suit it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::constants::Precomputed;
use super::joint::AtMeans;
use super::model::BuiltIn;
use super::normaliser::Summation;
use super::pilot::Pilot;
use super::preparation::Preparation;
use super::{AnyPlan, DesignEffect, Fit, Inference, limits, thin_support};
use crate::data::{Curve, Estimand, LevelShares, Table, Units};
use crate::error::{Error, Result};
use crate::mcmc::{Chain, Run};
use crate::model::conditional::ConditionalModel;
use crate::model::{Layout, Model, Role, Schema};
use crate::prior::{GraphPrior, Hyperprior, Rate, ReferenceScale, ScalePrior};
use crate::progress::Progress;
use crate::settings::{ModelSettings, SamplerSettings};
use crate::zratio::{Engine, Hierarchy};

/// Everything that sampling needs. A plan that is serialised gives the same chains anywhere.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(Inputs, Preparation)")]
pub struct Plan {
    pub(super) inputs: Inputs,
    pub(super) preparation: Preparation,
    /// The table with its ranked columns as normal scores, and its design effect.
    pub(super) fitted: Arc<Table>,
    schema: Arc<Schema>,
    pub(super) model: BuiltIn,
    pub(super) run: Run,
}

/// What the user gave, with every default resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub table: Arc<Table>,
    pub model: ModelSettings,
    pub sampler: SamplerSettings,
}

impl Plan {
    /// Chooses the model by the column types, and checks every setting against it. Then builds
    /// the constants of the priors, on the current rayon pool.
    pub fn new(
        table: Table,
        model: ModelSettings,
        sampler: &SamplerSettings,
        progress: &Progress,
    ) -> Result<Self> {
        Self::with_engines(table, model, sampler, &[], progress)
    }

    /// Like [`new`](Self::new), but takes the first of the `known` Z-ratio engines that suits the settings, if any
    /// does. They come from the [`engine`](Self::engine) of earlier plans.
    pub fn with_engines(
        table: Table,
        model: ModelSettings,
        sampler: &SamplerSettings,
        known: &[Engine],
        progress: &Progress,
    ) -> Result<Self> {
        thin_support::check(&table, &model.strata())?;
        Self::for_refit(table, model, sampler, known, progress)
    }

    /// A plan for a study that was fitted before. Its groups and weights are not judged again, as
    /// the study may come from a saved fit.
    pub(crate) fn for_refit(
        table: Table,
        mut model: ModelSettings,
        sampler: &SamplerSettings,
        known: &[Engine],
        progress: &Progress,
    ) -> Result<Self> {
        sampler.validate()?;
        limits::check(&table, &model, sampler)?;
        let (table, mut sampler) = (Arc::new(table), sampler.clone());
        model.resolve_defaults(&table, &mut sampler)?;
        model.known_edges(&table)?;
        let mut preparation = Preparation::new(&table, &model, progress)?;
        let table = table.with_curves(&preparation.curves)?;
        let fitted = preparation.fitted(&table, &model)?;
        preparation.normaliser = Summation::new(&fitted, &model, sampler.seed, progress)?;
        let pilot = Pilot::fit(&fitted, &model.strata(), progress)?;
        model.reference_scales.get_or_insert(pilot.reference_scales);
        model.measure_strata(&fitted)?;
        let mut plan =
            Self::assemble(Inputs { table, model, sampler }, preparation, fitted, progress)?;
        plan.preparation.constants = Precomputed::build(
            &plan.fitted,
            &plan.inputs.model,
            pilot.start,
            &mut plan.run,
            known,
            progress,
        )?;
        Ok(plan)
    }

    /// Builds the model and the run, which has yet to get the constants.
    fn assemble(
        mut inputs: Inputs,
        preparation: Preparation,
        fitted: Arc<Table>,
        progress: &Progress,
    ) -> Result<Self> {
        let normaliser = preparation.normaliser.as_ref();
        let support = normaliser.map(|normaliser| normaliser.support(&fitted).map(Arc::new));
        let mut model = BuiltIn::new(&fitted, &inputs.model, support.transpose()?, progress)?;
        let graph_prior = if inputs.model.edge_selection {
            BuiltIn::graph_prior(&inputs.model)
        } else {
            let complete = || vec![true; model.model().layout().indicators()];
            GraphPrior::Fixed(preparation.graph.clone().unwrap_or_else(complete))
        };
        let mut run = Run::new(model.model_mut(), graph_prior, &inputs.sampler)?;
        run.hold(&inputs.model.known_edges(&fitted)?)?;
        inputs.sampler.clone_from(run.settings());
        let schema = Arc::new(run.schema(model.model()));
        Ok(Self { inputs, preparation, fitted, schema, model, run })
    }

    /// This plan with `graph` fixed, which has an indicator for each pair.
    pub fn on_graph(mut self, graph: Vec<bool>) -> Result<Self> {
        self.inputs.model.edge_selection = false;
        let (graph, constants) = (Some(graph), Precomputed::default());
        (self.inputs, Preparation { graph, constants, ..self.preparation }).try_into()
    }

    /// This plan without the correction that keeps hyperparameters at their stated prior under
    /// the joint precision prior. Its prior odds are unknown, so its Bayes factors are NaN.
    pub fn without_correction(mut self) -> Self {
        if self.run.first_prior_mut().and_then(Hyperprior::take_correction).is_some() {
            self.preparation.constants.shift = None;
            self.preparation.constants.prior_log_odds.fill(f64::NAN);
        }
        self
    }

    /// This plan with a design effect that suffices for every tested pair of a `family`. No pair's evidence is then
    /// overstated in the draws themselves, which a question about all pairs at once needs: it cannot
    /// wait for each to be inflated afterwards.
    pub(crate) fn for_worst_pair(self, family: Range<usize>) -> Result<Self> {
        let (inflation, layout) = (self.variance_inflation(), self.layout());
        let known = self.model_settings().known_edges(self.table())?;
        let tested = family.filter(|k| known.iter().all(|(pair, _)| pair != k));
        let worst = tested
            .filter_map(|k| inflation.get(layout.slots_of(k).start))
            .fold(1.0, |a, &b| b.max(a));
        let design_effect = self.design_effect().map(|effect| effect.tolerating(worst));
        (self.inputs, Preparation { design_effect, ..self.preparation }).try_into()
    }

    /// This plan with no rows, and with what a fit keeps in their place.
    pub(super) fn without_rows(&self, kept: AtMeans) -> Result<Self> {
        thin_support::check_sizes(self.table(), &self.inputs.model.strata())?;
        let (table, reference_scales) =
            (self.table().select(|_| false)?.into(), Some(self.reference_scales()?.into_owned()));
        let mut model = ModelSettings { reference_scales, ..self.inputs.model.clone() };
        model.forget_rows();
        let preparation = Preparation {
            in_place_of_rows: Some(kept),
            normaliser: None,
            ..self.preparation.clone()
        };
        (Inputs { table, model, sampler: self.inputs.sampler.clone() }, preparation).try_into()
    }

    /// The plan of one `stratum`, which has these `rows`, as a network without selection.
    pub(super) fn of_stratum(&self, stratum: usize, rows: Table) -> Result<Self> {
        let ModelSettings { stratum_scales, reference_scales, .. } = &self.inputs.model;
        let model = ModelSettings {
            reference_scales: stratum_scales.get(stratum).or(reference_scales.as_ref()).cloned(),
            rare_levels: Vec::from_iter(self.inputs.model.rare_levels.get(stratum).cloned()),
            edge_selection: false,
            forced_edges: Vec::new(),
            forbidden_edges: Vec::new(),
            precision_scale_prior: ScalePrior { shape: 1.0, rate: Rate::Absolute(1.0) },
            ..self.inputs.model.unstratified()
        };
        let is_per_sd = self.table().continuous().next().is_some() && !self.is_by_row();
        let preparation = Preparation { is_per_sd, ..self.preparation.of_stratum(stratum) };
        let inputs = Inputs { table: rows.into(), model, sampler: self.inputs.sampler.clone() };
        (inputs, preparation).try_into()
    }

    /// This plan with this many draws in each chain.
    pub fn with_iter(&self, iter: usize) -> Result<Self> {
        let mut plan = self.clone();
        plan.run.set_iter(iter)?;
        plan.inputs.sampler.clone_from(plan.run.settings());
        limits::check(plan.table(), plan.model_settings(), plan.sampler_settings())?;
        Ok(plan)
    }

    /// The data.
    pub fn table(&self) -> &Table {
        &self.inputs.table
    }

    /// The columns that are fitted as their normal scores.
    pub fn ranked(&self) -> &[usize] {
        &self.preparation.ranking.ranked
    }

    /// The ranked columns with a heap of ties at a floor or a ceiling. All that the model takes from
    /// such a cell is that its normal score lies beyond a cut.
    pub fn censored(&self) -> &[usize] {
        &self.preparation.ranking.censored
    }

    /// The curve of the covariate with this number, if the data showed one.
    pub fn curve(&self, covariate: usize) -> Option<&Curve> {
        self.preparation.curves.by_covariate.get(&covariate)
    }

    /// In the plan of one stratum, the shares of a covariate's levels, if it lacks some of them.
    pub(crate) fn level_shares(&self, covariate: usize) -> Option<&LevelShares> {
        self.preparation.level_shares.iter().find(|levels| levels.covariate == covariate)
    }

    /// The number of terms for effects of several covariates that do not add up.
    pub fn interaction_terms(&self) -> usize {
        self.preparation.curves.interactions.iter().map(|interaction| interaction.width()).sum()
    }

    /// What the weights and clusters cost, if the table has any.
    pub fn design_effect(&self) -> Option<&DesignEffect> {
        self.preparation.design_effect.as_ref()
    }

    /// For each slot, what its variance is multiplied by because its design effect is larger
    /// than the fit's; empty without a design effect.
    pub fn variance_inflation(&self) -> Vec<f64> {
        let Some(effect) = self.design_effect() else { return Vec::new() };
        let Some(model) = self.conditional() else {
            let slots = 0..self.layout().recorded();
            return slots.map(|slot| effect.inflation(slot, Estimand::Stratum(0))).collect();
        };
        let estimand = |is_common| if is_common { Estimand::Mean } else { Estimand::Deviations };
        let inflation = |(slot, is_common)| effect.inflation(slot, estimand(is_common));
        let counterparts = model.terms.counterparts(self.table());
        let mut by_slot =
            Vec::from_iter(counterparts.into_iter().map(|k| k.map_or(1.0, inflation)));
        // The indicators of the changes with moderators are the last.
        for (indicator, &ratio) in
            (0..self.layout().indicators()).rev().zip(effect.of_changes.iter().rev())
        {
            by_slot[self.layout().slots_of(indicator)].fill(ratio);
        }
        by_slot
    }

    pub(crate) fn reference_scales(&self) -> Result<Cow<'_, [ReferenceScale]>> {
        ReferenceScale::given_or_alone(self.inputs.model.reference_scales.as_deref(), &self.fitted)
    }

    /// The settings that define the posterior.
    pub fn model_settings(&self) -> &ModelSettings {
        &self.inputs.model
    }

    /// The sampler's settings, with the method resolved.
    pub fn sampler_settings(&self) -> &SamplerSettings {
        &self.inputs.sampler
    }

    /// For each column, the map from the user's units, or from its normal scores if it is
    /// [ranked](Self::ranked), to the units of the parameters.
    pub fn units(&self) -> Vec<Units> {
        self.model
            .units(self.table(), self.inputs.model.reference_scales.as_deref().unwrap_or_default())
    }

    /// The Z-ratio engine, under the hierarchical prior.
    pub fn engine(&self) -> Option<&Engine> {
        self.run.hierarchies.first().map(Hierarchy::engine)
    }

    /// The slots of the model.
    pub fn layout(&self) -> &Layout {
        self.model.model().layout()
    }

    /// What the slots and the indicators are.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// How the prior of each slot follows the scale of the slab, in the units of the draws.
    pub(crate) fn roles(&self) -> Vec<Role> {
        let reported = |(slot, role)| match (role, self.layout().unit(slot)) {
            (Role::Slab(slab), unit) => Role::Slab(slab.divided(unit.recip())),
            (Role::Diagonal { rate }, unit) => Role::Diagonal { rate: rate / unit },
            (Role::Unaffected, _) => Role::Unaffected,
        };
        let generated = std::iter::repeat(Role::Unaffected);
        let roles = self.model.roles().into_iter().chain(generated);
        roles.take(self.layout().recorded()).enumerate().map(reported).collect()
    }

    /// The model, if it is a table of terms.
    pub(crate) fn conditional(&self) -> Option<&ConditionalModel> {
        self.model.conditional()
    }

    /// The model, if it has a network for each of several strata.
    pub(super) fn stratified(&self) -> Option<&ConditionalModel> {
        self.conditional().filter(|model| model.terms.strata() > 1)
    }

    /// The model, if its weights differ from row to row.
    pub(super) fn varying(&self) -> Option<&ConditionalModel> {
        self.conditional().filter(|model| model.varies_by_row())
    }

    /// The model, if its rows are read through their conditionals, and not through one distribution.
    pub(crate) fn by_row(&self) -> Option<&ConditionalModel> {
        self.conditional().filter(|model| model.is_by_row())
    }

    /// Whether it has moderators or unordered variables. No one [`Joint`](crate::predictive::Joint)
    /// then describes its rows, which are predicted and simulated through their conditionals.
    pub fn is_by_row(&self) -> bool {
        self.by_row().is_some()
    }

    /// Whether weights are per conditional sd of their continuous ends, though it has their precisions.
    pub(crate) fn is_per_sd(&self) -> bool {
        self.preparation.is_per_sd
    }

    /// Samples and summarises all chains on the current rayon pool.
    pub fn fit(self, progress: &Progress) -> Result<Fit> {
        Fit::sample(self, progress)
    }

    /// Samples one chain, which is the same wherever it runs.
    pub fn sample_chain(&self, index: usize, progress: &Progress) -> Result<Chain> {
        self.run.sample_chain(&mut *self.copy_model()?, index, progress)
    }
}

impl AnyPlan for Plan {
    fn model(&self) -> &dyn Model {
        self.model.model()
    }

    fn copy_model(&self) -> Result<Box<dyn Model>> {
        match self.preparation.in_place_of_rows {
            Some(_) => Err(Error::NoRows("sampling")),
            None => Ok(self.model.boxed_copy()),
        }
    }

    fn run(&self) -> &Run {
        &self.run
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn first_iter(&self) -> usize {
        self.default_iter()
    }

    fn resized(&self, iter: usize) -> Result<Self> {
        if self.preparation.in_place_of_rows.is_some() {
            return Err(Error::NoRows("going on sampling"));
        }
        self.with_iter(iter)
    }

    fn infer(self, chains: Vec<Chain>, progress: &Progress) -> Result<Inference> {
        let inflation = self.variance_inflation();
        let Preparation { constants, in_place_of_rows, .. } = &self.preparation;
        let (prior_log_odds, kept) = (constants.prior_log_odds.clone(), in_place_of_rows.clone());
        let mut inference = Inference::new(self, chains, &prior_log_odds, &inflation, progress)?;
        inference.at_means = kept.map_or_else(|| inference.measure(progress), Ok)?;
        let roles = inference.plan.roles();
        let sized = Inference { has_drawn_sds: true, ..inference }.with_sizes(&roles, progress)?;
        Ok(sized.allowing_for_spreads())
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.inputs, &self.preparation).serialize(serializer)
    }
}

impl TryFrom<(Inputs, Preparation)> for Plan {
    type Error = Error;

    fn try_from((mut inputs, preparation): (Inputs, Preparation)) -> Result<Self> {
        if let Some(kept) = &preparation.in_place_of_rows {
            inputs.table = inputs.table.with_coding(&kept.coding)?.into();
        }
        inputs.table = inputs.table.with_curves(&preparation.curves)?;
        let (fitted, order) =
            (preparation.fitted(&inputs.table, &inputs.model)?, inputs.table.columns().len());
        let columns = inputs.model.moderator_columns();
        let suits = |AtMeans { spreads, means, spread_slopes, .. }: &AtMeans| {
            spreads.len() == order
                && [means.len(), spread_slopes.len()].iter().all(|count| [0, order].contains(count))
                && spread_slopes.iter().all(|slopes| slopes.len() == columns)
        };
        if !preparation.in_place_of_rows.as_ref().is_none_or(suits) {
            return Err(Error::Damaged(
                "what it kept of its rows does not match its columns".into(),
            ));
        }
        let mut plan = Self::assemble(inputs, preparation, fitted, &Progress::default())?;
        plan.preparation.constants.install(&plan.fitted, &mut plan.run)?;
        Ok(plan)
    }
}
