//! The one rule for the length of a run, wherever its chains run and whether or not it pauses.

use std::time::{Duration, Instant};

use super::{AnyPlan, Fit, Plan, Settling};
use crate::error::{Error, Result};
use crate::progress::Progress;

/// A run that pauses does so first after so many draws.
const FIRST_PAUSE: usize = 100;

/// The draws between its pauses double until they take this long.
const BETWEEN_PAUSES: Duration = Duration::from_secs(60);

/// Takes a run, round by round, to its length.
///
/// | `iter` | `settling` | The run |
/// |---|---|---|
/// | given | none | has that many draws |
/// | none | none | has [`Plan::default_iter`], and doubles until no [draws are missing](super::Inference::missing_draws) |
/// | either | given | has `iter` or the default, and goes on until it [is settled](super::Inference::is_settled) or time is up |
///
/// A run also ends if memory runs out, unless it is still short of its `iter`.
#[derive(Clone, Debug)]
pub struct Rounds {
    iter: Option<usize>,
    settling: Option<Settling>,
    start: Instant,
    /// The most draws until the next pause, if the run pauses.
    between_pauses: Option<usize>,
    /// The length at which it is next decided whether to go on, so that pauses do not change that.
    goal: usize,
    /// The draws of the last round that was run in order to settle, and when it began.
    settling_round: Option<(usize, Instant)>,
}

impl Rounds {
    /// The time limit of `settling` counts from now.
    pub fn new(iter: Option<usize>, settling: Option<Settling>) -> Self {
        let start = Instant::now();
        Self { iter, settling, start, between_pauses: None, goal: 0, settling_round: None }
    }

    /// These rounds in parts of a minute or two, between which the caller can save a checkpoint.
    pub fn pausing(self) -> Self {
        Self { between_pauses: Some(FIRST_PAUSE), ..self }
    }

    /// The whole run, on the current rayon pool.
    pub fn run<P: AnyPlan + Clone>(self, plan: &P, progress: &Progress) -> Result<Fit<P>> {
        let first = Fit::sample(self.first(plan)?, progress)?;
        self.finish(first, progress)
    }

    /// The plan of the first round, whose chains can be sampled anywhere.
    pub fn first<P: AnyPlan + Clone>(&self, plan: &P) -> Result<P> {
        let iter = self.least(plan).min(self.between_pauses.unwrap_or(usize::MAX));
        if iter == plan.run().settings().iter { Ok(plan.clone()) } else { plan.resized(iter) }
    }

    /// A copy of `fit` after its next round, or `None` if the run is over.
    pub fn after<P: AnyPlan>(
        &mut self,
        fit: &Fit<P>,
        progress: &Progress,
    ) -> Result<Option<Fit<P>>> {
        let (more @ 1.., begun) = (self.next_draws(fit), Instant::now()) else { return Ok(None) };
        let longer = self.unless_out_of_memory(fit, fit.extended(more, progress))?;
        if begun.elapsed() < BETWEEN_PAUSES {
            self.between_pauses = self.between_pauses.map(|draws| draws.saturating_mul(2));
        }
        Ok(longer)
    }

    /// Runs all the rounds that `fit` still lacks, without copying its draws.
    pub fn finish<P: AnyPlan>(mut self, mut fit: Fit<P>, progress: &Progress) -> Result<Fit<P>> {
        while let more @ 1.. = self.next_draws(&fit) {
            let room = fit.make_room(more);
            let Some(plan) = self.unless_out_of_memory(&fit, room)? else { break };
            fit = fit.grow(plan, progress)?;
        }
        Ok(fit)
    }

    fn least(&self, plan: &impl AnyPlan) -> usize {
        self.iter.unwrap_or_else(|| plan.first_iter())
    }

    /// The draws that each chain takes next; 0 once the run is over.
    fn next_draws(&mut self, fit: &Fit<impl AnyPlan>) -> usize {
        let length = fit.posterior().length();
        self.goal = self.goal.max(self.least(&fit.plan));
        if length >= self.goal {
            self.goal = length.saturating_add(match (self.iter, self.settling) {
                (_, Some(settling)) => self.draws_to_settle(fit, &settling),
                (None, None) => fit.missing_draws(),
                (Some(_), None) => 0,
            });
        }
        (self.goal - length).min(self.between_pauses.unwrap_or(usize::MAX))
    }

    /// Each round is twice as long as the last, and the first is an eighth of the fit, which shows
    /// how long a draw takes. So the length depends on the clock only if the limit is reached.
    fn draws_to_settle(&mut self, fit: &Fit<impl AnyPlan>, settling: &Settling) -> usize {
        let left = settling.time_limit.saturating_sub(self.start.elapsed());
        let draws = match self.settling_round {
            _ if left.is_zero() || fit.is_settled(settling) => 0,
            None => fit.posterior().length().div_ceil(8),
            Some((last, begun)) => match last as f64 * left.div_duration_f64(begun.elapsed()) {
                // A much shorter round would be mostly summary, and would settle little.
                affordable if affordable < 0.5 * last as f64 => 0,
                affordable => (2 * last).min(affordable.ceil() as usize),
            },
        };
        self.settling_round = Some((draws, Instant::now()));
        draws
    }

    fn unless_out_of_memory<T>(
        &self,
        fit: &Fit<impl AnyPlan>,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        let is_enough = self.iter.is_none_or(|iter| fit.posterior().length() >= iter);
        match outcome {
            Err(Error::TooLarge { .. } | Error::OutOfMemory { .. }) if is_enough => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

impl Plan {
    /// Samples until no [draws are missing](super::Inference::missing_draws).
    pub fn converged(&self, progress: &Progress) -> Result<Fit> {
        Rounds::new(None, None).run(self, progress)
    }
}

impl<P: AnyPlan> Fit<P> {
    /// Extends the fit until no [draws are missing](super::Inference::missing_draws), or memory runs out.
    pub fn converged(self, progress: &Progress) -> Result<Self> {
        Rounds::new(None, None).finish(self, progress)
    }

    /// Extends the fit until it [is settled](super::Inference::is_settled), or time or memory would run out.
    pub fn settled(self, settling: &Settling, progress: &Progress) -> Result<Self> {
        Rounds::new(Some(self.posterior().length()), Some(*settling)).finish(self, progress)
    }
}
