//! What all chains of a run share.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::quadratic::GraphOdds;
use super::{Chain, sampler};
use crate::error::{Error, Result, require};
use crate::math::logit;
use crate::model::{Dimension, EdgeMoves, Family, Model, Schema};
use crate::prior::{EdgePrior, GraphPrior, Hyperprior};
use crate::progress::Progress;
use crate::settings::SamplerSettings;
use crate::zratio::{Engine, Hierarchy};

/// Graph priors and sampler settings that are known to suit a model.
#[derive(Clone, Debug)]
pub struct Run {
    /// For each indicator, the value at which it is held, or `None` if it is sampled.
    pub(super) held: Arc<Vec<Option<bool>>>,
    /// The priors of consecutive families of indicators; none if the graph is fixed.
    pub(crate) priors: Arc<Vec<Hyperprior>>,
    /// The indicators that a sampled graph may start with, and the chance of each.
    pub(super) start: Arc<[(usize, f64)]>,
    /// One for each precision matrix whose prior is normalised on its graph.
    pub(crate) hierarchies: Vec<Hierarchy>,
    pub(super) settings: SamplerSettings,
}

impl Run {
    /// Checks the prior and the settings against `model`, and resolves the automatic method.
    pub fn new(
        model: &mut dyn Model,
        graph_prior: GraphPrior,
        settings: &SamplerSettings,
    ) -> Result<Self> {
        settings.validate()?;
        let (layout, indicators) = (model.layout(), model.layout().indicators());
        if layout.slots() == 0 || (0..indicators).any(|k| layout.slots_of(k).is_empty()) {
            return Err(Error::argument(
                "layout",
                "must have a slot, and one or more for each indicator",
            ));
        }
        let mut held = vec![None; indicators];
        let priors = match graph_prior {
            GraphPrior::Sampled(prior @ EdgePrior::Sbm(_))
                if !model.schema().networks.is_empty() =>
            {
                let schema = model.schema();
                let first = schema.families.first().map_or("", |family| family.name);
                by_family(vec![(first, prior)], &schema, indicators)?
            }
            GraphPrior::Sampled(prior) => vec![Hyperprior::new(prior, model.nodes(), indicators)?],
            GraphPrior::ByFamily(priors) => by_family(priors, &model.schema(), indicators)?,
            GraphPrior::Fixed(graph) => {
                let requirement = format!("must have an entry for each of {indicators} pairs");
                require(graph.len() == indicators, "graph", &requirement, graph.len())?;
                held = graph.into_iter().map(Some).collect();
                Vec::new()
            }
        };
        let update_method = sampler::resolve(settings.update_method, model)?;
        let settings = SamplerSettings { update_method, ..settings.clone() };
        let (start, hierarchies) = Default::default();
        Ok(Self { held: held.into(), priors: priors.into(), start, hierarchies, settings })
    }

    /// Starts each chain from a separate draw of these indicators, each with its chance. Without
    /// this, a sampled graph starts empty.
    pub fn start_from(&mut self, chances: &[(usize, f64)]) -> Result<()> {
        if chances.iter().any(|&(indicator, _)| self.prior_of(indicator).is_none()) {
            return Err(Error::argument("start", "must name indicators that are sampled"));
        }
        self.start = chances.into();
        Ok(())
    }

    /// Holds some distinct indicators on or off. The others keep their prior.
    pub fn hold(&mut self, held: &[(usize, bool)]) -> Result<()> {
        let numbers = held.iter().map(|&(indicator, _)| indicator);
        let distinct: HashSet<usize> = numbers.filter(|&k| k < self.held.len()).collect();
        require(distinct.len() == held.len(), "held", "must name distinct indicators", held.len())?;
        let all = Arc::make_mut(&mut self.held);
        held.iter().for_each(|&(indicator, is_on)| all[indicator] = Some(is_on));
        for prior in Arc::make_mut(&mut self.priors) {
            let values = all[prior.range()].iter().enumerate();
            prior.hold(&Vec::from_iter(values.filter_map(|(k, &value)| Some((k, value?)))));
        }
        Ok(())
    }

    /// Keeps some distinct `indicators` out of their prior's density, and gives each this `probability`.
    pub(crate) fn set_apart(&mut self, indicators: &[usize], probability: f64) {
        for prior in Arc::make_mut(&mut self.priors) {
            let range = prior.range();
            let inside = indicators.iter().filter(|indicator| range.contains(indicator));
            prior.set_apart(inside.map(|indicator| indicator - range.start), probability);
        }
    }

    /// Normalises the prior of the model's next precision matrix on each graph. Without this, a sampled
    /// graph has the joint prior.
    pub fn normalise(&mut self, hierarchy: Hierarchy) -> Result<()> {
        if !self.priors.iter().any(|prior| hierarchy.lies_in(&prior.range())) {
            return Err(Error::argument("hierarchy", "must govern indicators that share a prior"));
        }
        self.hierarchies.push(hierarchy);
        Ok(())
    }

