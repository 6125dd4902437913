//! The one chain runner.

use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sampler::{self, Sampler};
use super::warmup::{Schedule, Window};
use crate::error::{Error, Result, require};
use crate::model::{EdgeMoves, Model, State, Visits};
use crate::posterior::{Draws, HyperDraws, Statistics};
use crate::prior::{GraphPrior, Hyperparameters, Hyperprior};
use crate::progress::Progress;
use crate::random::{self, Stream};
use crate::settings::SamplerSettings;
use crate::zratio::{Diagnostics, Gauge, Hierarchy, Outcome};

/// A graph prior and sampler settings that are known to suit a model.
#[derive(Clone, Debug)]
pub struct Run {
    graph: Graph,
    /// The indicators that a sampled graph may start with, and the chance of each.
    start: Arc<[(usize, f64)]>,
    hierarchy: Option<Hierarchy>,
    settings: SamplerSettings,
}

/// A [`GraphPrior`] that is ready for sampling.
#[derive(Clone, Debug)]
enum Graph {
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
    pub fn hierarchy(&self) -> Option<&Hierarchy> {
        self.hierarchy.as_ref()
    }

    /// The settings, with the method resolved.
    pub fn settings(&self) -> &SamplerSettings {
        &self.settings
    }

    /// Changes the number of draws that a chain keeps.
    pub fn set_iter(&mut self, iter: usize) -> Result<()> {
        let settings = SamplerSettings { iter, ..self.settings.clone() };
        settings.validate().map(|()| self.settings = settings)
    }

    /// Whether the graph is sampled.
    pub fn selects(&self) -> bool {
        self.hyperprior().is_some()
    }

    fn learns(&self) -> bool {
        self.hyperprior().is_some_and(Hyperprior::learns)
    }

    /// The prior of the graph, if that is sampled.
    pub fn hyperprior(&self) -> Option<&Hyperprior> {
        match &self.graph {
            Graph::Fixed(_) => None,
            Graph::Sampled(prior) => Some(prior),
        }
    }

