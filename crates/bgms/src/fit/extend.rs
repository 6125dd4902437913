//! Continuing a fit: by a number of draws, until it has converged, or until its verdicts have settled.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Fit;
use crate::error::{Error, Result, require};
use crate::posterior::{Check, Criteria};
use crate::progress::Progress;
use crate::settings::SamplerSettings;

/// When a fit counts as settled, and how long it may take to get there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settling {
    /// The Bayes factor that counts as evidence.
    pub evidence_threshold: f64,
    /// The standardised weight below which an edge is negligible.
    pub negligible_size: f64,
    /// A verdict that is fragile is accepted once the log odds that it rests on have this standard
    /// error.
    pub precision: f64,
    /// No round is begun that is expected to end later than this.
    pub time_limit: Duration,
}

impl Default for Settling {
    fn default() -> Self {
        let Criteria { evidence_threshold, negligible_size } = Criteria::default();
        Self {
            evidence_threshold,
            negligible_size,
            precision: 0.05,
            time_limit: Duration::from_secs(600),
        }
    }
}

impl Fit {
    /// This fit with `iter` more draws in each chain, on the current rayon pool. They are the draws
    /// that a longer first run would have given.
    pub fn extended(&self, iter: usize, progress: &Progress) -> Result<Self> {
        self.require_rows("going on sampling")?;
        require(iter > 0, "iter", "must be at least 1", iter)?;
        let plan = self.plan.with_iter(self.plan.sampler_settings().iter.saturating_add(iter))?;
        progress.begin("sampling", self.chains.len() * iter);
        let chains = self.chains.par_iter().with_max_len(1).map(|chain| {
            let mut chain = chain.with_draws(chain.draws().try_clone()?);
            chain.extend(plan.network.clone().model_mut(), &plan.run, iter, progress)?;
            Ok(chain)
        });
        let chains = chains.collect::<Result<_>>()?;
        Self::from_chains(plan, chains, progress)
    }

    /// How many more draws a run without a given length wants from each chain; 0 once it is done.
    ///
    /// It starts with the default `iter` and doubles until it has converged, or its budget is spent:
    /// four doublings, and a quarter of a billion stored values. Neither counts time, so the seed
    /// still fixes the draws.
    pub fn missing_draws(&self) -> usize {
        const MOST_VALUES: usize = 250_000_000;
        let (first, length) = (SamplerSettings::ITER, self.plan.sampler_settings().iter);
        let stored: usize = self.chains.iter().map(|chain| chain.draws().stored()).sum();
        match first * length.div_ceil(first).next_power_of_two() - length {
            _ if length >= 16 * first => 0,
            0 if 2 * stored <= MOST_VALUES && !self.has_converged() => length,
            short => short,
        }
    }

    /// Extends the fit until no [draws are missing](Self::missing_draws), or memory runs out.
    pub fn converged(mut self, progress: &Progress) -> Result<Self> {
        while let more @ 1.. = self.missing_draws() {
            self = match self.extended(more, progress) {
                Err(Error::TooLarge { .. } | Error::OutOfMemory { .. }) => break,
                outcome => outcome?,
            };
        }
        Ok(self)
    }

    /// Whether every R-hat and effective sample size passes its check.
    pub fn has_converged(&self) -> bool {
        self.warnings().iter().all(|warning| warning.check != Check::NotConverged)
    }

    /// The indicators whose verdict is fragile, by an error that is not yet small.
    pub fn open_edges(&self, settling: &Settling) -> Vec<usize> {
        let &Settling { evidence_threshold, negligible_size, precision, .. } = settling;
        let (criteria, all) =
            (Criteria { evidence_threshold, negligible_size }, &self.summary.inclusions);
        (0..all.len()).filter(|&k| all[k].is_open(criteria, precision)).collect()
    }

    /// Whether the chains have converged and no edge is [open](Self::open_edges).
    pub fn is_settled(&self, settling: &Settling) -> bool {
        self.open_edges(settling).is_empty() && self.has_converged()
    }

    /// Extends the fit until it [is settled](Self::is_settled), or time or memory would run out.
    ///
    /// Each round is twice as long as the last, and the first is an eighth of the fit, which shows
    /// how long a draw takes. So the length depends on the clock only if the limit is reached.
    pub fn settled(mut self, settling: &Settling, progress: &Progress) -> Result<Self> {
        let (start, mut round) = (Instant::now(), self.plan.sampler_settings().iter.div_ceil(8));
        while !self.is_settled(settling) && start.elapsed() < settling.time_limit {
            let round_start = Instant::now();
            self = match self.extended(round, progress) {
                Err(Error::TooLarge { .. } | Error::OutOfMemory { .. }) => break,
                outcome => outcome?,
            };
            let left = settling.time_limit.saturating_sub(start.elapsed());
            let affordable = round as f64 * left.div_duration_f64(round_start.elapsed());
            // A much shorter round would be mostly summary, and would settle little.
            if affordable < 0.5 * round as f64 {
                break;
            }
            round = (2 * round).min(affordable.ceil() as usize);
        }
        Ok(self)
    }
}
