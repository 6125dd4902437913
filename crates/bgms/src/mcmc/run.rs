//! What all chains of a run share.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Chain, sampler};
use crate::error::{Error, Result, require};
use crate::model::{Model, Schema};
use crate::prior::{GraphPrior, Hyperprior};
use crate::progress::Progress;
use crate::settings::SamplerSettings;
use crate::zratio::Hierarchy;

/// A graph prior and sampler settings that are known to suit a model.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) graph: Graph,
    /// The indicators that a sampled graph may start with, and the chance of each.
    pub(super) start: Arc<[(usize, f64)]>,
    pub(super) hierarchy: Option<Hierarchy>,
    pub(super) settings: SamplerSettings,
}

/// A [`GraphPrior`] that is ready for sampling.
#[derive(Clone, Debug)]
pub(super) enum Graph {
    Fixed(Vec<bool>),
    Sampled(Arc<Hyperprior>),
}

impl Run {
    /// Checks the prior and the settings against `model`, and resolves the automatic method.
    pub fn new(
        model: &mut dyn Model,
        graph_prior: GraphPrior,
        settings: &SamplerSettings,
    ) -> Result<Self> {
        settings.validate()?;
        let indicators = model.layout().indicators();
        let graph = match graph_prior {
            GraphPrior::Sampled(prior) => {
                Graph::Sampled(Arc::new(Hyperprior::new(prior, model.nodes(), indicators)?))
            }
            GraphPrior::Fixed(graph) => {
                let requirement = format!("must have an entry for each of {indicators} pairs");
                require(graph.len() == indicators, "graph", &requirement, graph.len())?;
                Graph::Fixed(graph)
            }
        };
        let update_method = sampler::resolve(settings.update_method, model)?;
        let settings = SamplerSettings { update_method, ..settings.clone() };
        Ok(Self { graph, start: Arc::default(), hierarchy: None, settings })
    }

    /// Starts each chain from its own draw of these indicators, each with its chance. Without
    /// this, a sampled graph starts empty.
    pub fn start_from(&mut self, chances: &[(usize, f64)]) -> Result<()> {
        let indicators = self.hyperprior().map_or(0, Hyperprior::indicators);
        if chances.iter().any(|&(indicator, _)| indicator >= indicators) {
            return Err(Error::argument("start", "must name indicators that are sampled"));
        }
        self.start = chances.into();
        Ok(())
    }

    /// Holds some distinct indicators on or off. The others keep their prior.
    pub fn hold(&mut self, held: &[(usize, bool)]) -> Result<()> {
        let count = match &self.graph {
            Graph::Fixed(graph) => graph.len(),
            Graph::Sampled(prior) => prior.indicators(),
        };
        let distinct: HashSet<usize> =
            held.iter().map(|own| own.0).filter(|&k| k < count).collect();
        require(distinct.len() == held.len(), "held", "must name distinct indicators", held.len())?;
        match &mut self.graph {
            Graph::Fixed(graph) => held.iter().for_each(|&(k, is_on)| graph[k] = is_on),
            Graph::Sampled(prior) => Arc::make_mut(prior).hold(held),
        }
        Ok(())
    }

    /// Normalises the prior of the model's precision matrix on each graph. Without this, a sampled
    /// graph has the joint prior.
    pub fn normalise(&mut self, hierarchy: Hierarchy) -> Result<()> {
        if !self.hyperprior().is_some_and(|prior| hierarchy.fits(prior.indicators())) {
            return Err(Error::argument("hierarchy", "must govern indicators that are sampled"));
        }
        self.hierarchy = Some(hierarchy);
        Ok(())
    }

    /// The hierarchical prior, if the run has it.
    pub(crate) fn hierarchy(&self) -> Option<&Hierarchy> {
        self.hierarchy.as_ref()
    }

    /// The schema of `model`, with the indicators that this run holds on or off.
    pub fn schema(&self, model: &dyn Model) -> Schema {
        let mut held: Vec<_> = match &self.graph {
            Graph::Fixed(graph) => graph.iter().copied().map(Some).collect(),
            Graph::Sampled(prior) => vec![None; prior.indicators()],
        };
        self.hyperprior()
            .into_iter()
            .flat_map(Hyperprior::held)
            .for_each(|(k, on)| held[k] = Some(on));
        Schema { held, ..model.schema() }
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
        self.hyperprior().is_some()
    }

    /// The prior log odds of each indicator, which its Bayes factor divides by; none for a fixed graph.
    pub(crate) fn marginal_log_odds(&self, progress: &Progress) -> Result<Vec<f64>> {
        self.hyperprior().map_or(Ok(Vec::new()), |prior| prior.marginal_log_odds(progress))
    }

    pub(super) fn learns(&self) -> bool {
        self.hyperprior().is_some_and(Hyperprior::learns)
    }

    /// The prior of the graph, if that is sampled.
    pub(crate) fn hyperprior(&self) -> Option<&Hyperprior> {
        match &self.graph {
            Graph::Fixed(_) => None,
            Graph::Sampled(prior) => Some(prior),
        }
    }

    /// The same, to [`correct`](Hyperprior::correct) it before sampling.
    pub(crate) fn hyperprior_mut(&mut self) -> Option<&mut Hyperprior> {
        match &mut self.graph {
            Graph::Fixed(_) => None,
            Graph::Sampled(prior) => Some(Arc::make_mut(prior)),
        }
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
        chain.extend(model, self, self.settings.iter, progress)?;
        Ok(chain)
    }
}
