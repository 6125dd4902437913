//! The chain's part in a model's moves: it orders them, decides them and records their evidence.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::visits::Visit;
use super::{Candidate, Model, Visits};
use crate::error::Result;
use crate::graph::Adjacency;
use crate::math::LOG_ROOT_TAU;
use crate::pairs::pair_index;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The normalisers Z(Γ) of a prior that is normalised on each graph Γ.
pub trait Normaliser: std::fmt::Debug {
    /// log J = log Z(`graph` without the edge (i, j)) − log Z(`graph` with it).
    fn log_ratio(&mut self, graph: &Adjacency, i: usize, j: usize) -> f64;

    /// The least and the greatest that log J can be, if that is known.
    fn bounds(&self) -> Option<[f64; 2]> {
        None
    }
}

/// Decides the add and delete moves of one chain, and notes the evidence that each gives.
///
/// A move compares two states that differ in one indicator: the current one, and the one that
/// its proposal reaches. The odds between the two are the edge's inclusion odds given everything
/// else, so their probability, averaged over iterations, is a Rao-Blackwellised estimate of the
/// inclusion probability.
#[derive(Debug)]
pub struct EdgeMoves<'a> {
    prior_log_odds: Vec<f64>,
    log_odds: Vec<f64>,
    pub(crate) visits: Visits,
    /// Whether the moves only note their evidence, and flip nothing.
    is_auditing: bool,
    order: Vec<Visit>,
    chances: Vec<u8>,
    /// Whether `order` has been filled from the schedule, for the next sweep.
    is_planned: bool,
    /// The move that is being made.
    visit: Visit,
    decisions: usize,
    flipped: usize,
    /// One for each precision matrix under the hierarchical prior.
    normalisers: Vec<&'a mut dyn Normaliser>,
    progress: &'a Progress,
}

impl<'a> EdgeMoves<'a> {
    /// Moves under the given prior log odds, one for each indicator. Infinite log odds fix an
    /// indicator.
    pub fn new(prior_log_odds: Vec<f64>, progress: &'a Progress) -> Self {
        let log_odds = prior_log_odds.clone();
        Self {
            prior_log_odds,
            log_odds,
            visits: Visits::default(),
            is_auditing: false,
            order: Vec::new(),
            chances: Vec::new(),
            is_planned: false,
            visit: Visit::plain(0),
            decisions: 0,
            flipped: 0,
            normalisers: Vec::new(),
            progress,
        }
    }

