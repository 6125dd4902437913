//! Repeated measures with settings that are known to suit them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::model::{Cohort, NodeScales, Slots, TemporalModel, TemporalPriors};
use super::scores::{CellScores, Link};
use super::terms::MeanTerms;
use super::timeline::Timeline;
use super::{
    KnownEdges, Occasions, StudyCounts, StudyDesign, StudySchedule, TemporalSettings, limits,
    moderators, pilot,
};
use crate::data::{RankedColumns, Strata, Table};
use crate::error::{Error, Result, require};
use crate::fit::{AnyPlan, Fit, Inference, Rounds};
use crate::mcmc::{Chain, Run};
use crate::model::{Dimension, Model, Schema};
use crate::pairs::pair_index;
use crate::prior::{EdgePrior, GraphPrior, ZRatioMethod};
use crate::progress::Progress;
use crate::settings::{Moderation, SamplerSettings, UpdateMethod};
use crate::zratio::{self, Cell, Engine, Hierarchy, Recipe};

/// Everything that sampling needs. A plan that is serialised gives the same chains anywhere.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(TemporalInputs, TemporalConstants)")]
pub struct TemporalPlan {
    pub(super) inputs: TemporalInputs,
    pub(super) constants: Arc<TemporalConstants>,
    pub(super) timeline: Arc<Timeline>,
    pub(super) model: Arc<TemporalModel>,
    schema: Arc<Schema>,
    run: Run,
}

/// What the user gave, with every default resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TemporalInputs {
    pub table: Arc<Table>,
    pub occasions: Arc<Occasions>,
    pub settings: TemporalSettings,
    pub sampler: SamplerSettings,
}

/// What was worked out from the rows. It is stored, since a plan without rows needs it too, and
/// another version might differ in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TemporalConstants {
    pub counts: StudyCounts,
    pub schedule: StudySchedule,
    pub ranking: RankedColumns,
    pub links: Vec<Link>,
    pub scales: Vec<NodeScales>,
    pub terms: MeanTerms,
    pub zratio: Option<zratio::Constants>,
}

impl TemporalPlan {
    /// Checks the rows and the settings, reads the design from them unless it is given, and builds
    /// the constants of the priors on the current rayon pool. It takes the first of the `known`
    /// Z-ratio engines that suits, if any does. A table without rows gives the prior.
    pub fn new(
        table: Table,
        occasions: Occasions,
        mut settings: TemporalSettings,
        sampler: &SamplerSettings,
        known: &[Engine],
        progress: &Progress,
    ) -> Result<Self> {
        sampler.validate()?;
        table.refuse_unordered(
            "and the model over time needs items that run from low to high. Make it a covariate, \
             or merge its labels into two",
        )?;
        limits::check_size(table.rows(), table.columns().len(), table.terms().len())?;
        occasions.check(table.rows())?;
        let timeline = Timeline::new(&table, &occasions);
        let counts = timeline.counts(&table, &occasions);
        if table.rows() > 0 {
            timeline.require_enough(&table, &counts)?;
        }
        let design = *settings.design.insert(counts.design(settings.design)?);
        if let Some(moderation) = &mut settings.moderation {
            moderators::resolve(moderation, (&table, &timeline), design)?;
        }
        let ranking =
            RankedColumns::choose(&table, &settings.margins, &Strata::default(), progress)?;
        let scores = CellScores::all(&table, &ranking)?;
        let terms = MeanTerms::new(&table, (&occasions, &timeline), design, &settings)?;
        let scales = pilot::reference_scales(&scores, &timeline, &terms)?;
        let prior = TemporalPriors::new(&settings, scales.clone())?.precision;
        let recipe = Recipe {
            cell: Cell::of(&prior)?,
            nodes: scales.len(),
            method: ZRatioMethod::default(),
        };
        let engine =
            settings.edge_selection.then(|| Engine::reuse_or_build(recipe, known, progress));
        let zratio = engine.transpose()?.map(|engine| engine.constants().clone());
        let links = scores.into_iter().map(|scores| scores.link).collect();
        let schedule = StudySchedule::nearest_to(&occasions, &timeline);
        let (table, occasions, sampler) = (table.into(), occasions.into(), sampler.clone());
        let constants =
            TemporalConstants { counts, schedule, ranking, links, scales, terms, zratio };
        (TemporalInputs { table, occasions, settings, sampler }, constants).try_into()
    }

