//! Continuing a fit: by a number of draws, until it has converged, or until its verdicts have settled.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{Fit, Plan};
use crate::error::{Error, Result, require};
use crate::mcmc::Chain;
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

impl Plan {
    /// The draws that a run without a given length starts with: the usual 2000 where they are
    /// cheap, and a half or a quarter of that as an iteration takes more multiply-adds.
    pub fn default_iter(&self) -> usize {
        let (table, continuous) = (self.table(), self.table().continuous().count() as f64);
        let discrete = table.columns().len() as f64 - continuous;
        let conditionals = table.rows() as f64 * discrete * (30.0 + discrete);
        let normaliser = self.preparation.normaliser.as_ref().map_or(0.0, |own| own.work(table));
        let censored = self.censored_cells() as f64 * (60.0 + continuous + discrete);
        match conditionals.max(normaliser) + censored + 1.5 * continuous.powi(3) {
            ..1e6 => SamplerSettings::ITER,
            1e6..2e7 => SamplerSettings::ITER / 2,
            _ => SamplerSettings::ITER / 4,
        }
    }

    /// Samples for that length, and goes on until the fit has [converged](Fit::converged).
    pub fn converged(&self, progress: &Progress) -> Result<Fit> {
        self.with_iter(self.default_iter())?.fit(progress)?.converged(progress)
    }
}

impl Fit {
    /// This fit with `iter` more draws in each chain, on the current rayon pool. They are the draws
    /// that a longer first run would have given.
    pub fn extended(&self, iter: usize, progress: &Progress) -> Result<Self> {
        self.require_rows("going on sampling")?;
        require(iter > 0, "iter", "must be at least 1", iter)?;
        let plan = self.plan.with_iter(self.plan.sampler_settings().iter.saturating_add(iter))?;
        let copy = |chain: &Chain| Ok(chain.with_draws(chain.draws().try_clone()?));
        Self::go_on(plan, self.chains.iter().map(copy).collect::<Result<_>>()?, iter, progress)
    }

    fn go_on(plan: Plan, mut chains: Vec<Chain>, iter: usize, progress: &Progress) -> Result<Self> {
        progress.begin("sampling", chains.len() * iter);
        chains.par_iter_mut().with_max_len(1).try_for_each(|chain| {
            chain.extend(plan.network.clone().model_mut(), &plan.run, iter, progress)
        })?;
        Self::from_chains(plan, chains, progress)
    }

    /// How many more draws a run without a given length wants from each chain; 0 once it is done.
    ///
    /// It starts with [`Plan::default_iter`], and doubles until it has converged and, below the usual
    /// length, is precise. Its budget is sixteen times the usual length, and a quarter of a billion
    /// stored values. Neither counts time, so the seed still fixes the draws.
    pub fn missing_draws(&self) -> usize {
        const MOST_VALUES: usize = 250_000_000;
        let (first, length) = (self.plan.default_iter(), self.plan.sampler_settings().iter);
        let stored: usize = self.chains.iter().map(|chain| chain.draws().stored()).sum();
        let is_done =
            || self.has_converged() && (length >= SamplerSettings::ITER || self.is_precise());
        match first * length.div_ceil(first).next_power_of_two() - length {
            _ if length >= 16 * SamplerSettings::ITER => 0,
            0 if 2 * stored <= MOST_VALUES && !is_done() => length,
            short => short,
        }
    }

    /// Whether at least half of the inclusion probabilities between 0.1 and 0.9 are known to 0.01.
    fn is_precise(&self) -> bool {
        let open =
            self.summary.inclusions.iter().filter(|edge| (0.1..0.9).contains(&edge.probability));
        2 * open.clone().filter(|edge| edge.mcse <= 0.01).count() >= open.count()
    }

    /// Extends the fit until no [draws are missing](Self::missing_draws), or memory runs out.
    pub fn converged(mut self, progress: &Progress) -> Result<Self> {
        while let more @ 1.. = self.missing_draws() {
            self.require_rows("going on sampling")?;
            // The draws grow where they are, since a copy would double the memory of a large fit.
            let longer =
                self.plan.with_iter(self.plan.sampler_settings().iter + more).and_then(|plan| {
                    self.chains
                        .iter_mut()
                        .try_for_each(|chain| chain.draws_mut().make_room(more))?;
                    Ok(plan)
                });
            let plan = match longer {
                Err(Error::TooLarge { .. } | Error::OutOfMemory { .. }) => break,
                outcome => outcome?,
            };
            let chains = std::mem::take(&mut self.chains);
            drop(self);
            self = Self::go_on(plan, chains, more, progress)?;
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