    /// The schema of `model`, with the indicators that this run holds on or off.
    pub fn schema(&self, model: &dyn Model) -> Schema {
        Schema { held: self.held.to_vec(), ..model.schema() }
    }

    /// The settings, with the method resolved.
    pub fn settings(&self) -> &SamplerSettings {
        &self.settings
    }

    /// Changes the number of draws that a chain keeps.
    pub(crate) fn set_iter(&mut self, iter: usize) -> Result<()> {
        let settings = SamplerSettings { iter, ..self.settings.clone() };
        settings.validate().map(|()| self.settings = settings)
    }

    /// Whether the graph is sampled.
    pub fn selects(&self) -> bool {
        !self.priors.is_empty()
    }

    /// The priors with the log odds of the `moves`, or the infinite ones of a graph that has none.
    pub(super) fn graph_odds(&self, moves: Option<&EdgeMoves>) -> GraphOdds<'_> {
        let fixed = |held: &Option<bool>| logit(f64::from(*held == Some(true)));
        let log_odds = match moves {
            Some(moves) => moves.prior_log_odds().to_vec(),
            None => self.held.iter().map(fixed).collect(),
        };
        GraphOdds { log_odds, priors: &self.priors }
    }

    pub(super) fn learns(&self) -> bool {
        self.priors.iter().any(Hyperprior::learns)
    }

    /// The place among the priors of the one that an indicator has.
    pub(crate) fn prior_of(&self, indicator: usize) -> Option<usize> {
        self.priors.iter().position(|prior| prior.range().contains(&indicator))
    }

    /// A chain's handle on the Z-ratio engine of each hierarchy.
    pub(super) fn engines(&self) -> Vec<Engine> {
        self.hierarchies.iter().map(|hierarchy| hierarchy.engine().clone()).collect()
    }

    /// The prior of the first family, to [`correct`](Hyperprior::correct) it before sampling.
    pub(crate) fn first_prior_mut(&mut self) -> Option<&mut Hyperprior> {
        Arc::make_mut(&mut self.priors).first_mut()
    }

    /// The prior log odds of each indicator, which its Bayes factor divides by; none for a fixed graph.
    pub(crate) fn marginal_log_odds(&self, progress: &Progress) -> Result<Vec<f64>> {
        let by_prior = self.priors.iter().map(|prior| prior.marginal_log_odds(progress));
        Ok(by_prior.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Runs every chain on a clone of `model`, on the current rayon pool.
    pub fn sample<M: Model + Clone + Sync>(
        &self,
        model: &M,
        progress: &Progress,
    ) -> Result<Vec<Chain>> {
        self.for_each_chain(progress, |index| {
            self.sample_chain(&mut model.clone(), index, progress)
        })
    }

    /// Calls `sample(index)` for every chain on the current rayon pool, as one task of `progress`.
    pub(crate) fn for_each_chain<T: Send>(
        &self,
        progress: &Progress,
        sample: impl Fn(usize) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        let SamplerSettings { chains, warmup, iter, .. } = self.settings;
        progress.begin("sampling", chains * (warmup + iter));
        (0..chains).into_par_iter().with_max_len(1).map(sample).collect()
    }

    /// Warms up and samples one chain. Its draws depend on the seed and on `index` alone.
    pub fn sample_chain(
        &self,
        model: &mut dyn Model,
        index: usize,
        progress: &Progress,
    ) -> Result<Chain> {
        let mut chain = Chain::start(model, self, index, progress)?;
        chain.warm_up(model, self, progress)?;
        chain.keep(model, self, self.settings.iter, progress)?;
        Ok(chain)
    }
}

/// Each prior governs the indicators from the family that it names up to the next that is named.
fn by_family(
    priors: Vec<(&str, EdgePrior)>,
    schema: &Schema,
    indicators: usize,
) -> Result<Vec<Hyperprior>> {
    let refusal =
        || Error::argument("edge_prior", "must name families in their order, from the first");
    let (mut found, mut end) = (Vec::new(), indicators);
    for (name, prior) in priors.into_iter().rev() {
        let family = schema.family(name).filter(|family| family.indicators.start < end);
        let Some(Family { dimension, indicators, .. }) = family else { return Err(refusal()) };
        let suits = !matches!(prior, EdgePrior::Sbm(_)) || *dimension == Dimension::Pairs;
        require(suits, "edge_prior", "can have blocks only for an undirected network", name)?;
        let prior = Hyperprior::new(prior, schema.nodes.len(), end - indicators.start)?;
        end = indicators.start;
        found.insert(0, prior.starting_at(end));
    }
    if end == 0 { Ok(found) } else { Err(refusal()) }
}