    /// The same, to [`correct`](Hyperprior::correct) it before sampling.
    pub fn hyperprior_mut(&mut self) -> Option<&mut Hyperprior> {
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
    pub fn for_each_chain<T: Send>(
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

/// A chain's draws, and all that it needs to go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chain {
    rng: Stream,
    state: State,
    /// Where the model was last expanded.
    anchor: State,
    sampler: Sampler,
    /// When each edge is visited, and the log odds that it holds until then.
    visits: Visits,
    log_odds: Vec<f64>,
    hyperparameters: Hyperparameters,
    draws: Draws,
    hyper_draws: HyperDraws,
    zratio: Option<Diagnostics>,
}

impl Chain {
    /// The iterations of warm-up in which a graph that is not empty stays as it started.
    const HELD: usize = 12;

    /// The kept iterations.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// The hyperparameters of the edge prior in the kept iterations.
    pub fn hyper_draws(&self) -> &HyperDraws {
        &self.hyper_draws
    }

    /// The use of the Z-ratio engine and the reading of its gauge, under the hierarchical prior.
    pub fn zratio(&self) -> Option<&Diagnostics> {
        self.zratio.as_ref()
    }

    /// The state after the last iteration.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// This chain with other `draws`: a copy of its own, or some that were computed from them.
    pub(crate) fn with_draws(&self, draws: Draws) -> Self {
        Self {
            rng: self.rng.clone(),
            state: self.state.clone(),
            anchor: self.anchor.clone(),
            sampler: self.sampler.clone(),
            visits: self.visits.clone(),
            log_odds: self.log_odds.clone(),
            hyperparameters: self.hyperparameters.clone(),
            draws,
            hyper_draws: self.hyper_draws.clone(),
            zratio: self.zratio.clone(),
        }
    }

    /// This chain without what it learned of the graph's prior.
    pub(crate) fn without_hyperparameters(self) -> Self {
        Self { hyper_draws: HyperDraws::default(), zratio: None, ..self }
    }

    /// Keeps `iter` more draws. They are those that a longer first run would have given.
    pub fn extend(
        &mut self,
        model: &mut dyn Model,
        run: &Run,
        iter: usize,
        progress: &Progress,
    ) -> Result<()> {
        self.check_against(model, run)?;
        self.expand_at_anchor(model, progress)?;
        let mut moves = self.edge_moves(run, progress);
        moves.iter_mut().for_each(|moves| moves.resume(&self.visits, &self.log_odds));
        for _ in 0..iter {
            let statistics = self.iterate(model, moves.as_mut(), run, progress)?;
            let log_odds = moves.as_ref().map(EdgeMoves::log_odds);
            self.draws.record(model.layout(), model.state(), log_odds, statistics)?;
            self.hyper_draws.record(&self.hyperparameters);
        }
        self.state.clone_from(model.state());
        self.put_away(moves);
        let gauge = self.read_gauge(model, run, progress)?;
        if let Some(zratio) = &mut self.zratio {
            zratio.gauge = gauge;
        }
        Ok(())
    }

    /// Fails unless this chain, which may have been read from a file, has the shape of `model`.
    pub fn check_against(&self, model: &dyn Model, run: &Run) -> Result<()> {
        let shape = |state: &State| (state.graph.len(), state.parameters.len(), state.latent.len());
        let fits =
            [&self.state, &self.anchor].iter().all(|state| shape(state) == shape(model.state()))
                && self.sampler.fits(model.layout().slots())
                && self.draws.fits(model.layout(), run.selects())
                && run.hyperprior().is_none_or(|prior| prior.admits(&self.hyperparameters))
                && self.zratio.is_some() == run.hierarchy.is_some()
                && self.hyper_draws.fits(&self.hyperparameters, self.draws.len());
        if fits { Ok(()) } else { Err(Error::Damaged("a chain does not match its model".into())) }
    }

    fn start(model: &mut dyn Model, run: &Run, index: usize, progress: &Progress) -> Result<Self> {
        let mut rng = random::stream(run.settings.seed, index as u64);
        match &run.graph {
            Graph::Fixed(graph) => model.start(graph, &mut rng)?,
            Graph::Sampled(_) => {
                let mut graph = vec![false; model.layout().indicators()];
                run.start.iter().for_each(|&(k, chance)| graph[k] = rng.random::<f64>() < chance);
                model.start(&graph, &mut rng)?
            }
        }
        model.expand(progress)?;
        let hyperparameters =
            run.hyperprior().map(|prior| prior.start(&mut rng)).unwrap_or_default();
        Ok(Self {
            rng,
            state: model.state().clone(),
            anchor: model.state().clone(),
            sampler: Sampler::new(run.settings.update_method, model.layout().slots()),
            visits: Visits::default(),
            log_odds: Vec::new(),
            hyperparameters,
            draws: Draws::new(model.layout(), run.selects()),
            hyper_draws: HyperDraws::default(),
            zratio: run.hierarchy().map(|_| Diagnostics::default()),
        })
    }

    fn warm_up(&mut self, model: &mut dyn Model, run: &Run, progress: &Progress) -> Result<()> {
        let mut moves = self.edge_moves(run, progress);
        let schedule = match self.sampler {
            Sampler::Gibbs => Schedule { windows: Vec::new(), closing: run.settings.warmup },
            _ => Schedule::new(run.settings.warmup),
        };
        // Hyperparameters start at their means, so these are about the odds that Bayes factors divide by.
        let prior_log_odds =
            moves.as_ref().map_or(Vec::new(), |moves| moves.prior_log_odds().to_vec());
        let nothing_yet = Window::new(model.layout());
        self.retune(model, &nothing_yet, run, progress);
        // The weights of a start are zero, and a move would delete its edges before they had grown.
        let held = if run.start.is_empty() { 0 } else { Self::HELD.min(run.settings.warmup / 4) };
        let mut is_free = (0..).map(|iteration| iteration >= held);
        for length in schedule.windows {
            let mut window = Window::new(model.layout());
            for _ in 0..length {
                let mut moves = moves.as_mut().filter(|_| is_free.next() == Some(true));
                self.iterate(model, moves.as_deref_mut(), run, progress)?;
                window.observe(model, moves.as_deref());
            }
            if let Some(moves) = &mut moves {
                moves.visits = window.visits(&prior_log_odds, run.learns());
            }
            self.state.clone_from(model.state());
            self.anchor = window.centre(&self.state);
            self.expand_at_anchor(model, progress)?;
            self.retune(model, &window, run, progress);
        }
        for _ in 0..schedule.closing {
            let moves = moves.as_mut().filter(|_| is_free.next() == Some(true));
            self.iterate(model, moves, run, progress)?;
        }
        self.sampler.freeze();
        self.put_away(moves);
        self.state.clone_from(model.state());
        Ok(())
    }

    fn iterate(
        &mut self,
        model: &mut dyn Model,
        mut moves: Option<&mut EdgeMoves>,
        run: &Run,
        progress: &Progress,
    ) -> Result<Statistics> {
        model.impute(&mut self.rng)?;
        let statistics =
            self.sampler.step(model, moves.as_deref_mut(), run, &mut self.rng, progress)?;
        if let Some((prior, moves)) = run.hyperprior().filter(|prior| prior.learns()).zip(moves) {
            prior.update(&mut self.hyperparameters, &model.state().graph, &mut self.rng);
            prior.write_log_odds(&self.hyperparameters, moves.prior_log_odds_mut());
        }
        progress.step()?;
        Ok(statistics)
    }

    fn edge_moves<'a>(&self, run: &Run, progress: &'a Progress) -> Option<EdgeMoves<'a>> {
        let moves = EdgeMoves::new(run.hyperprior()?.log_odds(&self.hyperparameters), progress);
        Some(moves.with_engine(run.hierarchy().map(|hierarchy| hierarchy.engine().clone())))
    }