    /// The items and the covariates.
    pub fn table(&self) -> &Table {
        &self.inputs.table
    }

    /// Whose each row is, and when it was measured.
    pub fn occasions(&self) -> &Occasions {
        &self.inputs.occasions
    }

    /// The settings that define the posterior, with the design resolved.
    pub fn model_settings(&self) -> &TemporalSettings {
        &self.inputs.settings
    }

    /// The sampler's settings, with the method resolved.
    pub fn sampler_settings(&self) -> &SamplerSettings {
        self.run.settings()
    }

    /// The design that was given, or read from the data.
    pub fn design(&self) -> StudyDesign {
        self.slots().design
    }

    /// How much the study holds. A plan without rows still knows.
    pub fn counts(&self) -> StudyCounts {
        self.constants.counts
    }

    /// The regular schedule that is nearest to the study's. A plan without rows still knows.
    pub fn schedule(&self) -> StudySchedule {
        self.constants.schedule
    }

    /// The columns that are fitted as their normal scores.
    pub fn ranked(&self) -> &[usize] {
        &self.constants.ranking.ranked
    }

    /// The ranked columns with a heap of ties at a floor or a ceiling, which is a cut of the score.
    pub fn censored(&self) -> &[usize] {
        &self.constants.ranking.censored
    }

    /// Whether the covariates of the person single someone out, as a level with few people does.
    /// Their effects are then not [reported](super::effects), and the fit cannot be shared without rows.
    pub fn exposes_someone(&self) -> bool {
        self.constants.terms.exposes_someone
    }

    /// The indicator of each forced or forbidden pair, and whether it is forced.
    pub fn known_edges(&self) -> Result<Vec<(usize, bool)>> {
        known_edges(&self.inputs.settings, &self.schema)
    }

    /// The Z-ratio engine, under edge selection.
    pub fn engine(&self) -> Option<&Engine> {
        self.run.hierarchies.first().map(Hierarchy::engine)
    }

    /// Samples and summarises all chains on the current rayon pool.
    pub fn fit(self, progress: &Progress) -> Result<Fit<Self>> {
        Fit::sample(self, progress)
    }

    /// Samples until no [draws are missing](Inference::missing_draws).
    pub fn converged(&self, progress: &Progress) -> Result<Fit<Self>> {
        Rounds::new(None, None).run(self, progress)
    }

    /// Samples one chain, which is the same wherever it runs.
    pub fn sample_chain(&self, index: usize, progress: &Progress) -> Result<Chain> {
        self.run.sample_chain(&mut *self.copy_model()?, index, progress)
    }

    /// Fails if this is the plan of a fit without its rows, which `what` needs.
    pub fn require_rows(&self, what: &'static str) -> Result<()> {
        let has_rows = self.table().rows() > 0 || self.constants.counts.rows == 0;
        has_rows.then_some(()).ok_or(Error::NoRows(what))
    }

    /// The plan of the same rows under other settings.
    pub(super) fn with_settings(
        &self,
        settings: TemporalSettings,
        sampler: &SamplerSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let (table, occasions) = (self.table().clone(), self.occasions().clone());
        let engines = Vec::from_iter(self.engine().cloned());
        Self::new(table, occasions, settings, sampler, &engines, progress)
    }

    pub(super) fn slots(&self) -> &Slots {
        &self.model.study.slots
    }

    fn check_memory(&self) -> Result<()> {
        let sizes = (self.slots().order, self.model.layout().recorded());
        limits::check_memory((&self.model.study.counts, self.design()), sizes, self.run.settings())
    }
}

