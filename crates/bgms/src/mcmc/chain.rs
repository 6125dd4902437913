//! The one chain runner.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::newton;
use super::sampler::Sampler;
use super::surrogate::Surrogate;
use super::warmup::{Schedule, Sightings, Window};
use super::{Draws, HyperDraws, Run, Statistics};
use crate::error::{Error, Result, require};
use crate::model::{EdgeMoves, Model, State, Visits};
use crate::prior::Hyperparameters;
use crate::progress::Progress;
use crate::random::{self, Stream};
use crate::zratio::{Diagnostics, Engine, FinalState, Gauge};

/// A chain's draws, and all that it needs to go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chain {
    pub(crate) rng: Stream,
    pub(crate) state: State,
    /// The centre of the Taylor approximation that guides the model's proposals.
    pub(crate) anchor: State,
    pub(crate) sampler: Sampler,
    /// What replaces most of the sampler's transitions, if warm-up found that it pays.
    pub(crate) surrogate: Option<Surrogate>,
    /// When each edge is visited, and the log odds that it holds until then.
    pub(crate) visits: Visits,
    pub(crate) log_odds: Vec<f64>,
    pub(crate) draws: Draws,
    /// For each of the run's priors, its current hyperparameters and the kept ones.
    pub(crate) hyperparameters: Vec<Hyperparameters>,
    pub(crate) hyper_draws: Vec<HyperDraws>,
    /// One for each of the run's hierarchies.
    pub(crate) zratio: Vec<Diagnostics>,
}

impl Chain {
    /// The iterations of warm-up in which a graph that is not empty stays as it started.
    const FROZEN_ITERATIONS: usize = 12;

    /// So many draws show how much room the others will take.
    const DRAWS_BEFORE_RESERVING: usize = 8;

    /// The kept iterations.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// The hyperparameters of each edge prior in the kept iterations.
    pub fn hyper_draws(&self) -> &[HyperDraws] {
        &self.hyper_draws
    }

    /// The use of the Z-ratio engine and the reading of its gauge, for the first precision matrix that
    /// has the hierarchical prior.
    pub fn zratio(&self) -> Option<&Diagnostics> {
        self.zratio.first()
    }