    /// Keeps what the moves hold that must outlast them.
    fn put_away(&mut self, moves: Option<EdgeMoves>) {
        let Some(mut moves) = moves else { return };
        (self.visits, self.log_odds) = (moves.visits.clone(), moves.log_odds().to_vec());
        if let Some((zratio, engine)) = self.zratio.as_mut().zip(moves.engine_mut()) {
            zratio.counters = zratio.counters + engine.counters();
        }
    }

    /// The gauge's iterations use a copy of the sampler and a stream that no chain has, so the
    /// chain goes on as if they had not happened.
    fn read_gauge(
        &self,
        model: &mut dyn Model,
        run: &Run,
        progress: &Progress,
    ) -> Result<Option<Gauge>> {
        let (Some(hierarchy), Some(prior), Some(mut moves)) =
            (run.hierarchy(), run.hyperprior(), self.edge_moves(run, progress))
        else {
            return Ok(None);
        };
        let (mut sampler, inclusion) = (self.sampler.clone(), self.draws.inclusion_probabilities());
        let mut rng = random::stream(run.settings.seed, !self.rng.get_stream());
        let outcome =
            Outcome { graph: &self.state.graph, inclusion: &inclusion, edge_prior: prior.prior() };
        let gauge = hierarchy.gauge(outcome, &mut moves, &mut rng, progress, |moves, rng| {
            sampler.step(model, Some(moves), run, rng, progress).map(drop)
        })?;
        model.restore(&self.state).map(|()| gauge)
    }

    fn expand_at_anchor(&self, model: &mut dyn Model, progress: &Progress) -> Result<()> {
        model.restore(&self.anchor)?;
        model.expand(progress)?;
        model.restore(&self.state)
    }

    fn retune(&mut self, model: &mut dyn Model, window: &Window, run: &Run, progress: &Progress) {
        if let Sampler::Nuts(nuts) = &mut self.sampler {
            nuts.retune(model, window, run, &mut self.rng, progress);
        }
    }
}