impl TemporalInputs {
    fn check(&self) -> Result<()> {
        let (design, method) = (self.table.design(), self.sampler.update_method);
        let because =
            "cannot be used in networks over time, whose people are the clusters and count equally";
        for (argument, is_given) in
            [("weights", design.weights.is_some()), ("cluster", design.clusters.is_some())]
        {
            if is_given {
                return Err(Error::argument(argument, because));
            }
        }
        let is_gibbs = matches!(method, UpdateMethod::Auto | UpdateMethod::Gibbs);
        require(
            is_gibbs,
            "update_method",
            "must be Gibbs for networks over time",
            format!("{method:?}"),
        )?;
        let of_changes = self.settings.change_priors().map(|prior| ("moderation_prior", prior));
        for (argument, prior) in
            [("edge_prior", &self.settings.edge_prior)].into_iter().chain(of_changes)
        {
            if !matches!(prior, EdgePrior::Bernoulli(_) | EdgePrior::BetaBernoulli(_)) {
                let problem = "must be a Bernoulli prior with one probability, or a Beta-Bernoulli \
                               prior, for networks over time";
                return Err(Error::argument(argument, problem));
            }
        }
        let count = self.settings.moderators().len();
        let most = usize::from(self.settings.design == Some(StudyDesign::Diary))
            * Moderation::MAX_MODERATORS;
        require(
            count <= most,
            "moderators",
            &format!("must be at most {most} in this design"),
            count,
        )?;
        self.occasions.check(self.table.rows())
    }

    fn model(&self, constants: &TemporalConstants, timeline: &Timeline) -> Result<TemporalModel> {
        let Self { table, occasions, settings, .. } = self;
        let counts = timeline.counts(table, occasions);
        let design = counts.design(settings.design)?;
        let mut scores = CellScores::all(table, &constants.ranking)?;
        if design == StudyDesign::Diary {
            scores.iter_mut().for_each(|scores| scores.blur_flat_series(timeline));
        }
        let terms = MeanTerms::new(table, (occasions, timeline), design, settings)?;
        let widths = |terms: &MeanTerms| [terms.of_prompt.count, terms.of_person.count];
        let has_its_terms = table.rows() == 0 || widths(&terms) == widths(&constants.terms);
        if !has_its_terms || [constants.scales.len(), constants.links.len()] != [scores.len(); 2] {
            return Err(Error::Damaged("its constants do not match its rows".into()));
        }
        let priors =
            TemporalPriors::new(settings, constants.scales.clone())?.pinning(&terms, &counts);
        let slots = Slots::new(design, &priors, widths(&constants.terms), settings.moderators());
        let sizes = (slots.order, slots.log_spread_sds.end);
        limits::check_memory((&counts, design), sizes, &self.sampler)?;
        let cohorts = Cohort::all(design, (timeline, &scores, &terms), &priors);
        let names = table.columns().iter().map(|column| column.name.clone()).collect();
        TemporalModel::new(names, (slots, priors), (counts, cohorts))
    }
}

/// The run of `model`, whose graphs have the hierarchical prior if there is an `engine`.
pub(super) fn run_of(
    model: &mut TemporalModel,
    (settings, sampler): (&TemporalSettings, &SamplerSettings),
    engine: Option<Engine>,
) -> Result<Run> {
    let (schema, slots) = (model.schema(), model.study.slots.clone());
    let networks = schema.families.len() - slots.changes.len();
    let priors =
        std::iter::repeat_n(&settings.edge_prior, networks).chain(settings.change_priors());
    let for_each_family = schema.families.iter().map(|family| family.name).zip(priors.cloned());
    let prior = match settings.edge_selection {
        true => GraphPrior::ByFamily(for_each_family.collect()),
        false => GraphPrior::Fixed(vec![true; model.layout().indicators()]),
    };
    let mut run = Run::new(model, prior, sampler)?;
    run.hold(&known_edges(settings, &schema)?)?;
    let self_loops: Vec<usize> = slots.lag_indicators.step_by(slots.order + 1).collect();
    run.set_apart(&self_loops, TemporalSettings::SELF_LOOP_PROBABILITY);
    for (graph, engine) in
        [slots.between, slots.contemporaneous].into_iter().zip([engine.clone(), engine])
    {
        if let Some(engine) = engine.filter(|_| !graph.indicators.is_empty()) {
            run.normalise(Hierarchy::new(
                engine,
                graph.indicators.collect(),
                sampler.zratio_gauge_sweeps,
            )?)?;
        }
    }
    Ok(run)
}