    /// Gives the model's precision matrices, in turn, the `normalisers` of the hierarchical graph
    /// prior. A matrix without one has the joint prior.
    pub fn normalised_by<N: Normaliser + 'a>(
        self,
        normalisers: impl IntoIterator<Item = &'a mut N>,
    ) -> Self {
        let normalisers = normalisers.into_iter().map(|each| each as &mut dyn Normaliser);
        Self { normalisers: normalisers.collect(), ..self }
    }

    /// log J, which a model adds to the log ratio of a move on the entry (i, j) of its precision
    /// matrix, whose `graph` this is. It is zero under the joint prior.
    #[inline]
    pub fn log_zratio(&mut self, graph: &Adjacency, i: usize, j: usize) -> f64 {
        self.log_zratio_of(0, graph, i, j)
    }

    /// [log J](Self::log_zratio) in a model with several precision matrices, for the one with this number.
    #[inline]
    pub fn log_zratio_of(&mut self, matrix: usize, graph: &Adjacency, i: usize, j: usize) -> f64 {
        self.normalisers.get_mut(matrix).map_or(0.0, |normaliser| normaliser.log_ratio(graph, i, j))
    }

    /// Calls `visit` for every indicator, in a fresh random order.
    pub fn sweep(
        &mut self,
        rng: &mut Stream,
        visit: impl FnMut(usize, &mut Self, &mut Stream),
    ) -> Result<()> {
        self.plan_all();
        self.order.shuffle(rng);
        self.visit_in_order(rng, visit)
    }

    /// A sweep for moves that are costly because they read the data. An edge that warm-up found
    /// decided is visited in some sweeps only. The order is that of the indicators, in which
    /// successive pairs share a variable, whose rows stay in the CPU's cache.
    #[inline]
    pub fn sweep_sparingly(
        &mut self,
        rng: &mut Stream,
        visit: impl FnMut(usize, &mut Self, &mut Stream),
    ) -> Result<()> {
        if !self.is_planned {
            self.plan_all();
        }
        self.visit_in_order(rng, visit)
    }

    /// Notes the evidence of every edge of `model`, which stays as it is.
    pub(crate) fn audit(&mut self, model: &mut dyn Model, rng: &mut Stream) -> Result<()> {
        self.is_auditing = true;
        let outcome = model.move_edges(self, rng);
        self.is_auditing = false;
        outcome
    }

    /// Reads the schedule for a [sparing sweep](Self::sweep_sparingly) that starts from `graph`.
    pub(crate) fn plan(&mut self, graph: &[bool], rng: &mut Stream) {
        self.begin_turns();
        let candidate =
            |(indicator, &is_present)| Candidate { indicator, is_present, may_wait: true };
        self.plan_among(graph.iter().enumerate().map(candidate), rng);
    }

    /// Starts a sweep that the model makes in parts, each [among](Self::plan_among) some
    /// indicators.
    pub(crate) fn begin_turns(&mut self) {
        self.visits.advance();
    }

    /// Reads the schedule for some `candidates`. The next sparing sweep names each by its index
    /// among them.
    #[inline]
    pub(crate) fn plan_among(
        &mut self,
        candidates: impl ExactSizeIterator<Item = Candidate>,
        rng: &mut Stream,
    ) {
        self.chances.resize(candidates.len(), 0);
        rng.fill_bytes(&mut self.chances);
        self.visits.select(candidates, &self.chances, &mut self.order);
        self.is_planned = true;
    }

    fn plan_all(&mut self) {
        self.order.clear();
        self.order.extend((0..self.log_odds.len()).map(Visit::plain));
    }

    #[inline]
    fn visit_in_order(
        &mut self,
        rng: &mut Stream,
        mut visit: impl FnMut(usize, &mut Self, &mut Stream),
    ) -> Result<()> {
        for turn in 0..self.order.len() {
            self.progress.check()?;
            self.visit = self.order[turn];
            visit(self.visit.place as usize, self, rng);
        }
        (self.visit, self.is_planned) = (Visit::plain(0), false);
        Ok(())
    }

    /// Notes the evidence of a move and returns whether to flip the indicator.
    ///
    /// `log_ratio` is the log Metropolis-Hastings ratio for *adding*, without the edge prior,
    /// whichever way the move goes. NaN stands for a proposal that has no density.
    #[inline]
    pub fn decide(
        &mut self,
        indicator: usize,
        present: bool,
        log_ratio: f64,
        rng: &mut Stream,
    ) -> bool {
        if self.visit.is_due {
            let stay = if present { f64::INFINITY } else { f64::NEG_INFINITY };
            self.note(indicator, if log_ratio.is_nan() { stay } else { log_ratio });
        }
        if self.is_auditing {
            return false;
        }
        let flip = self.flips(indicator, present, log_ratio, rng);
        self.decisions += 1;
        self.flipped += usize::from(flip);
        flip
    }

    /// Like [`decide`](Self::decide), but notes no evidence. It suits a step within a larger
    /// proposal.
    #[inline]
    pub fn flips(&self, indicator: usize, present: bool, log_ratio: f64, rng: &mut Stream) -> bool {
        // Always drawing costs less than a branch that would sometimes avoid the draw.
        self.is_accepted(indicator, present, log_ratio, rng.sample(Exp1))
    }

    /// Whether the edge (i, j) [flips](Self::flips), given its log ratio without log J. That is costly on a
    /// dense `graph`, so it is looked up only if its bounds leave the answer open. The graph is that of the first
    /// precision matrix, whose pairs must be the first indicators.
    #[inline]
    pub(crate) fn flips_edge(
        &mut self,
        graph: &Adjacency,
        (i, j): (usize, usize),
        log_ratio: f64,
        rng: &mut Stream,
    ) -> bool {
        let (indicator, present) = (pair_index(graph.nodes(), i, j), graph.contains(i, j));
        let slack = rng.sample(Exp1);
        let answer = |moves: &Self, log_zratio: f64| {
            moves.is_accepted(indicator, present, log_ratio + log_zratio, slack)
        };
        let bounds = self.normalisers.first().and_then(|normaliser| normaliser.bounds());
        match bounds.map(|bounds| bounds.map(|bound| answer(self, bound))) {
            Some([at_lower, at_upper]) if at_lower == at_upper => at_lower,
            _ => {
                let log_zratio = self.log_zratio(graph, i, j);
                answer(self, log_zratio)
            }
        }
    }

    /// The Metropolis-Hastings test, whose `slack` is a standard exponential draw.
    #[inline]
    fn is_accepted(&self, indicator: usize, present: bool, log_ratio: f64, slack: f64) -> bool {
        let toward_flip = if present { -1.0 } else { 1.0 };
        // Metropolis would accept every flip at even odds, and such edges would alternate in step.
        // The cap √odds · e^−0.1 keeps detailed balance, and binds only where |log odds| < 0.2.
        let log_odds =
            toward_flip * (log_ratio + self.prior_log_odds[indicator] + self.visit.boost());
        -log_odds.min(0.5 * log_odds - 0.1) < slack
    }

    /// Notes the evidence of a move without making it. The last note of an iteration is the one kept.
    #[inline]
    pub fn note(&mut self, indicator: usize, log_ratio: f64) {
        let prior = self.prior_log_odds[indicator];
        self.log_odds[indicator] = if prior.is_infinite() { prior } else { log_ratio + prior };
    }

    /// The prior log odds of each indicator.
    pub fn prior_log_odds(&self) -> &[f64] {
        &self.prior_log_odds
    }

    /// The prior log odds, for the chain to overwrite when the hyperparameters have moved.
    pub(crate) fn prior_log_odds_mut(&mut self) -> &mut [f64] {
        &mut self.prior_log_odds
    }

    /// The log odds that each indicator's last move noted.
    pub fn log_odds(&self) -> &[f64] {
        &self.log_odds
    }

    /// Continues from the schedule and the last log odds of earlier moves.
    pub(crate) fn resume(&mut self, visits: &Visits, log_odds: &[f64]) {
        self.visits.clone_from(visits);
        self.log_odds.iter_mut().zip(log_odds).for_each(|(noted, last)| *noted = *last);
    }

    /// The share of moves accepted since the last call.
    pub(crate) fn take_acceptance_rate(&mut self) -> f64 {
        std::mem::take(&mut self.flipped) as f64 / std::mem::take(&mut self.decisions).max(1) as f64
    }
}