    /// The state after the last iteration.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// This chain with other `draws`: a copy of those that it has, or some that were computed from them.
    pub(crate) fn with_draws(&self, draws: Draws) -> Self {
        Self {
            rng: self.rng.clone(),
            state: self.state.clone(),
            anchor: self.anchor.clone(),
            sampler: self.sampler.clone(),
            surrogate: self.surrogate.clone(),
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
        Self { hyper_draws: Vec::new(), zratio: Vec::new(), ..self }
    }

    /// This chain without the values that it imputed.
    pub(crate) fn without_latent(mut self) -> Self {
        (self.state.latent, self.anchor.latent) = Default::default();
        self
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
        if self.surrogate.as_ref().is_some_and(|tuning| !tuning.fits(model))
            || self
                .draws
                .is_guessed()
                .is_some_and(|is_guessed| is_guessed != self.surrogate.is_some())
        {
            return Err(Error::Damaged("a chain's sampler does not match its model".into()));
        }
        self.keep(model, run, iter, progress)
    }

    /// Keeps `iter` more draws of a `model` that is expanded at the anchor, and stands at the state.
    pub(super) fn keep(
        &mut self,
        model: &mut dyn Model,
        run: &Run,
        iter: usize,
        progress: &Progress,
    ) -> Result<()> {
        let mut engines = run.engines();
        let mut moves = self.edge_moves(run, &mut engines, progress);
        moves.iter_mut().for_each(|moves| moves.resume(&self.visits, &self.log_odds));
        let mut generated = vec![0.0; model.layout().recorded() - model.layout().slots()];
        for left in (0..iter).rev() {
            let statistics = self.iterate(model, moves.as_mut(), run, progress)?;
            model.generate(&mut generated, &mut self.rng)?;
            moves.iter_mut().try_for_each(|moves| self.guess_and_audit(model, moves))?;
            let log_odds = moves.as_ref().map(EdgeMoves::log_odds);
            self.draws.record(model.layout(), (model.state(), &generated), log_odds, statistics)?;
            for (draws, current) in self.hyper_draws.iter_mut().zip(&self.hyperparameters) {
                draws.record(current);
            }
            // Reserving once avoids the fragmented memory that repeated reallocation leaves.
            if self.draws.len() == Self::DRAWS_BEFORE_RESERVING {
                self.draws.make_room(left)?;
            }
        }
        self.state.clone_from(model.state());
        self.store_moves(moves);
        self.add_counters(engines);
        for matrix in 0..self.zratio.len() {
            self.zratio[matrix].gauge = self.read_gauge(matrix, model, run, progress)?;
        }
        Ok(())
    }

    /// Leaves the guesses of any surrogate as the evidence of the next draw, and keeps their audit if one is due.
    fn guess_and_audit(&mut self, model: &mut dyn Model, moves: &mut EdgeMoves) -> Result<()> {
        let Some(surrogate) = &mut self.surrogate else { return Ok(()) };
        if !self.draws.is_audit_due() {
            return surrogate.guess_evidence(model, moves, &mut self.rng);
        }
        // Both propose absent weights from the same random numbers, whose noise then cancels.
        moves.audit(model, &mut self.rng.clone())?;
        let exact = moves.log_odds().to_vec();
        surrogate.guess_evidence(model, moves, &mut self.rng)?;
        self.draws.record_audit(moves.log_odds(), &exact);
        Ok(())
    }

    /// Fails unless this chain, which may have been read from a file, has the shape of `model`.
    pub fn check_against(&self, model: &dyn Model, run: &Run) -> Result<()> {
        let fits = [self.state.shape(), self.anchor.shape()] == [model.state().shape(); 2]
            && self.sampler.fits(model.layout().slots())
            && self.draws.fits(model.layout(), run.selects())
            && self.zratio.len() == run.hierarchies.len()
            && [self.hyperparameters.len(), self.hyper_draws.len()] == [run.priors.len(); 2]
            && self.hyperparameters.iter().enumerate().all(|(k, current)| {
                run.priors[k].admits(current) && self.hyper_draws[k].fits(current, self.draws.len())
            });
        if fits { Ok(()) } else { Err(Error::Damaged("a chain does not match its model".into())) }
    }

    pub(super) fn start(
        model: &mut dyn Model,
        run: &Run,
        index: usize,
        progress: &Progress,
    ) -> Result<Self> {
        let mut rng = random::stream(run.settings.seed, index as u64);
        let mut graph = vec![false; model.layout().indicators()];
        run.start.iter().for_each(|&(k, chance)| graph[k] = rng.random::<f64>() < chance);
        graph.iter_mut().zip(&*run.held).for_each(|(is_on, held)| *is_on = held.unwrap_or(*is_on));
        model.start(&graph, &mut rng)?;
        let (layout, (indicators, slots, _)) = (model.layout(), model.state().shape());
        let suits = (indicators, slots) == (layout.indicators(), layout.slots());
        let found = format_args!("{indicators} indicators and {slots} parameters");
        require(suits, "model", "must have a state of the size that its layout gives", found)?;
        model.expand(progress)?;
        newton::initialise(model, progress)?;
        let hyperparameters = run.priors.iter().map(|prior| prior.start(&mut rng)).collect();
        Ok(Self {
            rng,
            state: model.state().clone(),
            anchor: model.state().clone(),
            sampler: Sampler::new(run.settings.update_method, model.layout().slots()),
            surrogate: None,
            visits: Visits::default(),
            log_odds: Vec::new(),
            hyperparameters,
            draws: Draws::new(model.layout(), run.selects()),
            hyper_draws: vec![HyperDraws::default(); run.priors.len()],
            zratio: vec![Diagnostics::default(); run.hierarchies.len()],
        })
    }

    pub(super) fn warm_up(
        &mut self,
        model: &mut dyn Model,
        run: &Run,
        progress: &Progress,
    ) -> Result<()> {
        let mut engines = run.engines();
        let mut moves = self.edge_moves(run, &mut engines, progress);
        let (schedule, is_tuned) =
            (Schedule::new(run.settings.warmup), !matches!(self.sampler, Sampler::Gibbs));
        // Hyperparameters start at their means, so these are about the odds that Bayes factors divide by.
        let prior_log_odds =
            moves.as_ref().map_or(Vec::new(), |moves| moves.prior_log_odds().to_vec());
        let nothing_yet = Window::new(model.layout());
        self.retune(model, &nothing_yet, run, progress);
        // Without Newton initialisation weights start at zero, and a move would delete them before
        // they grew.
        let held = if run.start.is_empty() {
            0
        } else {
            Self::FROZEN_ITERATIONS.min(run.settings.warmup / 4)
        };
        let mut is_free = (0..).map(|iteration| iteration >= held).peekable();
        let mut has_guessed = false;
        for (number, &length) in schedule.windows.iter().enumerate() {
            let (mut window, mut sightings) =
                (is_tuned.then(|| nothing_yet.clone()), Sightings::default());
            for _ in 0..length {
                let mut moves = moves.as_mut().filter(|_| is_free.next() == Some(true));
                self.iterate(model, moves.as_deref_mut(), run, progress)?;
                window.iter_mut().for_each(|window| window.observe(model));
                if let Some((surrogate, moves)) = self.surrogate.as_mut().zip(moves.as_deref_mut())
                {
                    surrogate.guess_evidence(model, moves, &mut self.rng)?;
                }
                moves.iter().for_each(|moves| sightings.observe(moves.log_odds()));
            }
            if let Some(moves) = &mut moves {
                let next = schedule.windows.get(number + 1).copied();
                // Gibbs moves are cheap, so only clearly decided edges of a large network skip sweeps.
                let most = if is_tuned { usize::MAX } else { model.nodes() / 4 };
                moves.visits =
                    sightings.visits(&prior_log_odds, run.learns() && is_tuned, next, most);
            }
            // A surrogate that works is good enough until the last window, and costly to renew.
            let is_last = number + 1 == schedule.windows.len();
            if let Some(window) = window.filter(|_| is_last || self.surrogate.is_none()) {
                self.state.clone_from(model.state());
                self.anchor = window.centre(&self.state);
                self.expand_at_anchor(model, progress)?;
                self.retune(model, &window, run, progress);
                if is_free.peek() == Some(&true) {
                    self.try_surrogate(model, (run, moves.as_ref()), is_last, progress)?;
                    has_guessed |= self.surrogate.is_some();
                }
            }
        }
        for _ in 0..schedule.closing {
            let moves = moves.as_mut().filter(|_| is_free.next() == Some(true));
            self.iterate(model, moves, run, progress)?;
        }
        self.sampler.freeze();
        let freeze = |tuning: Surrogate| tuning.frozen(run.settings.target_accept, model.layout());
        self.surrogate = self.surrogate.take().and_then(freeze);
        // An edge that waits for its move keeps its last evidence, which must not be a guess.
        if let Some(moves) = moves.as_mut().filter(|_| has_guessed && self.surrogate.is_none()) {
            moves.audit(model, &mut self.rng)?;
        }
        self.store_moves(moves);
        self.add_counters(engines);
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
        let rng = &mut self.rng;
        if self.surrogate.is_none() || Surrogate::is_time_to_impute(model, rng) {
            model.impute(rng)?;
        }
        let statistics = match self.surrogate.as_mut().filter(|it| it.has_turn(rng)) {
            Some(surrogate) => surrogate.step(model, run.graph_odds(moves.as_deref()), rng)?,
            None => self.sampler.step(model, moves.as_deref_mut(), run, rng, progress)?,
        };
        self.surrogate.take_if(|surrogate| surrogate.fails(run.settings.target_accept));
        if let Some(moves) = moves {
            for (prior, current) in run.priors.iter().zip(&mut self.hyperparameters) {
                if prior.learns() {
                    prior.update(current, &model.state().graph[prior.range()], &mut self.rng);
                    prior.write_log_odds(current, &mut moves.prior_log_odds_mut()[prior.range()]);
                }
            }
        }
        progress.step()?;
        Ok(statistics)
    }

    fn edge_moves<'a>(
        &self,
        run: &Run,
        engines: impl IntoIterator<Item = &'a mut Engine>,
        progress: &'a Progress,
    ) -> Option<EdgeMoves<'a>> {
        let by_prior = run.priors.iter().zip(&self.hyperparameters);
        let prior_log_odds =
            by_prior.flat_map(|(prior, current)| prior.log_odds(current)).collect();
        run.selects().then(|| EdgeMoves::new(prior_log_odds, progress).normalised_by(engines))
    }

    /// Keeps what the moves hold that must outlast them.
    fn store_moves(&mut self, moves: Option<EdgeMoves>) {
        if let Some(moves) = moves {
            (self.visits, self.log_odds) = (moves.visits.clone(), moves.log_odds().to_vec());
        }
    }

    fn add_counters(&mut self, engines: Vec<Engine>) {
        for (zratio, engine) in self.zratio.iter_mut().zip(engines) {
            zratio.counters = zratio.counters + engine.counters();
        }
    }

    /// The gauge's iterations use a copy of the sampler and a stream that no chain has, so the
    /// chain goes on as if they had not happened.
    fn read_gauge(
        &self,
        matrix: usize,
        model: &mut dyn Model,
        run: &Run,
        progress: &Progress,
    ) -> Result<Option<Gauge>> {
        let hierarchy = &run.hierarchies[matrix];
        let Some(prior) = run.priors.iter().find(|prior| hierarchy.lies_in(&prior.range())) else {
            return Ok(None);
        };
        let (mut sampler, inclusion) = (self.sampler.clone(), self.draws.inclusion_probabilities());
        let mut rng = random::stream(run.settings.seed, !self.rng.get_stream());
        let last = FinalState { graph: &self.state.graph, inclusion: &inclusion, prior };
        let gauge = hierarchy.gauge(last, &mut rng, progress, |audited, rng| {
            let mut others = run.engines();
            let mut engines: Vec<&mut Engine> = others.iter_mut().collect();
            engines[matrix] = audited;
            let mut moves = self.edge_moves(run, engines, progress);
            sampler.step(model, moves.as_mut(), run, rng, progress)?;
            Ok(moves.map_or(Vec::new(), |moves| moves.log_odds().to_vec()))
        })?;
        model.restore(&self.state).map(|()| gauge)
    }

    fn expand_at_anchor(&self, model: &mut dyn Model, progress: &Progress) -> Result<()> {
        model.restore(&self.anchor)?;
        model.expand(progress)?;
        model.restore(&self.state)
    }

    fn try_surrogate(
        &mut self,
        model: &mut dyn Model,
        (run, moves): (&Run, Option<&EdgeMoves>),
        is_final: bool,
        progress: &Progress,
    ) -> Result<()> {
        if matches!(self.sampler, Sampler::Nuts(_)) && run.settings.learn_mass_matrix {
            let start = (&self.anchor.parameters[..], run.graph_odds(moves));
            self.surrogate = Surrogate::tuned(model, start, is_final, &mut self.rng, progress)?;
        }
        Ok(())
    }

    fn retune(&mut self, model: &mut dyn Model, window: &Window, run: &Run, progress: &Progress) {
        if let Sampler::Nuts(nuts) = &mut self.sampler {
            nuts.retune(model, window, run, &mut self.rng, progress);
        }
    }
}