/// The indicator of each forced or forbidden pair, and whether it is forced. A forbidden lag is no
/// edge at any value of a moderator, so its changes are forbidden too.
fn known_edges(settings: &TemporalSettings, schema: &Schema) -> Result<Vec<(usize, bool)>> {
    let (nodes, mut known) = (&schema.nodes, BTreeMap::new());
    for (argument, KnownEdges { temporal, contemporaneous, between }, is_forced) in [
        ("forced_edges", &settings.forced_edges, true),
        ("forbidden_edges", &settings.forbidden_edges, false),
    ] {
        let refusal = |problem: String| Error::argument(argument, problem);
        let place = |name: &String| {
            let found = nodes.iter().position(|node| node == name);
            found.ok_or_else(|| {
                refusal(format!("names {name:?}, which is not a variable of the networks"))
            })
        };
        for (network, pairs) in [temporal, contemporaneous, between].into_iter().enumerate() {
            for (a, b) in pairs {
                let family = schema.networks.get(network).and_then(|x| schema.family(x.family?));
                let family = family.ok_or_else(|| {
                    refusal("has between-person edges, but there is one person".into())
                })?;
                let pair = match (place(a)?, place(b)?) {
                    (i, j) if family.dimension == Dimension::OrderedPairs => i * nodes.len() + j,
                    (i, j) if i != j => pair_index(nodes.len(), i, j),
                    _ => {
                        return Err(refusal(format!(
                            "pairs {a:?} with itself, which only a temporal edge can"
                        )));
                    }
                };
                let indicator = family.indicators.start + pair;
                if known.insert(indicator, is_forced) == Some(!is_forced) {
                    return Err(refusal(format!(
                        "has {}, which is forced too",
                        schema.describe_indicator(indicator)
                    )));
                }
                if family.dimension == Dimension::OrderedPairs && !is_forced {
                    let changes = schema.families.iter().rev().take(settings.moderators().len());
                    known.extend(changes.map(|family| (family.indicators.start + pair, false)));
                }
            }
        }
    }
    Ok(known.into_iter().collect())
}

impl TryFrom<(TemporalInputs, TemporalConstants)> for TemporalPlan {
    type Error = Error;

    fn try_from((mut inputs, constants): (TemporalInputs, TemporalConstants)) -> Result<Self> {
        inputs.check()?;
        let timeline = Timeline::new(&inputs.table, &inputs.occasions);
        let mut model = inputs.model(&constants, &timeline)?;
        let engine = constants.zratio.clone().map(Engine::new).transpose()?;
        let run = run_of(&mut model, (&inputs.settings, &inputs.sampler), engine)?;
        inputs.sampler.clone_from(run.settings());
        let schema = run.schema(&model);
        schema.check(model.layout())?;
        let (constants, timeline) = (constants.into(), timeline.into());
        Ok(Self { inputs, constants, timeline, model: model.into(), schema: schema.into(), run })
    }
}

impl Serialize for TemporalPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.inputs, &self.constants).serialize(serializer)
    }
}

impl AnyPlan for TemporalPlan {
    fn model(&self) -> &dyn Model {
        &*self.model
    }

    fn copy_model(&self) -> Result<Box<dyn Model>> {
        self.require_rows("sampling")?;
        Ok(Box::new(TemporalModel::clone(&self.model)))
    }

    fn run(&self) -> &Run {
        &self.run
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Half of the usual length, or a quarter where an iteration is slow.
    fn first_iter(&self) -> usize {
        let cells = self.constants.counts.rows * self.slots().order;
        SamplerSettings::ITER / if cells < 200_000 { 2 } else { 4 }
    }

    fn has_other_graph_priors(&self) -> bool {
        false
    }

    fn resized(&self, iter: usize) -> Result<Self> {
        self.require_rows("going on sampling")?;
        let mut plan = self.clone();
        plan.run.set_iter(iter)?;
        plan.inputs.sampler.iter = iter;
        plan.check_memory().map(|()| plan)
    }

    fn infer(self, chains: Vec<Chain>, progress: &Progress) -> Result<Inference<Self>> {
        Inference::by_schema(self, chains, progress)
    }
}