/// The normal distribution that one Newton step from zero fits to a weight's conditional.
#[derive(Clone, Copy, Debug)]
pub struct NewtonProposal {
    /// The derivative of the log density at zero.
    pub slope: f64,
    /// Its negative second derivative, or an approximation that does not depend on the weight.
    pub precision: f64,
}

impl NewtonProposal {
    /// A draw from N(slope/precision, 1/precision).
    #[inline]
    pub fn draw(self, rng: &mut Stream) -> f64 {
        (self.slope + random::normal(rng) * self.precision.sqrt()) / self.precision
    }

    /// The log density of that distribution.
    #[inline]
    pub fn log_density(self, x: f64) -> f64 {
        let distance = x - self.slope / self.precision;
        0.5 * (self.precision.ln() - self.precision * distance * distance) - LOG_ROOT_TAU
    }
}

/// Supplies and decides the steps of a random-walk Metropolis sweep.
pub trait Walk {
    /// A symmetric random step for a slot. The model multiplies it by a rough conditional
    /// standard deviation, and the chain tunes the rest. Fails if the run was cancelled.
    fn step(&mut self, slot: usize) -> Result<f64>;

    /// Whether to take the step just made for `slot`, given its log ratio. NaN is rejected.
    fn accept(&mut self, slot: usize, log_ratio: f64) -> bool;
}
